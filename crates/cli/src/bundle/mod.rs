//! `--bundle`: one executable that has a script and all that it needs.
//!
//! A bundle is a copy of this command, less what the system does not load, followed by an archive. A word in the copy's data says
//! where that starts, so the command itself starts with no look at its own file.
//!
//! | File | Job |
//! |---|---|
//! | `requires.rs` | Finds the modules that a function's bytecode asks for |
//! | `gather.rs` | Finds their files, and the data files |
//! | `symbols.rs` | Takes names and lines out of chunks, and puts them back in messages |
//! | `archive.rs` | The format |
//! | `executable.rs` | Copies the command, and finds the archive in a copy |
//! | `running.rs` | What a bundle does for `require` and for files |

mod archive;
#[allow(unsafe_code)]
mod executable;
mod gather;
mod requires;
mod running;
pub mod symbols;

use std::ffi::OsStr;
use std::fs::File;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use gibbous_bytecode::chunk;
use gibbous_vm::api::{Call, stdio};

pub use self::archive::Archive;
use self::archive::{Builder, Kind};
pub use self::executable::own_archive;
use self::gather::Gathered;
pub use self::running::{load_script, serve};
use self::symbols::Symbols;
use crate::arguments::Invocation;

/// The error is a message for the user.
type Outcome<T = ()> = Result<T, String>;

/// What is asked for besides the script.
#[derive(Default, PartialEq)]
pub struct Wishes {
    /// Each is `NAME`, `NAME.*` or `NAME=FILE`.
    pub modules: Vec<String>,
    pub files: Vec<PathBuf>,
    /// Where to write the symbols. With `--symbolize`, where to read them.
    pub symbols: Option<PathBuf>,
}

fn failure(verb: &str, path: &Path, error: &std::io::Error) -> String {
    format!("cannot {verb} {}: {}", path.display(), String::from_utf8_lossy(&stdio::describe(error)))
}

/// An output may replace only a file of its own kind, which `is_alike` tells by how it starts.
fn check_output(output: &Path, gathered: &Gathered, is_alike: fn(&[u8]) -> bool) -> Outcome {
    let identity = |path: &Path| path.metadata().ok().map(|file| (file.dev(), file.ino()));
    let mut start = Vec::new();
    let mut read_start = || File::open(output).and_then(|file| file.take(64).read_to_end(&mut start));
    let problem = match identity(output) {
        None => return Ok(()),
        Some(own) if gathered.inputs.iter().any(|input| identity(input) == Some(own)) => "it is a part of the program",
        Some(_) if !output.is_file() => "it is not a regular file",
        Some(_) if read_start().is_ok_and(|count| count > 0) && !is_alike(&start) => {
            "it is another kind of file, which would be lost"
        }
        Some(_) => return Ok(()),
    };
    Err(format!("cannot write {}: {problem}", output.display()))
}

/// `warn` is told of what the bundle may lack.
pub fn make(call: &mut Call, invocation: &Invocation, [script, output]: [&[u8]; 2], warn: &dyn Fn(&str)) -> Outcome {
    let ([script, output], wishes) =
        ([script, output].map(|name| Path::new(OsStr::from_bytes(name))), &invocation.bundle);
    let gathered = Gathered::starting_at(call, script, wishes, warn)?;
    check_output(output, &gathered, |start| start.starts_with(b"\x7fELF"))?;
    wishes.symbols.iter().try_for_each(|path| check_output(path, &gathered, Symbols::is_start_of_file))?;
    if wishes.symbols.as_deref().map(std::path::absolute).and_then(Result::ok) == std::path::absolute(output).ok() {
        return Err("'--symbols' and '-o' need different files".into());
    }
    let mut symbols =
        wishes.symbols.as_ref().map(|_| Symbols::for_chunks(gathered.chunks.iter().map(|chunk| &chunk.2)));
    let mut builder = Builder::default();
    for (kind, name, function) in &gathered.chunks {
        let bytes = match &mut symbols {
            Some(symbols) => chunk::write(&symbols.take_from(function), false),
            None => chunk::write(function, invocation.strip),
        };
        builder.add(*kind, name, &bytes);
    }
    for (kind, name, path) in &gathered.files {
        builder.add(*kind, name, &std::fs::read(path).map_err(|error| failure("read", path, &error))?);
    }
    let dialect = format!("--lua={}", call.dialect().version);
    let written =
        executable::stage(output, &builder.finish(&[vec![dialect], invocation.lasting_options.clone()].concat()))?;
    // The old bundle and its symbols both stay, unless both new ones can be written.
    if let Some((symbols, path)) = symbols.zip(wishes.symbols.as_ref()) {
        std::fs::write(path, symbols.to_json()).map_err(|error| failure("write", path, &error))?;
    }
    written.persist(output).map(drop).map_err(|refusal| failure("write", output, &refusal.error))
}

/// The name under which an archive has its script.
const SCRIPT: (Kind, &str) = (Kind::Script, "");

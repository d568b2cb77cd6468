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

fn check_is_no_input(output: &Path, gathered: &Gathered) -> Outcome {
    let identity = |path: &Path| path.metadata().ok().map(|file| (file.dev(), file.ino()));
    let is_input = identity(output).is_some_and(|own| gathered.inputs.iter().any(|input| identity(input) == Some(own)));
    if is_input { Err(format!("cannot write {}: it is a part of the program", output.display())) } else { Ok(()) }
}

/// `warn` is told of what the bundle may lack.
pub fn make(call: &mut Call, invocation: &Invocation, [script, output]: [&[u8]; 2], warn: &dyn Fn(&str)) -> Outcome {
    let ([script, output], wishes) =
        ([script, output].map(|name| Path::new(OsStr::from_bytes(name))), &invocation.bundle);
    let gathered = Gathered::starting_at(call, script, wishes, warn)?;
    [output].into_iter().chain(wishes.symbols.as_deref()).try_for_each(|path| check_is_no_input(path, &gathered))?;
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
    if let Some((symbols, path)) = symbols.zip(wishes.symbols.as_ref()) {
        std::fs::write(path, symbols.to_json()).map_err(|error| failure("write", path, &error))?;
    }
    let dialect = format!("--lua={}", call.dialect().version);
    executable::write(output, &builder.finish(&[vec![dialect], invocation.lasting_options.clone()].concat()))
}

/// The name under which an archive has its script.
const SCRIPT: (Kind, &str) = (Kind::Script, "");

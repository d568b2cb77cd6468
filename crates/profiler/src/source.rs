//! Showing the program's own text: its names, its files and their lines.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use gibbous_bytecode::Prototype;
use gibbous_vm::api::Call;

/// A quoted line is cut after this many characters.
const LONGEST_QUOTE: usize = 100;

/// Any bytes as one line of text that is safe in a terminal and allowed in XML.
pub fn printable(bytes: &[u8]) -> String {
    let mut text = String::new();
    for character in String::from_utf8_lossy(bytes).chars() {
        match character {
            '\t' => text.push(' '),
            _ if character.is_control() || matches!(character, '\u{fffe}' | '\u{ffff}') => {
                text.extend(character.escape_default());
            }
            _ => text.push(character),
        }
    }
    text
}

/// The name of a function's chunk. That of a file is given whole.
pub fn file_of(function: &Prototype) -> String {
    match function.chunk_name() {
        [b'@', path @ ..] => printable(path),
        _ => printable(&function.short_name()),
    }
}

/// Reads the lines of chunks, from the folder in which the program started.
#[derive(Clone)]
pub struct Quoter {
    folder: PathBuf,
    /// The files that may be read, if not all. A script can give a chunk the name of any file.
    allowed: Option<Vec<PathBuf>>,
}

impl Quoter {
    /// In a sandbox it reads no file but `script`.
    pub fn new(call: &Call, script: Option<&Path>) -> Quoter {
        let allowed = call.is_sandboxed().then(|| Vec::from_iter(script.map(PathBuf::from)));
        Quoter { folder: std::env::current_dir().unwrap_or_default(), allowed }
    }

    pub fn may_read(&self, path: &Path) -> bool {
        self.allowed.as_ref().is_none_or(|files| files.iter().any(|file| file == path))
    }

    /// A line of a function's source, if that is still to be had.
    pub fn quote(&self, function: &Prototype, line: u32) -> Option<String> {
        let text = match function.source.as_deref()? {
            [b'=', ..] => return None,
            [b'@', path @ ..] => {
                let path = Path::new(OsStr::from_bytes(path));
                self.may_read(path).then(|| read_if_regular(&self.folder.join(path)))??
            }
            text => text.to_vec(),
        };
        let line = lines_of(&text).nth((line as usize).checked_sub(1)?)?;
        let line = printable(line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii());
        Some(match line.char_indices().nth(LONGEST_QUOTE) {
            Some((end, _)) => format!("{}...", &line[..end]),
            None => line,
        })
    }
}

/// Lua ends a line at a carriage return, at a line feed, or at one of each in either order.
pub fn lines_of(mut text: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        if text.is_empty() {
            return None;
        }
        let (line, rest) = text.split_at(text.iter().position(|byte| b"\r\n".contains(byte)).unwrap_or(text.len()));
        text = match rest {
            [b'\r', b'\n', rest @ ..] | [b'\n', b'\r', rest @ ..] | [_, rest @ ..] | rest @ [] => rest,
        };
        Some(line)
    })
}

/// The name that a line gives to the one function that it starts, as in `function name(` or `name = function(`.
pub fn name_defined_in(line: &str) -> Option<&str> {
    let is_in_name = |character: char| character.is_ascii_alphanumeric() || "_.:".contains(character);
    let (before, after) = line.split_once("function").filter(|parts| !parts.1.contains("function"))?;
    let name = match after.split_once('(')?.0.trim() {
        "" => before.trim_end().strip_suffix('=')?.trim_end().rsplit(|character| !is_in_name(character)).next()?,
        name => name,
    };
    (!name.is_empty() && name.chars().all(is_in_name)).then_some(name)
}

/// Reading a pipe or a device might never end, and a binary chunk has no lines.
pub fn read_if_regular(path: &Path) -> Option<Vec<u8>> {
    path.is_file().then(|| std::fs::read(path).ok())?.filter(|text| !text.starts_with(b"\x1b"))
}

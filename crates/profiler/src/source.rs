//! Showing the program's own text: its names, its files and their lines.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use gibbous_bytecode::Prototype;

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
pub struct Quoter {
    folder: PathBuf,
    /// The files that may be read, if not all. A script can give a chunk the name of any file.
    allowed: Option<Vec<PathBuf>>,
}

impl Quoter {
    pub fn new(allowed: Option<Vec<PathBuf>>) -> Quoter {
        Quoter { folder: std::env::current_dir().unwrap_or_default(), allowed }
    }

    fn read(&self, path: &Path) -> Option<Vec<u8>> {
        let is_allowed = self.allowed.as_ref().is_none_or(|files| files.iter().any(|file| file == path));
        is_allowed.then(|| read_if_regular(&self.folder.join(path)))?
    }

    /// A line of a function's source, if that is still to be had.
    pub fn quote(&self, function: &Prototype, line: u32) -> Option<String> {
        let text = match function.source.as_deref()? {
            [b'=', ..] => return None,
            [b'@', path @ ..] => self.read(Path::new(OsStr::from_bytes(path)))?,
            text => text.to_vec(),
        };
        let ending = if text.contains(&b'\n') { b'\n' } else { b'\r' };
        let line = text.split(|&byte| byte == ending).nth((line as usize).checked_sub(1)?)?;
        let line = printable(line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii());
        Some(match line.char_indices().nth(LONGEST_QUOTE) {
            Some((end, _)) => format!("{}...", &line[..end]),
            None => line,
        })
    }
}

/// Reading a pipe or a device might never end, and a binary chunk has no lines.
fn read_if_regular(path: &Path) -> Option<Vec<u8>> {
    path.is_file().then(|| std::fs::read(path).ok())?.filter(|text| !text.starts_with(b"\x1b"))
}

//! Loading a chunk from a file or from standard input. A large file is compiled as it is read.

use super::stdio::{self, Stream, until_zero};
use super::{Call, Loaded};
use crate::error::{Result, Throw};
use gibbous_bytecode::chunk;
use std::cell::Cell;
use std::ffi::OsStr;
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;

/// How much of a file is read at once.
const PIECE: usize = 1 << 20;

/// Standard input cannot be read again, so it is kept if it has a syntax error and fits in one piece.
#[derive(Default)]
struct RefusedInput(Cell<Vec<u8>>);

impl Call {
    /// What standard input held when it last failed to load, or nothing.
    pub fn take_refused_input(&self) -> Vec<u8> {
        self.extension::<RefusedInput>().0.take()
    }

    /// Loads a file, or standard input, less any byte order mark and any first line that starts with `#`.
    pub fn load_file(&mut self, file: Option<&[u8]>, mode: &[u8]) -> Result<Loaded> {
        let (file, is_standard_input) = (file.map(until_zero), file.is_none());
        let mut name = self.copy(if file.is_some() { b"@" } else { b"=stdin" })?;
        name.extend(self, file.unwrap_or_default())?;
        self.admit_copies(&name)?;
        let fail = |call: &Call, verb: &str, error: Option<io::Error>| {
            let reason = error.map_or(Vec::new(), |error| [b": ", &stdio::describe(&error)[..]].concat());
            let message = call.joined(&[b"cannot ", verb.as_bytes(), b" ", &name[1..], &reason]);
            call.push(message?).map(|()| Loaded::FileError)
        };
        let path = file.map(|file| self.path_to_read(file));
        let opened = path.map(|path| self.opening(|| std::fs::File::open(OsStr::from_bytes(&path)))).transpose()?;
        let stream: Box<dyn Read> = match opened {
            None => Box::new(StandardInput),
            Some(Ok(file)) => Box::new(file),
            Some(Err(error)) => return fail(self, "open", Some(error)),
        };
        let (mut file, mut start) = (SourceFile { stream, has_ended: false, error: None }, Vec::new());
        // In some dialects the compiler skips those itself.
        let contents: fn(&[u8]) -> &[u8] =
            if self.dialect().syntax.has_preamble { |all| all } else { without_preamble };
        while !file.has_ended && contents(&start).len() < 2 {
            self.admit(start.len())?;
            self.poll()?;
            file.read_piece(&mut start);
        }
        let mut start = Some(contents(&start));
        let loaded = match start.filter(|_| file.has_ended) {
            Some(whole) => {
                let loaded = self.retrying(|call| call.load(whole, &name, mode))?;
                if is_standard_input && loaded == Loaded::SyntaxError {
                    self.extension::<RefusedInput>().0.set(without_preamble(whole).to_vec());
                }
                loaded
            }
            None => {
                let reader = |_: &mut Call, source: &mut Vec<u8>| {
                    match start.take() {
                        Some(start) => source.extend(start),
                        None => file.read_piece(source),
                    }
                    Ok(())
                };
                self.load_pieces(reader, &name, mode)?
            }
        };
        let Some(error) = file.error else { return Ok(loaded) };
        self.pop(1);
        if error.kind() == io::ErrorKind::OutOfMemory {
            return Err(Throw::Memory);
        }
        fail(self, "read", self.dialect().library.says_why_loading_failed.then_some(error))
    }
}

/// A failure to read ends it.
struct SourceFile {
    stream: Box<dyn Read>,
    has_ended: bool,
    error: Option<io::Error>,
}

impl SourceFile {
    fn read_piece(&mut self, source: &mut Vec<u8>) {
        if !self.has_ended {
            let count = self.stream.by_ref().take(PIECE as u64).read_to_end(source);
            (self.has_ended, self.error) = (!matches!(count, Ok(PIECE)), count.err());
        }
    }
}

struct StandardInput;

impl Read for StandardInput {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        let count = Stream::input().read(bytes);
        Stream::input().error_state().map(|()| count).inspect_err(|_| Stream::input().clear_error())
    }
}

/// Text keeps the newline of a skipped first line, so that its lines keep their numbers.
pub fn without_preamble(contents: &[u8]) -> &[u8] {
    let contents = contents.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(contents);
    if !contents.starts_with(b"#") {
        return contents;
    }
    match &contents[memchr::memchr(b'\n', contents).unwrap_or(contents.len())..] {
        [_, chunk @ ..] if chunk.starts_with(&chunk::SIGNATURE[..1]) => chunk,
        text => text,
    }
}

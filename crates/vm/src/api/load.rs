//! Turning source text or a binary chunk, from memory or from a file, into a function.

use super::Call;
use super::stdio::{self, Stream, until_zero};
use crate::error::{Result, Throw};
use gibbous_bytecode::{chunk, listing};
use std::ffi::OsStr;
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::sync::Arc;

/// Roughly what compiling or reading takes at its peak, for each byte of a chunk.
const FRONT_END_BYTES_PER_BYTE: usize = 4;

/// What loading pushed: a function, or the message for one of two kinds of failure.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Loaded {
    Function,
    SyntaxError,
    FileError,
}

impl Call {
    /// `mode` holds `t` to allow text and `b` to allow a binary chunk. The function's environment is the global one.
    pub fn load(&self, bytes: &[u8], name: &[u8], mode: &[u8]) -> Result<Loaded> {
        let (name, mode) = (until_zero(name), until_zero(mode));
        let text_only: &[u8] = if mode.contains(&b't') { b"t" } else { b"" };
        let mode = if self.vm().allows_binary_chunks { mode } else { text_only };
        let is_binary = bytes.starts_with(&chunk::SIGNATURE[..1]);
        let kind = if is_binary { "binary" } else { "text" };
        // The front end takes its memory from Rust's allocator, so it is charged beforehand, by estimate.
        self.admit(bytes.len().saturating_mul(FRONT_END_BYTES_PER_BYTE))?;
        let compiled = if !mode.contains(&kind.as_bytes()[0]) {
            Err([format!("attempt to load a {kind} chunk (mode is '").as_bytes(), mode, b"')"].concat())
        } else if is_binary {
            chunk::read(bytes, name)
        } else {
            gibbous_compiler::compile(bytes, name, self.vm().nesting)
        };
        let prototype = match compiled {
            Ok(prototype) => Arc::new(prototype),
            Err(message) => return self.push_bytes(message).map(|()| Loaded::SyntaxError),
        };
        if self.vm().options.dump.bytecode {
            stdio::write_error(listing(&prototype).as_bytes());
        }
        let environment = self.globals().0;
        // Under stress a chunk counts as one allocation, or none of any size would ever load.
        let vm = self.vm();
        vm.heap.allocator.inject_failure()?;
        let failures = vm.heap.allocator.failures.take();
        let closure = vm.load_prototype(&prototype, environment);
        vm.heap.allocator.failures = failures;
        self.push_value(closure?.into()).map(|()| Loaded::Function)
    }

    /// Loads a file, or standard input, less any byte order mark and any first line that starts with `#`.
    pub fn load_file(&mut self, file: Option<&[u8]>, mode: &[u8]) -> Result<Loaded> {
        let file = file.map(until_zero);
        let name = file.map_or_else(|| "=stdin".into(), |file| [b"@", file].concat());
        let fail = |verb: &str, error: io::Error| {
            self.push_bytes([b"cannot ", verb.as_bytes(), b" ", &name[1..], b": ", &stdio::describe(&error)].concat())
                .map(|()| Loaded::FileError)
        };
        let mut source: Box<dyn Read> = match file.map(|file| std::fs::File::open(OsStr::from_bytes(file))) {
            None => Box::new(StandardInput),
            Some(Ok(file)) => Box::new(file),
            Some(Err(error)) => return fail("open", error),
        };
        let mut contents = Vec::new();
        loop {
            const PIECE: usize = 1 << 20;
            self.admit(contents.len())?;
            self.poll()?;
            match source.by_ref().take(PIECE as u64).read_to_end(&mut contents) {
                Ok(PIECE) => {}
                Ok(_) => return self.retrying(|call| call.load(without_preamble(&contents), &name, mode)),
                Err(error) if error.kind() == io::ErrorKind::OutOfMemory => return Err(Throw::Memory),
                Err(error) => return fail("read", error),
            }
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

//! Turning source text or a binary chunk, from memory or a reader, into a function. The front end's memory comes from
//! Rust's allocator, and is charged to the state as it grows.

use super::recent_chunks::{Lookup, RecentChunks};
use super::stdio::{self, until_zero};
use super::{Call, Held};
use crate::error::{Result, Throw};
use crate::heap::{Charge, has_in_one_piece};
use crate::state::Vm;
use gibbous_bytecode::dialect::Wording;
use gibbous_bytecode::{Prototype, chunk, listing};
use gibbous_compiler::Compiler;
use std::borrow::Cow;
use std::cell::RefCell;
use std::sync::Arc;

/// What loading pushed: a function, or the message for one of two kinds of failure.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Loaded {
    Function,
    SyntaxError,
    FileError,
}

/// Appends the next piece of a chunk, or nothing at its end.
type Reader<'a> = &'a mut dyn FnMut(&mut Call, &mut Vec<u8>) -> Result<()>;

/// Less than this fits in the room that a state always leaves for Rust's allocator.
const LARGE: usize = 1 << 20;

/// Holds the front end to the state's limits.
struct Supervisor<'a, 'r> {
    call: &'a Call,
    /// Pieces cannot be read again, so with a reader it is here that the collector is called when memory is short.
    reader: Option<Reader<'r>>,
    charge: Held<Box<Charge>>,
    /// What is held besides what the compiler reports.
    extra: usize,
    /// The most that has been reported, and what the state held when the system was last asked for that much.
    largest: usize,
    held_when_probed: usize,
    failure: Option<Throw>,
}

impl Supervisor<'_, '_> {
    fn hold(&mut self, bytes: usize) -> Result<()> {
        self.call.vm().check_abort()?;
        self.largest = self.largest.max(bytes);
        let mut grow = |vm: &mut Vm| {
            self.charge.grow_to(&vm.heap.allocator, self.extra + bytes)?;
            // The compiler's lists abort if they cannot double, and one of them may be most of what it reports.
            let held = vm.heap.allocator.held();
            if self.largest >= LARGE && held.abs_diff(self.held_when_probed) >= LARGE / 8 {
                if !has_in_one_piece(self.largest + LARGE) {
                    return Err(Throw::Memory);
                }
                self.held_when_probed = held;
            }
            Ok(())
        };
        if self.reader.is_some() { self.call.vm().retrying(grow) } else { grow(self.call.vm()) }
    }

    /// Tells whether there was another piece.
    fn read_piece(&mut self, source: &mut Vec<u8>) -> Result<bool> {
        let (length, Some(reader)) = (source.len(), &mut self.reader) else { return Ok(false) };
        reader(Call::new(self.call.vm()), source)?;
        self.hold(source.capacity() + 2 * source.len()).map(|()| source.len() > length)
    }

    /// The inner error is a message.
    fn translate(&mut self, source: Cow<[u8]>, name: &[u8], mode: &[u8]) -> Result<Translated> {
        self.call.admit_copies(mode)?;
        let (name, is_binary) = (until_zero(name), source.starts_with(&chunk::SIGNATURE[..1]));
        if let Some(refusal) = self.call.refusal_of_mode(&source, mode) {
            return Ok(Err(refusal));
        }
        // One token may be the whole source, and is copied twice before the compiler reports again. The message for a
        // bad binary chunk has all of its name.
        self.extra = (1 + usize::from(is_binary)) * name.len()
            + if self.reader.is_some() || is_binary { 0 } else { 2 * source.len() };
        self.hold(0)?;
        let (call, nesting) = (self.call, self.call.vm().nesting_for_syntax());
        let translated = if is_binary {
            call.hold(Box::new(chunk::Reader::new(call.dialect(), self, source, nesting))).run(name)
        } else {
            call.hold(Box::new(Compiler::new(call.dialect(), self, source, name, nesting))).run()
        };
        self.failure.map_or(Ok(translated), Err)
    }
}

impl gibbous_bytecode::Host for Supervisor<'_, '_> {
    fn read(&mut self, source: &mut Vec<u8>, nesting: u32) -> Option<()> {
        let outer = self.call.vm().nesting;
        self.call.vm().nesting += nesting - self.call.vm().nesting_for_syntax();
        self.failure = self.read_piece(source).err();
        self.call.vm().nesting = outer;
        self.failure.is_none().then_some(())
    }

    fn check(&mut self, bytes: usize) -> Option<()> {
        self.failure = self.hold(bytes).err();
        self.failure.is_none().then_some(())
    }
}

type Translated = std::result::Result<Prototype, Vec<u8>>;

impl Call {
    /// `mode` holds `t` to allow text and `b` to allow a binary chunk. The function's environment is the global one.
    pub fn load(&self, bytes: &[u8], name: &[u8], mode: &[u8]) -> Result<Loaded> {
        let (recent, nesting) = (self.extension::<RefCell<RecentChunks>>(), self.vm().nesting_for_syntax());
        let lookup = recent.borrow_mut().find(bytes, name, nesting);
        let translated = match &lookup {
            Lookup::Found(bytecode) => self.refusal_of_mode(bytes, mode).map_or_else(|| Ok(bytecode.clone()), Err),
            _ => self.supervisor(None)?.translate(bytes.into(), name, mode)?.map(Arc::new),
        };
        if let (Lookup::Repeated(place), Ok(bytecode)) = (lookup, &translated) {
            recent.borrow_mut().keep(place, bytes, name, nesting, bytecode);
        }
        self.push_chunk(&translated)
    }

    /// Pushes a part of a library that is written in Lua. It has no lines, and its variables have no names.
    pub fn load_builtin(&self, name: &str, source: &str) -> Result<()> {
        fn drop_lines(prototype: &mut Prototype) {
            (prototype.lines, prototype.locals) = Default::default();
            prototype.children.iter_mut().filter_map(Arc::get_mut).for_each(drop_lines);
        }
        let name = format!("=[builtin:{name}]");
        let mut translated = self.supervisor(None)?.translate(source.as_bytes().into(), name.as_bytes(), b"t")?;
        translated.iter_mut().for_each(drop_lines);
        match self.push_chunk(&translated.map(Arc::new))? {
            Loaded::Function => Ok(()),
            _ => Err(self.throw(self.last())),
        }
    }

    /// The message for a chunk that starts with these bytes, if `mode` does not allow its kind.
    fn refusal_of_mode(&self, start: &[u8], mode: &[u8]) -> Option<Vec<u8>> {
        let mode = until_zero(mode);
        let text_only: &[u8] = if mode.contains(&b't') { b"t" } else { b"" };
        let mode = if self.vm().host.allows_binary_chunks { mode } else { text_only };
        let kind = if start.starts_with(&chunk::SIGNATURE[..1]) { "binary" } else { "text" };
        let refusal = || match self.wording() {
            Wording::Puc => [format!("attempt to load a {kind} chunk (mode is '").as_bytes(), mode, b"')"].concat(),
            Wording::LuaJit => b"attempt to load chunk with wrong mode".to_vec(),
        };
        // Chunks are always copied as they are verified, so one in a fixed buffer is like any other.
        let is_fixed = kind == "binary" && mode.contains(&b'B') && self.dialect().library.has_fixed_buffer_mode;
        (!is_fixed && !mode.contains(&kind.as_bytes()[0])).then(refusal)
    }

    /// The same for a chunk that `reader` appends piece by piece, until it appends nothing. It is not called again once
    /// the source has an error, or a binary chunk is whole.
    pub fn load_pieces(
        &mut self,
        mut reader: impl FnMut(&mut Call, &mut Vec<u8>) -> Result<()>,
        name: &[u8],
        mode: &[u8],
    ) -> Result<Loaded> {
        let (mut supervisor, mut start) = (self.supervisor(Some(&mut reader))?, Vec::new());
        let source = if supervisor.read_piece(&mut start)? { start.into() } else { b"".into() };
        let translated = supervisor.translate(source, name, mode)?.map(Arc::new);
        drop(supervisor);
        self.retrying(|call| call.push_chunk(&translated))
    }

    fn supervisor<'r>(&self, reader: Option<Reader<'r>>) -> Result<Supervisor<'_, 'r>> {
        let charge = self.hold(Box::new(Charge::new(&self.vm().heap.allocator, 0)?));
        Ok(Supervisor { call: self, reader, charge, extra: 0, largest: 0, held_when_probed: 0, failure: None })
    }

    fn push_chunk(&self, translated: &std::result::Result<Arc<Prototype>, Vec<u8>>) -> Result<Loaded> {
        let prototype = match translated {
            Ok(prototype) => prototype,
            Err(message) => return self.push_bytes(message).map(|()| Loaded::SyntaxError),
        };
        if self.vm().options.dump.bytecode {
            stdio::write_error(listing(prototype).as_bytes());
        }
        let (vm, environment) = (self.vm(), self.globals().0);
        // Under random failures a chunk counts as one allocation, or none of any size would ever load.
        vm.heap.allocator.inject_failure()?;
        let failures = if vm.heap.allocator.has_plan() { None } else { vm.heap.allocator.failures.take() };
        let closure = vm.load_prototype(prototype, environment);
        vm.heap.allocator.failures = failures.or(vm.heap.allocator.failures.take());
        self.push_value(closure?.into()).map(|()| Loaded::Function)
    }
}

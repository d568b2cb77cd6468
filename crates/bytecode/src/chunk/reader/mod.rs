//! Reads a binary chunk, and has it verified.
//!
//! The formats differ only in details, so one reader asks for its [`ChunkFormat`] where they do. LuaJIT's chunks are
//! another matter: `either.rs` hands those to the translator.
//!
//! Nothing is allocated on the word of a count, so memory stays proportional to the input. A list that claims a billion
//! constants gets room for 64, and doubles as they arrive. The host has a say in all of that memory.

mod either;

use super::luajit::Translated;
use super::verifier::{Pace, verify_at, working_bytes};
use super::{SIGNATURE, flags, from_lua_55, tag};
use crate::dialect::ChunkFormat::{self, Lua51, Lua54, Lua55};
use crate::lines::Anchor;
use crate::{
    Constant, Dialect, Host, Instruction, LocalVariable, Prototype, Text, Unlimited, UpvalueDescriptor, until_zero,
};
use std::borrow::Cow;
use std::sync::Arc;

/// Deeper than any compiler nests functions, and shallow enough to recurse over.
const MAX_NESTING: usize = 256;
/// How many bytes are taken between checks with the host.
const CHECK_INTERVAL: usize = 16 << 10;
/// What `malloc` and an `Arc` add to an allocation.
const OVERHEAD: usize = 40;

/// Reads and verifies a chunk. Bytes after its end are ignored, unless the dialect refuses them. The error is the whole message for `load` to return.
pub fn read(dialect: Dialect, bytes: &[u8], chunk_name: &[u8]) -> Result<Prototype, Vec<u8>> {
    Reader::new(dialect, &mut Unlimited, bytes.into(), 0).run(chunk_name)
}

type Read<T> = Result<T, &'static str>;

const TRUNCATED: &str = "truncated chunk";
const WRONG_VERSION: &str = "version mismatch";
const HALTED: &str = "halted";

/// The same under a host, which is asked for no piece after the chunk's last. This owns all of the reader's memory
/// whenever the host is called, so a host that never returns has only this to drop.
pub struct Reader<'a> {
    dialect: Dialect,
    format: ChunkFormat,
    input: Cow<'a, [u8]>,
    position: usize,
    /// How many bytes of the chunk came before `input`.
    dropped: usize,
    /// In a format that writes each string once, those that have been read.
    strings: Vec<Text>,
    /// The source name of the last function that has had one.
    last_source: Option<Arc<[u8]>>,
    host: &'a mut dyn Host,
    nesting: u32,
    /// The function being read, and those that it is nested in, outermost first.
    function: Prototype,
    enclosing: Vec<Prototype>,
    /// In a chunk of LuaJIT's, the functions that wait for their parents.
    translated: Vec<Translated>,
    bytes_held: usize,
    /// How many bytes the host has agreed to.
    bytes_allowed: usize,
    /// The most that the verifier will need for one function.
    bytes_to_verify: usize,
}

impl<'a> Reader<'a> {
    /// Borrowed input is the whole chunk; owned input is its start. `nesting` is passed on to the host.
    pub fn new(dialect: Dialect, host: &'a mut dyn Host, input: Cow<'a, [u8]>, nesting: u32) -> Self {
        let (function, enclosing) = (Prototype { dialect, ..Prototype::default() }, Vec::new());
        Reader {
            dialect,
            format: dialect.encoding.chunk_format,
            input,
            position: 0,
            dropped: 0,
            strings: Vec::new(),
            last_source: None,
            host,
            nesting,
            function,
            enclosing,
            translated: Vec::new(),
            bytes_held: 0,
            bytes_allowed: CHECK_INTERVAL,
            bytes_to_verify: 0,
        }
    }

    /// Call this once.
    pub fn run(&mut self, chunk_name: &[u8]) -> Result<Prototype, Vec<u8>> {
        if self.format == Lua51 {
            return self.ours_or_luajits(chunk_name);
        }
        let name = match chunk_name {
            [b'@' | b'=', name @ ..] => name,
            [first, ..] if *first == SIGNATURE[0] => b"binary string",
            name => name,
        };
        let complain = |reason: &str| [until_zero(name), b": bad binary format (", reason.as_bytes(), b")"].concat();
        let version = self.version().map_err(complain)?;
        if version != self.format.version() {
            let owner = Dialect::ALL.into_iter().find(|other| other.encoding.chunk_format.version() == version);
            let both =
                owner.map(|owner| format!("{WRONG_VERSION}: the chunk is for {owner}, and this is {}", self.dialect));
            return Err(complain(both.as_deref().unwrap_or(WRONG_VERSION)));
        }
        self.chunk().map_err(complain)?;
        verify_at(&mut Pace { host: self.host, steps: 0 }, &self.function)
            .map_err(|flaw| complain(&flaw.to_string()))?;
        Ok(std::mem::take(&mut self.function))
    }

    fn version(&mut self) -> Read<u8> {
        let signature = self.format.signature();
        if self.bytes(signature.len())? != signature {
            return Err("not a binary chunk");
        }
        self.array().map(|[version]| version)
    }

    fn chunk(&mut self) -> Read<()> {
        for &(field, complaint) in self.format.header() {
            if self.bytes(field.len())? != field {
                return Err(complaint);
            }
        }
        let [upvalue_count] = self.array()?;
        self.function()?;
        self.take_memory(self.bytes_to_verify)?;
        if self.function.upvalues.len() == upvalue_count.into() { Ok(()) } else { Err("wrong number of upvalues") }
    }

    fn function(&mut self) -> Read<()> {
        self.function_before_children()?;
        self.list(|function| &mut function.children, Self::child)?;
        self.debug_information()
    }

    fn child(&mut self) -> Read<Arc<Prototype>> {
        if self.enclosing.len() >= MAX_NESTING {
            return Err("functions nested too deeply");
        }
        self.begin_child()?;
        self.function()?;
        Ok(self.end_child())
    }

    #[inline(never)]
    fn begin_child(&mut self) -> Read<()> {
        self.take_memory(size_of::<Prototype>())?;
        let child = Prototype { dialect: self.dialect, source: self.function.source.clone(), ..Prototype::default() };
        self.enclosing.push(std::mem::replace(&mut self.function, child));
        Ok(())
    }

    #[inline(never)]
    fn end_child(&mut self) -> Arc<Prototype> {
        Arc::new(std::mem::replace(&mut self.function, self.enclosing.pop().expect("a function was begun")))
    }

    #[inline(never)]
    fn function_before_children(&mut self) -> Read<()> {
        if self.format != Lua55
            && let Some(source) = self.spelled_string()?
        {
            self.function.source = Some(source.into());
        }
        (self.function.line_defined, self.function.last_line_defined) = (self.count()?, self.count()?);
        let [parameter_count, varargs, max_stack_size] = self.array()?;
        (self.function.parameter_count, self.function.max_stack_size) = (parameter_count, max_stack_size);
        let (count, decode) = (self.count()?, |bytes| Instruction(u32::from_le_bytes(bytes)));
        match self.format {
            Lua54 | Lua51 => {
                self.function.is_vararg = varargs != 0;
                self.function.has_vararg_table = self.dialect.syntax.has_arg_variable && varargs == flags::VARARG_TABLE;
                self.function.code = self.records(count, decode)?;
            }
            Lua55 => {
                self.function.is_vararg = varargs & (flags::HIDDEN_ARGUMENTS | flags::VARARG_TABLE) != 0;
                self.function.has_vararg_table = varargs & flags::VARARG_TABLE != 0;
                self.align()?;
                self.function.code = self.records(count, |bytes| from_lua_55(decode(bytes), parameter_count))?;
            }
        }
        self.bytes_to_verify = self.bytes_to_verify.max(working_bytes(&self.function.code));
        self.list(|function| &mut function.constants, Self::constant)?;
        let upvalue =
            |[in_stack, index, kind]: [u8; 3]| UpvalueDescriptor { name: None, in_stack: in_stack != 0, index, kind };
        let count = self.count()?;
        self.function.upvalues = self.records(count, upvalue)?;
        Ok(())
    }

    fn constant(&mut self) -> Read<Constant> {
        Ok(match self.array()? {
            [tag::NIL] => Constant::Nil,
            [tag::FALSE] => Constant::Boolean(false),
            [tag::TRUE] => Constant::Boolean(true),
            [tag::INTEGER] => Constant::Integer(match self.format {
                Lua54 | Lua51 => i64::from_le_bytes(self.array()?),
                Lua55 => self.unsigned(u64::MAX).map(|bits| (bits >> 1) as i64 ^ -(bits as i64 & 1))?,
            }),
            [tag::FLOAT] => Constant::Float(f64::from_le_bytes(self.array()?)),
            [tag::SIGNED] if self.format == Lua51 => Constant::Signed(i64::from_le_bytes(self.array()?)),
            [tag::UNSIGNED] if self.format == Lua51 => Constant::Unsigned(u64::from_le_bytes(self.array()?)),
            [tag::IMAGINARY] if self.format == Lua51 => Constant::Imaginary(f64::from_le_bytes(self.array()?)),
            [tag::SHORT_STRING | tag::LONG_STRING] => {
                Constant::String(self.string()?.ok_or("bad format for constant string")?)
            }
            _ => return Err("unknown kind of constant"),
        })
    }

    #[inline(never)]
    fn debug_information(&mut self) -> Read<()> {
        if self.format == Lua55 {
            self.function.source = self.shared_source()?;
        }
        let count = self.count()?;
        self.function.lines.differences = self.records(count, i8::from_le_bytes)?;
        self.list(|function| &mut function.lines.anchors, Self::anchor)?;
        let count = self.count()? as usize;
        for index in 0..count {
            self.make_room(|function| &mut function.locals, count)?;
            let name = self.string()?.ok_or("local variable without a name")?;
            self.function.locals.push(LocalVariable { name, start_pc: 0, end_pc: 0 });
            self.function.locals[index].start_pc = self.count()?;
            self.function.locals[index].end_pc = self.count()?;
        }
        // Either every upvalue has an entry or none has.
        if self.count()? != 0 {
            for index in 0..self.function.upvalues.len() {
                self.function.upvalues[index].name = self.string()?;
            }
        }
        Ok(())
    }

    fn anchor(&mut self) -> Read<Anchor> {
        if self.format != Lua55 {
            return Ok(Anchor { pc: self.count()?, line: self.count()? });
        }
        self.align()?;
        let mut field = || u32::try_from(i32::from_le_bytes(self.array()?)).or(Err("integer overflow"));
        Ok(Anchor { pc: field()?, line: field()? })
    }

    /// Reads a counted list, of items that each take at least a byte, into a field of the function.
    #[inline]
    fn list<T>(&mut self, field: fn(&mut Prototype) -> &mut Vec<T>, item: impl Fn(&mut Self) -> Read<T>) -> Read<()> {
        let count = self.count()? as usize;
        for _ in 0..count {
            self.make_room(field, count)?;
            let item = item(self)?;
            field(&mut self.function).push(item);
        }
        Ok(())
    }

    /// Makes room for the next item of a list that claims to have `count`.
    #[inline]
    fn make_room<T>(&mut self, field: fn(&mut Prototype) -> &mut Vec<T>, count: usize) -> Read<()> {
        let list = field(&mut self.function);
        if list.len() == list.capacity() {
            let more = (count - list.len()).min(list.len().max(64));
            self.take_memory(more * size_of::<T>())?;
            field(&mut self.function).reserve_exact(more);
        }
        Ok(())
    }

    /// Comes before each allocation.
    #[inline]
    fn take_memory(&mut self, bytes: usize) -> Read<()> {
        self.bytes_held += bytes + OVERHEAD;
        if self.bytes_held > self.bytes_allowed {
            self.bytes_allowed = self.bytes_held + CHECK_INTERVAL;
            let input = if let Cow::Owned(pieces) = &self.input { pieces.capacity() } else { 0 };
            self.host.check(self.bytes_allowed + input).ok_or(HALTED)?;
        }
        Ok(())
    }

    /// A list of items of `N` bytes.
    fn records<T, const N: usize>(&mut self, count: u32, decode: impl Fn([u8; N]) -> T) -> Read<Vec<T>> {
        let count = count as usize;
        let length = count.checked_mul(N).ok_or(TRUNCATED)?;
        self.wait_for(length)?;
        self.take_memory(count * size_of::<T>())?;
        Ok(self.bytes(length)?.as_chunks().0.iter().map(|&record| decode(record)).collect())
    }

    #[inline]
    fn string(&mut self) -> Read<Option<Text>> {
        match self.format {
            Lua54 | Lua51 => Ok(self.spelled_string()?.map(Text::from)),
            Lua55 => self.shared_string(),
        }
    }

    fn spelled_string(&mut self) -> Read<Option<&[u8]>> {
        let Some(length) = (self.unsigned(usize::MAX as u64)? as usize).checked_sub(1) else { return Ok(None) };
        self.wait_for(length)?;
        self.take_memory(length)?;
        self.bytes(length).map(Some)
    }

    fn shared_string(&mut self) -> Read<Option<Text>> {
        self.take_memory(2 * size_of::<Text>())?;
        if let Some(text) = self.spelled_string()?.map(Text::from) {
            self.strings.push(text);
            // Its terminator.
            self.bytes(1)?;
            return Ok(self.strings.last().cloned());
        }
        let Some(index) = self.unsigned(u64::MAX)?.checked_sub(1) else { return Ok(None) };
        self.strings.get(index as usize).cloned().map(Some).ok_or("invalid string index")
    }

    fn shared_source(&mut self) -> Read<Option<Arc<[u8]>>> {
        let Some(text) = self.shared_string()? else { return Ok(None) };
        // A long text is shared as it is. The functions of a chunk share a short one through this.
        if text.bytes_outside() > 0 || self.last_source.as_deref() != Some(&text) {
            self.last_source = Some(text.to_shared());
        }
        Ok(self.last_source.clone())
    }

    fn align(&mut self) -> Read<()> {
        let offset = self.dropped + self.position;
        self.bytes(offset.next_multiple_of(4) - offset).map(drop)
    }

    fn count(&mut self) -> Read<u32> {
        Ok(self.unsigned(i32::MAX as u64)? as u32)
    }

    fn unsigned(&mut self, limit: u64) -> Read<u64> {
        let mut value = 0;
        loop {
            let [byte] = self.array()?;
            if value > limit >> 7 {
                return Err("integer overflow");
            }
            value = value << 7 | u64::from(byte & 0x7f);
            if byte & 0x80 == self.format.last_byte_mark() {
                return Ok(value);
            }
        }
    }

    fn array<const N: usize>(&mut self) -> Read<[u8; N]> {
        self.bytes(N)?.first_chunk().copied().ok_or(TRUNCATED)
    }

    #[inline(always)]
    fn bytes(&mut self, length: usize) -> Read<&[u8]> {
        self.wait_for(length)?;
        self.position += length;
        Ok(&self.input[self.position - length..self.position])
    }

    #[inline(always)]
    fn wait_for(&mut self, length: usize) -> Read<()> {
        if self.input.len() - self.position < length { self.read_pieces(length) } else { Ok(()) }
    }

    #[cold]
    fn read_pieces(&mut self, length: usize) -> Read<()> {
        let Cow::Owned(pieces) = &mut self.input else { return Err(TRUNCATED) };
        self.dropped += self.position;
        pieces.drain(..std::mem::take(&mut self.position));
        while pieces.len() < length {
            let old_length = pieces.len();
            self.host.read(pieces, self.nesting).ok_or(HALTED)?;
            if pieces.len() == old_length {
                return Err(TRUNCATED);
            }
        }
        Ok(())
    }
}

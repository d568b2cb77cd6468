//! Reads a binary chunk. Nothing is allocated on the word of a count, so memory stays proportional to the input.

use super::{HEADER, SIGNATURE, tag, verify};
use crate::lines::Anchor;
use crate::{Constant, Instruction, LineTable, LocalVariable, Prototype, UpvalueDescriptor, until_zero};
use std::borrow::Cow;
use std::sync::Arc;

/// Deeper than any compiler nests functions, and shallow enough to recurse over.
const MAX_NESTING: u32 = 256;

/// Reads and verifies a chunk. Bytes after its end are ignored. The error is the whole message for `load` to return.
pub fn read(bytes: &[u8], chunk_name: &[u8]) -> Result<Prototype, Vec<u8>> {
    read_pieces(bytes.into(), None, chunk_name)
}

/// Appends the next piece of a chunk, and tells whether there was one.
pub type MorePieces<'a> = &'a mut dyn FnMut(&mut Vec<u8>) -> bool;

/// The same for a chunk that goes on past `start`. No piece after the chunk's last is asked for.
pub fn read_pieces(start: Cow<[u8]>, more: Option<MorePieces>, chunk_name: &[u8]) -> Result<Prototype, Vec<u8>> {
    let name = match chunk_name {
        [b'@' | b'=', name @ ..] => name,
        [first, ..] if *first == SIGNATURE[0] => b"binary string",
        name => name,
    };
    let name = until_zero(name);
    let complain = |reason: &str| [name, b": bad binary format (", reason.as_bytes(), b")"].concat();
    let prototype = Reader { input: start, position: 0, more }.chunk().map_err(complain)?;
    verify(&prototype).map_err(|flaw| complain(&flaw.to_string()))?;
    Ok(prototype)
}

type Read<T> = Result<T, &'static str>;

const TRUNCATED: &str = "truncated chunk";

struct Reader<'a, 'm> {
    input: Cow<'a, [u8]>,
    position: usize,
    more: Option<MorePieces<'m>>,
}

impl Reader<'_, '_> {
    fn chunk(&mut self) -> Read<Prototype> {
        for (field, complaint) in HEADER {
            if self.bytes(field.len())? != field {
                return Err(complaint);
            }
        }
        let [upvalue_count] = self.array()?;
        let main = self.function(None, 0)?;
        if main.upvalues.len() == upvalue_count.into() { Ok(main) } else { Err("wrong number of upvalues") }
    }

    fn function(&mut self, enclosing_source: Option<&Arc<[u8]>>, depth: u32) -> Read<Prototype> {
        if depth > MAX_NESTING {
            return Err("functions nested too deeply");
        }
        let mut prototype = self.function_before_children(enclosing_source)?;
        prototype.children = self.list(|reader| reader.function(prototype.source.as_ref(), depth + 1).map(Arc::new))?;
        self.debug_information(&mut prototype)?;
        Ok(prototype)
    }

    #[inline(never)]
    fn function_before_children(&mut self, enclosing_source: Option<&Arc<[u8]>>) -> Read<Prototype> {
        let source = self.string()?.map(Arc::from).or_else(|| enclosing_source.cloned());
        let (line_defined, last_line_defined) = (self.count()?, self.count()?);
        let [parameter_count, is_vararg, max_stack_size] = self.array()?;
        Ok(Prototype {
            source,
            line_defined,
            last_line_defined,
            parameter_count,
            is_vararg: is_vararg != 0,
            max_stack_size,
            code: self.records(|bytes| Instruction(u32::from_le_bytes(bytes)))?,
            constants: self.list(Self::constant)?,
            upvalues: self.records(|[in_stack, index, kind]| UpvalueDescriptor {
                name: None,
                in_stack: in_stack != 0,
                index,
                kind,
            })?,
            ..Prototype::default()
        })
    }

    fn constant(&mut self) -> Read<Constant> {
        Ok(match self.array()? {
            [tag::NIL] => Constant::Nil,
            [tag::FALSE] => Constant::Boolean(false),
            [tag::TRUE] => Constant::Boolean(true),
            [tag::INTEGER] => Constant::Integer(i64::from_le_bytes(self.array()?)),
            [tag::FLOAT] => Constant::Float(f64::from_le_bytes(self.array()?)),
            [tag::SHORT_STRING | tag::LONG_STRING] => {
                Constant::String(self.string()?.ok_or("bad format for constant string")?.into())
            }
            _ => return Err("unknown kind of constant"),
        })
    }

    #[inline(never)]
    fn debug_information(&mut self, prototype: &mut Prototype) -> Read<()> {
        prototype.lines = LineTable {
            differences: self.records(i8::from_le_bytes)?,
            anchors: self.list(|reader| Ok(Anchor { pc: reader.count()?, line: reader.count()? }))?,
        };
        prototype.locals = self.list(|reader| {
            let name = reader.string()?.ok_or("local variable without a name")?.into();
            Ok(LocalVariable { name, start_pc: reader.count()?, end_pc: reader.count()? })
        })?;
        // Either every upvalue has an entry or none has.
        if self.count()? != 0 {
            for upvalue in &mut prototype.upvalues {
                upvalue.name = self.string()?.map(Box::from);
            }
        }
        Ok(())
    }

    /// A counted list of items that each take at least a byte.
    fn list<T>(&mut self, mut read_item: impl FnMut(&mut Self) -> Read<T>) -> Read<Vec<T>> {
        let mut items = Vec::new();
        for _ in 0..self.count()? {
            items.push(read_item(self)?);
        }
        items.shrink_to_fit();
        Ok(items)
    }

    /// A counted list of items of `N` bytes.
    fn records<T, const N: usize>(&mut self, decode: impl Fn([u8; N]) -> T) -> Read<Vec<T>> {
        let length = (self.count()? as usize).checked_mul(N).ok_or(TRUNCATED)?;
        Ok(self.bytes(length)?.as_chunks().0.iter().map(|&record| decode(record)).collect())
    }

    fn string(&mut self) -> Read<Option<&[u8]>> {
        let Some(length) = self.unsigned(usize::MAX)?.checked_sub(1) else { return Ok(None) };
        self.bytes(length).map(Some)
    }

    fn count(&mut self) -> Read<u32> {
        Ok(self.unsigned(i32::MAX as usize)? as u32)
    }

    fn unsigned(&mut self, limit: usize) -> Read<usize> {
        let mut value = 0;
        loop {
            let [byte] = self.array()?;
            if value > limit >> 7 {
                return Err("integer overflow");
            }
            value = value << 7 | usize::from(byte & 0x7f);
            if byte & 0x80 != 0 {
                return Ok(value);
            }
        }
    }

    fn array<const N: usize>(&mut self) -> Read<[u8; N]> {
        self.bytes(N)?.first_chunk().copied().ok_or(TRUNCATED)
    }

    #[inline]
    fn bytes(&mut self, length: usize) -> Read<&[u8]> {
        while self.input.len() - self.position < length {
            if !self.more.as_mut().is_some_and(|more| more(self.input.to_mut())) {
                return Err(TRUNCATED);
            }
        }
        self.position += length;
        Ok(&self.input[self.position - length..self.position])
    }
}

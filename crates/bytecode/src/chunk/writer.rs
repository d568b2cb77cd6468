//! Writes a binary chunk.

use super::{flags, tag, to_lua_55};
use crate::dialect::ChunkFormat::{self, Lua51, Lua54, Lua55};
use crate::{Constant, MAX_SHORT_STRING_LENGTH, Prototype};
use foldhash::HashMap;

/// The memory that [`write`] takes, unless the function's children have source names of their own.
pub fn room_to_write(prototype: &Prototype) -> usize {
    // A string's entry in the table of those written, while that grows, is up to four times its size in a prototype.
    let copies = if prototype.dialect.encoding.chunk_format == Lua55 { 5 } else { 1 };
    copies * prototype.size_with_children() + prototype.chunk_name().len()
}

/// In the format of the function's dialect. With `strip`, the chunk has no source name, lines or variable names.
pub fn write(prototype: &Prototype, strip: bool) -> Vec<u8> {
    let prototype = prototype.without_probes.as_deref().unwrap_or(prototype);
    let format = prototype.dialect.encoding.chunk_format;
    let bytes = Vec::with_capacity(prototype.size_with_children() + prototype.chunk_name().len());
    let mut writer = Writer { bytes, format, strip, strings: HashMap::default(), last_source: None };
    writer.bytes.extend(format.signature());
    writer.bytes.push(format.version());
    format.header().iter().for_each(|(field, _)| writer.bytes.extend(*field));
    writer.bytes.push(prototype.upvalues.len() as u8);
    writer.function(prototype, None);
    writer.bytes
}

struct Writer<'a> {
    bytes: Vec<u8>,
    format: ChunkFormat,
    strip: bool,
    /// In a format that writes each string once, the number of each that has been written.
    strings: HashMap<&'a [u8], u64>,
    /// The latest source name among them, and its number.
    last_source: Option<(&'a [u8], u64)>,
}

/// A name may be the whole source, which is too long to compare or to hash for each function.
fn is_same_source(one: &[u8], other: &[u8]) -> bool {
    std::ptr::eq(one, other) || one == other
}

impl<'a> Writer<'a> {
    fn function(&mut self, prototype: &'a Prototype, enclosing_source: Option<&[u8]>) {
        let source = if self.strip { None } else { prototype.source.as_deref() };
        if self.format != Lua55 {
            let is_inherited = source.zip(enclosing_source).is_some_and(|(own, outer)| is_same_source(own, outer));
            self.string(if is_inherited { None } else { source });
        }
        for line in [prototype.line_defined, prototype.last_line_defined] {
            self.count(if self.strip && self.format == Lua51 { 0 } else { line });
        }
        let varargs = match (prototype.is_vararg, prototype.has_vararg_table) {
            (_, true) => flags::VARARG_TABLE,
            (true, false) => flags::HIDDEN_ARGUMENTS,
            (false, false) => 0,
        };
        self.bytes.extend([prototype.parameter_count, varargs, prototype.max_stack_size]);
        self.code(prototype);
        self.list(&prototype.constants, Self::constant);
        self.list(&prototype.upvalues, |writer, upvalue| {
            writer.bytes.extend([upvalue.in_stack.into(), upvalue.index, upvalue.kind]);
        });
        self.list(&prototype.children, |writer, child| writer.function(child, source));
        if self.format == Lua55 {
            self.shared_source(source);
        }
        self.debug_list(&prototype.lines.differences, |writer, &difference| writer.bytes.push(difference as u8));
        self.debug_list(&prototype.lines.anchors, |writer, anchor| match writer.format {
            Lua54 | Lua51 => [anchor.pc, anchor.line].into_iter().for_each(|field| writer.count(field)),
            Lua55 => {
                writer.align();
                writer.bytes.extend([anchor.pc, anchor.line].map(u32::to_le_bytes).as_flattened());
            }
        });
        self.debug_list(&prototype.locals, |writer, local| {
            writer.string(Some(&local.name));
            writer.count(local.start_pc);
            writer.count(local.end_pc);
        });
        self.debug_list(&prototype.upvalues, |writer, upvalue| writer.string(upvalue.name.as_deref()));
    }

    fn code(&mut self, prototype: &Prototype) {
        self.count(prototype.code.len() as u32);
        let code = prototype.code.iter();
        match self.format {
            Lua54 | Lua51 => self.bytes.extend(code.flat_map(|instruction| instruction.0.to_le_bytes())),
            Lua55 => {
                self.align();
                self.bytes.extend(code.flat_map(|&instruction| to_lua_55(instruction).0.to_le_bytes()));
            }
        }
    }

    fn constant(&mut self, constant: &'a Constant) {
        match constant {
            Constant::Nil => self.bytes.push(tag::NIL),
            Constant::Boolean(value) => self.bytes.push(if *value { tag::TRUE } else { tag::FALSE }),
            Constant::Integer(value) => {
                self.bytes.push(tag::INTEGER);
                match self.format {
                    Lua54 | Lua51 => self.bytes.extend(value.to_le_bytes()),
                    Lua55 => self.count((value << 1 ^ value >> 63) as u64),
                }
            }
            Constant::Float(value) => self.tagged_word(tag::FLOAT, value.to_bits()),
            Constant::Signed(value) => self.tagged_word(tag::SIGNED, *value as u64),
            Constant::Unsigned(value) => self.tagged_word(tag::UNSIGNED, *value),
            Constant::Imaginary(value) => self.tagged_word(tag::IMAGINARY, value.to_bits()),
            Constant::String(bytes) => {
                let is_short = bytes.len() <= MAX_SHORT_STRING_LENGTH;
                self.bytes.push(if is_short { tag::SHORT_STRING } else { tag::LONG_STRING });
                self.string(Some(bytes));
            }
        }
    }

    fn tagged_word(&mut self, tag: u8, word: u64) {
        self.bytes.push(tag);
        self.bytes.extend(word.to_le_bytes());
    }

    fn list<T>(&mut self, items: &'a [T], write_item: impl Fn(&mut Self, &'a T)) {
        self.count(items.len() as u64);
        items.iter().for_each(|item| write_item(self, item));
    }

    fn debug_list<T>(&mut self, items: &'a [T], write_item: impl Fn(&mut Self, &'a T)) {
        self.list(if self.strip { &[] } else { items }, write_item);
    }

    fn string(&mut self, string: Option<&'a [u8]>) {
        match (self.format, string) {
            (Lua54 | Lua51, None) => self.count(0u64),
            (Lua54 | Lua51, Some(bytes)) => self.spell(bytes),
            (Lua55, None) => self.refer_to(0),
            (Lua55, Some(bytes)) => _ = self.shared_string(bytes),
        }
    }

    fn spell(&mut self, bytes: &[u8]) {
        self.count(bytes.len() as u64 + 1);
        self.bytes.extend(bytes);
    }

    fn refer_to(&mut self, number: u64) {
        self.count(0u64);
        self.count(number);
    }

    /// Gives the string's number.
    fn shared_string(&mut self, bytes: &'a [u8]) -> u64 {
        let next = self.strings.len() as u64 + 1;
        let number = *self.strings.entry(bytes).or_insert(next);
        if number == next {
            self.spell(bytes);
            self.bytes.push(0);
        } else {
            self.refer_to(number);
        }
        number
    }

    fn shared_source(&mut self, source: Option<&'a [u8]>) {
        match (source, self.last_source) {
            (None, _) => self.refer_to(0),
            (Some(source), Some((last, number))) if is_same_source(source, last) => self.refer_to(number),
            (Some(source), _) => self.last_source = Some((source, self.shared_string(source))),
        }
    }

    fn align(&mut self) {
        self.bytes.resize(self.bytes.len().next_multiple_of(4), 0);
    }

    fn count(&mut self, value: impl Into<u64>) {
        let (value, last_mark) = (value.into(), self.format.last_byte_mark());
        for group in (1..=(value | 1).ilog2() / 7).rev() {
            self.bytes.push((value >> (7 * group)) as u8 & 0x7f | last_mark ^ 0x80);
        }
        self.bytes.push(value as u8 & 0x7f | last_mark);
    }
}

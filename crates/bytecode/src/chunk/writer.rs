//! Writes a binary chunk.

use super::{HEADER, tag};
use crate::{Constant, MAX_SHORT_STRING_LENGTH, Prototype};

/// The memory that [`write`] takes, unless the function's children have source names of their own.
pub fn room_to_write(prototype: &Prototype) -> usize {
    prototype.size_with_children() + prototype.chunk_name().len()
}

/// With `strip`, the chunk has no source name, lines or variable names.
pub fn write(prototype: &Prototype, strip: bool) -> Vec<u8> {
    let mut writer = Writer { bytes: Vec::with_capacity(room_to_write(prototype)), strip };
    HEADER.iter().for_each(|(field, _)| writer.bytes.extend(*field));
    writer.bytes.push(prototype.upvalues.len() as u8);
    writer.function(prototype, None);
    writer.bytes
}

struct Writer {
    bytes: Vec<u8>,
    strip: bool,
}

impl Writer {
    fn function(&mut self, prototype: &Prototype, enclosing_source: Option<&[u8]>) {
        let source = prototype.source.as_deref();
        // The name may be the whole source, which is too long to compare for each function.
        let is_inherited =
            source.zip(enclosing_source).is_some_and(|(own, outer)| std::ptr::eq(own, outer) || own == outer);
        self.string(if self.strip || is_inherited { None } else { source });
        self.count(prototype.line_defined as usize);
        self.count(prototype.last_line_defined as usize);
        self.bytes.extend([prototype.parameter_count, prototype.is_vararg.into(), prototype.max_stack_size]);
        self.list(&prototype.code, |writer, instruction| writer.bytes.extend(instruction.0.to_le_bytes()));
        self.list(&prototype.constants, Self::constant);
        self.list(&prototype.upvalues, |writer, upvalue| {
            writer.bytes.extend([upvalue.in_stack.into(), upvalue.index, upvalue.kind]);
        });
        self.list(&prototype.children, |writer, child| writer.function(child, source));
        self.debug_list(&prototype.lines.differences, |writer, &difference| writer.bytes.push(difference as u8));
        self.debug_list(&prototype.lines.anchors, |writer, anchor| {
            writer.count(anchor.pc as usize);
            writer.count(anchor.line as usize);
        });
        self.debug_list(&prototype.locals, |writer, local| {
            writer.string(Some(&local.name));
            writer.count(local.start_pc as usize);
            writer.count(local.end_pc as usize);
        });
        self.debug_list(&prototype.upvalues, |writer, upvalue| writer.string(upvalue.name.as_deref()));
    }

    fn constant(&mut self, constant: &Constant) {
        match constant {
            Constant::Nil => self.bytes.push(tag::NIL),
            Constant::Boolean(value) => self.bytes.push(if *value { tag::TRUE } else { tag::FALSE }),
            Constant::Integer(value) => {
                self.bytes.push(tag::INTEGER);
                self.bytes.extend(value.to_le_bytes());
            }
            Constant::Float(value) => {
                self.bytes.push(tag::FLOAT);
                self.bytes.extend(value.to_le_bytes());
            }
            Constant::String(bytes) => {
                let is_short = bytes.len() <= MAX_SHORT_STRING_LENGTH;
                self.bytes.push(if is_short { tag::SHORT_STRING } else { tag::LONG_STRING });
                self.string(Some(bytes));
            }
        }
    }

    fn list<T>(&mut self, items: &[T], write_item: impl Fn(&mut Self, &T)) {
        self.count(items.len());
        items.iter().for_each(|item| write_item(self, item));
    }

    fn debug_list<T>(&mut self, items: &[T], write_item: impl Fn(&mut Self, &T)) {
        self.list(if self.strip { &[] } else { items }, write_item);
    }

    fn string(&mut self, string: Option<&[u8]>) {
        self.count(string.map_or(0, |bytes| bytes.len() + 1));
        self.bytes.extend(string.unwrap_or_default());
    }

    fn count(&mut self, value: usize) {
        for group in (1..=(value | 1).ilog2() / 7).rev() {
            self.bytes.push((value >> (7 * group)) as u8 & 0x7f);
        }
        self.bytes.push(value as u8 | 0x80);
    }
}

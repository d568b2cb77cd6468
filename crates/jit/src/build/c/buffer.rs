//! The methods of `string.buffer`. Its bytes and its pointers are C memory, since `ref` and `reserve` hand them out.
//!
//! A write first makes room for the most that all of its pieces can take, and then stores them one after the other. So
//! `buffer:putf("<%s>", name)` is one test of the room, two stores and a copy. It may exit until it moves the cursor.

use gibbous_ffi::types::TypeId;
use gibbous_vm::call::ffi::BufferMethod::{self, *};
use gibbous_vm::deopt::Reason;
use gibbous_vm::semantics::Event;
use gibbous_vm::value::{Tag, TagSet};

use super::memory::CLocation;
use super::{Operand, or_decline};
use crate::build::{Builder, Built};
use crate::ir::{Address, Condition, Lua, Op, ValueId, Width};
use crate::layout;
use crate::oracle::Constant;
use crate::runtime::Helper;
use crate::runtime::digits::Style;

/// No number has a longer text.
const LONGEST_NUMERAL: usize = 24;
/// Known text of up to this length is stored as constants.
const LONGEST_STORED: usize = 16;

enum Piece {
    Known(Vec<u8>),
    /// A string or a number.
    Text(Lua),
    /// `%d` or `%x` of what has to be an integer form.
    Integer(Lua, Style),
    /// `%c` of the same.
    Byte(Lua),
    /// `%f` or `%g` of a number.
    Float(Lua, Style),
    /// `%s` with a width, of what has to be a string.
    Padded(Lua, Style),
}

impl Builder<'_> {
    /// The results of a method, or None having had no effect.
    pub fn buffer_method(&mut self, method: BufferMethod, arguments: &[Lua]) -> Built<Option<Vec<Lua>>> {
        let (&buffer, others) =
            or_decline!(arguments.split_first().filter(|(first, _)| self.may_be(**first, Tag::Userdata)));
        let pieces = match method {
            Put => or_decline!(others.iter().map(|&value| self.piece(value)).collect()),
            PutFormatted => or_decline!(self.formatted_pieces(others)),
            Get if others.len() > 1 => return self.get_several(buffer, others),
            Set if !others.first().is_some_and(|&source| self.may_be(source, Tag::String)) => return Ok(None),
            Reserve | Lend if !self.oracle.has_c_data() => return Ok(None),
            PutCData => return Ok(None),
            _ => Vec::new(),
        };
        let count = match (method, others.first()) {
            (Get, None) => self.count(layout::LONGEST_BUFFER),
            (Get | Skip | Reserve | Commit, count) => or_decline!(self.buffer_count(*or_decline!(count))?),
            _ => ValueId::ZERO,
        };
        let buffer = self.expect_buffer(buffer)?;
        let object = buffer.payload;
        Ok(Some(vec![match method {
            Put | PutFormatted => self.put_pieces(object, &pieces).map(|()| buffer)?,
            Get => Lua::new(Tag::String, self.ask(Helper::TakeFromBuffer, &[object, count])?),
            ToString => {
                let (read, length) = self.unread(object);
                Lua::new(Tag::String, self.ask(Helper::CString, &[read, length])?)
            }
            Length => Lua::new(Tag::Integer, self.unread(object).1),
            Reset => {
                self.emit(Op::Helper(Helper::ResetBuffer), &[object]);
                buffer
            }
            Skip => {
                self.emit(Op::Helper(Helper::SkipInBuffer), &[object, count]);
                buffer
            }
            Set => {
                let string = self.expect_tag(others[0], Tag::String)?;
                self.emit(Op::Helper(Helper::SetBuffer), &[object, string.payload]);
                buffer
            }
            Commit => {
                let (write, room) = self.span(object, layout::BUFFER_WRITE, layout::BUFFER_END);
                self.guard(Condition::AboveOrEqual, room, count, Reason::Bounds)?;
                let write = self.emit(Op::Add, &[write, count]);
                self.store_scalar(CLocation::At(object, layout::BUFFER_WRITE.into()), 8, write);
                buffer
            }
            Reserve => {
                self.make_room(object, count)?;
                return self.lend(object, layout::BUFFER_WRITE, layout::BUFFER_END).map(Some);
            }
            Lend => return self.lend(object, layout::BUFFER_READ, layout::BUFFER_WRITE).map(Some),
            PutCData => unreachable!("it has been declined"),
        }]))
    }

    /// `get` with several counts. No byte is consumed until every string has been made, since making one may exit.
    fn get_several(&mut self, buffer: Lua, counts: &[Lua]) -> Built<Option<Vec<Lua>>> {
        let mut limits = Vec::new();
        for &count in counts {
            let is_rest = count.is(Tag::Nil);
            limits.push(if is_rest {
                self.count(layout::LONGEST_BUFFER)
            } else {
                or_decline!(self.buffer_count(count)?)
            });
        }
        let (object, mut offset, mut strings) = (self.expect_buffer(buffer)?.payload, ValueId::ZERO, Vec::new());
        for most in limits {
            strings.push(Lua::new(Tag::String, self.ask(Helper::PeekInBuffer, &[object, offset, most])?));
            offset = self.emit(Op::Add, &[offset, most]);
        }
        self.emit(Op::Helper(Helper::SkipInBuffer), &[object, offset]);
        Ok(Some(strings))
    }

    /// `putcdata`, or `set` with C data.
    pub(super) fn take_c_memory(&mut self, method: BufferMethod, arguments: &[Operand]) -> Built<Option<Lua>> {
        let &[buffer, source, count] = arguments else { return Ok(None) };
        if !self.may_be(buffer.value, Tag::Userdata) || self.operand_tags(source) != TagSet::of(Tag::CData) {
            return Ok(None);
        }
        let address = or_decline!(self.followed(TypeId::CONST_VOID_POINTER, source)?);
        let count = or_decline!(self.buffer_count(count.value)?);
        let buffer = self.expect_buffer(buffer.value)?;
        if method == Set {
            let owner = self.expect_tag(self.resolve(source.value), Tag::CData)?;
            let arguments = self.arguments(&[buffer.payload, address, count], &[owner]);
            self.emit(Op::Helper(Helper::LendToBuffer), &arguments);
            return Ok(Some(buffer));
        }
        self.ask(Helper::AppendToBuffer, &[buffer.payload, address, count]).map(|_| Some(buffer))
    }

    fn buffer_count(&mut self, count: Lua) -> Built<Option<ValueId>> {
        let count = or_decline!(Some(count).filter(|&count| self.may_be_number(count)));
        let (count, limit) = (self.convert_to_integer(count)?, self.count(layout::LONGEST_BUFFER + 1));
        self.guard(Condition::Below, count, limit, Reason::Bounds).map(|()| Some(count))
    }

    /// The memory between two cursors, as a `uint8_t *` and a count. Exits if the buffer has none: its cursors are then 1.
    fn lend(&mut self, buffer: ValueId, from: i32, to: i32) -> Built<Vec<Lua>> {
        let (start, count) = self.span(buffer, from, to);
        self.guard(Condition::NotEqual, start, ValueId::ONE, Reason::Missing)?;
        let id = self.oracle.c_types().pointer_to(TypeId::UINT8);
        Ok(vec![self.new_c_data(id, &[start]), Lua::new(Tag::Integer, count)])
    }

    fn expect_buffer(&mut self, value: Lua) -> Built<Lua> {
        let userdata = self.expect_tag(value, Tag::Userdata)?;
        let class =
            self.emit(Op::LoadImmutable(Address::Field(layout::USERDATA_CLASS), Width::Bits64), &[userdata.payload]);
        let expected = self.object(self.oracle.buffer_class());
        self.guard(Condition::Equal, class, expected, Reason::Type).map(|()| userdata)
    }

    fn cursor(&mut self, buffer: ValueId, offset: i32) -> ValueId {
        self.load_integer(CLocation::At(buffer, offset.into()), 8, false)
    }

    /// Where the unread bytes start, and their count.
    fn unread(&mut self, buffer: ValueId) -> (ValueId, ValueId) {
        self.span(buffer, layout::BUFFER_READ, layout::BUFFER_WRITE)
    }

    fn span(&mut self, buffer: ValueId, from: i32, to: i32) -> (ValueId, ValueId) {
        let [start, end] = [from, to].map(|offset| self.cursor(buffer, offset));
        (start, self.emit(Op::Subtract, &[end, start]))
    }

    fn piece(&self, value: Lua) -> Option<Piece> {
        match self.known_value(value).and_then(Constant::as_bytes) {
            Some(bytes) if bytes.len() <= LONGEST_STORED => Some(Piece::Known(bytes.into())),
            _ => (self.may_be(value, Tag::String) || self.may_be_number(value)).then_some(Piece::Text(value)),
        }
    }

    /// The pieces of a constant format whose conversions are all common ones.
    fn formatted_pieces(&mut self, arguments: &[Lua]) -> Option<Vec<Piece>> {
        let (format, mut values) = (self.known_value(*arguments.first()?)?.as_bytes()?, arguments[1..].iter());
        let (mut pieces, mut rest) = (Vec::new(), format);
        loop {
            let literal = rest.split_off(..rest.iter().position(|&byte| byte == b'%').unwrap_or(rest.len()))?;
            pieces.extend(literal.chunks(LONGEST_STORED).map(|chunk| Piece::Known(chunk.into())));
            if rest.is_empty() {
                return (pieces.len() <= 2 * LONGEST_STORED).then_some(pieces);
            }
            rest = &rest[1..];
            let style = Style::take(&mut rest)?;
            let is_plain = style.flag == b' ' && style.width == 0;
            let mut next =
                |tags: &[Tag]| values.next().copied().filter(|&value| tags.iter().any(|&tag| self.may_be(value, tag)));
            pieces.push(match style.letter {
                b'f' | b'g' => Piece::Float(next(&[Tag::Integer, Tag::Float])?, style),
                _ if style.precision != Style::NO_PRECISION => return None,
                b'd' | b'x' | b'X' if style.flag != b'-' => Piece::Integer(next(&[Tag::Integer])?, style),
                b'%' if is_plain => Piece::Known(b"%".into()),
                b'c' if is_plain => Piece::Byte(next(&[Tag::Integer])?),
                b's' if !is_plain && style.flag != b'0' => Piece::Padded(next(&[Tag::String])?, style),
                b's' if is_plain => {
                    let samples = [Tag::String, Tag::Integer].map(|tag| Lua::new(tag, ValueId::ZERO));
                    if !samples.into_iter().all(|sample| self.is_known_to_lack(sample, Event::ToString)) {
                        return None;
                    }
                    self.piece(*values.next()?)?
                }
                _ => return None,
            });
        }
    }

    /// The byte of a string that has just been made of one.
    fn only_byte(&self, value: Lua) -> Option<ValueId> {
        let instruction = &self.graph[value.payload];
        (value.is(Tag::String) && instruction.op == Op::Character).then(|| instruction.operands[0])
    }

    /// The most bytes that a piece takes. Exits if it is no text.
    fn most_bytes(&mut self, piece: &Piece) -> Built<ValueId> {
        let value = match *piece {
            Piece::Known(ref bytes) => return Ok(self.count(bytes.len())),
            Piece::Integer(value, style) => {
                return self.expect_tag(value, Tag::Integer).map(|_| self.count(style.most_bytes()));
            }
            Piece::Float(value, style) => return self.convert_to_float(value).map(|_| self.count(style.most_bytes())),
            Piece::Padded(value, style) => {
                let string = self.expect_tag(value, Tag::String)?;
                let length = self.string_length(string);
                return Ok(self.add(length, style.width.into()));
            }
            Piece::Byte(value) => {
                let (code, limit) = (self.expect_tag(value, Tag::Integer)?.payload, self.count(256));
                return self.guard(Condition::Below, code, limit, Reason::Bounds).map(|()| ValueId::ONE);
            }
            Piece::Text(value) if self.only_byte(value).is_some() => return Ok(ValueId::ONE),
            Piece::Text(value) => value,
        };
        let split = self.split_on_tag(value, Tag::String);
        let of_string = |builder: &mut Self| {
            Ok(Lua::new(Tag::Integer, builder.string_length(Lua::new(Tag::String, value.payload))))
        };
        let of_number = |builder: &mut Self| {
            let (bit, numbers) = builder.membership(value.tag, TagSet::NUMBERS);
            builder.guard(Condition::Overlapping, bit, numbers, Reason::Type)?;
            Ok(Lua::new(Tag::Integer, builder.count(LONGEST_NUMERAL)))
        };
        Ok(self.choose(split, of_string, of_number)?.payload)
    }

    /// Where the next byte goes, once there is room for `count`.
    fn make_room(&mut self, buffer: ValueId, count: ValueId) -> Built<ValueId> {
        let [write, end] = [layout::BUFFER_WRITE, layout::BUFFER_END].map(|offset| self.cursor(buffer, offset));
        let reach = self.emit(Op::Add, &[write, count]);
        let [fits, overflows] = self.split(Condition::AboveOrEqual, end, reach);
        let overflows = self.cold(overflows);
        let grow = |builder: &mut Self| Ok(Lua::new(Tag::Integer, builder.ask(Helper::GrowBuffer, &[buffer, count])?));
        Ok(self.choose([fits, overflows], |_| Ok(Lua::new(Tag::Integer, write)), grow)?.payload)
    }

    fn put_pieces(&mut self, buffer: ValueId, pieces: &[Piece]) -> Built {
        let mut total = ValueId::ZERO;
        for piece in pieces {
            let count = self.most_bytes(piece)?;
            total = self.emit(Op::Add, &[total, count]);
        }
        let start = self.make_room(buffer, total)?;
        let write = pieces.iter().try_fold(start, |write, piece| self.put_piece(write, piece))?;
        self.store_scalar(CLocation::At(buffer, layout::BUFFER_WRITE.into()), 8, write);
        Ok(())
    }

    /// Gives where the next piece goes.
    fn put_piece(&mut self, write: ValueId, piece: &Piece) -> Built<ValueId> {
        Ok(match *piece {
            Piece::Known(ref bytes) => {
                for (offset, size) in super::memory::pieces(bytes.len()) {
                    let word = bytes[offset..offset + size].iter().rfold(0, |word, &byte| word << 8 | i64::from(byte));
                    let word = self.integer(word << (64 - 8 * size) >> (64 - 8 * size));
                    self.store_scalar(CLocation::At(write, offset as i64), size, word);
                }
                self.add(write, bytes.len() as i64)
            }
            Piece::Integer(value, style) => {
                let style = self.count(style.to_word());
                self.emit(Op::Helper(Helper::WriteInteger), &[write, value.payload, style])
            }
            Piece::Float(value, style) => {
                let float = self.convert_to_float(value)?;
                let (bits, style) = (self.emit(Op::FloatToBits, &[float]), self.count(style.to_word()));
                self.ask(Helper::WriteFloat, &[write, bits, style])?
            }
            Piece::Padded(value, style) => {
                let (string, style) = (self.expect_tag(value, Tag::String)?, self.count(style.to_word()));
                self.emit(Op::Helper(Helper::WritePadded), &[write, string.payload, style])
            }
            Piece::Byte(value) => {
                self.store_scalar(CLocation::At(write, 0), 1, value.payload);
                self.add(write, 1)
            }
            Piece::Text(value) => {
                if let Some(byte) = self.only_byte(value) {
                    self.store_scalar(CLocation::At(write, 0), 1, byte);
                    return Ok(self.add(write, 1));
                }
                if value.is(Tag::String) {
                    return self.put_string(write, value);
                }
                let arguments = self.arguments(&[write], &[value]);
                self.emit(Op::Helper(Helper::WriteText), &arguments)
            }
        })
    }

    /// Strings of one byte are common, and are not worth a call.
    fn put_string(&mut self, write: ValueId, string: Lua) -> Built<ValueId> {
        let length = self.string_length(string);
        let split = self.split(Condition::Equal, length, ValueId::ONE);
        let store = |builder: &mut Self| {
            let data =
                builder.emit(Op::LoadImmutable(Address::Field(layout::STRING_DATA), Width::Bits64), &[string.payload]);
            let byte = builder.emit(Op::LoadImmutable(Address::Byte(-1), Width::Bits8), &[data, length]);
            builder.store_scalar(CLocation::At(write, 0), 1, byte);
            Ok(Lua::NIL)
        };
        let copy = |builder: &mut Self| {
            builder.emit(Op::Helper(Helper::WriteString), &[write, string.payload]);
            Ok(Lua::NIL)
        };
        self.choose(split, store, copy)?;
        Ok(self.emit(Op::Add, &[write, length]))
    }
}

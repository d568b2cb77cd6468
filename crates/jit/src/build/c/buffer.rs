//! The methods of `string.buffer`. Its bytes and its pointers are C memory, since `ref` and `reserve` hand them out.
//!
//! A write first makes room for the most that all of its pieces can take, which is its only way to exit, and then stores
//! them one after the other. So `buffer:putf("<%s>", name)` is one test of the room, two stores and a copy.

use gibbous_vm::call::ffi::BufferMethod::{self, *};
use gibbous_vm::deopt::Reason;
use gibbous_vm::semantics::Event;
use gibbous_vm::value::{Tag, TagSet};

use super::memory::CLocation;
use super::or_decline;
use crate::build::{Builder, Built};
use crate::ir::{Address, Condition, Lua, Op, ValueId, Width};
use crate::layout;
use crate::oracle::Constant;
use crate::runtime::Helper;

/// No number has a longer text.
const LONGEST_NUMERAL: usize = 24;
/// Known text of up to this length is stored as constants.
const LONGEST_STORED: usize = 16;

enum Piece {
    Known(Vec<u8>),
    /// A string or a number.
    Text(Lua),
    /// `%d` of an integer form.
    Decimal(ValueId),
}

impl Builder<'_> {
    /// The one result of a method, or None having had no effect.
    pub fn buffer_method(&mut self, method: BufferMethod, arguments: &[Lua]) -> Built<Option<Lua>> {
        let (&buffer, others) =
            or_decline!(arguments.split_first().filter(|(first, _)| self.may_be(**first, Tag::Userdata)));
        let pieces = match method {
            Put => or_decline!(others.iter().map(|&value| self.piece(value)).collect()),
            PutFormatted => or_decline!(self.formatted_pieces(others)),
            Get if others.len() > 1 => return Ok(None),
            _ => Vec::new(),
        };
        let count = match (method, others.first()) {
            (Get, None) => self.count(layout::LONGEST_BUFFER),
            (Get | Skip, Some(&count)) if self.may_be_number(count) => self.convert_to_integer(count)?,
            (Get | Skip, _) => return Ok(None),
            _ => ValueId::ZERO,
        };
        let limit = self.count(layout::LONGEST_BUFFER + 1);
        self.guard(Condition::Below, count, limit, Reason::Bounds)?;
        let buffer = self.expect_buffer(buffer)?;
        let object = buffer.payload;
        Ok(Some(match method {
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
        }))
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
        let [read, write] = [layout::BUFFER_READ, layout::BUFFER_WRITE].map(|offset| self.cursor(buffer, offset));
        (read, self.emit(Op::Subtract, &[write, read]))
    }

    fn piece(&self, value: Lua) -> Option<Piece> {
        match self.known_value(value).and_then(Constant::as_bytes) {
            Some(bytes) if bytes.len() <= LONGEST_STORED => Some(Piece::Known(bytes.into())),
            _ => (self.may_be(value, Tag::String) || self.may_be_number(value)).then_some(Piece::Text(value)),
        }
    }

    /// The pieces of a constant format that has only `%s`, `%d` and `%%`.
    fn formatted_pieces(&mut self, arguments: &[Lua]) -> Option<Vec<Piece>> {
        let (format, mut values) = (self.known_value(*arguments.first()?)?.as_bytes()?, arguments[1..].iter());
        let (mut pieces, mut rest) = (Vec::new(), format);
        loop {
            let literal = rest.split_off(..rest.iter().position(|&byte| byte == b'%').unwrap_or(rest.len()))?;
            pieces.extend(literal.chunks(LONGEST_STORED).map(|chunk| Piece::Known(chunk.into())));
            if rest.is_empty() {
                return (pieces.len() <= 2 * LONGEST_STORED).then_some(pieces);
            }
            pieces.push(match rest.split_off(..2)?[1] {
                b'%' => Piece::Known(b"%".into()),
                b'd' => Piece::Decimal(values.next().filter(|value| value.is(Tag::Integer))?.payload),
                b's' => {
                    let samples = [Tag::String, Tag::Integer].map(|tag| Lua::new(tag, ValueId::ZERO));
                    let is_plain = samples.into_iter().all(|sample| self.is_known_to_lack(sample, Event::ToString));
                    self.piece(*values.next().filter(|_| is_plain)?)?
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
            Piece::Decimal(_) => return Ok(self.count(LONGEST_NUMERAL)),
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
        let write = pieces.iter().fold(start, |write, piece| self.put_piece(write, piece));
        self.store_scalar(CLocation::At(buffer, layout::BUFFER_WRITE.into()), 8, write);
        Ok(())
    }

    /// Gives where the next piece goes.
    fn put_piece(&mut self, write: ValueId, piece: &Piece) -> ValueId {
        match *piece {
            Piece::Known(ref bytes) => {
                for (offset, size) in super::memory::pieces(bytes.len()) {
                    let word = bytes[offset..offset + size].iter().rfold(0, |word, &byte| word << 8 | i64::from(byte));
                    let word = self.integer(word << (64 - 8 * size) >> (64 - 8 * size));
                    self.store_scalar(CLocation::At(write, offset as i64), size, word);
                }
                self.add(write, bytes.len() as i64)
            }
            Piece::Decimal(integer) => self.emit(Op::Helper(Helper::WriteDecimal), &[write, integer]),
            Piece::Text(value) => {
                if let Some(byte) = self.only_byte(value) {
                    self.store_scalar(CLocation::At(write, 0), 1, byte);
                    return self.add(write, 1);
                }
                if value.is(Tag::String) {
                    return self.emit(Op::Helper(Helper::WriteString), &[write, value.payload]);
                }
                let arguments = self.arguments(&[write], &[value]);
                self.emit(Op::Helper(Helper::WriteText), &arguments)
            }
        }
    }
}

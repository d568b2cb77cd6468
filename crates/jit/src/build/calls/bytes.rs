//! `string.byte` and `string.char` of several bytes at once, as code that packs and unpacks words has them; and
//! `string.sub` where its bytes need never become a string.

use gibbous_bytecode::operation::{Operand, Operation, Test};
use gibbous_vm::deopt::Reason;
use gibbous_vm::value::Tag;

use super::intrinsics::MOST_UNPACKED;
use crate::build::{Builder, Built};
use crate::ir::{Address, Condition, Lua, Op, ValueId, Width};
use crate::layout;
use crate::oracle::{Bet, Constant};
use crate::runtime::Helper;

/// A longer run of bytes is left to `string.byte` itself.
const MOST_BYTES: usize = 64;

impl Builder<'_> {
    /// `string.byte(string, first, last)`, where so many results are wanted, or the site has always had as many.
    pub fn bytes(&mut self, [string, first, last]: [Lua; 3], wanted: Option<usize>) -> Built<Option<Vec<Lua>>> {
        let is_inside = self.bets_on(Bet::InsideString);
        let count = wanted.or_else(|| if is_inside { self.site().only_count() } else { None });
        let suits = self.may_be(string, Tag::String) && self.may_be_number(first) && self.may_be_number(last);
        let (true, Some(count @ 1..=MOST_BYTES)) = (suits, count) else { return Ok(None) };
        let string = self.expect_tag(string, Tag::String)?;
        let (first, last) = (self.integer_argument(first)?, self.integer_argument(last)?);
        let (length, before) = (self.string_length(string), self.add(first, -1));
        let data = self.emit(Op::LoadImmutable(Address::Field(layout::STRING_DATA), Width::Bits64), &[string.payload]);
        let load = |builder: &mut Self, index: usize| {
            let op = Op::LoadImmutable(Address::Byte(index as i32 - 1), Width::Bits8);
            Lua::new(Tag::Integer, builder.emit(op, &[data, first]))
        };
        if is_inside {
            let (end, last_index) = (self.add(first, count as i64 - 1), self.add(first, count as i64 - 2));
            self.guard(Condition::Below, before, length, Reason::Bounds)?;
            self.guard(Condition::Below, last_index, length, Reason::Bounds)?;
            self.guard(Condition::Equal, last, end, Reason::Bounds)?;
            return Ok(Some((0..count).map(|index| load(self, index)).collect()));
        }
        // Other positions count from the end, or are too large for the `int` that Lua 5.1 takes them as.
        let limit = self.integer(i32::MAX.into());
        self.guard(Condition::Below, before, limit, Reason::Bounds)?;
        self.guard(Condition::Below, last, limit, Reason::Bounds)?;
        let end = self.emit(Op::Minimum, &[last, length]);
        let present = self.emit(Op::Subtract, &[end, before]);
        // The values that are not wanted would have to fit in the stack too.
        let most = self.count(MOST_UNPACKED);
        self.guard(Condition::LessOrEqual, present, most, Reason::Count)?;
        let byte_or_nil = |index: usize| {
            let position = self.count(index);
            let [within, beyond] = self.split(Condition::Greater, present, position);
            let beyond = self.cold(beyond);
            self.choose([within, beyond], |builder| Ok(load(builder, index)), |_| Ok(Lua::NIL))
        };
        (0..count).map(byte_or_nil).collect::<Built<_>>().map(Some)
    }

    /// The literal string that the current call's result is compared with, if nothing else uses that result.
    pub fn only_compared_with(&self) -> Option<Constant> {
        let (function, pc) = (self.function(), self.pc());
        let Operation::Call { function: result, results: Some(1), .. } = self.operation() else { return None };
        let Operation::Test { test: Test::Equal(left, Operand::Literal(right)), .. } =
            function.prototype.operation(pc + 1)
        else {
            return None;
        };
        let is_used_later = (function.analysis.live(pc + 2) | function.analysis.live(pc + 3)).contains(result);
        let literal = function.prototype.literal(right);
        (left == result && !is_used_later && literal.tag() == Tag::String).then_some(literal)
    }

    /// For `text:sub(i, j) == "--"`: gives that literal if the bytes are the same, and otherwise any other string.
    pub fn compared_substring(&mut self, [string, start, end]: [ValueId; 3], expected: Constant) -> Built<Lua> {
        let names = [Tag::Nil, Tag::Table].map(|tag| self.oracle.type_name(tag));
        let other = if expected.is_identical(names[0]) { names[1] } else { names[0] };
        let [expected, other] = [expected, other].map(|string| self.constant(string));
        let is_same = self.emit(Op::Helper(Helper::IsSubstring), &[string, start, end, expected.payload]);
        let split = self.split(Condition::NotEqual, is_same, ValueId::ZERO);
        self.choose(split, |_| Ok(expected), |_| Ok(other))
    }

    /// `string.char` of two to eight numbers.
    pub fn string_of_bytes(&mut self, codes: &[Lua]) -> Built<Lua> {
        let (mut word, limit) = (ValueId::ZERO, self.count(256));
        for (index, &code) in codes.iter().enumerate() {
            let (code, shift) = (self.integer_argument(code)?, self.count(8 * index));
            self.guard(Condition::Below, code, limit, Reason::Bounds)?;
            let shifted = self.emit(Op::ShiftLeft, &[code, shift]);
            word = self.emit(Op::Or, &[word, shifted]);
        }
        let count = self.count(codes.len());
        Ok(Lua::new(Tag::String, self.ask(Helper::StringOfWord, &[word, count])?))
    }
}

//! The intrinsics of `math` and `string`, and the conversions: those that take and give plain values.

use gibbous_bytecode::number::doubles;
use gibbous_ffi::data::Truncation;
use gibbous_vm::Intrinsic;
use gibbous_vm::deopt::Reason;
use gibbous_vm::semantics::Event;
use gibbous_vm::value::Tag;

use crate::build::{Builder, Built};
use crate::ir::{Address, Class, Condition, Lua, Op, ValueId, Width};
use crate::layout;
use crate::oracle::Bet;
use crate::runtime::Helper;

fn integer(value: ValueId) -> Lua {
    Lua::new(Tag::Integer, value)
}

impl Builder<'_> {
    /// The one result of an intrinsic, or None having built nothing. That is also the answer for an intrinsic that has
    /// no arm, and the function is then called.
    pub fn scalar_intrinsic(
        &mut self,
        intrinsic: Intrinsic,
        arguments: &[Lua],
        wanted: Option<usize>,
    ) -> Built<Option<Lua>> {
        use Intrinsic::*;
        let Some((&first, others)) = arguments.split_first() else { return Ok(None) };
        let are_numbers = |values: &[Lua]| values.iter().all(|&value| self.may_be_number(value));
        if self.may_be(first, Tag::String) && are_numbers(others) {
            let result = match (intrinsic, others) {
                (StringLen, _) => {
                    self.expect_tag(first, Tag::String).map(|string| Some(integer(self.string_length(string))))?
                }
                (StringByte, []) => Some(self.byte(first, integer(ValueId::ONE), wanted)?),
                (StringByte, &[position]) => Some(self.byte(first, position, wanted)?),
                (StringByte, &[position, last]) if position == last => Some(self.byte(first, position, wanted)?),
                (StringSub, &[start]) => {
                    Some(self.integer(-1)).map(|end| self.substring(first, start, integer(end))).transpose()?
                }
                (StringSub, &[start, end]) => Some(self.substring(first, start, end)?),
                _ => None,
            };
            if result.is_some() {
                return Ok(result);
            }
        }
        let is_numeric = arguments.iter().all(|&value| self.may_be_number(value));
        let same = |_: &mut Self, value| Ok(integer(value));
        Ok(Some(match (intrinsic, others) {
            (ToNumber, []) if self.is_number(first) => first,
            (ToNumber, []) => {
                let arguments = self.arguments(&[], &[first]);
                self.ask_for_value(Helper::ToNumber, &arguments)?
            }
            (ToString, []) if first.is(Tag::String) && self.is_known_to_lack(first, Event::ToString) => first,
            (ToString, [])
                if self.is_number(first) && self.is_known_to_lack(integer(ValueId::ZERO), Event::ToString) =>
            {
                let arguments = self.arguments(&[], &[first]);
                Lua::new(Tag::String, self.ask(Helper::NumberToString, &arguments)?)
            }
            // The arms from here on are for functions that take only numbers. Each converts or guards its arguments.
            _ if !is_numeric => return Ok(None),
            (MathModf, []) if wanted == Some(1) => self.on_number(first, same, |builder, float| {
                let zero = builder.bits(0, Class::Float);
                let split = builder.split(Condition::FloatLess, float, zero);
                builder.choose(split, |builder| builder.round(false, float), |builder| builder.round(true, float))
            })?,
            (MathFloor | MathCeil, []) => {
                self.on_number(first, same, |builder, float| builder.round(intrinsic == MathFloor, float))?
            }
            (MathToInteger, []) => integer(self.convert_to_integer(first)?),
            (MathAbs, []) => self.absolute(first)?,
            (MathFmod, &[divisor]) if first.is(Tag::Float) || divisor.is(Tag::Float) || self.has_only_doubles() => {
                self.float_function(Op::Helper(Helper::FloatRemainder), arguments)?
            }
            (MathMin | MathMax, [_, ..]) => {
                others.iter().try_fold(first, |best, &other| self.extreme(intrinsic == MathMax, best, other))?
            }
            (MathType, []) => {
                let [integer, float] = self.oracle.subtype_names().map(|name| self.constant(name));
                self.on_number(first, |_, _| Ok(integer), |_, _| Ok(float))?
            }
            (StringChar, [_, ..]) if arguments.len() <= 8 => self.string_of_bytes(arguments)?,
            (StringChar, []) => {
                let (code, limit) = (self.integer_argument(first)?, self.count(256));
                self.guard(Condition::Below, code, limit, Reason::Bounds)?;
                self.character(code)
            }
            _ => return self.function_of_floats(intrinsic, arguments),
        }))
    }

    fn round(&mut self, is_floor: bool, float: ValueId) -> Built<Lua> {
        if is_floor
            && self.bets_on(Bet::WholeNumbersFit)
            && let Some(quotient) = self.floor_of_integers(float)
        {
            return Ok(quotient);
        }
        let rounded = self.emit(if is_floor { Op::Floor } else { Op::Ceiling }, &[float]);
        if !self.has_only_doubles() {
            self.exact_integer(rounded)
        } else if self.bets_on(Bet::WholeNumbersFit) {
            self.narrow_float(rounded)
        } else {
            Ok(Lua::new(Tag::Float, rounded))
        }
    }

    fn absolute(&mut self, value: Lua) -> Built<Lua> {
        let of_integer = |builder: &mut Self, value| {
            let negated = builder.emit(Op::Subtract, &[ValueId::ZERO, value]);
            let magnitude = builder.emit(Op::Maximum, &[value, negated]);
            if builder.has_only_doubles() {
                builder.guard_fits(magnitude);
            }
            Ok(integer(magnitude))
        };
        self.on_number(value, of_integer, |builder, float| {
            Ok(Lua::new(Tag::Float, builder.emit(Op::FloatAbsolute, &[float])))
        })
    }

    /// `other` if it is beyond `best`, or else `best`. With only doubles, it is the first argument that has to be beyond.
    fn extreme(&mut self, is_maximum: bool, mut best: Lua, mut other: Lua) -> Built<Lua> {
        if self.has_only_doubles() {
            std::mem::swap(&mut best, &mut other);
        }
        if best.is(Tag::Float) && other.is(Tag::Float) {
            return Ok(Lua::new(
                Tag::Float,
                self.emit(if is_maximum { Op::FloatMaximum } else { Op::FloatMinimum }, &[other.payload, best.payload]),
            ));
        }
        let of_integers = |builder: &mut Self| {
            Ok(integer(
                builder.emit(if is_maximum { Op::Maximum } else { Op::Minimum }, &[best.payload, other.payload]),
            ))
        };
        let of_any = |builder: &mut Self| {
            let floats = [builder.exact_float(best)?, builder.exact_float(other)?];
            let split =
                builder.split(Condition::FloatLess, floats[usize::from(!is_maximum)], floats[usize::from(is_maximum)]);
            builder.choose(split, |_| Ok(other), |_| Ok(best))
        };
        let split = self.split_on_integers(best, other);
        self.choose(split, of_integers, of_any)
    }

    /// A position or a code. Where every number is a double it loses its fraction, and may then be any word.
    pub fn integer_argument(&mut self, value: Lua) -> Built<ValueId> {
        if !self.has_only_doubles() {
            return self.convert_to_integer(value);
        }
        let truncate = |builder: &mut Self, float| {
            if let Some(known) = builder.graph.constant(float) {
                return Ok(integer(builder.integer(doubles::to_int(f64::from_bits(known)).into())));
            }
            let magnitude = builder.emit(Op::FloatAbsolute, &[float]);
            let limit = builder.bits(f64::from(i32::MAX).to_bits(), Class::Float);
            builder.guard(Condition::FloatLess, magnitude, limit, Reason::Arithmetic)?;
            Ok(integer(builder.emit(Op::Truncate(Truncation::Signed), &[float])))
        };
        Ok(self.on_number(value, |_, value| Ok(integer(value)), truncate)?.payload)
    }

    /// With only doubles, the library takes a position that is no `int` for the lowest one. This exits for such a one.
    pub(super) fn guard_position(&mut self, position: ValueId) -> Built {
        if !self.has_only_doubles() {
            return Ok(());
        }
        let small = self.emit(Op::SignExtend(32), &[position]);
        self.guard(Condition::Equal, position, small, Reason::Arithmetic)
    }

    fn character(&mut self, code: ValueId) -> Lua {
        Lua::new(Tag::String, self.emit(Op::Character, &[code]))
    }

    /// Builds `inside` with the byte at a position counted from the start, or `outside` if the string has none.
    fn on_byte(
        &mut self,
        string: Lua,
        position: ValueId,
        inside: impl FnOnce(&mut Self, ValueId) -> Lua,
        outside: impl FnOnce(&mut Self) -> Built<Lua>,
    ) -> Built<Lua> {
        let (index, length) = (self.add(position, -1), self.string_length(string));
        let data = self.emit(Op::LoadImmutable(Address::Field(layout::STRING_DATA), Width::Bits64), &[string.payload]);
        let load = |builder: &mut Self| {
            let byte = builder.emit(Op::LoadImmutable(Address::Byte(-1), Width::Bits8), &[data, position]);
            Ok(inside(builder, byte))
        };

        if self.bets_on(Bet::InsideString) {
            self.guard(Condition::Below, index, length, Reason::Bounds)?;
            return load(self);
        }
        let [within, beyond] = self.split(Condition::Below, index, length);
        let beyond = self.cold(beyond);
        self.choose([within, beyond], load, outside)
    }

    fn byte(&mut self, string: Lua, position: Lua, wanted: Option<usize>) -> Built<Lua> {
        let (string, mut position) = (self.expect_tag(string, Tag::String)?, self.integer_argument(position)?);
        if let Some(from_end) = self.known_integer(position).filter(|&position| position < 0) {
            let length = self.string_length(string);
            position = self.add(length, from_end + 1);
        }
        self.on_byte(
            string,
            position,
            |_, byte| integer(byte),
            |builder| {
                // Past the end there is no result at all, which is nil only if a fixed number are wanted.
                builder.guard(Condition::Greater, position, ValueId::ZERO, Reason::Bounds)?;
                if wanted.is_some() { Ok(Lua::NIL) } else { Err(builder.leave(Reason::Count)) }
            },
        )
    }

    fn substring(&mut self, string: Lua, start: Lua, end: Lua) -> Built<Lua> {
        let string = self.expect_tag(string, Tag::String)?;
        let (start, end) = (self.integer_argument(start)?, self.integer_argument(end)?);
        let general = |builder: &mut Self| {
            builder.guard_position(start)?;
            builder.guard_position(end)?;
            if let Some(expected) = builder.only_compared_with() {
                return builder.compared_substring([string.payload, start, end], expected);
            }
            Ok(Lua::new(Tag::String, builder.ask(Helper::Substring, &[string.payload, start, end])?))
        };
        if start != end || self.known_integer(start).is_some_and(|start| start < 1) {
            return general(self);
        }
        self.on_byte(string, start, Self::character, general)
    }
}

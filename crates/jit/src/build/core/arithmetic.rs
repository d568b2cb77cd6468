//! Arithmetic and bitwise operators.
//!
//! A binary operator is two instructions, each with feedback of its own: the arithmetic, which only numbers run, and a
//! *fallback* after it, which calls the metamethod for anything else. Both are built together. If the fallback has never
//! run, `a + b` is guards on the tags that the site has seen, and the addition. If it has, the path splits on whether both
//! are numbers, unless their tags settle that.
//!
//! Two integers give an integer, except to `/` and `^`, so a site that has seen both kinds of number splits again. A
//! dialect with only doubles has other rules for that, in `doubles.rs`.

use gibbous_bytecode::number::{ArithOp, float_to_integer};
use gibbous_bytecode::operation::{Operand, Operation, Register};
use gibbous_vm::deopt::Reason;
use gibbous_vm::semantics::Event;
use gibbous_vm::value::{Tag, TagSet};

use super::join::{Edge, Join};
use crate::build::{Builder, Built};
use crate::ir::{Class, Condition, Lua, Op, ValueId};
use crate::runtime::Helper;

impl Builder<'_> {
    pub fn is_number(&self, value: Lua) -> bool {
        self.tags_of(value).is_within(TagSet::NUMBERS)
    }

    pub fn may_be_number(&self, value: Lua) -> bool {
        !self.tags_of(value).intersection(TagSet::NUMBERS).is_empty()
    }

    /// Builds one arm for an integer and one for a float, and exits for anything else.
    pub fn on_number(
        &mut self,
        value: Lua,
        integer: impl FnOnce(&mut Self, ValueId) -> Built<Lua>,
        float: impl FnOnce(&mut Self, ValueId) -> Built<Lua>,
    ) -> Built<Lua> {
        let split = self.split_on_tag(value, Tag::Integer);
        self.choose(
            split,
            |builder| integer(builder, value.payload),
            |builder| {
                builder.guard(Condition::Equal, value.tag, ValueId::of_tag(Tag::Float), Reason::Type)?;
                let number =
                    if value.is(Tag::Float) { value.payload } else { builder.emit(Op::BitsToFloat, &[value.payload]) };
                float(builder, number)
            },
        )
    }

    pub fn convert_to_float(&mut self, value: Lua) -> Built<ValueId> {
        if value.known_tag().is_none() && self.may_be_number(value) {
            let bits = self.emit(Op::BitsToFloat, &[value.payload]);
            return Ok(self.check(Op::NumberToFloat, &[value.tag, bits], Reason::Type));
        }
        let convert =
            |builder: &mut Self, integer| Ok(Lua::new(Tag::Float, builder.emit(Op::IntegerToFloat, &[integer])));
        Ok(self.on_number(value, convert, |_, float| Ok(Lua::new(Tag::Float, float)))?.payload)
    }

    pub fn exact_integer(&mut self, float: ValueId) -> Built<Lua> {
        let integer = match self.graph.constant(float).map(|bits| float_to_integer(f64::from_bits(bits))) {
            Some(Some(integer)) => self.integer(integer),
            Some(None) => return Err(self.leave(Reason::Arithmetic)),
            None => self.check(Op::FloatToInteger, &[float], Reason::Arithmetic),
        };
        Ok(Lua::new(Tag::Integer, integer))
    }

    pub fn convert_to_integer(&mut self, value: Lua) -> Built<ValueId> {
        Ok(self.on_number(value, |_, integer| Ok(Lua::new(Tag::Integer, integer)), Self::exact_integer)?.payload)
    }

    /// An arithmetic instruction, together with the fallback that follows it.
    pub fn binary(&mut self, op: ArithOp, left: Operand, right: Operand) -> Built<Lua> {
        let (site, fallback) = (self.site(), self.site_at(self.pc() + 1));
        // The tags seen at the fallback are in the order of the source, which may not be that of the instruction.
        let is_plain = fallback.left_tags().is_empty();
        let [first, second] = if is_plain { site.operand_tags() } else { [TagSet::ANY; 2] };
        let (left, right) = (self.expect_operand(left, first)?, self.expect_operand(right, second)?);
        let are_numbers = self.is_number(left) && self.is_number(right);
        if is_plain && site.left_tags().is_empty() {
            self.leave_if_unreached()?;
        }
        let is_numeric = are_numbers || is_plain && self.may_be_number(left) && self.may_be_number(right);
        if is_numeric && !self.is_hopeless() {
            return self.arithmetic(op, left, right);
        }
        let ((event, mut operands), seen) = (self.operator_as_written(), fallback.operand_tags());
        let may_be_numbers =
            |builder: &Self, operands: [Lua; 2]| operands.iter().all(|&own| builder.may_be_number(own));
        // In `v + w`, where both have always been tables, calling `__add` needs a guard on the tag of `v` in any case.
        // Making that guard first shows that they are not both numbers, so no path has to be built for numbers.
        for index in 0..2 {
            let is_other = site.left_tags().is_empty() && seen[index].intersection(TagSet::NUMBERS).is_empty();
            if is_other && may_be_numbers(self, operands) {
                operands[index] = self.speculate(operands[index], seen[index])?;
            }
        }
        if !may_be_numbers(self, operands) {
            self.count_one();
            return self.operator_metamethod(fallback, event, operands, seen);
        }
        // Two numbers never go to the fallback, which may mean something else for them. `x - 0` is the instruction
        // `x + 0` with `__sub` for its fallback, and the two differ where `x` is -0.0.
        let (numbers, others) = self.split_on_numbers([left, right]);
        let mut results = Join::new();
        self.value_arm(numbers, &mut results, |builder| {
            if site.left_tags().is_empty() {
                builder.leave_if_unreached()?;
            }
            builder.arithmetic(op, left, right)
        })?;
        let others = self.joined(others)?;
        self.value_arm(others, &mut results, |builder| {
            builder.count_one();
            builder.operator_metamethod(fallback, event, operands, seen)
        })?;
        self.join_values(results)
    }

    /// The event of the current instruction's fallback, and its operands in the order in which a metamethod gets them.
    fn operator_as_written(&mut self) -> (Event, [Lua; 2]) {
        let Operation::Fallback { op, left, right } = self.function().prototype.operation(self.pc() + 1) else {
            unreachable!("verified arithmetic has its fallback")
        };
        (Event::of(op), [self.operand(left), self.operand(right)])
    }

    /// Ends the current path with the one on which both values are numbers, and those on which either is not.
    fn split_on_numbers(&mut self, operands: [Lua; 2]) -> (Option<Edge>, Join) {
        let (mut numbers, mut others) = (Some(self.suspend()), Join::new());
        for operand in operands {
            if !self.is_number(operand)
                && let Some(edge) = numbers
            {
                self.resume(edge);
                let rank = self.add(operand.tag, -(Tag::Integer as i64));
                let [yes, no] = self.split(Condition::Below, rank, ValueId(2));
                numbers = yes;
                others.extend(no);
            }
        }
        (numbers, others)
    }

    fn arithmetic(&mut self, op: ArithOp, left: Lua, right: Lua) -> Built<Lua> {
        if op.is_bitwise() {
            let operands = (self.convert_to_integer(left)?, self.convert_to_integer(right)?);
            return self.integer_arithmetic(op, operands.0, operands.1);
        }
        let floats = |builder: &mut Self| {
            let operands = (builder.convert_to_float(left)?, builder.convert_to_float(right)?);
            Ok(Lua::new(Tag::Float, builder.float_arithmetic(op, operands.0, operands.1)?))
        };
        if self.has_only_doubles() {
            return self.integer_form_of(op, left, right)?.map_or_else(|| floats(self), Ok);
        }
        if matches!(op, ArithOp::Div | ArithOp::Pow) || left.is(Tag::Float) || right.is(Tag::Float) {
            return floats(self);
        }
        let split = self.split_on_integers(left, right);
        self.choose(split, |builder| builder.integer_arithmetic(op, left.payload, right.payload), floats)
    }

    /// Splits the path by whether both values are integers.
    pub fn split_on_integers(&mut self, left: Lua, right: Lua) -> [Option<Edge>; 2] {
        if !self.may_be(left, Tag::Integer) || !self.may_be(right, Tag::Integer) {
            return [None, Some(self.suspend())];
        }
        let [left, right] = [left, right].map(|value| self.emit(Op::Xor, &[value.tag, ValueId::of_tag(Tag::Integer)]));
        let difference = self.emit(Op::Or, &[left, right]);
        self.split(Condition::Equal, difference, ValueId::ZERO)
    }

    fn integer_arithmetic(&mut self, op: ArithOp, left: ValueId, right: ValueId) -> Built<Lua> {
        if matches!(op, ArithOp::Mod | ArithOp::IDiv) {
            self.guard(Condition::NotEqual, right, ValueId::ZERO, Reason::Arithmetic)?;
        }
        Ok(Lua::new(Tag::Integer, self.wrapping_arithmetic(op, left, right)))
    }

    /// A divisor must not be zero.
    pub fn wrapping_arithmetic(&mut self, op: ArithOp, left: ValueId, mut right: ValueId) -> ValueId {
        if op == ArithOp::Shr {
            right = self.emit(Op::Subtract, &[ValueId::ZERO, right]);
        }
        let op = match op {
            ArithOp::Add => Op::Add,
            ArithOp::Sub => Op::Subtract,
            ArithOp::Mul => Op::Multiply,
            ArithOp::Mod => Op::Modulo,
            ArithOp::IDiv => Op::FloorDivide,
            ArithOp::BAnd => Op::And,
            ArithOp::BOr => Op::Or,
            ArithOp::BXor => Op::Xor,
            _ => Op::ShiftLeft,
        };
        self.emit(op, &[left, right])
    }

    /// `dividend - floor(dividend / divisor) * divisor` is exact for a power of two, as in `hash % 2^32`. It would give the wrong
    /// sign to the zero that a negative dividend can leave.
    fn float_modulo(&mut self, dividend: ValueId, divisor: ValueId) -> Built<ValueId> {
        let by_helper = |builder: &mut Self| {
            Ok(Lua::new(Tag::Float, builder.emit(Op::Helper(Helper::FloatModulo), &[dividend, divisor])))
        };
        let is_power_of_two = |bits: u64| bits << 12 == 0 && (1.0..f64::INFINITY).contains(&f64::from_bits(bits));
        if !self.graph.constant(divisor).is_some_and(is_power_of_two) {
            return Ok(by_helper(self)?.payload);
        }
        let (bits, infinity) =
            (self.emit(Op::FloatToBits, &[dividend]), self.bits(f64::INFINITY.to_bits(), Class::Word));
        let [usual, other] = self.split(Condition::Below, bits, infinity);
        let other = self.cold(other);
        let inline = |builder: &mut Self| Ok(Lua::new(Tag::Float, builder.double_modulo(dividend, divisor)));
        Ok(self.choose([usual, other], inline, by_helper)?.payload)
    }

    fn float_arithmetic(&mut self, op: ArithOp, left: ValueId, right: ValueId) -> Built<ValueId> {
        Ok(match op {
            ArithOp::Add => self.emit(Op::FloatAdd, &[left, right]),
            ArithOp::Sub => self.emit(Op::FloatSubtract, &[left, right]),
            ArithOp::Mul => self.emit(Op::FloatMultiply, &[left, right]),
            ArithOp::Div => self.emit(Op::FloatDivide, &[left, right]),
            ArithOp::Mod if self.has_only_doubles() => self.double_modulo(left, right),
            ArithOp::Mod => self.float_modulo(left, right)?,
            ArithOp::Pow if right == self.bits(2f64.to_bits(), Class::Float) => {
                self.emit(Op::FloatMultiply, &[left, left])
            }
            ArithOp::Pow => self.emit(Op::Helper(Helper::Power), &[left, right]),
            _ => {
                let quotient = self.emit(Op::FloatDivide, &[left, right]);
                self.emit(Op::Floor, &[quotient])
            }
        })
    }

    pub fn unary(&mut self, op: ArithOp, register: Register) -> Built<Lua> {
        let site = self.site();
        if site.subject_tags().is_empty() {
            self.leave_if_unreached()?;
        }
        let operand = self.expect_register(register, site.subject_tags())?;
        if self.is_hopeless() || !self.expected_tags(operand, site.subject_tags()).is_within(TagSet::NUMBERS) {
            return self.operator_metamethod(site, Event::of(op), [operand; 2], [site.subject_tags(); 2]);
        }
        if op == ArithOp::BNot {
            let operands = [self.convert_to_integer(operand)?, self.integer(-1)];
            return Ok(Lua::new(Tag::Integer, self.emit(Op::Xor, &operands)));
        }
        if self.has_only_doubles() {
            return self.negate_double(operand);
        }
        self.on_number(
            operand,
            |builder, integer| Ok(Lua::new(Tag::Integer, builder.emit(Op::Subtract, &[ValueId::ZERO, integer]))),
            |builder, float| Ok(Lua::new(Tag::Float, builder.emit(Op::FloatNegate, &[float]))),
        )
    }
}

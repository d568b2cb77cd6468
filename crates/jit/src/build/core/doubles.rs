//! Arithmetic in a dialect whose numbers are all [doubles](gibbous_bytecode::number::doubles), of which the whole ones may
//! be in an integer form.
//!
//! An instruction that has only ever given that form is built on integers, with a guard that the result still fits. If the
//! guard fails, the interpreter widens the site, and the next compilation uses floats. Most guards are needless in code that
//! works on bits or bytes, and are left out: in `band(x, 255) * 65536 + s:byte(i)`, nothing can take more than 26 bits.
//!
//! Since no program can tell the forms apart, a value that may have either is simply made a float: as an operand, where
//! paths join, and on its way round a loop. So a list that starts with zeros and fills with fractions costs what floats do.

use gibbous_bytecode::number::doubles::{self, INTEGER_BITS, LARGEST_INTEGER};
use gibbous_bytecode::number::{ArithOp, Number, Numbers};
use gibbous_bytecode::operation::Operation;
use gibbous_vm::deopt::Reason;
use gibbous_vm::value::Tag;

use super::facts::Fact;
use crate::analysis::Loop;
use crate::build::{Builder, Built};
use crate::ir::{Class, Condition, Interval, Lua, Op, ValueId};
use crate::oracle::Bet;

/// How many operations are looked through to bound a value.
const DEPTH: u32 = 8;

impl Builder<'_> {
    pub fn has_only_doubles(&self) -> bool {
        self.oracle.dialect().numbers == Numbers::Doubles
    }

    fn bounds_of_word(&self, value: ValueId, depth: u32) -> Interval {
        use Op::*;
        let of = |operand| depth.checked_sub(1).map_or(Interval::WORD, |depth| self.bounds_of_word(operand, depth));
        match (self.graph[value].op, &self.graph[value].operands[..]) {
            (Constant(bits), _) => Interval(bits as i64, bits as i64),
            (Load(_, width, _) | LoadImmutable(_, width), _) => Interval::of_width(width),
            (op @ (SignExtend(_) | Narrow(_)), _) => Interval::after(op, Interval::WORD, Interval::WORD),
            // A constant is on the right, and looking no further keeps the search short.
            (op @ (And | Modulo), &[_, mask]) if self.known_integer(mask).is_some_and(|mask| mask >= 0) => {
                Interval::after(op, Interval::WORD, self.bounds_of_word(mask, 0))
            }
            (op @ (And | Or | Xor | Add | Subtract | Multiply), &[left, right]) => {
                Interval::after(op, of(left), of(right))
            }
            _ => Interval::WORD,
        }
    }

    /// The bounds of a number that is in the integer form.
    fn bounds_of_number(&self, value: ValueId) -> Interval {
        self.bounds_of_word(value, DEPTH).intersection(Interval::INTEGER_FORM)
    }

    /// Exits unless any word fits the integer form.
    pub fn guard_fits(&mut self, value: ValueId) {
        let is_small = self.bounds_of_word(value, DEPTH).is_within(Interval::INTEGER_FORM);
        if !is_small && self.known_word(Fact::Fits(value)).is_none() {
            self.check(Op::GuardProduct(false), &[value, ValueId::ONE], Reason::Arithmetic);
        }
    }

    /// The number that stands for any signed word, in any dialect. This never exits.
    pub fn number_of_word(&mut self, word: ValueId) -> Built<Lua> {
        let integer = Lua::new(Tag::Integer, word);
        if !self.has_only_doubles() {
            return Ok(integer);
        }
        let (biased, range) = (self.add(word, LARGEST_INTEGER + 1), self.integer(1 << INTEGER_BITS));
        let [fits, wide] = self.split(Condition::Below, biased, range);
        let wide = self.cold(wide);
        self.choose(
            [fits, wide],
            |_| Ok(integer),
            |builder| Ok(Lua::new(Tag::Float, builder.emit(Op::IntegerToFloat, &[word]))),
        )
    }

    /// Whether the current instruction is to give a float for two integer forms.
    pub fn is_widened(&self) -> bool {
        self.site().is_widened() || self.is_hopeless()
    }

    /// The result of an operator, if it is to be worked out on integers. Otherwise this builds nothing.
    pub fn integer_form_of(&mut self, op: ArithOp, left: Lua, right: Lua) -> Built<Option<Lua>> {
        let is_two = left.is(Tag::Integer) && self.known_integer(left.payload) == Some(2);
        if op == ArithOp::Pow && is_two && right.is(Tag::Integer) && self.bets_on(Bet::WholeNumbersFit) {
            return self.power_of_two(right.payload).map(Some);
        }
        if op == ArithOp::Div && left.is(Tag::Integer) {
            // The quotient may be floored next.
            self.learn_word(Fact::Fits(left.payload), left.payload);
        }
        if op == ArithOp::Pow || !left.is(Tag::Integer) || !right.is(Tag::Integer) || self.is_widened() {
            return Ok(None);
        }
        self.exact_arithmetic(op, left.payload, right.payload).map(Some)
    }

    /// The float whose exponent field says just that.
    fn power_of_two(&mut self, exponent: ValueId) -> Built<Lua> {
        let (above_least, range) = (self.add(exponent, 1022), self.count(2046));
        self.guard(Condition::Below, above_least, range, Reason::Arithmetic)?;
        let operands = [self.add(exponent, 1023), self.count(52)];
        let bits = self.emit(Op::ShiftLeft, &operands);
        Ok(Lua::new(Tag::Float, self.emit(Op::BitsToFloat, &[bits])))
    }

    fn exact_quotient(&mut self, dividend: ValueId, divisor: ValueId) -> Built<ValueId> {
        self.guard(Condition::Greater, divisor, ValueId::ZERO, Reason::Arithmetic)?;
        if self.graph.constant(divisor).is_some_and(u64::is_power_of_two) {
            let low_bits = self.add(divisor, -1);
            self.guard(Condition::Disjoint, dividend, low_bits, Reason::Arithmetic)?;
            return Ok(self.emit(Op::FloorDivide, &[dividend, divisor]));
        }
        let floats = [dividend, divisor].map(|operand| self.emit(Op::IntegerToFloat, &[operand]));
        let quotient = self.emit(Op::FloatDivide, &floats);
        Ok(self.exact_integer(quotient)?.payload)
    }

    /// The float form of a value that is known to have the integer form. Any other value stays as it is.
    pub fn widen(&mut self, value: Lua) -> Lua {
        if value.is(Tag::Integer) {
            Lua::new(Tag::Float, self.emit(Op::IntegerToFloat, &[value.payload]))
        } else {
            value
        }
    }

    /// Whether a slot's value may be made a float. A numeric loop's own registers must all keep one form.
    pub fn may_widen(&self, slot: usize) -> bool {
        if !self.has_only_doubles() {
            return false;
        }
        let Some(function) = self.functions.last() else { return false };
        let owns_slot = |found: &Loop| match function.prototype.operation(found.head.pc()) {
            Operation::PrepareNumericLoop { state, .. } => {
                (0..3).any(|index| self.slot_of(state.first + index) == slot)
            }
            _ => false,
        };
        !function.analysis.loops.iter().any(owns_slot)
    }

    /// An operator on two integer forms, which exits unless its result has that form too.
    fn exact_arithmetic(&mut self, op: ArithOp, left: ValueId, right: ValueId) -> Built<Lua> {
        let [of_left, of_right] = [left, right].map(|operand| self.bounds_of_number(operand));
        let fits = |op| Interval::after(op, of_left, of_right).is_within(Interval::INTEGER_FORM);
        let result = match op {
            ArithOp::Mod => {
                self.guard(Condition::NotEqual, right, ValueId::ZERO, Reason::Arithmetic)?;
                self.emit(Op::Modulo, &[left, right])
            }
            ArithOp::Div => self.exact_quotient(left, right)?,
            ArithOp::Mul => {
                let may_be_minus_zero =
                    left != right && (of_left.has(0) && of_right.0 < 0 || of_right.has(0) && of_left.0 < 0);
                if may_be_minus_zero || !fits(Op::Multiply) {
                    let operands = if self.graph.constant(left).is_some() { [right, left] } else { [left, right] };
                    self.check(Op::GuardProduct(may_be_minus_zero), &operands, Reason::Arithmetic);
                }
                self.emit(Op::Multiply, &[left, right])
            }
            _ => {
                let op = if op == ArithOp::Add { Op::Add } else { Op::Subtract };
                let result = self.emit(op, &[left, right]);
                if !fits(op) {
                    self.guard_fits(result);
                }
                result
            }
        };
        Ok(Lua::new(Tag::Integer, result))
    }

    pub fn negate_double(&mut self, operand: Lua) -> Built<Lua> {
        if operand.is(Tag::Integer) && !self.is_widened() {
            self.guard(Condition::NotEqual, operand.payload, ValueId::ZERO, Reason::Arithmetic)?;
            return self.exact_arithmetic(ArithOp::Sub, ValueId::ZERO, operand.payload);
        }
        let float = self.convert_to_float(operand)?;
        Ok(Lua::new(Tag::Float, self.emit(Op::FloatNegate, &[float])))
    }

    pub fn double_modulo(&mut self, dividend: ValueId, divisor: ValueId) -> ValueId {
        let quotient = self.emit(Op::FloatDivide, &[dividend, divisor]);
        let whole = self.emit(Op::Floor, &[quotient]);
        let product = self.emit(Op::FloatMultiply, &[whole, divisor]);
        self.emit(Op::FloatSubtract, &[dividend, product])
    }

    /// The integer form of a float. Exits if it has none.
    pub fn narrow_float(&mut self, float: ValueId) -> Built<Lua> {
        if let Some(Number::Integer(whole)) = self.graph.constant(float).map(f64::from_bits).map(doubles::narrowest) {
            return Ok(Lua::new(Tag::Integer, self.integer(whole)));
        }
        let (integer, bits) = (self.exact_integer(float)?, self.emit(Op::FloatToBits, &[float]));
        let minus_zero = self.bits((-0f64).to_bits(), Class::Word);
        self.guard(Condition::NotEqual, bits, minus_zero, Reason::Arithmetic)?;
        self.guard_fits(integer.payload);
        Ok(integer)
    }

    /// `math.floor(a / b)` is how this dialect divides integers, and so do programs that are written for any. Gives that
    /// quotient, if `b` is a positive constant.
    pub fn floor_of_integers(&mut self, quotient: ValueId) -> Option<Lua> {
        let instruction = &self.graph[quotient];
        let (&[dividend, constant], op) = (&instruction.operands[..], instruction.op) else { return None };
        let constant = f64::from_bits(self.graph.constant(constant)?);
        let divisor = match op {
            Op::FloatDivide => constant,
            // Dividing by a power of two has been folded to this.
            Op::FloatMultiply if constant.to_bits() << 12 == 0 => 1.0 / constant,
            _ => return None,
        };
        let (Op::IntegerToFloat, Number::Integer(divisor @ 1..)) =
            (self.graph[dividend].op, doubles::narrowest(divisor))
        else {
            return None;
        };
        let operands = [self.graph[dividend].operands[0], self.integer(divisor)];
        // A larger dividend would have been rounded on its way to a float.
        self.guard_fits(operands[0]);
        Some(Lua::new(Tag::Integer, self.emit(Op::FloorDivide, &operands)))
    }

    /// The limit of an integer loop, from a float, as [`doubles::integer_loop`] has it.
    pub fn narrow_limit(&mut self, [start, limit, step]: [ValueId; 3], is_upward: bool) -> Built<Lua> {
        let end = if is_upward { LARGEST_INTEGER } else { -LARGEST_INTEGER };
        let bound = self.bits((end as f64).to_bits(), Class::Float);
        let (low, high) = if is_upward { (bound, limit) } else { (limit, bound) };
        let split = self.split(Condition::FloatLess, low, high);
        let endless = |builder: &mut Self| {
            let (unit, small) = (builder.integer(end.signum()), builder.emit(Op::SignExtend(32), &[start]));
            builder.guard(Condition::Equal, step, unit, Reason::Arithmetic)?;
            builder.guard(Condition::Equal, start, small, Reason::Arithmetic)?;
            Ok(Lua::new(Tag::Integer, builder.integer(end)))
        };
        self.choose(split, endless, |builder| {
            let rounded = builder.emit(if is_upward { Op::Floor } else { Op::Ceiling }, &[limit]);
            let integer = builder.exact_integer(rounded)?;
            builder.guard_fits(integer.payload);
            Ok(integer)
        })
    }
}

//! Arithmetic, comparison, length and concatenation on any values.

use gibbous_bytecode::number::{self, ArithError, ArithOp, Number};
use gibbous_bytecode::operation::BitOperator;

use super::{Event, Outcome, locale};
use crate::error::Result;
use crate::state::Vm;
use crate::value::{Tag, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    Less,
    LessOrEqual,
}

impl Value {
    /// Whether concatenation takes this value without a metamethod.
    #[inline(always)]
    pub fn is_text(self) -> bool {
        matches!(self.tag, Tag::String | Tag::Integer | Tag::Float)
    }
}

impl Comparison {
    /// Compares two numbers or two strings.
    #[inline(always)]
    pub fn of_primitives(self, vm: &Vm, left: Value, right: Value) -> Option<bool> {
        let is_strict = self == Comparison::Less;
        if let (Some(left), Some(right)) = (left.as_number(), right.as_number()) {
            return Some(if is_strict { number::less_than(left, right) } else { number::less_equal(left, right) });
        }
        let order = locale::compare(left.as_string()?.bytes(), right.as_string()?.bytes(), &vm.options.dialect);
        Some(if is_strict { order.is_lt() } else { order.is_le() })
    }
}

impl Vm {
    fn binary_metamethod(&self, left: Value, right: Value, event: Event) -> Option<Value> {
        [left, right].into_iter().map(|operand| self.metamethod(operand, event)).find(|handler| !handler.is_nil())
    }

    /// The handler that compares two values.
    fn comparison_handler(&self, left: Value, right: Value, event: Event) -> Option<Value> {
        if !self.options.dialect.runtime.compares_only_alike {
            return self.binary_metamethod(left, right, event);
        }
        // C data has the only say, on whichever side it is.
        if let Some(data) = [left, right].into_iter().find(|operand| operand.tag == Tag::CData) {
            return self.binary_metamethod(data, data, event);
        }
        let handler = self.metamethod(left, event);
        let is_alike = left.tag.basic_type() == right.tag.basic_type();
        (is_alike && !handler.is_nil() && handler.raw_equals(self.metamethod(right, event))).then_some(handler)
    }

    /// The number that a value is, or that it spells.
    #[inline]
    pub fn to_number(&self, value: Value) -> Option<Number> {
        value.to_number(self.options.dialect.numbers)
    }

    /// For a unary operator, pass the operand twice.
    pub fn arithmetic(&mut self, op: ArithOp, left: Value, right: Value) -> Result<Outcome> {
        let dialect = self.options.dialect;
        let operand = |value: Value| {
            if dialect.runtime.coerces_strings { value.to_number(dialect.numbers) } else { value.as_number() }
        };
        let numbers = operand(left).zip(operand(right));
        match numbers.map(|(left, right)| dialect.numbers.arith(op, left, right)) {
            Some(Ok(result)) => return Ok(Outcome::Value(result.into())),
            Some(Err(ArithError::DivideByZero)) => return Err(self.runtime_error("attempt to divide by zero")),
            Some(Err(ArithError::ModuloByZero)) => return Err(self.runtime_error("attempt to perform 'n%0'")),
            Some(Err(ArithError::NoIntegerRepresentation)) | None => {}
        }
        if let Some(function) = self.binary_metamethod(left, right, Event::of(op)) {
            return Ok(Outcome::binary(function, left, right));
        }
        if let Some((left, _)) = numbers {
            let name = self.operand_description(usize::from(left.to_integer().is_some()));
            return Err(
                self.runtime_error_from(&[&[&b"number"[..]], &name[..], &[b" has no integer representation"]].concat())
            );
        }
        let culprit = usize::from(operand(left).is_some());
        let action = if op.is_bitwise() { "perform bitwise operation on" } else { "perform arithmetic on" };
        Err(self.type_error(action, [left, right][culprit], Some(culprit)))
    }

    /// For `Not`, pass the operand twice.
    pub(crate) fn bit_operation(&mut self, op: BitOperator, left: Value, right: Value) -> Result<Value> {
        if let Some((left, right)) = left.as_number().zip(right.as_number()) {
            return Ok(Value::integer(op.on_numbers(left, right).into()));
        }
        let has_bits = |value: Value| matches!(value.tag, Tag::Integer | Tag::Float | Tag::CData);
        match self.foreign.ffi.bit_operation {
            Some(on_c_data) if has_bits(left) && has_bits(right) => on_c_data(self, op, [left, right]),
            _ => {
                let culprit = usize::from(has_bits(left));
                Err(self.type_error("perform arithmetic on", [left, right][culprit], Some(culprit)))
            }
        }
    }

    /// The `__eq` metamethod that decides between two values that are not raw-equal, if any does. C data is asked
    /// about values of any type.
    #[inline]
    pub fn equality_handler(&self, left: Value, right: Value) -> Option<Value> {
        let has_own_metatable = left.tag == right.tag && matches!(left.tag, Tag::Table | Tag::Userdata);
        let is_asked = has_own_metatable || left.tag == Tag::CData || right.tag == Tag::CData;
        let [first, second] = if right.tag == Tag::CData { [right; 2] } else { [left, right] };
        if is_asked { self.comparison_handler(first, second, Event::Eq) } else { None }
    }

    /// Only the truth of the result counts.
    #[inline]
    pub fn equals(&self, left: Value, right: Value) -> Outcome {
        if left.raw_equals(right) {
            return Outcome::Value(Value::boolean(true));
        }
        let is_null_test = |own: Value, other: Value| {
            own.is_nil() && (other.is_pointer_or_no_c_data() || self.options.dialect.ffi.compares_as_tables)
        };
        if is_null_test(left, right) || is_null_test(right, left) {
            return Outcome::Value(Value::boolean(left.equals_nil() && right.equals_nil()));
        }
        self.equality_handler(left, right)
            .map_or(Outcome::Value(Value::boolean(false)), |function| Outcome::binary(function, left, right))
    }

    /// Only the truth of the result counts.
    #[inline]
    pub fn compare(&mut self, comparison: Comparison, left: Value, right: Value) -> Result<Outcome> {
        match comparison.of_primitives(self, left, right) {
            Some(result) => Ok(Outcome::Value(Value::boolean(result))),
            None => self.compare_objects(comparison, left, right),
        }
    }

    fn compare_objects(&mut self, comparison: Comparison, left: Value, right: Value) -> Result<Outcome> {
        let event = if comparison == Comparison::Less { Event::Lt } else { Event::Le };
        if let Some(function) = self.comparison_handler(left, right, event) {
            return Ok(Outcome::binary(function, left, right));
        }
        if event == Event::Le
            && self.options.dialect.runtime.derives_le_from_lt
            && let Some(function) = self.comparison_handler(right, left, Event::Lt)
        {
            return Ok(Outcome::NegatedCall { function, arguments: [right, left] });
        }
        let (left, right) = (self.type_name(left), self.type_name(right));
        let operands = if left == right { [b"two ", left, b" values"] } else { [left, b" with ", right] };
        Err(self.runtime_error_from(&[b"attempt to compare ", operands[0], operands[1], operands[2]]))
    }

    #[inline]
    pub fn length(&mut self, value: Value) -> Result<Outcome> {
        if let Some(string) = value.as_string() {
            return Ok(Outcome::Value(Value::integer(string.length as i64)));
        }
        let asks_tables = self.options.dialect.runtime.asks_tables_for_length;
        match (self.metamethod(value, Event::Len), value.as_table()) {
            (handler, _) if !handler.is_nil() && asks_tables => Ok(Outcome::binary(handler, value, value)),
            (handler, None) if !handler.is_nil() => Ok(Outcome::binary(handler, value, Value::NIL)),
            (_, Some(table)) => Ok(Outcome::Value(Value::integer(self.raw_length(table) as i64))),
            _ => Err(self.type_error("get length of", value, Some(0))),
        }
    }

    /// `left .. right`, where `left` is operand number `position` of the instruction, if there is one.
    pub fn concatenate(&mut self, left: Value, right: Value, position: usize) -> Result<Outcome> {
        if left.is_text() && right.is_text() {
            return Ok(Outcome::Value(self.join([left, right].into_iter())?.into()));
        }
        if let Some(function) = self.binary_metamethod(left, right, Event::Concat) {
            return Ok(Outcome::binary(function, left, right));
        }
        let culprit = usize::from(left.is_text());
        Err(self.type_error("concatenate", [left, right][culprit], Some(position + culprit)))
    }
}

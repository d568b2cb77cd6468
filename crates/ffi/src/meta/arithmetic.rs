//! Arithmetic and comparison on pointers and on C data that holds numbers.
//!
//! Numbers are computed in 64 bits. If an operand is a `uint64_t`, so is the result, which keeps a chain of operations
//! unsigned; any other result is a Lua integer.

use super::{binary_handler, delegate, hand_over};
use crate::context::Context;
use crate::types::{Kind, TypeId};
use gibbous_bytecode::number::{self, ArithOp, Number};
use gibbous_vm::Result;
use gibbous_vm::api::{Call, Event, Type, Val};
use std::cmp::Ordering;

#[derive(Clone, Copy)]
enum Operand {
    Integer {
        value: i64,
        is_unsigned: bool,
    },
    Pointer {
        address: u64,
        target: TypeId,
    },
    /// A struct or a union, or a complex number or a vector.
    Object {
        address: u64,
    },
    Other,
}

fn operand(context: Context, value: Val, other: Val) -> Operand {
    let (types, data) = (&context.ffi.types, context.data(value));
    let signed = |value| Operand::Integer { value, is_unsigned: false };
    match (data.map(|data| (types[data.id].kind, data)), value.kind()) {
        (Some((Kind::Record | Kind::Complex(_) | Kind::Vector(_), data)), _) => {
            Operand::Object { address: data.place.address() }
        }
        (Some((Kind::Pointer(_) | Kind::Array(..) | Kind::Function, _)), _)
        | (_, Type::Nil | Type::Userdata | Type::LightUserdata) => context
            .pointer(value)
            .ok()
            .flatten()
            .map_or(Operand::Other, |(address, target)| Operand::Pointer { address, target }),
        (Some((_, data)), _) => context
            .integer(value)
            .map_or(Operand::Other, |value| Operand::Integer { value, is_unsigned: data.is_unsigned_64(types) }),
        (_, Type::Number) => context.integer(value).map_or(Operand::Other, signed),
        _ => {
            let constant =
                context.data(other).zip(value.as_bytes()).and_then(|(data, name)| types.enum_constant(data.id, name));
            constant.map_or(Operand::Other, signed)
        }
    }
}

fn operands(context: Context) -> [Operand; 2] {
    let (left, right) = (context.call.arg(1), context.call.arg(2));
    [operand(context, left, right), operand(context, right, left)]
}

fn power(mut base: i64, mut exponent: u64) -> i64 {
    let mut result = 1i64;
    while exponent != 0 {
        result = if exponent & 1 == 1 { result.wrapping_mul(base) } else { result };
        (base, exponent) = (base.wrapping_mul(base), exponent >> 1);
    }
    result
}

/// `/` and `%` truncate, as in C. What C leaves undefined gives -2^63.
pub fn compute(op: ArithOp, left: i64, right: i64, is_unsigned: bool) -> i64 {
    match op {
        ArithOp::Div | ArithOp::IDiv | ArithOp::Mod if right == 0 => i64::MIN,
        ArithOp::Div | ArithOp::IDiv if is_unsigned => (left as u64 / right as u64) as i64,
        ArithOp::Mod if is_unsigned => (left as u64 % right as u64) as i64,
        ArithOp::Div => left.wrapping_div(right),
        ArithOp::Mod => left.wrapping_rem(right),
        ArithOp::Pow if right < 0 && !is_unsigned && left.unsigned_abs() != 1 => {
            if left == 0 {
                i64::MAX
            } else {
                0
            }
        }
        ArithOp::Pow => power(left, right as u64),
        _ => match number::arith(op, Number::Integer(left), Number::Integer(right)) {
            Ok(Number::Integer(result)) => result,
            _ => unreachable!("the other operators take integers to integers"),
        },
    }
}

impl<'a> Context<'a> {
    /// The result of an operation in 64 bits.
    pub fn wide_result(self, value: i64, is_unsigned: bool) -> Result<Val<'a>> {
        if is_unsigned { self.boxed(TypeId::UINT64, value as u64) } else { Ok(value.into()) }
    }
}

fn predefined(mut context: Context<'_>, op: ArithOp) -> Option<Result<Val<'_>>> {
    use Operand::{Integer, Pointer};
    let (operands, types) = (operands(context), &mut context.ffi.types);
    let (address, target, count) = match (op, operands) {
        (_, [Integer { value: left, is_unsigned: first }, Integer { value: right, is_unsigned: second }]) => {
            let is_unsigned = first || second && !matches!(op, ArithOp::Shl | ArithOp::Shr);
            return Some(context.wide_result(compute(op, left, right, is_unsigned), is_unsigned));
        }
        (ArithOp::Sub, [Pointer { address: left, target }, Pointer { address: right, target: other }]) => {
            let stride = types[target].size.filter(|&size| size != 0 && types.pointees_agree(target, other))?;
            return Some(Ok((left.wrapping_sub(right) as i64 / stride as i64).into()));
        }
        (
            ArithOp::Add,
            [Pointer { address, target }, Integer { value, .. }] | [Integer { value, .. }, Pointer { address, target }],
        ) => (address, target, value),
        (ArithOp::Sub, [Pointer { address, target }, Integer { value, .. }]) => (address, target, value.wrapping_neg()),
        _ => return None,
    };
    let (distance, id) = ((count as u64).wrapping_mul(types[target].size? as u64), types.pointer_to(target));
    Some(context.boxed(id, address.wrapping_add(distance)))
}

pub fn arithmetic(call: &mut Call, op: ArithOp, name: &str) -> Result<usize> {
    match predefined(Context::new(call), op) {
        Some(result) => call.give(result?),
        None => {
            delegate(call, name, |[left, right]| format!("attempt to perform arithmetic on '{left}' and '{right}'"))
        }
    }
}

pub fn compare(call: &mut Call, event: Event, name: &str) -> Result<usize> {
    use Operand::{Integer, Object, Pointer};
    let context = Context::new(call);
    let operands = operands(context);
    let order = match operands {
        [Integer { value: left, is_unsigned: false }, Integer { value: right, is_unsigned: false }] => {
            Some(left.cmp(&right))
        }
        [Integer { value: left, .. }, Integer { value: right, .. }] => Some((left as u64).cmp(&(right as u64))),
        [Pointer { address: left, target }, Pointer { address: right, target: other }] => {
            (event == Event::Eq || context.ffi.types.pointees_agree(target, other)).then(|| left.cmp(&right))
        }
        _ => None,
    };
    if let Some(order) = order {
        return call
            .give(order == Ordering::Equal && event != Event::Lt || order == Ordering::Less && event != Event::Eq);
    }
    if let Some(handler) = binary_handler(context, name) {
        return hand_over(call, handler);
    }
    if event == Event::Eq {
        let [left, right] = operands.map(|operand| match operand {
            Pointer { address, .. } | Object { address } => Some(address),
            _ => None,
        });
        return call.give(left.is_some() && left == right);
    }
    // As for tables, `a <= b` falls back on `not (b < a)`.
    if call.dialect().runtime.derives_le_from_lt
        && let Some(handler) = binary_handler(context, "__lt")
    {
        let operands = [handler, call.arg(2).raw(), call.arg(1).raw()];
        let is_greater = call.vm().call_values(&operands)?.is_true();
        return call.give(!is_greater);
    }
    delegate(call, name, |[left, right]| format!("attempt to compare '{left}' with '{right}'"))
}

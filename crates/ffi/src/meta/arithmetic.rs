//! Arithmetic and comparison on pointers and on C data that holds numbers.
//!
//! Numbers are computed in 64 bits. If an operand is a `uint64_t`, so is the result, which keeps a chain of operations
//! unsigned; any other result is an `int64_t`, which is a Lua integer if the dialect has those.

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
        /// A float is truncated once it is known whether the other operand is unsigned.
        value: Number,
        is_unsigned: bool,
    },
    Pointer {
        address: u64,
        target: TypeId,
    },
    /// A struct or a union, a complex number or a vector, or a string: it equals only what has its address.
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
        (_, Type::Userdata | Type::LightUserdata) if types.facts.has_strict_conversions => Operand::Other,
        (Some((Kind::Pointer(_) | Kind::Array(..) | Kind::Function, _)), _)
        | (_, Type::Nil | Type::Userdata | Type::LightUserdata) => context
            .pointer(value)
            .ok()
            .flatten()
            .map_or(Operand::Other, |(address, target)| Operand::Pointer { address, target }),
        (Some((_, data)), _) => context
            .number(value)
            .map_or(Operand::Other, |value| Operand::Integer { value, is_unsigned: data.is_unsigned_64(types) }),
        (_, Type::Number) => value.as_number().map_or(Operand::Other, signed),
        _ => {
            let constant =
                context.data(other).zip(value.as_bytes()).and_then(|(data, name)| types.enum_constant(data.id, name));
            let text = value.as_bytes().filter(|_| !types.facts.compares_as_tables);
            let text = text.map_or(Operand::Other, |text| Operand::Object { address: text.as_ptr() as u64 });
            constant.map(Number::Integer).map_or(text, signed)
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
        let is_boxed = is_unsigned || self.facts().boxes_wide_integers;
        if is_boxed { self.boxed(TypeId::integer(8, !is_unsigned), value as u64) } else { Ok(value.into()) }
    }
}

fn predefined(mut context: Context<'_>, op: ArithOp) -> Option<Result<Val<'_>>> {
    use Operand::{Integer, Pointer};
    let (operands, reader, types) = (operands(context), context, &mut context.ffi.types);
    let (address, target, count) = match (op, operands) {
        (_, [Integer { value: left, is_unsigned: first }, Integer { value: right, is_unsigned: second }]) => {
            let is_unsigned = first || second && !matches!(op, ArithOp::Shl | ArithOp::Shr);
            let [left, right] = [left, right].map(|number| reader.truncate(number, is_unsigned));
            return Some(context.wide_result(compute(op, left, right, is_unsigned), is_unsigned));
        }
        (ArithOp::Sub, [Pointer { address: left, target }, Pointer { address: right, target: other }]) => {
            let stride = types[target].size.filter(|&size| size != 0 && types.pointees_agree(target, other))?;
            return Some(Ok(context.call.wide_integer(left.wrapping_sub(right) as i64 / stride as i64)));
        }
        (
            ArithOp::Add,
            [Pointer { address, target }, Integer { value, .. }] | [Integer { value, .. }, Pointer { address, target }],
        ) => (address, target, reader.truncate(value, false)),
        (ArithOp::Sub, [Pointer { address, target }, Integer { value, .. }]) => {
            (address, target, reader.truncate(value, false).wrapping_neg())
        }
        _ => return None,
    };
    let (distance, id) = ((count as u64).wrapping_mul(types[target].size? as u64), types.pointer_to(target));
    Some(context.boxed(id, address.wrapping_add(distance)))
}

pub fn arithmetic(call: &mut Call, op: ArithOp, name: &str) -> Result<usize> {
    match predefined(Context::new(call), op) {
        Some(result) => call.give(result?),
        None => {
            check_enum_name(Context::new(call))?;
            delegate(call, name, |[left, right]| format!("attempt to perform arithmetic on '{left}' and '{right}'"))
        }
    }
}

/// Blames the string, if the operands of an operator that has failed are an enum and a string.
fn check_enum_name(context: Context) -> Result<()> {
    let (left, right) = (context.call.arg(1), context.call.arg(2));
    let (name, other) = if left.as_string().is_some() { (left, right) } else { (right, left) };
    match context.data(other).filter(|data| matches!(context.ffi.types[data.id].kind, Kind::Enum { .. })) {
        Some(data) if name.as_string().is_some() && !context.facts().has_detailed_errors => {
            Err(context.mismatch(name, data.id).raise(|message| context.call.error(message)))
        }
        _ => Ok(()),
    }
}

pub fn compare(call: &mut Call, event: Event, name: &str) -> Result<usize> {
    use Operand::{Integer, Object, Pointer};
    let context = Context::new(call);
    let operands = operands(context);
    let order = match operands {
        [Integer { value: left, is_unsigned: first }, Integer { value: right, is_unsigned: second }] => {
            let [left, right] = [left, right].map(|number| context.truncate(number, first || second));
            Some(if first || second { (left as u64).cmp(&(right as u64)) } else { left.cmp(&right) })
        }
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
        && context.facts().compares_as_tables
        && let Some(handler) = binary_handler(context, "__lt")
    {
        let operands = [handler, call.arg(2).raw(), call.arg(1).raw()];
        let is_greater = call.vm().call_values(&operands)?.is_true();
        return call.give(!is_greater);
    }
    check_enum_name(context)?;
    delegate(call, name, |[left, right]| format!("attempt to compare '{left}' with '{right}'"))
}

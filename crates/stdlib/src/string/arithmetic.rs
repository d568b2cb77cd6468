//! The metamethods through which strings take part in arithmetic as the numbers they spell.

use crate::declare::effectful;
use gibbous_bytecode::number::{self, ArithError, ArithOp};
use gibbous_vm::api::{Call, Event};
use gibbous_vm::{Builtin, Result};

pub static METAMETHODS: &[Builtin] = &[
    effectful("__add", |call| apply(call, ArithOp::Add)),
    effectful("__sub", |call| apply(call, ArithOp::Sub)),
    effectful("__mul", |call| apply(call, ArithOp::Mul)),
    effectful("__mod", |call| apply(call, ArithOp::Mod)),
    effectful("__pow", |call| apply(call, ArithOp::Pow)),
    effectful("__div", |call| apply(call, ArithOp::Div)),
    effectful("__idiv", |call| apply(call, ArithOp::IDiv)),
    effectful("__unm", |call| apply(call, ArithOp::Unm)),
];

fn apply(call: &mut Call, op: ArithOp) -> Result<usize> {
    let (left, right) = (call.arg(1), call.arg(2));
    if let (Some(left), Some(right)) = (call.to_number(left), call.to_number(right)) {
        return match number::arith(op, left, right) {
            Ok(result) => call.give(result),
            Err(ArithError::ModuloByZero) => Err(call.error_at(0, "attempt to perform 'n%0'")),
            Err(_) => Err(call.error_at(0, "attempt to divide by zero")),
        };
    }
    let handler = call.metafield(right, Event::of(op));
    if right.as_string().is_some() || handler.is_nil() {
        let (verb, left, right) = (op.name(), left.type_name(), right.type_name());
        return Err(call.error(format!("attempt to {verb} a '{left}' with a '{right}'")));
    }
    call.push(handler)?;
    call.push(left)?;
    call.push(right)?;
    call.call(2, Some(1))?;
    Ok(1)
}

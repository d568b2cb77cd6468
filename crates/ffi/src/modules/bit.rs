//! The `bit` module. It works on 32 bits and gives signed results, unless an operand is C data: then it works on 64.

use super::ffi::check_word;
use crate::context::Context;
use crate::data::Rules;
use crate::types::TypeId;
use gibbous_bytecode::number::{Number, Numbers};
use gibbous_bytecode::operation::BitOperator;
use gibbous_stdlib::declare::{known, library, pure};
use gibbous_vm::api::{Call, Type, Val};
use gibbous_vm::call::ffi::BitOperation::{self, *};
use gibbous_vm::value::Value;
use gibbous_vm::{Builtin, Intrinsic, Result, Vm};

macro_rules! operation {
    ($name:literal, $operation:ident, $function:ident) => {
        known(Intrinsic::Bit($operation), pure($name, |call| $function(call, $operation)))
    };
}

static FUNCTIONS: &[Builtin] = &[
    operation!("tobit", ToBit, unary),
    operation!("bnot", Not, unary),
    operation!("bswap", Swap, unary),
    operation!("band", And, fold),
    operation!("bor", Or, fold),
    operation!("bxor", Xor, fold),
    operation!("lshift", ShiftLeft, shift),
    operation!("rshift", ShiftRight, shift),
    operation!("arshift", ShiftRightSigned, shift),
    operation!("rol", RotateLeft, shift),
    operation!("ror", RotateRight, shift),
    pure("tohex", tohex),
];

pub fn open(call: &mut Call) -> Result<usize> {
    call.give(library(call, FUNCTIONS, 0)?)
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Width {
    Narrow,
    Signed,
    Unsigned,
}

fn operand(call: &Call, position: usize) -> Result<(i64, Width)> {
    /// Adding this rounds a float, and leaves the integer in its low bits.
    const ROUNDER: f64 = (3u64 << 51) as f64;
    let value = call.arg(position);
    let operand = match call.to_number(value) {
        Some(number) if call.dialect().numbers == Numbers::Doubles => {
            Some((BitOperator::low_bits(number).into(), Width::Narrow))
        }
        Some(Number::Integer(integer)) => Some((integer, Width::Narrow)),
        Some(Number::Float(float)) => {
            Some(((float + ROUNDER).to_bits().wrapping_sub(ROUNDER.to_bits()) as i64, Width::Narrow))
        }
        None if value.kind() == Type::CData => {
            let context = Context::new(call);
            let is_unsigned = context.data(value).is_some_and(|data| data.is_unsigned_64(&context.ffi.types));
            let integer = match context.integer(value) {
                None if !context.facts().has_detailed_errors => {
                    Some(check_word(context, position, TypeId::INT64)? as i64)
                }
                integer => integer,
            };
            integer.map(|integer| (integer, if is_unsigned { Width::Unsigned } else { Width::Signed }))
        }
        None => None,
    };
    operand.ok_or_else(|| call.type_error(position, "number"))
}

fn give(call: &Call, value: i64, width: Width) -> Result<usize> {
    match width {
        Width::Narrow => call.give(i64::from(value as i32)),
        _ => call.give(Context::new(call).wide_result(value, width == Width::Unsigned)?),
    }
}

fn unary(call: &Call, operation: BitOperation) -> Result<usize> {
    match (operation, operand(call, 1)?) {
        (Not, (value, width)) => give(call, !value, width),
        (Swap, (value, Width::Narrow)) => give(call, value.swap_bytes() >> 32, Width::Narrow),
        (Swap, (value, width)) => give(call, value.swap_bytes(), width),
        (_, (value, _)) => give(call, value, Width::Narrow),
    }
}

fn combine(operation: BitOperation, left: i64, right: i64) -> i64 {
    match operation {
        And => left & right,
        Or => left | right,
        _ => left ^ right,
    }
}

fn fold(call: &Call, operation: BitOperation) -> Result<usize> {
    let (mut result, mut widest) = operand(call, 1)?;
    for position in 2..=call.top() {
        let (value, width) = operand(call, position)?;
        (result, widest) = (combine(operation, result, value), widest.max(width));
    }
    if widest != Width::Narrow && call.dialect().ffi.boxes_wide_integers {
        // Beside C data, a number is truncated as it would be for C, and not rounded.
        let context = Context::new(call);
        let numbers = (1..=call.top()).map(|position| call.arg(position));
        let numbers = numbers.filter_map(|value| call.to_number(value).or_else(|| context.number(value)));
        let words = numbers.map(|number| context.truncate(number, widest == Width::Unsigned));
        result = words.reduce(|left, right| combine(operation, left, right)).unwrap_or(result);
    }
    give(call, result, widest)
}

fn shift(call: &Call, operation: BitOperation) -> Result<usize> {
    let ((value, width), count) = (operand(call, 1)?, operand(call, 2)?.0 as u32);
    give(call, shifted(operation, value, width, count), width)
}

fn shifted(operation: BitOperation, value: i64, width: Width, count: u32) -> i64 {
    if width == Width::Narrow { operation.on_32_bits(value, count) } else { operation.on_64_bits(value, count) }
}

/// A bit operator on numbers and C data, of which at least one is C data. It gives what the function would.
pub fn operator(vm: &mut Vm, op: BitOperator, operands: [Value; 2]) -> Result<Value> {
    let (call, [left, right]) = (Call::new(vm), operands.map(Val::new));
    let context = Context::new(call);
    let width_of = |value: Val| match context.data(value) {
        _ if value.kind() != Type::CData => Width::Narrow,
        Some(data) if data.is_unsigned_64(&context.ffi.types) => Width::Unsigned,
        _ => Width::Signed,
    };
    let word = |value: Val, width| match (value.as_number(), width) {
        (Some(number), Width::Narrow) => Ok(BitOperator::low_bits(number).into()),
        _ => {
            let id = if width == Width::Unsigned { TypeId::UINT64 } else { TypeId::INT64 };
            let word = context.to_word(id, value, Rules::Implicit).expect("the type is a scalar");
            word.map(|word| word as i64).map_err(|problem| problem.raise(|message| call.vm().runtime_error(message)))
        }
    };
    let width = if op.commutes() { width_of(left).max(width_of(right)) } else { width_of(left) };
    let result = match op {
        BitOperator::Not => !word(left, width)?,
        _ if op.commutes() => combine(op.into(), word(left, width)?, word(right, width)?),
        _ => shifted(op.into(), word(left, width)?, width, word(right, width_of(right))? as u32),
    };
    match width {
        Width::Narrow => Ok(Value::integer((result as i32).into())),
        _ => context.wide_result(result, width == Width::Unsigned).map(Val::raw),
    }
}

/// A negative count of digits asks for capitals.
fn tohex(call: &mut Call) -> Result<usize> {
    const MOST_DIGITS: usize = 254;
    let (value, width) = operand(call, 1)?;
    let (value, natural) = if width == Width::Narrow { (u64::from(value as u32), 8) } else { (value as u64, 16) };
    let is_absent = if call.dialect().ffi.refuses_nil_counts { call.top() < 2 } else { call.arg(2).is_nil() };
    let count = if is_absent { natural } else { operand(call, 2)?.0 as i32 };
    let length = MOST_DIGITS.min(count.unsigned_abs() as usize);
    let (symbols, mut digits) =
        (if count < 0 { b"0123456789ABCDEF" } else { b"0123456789abcdef" }, [b'0'; MOST_DIGITS]);
    for (digit, shift) in digits.iter_mut().rev().zip((0..u64::BITS).step_by(4)) {
        *digit = symbols[(value >> shift) as usize % 16];
    }
    call.give_bytes(&digits[MOST_DIGITS - length..])
}

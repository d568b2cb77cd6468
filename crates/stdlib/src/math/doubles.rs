//! The functions of `math` that differ where every number is a double. Those that round give the integer form if they
//! can, since their results tend to be keys.

use super::{c, map};
use crate::declare::{known, pure};
use gibbous_bytecode::number::{Number, doubles};
use gibbous_vm::api::Call;
use gibbous_vm::{Builtin, Intrinsic, Result};

pub static FUNCTIONS: &[Builtin] = &[
    known(Intrinsic::MathAbs, pure("abs", abs)),
    known(Intrinsic::MathAtan, pure("atan", |call| map(call, f64::atan))),
    known(Intrinsic::MathAtan2, pure("atan2", |call| call.give(call.check_float(1)?.atan2(call.check_float(2)?)))),
    known(Intrinsic::MathCeil, pure("ceil", |call| round(call, f64::ceil))),
    known(Intrinsic::MathFloor, pure("floor", |call| round(call, f64::floor))),
    known(Intrinsic::MathFmod, pure("fmod", |call| call.give(call.check_float(1)? % call.check_float(2)?))),
    pure("ldexp", |call| call.give(c::ldexp(call.check_float(1)?, call.check_integer(2)? as i32))),
    known(Intrinsic::MathLog, pure("log", log)),
    known(Intrinsic::MathMax, pure("max", |call| extreme(call, true))),
    known(Intrinsic::MathMin, pure("min", |call| extreme(call, false))),
    known(Intrinsic::MathModf, pure("modf", modf)),
];

#[inline]
fn check_number(call: &Call, position: usize) -> Result<Number> {
    call.arg(position).as_number().map_or_else(|| call.check_float(position).map(Number::Float), Ok)
}

fn abs(call: &mut Call) -> Result<usize> {
    call.give(match check_number(call, 1)? {
        Number::Integer(integer) => doubles::of_integer(integer.abs()),
        Number::Float(float) => Number::Float(float.abs()),
    })
}

#[inline]
fn round(call: &Call, to_whole: impl Fn(f64) -> f64) -> Result<usize> {
    call.give(match check_number(call, 1)? {
        Number::Float(float) => doubles::narrowest(to_whole(float)),
        integer => integer,
    })
}

fn log(call: &mut Call) -> Result<usize> {
    let value = call.check_float(1)?;
    call.give(if call.top() < 2 { value.ln() } else { value.log2() * (1.0 / call.check_float(2)?.log2()) })
}

/// A later argument wins unless the best so far is beyond it. That settles NaN and the two zeros.
#[inline]
fn extreme(call: &mut Call, greatest: bool) -> Result<usize> {
    let mut best = check_number(call, 1)?;
    for position in 2..=call.top() {
        let other = check_number(call, position)?;
        let stays = if greatest { best.to_float() > other.to_float() } else { best.to_float() < other.to_float() };
        best = if stays { best } else { other };
    }
    call.give(best)
}

fn modf(call: &mut Call) -> Result<usize> {
    let float = call.check_float(1)?;
    let whole = float.trunc();
    call.push(doubles::narrowest(whole))?;
    call.push((if whole == float { 0.0 } else { float - whole }).copysign(float))?;
    Ok(2)
}

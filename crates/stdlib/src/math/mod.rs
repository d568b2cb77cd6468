//! The `math` library.

mod doubles;
mod random;

use crate::declare::{install, known, library, pure};
use gibbous_bytecode::number::{self, Number, Numbers};
use gibbous_vm::api::{Call, Val};
use gibbous_vm::{Builtin, Intrinsic, Result};
use std::f64::consts::PI;

static FUNCTIONS: &[Builtin] = &[
    known(Intrinsic::MathAcos, pure("acos", |call| map(call, f64::acos))),
    known(Intrinsic::MathAsin, pure("asin", |call| map(call, f64::asin))),
    known(Intrinsic::MathCos, pure("cos", |call| map(call, f64::cos))),
    known(Intrinsic::MathDeg, pure("deg", |call| map(call, |radians| radians * (180.0 / PI)))),
    known(Intrinsic::MathExp, pure("exp", |call| map(call, f64::exp))),
    pure("frexp", frexp),
    known(Intrinsic::MathRad, pure("rad", |call| map(call, |degrees| degrees * (PI / 180.0)))),
    known(Intrinsic::MathSin, pure("sin", |call| map(call, f64::sin))),
    known(Intrinsic::MathSqrt, pure("sqrt", |call| map(call, f64::sqrt))),
    known(Intrinsic::MathTan, pure("tan", |call| map(call, f64::tan))),
];

/// These have the place of [`doubles::FUNCTIONS`] in a dialect that has integers.
static WITH_INTEGERS: &[Builtin] = &[
    known(Intrinsic::MathAbs, pure("abs", abs)),
    known(Intrinsic::MathAtan2, pure("atan", atan)),
    known(Intrinsic::MathCeil, pure("ceil", |call| round(call, number::ceil_to_integer))),
    known(Intrinsic::MathFloor, pure("floor", |call| round(call, number::floor_to_integer))),
    known(Intrinsic::MathFmod, pure("fmod", fmod)),
    pure("ldexp", |call| call.give(c::ldexp(call.check_float(1)?, call.check_integer(2)? as i32))),
    known(Intrinsic::MathLog, pure("log", log)),
    known(Intrinsic::MathMax, pure("max", |call| extreme(call, true))),
    known(Intrinsic::MathMin, pure("min", |call| extreme(call, false))),
    known(Intrinsic::MathModf, pure("modf", modf)),
    known(Intrinsic::MathToInteger, pure("tointeger", |call| call.give(call.to_integer(call.check_any(1)?)))),
    known(Intrinsic::MathType, pure("type", number_type)),
    pure("ult", |call| call.give((call.check_wide_integer(1)? as u64) < call.check_wide_integer(2)? as u64)),
];

static DEPRECATED: &[Builtin] = &[
    pure("cosh", |call| map(call, f64::cosh)),
    known(Intrinsic::MathLog10, pure("log10", |call| map(call, f64::log10))),
    known(Intrinsic::MathPow, pure("pow", |call| call.give(call.check_float(1)?.powf(call.check_float(2)?)))),
    pure("sinh", |call| map(call, f64::sinh)),
    pure("tanh", |call| map(call, f64::tanh)),
];

#[allow(unsafe_code)]
mod c {
    unsafe extern "C" {
        pub safe fn ldexp(fraction: f64, exponent: i32) -> f64;
        pub safe fn frexp(value: f64, exponent: &mut i32) -> f64;
    }
}

pub fn open(call: &mut Call) -> Result<usize> {
    let has_integers = call.dialect().numbers == Numbers::IntegersAndFloats;
    let math = library(call, FUNCTIONS, WITH_INTEGERS.len() + DEPRECATED.len() + 7)?;
    install(call, math, if has_integers { WITH_INTEGERS } else { doubles::FUNCTIONS })?;
    install(call, math, if has_integers { random::WITH_INTEGERS } else { random::WITH_DOUBLES })?;
    random::open(call);
    if call.dialect().library.has_deprecated_math {
        install(call, math, DEPRECATED)?;
        if has_integers {
            call.raw_set_field(math, "atan2", call.raw_get_field(math, "atan"))?;
        }
    }
    if call.dialect().library.has_former_names {
        call.raw_set_field(math, "mod", call.raw_get_field(math, "fmod"))?;
    }
    call.raw_set_field(math, "pi", PI)?;
    call.raw_set_field(math, "huge", f64::INFINITY)?;
    if has_integers {
        call.raw_set_field(math, "maxinteger", i64::MAX)?;
        call.raw_set_field(math, "mininteger", i64::MIN)?;
    }
    call.give(math)
}

#[inline]
fn map(call: &Call, function: impl Fn(f64) -> f64) -> Result<usize> {
    call.give(function(call.check_float(1)?))
}

fn abs(call: &mut Call) -> Result<usize> {
    match call.arg(1).as_integer() {
        Some(integer) => call.give(integer.wrapping_abs()),
        None => map(call, f64::abs),
    }
}

fn atan(call: &mut Call) -> Result<usize> {
    let y = call.check_float(1)?;
    call.give(y.atan2(if call.arg(2).is_nil() { 1.0 } else { call.check_float(2)? }))
}

/// A float too large for an integer is already whole.
#[inline]
fn round(call: &Call, to_integer: impl Fn(f64) -> Option<i64>) -> Result<usize> {
    if let Some(integer) = call.arg(1).as_integer() {
        return call.give(integer);
    }
    let float = call.check_float(1)?;
    call.give(to_integer(float).map_or(Number::Float(float), Number::Integer))
}

fn fmod(call: &mut Call) -> Result<usize> {
    if let (Some(dividend), Some(divisor)) = (call.arg(1).as_integer(), call.arg(2).as_integer()) {
        call.check(divisor != 0, 2, "zero")?;
        return call.give(dividend.wrapping_rem(divisor));
    }
    let divisor = call.check_float(2)?;
    call.give(call.check_float(1)? % divisor)
}

fn frexp(call: &mut Call) -> Result<usize> {
    let mut exponent = 0;
    call.push(c::frexp(call.check_float(1)?, &mut exponent))?;
    call.push(i64::from(exponent))?;
    Ok(2)
}

fn log(call: &mut Call) -> Result<usize> {
    let value = call.check_float(1)?;
    if call.arg(2).is_nil() {
        return call.give(value.ln());
    }
    call.give(match call.check_float(2)? {
        2.0 => value.log2(),
        10.0 => value.log10(),
        base => value.ln() / base.ln(),
    })
}

#[inline]
fn extreme(call: &mut Call, greatest: bool) -> Result<usize> {
    call.check_any(1)?;
    let mut best = 1;
    for position in 2..=call.top() {
        if if greatest { call.less_than(best, position)? } else { call.less_than(position, best)? } {
            best = position;
        }
    }
    call.give(call.arg(best))
}

fn modf(call: &mut Call) -> Result<usize> {
    if let Some(integer) = call.arg(1).as_integer() {
        call.push(integer)?;
        call.push(0.0)?;
        return Ok(2);
    }
    let float = call.check_float(1)?;
    let whole = float.trunc();
    call.push(number::float_to_integer(whole).map_or(Number::Float(whole), Number::Integer))?;
    call.push(if whole == float { 0.0 } else { float - whole })?;
    Ok(2)
}

fn number_type(call: &mut Call) -> Result<usize> {
    match call.check_any(1)?.as_number() {
        Some(Number::Integer(_)) => call.give_bytes("integer"),
        Some(Number::Float(_)) => call.give_bytes("float"),
        None => call.give(Val::NIL),
    }
}

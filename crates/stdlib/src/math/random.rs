//! `math.random` and `math.randomseed`. The generators are the VM's.

use crate::declare::{effectful, known};
use gibbous_bytecode::number::doubles;
use gibbous_vm::api::Call;
use gibbous_vm::random::Xoshiro;
use gibbous_vm::{Builtin, Intrinsic, Result};
use std::hash::{BuildHasher, RandomState};

pub static WITH_INTEGERS: &[Builtin] =
    &[known(Intrinsic::MathRandom, effectful("random", random)), effectful("randomseed", randomseed)];

pub static WITH_DOUBLES: &[Builtin] =
    &[known(Intrinsic::MathRandom, effectful("random", random_double)), effectful("randomseed", randomseed_double)];

fn unpredictable<const WORDS: usize>() -> [u64; WORDS] {
    std::array::from_fn(|index| RandomState::new().hash_one(index))
}

/// A program that sets no seed gets another sequence in each run, but for on LuaJIT.
pub fn open(call: &Call) {
    call.generators().with_integers.seed(unpredictable());
    call.generators().with_doubles.seed(0.0);
}

fn random(call: &mut Call) -> Result<usize> {
    let generator = &call.generators().with_integers;
    let draw = generator.draw();
    let (low, high) = match call.top() {
        0 => return call.give(Xoshiro::fraction(draw)),
        1 => match call.check_wide_integer(1)? {
            0 => return call.give(draw as i64),
            high => (1, high),
        },
        2 => (call.check_wide_integer(1)?, call.check_wide_integer(2)?),
        _ => return Err(call.error("wrong number of arguments")),
    };
    call.check(low <= high, 1, "interval is empty")?;
    call.give(generator.narrow(draw, low, high))
}

fn randomseed(call: &mut Call) -> Result<usize> {
    let seed = match call.top() {
        0 => unpredictable(),
        _ => [call.check_wide_integer(1)?, call.opt_integer(2, 0)?].map(|half| half as u64),
    };
    call.generators().with_integers.seed(seed);
    call.push(seed[0] as i64)?;
    call.push(seed[1] as i64)?;
    Ok(2)
}

fn random_double(call: &mut Call) -> Result<usize> {
    let fraction = call.generators().with_doubles.fraction();
    let (low, count) = match call.top() {
        0 => return call.give(fraction),
        1 => (1.0, call.check_float(1)?),
        _ => {
            let low = call.check_float(1)?;
            (low, call.check_float(2)? - low + 1.0)
        }
    };
    call.give(doubles::narrowest((fraction * count).floor() + low))
}

fn randomseed_double(call: &mut Call) -> Result<usize> {
    let generator = &call.generators().with_doubles;
    if call.top() == 0 {
        generator.start_from(unpredictable());
    } else {
        generator.seed(call.check_float(1)?);
    }
    Ok(0)
}

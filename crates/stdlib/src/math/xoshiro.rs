//! `math.random` and `math.randomseed`: xoshiro256**, seeded and narrowed to an interval so that a seed gives the same
//! sequence as on PUC Lua.

use crate::declare::effectful;
use gibbous_vm::api::Call;
use gibbous_vm::{Builtin, Result};
use std::cell::Cell;
use std::hash::{BuildHasher, RandomState};

pub static FUNCTIONS: &[Builtin] = &[effectful("random", random), effectful("randomseed", randomseed)];

struct Generator([Cell<u64>; 4]);

impl Default for Generator {
    fn default() -> Self {
        let generator = Self(Default::default());
        generator.seed(unpredictable_seed());
        generator
    }
}

fn unpredictable_seed() -> [i64; 2] {
    [0, 1].map(|half| RandomState::new().hash_one(half) as i64)
}

impl Generator {
    fn seed(&self, [first, second]: [i64; 2]) {
        self.0.iter().zip([first as u64, 0xff, second as u64, 0]).for_each(|(word, value)| word.set(value));
        for _ in 0..16 {
            self.next();
        }
    }

    #[inline]
    fn next(&self) -> u64 {
        let [a, b, c, d] = self.0.each_ref().map(Cell::get);
        let state = [a ^ d ^ b, b ^ c ^ a, c ^ a ^ (b << 17), (d ^ b).rotate_left(45)];
        self.0.iter().zip(state).for_each(|(word, value)| word.set(value));
        b.wrapping_mul(5).rotate_left(7).wrapping_mul(9)
    }

    /// A number in `0..=limit`, without bias: draws that fall outside are thrown away.
    #[inline]
    fn narrow(&self, mut draw: u64, limit: u64) -> u64 {
        let mask = u64::MAX.checked_shr(limit.leading_zeros()).unwrap_or(0);
        while draw & mask > limit {
            draw = self.next();
        }
        draw & mask
    }
}

fn random(call: &mut Call) -> Result<usize> {
    let generator = call.extension::<Generator>();
    let draw = generator.next();
    let (low, high) = match call.top() {
        0 => return call.give((draw >> 11) as f64 / (1u64 << 53) as f64),
        1 => match call.check_wide_integer(1)? {
            0 => return call.give(draw as i64),
            high => (1, high),
        },
        2 => (call.check_wide_integer(1)?, call.check_wide_integer(2)?),
        _ => return Err(call.error("wrong number of arguments")),
    };
    call.check(low <= high, 1, "interval is empty")?;
    call.give(low.wrapping_add(generator.narrow(draw, high.wrapping_sub(low) as u64) as i64))
}

fn randomseed(call: &mut Call) -> Result<usize> {
    let seed =
        if call.top() == 0 { unpredictable_seed() } else { [call.check_wide_integer(1)?, call.opt_integer(2, 0)?] };
    call.extension::<Generator>().seed(seed);
    call.push(seed[0])?;
    call.push(seed[1])?;
    Ok(2)
}

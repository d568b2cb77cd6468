//! The generator behind `math.random`. Each dialect has its own algorithm, so that a seed gives the sequence that it gives on
//! that dialect's own implementation. The library and optimized code both draw from here.

mod tausworthe;
mod xoshiro;

use gibbous_bytecode::number::Numbers;

use crate::state::Vm;

pub use tausworthe::Tausworthe;
pub use xoshiro::Xoshiro;

/// A state uses only the one of its dialect.
#[derive(Default)]
pub struct Generators {
    pub with_integers: Xoshiro,
    pub with_doubles: Tausworthe,
}

impl Vm {
    /// `math.random()`.
    #[inline(always)]
    pub fn random_fraction(&self) -> f64 {
        match self.options.dialect.numbers {
            Numbers::IntegersAndFloats => Xoshiro::fraction(self.generators.with_integers.draw()),
            Numbers::Doubles => self.generators.with_doubles.fraction(),
        }
    }

    /// `math.random(low, high)`, where `low` is not above `high`. With only doubles, both fit the integer form.
    #[inline(always)]
    pub fn random_integer(&self, low: i64, high: i64) -> i64 {
        let Generators { with_integers, with_doubles } = &self.generators;
        match self.options.dialect.numbers {
            Numbers::IntegersAndFloats => with_integers.narrow(with_integers.draw(), low, high),
            Numbers::Doubles => low + (with_doubles.fraction() * (high - low + 1) as f64) as i64,
        }
    }
}

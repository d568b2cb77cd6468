//! L'Ecuyer's combined Tausworthe generator of period 2^223, seeded as on LuaJIT.

use std::cell::Cell;
use std::f64::consts::{E, PI};

/// One of the four shift registers, whose polynomial is `x^degree + x^tap + 1`.
struct Component {
    degree: u32,
    tap: u32,
    /// How many bits it moves on at each draw.
    stride: u32,
}

const COMPONENTS: [Component; 4] = [
    Component { degree: 63, tap: 31, stride: 18 },
    Component { degree: 58, tap: 19, stride: 28 },
    Component { degree: 55, tap: 24, stride: 7 },
    Component { degree: 47, tap: 21, stride: 8 },
];

impl Component {
    /// The state is in the high `degree` bits of a word. This is the lowest of those.
    const fn unit(&self) -> u64 {
        1 << (64 - self.degree)
    }

    #[inline(always)]
    fn advance(&self, word: u64) -> u64 {
        let fresh = (word << self.tap ^ word) >> (self.degree - self.stride);
        (word & self.unit().wrapping_neg()) << self.stride ^ fresh
    }
}

#[derive(Default)]
pub struct Tausworthe(Cell<[u64; 4]>);

impl Tausworthe {
    pub fn seed(&self, mut seed: f64) {
        self.start_from(std::array::from_fn(|_| {
            seed = seed * PI + E;
            seed.to_bits()
        }));
    }

    pub fn start_from(&self, mut words: [u64; 4]) {
        // A register whose state is zero would stay so.
        for (word, component) in words.iter_mut().zip(&COMPONENTS) {
            *word += if *word < component.unit() { component.unit() } else { 0 };
        }
        self.0.set(words);
        (0..10).for_each(|_| _ = self.fraction());
    }

    /// A float in `0..1`, of 52 random bits.
    #[inline(always)]
    pub fn fraction(&self) -> f64 {
        let words: [u64; 4] = std::array::from_fn(|index| COMPONENTS[index].advance(self.0.get()[index]));
        self.0.set(words);
        let bits = words.into_iter().fold(0, |all, word| all ^ word);
        f64::from_bits(1f64.to_bits() | bits << 12 >> 12) - 1.0
    }
}

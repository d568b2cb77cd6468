//! The generator xoshiro256**, seeded and narrowed to an interval as on PUC Lua.

use std::cell::Cell;

#[derive(Default)]
pub struct Xoshiro([Cell<u64>; 4]);

impl Xoshiro {
    pub fn seed(&self, [first, second]: [u64; 2]) {
        self.0.iter().zip([first, 0xff, second, 0]).for_each(|(word, value)| word.set(value));
        for _ in 0..16 {
            self.draw();
        }
    }

    #[inline(always)]
    pub fn draw(&self) -> u64 {
        let [a, b, c, d] = self.0.each_ref().map(Cell::get);
        let state = [a ^ d ^ b, b ^ c ^ a, c ^ a ^ (b << 17), (d ^ b).rotate_left(45)];
        self.0.iter().zip(state).for_each(|(word, value)| word.set(value));
        b.wrapping_mul(5).rotate_left(7).wrapping_mul(9)
    }

    /// A float in `0..1`, of a draw's 53 highest bits.
    #[inline(always)]
    pub fn fraction(draw: u64) -> f64 {
        (draw >> 11) as f64 / (1u64 << 53) as f64
    }

    /// An integer in `low..=high`, without bias: draws that fall outside are thrown away.
    #[inline(always)]
    pub fn narrow(&self, mut draw: u64, low: i64, high: i64) -> i64 {
        let limit = high.wrapping_sub(low) as u64;
        let mask = u64::MAX.checked_shr(limit.leading_zeros()).unwrap_or(0);
        while draw & mask > limit {
            draw = self.draw();
        }
        low.wrapping_add((draw & mask) as i64)
    }
}

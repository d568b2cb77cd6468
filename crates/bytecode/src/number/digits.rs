//! The digits that `printf` writes for an integer, and for `%f` and `%g` of an everyday float.

/// Text that is built from its end.
pub struct Digits {
    bytes: [u8; Digits::LONGEST],
    start: usize,
}

impl Digits {
    pub const NONE: Self = Self { bytes: [0; Self::LONGEST], start: Self::LONGEST };
    pub const LONGEST: usize = 40;

    /// What `%f` or `%g` writes. None for an exponent, and where the number or the precision is out of the ordinary.
    #[inline(always)]
    pub fn prepend_float(&mut self, magnitude: f64, letter: u8, precision: usize) -> Option<()> {
        let (scaled, places) = match letter {
            b'g' | b'G' => round_to_digits(magnitude, precision.max(1))?,
            _ => (round_to_places(magnitude, precision)?, precision),
        };
        let whole = self.prepend_decimals(scaled, places);
        self.prepend::<10>(whole, 1);
        Some(())
    }

    #[inline(always)]
    pub fn prepend<const BASE: u64>(&mut self, mut value: u64, at_least: usize) {
        let (mut start, latest_start) = (self.start, self.start - at_least);
        while value != 0 || start > latest_start {
            start -= 1;
            self.bytes[start] = b"0123456789abcdef"[(value % BASE) as usize];
            value /= BASE;
        }
        self.start = start;
    }

    /// Writes a point and the last `places` digits of a number, unless that is none. Gives what is left of the number.
    #[inline(always)]
    fn prepend_decimals(&mut self, mut value: u64, places: usize) -> u64 {
        if places > 0 {
            let point = self.start - places - 1;
            for byte in self.bytes[point + 1..self.start].iter_mut().rev() {
                (*byte, value) = (b'0' + (value % 10) as u8, value / 10);
            }
            (self.bytes[point], self.start) = (b'.', point);
        }
        value
    }

    #[inline(always)]
    pub fn text(&mut self) -> &mut [u8] {
        &mut self.bytes[self.start..]
    }
}

const POWERS_OF_TEN: [u64; 20] = {
    let (mut powers, mut exponent) = ([1; 20], 1);
    while exponent < powers.len() {
        powers[exponent] = powers[exponent - 1] * 10;
        exponent += 1;
    }
    powers
};

/// The digits of a float that is rounded to so many significant ones and has lost its trailing zeros, and how many of
/// them are decimals: 12.50 gives 125 and 1. None where `%g` would give it an exponent.
#[inline(always)]
fn round_to_digits(magnitude: f64, significant: usize) -> Option<(u64, usize)> {
    let mut places = match (magnitude as u64).checked_ilog10() {
        Some(exponent) => significant.checked_sub(exponent as usize + 1)?,
        None if magnitude == 0.0 => 0,
        // Each of these floats is the least that is not below its decimal.
        None => significant + [0.1, 0.01, 0.001, 0.0001].iter().position(|&least| magnitude >= least)?,
    };
    let mut scaled = round_to_places(magnitude, places)?;
    // Rounding may have carried into one digit too many, as for 999999.5.
    if places == 0 && POWERS_OF_TEN.get(significant).is_some_and(|&limit| scaled >= limit) {
        return None;
    }
    while places > 0 && scaled.is_multiple_of(10) {
        (scaled, places) = (scaled / 10, places - 1);
    }
    Some((scaled, places))
}

/// A float times ten to the power of `places`, rounded to nearest even in exact 128-bit arithmetic.
#[inline(always)]
fn round_to_places(magnitude: f64, places: usize) -> Option<u64> {
    if places > 17 || !(0.0..1e15).contains(&magnitude) {
        return None;
    }
    let shift = 1075 - (magnitude.to_bits() >> 52) as u32;
    if shift >= 120 {
        return Some(0);
    }
    let scaled = u128::from(magnitude.to_bits() & ((1 << 52) - 1) | 1 << 52) * u128::from(POWERS_OF_TEN[places]);
    let rounded = (scaled + (1 << (shift - 1)) - 1 + (scaled >> shift & 1)) >> shift;
    rounded.try_into().ok()
}

//! Reading and writing C's scalars at any address and alignment. All of the FFI's accesses to C memory are here.

use crate::types::Bits;
use gibbous_abi::{from_long_double, to_long_double};
use gibbous_bytecode::dialect::ForeignInterface;
use gibbous_bytecode::number::Number;

/// An address that the FFI has allocated, or that a script has given. The script vouches for the memory there, as a C
/// program would, and that is the reason why each `unsafe` block below holds.
#[derive(Clone, Copy)]
pub struct Place(pub *mut u8);

/// What an integer of `size` bytes makes of `value`.
#[inline]
pub fn narrow(value: i64, size: usize, signed: bool) -> i64 {
    narrow_to_bits(value, 8 * size as u32, signed)
}

#[inline]
fn narrow_to_bits(value: i64, bits: u32, signed: bool) -> i64 {
    let spare = 64 - bits;
    if signed { value << spare >> spare } else { ((value as u64) << spare >> spare) as i64 }
}

/// How a float becomes an integer of 64 bits. It is truncated. NaN, and any float that neither fits nor wraps around,
/// give -2^63.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Truncation {
    /// No float wraps around.
    Signed,
    /// Floats from 2^63 up to 2^64 do.
    Either,
    /// Floats from 2^63 up to 2^64 + 2^63 do.
    Unsigned,
}

impl Truncation {
    /// The one that leads to a `uint64_t`, or to any other integer.
    #[inline]
    pub fn of(facts: ForeignInterface, is_unsigned_64: bool) -> Truncation {
        match (facts.boxes_wide_integers, is_unsigned_64) {
            (false, _) => Truncation::Either,
            (true, false) => Truncation::Signed,
            (true, true) => Truncation::Unsigned,
        }
    }

    #[inline]
    pub fn apply(self, number: Number) -> i64 {
        const HALF: f64 = (1u64 << 63) as f64;
        let end = match self {
            Truncation::Signed => HALF,
            Truncation::Either => 2.0 * HALF,
            Truncation::Unsigned => 3.0 * HALF,
        };
        match number {
            Number::Integer(integer) => integer,
            Number::Float(float) if (-HALF..HALF).contains(&float) => float as i64,
            Number::Float(float) if (HALF..end).contains(&float) => (float - 2.0 * HALF) as i64,
            Number::Float(_) => i64::MIN,
        }
    }
}

impl Place {
    #[inline]
    pub fn at(address: u64) -> Place {
        Place(address as *mut u8)
    }

    pub(crate) fn of<T: ?Sized>(buffer: &mut T) -> Place {
        Place(std::ptr::from_mut(buffer).cast())
    }

    #[inline]
    pub(crate) fn address(self) -> u64 {
        self.0 as u64
    }

    #[inline]
    pub(crate) fn offset(self, bytes: usize) -> Place {
        Place(self.0.wrapping_add(bytes))
    }

    #[inline]
    fn read<T>(self) -> T {
        // SAFETY: see the type.
        unsafe { self.0.cast::<T>().read_unaligned() }
    }

    #[inline]
    fn write<T>(self, value: T) {
        // SAFETY: see the type.
        unsafe { self.0.cast::<T>().write_unaligned(value) }
    }

    #[inline]
    pub(crate) fn word(self) -> u64 {
        self.read()
    }

    #[inline]
    pub(crate) fn integer(self, size: usize, signed: bool) -> i64 {
        let bits = match size {
            1 => self.read::<u8>().into(),
            2 => self.read::<u16>().into(),
            4 => self.read::<u32>().into(),
            _ => self.read(),
        };
        narrow(bits, size, signed)
    }

    #[inline]
    pub(crate) fn set_integer(self, size: usize, value: i64) {
        match size {
            1 => self.write(value as u8),
            2 => self.write(value as u16),
            4 => self.write(value as u32),
            _ => self.write(value),
        }
    }

    #[inline]
    pub(crate) fn float(self, size: usize) -> f64 {
        match size {
            4 => self.read::<f32>().into(),
            8 => self.read(),
            _ => from_long_double(self.read()),
        }
    }

    #[inline]
    pub(crate) fn set_float(self, size: usize, value: f64) {
        match size {
            4 => self.write(value as f32),
            8 => self.write(value),
            _ => self.write(to_long_double(value)),
        }
    }

    fn window(self, bits: Bits) -> u128 {
        let mut window = 0;
        Place::of(&mut window).copy_from(self, bits.bytes.into());
        window
    }

    pub(crate) fn bits(self, bits: Bits, signed: bool) -> i64 {
        narrow_to_bits((self.window(bits) >> bits.shift) as i64, bits.width.into(), signed)
    }

    pub(crate) fn set_bits(self, bits: Bits, value: i64) {
        let mask = ((1u128 << bits.width) - 1) << bits.shift;
        let mut window = self.window(bits) & !mask | (value as u128) << bits.shift & mask;
        self.copy_from(Place::of(&mut window), bits.bytes.into());
    }

    /// The two may overlap.
    #[inline]
    pub fn copy_from(self, source: Place, count: usize) {
        if count > 0 {
            // SAFETY: see the type.
            unsafe { self.0.copy_from(source.0, count) }
        }
    }

    pub fn fill(self, byte: u8, count: usize) {
        if count > 0 {
            // SAFETY: see the type.
            unsafe { self.0.write_bytes(byte, count) }
        }
    }

    /// `count` bytes, or those before the first zero.
    #[inline]
    pub fn bytes<'a>(self, count: Option<usize>) -> &'a [u8] {
        match count {
            Some(0) => &[],
            // SAFETY: see the type.
            Some(count) => unsafe { std::slice::from_raw_parts(self.0, count) },
            // SAFETY: see the type.
            None => unsafe { std::ffi::CStr::from_ptr(self.0.cast()) }.to_bytes(),
        }
    }
}

//! The image of the argument and result registers that Rust shares with the assembly of calls and callbacks.

use crate::convention::{INTEGER_REGISTERS, MOST_PIECES};
use crate::{Passing, Piece, Register};

/// Room for the bytes of any value that travels in registers.
pub type Words = [u64; MOST_PIECES];

/// Where the vector registers start among the words. They are aligned as the whole is.
const VECTORS: usize = INTEGER_REGISTERS.next_multiple_of(2);

/// The registers that carry arguments. Results take the first few of each kind.
#[repr(C)]
#[derive(Default)]
pub struct Registers {
    /// The integer registers, then the two halves of each of eight vector registers.
    words: [u64; VECTORS + 2 * 8],
    /// Whether the result is [`Passing::Special`]. It is kept in the first vector.
    pub(crate) is_special: u64,
}

/// Which word of a value a piece is in, and the bit at which it starts there.
#[inline(always)]
fn position(piece: Piece) -> (usize, u8) {
    (usize::from(piece.offset / 8) % MOST_PIECES, piece.offset % 8 * 8)
}

impl Registers {
    #[doc(hidden)]
    pub const VECTORS_OFFSET: usize = 8 * VECTORS;
    #[doc(hidden)]
    pub const IS_SPECIAL_OFFSET: usize = std::mem::offset_of!(Registers, is_special);

    /// The number by which [`Registers::word`] knows a register.
    #[inline]
    pub fn index(register: Register) -> u8 {
        match register {
            Register::Integer(index) => index,
            Register::Vector(index) => VECTORS as u8 + 2 * index,
            Register::VectorHigh(index) => VECTORS as u8 + 2 * index + 1,
        }
    }

    #[inline(always)]
    pub fn word(&mut self, index: u8) -> &mut u64 {
        &mut self.words[usize::from(index)]
    }

    #[inline(always)]
    pub fn at(&mut self, register: Register) -> &mut u64 {
        self.word(Registers::index(register))
    }

    /// The bytes of a value that is in registers.
    #[inline(always)]
    pub fn gather(&mut self, passing: Passing) -> Words {
        let mut words = Words::default();
        let Passing::Registers(pieces) = passing else {
            words[..2].copy_from_slice(&self.words[VECTORS..][..2]);
            return words;
        };
        for piece in pieces.iter() {
            let ((word, shift), mask) = (position(piece), u64::MAX >> (64 - 8 * piece.size));
            words[word] |= (*self.at(piece.register) & mask) << shift;
        }
        words
    }

    /// Puts the bytes of a value in its registers.
    #[inline(always)]
    pub fn scatter(&mut self, passing: Passing, words: Words) {
        let Passing::Registers(pieces) = passing else {
            self.is_special = 1;
            return self.words[VECTORS..][..2].copy_from_slice(&words[..2]);
        };
        for piece in pieces.iter() {
            let (word, shift) = position(piece);
            *self.at(piece.register) = words[word] >> shift;
        }
    }
}

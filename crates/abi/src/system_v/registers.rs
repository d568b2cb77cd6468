//! The image of the argument and result registers that Rust shares with the assembly of calls and callbacks.

use crate::{Passing, Register};

/// Room for the bytes of any value that travels in registers.
pub type Words = [u64; 2];

/// Where the vector registers start among the words.
const VECTORS: usize = 6;

/// The registers that carry arguments. Results take the first two of each kind, of which the integer ones are then
/// `rax` and `rdx`.
#[repr(C)]
#[derive(Default)]
pub struct Registers {
    /// `rdi`, `rsi`, `rdx`, `rcx`, `r8` and `r9`, then the two halves of each of `xmm0` to `xmm7`.
    words: [u64; 22],
    /// Whether the result is in `st0`. It is kept in the first vector.
    pub(super) is_x87: u64,
}

impl Registers {
    #[doc(hidden)]
    pub const VECTORS_OFFSET: usize = 8 * VECTORS;
    #[doc(hidden)]
    pub const IS_X87_OFFSET: usize = std::mem::offset_of!(Registers, is_x87);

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
        match passing {
            Passing::Registers(pieces) => pieces.0.map(|piece| piece.map_or(0, |piece| *self.at(piece.register))),
            _ => [self.words[VECTORS], self.words[VECTORS + 1]],
        }
    }

    /// Puts the bytes of a value in its registers.
    #[inline(always)]
    pub fn scatter(&mut self, passing: Passing, words: Words) {
        match passing {
            Passing::Registers(pieces) => {
                for (piece, word) in pieces.0.into_iter().zip(words) {
                    if let Some(piece) = piece {
                        *self.at(piece.register) = word;
                    }
                }
            }
            _ => ([self.words[VECTORS], self.words[VECTORS + 1]], self.is_x87) = (words, 1),
        }
    }
}

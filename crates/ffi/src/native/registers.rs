//! The image of the argument and result registers that Rust shares with the machine code of the boundary.

#![cfg_attr(not(target_arch = "x86_64"), allow(unused))]

use super::plan::{Passing, Register};

/// The registers that carry arguments. Results take the first two of each kind.
#[repr(C)]
#[derive(Default)]
pub struct Registers {
    /// Six integer registers, then the two halves of eight vector ones.
    words: [u64; 22],
    /// Whether the result is in `st0`. It is kept in the first vector.
    pub(super) is_x87: u64,
}

impl Registers {
    pub(super) const VECTORS: usize = 6;

    pub fn index(register: Register) -> u8 {
        match register {
            Register::Integer(index) => index,
            Register::Vector(index) => Registers::VECTORS as u8 + 2 * index,
            Register::VectorHigh(index) => Registers::VECTORS as u8 + 2 * index + 1,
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

    /// The eightbytes of a value that is in registers.
    #[inline(always)]
    pub fn gather(&mut self, passing: Passing) -> [u64; 2] {
        match passing {
            Passing::Registers(registers) => {
                registers.map(|register| register.map_or(0, |register| *self.at(register)))
            }
            _ => [self.words[Registers::VECTORS], self.words[Registers::VECTORS + 1]],
        }
    }

    #[inline(always)]
    pub fn scatter(&mut self, passing: Passing, words: [u64; 2]) {
        match passing {
            Passing::Registers(registers) => registers
                .into_iter()
                .zip(words)
                .for_each(|(register, word)| register.into_iter().for_each(|register| *self.at(register) = word)),
            _ => ([self.words[Registers::VECTORS], self.words[Registers::VECTORS + 1]], self.is_x87) = (words, 1),
        }
    }
}

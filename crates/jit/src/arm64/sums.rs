//! Remembering the sums of bases and indexes, which an access with an offset has to compute by itself.
//!
//! ```lua
//! t[i], t[j] = t[j], t[i]
//! ```
//!
//! The two loads each take an `add`, and leave its result in a register that serves only this. The stores use those again.
//!
//! A sum is known only along straight code, and only across operations that [say what they write](Assembler::writing).
//! Any other moves the offset without telling, and so makes all be forgotten.

use dynasmrt::DynasmApi;

use super::{Assembler, SUMS};
use crate::masm::{Buffer, Register};

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Sum {
    pub base: Register,
    pub index: Register,
    /// How far left the index is shifted.
    pub shift: u32,
}

#[derive(Default)]
pub(super) struct Sums {
    /// What each of [`SUMS`] holds at this offset.
    held: [Option<Sum>; SUMS.len()],
    offset: usize,
    last_used: usize,
}

impl Assembler {
    /// Emits an operation that changes no register but `result` and the target's own.
    pub(super) fn writing(&mut self, result: Option<Register>, operation: impl FnOnce(&mut Assembler)) {
        if self.sums.offset != self.offset() {
            self.sums = Sums::default();
        }
        operation(self);
        for held in &mut self.sums.held {
            held.take_if(|sum| result == Some(sum.base) || result == Some(sum.index));
        }
        self.sums.offset = self.offset();
    }

    /// A register that holds the sum. Only an operation that is [writing](Assembler::writing) may ask.
    pub(super) fn register_with(&mut self, sum: Sum) -> Register {
        let known = self.sums.held.iter().position(|&held| held == Some(sum));
        let place = known.unwrap_or((self.sums.last_used + 1) % SUMS.len());
        if known.is_none() {
            let Sum { base, index, shift } = sum;
            a64!(self; add X(SUMS[place]), X(base), X(index), LSL shift);
        }
        (self.sums.held[place], self.sums.last_used) = (Some(sum), place);
        SUMS[place]
    }
}

//! Padding that keeps loops and jumps where the processor fetches them fastest.

use dynasmrt::DynasmApi;
use std::sync::LazyLock;

use super::Assembler;
use crate::masm::{Buffer, Operand};

const WINDOW: usize = 32;
const JUMP_LENGTH: usize = 6;

/// Intel's cores from Skylake to Comet Lake do not cache the decoded form of a window in which a jump, or a comparison
/// that is fused with one, touches the end. That is their cure for the "jump conditional code" erratum.
static MINDS_WINDOW_ENDS: LazyLock<bool> = LazyLock::new(|| {
    #[allow(unused_unsafe, reason = "later releases of Rust make it safe")]
    // SAFETY: every x86-64 processor has this leaf.
    let signature = unsafe { std::arch::x86_64::__cpuid(1) }.eax;
    let (family, model) = (signature >> 8 & 0xf, signature >> 12 & 0xf0 | signature >> 4 & 0xf);
    family == 6 && matches!(model, 0x4e | 0x55 | 0x5e | 0x8e | 0x9e | 0xa5 | 0xa6)
});

/// The most bytes that comparing a register with `right` takes.
pub(super) fn comparison_length(right: Operand) -> usize {
    match right {
        Operand::Register(_) | Operand::Immediate(0) => 3,
        Operand::Memory(memory) if i8::try_from(memory.offset).is_ok() => 5,
        Operand::Immediate(_) => 7,
        Operand::Memory(_) => 8,
    }
}

impl Assembler {
    /// Pads to a multiple of `alignment` with few instructions, which leave the flags alone.
    pub(super) fn align(&mut self, alignment: usize) {
        loop {
            match self.offset().wrapping_neg() % alignment {
                0 => return,
                1 | 2 => x64!(self; nop),
                3 => x64!(self; nop DWORD [rax]),
                4 => x64!(self; nop DWORD [BYTE rax + 0]),
                5 | 6 => x64!(self; nop DWORD [BYTE rax + rax + 0]),
                7 => x64!(self; nop DWORD [DWORD rax + 0]),
                _ => x64!(self; nop DWORD [DWORD rax + rax + 0]),
            }
        }
    }

    /// Comes before a jump, call or return, or before a comparison of `comparison` bytes that a jump follows.
    pub(super) fn fit_jump(&mut self, comparison: usize) {
        if self.offset() % WINDOW + comparison + JUMP_LENGTH >= WINDOW && *MINDS_WINDOW_ENDS {
            self.align(WINDOW);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn padding_ends_at_the_next_boundary() {
        for start in 0..=2 * WINDOW {
            let mut assembler = Assembler::with_reach(0);
            (0..start).for_each(|_| x64!(assembler; ret));
            assembler.align(WINDOW);
            assert_eq!(assembler.offset(), start.next_multiple_of(WINDOW));
        }
    }
}

//! The macro-assembler for 64-bit Arm, from version 8.0: its registers, and the encoding of each operation.
//!
//! The target has registers to spare, so its expansions use five general ones and two for floats of their own, and
//! leave the lowering's scratch registers alone. It never touches `x18`, which some systems reserve, nor the frame
//! pointer `x29`. The link register holds nothing once a function has saved its return address.

#[macro_use]
mod assembler;
mod arithmetic;
mod branches;
mod calls;
mod disassemble;
mod moves;
mod stubs;
mod sums;
mod vectors;

pub use assembler::Assembler;

use crate::masm::{CRegisters, MacroAssembler, Register, RegisterSet, Roles, Stub};

const fn x(number: u8) -> Register {
    Register::word(number)
}

const fn d(number: u8) -> Register {
    Register::float(number)
}

macro_rules! registers {
    ($class:ident: $($number:literal)*) => { &[$($class($number)),*] };
}

/// For an operation's first and second operands, where they are not in registers. A store has its address in the first.
const LEFT: Register = x(16);
const RIGHT: Register = x(17);
/// For what an expansion keeps while it uses other operations, none of which touches it.
const KEPT: Register = x(15);
/// For addresses that may be needed again.
const SUMS: [Register; 2] = [x(13), x(14)];
const FLOAT_LEFT: Register = d(29);
const FLOAT_RIGHT: Register = d(30);

/// Both have the number 31. Which of them an instruction means depends on the instruction and on the operand.
const SP: Register = x(31);
const ZERO: Register = x(31);

impl Roles for Assembler {
    /// Those that C preserves come first, as a call to a helper need not save them, and its first arguments last.
    const WORDS: &[Register] = registers!(x: 19 20 21 22 23 24 25 12 11 8 7 6 5 4 3 2 1 0);
    const FLOATS: &[Register] =
        registers!(d: 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 7 6 5 4 3 2 1 0);

    const VM: Register = x(28);
    const BASE: Register = x(27);
    const SPILL: Register = x(26);
    const STACK: Register = SP;
    const SCRATCH: Register = x(9);
    const COUNT: Register = x(10);
    const FLOAT_SCRATCH: Register = d(31);
    const DATA: Register = x(11);

    const C: CRegisters = CRegisters {
        // The last is for the address of a result.
        integer_arguments: registers!(x: 0 1 2 3 4 5 6 7 8),
        float_arguments: registers!(d: 0 1 2 3 4 5 6 7),
        integer_results: registers!(x: 0 1),
        float_results: registers!(d: 0 1 2 3),
        preserved: RegisterSet::of(&[
            x(19),
            x(20),
            x(21),
            x(22),
            x(23),
            x(24),
            x(25),
            d(8),
            d(9),
            d(10),
            d(11),
            d(12),
            d(13),
            d(14),
            d(15),
        ]),
        function: x(12),
    };
}

impl MacroAssembler for Assembler {
    fn is_supported() -> bool {
        true
    }

    fn stub(stub: Stub) -> usize {
        stubs::address(stub)
    }

    fn disassemble(code: &[u8]) -> impl Iterator<Item = (usize, String)> {
        disassemble::disassemble(code)
    }
}

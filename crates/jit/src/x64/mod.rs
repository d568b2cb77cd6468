//! The macro-assembler for x86-64 with SSE 4.1: its registers, and the encoding of each operation.

#[macro_use]
mod assembler;
mod arithmetic;
mod branches;
mod calls;
mod disassemble;
mod moves;
mod padding;
mod stubs;
mod vectors;

pub use assembler::Assembler;

use crate::masm::{CRegisters, MacroAssembler, Register, RegisterSet, Roles, Stub};

const RAX: Register = Register::word(0);
const RCX: Register = Register::word(1);
const RDX: Register = Register::word(2);
const RBX: Register = Register::word(3);
const RSP: Register = Register::word(4);
const RBP: Register = Register::word(5);
const RSI: Register = Register::word(6);
const RDI: Register = Register::word(7);
const R8: Register = Register::word(8);
const R9: Register = Register::word(9);
const R10: Register = Register::word(10);
const R11: Register = Register::word(11);
const R12: Register = Register::word(12);
const R13: Register = Register::word(13);
const R14: Register = Register::word(14);
const R15: Register = Register::word(15);
const XMM15: Register = Register::float(15);

/// `xmm0` and those after it.
const fn first_floats<const N: usize>() -> [Register; N] {
    let (mut registers, mut number) = ([XMM15; N], 0);
    while number < N {
        registers[number] = Register::float(number as u8);
        number += 1;
    }
    registers
}

impl Roles for Assembler {
    /// Those that C preserves come first, as a call to a helper need not save them. Division needs `rdx`, so it is last.
    const WORDS: &[Register] = &[RBP, R12, R13, RSI, RDI, R8, R9, R10, R11, RDX];
    const FLOATS: &[Register] = &first_floats::<15>();

    const VM: Register = R15;
    const BASE: Register = RBX;
    const SPILL: Register = R14;
    const STACK: Register = RSP;
    const SCRATCH: Register = RAX;
    const COUNT: Register = RCX;
    const FLOAT_SCRATCH: Register = XMM15;
    const DATA: Register = RDX;

    const C: CRegisters = CRegisters {
        integer_arguments: &[RDI, RSI, RDX, RCX, R8, R9],
        float_arguments: &first_floats::<8>(),
        integer_results: &[RAX, RDX],
        float_results: &first_floats::<2>(),
        preserved: RegisterSet::of(&[RBP, R12, R13]),
        function: R11,
    };
}

impl MacroAssembler for Assembler {
    fn is_supported() -> bool {
        std::arch::is_x86_feature_detected!("sse4.1")
    }

    fn stub(stub: Stub) -> usize {
        stubs::address(stub)
    }

    fn disassemble(code: &[u8]) -> impl Iterator<Item = (usize, String)> {
        disassemble::disassemble(code)
    }
}

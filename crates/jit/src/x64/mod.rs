//! The x86-64 back end.
//!
//! `rbx` is the frame's base, `r14` the spill pointer and `r15` the VM. `rax`, `rcx` and `xmm15` are scratch registers
//! that hold nothing between IR instructions. A call passes the number of arguments in `rcx` and gets the number of
//! results there; the callee pops the return address into its frame's link, so the native stack never grows.

#![expect(clippy::useless_conversion, reason = "`dynasm` converts each register number that it is given")]

#[macro_use]
mod assembler;
mod access;
mod arithmetic;
mod c_calls;
mod calls;
mod disassemble;
mod emit;
mod heap;
mod padding;
mod probes;
mod stubs;

pub use disassemble::disassemble;
pub use emit::emit;
pub use probes::Probes;
pub use stubs::stubs;

use crate::allocate::Machine;
use crate::ir::Op;

const RAX: u8 = 0;
const RCX: u8 = 1;
const RDX: u8 = 2;
const BASE: u8 = 3;
const RSP: u8 = 4;
const SPILL: u8 = 14;
const VM: u8 = 15;
const XMM0: u8 = 16;
const XMM15: u8 = 31;
/// The registers that a C function preserves.
const PRESERVED: u32 = 1 << 5 | 1 << 12 | 1 << 13;

pub const MACHINE: Machine = Machine {
    words: &[5, 12, 13, 6, 7, 8, 9, 10, 11, RDX],
    floats: &[16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30],
    scratch: RAX,
    needs_register: |op, index| match op {
        Op::Load(address, ..)
        | Op::LoadImmutable(address, _)
        | Op::Store(address, ..)
        | Op::GuardMemory(address, ..) => index < address.operands(),
        Op::FindEntry | Op::Measure | Op::Reach => index < 2,
        Op::GuardLacks(_) | Op::Barrier | Op::TypeName | Op::Character => index == 0,
        _ => false,
    },
    writes_early: |op| op == Op::FindEntry,
};

pub fn is_supported() -> bool {
    std::arch::is_x86_feature_detected!("sse4.1")
}

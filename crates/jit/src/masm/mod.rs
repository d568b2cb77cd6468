//! The macro-assembler: all that the lowering asks of a processor.
//!
//! Its operations are those of an idealized machine, and each target expands them into its own instructions:
//!
//! - **Three operands.** The result may be any register, that of an operand included.
//! - **Operands are anywhere**: in a register, in memory, or a constant of 64 bits. What fits in an instruction is the
//!   target's business.
//! - **No flags.** A comparison and its branch are one operation, and nothing else passes between two operations.
//! - **The return address has no fixed place.** It may be on the native stack or in a link register.
//!
//! So `branch_on_memory([table + 4], 32 bits, NotEqual, 70_000, exit)` is `cmp dword [table + 4], 70000; jne exit` on
//! x86-64. On Arm it loads the field, builds the constant, compares the two and branches.
//!
//! # Scratch registers
//!
//! [`Roles::SCRATCH`], [`Roles::COUNT`] and [`Roles::FLOAT_SCRATCH`] hold nothing between two instructions of the IR, and
//! the lowering uses them for its own intermediate values. A target with registers to spare, as Arm, keeps others for its
//! expansions. One that has none, as x86-64, may use:
//!
//! | Register | For |
//! |---|---|
//! | `SCRATCH` | A left operand that is not in a register; the address of a call or a jump |
//! | `COUNT` | A constant that does not fit in 32 signed bits; a copy from memory to memory; the count of a shift; a right operand whose register the result is about to take |
//! | `FLOAT_SCRATCH` | The same for floats |
//!
//! The few operations that may use them at will say so. Otherwise they keep their values.

mod operands;
mod stubs;
#[cfg(test)]
mod tests;
mod vectors;

use gibbous_vm::optimized::Departure;

pub use operands::{
    Division, Divisor, FloatOp, IntegerOp, Label, Memory, Operand, Shift, ShiftWidth, Target, UnaryOp, near,
};
pub use stubs::Stub;
pub use vectors::{Vector, Vectors};

pub use crate::allocate::{Register, RegisterSet};
use crate::ir::{Condition, Width};

/// A target. Each part is a trait of its own, so that each can be implemented in a file of its own.
pub trait MacroAssembler: Roles + Buffer + Moves + Arithmetic + Branches + Calls + Vectors + 'static {
    /// Whether the processor that this runs on has every instruction that the target uses.
    fn is_supported() -> bool;

    /// The address of one of the target's stubs.
    fn stub(stub: Stub) -> usize;

    /// Each instruction's offset and text.
    fn disassemble(code: &[u8]) -> impl Iterator<Item = (usize, String)>;
}

/// What each register is for. The `abi` crate's `run_optimized` has to agree.
pub trait Roles {
    /// The registers that may hold values, best first. There are at least ten general ones, and four for floats.
    const WORDS: &[Register];
    const FLOATS: &[Register];

    /// The address of the VM, of the frame's first variable, and of its spill slots. C functions preserve these three.
    const VM: Register;
    const BASE: Register;
    const SPILL: Register;
    /// The native stack pointer.
    const STACK: Register;

    /// It carries no argument to C.
    const SCRATCH: Register;
    /// A second scratch register, which carries no result from C. As a Lua function is entered it has the number of
    /// arguments, and as one returns the number of results.
    const COUNT: Register;
    const FLOAT_SCRATCH: Register;
    /// One of [`Roles::WORDS`], all of which are free as a function is entered or left. It carries the data of a
    /// departure, and tells [`Stub::CallNative`] what is called.
    const DATA: Register;

    const C: CRegisters;
}

/// The registers of the C calling convention, in the order in which the `abi` crate numbers them.
pub struct CRegisters {
    /// At least six.
    pub integer_arguments: &'static [Register],
    pub float_arguments: &'static [Register],
    pub integer_results: &'static [Register],
    pub float_results: &'static [Register],
    /// Those that may hold values, and that a C function preserves.
    pub preserved: RegisterSet,
    /// Where [`Calls::call_c`] finds the function. It carries neither an argument nor a result.
    pub function: Register,
}

/// The code so far, and positions in it.
pub trait Buffer {
    /// An empty one, for code of up to `reach` bytes. It takes the shortest forms that are sure to do for that, which
    /// may well do for more.
    fn with_reach(reach: usize) -> Self;

    fn offset(&self) -> usize;
    fn label(&mut self) -> Label;
    fn bind(&mut self, label: Label);

    /// Pads, as far as that pays, for the head of a loop whose first block has so many instructions.
    fn align_loop(&mut self, instructions: usize);

    fn finish(self) -> Result<Assembled, TooLong>;
}

pub struct Assembled {
    /// They run at any address.
    pub bytes: Vec<u8>,
    /// How many of them are instructions, and not data.
    pub length: usize,
}

/// Some branch does not reach its label, in code of this size.
#[derive(Debug)]
pub struct TooLong(pub usize);

pub trait Moves {
    /// Puts 64 bits in a register of either class, from one of either class if need be.
    fn mov(&mut self, target: Register, source: impl Into<Operand>);
    fn load(&mut self, target: Register, source: Memory, width: Width);
    fn store(&mut self, target: Memory, width: Width, source: impl Into<Operand>);
    fn load_address(&mut self, target: Register, memory: Memory);
    /// The label is bound already, or will be within the same instruction of the IR.
    fn load_label(&mut self, target: Register, label: Label);

    /// These two move 32 bits, at an offset from the thread pointer.
    fn load_thread_local(&mut self, target: Register, offset: i32);
    fn store_thread_local(&mut self, offset: i32, source: Register);

    /// Saves registers on the native stack, which stays aligned for a call to C.
    fn push(&mut self, registers: RegisterSet);
    /// Undoes a [`Moves::push`] of the same set.
    fn pop(&mut self, registers: RegisterSet);

    /// Copies 64 bits to a register or to memory.
    fn copy(&mut self, target: Operand, source: Operand) {
        match target {
            Operand::Register(target) => self.mov(target, source),
            Operand::Memory(target) => self.store(target, Width::Bits64, source),
            Operand::Immediate(_) => unreachable!("nothing is moved to a constant"),
        }
    }

    /// The register that an operand is in, which is `spare` if it had to be loaded.
    fn in_register(&mut self, operand: Operand, spare: Register) -> Register {
        if let Operand::Register(register) = operand {
            return register;
        }
        self.mov(spare, operand);
        spare
    }
}

pub trait Arithmetic {
    /// It wraps at 64 bits.
    fn integer(&mut self, op: IntegerOp, result: Register, left: impl Into<Operand>, right: impl Into<Operand>);
    fn float(&mut self, op: FloatOp, result: Register, left: Operand, right: Operand);
    /// It may use the scratch register of the source's class.
    fn unary(&mut self, op: UnaryOp, result: Register, source: impl Into<Operand>);

    /// The count is taken modulo the width. A result of 32 bits is zero-extended, unless the count is 0.
    fn shift(
        &mut self,
        shift: Shift,
        width: ShiftWidth,
        result: Register,
        value: impl Into<Operand>,
        count: impl Into<Operand>,
    );

    /// Division that rounds down, or its remainder. It may use every scratch register, and any other that is not `live`.
    fn divide(&mut self, part: Division, result: Register, dividend: Operand, divisor: Divisor, live: RegisterSet);

    /// 1 if the condition holds, or else 0. It may use every scratch register.
    fn set_if(&mut self, condition: Condition, result: Register, left: Operand, right: Operand);

    /// Adds to 32 or 64 bits of memory.
    fn add_to_memory(&mut self, memory: Memory, width: Width, amount: i32);
}

pub trait Branches {
    fn jump(&mut self, target: impl Into<Target>);
    fn branch(
        &mut self,
        condition: Condition,
        left: impl Into<Operand>,
        right: impl Into<Operand>,
        target: impl Into<Target>,
    );

    /// Branches if the condition holds between what is in memory and as many low bits of `right`. At 64 bits with a
    /// constant, memory counts as a left operand that is not in a register. At 16 bits it may use `COUNT`.
    fn branch_on_memory(
        &mut self,
        condition: Condition,
        memory: Memory,
        width: Width,
        right: impl Into<Operand>,
        target: impl Into<Target>,
    );

    /// Branches if the poll word is not 0. Its bits all lie above those of an address, should that help.
    fn branch_if_polled(&mut self, poll: Memory, target: Label);

    /// Subtracts from 32 or 64 bits of memory, and branches if that leaves a negative number.
    fn count_down(&mut self, memory: Memory, width: Width, amount: i32, target: Label);

    /// Multiplies, or branches if the product does not fit in 64 bits with its sign. `right` is not in `result`.
    fn multiply_checked(&mut self, result: Register, left: Operand, right: Operand, overflow: Label);

    /// Gives the integer that is equal to a float, or branches if there is none. It may use `FLOAT_SCRATCH`.
    fn convert_exactly(&mut self, result: Register, source: Operand, inexact: Label);
}

/// The offset just after any of these calls is its return address.
pub trait Calls {
    /// The length of [`Calls::save_return_address`], which a tail call skips.
    const SAVE_RETURN_ADDRESS_BYTES: i32;

    /// Moves the return address of the call that has just come in to a frame's link, which is just below `BASE`. The
    /// native stack is then as it was before the call.
    fn save_return_address(&mut self, link: Memory);
    /// Goes to a return address that was saved, in such a way that the processor predicts it.
    fn return_to(&mut self, address: Register);
    /// Returns from code that has left its return address where the call put it.
    fn return_from_stub(&mut self);
    /// Leaves optimized code for the VM, which takes `BASE`, `SPILL`, `COUNT` and `DATA`.
    fn depart(&mut self, departure: Departure);

    /// Calls the address that the operand is or holds.
    fn call(&mut self, address: impl Into<Operand>);
    fn call_label(&mut self, label: Label);
    /// The same in as few bytes as can be, for an exit, which seldom runs.
    fn call_exit(&mut self, label: Label);
    /// Calls a constant address without using a scratch register.
    fn call_stub(&mut self, address: usize);
    /// Calls the C function in [`CRegisters::function`], which may be variadic, or a relay that does so. It may use
    /// `SCRATCH`.
    fn call_c(&mut self, float_arguments: u8, relay: Option<usize>);
    /// Jumps to the address that the operand is or holds, and keeps any return address.
    fn jump_to(&mut self, address: impl Into<Operand>);
}

//! Calls and returns. A call leaves its return address in the link register, and a Lua function stores it at once.
//! `ret` takes its address from any register, so calls and returns pair up in the processor's predictor.
//!
//! Return addresses are not signed: the VM reads them, and changes them. Every jump to C is a `blr`, which a library
//! that checks its branch targets accepts.

use dynasmrt::{DynasmApi, DynasmLabelApi};
use gibbous_vm::optimized::Departure;

use super::{Assembler, LEFT, SP, x};
use crate::ir::Width;
use crate::masm::{Calls, Label, Memory, Moves, Operand, Register, Roles};

const LINK: Register = x(30);

impl Calls for Assembler {
    const SAVE_RETURN_ADDRESS_BYTES: i32 = 4;

    fn save_return_address(&mut self, link: Memory) {
        self.store(link, Width::Bits64, LINK);
    }

    fn return_to(&mut self, address: Register) {
        a64!(self; ret X(address));
    }

    fn return_from_stub(&mut self) {
        self.return_to(LINK);
    }

    fn depart(&mut self, departure: Departure) {
        self.mov(Self::SCRATCH, departure as usize);
        self.jump_to(Memory::at(SP, 0));
    }

    fn call(&mut self, address: impl Into<Operand>) {
        let address = self.in_register(address.into(), LEFT);
        a64!(self; blr X(address));
    }

    fn call_label(&mut self, label: Label) {
        a64!(self; bl =>label);
    }

    fn call_exit(&mut self, label: Label) {
        self.call_label(label);
    }

    fn call_stub(&mut self, address: usize) {
        self.call(address);
    }

    fn call_c(&mut self, _: u8, relay: Option<usize>) {
        self.call(relay.map_or(Self::C.function.into(), Operand::from));
    }

    fn jump_to(&mut self, address: impl Into<Operand>) {
        let address = self.in_register(address.into(), LEFT);
        a64!(self; br X(address));
    }
}

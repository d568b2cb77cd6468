//! Calls and returns. A call pushes its return address, and a Lua function pops it at once. To return, the function
//! pushes it again for `ret`, so that calls and returns still pair up in the processor's predictor.

use dynasmrt::{DynasmApi, DynasmLabelApi};
use gibbous_vm::optimized::Departure;

use super::{Assembler, RAX};
use crate::masm::{Calls, Label, Memory, Moves, Operand, Register};

impl Calls for Assembler {
    const SAVE_RETURN_ADDRESS_BYTES: i32 = 3;

    fn save_return_address(&mut self, link: Memory) {
        with_memory!(self, link, [pop QWORD], []);
    }

    fn return_to(&mut self, address: Register) {
        self.fit_jump(0);
        x64!(self; push Rq(address); ret);
    }

    fn return_from_stub(&mut self) {
        x64!(self; ret);
    }

    fn depart(&mut self, departure: Departure) {
        x64!(self; mov eax, departure as i32; jmp QWORD [rsp]);
    }

    fn call(&mut self, address: impl Into<Operand>) {
        match address.into() {
            Operand::Memory(memory) => self.call_through(memory),
            address => {
                let address = self.in_register(address, RAX);
                x64!(self; call Rq(address));
            }
        }
    }

    fn call_label(&mut self, label: Label) {
        self.fit_jump(0);
        x64!(self; call =>label);
    }

    fn call_exit(&mut self, label: Label) {
        x64!(self; call =>label);
    }

    fn call_stub(&mut self, address: usize) {
        let pooled = self.pooled(address as u64);
        x64!(self; call QWORD [=>pooled]);
    }

    fn call_c(&mut self, float_arguments: u8, relay: Option<usize>) {
        x64!(self; mov eax, float_arguments.into());
        match relay {
            Some(relay) => self.call_stub(relay),
            None => x64!(self; call r11),
        }
    }

    fn jump_to(&mut self, address: impl Into<Operand>) {
        let address = self.in_register(address.into(), RAX);
        x64!(self; jmp Rq(address));
    }
}

impl Assembler {
    fn call_through(&mut self, memory: Memory) {
        self.fit_jump(0);
        with_memory!(self, memory, [call QWORD], []);
    }
}

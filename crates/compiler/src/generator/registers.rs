//! Hands out registers, which are a stack: locals at the bottom, then the temporaries of the current statement.
//!
//! LuaJIT limits a frame to 249 *slots*, and its slots are not our registers. It has one more for each call whose
//! arguments are being evaluated. It has none for the fourth value of a generic loop, nor for the items that a
//! constructor has yet to store. So lists are checked against a count of its slots, to refuse what it refuses. A chunk
//! that passes that check and still runs out of registers is compiled again *frugally*, with neither of those extras.

use super::{Expression, Generator, MAX_REGISTERS, Register};
use crate::error::{Error, Result};

/// What makes a function's slots differ from its registers.
#[derive(Default)]
pub struct Slots {
    pub open_calls: usize,
    pub waiting_items: usize,
    /// How many of the function's locals, in scope or not, are the fourth of a loop.
    pub hidden_records: usize,
    /// Whether code that cannot fail has found no register to borrow.
    pub have_run_out: bool,
}

impl Generator {
    pub fn free_register(&self) -> Register {
        self.function.free_register
    }

    /// Makes the frame large enough for `count` more registers without taking them.
    pub(super) fn grow_frame(&mut self, count: usize) -> Result {
        let size = usize::from(self.function.free_register) + count;
        if size >= MAX_REGISTERS {
            if self.dialect.compilation.most_slots.is_some() {
                return Err(Error::out_of_registers());
            } else if !self.dialect.compilation.uses_every_register {
                return Err(Error::syntax("function or expression needs too many registers"));
            } else if size > MAX_REGISTERS {
                return Err(self.function.limit_error("registers", MAX_REGISTERS));
            }
        }
        self.function.prototype.max_stack_size = self.function.prototype.max_stack_size.max(size as u8);
        Ok(())
    }

    pub(super) fn reserve_registers(&mut self, count: usize) -> Result {
        self.grow_frame(count)?;
        self.function.free_register += count as u8;
        Ok(())
    }

    pub(super) fn reserve_register(&mut self) -> Result<Register> {
        self.reserve_registers(1)?;
        Ok(self.function.free_register - 1)
    }

    pub(super) fn is_temporary(&self, register: Register) -> bool {
        register >= self.function.level.registers
    }

    /// Pops a register that has been read for the last time, unless a local owns it.
    pub(super) fn release_register(&mut self, register: Register) {
        self.function.free_register -= u8::from(self.is_temporary(register));
    }

    pub fn release_temporaries(&mut self) {
        self.function.free_register = self.function.level.registers;
    }

    /// The first of `count` free registers, for the next few instructions alone.
    pub(super) fn borrow_registers(&mut self, count: usize) -> Register {
        self.function.slots.have_run_out |= self.grow_frame(count).is_err();
        if self.function.slots.have_run_out { 0 } else { self.function.free_register }
    }

    /// Checks that there are slots for what has been pushed, and for `count` more values.
    #[inline]
    pub(super) fn check_slots(&self, count: usize) -> Result {
        let Some(most) = self.dialect.compilation.most_slots else { return Ok(()) };
        let Slots { open_calls, waiting_items, .. } = self.function.slots;
        let slots = usize::from(self.function.free_register) + count + open_calls - waiting_items;
        if slots > most && slots - self.hidden_locals() > most { Err(Error::too_complex()) } else { Ok(()) }
    }

    /// Pushes one value of a list, which is where long frames come from.
    pub fn push_listed(&mut self, value: &mut Expression) -> Result<Register> {
        let register = self.push(value)?;
        self.check_slots(0).map(|()| register)
    }
}

//! What is added to machine code while an observer watches: checks for samples, counts of calls, and a sequence point
//! for each instruction of bytecode. None of it changes a register that holds a value.

use gibbous_vm::heap::Poll;

use super::Lowering;
use crate::ir::{Condition, Origin, Width};
use crate::layout;
use crate::masm::{MacroAssembler, Memory, Stub};

impl<M: MacroAssembler> Lowering<'_, M> {
    fn is_observed(&self) -> bool {
        self.request.call_counters.is_some()
    }

    /// Makes samples of the code from here on count for `origin`.
    pub(super) fn attribute_to(&mut self, origin: Origin) {
        self.attribute_entry_to(origin, false);
    }

    /// The same where a block or a slow path starts.
    pub(super) fn attribute_entry_to(&mut self, origin: Origin, is_jump_target: bool) {
        if self.is_observed() {
            self.origin = origin;
            self.description.note_origin(self.masm.offset(), origin, is_jump_target);
        }
    }

    /// Lets the VM walk the stack for the ticks since the last check. It changes no register. Every call to native code
    /// that has no frame is followed by one, which puts the time of that call under the current instruction.
    pub(super) fn check_for_samples(&mut self) {
        if !self.is_observed() {
            return;
        }
        let resume = self.masm.label();
        let serve = self.defer(resume, |this| this.masm.call_stub(M::stub(Stub::Sample)));
        let upper_half = Self::vm(layout::VM_POLL + 4);
        self.masm.branch_on_memory(Condition::Overlapping, upper_half, Width::Bits32, Poll::SAMPLE >> 32, serve);
        self.masm.bind(resume);
    }

    /// Counts the call that the current instruction is about to make. It uses `SCRATCH`.
    pub(super) fn count_call(&mut self) {
        let key = (self.origin.function, self.origin.pc);
        if let Some(&counter) = self.request.call_counters.as_ref().and_then(|counters| counters.get(&key)) {
            self.masm.mov(M::SCRATCH, counter);
            self.masm.add_to_memory(Memory::at(M::SCRATCH, 0), Width::Bits64, 1);
        }
    }
}

//! What optimized code owes the heap: allocating, paying for allocations that were optimized away, and the write barrier.
//! Each is a test inline and a helper out of line. None collects: at most it sets a bit in the poll word.

use gibbous_vm::heap::{Cursor, Header, class_of};
use gibbous_vm::value::Tag;

use super::Lowering;
use crate::ir::{Condition, Width};
use crate::layout;
use crate::masm::{IntegerOp, MacroAssembler, Memory, Operand, Register, RegisterSet};
use crate::runtime::Helper;

impl<M: MacroAssembler> Lowering<'_, M> {
    /// Bumps the cursor of the size's class. A cursor holds a whole number of cells, so it meets its end exactly.
    pub(super) fn allocate(&mut self, result: Register, size: u32, live: RegisterSet) {
        let (class, done) = (class_of(size as usize), self.masm.label());
        let refill = self.defer(done, move |this| {
            this.call_helper(Helper::Refill, &[class.into()], live);
            this.masm.mov(result, M::SCRATCH);
        });
        let cursor = layout::VM_CURSORS + (class * size_of::<Cursor>()) as i32;
        let (next, end) = (Self::vm(cursor + layout::CURSOR_NEXT), Self::vm(cursor + layout::CURSOR_END));
        self.masm.mov(result, next);
        self.masm.branch(Condition::Equal, result, end, refill);
        self.masm.integer(IntegerOp::Add, M::SCRATCH, result, size);
        self.masm.store(next, Width::Bits64, M::SCRATCH);
        self.masm.bind(done);
    }

    /// A loop that waits for a collection must get one, even if all of its allocations were optimized away.
    pub(super) fn charge(&mut self, bytes: u32, live: RegisterSet) {
        let done = self.masm.label();
        let overdrawn = self.defer(done, move |this| this.call_helper(Helper::RequestCollection, &[], live));
        self.masm.count_down(Self::vm(layout::VM_BUDGET), Width::Bits64, bytes as i32, overdrawn);
        self.masm.bind(done);
    }

    pub(super) fn charge_at(&mut self, index: Operand, bytes: u32, live: RegisterSet) {
        const PERIOD: u32 = 256;
        let done = self.masm.label();
        let due = self.defer(done, move |this| {
            let overdrawn = this.masm.label();
            this.masm.count_down(Self::vm(layout::VM_BUDGET), Width::Bits64, (bytes * PERIOD) as i32, overdrawn);
            this.masm.jump(done);
            this.masm.bind(overdrawn);
            this.call_helper(Helper::RequestCollection, &[], live);
        });
        self.masm.branch(Condition::Disjoint, index, Operand::Immediate((PERIOD - 1).into()), due);
        self.masm.bind(done);
    }

    /// Tells the collector when a value that it has not marked is stored in an object that it has already scanned.
    pub(super) fn barrier(&mut self, object: Register, tag: Operand, payload: Operand, live: RegisterSet) {
        // A tag that the builder did not know may have become a constant since, as when a phi turns out to be needless.
        if matches!(tag, Operand::Immediate(tag) if tag < Tag::String as u64) {
            return;
        }
        let done = self.masm.label();
        let remember = self.defer(done, move |this| {
            let (masm, target, color) = (&mut this.masm, M::COUNT, M::SCRATCH);
            if !matches!(tag, Operand::Immediate(_)) {
                masm.branch(Condition::Below, tag, Tag::String, done);
            }
            masm.mov(target, payload);
            masm.load(color, Memory::at(target, layout::COLOR), Width::Bits8);
            masm.branch_on_memory(Condition::Overlapping, Self::vm(layout::VM_EPOCH), Width::Bits8, color, done);
            this.call_helper(Helper::Remember, &[object.into(), target.into()], live);
        });
        let color = Memory::at(object, layout::COLOR);
        self.masm.branch_on_memory(Condition::Overlapping, color, Width::Bits8, Header::BLACK, remember);
        self.masm.bind(done);
    }
}

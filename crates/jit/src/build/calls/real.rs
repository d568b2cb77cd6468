//! Real calls, which may run any code: writing out the arguments, counting nested calls, and taking up the results.

use gibbous_bytecode::operation::Register;
use gibbous_vm::call::most_nesting;
use gibbous_vm::deopt::Reason;
use gibbous_vm::frame::LinkKind;

use super::{Call, inlining};
use crate::build::core::state::{OpenList, Slot};
use crate::build::core::tags::Cell;
use crate::build::{Builder, Built};
use crate::ir::{Address, AliasSet, Callee, Condition, Exit, Lua, Op, Region, ValueId, Width};
use crate::layout;
use crate::oracle::{Bet, Referent};

impl Builder<'_> {
    pub fn counted_frames(&self) -> usize {
        self.frames.iter().filter(|frame| frame.link.is_counted()).count()
    }

    /// Exits unless the inlined frames, and `more`, can be counted as nested calls.
    pub fn guard_nesting(&mut self, more: usize) -> Built {
        let needed = self.counted_frames() + more;
        if needed > self.state.checked_nesting {
            let limit = self.count(most_nesting(self.oracle.dialect()) as usize - needed);
            self.check(
                Op::GuardMemory(Address::Vm(layout::VM_NESTING), Width::Bits32, Condition::Below, Region::Runtime),
                &[limit],
                Reason::Nesting,
            );
            self.state.checked_nesting = needed;
        }
        Ok(())
    }

    /// Inlined metamethods do not count as nested calls while they run, yet the error at the limit must come just where
    /// it would in the interpreter. So this exits unless there is room for as many as could be inlined. The count is
    /// the same all through an activation, so the guard is made once, and not again in a loop.
    pub fn guard_room_to_inline(&mut self) -> Built {
        let nesting = self.emit(Op::LoadImmutable(Address::Vm(layout::VM_NESTING), Width::Bits32), &[]);
        let limit = self.count(most_nesting(self.oracle.dialect()) as usize - 2 * (inlining::DEEPEST + 1));
        self.guard(Condition::Below, nesting, limit, Reason::Nesting)
    }

    /// The state while a callee runs, which has the callee's frame on top.
    pub fn exit_during(&mut self, call: Call) -> Exit {
        let snapshot = self.take_snapshot(Some(call.frame(Lua::UNLOADED)));
        Exit {
            snapshot,
            reason: Reason::Call,
            site: self.site().origin,
            may_move: false,
            holds_on_every_path: false,
            seen: None,
        }
    }

    /// Makes a real call.
    pub fn emit_call(&mut self, call: Call, callee: Callee, operand: Option<ValueId>) -> Built {
        self.guard_nesting(call.link.is_counted().into())?;
        let prototype = match operand.and_then(|operand| self.referent(operand)) {
            Some(Referent::Prototype(prototype)) => Some(prototype),
            _ => None,
        };
        let own_writes = self.note_call(call, prototype);
        let writes = own_writes.unwrap_or(AliasSet::ALL);
        if self.root.is_inspected() {
            self.escape_where(|_| true);
        }
        let (callee, operands) = match self.unbox_arguments(call, prototype)? {
            Some(payloads) => (Callee::Own, payloads),
            None => (callee, std::iter::once(self.store_list(call.slot + 1, call.arguments)).chain(operand).collect()),
        };
        // The callee's link will take the place of the function's tag, so only the payload is stored.
        if !self.state.slot(call.slot).is_stored && operand.is_some() {
            let function = self.read(call.slot);
            let function = self.escape(function);
            self.store_over(Cell::stack(call.slot), function, Some(function.tag));
        }
        self.reserve_slots(call.slot + 1 + call.wanted.unwrap_or(0));
        let nesting = self.counted_frames() + usize::from(call.link.is_counted());
        let exit = self.exit_during(call);
        let results = self.append(Op::Call(callee, call.slot as u16, nesting as u8), &operands, Some(exit));
        self.state.slots.truncate(call.slot);
        self.state.slots.resize(call.slot, Slot::DEAD);
        (self.writes, self.state.snapshot, self.state.open) = (self.writes | writes, None, None);
        self.forget(writes);
        match call.wanted {
            None => self.state.open = Some(OpenList { end: call.slot, more: Some(results) }),
            Some(wanted) => {
                // A callee that returns nothing leaves nil in its own slot.
                for index in 1..wanted {
                    let position = self.count(index);
                    self.rarely(Condition::LessOrEqual, results, position, |builder| {
                        builder.store(Cell::stack(call.slot + index), Lua::NIL);
                        Ok(())
                    })?;
                }
                (0..wanted).for_each(|index| self.put(call.slot + index, Slot::STORED));
            }
        }
        let is_own_call = call.link == self.site().link();
        if is_own_call && self.bets_on(Bet::Tags) {
            self.expect_results(call, own_writes.is_some(), results)
        } else {
            Ok(())
        }
    }

    /// Guards that the current instruction's results are like those seen. An exit goes on at the next instruction.
    fn expect_results(&mut self, call: Call, keeps_facts: bool, count: ValueId) -> Built {
        debug_assert_eq!(call.link.kind(), LinkKind::Interpreted);
        let (site, pc) = (call.site, self.pc());
        (self.blamed, self.function_mut().pc) = (Some(site.origin), pc + 1);
        if keeps_facts {
            self.guard_uninterrupted();
        }
        if let Some(expected) = site.only_count()
            && call.wanted.is_none()
        {
            let constant = self.count(expected);
            self.check(Op::Guard(Condition::Equal), &[count, constant], Reason::Results);
            (0..expected).for_each(|index| self.put(call.slot + index, Slot::STORED));
            (self.state.open, self.state.snapshot) = (Some(OpenList::ending_at(call.slot + expected)), None);
        }
        let is_used = self.function().analysis.live(pc + 1).contains(Register(call.slot - self.function().base))
            && self.state.slot(call.slot).is_stored;
        if let Some(tag) = site.result_tags().single()
            && is_used
        {
            self.guard_stored_tag(call.slot, tag, Reason::Results);
        }
        (self.blamed, self.function_mut().pc, self.state.snapshot) = (None, pc, None);
        Ok(())
    }
}

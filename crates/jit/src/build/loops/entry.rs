//! On-stack replacement: entering code in the middle, from an interpreted frame that is about to go round a loop.
//!
//! The frame's registers are all in the stack. Their values now are the best feedback that there is for them, so the
//! entry guards the tags of those that hold numbers, and the values of those that the program uses as constants.

use gibbous_bytecode::operation::{LoopRegisters, Operation, Pc, Register};
use gibbous_vm::deopt::Reason;
use gibbous_vm::value::{Tag, TagSet};

use crate::analysis::{Position, Registers};
use crate::build::Builder;
use crate::build::core::state::Slot;
use crate::oracle::Bet;

impl Builder<'_> {
    /// Takes over the running frame as it takes the jump at `back_edge`, and gives the position that it goes to.
    pub fn enter_loop(&mut self, back_edge: Pc) -> Position {
        let jump = self.root.operation(back_edge);
        let pc = *jump.successors(back_edge).last().expect("a jump has a target");
        let (analysis, site) = (self.function().analysis.clone(), self.site_at(back_edge));
        (self.function_mut().pc, self.blamed) = (pc, Some(site.origin));
        let all = Registers::below(Register(self.root.frame_size()));
        let (live, open) = (analysis.live(pc) & all, analysis.open(pc));
        for register in if self.root.is_stripped() { all } else { live }.iter() {
            let is_volatile = open.contains(register) && self.is_volatile(register);
            self.put(self.slot_of(register), Slot { is_volatile, ..Slot::STORED });
        }
        (open & analysis.captured).iter().for_each(|register| self.state.note_captured(self.slot_of(register)));
        // A loop that is expected to have no closing value may have been started with one.
        let (expected_nil, is_trusted) = (self.closing_values_at(pc) - open, self.oracle.allows(Bet::EntryTags, site));
        let outermost = analysis.loop_around(Position::of(back_edge), Position::of(pc), usize::MAX);
        let literals = self.root.literals_around(outermost) - analysis.assigned_by_closures;
        for register in live.iter() {
            let (running, tag) = (self.oracle.running_value(register), self.oracle.running_value(register).tag());
            if expected_nil.contains(register) {
                self.guard_stored_tag(self.slot_of(register), Tag::Nil, Reason::Type);
            } else if is_trusted && TagSet::NUMBERS.contains(tag) {
                self.guard_stored_tag(self.slot_of(register), tag, Reason::Type);
                if tag == Tag::Integer && literals.contains(register) {
                    let value = self.register(register);
                    self.expect_value(value, running).expect("the value is not known to be another");
                }
            }
        }
        for state in self.numeric_loops_at(pc).into_iter().filter(|state| is_trusted && live.contains(state.step())) {
            let step = self.oracle.running_value(state.step());
            if matches!(step.as_integer(), Some(1 | -1)) {
                let value = self.register(state.step());
                self.expect_value(value, step).expect("the step is not known to be another");
            }
        }
        self.blamed = None;
        let Operation::StepNumericLoop { state, .. } = jump else { return Position::of(pc) };
        let index = self.register(state.index());
        self.set_register(state.variable(), index);
        Position::head(pc - 1)
    }

    /// The registers of the numeric loops that an instruction is in.
    fn numeric_loops_at(&self, pc: Pc) -> Vec<LoopRegisters> {
        let around = self.function().analysis.loops.iter().filter(|found| found.head.is_head_of_for());
        let registers = |start: Pc| match self.root.operation(start) {
            Operation::PrepareNumericLoop { state, exit } if start < pc && pc < exit => Some(state),
            _ => None,
        };
        around.filter_map(|found| registers(found.head.pc())).collect()
    }

    /// The registers of the closing values of the generic loops that an instruction is in.
    fn closing_values_at(&self, pc: Pc) -> Registers {
        let around = self.function().analysis.loops.iter().filter(|found| found.head.is_head_of_for());
        let closing_value = |start: Pc| match self.root.operation(start) {
            Operation::PrepareGenericLoop { state, call } if (start..=call).contains(&pc) => Some(state.closing()),
            _ => None,
        };
        around.filter_map(|found| closing_value(found.head.pc())).collect()
    }
}

//! Jump threading: a path that already knows the outcome of a test does not join the others before it.
//!
//! ```lua
//! local function is_free(row, column) return rows[row] and diagonals[row + column] end
//! if is_free(r, c) then place(r, c) end
//! ```
//!
//! With `is_free` inlined, the path on which `rows[row]` is false would meet the other at the `return`, and the `if` would
//! test the same value again. Instead each path builds the `return` for itself, and goes on to the `if`. There the first is
//! known to skip the body, and only the second needs a branch. Neither instruction appends any code, so nothing is
//! duplicated.

use gibbous_bytecode::operation::{Operation, Pc, Register, Test};
use gibbous_vm::value::Tag;

use crate::analysis::Position;
use crate::build::calls::Call;
use crate::build::{Builder, Built, survive};
use crate::ir::{Condition, ValueId};

impl Builder<'_> {
    /// The register whose truth an instruction tests.
    fn tested_at(&self, pc: Pc) -> Option<Register> {
        match self.function().prototype.operation(pc) {
            Operation::Test { test: Test::Truth(source) | Test::TruthAndSet { source, .. }, .. } => Some(source),
            _ => None,
        }
    }

    /// Whether a call is the current instruction's own, and the next instruction tests its result.
    pub fn is_result_tested(&self, call: Call) -> bool {
        let Operation::Call { function, results: Some(1), .. } = self.operation() else { return false };
        let is_own = call.link == self.site().link() && call.slot == self.slot_of(function);
        self.settings.threading && is_own && self.tested_at(self.pc() + 1) == Some(function)
    }

    fn is_truth_known(&self, register: Register) -> bool {
        let tag = self.state.slot(self.slot_of(register)).value.tag;
        tag != ValueId::NONE && self.decide(Condition::Greater, tag, ValueId::of_tag(Tag::False)).is_some()
    }

    /// Builds the instruction at a position for each waiting path that is better not joined, and leaves the others waiting.
    pub fn thread_paths(&mut self, position: Position) -> Built {
        if !self.settings.threading || position.is_head_of_for() || self.function().pending[&position].len() < 2 {
            return Ok(());
        }
        let (pc, function) = (position.pc(), self.function());
        let returns_to_test =
            matches!(function.prototype.operation(pc), Operation::Return { count: Some(1), closes: false, .. })
                && function.continuation.is_some_and(|index| self.continuations[index].is_tested);
        let tested = self.tested_at(pc);
        if !returns_to_test && tested.is_none() {
            return Ok(());
        }
        for mut edge in self.function_mut().pending.remove(&position).unwrap_or_default() {
            if tested.is_none_or(|register| self.within(&mut edge, |builder| builder.is_truth_known(register))) {
                self.resume(edge);
                survive(self.build_from(position, position))?;
            } else {
                self.function_mut().pending.entry(position).or_default().push(edge);
            }
        }
        Ok(())
    }
}

//! Which of a loop's instructions do the same in every iteration, and which of those would be safe before the loop.
//!
//! An instruction is *invariant* if its operands are, it writes nothing, and the loop writes nothing that it reads.
//! That is not enough to move it. In
//!
//! ```lua
//! for i = 1, n do
//!   if not point then break end
//!   sum = sum + point.x
//! end
//! ```
//!
//! the load of `x` is invariant, but it follows a pointer that only the test and the guards before it have shown to be
//! good. The IR does not say which checks an access relies on. It does promise that an access reads all that its checks
//! read (`ir/effects.rs`), so an invariant access relies on invariant checks alone. That gives a simple rule: once an
//! invariant guard or branch has had to stay in the loop, all that comes after it and [needs
//! checks](crate::ir::Effects) stays too. A check that varies, such as that of an index against a length, holds nothing
//! back.
//!
//! There is one way in which a check that varies could vouch for something that does not. Where paths meet, a value may
//! get a phi for its tag and keep its payload. So such a phi counts as invariant if a payload that it describes is.
//! A payload that is a plain constant, as a boolean's is, does not count: `phis.rs` sees to it that no access uses one.

use crate::ir::{Graph, Loop, LoopTree, Op, Terminator, ValueId};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Verdict {
    Varies,
    /// It is invariant, but stays in the loop.
    Stays,
    /// It is defined before the loop, or will be.
    Outside,
}

/// The result of looking at one loop. Its memory serves for the next.
#[derive(Default)]
pub struct Invariance {
    /// By value. What is not in the loop is `Outside`.
    verdicts: Vec<Verdict>,
    /// The instructions to move to the preheader, in order.
    pub movable: Vec<ValueId>,
    /// The loads that run in every iteration and would be safe in the preheader, but might give something else there.
    /// Sorted.
    pub safe_loads: Vec<ValueId>,
}

impl Invariance {
    fn of_all(&self, values: &[ValueId]) -> Verdict {
        values.iter().map(|value| self.verdicts[value.index()]).min().unwrap_or(Verdict::Outside)
    }

    fn of_phi(&self, graph: &Graph, tree: &LoopTree, found: &Loop, phi: ValueId) -> Verdict {
        // A payload that is a phi of the loop may not have its verdict yet.
        let may_be_invariant = |&payload: &ValueId| match graph[payload].op {
            Op::Constant(_) => false,
            Op::Phi if graph[payload].block == graph[phi].block => false,
            _ => !tree.defines(graph, found, payload) || self.verdicts[payload.index()] != Verdict::Varies,
        };
        if graph[phi].operands.iter().any(may_be_invariant) { Verdict::Stays } else { Verdict::Varies }
    }

    /// Looks at a loop. Unless `may_move`, everything is taken to stay where it is.
    pub fn examine(&mut self, graph: &Graph, tree: &LoopTree, found: &Loop, may_move: bool) {
        self.verdicts.resize(graph.values.len(), Verdict::Outside);
        self.movable.clear();
        self.safe_loads.clear();
        let (mut spine, mut is_held_back) = (found.spine.iter().peekable(), false);
        for &block in &found.blocks {
            let always_runs = spine.next_if_eq(&&block).is_some();
            for &phi in &graph[block].parameters {
                self.verdicts[phi.index()] = self.of_phi(graph, tree, found, phi);
            }
            for &value in &graph[block].instructions {
                let (instruction, operands) = (&graph[value], self.of_all(&graph[value].operands));
                if operands == Verdict::Varies {
                    self.verdicts[value.index()] = Verdict::Varies;
                    continue;
                }
                let effects = instruction.op.effects();
                let is_expected = always_runs || instruction.exit.is_some_and(|exit| exit.holds_on_every_path);
                let is_safe = is_expected && operands == Verdict::Outside && !(effects.needs_checks && is_held_back);
                let verdict = if !effects.writes.is_empty() || effects.reads.overlaps(found.writes) {
                    Verdict::Varies
                } else if may_move && is_safe && instruction.exit.is_none_or(|exit| exit.may_move && !is_held_back) {
                    Verdict::Outside
                } else {
                    Verdict::Stays
                };
                match verdict {
                    Verdict::Outside => self.movable.push(value),
                    _ if is_safe && matches!(instruction.op, Op::Load(..)) => self.safe_loads.push(value),
                    _ => {}
                }
                is_held_back |= verdict == Verdict::Stays && effects.exits;
                self.verdicts[value.index()] = verdict;
            }
            if let Terminator::Branch(_, operands, _) = &graph[block].terminator {
                is_held_back |= self.of_all(operands) != Verdict::Varies;
            }
        }
        self.safe_loads.sort_unstable();
        for &block in &found.blocks {
            let defined = graph[block].parameters.iter().chain(&graph[block].instructions);
            defined.for_each(|value| self.verdicts[value.index()] = Verdict::Outside);
        }
    }
}

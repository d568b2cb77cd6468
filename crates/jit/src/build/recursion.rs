//! Functions whose only real calls are to themselves. Such a call can change only what this very code changes, so
//! everything else that is known of the heap outlasts it.
//!
//! That holds only while the code keeps running. The VM counts each time that anything else gets a turn, and a call
//! across which the count has changed exits as soon as it returns.

use gibbous_bytecode::OpCode;
use gibbous_vm::deopt::Reason;
use gibbous_vm::frame::Link;
use gibbous_vm::heap::Gc;
use gibbous_vm::object::Prototype;

use super::Builder;
use super::calls::Call;
use super::facts::Effects;
use crate::ir::{Address, Condition, Op, Terminator, ValueId, Width};
use crate::layout;

/// With fewer facts to keep across a call, checking the count costs as much as learning them again.
const FEWEST_FACTS: usize = 5;

/// What one attempt at building a function assumes of its calls to itself.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Assumption {
    /// Nothing, this being the first attempt.
    NoneYet,
    Effects(Effects),
    /// Nothing, for good.
    None,
}

pub(super) struct Recursion {
    assumption: Assumption,
    /// The VM's count of interruptions as the activation started.
    interruptions: ValueId,
    /// What the code may change, apart from by its calls.
    pub effects: Effects,
    runs_other_code: bool,
    would_gain: bool,
}

impl Recursion {
    pub fn new(assumption: Assumption) -> Recursion {
        let (interruptions, effects) = (ValueId::NONE, Effects::NONE);
        Recursion { assumption, interruptions, effects, runs_other_code: false, would_gain: false }
    }

    /// The most that any part of the code is expected to change.
    pub fn widest_effects(&self) -> Effects {
        if let Assumption::Effects(effects) = self.assumption { effects } else { Effects::ALL }
    }
}

impl Builder<'_> {
    pub(super) fn start_counting_interruptions(&mut self) {
        if let Assumption::Effects(_) = self.recursion.assumption {
            self.recursion.interruptions = self.emit(Op::Load(Address::Vm(layout::VM_INTERRUPTIONS), Width::Word), &[]);
        }
    }

    /// Whether a call to this prototype is worth telling from others though it is not inlined.
    pub(super) fn may_recur_into(&self, callee: Gc<Prototype>) -> bool {
        callee == self.root && self.recursion.assumption != Assumption::None && !self.recursion.runs_other_code
    }

    /// Notes a real call, and gives its effects if they are assumed to be those of this code.
    pub(super) fn note_call(&mut self, call: Call, callee: Option<Gc<Prototype>>) -> Option<Effects> {
        let site = self.site();
        let is_plain = site.op == OpCode::Call && call.link == Link::interpreted(site) && self.failures() == 0;
        if !is_plain || callee != Some(self.root) {
            self.recursion.runs_other_code = true;
            return None;
        }
        self.recursion.would_gain |= self.state.facts.iter().count() >= FEWEST_FACTS;
        if let Assumption::Effects(effects) = self.recursion.assumption { Some(effects) } else { None }
    }

    /// After such a call, with its results in place.
    pub(super) fn guard_uninterrupted(&mut self) {
        let guard = Op::GuardMemory(Address::Vm(layout::VM_INTERRUPTIONS), Width::Word, Condition::Equal);
        self.check(guard, &[self.recursion.interruptions], Reason::Interrupted);
    }

    /// What to assume in another attempt, if this one has assumed too much or too little.
    pub(super) fn better_assumption(&self) -> Option<Assumption> {
        let (graph, recursion) = (self.graph(), &self.recursion);
        // Allocating brings on collections, each of which is an interruption.
        let is_disturbed = || {
            graph.order.iter().any(|&block| {
                matches!(graph[block].terminator, Terminator::TailCall(_))
                    || graph[block]
                        .instructions
                        .iter()
                        .any(|&value| matches!(graph[value].op, Op::Allocate(_) | Op::Charge(_)))
            })
        };
        match recursion.assumption {
            Assumption::NoneYet if recursion.would_gain && !recursion.runs_other_code && !is_disturbed() => {
                Some(Assumption::Effects(recursion.effects))
            }
            Assumption::Effects(assumed)
                if recursion.runs_other_code || !assumed.contains(recursion.effects) || is_disturbed() =>
            {
                Some(Assumption::None)
            }
            _ => None,
        }
    }
}

//! Functions that call themselves. Their code has a second entry, which takes unboxed arguments in registers.
//!
//! If those are its only real calls, they can change only what this very code changes, so everything else that is known
//! of the heap outlasts them. That holds only while the code keeps running. The VM counts each time that anything else gets a turn, and a call
//! across which the count has changed exits as soon as it returns.

use gibbous_bytecode::OpCode;
use gibbous_vm::cache::Target;
use gibbous_vm::deopt::Reason;
use gibbous_vm::frame::Link;
use gibbous_vm::heap::Gc;
use gibbous_vm::object::Prototype;

use super::calls::Call;
use super::state::Slot;
use super::{Builder, Built};
use crate::ir::{Address, AliasSet, Condition, Lua, Op, OwnEntry, Region, Terminator, ValueId, Width};
use crate::layout;

/// With fewer facts to keep across a call, checking the count costs as much as learning them again.
const FEWEST_FACTS: usize = 5;

/// Any further parameters are passed in the stack.
const MOST_UNBOXED: usize = 6;

/// What one attempt at building a function assumes of its calls to itself.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Assumption {
    /// Nothing, this being the first attempt.
    NoneYet,
    Effects(AliasSet),
    /// Nothing, for good.
    None,
}

pub(super) struct Recursion {
    assumption: Assumption,
    /// The VM's count of interruptions as the activation started.
    interruptions: ValueId,
    /// What the code may change, apart from by its calls.
    pub effects: AliasSet,
    runs_other_code: bool,
    would_gain: bool,
}

impl Recursion {
    pub fn new(assumption: Assumption) -> Recursion {
        let (interruptions, effects) = (ValueId::NONE, AliasSet::NONE);
        Recursion { assumption, interruptions, effects, runs_other_code: false, would_gain: false }
    }

    /// The most that any part of the code is expected to change.
    pub fn widest_effects(&self) -> AliasSet {
        if let Assumption::Effects(effects) = self.assumption { effects } else { AliasSet::ALL }
    }
}

impl Builder<'_> {
    /// Starts the function's body, once the tags of its parameters have been checked.
    pub(super) fn prepare_for_recursion(&mut self) {
        let root = self.root;
        let is_root = |target: &Target| match *target {
            Target::Closure(closure) => closure.prototype == root,
            Target::Prototype(prototype) => prototype == root,
            _ => false,
        };
        let calls = root.sites.iter().filter(|site| site.op == OpCode::Call).filter_map(|site| site.cache.as_deref());
        if self.settings.recursion && !root.is_vararg && calls.flat_map(|cache| &cache.targets).any(is_root) {
            self.add_own_entry();
        }
        if let Assumption::Effects(_) = self.recursion.assumption {
            self.recursion.interruptions =
                self.emit(Op::Load(Address::Vm(layout::VM_INTERRUPTIONS), Width::Bits64, Region::Runtime), &[]);
        }
    }

    fn add_own_entry(&mut self) {
        let tag_of =
            |slot: usize| Some((slot, self.state.slot(slot).value.known_tag().filter(|tag| tag.has_payload())?));
        let unboxed: Vec<_> = (1..=self.root.parameter_tags.len()).filter_map(tag_of).take(MOST_UNBOXED).collect();
        let payloads: Vec<_> = unboxed.iter().map(|&(slot, _)| self.read(slot).payload).collect();
        let block = self.new_block(&[self.block], false);
        self.terminate(Terminator::Jump(block, payloads.clone()));
        self.unit.graph.order.push(block);
        self.block = block;
        // Nothing is known of the others on this way in.
        (1..=self.root.parameter_tags.len()).for_each(|slot| self.put(slot, Slot::STORED));
        for (&(slot, tag), payload) in unboxed.iter().zip(payloads) {
            let parameter = self.new_parameter(block, self.graph().class(payload));
            self.put(slot, Slot::holding(Lua::new(tag, parameter)));
        }
        self.unit.graph.own_entry = Some(OwnEntry { block, unboxed });
    }

    /// The payloads that a call to `callee` passes in registers, if it can take the second entry. Stores the other
    /// arguments.
    pub(super) fn unbox_arguments(&mut self, call: Call, callee: Option<Gc<Prototype>>) -> Built<Option<Vec<ValueId>>> {
        let parameters = self.root.parameter_tags.len();
        let is_own = callee == Some(self.root) && call.count() >= Some(parameters);
        let Some(unboxed) = self.graph().own_entry.as_ref().filter(|_| is_own).map(|entry| entry.unboxed.clone())
        else {
            return Ok(None);
        };
        // A tail call has moved its arguments, after which no exit may follow.
        let may_guard =
            self.failures() == 0 && self.site().op == OpCode::Call && call.link == Link::interpreted(self.site());
        let values: Vec<_> = unboxed.iter().map(|&(slot, _)| self.read(call.slot + slot)).collect();
        if !values.iter().zip(&unboxed).all(|(&value, &(_, tag))| value.is(tag) || may_guard && self.may_be(value, tag))
        {
            return Ok(None);
        }
        let mut payloads = Vec::new();
        for (&(_, tag), value) in unboxed.iter().zip(values) {
            let value = self.expect_tag(value, tag)?;
            payloads.push(self.escape(value).payload);
        }
        let boxed = (1..=parameters).filter(|&slot| unboxed.iter().all(|own| own.0 != slot));
        boxed.for_each(|slot| self.store_slot(call.slot + slot));
        Ok(Some(payloads))
    }

    /// Whether a call to this prototype is worth telling from others though it is not inlined.
    pub(super) fn may_recur_into(&self, callee: Gc<Prototype>) -> bool {
        callee == self.root && self.graph().own_entry.is_some()
    }

    /// Notes a real call, and gives its effects if they are assumed to be those of this code.
    pub(super) fn note_call(&mut self, call: Call, callee: Option<Gc<Prototype>>) -> Option<AliasSet> {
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
        let guard =
            Op::GuardMemory(Address::Vm(layout::VM_INTERRUPTIONS), Width::Bits64, Condition::Equal, Region::Runtime);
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

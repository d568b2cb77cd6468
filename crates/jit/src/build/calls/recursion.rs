//! Functions that call themselves.
//!
//! ```lua
//! local function depth(node)
//!   if node == 0 then return 0 end
//!   return 1 + math.max(depth(left[node]), depth(right[node]))
//! end
//! ```
//!
//! Their code has a second entry, which takes unboxed arguments in registers and checks no tags.
//!
//! A real call normally makes the builder forget all that it knows of the heap. But if a function's only real calls are
//! to itself, they can change only what this very code changes. Here that is nothing, so what was learned of `left` and
//! `right` outlasts the first call. The builder finds that out in a first attempt, and relies on it in a second.
//!
//! It holds only while nothing but this code runs. A deeper activation may exit to the interpreter, or collect garbage.
//! The VM counts each such *interruption*, and a call across which the count has changed exits as soon as it returns.

use gibbous_bytecode::operation::Operation;
use gibbous_vm::deopt::Reason;

use super::Call;
use crate::build::core::state::Slot;
use crate::build::{Builder, Built};
use crate::ir::{Address, AliasSet, Condition, Lua, Op, OwnEntry, Region, Terminator, ValueId, Width};
use crate::layout;
use crate::oracle::{Bet, Prototype};

/// With fewer facts to keep across a call, checking the count costs as much as learning them again.
const FEWEST_FACTS: usize = 5;

/// Any further parameters are passed in the stack.
const MOST_UNBOXED: usize = 6;

/// What one attempt at building a function assumes of its calls to itself.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Assumption {
    /// Nothing, this being the first attempt.
    NoneYet,
    /// That they write only these classes.
    Writes(AliasSet),
    /// Nothing, for good.
    None,
}

pub struct Recursion {
    assumption: Assumption,
    /// The VM's count of interruptions as the activation started.
    interruptions: ValueId,
    /// What the code may change, apart from by its calls.
    pub writes: AliasSet,
    runs_other_code: bool,
    would_gain: bool,
}

impl Recursion {
    pub fn new(assumption: Assumption) -> Recursion {
        let (interruptions, writes) = (ValueId::NONE, AliasSet::NONE);
        Recursion { assumption, interruptions, writes, runs_other_code: false, would_gain: false }
    }

    /// The most that any part of the code is expected to change.
    pub fn widest_writes(&self) -> AliasSet {
        if let Assumption::Writes(writes) = self.assumption { writes } else { AliasSet::ALL }
    }
}

impl Builder<'_> {
    /// Starts the function's body, once the tags of its parameters have been checked.
    pub fn prepare_for_recursion(&mut self) {
        if self.settings.recursion && !self.root.is_vararg() && self.root.has_called_itself() {
            self.add_own_entry();
        }
        if let Assumption::Writes(_) = self.recursion.assumption {
            self.recursion.interruptions =
                self.emit(Op::Load(Address::Vm(layout::VM_INTERRUPTIONS), Width::Bits64, Region::Runtime), &[]);
        }
    }

    fn add_own_entry(&mut self) {
        let tag_of =
            |slot: usize| Some((slot, self.state.slot(slot).value.known_tag().filter(|tag| tag.has_payload())?));
        let unboxed: Vec<_> = (1..=self.root.parameter_count()).filter_map(tag_of).take(MOST_UNBOXED).collect();
        let payloads: Vec<_> = unboxed.iter().map(|&(slot, _)| self.read(slot).payload).collect();
        let block = self.new_block(&[self.block], false);
        self.terminate(Terminator::Jump(block, payloads.clone()));
        self.graph.order.push(block);
        self.block = block;
        // A call by this entry skips the guards above, so the tags of the parameters that stay in the stack are
        // unknown.
        (1..=self.root.parameter_count()).for_each(|slot| self.put(slot, Slot::STORED));
        for (&(slot, tag), payload) in unboxed.iter().zip(payloads) {
            let parameter = self.new_parameter(block, self.graph.class(payload));
            self.put(slot, Slot::holding(Lua::new(tag, parameter)));
        }
        self.graph.own_entry = Some(OwnEntry { block, unboxed });
    }

    /// Whether the current instruction makes this call just as the source has it, and may bet on its arguments.
    fn is_plain_call(&self, call: Call) -> bool {
        let is_own = matches!(self.operation(), Operation::Call { .. }) && call.link == self.site().link();
        is_own && self.bets_on(Bet::PlainRecursion)
    }

    /// The payloads that a call to `callee` passes in registers, if it can take the second entry. Stores the other
    /// arguments.
    pub fn unbox_arguments(&mut self, call: Call, callee: Option<Prototype>) -> Built<Option<Vec<ValueId>>> {
        let parameters = self.root.parameter_count();
        let is_own = callee == Some(self.root) && call.count() >= Some(parameters);
        let unboxed = match &self.graph.own_entry {
            Some(entry) if is_own => entry.unboxed.clone(),
            _ => return Ok(None),
        };
        // A tail call has moved its arguments, after which no exit may follow.
        let may_guard = self.is_plain_call(call);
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
    pub fn may_recur_into(&self, callee: Prototype) -> bool {
        callee == self.root && self.graph.own_entry.is_some()
    }

    /// Notes a real call, and gives what it writes if that is assumed to be only what this code writes.
    pub fn note_call(&mut self, call: Call, callee: Option<Prototype>) -> Option<AliasSet> {
        if !self.is_plain_call(call) || callee != Some(self.root) {
            self.recursion.runs_other_code = true;
            return None;
        }
        self.recursion.would_gain |= self.state.facts.iter().count() >= FEWEST_FACTS;
        if let Assumption::Writes(writes) = self.recursion.assumption { Some(writes) } else { None }
    }

    /// After such a call, with its results in place.
    pub fn guard_uninterrupted(&mut self) {
        let guard =
            Op::GuardMemory(Address::Vm(layout::VM_INTERRUPTIONS), Width::Bits64, Condition::Equal, Region::Runtime);
        self.check(guard, &[self.recursion.interruptions], Reason::Interrupted);
    }

    /// What to assume in another attempt, if this one has assumed too much or too little.
    pub fn better_assumption(&self) -> Option<Assumption> {
        let (graph, recursion) = (&self.graph, &self.recursion);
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
                Some(Assumption::Writes(recursion.writes))
            }
            Assumption::Writes(assumed)
                if recursion.runs_other_code || !assumed.contains(recursion.writes) || is_disturbed() =>
            {
                Some(Assumption::None)
            }
            _ => None,
        }
    }
}

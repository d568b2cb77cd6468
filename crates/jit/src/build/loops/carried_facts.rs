//! Numbers in the heap that a loop both reads and writes, and that go round it in registers.
//!
//! ```lua
//! for i = 1, n do seed = seed * 16807 % 2147483647 out[i] = seed end  -- seed is an upvalue
//! ```
//!
//! Each iteration still stores `seed`, so an exit has nothing to put right. But the next need not wait to load it again, nor
//! check its tag. The fact about it becomes a parameter of the header, as a register's value does.

use gibbous_vm::value::Tag;

use crate::build::Builder;
use crate::build::core::facts::Fact;
use crate::ir::{AliasSet, Lua, ValueId};

/// More would take registers from the loop's own variables.
const MOST_CARRIED: usize = 4;

impl Builder<'_> {
    /// The facts that a peeled iteration has left, and that the loop would otherwise forget. Its values are numbered from
    /// `first_value`.
    pub(super) fn facts_to_carry(&self, writes: AliasSet, first_value: usize) -> Vec<(Fact, Lua)> {
        let facts = &self.state.facts;
        // An object that the iteration has found for itself is likely to be another in the next.
        let stays = |object: ValueId| {
            let is_kept = |(fact, value): (Fact, Lua)| {
                let owner = if let Fact::Field(owner, _) | Fact::Variable(owner) = fact { Some(owner) } else { None };
                let has_fixed_place = match owner {
                    Some(owner) => owner.index() < first_value || !self.graph.is_computed(owner),
                    None => matches!(fact, Fact::Upvalue(..)),
                };
                value.payload == object && has_fixed_place && !fact.class().overlaps(writes)
            };
            let is_in_stack = self.state.slots.iter().any(|slot| slot.is_stored && slot.value.payload == object);
            object.index() < first_value || !self.graph.is_computed(object) || is_in_stack || facts.iter().any(is_kept)
        };
        let is_wanted = |&(fact, value): &(Fact, Lua)| {
            let (Fact::Variable(object) | Fact::Field(object, _)) = fact else { return false };
            (value.is(Tag::Integer) || value.is(Tag::Float)) && fact.class().overlaps(writes) && stays(object)
        };
        facts.iter().filter(is_wanted).take(MOST_CARRIED).collect()
    }

    /// What each has become at the back edge. None if one is no longer known, or has another tag.
    pub(super) fn facts_at_back_edge(&self, carried: &[(Fact, Lua)]) -> Option<Vec<Lua>> {
        carried.iter().map(|&(fact, first)| self.state.facts.get(fact).filter(|last| last.tag == first.tag)).collect()
    }
}

//! Lists that count from 0. Their key 0 is not in the array part, but in the first shaped slot.
//!
//! A site that has met that slot goes there when its key fails the bounds check, with guards and no call. Most such sites
//! need not even that. In
//!
//! ```lua
//! for i = 0, n - 1 do sum = sum + t[i] end
//! ```
//!
//! the peeled iteration has the constant key 0, and the loop proper is built as for any list, so its checks can go.

use gibbous_vm::deopt::Reason;
use gibbous_vm::table::ShapeId;
use gibbous_vm::value::TagSet;

use crate::build::core::facts::Fact;
use crate::build::core::join::Edge;
use crate::build::core::member;
use crate::build::core::tags::Cell;
use crate::build::{Builder, Built};
use crate::ir::{AliasSet, Condition, Lua, Op, Region, ValueId};
use crate::oracle::Bet;

/// How many additions may lie between an index and a key.
const DEEPEST_SUM: usize = 3;

impl Builder<'_> {
    /// Whether the code has to be ready for this integer key to be in a table's slot for 0.
    pub fn expects_zero(&self, key: ValueId) -> bool {
        self.site().has_met_zero_slot()
            && self.known_integer(key).is_none_or(|key| key == 0)
            && !(self.rises_after_first_iteration(key, DEEPEST_SUM) && self.bets_on(Bet::ZeroComesFirst))
    }

    fn rises_after_first_iteration(&self, value: ValueId, depth: usize) -> bool {
        let (op, operands) = (self.graph[value].op, &self.graph[value].operands);
        let rises = |&operand: &ValueId| self.rises_after_first_iteration(operand, depth - 1);
        self.later_indices.contains(&value) || op == Op::Add && depth > 0 && operands.iter().any(rises)
    }

    /// The path on which a key is in the array part, and the one on which it may be 0.
    fn split_on_bounds_or_zero(&mut self, table: ValueId, key: ValueId) -> [Option<Edge>; 2] {
        if self.known_integer(key) == Some(0) {
            return [None, Some(self.suspend())];
        }
        let [within, beyond] = self.split_on_bounds(table, key);
        [within, self.cold(beyond)]
    }

    /// Exits unless the key is 0, and the table has a slot for it.
    fn zero_slot(&mut self, table: ValueId, key: ValueId) -> Built<Cell> {
        self.guard(Condition::Equal, key, ValueId::ZERO, Reason::Bounds)?;
        let flag = self.count(member::ZERO_SLOT.into());
        self.guard_member(table, member::SHAPE_FLAGS, Condition::Overlapping, flag, Reason::Shape);
        Ok(Cell::Slot(self.recall(Fact::Slots(table)), 0, Region::Entry))
    }

    /// Exits if the table may have a value for an integer below 1.
    pub fn guard_lacks_low_keys(&mut self, table: ValueId) -> Built {
        let (index_bits, flag) = (self.count(!ShapeId::WATCHED as usize), self.count(member::ZERO_SLOT.into()));
        self.guard_member(table, member::SHAPE, Condition::Overlapping, index_bits, Reason::Shape);
        self.guard_member(table, member::SHAPE_FLAGS, Condition::Disjoint, flag, Reason::Shape);
        Ok(())
    }

    /// A table's own value, at a site that has always found one in the array part or in the slot for 0.
    pub fn element_or_zero(&mut self, object: Lua, key: Lua, expected: TagSet) -> Built<Lua> {
        if let Some(value) = self.virtual_element(object, key) {
            return Ok(value);
        }
        let (table, key) = (self.escape(object).payload, key.payload);
        let facts = &self.state.facts;
        if let Some(value) = facts.get(Fact::ElementOrZero(table, key)).or(facts.get(Fact::Element(table, key))) {
            return Ok(value);
        }
        let in_array = |builder: &mut Self| {
            let cell = builder.element(table, key);
            builder.load_expecting(cell, expected)
        };
        let at_zero = |builder: &mut Self| {
            let cell = builder.zero_slot(table, key)?;
            builder.load_expecting(cell, expected)
        };
        let split = self.split_on_bounds_or_zero(table, key);
        let value = self.choose(split, in_array, at_zero)?;
        self.learn(Fact::ElementOrZero(table, key), value);
        Ok(value)
    }

    /// Stores a value other than nil, at a site that has used no dictionary.
    pub fn set_element_or_zero(&mut self, table: Lua, key: Lua, value: Lua) -> Built {
        let (address, index) = (table.payload, key.payload);
        let at_zero = |builder: &mut Self| {
            let cell = builder.zero_slot(address, index)?;
            builder.store_if_plain(table, cell, value, |builder| builder.set_by_helper(table, key, value))?;
            builder.forget_zero(address);
            Ok(())
        };
        let beyond = |builder: &mut Self| {
            if !builder.site().has_missed() {
                return at_zero(builder);
            }
            // The table may have yet to get its slot.
            let by_search = |builder: &mut Self| builder.store_hashed(table, key, value);
            let [zero, other] = builder.split(Condition::Equal, index, ValueId::ZERO);
            let split = [builder.cold(zero), other];
            builder.either(split, by_search, |builder| builder.store_beyond_array(table, key, value))
        };
        let split = match self.site().has_grown() {
            true => self.split_on_bounds(address, index),
            false => self.split_on_bounds_or_zero(address, index),
        };
        self.either(split, |builder| builder.store_checked_element(table, index, value), beyond)?;
        if !self.site().has_missed() {
            self.learn(Fact::ElementOrZero(address, index), value);
        }
        Ok(())
    }

    /// After a store outside the array part, under a key that may be 0.
    pub fn forget_zero(&mut self, table: ValueId) {
        self.clobber_where(
            AliasSet::ENTRIES,
            |builder, fact| matches!(fact, Fact::ElementOrZero(other, _) if builder.may_be_same(other, table)),
        );
    }
}

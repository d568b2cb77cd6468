//! One step of a loop over `next`, in the order and with the positions of `table/traverse.rs` in the VM.
//!
//! ```lua
//! for key, value in pairs(t) do ... end
//! ```
//!
//! Two cases are built inline: the very next element of the array part has a value, or the very next entry of a dictionary
//! has. Every other path has *missed*: at a hole, a removed entry or the end, and in a shaped or a weak table. Those paths
//! join, and call [`Helper::Advance`] with the position that the step started from.

use gibbous_bytecode::dialect::TableRules;
use gibbous_bytecode::operation::LoopRegisters;
use gibbous_vm::deopt::Reason;
use gibbous_vm::frame::UNKNOWN_POSITION;
use gibbous_vm::table::{AFTER_ZERO, AMONG_FIELDS, ShapeId};
use gibbous_vm::value::Tag;

use super::generic_for::Steps;
use crate::build::calls::Call;
use crate::build::core::facts::Fact;
use crate::build::core::join::{Edge, Join};
use crate::build::core::member;
use crate::build::core::tags::Cell;
use crate::build::{Builder, Built, survive};
use crate::ir::{Class, Condition, Lua, Op, Region, ValueId};
use crate::layout;
use crate::oracle::Bet;
use crate::runtime::Helper;

/// The loop, the call of `next` that its step stands for, and the table.
#[derive(Clone, Copy)]
struct Traversal {
    state: LoopRegisters,
    call: Call,
    table: ValueId,
}

/// The paths of a step that have found a key, and those that are left to the helper.
#[derive(Default)]
struct Paths {
    found: Join,
    missed: Join,
}

impl Builder<'_> {
    pub(super) fn step_pairs(
        &mut self,
        state: LoopRegisters,
        call: Call,
        table: ValueId,
        kept: ValueId,
        steps: &mut Steps,
    ) -> Built {
        let (traversal, mut paths) = (Traversal { state, call, table }, Paths::default());
        let start = self.find_position(traversal, kept)?;
        let mut position = start;
        if self.leads_with_zero() {
            self.leave_zero_to_helper(table, position, &mut paths.missed)?;
            let others = self.integer(!AFTER_ZERO as i64);
            position = self.emit(Op::And, &[position, others]);
        }
        let (next, length) = (self.add(position, 1), self.recall(Fact::ArrayLength(table)));
        let [in_array, beyond] = self.split(Condition::Below, position, length);
        match in_array {
            Some(edge) if call.site.result_tags().contains(Tag::Integer) => {
                self.resume(edge);
                self.step_to_element(traversal, next, &mut paths)?;
            }
            edge => paths.missed.extend(edge),
        }
        if let Some(edge) = beyond {
            self.resume(edge);
            self.step_to_entry(traversal, position, &mut paths)?;
        }
        if survive(self.join(paths.missed))?.is_some() {
            self.step_by_helper(traversal, start, &mut paths.found, &mut steps.over)?;
        }
        steps.onward.append(&mut paths.found);
        Ok(())
    }

    /// Whether key 0 comes before the array part.
    fn leads_with_zero(&self) -> bool {
        self.table_rules() == TableRules::LuaJit
    }

    /// The position that the loop has `kept`. If it has lost that, the position of its last key.
    fn find_position(&mut self, Traversal { state, table, .. }: Traversal, kept: ValueId) -> Built<ValueId> {
        let unknown = self.bits(UNKNOWN_POSITION, Class::Word);
        if !state.is_exposed() && self.bets_on(Bet::PositionIsKept) {
            self.guard(Condition::NotEqual, kept, unknown, Reason::Declined)?;
            return Ok(kept);
        }
        let [lost, known] = self.split(Condition::Equal, kept, unknown);
        let find = |builder: &mut Self| {
            let control = builder.register(state.control());
            let arguments = builder.arguments(&[table], &[control]);
            Ok(Lua::new(Tag::Integer, builder.ask(Helper::PositionAfter, &arguments)?))
        };
        let lost = if state.is_exposed() { lost } else { self.cold(lost) };
        Ok(self.choose([lost, known], find, |_| Ok(Lua::new(Tag::Integer, kept)))?.payload)
    }

    /// Ends a step that has found a key.
    fn give_pair(&mut self, traversal: Traversal, key: Lua, value: Lua, position: ValueId) -> Built {
        self.set_register(traversal.state.closing(), Lua::new(Tag::Nil, position));
        self.give(traversal.call, &[key, value])
    }

    /// `key` is in the array part, where a key is its own position.
    fn step_to_element(&mut self, traversal: Traversal, key: ValueId, paths: &mut Paths) -> Built {
        let cell = self.element(traversal.table, key);
        let tag = self.load_tag(cell);
        let [absent, present] = self.split(Condition::Equal, tag, ValueId::ZERO);
        paths.missed.extend(absent);
        self.arm(present, &mut paths.found, |builder| {
            let value = builder.load_checked(cell, tag, traversal.call.site.second_result_tags())?;
            builder.give_pair(traversal, Lua::new(Tag::Integer, key), value, key)
        })
    }

    /// Goes to the entry before the one at `position`, or from the end of the array part to the newest entry.
    fn step_to_entry(&mut self, traversal: Traversal, position: ValueId, paths: &mut Paths) -> Built {
        let (table, site, Paths { found, missed }) = (traversal.table, traversal.call.site, paths);
        let (among_fields, entries) = (self.count(AMONG_FIELDS), self.load_member(table, member::ENTRY_COUNT));
        // For a position in the array part this is more than any table has, so all the entries are unvisited.
        let unvisited = self.emit(Op::Xor, &[position, among_fields]);
        let unvisited = self.emit(Op::Minimum, &[unvisited, entries]);
        let [mut in_dictionary, elsewhere] = self.split(Condition::NotEqual, unvisited, ValueId::ZERO);
        missed.extend(elsewhere);
        if let Some(edge) = in_dictionary.take() {
            self.resume(edge);
            let [plain, hiding] = self.split_on_hiding(table);
            missed.extend(hiding);
            in_dictionary = plain;
        }
        let Some(edge) = self.unless_weak(in_dictionary, table, missed) else { return Ok(()) };
        self.resume(edge);
        let (index, next) = (self.add(unvisited, -1), self.add(unvisited, AMONG_FIELDS as i64 - 1));
        let (first, size) = (self.recall(Fact::Slots(table)), self.integer(layout::ENTRY.into()));
        let offset = self.emit(Op::Multiply, &[index, size]);
        let entry = self.emit(Op::Add, &[first, offset]);
        let cell = Cell::Slot(entry, 0, Region::AnyEntry);
        let tag = self.load_tag(cell);
        let [absent, present] = self.split(Condition::Equal, tag, ValueId::ZERO);
        missed.extend(absent);
        self.arm(present, found, |builder| {
            if builder.leads_with_zero() {
                // Key 0 has come already.
                let bits = builder.load_member(entry, member::ENTRY_KEY);
                builder.go_on_if(Condition::NotEqual, bits, ValueId::ZERO, missed)?;
            }
            let key = builder.key_of_entry(traversal, entry)?;
            let value = builder.load_checked(cell, tag, site.second_result_tags())?;
            builder.give_pair(traversal, key, value, next)
        })
    }

    fn key_of_entry(&mut self, traversal: Traversal, entry: ValueId) -> Built<Lua> {
        let mut key = Lua {
            tag: self.load_member(entry, member::SLOT_KEY_TAG),
            payload: self.load_member(entry, member::ENTRY_KEY),
        };
        if self.bets_on(Bet::IteratedTags) {
            key = self.speculate(key, traversal.call.site.result_tags())?;
        }
        // A table holds every whole key as an integer, however large.
        if self.has_only_doubles() && self.may_be(key, Tag::Integer) {
            let split = self.split_on_tag(key, Tag::Integer);
            let check = |builder: &mut Self| {
                builder.guard_fits(key.payload);
                Ok(())
            };
            self.either(split, check, |_| Ok(()))?;
        }
        Ok(key)
    }

    /// The helper leaves the key and the value in the slots of the call's results.
    fn step_by_helper(&mut self, traversal: Traversal, start: ValueId, found: &mut Join, over: &mut Join) -> Built {
        let Call { site, slot, .. } = traversal.call;
        self.reserve_slots(slot + 2);
        let results = self.stack_address(slot);
        let position = self.advance(traversal.table, start, results);
        let [ended, onward] = self.split(Condition::Equal, position, ValueId::ZERO);
        over.extend(ended);
        self.arm(onward, found, |builder| {
            let [key_tag, tag] = [0, 1].map(|index| builder.load_tag(Cell::stack(slot + index)));
            let key = builder.load_checked(Cell::stack(slot), key_tag, site.result_tags())?;
            let value = builder.load_checked(Cell::stack(slot + 1), tag, site.second_result_tags())?;
            builder.give_pair(traversal, key, value, position)
        })
    }

    pub fn advance(&mut self, table: ValueId, position: ValueId, results: ValueId) -> ValueId {
        self.emit(Op::Helper(Helper::Advance), &[table, position, results])
    }

    /// Sends a weak table the slow way, since it may have dead keys that the collector has yet to remove.
    fn unless_weak(&mut self, edge: Option<Edge>, table: ValueId, missed: &mut Join) -> Option<Edge> {
        self.resume(edge?);
        let (flags, weak) = (self.load_member(table, member::FLAGS), self.integer(member::WEAK_TABLE.into()));
        let [weak, strong] = self.split(Condition::Overlapping, flags, weak);
        missed.extend(weak);
        strong
    }

    /// Where key 0 comes first, sends the first step the slow way if the table may have that key.
    fn leave_zero_to_helper(&mut self, table: ValueId, position: ValueId, missed: &mut Join) -> Built {
        let is_first = self.split(Condition::Equal, position, ValueId::ZERO);
        let first = |builder: &mut Self| {
            let (flags, zero) =
                (builder.load_member(table, member::SHAPE_FLAGS), builder.count(member::ZERO_SLOT.into()));
            builder.go_on_if(Condition::Disjoint, flags, zero, missed)?;
            let (shape, index_bits) =
                (builder.load_member(table, member::SHAPE), builder.count(!ShapeId::WATCHED as usize));
            builder.go_on_if(Condition::Overlapping, shape, index_bits, missed)
        };
        self.either(is_first, first, |_| Ok(()))
    }
}

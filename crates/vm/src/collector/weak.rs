//! Weak tables.
//!
//! One is visited when all else that is gray has been scanned, a few slots at a time. That marks what it holds strongly,
//! and notes the slots whose weak key or value is unmarked so far. Only these *doubts* are looked at again: what is
//! stored later passes the write barrier, and a table whose slots are rearranged is visited afresh.
//!
//! Dead values go at the moment that marking ends, since the program could read any of them. A dead key can be reached
//! only by a traversal, so those go in steps, and traversals go through [`Vm::advance`].

use std::ops::Range;

use gibbous_bytecode::until_zero;

use super::Phase;
use super::ephemerons::Waiting;
use crate::cache::Subject;
use crate::heap::{Gc, Header};
use crate::semantics::Event;
use crate::slot::{Slot, SlotPtr};
use crate::state::Vm;
use crate::table::Table;
use crate::value::{Tag, Value};

const GROUP: usize = u64::BITS as usize;
/// What it costs to look at a slot, whose key or value is likely to miss the cache.
const SLOT_WORK: usize = 32;
/// Lists with room for more are not kept from one collection to the next.
const MOST_KEPT: usize = 256;
/// With more groups than this waiting, a table whose entries move is visited afresh instead.
const MOST_REVISITED: usize = 16 * 1024;

/// Up to [`GROUP`] slots of a table.
#[derive(Clone, Copy)]
pub(super) struct Group {
    table: Gc<Table>,
    start: u32,
    is_in_array: bool,
    has_weak_keys: bool,
    has_weak_values: bool,
    /// The rest of the table is to be visited after it.
    goes_on: bool,
}

/// A group, and a bit for each of its slots that is in doubt.
type Doubt = (Group, u64);

fn indices((group, mut bits): Doubt) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (bits != 0).then(|| bits.trailing_zeros())?;
        bits &= bits - 1;
        Some((group.start + lowest) as usize)
    })
}

/// What is known of the weak tables met in this collection.
#[derive(Default)]
pub(super) struct WeakTables {
    /// Where each table's visit goes on.
    pub(super) unvisited: Vec<Group>,
    values: Vec<Doubt>,
    keys: Vec<Doubt>,
    pub waiting: Waiting,
}

impl WeakTables {
    #[inline]
    pub fn has_positions(&self) -> bool {
        !(self.unvisited.is_empty() && self.values.is_empty() && self.keys.is_empty())
    }

    pub fn has_doubted_values(&self) -> bool {
        !self.values.is_empty()
    }

    pub fn size_in_bytes(&self) -> usize {
        self.unvisited.capacity() * size_of::<Group>()
            + (self.values.capacity() + self.keys.capacity()) * size_of::<Doubt>()
            + self.waiting.size_in_bytes()
    }

    pub fn reset(&mut self) {
        self.unvisited.shrink_to(MOST_KEPT);
        self.values.clear();
        self.values.shrink_to(MOST_KEPT);
        self.keys.shrink_to(MOST_KEPT);
        self.waiting.clear();
    }
}

impl Vm {
    /// Puts off the scan of a table's slots if it is weak, and tells whether it has.
    #[inline(always)]
    pub(super) fn defer_if_weak(&mut self, table: Gc<Table>) -> bool {
        let may_be_weak = table.header.has(Header::WEAK) || !self.metamethod_of(table.metatable, Event::Mode).is_nil();
        may_be_weak && self.defer(table)
    }

    fn defer(&mut self, mut table: Gc<Table>) -> bool {
        let Some(group) = self.first_group(table) else { return false };
        // Without memory for the lists, a table is strong in this collection, if it is not too late for that.
        if self.collector.weak.unvisited.try_reserve(1).is_err() && self.collector.phase != Phase::Clearing {
            return false;
        }
        // A large table whose slots keep being rearranged would otherwise get one more whole visit in each step.
        if table.header.has(Header::WEAK) && table.extent() > super::mark::LARGE_TABLE {
            self.collector.work.spend(self.collector.weak.unvisited.len());
            self.collector.weak.unvisited.retain(|earlier| earlier.table != table);
        }
        table.header.flags |= Header::WEAK;
        self.collector.weak.unvisited.push(group);
        true
    }

    /// Where the visit of a table starts, if it is weak.
    fn first_group(&self, table: Gc<Table>) -> Option<Group> {
        let mode = until_zero(self.metamethod_of(table.metatable, Event::Mode).as_string().map_or(&[], Gc::bytes));
        // A table that has just stopped being weak may still have condemned keys, and it is too late to revive them.
        let is_too_late = self.collector.phase == Phase::Clearing && table.header.has(Header::WEAK);
        let (has_weak_keys, has_weak_values) = (mode.contains(&b'k') || is_too_late, mode.contains(&b'v'));
        let is_in_array = table.array_extent() > 0;
        let group = Group { table, start: 0, is_in_array, has_weak_keys, has_weak_values, goes_on: true };
        (has_weak_keys || has_weak_values).then_some(group)
    }

    /// Has some entries of a table visited again. Returns false if it is no longer weak, or too many are waiting.
    pub(super) fn visit_again(&mut self, table: Gc<Table>, indices: Range<usize>) -> bool {
        let Some(group) = self.first_group(table) else { return false };
        let (unvisited, starts) = (&mut self.collector.weak.unvisited, indices.step_by(GROUP));
        let has_room = unvisited.len() < MOST_REVISITED && unvisited.try_reserve(starts.len()).is_ok();
        if has_room {
            unvisited.extend(starts.map(|start| Group {
                start: start as u32,
                is_in_array: false,
                goes_on: false,
                ..group
            }));
        }
        has_room
    }

    /// Visits a group of slots, and returns false if there is none left.
    pub(super) fn visit_weak_group(&mut self) -> bool {
        let Some(mut group) = self.collector.weak.unvisited.pop() else { return false };
        let (table, start) = (group.table, group.start as usize);
        let count = if group.is_in_array { table.array_extent() } else { table.field_count(&self.shapes) };
        let weak = &mut self.collector.weak;
        if start + GROUP < count && group.goes_on {
            weak.unvisited.push(Group { start: (start + GROUP) as u32, ..group });
        } else if group.is_in_array {
            weak.unvisited.push(Group { start: 0, is_in_array: false, ..group });
        }
        group.has_weak_values &= weak.values.try_reserve(1).is_ok();
        group.has_weak_keys &= weak.keys.try_reserve(1).is_ok() || self.collector.phase == Phase::Clearing;
        let (mut keys, mut values, end) = (0, 0, count.min(start + GROUP));
        for index in start..end {
            let (key, value) = self.visit_slot(group, index, count);
            keys |= u64::from(key) << (index - start);
            values |= u64::from(value) << (index - start);
        }
        self.collector.work.spend(SLOT_WORK * (1 + end.saturating_sub(start)));
        let weak = &mut self.collector.weak;
        weak.keys.extend((keys != 0).then_some((group, keys)));
        weak.values.extend((values != 0).then_some((group, values)));
        true
    }

    /// Returns whether the slot's key, and whether its value, is in doubt.
    #[inline(always)]
    fn visit_slot(&mut self, group: Group, index: usize, count: usize) -> (bool, bool) {
        let (table, ahead) = (group.table, (index + super::mark::LOOKAHEAD).min(count - 1));
        if group.is_in_array {
            self.heap.prefetch_header(table.element(ahead));
            return (false, self.is_value_in_doubt(table.element(index), group.has_weak_values));
        }
        if !table.shape.is_dictionary() {
            return (false, self.is_value_in_doubt((table.slots + index).get(), group.has_weak_values));
        }
        let (entry, ahead) = (table.entry(index), table.entry(ahead));
        ahead.key().into_iter().chain([ahead.slot.get()]).for_each(|value| self.heap.prefetch_header(value));
        let value = entry.slot.get();
        let Some(key) = entry.key().filter(|_| !value.is_nil()) else {
            self.scan_key(entry);
            return (false, false);
        };
        if key.tag == Tag::String && group.has_weak_keys && self.is_in_doubt(value, group.has_weak_values) {
            // The string goes with its value, or else is marked when that has been judged.
            return (false, true);
        }
        let is_key_in_doubt = self.is_in_doubt(key, group.has_weak_keys);
        if !is_key_in_doubt || group.has_weak_values || !self.options.dialect.collection.has_ephemerons {
            return (is_key_in_doubt, self.is_value_in_doubt(value, group.has_weak_values));
        }
        if let (Some(key), Some(value)) = (key.as_object(), value.as_object())
            && !self.heap.is_marked(value)
        {
            let work = self.collector.weak.waiting.add(key, table, &self.heap.allocator);
            self.collector.work.spend(work);
        }
        (true, false)
    }

    /// Whether a reference may have to go. If not, this marks it. Strings are values: they stay.
    #[inline(always)]
    fn is_in_doubt(&mut self, value: Value, is_weak: bool) -> bool {
        let Some(object) = value.as_object().filter(|&object| !self.heap.is_marked(object)) else { return false };
        let may_die = is_weak && value.tag != Tag::String && self.may_be_dead(object);
        if !may_die {
            self.heap.mark(object);
        }
        may_die
    }

    #[inline(always)]
    fn is_value_in_doubt(&mut self, value: Value, is_weak: bool) -> bool {
        self.is_in_doubt(value, is_weak) || is_weak && self.is_spent(value) && self.collector.phase == Phase::Marking
    }

    /// Whether this is a userdata of Lua 5.1 that has been finalized. No weak value keeps one, even if it is still in use.
    #[inline(always)]
    fn is_spent(&self, value: Value) -> bool {
        value.tag == Tag::Userdata
            && self.options.dialect.collection.finalizes_only_userdata
            && value.as_object().is_some_and(|object| !object.has(Header::FINALIZABLE))
    }

    /// What is allocated after marking has ended is not marked, but this collection does not judge it.
    #[inline(always)]
    pub(super) fn may_be_dead(&self, unmarked: Gc<Header>) -> bool {
        self.collector.phase == Phase::Marking || self.heap.is_condemned(unmarked)
    }

    /// Nothing may be gray or unvisited.
    pub(super) fn clear_dead_values(&mut self) {
        self.clear_values_if_dead(|_| true);
        self.collector.weak.values.clear();
    }

    /// The same for only some values. The others stay in doubt.
    pub(super) fn clear_values_if_dead(&mut self, is_judged: impl Fn(Value) -> bool + Copy) {
        for number in 0..self.collector.weak.values.len() {
            let doubt @ (Group { table, is_in_array, .. }, _) = self.collector.weak.values[number];
            match is_in_array {
                true => self.clear_dead_elements(doubt, is_judged),
                false if table.shape.is_dictionary() => self.clear_dead_entries(doubt, is_judged),
                false => self.clear_dead_fields(doubt, is_judged),
            }
        }
    }

    /// Narrows a doubt to the slots whose values are dead. The table may have changed in any way since it was noted, and
    /// now has `count` slots. Nothing here branches on a mark, so many can be fetched at once.
    #[inline(always)]
    fn dead_among(
        &mut self,
        doubt: Doubt,
        count: usize,
        is_judged: impl Fn(Value) -> bool,
        value_at: impl Fn(usize) -> Value,
    ) -> Doubt {
        let is_lost = |value: Value| self.heap.is_unmarked(value) | self.is_spent(value);
        let is_dead = |index: usize| u64::from(is_judged(value_at(index)) && is_lost(value_at(index)));
        let present = indices(doubt).take_while(|&index| index < count);
        let dead = present.fold(0, |dead, index| dead | is_dead(index) << (index - doubt.0.start as usize));
        self.collector.cleared_weak_entries |= dead != 0;
        (doubt.0, dead)
    }

    fn clear_dead_elements(&mut self, doubt @ (Group { mut table, .. }, _): Doubt, is_judged: impl Fn(Value) -> bool) {
        let mut dead = indices(self.dead_among(doubt, table.array_extent(), is_judged, |index| table.element(index)));
        dead.next().into_iter().for_each(|first| table.make_hole(&self.shapes, first));
        dead.for_each(|index| table.clear_tag(index));
    }

    fn clear_dead_entries(
        &mut self,
        doubt @ (group @ Group { table, .. }, doubted): Doubt,
        is_judged: impl Fn(Value) -> bool,
    ) {
        let count = table.entry_count as usize;
        let (_, dead) = self.dead_among(doubt, count, is_judged, |index| table.entry(index).slot.get());
        if !group.has_weak_keys && !table.shape.is_watched() {
            return indices((group, dead)).for_each(|index| table.entry(index).slot.tag = Tag::Nil);
        }
        for mut entry in indices((group, dead)).map(|index| table.entry(index)) {
            self.clear_field(table, entry.key(), entry.slot_pointer());
            // A strong key has been marked, and the next full collection will forget it.
            if group.has_weak_keys && entry.key_object().is_some() {
                entry.remove();
            }
        }
        if group.has_weak_keys {
            let others =
                indices((group, doubted & !dead)).filter(|&index| index < count).map(|index| table.entry(index));
            others.filter(|entry| entry.slot.key_tag == Tag::String as u8).for_each(|entry| self.scan_key(entry));
        }
    }

    fn clear_dead_fields(&mut self, doubt @ (Group { table, .. }, _): Doubt, is_judged: impl Fn(Value) -> bool) {
        let dead =
            self.dead_among(doubt, self.shapes[table.shape].count(), is_judged, |index| (table.slots + index).get());
        for index in indices(dead) {
            self.clear_field(table, Some(self.shapes[table.shape].keys()[index].into()), table.slots + index);
        }
    }

    #[inline(always)]
    fn clear_field(&mut self, table: Gc<Table>, key: Option<Value>, slot: SlotPtr) {
        if let (Some(key), true) = (key.and_then(Value::as_string), slot.watch & Slot::WATCHED != 0) {
            self.fire(Subject::Field(table, key));
        }
        slot.set_nil();
    }

    /// Removes the entries of condemned keys, as far as the work goes. Returns whether none is left.
    pub(super) fn clear_dead_keys(&mut self) -> bool {
        while self.collector.work.is_left() {
            let Some(doubt @ (Group { table, .. }, bits)) = self.collector.weak.keys.pop() else { return true };
            self.collector.work.spend(SLOT_WORK * bits.count_ones() as usize);
            let entries =
                || indices(doubt).filter(|&index| index < table.entry_count as usize).map(|index| table.entry(index));
            entries().filter_map(|entry| entry.key()).for_each(|key| self.heap.prefetch_mark(key));
            for mut entry in entries() {
                if entry.key().is_some_and(|key| self.heap.is_unmarked(key)) {
                    self.collector.cleared_weak_entries |= entry.slot.tag != Tag::Nil;
                    entry.remove();
                }
            }
        }
        self.collector.weak.keys.is_empty()
    }

    /// [`Table::advance`], for a traversal that the program sees. It never gives a key that has died.
    #[inline(always)]
    pub fn advance(&mut self, table: Gc<Table>, position: usize) -> Option<(Value, Value, usize)> {
        let (key, value, position) = if table.header.has(Header::WEAK) && self.heap.is_tracing {
            self.advance_past_dead_keys(table, position)
        } else {
            table.advance(&self.shapes, position)
        }?;
        // A table holds every whole key as an integer, even one that is too large for a double's integer form.
        Some((self.visible(key), value, position))
    }

    #[cold]
    fn advance_past_dead_keys(&mut self, table: Gc<Table>, mut position: usize) -> Option<(Value, Value, usize)> {
        // Which keys are dead is not known until the objects with finalizers have been resurrected.
        if self.collector.weak.has_positions() {
            self.hurry_to(Phase::Clearing);
        }
        loop {
            let found @ (key, _, next) = table.advance(&self.shapes, position)?;
            let is_condemned = |key| self.collector.phase == Phase::Clearing && self.heap.is_condemned(key);
            if !key.as_object().is_some_and(is_condemned) {
                return Some(found);
            }
            table.find(&self.shapes, key).into_iter().for_each(SlotPtr::set_nil);
            position = next;
        }
    }

    /// Makes sure that a table has no dead keys until the next safepoint.
    pub(crate) fn drop_dead_keys(&mut self, table: Gc<Table>) {
        if table.header.has(Header::WEAK) {
            self.hurry_to(Phase::Forgetting);
        }
    }
}

//! Traversal: the array part upward, and then the other keys from the newest to the oldest.
//!
//! That order makes a traversal end even if it adds keys, as many programs do though the manual forbids it: a new entry
//! comes before the one that the traversal has reached. Rebuilding a dictionary only moves entries toward its start, so
//! none of the old keys is missed either.
//!
//! Under LuaJIT's rules key 0 comes before the array part, wherever it is kept.
//!
//! A position in the array part is the last key given, or 0. Among the other keys it is [`AMONG_FIELDS`] plus the index
//! of the last slot or entry given.

use gibbous_bytecode::dialect::TableRules;

use super::{Entry, Shapes, Table, normalize_key};
use crate::heap::Gc;
use crate::slot::{SLOT_SIZE, Slot, SlotPtr};
use crate::string::Str;
use crate::value::{Tag, Value};

pub const AMONG_FIELDS: usize = 1 << 32;
/// The position of a key 0 that has come first.
pub const AFTER_ZERO: usize = 1 << 33;
/// Fewer removed entries than this are quicker to scan again than to keep track of.
const LONG_RUN: usize = 32;

impl Table {
    /// The first key and value after `position`, and their position.
    #[inline(always)]
    pub fn advance(&self, shapes: &Shapes, position: usize) -> Option<(Value, Value, usize)> {
        if position & !AFTER_ZERO == 0 && self.leads_with_zero() {
            return self.start_with_zero(shapes, position);
        }
        self.advance_in_order(shapes, position)
    }

    #[inline(always)]
    fn leads_with_zero(&self) -> bool {
        self.nominal().rules() == TableRules::LuaJit
    }

    #[inline(never)]
    fn start_with_zero(&self, shapes: &Shapes, position: usize) -> Option<(Value, Value, usize)> {
        let value = if position == AFTER_ZERO { Value::NIL } else { self.peek_integer(0) };
        if value.is_nil() { self.advance_in_order(shapes, 0) } else { Some((Value::integer(0), value, AFTER_ZERO)) }
    }

    #[inline(always)]
    fn advance_in_order(&self, shapes: &Shapes, mut position: usize) -> Option<(Value, Value, usize)> {
        while position < self.array_extent() {
            position += 1;
            if self.element_tag(position - 1) != Tag::Nil {
                return Some((Value::integer(position as i64), self.element(position - 1), position));
            }
        }
        // A position in the array part gives more than any table has.
        let mut unvisited = position ^ AMONG_FIELDS;
        while self.shape.is_dictionary() {
            let mut index = unvisited.min(self.entry_count as usize).checked_sub(1)?;
            if self.entry(index).slot.tag == Tag::Nil {
                index = self.skip_removed(index)?;
            }
            let entry = self.entry(index);
            if entry.key_payload != 0 || entry.integer_key().is_none() || !self.leads_with_zero() {
                return Some((entry.key()?, entry.slot.get(), AMONG_FIELDS + index));
            }
            unvisited = index;
        }
        let keys = shapes[self.shape].keys();
        let index = (0..unvisited.min(keys.len())).rfind(|&index| (self.slots + index).tag != Tag::Nil)?;
        if self.has_slot_for(index as i64) {
            return (!self.leads_with_zero()).then(|| (Value::integer(0), self.slots.get(), AMONG_FIELDS));
        }
        Some((keys[index].into(), (self.slots + index).get(), AMONG_FIELDS + index))
    }

    /// The index of the last entry with a value before `start`, which has none.
    ///
    /// A table that is emptied by `t[next(t)] = nil` would be scanned from its end each time. So the last of a long run
    /// of removed entries notes where the run begins, until a store into one of them has it forget.
    #[inline(never)]
    fn skip_removed(&self, start: usize) -> Option<usize> {
        let run_start = |index: usize| {
            let slot = &self.entry(index).slot;
            if slot.ends_skipped_run { slot.payload as u32 as usize } else { index }
        };
        let is_removed = |index: &usize| self.entry(*index).slot.tag == Tag::Nil;
        let steps = std::iter::successors(Some(start), |&index| run_start(index).checked_sub(1).filter(is_removed));
        let (count, first) = steps.clone().fold((0, start), |(count, _), index| (count + 1, run_start(index)));
        if count >= LONG_RUN {
            steps.for_each(|index| self.entry(index).slot.watch |= Slot::SKIPPED);
            let mut last = self.entry(start);
            (last.slot.ends_skipped_run, last.slot.payload) = (true, last.slot.payload >> 32 << 32 | first as u64);
        }
        first.checked_sub(1)
    }

    /// Before a store into an entry that scans have skipped: makes them look at it again.
    #[cold]
    pub(crate) fn stop_skipping(&self, slot: SlotPtr) {
        let index = (slot.address() - self.slots.address()) / size_of::<Entry>();
        let entries = (index..self.entry_count as usize).map(|index| self.entry(index));
        for mut entry in entries.take_while(|entry| entry.slot.watch & Slot::SKIPPED != 0) {
            entry.slot.watch &= !Slot::SKIPPED;
            entry.slot.ends_skipped_run = false;
        }
    }

    /// The keys and slots outside the array part, oldest first, with those whose value is nil.
    pub(crate) fn fields(&self, shapes: &Shapes) -> impl DoubleEndedIterator<Item = (Value, SlotPtr)> + use<> {
        let (layout, count, slots) = (shapes[self.shape].layout, shapes[self.shape].count(), self.slots);
        let has_zero = self.has_slot_for(0);
        let key = move |index| if index == 0 && has_zero { Value::integer(0) } else { layout.key(index).into() };
        let shaped = (0..count).map(move |index| (key(index), slots + index));
        shaped.chain(self.entries().filter_map(|entry| Some((entry.key()?, entry.slot_pointer()))))
    }

    /// How many slots or entries it has outside the array part, with those whose value is nil.
    #[inline(always)]
    pub(crate) fn field_count(&self, shapes: &Shapes) -> usize {
        self.entry_count as usize + shapes[self.shape].count()
    }

    /// Whether any of those has a value that passes a test, which must not look inside it.
    #[inline(always)]
    pub(crate) fn any_field(&self, shapes: &Shapes, test: impl Fn(Value) -> bool) -> bool {
        let mut slots = self.slots.until(self.slots + shapes[self.shape].count());
        slots.any(|slot| test(slot.get())) || self.entries().any(|entry| test(entry.slot.get()))
    }

    /// The nominal size, which is brought up to date only if some element lies beyond it.
    #[inline(always)]
    pub(crate) fn size_around_elements(&mut self, shapes: &Shapes) -> usize {
        let size = self.nominal().size();
        if self.array_extent() <= size { size } else { self.settle(shapes).size() }
    }

    /// Whether a key beyond the array part's length may have been cleared. When in doubt it has, since a traversal that
    /// clears its keys must never fail. Room that a constructor has learned to give counts only once it has been used.
    fn may_have_had(&self, key: usize) -> bool {
        let nominal = self.nominal();
        let has_had_elements = self.has_been_a_list() || nominal.size() > 0 || nominal.taken != 0;
        key <= nominal.size() || has_had_elements && key <= self.array_capacity()
    }

    /// The position of `key`, if the table has it or had it when the traversal passed.
    #[inline]
    pub fn position_after(&self, shapes: &Shapes, key: Value) -> Option<usize> {
        if key.is_nil() {
            return Some(0);
        }
        // A traversal never gives a float that has an integer's value.
        let (given, key) = (key, normalize_key(key));
        if key.tag != given.tag {
            return None;
        }
        if let Some(index) = key.as_integer().and_then(|key| self.element_index(key)) {
            return Some(index + 1);
        }
        if key.as_integer() == Some(0) && self.leads_with_zero() {
            // LuaJIT has a place for key 0 in any array part.
            let has_grown = self.array_capacity() > 0 && self.element_tag(0) != Tag::Nil;
            let has_array = has_grown || self.nominal().size() > 0;
            let was_stored = || self.shape.is_dictionary() && self.find_dead(key).is_some();
            return (has_array || self.find(shapes, key).is_some() || was_stored()).then_some(AFTER_ZERO);
        }
        let Some(slot) = self.find(shapes, key).or_else(|| self.shape.is_dictionary().then(|| self.find_dead(key))?)
        else {
            return key.as_integer().map(|key| key as usize).filter(|&key| key > 0 && self.may_have_had(key));
        };
        let stride = if self.shape.is_dictionary() { size_of::<Entry>() } else { SLOT_SIZE };
        Some(AMONG_FIELDS + (slot.address() - self.slots.address()) / stride)
    }
}

/// What [`Gc::contents`] gives, in one plain loop that is quicker for many small tables.
#[derive(Clone)]
pub(crate) struct Places<'a> {
    table: Gc<Table>,
    /// None for a dictionary.
    keys: Option<&'a [Gc<Str>]>,
    extent: usize,
    unvisited: std::ops::Range<usize>,
}

impl Iterator for Places<'_> {
    type Item = (Value, Value);

    #[inline(always)]
    fn next(&mut self) -> Option<(Value, Value)> {
        loop {
            let (table, place) = (self.table, self.unvisited.next()?);
            let (key, value) = match (place.checked_sub(self.extent), self.keys) {
                (None, _) => (Some(Value::integer(place as i64 + 1)), table.element(place)),
                (Some(index), None) => (table.entry(index).key(), table.entry(index).slot.get()),
                (Some(0), _) if table.has_slot_for(0) => (Some(Value::integer(0)), table.slots.get()),
                (Some(index), Some(keys)) => (Some(keys[index].into()), (table.slots + index).get()),
            };
            if let Some(key) = key.filter(|_| !value.is_nil()) {
                return Some((key, value));
            }
        }
    }
}

impl Gc<Table> {
    /// The places for values, in the array part and then outside it, from the one for key `start + 1`.
    #[inline(always)]
    pub(crate) fn places(self, shapes: &Shapes, start: usize) -> Places<'_> {
        let keys = if self.shape.is_dictionary() { None } else { Some(shapes[self.shape].keys()) };
        let extent = self.array_extent();
        let end = extent + keys.map_or(self.entry_count as usize, <[_]>::len);
        Places { table: self, keys, extent, unvisited: start..end }
    }

    /// The keys and values: the array part's, and then the others, oldest first. No key may be added meanwhile.
    pub(crate) fn contents(self, shapes: &Shapes) -> impl Iterator<Item = (Value, Value)> + use<> {
        let indices = (0..).take_while(move |&index| index < self.array_extent());
        let elements = indices.map(move |index| (Value::integer(index as i64 + 1), self.element(index)));
        elements.chain(self.fields(shapes).map(|(key, slot)| (key, slot.get()))).filter(|pair| !pair.1.is_nil())
    }
}

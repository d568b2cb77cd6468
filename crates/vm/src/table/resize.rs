//! Making room for a new key, and moving integer keys between the array part and the dictionary.
//!
//! Keys move when the dialect's own implementation would move them: see [`Nominal`]. The array part holds every key up to the nominal size. To
//! keep a list with a few fields shaped, it also takes the key just after its length, and the small keys.

use gibbous_bytecode::dialect::TableRules;

use super::nominal::{Berth, Census, LARGEST_SIZE, SMALL_KEYS, Sizing};
use super::{ArrayHeader, Entry, Keys, Nominal, ShapeId, Table, Tables};
use crate::error::Result;
use crate::heap::Gc;
use crate::slot::SlotPtr;
use crate::value::{Tag, Value};

/// A table with more keys than this, some of them cleared, gets spare nodes. Otherwise each key that takes the place of
/// another could make it count them all.
const CHURNING_KEYS: usize = 256;
/// So does a table that clears keys and has no integer as low as this, such as a queue that has moved on, unless it is
/// known which key has which node. Its figures then say little about `#`.
const FAR_KEYS: i64 = 1024;
/// Too many for the table to work out which key has which.
const FAR_SPARE_NODES: usize = 64;
/// An array part this small is not worth shrinking.
const SMALLEST_SHRUNK: usize = 16;

/// The capacity that an array part starts with.
pub const FIRST_CAPACITY: usize = 4;

/// The capacity with which an array part grows to hold `key`.
pub fn capacity_for(key: usize) -> usize {
    key.next_power_of_two().max(FIRST_CAPACITY)
}

/// What is learned of a table's keys when its figures have to be chosen afresh.
struct Survey {
    census: Census,
    sizing: Sizing,
    /// The dictionary has positive integer keys that are only in the census's total.
    has_uncounted_indices: bool,
    cleared: usize,
    /// Of the dictionary's positive integer keys that have values.
    lowest: i64,
    highest: i64,
    /// Of those, the cleared ones and the new one.
    lowest_of_all: i64,
}

impl Survey {
    #[inline(always)]
    fn add(&mut self, mut entry: Gc<Entry>) {
        let index = entry.integer_key().filter(|&key| key > 0);
        self.lowest_of_all = self.lowest_of_all.min(index.unwrap_or(i64::MAX));
        if entry.slot.tag == Tag::Nil {
            // There may be no memory to drop it, and no store may find it once its key belongs in the array part.
            entry.remove();
            self.cleared += 1;
            return;
        }
        self.census.add(entry.integer_key());
        if let Some(index) = index {
            (self.lowest, self.highest) = (self.lowest.min(index), self.highest.max(index));
        }
    }

    /// The size of array that the rules choose for a table with `old` figures, and how many keys that leaves out.
    #[inline(always)]
    fn size(&self, old: Nominal, keys: &impl Keys) -> (usize, usize) {
        if old.is_slow_to_shrink() && !self.has_uncounted_indices {
            let in_array = keys.count(0..old.size().min(keys.length()));
            if self.census.indices() == in_array {
                return (old.size(), self.census.total - in_array);
            }
        }
        self.census.best_size(self.sizing)
    }

    /// The figures that the rules choose, with spare nodes for a table that keeps replacing its keys.
    #[inline(always)]
    fn figures(&self, old: Nominal, keys: &impl Keys) -> Nominal {
        let (size, others) = self.size(old, keys);
        let is_far = size == 0 && self.lowest_of_all > FAR_KEYS + 4 * others as i64;
        // LuaJIT scatters a run of keys, and after so many collisions it is not known which has which node.
        let is_followed = || {
            old.rules() != TableRules::LuaJit
                && old.resized(size, others).has_few_nodes()
                && self.census.indices() == self.census.total
        };
        let spare = match self.cleared {
            0 if old.spare_nodes(others) == 0 || !old.has_cleared_element(keys) => 0,
            0 => old.spare_nodes(others),
            _ if is_far && !is_followed() => 3 * others + FAR_SPARE_NODES,
            _ if self.census.total > CHURNING_KEYS => others / 3 + size / 64,
            _ => old.spare_nodes(others),
        };
        old.resized(size, others + spare)
    }
}

impl Table {
    /// Whether the array part has values that it could not keep with these figures.
    fn exceeds(&self, nominal: Nominal) -> bool {
        let extent = self.array_extent();
        self.reversed_tags(nominal.last_followed().min(extent)..extent).iter().any(|&tag| tag != Tag::Nil as u8)
    }

    /// Whether a new key needs a node, and all the keys that have nodes are in the dictionary.
    #[inline(always)]
    fn hashes_with_the_rest(&self, key: Option<i64>) -> bool {
        let nominal = self.nominal();
        self.is_sparse()
            && self.shape.is_dictionary()
            && (nominal.taken == 0 && self.array_length() <= nominal.size())
            && key.is_none_or(|key| (key as usize).wrapping_sub(1) > nominal.size())
    }

    /// Whether a new key goes to the dictionary and changes nothing else. This is the common case, and may miss others.
    #[inline(always)]
    pub(super) fn has_node_for(&self, key: Option<i64>) -> bool {
        self.hashes_with_the_rest(key)
            && (self.entry_count as usize) < self.nominal().nodes()
            && (!self.nominal().has_few_nodes() || self.entries().all(|entry| entry.slot.tag != Tag::Nil))
    }

    /// The entry of the cleared key whose node a new one takes, if both hash to that node, as the keys of a short queue
    /// do. [`Tables::find_node`] deals with every other case.
    #[inline(always)]
    pub(super) fn reusable_entry(&self, key: i64) -> Option<Gc<Entry>> {
        let nominal = self.nominal();
        let is_small = nominal.has_few_nodes() && self.slot_capacity as usize <= 4 * nominal.nodes();
        if key <= 0 || !is_small || !self.hashes_with_the_rest(Some(key)) {
            return None;
        }
        let collides = nominal.collision_test(key);
        // A field that came earlier may have the node.
        let may_be_there = |entry: &Gc<Entry>| entry.integer_key().map_or(entry.key().is_some(), &collides);
        self.entries().find(may_be_there).filter(|entry| entry.slot.tag == Tag::Nil && entry.integer_key().is_some())
    }

    /// Whether this table has no key at all, and never had.
    #[inline(always)]
    pub(super) fn is_blank(&self) -> bool {
        self.shape == ShapeId::EMPTY && !self.has_been_a_list() && self.nominal().size == 0
    }

    /// Whether the array part takes a new key that is beyond its length.
    #[inline]
    fn takes(&self, key: i64, nominal: Nominal) -> bool {
        let key = key as usize;
        if nominal.follows(key) {
            return nominal.belongs_in_array(key, self.is_sparse());
        }
        nominal.taken == u16::MAX && key == self.array_length() + 1 && !self.is_hiding() && key <= LARGEST_SIZE
    }

    /// Says that the dictionary of a settled list has a positive integer key.
    #[inline]
    fn mark_sparse(&mut self) {
        self.mark_holes();
        self.update_array_header(|header| header.flags |= ArrayHeader::HOLES | ArrayHeader::SPARSE);
    }

    /// Gives a settled list other figures, and a place for the keys up to `highest`.
    #[inline]
    fn take_figures(&mut self, nominal: Nominal, highest: usize) {
        self.reveal();
        let is_resized = (nominal.size, nominal.nodes()) != (self.nominal().size, self.nominal().nodes());
        if is_resized || nominal.last_key() < self.nominal().last_key() {
            self.trim_length(usize::MAX);
        }
        self.array_length = self.array_length.max(highest as u32);
        self.set_nominal(nominal);
        self.conceal();
    }
}

impl Tables<'_> {
    /// The figures that the table will have with a new key, unless that changes its dictionary.
    #[inline]
    fn figures_in_place(&self, mut table: Gc<Table>, key: Option<i64>) -> Option<Nominal> {
        let old = table.settle(self.shapes);
        let keys = table.keys(self.shapes);
        if table.is_sparse() {
            return (old.place(key, &keys) == Berth::Free).then_some(old);
        }
        let new = old.admitting(key, &keys);
        let is_resized = (new.size, new.nodes()) != (old.size, old.nodes());
        (!is_resized || !table.exceeds(new)).then_some(new)
    }

    /// Gives a key that the table does not have a place in the array part, unless it does not belong there, or others
    /// would have to move or be hidden. Returns whether it has. A value other than nil must be stored there next.
    #[inline]
    pub(crate) fn extend_array(&mut self, mut table: Gc<Table>, key: i64) -> Result<bool> {
        let length = self.make_room_in_array(table, key)?;
        length.into_iter().for_each(|length| table.array_length = length);
        Ok(length.is_some())
    }

    /// All of [`Tables::extend_array`] but raising a dense array's length, so that it does no harm if no store follows. Gives
    /// the length to set.
    #[inline]
    pub fn make_room_in_array(&mut self, table: Gc<Table>, key: i64) -> Result<Option<u32>> {
        // Optimized code relies on the length not falling.
        self.make_room_keeping(table, key, table.array_length())
    }

    #[inline(always)]
    fn make_room_keeping(&mut self, table: Gc<Table>, key: i64, shortest: usize) -> Result<Option<u32>> {
        let length = table.array_length();
        if table.is_dense() && key == length as i64 + 1 {
            if length >= table.append_limit() {
                self.grow_dense_array(table)?;
            }
            return Ok(Some(key as u32));
        }
        let has_room = key > 0 && self.make_room_among_holes(table, key, shortest)?;
        Ok(has_room.then_some(table.array_length))
    }

    #[inline(never)]
    fn grow_dense_array(&mut self, mut table: Gc<Table>) -> Result<()> {
        let key = table.array_length() + 1;
        if key > table.array_capacity() {
            self.replace_array(table, capacity_for(key))?;
        }
        table.catch_up(self.shapes, key);
        Ok(())
    }

    /// Gives a new key a place in an array part that will not be dense, if it belongs there, no other key has to move,
    /// and the length stays at least `shortest`.
    #[inline(always)]
    fn make_room_among_holes(&mut self, mut table: Gc<Table>, key: i64, shortest: usize) -> Result<bool> {
        let header = table.array_header();
        if header.flags != 0 && key < header.nominal_size.min(header.capacity).into() {
            table.reach_to(key);
            table.array_length = table.array_length.max(key as u32);
            return Ok(true);
        }
        let is_hashed = table.is_sparse() && !table.takes(key, table.nominal());
        if is_hashed { Ok(false) } else { self.refigure_among_holes(table, key, shortest) }
    }

    #[inline(never)]
    fn refigure_among_holes(&mut self, table: Gc<Table>, key: i64, shortest: usize) -> Result<bool> {
        let Some(mut nominal) = self.figures_in_place(table, Some(key)).filter(|&nominal| table.takes(key, nominal))
        else {
            return Ok(false);
        };
        nominal.note_stored(key as usize);
        if nominal.follows(key as usize) && nominal.unwatched() < shortest {
            return Ok(false);
        }
        self.lengthen(table, key as usize, nominal).map(|()| true)
    }

    /// Gives a settled table these figures, and an array part that is not dense and has a place for `key`.
    fn lengthen(&mut self, mut table: Gc<Table>, key: usize, mut nominal: Nominal) -> Result<()> {
        if key > table.array_capacity() {
            self.replace_array(table, capacity_for(key).max(nominal.size()))?;
        }
        nominal.note_stored(key);
        table.take_figures(nominal, key);
        Ok(())
    }

    /// Makes ready for a new key that is no positive integer, unless keys would have to move. Returns whether it has.
    #[inline]
    pub fn admit_field(&mut self, table: Gc<Table>) -> bool {
        self.admit_in_place(table, None)
    }

    /// The same, where the key is given if it is a 0 that could be in the nominal array.
    fn admit_in_place(&mut self, mut table: Gc<Table>, key: Option<i64>) -> bool {
        let old = if table.is_settled() { table.nominal() } else { table.settle(self.shapes) };
        let nominal = if table.is_dense() && old.taken == 0 && key.is_none() {
            old.admitting_field(&table.keys(self.shapes))
        } else {
            let Some(nominal) = self.figures_in_place(table, key) else { return false };
            nominal
        };
        if nominal != table.nominal() {
            let stays_dense = table.is_dense() && nominal.taken == 0;
            if stays_dense {
                table.set_nominal(nominal)
            } else {
                table.take_figures(nominal, 0)
            }
            self.shrink_array(table);
        }
        true
    }

    /// Gives back most of an array part that is far larger than its nominal size, if there is memory to move the rest.
    #[inline]
    fn shrink_array(&mut self, table: Gc<Table>) {
        let needed = table.nominal().size().max(table.array_extent());
        if table.array_capacity() > SMALLEST_SHRUNK.max(2 * needed) && self.replace_array(table, needed).is_ok() {
            self.heap.note_rearranged(table);
        }
    }

    /// Makes ready for any new key. Returns whether it belongs in the array part, where it must be stored next.
    #[inline]
    pub(crate) fn admit(&mut self, table: Gc<Table>, key: Value) -> Result<bool> {
        if table.has_node_for(key.as_integer()) {
            return Ok(false);
        }
        let zero = match key.as_integer() {
            Some(key @ 1..) => return self.admit_index(table, key),
            Some(0) if table.nominal().rules() == TableRules::LuaJit => Some(0),
            _ => None,
        };
        if table.has_been_a_list() && !self.admit_in_place(table, zero) {
            self.find_node(table, zero)?;
        }
        Ok(false)
    }

    #[inline]
    fn admit_index(&mut self, mut table: Gc<Table>, key: i64) -> Result<bool> {
        if key > SMALL_KEYS as i64 && table.is_blank() {
            let nodes = table.nominal().nodes().max(1);
            let nominal = table.nominal().resized(0, nodes);
            table.set_nominal(nominal);
            table.mark_sparse();
            return Ok(false);
        }
        if let Some(length) = self.make_room_keeping(table, key, 0)? {
            table.array_length = length;
            return Ok(true);
        }
        self.find_node(table, Some(key))?;
        if table.takes(key, table.nominal()) {
            return self.lengthen(table, key as usize, table.nominal()).map(|()| true);
        }
        if !table.is_sparse() {
            table.mark_sparse();
        }
        Ok(false)
    }

    /// Sees that a new key has a place or a free node, by whatever it takes.
    fn find_node(&mut self, mut table: Gc<Table>, key: Option<i64>) -> Result<()> {
        let nominal = table.settle(self.shapes);
        match nominal.place(key, &table.keys(self.shapes)) {
            Berth::Free => {}
            Berth::NodeOf(cleared) if nominal.has_place(cleared as usize) => {
                table.take_figures(nominal.without_node_of(cleared), 0);
            }
            Berth::NodeOf(cleared) => {
                let mut entries = table.entries().filter(|entry| entry.integer_key() == Some(cleared));
                entries.next().into_iter().for_each(|mut entry| entry.remove());
            }
            Berth::Nowhere => self.redistribute(table, key)?,
        }
        Ok(())
    }

    /// Counts the keys of a settled table and a new one. Cleared entries lose their keys.
    #[inline(always)]
    fn survey(&mut self, table: Gc<Table>, key: Option<i64>) -> Survey {
        let keys = table.keys(self.shapes);
        let mut survey = Survey {
            census: Census::of_array(&keys),
            sizing: table.nominal().sizing(key, &keys),
            has_uncounted_indices: false,
            cleared: 0,
            lowest: i64::MAX,
            highest: 0,
            lowest_of_all: key.unwrap_or(i64::MAX),
        };
        if !table.shape.is_dictionary() {
            survey.census.total += keys.others();
        }
        // A large dictionary has counted its keys as they came, which nearly always spares it a pass over them.
        if !self
            .running_census(table)
            .is_some_and(|hashed| survey.census.add_if_irrelevant(survey.sizing, &hashed, key))
        {
            table.entries().for_each(|entry| survey.add(entry));
        } else if table.is_sparse() {
            (survey.highest, survey.has_uncounted_indices) = (i64::MAX, true);
        }
        survey.census.add(key);
        survey
    }

    /// Chooses the figures of a settled table afresh for a new key, and puts each integer key where they say.
    #[inline(never)]
    fn redistribute(&mut self, mut table: Gc<Table>, key: Option<i64>) -> Result<()> {
        let survey = self.survey(table, key);
        let nominal = survey.figures(table.nominal(), &table.keys(self.shapes));
        let size = nominal.size();

        // All that can fail comes before anything moves.
        let (length, kept) = (table.array_extent(), size.min(table.array_extent()));
        let evicted = if kept < length { table.keys(self.shapes).count(kept..length) } else { 0 };
        self.reserve_elements(table, size)?;
        if evicted > 0 {
            self.reserve_entries(table, evicted + 1)?;
        }
        table.reveal();
        table.move_elements_to_entries(kept);
        let has_moved_in = survey.lowest <= size as i64;
        if has_moved_in {
            table.move_entries_to_array(size);
        }
        if has_moved_in || survey.cleared > 0 {
            self.tidy_dictionary(table, key.is_none_or(|key| !(1..=size as i64).contains(&key)));
        }
        let is_sparse = evicted > 0 || survey.highest > size as i64;
        table.update_array_header(|header| {
            header.flags = ArrayHeader::HOLES | if is_sparse { ArrayHeader::SPARSE } else { 0 };
        });
        table.set_nominal(nominal);
        table.conceal();
        self.shrink_array(table);
        self.heap.note_rearranged(table);
        Ok(())
    }

    /// Stores `count` of a constructor's values, after the `stored` that came before.
    #[inline]
    pub fn set_list(&mut self, mut table: Gc<Table>, stored: usize, first: SlotPtr, count: usize) -> Result<()> {
        let last = stored + count;
        if last > table.array_capacity() {
            // A constructor too long for its site to hold its size still takes linear time.
            let is_huge = last > u16::MAX.into();
            self.replace_array(table, if is_huge { last.max(stored * 3 / 2) } else { last })?;
        }
        if table.is_sparse() && last > table.nominal().size() {
            // The nominal array may grow to more than `last`, and no key inside it is looked for in the dictionary.
            let mut grown = table.nominal();
            grown.cover(last);
            if grown.size() > table.array_capacity() {
                self.replace_array(table, grown.size())?;
            }
            table.reveal();
            table.move_entries_to_array(grown.size());
            self.heap.note_rearranged(table);
        }
        table.fill(self.shapes, stored, first, count);
        first.until(first + count).for_each(|slot| self.heap.barrier(table, slot.get()));
        Ok(())
    }
}

impl Gc<Table> {
    /// Shortens a revealed list to `kept` elements. The dictionary has room for the others.
    pub(super) fn move_elements_to_entries(mut self, kept: usize) {
        for index in kept..self.array_length() {
            let value = self.element(index);
            if !value.is_nil() {
                self.append_entry(Value::integer(index as i64 + 1)).set(value);
                self.set_element(index, Value::NIL);
            }
        }
        self.array_length = kept as u32;
    }

    /// Takes the keys up to `last`, for which there is the capacity, out of the dictionary of a revealed list.
    fn move_entries_to_array(mut self, last: usize) {
        for mut entry in self.entries() {
            let key = entry.integer_key().filter(|key| (1..=last as i64).contains(key));
            if let Some(key) = key {
                if entry.slot.tag != Tag::Nil {
                    self.set_element(key as usize - 1, entry.slot.get());
                    self.array_length = self.array_length.max(key as u32);
                }
                entry.remove();
            }
        }
    }
}

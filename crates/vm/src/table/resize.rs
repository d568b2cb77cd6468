//! Making room for a new key, and deciding whether an integer key goes to the array part or to the dictionary.
//!
//! The array part holds every key up to the [`Nominal`] size. To keep a list with a few fields shaped, it also takes the key
//! just after its length, and the small keys. Most new keys change only the table's nominal figures, and that is done here.
//! Keys move only when the dialect's own implementation would move them, which is in `redistribute.rs`.

use gibbous_bytecode::dialect::TableRules;

use super::nominal::{Berth, LARGEST_SIZE, SMALL_KEYS};
use super::{ArrayHeader, Entry, Nominal, ShapeId, Table, Tables};
use crate::error::Result;
use crate::heap::Gc;
use crate::slot::SlotPtr;
use crate::value::{Tag, Value};

/// An array part this small is not worth shrinking.
const SMALLEST_SHRUNK: usize = 16;

/// The capacity that an array part starts with.
pub const FIRST_CAPACITY: usize = 4;

/// The capacity with which an array part grows to hold `key`.
pub fn capacity_for(key: usize) -> usize {
    key.next_power_of_two().max(FIRST_CAPACITY)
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
    pub(super) fn shrink_array(&mut self, table: Gc<Table>) {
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

//! Making room for a new key, and moving integer keys between the array part and the dictionary.
//!
//! Keys move when PUC Lua would move them: see [`Nominal`]. The array part holds every key up to the nominal size. To
//! keep a list with a few fields shaped, it also takes the key just after its length, and the small keys.

use super::nominal::{Census, LARGEST_SIZE};
use super::{ArrayHeader, Keys, Nominal, SMALL_KEYS, Shapes, Table, highest_kept};
use crate::error::Result;
use crate::heap::Gc;
use crate::slot::SlotPtr;
use crate::state::Vm;
use crate::value::{Tag, Value};

/// A table with more keys than this, some of them cleared, gets spare nodes. Otherwise each key that takes the place of
/// another could make it count them all.
const CHURNING_KEYS: usize = 256;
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
        let kept = nominal.size().max(SMALL_KEYS).min(self.array_length());
        self.reversed_tags(kept..self.array_length()).iter().any(|&tag| tag != Tag::Nil as u8)
    }

    /// Whether a new key goes to the dictionary and changes nothing else. This is the common case, and may miss others.
    #[inline(always)]
    fn has_node_for_sparse_key(&self, key: i64) -> bool {
        let nominal = self.nominal();
        self.array_header().flags == ArrayHeader::HOLES | ArrayHeader::SPARSE
            && self.shape.is_dictionary()
            && (nominal.taken == 0 && self.array_length() <= nominal.size())
            && key as usize > nominal.size() + 1
            && (self.entry_count as usize) < nominal.nodes()
    }

    /// Whether the array part takes a new key that is beyond its length.
    fn takes(&self, shapes: &Shapes, key: i64, nominal: Nominal) -> bool {
        let kept = if self.is_sparse() { self.array_length() + 1 } else { highest_kept(&self.keys(shapes)) };
        (1..=nominal.size().max(kept).min(LARGEST_SIZE) as i64).contains(&key)
    }
}

impl Vm {
    /// The figures that the table will have with a new key, unless that makes keys move.
    fn figures_in_place(&self, mut table: Gc<Table>, key: Option<i64>) -> Option<Nominal> {
        let old = table.settle(&self.shapes);
        let keys = table.keys(&self.shapes);
        if table.is_sparse() {
            return (!old.overflows(key, &keys)).then_some(old);
        }
        let new = old.admitting(key, &keys);
        let is_resized = (new.size, new.node_bits) != (old.size, old.node_bits);
        (!is_resized || !table.exceeds(new)).then_some(new)
    }

    /// Lengthens the array part to a key that the table does not have, unless that key does not belong there or others
    /// would have to move. Returns whether it has. A value other than nil must be stored there next.
    pub(crate) fn extend_array(&mut self, mut table: Gc<Table>, key: i64) -> Result<bool> {
        let has_room = self.make_room_in_array(table, key)?;
        if has_room {
            table.array_length = table.array_length.max(key as u32);
        }
        Ok(has_room)
    }

    /// All of [`Vm::extend_array`] but raising a dense array's length, so that it does no harm if no store follows.
    pub fn make_room_in_array(&mut self, mut table: Gc<Table>, key: i64) -> Result<bool> {
        let length = table.array_length();
        if key < 1 || table.is_sparse() && !table.takes(&self.shapes, key, table.nominal()) {
            return Ok(false);
        }
        let header = table.array_header();
        if header.flags & (ArrayHeader::HOLES | ArrayHeader::GAPS) == ArrayHeader::HOLES
            && key <= header.nominal_size.min(header.capacity).into()
            && table.reach.get() != Nominal::UNMEASURED
        {
            table.reach_to(key);
            table.array_length = key as u32;
            return Ok(true);
        }
        if table.is_dense() && key == length as i64 + 1 {
            if length == table.array_capacity() {
                self.replace_array(table, capacity_for(length + 1))?;
                let mut nominal = table.nominal();
                nominal.replay_appends(table.keys(&self.shapes).others(), length + 1);
                table.set_nominal(nominal);
            }
            return Ok(true);
        }
        let nominal =
            self.figures_in_place(table, Some(key)).filter(|&nominal| table.takes(&self.shapes, key, nominal));
        nominal.map_or(Ok(false), |nominal| self.lengthen(table, key as usize, nominal).map(|()| true))
    }

    /// Gives a settled table these figures, and an array part that is not dense and reaches `key`.
    fn lengthen(&mut self, mut table: Gc<Table>, key: usize, mut nominal: Nominal) -> Result<()> {
        if key > table.array_capacity() {
            self.replace_array(table, capacity_for(key).max(nominal.size()))?;
        }
        table.mark_holes();
        nominal.note_stored(key);
        table.set_nominal(nominal);
        // While there is no reach to raise, stores up to the nominal size need not be seen.
        let unwatched = if nominal.reach == Nominal::UNMEASURED { nominal.size() } else { 0 };
        table.array_length = table.array_length.max(key.max(unwatched.min(table.array_capacity())) as u32);
        table.mark_holes();
        Ok(())
    }

    /// Makes ready for a new key that is no positive integer, unless keys would have to move. Returns whether it has.
    pub fn admit_field(&mut self, mut table: Gc<Table>) -> bool {
        let (length, old) =
            (table.array_length(), if table.is_settled() { table.nominal() } else { table.settle(&self.shapes) });
        let nominal = if table.is_dense() && old.taken == 0 {
            old.admitting_field(length, table.keys(&self.shapes).others())
        } else {
            let Some(nominal) = self.figures_in_place(table, None) else { return false };
            nominal
        };
        if nominal != table.nominal() {
            table.set_nominal(nominal);
            self.shrink_array(table);
            if !table.is_dense() {
                table.mark_holes();
            }
        }
        true
    }

    /// Gives back most of an array part that is far larger than its nominal size, if there is memory to move the rest.
    #[inline]
    fn shrink_array(&mut self, mut table: Gc<Table>) {
        if !table.is_dense() {
            table.trim_length(usize::MAX);
        }
        let needed = table.nominal().size().max(table.array_length());
        if table.array_capacity() > SMALLEST_SHRUNK.max(2 * needed) && self.replace_array(table, needed).is_ok() {
            self.note_rearranged(table);
        }
    }

    /// Makes ready for any new key. Returns whether it belongs in the array part, where it must be stored next.
    #[inline]
    pub(super) fn admit(&mut self, table: Gc<Table>, key: Value) -> Result<bool> {
        match key.as_integer().filter(|&key| key > 0) {
            Some(key) => self.admit_index(table, key),
            None if !table.has_been_a_list() || self.admit_field(table) => Ok(false),
            None => self.redistribute(table, None).map(|()| false),
        }
    }

    #[inline]
    fn admit_index(&mut self, mut table: Gc<Table>, key: i64) -> Result<bool> {
        if table.has_node_for_sparse_key(key) {
            return Ok(false);
        }
        if self.extend_array(table, key)? {
            return Ok(true);
        }
        if table.settle(&self.shapes).overflows(Some(key), &table.keys(&self.shapes)) {
            self.redistribute(table, Some(key))?;
            if table.takes(&self.shapes, key, table.nominal()) {
                return self.lengthen(table, key as usize, table.nominal()).map(|()| true);
            }
        }
        if !table.is_sparse() {
            table.mark_holes();
            table.update_array_header(|header| header.flags |= ArrayHeader::HOLES | ArrayHeader::SPARSE);
        }
        Ok(false)
    }

    /// Chooses the figures of a settled table afresh for a new key, and puts each integer key where they say.
    #[inline(never)]
    fn redistribute(&mut self, mut table: Gc<Table>, key: Option<i64>) -> Result<()> {
        let mut census = Census::of_array(&table.keys(&self.shapes));
        let (mut cleared, mut lowest, mut highest) = (0, i64::MAX, 0);
        for mut entry in table.entries() {
            let Some(key) = entry.key().filter(|_| entry.slot.tag != Tag::Nil) else {
                // There may be no memory to drop it, and no store may find it once its key belongs in the array part.
                entry.remove();
                cleared += 1;
                continue;
            };
            census.add(key.as_integer());
            if let Some(key) = key.as_integer().filter(|&key| key > 0) {
                (lowest, highest) = (lowest.min(key), highest.max(key));
            }
        }
        if !table.shape.is_dictionary() {
            census.total += table.keys(&self.shapes).others();
        }
        census.add(key);
        let (size, others) = census.best_size();
        let spare = if cleared > 0 && census.total > CHURNING_KEYS { others / 3 + size / 64 } else { 0 };
        let nominal = Nominal::new(size, others + spare);

        // All that can fail comes before anything moves.
        let (length, kept) = (table.array_length(), size.min(table.array_length()));
        let evicted = table.keys(&self.shapes).count(kept..length);
        self.reserve_elements(table, size)?;
        if evicted > 0 {
            self.reserve_entries(table, evicted + 1)?;
        }
        table.mark_holes();
        table.move_elements_to_entries(kept);
        let has_moved_in = lowest <= size as i64;
        if has_moved_in {
            table.move_entries_to_array(size);
        }
        if has_moved_in || cleared > 0 {
            self.tidy_dictionary(table, key.is_none_or(|key| key > size as i64));
        }
        let is_sparse = evicted > 0 || highest > size as i64;
        table.update_array_header(|header| {
            header.flags = ArrayHeader::HOLES | if is_sparse { ArrayHeader::SPARSE } else { 0 };
        });
        table.set_nominal(nominal);
        self.shrink_array(table);
        self.note_rearranged(table);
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
            table.move_entries_to_array(last);
            self.note_rearranged(table);
        }
        table.fill(&self.shapes, stored, first, count);
        first.until(first + count).for_each(|slot| self.heap.barrier(table, slot.get()));
        Ok(())
    }
}

impl Gc<Table> {
    /// Shortens a list with holes to `kept` elements. The dictionary has room for the others.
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

    /// Takes the keys up to `last`, for which there is the capacity, out of the dictionary of a list with holes.
    fn move_entries_to_array(mut self, last: usize) {
        for mut entry in self.entries() {
            let key = entry.key().and_then(Value::as_integer).filter(|key| (1..=last as i64).contains(key));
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

//! Choosing a table's [`Nominal`] figures afresh when a new key finds no free node, and moving its integer keys between the
//! array part and the dictionary to match.
//!
//! ```lua
//! local t = {}
//! for i = 100, 1, -1 do t[i] = i end
//! ```
//!
//! The first keys here are too few for an array that reaches them, so they go to the dictionary. Each time its nodes run
//! out, a [`Survey`] counts the keys. Once it finds enough of those from 1 to some power of two, that becomes the size of the
//! array part, and the keys up to there move in. Keys move out in the same way when an array has mostly been cleared.

use gibbous_bytecode::dialect::TableRules;

use super::nominal::{Census, Sizing};
use super::{ArrayHeader, Entry, Keys, Nominal, Table, Tables};
use crate::error::Result;
use crate::heap::Gc;
use crate::value::{Tag, Value};

/// A table with more keys than this, some of them cleared, gets spare nodes. Otherwise each key that takes the place of
/// another could make it count them all.
const CHURNING_KEYS: usize = 256;
/// So does a table that clears keys and has no integer as low as this, such as a queue that has moved on, unless it is
/// known which key has which node. Its figures then say little about `#`.
const FAR_KEYS: i64 = 1024;
/// Too many for the table to work out which key has which.
const FAR_SPARE_NODES: usize = 64;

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

impl Tables<'_> {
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
    pub(super) fn redistribute(&mut self, mut table: Gc<Table>, key: Option<i64>) -> Result<()> {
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
    pub(super) fn move_entries_to_array(mut self, last: usize) {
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

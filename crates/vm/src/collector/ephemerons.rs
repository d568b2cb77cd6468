//! Finding the tables in which a weak key has a value, when that key turns out to be alive.
//!
//! An unmarked key with an unmarked value is flagged as awaited. If it is ever scanned, it is looked up in the tables
//! that wait for it. So each entry is met at most twice, however a chain of keys is shuffled.

use std::collections::BTreeSet;

use crate::heap::{Allocator, Gc, Header};
use crate::state::Vm;
use crate::table::Table;
use crate::value::Value;

/// Every awaited key is looked up in up to so many tables, which then need no memory for their keys. Some of the places
/// are kept for large tables.
const MOST_SEARCHED: usize = 16;
const MOST_SMALL_SEARCHED: usize = 6;
const LARGE: u32 = 1024;
const PAIR_BYTES: usize = 32;
/// The pairs between looks at whether there is memory for more.
const BATCH: usize = 256;

#[derive(Default)]
pub(super) struct Waiting {
    searched: Vec<Gc<Table>>,
    /// For the other tables: the addresses of each awaited key and its table.
    pairs: BTreeSet<(usize, usize)>,
}

impl Waiting {
    /// Has the value that `table` has for `key` marked as soon as that key is. Returns the work that this took.
    #[inline]
    pub fn add(&mut self, mut key: Gc<Header>, table: Gc<Table>, allocator: &Allocator) -> usize {
        key.color |= Header::AWAITED;
        if self.searched.last() == Some(&table) { 0 } else { self.add_slowly(key, table, allocator) }
    }

    fn add_slowly(&mut self, key: Gc<Header>, table: Gc<Table>, allocator: &Allocator) -> usize {
        if self.searched.iter().take(MOST_SEARCHED).any(|&searched| searched == table) {
            return 0;
        }
        let places = if table.entry_count > LARGE { MOST_SEARCHED } else { MOST_SMALL_SEARCHED };
        let has_memory = || {
            !self.pairs.len().is_multiple_of(BATCH) || allocator.has_headroom(self.size_in_bytes() + BATCH * PAIR_BYTES)
        };
        if self.searched.len() < places || !has_memory() {
            self.searched.push(table);
            return 0;
        }
        self.pairs.insert((key.address(), table.address()));
        256
    }

    pub fn size_in_bytes(&self) -> usize {
        self.pairs.len() * PAIR_BYTES + self.searched.capacity() * size_of::<Gc<Table>>()
    }

    pub fn clear(&mut self) {
        self.searched.clear();
        if !self.pairs.is_empty() {
            self.pairs.clear();
        }
    }
}

impl Vm {
    #[cold]
    pub(super) fn mark_awaiting_values(&mut self, mut key: Gc<Header>) {
        key.color &= !Header::AWAITED;
        let Waiting { searched, pairs } = &self.collector.weak.waiting;
        // SAFETY: the pairs are of objects that this collection has met, and it has freed none yet.
        let paired =
            pairs.range((key.address(), 0)..(key.address() + 1, 0)).map(|pair| unsafe { Gc::from_address(pair.1) });
        for table in searched.iter().copied().chain(paired) {
            self.collector.work.spend(128);
            if let Some(slot) = table.find(&self.shapes, Value::of_object(key)) {
                self.heap.mark_value(slot.get());
            }
        }
    }
}

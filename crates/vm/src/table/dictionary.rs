//! Dictionaries: entries in the order of insertion, chained from twice as many buckets.
//!
//! The buckets lie just before the entries. A bucket or a chain link holds the offset of the end of an entry, so 0
//! is the end of a chain. Entries are only ever appended; those whose value is nil go when the table is rebuilt.

use super::{ShapeId, Table};
use crate::error::{Result, Throw};
use crate::heap::Gc;
use crate::object::Str;
use crate::slot::{SLOT_SIZE, Slot, SlotPtr};
use crate::state::Vm;
use crate::value::{Tag, Value};

/// The key tag of an entry with no value whose key may have been collected. It is still matched by address, for `next`
/// and when the key is put back.
pub(crate) const DEAD_KEY: u8 = Tag::ALL.len() as u8;
/// Keys that differ only in so many low bits have neighbouring buckets, so a run of integers misses the cache seldom.
pub const INTEGER_HASH_RUN_BITS: u32 = 6;
/// Scatters those runs.
pub const INTEGER_HASH_MULTIPLIER: u64 = 0x9e37_79b9_7f4a_7c15;
const LARGEST_CAPACITY: usize = 1 << 27;
const BUCKET_BYTES: usize = 2 * size_of::<u32>();

#[repr(C)]
pub struct Entry {
    pub(crate) slot: Slot,
    pub key_payload: u64,
}

impl Entry {
    #[inline(always)]
    pub(crate) fn key(&self) -> Option<Value> {
        Tag::ALL.get(self.slot.key_tag as usize).map(|&tag| Value { payload: self.key_payload, tag })
    }

    pub(crate) fn remove(&mut self) {
        self.slot.tag = Tag::Nil;
        self.slot.key_tag = DEAD_KEY;
    }
}

impl Gc<Entry> {
    #[inline(always)]
    pub(crate) fn slot_pointer(self) -> SlotPtr {
        SlotPtr(self.as_ptr().cast())
    }
}

#[inline(always)]
fn hash_bits(bits: u64) -> u32 {
    let run = bits >> INTEGER_HASH_RUN_BITS;
    (((run ^ run >> 32).wrapping_mul(INTEGER_HASH_MULTIPLIER) >> 32) as u32).wrapping_add(bits as u32)
}

#[inline(always)]
fn hash_key(key: Value) -> u32 {
    key.as_string().map_or_else(|| hash_bits(key.payload), Gc::key_hash)
}

impl Table {
    #[inline(always)]
    fn bucket(&self, hash: u32) -> Gc<u32> {
        let index = hash as isize | -(2 * self.slot_capacity as isize);
        Gc::from_address(self.slots.0.cast::<u32>().wrapping_offset(index) as usize)
    }

    #[inline(always)]
    pub(crate) fn entry(&self, index: usize) -> Gc<Entry> {
        Gc::from_address(self.slots.0 as usize + index * size_of::<Entry>())
    }

    pub(crate) fn entries(&self) -> impl DoubleEndedIterator<Item = Gc<Entry>> + use<> {
        let first = self.slots.0 as usize;
        (0..self.entry_count as usize).map(move |index| Gc::from_address(first + index * size_of::<Entry>()))
    }

    #[inline(always)]
    fn search(&self, hash: u32, matches: impl Fn(&Entry) -> bool) -> Option<SlotPtr> {
        let mut link = *self.bucket(hash);
        while link != 0 {
            let entry = Gc::<Entry>::from_address(self.slots.0 as usize + link as usize - size_of::<Entry>());
            if matches(&entry) {
                return Some(entry.slot_pointer());
            }
            link = entry.slot.next;
        }
        None
    }

    #[inline(always)]
    pub(crate) fn find_short(&self, key: Gc<Str>) -> Option<SlotPtr> {
        self.search(key.hash, |entry| {
            entry.key_payload == key.address() as u64 && entry.slot.key_tag == Tag::String as u8
        })
    }

    #[inline(never)]
    pub(super) fn find_long(&self, key: Gc<Str>) -> Option<SlotPtr> {
        let hash = key.key_hash();
        self.search(hash, |entry| {
            entry.key().and_then(Value::as_string).is_some_and(|own| own.hash == hash && key.equals(own))
        })
    }

    /// Finds a normalized key that is not a string.
    #[inline(always)]
    pub(crate) fn find_bits(&self, key: Value) -> Option<SlotPtr> {
        self.search(hash_bits(key.payload), |entry| {
            entry.key_payload == key.payload && entry.slot.key_tag == key.tag as u8
        })
    }

    /// Finds the entry that `key` had before the collector saw its value to be nil.
    pub(super) fn find_dead(&self, key: Value) -> Option<SlotPtr> {
        self.search(hash_key(key), |entry| entry.key_payload == key.payload && entry.slot.key_tag == DEAD_KEY)
    }

    #[inline(always)]
    pub(crate) fn has_free_entry(&self) -> bool {
        self.shape.is_dictionary() && self.entry_count < self.slot_capacity
    }

    /// The buffer that holds the slots or the dictionary, and its size.
    #[inline(always)]
    pub(crate) fn slot_buffer(&self) -> Option<(*mut u8, usize)> {
        let (start, capacity) = (self.slots.0.cast::<u8>(), self.slot_capacity as usize);
        if self.header.has(Table::INLINE_SLOTS) {
            None
        } else if self.shape.is_dictionary() {
            Some((start.wrapping_sub(capacity * BUCKET_BYTES), capacity * (BUCKET_BYTES + size_of::<Entry>())))
        } else {
            Some((start, capacity * SLOT_SIZE))
        }
    }
}

impl Gc<Table> {
    /// Adds a normalized key that is absent to a dictionary with a free entry. Its value is nil.
    #[inline(always)]
    pub(super) fn append_entry(mut self, key: Value) -> SlotPtr {
        debug_assert!(self.has_free_entry());
        let (mut entry, mut bucket) = (self.entry(self.entry_count as usize), self.bucket(hash_key(key)));
        entry.slot_pointer().initialize(Value::NIL);
        (entry.key_payload, entry.slot.key_tag, entry.slot.next) = (key.payload, key.tag as u8, *bucket);
        self.entry_count += 1;
        *bucket = self.entry_count * size_of::<Entry>() as u32;
        entry.slot_pointer()
    }
}

impl Vm {
    /// Makes the table a dictionary with at least `room` free entries.
    pub(crate) fn reserve_entries(&mut self, table: Gc<Table>, room: usize) -> Result<()> {
        let has_room = table.shape.is_dictionary() && room <= (table.slot_capacity - table.entry_count) as usize;
        if has_room { Ok(()) } else { self.rebuild_dictionary(table, room) }
    }

    /// Drops a dictionary's cleared entries, if there is memory for that. One that is left with no keys, and that none
    /// `is_coming` to, is shaped again.
    pub(super) fn tidy_dictionary(&mut self, mut table: Gc<Table>, is_coming: bool) {
        if is_coming || table.shape.is_watched() || table.entries().any(|entry| entry.slot.tag != Tag::Nil) {
            self.rebuild_dictionary(table, is_coming.into()).ok();
            return;
        }
        table.slot_buffer().into_iter().for_each(|(buffer, size)| self.heap.discard_buffer(buffer, size));
        (table.shape, table.slots) = (ShapeId::EMPTY, SlotPtr(table.tail()));
        (table.slot_capacity, table.entry_count) = (0, 0);
        table.header.flags |= Table::INLINE_SLOTS;
    }

    fn rebuild_dictionary(&mut self, mut table: Gc<Table>, room: usize) -> Result<()> {
        let was_dictionary = table.shape.is_dictionary();
        let (old_slots, old_entries, mut old_buffer) = (table.slots, table.entries(), table.slot_buffer());
        let old_shape = table.shape;
        let present = match was_dictionary {
            true => table.entries().filter(|entry| entry.slot.tag != Tag::Nil).count(),
            false => self.shapes[old_shape].count(),
        };
        // With a third to spare, a table under churn is rebuilt at most once in a quarter of its capacity.
        let wanted = present.saturating_add(room.max(present / 3));
        if wanted > LARGEST_CAPACITY {
            return Err(Throw::Memory);
        }
        let capacity = wanted.next_power_of_two();
        // Entries only move toward the start, so a dictionary that keeps its size can keep its buffer.
        let kept = old_buffer.take_if(|_| was_dictionary && capacity == table.slot_capacity as usize);
        let memory = match kept {
            Some((buffer, _)) => buffer,
            None => self.heap.allocate_buffer(table.object(), capacity * (BUCKET_BYTES + size_of::<Entry>()))?,
        };
        // SAFETY: the buffer starts with the buckets.
        unsafe { memory.write_bytes(0, capacity * BUCKET_BYTES) };
        table.slots = SlotPtr(memory.wrapping_add(capacity * BUCKET_BYTES).cast());
        (table.slot_capacity, table.entry_count) = (capacity as u32, 0);
        table.shape = ShapeId::DICTIONARY.watched_like(old_shape);
        table.header.flags &= !Table::INLINE_SLOTS;
        let keep = |key: Value, old: SlotPtr| {
            if old.tag != Tag::Nil {
                let (value, watch) = (old.get(), old.watch);
                let mut new = table.append_entry(key);
                new.set(value);
                new.watch = watch;
            }
        };
        if was_dictionary {
            old_entries.for_each(|entry| entry.key().into_iter().for_each(|key| keep(key, entry.slot_pointer())));
        } else {
            for (index, &key) in self.shapes[old_shape].keys().iter().enumerate() {
                keep(key.into(), old_slots + index);
                self.heap.barrier(table, key.into());
            }
        }
        old_buffer.into_iter().for_each(|(buffer, size)| self.heap.discard_buffer(buffer, size));
        self.note_rearranged(table);
        Ok(())
    }
}

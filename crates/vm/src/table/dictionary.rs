//! Dictionaries: entries in the order of insertion, chained from as many buckets.
//!
//! The buckets lie just before the entries. A bucket or a chain link holds the offset of the end of an entry, so 0
//! is the end of a chain. Entries are appended, and those whose value is nil go when the table is rebuilt. Only in a
//! small table may a new integer key take the entry of a cleared one.

use super::{ShapeId, Table, Tables};
use crate::error::{Result, Throw};
use crate::heap::{Gc, Header, Sides};
use crate::slot::{SLOT_SIZE, Slot, SlotPtr};
use crate::string::Str;
use crate::value::{Tag, Value};

/// The key tag of an entry with no value whose key may have been collected. It is still matched by address, for `next`
/// and when the key is put back. The key's hash is kept in the upper half of the payload.
pub(super) const DEAD_KEY: u8 = Tag::ALL.len() as u8;
/// Keys that differ only in so many low bits have neighbouring buckets, so a run of integers misses the cache seldom.
pub const INTEGER_HASH_RUN_BITS: u32 = 6;
/// Scatters those runs.
pub const INTEGER_HASH_MULTIPLIER: u64 = 0x9e37_79b9_7f4a_7c15;
pub(super) const LARGEST_CAPACITY: usize = 1 << 27;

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

    #[inline(always)]
    pub(super) fn integer_key(&self) -> Option<i64> {
        (self.slot.key_tag == Tag::Integer as u8).then_some(self.key_payload as i64)
    }

    /// The key, if it is one that the collector has to know of.
    #[inline(always)]
    pub(crate) fn key_object(&self) -> Option<Gc<Header>> {
        // SAFETY: a key with such a tag is an object.
        (Tag::String as u8..DEAD_KEY)
            .contains(&self.slot.key_tag)
            .then(|| unsafe { Gc::from_address(self.key_payload as usize) })
    }

    /// The hash of the key that it has or had.
    #[inline(always)]
    pub(super) fn hash(&self) -> u32 {
        self.key().map_or((self.slot.payload >> 32) as u32, hash_key)
    }

    /// Whether it stays when its dictionary is tidied, given [`Table::keeps_cleared_integers`].
    #[inline(always)]
    pub(super) fn stays(&self, keeps_integers: bool) -> bool {
        self.slot.tag != Tag::Nil || keeps_integers && self.integer_key().is_some()
    }

    #[inline(always)]
    pub(crate) fn remove(&mut self) {
        self.slot.payload = u64::from(self.hash()) << 32 | u64::from(self.slot.payload as u32);
        self.slot.tag = Tag::Nil;
        self.slot.key_tag = DEAD_KEY;
    }
}

impl Gc<Entry> {
    #[inline(always)]
    pub(crate) fn slot_pointer(self) -> SlotPtr {
        // SAFETY: an entry starts with its slot.
        unsafe { SlotPtr::new(self.as_ptr().cast()) }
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

#[inline(always)]
fn bucket_before(entries: SlotPtr, capacity: u32, hash: u32) -> Gc<u32> {
    let index = hash as isize | -(capacity as isize);
    // SAFETY: `capacity` buckets lie before the entries, and the index counts back no further.
    unsafe { Gc::to(entries.as_ptr().cast::<u32>().wrapping_offset(index)) }
}

/// A single bucket has padding before it, which keeps the entry aligned.
#[inline(always)]
fn bucket_bytes(capacity: usize) -> usize {
    capacity.max(2) * size_of::<u32>()
}

/// The buckets and the entries of a dictionary.
#[inline(always)]
pub(super) fn sides_of(capacity: usize) -> Sides {
    Sides { below: bucket_bytes(capacity), above: capacity * size_of::<Entry>() }
}

/// With a third to spare, a table under churn is rebuilt at most once in a quarter of its capacity.
#[inline(always)]
fn capacity_with_room(present: usize, room: usize) -> Result<usize> {
    let wanted = present.saturating_add(room.max(present / 3));
    if wanted > LARGEST_CAPACITY { Err(Throw::Memory) } else { Ok(wanted.next_power_of_two()) }
}

impl Table {
    #[inline(always)]
    pub(super) fn bucket(&self, hash: u32) -> Gc<u32> {
        bucket_before(self.slots, self.slot_capacity, hash)
    }

    #[inline(always)]
    pub(crate) fn entry(&self, index: usize) -> Gc<Entry> {
        // SAFETY: callers keep the index below the capacity.
        unsafe { Gc::from_address(self.slots.address() + index * size_of::<Entry>()) }
    }

    #[inline(always)]
    pub(crate) fn entries(&self) -> impl DoubleEndedIterator<Item = Gc<Entry>> + Clone + use<> {
        self.entries_from(0)
    }

    #[inline(always)]
    fn entries_from(&self, start: usize) -> impl DoubleEndedIterator<Item = Gc<Entry>> + Clone + use<> {
        let first = self.slots.address();
        // SAFETY: that many entries are in use.
        (start..self.entry_count as usize)
            .map(move |index| unsafe { Gc::from_address(first + index * size_of::<Entry>()) })
    }

    /// The entry that a link leads to.
    #[inline(always)]
    pub(super) fn linked(&self, link: u32) -> Gc<Entry> {
        // SAFETY: a link is the offset of the end of an entry.
        unsafe { Gc::from_address(self.slots.address() + link as usize - size_of::<Entry>()) }
    }

    /// Finds the link `old` in the chain of `hash`, and puts `new` in its place.
    #[inline(always)]
    pub(super) fn replace_link(&self, hash: u32, old: u32, new: u32) {
        let mut holder = self.bucket(hash);
        while *holder != old {
            debug_assert_ne!(*holder, 0, "the entry is in this chain");
            // SAFETY: the entry outlasts this loop.
            holder = unsafe { Gc::to(&raw mut self.linked(*holder).slot.next) };
        }
        *holder = new;
    }

    #[inline(always)]
    fn search(&self, hash: u32, matches: impl Fn(&Entry) -> bool) -> Option<SlotPtr> {
        let mut link = *self.bucket(hash);
        while link != 0 {
            let entry = self.linked(link);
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
        let (start, capacity) = (self.slots.as_ptr().cast::<u8>(), self.slot_capacity as usize);
        if self.header.has(Table::INLINE_SLOTS) {
            None
        } else if self.shape.is_dictionary() {
            let Sides { below, above } = sides_of(capacity);
            Some((start.wrapping_sub(below), below + above))
        } else {
            Some((start, capacity * SLOT_SIZE))
        }
    }
}

impl Gc<Table> {
    /// Adds a normalized key that is absent to a dictionary with a free entry. Its value is nil.
    #[inline(always)]
    pub(crate) fn append_entry(mut self, key: Value) -> SlotPtr {
        debug_assert!(self.has_free_entry());
        let (mut entry, mut bucket) = (self.entry(self.entry_count as usize), self.bucket(hash_key(key)));
        entry.slot_pointer().initialize(Value::NIL);
        (entry.key_payload, entry.slot.key_tag, entry.slot.next) = (key.payload, key.tag as u8, *bucket);
        self.entry_count += 1;
        *bucket = self.entry_count * size_of::<Entry>() as u32;
        entry.slot_pointer()
    }

    /// Gives an entry with an integer key another, which the table does not have.
    #[inline(always)]
    pub(super) fn change_key(self, mut entry: Gc<Entry>, key: i64) -> SlotPtr {
        let end = (entry.address() + size_of::<Entry>() - self.slots.address()) as u32;
        self.replace_link(hash_bits(entry.key_payload), end, entry.slot.next);
        let mut bucket = self.bucket(hash_bits(key as u64));
        (entry.key_payload, entry.slot.next) = (key as u64, *bucket);
        *bucket = end;
        entry.slot_pointer()
    }

    /// Makes the table a dictionary with no entries, in memory with the [`sides_of`] that capacity, whose buckets are zeros.
    #[inline(always)]
    fn adopt_dictionary(mut self, memory: *mut u8, capacity: usize) {
        // SAFETY: the entries follow the buckets.
        self.slots = unsafe { SlotPtr::new(memory.wrapping_add(bucket_bytes(capacity)).cast()) };
        (self.slot_capacity, self.entry_count) = (capacity as u32, 0);
        self.shape = ShapeId::DICTIONARY.watched_like(self.shape);
        self.header.flags &= !(Table::INLINE_SLOTS | Table::ZERO_SLOT);
    }

    /// Fills a dictionary that has no entries. These may be its own old ones, in their order.
    #[inline(always)]
    fn copy_entries(mut self, entries: impl Iterator<Item = Gc<Entry>>) {
        // The stores below could change the table's fields for all that the compiler knows, so it would load them again.
        let (first, capacity, mut end) = (self.slots, self.slot_capacity, 0);
        for old in entries {
            let Some(key) = old.key() else { continue };
            let mut bucket = bucket_before(first, capacity, hash_key(key));
            let watch = old.slot.watch & !Slot::SKIPPED;
            let slot = Slot { next: *bucket, ends_skipped_run: false, watch, ..old.slot };
            // SAFETY: the capacity was chosen for these entries.
            unsafe { first.as_ptr().byte_add(end).cast::<Entry>().write(Entry { slot, key_payload: key.payload }) };
            end += size_of::<Entry>();
            *bucket = end as u32;
        }
        self.entry_count = (end / size_of::<Entry>()) as u32;
    }
}

impl Tables<'_> {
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
        // SAFETY: there are no slots, so this is their end.
        (table.shape, table.slots) = (ShapeId::EMPTY, unsafe { SlotPtr::new(table.tail()) });
        (table.slot_capacity, table.entry_count) = (0, 0);
        table.header.flags |= Table::INLINE_SLOTS;
    }

    /// Rebuilds a dictionary that has no values in its own buffer, which cannot fail.
    pub(super) fn drop_cleared_entries(&mut self, table: Gc<Table>) {
        self.rebuild_dictionary(table, table.slot_capacity as usize).ok();
    }

    fn rebuild_dictionary(&mut self, table: Gc<Table>, room: usize) -> Result<()> {
        if !table.shape.is_dictionary() {
            return self.make_dictionary(table, room);
        }
        let keeps_integers = table.keeps_cleared_integers();
        let stays = move |entry: &Gc<Entry>| entry.stays(keeps_integers);
        // In a queue, all that is cleared comes first, and need not be looked at again.
        let cleared = table.entries().take_while(|entry| !stays(entry)).count();
        let (entries, mut old_buffer) = (table.entries_from(cleared).filter(stays), table.slot_buffer());
        let capacity = capacity_with_room(entries.clone().count(), room)?;
        // Entries only move toward the start, so a dictionary can keep a buffer that has, or grows to, the right size.
        let (sides, old_capacity) = (sides_of(capacity), table.slot_capacity as usize);
        let fits = |&mut buffer: &mut _| {
            capacity == old_capacity || capacity > old_capacity && self.heap.make_room_around(buffer, sides)
        };
        let memory = match old_buffer.take_if(fits) {
            Some((buffer, _)) => {
                let buffer = if capacity == old_capacity { buffer } else { self.heap.move_front(buffer, sides.below) };
                // SAFETY: the buffer starts with the buckets.
                unsafe { buffer.write_bytes(0, sides.below) };
                buffer
            }
            None => self.heap.allocate_growing_buffer(table.object(), sides)?,
        };
        table.adopt_dictionary(memory, capacity);
        table.copy_entries(entries);
        old_buffer.into_iter().for_each(|(buffer, size)| self.heap.discard_buffer(buffer, size));
        self.stop_tending(table);
        self.heap.note_rearranged(table);
        Ok(())
    }

    /// Moves a shaped table's fields to a new dictionary.
    fn make_dictionary(&mut self, table: Gc<Table>, room: usize) -> Result<()> {
        let (shape, fields, old_buffer) = (table.shape, table.fields(self.shapes), table.slot_buffer());
        let capacity = capacity_with_room(0, room.saturating_add(self.shapes[shape].count()))?;
        table.adopt_dictionary(self.heap.allocate_growing_buffer(table.object(), sides_of(capacity))?, capacity);
        for (key, old) in fields {
            if old.tag != Tag::Nil {
                let mut new = table.append_entry(key);
                new.set(old.get());
                new.watch = old.watch;
                self.heap.barrier(table, key);
            }
        }
        old_buffer.into_iter().for_each(|(buffer, size)| self.heap.discard_buffer(buffer, size));
        self.heap.note_rearranged(table);
        Ok(())
    }
}

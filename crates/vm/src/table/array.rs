//! The array part: 9 bytes an element, with payloads and tags apart.
//!
//! Any element may be nil. One more tag than the capacity is kept, always nil, and the key after the capacity is
//! never in the dictionary. So a border can always be found in the tags alone.

use super::Table;
use crate::error::{Result, Throw};
use crate::heap::Gc;
use crate::slot::SlotPtr;
use crate::state::Vm;
use crate::value::{Tag, Value};

const LARGEST_CAPACITY: usize = 1 << 31;

/// The array part of every table that has none: just the tag past the end.
#[repr(align(8))]
pub struct EmptyArray([u8; 8]);

pub static EMPTY_ARRAY: EmptyArray = EmptyArray([Tag::Nil as u8; 8]);

impl EmptyArray {
    #[inline(always)]
    pub fn payloads(&self) -> *mut u64 {
        self.0.as_ptr_range().end.cast_mut().cast()
    }
}

#[inline(always)]
pub const fn array_tag_bytes(capacity: usize) -> usize {
    (capacity + 8) & !7
}

#[inline(always)]
pub(crate) const fn array_bytes(capacity: usize) -> usize {
    if capacity == 0 { 0 } else { array_tag_bytes(capacity) + capacity * 8 }
}

impl Table {
    /// Where `key` is in the array part.
    #[inline(always)]
    pub fn array_index(&self, key: i64) -> Option<usize> {
        let index = (key as usize).wrapping_sub(1);
        (index < self.array_capacity as usize).then_some(index)
    }

    #[inline(always)]
    fn tag_pointer(&self, index: usize) -> *mut Tag {
        self.array.cast::<Tag>().wrapping_sub(index + 1)
    }

    /// The tag at an index up to and including the capacity.
    #[inline(always)]
    pub(crate) fn element_tag(&self, index: usize) -> Tag {
        debug_assert!(index <= self.array_capacity as usize);
        // SAFETY: callers keep the index in range.
        unsafe { self.tag_pointer(index).read() }
    }

    /// The element at an index below the capacity.
    #[inline(always)]
    pub fn element(&self, index: usize) -> Value {
        debug_assert!(index < self.array_capacity as usize);
        // SAFETY: callers keep the index in range. The payload of a nil element is arbitrary, and the volatile read
        // keeps the compiler from reasoning about it.
        Value { payload: unsafe { self.array.add(index).read_volatile() }, tag: self.element_tag(index) }
    }

    /// Stores at an index below the capacity, without the write barrier.
    #[inline(always)]
    pub fn set_element(&mut self, index: usize, value: Value) {
        debug_assert!(index < self.array_capacity as usize);
        // SAFETY: callers keep the index in range.
        unsafe {
            self.array.add(index).write(value.payload);
            self.tag_pointer(index).write(value.tag);
        }
    }

    /// The tags of a range of indices, last first.
    #[inline]
    pub(crate) fn reversed_tags(&self, range: std::ops::Range<usize>) -> &[u8] {
        assert!(range.start <= range.end && range.end <= self.array_capacity as usize);
        // SAFETY: the range was just checked.
        unsafe { std::slice::from_raw_parts(self.array.cast::<u8>().sub(range.end), range.len()) }
    }

    /// The buffer that holds the array part, and its size.
    #[inline(always)]
    pub(crate) fn array_buffer(&self) -> Option<(*mut u8, usize)> {
        let capacity = self.array_capacity as usize;
        let start = self.array.cast::<u8>().wrapping_sub(array_tag_bytes(capacity));
        (capacity > 0 && !self.header.has(Table::INLINE_ARRAY)).then(|| (start, array_bytes(capacity)))
    }

    #[inline(always)]
    pub(super) fn adopt_empty_array(&mut self, memory: *mut u8, capacity: usize) {
        let tag_bytes = array_tag_bytes(capacity);
        // SAFETY: callers pass `array_bytes(capacity)` bytes, aligned to words.
        unsafe {
            if tag_bytes == 8 {
                memory.cast::<u64>().write(0)
            } else {
                memory.write_bytes(0, tag_bytes)
            }
            self.array = memory.add(tag_bytes).cast();
        }
        self.array_capacity = capacity as u32;
    }

    /// A border.
    #[inline(always)]
    pub fn length(&mut self) -> usize {
        let hint = self.length_hint as usize;
        let is_nil = |index| self.element_tag(index) == Tag::Nil;
        if is_nil(hint) {
            if hint == 0 || !is_nil(hint - 1) {
                return hint;
            }
        } else if is_nil(hint + 1) {
            self.length_hint += 1;
            return hint + 1;
        }
        self.search_for_border()
    }

    #[inline(never)]
    fn search_for_border(&mut self) -> usize {
        let (hint, capacity) = (self.length_hint as usize, self.array_capacity as usize);
        let is_nil = |index| self.element_tag(index) == Tag::Nil;
        // The element before `low` is present, and the one at `high` is nil.
        let (mut low, mut high) = match is_nil(hint) {
            true if hint == 1 || !is_nil(hint - 2) => (hint - 1, hint - 1),
            true => (0, hint - 1),
            false if !is_nil(capacity - 1) => (capacity, capacity),
            false => (hint + 1, capacity - 1),
        };
        while low < high {
            let middle = (low + high) / 2;
            if is_nil(middle) { high = middle } else { low = middle + 1 }
        }
        self.length_hint = low as u32;
        low
    }

    fn count_elements(&self) -> usize {
        self.reversed_tags(0..self.array_capacity as usize).iter().filter(|&&tag| tag != Tag::Nil as u8).count()
    }

    /// The capacity that the array part should have in order to take the new key `key`, if it should take it.
    pub fn capacity_for(&self, key: i64) -> Option<usize> {
        /// Below this capacity an array part is worth having however sparse it is.
        const SMALL: usize = 16;
        let capacity = self.array_capacity as usize;
        let doubled = (capacity + 1).next_power_of_two().max(4);
        if key < 1 || key as usize > doubled {
            return None;
        }
        // Counting is paid for by the growth or the shrinking that follows when the key is the very next one.
        let is_dense = || key as usize == capacity + 1 && self.count_elements() * 4 >= capacity;
        (capacity <= SMALL || is_dense()).then_some(doubled)
    }

    /// The largest power of two up to which more than half of the keys are present, if that exceeds the capacity.
    pub(super) fn capacity_for_dictionary_keys(&self) -> Option<usize> {
        let mut by_magnitude = [0usize; 32];
        let keys =
            self.entries().filter(|entry| !entry.slot.get().is_nil()).filter_map(|entry| entry.key()?.as_integer());
        for key in keys.filter(|key| (1..=LARGEST_CAPACITY as i64).contains(key)) {
            by_magnitude[(key as usize).next_power_of_two().trailing_zeros() as usize] += 1;
        }
        let capacity = self.array_capacity as usize;
        if by_magnitude.iter().sum::<usize>() * 8 <= capacity {
            return None;
        }
        let (mut present, mut best) = (self.count_elements(), None);
        for (magnitude, count) in by_magnitude.into_iter().enumerate() {
            present += count;
            if count > 0 && present * 2 > 1 << magnitude {
                best = Some(1 << magnitude);
            }
        }
        best
    }
}

impl Vm {
    /// Stores `count` of a constructor's values, after the `stored` that came before.
    #[inline]
    pub fn set_list(&mut self, mut table: Gc<Table>, stored: usize, first: SlotPtr, count: usize) -> Result<()> {
        if stored + count > table.array_capacity as usize {
            // A constructor too long for its site to hold its size still takes linear time.
            let is_huge = stored + count > u16::MAX.into();
            self.grow_array(table, if is_huge { (stored + count).max(stored * 3 / 2) } else { stored + count })?;
        }
        for index in 0..count {
            table.set_element(stored + index, (first + index).get());
            self.heap.barrier(table, (first + index).get());
        }
        table.length_hint = (stored + count) as u32;
        Ok(())
    }

    /// Moves `count` elements within the array part, as `memmove` does.
    pub(crate) fn move_elements(&mut self, table: Gc<Table>, from: usize, to: usize, count: usize) {
        assert!(from.max(to) + count <= table.array_capacity as usize);
        // SAFETY: both ranges were just checked.
        unsafe {
            table.array.add(from).copy_to(table.array.add(to), count);
            let tags = table.array.cast::<u8>();
            tags.sub(from + count).copy_to(tags.sub(to + count), count);
        }
        self.note_rearranged(table);
    }

    /// Call after moving values within a table: the collector scans a large one in pieces, and could miss them.
    #[inline]
    pub(crate) fn note_rearranged(&mut self, table: Gc<Table>) {
        if self.collector.is_scanning_in_pieces() {
            self.heap.touch(table);
        }
    }

    /// Makes the array part hold at least the keys 1 to `capacity`.
    pub fn grow_array(&mut self, mut table: Gc<Table>, mut capacity: usize) -> Result<()> {
        if capacity <= table.array_capacity as usize {
            return Ok(());
        }
        if !table.shape.is_dictionary() {
            return self.replace_array(table, capacity);
        }
        while capacity < LARGEST_CAPACITY && !table.get_integer(capacity as i64 + 1).is_nil() {
            capacity += 1;
        }
        self.replace_array(table, capacity)?;
        for mut entry in table.entries() {
            let Some(key) = entry.key().and_then(Value::as_integer) else { continue };
            if let Some(index) = table.array_index(key) {
                table.set_element(index, entry.slot.get());
            } else if key != capacity as i64 + 1 {
                continue;
            }
            entry.remove();
        }
        self.note_rearranged(table);
        Ok(())
    }

    /// Moves to the dictionary all but the elements before the first nil.
    pub(super) fn shrink_array(&mut self, table: Gc<Table>) -> Result<()> {
        let capacity = table.array_capacity as usize;
        let kept = (0..capacity).position(|index| table.element_tag(index) == Tag::Nil).unwrap_or(capacity);
        self.reserve_entries(table, table.count_elements() - kept + 1)?;
        let moved: Vec<_> =
            (kept..capacity).map(|index| (index, table.element(index))).filter(|pair| !pair.1.is_nil()).collect();
        self.replace_array(table, kept)?;
        for (index, value) in moved {
            table.append_entry(Value::integer(index as i64 + 1)).set(value);
        }
        self.note_rearranged(table);
        Ok(())
    }

    #[inline]
    pub(super) fn replace_array(&mut self, mut table: Gc<Table>, capacity: usize) -> Result<()> {
        if capacity > LARGEST_CAPACITY {
            return Err(Throw::Memory);
        }
        let (old, old_buffer) = (table.array, table.array_buffer());
        let kept = capacity.min(table.array_capacity as usize);
        if capacity == 0 {
            (table.array, table.array_capacity) = (EMPTY_ARRAY.payloads(), 0);
        } else {
            let memory = self.heap.allocate_buffer(table.object(), array_bytes(capacity))?;
            table.adopt_empty_array(memory, capacity);
        }
        if kept > 0 {
            // SAFETY: both arrays have `kept` tags before their pointers and `kept` payloads after.
            unsafe { old.cast::<u8>().sub(kept).copy_to_nonoverlapping(table.array.cast::<u8>().sub(kept), kept * 9) };
        }
        table.header.flags &= !Table::INLINE_ARRAY;
        table.length_hint = table.length_hint.min(capacity as u32);
        old_buffer.into_iter().for_each(|(buffer, size)| self.heap.discard_buffer(buffer, size));
        Ok(())
    }
}

//! How the array part is stored: 9 bytes an element, with payloads and tags apart.
//!
//! ```text
//! ... tag 3, tag 2, tag 1 | header | payload 1, payload 2, payload 3 ...
//!                                  ^ Table::array
//! ```
//!
//! The array part holds the keys from 1 to its *length*, and has room up to its *capacity*. It is *dense* if no element
//! is nil and the table has no other positive integer key; `#` is then just the length. Removing the last element of a
//! dense array only lowers the length, and the tags that stay behind show how long it has been.
//!
//! In any other array, the length is how far elements can be read and stored with no thought for the table's [`Nominal`]
//! figures. There is usually nothing but nil beyond it. Otherwise the values there are *hidden*: they are found on the
//! slower path that keeps those figures. After `t = {}; t[3] = x` the length is 0, since storing `t[1]` or `t[2]` changes
//! the figures, and `x` is hidden until both have been stored. The *extent* is how far there may be values.

use super::nominal::LARGEST_SIZE;
use super::{Nominal, Table, Tables};
use crate::error::{Result, Throw};
use crate::heap::{Gc, Sides};
use crate::value::{Tag, Value};

#[repr(C)]
#[derive(Clone, Copy)]
pub struct ArrayHeader {
    /// None is set in a dense array. It lies next to the first tag, so one load tells whether there was ever an element.
    pub flags: u8,
    pub(super) rules_and_nodes: u8,
    pub(super) taken: u16,
    pub nominal_size: u32,
    pub capacity: u32,
}

impl ArrayHeader {
    pub const SIZE: usize = size_of::<ArrayHeader>();
    /// The array is not known to be dense. The other flags come with this one.
    pub const HOLES: u8 = 1;
    /// The dictionary may have positive integer keys.
    pub const SPARSE: u8 = 2;
    /// There may be values beyond the length.
    pub const HIDING: u8 = 4;

    pub const fn new(flags: u8, nominal: Nominal, capacity: usize) -> ArrayHeader {
        let Nominal { size: nominal_size, rules_and_nodes, taken, .. } = nominal;
        ArrayHeader { flags, rules_and_nodes, taken, nominal_size, capacity: capacity as u32 }
    }

    pub fn bytes(self) -> [u8; ArrayHeader::SIZE] {
        // SAFETY: the fields are integers, with no padding between them.
        unsafe { std::mem::transmute(self) }
    }
}

#[repr(C, align(8))]
#[derive(Clone, Copy)]
struct EmptyArray {
    tags: [Tag; 4],
    header: ArrayHeader,
}

/// The array parts of the tables that have none, by their [`Nominal::rules_and_nodes`] and by whether they are sparse.
static EMPTY_ARRAYS: [[EmptyArray; 2]; 256] = {
    let header = ArrayHeader { flags: 0, rules_and_nodes: 0, taken: 0, nominal_size: 0, capacity: 0 };
    let mut arrays = [[EmptyArray { tags: [Tag::Nil; 4], header }; 2]; _];
    let mut bits = 0;
    while bits < arrays.len() {
        (arrays[bits][0].header.rules_and_nodes, arrays[bits][1].header.rules_and_nodes) = (bits as u8, bits as u8);
        arrays[bits][1].header.flags = ArrayHeader::HOLES | ArrayHeader::SPARSE;
        bits += 1;
    }
    arrays
};

/// What [`Table::array`] is for a table with no capacity. Nothing may be written through it.
#[inline(always)]
pub fn empty_array(rules_and_nodes: u8, is_sparse: bool) -> *mut u64 {
    let array = &EMPTY_ARRAYS[usize::from(rules_and_nodes)][usize::from(is_sparse)];
    std::ptr::from_ref(array).wrapping_add(1).cast_mut().cast()
}

/// The bytes before the payloads.
#[inline(always)]
pub const fn array_prefix_bytes(capacity: usize) -> usize {
    (capacity + ArrayHeader::SIZE + 7) & !7
}

#[inline(always)]
pub(crate) const fn array_bytes(capacity: usize) -> usize {
    if capacity == 0 { 0 } else { array_prefix_bytes(capacity) + capacity * 8 }
}

impl Table {
    #[inline(always)]
    fn header_pointer(&self) -> *mut ArrayHeader {
        self.array.cast::<ArrayHeader>().wrapping_sub(1)
    }

    #[inline(always)]
    pub(super) fn array_header(&self) -> ArrayHeader {
        // SAFETY: every array part has a header.
        unsafe { self.header_pointer().read() }
    }

    /// Changes anything in the header but the capacity. A table with no capacity keeps only whether it is sparse, and
    /// its rules and nodes.
    #[inline]
    pub(super) fn update_array_header(&mut self, update: impl FnOnce(&mut ArrayHeader)) {
        let mut header = self.array_header();
        update(&mut header);
        if header.capacity == 0 {
            self.array = empty_array(header.rules_and_nodes, header.flags & ArrayHeader::SPARSE != 0);
        } else {
            // SAFETY: an array part with a capacity is the table's own.
            unsafe { self.header_pointer().write(header) };
        }
    }

    #[inline(always)]
    pub fn array_length(&self) -> usize {
        self.array_length as usize
    }

    #[inline(always)]
    pub fn array_capacity(&self) -> usize {
        self.array_header().capacity as usize
    }

    #[inline(always)]
    pub fn is_dense(&self) -> bool {
        self.array_header().flags == 0
    }

    #[inline(always)]
    pub(super) fn is_sparse(&self) -> bool {
        self.array_header().flags & ArrayHeader::SPARSE != 0
    }

    #[inline(always)]
    pub(super) fn is_hiding(&self) -> bool {
        self.array_header().flags & ArrayHeader::HIDING != 0
    }

    /// The array part has no value at a key above this.
    #[inline(always)]
    pub fn array_extent(&self) -> usize {
        if self.is_hiding() { self.nominal().last_key().min(self.array_capacity()) } else { self.array_length() }
    }

    /// Whether a key that is beyond the length may have a value, outside the array part or hidden.
    #[inline(always)]
    pub fn may_have_beyond(&self, key: i64) -> bool {
        match key {
            ..1 => self.shape.is_dictionary() || self.has_slot_for(0),
            _ => self.array_header().flags > ArrayHeader::HOLES && self.array_index(key).is_none(),
        }
    }

    /// Where `key` is in the array part, if it is within the length or has a hidden value.
    #[inline(always)]
    pub fn element_index(&self, key: i64) -> Option<usize> {
        let index = (key as usize).wrapping_sub(1);
        let is_hidden = || self.is_hiding() && index < self.array_capacity() && self.element_tag(index) != Tag::Nil;
        (index < self.array_length() || is_hidden()).then_some(index)
    }

    /// Where `key` is in the array part, if it is within the length.
    #[inline(always)]
    pub fn array_index(&self, key: i64) -> Option<usize> {
        let index = (key as usize).wrapping_sub(1);
        (index < self.array_length()).then_some(index)
    }

    #[inline(always)]
    fn tag_pointer(&self, index: usize) -> *mut Tag {
        self.header_pointer().cast::<Tag>().wrapping_sub(index + 1)
    }

    /// The tag at an index below the capacity, or at 0.
    #[inline(always)]
    pub(crate) fn element_tag(&self, index: usize) -> Tag {
        debug_assert!(index < self.array_capacity().max(1));
        // SAFETY: callers keep the index in range.
        unsafe { self.tag_pointer(index).read() }
    }

    /// The element at an index below the extent.
    #[inline(always)]
    pub fn element(&self, index: usize) -> Value {
        debug_assert!(index < self.array_extent());
        // SAFETY: callers keep the index in range. The payload of a nil element is arbitrary, and the volatile read
        // keeps the compiler from reasoning about it.
        Value { payload: unsafe { self.array.add(index).read_volatile() }, tag: self.element_tag(index) }
    }

    /// Stores at an index below the capacity, without the write barrier. The caller keeps the flags true.
    #[inline(always)]
    pub(crate) fn set_element(&mut self, index: usize, value: Value) {
        debug_assert!(index < self.array_capacity());
        // SAFETY: callers keep the index in range.
        unsafe {
            self.array.add(index).write(value.payload);
            self.tag_pointer(index).write(value.tag);
        }
    }

    /// Makes an element nil, in an array that has holes already.
    #[inline(always)]
    pub(crate) fn clear_tag(&mut self, index: usize) {
        debug_assert!(index < self.array_capacity() && !self.is_dense());
        // SAFETY: callers keep the index in range.
        unsafe { self.tag_pointer(index).write(Tag::Nil) };
    }

    /// Makes every element nil. The caller sees to the length and the flags.
    pub(super) fn clear_tags(&mut self) {
        let extent = self.array_extent();
        // SAFETY: so many tags lie before the header.
        unsafe { self.header_pointer().cast::<u8>().sub(extent).write_bytes(Tag::Nil as u8, extent) };
    }

    /// The tags of a range of indices, last first.
    #[inline]
    pub(crate) fn reversed_tags(&self, range: std::ops::Range<usize>) -> &[u8] {
        assert!(range.start <= range.end && range.end <= self.array_capacity());
        // SAFETY: the range was just checked.
        unsafe { std::slice::from_raw_parts(self.header_pointer().cast::<u8>().sub(range.end), range.len()) }
    }

    /// The buffer that holds the array part, and its size.
    #[inline(always)]
    pub(crate) fn array_buffer(&self) -> Option<(*mut u8, usize)> {
        if self.header.has(Table::INLINE_ARRAY) {
            return None;
        }
        let capacity = self.array_capacity();
        let start = self.array.cast::<u8>().wrapping_sub(array_prefix_bytes(capacity));
        (capacity > 0).then(|| (start, array_bytes(capacity)))
    }

    /// Makes `memory`, which is aligned to words and as large as the header's capacity needs, the array part.
    #[inline(always)]
    pub(super) fn adopt_empty_array(&mut self, memory: *mut u8, header: ArrayHeader) {
        let prefix = array_prefix_bytes(header.capacity as usize);
        // SAFETY: the caller's promise.
        unsafe {
            if prefix == array_prefix_bytes(1) {
                memory.cast::<u64>().write(0)
            } else {
                memory.write_bytes(0, prefix)
            }
            self.array = memory.add(prefix).cast();
            self.header_pointer().write(header);
        }
    }
}

impl Tables<'_> {
    /// Moves `count` elements within the array part, as `memmove` does.
    pub(crate) fn move_elements(&mut self, table: Gc<Table>, from: usize, to: usize, count: usize) {
        assert!(from.max(to) + count <= table.array_length());
        // SAFETY: both ranges were just checked.
        unsafe {
            table.array.add(from).copy_to(table.array.add(to), count);
            let tags = table.header_pointer().cast::<u8>();
            tags.sub(from + count).copy_to(tags.sub(to + count), count);
        }
        self.heap.note_rearranged(table);
    }

    /// Takes an element of a dense list to another index. Those between close up.
    #[inline]
    pub fn reposition(&mut self, mut table: Gc<Table>, from: usize, to: usize) {
        let value = table.element(from);
        if from < to {
            self.move_elements(table, from + 1, from, to - from);
        } else {
            self.move_elements(table, to, to + 1, from - to);
        }
        table.set_element(to, value);
    }

    /// Gives the array part a capacity of at least `capacity`.
    #[inline]
    pub(super) fn reserve_elements(&mut self, table: Gc<Table>, capacity: usize) -> Result<()> {
        if capacity <= table.array_capacity() { Ok(()) } else { self.replace_array(table, capacity) }
    }

    /// Moves the array part to a buffer with another capacity, which is at least its extent.
    pub(super) fn replace_array(&mut self, mut table: Gc<Table>, capacity: usize) -> Result<()> {
        if capacity > LARGEST_SIZE {
            return Err(Throw::Memory);
        }
        let (old, old_buffer, header) = (table.array.cast::<u8>(), table.array_buffer(), table.array_header());
        let length = table.array_extent();
        assert!(length <= capacity);
        let sides = Sides { below: array_prefix_bytes(capacity), above: 8 * capacity };
        if capacity == 0 {
            table.array = empty_array(header.rules_and_nodes, table.is_sparse());
        } else if let Some(buffer) = old_buffer
            && capacity > table.array_capacity()
            && self.heap.make_room_around(buffer, sides)
        {
            // SAFETY: these tags are the array's. A new buffer would not have what they say.
            unsafe { table.tag_pointer(table.array_capacity() - 1).write_bytes(0, table.array_capacity() - length) };
            self.heap.move_front(buffer.0, sides.below);
            table.update_array_header(|header| header.capacity = capacity as u32);
            return Ok(());
        } else {
            let memory = self.heap.allocate_growing_buffer(table.object(), sides)?;
            table.array = memory.wrapping_add(sides.below).cast();
            // SAFETY: the header is the end of what lies below the payloads.
            unsafe { table.header_pointer().write(ArrayHeader { capacity: capacity as u32, ..header }) };
            // SAFETY: both arrays have `length` tags before their headers and `length` payloads after.
            unsafe {
                let (new, first_tag) = (table.array.cast::<u8>(), ArrayHeader::SIZE + length);
                old.sub(first_tag).copy_to_nonoverlapping(new.sub(first_tag), length);
                old.copy_to_nonoverlapping(new, 8 * length);
            }
        }
        table.header.flags &= !Table::INLINE_ARRAY;
        old_buffer.into_iter().for_each(|(buffer, size)| self.heap.discard_buffer(buffer, size));
        Ok(())
    }
}

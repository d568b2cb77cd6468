//! A value at rest in a stack or a table, and the pointer through which the VM reaches it.
//!
//! Payload and tag are always moved separately: a 16-byte load after two narrow stores stalls store forwarding. The
//! tag sits in the seventh byte of the second word, so that a frame's link (48 bits of address, a zero byte, a byte
//! of flags) can take that word's place and still read as `nil`.

use std::ops::{Add, Deref, DerefMut, Sub};

use crate::value::{Tag, Value};

#[repr(C)]
#[derive(Clone, Copy)]
pub struct Slot {
    pub payload: u64,
    /// In a dictionary, the next entry of the chain. On a stack, the previous to-be-closed variable.
    pub next: u32,
    /// In a dictionary, the key's tag.
    pub key_tag: u8,
    /// In a dictionary: every entry from the index in the low half of this one's payload up to this one has no value.
    pub(crate) ends_skipped_run: bool,
    pub tag: Tag,
    /// In a table, [`Slot::WATCHED`], [`Slot::REASSIGNED`] and [`Slot::SKIPPED`].
    pub watch: u8,
}

pub(crate) const SLOT_SIZE: usize = size_of::<Slot>();
const _: () = assert!(SLOT_SIZE == 16);

impl Slot {
    /// Something assumes that this slot keeps its value.
    pub const WATCHED: u8 = 0x80;
    /// The slot has been seen to change, so assuming that it will not is a bad bet.
    pub const REASSIGNED: u8 = 0x01;
    /// The entry is in a run of those with no value, which traversals jump over.
    pub const SKIPPED: u8 = 0x02;

    #[inline(always)]
    pub const fn new(value: Value) -> Slot {
        Slot { payload: value.payload, next: 0, key_tag: 0, ends_skipped_run: false, tag: value.tag, watch: 0 }
    }

    #[inline(always)]
    pub(crate) fn get(&self) -> Value {
        Value { payload: self.payload, tag: self.tag }
    }

    #[inline(always)]
    pub(crate) fn set(&mut self, value: Value) {
        self.payload = value.payload;
        self.tag = value.tag;
    }
}

/// An unchecked pointer to a slot. Bytecode is verified and stacks are sized before they are used, which keeps the
/// pointers that the VM forms in bounds. One into a stack is stale after anything that can move that stack.
#[repr(transparent)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct SlotPtr(*mut Slot);

impl SlotPtr {
    pub(crate) const NULL: SlotPtr = SlotPtr(std::ptr::null_mut());

    /// # Safety
    /// The pointer is into an array of slots, or at its end. Only slots of that array are reached from the result.
    #[inline(always)]
    pub unsafe fn new(pointer: *mut Slot) -> SlotPtr {
        SlotPtr(pointer)
    }

    #[inline(always)]
    pub fn as_ptr(self) -> *mut Slot {
        self.0
    }

    #[inline(always)]
    pub fn address(self) -> usize {
        self.0 as usize
    }

    #[inline(always)]
    pub fn offset(self, count: isize) -> SlotPtr {
        SlotPtr(self.0.wrapping_offset(count))
    }

    #[inline(always)]
    pub(crate) fn bytes_below(self, offset: u16) -> SlotPtr {
        SlotPtr(self.0.wrapping_byte_sub(offset as usize))
    }

    #[inline(always)]
    pub fn get(self) -> Value {
        Slot::get(&self)
    }

    #[inline(always)]
    pub fn set(mut self, value: Value) {
        Slot::set(&mut self, value);
    }

    #[inline(always)]
    pub fn set_nil(mut self) {
        self.tag = Tag::Nil;
    }

    /// Writes the whole slot, clearing its flags.
    #[inline(always)]
    pub fn initialize(self, value: Value) {
        // SAFETY: the type's invariant.
        unsafe { self.0.write(Slot::new(value)) }
    }

    #[inline(always)]
    pub(crate) fn at_byte(self, offset: u16) -> SlotPtr {
        SlotPtr(self.0.wrapping_byte_add(offset as usize))
    }

    /// The second word as a whole.
    #[inline(always)]
    pub(crate) fn word(self) -> u64 {
        // SAFETY: the type's invariant; slots are aligned to words.
        unsafe { self.0.cast::<u64>().add(1).read() }
    }

    #[inline(always)]
    pub fn set_word(self, word: u64) {
        // SAFETY: the type's invariant; slots are aligned to words.
        unsafe { self.0.cast::<u64>().add(1).write(word) }
    }

    /// The slots from this one up to `end`.
    #[inline(always)]
    pub fn until(self, end: SlotPtr) -> impl DoubleEndedIterator<Item = SlotPtr> + Clone {
        (0..if end > self { end - self } else { 0 }).map(move |index| self + index)
    }

    /// Copies `count` values to `target`, which is lower or elsewhere.
    #[inline(always)]
    pub fn copy_down(self, target: SlotPtr, count: usize) {
        for index in 0..count {
            (target + index).set((self + index).get());
        }
    }

    /// Moves the values from here to `end` up by one slot.
    pub fn open_gap(self, end: SlotPtr) {
        self.until(end).rev().for_each(|slot| (slot + 1).set(slot.get()));
    }
}

impl Deref for SlotPtr {
    type Target = Slot;

    #[inline(always)]
    fn deref(&self) -> &Slot {
        // SAFETY: the type's invariant.
        unsafe { &*self.0 }
    }
}

impl DerefMut for SlotPtr {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Slot {
        // SAFETY: the type's invariant; no reference outlives one access.
        unsafe { &mut *self.0 }
    }
}

impl Add<usize> for SlotPtr {
    type Output = SlotPtr;

    #[inline(always)]
    fn add(self, count: usize) -> SlotPtr {
        SlotPtr(self.0.wrapping_add(count))
    }
}

impl Sub<usize> for SlotPtr {
    type Output = SlotPtr;

    #[inline(always)]
    fn sub(self, count: usize) -> SlotPtr {
        SlotPtr(self.0.wrapping_sub(count))
    }
}

impl Sub for SlotPtr {
    type Output = usize;

    #[inline(always)]
    fn sub(self, lower: SlotPtr) -> usize {
        (self.0 as usize - lower.0 as usize) / SLOT_SIZE
    }
}

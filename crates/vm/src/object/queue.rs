//! The bytes of a `string.buffer`: written at one end, and read from the other.
//!
//! A buffer is a userdata that holds a [`Queue`]. Its bytes lie in a second userdata, which it keeps as a user value, so
//! the collector and the memory limit count them like any others:
//!
//! ```text
//! start         read             write        end
//!   │ consumed    │ unread         │ free       │
//! ```
//!
//! A buffer may instead *borrow* a string or C data. It then has no free space, so the first write copies what is unread.

use std::ptr::{self, NonNull};

use super::{Userdata, UserdataClass};
use crate::error::{Result, Throw};
use crate::heap::Gc;
use crate::slot::SLOT_SIZE;
use crate::state::Vm;
use crate::string::{Str, copy_text};
use crate::value::Value;

#[repr(C)]
pub struct Queue {
    pub read: *mut u8,
    pub write: *mut u8,
    pub end: *mut u8,
    /// Null if the bytes are borrowed, or there are none.
    pub start: *mut u8,
}

/// Its address tells a buffer from any other userdata.
pub static QUEUE_CLASS: UserdataClass = UserdataClass { type_id: std::any::TypeId::of::<Queue>, drop: None };

/// The user value, after the environment, that keeps the bytes alive.
const OWNER: usize = 1;
const LEAST_CAPACITY: usize = 32;

impl Queue {
    const NOWHERE: *mut u8 = NonNull::dangling().as_ptr();
    const EMPTY: Queue =
        Queue { read: Queue::NOWHERE, write: Queue::NOWHERE, end: Queue::NOWHERE, start: ptr::null_mut() };
    /// The most that a buffer holds.
    pub const LONGEST: usize = 0x7fff_ff00;
    /// The user values from this one on, counting from 1, are the library's.
    pub const FIRST_FREE_VALUE: usize = OWNER + 2;
    const USER_VALUES: u16 = 6;
    /// Where it lies in its userdata.
    pub const OFFSET: usize = size_of::<Userdata>() + Queue::USER_VALUES as usize * SLOT_SIZE;
}

/// A buffer. Like any `Gc`, it is good until the next collection.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub struct StringBuffer(Gc<Userdata>);

impl StringBuffer {
    pub fn new(vm: &mut Vm) -> Result<StringBuffer> {
        let userdata = vm.new_userdata(size_of::<Queue>(), Queue::USER_VALUES)?;
        // SAFETY: the userdata has just been given room for it.
        unsafe { userdata.data().cast::<Queue>().write(Queue::EMPTY) };
        vm.set_userdata_class(userdata, &QUEUE_CLASS);
        Ok(StringBuffer(userdata))
    }

    #[inline(always)]
    pub fn of(value: Value) -> Option<StringBuffer> {
        value.as_userdata().filter(|own| own.class.is_some_and(|class| ptr::eq(class, &QUEUE_CLASS))).map(StringBuffer)
    }

    pub fn value(self) -> Value {
        self.0.into()
    }

    #[inline(always)]
    fn queue(self) -> Gc<Queue> {
        // SAFETY: every userdata of the class has one there.
        unsafe { Gc::from_address(self.0.address() + Queue::OFFSET) }
    }

    /// They stay where they are until the buffer is next written to.
    #[inline(always)]
    pub fn unread<'a>(self) -> &'a [u8] {
        let queue = self.queue();
        // SAFETY: they have all been written, and their owner lives as long as the buffer has them.
        unsafe { std::slice::from_raw_parts(queue.read, queue.write.addr() - queue.read.addr()) }
    }

    /// Where the next byte goes, and how many fit.
    #[inline(always)]
    pub fn free_space(self) -> (*mut u8, usize) {
        let queue = self.queue();
        (queue.write, queue.end.addr() - queue.write.addr())
    }

    fn set_owner(self, vm: &mut Vm, owner: Value) {
        vm.heap.barrier(self.0, owner);
        self.0.user_value(OWNER).expect("a buffer has its user values").set(owner);
    }

    #[inline(always)]
    pub fn reserve(self, vm: &mut Vm, count: usize) -> Result<()> {
        if count <= self.free_space().1 { Ok(()) } else { self.make_room(vm, count) }
    }

    /// Moves the unread bytes to the start, if that frees enough to pay for it, and otherwise to a larger block.
    #[inline(never)]
    fn make_room(self, vm: &mut Vm, count: usize) -> Result<()> {
        let (mut queue, length) = (self.queue(), self.unread().len());
        let needed = length.checked_add(count).filter(|&needed| needed <= Queue::LONGEST).ok_or(Throw::Memory)?;
        let mut capacity = if queue.start.is_null() { 0 } else { queue.end.addr() - queue.start.addr() };
        if needed > capacity || queue.read.addr() - queue.start.addr() < capacity / 8 {
            capacity = needed.max(2 * capacity).max(LEAST_CAPACITY).next_power_of_two().min(Queue::LONGEST);
            let block = vm.new_userdata(capacity, 0)?;
            self.set_owner(vm, block.into());
            queue.start = block.data();
        }
        // SAFETY: the block has `capacity` bytes, and the old one has not been collected.
        unsafe {
            queue.start.copy_from(queue.read, length);
            *queue = Queue {
                read: queue.start,
                write: queue.start.add(length),
                end: queue.start.add(capacity),
                start: queue.start,
            };
        }
        Ok(())
    }

    /// The bytes must not be the buffer's own.
    #[inline(always)]
    pub fn append(self, vm: &mut Vm, bytes: &[u8]) -> Result<()> {
        self.reserve(vm, bytes.len())?;
        // SAFETY: that much is free.
        unsafe {
            copy_text(self.queue().write, bytes);
            self.commit(bytes.len());
        }
        Ok(())
    }

    /// # Safety
    /// So many bytes of the free space have been written.
    #[inline(always)]
    pub unsafe fn commit(self, count: usize) {
        let mut queue = self.queue();
        queue.write = queue.write.wrapping_add(count);
    }

    /// Takes back what has been appended beyond the first `length` unread bytes.
    pub fn truncate(self, length: usize) {
        if length < self.unread().len() && !self.queue().start.is_null() {
            self.queue().write = self.queue().read.wrapping_add(length);
        }
    }

    /// Drops up to `count` bytes. Once all have been read, their space is free again.
    #[inline(always)]
    pub fn skip(self, count: usize) {
        let mut queue = self.queue();
        queue.read = queue.read.wrapping_add(count.min(self.unread().len()));
        if queue.read == queue.write && !queue.start.is_null() {
            (queue.read, queue.write) = (queue.start, queue.start);
        }
    }

    /// Drops all the bytes, and keeps their space if that is its own.
    #[inline(always)]
    pub fn reset(self, vm: &mut Vm) {
        if self.queue().start.is_null() { self.free(vm) } else { self.skip(usize::MAX) }
    }

    pub fn free(self, vm: &mut Vm) {
        self.set_owner(vm, Value::NIL);
        *self.queue() = Queue::EMPTY;
    }

    pub fn borrow_string(self, vm: &mut Vm, string: Gc<Str>) {
        // SAFETY: a string keeps its bytes.
        unsafe { self.borrow(vm, string.into(), string.bytes()) }
    }

    /// Makes these bytes the buffer's contents.
    ///
    /// # Safety
    /// They stay where they are for as long as `owner` lives.
    pub unsafe fn borrow(self, vm: &mut Vm, owner: Value, bytes: &[u8]) {
        let range = bytes.as_ptr_range();
        let (read, end) = (range.start.cast_mut(), range.end.cast_mut());
        self.set_owner(vm, owner);
        *self.queue() = Queue { read, write: end, end, start: ptr::null_mut() };
    }
}

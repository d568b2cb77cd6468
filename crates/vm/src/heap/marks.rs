//! Marks, and making marked objects gray again. A mark is kept twice: in the object's header, where the barrier looks, and in the
//! bitmap of its block or the node of its large allocation, where sweeping does. A buffer has only the second.

use super::block::{self, Block};
use super::{Gc, Header, Heap, Kind, LARGEST_CELL, StartsWithHeader, large};
use crate::value::{Tag, Value};

/// Which tables the collector has left part of the way through, between two of its steps.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Unfinished {
    None,
    WeakTables,
    AnyTable,
}

impl Heap {
    #[inline(always)]
    pub(crate) fn is_marked(&self, object: Gc<Header>) -> bool {
        object.color & self.epoch != 0
    }

    /// Once marking has ended: whether an object was there then, and has not been marked.
    #[inline]
    pub(crate) fn is_condemned(&self, object: Gc<Header>) -> bool {
        let period = || match object.has(Header::LARGE) {
            true => large::period_of(object.address()),
            false => Block::of(object.address()).period,
        };
        !self.is_marked(object) && period() != self.period
    }

    /// Whether the next sweep will spare the memory at `address`.
    pub(crate) fn keeps(&self, address: usize, is_large: bool) -> bool {
        match is_large {
            true => large::is_marked(address, self.epoch) || large::period_of(address) == self.period,
            false => block::is_marked(address, self.epoch) || Block::of(address).period == self.period,
        }
    }

    /// Marks an object. Outside a collection this makes it old, so that only a full collection can free it.
    #[inline(always)]
    pub(crate) fn mark(&mut self, mut object: Gc<Header>) {
        if self.is_marked(object) {
            return;
        }
        object.color = object.color & Header::AWAITED | self.epoch;
        self.marked += if object.has(Header::LARGE) {
            large::mark_large(object.address(), self.epoch)
        } else {
            block::mark_cell(object.address(), self.epoch)
        };
        if object.kind != Kind::String || object.has(Header::REFERS) {
            self.push_gray(object);
        }
    }

    /// Has the collector look at a marked object that is not black.
    #[inline(always)]
    pub(crate) fn push_gray(&mut self, object: Gc<Header>) {
        if !self.gray.try_push(object) {
            self.push_gray_slowly(object);
        }
    }

    #[cold]
    fn push_gray_slowly(&mut self, mut object: Gc<Header>) {
        if self.gray.try_harder(object) {
            return;
        }
        // The smallest objects are closures with no upvalues, and C data. There is next to nothing to look at in them.
        let is_plain = object.color & Header::AWAITED == 0;
        match object.kind {
            Kind::Closure if is_plain && !object.has(Header::LARGE) => {
                object.color |= Header::BLACK;
                // SAFETY: the second word of a closure is its prototype.
                self.mark(unsafe { (object.address() as *const Gc<Header>).add(1).read() });
            }
            Kind::CData if is_plain => {}
            _ => self.gray.push_other(object),
        }
    }

    /// Whether a value is an object that is not marked. For a table this reads its block's bitmap, which it shares with
    /// its neighbours, and so misses the cache far less often than [`Heap::is_marked`] does.
    #[inline(always)]
    pub(crate) fn is_unmarked(&self, value: Value) -> bool {
        match value.tag {
            Tag::Table => !block::is_marked(value.payload as usize, self.epoch),
            _ => value.as_object().is_some_and(|object| !self.is_marked(object)),
        }
    }

    /// Starts to load the memory at any address.
    #[inline(always)]
    pub(crate) fn prefetch_address(&self, address: usize) {
        gibbous_sys::processor::prefetch(address);
    }

    /// Starts to load what marking `value` will need.
    #[inline(always)]
    pub(crate) fn prefetch(&self, value: Value) {
        if let Some(object) = value.as_object() {
            self.prefetch_address(object.address());
            self.prefetch_address(object.address() + 64);
            self.prefetch_address(Block::of(object.address()).address());
        }
    }

    /// Starts to load an object's header.
    #[inline(always)]
    pub(crate) fn prefetch_header(&self, value: Value) {
        value.as_object().into_iter().for_each(|object| self.prefetch_address(object.address()));
    }

    /// Starts to load what [`Heap::is_unmarked`] will need.
    #[inline(always)]
    pub(crate) fn prefetch_mark(&self, value: Value) {
        match value.tag {
            Tag::Table => self.prefetch_address(block::address_of_mark(value.payload as usize)),
            _ => self.prefetch_header(value),
        }
    }

    #[inline(always)]
    pub(crate) fn mark_value(&mut self, value: Value) {
        if let Some(object) = value.as_object() {
            self.mark(object);
        }
    }

    #[inline(always)]
    pub(crate) fn mark_buffer(&mut self, buffer: *mut u8, size: usize) {
        self.marked += if size > LARGEST_CELL {
            large::mark_large(buffer as usize, self.epoch)
        } else {
            block::mark_cell(buffer as usize, self.epoch)
        };
    }

    /// The write barrier for any number of stores: the collector will look at `object` again.
    #[inline(always)]
    pub fn touch<T: StartsWithHeader>(&mut self, object: Gc<T>) {
        if object.object().is_black() {
            self.turn_gray(object.object());
        }
    }

    #[inline(never)]
    fn turn_gray(&mut self, mut object: Gc<Header>) {
        /// What looking at an object again counts for, in bytes allocated. Otherwise a program that allocates little
        /// could make work for a collection faster than its steps come.
        const TOLL: usize = 128;
        object.color &= !Header::BLACK;
        if self.is_marked(object) {
            self.push_gray(object);
            if self.is_tracing {
                self.take_toll(TOLL);
            }
        }
    }

    /// The write barrier for a thread that is about to change its stack. An open upvalue that has been scanned may
    /// point there, so while marking is under way the thread has to be looked at even if it soon dies.
    #[inline(always)]
    pub fn touch_thread<T: StartsWithHeader>(&mut self, thread: Gc<T>) {
        self.touch(thread);
        if self.is_tracing {
            self.mark_thread(thread.object());
        }
    }

    #[cold]
    fn mark_thread(&mut self, thread: Gc<Header>) {
        self.mark(thread);
    }
}

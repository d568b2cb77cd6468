//! Marks and the write barrier. A mark is kept twice: in the object's header, where the barrier looks, and in the
//! bitmap of its block or the node of its large allocation, where sweeping does. A buffer has only the second.

use super::block::{self, Block};
use super::{Gc, Header, Heap, Kind, LARGEST_CELL, large};
use crate::object::{Closure, Str, Thread};
use crate::table::Table;
use crate::value::Value;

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
        if object.kind != Kind::String || object.has(Str::APPENDED) {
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
                self.mark(object.cast::<Closure>().prototype.object());
            }
            Kind::CData if is_plain => {}
            _ => self.gray.push_other(object),
        }
    }

    /// Whether a value is an object that is not marked. For a table this reads its block's bitmap, which it shares with
    /// its neighbours, and so misses the cache far less often than [`Heap::is_marked`] does.
    #[inline(always)]
    pub(crate) fn is_unmarked(&self, value: Value) -> bool {
        match value.as_table() {
            Some(table) => !block::is_marked(table.address(), self.epoch),
            None => value.as_object().is_some_and(|object| !self.is_marked(object)),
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
        match value.as_table() {
            Some(table) => self.prefetch_address(block::address_of_mark(table.address())),
            None => self.prefetch_header(value),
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

    /// The write barrier: call it when `value` is stored in `object`.
    #[inline(always)]
    pub fn barrier<T>(&mut self, object: Gc<T>, value: Value) {
        if object.object().is_black()
            && let Some(target) = value.as_object()
        {
            self.remember(object.object(), target);
        }
    }

    /// The write barrier's slow path. Looking at `object` again is best, as `target` may be gone by then. But that
    /// costs the object's size, so for a large table `target` is marked instead, until enough stores have paid.
    #[inline(never)]
    pub fn remember(&mut self, object: Gc<Header>, target: Gc<Header>) {
        /// The slots of rescanning that one store pays for.
        const CREDIT: usize = 32;
        /// A table with more slots is seldom worth it, as most of what it is given stays.
        const LARGEST_RESCANNED: usize = 16 * 1024;
        if self.is_marked(target) {
            return;
        }
        let slots = if object.kind == Kind::Table { object.cast::<Table>().extent() } else { 0 };
        if slots > 8 * CREDIT && self.is_marked(object) {
            // Much of what a weak table is given dies at once. A scan that is under way must not start again.
            let is_weak = object.has(Header::WEAK);
            self.rescan_credit += if is_weak { 8 * CREDIT } else { CREDIT };
            let largest = if is_weak { 16 * LARGEST_RESCANNED } else { LARGEST_RESCANNED };
            if self.rescan_credit < slots || slots > largest || self.is_tracing {
                return self.mark(target);
            }
            self.rescan_credit = 0;
        }
        self.touch(object);
    }

    /// The write barrier for any number of stores: the collector will look at `object` again.
    #[inline(always)]
    pub fn touch<T>(&mut self, object: Gc<T>) {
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
    pub fn touch_thread(&mut self, thread: Gc<Thread>) {
        self.touch(thread);
        if self.is_tracing {
            self.mark_thread(thread);
        }
    }

    #[cold]
    fn mark_thread(&mut self, thread: Gc<Thread>) {
        self.mark(thread.object());
    }
}

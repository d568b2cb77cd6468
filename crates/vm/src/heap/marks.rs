//! Marks and the write barrier. A mark is kept twice: in the object's header, where the barrier looks, and in the
//! bitmap of its block or the node of its large allocation, where sweeping does. A buffer has only the second.

use super::{Gc, Header, Heap, Kind, LARGEST_CELL, blocks, large};
use crate::object::Str;
use crate::table::Table;
use crate::value::Value;

impl Heap {
    #[inline(always)]
    pub(crate) fn is_marked(&self, object: Gc<Header>) -> bool {
        object.color & !Header::BLACK == self.epoch
    }

    /// Whether the next sweep will spare the memory at `address`.
    pub(crate) fn keeps(&self, address: usize, is_large: bool) -> bool {
        if is_large { large::is_marked(address, self.epoch) } else { blocks::is_marked(address, self.epoch) }
    }

    /// Marks an object. Outside a collection this makes it old, so that only a full collection can free it.
    #[inline(always)]
    pub(crate) fn mark(&mut self, mut object: Gc<Header>) {
        if self.is_marked(object) {
            return;
        }
        object.color = self.epoch;
        self.marked += if object.has(Header::LARGE) {
            large::mark_large(object.address(), self.epoch)
        } else {
            blocks::mark_cell(object.address(), self.epoch)
        };
        if object.kind != Kind::String || object.has(Str::APPENDED) {
            self.gray.push(object);
        }
    }

    /// Starts to load what marking `value` will need.
    #[inline(always)]
    #[cfg_attr(not(target_arch = "x86_64"), allow(unused_variables))]
    pub(crate) fn prefetch(&self, value: Value) {
        #[cfg(target_arch = "x86_64")]
        if let Some(object) = value.as_object() {
            use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
            // SAFETY: a prefetch cannot fault.
            unsafe {
                _mm_prefetch::<_MM_HINT_T0>(object.address() as *const i8);
                _mm_prefetch::<_MM_HINT_T0>((object.address() + 64) as *const i8);
                _mm_prefetch::<_MM_HINT_T0>(blocks::marks_of(object.address()) as *const i8);
            }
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
            blocks::mark_cell(buffer as usize, self.epoch)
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
        /// A table with more slots would make a young collection too long.
        const LARGEST_RESCANNED: usize = 16 * 1024;
        if self.is_marked(target) {
            return;
        }
        let slots = if object.kind == Kind::Table { object.cast::<Table>().extent() } else { 0 };
        if slots > 8 * CREDIT && self.is_marked(object) {
            self.rescan_credit += CREDIT;
            if self.rescan_credit < slots || slots > LARGEST_RESCANNED {
                return self.mark(target);
            }
            self.rescan_credit = 0;
        }
        self.touch(object);
    }

    /// The write barrier for any number of stores: the collector will look at `object` again.
    #[inline(always)]
    pub fn touch<T>(&mut self, object: Gc<T>) {
        let mut object = object.object();
        if object.is_black() {
            object.color &= !Header::BLACK;
            if self.is_marked(object) {
                self.gray.push(object);
            }
        }
    }
}

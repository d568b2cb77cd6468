//! The write barrier, which tells the collector of stores that it would otherwise miss. It serves every kind of object,
//! and lies here because all but its first test is about large tables.

use super::Table;
use crate::heap::{Gc, Header, Heap, Kind, StartsWithHeader, Unfinished};
use crate::value::Value;

impl Heap {
    /// The write barrier: call it when `value` is stored in `object`.
    #[inline(always)]
    pub fn barrier<T: StartsWithHeader>(&mut self, object: Gc<T>, value: Value) {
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
        // SAFETY: its kind says that it is a table.
        let slots = if object.kind == Kind::Table { unsafe { object.cast::<Table>() }.extent() } else { 0 };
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

    /// Whether moving values within a table could hide them from the collection that is under way.
    #[inline(always)]
    pub(crate) fn may_be_unfinished(&self, table: Gc<Table>) -> bool {
        match self.unfinished {
            Unfinished::None => false,
            Unfinished::WeakTables => table.header.has(Header::WEAK),
            Unfinished::AnyTable => true,
        }
    }

    /// Call after moving values within a table: the collector scans a large one in pieces, and could miss them.
    #[inline]
    pub(crate) fn note_rearranged(&mut self, table: Gc<Table>) {
        if self.may_be_unfinished(table) {
            self.touch(table);
        }
    }
}

//! Marking: the roots, and the references of each kind of object.

use std::ops::Range;

use super::{CollectorMode, Phase};
use crate::heap::{Gc, Header, Kind};
use crate::object::{Closure, NativeClosure, Prototype, Str, Upvalue, Userdata};
use crate::slot::{SLOT_SIZE, SlotPtr};
use crate::state::Vm;
use crate::table::{Entry, Table};
use crate::value::Tag;

/// A larger table is scanned this many slots at a time, so that no step takes long.
const PIECE: usize = 1024;
/// How many slots ahead of the one being marked to prefetch.
pub(super) const LOOKAHEAD: usize = 12;
/// How many gray objects wait for their turn while their memory is fetched.
const QUEUED: usize = 4;
/// What it costs to scan an object, apart from its slots.
const OBJECT_WORK: usize = 64;

#[inline(never)]
fn has_objects(tags: &[u8]) -> bool {
    tags.iter().fold(0, |highest, &tag| tag.max(highest)) >= Tag::String as u8
}

impl Vm {
    pub(super) fn mark_roots(&mut self) {
        // One name stands for all, so this comes before any other root can mark it.
        if !self.heap.is_marked(self.names.interrupted.object()) {
            self.names.all().for_each(|string| self.heap.mark(string.object()));
        }
        for &thread in self.waiting[..self.waiting_roots()].iter().chain([&self.current, &self.main]) {
            self.heap.mark(thread.object());
        }
        self.heap.touch(self.current);
        self.heap.mark(self.registry.object());
        for metatable in self.type_metatables.into_iter().flatten() {
            self.heap.mark(metatable.object());
        }
        for values in [&[self.error_value, self.pinned, self.limits.message], &self.roots[..]] {
            values.iter().for_each(|&value| self.heap.mark_value(value));
        }
        if !self.collector.is_full && self.collector.mode == CollectorMode::Incremental {
            self.collector.finalizable.young().iter().for_each(|&object| self.heap.mark(object));
        }
        self.collector.has_fresh_roots = true;
    }

    /// Scans gray objects until there are none, and then returns true, or until the step's work is done.
    pub(super) fn propagate(&mut self) -> bool {
        while self.scan_gray_objects() {
            if let Some((table, position)) = self.collector.pieces.pop() {
                self.scan_slots(table, position);
            } else if !self.visit_weak_group() {
                let is_marking = self.collector.phase == Phase::Marking;
                let Some(thread) = self.collector.running.pop_if(|_| is_marking) else { return true };
                self.heap.push_gray(thread.object());
            }
        }
        false
    }

    /// Returns whether any of the step's work is left. Each object waits in a short queue while its buffers are fetched.
    fn scan_gray_objects(&mut self) -> bool {
        let (mut queue, mut first, mut end) = ([Gc::DANGLING; QUEUED], 0, 0);
        while self.collector.work.is_left() {
            while end - first < QUEUED
                && let Some(object) = self.heap.gray.pop()
            {
                self.prefetch_buffers(object);
                queue[end % QUEUED] = object;
                end += 1;
            }
            if first == end {
                return true;
            }
            self.scan(queue[first % QUEUED]);
            first += 1;
        }
        (first..end).for_each(|turn| self.heap.push_gray(queue[turn % QUEUED]));
        false
    }

    #[inline(always)]
    fn prefetch_buffers(&self, object: Gc<Header>) {
        if object.kind == Kind::Table {
            let table = object.cast::<Table>();
            self.heap.prefetch_address(table.array as usize - 1);
            self.heap.prefetch_address(table.slots.0 as usize);
        }
    }

    #[inline(always)]
    fn scan(&mut self, mut object: Gc<Header>) {
        if object.color & Header::AWAITED != 0 {
            self.mark_awaiting_values(object);
        }
        object.color |= Header::BLACK;
        self.collector.work.spend(OBJECT_WORK);
        match object.kind {
            Kind::Table => self.scan_table(object.cast()),
            Kind::Closure => {
                let closure = object.cast::<Closure>();
                self.heap.mark(closure.prototype.object());
                (0..closure.upvalue_count as usize).for_each(|index| self.heap.mark(closure.upvalue(index).object()));
            }
            Kind::Upvalue => self.heap.mark_value(object.cast::<Upvalue>().get()),
            Kind::String => object.cast::<Str>().trace(&mut self.heap),
            Kind::NativeClosure => {
                (0..)
                    .map_while(|index| object.cast::<NativeClosure>().upvalue(index))
                    .for_each(|slot| self.heap.mark_value(slot.get()));
            }
            Kind::Userdata => {
                let userdata = object.cast::<Userdata>();
                userdata.metatable.into_iter().for_each(|metatable| self.heap.mark(metatable.object()));
                (0..).map_while(|index| userdata.user_value(index)).for_each(|slot| self.heap.mark_value(slot.get()));
            }
            Kind::Prototype => {
                let prototype = object.cast::<Prototype>();
                self.heap.marked += prototype.bytecode_bytes;
                self.collector.work.spend(4 * OBJECT_WORK + size_of_val(&*prototype.constants));
                prototype.constants.iter().for_each(|&constant| self.heap.mark_value(constant));
                prototype.children.iter().for_each(|child| self.heap.mark(child.object()));
                prototype.stand_in.into_iter().for_each(|closure| self.heap.mark(closure.object()));
            }
            Kind::Thread => self.scan_thread(object.cast()),
            Kind::AppendBuffer | Kind::CData => {}
        }
    }

    #[inline(always)]
    fn scan_table(&mut self, table: Gc<Table>) {
        if let Some((buffer, size)) = table.array_buffer() {
            self.heap.mark_buffer(buffer, size);
        }
        if let Some((buffer, size)) = table.slot_buffer() {
            self.heap.mark_buffer(buffer, size);
        }
        self.shapes.mark(table.shape, &mut self.heap);
        if let Some(metatable) = table.metatable {
            self.heap.mark(metatable.object());
        }
        if !((table.metatable.is_some() || table.header.has(Header::WEAK)) && self.defer_if_weak(table)) {
            self.scan_slots(table, 0);
        }
    }

    /// Scans one piece of a table. Positions count the array part's capacity, and then the entries.
    #[inline(always)]
    fn scan_slots(&mut self, table: Gc<Table>, start: usize) {
        let (capacity, end) = (table.array_capacity(), start + PIECE);
        let length = table.array_extent();
        if capacity + table.entry_count as usize > end {
            self.collector.pieces.push((table, if end < length { end } else { end.max(capacity) }));
        }
        let mut indices = start..end.min(length).max(start);
        // A long list of numbers takes a glance at its tags.
        if indices.len() > 4 * LOOKAHEAD && !has_objects(table.reversed_tags(indices.clone())) {
            self.collector.work.spend(indices.len() / 8);
            indices.end = start;
        }
        self.collector.work.spend(SLOT_SIZE * indices.len());
        for index in indices {
            if table.element_tag(index).is_collectable() {
                if index + LOOKAHEAD < length {
                    self.heap.prefetch(table.element(index + LOOKAHEAD));
                }
                self.heap.mark_value(table.element(index));
            }
        }
        if !table.shape.is_dictionary() {
            let count = self.shapes[table.shape].count();
            self.collector.work.spend(SLOT_SIZE * count);
            return self.mark_slots(table.slots, table.slots + count);
        }
        let count = table.entry_count as usize;
        let indices = start.saturating_sub(capacity)..end.saturating_sub(capacity).min(count);
        self.collector.work.spend(2 * SLOT_SIZE * indices.len());
        let last_prefetched = if count > 4 * LOOKAHEAD { count - LOOKAHEAD } else { 0 };
        for index in indices {
            if index < last_prefetched {
                let ahead = table.entry(index + LOOKAHEAD);
                ahead.key().into_iter().for_each(|key| self.heap.prefetch(key));
                self.heap.prefetch(ahead.slot.get());
            }
            let entry = table.entry(index);
            self.scan_key(entry);
            self.heap.mark_value(entry.slot.get());
        }
    }

    /// Call after moving entries of a dictionary to `indices`, which the collection under way may have passed.
    pub(crate) fn note_moved_entries(&mut self, table: Gc<Table>, indices: Range<usize>) {
        let is_scanned = self.heap.is_tracing && table.header.is_black() && self.heap.is_marked(table.object());
        if !is_scanned || !self.collector.holds_position_in(table) {
            return;
        }
        if !table.header.has(Header::WEAK) {
            for entry in indices.map(|index| table.entry(index)) {
                self.scan_key(entry);
                self.heap.mark_value(entry.slot.get());
            }
        } else if self.collector.pieces.iter().any(|piece| piece.0 == table) || !self.visit_again(table, indices) {
            self.heap.touch(table);
        }
    }

    /// Marks a strong key, or forgets it if it has no value: a store that found it again would pass no barrier.
    #[inline(always)]
    pub(super) fn scan_key(&mut self, mut entry: Gc<Entry>) {
        let Some(key) = entry.key_object().filter(|&key| !self.heap.is_marked(key)) else { return };
        if entry.slot.tag == Tag::Nil && self.may_be_dead(key) {
            entry.remove();
        } else {
            self.heap.mark(key);
        }
    }

    #[inline(always)]
    pub(super) fn mark_slots(&mut self, mut slot: SlotPtr, end: SlotPtr) {
        while slot < end {
            self.heap.mark_value(slot.get());
            slot = slot + 1;
        }
    }
}

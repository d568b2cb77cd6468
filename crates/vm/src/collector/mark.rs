//! Marking: the roots, and the references of each kind of object.

use super::{CollectorMode, Phase};
use crate::heap::{Gc, Header, Kind};
use crate::object::{Closure, NativeClosure, Prototype, Str, Upvalue, Userdata};
use crate::slot::{SLOT_SIZE, SlotPtr};
use crate::state::Vm;
use crate::table::{DEAD_KEY, Entry, Table};
use crate::value::{Tag, Value};

/// A larger table is scanned this many slots at a time, so that no step takes long.
const PIECE: usize = 1024;
/// How many slots ahead of the one being marked to prefetch.
pub(super) const LOOKAHEAD: usize = 12;
/// What it costs to scan an object, apart from its slots.
const OBJECT_WORK: usize = 64;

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
        let tables = self.type_metatables.iter().flatten().chain([&self.registry]).map(|&table| Value::from(table));
        let values = tables.chain([self.error_value, self.pinned]);
        let held_for_host = self.roots.iter().copied().chain([self.limits.message]);
        values.chain(held_for_host).for_each(|value| self.heap.mark_value(value));
        if !self.collector.is_full && self.collector.mode == CollectorMode::Incremental {
            self.collector.finalizable.young().iter().for_each(|&object| self.heap.mark(object));
        }
        self.collector.has_fresh_roots = true;
    }

    /// Scans gray objects until there are none, and then returns true, or until the step's work is done.
    pub(super) fn propagate(&mut self) -> bool {
        while self.collector.work.is_left() {
            if let Some(object) = self.heap.gray.pop() {
                self.scan(object);
            } else if let Some((table, position)) = self.collector.pieces.pop() {
                self.scan_slots(table, position);
            } else if !self.visit_weak_group() {
                let is_marking = self.collector.phase == Phase::Marking;
                let Some(thread) = self.collector.running.pop_if(|_| is_marking) else { return true };
                self.heap.push_gray(thread.object());
            }
        }
        false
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
            self.collector.pieces.push((table, end));
        }
        self.collector.work.spend(SLOT_SIZE * end.min(length).saturating_sub(start));
        for index in start..end.min(length) {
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
        for index in start.saturating_sub(capacity)..end.saturating_sub(capacity).min(table.entry_count as usize) {
            if index + LOOKAHEAD < table.entry_count as usize {
                let ahead = table.entry(index + LOOKAHEAD);
                ahead.key().into_iter().chain([ahead.slot.get()]).for_each(|value| self.heap.prefetch(value));
            }
            let entry = table.entry(index);
            self.collector.work.spend(2 * SLOT_SIZE);
            self.scan_key(entry);
            self.heap.mark_value(entry.slot.get());
        }
    }

    /// Marks a strong key, or forgets it if it has no value: a store that found it again would pass no barrier.
    #[inline(always)]
    pub(super) fn scan_key(&mut self, mut entry: Gc<Entry>) {
        let Some(key) = entry.key() else { return };
        let Some(key) = key.as_object().filter(|&key| !self.heap.is_marked(key)) else { return };
        if entry.slot.tag == Tag::Nil && self.may_be_dead(key) {
            entry.slot.key_tag = DEAD_KEY;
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

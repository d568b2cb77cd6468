//! Marking: following the references of each kind of object.

use std::ops::Range;

use super::Phase;
use super::pipeline::Pipeline;
use crate::heap::{Gc, Header};
use crate::object::Object;
use crate::slot::{SLOT_SIZE, SlotPtr};
use crate::state::Vm;
use crate::table::{Entry, Table};
use crate::value::{Tag, Value};

/// A larger table is scanned this many slots at a time, so that no step takes long.
const PIECE: usize = 1024;
/// When a table with more slots has to be scanned again, what was left of its earlier scan is looked for and dropped.
pub(super) const LARGE_TABLE: usize = 16 * PIECE;
/// How many slots ahead of the one being marked to prefetch.
pub(super) const LOOKAHEAD: usize = 12;
/// The objects that tables refer to, which wait to be marked while their headers are fetched.
type Met = Pipeline<16>;
/// Gray objects, which wait to be scanned while their buffers are fetched.
type Queued = Pipeline<8>;
/// What it costs to scan an object, apart from its slots.
const OBJECT_WORK: usize = 64;

#[inline(never)]
fn has_objects(tags: &[u8]) -> bool {
    tags.iter().fold(0, |highest, &tag| tag.max(highest)) >= Tag::String as u8
}

impl Vm {
    /// Scans gray objects until there are none, and then returns true, or until the step's work is done.
    pub(super) fn propagate(&mut self) -> bool {
        while self.scan_gray_objects() {
            if let Some((table, position)) = self.collector.pieces.pop() {
                let mut met = Met::new();
                self.scan_slots(table, position, &mut met);
                self.mark_all(&mut met);
            } else if !self.visit_weak_group() {
                let is_marking = self.collector.phase == Phase::Marking;
                let Some(thread) = self.collector.running.pop_if(|_| is_marking) else { return true };
                self.heap.push_gray(thread.object());
            }
        }
        false
    }

    /// Returns whether any of the step's work is left.
    fn scan_gray_objects(&mut self) -> bool {
        let (mut met, mut queued) = (Met::new(), Queued::new());
        while self.collector.work.is_left() {
            while !queued.is_full()
                && let Some(object) = self.heap.gray.pop()
            {
                self.prefetch_buffers(object);
                queued.push(object);
            }
            if let Some(object) = queued.pop() {
                self.scan(object, &mut met);
            } else if let Some(object) = met.pop() {
                self.heap.mark(object);
            } else {
                return true;
            }
        }
        self.mark_all(&mut met);
        std::iter::from_fn(|| queued.pop()).for_each(|object| self.heap.push_gray(object));
        false
    }

    /// Marks a value once its memory has come. Each caller ends with [`Vm::mark_all`].
    #[inline(always)]
    fn mark_soon(&mut self, value: Value, met: &mut Met) {
        let Some(object) = value.as_object() else { return };
        self.heap.prefetch_address(object.address());
        self.heap.prefetch_address(object.address() + size_of::<Table>());
        if met.is_full()
            && let Some(oldest) = met.pop()
        {
            self.heap.mark(oldest);
        }
        met.push(object);
    }

    #[inline(never)]
    fn mark_all(&mut self, met: &mut Met) {
        std::iter::from_fn(|| met.pop()).for_each(|object| self.heap.mark(object));
    }

    #[inline(always)]
    fn prefetch_buffers(&self, object: Gc<Header>) {
        if let Object::Table(table) = object.typed() {
            self.heap.prefetch_address(table.array as usize - 1);
            self.heap.prefetch_address(table.slots.address());
            self.heap.prefetch_address(table.metatable.map_or(table.address(), Gc::address));
        }
    }

    #[inline(always)]
    fn scan(&mut self, mut object: Gc<Header>, met: &mut Met) {
        if object.color & Header::AWAITED != 0 {
            self.mark_awaiting_values(object);
        }
        object.color |= Header::BLACK;
        self.collector.work.spend(OBJECT_WORK);
        match object.typed() {
            Object::Table(table) => self.scan_table(table, met),
            Object::Closure(closure) => {
                self.heap.mark(closure.prototype.object());
                (0..closure.upvalue_count as usize).for_each(|index| self.heap.mark(closure.upvalue(index).object()));
            }
            Object::Upvalue(upvalue) => self.heap.mark_value(upvalue.get()),
            Object::String(string) => string.parts().for_each(|part| self.heap.mark(part)),
            Object::NativeClosure(closure) => {
                closure.environment.into_iter().for_each(|environment| self.heap.mark(environment.object()));
                (0..).map_while(|index| closure.upvalue(index)).for_each(|slot| self.heap.mark_value(slot.get()));
            }
            Object::Userdata(userdata) => {
                userdata.metatable.into_iter().for_each(|metatable| self.heap.mark(metatable.object()));
                (0..).map_while(|index| userdata.user_value(index)).for_each(|slot| self.heap.mark_value(slot.get()));
            }
            Object::Prototype(prototype) => {
                self.heap.marked += prototype.bytecode_bytes;
                self.collector.work.spend(4 * OBJECT_WORK + size_of_val(&*prototype.constants));
                prototype.constants.iter().for_each(|&constant| self.heap.mark_value(constant));
                prototype.children.iter().for_each(|child| self.heap.mark(child.object()));
                prototype.stand_in.into_iter().for_each(|closure| self.heap.mark(closure.object()));
            }
            Object::Thread(thread) => self.scan_thread(thread),
            Object::Bytes => {}
        }
    }

    #[inline(always)]
    fn scan_table(&mut self, table: Gc<Table>, met: &mut Met) {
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
            self.scan_slots(table, 0, met);
        }
    }

    /// Scans one piece of a table. Positions count the array part's capacity, and then the entries.
    #[inline(always)]
    fn scan_slots(&mut self, table: Gc<Table>, start: usize, met: &mut Met) {
        let (capacity, end) = (table.array_capacity(), start + PIECE);
        let length = table.array_extent();
        if capacity + table.entry_count as usize > end {
            if start == 0 && table.extent() > LARGE_TABLE {
                self.drop_pieces_of(table);
            }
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
            self.mark_soon(table.element(index), met);
        }
        if !table.shape.is_dictionary() {
            let count = self.shapes[table.shape].count();
            self.collector.work.spend(SLOT_SIZE * count);
            for index in 0..count {
                self.mark_soon((table.slots + index).get(), met);
            }
            return;
        }
        let count = table.entry_count as usize;
        let indices = start.saturating_sub(capacity)..end.saturating_sub(capacity).min(count);
        self.collector.work.spend(2 * SLOT_SIZE * indices.len());
        let last_prefetched = if count > 4 * LOOKAHEAD { count - LOOKAHEAD } else { 0 };
        for index in indices {
            if index < last_prefetched {
                let ahead = table.entry(index + LOOKAHEAD);
                ahead.key().into_iter().for_each(|key| self.heap.prefetch(key));
            }
            let entry = table.entry(index);
            self.scan_key(entry);
            self.mark_soon(entry.slot.get(), met);
        }
    }

    /// A list that keeps being shifted would otherwise get one more whole scan in each step.
    #[cold]
    fn drop_pieces_of(&mut self, table: Gc<Table>) {
        self.collector.work.spend(self.collector.pieces.len());
        self.collector.pieces.retain(|piece| piece.0 != table);
    }

    /// Call after moving entries of a dictionary to `indices`, which the collection under way may have passed.
    pub(crate) fn note_moved_entries(&mut self, table: Gc<Table>, indices: Range<usize>) {
        let is_scanned = self.heap.is_tracing && table.header.is_black() && self.heap.is_marked(table.object());
        if !is_scanned || !self.heap.may_be_unfinished(table) {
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Options;
    use crate::api::State;

    /// A program can ask for a new scan in every step. If each were added to the last, the cycle would take for ever.
    #[test]
    fn a_large_table_waits_for_one_scan_however_often_it_is_changed() {
        let mut state = State::new(Options::default()).unwrap();
        let vm = state.vm();
        let (table, metatable) = (vm.new_table(0, 0).unwrap(), vm.new_table(0, 0).unwrap());
        (1..=2 * LARGE_TABLE as i64).for_each(|key| vm.raw_set_integer(table, key, Value::integer(key)).unwrap());
        (0..5).for_each(|_| vm.scan_table(table, &mut Met::new()));
        assert_eq!(vm.collector.pieces.len(), 1);

        let [name, mode] = [&b"__mode"[..], b"v"].map(|text| vm.new_string(text).unwrap().into());
        vm.raw_set(metatable, name, mode).unwrap();
        vm.set_metatable(table.into(), Some(metatable));
        (0..5).for_each(|_| vm.scan_table(table, &mut Met::new()));
        assert_eq!(vm.collector.weak.unvisited.len(), 1);
    }
}

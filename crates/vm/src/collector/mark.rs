//! Marking: the roots, and the references of each kind of object.

use crate::deopt::Source;
use crate::frame::{Activation, Frame};
use crate::heap::{Gc, Header, Kind};
use crate::object::{Closure, NativeClosure, Prototype, Str, Thread, Upvalue, Userdata};
use crate::slot::{SLOT_SIZE, SlotPtr};
use crate::state::Vm;
use crate::table::{DEAD_KEY, Entry, Table};
use crate::value::{Tag, Value};

/// A larger table is scanned this many slots at a time, so that no step takes long.
const PIECE: usize = 1024;
/// How many slots ahead of the one being marked to prefetch.
const LOOKAHEAD: usize = 12;

impl Vm {
    pub(super) fn mark_roots(&mut self) {
        // One name stands for all, so this comes before any other root can mark it.
        if !self.heap.is_marked(self.names.interrupted.object()) {
            self.names.all().chain(self.characters).for_each(|string| self.heap.mark(string.object()));
        }
        for &thread in self.waiting[..self.waiting_roots()].iter().chain([&self.current, &self.main]) {
            self.heap.mark(thread.object());
        }
        self.heap.touch(self.current);
        let tables = self.type_metatables.iter().flatten().chain([&self.registry]).map(|&table| Value::from(table));
        let values = tables.chain([self.error_value, self.pinned]).chain(self.collector.to_finalize.iter().copied());
        let held_for_host = self.roots.iter().copied().chain([self.limits.message]);
        values.chain(held_for_host).for_each(|value| self.heap.mark_value(value));
    }

    /// Scans gray objects until there are none, and then returns true, or until `goal` bytes are marked.
    pub(super) fn propagate(&mut self, mut goal: usize) -> bool {
        while self.heap.marked < goal {
            if let Some(object) = self.heap.gray.pop() {
                self.scan(object);
            } else if let Some((table, position)) = self.collector.pieces.pop() {
                self.scan_slots(table, position);
                goal = goal.saturating_sub(PIECE * SLOT_SIZE);
            } else if let Some(thread) = self.collector.running.pop() {
                self.scan(thread.object());
            } else {
                return true;
            }
        }
        false
    }

    #[inline(always)]
    fn scan(&mut self, mut object: Gc<Header>) {
        object.color |= Header::BLACK;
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
            if self.scan_if_weak(table, metatable) {
                return;
            }
        }
        self.scan_slots(table, 0);
    }

    /// Scans one piece of a table. Positions count the array part's capacity, and then the entries.
    #[inline(always)]
    fn scan_slots(&mut self, table: Gc<Table>, start: usize) {
        let (capacity, end) = (table.array_capacity(), start + PIECE);
        let length = table.array_extent();
        if capacity + table.entry_count as usize > end {
            self.collector.pieces.push((table, end));
        }
        for index in start..end.min(length) {
            if table.element_tag(index).is_collectable() {
                if index + LOOKAHEAD < length {
                    self.heap.prefetch(table.element(index + LOOKAHEAD));
                }
                self.heap.mark_value(table.element(index));
            }
        }
        if !table.shape.is_dictionary() {
            return self.mark_slots(table.slots, table.slots + self.shapes[table.shape].count());
        }
        for index in start.saturating_sub(capacity)..end.saturating_sub(capacity).min(table.entry_count as usize) {
            if index + LOOKAHEAD < table.entry_count as usize {
                let ahead = table.entry(index + LOOKAHEAD);
                ahead.key().into_iter().chain([ahead.slot.get()]).for_each(|value| self.heap.prefetch(value));
            }
            let entry = table.entry(index);
            self.scan_key(entry);
            self.heap.mark_value(entry.slot.get());
        }
    }

    /// Marks a strong key, or forgets it if it has no value: a store that found it again would pass no barrier.
    #[inline(always)]
    pub(super) fn scan_key(&mut self, mut entry: Gc<Entry>) {
        let Some(key) = entry.key() else { return };
        if entry.slot.tag != Tag::Nil {
            self.heap.mark_value(key);
        } else if key.as_object().is_some_and(|key| !self.heap.is_marked(key)) {
            entry.slot.key_tag = DEAD_KEY;
        }
    }

    #[inline(always)]
    fn mark_slots(&mut self, mut slot: SlotPtr, end: SlotPtr) {
        while slot < end {
            self.heap.mark_value(slot.get());
            slot = slot + 1;
        }
    }

    /// Marks the live slots, and sets the others to nil.
    fn scan_thread(&mut self, thread: Gc<Thread>) {
        if thread != self.current && !self.waiting.contains(&thread) && !self.options.stress.gc {
            self.trim_stacks(thread);
        }
        self.heap.mark_buffer(thread.stack.0.cast(), thread.stack_size as usize * SLOT_SIZE);
        if thread.spill_size != 0 {
            self.heap.mark_buffer(thread.spill_start as *mut u8, thread.spill_size as usize);
        }
        self.heap.mark_value(thread.hooks.value);
        thread.open_upvalues().for_each(|upvalue| self.heap.mark(upvalue.object()));
        let mut end = thread.top;
        for frame in self.all_frames(thread) {
            match frame.activation {
                Some(activation) if frame.is_root() => self.scan_activation(activation, end),
                Some(_) => continue,
                None => self.mark_slots(frame.slot + 1, frame.end),
            }
            self.scan_function_and_varargs(&frame);
            end = frame.origin;
        }
        thread.top.until(thread.stack + thread.stack_size as usize).for_each(SlotPtr::set_nil);
    }

    fn scan_function_and_varargs(&mut self, frame: &Frame) {
        self.heap.mark_value(frame.function);
        self.mark_slots(frame.origin + 1, frame.slot);
    }

    /// The frame state is the stack map: whatever else optimized code still holds, it could also load from there.
    fn scan_activation(&mut self, mut activation: Activation, end: SlotPtr) {
        activation.code.epoch = self.heap.epoch;
        let (states, state) = (&activation.code.states, activation.state);
        let mut unscanned = activation.root + 1;
        for slot in states.slots(&state).iter().filter(|slot| slot.source == Source::InMemory) {
            let slot = activation.root + slot.slot as usize;
            unscanned.until(slot).for_each(SlotPtr::set_nil);
            self.heap.mark_value(slot.get());
            unscanned = slot + 1;
        }
        let open = state.open_values.map_or(end, |open| (activation.root + open.start as usize).min(end));
        unscanned.until(open).for_each(SlotPtr::set_nil);
        self.mark_slots(open, end);
        states
            .sources(&state)
            .filter_map(|source| activation.read(source))
            .for_each(|value| self.heap.mark_value(value));
    }
}

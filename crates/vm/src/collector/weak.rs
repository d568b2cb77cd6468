//! The end of marking: ephemerons, weak tables, resurrection for finalizers, and the upvalues of dead threads.

use gibbous_bytecode::until_zero;

use crate::cache::Subject;
use crate::heap::Gc;
use crate::poll::Poll;
use crate::semantics::Event;
use crate::slot::{Slot, SlotPtr};
use crate::state::Vm;
use crate::table::Table;
use crate::value::{Tag, Value};

/// The weak tables met in this collection.
#[derive(Default)]
pub(super) struct WeakTables {
    with_weak_values: Vec<Gc<Table>>,
    with_weak_keys: Vec<Gc<Table>>,
    /// Those with weak keys and strong values.
    ephemerons: Vec<Gc<Table>>,
}

impl Vm {
    /// Whether a weak reference to `value` must go. Strings are values: they stay.
    fn is_dead(&mut self, value: Value) -> bool {
        if value.tag == Tag::String {
            self.heap.mark_value(value);
        }
        value.as_object().is_some_and(|object| !self.heap.is_marked(object))
    }

    #[inline(always)]
    pub(super) fn scan_if_weak(&mut self, table: Gc<Table>, metatable: Gc<Table>) -> bool {
        self.metamethod_of(Some(metatable), Event::Mode)
            .as_string()
            .is_some_and(|mode| self.scan_weak(table, mode.bytes()))
    }

    fn scan_weak(&mut self, table: Gc<Table>, mode: &[u8]) -> bool {
        let mode = until_zero(mode);
        let (weak_keys, weak_values) = (mode.contains(&b'k'), mode.contains(&b'v'));
        match (weak_keys, weak_values) {
            (false, false) => return false,
            (false, true) => table.entries().for_each(|entry| self.scan_key(entry)),
            (true, false) => {
                (0..table.array_extent()).for_each(|index| self.heap.mark_value(table.element(index)));
                self.mark_values_of_live_keys(table, false);
                self.collector.weak.ephemerons.push(table);
            }
            (true, true) => {}
        }
        if weak_values {
            self.collector.weak.with_weak_values.push(table);
        }
        // Even where keys are strong, those of cleared values must be forgotten.
        self.collector.weak.with_weak_keys.push(table);
        true
    }

    fn mark_values_of_live_keys(&mut self, table: Gc<Table>, backward: bool) {
        let mut fields = table.fields(&self.shapes);
        while let Some((key, slot)) = if backward { fields.next_back() } else { fields.next() } {
            // Converging can take quadratic time. When that has run out, values are kept until the next collection.
            if slot.tag.is_collectable() && (!self.is_dead(key) || self.is_stopping()) {
                self.heap.mark_value(slot.get());
            }
        }
    }

    /// Marks until ephemerons lead to nothing new. Alternating the direction makes chains converge sooner.
    fn converge(&mut self) {
        for round in 0.. {
            self.propagate(usize::MAX);
            let marked = self.heap.marked;
            for index in 0..self.collector.weak.ephemerons.len() {
                self.mark_values_of_live_keys(self.collector.weak.ephemerons[index], round % 2 == 0);
            }
            // An open upvalue outlives its thread, which may have changed the variable since it was marked.
            for thread in self.collector.capturing_threads.young() {
                if !self.heap.is_marked(thread.object()) {
                    for upvalue in thread.open_upvalues() {
                        if self.heap.is_marked(upvalue.object()) {
                            self.heap.mark_value(upvalue.get());
                        }
                    }
                }
            }
            if self.heap.marked == marked {
                break;
            }
        }
    }

    fn clear_field(&mut self, table: Gc<Table>, key: Value, slot: SlotPtr) {
        if let Some(key) = key.as_string().filter(|_| slot.watch & Slot::WATCHED != 0) {
            self.fire(Subject::Field(table, key));
        }
        slot.set_nil();
        self.collector.cleared_weak_entries = true;
    }

    fn clear_dead_values(&mut self) {
        while let Some(mut table) = self.collector.weak.with_weak_values.pop() {
            for index in 0..table.array_extent() {
                if self.is_dead(table.element(index)) {
                    table.make_hole(&self.shapes, index);
                    self.collector.cleared_weak_entries = true;
                }
            }
            for (key, slot) in table.fields(&self.shapes) {
                if self.is_dead(slot.get()) {
                    self.clear_field(table, key, slot);
                }
            }
        }
    }

    fn clear_dead_keys(&mut self) {
        while let Some(table) = self.collector.weak.with_weak_keys.pop() {
            for mut entry in table.entries() {
                let Some(key) = entry.key().filter(|key| key.tag.is_collectable()) else { continue };
                if entry.slot.tag == Tag::Nil || self.is_dead(key) {
                    self.collector.cleared_weak_entries |= entry.slot.tag != Tag::Nil;
                    entry.remove();
                }
            }
        }
    }

    /// Completes marking, in the order that Lua specifies: weak values go before objects are resurrected for their
    /// finalizers, and weak keys after.
    pub(super) fn finish_marking(&mut self) {
        self.converge();
        self.clear_dead_values();
        let is_marked = |object: Value| object.as_object().is_some_and(|object| self.heap.is_marked(object));
        for object in self.collector.finalizable.sweep(is_marked).into_iter().rev() {
            self.heap.mark_value(object);
            self.collector.to_finalize.push_back(object);
        }
        self.converge();
        self.clear_dead_values();
        self.clear_dead_keys();
        self.propagate(usize::MAX);
        self.collector.weak.ephemerons.clear();
        if !self.collector.to_finalize.is_empty() {
            self.heap.poll.request(Poll::FINALIZE);
        }
        for thread in self.collector.capturing_threads.sweep(|thread| self.heap.is_marked(thread.object())) {
            self.abandon_upvalues(thread);
        }
        self.forget_abandoned_threads();
        self.collector.numbered_threads.sweep(|(_, thread)| self.heap.is_marked(thread.object()));
        self.collector
            .destructible
            .sweep(|userdata| self.heap.is_marked(userdata.object()))
            .into_iter()
            .for_each(Gc::destroy);
        self.collector.collections = self.collector.collections.wrapping_add(1);
        if self.options.stress.gc {
            self.check_heap();
        }
    }
}

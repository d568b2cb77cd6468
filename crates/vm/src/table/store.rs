//! Raw stores. Every store that does not go through a cache ends here, so this is where watchpoints fire.

use super::{ShapeId, Table, normalize_key};
use crate::cache::Subject;
use crate::error::Result;
use crate::heap::Gc;
use crate::object::Str;
use crate::slot::{SLOT_SIZE, Slot, SlotPtr};
use crate::state::Vm;
use crate::value::{Tag, Value};

impl Vm {
    #[inline(always)]
    pub(crate) fn raw_set_integer(&mut self, mut table: Gc<Table>, key: i64, value: Value) -> Result<()> {
        if table.try_set_element(key, value) {
            self.heap.barrier(table, value);
            return Ok(());
        }
        let Some(index) = table.element_index(key) else {
            return self.store_outside_array(table, Value::integer(key), value);
        };
        if value.is_nil() {
            table.clear_element(&self.shapes, index);
        } else {
            table.reach_to(key);
            table.set_element(index, value);
            self.heap.barrier(table, value);
        }
        Ok(())
    }

    /// Stores under a computed key.
    #[inline(always)]
    pub fn raw_set(&mut self, table: Gc<Table>, key: Value, value: Value) -> Result<()> {
        let key = normalize_key(key);
        match key.as_integer() {
            Some(key) => self.raw_set_integer(table, key, value),
            None => self.store_outside_array(table, key, value),
        }
    }

    /// Stores under a short string that the program spells out, which keeps the table shaped.
    pub fn raw_set_field(&mut self, table: Gc<Table>, key: Gc<Str>, value: Value) -> Result<()> {
        self.check_writable(table)?;
        if !table.shape.is_dictionary()
            && self.shapes[table.shape].find(key).is_none()
            && (value.is_nil() || !table.has_been_a_list() || self.admit_field(table))
            && let Some(shape) = self.shapes.extended(table.shape, key, &mut self.heap)
        {
            let slot = self.add_slot(table, shape)?;
            self.assign_slot(table, slot, key.into(), value);
            return Ok(());
        }
        self.store_outside_array(table, key.into(), value)
    }

    #[inline(always)]
    fn check_writable(&mut self, table: Gc<Table>) -> Result<()> {
        if table.header.has(Table::READ_ONLY) {
            Err(self.runtime_error("attempt to modify a read-only table"))
        } else {
            Ok(())
        }
    }

    /// Gives a shaped table the shape `shape`, which has one more key. Returns the new slot, which is nil.
    #[inline]
    pub(crate) fn add_slot(&mut self, mut table: Gc<Table>, shape: ShapeId) -> Result<SlotPtr> {
        let index = self.shapes[shape].count() - 1;
        if index >= table.slot_capacity as usize {
            self.grow_slots(table)?;
        }
        table.shape = shape;
        (table.slots + index).initialize(Value::NIL);
        Ok(table.slots + index)
    }

    /// Gives a shaped table whose slots are all in use room for more.
    pub fn grow_slots(&mut self, mut table: Gc<Table>) -> Result<()> {
        let (old, count) = (table.slot_buffer(), table.slot_capacity as usize);
        let capacity = (count + count.max(4)).min(super::MOST_FIELDS);
        let slots = self.heap.allocate_buffer(table.object(), capacity * SLOT_SIZE)?.cast::<Slot>();
        // SAFETY: the old slots are `count` long, and the new ones longer.
        unsafe { slots.copy_from_nonoverlapping(table.slots.0, count) };
        (table.slots, table.slot_capacity) = (SlotPtr(slots), capacity as u32);
        table.header.flags &= !Table::INLINE_SLOTS;
        old.into_iter().for_each(|(buffer, size)| self.heap.discard_buffer(buffer, size));
        Ok(())
    }

    /// Stores into the slot that `key` has in `table`.
    #[inline(always)]
    pub fn assign_slot(&mut self, table: Gc<Table>, slot: SlotPtr, key: Value, value: Value) {
        if slot.watch & Slot::SKIPPED != 0 {
            table.stop_skipping(slot);
        }
        if table.shape.is_watched() {
            self.note_watched_store(table, slot, key, value);
        }
        slot.set(value);
        self.heap.barrier(table, value);
    }

    #[inline(never)]
    pub(crate) fn note_watched_store(&mut self, mut table: Gc<Table>, mut slot: SlotPtr, key: Value, value: Value) {
        let Some(key) = key.as_string().filter(|_| !slot.get().is_identical(value)) else { return };
        let is_new = slot.get().is_nil();
        if is_new {
            table.header.extra = 0;
        }
        if if is_new { key.header.has(Str::WATCHED_KEY) } else { slot.watch & Slot::WATCHED != 0 } {
            self.fire(Subject::Field(table, key));
        }
        if !is_new {
            slot.watch = Slot::REASSIGNED;
        }
    }

    fn store_outside_array(&mut self, table: Gc<Table>, key: Value, value: Value) -> Result<()> {
        self.check_writable(table)?;
        match table.find(&self.shapes, key) {
            Some(slot) => self.assign_slot(table, slot, key, value),
            None => self.insert(table, key, value)?,
        }
        Ok(())
    }

    /// Stores a value under an integer key, if that is new and all it takes is an entry. Returns whether it has.
    #[inline(always)]
    pub fn try_add_integer(&mut self, table: Gc<Table>, key: i64, value: Value) -> bool {
        let may_add = !value.is_nil() && table.shape.is_dictionary() && !table.header.has(Table::READ_ONLY);
        may_add && table.find_bits(Value::integer(key)).is_none() && self.try_insert_integer(table, key, value)
    }

    /// The same for a key that is known to be new, a value that is not nil, and a table that can be written.
    #[inline(always)]
    fn try_insert_integer(&mut self, table: Gc<Table>, key: i64, value: Value) -> bool {
        let slot = if table.has_node_for(Some(key)) && table.has_free_entry() && !table.is_due_for_tending() {
            table.append_entry(Value::integer(key))
        } else if let Some(entry) = table.reusable_entry(key) {
            table.change_key(entry, key)
        } else {
            return false;
        };
        self.assign_slot(table, slot, Value::integer(key), value);
        true
    }

    /// Adds a normalized key that the table does not have.
    #[inline(always)]
    pub fn insert(&mut self, table: Gc<Table>, key: Value, value: Value) -> Result<()> {
        // A table that has never been a list has no figures to keep, and one that has never been marked has no dead keys.
        let is_plain = key.tag == Tag::String && !value.is_nil() && table.header.is_new() && !table.has_been_a_list();
        if is_plain && table.has_free_entry() && !table.is_due_for_tending() {
            self.add_entry(table, key, value);
            return Ok(());
        }
        self.insert_anywhere(table, key, value)
    }

    #[inline(always)]
    fn add_entry(&mut self, table: Gc<Table>, key: Value, value: Value) {
        let slot = table.append_entry(key);
        self.heap.barrier(table, key);
        self.assign_slot(table, slot, key, value);
    }

    #[inline(never)]
    fn insert_anywhere(&mut self, mut table: Gc<Table>, key: Value, value: Value) -> Result<()> {
        if key.is_nil() || key.as_float().is_some_and(f64::is_nan) {
            return Err(self.runtime_error(if key.is_nil() { "table index is nil" } else { "table index is NaN" }));
        }
        if value.is_nil() {
            key.as_integer().into_iter().for_each(|key| table.reach_to(key));
            return Ok(());
        }
        if key.as_integer().is_some_and(|key| self.try_insert_integer(table, key, value)) {
            return Ok(());
        }
        // A key that is put back has its old place, as the traversals under way may have yet to come to it.
        if key.tag.is_collectable()
            && table.shape.is_dictionary()
            && !table.header.is_new()
            && let Some(mut slot) = table.find_dead(key)
        {
            slot.key_tag = key.tag as u8;
            self.heap.barrier(table, key);
            self.assign_slot(table, slot, key, value);
            return Ok(());
        }
        if self.admit(table, key)? {
            table.set_element(key.payload as usize - 1, value);
            self.heap.barrier(table, value);
            return Ok(());
        }
        if table.is_due_for_tending() {
            self.tend_dictionary(table);
        }
        if !table.has_free_entry() {
            // A table that its constructor has sized is likely to get that many keys, and any other more than one.
            let expected = match (table.shape, table.slot_capacity) {
                (ShapeId::EMPTY, 0) => table.nominal().nodes().clamp(2, super::MOST_FIELDS),
                (ShapeId::EMPTY, slots) => table.nominal().nodes().clamp(1, slots as usize),
                _ => 1,
            };
            self.reserve_entries(table, expected)?;
        }
        self.add_entry(table, key, value);
        Ok(())
    }
}

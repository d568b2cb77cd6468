//! Finding a slot for a key that a table does not have. The value is stored by the caller, who may have watchpoints to fire.

use super::{MOST_FIELDS, ShapeId, Table, Tables};
use crate::error::Result;
use crate::heap::Gc;
use crate::slot::{SLOT_SIZE, Slot, SlotPtr};
use crate::value::{Tag, Value};

impl Gc<Table> {
    /// The slot for a new integer key, if all it takes is an entry.
    #[inline(always)]
    pub(crate) fn try_add_integer(self, key: i64) -> Option<SlotPtr> {
        if self.has_node_for(Some(key)) && self.has_free_entry() && !self.is_due_for_tending() {
            return Some(self.append_entry(Value::integer(key)));
        }
        self.reusable_entry(key).map(|entry| self.change_key(entry, key))
    }

    /// The same for a string. A table that has never been a list has no figures to keep, and one that has never been marked
    /// has no dead keys.
    #[inline(always)]
    pub(crate) fn try_add_string(self, key: Value) -> Option<SlotPtr> {
        let is_plain = key.tag == Tag::String && self.header.is_new() && !self.has_been_a_list();
        if is_plain && self.has_free_entry() && !self.is_due_for_tending() {
            Some(self.append_entry(key))
        } else {
            None
        }
    }

    /// Gives a key that is put back its old entry, as the traversals under way may have yet to come to it.
    #[inline(always)]
    pub(crate) fn try_revive(self, key: Value) -> Option<SlotPtr> {
        if !key.tag.is_collectable() || !self.shape.is_dictionary() || self.header.is_new() {
            return None;
        }
        let mut slot = self.find_dead(key)?;
        slot.key_tag = key.tag as u8;
        Some(slot)
    }
}

impl Tables<'_> {
    /// Makes a table that has no free entry a dictionary that has.
    #[inline(always)]
    pub(crate) fn make_room_for_entry(&mut self, table: Gc<Table>) -> Result<()> {
        // A table that its constructor has sized is likely to get that many keys, and any other more than one.
        let expected = match (table.shape, table.slot_capacity) {
            (ShapeId::EMPTY, 0) => table.nominal().nodes().clamp(2, MOST_FIELDS),
            (ShapeId::EMPTY, slots) => table.nominal().nodes().clamp(1, slots as usize),
            _ => 1,
        };
        self.reserve_entries(table, expected)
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

    /// Gives a table that has no fields the shape `shape`, whose one key stands for 0. Returns the slot, which is nil.
    pub(crate) fn add_zero_slot(&mut self, mut table: Gc<Table>, shape: ShapeId) -> Result<SlotPtr> {
        // Most such tables are lists, and get no other field.
        if table.slot_capacity == 0 {
            self.replace_slots(table, 1)?;
        }
        let slot = self.add_slot(table, shape)?;
        table.header.flags |= Table::ZERO_SLOT;
        Ok(slot)
    }

    /// Gives a shaped table whose slots are all in use room for more.
    pub fn grow_slots(&mut self, table: Gc<Table>) -> Result<()> {
        let count = table.slot_capacity as usize;
        self.replace_slots(table, (count + count.max(4)).min(MOST_FIELDS))
    }

    fn replace_slots(&mut self, mut table: Gc<Table>, capacity: usize) -> Result<()> {
        let (old, count) = (table.slot_buffer(), table.slot_capacity as usize);
        let slots = self.heap.allocate_buffer(table.object(), capacity * SLOT_SIZE)?.cast::<Slot>();
        // SAFETY: the old slots are `count` long, and the new ones longer.
        unsafe { slots.copy_from_nonoverlapping(table.slots.as_ptr(), count) };
        // SAFETY: the buffer was allocated for slots.
        (table.slots, table.slot_capacity) = (unsafe { SlotPtr::new(slots) }, capacity as u32);
        table.header.flags &= !Table::INLINE_SLOTS;
        old.into_iter().for_each(|(buffer, size)| self.heap.discard_buffer(buffer, size));
        Ok(())
    }
}

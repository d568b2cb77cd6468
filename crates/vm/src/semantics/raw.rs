//! Access to tables without metamethods.
//!
//! `table/` finds and makes room for keys, but knows nothing of the state. This adds what a store owes to the rest of the
//! VM: the collector's barrier, the errors for a nil or NaN key and a read-only table, and watchpoints. Every store that
//! does not go through a cache ends here, so this is where those fire.
//!
//! A key is *normalized* first: `t[2.0]` is `t[2]`.

use gibbous_bytecode::number::Numbers;

use crate::cache::Subject;
use crate::error::{Result, Throw};
use crate::heap::Gc;
use crate::slot::{Slot, SlotPtr};
use crate::state::Vm;
use crate::string::Str;
use crate::table::{ShapeId, Table, normalize_key};
use crate::value::{Tag, Value};

impl Vm {
    #[inline(always)]
    pub fn raw_get_field(&self, table: Gc<Table>, key: Gc<Str>) -> Value {
        table.find_field(&self.shapes, key).map_or(Value::NIL, SlotPtr::get)
    }

    #[inline(always)]
    pub fn raw_get(&self, table: Gc<Table>, key: Value) -> Value {
        let key = normalize_key(key);
        match key.as_integer() {
            Some(key) => table.get_integer(key),
            None => table.find(&self.shapes, key).map_or(Value::NIL, SlotPtr::get),
        }
    }

    /// What `#` gives. For a list that is not dense, this may lower the array part's length.
    #[inline(always)]
    pub fn raw_length(&mut self, mut table: Gc<Table>) -> usize {
        table.length(&mut self.searcher)
    }

    /// Where a traversal stands that has given `key`. With only doubles, that may come back in the other form.
    #[inline]
    pub fn position_after(&self, table: Gc<Table>, key: Value) -> Option<usize> {
        let is_either_form = key.tag == Tag::Float && self.options.dialect.numbers == Numbers::Doubles;
        table.position_after(&self.shapes, if is_either_form { normalize_key(key) } else { key })
    }

    /// `next`.
    #[inline]
    pub(crate) fn next(&mut self, table: Gc<Table>, key: Value) -> Result<Option<(Value, Value)>> {
        let Some(position) = self.position_after(table, key) else {
            return Err(self.runtime_error("invalid key to 'next'"));
        };
        Ok(self.advance(table, position).map(|(key, value, _)| (key, value)))
    }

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
            && (value.is_nil() || !table.has_been_a_list() || self.tables().admit_field(table))
            && let Some(shape) = self.shapes.extended(table.shape, key, &mut self.heap)
        {
            let slot = self.tables().add_slot(table, shape)?;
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
        let Some(slot) = table.try_add_integer(key) else { return false };
        self.assign_slot(table, slot, Value::integer(key), value);
        true
    }

    /// Adds a normalized key that the table does not have.
    #[inline(always)]
    pub fn insert(&mut self, table: Gc<Table>, key: Value, value: Value) -> Result<()> {
        if let Some(key) = key.as_string().filter(|key| !key.is_short() && !value.is_nil()) {
            self.strings().settle_key(key)?;
        }
        if !value.is_nil()
            && let Some(slot) = table.try_add_string(key)
        {
            self.fill_entry(table, slot, key, value);
            return Ok(());
        }
        self.insert_anywhere(table, key, value)
    }

    #[inline(always)]
    fn fill_entry(&mut self, table: Gc<Table>, slot: SlotPtr, key: Value, value: Value) {
        self.heap.barrier(table, key);
        self.assign_slot(table, slot, key, value);
    }

    #[inline(never)]
    fn insert_anywhere(&mut self, mut table: Gc<Table>, key: Value, value: Value) -> Result<()> {
        if key.is_nil() || key.as_float().is_some_and(f64::is_nan) {
            return Err(self.runtime_error(if key.is_nil() { "table index is nil" } else { "table index is NaN" }));
        }
        if value.is_nil() {
            return key.as_integer().map_or(Ok(()), |key| self.insert_nil(table, key));
        }
        if key.as_integer().is_some_and(|key| self.try_insert_integer(table, key, value)) {
            return Ok(());
        }
        if let Some(slot) = table.try_revive(key) {
            self.fill_entry(table, slot, key, value);
            return Ok(());
        }
        if self.tables().admit(table, key)? {
            table.set_element(key.payload as usize - 1, value);
            self.heap.barrier(table, value);
            return Ok(());
        }
        if key.as_integer() == Some(0)
            && table.shape == ShapeId::EMPTY
            && let Some(shape) = self.shapes.extended(ShapeId::EMPTY, self.names.zero, &mut self.heap)
        {
            let slot = self.tables().add_zero_slot(table, shape)?;
            self.assign_slot(table, slot, key, value);
            return Ok(());
        }
        if table.is_due_for_tending()
            && let Some(tended) = self.tables().tend_dictionary(table)
        {
            self.pace_for_filling(tended.filled);
            self.note_moved_entries(table, tended.moved);
        }
        if !table.has_free_entry() {
            if self.collector.has_refused(table) && table.shape.is_dictionary() && !table.is_worth_tidying() {
                return Err(Throw::Memory);
            }
            self.tables().make_room_for_entry(table).inspect_err(|_| self.collector.note_refused(table))?;
        }
        self.fill_entry(table, table.append_entry(key), key, value);
        Ok(())
    }

    /// Stores nil under an integer key that the table does not have, which only its nominal figures show.
    #[inline]
    fn insert_nil(&mut self, table: Gc<Table>, key: i64) -> Result<()> {
        table.reach_to(key);
        if table.takes_node_for_nil(key) {
            self.insert(table, Value::integer(key), Value::boolean(false))?;
            self.raw_set_integer(table, key, Value::NIL)?;
        }
        Ok(())
    }

    /// Removes every key. The table keeps its room and its metatable.
    pub(crate) fn clear_table(&mut self, table: Gc<Table>) -> Result<()> {
        self.check_writable(table)?;
        // The figures of a table that has never had elements are worked out from its other keys, while it has them.
        { table }.settle(&self.shapes);
        for (key, slot) in table.fields(&self.shapes).filter(|field| !field.1.get().is_nil()) {
            self.assign_slot(table, slot, key, Value::NIL);
        }
        self.tables().finish_clearing(table);
        Ok(())
    }

    pub fn make_read_only(&mut self, table: Gc<Table>) -> Result<()> {
        if !table.header.has(Table::READ_ONLY) {
            self.tables().make_read_only(table)?;
            self.watch_table(table);
        }
        Ok(())
    }
}

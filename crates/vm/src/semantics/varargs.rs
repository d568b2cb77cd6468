//! What a vararg parameter means, whether or not its table is ever made.

use crate::error::Result;
use crate::heap::Gc;
use crate::slot::SlotPtr;
use crate::state::Vm;
use crate::table::Table;
use crate::value::Value;

/// The largest `n` that a vararg table may have.
const MOST_VARARGS: usize = i32::MAX as usize / 2;

impl Vm {
    /// What the table of the `count` extra arguments from `first` would have for `key`.
    #[inline]
    pub fn vararg(&self, first: SlotPtr, count: usize, key: Value) -> Value {
        match key.as_number().and_then(|number| number.to_integer()) {
            Some(position) if (1..=count as i64).contains(&position) => (first + (position as usize - 1)).get(),
            _ if key.is_identical(self.names.count.into()) => Value::integer(count as i64),
            _ => Value::NIL,
        }
    }

    /// Makes that table. The caller then clears the arguments, so that they live no longer than it holds them.
    pub fn pack_varargs(&mut self, first: SlotPtr, count: usize) -> Result<Gc<Table>> {
        let table = self.new_table(count, 1)?;
        self.raw_set_field(table, self.names.count, Value::integer(count as i64))?;
        self.tables().set_list(table, 0, first, count)?;
        Ok(table)
    }

    /// How many values `...` gives: the table's `n`, which the program may have changed. None if that is no count.
    pub fn vararg_table_count(&self, parameter: Value) -> Option<usize> {
        let count = self.raw_get_field(parameter.as_table()?, self.names.count).as_integer()?;
        usize::try_from(count).ok().filter(|&count| count <= MOST_VARARGS)
    }
}

impl Gc<Table> {
    /// One of the values that `...` gives for this vararg table, whose `n` is `count`.
    pub fn vararg_at(self, index: usize, count: usize) -> Value {
        if index < count { self.peek_integer(index as i64 + 1) } else { Value::NIL }
    }
}

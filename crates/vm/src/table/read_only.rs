//! Read-only tables. One is a watched dictionary with no array part, whose every entry is marked as watched. So each
//! cached or optimized store to it takes its slow path, which is where the flag is checked. The `#` operator
//! looks only at the array part, so a list needs a `__len` method that gives [`Table::raw_length`].

use super::Table;
use crate::error::Result;
use crate::heap::Gc;
use crate::slot::Slot;
use crate::state::Vm;
use crate::value::Value;

impl Table {
    /// A border, even of a read-only table, where it lies beyond the array part.
    #[inline(always)]
    pub fn raw_length(&mut self) -> usize {
        if self.header.has(Table::READ_ONLY) { self.bisect_entries() } else { self.length() }
    }

    #[cold]
    fn bisect_entries(&self) -> usize {
        let is_present = |key| !self.get_integer(key).is_nil();
        let (mut present, mut absent) = (0, 1i64);
        while is_present(absent) && absent < i64::MAX {
            (present, absent) = (absent, absent.saturating_mul(2));
        }
        while absent - present > 1 {
            let middle = present.midpoint(absent);
            *if is_present(middle) { &mut present } else { &mut absent } = middle;
        }
        present as usize
    }
}

impl Vm {
    pub fn make_read_only(&mut self, mut table: Gc<Table>) -> Result<()> {
        if table.header.has(Table::READ_ONLY) {
            return Ok(());
        }
        let elements = (0..table.array_capacity as usize).map(|index| (index as i64 + 1, table.element(index)));
        let elements: Vec<_> = elements.filter(|(_, value)| !value.is_nil()).collect();
        self.reserve_entries(table, elements.len().max(1))?;
        self.replace_array(table, 0)?;
        for (key, value) in elements {
            table.append_entry(Value::integer(key)).set(value);
        }
        self.note_rearranged(table);
        self.watch_table(table);
        table.entries().for_each(|mut entry| entry.slot.watch |= Slot::WATCHED);
        table.header.flags |= Table::READ_ONLY;
        Ok(())
    }
}

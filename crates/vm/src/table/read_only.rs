//! Read-only tables. One is a watched dictionary with no array part, whose every entry is marked as watched. So each
//! cached or optimized store to it takes its slow path, which is where the flag is checked.

use super::{ArrayHeader, Table, Tables};
use crate::error::Result;
use crate::heap::Gc;
use crate::slot::Slot;

impl Tables<'_> {
    /// The table must be watched next.
    pub(crate) fn make_read_only(&mut self, mut table: Gc<Table>) -> Result<()> {
        table.settle(self.shapes);
        self.reserve_entries(table, table.array_extent().max(1))?;
        table.reveal();
        table.move_elements_to_entries(0);
        self.replace_array(table, 0)?;
        table.update_array_header(|header| header.flags = ArrayHeader::HOLES | ArrayHeader::SPARSE);
        let nominal = table.nominal().resized(0, table.entry_count as usize);
        table.set_nominal(nominal);
        self.heap.note_rearranged(table);
        table.entries().for_each(|mut entry| entry.slot.watch |= Slot::WATCHED);
        table.header.flags |= Table::READ_ONLY;
        Ok(())
    }
}

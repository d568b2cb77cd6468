//! Read-only tables. One is a watched dictionary with no array part, whose every entry is marked as watched. So each
//! cached or optimized store to it takes its slow path, which is where the flag is checked.

use super::{ArrayHeader, Nominal, Table};
use crate::error::Result;
use crate::heap::Gc;
use crate::slot::Slot;
use crate::state::Vm;

impl Vm {
    pub fn make_read_only(&mut self, mut table: Gc<Table>) -> Result<()> {
        if table.header.has(Table::READ_ONLY) {
            return Ok(());
        }
        table.settle(&self.shapes);
        self.reserve_entries(table, table.array_extent().max(1))?;
        table.reveal();
        table.move_elements_to_entries(0);
        self.replace_array(table, 0)?;
        table.update_array_header(|header| header.flags = ArrayHeader::HOLES | ArrayHeader::SPARSE);
        let nominal = Nominal::new(0, table.entry_count as usize);
        table.set_nominal(nominal);
        self.note_rearranged(table);
        self.watch_table(table);
        table.entries().for_each(|mut entry| entry.slot.watch |= Slot::WATCHED);
        table.header.flags |= Table::READ_ONLY;
        Ok(())
    }
}

//! Emptying a table, which keeps its room and its nominal sizes.

use gibbous_bytecode::dialect::TableRules;

use super::{Nominal, Table, Tables};
use crate::heap::Gc;

impl Tables<'_> {
    /// Removes the elements of a table whose other keys have all been cleared.
    pub(crate) fn finish_clearing(&mut self, mut table: Gc<Table>) {
        let nominal = table.settle(self.shapes);
        table.clear_tags();
        table.array_length = 0;
        // Elsewhere a traversal may go on from a key that the table has just had, so the dictionary keeps those.
        let drops_keys = nominal.rules() == TableRules::LuaJit;
        let is_sparse = table.is_sparse() && !drops_keys;
        if !is_sparse {
            table.update_array_header(|header| header.flags = 0);
        }
        table.set_nominal(Nominal { taken: 0, ..nominal });
        if is_sparse {
            table.conceal();
        }
        if drops_keys && table.entry_count > 0 {
            self.drop_cleared_entries(table);
        }
        self.heap.note_rearranged(table);
    }
}

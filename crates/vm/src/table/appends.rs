//! Appending many elements at once, for optimized code that writes them itself.

use super::{Table, Tables, capacity_for};
use crate::heap::Gc;
use crate::value::Tag;

/// Room is made for no more elements than this at a time.
const MOST_AT_ONCE: usize = 1 << 26;

impl Tables<'_> {
    /// Makes room to store `count` values other than nil, in order from the zero-based `index` on. Returns how many of them
    /// may be stored. Those beyond the length count only after [`Tables::finish_appends`].
    pub fn start_appends(&mut self, table: Gc<Table>, index: usize, count: usize) -> usize {
        let length = table.array_length();
        if table.metatable.is_some() || table.header.has(Table::READ_ONLY) || index > length {
            return 0;
        }
        // The loop that follows stores one more.
        let end = index + count.min(MOST_AT_ONCE) + 1;
        if end <= length || !table.is_dense() {
            return count.min(length - index);
        }
        // Tags beyond the length show how long the list has been, and would not move with it.
        let was_longer = length < table.array_capacity() && table.element_tag(length) != Tag::Nil;
        let has_room = !was_longer && self.reserve_elements(table, capacity_for(end)).is_ok();
        count.min(if has_room { table.array_capacity() } else { table.append_limit().max(length) } - index)
    }

    /// Notes that the elements up to the key `last` have been stored.
    pub fn finish_appends(&mut self, mut table: Gc<Table>, last: usize) {
        if last > table.array_length() {
            let is_beyond_figures = last > table.append_limit();
            table.array_length = last as u32;
            if is_beyond_figures {
                table.catch_up(self.shapes, last);
            }
        }
    }
}

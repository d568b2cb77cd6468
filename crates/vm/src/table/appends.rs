//! Appending many elements at once, for optimized code that writes them itself.

use super::{Table, Tables, capacity_for};
use crate::heap::Gc;
use crate::value::{Tag, Value};

/// Room is made for no more elements than this at a time.
const MOST_AT_ONCE: usize = (1 << 26) - 1;
/// Less unused room than this is not worth giving back.
const LEAST_TRIMMED: usize = 64;

impl Table {
    /// Tags beyond the length show how long the list has been, and would not move with it.
    fn was_longer(&self) -> bool {
        let length = self.array_length();
        length < self.array_capacity() && self.element_tag(length) != Tag::Nil
    }
}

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
        // The loop may stop early, and giving the room back takes memory too.
        let may_grow = !table.was_longer() && self.heap.allocator.has_room(2 * size_of::<Value>() * capacity_for(end));
        let has_room = may_grow && self.reserve_elements(table, capacity_for(end)).is_ok();
        count.min(if has_room { table.array_capacity() } else { table.append_limit().max(length) } - index)
    }

    /// Notes that `count` elements have been stored, up to the key `last`. If the loop has stopped early, the list is left with
    /// no more room than single appends would have given it.
    pub fn finish_appends(&mut self, mut table: Gc<Table>, last: usize, count: usize) {
        if count > 0 && last > table.array_length() {
            let is_beyond_figures = last > table.append_limit();
            table.array_length = last as u32;
            if is_beyond_figures {
                table.catch_up(self.shapes, last);
            }
        }
        let enough = capacity_for(table.array_length() + 1).max(table.append_limit());
        if table.array_capacity() > 2 * enough + LEAST_TRIMMED && table.is_dense() && !table.was_longer() {
            // If this fails, the list keeps its room.
            self.replace_array(table, enough).ok();
        }
    }
}

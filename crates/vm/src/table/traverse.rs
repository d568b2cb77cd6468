//! Traversal. A position counts the array part's elements, then the slots or entries.

use super::{Entry, Shapes, Table, normalize_key};
use crate::error::Result;
use crate::heap::Gc;
use crate::state::Vm;
use crate::value::{Tag, Value};

/// Fewer removed entries than this are quicker to scan again than to add again.
const LONG_RUN: usize = 16;

impl Table {
    /// The first key and value at or after `position`, and the position after them.
    #[inline(always)]
    pub fn advance(&self, shapes: &Shapes, position: usize) -> Option<(Value, Value, usize)> {
        self.advance_by::<true>(shapes, position)
    }

    /// Unless it `TIDIES`, this changes nothing, as it must not while optimized code holds an entry that it has found.
    #[inline(always)]
    pub(crate) fn advance_by<const TIDIES: bool>(
        &self,
        shapes: &Shapes,
        mut position: usize,
    ) -> Option<(Value, Value, usize)> {
        let capacity = self.array_capacity as usize;
        while position < capacity {
            position += 1;
            if self.element_tag(position - 1) != Tag::Nil {
                return Some((Value::integer(position as i64), self.element(position - 1), position));
            }
        }
        if self.shape.is_dictionary() {
            let (mut index, count) = (position - capacity, self.entry_count as usize);
            while index < count && self.entry(index).slot.tag == Tag::Nil {
                index = if TIDIES && index == 0 { self.skip_leading_removed() } else { index + 1 };
            }
            if index >= count {
                return None;
            }
            let entry = self.entry(index);
            return Some((entry.key()?, entry.slot.get(), capacity + index + 1));
        }
        let keys = shapes[self.shape].keys();
        let index = (position - capacity..keys.len()).find(|&index| (self.slots + index).tag != Tag::Nil)?;
        Some((keys[index].into(), (self.slots + index).get(), capacity + index + 1))
    }

    /// The index of the first entry with a value, given that the very first has none. A table that loses its oldest
    /// keys first would be scanned from its start by every `next(t)`, so a long run of removed entries is made dead,
    /// which keeps stores from reviving them, and the first of them notes where it ends.
    #[inline(never)]
    fn skip_leading_removed(&self) -> usize {
        let (mut first, count) = (self.entry(0), self.entry_count as usize);
        let known = if first.slot.leads_dead_run { first.slot.payload as usize } else { 0 };
        let end = (known..count).find(|&index| self.entry(index).slot.tag != Tag::Nil).unwrap_or(count);
        if end - known >= LONG_RUN && !self.shape.is_watched() {
            (known..end).for_each(|index| self.entry(index).remove());
            (first.slot.leads_dead_run, first.slot.payload) = (true, end as u64);
        }
        end
    }

    /// The position after `key`, if the table has it or had it when the traversal passed.
    #[inline]
    pub fn position_after(&self, shapes: &Shapes, key: Value) -> Option<usize> {
        if key.is_nil() {
            return Some(0);
        }
        // A traversal never gives a float that has an integer's value.
        let (given, key) = (key, normalize_key(key));
        if key.tag != given.tag {
            return None;
        }
        if let Some(index) = key.as_integer().and_then(|key| self.array_index(key)) {
            return Some(index + 1);
        }
        let index = if self.shape.is_dictionary() {
            let slot = self.find(shapes, key).or_else(|| self.find_dead(key))?;
            (slot.0 as usize - self.slots.0 as usize) / size_of::<Entry>()
        } else {
            self.find(shapes, key)? - self.slots
        };
        Some(self.array_capacity as usize + index + 1)
    }
}

impl Vm {
    /// `next`.
    #[inline]
    pub(crate) fn next(&mut self, table: Gc<Table>, key: Value) -> Result<Option<(Value, Value)>> {
        let Some(position) = table.position_after(&self.shapes, key) else {
            return Err(self.runtime_error("invalid key to 'next'"));
        };
        Ok(table.advance(&self.shapes, position).map(|(key, value, _)| (key, value)))
    }
}

//! What can be done to a list without allocating: appending, clearing an element, and finding a border.
//!
//! A dense list is appended to and shortened with no thought for its [`Nominal`] figures. They are brought up to date,
//! or *settled*, before anything else happens to it. Any other list keeps them up to date as it goes.

use std::ops::Range;

use super::{ArrayHeader, Keys, Nominal, Shapes, Table};
use crate::heap::Gc;
use crate::slot::SlotPtr;
use crate::state::Vm;
use crate::value::{Tag, Value};

/// Looking whether the holes have been filled costs each `#` about this many tags.
const TAGS_PER_MEASURE: usize = 16;
/// Each `#` lowers the length by up to this many nils. One store can raise it by any number, so more must be paid for.
const MOST_TRIMMED: usize = 256;

pub(super) struct TableKeys<'a> {
    table: &'a Table,
    others: usize,
}

impl Keys for TableKeys<'_> {
    fn length(&self) -> usize {
        self.table.array_length()
    }

    fn count(&self, indices: Range<usize>) -> usize {
        if self.table.is_dense() || indices.is_empty() {
            return indices.len();
        }
        self.table.reversed_tags(indices).iter().filter(|&&tag| tag != Tag::Nil as u8).count()
    }

    fn others(&self) -> usize {
        self.others
    }

    fn hashed_integers(&self) -> impl Iterator<Item = (i64, bool)> {
        self.table.entries().filter_map(|entry| Some((entry.key()?.as_integer()?, entry.slot.tag != Tag::Nil)))
    }
}

impl Table {
    /// A dictionary's cleared entries count until it is rebuilt, since finding them would take long.
    #[inline]
    pub(super) fn keys(&self, shapes: &Shapes) -> TableKeys<'_> {
        let fields = self.slots.until(self.slots + shapes[self.shape].count());
        let others = self.entry_count as usize + fields.filter(|slot| slot.tag != Tag::Nil).count();
        TableKeys { table: self, others }
    }

    #[inline]
    pub(super) fn nominal(&self) -> Nominal {
        let header = self.array_header();
        Nominal { size: header.nominal_size, node_bits: header.node_bits, taken: header.taken, reach: self.reach.get() }
    }

    #[inline]
    pub(super) fn set_nominal(&mut self, nominal: Nominal) {
        self.update_array_header(|header| *header = ArrayHeader::new(header.flags, nominal, header.capacity as usize));
        self.reach.set(nominal.reach);
        if self.array_length == 0 && self.array_capacity() > 0 && self.is_dense() {
            // An emptied list keeps a first tag, so that a new field finds the room that it can give back.
            self.set_element(0, if nominal.size > 0 { Value::boolean(false) } else { Value::NIL });
        }
    }

    /// [`Nominal::reach_to`]. Only keys beyond the length, and stores of nil, come here.
    #[inline(always)]
    pub(crate) fn reach_to(&self, key: i64) {
        if key as u64 <= self.array_header().nominal_size.into() {
            self.reach.set(self.reach.get().max(key as u32));
        }
    }

    /// Whether the nominal figures have to hear of a new key that is not an element. Until the table has had an element
    /// they can be worked out later, from how many such keys it has.
    #[inline(always)]
    pub fn has_been_a_list(&self) -> bool {
        !self.is_dense() || self.element_tag(0) != Tag::Nil
    }

    /// Whether this is a dense list that has never been longer than it is, nor than its nominal size.
    #[inline]
    pub(super) fn is_settled(&self) -> bool {
        let (header, length) = (self.array_header(), self.array_length());
        let was_longer = length < header.capacity as usize && self.element_tag(length) != Tag::Nil;
        header.flags == 0 && length <= header.nominal_size as usize && !was_longer
    }

    /// Brings the nominal figures up to date, and gives them.
    pub(super) fn settle(&mut self, shapes: &Shapes) -> Nominal {
        let (mut nominal, length) = (self.nominal(), self.array_length());
        if self.is_dense() {
            let mut longest = length;
            while longest < self.array_capacity() && self.element_tag(longest) != Tag::Nil {
                longest += 1;
            }
            nominal.replay_appends(self.keys(shapes).others, longest);
            nominal.reach_to(length.min(nominal.size()));
            (length..longest).for_each(|index| self.set_element(index, Value::NIL));
            self.set_nominal(nominal);
        } else if self.array_header().flags & ArrayHeader::GAPS != 0 {
            nominal.settle_gaps(&self.keys(shapes), !self.is_sparse());
            self.set_nominal(nominal);
            self.mark_holes();
        }
        nominal
    }

    /// Says that a settled list is not dense, or that its figures or its length have changed since that was said.
    pub(super) fn mark_holes(&mut self) {
        if self.array_length == 0 && self.array_capacity() > 0 {
            self.set_element(0, Value::NIL);
        }
        let has_gaps = self.nominal().has_gaps(self.array_length());
        let flags = ArrayHeader::HOLES | if has_gaps { ArrayHeader::GAPS } else { 0 };
        self.update_array_header(|header| header.flags = header.flags & ArrayHeader::SPARSE | flags);
    }

    /// Stores a value other than nil in the array part or, if that is dense and has room, just after it. Returns whether
    /// it has. The write barrier is left to the caller.
    #[inline(always)]
    pub fn try_set_element(&mut self, key: i64, value: Value) -> bool {
        let (index, length) = ((key as usize).wrapping_sub(1), self.array_length());
        if value.is_nil() {
            return false;
        }
        if index >= length {
            if index > length || !self.is_dense() || index == self.array_capacity() {
                return false;
            }
            self.array_length += 1;
        }
        self.set_element(index, value);
        true
    }

    /// Stores nil at an index below the length.
    #[inline]
    pub fn clear_element(&mut self, shapes: &Shapes, index: usize) {
        if self.is_dense() && index + 1 == self.array_length() {
            self.reach_to(index as i64 + 1);
            self.array_length -= 1;
        } else {
            self.make_hole(shapes, index);
            self.reach_to(index as i64 + 1);
        }
    }

    /// Like [`Table::clear_element`], but leaves the length as it is.
    pub(crate) fn make_hole(&mut self, shapes: &Shapes, index: usize) {
        if self.is_dense() || self.array_header().flags & ArrayHeader::GAPS != 0 {
            self.settle(shapes);
            self.mark_holes();
        }
        self.set_element(index, Value::NIL);
    }

    /// Gives a new table the elements and the figures of one that optimized code did not allocate.
    pub(crate) fn restore_elements(&mut self, elements: impl Iterator<Item = Value>) {
        for value in elements {
            self.set_element(self.array_length(), value);
            self.array_length += 1;
        }
        if self.has_nil_element() || self.nominal().has_gaps(self.array_length()) {
            self.mark_holes();
        }
    }

    /// Stores a constructor's values after the `stored` that came before, where there is the capacity.
    #[inline(always)]
    pub(super) fn fill(&mut self, shapes: &Shapes, stored: usize, first: SlotPtr, count: usize) {
        let has_nil = first.until(first + count).any(|slot| slot.tag == Tag::Nil);
        if has_nil || stored > self.array_length() {
            self.settle(shapes);
            self.mark_holes();
        }
        (0..count).for_each(|index| self.set_element(stored + index, (first + index).get()));
        self.array_length = self.array_length.max((stored + count) as u32);
        if stored + count > self.nominal().size() {
            let mut nominal = self.nominal();
            nominal.cover(stored + count);
            self.set_nominal(nominal);
        }
    }

    fn has_nil_element(&self) -> bool {
        memchr::memrchr(Tag::Nil as u8, self.reversed_tags(0..self.array_length())).is_some()
    }

    /// Lowers the length of a list that is not dense toward its highest key that has a value, by at most `most`.
    #[inline]
    pub(super) fn trim_length(&mut self, most: usize) {
        let shortest = self.array_length().saturating_sub(most);
        while self.array_length() > shortest && self.element_tag(self.array_length() - 1) == Tag::Nil {
            self.array_length -= 1;
        }
    }

    /// Makes a settled list dense, if it can be.
    fn look_for_holes(&mut self) {
        if !self.is_sparse() && !self.has_nil_element() {
            self.update_array_header(|header| header.flags = 0);
            self.set_nominal(self.nominal());
        }
    }
}

impl Vm {
    /// What `#` gives. For a list that is not dense, this may lower the array part's length.
    #[inline(always)]
    pub fn raw_length(&mut self, table: Gc<Table>) -> usize {
        let header = table.array_header();
        if header.flags != 0 {
            return self.find_border(table);
        }
        if table.array_length > header.nominal_size / 2 {
            table.reach.set(table.array_length);
        }
        table.array_length()
    }

    #[inline(never)]
    fn find_border(&mut self, mut table: Gc<Table>) -> usize {
        let has_gaps = table.array_header().flags & ArrayHeader::GAPS != 0;
        let mut nominal = if has_gaps { table.settle(&self.shapes) } else { table.nominal() };
        let border = nominal.measure(|key| match table.array_index(key as i64) {
            Some(index) => table.element_tag(index) != Tag::Nil,
            None => key > table.nominal().size() && table.is_sparse() && !table.peek_integer(key as i64).is_nil(),
        });
        table.reach.set(nominal.reach);
        self.hole_search_credit += TAGS_PER_MEASURE;
        table.trim_length(MOST_TRIMMED);
        let length = table.array_length();
        let may_end_at_border = border == length || border < length && table.element_tag(length - 1) == Tag::Nil;
        if may_end_at_border && length <= self.hole_search_credit {
            self.hole_search_credit -= length;
            table.trim_length(length);
            table.look_for_holes();
        }
        border
    }
}

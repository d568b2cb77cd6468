//! What can be done to a list without allocating: appending, clearing an element, and finding a border.
//!
//! A dense list is appended to and shortened with no thought for its [`Nominal`] figures, as far as its nominal size or
//! [`FIRST_CAPACITY`]. They are brought up to date, or *settled*, before anything else happens to it. Any other list keeps
//! them up to date as it goes.

use std::ops::Range;

use gibbous_bytecode::dialect::TableRules;

use super::{ArrayHeader, FIRST_CAPACITY, Keys, Nominal, Shapes, Table};
use crate::slot::SlotPtr;
use crate::value::{Tag, Value};

/// Looking whether the holes have been filled costs each `#` about this many tags.
const TAGS_PER_MEASURE: usize = 16;
/// What that look costs however few the tags are.
const REVIEW_TAGS: usize = 112;
/// A `#` that lowers the length looks at up to this many tags, to tell whether it hides anything. One store can raise the
/// length by any number, so more must be paid for.
const MOST_TRIMMED: usize = 256;

/// What `#` needs for a list with holes. A state has one for all its lists.
pub struct Searcher {
    pub rules: TableRules,
    /// [`Nominal::mark_of_answers`].
    mark: u32,
    /// How many tags it may look at to see whether the holes have been filled.
    credit: usize,
}

impl Searcher {
    pub fn new(rules: TableRules) -> Searcher {
        Searcher { rules, mark: Nominal::mark_of_answers(rules), credit: 0 }
    }
}

pub(super) struct TableKeys<'a> {
    table: &'a Table,
    extent: usize,
    others: usize,
}

impl Keys for TableKeys<'_> {
    #[inline]
    fn length(&self) -> usize {
        self.extent
    }

    #[inline]
    fn count(&self, indices: Range<usize>) -> usize {
        if self.table.is_dense() || indices.is_empty() {
            return indices.len();
        }
        // A byte can count a chunk, which lets the processor look at many tags at once.
        let (chunks, rest) = self.table.reversed_tags(indices).as_chunks::<32>();
        let count = |tags: &[u8]| tags.iter().map(|&tag| u8::from(tag != Tag::Nil as u8)).sum::<u8>() as usize;
        chunks.iter().map(|chunk| count(chunk)).sum::<usize>() + count(rest)
    }

    #[inline]
    fn has(&self, key: usize) -> bool {
        key.wrapping_sub(1) < self.extent && self.table.element_tag(key - 1) != Tag::Nil
    }

    fn others(&self) -> usize {
        self.others
    }

    fn has_zero(&self) -> bool {
        !self.table.peek_integer(0).is_nil()
    }

    fn hashed_integers(&self) -> impl Iterator<Item = (i64, bool)> {
        let zero = (self.table.has_slot_for(0) && self.has_zero()).then_some((0, true));
        let entries = self.table.entries();
        zero.into_iter().chain(entries.filter_map(|entry| Some((entry.integer_key()?, entry.slot.tag != Tag::Nil))))
    }
}

impl Table {
    /// A dictionary's cleared entries count until they lose their nodes, or it is rebuilt.
    #[inline]
    pub(super) fn keys(&self, shapes: &Shapes) -> TableKeys<'_> {
        let fields = self.slots.until(self.slots + shapes[self.shape].count());
        let entries = match self.keeps_cleared_integers() {
            true => self.entries().filter(|entry| entry.key().is_some()).count(),
            false => self.entry_count as usize,
        };
        let others = entries + fields.filter(|slot| slot.tag != Tag::Nil).count();
        TableKeys { table: self, extent: self.array_extent(), others }
    }

    /// Whether the dictionary keeps a cleared integer key for just as long as it would have a node.
    #[inline]
    pub(super) fn keeps_cleared_integers(&self) -> bool {
        self.is_sparse() && self.nominal().has_few_nodes()
    }

    #[inline]
    pub(crate) fn nominal(&self) -> Nominal {
        let header = self.array_header();
        Nominal {
            size: header.nominal_size,
            rules_and_nodes: header.rules_and_nodes,
            taken: header.taken,
            reach: self.reach.get(),
        }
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
    #[inline(always)]
    pub(crate) fn settle(&mut self, shapes: &Shapes) -> Nominal {
        if self.is_dense() { self.settle_dense(shapes) } else { self.nominal() }
    }

    fn settle_dense(&mut self, shapes: &Shapes) -> Nominal {
        let (mut nominal, length) = (self.nominal(), self.array_length());
        let mut longest = length;
        while longest < self.array_capacity() && self.element_tag(longest) != Tag::Nil {
            self.set_element(longest, Value::NIL);
            longest += 1;
        }
        nominal.replay_appends(&self.keys(shapes), longest);
        nominal.reach_to(if nominal.size.is_power_of_two() { length.min(nominal.size()) } else { nominal.size() });
        self.set_nominal(nominal);
        if longest > length && !nominal.follows(longest) {
            // The length is all that tells how many nodes these keys have.
            self.mark_holes();
            self.array_length = longest as u32;
        }
        nominal
    }

    /// Says that a settled list is not dense.
    #[inline]
    pub(super) fn mark_holes(&mut self) {
        if self.is_dense() && self.array_length == 0 && self.array_capacity() > 0 {
            self.set_element(0, Value::NIL);
        }
        self.update_array_header(|header| header.flags |= ArrayHeader::HOLES);
    }

    /// Raises a settled list's length to its extent, so that its figures and its elements can be changed. The list is not
    /// dense from here on, and [`Table::conceal`] must follow.
    #[inline]
    pub(super) fn reveal(&mut self) {
        self.mark_holes();
        self.array_length = self.array_extent() as u32;
        self.update_array_header(|header| header.flags &= !ArrayHeader::HIDING);
    }

    /// Gives a revealed list the length that its figures allow, and hides what is beyond that.
    #[inline]
    pub(super) fn conceal(&mut self) {
        let (nominal, extent) = (self.nominal(), self.array_length());
        if nominal.follows(extent) {
            self.array_length = nominal.unwatched().min(self.array_capacity()) as u32;
            if self.array_length() < extent {
                self.update_array_header(|header| header.flags |= ArrayHeader::HIDING);
            }
        }
    }

    /// How long a dense list may get before its figures or its capacity have to change.
    #[inline(always)]
    pub(super) fn append_limit(&self) -> usize {
        (self.array_header().nominal_size as usize).max(FIRST_CAPACITY).min(self.array_capacity())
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
            if index > length || !self.is_dense() || index >= self.append_limit() {
                return false;
            }
            self.array_length += 1;
        }
        self.set_element(index, value);
        true
    }

    /// Appends values, with no barrier, until one is nil or would take more than that. Returns how many it has taken.
    #[inline(always)]
    pub(crate) fn append_within_room(&mut self, values: impl Iterator<Item = Value>) -> usize {
        let length = self.array_length();
        let room = length..if self.is_dense() { self.append_limit() } else { 0 };
        let taken = room.zip(values).take_while(|(_, value)| !value.is_nil());
        let count = taken.map(|(index, value)| self.set_element(index, value)).count();
        self.array_length += count as u32;
        count
    }

    /// Stores nil at an index below the extent.
    #[inline]
    pub fn clear_element(&mut self, shapes: &Shapes, index: usize) {
        if self.is_dense() && index + 1 == self.array_length() {
            if index >= self.array_header().nominal_size as usize {
                self.prepare_to_shorten(shapes);
            }
            self.reach_to(index as i64 + 1);
            self.array_length -= 1;
        } else {
            self.make_hole(shapes, index);
            self.reach_to(index as i64 + 1);
        }
    }

    /// Called before a dense list that is longer than its nominal size loses its last element.
    ///
    /// Under Lua 5.5's rules, growing forgets the last answer of `#`. A list that has only grown tells by that answer
    /// whether it came before or after, and one that has also shrunk would not. It matters only with more than two keys.
    #[inline]
    pub fn prepare_to_shorten(&mut self, shapes: &Shapes) {
        if self.nominal().rules() == TableRules::Lua55 && self.array_length() > 2 {
            self.catch_up(shapes, self.array_length());
        }
    }

    /// Gives a dense list the figures that it has when it is `length` long.
    #[inline(never)]
    pub(super) fn catch_up(&mut self, shapes: &Shapes, length: usize) {
        let mut nominal = self.nominal();
        nominal.replay_appends(&self.keys(shapes), length);
        self.set_nominal(nominal);
    }

    /// Whether storing nil under this key, which has no value, may change the figures as a value would.
    #[inline(always)]
    pub fn takes_node_for_nil(&self, key: i64) -> bool {
        self.nominal().rules() == TableRules::LuaJit && key > self.array_header().nominal_size.into()
    }

    /// Like [`Table::clear_element`], but leaves the length as it is.
    pub(crate) fn make_hole(&mut self, shapes: &Shapes, index: usize) {
        if self.is_dense() {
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
        if self.has_nil_element() {
            self.mark_holes();
            self.conceal();
        }
    }

    /// Stores a constructor's values after the `stored` that came before, where there is the capacity.
    #[inline(always)]
    pub(super) fn fill(&mut self, shapes: &Shapes, stored: usize, first: SlotPtr, count: usize) {
        let has_nil = first.until(first + count).any(|slot| slot.tag == Tag::Nil);
        let has_holes = has_nil || stored > self.array_length() || !self.is_dense();
        if has_holes {
            if !self.is_blank() {
                self.settle(shapes);
            }
            self.reveal();
        }
        (0..count).for_each(|index| self.set_element(stored + index, (first + index).get()));
        self.array_length = self.array_length.max((stored + count) as u32);
        if stored + count > self.nominal().size() {
            let mut nominal = self.nominal();
            nominal.cover(stored + count);
            self.set_nominal(nominal);
        }
        if has_holes {
            self.conceal();
        }
    }

    fn has_nil_element(&self) -> bool {
        memchr::memrchr(Tag::Nil as u8, self.reversed_tags(0..self.array_length())).is_some()
    }

    /// Lowers the length of a revealed list toward its highest key that has a value, by at most `most`.
    #[inline]
    pub(super) fn trim_length(&mut self, most: usize) {
        const NILS: [u8; 16] = [Tag::Nil as u8; _];
        let tags = self.reversed_tags(self.array_length().saturating_sub(most)..self.array_length());
        let skipped = NILS.len() * tags.as_chunks().0.iter().take_while(|&&chunk| chunk == NILS).count();
        let nils = skipped + tags[skipped..].iter().take_while(|&&tag| tag == Tag::Nil as u8).count();
        self.array_length -= nils as u32;
    }

    #[inline(never)]
    fn search_for_border(&mut self) -> usize {
        let (mut nominal, extent) = (self.nominal(), self.array_extent());
        let (size, is_sparse) = (nominal.size(), self.is_sparse());
        let border = nominal.measure(
            #[inline(always)]
            |key| {
                key <= extent && self.element_tag(key - 1) != Tag::Nil
                    || is_sparse && key > size && !self.peek_integer(key as i64).is_nil()
            },
        );
        self.reach.set(nominal.reach);
        if self.array_length() != nominal.unwatched() && nominal.follows(self.array_length()) {
            self.reveal();
            self.trim_length(MOST_TRIMMED);
            self.conceal();
        }
        border
    }

    /// Finds out whether a list that has just been measured hides anything, and makes it dense if it can be.
    #[cold]
    fn review(&mut self) {
        let nominal = self.nominal();
        self.reveal();
        if nominal.follows(self.array_length()) {
            self.trim_length(usize::MAX);
        }
        let has_gap_among_nodes = nominal.taken & nominal.taken.wrapping_add(1) != 0;
        if self.is_sparse() || has_gap_among_nodes || self.has_nil_element() {
            return self.conceal();
        }
        self.update_array_header(|header| header.flags = 0);
        self.set_nominal(nominal);
    }
}

impl Table {
    /// What `#` gives. For a list that is not dense, this may lower the array part's length.
    #[inline(always)]
    pub fn length(&mut self, searcher: &mut Searcher) -> usize {
        let header = self.array_header();
        if header.flags != 0 {
            return self.find_border(searcher);
        }
        let reach = self.array_length | searcher.mark;
        if reach > header.nominal_size / 2 {
            self.reach.set(reach);
        }
        self.array_length()
    }

    #[inline(never)]
    fn find_border(&mut self, searcher: &mut Searcher) -> usize {
        let (header, reach) = (self.array_header(), self.reach.get() as usize);
        // A list that is appended to at its border has it at its reach.
        let is_at_reach = (1..header.nominal_size.min(header.capacity) as usize).contains(&reach)
            && reach == self.array_length()
            && (self.element_tag(reach - 1) != Tag::Nil && self.element_tag(reach) == Tag::Nil);
        let border = if is_at_reach { reach } else { self.search_for_border() };
        searcher.credit += TAGS_PER_MEASURE;
        let cost = self.array_extent() + REVIEW_TAGS;
        if cost <= searcher.credit {
            searcher.credit -= cost;
            self.review();
        }
        border
    }
}

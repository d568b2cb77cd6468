//! Type feedback: the two sets of tags that every site has, under the names that each kind of instruction gives them.
//!
//! The interpreter records, and the optimizer reads. A set that is empty says that the instruction has never run.

use super::{MOST_CASES, Site};
use crate::value::{Tag, TagSet};

/// Open lists this long and longer share a bit.
const MANY_VALUES: usize = 14;
/// What an access with a computed key has no flag for.
const MET_ZERO_SLOT: u32 = 1;
const MET_FRACTION: u32 = 2;

impl Site {
    /// What a load has given, or a call as its first result. For an iterator, these are the keys.
    #[inline(always)]
    pub fn result_tags(&self) -> TagSet {
        self.first
    }

    #[inline(always)]
    pub(crate) fn record_result(&mut self, tag: Tag) {
        self.first.insert(tag);
    }

    /// What a call has given as its second result. For an iterator, these are the values.
    #[inline(always)]
    pub fn second_result_tags(&self) -> TagSet {
        self.second
    }

    #[inline(always)]
    pub(crate) fn record_second_result(&mut self, tag: Tag) {
        self.second.insert(tag);
    }

    /// The object of an access by name, the key of any other access, or the operands of `#`, `..` or a unary operator.
    #[inline(always)]
    pub fn subject_tags(&self) -> TagSet {
        self.second
    }

    #[inline(always)]
    pub(crate) fn record_subject(&mut self, tag: Tag) {
        self.second.insert(tag);
    }

    /// The two operands of an operator or a test. For the start of a numeric loop, its first value and step, and then
    /// its limit; of a generic loop, its closing value, and then its control value.
    #[inline(always)]
    pub fn operand_tags(&self) -> [TagSet; 2] {
        [self.first, self.second]
    }

    #[inline(always)]
    pub(crate) fn record_operands(&mut self, left: Tag, right: Tag) {
        self.first.insert(left);
        self.second.insert(right);
    }

    #[inline(always)]
    pub(crate) fn record_left_operand(&mut self, tag: Tag) {
        self.first.insert(tag);
    }

    /// For an access with a computed or an integer key: whether it has used the slot that a shaped table has for key 0.
    pub fn has_met_zero_slot(&self) -> bool {
        self.word & MET_ZERO_SLOT != 0
    }

    #[inline(always)]
    pub(crate) fn record_zero_slot(&mut self) {
        self.word |= MET_ZERO_SLOT;
    }

    /// For the same: whether a key has been a float that equals no integer.
    pub fn has_met_fraction(&self) -> bool {
        self.word & MET_FRACTION != 0
    }

    #[inline(always)]
    pub(crate) fn record_fraction(&mut self) {
        self.word |= MET_FRACTION;
    }

    /// A number that changes whenever the interpreter records something new here.
    pub fn amount_seen(&self) -> u8 {
        let cases = self.cache.as_deref().map_or(0, |cache| {
            let lists = cache.shapes.len() + cache.metatables.len() + cache.parents.len() + cache.targets.len();
            let overflows = [cache.many_shapes, cache.many_metatables, cache.many_parents, cache.many_targets];
            lists + (MOST_CASES + 1) * overflows.into_iter().filter(|&has_overflowed| has_overflowed).count()
        });
        (self.first.0.count_ones() + self.second.0.count_ones() + self.flags.count_ones()) as u8 + cases as u8
    }

    /// Notes the length of an open list: the results of a call, or `...`.
    #[inline(always)]
    pub(crate) fn record_count(&mut self, count: usize) {
        self.second.0 |= 1 << count.min(MANY_VALUES);
    }

    pub fn has_counts(&self) -> bool {
        self.second.0 != 0
    }

    /// The length of the open lists seen, if they have all had the same.
    pub fn only_count(&self) -> Option<usize> {
        let count = self.second.0.trailing_zeros() as usize;
        (self.second.0.is_power_of_two() && count < MANY_VALUES).then_some(count)
    }
}

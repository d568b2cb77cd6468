//! The sizes that a table would have in its dialect's own implementation, which decide what `#` gives if it has holes.
//!
//! The manual lets `#` give any border, but programs rely on the one that they get: fill 1 to 10, clear `t[1]`, and `#t`
//! is still 10. PUC Lua finds that border by bisecting its array part, so the answer depends on how large that part is,
//! and that depends on the table's history. We store tables differently, so each keeps three *nominal* figures:
//!
//! - The **size** of the array part.
//! - The number of **nodes**, for all other keys. When a new key finds none free, both are chosen afresh: the size is
//!   the largest power of two up to which more than half of the keys are present, and the nodes just hold the rest.
//! - The **reach**, where the search for a border starts. `#` lowers it to its answer, and using a key raises it.
//!
//! Take `t = {a = 1, b = 2, c = 3}`, which has a size of 0 and four nodes:
//!
//! | After | Size | Nodes | Why |
//! |---|---|---|---|
//! | `t[1] = x` | 0 | 4 | It takes the free node |
//! | `t[2] = x` | 2 | 4 | No node is free, and 1 and 2 make an array |
//! | `t[3] = x` | 2 | 4 | It takes the node that 1 has left |
//!
//! Clear `t[2]` now and `#t` is 1. Clear `t[1]` instead and it is 3: the search finds `t[2]` at the end of the array, and
//! goes on among the nodes.
//!
//! Those are the rules of Lua 5.4. A table's figures say whose rules they follow, and the others differ so:
//!
//! | | Lua 5.5 | LuaJIT |
//! |---|---|---|
//! | The share of its keys that an array must have | A third | More than a quarter, counting key 0 |
//! | The least size, and the fewest nodes, other than none | 1 | 2 |
//! | When no key in a node could be in an array | The size stays | |
//! | When some node is cleared | There are a quarter more nodes | |
//! | Storing nil under a new key | | Takes a node |
//! | A constructor's last call that does not fit | | Gets one element more than it needs |
//! | Where `#` starts | At its last answer, or else in the middle | At the end |
//!
//! Nothing here touches a table, so the optimizer runs the same rules on the tables that it does not allocate.

mod borders;
mod census;
mod nodes;

use std::ops::Range;

pub(super) use census::{Census, Sizing};
use gibbous_bytecode::dialect::TableRules;
pub(super) use nodes::Berth;

/// Keys up to this one are kept in the array part in whatever order they come, as `t[1], t[2], t[3] = x, y, z` stores
/// them backward.
pub(super) const SMALL_KEYS: usize = 8;
/// No array part, nominal or real, has a larger key.
pub(super) const LARGEST_SIZE: usize = 1 << 31;
/// How many keys after the nominal size are followed one by one. Any further elements are taken to be present.
const FOLLOWED: usize = u16::BITS as usize;
/// The rules are kept above so many bits for the nodes.
const RULES_SHIFT: u32 = 6;

/// The keys that a table has.
pub trait Keys {
    /// The array part has no key above this.
    fn length(&self) -> usize;
    /// How many of the array part's elements at these indices are not nil.
    fn count(&self, indices: Range<usize>) -> usize;
    /// How many keys there are outside the array part.
    fn others(&self) -> usize;

    /// Whether one of those is 0.
    fn has_zero(&self) -> bool;

    /// The integer keys among them, oldest first, and whether each still has a value.
    fn hashed_integers(&self) -> impl Iterator<Item = (i64, bool)> {
        std::iter::empty()
    }

    /// Whether the array part has a value for this key.
    fn has(&self, key: usize) -> bool;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Nominal {
    pub size: u32,
    /// The rules, in the two highest bits. The nodes are none, or two to the power of one less than the other six.
    pub rules_and_nodes: u8,
    /// A bit for each of the first keys after the size that is in the real array part, and has taken a node.
    pub taken: u16,
    /// Anything from the size up stands for the size.
    pub reach: u32,
}

impl Nominal {
    /// The reach of a table that has not been measured since its size was chosen.
    pub const UNMEASURED: u32 = u32::MAX;
    /// Under other rules than Lua 5.4's, using a key moves nothing. So there the reach has this bit, which puts it beyond
    /// every key, and its other bits are the last answer of `#`.
    const HINT: u32 = 1 << 31;

    /// The figures of a table made for the keys 1 to `size` and for `others` more.
    #[inline(always)]
    pub fn new(rules: TableRules, size: usize, others: usize) -> Nominal {
        let fewest = if rules == TableRules::LuaJit { 2 } else { 1 };
        let node_bits =
            if others == 0 { 0 } else { 1 + others.clamp(fewest, LARGEST_SIZE).next_power_of_two().ilog2() };
        Nominal {
            size: size.min(LARGEST_SIZE) as u32,
            rules_and_nodes: (rules as u8) << RULES_SHIFT | node_bits as u8,
            taken: 0,
            reach: Nominal::UNMEASURED,
        }
    }

    /// Fresh figures under the same rules.
    #[inline(always)]
    pub(super) fn resized(self, size: usize, others: usize) -> Nominal {
        Nominal::new(self.rules(), size, others)
    }

    /// What `#` adds to the length of a dense list to make its reach.
    pub fn mark_of_answers(rules: TableRules) -> u32 {
        if rules == TableRules::Lua54 { 0 } else { Nominal::HINT }
    }

    #[inline(always)]
    pub fn rules(self) -> TableRules {
        match self.rules_and_nodes >> RULES_SHIFT {
            0 => TableRules::Lua54,
            1 => TableRules::Lua55,
            _ => TableRules::LuaJit,
        }
    }

    #[inline]
    pub fn size(self) -> usize {
        self.size as usize
    }

    #[inline]
    pub fn nodes(self) -> usize {
        (1 << (self.rules_and_nodes % (1 << RULES_SHIFT))) >> 1
    }

    /// Whether key 0 belongs in the nominal array.
    #[inline(always)]
    pub(super) fn holds_zero(self) -> bool {
        self.rules() == TableRules::LuaJit && self.size > 0
    }

    /// How many of the keys outside the real array part have nodes.
    #[inline(always)]
    fn others_in_nodes(self, keys: &impl Keys) -> usize {
        keys.others() - usize::from(self.holds_zero() && keys.has_zero())
    }

    #[inline]
    fn bit(self, key: usize) -> u16 {
        key.checked_sub(self.size() + 1).filter(|&offset| offset < FOLLOWED).map_or(0, |offset| 1 << offset)
    }

    /// Whether a key has a place already, in the nominal array or in a node, though its value may be nil.
    #[inline]
    pub fn has_place(self, key: usize) -> bool {
        (1..=self.size()).contains(&key) || self.taken & self.bit(key) != 0
    }

    /// The first key that has no place.
    #[inline]
    fn next_key(self) -> usize {
        self.size() + self.taken.trailing_ones() as usize + 1
    }

    /// Whether the real array part takes a key. One that `is_sparse` has other integer keys in its dictionary.
    #[inline]
    pub fn belongs_in_array(self, key: usize, is_sparse: bool) -> bool {
        self.has_place(key) || self.bit(key) != 0 && (key == self.next_key() || key <= SMALL_KEYS && !is_sparse)
    }

    /// Whether these figures say which of the keys up to `highest` have a place.
    #[inline]
    pub fn follows(self, highest: usize) -> bool {
        highest <= self.last_followed()
    }

    #[inline]
    pub(super) fn last_followed(self) -> usize {
        self.size() + FOLLOWED
    }

    /// The highest key that has a place.
    #[inline]
    pub(super) fn last_key(self) -> usize {
        self.size() + FOLLOWED - self.taken.leading_zeros() as usize
    }

    /// The key up to which reading, and storing a value, change no figure.
    #[inline]
    pub fn unwatched(self) -> usize {
        if self.start() < self.size() { self.start() } else { self.next_key() - 1 }
    }

    /// What decides the size of a table that is given a new key.
    #[inline(always)]
    pub(super) fn sizing(self, key: Option<i64>, keys: &impl Keys) -> Sizing {
        Sizing::new(self.rules(), || key == Some(0) || keys.has_zero())
    }

    /// Whether the size is chosen afresh only if some key that needs a node could be in an array.
    #[inline(always)]
    pub(super) fn is_slow_to_shrink(self) -> bool {
        self.rules() == TableRules::Lua55
    }

    /// How many nodes beyond those for `others` keys a table gets, if it had some that were cleared.
    #[inline(always)]
    pub(super) fn spare_nodes(self, others: usize) -> usize {
        if self.rules() == TableRules::Lua55 { others / 4 } else { 0 }
    }

    /// Whether any key of the real array part has a node and no value.
    #[inline]
    pub(super) fn has_cleared_element(self, keys: &impl Keys) -> bool {
        self.keys_in_nodes(keys.length()).any(|key| !keys.has(key))
    }

    /// Fresh figures for a table whose elements have no holes and no nodes, and that has `others` other keys.
    #[inline]
    fn resized_for_fields(self, length: usize, others: usize, keys: &impl Keys) -> Nominal {
        if self.is_slow_to_shrink() {
            return self.resized(self.size(), others);
        }
        let (size, others) = self.sizing(None, keys).size_of_list(length, others);
        self.resized(size, others)
    }

    /// What [`Nominal::admitting`] gives for a field, where the elements have no holes and are all in the nominal array.
    #[inline]
    pub(super) fn admitting_field(self, keys: &impl Keys) -> Nominal {
        if self.others_in_nodes(keys) < self.nodes() {
            return self;
        }
        self.resized_for_fields(keys.length(), keys.others() + 1, keys)
    }

    /// The figures after a new key has been added to a table whose positive integer keys are all in its array part.
    pub fn admitting(self, key: Option<i64>, keys: &impl Keys) -> Nominal {
        match self.place(key, keys) {
            Berth::Free => return self,
            Berth::NodeOf(cleared) => return self.without_node_of(cleared),
            Berth::Nowhere => {}
        }
        let sizing = self.sizing(key, keys);
        let key = key.and_then(|key| usize::try_from(key).ok()).filter(|&key| key <= LARGEST_SIZE).unwrap_or(0);
        let count = |range: Range<usize>| keys.count(range.start.min(keys.length())..range.end.min(keys.length()));
        let (size, others) = if self.is_slow_to_shrink() && key == 0 && count(self.size()..keys.length()) == 0 {
            (self.size(), keys.others() + 1)
        } else {
            let total = count(0..keys.length()) + keys.others() + 1;
            sizing.best_size(total, |range| usize::from(range.start < key && key <= range.end) + count(range))
        };
        let spare = self.spare_nodes(others);
        let mut chosen =
            self.resized(size, others + if spare > 0 && self.has_cleared_element(keys) { spare } else { 0 });
        (size + 1..=keys.length().min(size + FOLLOWED))
            .filter(|&key| keys.has(key))
            .for_each(|key| chosen.note_stored(key));
        chosen
    }

    /// The figures once a cleared key has lost its node.
    #[inline]
    pub(super) fn without_node_of(self, key: i64) -> Nominal {
        Nominal { taken: self.taken & !self.bit(key as usize), ..self }
    }

    /// Notes that a key has been stored in the real array part.
    #[inline]
    pub fn note_stored(&mut self, key: usize) {
        self.taken |= self.bit(key);
        self.reach_to(key);
    }

    /// Catches up with a list with no holes, which was given its other keys first and has since grown as long as `longest`.
    pub fn replay_appends(&mut self, keys: &impl Keys, longest: usize) {
        if self.others_in_nodes(keys) > self.nodes() {
            *self = Nominal { reach: self.reach, ..self.resized_for_fields(0, keys.others(), keys) };
        }
        loop {
            let mut overflowing_key = self.size() + (self.nodes() - self.others_in_nodes(keys)) + 1;
            if overflowing_key > longest {
                (self.size() + 1..=longest.min(self.size() + FOLLOWED)).for_each(|key| self.taken |= self.bit(key));
                return;
            }
            if self.nodes() == 0 {
                // The array just doubles, so only the last time matters.
                overflowing_key = overflowing_key.max(longest.next_power_of_two() / 2 + 1);
            }
            let was_measured_since = (self.reach & !Nominal::HINT) as usize >= overflowing_key;
            let reach = if was_measured_since { self.reach } else { Nominal::UNMEASURED };
            let (size, others) = self.sizing(None, keys).size_of_list(overflowing_key, keys.others());
            *self = Nominal { reach, ..self.resized(size, others) };
        }
    }

    /// Notes that a key has been read or written.
    #[inline]
    pub fn reach_to(&mut self, key: usize) {
        if key <= self.size() {
            self.reach = self.reach.max(key as u32);
        }
    }

    /// Notes that a constructor has stored its values up to this key.
    pub fn cover(&mut self, last: usize) {
        if last > self.size() {
            let size = last + usize::from(self.rules() == TableRules::LuaJit);
            let taken = self.taken.checked_shr((size - self.size()) as u32).unwrap_or(0);
            (self.size, self.taken, self.reach) = (size as u32, taken, Nominal::UNMEASURED);
        }
    }

    /// Where Lua 5.4's search for a border starts.
    #[inline]
    fn start(self) -> usize {
        if self.size.is_power_of_two() { self.size.min(self.reach) as usize } else { self.size() }
    }

    /// Where Lua 5.5's does, if the table has been measured.
    fn hint(self) -> Option<usize> {
        (self.reach != Nominal::UNMEASURED).then(|| self.size.min(self.reach & !Nominal::HINT) as usize)
    }

    /// The same figures, in one spelling for all that mean the same.
    pub fn canonical(self) -> Nominal {
        let is_as_unmeasured = match self.rules() {
            TableRules::Lua55 => self.hint().is_none_or(|hint| hint.max(1) == (self.size() / 2).max(1)),
            _ => self.reach >= self.size,
        };
        if is_as_unmeasured { Nominal { reach: Nominal::UNMEASURED, ..self } } else { self }
    }
}

//! The sizes that a table would have on PUC Lua, which decide what `#` gives for a list with holes.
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
//! PUC Lua uses the node of a cleared key again only for a key that hashes to it. That can be worked out for integers,
//! but for which of two that collide came first. The hashes of strings change from run to run, so for them we take the
//! likelier outcome.
//!
//! These are the rules of Lua 5.4. Lua 5.5 searches from the middle of the array part, and that is followed too, but from
//! these figures: its own sizes differ for lists that are less than half full, and only `#` moves its starting point.
//!
//! Nothing here touches a table, so the optimizer runs the same rules on the tables that it does not allocate.

use std::ops::Range;

use gibbous_bytecode::dialect::BorderSearch;

/// Keys up to this one are kept in the array part in whatever order they come, as `t[1], t[2], t[3] = x, y, z` stores
/// them backward.
pub(super) const SMALL_KEYS: usize = 8;
/// No array part, nominal or real, has a larger key.
pub(super) const LARGEST_SIZE: usize = 1 << 31;
/// How many keys after the nominal size are followed one by one. Any further elements are taken to be present.
const FOLLOWED: usize = u16::BITS as usize;
/// With more nodes than this, a new key is taken to find none that is cleared.
const MOST_SEARCHED: usize = 32;

/// The keys that a table has.
pub trait Keys {
    /// The array part has no key above this.
    fn length(&self) -> usize;
    /// How many of the array part's elements at these indices are not nil.
    fn count(&self, indices: Range<usize>) -> usize;
    /// How many keys there are outside the array part.
    fn others(&self) -> usize;

    /// The integer keys of the dictionary, oldest first, and whether each still has a value.
    fn hashed_integers(&self) -> impl Iterator<Item = (i64, bool)> {
        std::iter::empty()
    }

    /// Whether the array part has a value for this key.
    fn has(&self, key: usize) -> bool;
}

/// How many integer keys there are up to 1, in 2, in 3 to 4, in 5 to 8 and so on, and how many keys of any kind.
#[derive(Default)]
pub(super) struct Census {
    by_magnitude: [u32; 32],
    pub total: usize,
}

impl Census {
    #[inline]
    pub fn of_array(keys: &impl Keys) -> Census {
        let (mut census, mut start) = (Census::default(), 0);
        for (magnitude, count) in census.by_magnitude.iter_mut().enumerate() {
            if start >= keys.length() {
                break;
            }
            *count = keys.count(start..keys.length().min(1 << magnitude)) as u32;
            census.total += *count as usize;
            start = 1 << magnitude;
        }
        census
    }

    /// Counts a key, which is given if it is an integer.
    #[inline]
    pub fn add(&mut self, key: Option<i64>) {
        if let Some(key) = key.filter(|key| (1..=LARGEST_SIZE as i64).contains(key)) {
            self.by_magnitude[(key as usize).next_power_of_two().ilog2() as usize] += 1;
        }
        self.total += 1;
    }

    /// Counts many keys. Those in a row mostly have one magnitude, and are tallied in a register.
    #[inline]
    pub fn add_all(&mut self, keys: impl ExactSizeIterator<Item = Option<i64>>) {
        self.total += keys.len();
        let (mut magnitude, mut span, mut tally) = (0, 1..=1, 0);
        for key in keys.flatten() {
            if span.contains(&key) {
                tally += 1;
            } else if (1..=LARGEST_SIZE as i64).contains(&key) {
                self.by_magnitude[magnitude] += tally;
                magnitude = (key as usize).next_power_of_two().ilog2() as usize;
                (span, tally) = ((1 << magnitude) / 2 + 1..=1 << magnitude, 1);
            }
        }
        self.by_magnitude[magnitude] += tally;
    }

    /// Counts the keys of a dictionary, given a count that may include some that it has lost, if none of them could
    /// change the best size or belong below it. Returns whether it has.
    pub fn add_if_irrelevant(&mut self, hashed: &Census, key: Option<i64>) -> bool {
        let mut least = Census { total: self.total + hashed.total, ..*self };
        let both = std::array::from_fn(|magnitude| self.by_magnitude[magnitude] + hashed.by_magnitude[magnitude]);
        let mut most = Census { by_magnitude: both, ..least };
        least.add(key);
        most.add(key);
        let size = least.best_size().0;
        let mut within = hashed.by_magnitude.iter().take(size.checked_ilog2().map_or(0, |bits| bits as usize + 1));
        let is_irrelevant = most.best_size().0 == size && within.all(|&count| count == 0);
        if is_irrelevant {
            self.total += hashed.total;
        }
        is_irrelevant
    }

    /// Whether every key is one that an array could have.
    #[inline]
    pub fn has_only_indices(&self) -> bool {
        self.by_magnitude.iter().sum::<u32>() as usize == self.total
    }

    /// [`best_size`] for these keys.
    #[inline]
    pub fn best_size(&self) -> (usize, usize) {
        best_size(self.total, |range| self.by_magnitude[range.end.ilog2() as usize] as usize)
    }
}

/// The size of array that suits `total` keys, and how many of them it leaves out. `count` says how many there are above
/// the start of a range and up to its end, which is a power of two.
#[inline(always)]
fn best_size(total: usize, count: impl Fn(Range<usize>) -> usize) -> (usize, usize) {
    let (mut counted, mut best, mut size) = (0, (0, total), 1);
    while size < 2 * total && size <= LARGEST_SIZE {
        counted += count(size / 2..size);
        if 2 * counted > size {
            best = (size, total - counted);
        }
        size *= 2;
    }
    best
}

/// Where PUC Lua would put a new key.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Berth {
    Free,
    /// In the node of this key, which has been cleared.
    NodeOf(i64),
    Nowhere,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Nominal {
    pub size: u32,
    /// The nodes are none, or two to the power of one less than this.
    pub node_bits: u8,
    /// A bit for each of the first keys after the size that is in the real array part, and has taken a node.
    pub taken: u16,
    /// Anything from the size up stands for the size.
    pub reach: u32,
}

impl Nominal {
    /// The reach of a table that has not been measured since its size was chosen.
    pub const UNMEASURED: u32 = u32::MAX;
    pub(crate) const MOST_NODE_BITS: u8 = 32;

    /// The figures of a table made for the keys 1 to `size` and for `others` more.
    #[inline(always)]
    pub fn new(size: usize, others: usize) -> Nominal {
        let node_bits = if others == 0 { 0 } else { 1 + others.min(LARGEST_SIZE).next_power_of_two().ilog2() };
        Nominal {
            size: size.min(LARGEST_SIZE) as u32,
            node_bits: node_bits as u8,
            taken: 0,
            reach: Nominal::UNMEASURED,
        }
    }

    #[inline]
    pub fn size(self) -> usize {
        self.size as usize
    }

    #[inline]
    pub fn nodes(self) -> usize {
        (1 << self.node_bits) >> 1
    }

    #[inline]
    fn bit(self, key: usize) -> u16 {
        key.checked_sub(self.size() + 1).filter(|&offset| offset < FOLLOWED).map_or(0, |offset| 1 << offset)
    }

    #[inline]
    fn used_nodes(self, keys: &impl Keys) -> usize {
        keys.others() + self.taken.count_ones() as usize + keys.length().saturating_sub(self.size() + FOLLOWED)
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

    /// Whether the nodes are so few that it is worked out which key has which.
    #[inline]
    pub(crate) fn has_few_nodes(self) -> bool {
        self.nodes() <= MOST_SEARCHED
    }

    /// Tells which integers hash to the same one of a few nodes as `key`.
    #[inline(always)]
    pub(super) fn collision_test(self, key: i64) -> impl Fn(i64) -> bool {
        // A number is a multiple of an odd divisor just if multiplying it by the divisor's inverse gives a quotient that
        // is in range. These are the inverses, modulo two to the 64, of 1, 3, 7, 15 and 31.
        let (inverse, largest_quotient) = match self.nodes() {
            4 => (0xaaaa_aaaa_aaaa_aaab, u64::MAX / 3),
            8 => (0x6db6_db6d_b6db_6db7, u64::MAX / 7),
            16 => (0xeeee_eeee_eeee_eeef, u64::MAX / 15),
            32 => (0xef7b_def7_bdef_7bdf, u64::MAX / 31),
            _ => (1, u64::MAX),
        };
        move |other| (key as u64).abs_diff(other as u64).wrapping_mul(inverse) <= largest_quotient
    }

    /// Where this new key, which is given if it is an integer, goes.
    #[inline]
    pub(super) fn place(self, key: Option<i64>, keys: &impl Keys) -> Berth {
        if key.is_some_and(|key| self.has_place(key as usize)) {
            return Berth::Free;
        }
        let reused = if self.has_few_nodes() { self.cleared_node(key, keys) } else { None };
        let otherwise = if self.used_nodes(keys) < self.nodes() { Berth::Free } else { Berth::Nowhere };
        reused.map_or(otherwise, Berth::NodeOf)
    }

    /// The keys of the real array part that have nodes, lowest first.
    #[inline]
    fn keys_in_nodes(self, length: usize) -> impl Iterator<Item = usize> + Clone {
        let remaining = std::iter::successors(Some(self.taken), |bits| Some(bits & bits.wrapping_sub(1)));
        let followed = remaining.take_while(|&bits| bits != 0).map(move |bits| 1 + bits.trailing_zeros() as usize);
        followed.chain(FOLLOWED + 1..1 + length.saturating_sub(self.size())).map(move |offset| self.size() + offset)
    }

    /// The cleared integer key to whose node a new key hashes.
    #[inline]
    fn cleared_node(self, key: Option<i64>, keys: &impl Keys) -> Option<i64> {
        let in_array = || self.keys_in_nodes(keys.length()).map(|key| (key as i64, keys.has(key)));
        if in_array().all(|holder| holder.1) && keys.hashed_integers().all(|holder| holder.1) {
            return None;
        }
        let holders = || in_array().chain(keys.hashed_integers());
        let holder = match key {
            Some(key) if self.likely_meets_field(key, keys) => None,
            Some(key) => holder_of(home(key, self.nodes()), self.nodes(), holders),
            // A string is likely to hash to a cleared node if more than half of the nodes are.
            None => holders().filter(|holder| !holder.1).nth(self.nodes() / 2),
        };
        holder.and_then(|(key, has_value)| (!has_value).then_some(key))
    }

    /// Whether a new integer is likely to hash to a node that a key of another type has. It is if those have most of the
    /// nodes. A run of keys that has gone twice around the nodes has met one, too.
    #[inline]
    fn likely_meets_field(self, key: i64, keys: &impl Keys) -> bool {
        let fields = keys.others() - keys.hashed_integers().count();
        2 * fields > self.nodes() || fields > 0 && key as usize > self.size() + 2 * self.nodes()
    }

    /// What [`Nominal::admitting`] gives for a field, where the keys 1 to `length` are all in the nominal array.
    #[inline]
    pub(super) fn admitting_field(self, length: usize, others: usize) -> Nominal {
        let size = if length == 0 { 0 } else { length.next_power_of_two() };
        if others < self.nodes() { self } else { Nominal::new(size, others + 1) }
    }

    /// The figures after a new key has been added to a table whose positive integer keys are all in its array part.
    pub fn admitting(self, key: Option<i64>, keys: &impl Keys) -> Nominal {
        match self.place(key, keys) {
            Berth::Free => return self,
            Berth::NodeOf(cleared) => return self.without_node_of(cleared),
            Berth::Nowhere => {}
        }
        let key = key.and_then(|key| usize::try_from(key).ok()).unwrap_or(0);
        let total = keys.count(0..keys.length()) + keys.others() + 1;
        let (size, others) = best_size(total, |range| {
            let is_new_key_there = range.start < key && key <= range.end;
            keys.count(range.start.min(keys.length())..range.end.min(keys.length())) + usize::from(is_new_key_there)
        });
        let mut chosen = Nominal::new(size, others);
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

    /// Catches up with a list with no holes, which was given its `others` first and has since grown as long as `longest`.
    pub fn replay_appends(&mut self, others: usize, longest: usize) {
        if others > self.nodes() {
            *self = Nominal { reach: self.reach, ..Nominal::new(0, others) };
        }
        loop {
            let overflowing_key = self.size() + (self.nodes() - others) + 1;
            if overflowing_key > longest {
                (self.size() + 1..=longest.min(self.size() + FOLLOWED)).for_each(|key| self.taken |= self.bit(key));
                return;
            }
            let was_measured_since = self.reach as usize >= overflowing_key;
            let reach = if was_measured_since { self.reach } else { Nominal::UNMEASURED };
            *self = Nominal { reach, ..Nominal::new(overflowing_key.next_power_of_two(), others) };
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
            let taken = self.taken.checked_shr((last - self.size()) as u32).unwrap_or(0);
            (self.size, self.taken, self.reach) = (last as u32, taken, Nominal::UNMEASURED);
        }
    }

    /// Where the search for a border starts.
    #[inline]
    fn start(self) -> usize {
        if self.size.is_power_of_two() { self.size.min(self.reach) as usize } else { self.size() }
    }

    /// The border that `#` gives.
    #[inline]
    pub fn measure(&mut self, search: BorderSearch, has: impl Fn(usize) -> bool) -> usize {
        match search {
            BorderSearch::FromEnd => self.measure_from_end(has),
            BorderSearch::FromMiddle => self.measure_from_middle(has),
        }
    }

    /// Only an answer in the upper half of the array part is remembered, as it is for a list without holes. Unless the size
    /// is a power of two, all that can be remembered is to start from the end, and only if that gives the same answer.
    fn measure_from_middle(&mut self, has: impl Fn(usize) -> bool) -> usize {
        let size = self.size();
        let start = match self.reach {
            Nominal::UNMEASURED => size / 2,
            reach if size.is_power_of_two() || reach as usize >= size => self.start(),
            _ => size / 2,
        };
        let border = self.search_near(start, &has);
        if border > size / 2 && size.is_power_of_two() {
            self.reach = border.min(size) as u32;
        } else if border > size / 2 && self.search_near(size, &has) == border {
            self.reach = size as u32;
        }
        border
    }

    /// A border, looked for first among the few keys next to `start`, then in the rest of the array part, and
    /// last beyond that.
    fn search_near(self, start: usize, has: impl Fn(usize) -> bool) -> usize {
        const NEARBY: usize = 4;
        let size = self.size();
        if size > 0 {
            let start = start.max(1);
            if !has(start) {
                let lowest = start.saturating_sub(NEARBY).max(1);
                return (lowest..start).rfind(|&key| has(key)).unwrap_or_else(|| bisect(0, lowest, &has));
            }
            let highest = size.min(start + NEARBY);
            if let Some(border) = (start..highest).find(|&key| !has(key + 1)) {
                return border;
            }
            if !has(size) {
                return bisect(highest, size, &has);
            }
        }
        if !has(size + 1) {
            return size;
        }
        // Keys that are all powers of two would lead the doubling to an enormous border. Lua defeats that by chance, and we
        // by not believing in a list that is longer than the table has room for.
        let border = search_upward(size + 1, &has);
        let is_plausible = border <= 2 * (self.last_followed() + self.nodes());
        if is_plausible { border } else { (size + 1..border).find(|&key| !has(key + 1)).unwrap_or(border) }
    }

    #[inline]
    fn measure_from_end(&mut self, has: impl Fn(usize) -> bool) -> usize {
        let (size, start) = (self.size(), self.start());
        let border = if start > 0 && !has(start) {
            if start > 1 && has(start - 1) { start - 1 } else { bisect(0, start, &has) }
        } else if !has(start + 1) {
            start
        } else if start < size && !has(size) {
            bisect(start, size, &has)
        } else if start < size && !has(size + 1) {
            size
        } else {
            search_upward(size.max(1), &has)
        };
        let is_remembered = size.is_power_of_two() && size / 2 < border && border < size;
        self.reach = if is_remembered { border } else { start } as u32;
        border
    }
}

/// The node that an integer hashes to.
#[inline]
fn home(key: i64, nodes: usize) -> usize {
    debug_assert!(nodes <= MOST_SEARCHED);
    // Each of these is a multiplication, which is several times as fast as dividing by a variable.
    let key = key as u64;
    (match nodes {
        4 => key % 3,
        8 => key % 7,
        16 => key % 15,
        32 => key % 31,
        _ => 0,
    }) as usize
}

/// Which of these keys is in a node. The first key that hashes to a node has it, and the later ones get the highest of
/// the nodes that are left. With four nodes, the keys 1, 4 and 3 are in nodes 1, 3 and 0.
#[inline(never)]
fn holder_of<I>(node: usize, nodes: usize, holders: impl Fn() -> I) -> Option<(i64, bool)>
where
    I: Iterator<Item = (i64, bool)>,
{
    let mut claimed = 0u32;
    for holder in holders() {
        match home(holder.0, nodes) {
            home if home == node => return Some(holder),
            home => claimed |= 1 << home,
        }
    }
    let higher_left = (node + 1..nodes).filter(|node| claimed >> node & 1 == 0).count();
    let mut seen = 0u32;
    let mut is_displaced = |key: i64| {
        let bit = 1 << home(key, nodes);
        let is_taken = seen & bit != 0;
        seen |= bit;
        is_taken
    };
    holders().filter(|holder| is_displaced(holder.0)).nth(higher_left)
}

/// A border from `present`, which has a value or is 0, up to before `absent`.
fn bisect(mut present: usize, mut absent: usize, has: impl Fn(usize) -> bool) -> usize {
    while absent - present > 1 {
        let middle = present.midpoint(absent);
        *if has(middle) { &mut present } else { &mut absent } = middle;
    }
    present
}

/// A border at or above `present`, found by doubling.
fn search_upward(mut present: usize, has: impl Fn(usize) -> bool) -> usize {
    const LARGEST_KEY: usize = i64::MAX as usize;
    while present < LARGEST_KEY {
        let probe = LARGEST_KEY.min(2 * present);
        if !has(probe) {
            return bisect(present, probe, has);
        }
        present = probe;
    }
    present
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_count_the_same_together_as_one_by_one() {
        let integers = (-3..70).chain([1 << 31, (1 << 31) + 1, 1, 64, 65, 2, i64::MAX]);
        let keys: Vec<_> = integers.map(Some).chain([None]).collect();
        let (mut together, mut singly) = (Census::default(), Census::default());
        together.add_all(keys.iter().copied());
        keys.iter().for_each(|&key| singly.add(key));
        assert_eq!((together.by_magnitude, together.total), (singly.by_magnitude, singly.total));
    }

    #[test]
    fn keys_collide_just_if_they_have_one_home() {
        let keys = || (-70..70).chain([i64::MIN, i64::MAX, 1 << 40]);
        for nodes in [1, 2, 4, 8, 16, MOST_SEARCHED] {
            for (key, other) in keys().flat_map(|key| keys().map(move |other| (key, other))) {
                assert_eq!(Nominal::new(0, nodes).collision_test(key)(other), home(key, nodes) == home(other, nodes));
            }
        }
    }
}

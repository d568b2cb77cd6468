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
//! PUC Lua uses the node of a cleared key again only for a key that hashes to it. That can be worked out for integers.
//! The hashes of strings change from run to run, so for them we take the likelier outcome.
//!
//! Nothing here touches a table, so the optimizer runs the same rules on the tables that it does not allocate.

use std::ops::Range;

/// Keys up to this one are kept in the array part in whatever order they come, as `t[1], t[2], t[3] = x, y, z` stores
/// them backward. A store into a gap among them goes unnoticed until [`Nominal::settle_gaps`].
pub const SMALL_KEYS: usize = 4;
/// So are those up to this one, in a table whose very first key is among them. With more, or with fields beside them,
/// the order of the unnoticed stores would often matter.
const SMALL_FIRST_KEYS: usize = 8;
/// No array part, nominal or real, has a larger key.
pub(super) const LARGEST_SIZE: usize = 1 << 31;
/// How many keys after the nominal size are followed one by one. Any further elements are taken to be present.
const FOLLOWED: usize = u16::BITS as usize;
/// With more keys than this in the nodes, a new one is taken to find none that is cleared.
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

    fn has(&self, key: usize) -> bool {
        (1..=self.length()).contains(&key) && self.count(key - 1..key) == 1
    }
}

/// The highest new key that a table with no integer keys in its dictionary keeps in its array part, whatever its figures.
pub fn highest_kept(keys: &impl Keys) -> usize {
    if keys.length() + keys.others() == 0 { SMALL_FIRST_KEYS } else { SMALL_KEYS.max(keys.length() + 1) }
}

/// A table's keys, less the small ones that have a bit here.
struct Without<'a, K>(&'a K, u8);

impl<K: Keys> Keys for Without<'_, K> {
    fn length(&self) -> usize {
        self.0.length()
    }

    fn count(&self, indices: Range<usize>) -> usize {
        let hidden = (0..SMALL_FIRST_KEYS).filter(|index| indices.contains(index) && self.1 >> index & 1 != 0).count();
        self.0.count(indices) - hidden
    }

    fn others(&self) -> usize {
        self.0.others()
    }
}

/// How many integer keys there are up to 1, in 2, in 3 to 4, in 5 to 8 and so on, and how many keys of any kind.
#[derive(Default)]
pub(super) struct Census {
    by_magnitude: [u32; 32],
    pub total: usize,
}

impl Census {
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
    pub fn add(&mut self, key: Option<i64>) {
        if let Some(key) = key.filter(|key| (1..=LARGEST_SIZE as i64).contains(key)) {
            self.by_magnitude[(key as usize).next_power_of_two().ilog2() as usize] += 1;
        }
        self.total += 1;
    }

    /// The size of array that suits these keys, and how many keys it leaves out.
    pub fn best_size(&self) -> (usize, usize) {
        let (mut counted, mut best) = (0, (0, self.total));
        for (magnitude, &count) in self.by_magnitude.iter().enumerate() {
            if 2 * self.total <= 1 << magnitude {
                break;
            }
            counted += count as usize;
            if 2 * counted > 1 << magnitude {
                best = (1 << magnitude, self.total - counted);
            }
        }
        best
    }
}

/// Where PUC Lua would put a new key.
#[derive(PartialEq)]
enum Berth {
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

    pub fn size(self) -> usize {
        self.size as usize
    }

    pub fn nodes(self) -> usize {
        (1 << self.node_bits) >> 1
    }

    fn bit(self, key: usize) -> u16 {
        key.checked_sub(self.size() + 1).filter(|&offset| offset < FOLLOWED).map_or(0, |offset| 1 << offset)
    }

    fn used_nodes(self, keys: &impl Keys) -> usize {
        keys.others() + self.taken.count_ones() as usize + keys.length().saturating_sub(self.size() + FOLLOWED)
    }

    /// Where this new key, which is given if it is an integer, goes.
    #[inline]
    fn place(self, key: Option<i64>, keys: &impl Keys) -> Berth {
        let has_place = |key: i64| key > 0 && (key <= self.size.into() || self.taken & self.bit(key as usize) != 0);
        if key.is_some_and(has_place) || self.used_nodes(keys) < self.nodes() {
            return Berth::Free;
        }
        let has_integers = self.taken != 0 || keys.hashed_integers().next().is_some();
        let is_searched = has_integers && self.nodes() > 0 && self.used_nodes(keys) <= MOST_SEARCHED;
        if is_searched { self.cleared_node(key, keys) } else { Berth::Nowhere }
    }

    /// Whether a new key makes the figures be chosen afresh.
    #[inline]
    pub fn overflows(self, key: Option<i64>, keys: &impl Keys) -> bool {
        self.place(key, keys) == Berth::Nowhere
    }

    /// Where a new key goes when no node is free: to that of an integer that has been cleared, if it hashes there.
    fn cleared_node(self, key: Option<i64>, keys: &impl Keys) -> Berth {
        let nodes = self.nodes();
        let in_array = (self.size() + 1..=self.size() + FOLLOWED).filter(|&key| self.taken & self.bit(key) != 0);
        let holders = || in_array.clone().map(|key| (key as i64, keys.has(key))).chain(keys.hashed_integers());
        let cleared = holders().filter(|&(_, has_value)| !has_value).count();
        let unclaimed = (cleared + nodes).saturating_sub(self.used_nodes(keys));
        let Some(key) = key else { return if 2 * unclaimed > nodes { Berth::Free } else { Berth::Nowhere } };
        // The first key to hash to a node has it, until one comes that finds it cleared and no other free.
        let node_of = |key: i64| key as u64 % ((nodes as u64 - 1) | 1);
        let rivals = holders().enumerate().filter(|&(_, (holder, _))| node_of(holder) == node_of(key));
        match rivals.reduce(|owner, rival| if rival.0 >= nodes { rival } else { owner }) {
            Some((_, (owner, false))) if unclaimed > 0 => Berth::NodeOf(owner),
            _ => Berth::Nowhere,
        }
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
            Berth::NodeOf(cleared) => return Nominal { taken: self.taken & !self.bit(cleared as usize), ..self },
            Berth::Nowhere => {}
        }
        let mut census = Census::of_array(keys);
        census.total += keys.others();
        census.add(key);
        let (size, others) = census.best_size();
        let mut chosen = Nominal::new(size, others);
        (size + 1..=keys.length().min(size + FOLLOWED))
            .filter(|&key| keys.has(key))
            .for_each(|key| chosen.note_stored(key));
        chosen
    }

    /// Notes that a key has been stored in the real array part.
    pub fn note_stored(&mut self, key: usize) {
        self.taken |= self.bit(key);
        self.reach_to(key);
    }

    /// The small keys in the array part that would take a node if they were stored.
    fn gaps(self, length: usize) -> impl DoubleEndedIterator<Item = usize> + Clone {
        (self.size() + 1..=length.min(SMALL_FIRST_KEYS)).filter(move |&key| self.taken & self.bit(key) == 0)
    }

    pub fn has_gaps(self, length: usize) -> bool {
        self.gaps(length).next().is_some()
    }

    /// Catches up with the stores that have filled such gaps, which are taken to have come from the highest down. Unless
    /// it `may_choose` figures afresh, that is left to the next new key.
    pub fn settle_gaps(&mut self, keys: &impl Keys, may_choose: bool) {
        let filled = self.gaps(keys.length()).filter(|&key| keys.has(key));
        let mut unseen = filled.clone().fold(0, |bits, key| bits | 1 << (key - 1));
        for key in filled.rev() {
            if may_choose {
                *self = self.admitting(Some(key as i64), &Without(keys, unseen));
            }
            self.note_stored(key);
            unseen &= !(1 << (key - 1));
        }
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
    pub fn measure(&mut self, has: impl Fn(usize) -> bool) -> usize {
        let size = self.size();
        let mut start = self.start();
        // A store within the real array part goes unseen, but one just after the reach shows.
        start += usize::from(start < size && has(start + 1) && (start == 0 || has(start)));
        let border = if start > 0 && !has(start) {
            if start > 1 && has(start - 1) { start - 1 } else { bisect(0, start, &has) }
        } else if !has(start + 1) {
            start
        } else if start < size && !has(size) {
            bisect(start, size, &has)
        } else {
            search_upward(size.max(1), &has)
        };
        self.reach = if size / 2 < border && border < size { border } else { start } as u32;
        border
    }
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

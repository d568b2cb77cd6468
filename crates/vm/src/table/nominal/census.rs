//! Counting a table's keys, and choosing from that the size of its nominal array part.

use std::ops::Range;

use gibbous_bytecode::dialect::TableRules;

use super::{Keys, LARGEST_SIZE};

/// How many integer keys there are up to 1, in 2, in 3 to 4, in 5 to 8 and so on, and how many keys of any kind.
#[derive(Default)]
pub struct Census {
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
    pub fn add_if_irrelevant(&mut self, sizing: Sizing, hashed: &Census, key: Option<i64>) -> bool {
        let mut least = Census { total: self.total + hashed.total, ..*self };
        let both = std::array::from_fn(|magnitude| self.by_magnitude[magnitude] + hashed.by_magnitude[magnitude]);
        let mut most = Census { by_magnitude: both, ..least };
        least.add(key);
        most.add(key);
        let size = least.best_size(sizing).0;
        let mut within = hashed.by_magnitude.iter().take(size.checked_ilog2().map_or(0, |bits| bits as usize + 1));
        let is_irrelevant = most.best_size(sizing).0 == size && within.all(|&count| count == 0);
        if is_irrelevant {
            self.total += hashed.total;
        }
        is_irrelevant
    }

    /// How many of the keys are ones that an array could have.
    #[inline]
    pub fn indices(&self) -> usize {
        self.by_magnitude.iter().sum::<u32>() as usize
    }

    /// [`Sizing::best_size`] for these keys.
    #[inline]
    pub fn best_size(&self, sizing: Sizing) -> (usize, usize) {
        sizing.best_size(self.total, |range| self.by_magnitude[range.end.ilog2() as usize] as usize)
    }
}

/// What decides a table's size, besides its positive keys.
#[derive(Clone, Copy)]
pub struct Sizing {
    /// An array part must have fewer elements than this for each key that it holds.
    most_waste: usize,
    smallest: usize,
    /// Whether the table has the key 0, and an array part would hold that too.
    has_zero: bool,
}

impl Sizing {
    #[inline(always)]
    pub(super) fn new(rules: TableRules, has_zero: impl FnOnce() -> bool) -> Sizing {
        match rules {
            TableRules::Lua54 => Sizing { most_waste: 2, smallest: 1, has_zero: false },
            TableRules::Lua55 => Sizing { most_waste: 3, smallest: 1, has_zero: false },
            TableRules::LuaJit => Sizing { most_waste: 4, smallest: 2, has_zero: has_zero() },
        }
    }

    /// The size of array that suits `total` keys, and how many of them it leaves out. `count` says how many there are
    /// above the start of a range and up to its end, which is a power of two.
    #[inline(always)]
    pub(super) fn best_size(self, total: usize, count: impl Fn(Range<usize>) -> usize) -> (usize, usize) {
        let (mut counted, mut best, mut size) = (usize::from(self.has_zero), (0, total), 1);
        while size < self.most_waste * total && size <= LARGEST_SIZE {
            counted += count(size / 2..size);
            if size < self.most_waste * counted && size >= self.smallest && total - counted < best.1 {
                best = (size, total - counted);
            }
            size *= 2;
        }
        best
    }

    /// The same for the keys 1 to `length` and `others` more, which takes no counting.
    #[inline(always)]
    pub(super) fn size_of_list(self, length: usize, others: usize) -> (usize, usize) {
        let is_empty = length == 0 && !self.has_zero;
        (if is_empty { 0 } else { length.next_power_of_two().max(self.smallest) }, others - usize::from(self.has_zero))
    }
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
    fn each_set_of_rules_wants_its_own_share_of_keys() {
        let size = |rules, has_zero, keys: &[i64]| {
            let mut census = Census { total: usize::from(has_zero), ..Census::default() };
            keys.iter().for_each(|&key| census.add(Some(key)));
            census.best_size(Sizing::new(rules, || has_zero)).0
        };
        let sizes = |has_zero, keys| {
            [TableRules::Lua54, TableRules::Lua55, TableRules::LuaJit].map(|rules| size(rules, has_zero, keys))
        };
        assert_eq!(sizes(false, &[1]), [1, 1, 2]);
        assert_eq!(sizes(false, &[1, 4]), [1, 4, 4]);
        assert_eq!(sizes(false, &[1, 2, 3, 4, 16]), [4, 4, 16]);
        assert_eq!(sizes(true, &[]), [0, 0, 2]);
        assert_eq!(sizes(true, &[4]), [0, 0, 4]);
    }
}

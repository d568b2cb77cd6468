//! Which node a new key would get.
//!
//! The node of a cleared key is used again only for a key that hashes to it. That can be worked out for integers, but
//! for which of two that collide came first. The hashes of strings change from run to run, so for them we take the
//! likelier outcome.

use gibbous_bytecode::dialect::TableRules;

use super::{FOLLOWED, Keys, Nominal};

/// With more nodes than this, a new key is taken to find none that is cleared.
const MOST_SEARCHED: usize = 32;

/// Where a new key would be put.
#[derive(Clone, Copy, PartialEq)]
pub enum Berth {
    Free,
    /// In the node of this key, which has been cleared.
    NodeOf(i64),
    Nowhere,
}

impl Nominal {
    /// Whether the nodes are so few that it is worked out which key has which.
    #[inline]
    pub(crate) fn has_few_nodes(self) -> bool {
        self.nodes() <= MOST_SEARCHED
    }

    /// Tells which integers hash to the same one of a few nodes as `key`.
    #[inline(always)]
    pub(in crate::table) fn collision_test(self, key: i64) -> impl Fn(i64) -> bool {
        // A number is a multiple of an odd divisor just if multiplying it by the divisor's inverse gives a quotient that
        // is in range. These are the inverses, modulo two to the 64, of 1, 3, 7, 15 and 31.
        let (inverse, largest_quotient) = match self.nodes() {
            4 => (0xaaaa_aaaa_aaaa_aaab, u64::MAX / 3),
            8 => (0x6db6_db6d_b6db_6db7, u64::MAX / 7),
            16 => (0xeeee_eeee_eeee_eeef, u64::MAX / 15),
            32 => (0xef7b_def7_bdef_7bdf, u64::MAX / 31),
            _ => (1, u64::MAX),
        };
        move |other| match self.rules() {
            TableRules::LuaJit => self.home(key) == self.home(other),
            _ => (key as u64).abs_diff(other as u64).wrapping_mul(inverse) <= largest_quotient,
        }
    }

    /// Where this new key, which is given if it is an integer, goes.
    #[inline]
    pub(in crate::table) fn place(self, key: Option<i64>, keys: &impl Keys) -> Berth {
        if key.is_some_and(|key| self.has_place(key as usize) || key == 0 && self.holds_zero()) {
            return Berth::Free;
        }
        let reused = if self.has_few_nodes() { self.cleared_node(key, keys) } else { None };
        let otherwise = if self.used_nodes(keys) < self.nodes() { Berth::Free } else { Berth::Nowhere };
        reused.map_or(otherwise, Berth::NodeOf)
    }

    #[inline]
    fn used_nodes(self, keys: &impl Keys) -> usize {
        let unfollowed = keys.length().saturating_sub(self.last_followed());
        self.others_in_nodes(keys) + self.taken.count_ones() as usize + unfollowed
    }

    /// The keys of the real array part that have nodes, lowest first.
    #[inline]
    pub(super) fn keys_in_nodes(self, length: usize) -> impl Iterator<Item = usize> + Clone {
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
        let holders = || in_array().chain(keys.hashed_integers().filter(|holder| holder.0 != 0 || !self.holds_zero()));
        let holder = match key {
            Some(key) if self.likely_meets_field(key, keys) => None,
            Some(key) => self.holder_of(self.home(key), holders),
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

    /// The node that an integer hashes to.
    #[inline]
    fn home(self, key: i64) -> usize {
        debug_assert!(self.has_few_nodes());
        if self.rules() == TableRules::LuaJit {
            return hash_of_double(key as f64) as usize & self.nodes().saturating_sub(1);
        }
        // Each of these is a multiplication, which is several times as fast as dividing by a variable.
        let key = key as u64;
        (match self.nodes() {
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
    fn holder_of<I>(self, node: usize, holders: impl Fn() -> I) -> Option<(i64, bool)>
    where
        I: Iterator<Item = (i64, bool)>,
    {
        let mut claimed = 0u32;
        for holder in holders() {
            match self.home(holder.0) {
                home if home == node => return Some(holder),
                home => claimed |= 1 << home,
            }
        }
        let higher_left = (node + 1..self.nodes()).filter(|node| claimed >> node & 1 == 0).count();
        let mut seen = 0u32;
        let mut is_displaced = |key: i64| {
            let bit = 1 << self.home(key);
            let is_taken = seen & bit != 0;
            seen |= bit;
            is_taken
        };
        holders().filter(|holder| is_displaced(holder.0)).nth(higher_left)
    }
}

/// What LuaJIT on x86-64 makes of a number's two halves, without its sign.
#[inline]
fn hash_of_double(number: f64) -> u32 {
    let (low, high) = (number.to_bits() as u32, (number.to_bits() >> 32 << 1) as u32);
    let mixed = (low ^ high).wrapping_sub(high.rotate_left(14));
    (high.rotate_left(19) ^ mixed).wrapping_sub(mixed.rotate_left(13))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_collide_just_if_they_have_one_home() {
        let keys = || (-70..70).chain([i64::MIN, i64::MAX, 1 << 40]);
        for nominal in [1, 2, 4, 8, 16, MOST_SEARCHED].map(|nodes| Nominal::new(TableRules::Lua54, 0, nodes)) {
            for (key, other) in keys().flat_map(|key| keys().map(move |other| (key, other))) {
                assert_eq!(nominal.collision_test(key)(other), nominal.home(key) == nominal.home(other));
            }
        }
    }
}

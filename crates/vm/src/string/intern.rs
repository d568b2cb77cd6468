//! The weak set of short strings, and in Lua 5.1 of some long ones (`address.rs`).
//!
//! It starts as one [`Shard`]. When that gets large it is split into many, among which the high bits of a hash choose.
//! Each then grows and shrinks by itself, so the program never waits for all its strings to be moved.

use std::hash::BuildHasher;

use super::Str;
use super::recent::Recent;
use super::shard::Shard;
use crate::error::Result;
use crate::heap::{Gc, Heap, Work};

pub struct StringTable {
    /// Differs from state to state, so that no input collides in all of them.
    pub seed: u32,
    pub(super) has_long_strings: bool,
    pub(super) recent: Recent,
    /// One, or [`SHARDS`].
    shards: Vec<Shard>,
    count: usize,
    /// The most strings held since the last full sweep, and in the period before it.
    peak: usize,
    busiest: usize,
    /// The strings added since the last collection.
    young: Vec<Gc<Str>>,
    /// Those that a young collection has yet to judge.
    unjudged: Vec<Gc<Str>>,
    /// During a full collection's sweep, the shard that it has reached and the next position there.
    sweep: Option<(usize, usize)>,
}

const SHARDS: usize = 256;
/// The bits below these choose a position in the shard.
const SHARD_SHIFT: u32 = 23;
/// The sizes, in positions, between which a single shard serves.
const SMALLEST: usize = 512;
const LARGEST_ALONE: usize = 64 * 1024;
/// What it costs to sweep a young string, and a position.
const YOUNG_WORK: usize = 48;
const POSITION_WORK: usize = 16;

impl StringTable {
    pub fn new(has_long_strings: bool) -> StringTable {
        let (young, unjudged) = Default::default();
        let seed = foldhash::fast::RandomState::default().hash_one(0) as u32;
        StringTable {
            seed,
            has_long_strings,
            recent: Recent::default(),
            shards: vec![Shard::default()],
            count: 0,
            peak: 0,
            busiest: 0,
            young,
            unjudged,
            sweep: None,
        }
    }

    #[inline(always)]
    fn shard_of(&self, hash: u32) -> usize {
        (hash >> SHARD_SHIFT) as usize & (self.shards.len() - 1)
    }

    #[inline(always)]
    pub(super) fn search(&self, hash: u32, is_wanted: impl Fn(Gc<Str>) -> bool) -> Option<Gc<Str>> {
        self.shards[self.shard_of(hash)].search(hash, is_wanted)
    }

    /// Makes room for one more string with this hash.
    #[inline(always)]
    pub fn reserve(&mut self, hash: u32, heap: &mut Heap) -> Result<()> {
        let index = self.shard_of(hash);
        if self.shards[index].count * 8 < self.shards[index].size() * 5 { Ok(()) } else { self.grow(index, heap) }
    }

    /// Near a memory limit a shard gets fuller first, as many of its strings are likely to be dead.
    #[cold]
    fn grow(&mut self, index: usize, heap: &mut Heap) -> Result<()> {
        let (count, size) = (self.shards[index].count, self.shards[index].size());
        let is_memory_short = heap.allocator.spare() / 4 < Shard::bytes(2 * size) * self.shards.len();
        if is_memory_short && count * 8 < size * 7 {
            Ok(())
        } else if self.shards.len() == 1 && size >= LARGEST_ALONE {
            self.regroup(SHARDS, 2 * size / SHARDS, heap)
        } else {
            self.resize(index, (2 * size).max(SMALLEST), heap)
        }
    }

    fn resize(&mut self, index: usize, size: usize, heap: &mut Heap) -> Result<()> {
        let old = std::mem::replace(&mut self.shards[index], Shard::new(size, heap)?);
        old.strings().for_each(|(hash, string)| self.shards[index].add(hash, string));
        old.release(heap);
        if self.sweep.is_some_and(|(swept, _)| swept == index) {
            self.sweep = Some((index, 0));
        }
        Ok(())
    }

    /// Moves all the strings to `count` new shards of at least `size` positions.
    fn regroup(&mut self, count: usize, size: usize, heap: &mut Heap) -> Result<()> {
        let index_of = |hash: u32| (hash >> SHARD_SHIFT) as usize & (count - 1);
        let mut shares = [0usize; SHARDS];
        self.shards.iter().flat_map(Shard::strings).for_each(|(hash, _)| shares[index_of(hash)] += 1);
        let mut shards = Vec::with_capacity(count);
        let made = shares[..count].iter().try_for_each(|&share| {
            Shard::new((share * 8 / 5 + 2).next_power_of_two().max(size), heap).map(|shard| shards.push(shard))
        });
        if made.is_ok() {
            let strings = self.shards.iter().flat_map(Shard::strings);
            strings.for_each(|(hash, string)| shards[index_of(hash)].add(hash, string));
            std::mem::swap(&mut self.shards, &mut shards);
            self.sweep = self.sweep.and(Some((0, 0)));
        }
        shards.into_iter().for_each(|shard| shard.release(heap));
        made
    }

    /// Adds a string for which room has been reserved. One that is not listed as young has to be old.
    #[inline(always)]
    pub fn insert(&mut self, string: Gc<Str>, heap: &mut Heap) {
        let index = self.shard_of(string.hash);
        self.shards[index].add(string.hash, string);
        self.count += 1;
        if self.sweep.is_none() && self.young.try_reserve(1).is_ok() {
            self.young.push(string);
        } else {
            heap.mark(string.object());
        }
    }

    pub fn size_of_lists(&self) -> usize {
        (self.young.capacity() + self.unjudged.capacity()) * size_of::<Gc<Str>>()
    }

    /// While it is, a string that is found may be condemned.
    #[inline(always)]
    pub fn is_being_swept(&self) -> bool {
        self.sweep.is_some() || !self.unjudged.is_empty()
    }

    pub fn start_sweep(&mut self, is_full: bool) {
        self.recent.forget();
        self.peak = self.peak.max(self.count);
        if is_full {
            self.young = Vec::new();
            self.busiest = std::mem::take(&mut self.peak);
            self.sweep = Some((0, 0));
        } else {
            std::mem::swap(&mut self.young, &mut self.unjudged);
        }
    }

    /// Removes dead strings, as far as `work` goes. Returns whether the sweep is over.
    pub fn sweep_some(&mut self, work: &mut Work, heap: &mut Heap) -> bool {
        if self.sweep.is_none() {
            return self.sweep_young(work, heap);
        }
        while let Some((index, start)) = self.sweep {
            if !work.is_left() {
                return false;
            }
            let size = self.shards[index].size();
            let end = (start + work.left() / POSITION_WORK + 1).min(size);
            work.spend((end - start) * POSITION_WORK);
            self.count -= self.shards[index].remove_unmarked(start..end, heap);
            if end < size {
                self.sweep = Some((index, end));
                continue;
            }
            self.sweep = (index + 1 < self.shards.len()).then_some((index + 1, 0));
            // A shard that cannot shrink for want of memory stays as it is.
            if size > 4 * SMALLEST && self.shards[index].count.max(self.busiest / self.shards.len()) * 16 < size {
                self.resize(index, size / 4, heap).ok();
            }
        }
        if self.shards.len() > 1 && self.count.max(self.busiest) * 16 < LARGEST_ALONE {
            self.regroup(1, SMALLEST, heap).ok();
        }
        true
    }

    fn sweep_young(&mut self, work: &mut Work, heap: &Heap) -> bool {
        let kept = self.unjudged.len().saturating_sub(work.left() / YOUNG_WORK + 1);
        work.spend((self.unjudged.len() - kept) * YOUNG_WORK);
        for index in (kept..self.unjudged.len()).rev() {
            let string = self.unjudged[index];
            if !heap.is_marked(string.object()) {
                let shard = self.shard_of(string.hash);
                self.shards[shard].remove(string);
                self.count -= 1;
            }
        }
        self.unjudged.truncate(kept);
        // One buffer serves both lists, unless strings have been added in the middle of a sweep.
        if kept == 0 && self.young.is_empty() && self.young.capacity() < self.unjudged.capacity() {
            self.young = std::mem::take(&mut self.unjudged);
        }
        kept == 0
    }
}

//! The weak set of short strings: open addressing with linear probing.
//!
//! Hashes are stored apart from the strings, so that probing, growing and deleting touch no string.

use super::Str;
use crate::error::Result;
use crate::heap::{Gc, Heap, Work};

#[derive(Default)]
pub struct StringTable {
    /// Each string's hash with the top bit set, or 0 where there is none.
    hashes: Vec<u32>,
    strings: Vec<Gc<Str>>,
    count: usize,
    /// The most strings held since the last full sweep, and in the period before it.
    peak: usize,
    busiest: usize,
    /// The strings added since the last collection.
    young: Vec<Gc<Str>>,
    /// Those that a young collection has yet to judge.
    unjudged: Vec<Gc<Str>>,
    /// During a full collection's sweep, the next position to look at.
    sweep_position: Option<usize>,
}

const OCCUPIED: u32 = 1 << 31;
const SMALLEST: usize = 512;
/// What it costs to sweep a young string, and a position.
const YOUNG_WORK: usize = 48;
const POSITION_WORK: usize = 16;
const BYTES_PER_POSITION: usize = size_of::<u32>() + size_of::<Gc<Str>>();

impl StringTable {
    #[inline(always)]
    pub fn find(&self, bytes: &[u8], hash: u32) -> Option<Gc<Str>> {
        let mask = self.hashes.len().wrapping_sub(1);
        let mut position = hash as usize & mask;
        loop {
            let stored = *self.hashes.get(position)?;
            if stored == hash | OCCUPIED && self.strings[position].bytes() == bytes {
                return Some(self.strings[position]);
            }
            if stored == 0 {
                return None;
            }
            position = (position + 1) & mask;
        }
    }

    /// Makes room for one more string.
    #[inline(always)]
    pub fn reserve(&mut self, heap: &mut Heap) -> Result<()> {
        if self.count * 2 < self.hashes.len() { Ok(()) } else { self.grow(heap) }
    }

    /// Near a memory limit the table gets fuller first, as many of its strings are likely to be dead.
    #[cold]
    fn grow(&mut self, heap: &mut Heap) -> Result<()> {
        let size = (self.hashes.len() * 2).max(SMALLEST);
        let can_wait = self.count * 4 < self.hashes.len() * 3 && heap.allocator.spare() / 4 < size * BYTES_PER_POSITION;
        if can_wait { Ok(()) } else { self.resize(size, heap) }
    }

    #[cold]
    fn resize(&mut self, size: usize, heap: &mut Heap) -> Result<()> {
        heap.reserve(size * BYTES_PER_POSITION)?;
        heap.unreserve(self.hashes.len() * BYTES_PER_POSITION);
        let hashes = std::mem::replace(&mut self.hashes, vec![0; size]);
        let strings = std::mem::replace(&mut self.strings, vec![Gc::DANGLING; size]);
        for (hash, string) in hashes.into_iter().zip(strings).filter(|&(hash, _)| hash != 0) {
            self.place(hash, string);
        }
        self.sweep_position = self.sweep_position.and(Some(0));
        Ok(())
    }

    #[inline(always)]
    fn place(&mut self, hash: u32, string: Gc<Str>) {
        let mask = self.hashes.len() - 1;
        let mut position = hash as usize & mask;
        while self.hashes[position] != 0 {
            position = (position + 1) & mask;
        }
        (self.hashes[position], self.strings[position]) = (hash | OCCUPIED, string);
    }

    #[inline(always)]
    pub fn insert(&mut self, string: Gc<Str>, heap: &mut Heap) {
        self.place(string.hash, string);
        self.count += 1;
        match self.sweep_position {
            None => self.young.push(string),
            Some(_) => heap.mark(string.object()),
        }
    }

    /// Empties a position, and moves back the strings that had probed past it.
    fn remove(&mut self, mut hole: usize) {
        let mask = self.hashes.len() - 1;
        let mut position = (hole + 1) & mask;
        while self.hashes[position] != 0 {
            let home = self.hashes[position] as usize & mask;
            if position.wrapping_sub(home) & mask >= position.wrapping_sub(hole) & mask {
                (self.hashes[hole], self.strings[hole]) = (self.hashes[position], self.strings[position]);
                hole = position;
            }
            position = (position + 1) & mask;
        }
        self.hashes[hole] = 0;
        self.count -= 1;
    }

    pub fn size_of_lists(&self) -> usize {
        (self.young.capacity() + self.unjudged.capacity()) * size_of::<Gc<Str>>()
    }

    /// While it is, a string that is found may be condemned.
    #[inline(always)]
    pub fn is_being_swept(&self) -> bool {
        self.sweep_position.is_some() || !self.unjudged.is_empty()
    }

    pub fn start_sweep(&mut self, is_full: bool) {
        self.peak = self.peak.max(self.count);
        if is_full {
            self.young = Vec::new();
            self.busiest = std::mem::take(&mut self.peak);
            self.sweep_position = Some(0);
        } else {
            std::mem::swap(&mut self.young, &mut self.unjudged);
        }
    }

    fn sweep_young(&mut self, work: &mut Work, heap: &Heap) -> bool {
        let kept = self.unjudged.len().saturating_sub(work.left() / YOUNG_WORK + 1);
        work.spend((self.unjudged.len() - kept) * YOUNG_WORK);
        for index in (kept..self.unjudged.len()).rev() {
            let string = self.unjudged[index];
            if !heap.is_marked(string.object()) {
                let mask = self.hashes.len() - 1;
                let mut position = string.hash as usize & mask;
                while self.strings[position] != string {
                    position = (position + 1) & mask;
                }
                self.remove(position);
            }
        }
        self.unjudged.truncate(kept);
        // One buffer serves both lists, unless strings have been added in the middle of a sweep.
        if kept == 0 && self.young.is_empty() && self.young.capacity() < self.unjudged.capacity() {
            self.young = std::mem::take(&mut self.unjudged);
        }
        kept == 0
    }

    /// Removes dead strings, as far as `work` goes. Returns whether the sweep is over.
    pub fn sweep_some(&mut self, work: &mut Work, heap: &mut Heap) -> bool {
        let Some(start) = self.sweep_position else { return self.sweep_young(work, heap) };
        let end = (start + work.left() / POSITION_WORK + 1).min(self.hashes.len());
        work.spend((end - start) * POSITION_WORK);
        for first in (start..end).step_by(64) {
            // Which positions are in use cannot be predicted, so they are found without branches. Removing a string
            // moves others only to positions that were in use.
            let hashes = self.hashes[first..end.min(first + 64)].iter();
            let mut in_use = hashes.rev().fold(0, |bits, &hash| bits << 1 | u64::from(hash != 0));
            while in_use != 0 {
                let position = first + in_use.trailing_zeros() as usize;
                in_use &= in_use - 1;
                while self.hashes[position] != 0 && !heap.is_marked(self.strings[position].object()) {
                    self.remove(position);
                }
            }
        }
        self.sweep_position = (end < self.hashes.len()).then_some(end);
        if self.sweep_position.is_none()
            && self.hashes.len() > 4 * SMALLEST
            && self.count.max(self.busiest) * 16 < self.hashes.len()
        {
            // A table that cannot shrink for want of memory stays as it is.
            self.resize(self.hashes.len() / 4, heap).ok();
        }
        self.sweep_position.is_none()
    }
}

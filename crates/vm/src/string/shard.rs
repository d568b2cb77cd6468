//! A part of the string table: open addressing with linear probing.
//!
//! Hashes are stored apart from the strings, so that probing, growing and deleting touch no string.

use std::ops::Range;

use super::{Str, character};
use crate::error::{Result, Throw};
use crate::heap::{Gc, Heap};

const OCCUPIED: u32 = 1 << 31;

#[derive(Default)]
pub(super) struct Shard {
    /// Each string's hash with [`OCCUPIED`] set, or 0 where there is none.
    hashes: Box<[u32]>,
    /// Where there is no string, this has one that is always marked. So a sweep need not tell the two cases apart.
    strings: Box<[Gc<Str>]>,
    pub count: usize,
}

fn filled<T: Copy>(size: usize, value: T) -> Option<Box<[T]>> {
    let mut elements = Vec::new();
    elements.try_reserve_exact(size).ok()?;
    elements.resize(size, value);
    Some(elements.into())
}

impl Shard {
    /// An empty shard, whose size is a power of two. It counts against the heap's limit until [`Shard::release`].
    pub fn new(size: usize, heap: &mut Heap) -> Result<Shard> {
        heap.reserve(Shard::bytes(size))?;
        let Some((hashes, strings)) = filled(size, 0).zip(filled(size, character(0))) else {
            heap.unreserve(Shard::bytes(size));
            return Err(Throw::Memory);
        };
        Ok(Shard { hashes, strings, count: 0 })
    }

    pub fn release(self, heap: &mut Heap) {
        heap.unreserve(Shard::bytes(self.size()));
    }

    pub fn bytes(size: usize) -> usize {
        size * (size_of::<u32>() + size_of::<Gc<Str>>())
    }

    /// How many positions it has. At least one must stay empty.
    #[inline(always)]
    pub fn size(&self) -> usize {
        self.hashes.len()
    }

    pub fn strings(&self) -> impl Iterator<Item = (u32, Gc<Str>)> {
        self.hashes.iter().copied().zip(self.strings.iter().copied()).filter(|&(hash, _)| hash != 0)
    }

    #[inline(always)]
    pub fn search(&self, hash: u32, is_wanted: impl Fn(Gc<Str>) -> bool) -> Option<Gc<Str>> {
        let mask = self.size().wrapping_sub(1);
        let mut position = hash as usize & mask;
        loop {
            let stored = *self.hashes.get(position)?;
            if stored == hash | OCCUPIED && is_wanted(self.strings[position]) {
                return Some(self.strings[position]);
            }
            if stored == 0 {
                return None;
            }
            position = (position + 1) & mask;
        }
    }

    #[inline(always)]
    pub fn add(&mut self, hash: u32, string: Gc<Str>) {
        let mask = self.size() - 1;
        let mut position = hash as usize & mask;
        while self.hashes[position] != 0 {
            position = (position + 1) & mask;
        }
        (self.hashes[position], self.strings[position]) = (hash | OCCUPIED, string);
        self.count += 1;
    }

    /// Removes a string that is here.
    #[inline]
    pub fn remove(&mut self, string: Gc<Str>) {
        let mask = self.size() - 1;
        let mut position = string.hash as usize & mask;
        while self.strings[position] != string {
            position = (position + 1) & mask;
        }
        self.vacate(position);
    }

    /// Empties a position, and moves back the strings that had probed past it.
    #[inline]
    fn vacate(&mut self, mut hole: usize) {
        let mask = self.size() - 1;
        let mut position = (hole + 1) & mask;
        while self.hashes[position] != 0 {
            let home = self.hashes[position] as usize & mask;
            if position.wrapping_sub(home) & mask >= position.wrapping_sub(hole) & mask {
                (self.hashes[hole], self.strings[hole]) = (self.hashes[position], self.strings[position]);
                hole = position;
            }
            position = (position + 1) & mask;
        }
        (self.hashes[hole], self.strings[hole]) = (0, character(0));
        self.count -= 1;
    }

    /// Removes the unmarked strings at some positions, and tells how many there were.
    pub fn remove_unmarked(&mut self, positions: Range<usize>, heap: &Heap) -> usize {
        let (count, end) = (self.count, positions.end);
        let is_dead = |string: Gc<Str>| !heap.is_marked(string.object());
        for first in positions.step_by(64) {
            // Which strings are dead cannot be predicted, so they are found without branches. Removing one may move
            // another back to where a live one was, so the group is looked at until it has none.
            let group = first..end.min(first + 64);
            let find_dead = |strings: &[Gc<Str>]| {
                strings[group.clone()].iter().rev().fold(0, |bits, &string| bits << 1 | u64::from(is_dead(string)))
            };
            let mut dead = find_dead(&self.strings);
            while dead != 0 {
                while dead != 0 {
                    let position = first + dead.trailing_zeros() as usize;
                    dead &= dead - 1;
                    while is_dead(self.strings[position]) {
                        self.vacate(position);
                    }
                }
                dead = find_dead(&self.strings);
            }
        }
        count - self.count
    }
}

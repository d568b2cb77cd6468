//! Which block each size class allocates from. Allocation bumps a cursor through a run of free cells in a hole.
//!
//! A block is handed out at most once between collections, so cells allocated since the last one are not handed out
//! again though they are unmarked. A class keeps to its own blocks, whose holes fit it exactly, and to empty ones. Only
//! when the heap would have to grow does it take another class's. So the memory around the few survivors of one phase
//! of a program serves the next, whatever sizes that has.

use gibbous_sys::memcheck;

use super::allocator::Allocator;
use super::block::{Block, CLASSES, FIRST_GRANULE, GRANULE, LARGEST_CELL, class_of, granules_of};
use super::chunks::Chunks;
use super::pointer::Gc;
use super::work::Work;
use crate::error::Result;

/// In a smaller heap all classes take short runs from one block, since a block for each would be most of it.
const SMALL_HEAP: usize = 256 * 1024;
/// How many blocks of other classes are looked at before the heap grows instead.
const MOST_MEASURED: usize = 256;
/// What it costs to sort a block. In a large heap each has a page of its own, which is far from the last.
const SORT_WORK: usize = 768;

/// A run of free cells. Optimized code bumps it too.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Cursor {
    pub next: usize,
    pub end: usize,
}

/// A stack of blocks, linked through their headers.
#[derive(Default)]
struct List {
    first: Option<Gc<Block>>,
    /// Meaningless while the list is empty.
    last: Option<Gc<Block>>,
}

impl List {
    fn push(&mut self, mut block: Gc<Block>) {
        block.next = self.first.replace(block);
        if block.next.is_none() {
            self.last = Some(block);
        }
    }

    fn pop(&mut self) -> Option<Gc<Block>> {
        let block = self.first?;
        self.first = block.next;
        self.first.into_iter().for_each(|next| Block::prefetch(next.address()));
        Some(block)
    }

    fn take_all(&mut self, other: &mut List) {
        if let (Some(first), Some(mut last)) = (other.first.take(), other.last) {
            last.next = self.first.replace(first);
            if last.next.is_none() {
                self.last = Some(last);
            }
        }
    }
}

/// What a run has to be.
#[derive(Clone, Copy)]
pub(super) struct Request {
    pub class: usize,
    pub most_cells: usize,
    pub epoch: u8,
    pub period: u32,
}

#[derive(Default)]
pub struct Blocks {
    /// For each class, the block being searched for holes, and the granule reached.
    current: [Option<(Gc<Block>, usize)>; CLASSES],
    /// Blocks with both live cells and holes, by the class that last allocated there.
    available: [List; CLASSES],
    /// More such blocks, by the largest class that fits in one of their holes.
    measured: [List; CLASSES],
    /// Blocks allocated from since the last collection.
    young: List,
    /// Blocks too full to be worth searching.
    full: List,
    /// Blocks that wait for the verdict of a collection.
    unsorted: List,
    pub(super) chunks: Chunks,
    /// Whether freed cells are overwritten, and Valgrind is told which cells are in use.
    pub(super) poisons: bool,
}

impl Blocks {
    pub(super) fn next_run(&mut self, request: Request, allocator: &mut Allocator) -> Result<Cursor> {
        let (class, granules) = (request.class, granules_of(request.class));
        let (place, longest) = match self.chunks.bytes {
            bytes @ ..SMALL_HEAP => (0, (bytes / 64 / GRANULE).clamp(granules, request.most_cells * granules)),
            _ => (class, request.most_cells * granules),
        };
        loop {
            let mut is_divided = false;
            let (mut block, start) = match self.current[place] {
                Some(current) => current,
                None => {
                    let block = self.next_block(request, allocator)?;
                    is_divided = block.marked_granules(request.epoch) == 0;
                    (block, FIRST_GRANULE)
                }
            };
            let hole = if is_divided { Some(start..block.limit.into()) } else { block.find_hole(start, granules) };
            let Some(hole) = hole else {
                self.current[place] = None;
                continue;
            };
            let length = hole.len().min(longest) as u32;
            let end = hole.start + (length - length % granules as u32) as usize;
            if !is_divided {
                block.divide(hole.start..end, class);
            }
            self.current[place] = (end + granules <= block.limit.into()).then_some((block, end));
            let run = Cursor { next: block.address_of(hole.start), end: block.address_of(end) };
            if self.poisons {
                memcheck::mark_allocated(run.next..run.end);
            }
            return Ok(run);
        }
    }

    /// Hands out a block that has a hole for the class.
    fn next_block(&mut self, request: Request, allocator: &mut Allocator) -> Result<Gc<Block>> {
        let Request { class, epoch, period, .. } = request;
        let mut block = loop {
            if let Some(block) = self.take_partly_used(class).or_else(|| self.chunks.take_block(class, epoch)) {
                break block;
            }
            if !self.measure_for(class, MOST_MEASURED)
                && let Err(refusal) = self.chunks.grow(allocator)
                && !self.measure_for(class, usize::MAX)
            {
                return Err(refusal);
            }
        };
        (block.class, block.period) = (class as u8, period);
        self.young.push(block);
        Ok(block)
    }

    fn take_partly_used(&mut self, class: usize) -> Option<Gc<Block>> {
        while let Some(block) = self.available[class].pop() {
            if block.find_hole(FIRST_GRANULE, granules_of(class)).is_some() {
                return Some(block);
            }
            self.measure(block);
        }
        self.take_measured(class)
    }

    fn take_measured(&mut self, class: usize) -> Option<Gc<Block>> {
        self.measured[class..].iter_mut().find_map(List::pop)
    }

    /// Files a block by its largest hole. Returns the largest class that fits.
    fn measure(&mut self, block: Gc<Block>) -> usize {
        let granules = block.holes().map(|hole| hole.len()).max().unwrap_or(0).min(LARGEST_CELL / GRANULE);
        let above = class_of(granules * GRANULE);
        let class = above.saturating_sub(usize::from(granules_of(above) > granules));
        self.measured[class].push(block);
        class
    }

    /// Measures up to `most` available blocks, until one has a hole for `class`. Returns whether one has.
    fn measure_for(&mut self, class: usize, most: usize) -> bool {
        for _ in 0..most {
            let Some(block) = self.available.iter_mut().rev().find_map(List::pop) else { break };
            if self.measure(block) >= class {
                return true;
            }
        }
        false
    }

    /// Whether a size class can go on without another chunk.
    pub(super) fn has_free_cells(&mut self, class: usize) -> bool {
        self.chunks.empty_bytes > 0
            || self.measured[class..].iter().any(|list| list.first.is_some())
            || self.measure_for(class, usize::MAX)
    }

    /// Files a block by how much of it has survived. It is worth searching if one part in `parts` is free.
    fn sort(&mut self, block: Gc<Block>, epoch: u8, parts: usize) {
        if self.poisons {
            block.poison_holes(epoch);
        }
        match block.marked_granules(epoch) {
            0 => self.chunks.return_block(block),
            live if live * parts >= (usize::from(block.limit) - FIRST_GRANULE) * (parts - 1) => self.full.push(block),
            _ => self.available[usize::from(block.class)].push(block),
        }
    }

    /// Takes the young blocks out of use, until [`Blocks::sweep_some`] has judged them.
    pub fn set_young_aside(&mut self) {
        self.current = Default::default();
        self.unsorted.take_all(&mut self.young);
    }

    /// The same for every block that holds anything.
    pub fn set_all_aside(&mut self) {
        self.set_young_aside();
        let lists = self.available.iter_mut().chain(&mut self.measured).chain([&mut self.full]);
        lists.for_each(|list| self.unsorted.take_all(list));
    }

    /// Sorts the blocks set aside, as far as `work` goes. Returns whether none is left.
    pub fn sweep_some(&mut self, work: &mut Work, epoch: u8, allocator: &Allocator) -> bool {
        // Small holes are slow to use, but near a limit they may be all that there is.
        let parts = if allocator.spare() < self.chunks.bytes / 4 { 64 } else { 8 };
        while work.is_left() {
            let Some(block) = self.unsorted.pop() else { return true };
            self.sort(block, epoch, parts);
            work.spend(SORT_WORK);
        }
        self.unsorted.first.is_none()
    }
}

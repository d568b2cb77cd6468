//! The non-moving heap: allocation, and the count of bytes in use.
//!
//! Allocation never collects. It spends a budget, and when that is gone sets a bit in the poll word. The heap holds
//! objects, which start with a [`Header`], and buffers, which have none and are marked by the object that owns them.

mod allocator;
mod block;
mod blocks;
mod buffers;
mod charge;
mod chunks;
mod gray;
mod large;
mod marks;
mod outside;
mod pointer;
mod poll;
mod sampler;
mod window;
mod work;

use std::ops::Range;
use std::ptr::NonNull;

pub use allocator::{AllocFunction, Allocator};
use block::CLASSES;
pub use block::LARGEST_CELL;
pub use block::{CELL_SIZES, class_of};
pub use blocks::Cursor;
use blocks::{Blocks, Request};
pub(crate) use buffers::Sides;
pub(crate) use charge::Charge;
use gray::Gray;
use large::LargeSpace;
pub(crate) use large::Notes;
pub(crate) use marks::Unfinished;
pub(crate) use outside::has_in_one_piece;
pub use pointer::{Gc, Header, Kind, StartsWithHeader};
pub use poll::Poll;
pub use sampler::Sample;
pub(crate) use sampler::Sampler;
pub(crate) use work::Work;

use crate::error::{Result, Throw};

/// Repeated, this byte is no address, no mark and no plausible size.
const POISON: u8 = 0xdb;

/// Fills memory with [`POISON`]. Parts of it may have been freed before, so Valgrind is first told to allow that.
///
/// # Safety
/// The memory is the heap's, and nothing live is in it.
#[cold]
unsafe fn poison(memory: Range<usize>) {
    gibbous_sys::memcheck::mark_allocated(memory.clone());
    // SAFETY: see above.
    unsafe { (memory.start as *mut u8).write_bytes(POISON, memory.len()) };
}

#[repr(C)]
pub struct Heap {
    pub poll: Poll,
    /// The mark that live objects carry: 1 or 2. It flips when a full collection starts, which unmarks everything.
    pub epoch: u8,
    /// Whether a collection is part of the way through marking.
    pub(crate) is_tracing: bool,
    pub(crate) unfinished: Unfinished,
    /// How many times marking has ended. Blocks and large allocations note it when they are handed out.
    pub(crate) period: u32,
    /// The bytes that may be allocated before the collector is called. Optimized code spends it on the allocations
    /// that it has removed, too.
    pub budget: isize,
    pub cursors: [Cursor; CLASSES],
    /// The bytes in use plus the budget: constant while objects are allocated.
    ceiling: isize,
    /// The bytes marked in this epoch.
    pub(crate) marked: usize,
    /// Those that the last full collection has marked.
    survivors: usize,
    /// The bytes of all bytecode. It lies outside the heap, but counts among the bytes of objects.
    pub(crate) bytecode_bytes: usize,
    pub(crate) gray: Gray,
    /// Slots of rescanning that the write barrier has earned.
    pub(crate) rescan_credit: usize,
    /// The most cells that a cursor is given at once: 1 under stress, so that every allocation is noticed.
    pub(crate) longest_run: usize,
    /// The size class for which optimized code last passed the limit.
    overdrawn_class: usize,
    /// The size from which a growing buffer gets a window. Copying half of that takes a millisecond or two.
    smallest_in_window: usize,
    pub(crate) blocks: Blocks,
    pub(crate) large: LargeSpace,
    pub allocator: Allocator,
    pub(crate) sampler: Option<Box<Sampler>>,
}

impl Heap {
    pub(crate) fn new(allocator: Allocator) -> Heap {
        Heap {
            poll: Poll::default(),
            epoch: 1,
            is_tracing: false,
            unfinished: Unfinished::None,
            period: 0,
            budget: 0,
            cursors: Default::default(),
            ceiling: 0,
            marked: 0,
            survivors: 0,
            bytecode_bytes: 0,
            gray: Gray::default(),
            rescan_credit: 0,
            longest_run: 512,
            overdrawn_class: 0,
            smallest_in_window: 2 << 20,
            blocks: Blocks::default(),
            large: LargeSpace::default(),
            allocator,
            sampler: None,
        }
    }

    /// Allocates uninitialized memory, aligned to 16 bytes.
    #[inline(always)]
    pub(crate) fn allocate(&mut self, size: usize) -> Result<NonNull<u8>> {
        if size > LARGEST_CELL {
            return self.allocate_large(size);
        }
        let class = class_of(size);
        let cursor = &mut self.cursors[class];
        let cell = cursor.next;
        if cell == cursor.end {
            return self.refill(class);
        }
        cursor.next = cell + CELL_SIZES[class] as usize;
        // SAFETY: a cursor that is not at its end points into a block.
        Ok(unsafe { NonNull::new_unchecked(cell as *mut u8) })
    }

    /// Allocates an object with `tail` more bytes after it. `build` is given its header.
    #[inline(always)]
    pub(crate) fn create<T>(&mut self, kind: Kind, tail: usize, build: impl FnOnce(Header) -> T) -> Result<Gc<T>> {
        let size = size_of::<T>().saturating_add(tail);
        let memory = self.allocate(size)?;
        // SAFETY: the memory has just been allocated for it.
        Ok(unsafe { Gc::create(memory, build(Header::new(kind, if size > LARGEST_CELL { Header::LARGE } else { 0 }))) })
    }

    /// Gives an exhausted cursor a new run, and takes the first cell of it.
    #[inline(never)]
    pub(crate) fn refill(&mut self, class: usize) -> Result<NonNull<u8>> {
        self.allocator.inject_failure()?;
        let until_sample = self.sampler.as_mut().map(|sampler| sampler.cells_until_sample(class));
        let most_cells = self.longest_run.min(until_sample.unwrap_or(usize::MAX));
        let request = Request { class, most_cells, epoch: self.epoch, period: self.period };
        let (run, old_end) = (self.blocks.next_run(request, &mut self.allocator)?, self.cursors[class].end);
        self.cursors[class] = Cursor { next: run.next + CELL_SIZES[class] as usize, end: run.end };
        self.spend(run.end - run.next);
        if let Some(cells) = until_sample {
            self.sample_run(class, old_end, run.next, cells);
        }
        NonNull::new(run.next as *mut u8).ok_or(Throw::Memory)
    }

    /// Allocates a cell for optimized code, which cannot stop at an allocation. If that fails, this passes the limit
    /// or draws on the reserve, and the next poll either collects enough or raises the error.
    pub fn overdraw(&mut self, class: usize) -> Result<NonNull<u8>> {
        let size = CELL_SIZES[class].into();
        self.allocate(size).or_else(|_| {
            self.poll.request(Poll::OVERDRAWN);
            self.overdrawn_class = class;
            let (limit, failures) = (self.allocator.limit, self.allocator.failures.take());
            self.allocator.limit = limit.max(self.allocator.held() + chunks::SMALLEST_CHUNK);
            let cell = self.allocate(size).or_else(|_| {
                self.blocks.chunks.draw_on_reserve(&mut self.allocator)?;
                self.allocate(size)
            });
            (self.allocator.limit, self.allocator.failures) = (limit, failures);
            cell
        })
    }

    /// Sets address space aside for [`Heap::overdraw`]. Returns whether optimized code may run: it may not once
    /// overdrafts have taken the state well past its limit, or past what its allocator will give.
    pub fn keep_reserve(&mut self) -> bool {
        self.keep_reserve_for(0)
    }

    /// The same before code is installed that takes up to `bytes` of cells without a poll. It may return to code that takes
    /// as many again before its own next poll.
    pub fn keep_reserve_for(&mut self, bytes: usize) -> bool {
        let tolerance = 2 * chunks::SMALLEST_CHUNK + self.allocator.held() / 16;
        self.allocator.held() <= self.allocator.limit.saturating_add(tolerance)
            && self.blocks.chunks.drawn_bytes <= tolerance
            && self.blocks.chunks.keep_reserve(2 * bytes).is_ok()
    }

    /// Fails unless there is room again after an overdraft. The rest of the overdraft does not count, or a full heap would
    /// creep on with a collection for each block: the collection must have freed a share of what was `in_use` before it.
    pub(crate) fn settle_overdraft(&mut self, in_use: usize) -> Result<()> {
        if self.bytes_in_use() + in_use / 128 <= in_use && self.blocks.has_free_cells(self.overdrawn_class) {
            Ok(())
        } else {
            self.blocks.chunks.grow(&mut self.allocator)
        }
    }

    /// Gives wholly empty chunks back, about `most` bytes of them, while more than `spare` bytes of blocks are empty.
    /// Returns whether there are no more to give.
    pub(crate) fn release_chunks(&mut self, spare: usize, most: usize) -> bool {
        self.blocks.chunks.release(spare, most, &mut self.allocator)
    }

    #[inline(never)]
    fn allocate_large(&mut self, size: usize) -> Result<NonNull<u8>> {
        self.allocator.inject_failure()?;
        let memory = self.large.allocate(size, self.period, &mut self.allocator)?;
        self.spend(size + LargeSpace::OVERHEAD);
        self.sample_large(memory.addr().get(), size + LargeSpace::OVERHEAD);
        Ok(memory)
    }

    /// Counts `bytes` as in use until the next collection.
    pub fn spend(&mut self, bytes: usize) {
        self.budget = self.budget.saturating_sub_unsigned(bytes);
        if self.budget < 0 && self.poll.pending() & Poll::COLLECT == 0 {
            self.poll.request(Poll::COLLECT);
        }
    }

    /// Brings the collector's next step nearer, as if `bytes` had been allocated.
    pub(crate) fn take_toll(&mut self, bytes: usize) {
        self.ceiling -= bytes as isize;
        self.spend(bytes);
    }

    /// Counts memory that comes from Rust's allocator against the limit, until [`Heap::unreserve`].
    pub fn reserve(&mut self, bytes: usize) -> Result<()> {
        if !self.allocator.has_room(bytes) {
            return Err(Throw::Memory);
        }
        self.allocator.footprint += bytes;
        Ok(())
    }

    pub(crate) fn unreserve(&mut self, bytes: usize) {
        self.allocator.footprint -= bytes;
    }

    /// The bytes of all objects not known to be dead.
    pub(crate) fn bytes_in_use(&self) -> usize {
        let unused: usize = self.cursors.iter().map(|cursor| cursor.end - cursor.next).sum();
        ((self.ceiling - self.budget).max(0) as usize).saturating_sub(unused)
    }

    /// The bytes that an object takes up. A constant of the process takes none here.
    pub(crate) fn size_of_object(&self, object: Gc<Header>) -> usize {
        match object.has(Header::LARGE) {
            _ if object.is_permanent() => 0,
            true => large::size_of_allocation(object.address()),
            false => block::size_of_cell(object.address()),
        }
    }

    /// The same for a buffer for which `size` bytes were asked.
    pub(crate) fn size_of_buffer(&self, buffer: *mut u8, size: usize) -> usize {
        if size > LARGEST_CELL {
            large::size_of_allocation(buffer as usize)
        } else {
            block::size_of_cell(buffer as usize)
        }
    }

    /// The bytes allocated since the last collection.
    pub(crate) fn young_bytes(&self) -> usize {
        self.bytes_in_use().saturating_sub(self.marked)
    }

    /// The most bytes of objects that are likely to fit, as some cells are always out of reach.
    pub(crate) fn usable(&self) -> usize {
        let likely = self.allocator.heap_limit() / 32 * 31 + self.bytecode_bytes;
        // If that much is live already, the guess was too low, and collecting at every step would not help.
        likely.max(self.survivors + self.survivors / 64)
    }

    /// The bytes that can be allocated without using the free cells among live ones.
    pub(crate) fn untouched(&self) -> usize {
        self.allocator.spare().saturating_add(self.blocks.chunks.empty_bytes)
    }

    pub(crate) fn set_budget(&mut self, budget: usize) {
        self.ceiling += budget as isize - self.budget;
        self.budget = budget as isize;
    }

    /// Drops every cursor's run.
    pub(crate) fn retire_cursors(&mut self) {
        self.ceiling = self.bytes_in_use() as isize + self.budget;
        self.cursors = Default::default();
    }

    /// Notes that marking is complete: exactly the marked bytes are in use, and what is allocated from now on is young.
    pub(crate) fn settle(&mut self, is_full: bool) {
        self.cursors = Default::default();
        self.ceiling = self.marked as isize + self.budget;
        self.survivors = if is_full { self.marked } else { self.survivors };
        self.period = self.period.wrapping_add(1);
        self.blocks.set_young_aside();
        self.large.set_aside(is_full);
    }

    /// Counts bytes that have been marked since [`Heap::settle`] as in use.
    pub(crate) fn count_resurrected(&mut self, bytes: usize) {
        self.ceiling += bytes as isize;
    }

    /// From now on, memory is filled with [`POISON`] when it is freed, the stack of gray objects keeps overflowing, and
    /// tables of a modest size count as large.
    pub(crate) fn start_stress(&mut self) {
        (self.blocks.poisons, self.allocator.poisons, self.gray.most_stacked) = (true, true, 8);
        self.smallest_in_window = 32 << 10;
    }
}

impl Drop for Heap {
    fn drop(&mut self) {
        self.blocks.chunks.release_all(&mut self.allocator);
        self.large.release_all(&mut self.allocator);
    }
}

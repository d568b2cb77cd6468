//! Where empty blocks come from. They are aligned inside larger chunks, since a host's allocator promises no more than `malloc`
//! does. The oldest chunk's are used first, so that the newer chunks fall empty and can be given back.

use std::ops::Range;
use std::ptr::NonNull;

use gibbous_sys::pages;

use super::allocator::Allocator;
use super::block::{BLOCK_SIZE, Block, CLASSES, FIRST_GRANULE, GRANULE, LARGEST_CELL};
use super::outside::{map, unmap};
use super::pointer::Gc;
use crate::error::{Result, Throw};

/// Enough for the standard libraries, wherever its first block starts.
const FIRST_CHUNK: usize = 3 * BLOCK_SIZE;
pub(super) const SMALLEST_CHUNK: usize = 2 * BLOCK_SIZE;
const LARGEST_CHUNK: usize = u128::BITS as usize * BLOCK_SIZE;
/// The end of a chunk is a block if it has room for any cell.
const SMALLEST_BLOCK: usize = FIRST_GRANULE * GRANULE + LARGEST_CELL;
/// A chunk of at least this size gets its pages this many bytes at a time.
const FILLED: usize = 16 * BLOCK_SIZE;

/// The size of a chunk that is drawn from the reserve. Each is unmapped by itself, so it must share no page.
fn drawn_size() -> usize {
    BLOCK_SIZE.max(pages::size())
}

struct Chunk {
    memory: Range<usize>,
    /// A bit for each of its blocks that is empty.
    empty: u128,
    /// The memory from here on has never been written.
    unfilled: usize,
    /// It was drawn from the reserve.
    is_mapped: bool,
}

impl Chunk {
    fn first_block(&self) -> usize {
        self.memory.start.next_multiple_of(BLOCK_SIZE)
    }

    /// The bytes of all its blocks, and a bit for each.
    fn blocks(&self) -> (usize, u128) {
        let bytes = self.memory.end - self.first_block();
        let count = (bytes + BLOCK_SIZE - SMALLEST_BLOCK) / BLOCK_SIZE;
        (bytes.min(count * BLOCK_SIZE), u128::MAX >> (u128::BITS as usize - count))
    }
}

#[derive(Default)]
pub(super) struct Chunks {
    /// A block knows its chunk's index, so one that is given back leaves a gap.
    chunks: Vec<Option<Chunk>>,
    /// No chunk before this one has an empty block.
    first_with_room: usize,
    /// The bytes of all blocks, of the empty ones, and of those drawn from the reserve.
    pub bytes: usize,
    pub empty_bytes: usize,
    pub drawn_bytes: usize,
    /// Address space for optimized code, which cannot stop at an allocation. It takes no memory until it is drawn on.
    reserve: Range<usize>,
    /// How many blocks it has when it is whole, beyond one for each size class.
    more_in_reserve: usize,
}

impl Chunks {
    /// An empty block, made ready for a class, if any chunk has one.
    pub fn take_block(&mut self, class: usize, epoch: u8) -> Option<Gc<Block>> {
        loop {
            let index = self.first_with_room;
            if let Some(chunk) = self.chunks.get_mut(index)?.as_mut().filter(|chunk| chunk.empty != 0) {
                let start = chunk.first_block() + chunk.empty.trailing_zeros() as usize * BLOCK_SIZE;
                let limit = (chunk.memory.end - start).min(BLOCK_SIZE) / GRANULE;
                chunk.empty &= chunk.empty - 1;
                Block::prefetch(chunk.first_block() + chunk.empty.trailing_zeros() as usize * BLOCK_SIZE);
                if start >= chunk.unfilled {
                    chunk.unfilled = chunk.memory.end.min(start + FILLED);
                    pages::fill(start..chunk.unfilled);
                }
                self.empty_bytes -= limit * GRANULE;
                let memory = NonNull::new(start as *mut u8)?;
                // SAFETY: the block lies in the chunk, and was empty.
                return Some(unsafe { Gc::create(memory, Block::new(class, epoch, index as u32, limit)) });
            }
            self.first_with_room += 1;
        }
    }

    pub fn return_block(&mut self, block: Gc<Block>) {
        let chunk = self.chunks[block.chunk as usize].as_mut().expect("a block lies in a chunk");
        chunk.empty |= 1 << ((block.address() - chunk.first_block()) / BLOCK_SIZE);
        self.empty_bytes += usize::from(block.limit) * GRANULE;
        self.first_with_room = self.first_with_room.min(block.chunk as usize);
    }

    /// Adds a chunk. They grow with the heap: small states stay small, and large ones waste little on alignment.
    /// Far from a limit, the size depends on nothing outside the heap, so each run of a program collects at the same points.
    pub fn grow(&mut self, allocator: &mut Allocator) -> Result<()> {
        let least = if self.chunks.is_empty() { FIRST_CHUNK } else { SMALLEST_CHUNK };
        let size = (self.bytes / 3).min(allocator.spare() / 2).clamp(least, LARGEST_CHUNK) / BLOCK_SIZE * BLOCK_SIZE;
        // Less serves if that is all there is.
        let smaller = [SMALLEST_CHUNK, 3 * BLOCK_SIZE / 2, BLOCK_SIZE + SMALLEST_BLOCK].into_iter();
        let mut sizes = [size].into_iter().chain(smaller.filter(|&smaller| smaller < size));
        let (memory, size) = sizes
            .find_map(|size| Some((allocator.acquire_aligned(size, BLOCK_SIZE).ok()?, size)))
            .ok_or(Throw::Memory)?;
        self.add(memory.as_ptr() as usize..memory.as_ptr() as usize + size, false);
        Ok(())
    }

    fn add(&mut self, memory: Range<usize>, is_mapped: bool) {
        let unfilled = if memory.len() >= FILLED { memory.start } else { memory.end };
        let mut chunk = Chunk { memory, empty: 0, unfilled, is_mapped };
        let (bytes, all) = chunk.blocks();
        chunk.empty = all;
        self.bytes += bytes / GRANULE * GRANULE;
        self.empty_bytes += bytes / GRANULE * GRANULE;
        let index = self.chunks.iter().position(Option::is_none).unwrap_or(self.chunks.len());
        if index == self.chunks.len() {
            self.chunks.push(None);
        }
        self.chunks[index] = Some(chunk);
        self.first_with_room = self.first_with_room.min(index);
    }

    /// Makes the reserve whole, and from now on large enough for `bytes` of cells of any sizes.
    pub fn keep_reserve(&mut self, bytes: usize) -> Result<()> {
        // Each class may leave a block almost empty, and each full block may have too little at its end for another cell.
        let more = self.more_in_reserve.max(bytes.div_ceil(BLOCK_SIZE - SMALLEST_BLOCK).next_power_of_two());
        let needed = (CLASSES + more) * BLOCK_SIZE;
        if self.reserve.len() < needed {
            let size = needed.next_multiple_of(drawn_size()) + drawn_size();
            let start = map(size).ok_or(Throw::Memory)?;
            let aligned = start.next_multiple_of(BLOCK_SIZE);
            unmap(std::mem::replace(&mut self.reserve, aligned..start + size));
            unmap(start..aligned);
        }
        self.more_in_reserve = more;
        Ok(())
    }

    /// Makes the smallest chunk that it can from the reserve.
    pub fn draw_on_reserve(&mut self, allocator: &mut Allocator) -> Result<()> {
        let size = drawn_size();
        if self.reserve.len() < size {
            return Err(Throw::Memory);
        }
        self.add(self.reserve.start..self.reserve.start + size, true);
        self.reserve.start += size;
        self.drawn_bytes += size;
        allocator.count_mapped(size as isize);
        Ok(())
    }

    /// Gives wholly empty chunks back, about `most` bytes of them, while more than `spare` bytes of blocks are empty.
    /// Returns whether there are no more to give.
    pub fn release(&mut self, spare: usize, most: usize, allocator: &mut Allocator) -> bool {
        let before = self.bytes;
        for index in (0..self.chunks.len()).rev() {
            if before - self.bytes >= most {
                return false;
            }
            let excess = self.empty_bytes.saturating_sub(spare);
            let is_spare = |chunk: &mut Chunk| {
                let (bytes, all) = chunk.blocks();
                chunk.empty == all && (bytes <= excess || chunk.is_mapped)
            };
            if let Some(chunk) = self.chunks[index].take_if(is_spare) {
                self.bytes -= chunk.blocks().0 / GRANULE * GRANULE;
                self.empty_bytes -= chunk.blocks().0 / GRANULE * GRANULE;
                self.give_back(chunk, allocator);
            }
        }
        true
    }

    fn give_back(&mut self, chunk: Chunk, allocator: &mut Allocator) {
        if chunk.is_mapped {
            self.drawn_bytes -= chunk.memory.len();
            allocator.count_mapped(-(chunk.memory.len() as isize));
            unmap(chunk.memory);
        } else {
            allocator.release(chunk.memory.start as *mut u8, chunk.memory.len());
        }
    }

    pub fn release_all(&mut self, allocator: &mut Allocator) {
        std::mem::take(&mut self.chunks).into_iter().flatten().for_each(|chunk| self.give_back(chunk, allocator));
        unmap(std::mem::take(&mut self.reserve));
    }
}

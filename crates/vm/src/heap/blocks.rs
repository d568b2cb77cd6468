//! Small cells: aligned blocks of one size class each, with a mark bitmap at the front.
//!
//! Nothing is ever swept cell by cell. A cell is free when its bit is clear, and allocation bumps a cursor through
//! runs of such cells. A block is handed to a cursor at most once between collections, so cells allocated since
//! the last one are not handed out again though they are unmarked. Blocks are aligned inside larger chunks, since
//! an allocator promises no more than `malloc` does.

use super::allocator::Allocator;
use super::pointer::Gc;
use crate::error::Result;

const BLOCK_SIZE: usize = 8192;
const GRANULE: usize = 16;
const FIRST_CELL: usize = size_of::<Block>().next_multiple_of(GRANULE);
/// Anything larger has an allocation of its own.
pub(crate) const LARGEST_CELL: usize = 1008;

pub const CELL_SIZES: [u16; 24] =
    [16, 32, 48, 64, 80, 96, 112, 128, 144, 160, 176, 192, 224, 256, 304, 336, 384, 448, 528, 592, 672, 800, 896, 1008];
pub const CLASSES: usize = CELL_SIZES.len();

const CLASS_OF_GRANULES: [u8; LARGEST_CELL / GRANULE + 1] = {
    let mut table = [0; LARGEST_CELL / GRANULE + 1];
    let (mut granules, mut class) = (0, 0);
    while granules < table.len() {
        if granules * GRANULE > CELL_SIZES[class] as usize {
            class += 1;
        }
        table[granules] = class as u8;
        granules += 1;
    }
    table
};

#[inline(always)]
pub const fn class_of(size: usize) -> usize {
    CLASS_OF_GRANULES[size.div_ceil(GRANULE)] as usize
}

#[repr(C)]
struct Block {
    marks: [u64; BLOCK_SIZE / GRANULE / 64],
    /// The epoch that `marks` belongs to. In any other epoch nothing here is marked.
    epoch: u8,
    class: u8,
    cell_size: u16,
    marked_cells: u16,
    chunk: u32,
}

impl Block {
    fn is_marked(&self, offset: usize) -> bool {
        self.marks[offset / GRANULE / 64] >> (offset / GRANULE % 64) & 1 != 0
    }

    fn cells(&self) -> usize {
        (BLOCK_SIZE - FIRST_CELL) / self.cell_size as usize
    }

    fn reset(&mut self, epoch: u8) {
        self.marks = Default::default();
        self.marked_cells = 0;
        self.epoch = epoch;
    }
}

/// The address of the bitmap that covers a cell.
#[inline(always)]
pub fn marks_of(address: usize) -> usize {
    address & !(BLOCK_SIZE - 1)
}

/// Marks the cell at `address`. Returns its size, or 0 if it was marked already.
#[inline(always)]
pub fn mark_cell(address: usize, epoch: u8) -> usize {
    let mut block = Gc::<Block>::from_address(marks_of(address));
    if block.epoch != epoch {
        block.reset(epoch);
    }
    let granule = address % BLOCK_SIZE / GRANULE;
    let (word, bit) = (granule / 64, 1 << (granule % 64));
    if block.marks[word] & bit != 0 {
        return 0;
    }
    block.marks[word] |= bit;
    block.marked_cells += 1;
    block.cell_size as usize
}

pub fn is_marked(address: usize, epoch: u8) -> bool {
    let block = Gc::<Block>::from_address(marks_of(address));
    block.epoch == epoch && block.is_marked(address % BLOCK_SIZE)
}

#[cold]
fn poison_free_cells(block: Gc<Block>, epoch: u8) {
    let size = block.cell_size as usize;
    let cells = (0..block.cells()).map(|index| block.address() + FIRST_CELL + index * size);
    for cell in cells.filter(|&cell| !is_marked(cell, epoch)) {
        // SAFETY: the cell lies in the block, and nothing live is in it.
        unsafe { (cell as *mut u8).write_bytes(super::POISON, size) };
    }
}

/// A run of free cells. Optimized code bumps it too.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Cursor {
    pub next: usize,
    pub end: usize,
}

#[derive(Default)]
struct Class {
    /// The block being searched for free runs, and the offset reached.
    current: Option<(Gc<Block>, usize)>,
    /// Blocks with both live and free cells.
    available: Vec<Gc<Block>>,
}

struct Chunk {
    memory: *mut u8,
    size: usize,
    /// How many of its blocks are not in the empty list.
    blocks_in_use: u32,
}

#[derive(Default)]
pub struct Blocks {
    classes: [Class; CLASSES],
    empty: Vec<Gc<Block>>,
    /// Blocks allocated from since the last collection.
    young: Vec<Gc<Block>>,
    /// Blocks too full to be worth searching.
    full: Vec<Gc<Block>>,
    /// Blocks that wait for the verdict of a full collection.
    unsorted: Vec<Gc<Block>>,
    chunks: Vec<Option<Chunk>>,
    reserve: Option<Chunk>,
    /// The newest chunk's index, and the part of it that is not yet blocks.
    uncarved: (u32, std::ops::Range<usize>),
    pub(super) poisons: bool,
}

impl Blocks {
    /// Finds the next run of free cells of a class, of at most `most` cells.
    pub fn next_run(&mut self, class: usize, most: usize, epoch: u8, allocator: &mut Allocator) -> Result<Cursor> {
        let size = CELL_SIZES[class] as usize;
        loop {
            if let Some((block, mut offset)) = self.classes[class].current {
                let end = FIRST_CELL + block.cells() * size;
                while offset < end && block.is_marked(offset) {
                    offset += size;
                }
                let (start, end) = (offset, end.min(offset + most * size));
                if block.marked_cells == 0 {
                    offset = end;
                }
                while offset < end && !block.is_marked(offset) {
                    offset += size;
                }
                if offset > start {
                    self.classes[class].current = Some((block, offset));
                    return Ok(Cursor { next: block.address() + start, end: block.address() + offset });
                }
            }
            let block = match self.classes[class].available.pop() {
                Some(block) => block,
                None => self.empty_block(class, epoch, allocator)?,
            };
            self.young.push(block);
            self.classes[class].current = Some((block, FIRST_CELL));
        }
    }

    fn empty_block(&mut self, class: usize, epoch: u8, allocator: &mut Allocator) -> Result<Gc<Block>> {
        let mut block = match self.empty.pop() {
            Some(block) => block,
            None => self.carve_block(allocator)?,
        };
        block.reset(epoch);
        block.class = class as u8;
        block.cell_size = CELL_SIZES[class];
        self.chunk_of(block).blocks_in_use += 1;
        Ok(block)
    }

    fn chunk_of(&mut self, block: Gc<Block>) -> &mut Chunk {
        self.chunks[block.chunk as usize].as_mut().expect("a block lies in a chunk")
    }

    fn start_carving(&mut self, chunk: Chunk) {
        let start = chunk.memory as usize;
        self.uncarved = (self.chunks.len() as u32, start.next_multiple_of(BLOCK_SIZE)..start + chunk.size);
        self.chunks.push(Some(chunk));
    }

    pub fn has_empty_block(&self) -> bool {
        !self.empty.is_empty()
    }

    pub fn empty_bytes(&self) -> usize {
        self.empty.len() * BLOCK_SIZE + self.uncarved.1.len() / BLOCK_SIZE * BLOCK_SIZE
    }

    /// Whether a size class can go on without another block.
    pub fn has_free_cells(&self, class: usize) -> bool {
        !self.classes[class].available.is_empty()
    }

    /// The reserve has a block for every size class. It is not touched until it is needed.
    pub fn keep_reserve(&mut self, allocator: &mut Allocator) -> Result<()> {
        if self.reserve.is_none() {
            let size = (CLASSES + 1) * BLOCK_SIZE;
            self.reserve = Some(Chunk { memory: allocator.acquire(size)?.as_ptr(), size, blocks_in_use: 0 });
        }
        Ok(())
    }

    pub fn draw_on_reserve(&mut self) -> Result<()> {
        self.reserve.take().map(|chunk| self.start_carving(chunk)).ok_or(crate::Throw::Memory)
    }

    fn carve_block(&mut self, allocator: &mut Allocator) -> Result<Gc<Block>> {
        if self.uncarved.1.len() < BLOCK_SIZE {
            // Chunks grow with the heap: small states stay small, and large ones waste little on alignment.
            let wanted = (allocator.footprint / 4).clamp(5 * BLOCK_SIZE, 128 * BLOCK_SIZE);
            let blocks = if allocator.is_within_limit(2 * wanted) && allocator.spare() >= 2 * wanted {
                wanted / BLOCK_SIZE
            } else {
                4
            };
            let size = (blocks + 1) * BLOCK_SIZE - GRANULE;
            self.start_carving(Chunk { memory: allocator.acquire(size)?.as_ptr(), size, blocks_in_use: 0 });
        }
        let mut block = Gc::<Block>::from_address(self.uncarved.1.start);
        self.uncarved.1.start += BLOCK_SIZE;
        block.chunk = self.uncarved.0;
        Ok(block)
    }

    /// Files a block by how many of its cells survived.
    fn sort(&mut self, block: Gc<Block>, epoch: u8) {
        if self.poisons {
            poison_free_cells(block, epoch);
        }
        if block.epoch != epoch || block.marked_cells == 0 {
            self.chunk_of(block).blocks_in_use -= 1;
            self.empty.push(block);
        } else if block.marked_cells as usize * 8 >= block.cells() * 7 {
            self.full.push(block);
        } else {
            self.classes[block.class as usize].available.push(block);
        }
    }

    /// Makes the unmarked cells of the young blocks free.
    pub fn sweep_young(&mut self, epoch: u8) {
        self.classes.iter_mut().for_each(|class| class.current = None);
        while let Some(block) = self.young.pop() {
            self.sort(block, epoch);
        }
    }

    /// Takes every block that holds anything out of use, until [`Blocks::sweep_some`] has judged it.
    pub fn set_aside(&mut self) {
        self.unsorted.append(&mut self.young);
        self.unsorted.append(&mut self.full);
        for class in &mut self.classes {
            class.current = None;
            self.unsorted.append(&mut class.available);
        }
    }

    /// Sorts up to `count` of the blocks set aside. Returns whether none is left.
    pub fn sweep_some(&mut self, count: usize, epoch: u8) -> bool {
        for _ in 0..count {
            let Some(block) = self.unsorted.pop() else { break };
            self.sort(block, epoch);
        }
        self.unsorted.is_empty()
    }

    /// Gives wholly empty chunks back, up to `most` bytes of them, while more than `spare` bytes of blocks are empty.
    pub fn release_chunks(&mut self, spare: usize, most: usize, allocator: &mut Allocator) {
        let mut excess = (self.empty.len() * BLOCK_SIZE).saturating_sub(spare).min(most);
        let mut released = Vec::new();
        for (index, entry) in self.chunks.iter_mut().enumerate().rev() {
            let is_spare = |chunk: &mut Chunk| chunk.blocks_in_use == 0 && chunk.size <= excess;
            if let Some(chunk) = entry.take_if(is_spare) {
                excess -= chunk.size;
                if index as u32 == self.uncarved.0 {
                    self.uncarved.1 = 0..0;
                }
                released.push(chunk);
            }
        }
        if released.is_empty() {
            return;
        }
        released.sort_by_key(|chunk| chunk.memory);
        self.empty.retain(|block| {
            let before = released.partition_point(|chunk| chunk.memory as usize <= block.address());
            before == 0 || block.address() >= released[before - 1].memory as usize + released[before - 1].size
        });
        released.into_iter().for_each(|chunk| allocator.release(chunk.memory, chunk.size));
        while self.chunks.pop_if(|entry| entry.is_none()).is_some() {}
    }

    pub fn release_all(&mut self, allocator: &mut Allocator) {
        self.chunks
            .drain(..)
            .chain([self.reserve.take()])
            .flatten()
            .for_each(|chunk| allocator.release(chunk.memory, chunk.size));
    }
}

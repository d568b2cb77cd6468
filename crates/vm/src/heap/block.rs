//! One block of small cells: an aligned piece of memory with two bitmaps at its front, of a bit for each 16 bytes.
//!
//! `ends` has a bit for the last granule of each cell, and `marks` for the first granule of each live one. So a block
//! can hold cells of any sizes, and nothing is ever swept cell by cell: whatever lies between marked cells is a *hole*.
//!
//! ```text
//! marks  1 0 0 0 0 0 0 1 0
//! ends   0 0 1 0 1 0 1 0 1
//!        live  hole    live
//! ```

use std::ops::Range;

use gibbous_sys::memcheck;

use super::pointer::{Gc, Header};

pub(super) const BLOCK_SIZE: usize = 8192;
pub(super) const GRANULE: usize = 16;
const WORDS: usize = BLOCK_SIZE / GRANULE / 64;
/// The granule at which a block's cells start.
pub(super) const FIRST_GRANULE: usize = size_of::<Block>().div_ceil(GRANULE);
/// Anything larger has an allocation of its own.
pub const LARGEST_CELL: usize = 992;

pub const CELL_SIZES: [u16; 24] =
    [16, 32, 48, 64, 80, 96, 112, 128, 144, 160, 176, 192, 224, 256, 304, 336, 384, 448, 528, 592, 656, 800, 880, 992];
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

/// For each class, a bit at every multiple of its granules.
const STRIDES: [u64; CLASSES] = {
    let (mut strides, mut class) = ([0; CLASSES], 0);
    while class < CLASSES {
        let mut bit = 0;
        while bit < 64 {
            strides[class] |= 1 << bit;
            bit += granules_of(class);
        }
        class += 1;
    }
    strides
};

/// For each class, the bitmaps of a block that has nothing but free cells of that class.
static UNIFORM: [[Bits; WORDS]; CLASSES] = {
    let (mut bitmaps, mut class) = ([[Bits { marks: 0, ends: 0 }; WORDS]; CLASSES], 0);
    while class < CLASSES {
        let mut end = FIRST_GRANULE + granules_of(class) - 1;
        while end < WORDS * 64 {
            bitmaps[class][end / 64].ends |= 1 << (end % 64);
            end += granules_of(class);
        }
        class += 1;
    }
    bitmaps
};

#[inline(always)]
pub const fn class_of(size: usize) -> usize {
    CLASS_OF_GRANULES[size.div_ceil(GRANULE)] as usize
}

#[inline(always)]
pub(super) const fn granules_of(class: usize) -> usize {
    CELL_SIZES[class] as usize / GRANULE
}

/// A word of each bitmap. Marking a cell reads both.
#[derive(Clone, Copy)]
struct Bits {
    marks: u64,
    ends: u64,
}

#[repr(C)]
pub(super) struct Block {
    bits: [Bits; WORDS],
    /// The epoch that the marks belong to. In any other epoch nothing here is marked.
    epoch: u8,
    /// The class that last allocated here.
    pub class: u8,
    marked_granules: u16,
    /// Where its granules end. The last block of a chunk is cut short.
    pub limit: u16,
    /// Whether it is on the list of blocks with gray objects.
    pub has_gray: bool,
    pub chunk: u32,
    /// The heap's period when it was last handed out.
    pub period: u32,
    pub next: Option<Gc<Block>>,
    pub next_with_gray: Option<Gc<Block>>,
}

impl Block {
    #[inline(always)]
    pub fn of(address: usize) -> Gc<Block> {
        // SAFETY: callers pass the address of a cell, and blocks are aligned to their size.
        unsafe { Gc::from_address(address & !(BLOCK_SIZE - 1)) }
    }

    /// Starts to load the front of a block that will be wanted soon.
    #[inline(always)]
    pub fn prefetch(address: usize) {
        (0..size_of::<Block>()).step_by(64).for_each(|offset| gibbous_sys::processor::prefetch(address + offset));
    }

    /// A block of free cells of one class.
    pub fn new(class: usize, epoch: u8, chunk: u32, limit: usize) -> Block {
        Block {
            bits: UNIFORM[class],
            epoch,
            class: class as u8,
            marked_granules: 0,
            limit: limit as u16,
            has_gray: false,
            chunk,
            period: 0,
            next: None,
            next_with_gray: None,
        }
    }

    pub fn marked_granules(&self, epoch: u8) -> usize {
        if self.epoch == epoch { self.marked_granules.into() } else { 0 }
    }

    #[inline(always)]
    fn has_mark(&self, granule: usize) -> bool {
        self.bits[granule / 64 % WORDS].marks >> (granule % 64) & 1 != 0
    }

    /// The granules of the cell that starts at `granule`. It has fewer than 64, so it ends in this word or the next.
    #[inline(always)]
    fn cell_granules(&self, granule: usize) -> usize {
        let (word, bit) = (granule / 64 % WORDS, granule % 64);
        match self.bits[word].ends >> bit {
            0 => 64 - bit + self.bits[(word + 1) % WORDS].ends.trailing_zeros() as usize + 1,
            ends => ends.trailing_zeros() as usize + 1,
        }
    }

    /// The first marked granule from `granule` on, or the limit.
    #[inline(always)]
    fn next_mark(&self, mut granule: usize) -> usize {
        while granule < self.limit.into() {
            match self.bits[granule / 64 % WORDS].marks >> (granule % 64) {
                0 => granule = (granule | 63) + 1,
                marks => return granule + marks.trailing_zeros() as usize,
            }
        }
        self.limit.into()
    }

    /// The first cell from the one at `granule` on that is not marked, or else a granule from the limit on.
    #[inline(always)]
    fn next_unmarked(&self, granule: usize) -> usize {
        let (mut word, bit) = (granule / 64, granule % 64);
        // A cell starts at `granule`, and after each later end.
        let (mut first, mut later) = (1 << bit, u64::MAX << bit);
        while word < WORDS {
            let Bits { marks, ends } = self.bits[word];
            match (first | (ends & later) << 1) & !marks {
                0 => (word, first, later) = (word + 1, ends >> 63, u64::MAX),
                free => return word * 64 + free.trailing_zeros() as usize,
            }
        }
        WORDS * 64
    }

    /// The first hole from `granule` on that has at least `least` granules. The marks must be of this epoch.
    #[inline(always)]
    pub fn find_hole(&self, mut granule: usize, least: usize) -> Option<Range<usize>> {
        loop {
            let start = self.next_unmarked(granule);
            if start + least > self.limit.into() {
                return None;
            }
            granule = self.next_mark(start);
            if granule >= start + least {
                return Some(start..granule);
            }
        }
    }

    pub fn holes(&self) -> impl Iterator<Item = Range<usize>> {
        std::iter::successors(self.find_hole(FIRST_GRANULE, 1), |hole| self.find_hole(hole.end, 1))
    }

    /// Divides part of a hole into cells of a class.
    #[inline(always)]
    pub fn divide(&mut self, run: Range<usize>, class: usize) {
        let (mut start, mut next_end) = (run.start, run.start + granules_of(class) - 1);
        while start < run.end {
            let stop = run.end.min((start | 63) + 1);
            let mask = u64::MAX >> (64 - (stop - start)) << (start % 64);
            let ends = if next_end < stop { STRIDES[class] << (next_end % 64) & mask } else { 0 };
            let bits = &mut self.bits[start / 64 % WORDS];
            bits.ends = bits.ends & !mask | ends;
            if ends != 0 {
                next_end = (start | 63) - ends.leading_zeros() as usize + granules_of(class);
            }
            start = stop;
        }
    }

    /// Notes that a marked object is gray, by marking its second granule too. Returns false if it has only one.
    pub fn note_gray(&mut self, object: Gc<Header>) -> bool {
        let granule = granule_of(object.address());
        let has_room = self.cell_granules(granule) > 1;
        if has_room {
            self.bits[(granule + 1) / 64].marks |= 1 << ((granule + 1) % 64);
        }
        has_room
    }
}

impl Gc<Block> {
    #[inline(always)]
    pub(super) fn address_of(self, granule: usize) -> usize {
        self.address() + granule * GRANULE
    }

    /// Takes the first object from `granule` on that [`Block::note_gray`] has been told of.
    pub(super) fn take_gray(mut self, mut granule: usize) -> Option<Gc<Header>> {
        loop {
            let start = self.next_mark(granule);
            if start == usize::from(self.limit) {
                return None;
            }
            granule = start + self.cell_granules(start);
            if granule > start + 1 && self.has_mark(start + 1) {
                self.bits[(start + 1) / 64].marks &= !(1 << ((start + 1) % 64));
                // SAFETY: only objects are noted as gray.
                return Some(unsafe { Gc::from_address(self.address_of(start)) });
            }
        }
    }

    #[cold]
    pub(super) fn poison_holes(self, epoch: u8) {
        let poison = |hole: Range<usize>| {
            let memory = self.address_of(hole.start)..self.address_of(hole.end);
            // SAFETY: the hole lies in the block, and nothing live is in it.
            unsafe { super::poison(memory.clone()) };
            memcheck::mark_freed(memory);
        };
        if self.epoch == epoch { self.holes().for_each(poison) } else { poison(FIRST_GRANULE..self.limit.into()) }
    }
}

#[inline(always)]
pub(super) fn granule_of(address: usize) -> usize {
    address % BLOCK_SIZE / GRANULE
}

/// Marks the cell at `address`. Returns its size, or 0 if it was marked already.
#[inline(always)]
pub(super) fn mark_cell(address: usize, epoch: u8) -> usize {
    let (mut block, granule) = (Block::of(address), granule_of(address));
    if block.epoch != epoch {
        block.bits.iter_mut().for_each(|bits| bits.marks = 0);
        (block.epoch, block.marked_granules) = (epoch, 0);
    }
    if block.has_mark(granule) {
        return 0;
    }
    block.bits[granule / 64].marks |= 1 << (granule % 64);
    let granules = block.cell_granules(granule);
    block.marked_granules += granules as u16;
    granules * GRANULE
}

#[inline(always)]
pub(super) fn address_of_mark(address: usize) -> usize {
    Block::of(address).address() + granule_of(address) / 64 * size_of::<Bits>()
}

pub(super) fn size_of_cell(address: usize) -> usize {
    Block::of(address).cell_granules(granule_of(address)) * GRANULE
}

#[inline(always)]
pub(super) fn is_marked(address: usize, epoch: u8) -> bool {
    let block = Block::of(address);
    (block.epoch == epoch) & block.has_mark(granule_of(address))
}

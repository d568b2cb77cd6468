//! The gray objects: those that are marked, and whose references have yet to be.
//!
//! They are kept on a stack of bounded size. When that is full, or has no memory to grow, an object is noted in its
//! block's bitmap instead. So marking needs next to no memory, whatever the shape of the heap.

use super::block::{Block, FIRST_GRANULE, granule_of};
use super::{Gc, Header};

const MOST_STACKED: usize = 32 * 1024;

pub(crate) struct Gray {
    stack: Vec<Gc<Header>>,
    pub(super) most_stacked: usize,
    /// The first of the blocks in which objects are noted.
    blocks: Option<Gc<Block>>,
    /// No object is noted in that block before this granule.
    searched: usize,
    /// The objects that fit neither on the stack nor in a bitmap. They are few beside the memory that they take.
    others: Vec<Gc<Header>>,
}

impl Default for Gray {
    fn default() -> Gray {
        Gray {
            stack: Vec::new(),
            most_stacked: MOST_STACKED,
            blocks: None,
            searched: FIRST_GRANULE,
            others: Vec::new(),
        }
    }
}

impl Gray {
    /// Adds an object if the stack has room as it is.
    #[inline(always)]
    pub(super) fn try_push(&mut self, object: Gc<Header>) -> bool {
        let has_room = self.stack.len() < self.stack.capacity();
        if has_room {
            self.stack.push(object);
        }
        has_room
    }

    /// Adds an object, unless the stack cannot grow and the object is too small or too large for a bitmap.
    pub(super) fn try_harder(&mut self, object: Gc<Header>) -> bool {
        let more = self.stack.len().max(64).min(self.most_stacked.saturating_sub(self.stack.len()));
        if more > 0 && self.stack.try_reserve_exact(more).is_ok() {
            return self.try_push(object);
        }
        if object.has(Header::LARGE) {
            return false;
        }
        let mut block = Block::of(object.address());
        let is_noted = block.note_gray(object);
        if is_noted && !std::mem::replace(&mut block.has_gray, true) {
            block.next_with_gray = self.blocks.replace(block);
        }
        self.searched = FIRST_GRANULE;
        is_noted
    }

    pub(super) fn push_other(&mut self, object: Gc<Header>) {
        self.others.push(object);
    }

    #[inline(always)]
    pub fn pop(&mut self) -> Option<Gc<Header>> {
        match self.stack.pop() {
            None if self.blocks.is_none() => self.others.pop(),
            None => self.pop_noted(),
            object => object,
        }
    }

    #[cold]
    fn pop_noted(&mut self) -> Option<Gc<Header>> {
        while let Some(mut block) = self.blocks {
            if let Some(object) = block.take_gray(self.searched) {
                self.searched = granule_of(object.address());
                return Some(object);
            }
            (block.has_gray, self.blocks, self.searched) = (false, block.next_with_gray, FIRST_GRANULE);
        }
        self.others.pop()
    }

    /// Forgets every object. The epoch must change next, which voids the bitmaps.
    pub fn clear(&mut self) {
        while let Some(mut block) = self.blocks {
            (block.has_gray, self.blocks) = (false, block.next_with_gray);
        }
        self.stack.clear();
        self.others = Vec::new();
    }

    pub fn size_in_bytes(&self) -> usize {
        (self.stack.capacity() + self.others.capacity()) * size_of::<Gc<Header>>()
    }
}

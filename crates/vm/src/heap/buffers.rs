//! Buffers: memory with no header, which the object that owns it marks.
//!
//! A table's buffer has two parts that run away from an *anchor*, as its tags and payloads do, or its buckets and
//! entries. If it is large it may lie in a [window](super::window), and can then grow without moving.

use super::large::{self, LargeSpace, Notes};
use super::{Gc, Header, Heap, LARGEST_CELL};
use crate::error::Result;

/// The bytes of a buffer below its anchor and above.
#[derive(Clone, Copy)]
pub(crate) struct Sides {
    pub below: usize,
    pub above: usize,
}

impl Heap {
    /// Allocates a buffer that `owner` will hold.
    #[inline]
    pub(crate) fn allocate_buffer(&mut self, owner: Gc<Header>, size: usize) -> Result<*mut u8> {
        let buffer = self.allocate(size)?.as_ptr();
        if self.is_marked(owner) {
            self.mark_buffer(buffer, size);
        }
        Ok(buffer)
    }

    /// The same, for a buffer that is likely to grow. The part below its anchor is zeros.
    #[inline]
    pub(crate) fn allocate_growing_buffer(&mut self, owner: Gc<Header>, sides: Sides) -> Result<*mut u8> {
        let size = sides.below + sides.above;
        if size >= self.smallest_in_window
            && let Some(buffer) = self.allocate_in_window(owner, sides)
        {
            return Ok(buffer);
        }
        let buffer = self.allocate_buffer(owner, size)?;
        // SAFETY: the buffer has just been allocated, and is larger.
        unsafe { buffer.write_bytes(0, sides.below) };
        Ok(buffer)
    }

    #[cold]
    fn allocate_in_window(&mut self, owner: Gc<Header>, sides: Sides) -> Option<*mut u8> {
        let (buffer, size) = self.large.allocate_in_window(sides, self.period, &mut self.allocator)?;
        self.spend(size);
        self.sample_large(buffer as usize, size);
        if self.is_marked(owner) {
            self.mark_buffer(buffer, size);
        }
        Some(buffer)
    }

    /// What the owner of a buffer in a window has noted there. They are zeros at first.
    #[inline]
    pub(crate) fn notes_of(&self, (buffer, size): (*mut u8, usize)) -> Option<Gc<Notes>> {
        if size >= self.smallest_in_window { large::notes_of(buffer as usize) } else { None }
    }

    /// Takes the memory for a buffer to have these sides, if it can stay where it is. That memory is zeros, but for the
    /// [`Heap::FRONT`] bytes just before the buffer. Those are not to be touched until [`Heap::move_front`].
    #[inline]
    pub(crate) fn make_room_around(&mut self, buffer: (*mut u8, usize), sides: Sides) -> bool {
        self.notes_of(buffer).is_some() && self.widen_window(buffer.0 as usize, sides)
    }

    #[cold]
    fn widen_window(&mut self, buffer: usize, sides: Sides) -> bool {
        let Some(added) = large::widen(buffer, sides, &mut self.allocator) else { return false };
        self.spend(added);
        self.sample_large(buffer, added);
        if large::is_marked(buffer, self.epoch) {
            self.marked += added;
        }
        true
    }

    /// Makes a buffer start further below its anchor, where room has been made. Returns the new start.
    pub(crate) fn move_front(&mut self, buffer: *mut u8, below: usize) -> *mut u8 {
        let start = large::move_front(buffer as usize, below);
        self.sampler.iter_mut().for_each(|sampler| sampler.move_large(buffer as usize, Some(start)));
        start as *mut u8
    }

    /// What the heap keeps just before a buffer in a window.
    pub(crate) const FRONT: usize = LargeSpace::FRONT;

    /// Lets go of a buffer. A large one is freed at once, and a small one by the collector.
    #[inline]
    pub(crate) fn discard_buffer(&mut self, buffer: *mut u8, size: usize) {
        if size > LARGEST_CELL {
            let was_marked = large::is_marked(buffer as usize, self.epoch);
            let freed = self.large.free(buffer as usize, &mut self.allocator);
            self.marked -= if was_marked { freed } else { 0 };
            self.ceiling -= freed as isize;
            self.sampler.iter_mut().for_each(|sampler| sampler.move_large(buffer as usize, None));
        }
    }
}

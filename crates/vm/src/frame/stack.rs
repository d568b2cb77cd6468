//! Growing, shrinking and moving a thread's stack and spill stack.

use crate::error::{Result, Throw};
use crate::heap::{Gc, Sides};
use crate::object::Thread;
use crate::slot::{SLOT_SIZE, SlotPtr};
use crate::state::Vm;
use crate::value::{Tag, Value};

/// The most slots that a stack may have, as in PUC Lua.
pub(crate) const MOST_SLOTS: usize = 1_000_000;
/// The slots past `stack_end`: enough to set up a call to a metamethod without a check.
pub(crate) const SLACK: usize = 6;
/// The extra slots for handling a stack overflow.
const OVERFLOW_ROOM: usize = 400;
/// No stack is shrunk to leave fewer free slots than this.
const SPARE_SLOTS: usize = 1536;
/// The collector has to clear the free slots below `stack_end`. So it lowers that to leave only this many in a large
/// stack, and frames that need more raise it again.
const OPEN_SLOTS: usize = 4 * SPARE_SLOTS;
/// The most slots that optimized code may use for a frame with all that it inlines. It checks for room only as it is
/// entered, so they have to be there still if the stack is shrunk under it.
pub const LARGEST_FRAME: usize = SPARE_SLOTS - SLACK;

impl Thread {
    /// The top frame's function, if it is a Lua function, tells how far that frame reaches.
    pub fn frame_end(&self) -> SlotPtr {
        match self.top_function().as_closure() {
            Some(closure) => self.top.max(self.base + closure.prototype.frame_size as usize),
            None => self.top,
        }
    }

    fn usable_size(&self) -> usize {
        let limit = MOST_SLOTS + if self.header.has(Thread::OVERFLOWED) { OVERFLOW_ROOM } else { 0 };
        (self.stack_size as usize - SLACK).min(limit)
    }
}

impl Vm {
    /// Makes `thread` the running thread.
    #[inline(always)]
    pub fn switch_to(&mut self, thread: Gc<Thread>) {
        if self.passes_hook_on {
            thread.take_hook_of(self.current);
        }
        self.current = thread;
        self.heap.touch_thread(thread);
        self.publish_limits();
        if thread.spill_size != 0
            && (thread.reviewed != self.optimized.invalidation_count || self.must_interpret(thread))
        {
            self.heap.poll.request(crate::heap::Poll::REVIEW_FRAMES);
        }
    }

    #[inline(always)]
    fn publish_limits(&mut self) {
        (self.stack_limit, self.spill_limit) = (self.current.stack_end, self.current.spill_start);
    }

    /// Makes room for `count` slots above the running thread's top, or raises "stack overflow".
    #[inline(always)]
    pub fn ensure_stack(&mut self, count: usize) -> Result<()> {
        if self.has_room(self.current, count) { Ok(()) } else { self.grow_or_overflow(count) }
    }

    #[inline(always)]
    fn has_room(&self, thread: Gc<Thread>, count: usize) -> bool {
        count <= MOST_SLOTS && thread.top + count <= thread.stack_end
    }

    /// Makes room for `count` slots above a thread's top. Returns false if that would pass the limit.
    #[inline(always)]
    pub fn try_ensure_stack(&mut self, thread: Gc<Thread>, count: usize) -> Result<bool> {
        if self.has_room(thread, count) { Ok(true) } else { self.grow_stack(thread, count) }
    }

    #[cold]
    fn grow_stack(&mut self, mut thread: Gc<Thread>, count: usize) -> Result<bool> {
        let needed = thread.position(thread.top).saturating_add(count);
        if needed > thread.usable_size() {
            if needed > MOST_SLOTS {
                return Ok(false);
            }
            self.move_stack(thread, (2 * thread.stack_size as usize).clamp(needed + SLACK, MOST_SLOTS + SLACK))?;
        }
        thread.stack_end = thread.stack + thread.usable_size().min(needed + OPEN_SLOTS);
        self.publish_limits();
        Ok(true)
    }

    #[cold]
    fn grow_or_overflow(&mut self, count: usize) -> Result<()> {
        let mut thread = self.current;
        if self.grow_stack(thread, count)? {
            return Ok(());
        }
        if thread.header.has(Thread::OVERFLOWED) {
            return Err(self.error_in_handler());
        }
        if (thread.stack_size as usize) < MOST_SLOTS + OVERFLOW_ROOM + SLACK {
            self.move_stack(thread, MOST_SLOTS + OVERFLOW_ROOM + SLACK)?;
        }
        thread.header.flags |= Thread::OVERFLOWED;
        thread.stack_end = thread.stack + thread.usable_size();
        self.publish_limits();
        Err(self.runtime_error("stack overflow"))
    }

    /// Takes back the room for handling an overflow, if the stack is within its limit again.
    pub fn end_overflow(&mut self, mut thread: Gc<Thread>) {
        if thread.header.has(Thread::OVERFLOWED) && thread.position(thread.frame_end()) + 256 <= MOST_SLOTS {
            thread.header.flags &= !Thread::OVERFLOWED;
            self.lower_end(thread, thread.stack + thread.usable_size());
        }
    }

    /// Makes `stack_end` no more than `end`. Every slot past it and the slack is nil.
    fn lower_end(&mut self, mut thread: Gc<Thread>, end: SlotPtr) {
        if end < thread.stack_end {
            (end + SLACK).until(thread.stack_end + SLACK).for_each(SlotPtr::set_nil);
            thread.stack_end = end;
            self.publish_limits();
        }
    }

    /// Gives a stack another size. It moves, unless it is large and can grow where it is.
    fn move_stack(&mut self, mut thread: Gc<Thread>, size: usize) -> Result<()> {
        let (old, old_size) = (thread.stack, thread.stack_size as usize);
        let sides = Sides { below: 0, above: size * SLOT_SIZE };
        if size > old_size && self.heap.make_room_around((old.as_ptr().cast(), old_size * SLOT_SIZE), sides) {
            thread.stack_size = size as u32;
            return Ok(());
        }
        // SAFETY: the buffer is allocated for slots.
        let new = unsafe { SlotPtr::new(self.heap.allocate_growing_buffer(thread.object(), sides)?.cast()) };
        let (kept, is_zeros) = (size.min(old_size), self.heap.notes_of((new.as_ptr().cast(), sides.above)).is_some());
        // SAFETY: both stacks have `kept` slots, and the new one has `size`. Zeros are nil.
        unsafe {
            new.as_ptr().copy_from_nonoverlapping(old.as_ptr(), kept);
            new.as_ptr().add(kept).write_bytes(0, if is_zeros { 0 } else { size - kept });
        }
        let moved = |slot: SlotPtr| new + (slot - old);
        thread.open_upvalues().for_each(|mut upvalue| upvalue.location = moved(upvalue.location));
        (thread.base, thread.top) = (moved(thread.base), moved(thread.top));
        (thread.stack, thread.stack_size) = (new, size as u32);
        thread.stack_end = moved(thread.stack_end).min(new + thread.usable_size());
        if self.options.stress.gc {
            old.until(old + old_size).for_each(|slot| slot.set(Value { payload: 0xdead, tag: Tag::Table }));
        }
        self.heap.discard_buffer(old.as_ptr().cast(), old_size * SLOT_SIZE);
        self.publish_limits();
        Ok(())
    }

    /// Makes room for `bytes` on the running thread's spill stack.
    pub(crate) fn ensure_spill(&mut self, bytes: usize) -> Result<()> {
        let thread = self.current;
        if thread.spill_size != 0 && thread.spill - thread.spill_start >= bytes {
            return Ok(());
        }
        self.move_spill(thread, (2 * thread.spill_size as usize + bytes).max(64).next_multiple_of(16))
    }

    fn move_spill(&mut self, mut thread: Gc<Thread>, size: usize) -> Result<()> {
        let (old, old_size) = (thread.spill_start, thread.spill_size as usize);
        let used = old + old_size - thread.spill;
        let spill_size = u32::try_from(size).map_err(|_| Throw::Memory)?;
        let sides = Sides { below: size, above: 0 };
        if size > old_size && self.heap.make_room_around((old as *mut u8, old_size), sides) {
            (thread.spill_start, thread.spill_size) = (self.heap.move_front(old as *mut u8, size) as usize, spill_size);
            self.publish_limits();
            return Ok(());
        }
        let new = self.heap.allocate_growing_buffer(thread.object(), sides)?;
        if used > 0 {
            // SAFETY: the last `used` bytes of both buffers.
            unsafe { new.add(size - used).copy_from_nonoverlapping(thread.spill as *const u8, used) };
        }
        (thread.spill_start, thread.spill_size, thread.spill) = (new as usize, spill_size, new as usize + size - used);
        self.heap.discard_buffer(old as *mut u8, old_size);
        self.publish_limits();
        Ok(())
    }

    /// Shrinks stacks that are far larger than their frames need. Under stress, moves small ones anyway. A stack that
    /// cannot move for want of memory stays as it is.
    pub(crate) fn trim_stacks(&mut self, thread: Gc<Thread>) {
        let size = thread.stack_size as usize;
        let wanted = 2 * thread.position(thread.top) + SPARE_SLOTS;
        if size > 2 * wanted {
            self.move_stack(thread, wanted).ok();
        } else if self.options.stress.gc && size < 4 * SPARE_SLOTS {
            self.move_stack(thread, size).ok();
        }
        self.lower_end(thread, thread.top + OPEN_SLOTS);
        let wanted = (2 * (thread.spill_start + thread.spill_size as usize - thread.spill) + 8192).next_multiple_of(16);
        if thread.spill_size as usize > 2 * wanted {
            self.move_spill(thread, wanted).ok();
        }
    }
}

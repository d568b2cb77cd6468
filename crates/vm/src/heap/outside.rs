//! Memory that a state takes from Rust's allocator: bytecode, sites, caches, shapes, buffers, the collector's lists.
//!
//! Two things could go wrong with it. A host that caps the state through its `lua_Alloc` would not see it, so the state
//! holds as much again from that function as [`Ballast`]. And Rust aborts when the system has no memory, so the state
//! stops growing while there is still some [`Headroom`].

use std::cell::{Cell, RefCell};
use std::ops::Range;
use std::ptr::NonNull;

use gibbous_sys::pages::{self, Access};

const KB: usize = 1024;

/// Blocks that are never touched, and so take address space but no pages.
#[derive(Default)]
pub(super) struct Ballast {
    blocks: RefCell<Vec<(NonNull<u8>, usize)>>,
    total: Cell<usize>,
}

impl Ballast {
    /// Holds at least `wanted` bytes and not many more, unless `reallocate` refuses. It works as a `lua_Alloc` does.
    pub fn cover(&self, wanted: usize, reallocate: impl Fn(*mut u8, usize, usize) -> *mut u8) -> bool {
        let mut blocks = self.blocks.borrow_mut();
        while let Some((memory, size)) = blocks.pop_if(|_| self.total.get() > wanted + step(wanted)) {
            reallocate(memory.as_ptr(), size, 0);
            self.total.set(self.total.get() - size);
        }
        if let Some(shortfall) = wanted.checked_sub(self.total.get()).filter(|&shortfall| shortfall > 0) {
            let size = shortfall.max(step(wanted));
            let Some(memory) = NonNull::new(reallocate(std::ptr::null_mut(), 0, size)) else { return false };
            blocks.push((memory, size));
            self.total.set(self.total.get() + size);
        }
        true
    }

    pub fn is_empty(&self) -> bool {
        self.total.get() == 0
    }
}

/// Ballast comes in blocks of at least this size, so that there are few.
fn step(wanted: usize) -> usize {
    if wanted == 0 { 0 } else { (wanted / 32).max(2 * KB) }
}

/// When the system has to be asked again whether it has more.
pub(super) struct Headroom {
    /// The most that the state has been told it may hold.
    granted: Cell<usize>,
    /// How much it may ask for below that before the next look, whether or not it frees it again.
    credit: Cell<usize>,
}

impl Default for Headroom {
    fn default() -> Headroom {
        Headroom { granted: Cell::new(1024 * KB), credit: Cell::new(Headroom::STEP) }
    }
}

impl Headroom {
    /// The least that is taken between two looks, each of which costs two system calls.
    const STEP: usize = 512 * KB;
    /// A process that has this much to spare is looked at only after a [`Headroom::LONG_STEP`].
    const PLENTY: usize = 1024 * 1024 * KB;
    const LONG_STEP: usize = 16 * 1024 * KB;

    /// Whether a state that holds `held` bytes can take `size` more, and leave the system enough for its vectors, which
    /// come to `outside` bytes, to double, and for the collector's lists.
    pub fn allows(&self, held: usize, size: usize, outside: usize) -> bool {
        let wanted = held.saturating_add(size);
        if wanted <= self.granted.get() {
            return self.allows_again(size, outside);
        }
        let until_next = held / 32 + Headroom::STEP;
        let margin = outside.saturating_add(held / 8 + 4 * Headroom::STEP);
        let has_room = system_has(size.saturating_add(margin).saturating_add(until_next));
        if has_room {
            self.granted.set(wanted + until_next);
        }
        has_room
    }

    /// The same for a state that has held more before. What it has freed since may lie with `malloc` in pieces too small
    /// to use, or may have gone to the rest of the process.
    fn allows_again(&self, size: usize, outside: usize) -> bool {
        let needed = size + outside / 4 + 3 * Headroom::STEP;
        let credit = match self.credit.get().checked_sub(size) {
            Some(left) => left,
            None if system_has(needed + Headroom::PLENTY) => Headroom::LONG_STEP,
            None if has_in_one_piece(needed) => Headroom::STEP,
            None => return false,
        };
        self.credit.set(credit);
        true
    }
}

/// Whether Rust's allocator could give so many bytes now.
pub(crate) fn has_in_one_piece(size: usize) -> bool {
    system_has(size) || malloc_has(size)
}

fn malloc_has(size: usize) -> bool {
    let mut probe = Vec::<u8>::new();
    let has_room = probe.try_reserve_exact(size).is_ok();
    // The compiler may assume that an allocation succeeds if nothing uses it.
    std::hint::black_box(&probe);
    has_room
}

/// Whether the process's limits leave it this many more bytes.
fn system_has(size: usize) -> bool {
    map(size).map(|start| unmap(start..start + size)).is_some()
}

/// Takes address space, whose pages cost nothing until they are touched.
pub(super) fn map(size: usize) -> Option<usize> {
    pages::reserve(size, Access::ReadWrite)
}

/// Gives back all or part of what [`map`] gave.
pub(super) fn unmap(memory: Range<usize>) {
    // SAFETY: callers pass what they have mapped and no longer use.
    unsafe { pages::unmap(memory) }
}

/// Gives back the pages that lie well within memory whose contents are no longer needed.
pub(super) fn drop_pages(memory: Range<usize>) {
    let start = memory.start.next_multiple_of(pages::LARGEST_SIZE);
    let end = memory.end / pages::LARGEST_SIZE * pages::LARGEST_SIZE;
    // SAFETY: the pages are the caller's.
    unsafe { pages::discard(start..end) }
}

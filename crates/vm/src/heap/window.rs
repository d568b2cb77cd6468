//! Room for the buffer of a large table or stack to grow where it is, at both ends.
//!
//! Copying a buffer takes as long as it is large, and needs memory for both copies. So a large one is put in a *window*:
//! gigabytes of address space, of which only the part in use is accessible, has pages or counts as memory. A state
//! has no windows if its host supplies the allocator, or if the process's address space is limited.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

use gibbous_sys::pages::{self, Access, LARGEST_SIZE};

/// The address space on each side of the anchor: what the largest dictionary has of buckets and of entries.
const BELOW: usize = (1 << 30) + LARGEST_SIZE;
const ABOVE: usize = 3 << 30;
/// So many take a twentieth of the mappings that Linux allows by default.
const MOST_WINDOWS: usize = 1024;

/// Windows leave three quarters of the address space alone. That matters where it has 39 bits, as on many small boards.
fn most_windows() -> usize {
    MOST_WINDOWS.min(pages::address_space() / 4 / (BELOW + ABOVE))
}

static WINDOWS: AtomicUsize = AtomicUsize::new(0);

#[derive(Clone, Copy)]
pub(super) struct Window {
    pub anchor: usize,
    /// The bytes in use on each side of it.
    below: usize,
    above: usize,
}

impl Window {
    /// A window of which nothing is in use.
    pub fn open() -> Option<Window> {
        if pages::is_address_space_limited() || WINDOWS.load(Ordering::Relaxed) >= most_windows() {
            return None;
        }
        let start = pages::reserve(BELOW + ABOVE, Access::None)?;
        WINDOWS.fetch_add(1, Ordering::Relaxed);
        Some(Window { anchor: start + BELOW, below: 0, above: 0 })
    }

    pub fn in_use(&self) -> Range<usize> {
        self.anchor - self.below..self.anchor + self.above
    }

    /// How much more would be in use after [`Window::widen`].
    pub fn shortfall(&self, below: usize, above: usize) -> usize {
        below.saturating_sub(self.below) + above.saturating_sub(self.above)
    }

    /// Puts at least so many bytes in use on each side, if it can. The new ones are zeros.
    pub fn widen(&mut self, below: usize, above: usize) -> bool {
        let (below, above) = (below.max(self.below), above.max(self.above));
        if below > BELOW || above > ABOVE {
            return false;
        }
        let (start, end) =
            (self.anchor - below.next_multiple_of(LARGEST_SIZE), self.anchor + above.next_multiple_of(LARGEST_SIZE));
        // SAFETY: the pages lie within the window.
        let is_open = unsafe { pages::protect(start..end, Access::ReadWrite) };
        if is_open {
            (self.below, self.above) = (below, above);
        }
        is_open
    }

    pub fn close(self) {
        super::outside::unmap(self.anchor - BELOW..self.anchor + ABOVE);
        WINDOWS.fetch_sub(1, Ordering::Relaxed);
    }
}

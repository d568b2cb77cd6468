//! Executable memory. It is private to the process, never writable and executable at once, and reused once freed.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::pages::{self, Access};
use crate::processor;

/// Code starts on a cache line.
const ALIGNMENT: usize = 64;
const SMALLEST_REGION: usize = pages::LARGEST_SIZE;

#[derive(Default)]
pub struct CodeMemory {
    regions: Vec<Range<usize>>,
    /// The sizes of the free ranges, by address.
    free: BTreeMap<usize, usize>,
    has_lost_code: bool,
}

/// Turns pages into which code has been written from writable to executable. Tells whether the system has allowed that.
/// All code that is made at run time passes through here, after which any thread may run it.
///
/// # Safety
/// The caller has mapped the pages, and has finished writing to them.
pub unsafe fn seal(code: Range<usize>) -> bool {
    // SAFETY: see above.
    unsafe {
        processor::publish_code(code.clone());
        pages::protect(code, Access::ReadExecute)
    }
}

/// Tries it on a page that holds nothing. A daemon may give up that right at any time, and a page that was made
/// writable after that would take the code that is already on it out of use.
fn can_make_executable() -> bool {
    let Some(start) = pages::map(pages::size(), Access::ReadWrite) else { return false };
    let page = start..start + pages::size();
    // SAFETY: nothing else knows of the page.
    unsafe {
        let is_allowed = pages::protect(page.clone(), Access::ReadExecute);
        pages::unmap(page);
        is_allowed
    }
}

impl CodeMemory {
    /// Copies code into executable memory and gives its address. None if the system refuses.
    pub fn install(&mut self, code: &[u8]) -> Option<usize> {
        if !can_make_executable() {
            return None;
        }
        let size = code.len().next_multiple_of(ALIGNMENT);
        let found = self.free.iter().map(|(&start, &room)| (start, room)).find(|&(_, room)| room >= size);
        let (start, room) = found.or_else(|| self.map_region(size))?;
        // SAFETY: the range is free, and the other code on its pages is this state's, which is not running.
        unsafe {
            if !pages::protect(start..start + size, Access::ReadWrite) {
                return None;
            }
            (start as *mut u8).copy_from_nonoverlapping(code.as_ptr(), code.len());
            self.has_lost_code = !seal(start..start + size);
        }
        if self.has_lost_code {
            return None;
        }
        self.free.remove(&start);
        self.free.extend((room > size).then_some((start + size, room - size)));
        Some(start)
    }

    /// Whether another thread forbade executable memory in the middle of [`Self::install`].
    pub fn has_lost_code(&self) -> bool {
        self.has_lost_code
    }

    fn map_region(&mut self, size: usize) -> Option<(usize, usize)> {
        let size = size.max(SMALLEST_REGION << self.regions.len().min(8)).next_multiple_of(pages::size());
        let start = pages::map(size, Access::ReadExecute)?;
        self.regions.push(start..start + size);
        self.free.insert(start, size);
        Some((start, size))
    }

    pub fn release(&mut self, mut start: usize, size: usize) {
        let mut end = start + size.next_multiple_of(ALIGNMENT);
        end += self.free.remove(&end).unwrap_or(0);
        if let Some((&before, _)) =
            self.free.range(..start).next_back().filter(|&(before, room)| before + room == start)
        {
            start = before;
        }
        self.free.insert(start, end - start);
    }
}

impl Drop for CodeMemory {
    fn drop(&mut self) {
        for region in &self.regions {
            // SAFETY: the state whose code this is has gone.
            unsafe { pages::unmap(region.clone()) };
        }
    }
}

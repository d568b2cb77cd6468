//! Executable memory. It is private to the process, never writable and executable at once, and reused once freed.

use std::collections::BTreeMap;
use std::ops::Range;

const PAGE: usize = 4096;
/// Code starts on a cache line.
const ALIGNMENT: usize = 64;
const SMALLEST_REGION: usize = 16 * PAGE;

#[derive(Default)]
pub struct CodeMemory {
    regions: Vec<Range<usize>>,
    /// The sizes of the free ranges, by address.
    free: BTreeMap<usize, usize>,
    has_lost_code: bool,
}

fn map(size: usize, protection: i32) -> Option<usize> {
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
    // SAFETY: a new mapping affects no other memory.
    let start = unsafe { libc::mmap(std::ptr::null_mut(), size, protection, flags, -1, 0) };
    (start != libc::MAP_FAILED).then_some(start as usize)
}

/// Tries it on a page that holds nothing. A daemon may give up that right at any time, and a page that was made
/// writable after that would take the code that is already on it out of use.
fn can_make_executable() -> bool {
    let Some(page) = map(PAGE, libc::PROT_READ | libc::PROT_WRITE) else { return false };
    let is_allowed = protect(page..page + PAGE, libc::PROT_READ | libc::PROT_EXEC).is_some();
    // SAFETY: nothing else knows of the page.
    unsafe { libc::munmap(page as *mut _, PAGE) };
    is_allowed
}

fn protect(range: Range<usize>, protection: i32) -> Option<()> {
    let start = range.start / PAGE * PAGE;
    // SAFETY: the pages are in a region of ours, and none of their code is running on another thread.
    (unsafe { libc::mprotect(start as *mut _, range.end - start, protection) } == 0).then_some(())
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
        protect(start..start + size, libc::PROT_READ | libc::PROT_WRITE)?;
        // SAFETY: the range is free, and now writable.
        unsafe { (start as *mut u8).copy_from_nonoverlapping(code.as_ptr(), code.len()) };
        self.has_lost_code = protect(start..start + size, libc::PROT_READ | libc::PROT_EXEC).is_none();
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
        let size = size.max(SMALLEST_REGION << self.regions.len().min(8)).next_multiple_of(PAGE);
        let start = map(size, libc::PROT_READ | libc::PROT_EXEC)?;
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
            unsafe { libc::munmap(region.start as *mut _, region.len()) };
        }
    }
}

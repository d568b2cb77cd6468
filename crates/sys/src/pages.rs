//! Pages of private, anonymous memory. New ones are zeros.

use std::ops::Range;

/// Every page size is a multiple of this, so an aligned piece of this size lies within one page.
pub const SMALLEST_SIZE: usize = 4 << 10;
/// A multiple of every page size, for layouts that are fixed at compile time.
pub const LARGEST_SIZE: usize = 64 << 10;

/// The size of a page in this process.
pub fn size() -> usize {
    // SAFETY: `sysconf` has no preconditions.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

/// What may be done with a page. None is ever writable and executable at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    None,
    ReadWrite,
    ReadExecute,
}

impl Access {
    fn protection(self) -> i32 {
        match self {
            Access::None => libc::PROT_NONE,
            Access::ReadWrite => libc::PROT_READ | libc::PROT_WRITE,
            Access::ReadExecute => libc::PROT_READ | libc::PROT_EXEC,
        }
    }
}

fn map_with(size: usize, access: Access, flags: i32) -> Option<usize> {
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | flags;
    // SAFETY: a new mapping affects no other memory.
    let start = unsafe { libc::mmap(std::ptr::null_mut(), size, access.protection(), flags, -1, 0) };
    (start != libc::MAP_FAILED).then_some(start as usize)
}

/// Maps memory that is all going to be used, and gives its address.
pub fn map(size: usize, access: Access) -> Option<usize> {
    map_with(size, access, 0)
}

/// Takes address space, whose pages cost nothing until they are touched.
pub fn reserve(size: usize, access: Access) -> Option<usize> {
    map_with(size, access, libc::MAP_NORESERVE)
}

/// Gives back all or part of a mapping.
///
/// # Safety
/// The range starts on a page, and the caller has mapped it and no longer uses it.
pub unsafe fn unmap(memory: Range<usize>) {
    if !memory.is_empty() {
        debug_assert!(memory.start.is_multiple_of(size()));
        // SAFETY: see above.
        unsafe { libc::munmap(memory.start as *mut _, memory.len()) };
    }
}

/// Sets the access of every page that the range touches. Tells whether the system has allowed that.
///
/// # Safety
/// The caller has mapped those pages, and nothing needs the access that they lose.
pub unsafe fn protect(memory: Range<usize>, access: Access) -> bool {
    let start = memory.start & !(size() - 1);
    // SAFETY: see above.
    unsafe { libc::mprotect(start as *mut _, memory.end - start, access.protection()) == 0 }
}

/// Gives the pages back to the system. They stay mapped, and read as zeros.
///
/// # Safety
/// The range consists of whole pages that belong to the caller, who no longer needs their contents.
pub unsafe fn discard(memory: Range<usize>) {
    if !memory.is_empty() {
        // SAFETY: see above.
        unsafe { libc::madvise(memory.start as *mut _, memory.len(), libc::MADV_DONTNEED) };
    }
}

/// Has the pages read as zeros in each child of `fork`.
///
/// # Safety
/// The range consists of whole pages that belong to the caller, who can do without their contents there.
pub unsafe fn clear_in_children(memory: Range<usize>) {
    // SAFETY: see above.
    unsafe { libc::madvise(memory.start as *mut _, memory.len(), libc::MADV_WIPEONFORK) };
}

/// Has the system supply the pages of memory that is about to be written, which is cheaper than a fault for each.
pub fn fill(memory: Range<usize>) {
    let start = memory.start & !(size() - 1);
    // SAFETY: this changes no byte. It fails harmlessly if the kernel is too old.
    unsafe { libc::madvise(start as *mut _, memory.end - start, libc::MADV_POPULATE_WRITE) };
}

/// How much address space the process has: 2^47 bytes on x86-64, and from 2^39 to 2^48 on Arm. Linux starts a process
/// with its stack at the top, and gives out no higher address unless it is asked for one.
pub fn address_space() -> usize {
    // SAFETY: `getauxval` has no preconditions. This entry is an address on that stack.
    unsafe { libc::getauxval(libc::AT_RANDOM) as usize }.next_power_of_two()
}

/// Whether address space counts against a limit, as under `ulimit -v`.
pub fn is_address_space_limited() -> bool {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: this only fills in `limit`.
    unsafe { libc::getrlimit(libc::RLIMIT_AS, &mut limit) };
    limit.rlim_cur != libc::RLIM_INFINITY
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_size_of_a_page_is_between_the_two_constants() {
        assert!(size().is_multiple_of(SMALLEST_SIZE) && LARGEST_SIZE.is_multiple_of(size()));
    }

    #[test]
    fn mappings_lie_in_the_address_space() {
        let start = reserve(size(), Access::None).unwrap();
        assert!(start < address_space() && address_space() <= 1 << 48);
        // SAFETY: the page is this test's.
        unsafe { unmap(start..start + size()) };
    }

    #[test]
    fn only_discarded_pages_become_zeros() {
        let start = reserve(2 * size(), Access::None).unwrap();
        let (first, second) = (start as *mut u8, (start + size()) as *mut u8);
        // SAFETY: both pages are this test's, and are made writable first.
        unsafe {
            assert!(protect(start + 1..start + size() + 1, Access::ReadWrite));
            first.write(1);
            second.write(2);
            discard(start..start + size());
            assert_eq!((first.read(), second.read()), (0, 2));
            unmap(start..start + 2 * size());
        }
    }
}

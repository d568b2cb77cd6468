//! The state's allocator, from which all heap memory comes, and the limit on how much of it may be held.

use std::ffi::c_void;
use std::ptr::NonNull;

use crate::error::{Result, Throw};

/// A `lua_Alloc`.
pub type AllocFunction = unsafe extern "C" fn(*mut c_void, *mut c_void, usize, usize) -> *mut c_void;

pub struct Allocator {
    pub function: AllocFunction,
    pub data: *mut c_void,
    /// The bytes held, including what is accounted for but comes from Rust's allocator.
    pub footprint: usize,
    pub limit: usize,
    /// Under allocation stress, decides which requests fail.
    pub(crate) failures: Option<fastrand::Rng>,
}

unsafe extern "C" fn system(_: *mut c_void, old: *mut c_void, _: usize, size: usize) -> *mut c_void {
    // SAFETY: `old` is null or came from this function.
    unsafe {
        if size == 0 {
            libc::free(old);
            return std::ptr::null_mut();
        }
        libc::realloc(old, size)
    }
}

impl Default for Allocator {
    fn default() -> Allocator {
        Allocator::new(system, std::ptr::null_mut())
    }
}

impl Allocator {
    /// One in this many requests fails under allocation stress.
    const FAILURE_ODDS: u32 = 64;

    pub fn new(function: AllocFunction, data: *mut c_void) -> Allocator {
        Allocator { function, data, footprint: 0, limit: isize::MAX as usize, failures: None }
    }

    pub fn has_room(&self, size: usize) -> bool {
        size <= self.limit.saturating_sub(self.footprint)
    }

    pub(crate) fn inject_failure(&mut self) -> Result<()> {
        let fails = self.failures.as_mut().is_some_and(|random| random.u32(..Self::FAILURE_ODDS) == 0);
        if fails { Err(Throw::Memory) } else { Ok(()) }
    }

    pub(crate) fn acquire(&mut self, size: usize) -> Result<NonNull<u8>> {
        if !self.has_room(size) {
            return Err(Throw::Memory);
        }
        // SAFETY: the function follows the contract of `lua_Alloc`.
        let memory = unsafe { (self.function)(self.data, std::ptr::null_mut(), 0, size) };
        let memory = NonNull::new(memory.cast()).ok_or(Throw::Memory)?;
        self.footprint += size;
        Ok(memory)
    }

    pub(crate) fn release(&mut self, memory: *mut u8, size: usize) {
        self.footprint -= size;
        // SAFETY: callers pass what `acquire` gave them, once.
        unsafe { (self.function)(self.data, memory.cast(), size, 0) };
    }
}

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
    /// How many more requests must succeed before one may be made to fail.
    respite: usize,
    pub(super) poisons: bool,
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
    /// One in this many requests fails under allocation stress, once the respite from the last failure is over.
    const FAILURE_ODDS: u32 = 256;

    pub fn new(function: AllocFunction, data: *mut c_void) -> Allocator {
        Allocator {
            function,
            data,
            footprint: 0,
            limit: isize::MAX as usize,
            failures: None,
            respite: 0,
            poisons: false,
        }
    }

    pub fn has_room(&self, size: usize) -> bool {
        size <= self.limit.saturating_sub(self.footprint)
    }

    pub(crate) fn inject_failure(&mut self) -> Result<()> {
        let Some(random) = &mut self.failures else { return Ok(()) };
        self.respite = self.respite.saturating_sub(1);
        if self.respite > 0 || random.u32(..Self::FAILURE_ODDS) != 0 {
            return Ok(());
        }
        // The retry gets through, and the full collection before it is paid for however large the heap is.
        self.respite = 64 + self.footprint / 1024;
        Err(Throw::Memory)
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
        if self.poisons {
            // SAFETY: the memory is ours until the call below.
            unsafe { memory.write_bytes(super::POISON, size) };
        }
        // SAFETY: callers pass what `acquire` gave them, once.
        unsafe { (self.function)(self.data, memory.cast(), size, 0) };
    }
}

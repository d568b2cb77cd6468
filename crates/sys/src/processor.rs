//! The processor's caches, for which stable Rust has no portable spelling.

pub use native::{prefetch, publish_code};

#[cfg(target_arch = "x86_64")]
mod native {
    use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
    use std::ops::Range;

    /// Starts to load the memory at any address.
    #[inline(always)]
    pub fn prefetch(address: usize) {
        // SAFETY: a prefetch cannot fault.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(address as *const i8) };
    }

    /// Makes every thread fetch the instructions that have just been written. The processor sees to that by itself.
    ///
    /// # Safety
    /// The memory can be read.
    pub unsafe fn publish_code(_: Range<usize>) {}
}

#[cfg(target_arch = "aarch64")]
mod native {
    use std::ffi::c_int;
    use std::ops::Range;

    use crate::errno;

    /// Starts to load the memory at any address.
    #[inline(always)]
    pub fn prefetch(address: usize) {
        // SAFETY: a prefetch cannot fault.
        unsafe {
            std::arch::asm!("prfm pldl1keep, [{}]", in(reg) address, options(nostack, readonly, preserves_flags))
        };
    }

    /// Makes every thread fetch the instructions that have just been written. That takes two steps.
    ///
    /// First the lines are cleaned out of the data cache, and dropped from the instruction cache of every core. That
    /// also empties this core's pipeline, but no other's. And a host may hand the state to a thread on another core,
    /// which could still have what was at these addresses before. So the kernel is asked to interrupt each core that
    /// is running one of our threads, which empties its pipeline too.
    ///
    /// # Safety
    /// The memory can be read.
    pub unsafe fn publish_code(code: Range<usize>) {
        unsafe extern "C" {
            fn __clear_cache(start: usize, end: usize);
        }
        // SAFETY: see above.
        unsafe { __clear_cache(code.start, code.end) };
        // The first request of a process fails, as it has yet to say that it will make any.
        let error = errno::get();
        if !barrier(libc::MEMBARRIER_CMD_PRIVATE_EXPEDITED_SYNC_CORE)
            && barrier(libc::MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED_SYNC_CORE)
        {
            barrier(libc::MEMBARRIER_CMD_PRIVATE_EXPEDITED_SYNC_CORE);
        }
        errno::set(error);
    }

    fn barrier(command: c_int) -> bool {
        // SAFETY: this call touches no memory.
        unsafe { libc::syscall(libc::SYS_membarrier, command, 0, 0) == 0 }
    }
}

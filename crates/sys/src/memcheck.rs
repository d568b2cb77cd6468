//! Tells Valgrind's Memcheck which memory is in use, where an allocator of ours divides what `malloc` has given it.
//!
//! Without Valgrind a request is a few instructions that do nothing. Only x86-64 makes them.

use std::ops::Range;

/// The numbers of Memcheck's requests start with its two letters.
const FORBID: usize = u32::from_be_bytes([b'M', b'C', 0, 0]) as usize;
const ALLOW: usize = FORBID + 1;

/// Makes any read or write of the memory an error.
pub fn mark_freed(memory: Range<usize>) {
    request(FORBID, memory);
}

/// Lets the memory be used again. To depend on a byte of it that has not been written since is an error.
pub fn mark_allocated(memory: Range<usize>) {
    request(ALLOW, memory);
}

#[cfg(target_arch = "x86_64")]
fn request(number: usize, memory: Range<usize>) {
    let words = [number, memory.start, memory.len(), 0, 0, 0];
    // SAFETY: the rotations come to two whole turns, and the exchange is of a register with itself, so only the flags
    // change. Valgrind knows the sequence: it then reads the words, and answers in `rdx`.
    unsafe {
        std::arch::asm!(
            "rol rdi, 3", "rol rdi, 13", "rol rdi, 61", "rol rdi, 51", "xchg rbx, rbx",
            in("rax") words.as_ptr(), out("rdx") _, options(nostack),
        )
    };
}

#[cfg(not(target_arch = "x86_64"))]
fn request(_: usize, _: Range<usize>) {}

//! The assembly of [`landing`](crate::landing).

use std::arch::naked_asm;

use crate::landing::{Outcome, Preserved, Way, personality};

/// The stack pointer, `x19` to `x29`, and `d8` to `d15`.
pub const PRESERVED_WORDS: usize = 20;

/// How far past its return address [`call_with_landing`] goes on after an exception: the length of the `mov`.
pub const CATCH_OFFSET: usize = 4;

/// Loads or stores what a call preserves, at the address in a register. The stack pointer goes through `x9`.
macro_rules! preserved {
    ($mnemonic:literal, $address:literal) => {
        preserved!($mnemonic, $address, "x9, x19" 0, "x20, x21" 1, "x22, x23" 2, "x24, x25" 3, "x26, x27" 4,
            "x28, x29" 5, "d8, d9" 6, "d10, d11" 7, "d12, d13" 8, "d14, d15" 9)
    };
    ($mnemonic:literal, $address:literal, $($pair:literal $index:literal),*) => {
        concat!($($mnemonic, " ", $pair, ", [", $address, ", #16 * ", $index, "]\n"),*)
    };
}

/// Calls `function(a, b, c, d)`, having saved the registers in `landing`. Every exception stops in this frame.
///
/// # Safety
/// The function takes up to four word-sized arguments, and `landing` stays where it is until the call is over.
#[unsafe(naked)]
pub unsafe extern "C" fn call_with_landing(
    a: usize,
    b: usize,
    c: usize,
    d: usize,
    function: usize,
    landing: *mut Preserved,
) -> Outcome {
    naked_asm!(
        ".cfi_startproc",
        // 0x1b says that the address is four bytes, relative to its own place.
        ".cfi_personality 0x1b, {personality}",
        "stp x5, x30, [sp, #-16]!",
        ".cfi_def_cfa_offset 16",
        ".cfi_offset x30, -8",
        "mov x9, sp",
        preserved!("stp", "x5"),
        "blr x4",
        "mov x1, #{returned}",
        "ldp x5, x30, [sp], #16",
        ".cfi_def_cfa_offset 0",
        ".cfi_restore x30",
        "ret",
        ".cfi_endproc",
        personality = sym personality,
        returned = const Way::Returned as u32,
    )
}

/// Makes the call that filled `landing` return `value`.
///
/// # Safety
/// That call is in progress on this native stack, and the frames above it own nothing.
#[unsafe(naked)]
pub unsafe extern "C" fn jump(landing: *const Preserved, value: usize) -> ! {
    naked_asm!(
        preserved!("ldp", "x0"),
        "mov sp, x9",
        "mov x0, x1",
        "mov x1, #{jumped}",
        "ldp x5, x30, [sp], #16",
        "ret",
        jumped = const Way::Jumped as u32,
    )
}

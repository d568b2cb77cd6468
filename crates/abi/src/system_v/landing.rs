//! The assembly of [`landing`](crate::landing).

use std::arch::naked_asm;

use crate::landing::{Outcome, Preserved, Way, personality};

/// `rsp`, `rbx`, `rbp`, and `r12` to `r15`.
pub const PRESERVED_WORDS: usize = 7;

/// How far past its return address [`call_with_landing`] goes on after an exception: the length of the `xor`.
pub const CATCH_OFFSET: usize = 2;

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
        "push r9",
        ".cfi_def_cfa_offset 16",
        "mov [r9 + 48], rbx",
        "mov [r9 + 8], rbp",
        "mov [r9 + 16], r12",
        "mov [r9 + 24], r13",
        "mov [r9 + 32], r14",
        "mov [r9 + 40], r15",
        "mov [r9], rsp",
        "call r8",
        "xor edx, edx",
        "pop rcx",
        ".cfi_def_cfa_offset 8",
        "ret",
        ".cfi_endproc",
        personality = sym personality,
    )
}

/// Makes the call that filled `landing` return `value`.
///
/// # Safety
/// That call is in progress on this native stack, and the frames above it own nothing.
#[unsafe(naked)]
pub unsafe extern "C" fn jump(landing: *const Preserved, value: usize) -> ! {
    naked_asm!(
        "mov rbx, [rdi + 48]",
        "mov rbp, [rdi + 8]",
        "mov r12, [rdi + 16]",
        "mov r13, [rdi + 24]",
        "mov r14, [rdi + 32]",
        "mov r15, [rdi + 40]",
        "mov rsp, [rdi]",
        "mov rax, rsi",
        "mov edx, {jumped}",
        "pop rcx",
        "ret",
        jumped = const Way::Jumped as u32,
    )
}

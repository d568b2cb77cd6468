//! Data that Rust cannot reach by itself: the x87 form of `long double`, thread-local storage, and weak symbols.

use std::arch::asm;

pub fn to_long_double(value: f64) -> [u64; 2] {
    let mut words = [0; 2];
    // SAFETY: it reads 8 bytes, writes 10, and leaves the x87 stack empty.
    unsafe {
        asm!("fld qword ptr [rdi]", "fstp tbyte ptr [rsi]", in("rdi") &value, in("rsi") &mut words, clobber_abi("C"))
    };
    words
}

pub fn from_long_double(words: [u64; 2]) -> f64 {
    let mut value = 0f64;
    // SAFETY: it reads 10 bytes, writes 8, and leaves the x87 stack empty.
    unsafe {
        asm!("fld tbyte ptr [rdi]", "fstp qword ptr [rsi]", in("rdi") &words, in("rsi") &mut value, clobber_abi("C"))
    };
    value
}

/// The address from which the running thread's static variables are found: the base of the `fs` segment.
#[inline(always)]
pub fn thread_pointer() -> usize {
    let pointer;
    // SAFETY: the ABI keeps the thread pointer at this address.
    unsafe { asm!("mov {}, fs:0", out(reg) pointer, options(nostack, readonly, preserves_flags)) };
    pointer
}

/// The address of the symbol of this name, or 0 in a program that is linked without it.
#[macro_export]
macro_rules! weak_symbol {
    ($name:literal) => {{
        let address: usize;
        // SAFETY: this loads an entry of the global offset table.
        unsafe {
            std::arch::asm!(
                concat!(".weak ", $name),
                concat!("mov {}, [rip + ", $name, "@GOTPCREL]"),
                out(reg) address,
                options(pure, nomem, nostack, preserves_flags),
            );
        }
        address
    }};
}

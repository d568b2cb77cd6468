//! Data that Rust cannot reach by itself: `long double`, thread-local storage, and weak symbols.
//!
//! A `long double` has 128 bits, with which no instruction calculates. The compiler's runtime converts it.

use std::arch::asm;

pub fn to_long_double(value: f64) -> [u64; 2] {
    let (low, high);
    // SAFETY: the function takes `d0` and gives `q0`, and follows the convention.
    unsafe {
        asm!(
            "bl __extenddftf2",
            "mov x0, v0.d[0]",
            "mov x1, v0.d[1]",
            in("d0") value,
            out("x0") low,
            out("x1") high,
            clobber_abi("C"),
        )
    };
    [low, high]
}

pub fn from_long_double([low, high]: [u64; 2]) -> f64 {
    let value;
    // SAFETY: the function takes `q0` and gives `d0`, and follows the convention.
    unsafe {
        asm!(
            "fmov d0, x0",
            "mov v0.d[1], x1",
            "bl __trunctfdf2",
            in("x0") low,
            in("x1") high,
            out("d0") value,
            clobber_abi("C"),
        )
    };
    value
}

/// The address from which the running thread's static variables are found.
#[inline(always)]
pub fn thread_pointer() -> usize {
    let pointer;
    // SAFETY: any code may read this register.
    unsafe { asm!("mrs {}, tpidr_el0", out(reg) pointer, options(nostack, nomem, preserves_flags)) };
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
                concat!("adrp {0}, :got:", $name),
                concat!("ldr {0}, [{0}, :got_lo12:", $name, "]"),
                out(reg) address,
                options(pure, nomem, nostack, preserves_flags),
            );
        }
        address
    }};
}

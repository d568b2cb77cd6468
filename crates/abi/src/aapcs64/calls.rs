//! Calling a C function by a plan, and abandoning such a call.
//!
//! A call has a *landing*: a word on the native stack that holds the address at which to go on if the call is abandoned.
//! Optimized code calls C by itself, and gives as its landing the word through which it departs. So abandoning a call
//! looks just like a departure (see `optimized.rs`), and [`call_c`] is written to be left in the same way.

use std::arch::asm;

use crate::{Plan, Registers};

/// Defines the function through which C is called when it may throw. It takes the callee in `x12` and the VM in `x28`, and
/// passes all arguments on. Every exception stops in its frame, so its callers need no unwind tables. It then calls
/// `catch(vm, exception)`, which must not return.
///
/// Arguments in memory have to stay at the stack pointer. So its return address waits in `x26`, which optimized code
/// gets back from the field at offset `spill` of the thread at offset `current` of the VM.
#[macro_export]
macro_rules! catching_relay {
    ($(#[$attribute:meta])* $visibility:vis $name:ident => $catch:path, $current:expr, $spill:expr) => {
        $(#[$attribute])*
        #[unsafe(naked)]
        $visibility unsafe extern "C" fn $name() {
            std::arch::naked_asm!(
                ".cfi_startproc",
                ".cfi_personality 0x1b, {personality}",
                ".cfi_lsda 0x1b, .Lcaught_in_relay",
                ".cfi_undefined x30",
                "mov x26, x30",
                "blr x12",
                "mov x30, x26",
                "ldr x26, [x28, #{current}]",
                "ldr x26, [x26, #{spill}]",
                "ret",
                ".Lcaught_in_relay:",
                "mov x1, x0",
                "mov x0, x28",
                "bl {catch}",
                "udf #0",
                ".cfi_endproc",
                personality = sym $crate::unwinder::catch_at_label,
                catch = sym $catch,
                current = const $current,
                spill = const $spill,
            )
        }
    };
}

/// Calls `function` with `registers` and the words of `stack`, and leaves its result in `registers`. Before the call it
/// stores the address of its landing through `landing`. It goes through a [`catching_relay`], which gets `vm`. The error is
/// the data given to [`abandon_c_call`].
///
/// # Safety
/// The function has the signature that the plan was made for, and may be called with these arguments.
#[inline(always)]
pub unsafe fn call_c(
    function: usize,
    _: &Plan,
    registers: &mut Registers,
    stack: &[u64],
    landing: *mut usize,
    relay: unsafe extern "C" fn(),
    vm: *mut (),
) -> Result<(), usize> {
    let (departure, data): (usize, usize);
    // SAFETY: see above. Both ways out restore the stack pointer and the two registers that cannot be declared as
    // clobbered. A plan's stack is a multiple of 16 bytes.
    unsafe {
        asm!(
            "adr x16, 6f",
            "str x16, [sp, #-32]!",
            "stp x19, x29, [sp, #16]",
            "mov x19, sp",
            "str x19, [x0]",
            "cbz x2, 3f",
            "add x1, x1, x2",
            "2:",
            "ldp x16, x17, [x1, #-16]!",
            "stp x16, x17, [sp, #-16]!",
            "subs x2, x2, #16",
            "b.ne 2b",
            "3:",
            "ldp x0, x1, [x20]",
            "ldp x2, x3, [x20, #16]",
            "ldp x4, x5, [x20, #32]",
            "ldp x6, x7, [x20, #48]",
            "ldr x8, [x20, #64]",
            "ldp q0, q1, [x20, #{vectors}]",
            "ldp q2, q3, [x20, #{vectors} + 32]",
            "ldp q4, q5, [x20, #{vectors} + 64]",
            "ldp q6, q7, [x20, #{vectors} + 96]",
            "blr x13",
            "stp x0, x1, [x20]",
            "stp q0, q1, [x20, #{vectors}]",
            "stp q2, q3, [x20, #{vectors} + 32]",
            "mov sp, x19",
            "mov x9, #0",
            "6:",
            "ldp x19, x29, [sp, #16]",
            "add sp, sp, #32",
            vectors = const Registers::VECTORS_OFFSET,
            in("x0") landing,
            in("x1") stack.as_ptr(),
            in("x2") size_of_val(stack),
            out("x9") departure,
            out("x11") data,
            in("x12") function,
            in("x13") relay,
            inout("x20") std::ptr::from_mut(registers) => _,
            out("x21") _,
            out("x22") _,
            out("x23") _,
            out("x24") _,
            out("x25") _,
            out("x26") _,
            out("x27") _,
            inout("x28") vm => _,
            clobber_abi("C"),
        );
    }
    if departure == 0 { Ok(()) } else { Err(data) }
}

/// Jumps over the frames above a landing, as optimized code departs. No register is restored but the VM's.
///
/// # Safety
/// The landing is that of a call in progress, the frames above it own nothing, and `departure` is not 0.
#[inline(always)]
pub unsafe fn abandon_c_call(landing: usize, vm: *mut (), departure: usize, data: usize) -> ! {
    // SAFETY: see above.
    unsafe {
        asm!(
            "mov sp, x0",
            "ldr x16, [sp]",
            "br x16",
            in("x0") landing,
            in("x9") departure,
            in("x11") data,
            in("x28") vm,
            options(noreturn),
        )
    }
}

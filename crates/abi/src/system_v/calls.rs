//! Calling a C function by a plan, and abandoning such a call.
//!
//! A call has a *landing*: a word on the native stack that holds the address at which to go on if the call is abandoned.
//! Optimized code calls C by itself, and gives as its landing the word through which it departs. So abandoning a call
//! looks just like a departure (see `optimized.rs`), and [`call_c`] is written to be left in the same way.

use std::arch::asm;

use crate::{Passing, Plan, Registers};

/// Defines the function through which C is called when it may throw. It takes the callee in `r11` and the VM in `r15`, and
/// passes all arguments on. Every exception stops in its frame, so its callers need no unwind tables. It then calls
/// `catch(vm, exception)`, which must not return.
///
/// Arguments in memory have to stay just above the callee's return address. So its own waits in `r14`, which optimized
/// code gets back from the field at offset `spill` of the thread at offset `current` of the VM.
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
                ".cfi_undefined rip",
                "pop r14",
                "call r11",
                "push r14",
                "mov r14, [r15 + {current}]",
                "mov r14, [r14 + {spill}]",
                "ret",
                ".Lcaught_in_relay:",
                "mov rdi, r15",
                "mov rsi, rax",
                "call {catch}",
                "ud2",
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
    plan: &Plan,
    registers: &mut Registers,
    stack: &[u64],
    landing: *mut usize,
    relay: unsafe extern "C" fn(),
    vm: *mut (),
) -> Result<(), usize> {
    registers.is_special = (plan.result == Passing::Special).into();
    let (departure, data): (usize, usize);
    // SAFETY: see above. Both ways out restore the stack pointer and the two registers that cannot be declared as
    // clobbered.
    unsafe {
        asm!(
            "push rbp",
            "push rbx",
            "lea rbx, [rip + 6f]",
            "push rbx",
            "push rbx",
            "mov [rdi], rsp",
            "mov rbp, rsp",
            "sub rsp, rcx",
            "and rsp, rdx",
            "jrcxz 3f",
            "2:",
            "mov rdx, [rsi + rcx - 8]",
            "mov [rsp + rcx - 8], rdx",
            "sub rcx, 8",
            "jnz 2b",
            "3:",
            "mov rdi, [r12]",
            "mov rsi, [r12 + 8]",
            "mov rdx, [r12 + 16]",
            "mov rcx, [r12 + 24]",
            "mov r8, [r12 + 32]",
            "mov r9, [r12 + 40]",
            ".irp n, 0, 1, 2, 3, 4, 5, 6, 7",
            "movq xmm\\n, qword ptr [r12 + {vectors} + 16 * \\n]",
            "movhps xmm\\n, qword ptr [r12 + {vectors} + 16 * \\n + 8]",
            ".endr",
            "call r10",
            "mov [r12], rax",
            "mov [r12 + 8], rdx",
            "movups [r12 + {vectors}], xmm0",
            "movups [r12 + {vectors} + 16], xmm1",
            "cmp qword ptr [r12 + {is_x87}], 0",
            "je 4f",
            "fstp tbyte ptr [r12 + {vectors}]",
            "4:",
            "mov rsp, rbp",
            "xor eax, eax",
            "6:",
            "add rsp, 16",
            "pop rbx",
            "pop rbp",
            vectors = const Registers::VECTORS_OFFSET,
            is_x87 = const Registers::IS_SPECIAL_OFFSET,
            inout("rax") usize::from(plan.vector_count) => departure,
            inout("rdx") plan.stack_alignment.wrapping_neg() => data,
            in("rdi") landing,
            in("rsi") stack.as_ptr(),
            in("rcx") size_of_val(stack),
            in("r10") relay,
            in("r11") function,
            inout("r12") std::ptr::from_mut(registers) => _,
            out("r13") _,
            out("r14") _,
            inout("r15") vm => _,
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
            "mov rsp, rcx",
            "jmp qword ptr [rsp]",
            in("rcx") landing,
            in("rax") departure,
            in("rdx") data,
            in("r15") vm,
            options(noreturn),
        )
    }
}

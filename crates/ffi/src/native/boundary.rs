//! The machine code by which control passes into C, and back into Lua.
//!
//! # What a caller of C must do
//!
//! Round every call, it copies the `errno` of `vm.foreign.ffi` to the thread's (see [`errno_offset`]) and back, so that
//! nothing the VM does in between can disturb it. While [`Ffi::has_callbacks`](crate::Ffi::has_callbacks) is false,
//! that is all. Otherwise C may call back, and before the call:
//!
//! 1. The running thread's top frame must be a native one whose function is the `__call` of C data, as if that builtin
//!    were running: its slot and link are written, and the thread's `base`, `top` and `spill` are stored. Whatever C
//!    data the arguments point into must be reachable from the frames.
//! 2. `landing` must be the address of a word on the native stack, above anything pushed for the call, that holds the
//!    address at which to go on after an error. In optimized code that is `rsp`: the word there is where it departs.
//!
//! Nothing need be undone afterwards. A callback sets `was_called_back`, which callers clear first: if it is still
//! false, the stack has not moved, nothing was collected or invalidated, and no Lua object has changed.
//!
//! An error in a callback jumps over the C frames. It sets `rsp` to the landing, `r15` to the VM, `rax` to
//! `Departure::Pending` and `rdx` to the `Throw`, which is also left pending for the driver, and jumps to `[rsp]`. No
//! other register is restored.

#![cfg_attr(not(target_arch = "x86_64"), allow(unused))]

use super::callback::Callback;
use super::plan::{Passing, Plan};
use super::registers::Registers;
use super::thunks::Slot;
use gibbous_vm::heap::Gc;
use gibbous_vm::optimized::Departure;
use gibbous_vm::{Result, Throw, Vm};
use std::arch::{asm, naked_asm};
use std::mem::offset_of;

#[inline(always)]
pub fn errno() -> &'static mut i32 {
    // SAFETY: it is the running thread's, and callers use it at once.
    unsafe { &mut *libc::__errno_location() }
}

/// The base of the `fs` segment.
#[inline(always)]
#[cfg(target_arch = "x86_64")]
pub fn thread_pointer() -> u64 {
    let pointer;
    // SAFETY: the ABI keeps the thread pointer at this address.
    unsafe { asm!("mov {}, fs:0", out(reg) pointer, options(nostack, readonly, preserves_flags)) };
    pointer
}

/// Where `errno` is from the `fs` segment. It is the same in every thread, as the C library's storage is static.
pub fn errno_offset() -> isize {
    (std::ptr::from_mut(errno()) as u64).wrapping_sub(thread_pointer()) as isize
}

/// Calls `function` from a builtin, with `registers` and the words of `stack`, and leaves its result in `registers`.
#[inline]
#[cfg(target_arch = "x86_64")]
pub fn call(vm: &mut Vm, function: usize, plan: &Plan, registers: &mut Registers, stack: &[u64]) -> Result<()> {
    registers.is_x87 = (plan.result == Passing::X87).into();
    *errno() = vm.foreign.ffi.errno;
    // C code that the FFI called may have come here through the C API, and may yet call back.
    let outer_landing = vm.foreign.ffi.landing;
    let (has_failed, throw): (usize, usize);
    // SAFETY: the script vouches for the function and its signature. Both ways out restore the stack pointer and the
    // two registers that cannot be declared as clobbered.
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
            "call r11",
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
            vectors = const 8 * Registers::VECTORS,
            is_x87 = const offset_of!(Registers, is_x87),
            inout("rax") usize::from(plan.vector_count) => has_failed,
            inout("rdx") plan.stack_alignment.wrapping_neg() => throw,
            in("rdi") &raw mut vm.foreign.ffi.landing,
            in("rsi") stack.as_ptr(),
            in("rcx") size_of_val(stack),
            in("r11") function,
            inout("r12") std::ptr::from_mut(registers) => _,
            out("r13") _,
            out("r14") _,
            out("r15") _,
            clobber_abi("C"),
        );
    }
    vm.foreign.ffi.landing = outer_landing;
    if has_failed != 0 {
        // SAFETY: `jump` put a `Throw` there.
        return Err(unsafe { std::mem::transmute::<usize, Throw>(throw) });
    }
    vm.foreign.ffi.errno = *errno();
    Ok(())
}

const _: () = assert!(Departure::Pending as usize != 0);

/// Makes the innermost call into C fail. There may be only C frames above it, and Rust ones that own nothing.
#[cfg(target_arch = "x86_64")]
pub unsafe fn jump(vm: &mut Vm, throw: Throw) -> ! {
    vm.leave_error_pending(throw);
    // SAFETY: the caller has checked that the landing is that of a call in progress.
    unsafe {
        asm!(
            "mov rsp, rcx",
            "jmp qword ptr [rsp]",
            in("rcx") vm.foreign.ffi.landing,
            in("rax") Departure::Pending as usize,
            in("rdx") throw as usize,
            in("r15") std::ptr::from_mut(vm),
            options(noreturn),
        )
    }
}

/// Where the thunk of a callback with a scalar entry leads, with its [`Slot`] in `r10`.
#[cfg(target_arch = "x86_64")]
#[unsafe(naked)]
pub unsafe extern "C" fn scalar_callback_entry() {
    naked_asm!(
        "mov r9, [r10 + {callback}]",
        "jmp qword ptr [r9 + {entry}]",
        callback = const offset_of!(Slot, callback),
        entry = const offset_of!(Callback, scalar_entry),
    )
}

/// The same for any other callback.
#[cfg(target_arch = "x86_64")]
#[unsafe(naked)]
pub unsafe extern "C" fn callback_entry() {
    const _: unsafe extern "C" fn(Gc<Callback>, &mut Registers, *mut u8) = super::reentry::enter;
    naked_asm!(
        ".cfi_startproc",
        "sub rsp, {frame}",
        ".cfi_def_cfa_offset {frame} + 8",
        "mov [rsp], rdi",
        "mov [rsp + 8], rsi",
        "mov [rsp + 16], rdx",
        "mov [rsp + 24], rcx",
        "mov [rsp + 32], r8",
        "mov [rsp + 40], r9",
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7",
        "movaps [rsp + {vectors} + 16 * \\n], xmm\\n",
        ".endr",
        "mov qword ptr [rsp + {is_x87}], 0",
        "mov rdi, [r10 + {callback}]",
        "mov rsi, rsp",
        "lea rdx, [rsp + {frame} + 8]",
        "call {enter}",
        "mov rax, [rsp]",
        "mov rdx, [rsp + 8]",
        "movq xmm0, qword ptr [rsp + {vectors}]",
        "movhps xmm0, qword ptr [rsp + {vectors} + 8]",
        "movq xmm1, qword ptr [rsp + {vectors} + 16]",
        "cmp qword ptr [rsp + {is_x87}], 0",
        "je 2f",
        "fld tbyte ptr [rsp + {vectors}]",
        "2:",
        "add rsp, {frame}",
        ".cfi_def_cfa_offset 8",
        "ret",
        ".cfi_endproc",
        frame = const size_of::<Registers>() | 8,
        vectors = const 8 * Registers::VECTORS,
        is_x87 = const offset_of!(Registers, is_x87),
        callback = const offset_of!(Slot, callback),
        enter = sym super::reentry::enter,
    )
}

#[cfg(not(target_arch = "x86_64"))]
pub use unsupported::*;

/// On other targets `require "ffi"` fails, so nothing gets this far.
#[cfg(not(target_arch = "x86_64"))]
mod unsupported {
    use super::*;

    pub fn thread_pointer() -> u64 {
        unreachable!("there is no FFI for this target")
    }

    pub fn call(_: &mut Vm, _: usize, _: &Plan, _: &mut Registers, _: &[u64]) -> Result<()> {
        unreachable!("there is no FFI for this target")
    }

    pub unsafe fn jump(_: &mut Vm, _: Throw) -> ! {
        unreachable!("there is no FFI for this target")
    }

    pub unsafe extern "C" fn scalar_callback_entry() {
        unreachable!("there is no FFI for this target")
    }

    pub unsafe extern "C" fn callback_entry() {
        const _: unsafe extern "C" fn(Gc<Callback>, &mut Registers, *mut u8) = crate::native::reentry::enter;
        unreachable!("there is no FFI for this target")
    }
}

//! The assembly of each [`Stub`], whose documentation says what it does.

use std::arch::naked_asm;

use gibbous_vm::observation::sample_from_optimized;
use gibbous_vm::optimized::{Departure, call_builtin_from_optimized};

use crate::layout;
use crate::masm::{Register, Stub};

/// Where `xmm0` is among the saved registers.
const SAVED_FLOATS: usize = 8 * Register::float(0).index();

pub fn address(stub: Stub) -> usize {
    let function: extern "C" fn() = match stub {
        Stub::Interpret => interpret,
        Stub::ResumeCall => resume_call,
        Stub::Exit => exit,
        Stub::ResumeExit => resume_exit,
        Stub::CallNative => call_native,
        Stub::CallBuiltin => call_builtin,
        Stub::Sample => sample,
    };
    function as usize
}

#[unsafe(naked)]
extern "C" fn interpret() {
    naked_asm!("pop qword ptr [rbx - 8]", "mov eax, {call}", "jmp qword ptr [rsp]", call = const Departure::Call as u32)
}

#[unsafe(naked)]
extern "C" fn resume_call() {
    naked_asm!("push rdx", "ret")
}

#[unsafe(naked)]
extern "C" fn exit() {
    naked_asm!(
        "lea rax, [r15 + {saved}]",
        "mov [rax + 16], rdx",
        "mov [rax + 40], rbp",
        "mov [rax + 48], rsi",
        "mov [rax + 56], rdi",
        ".irp n, 8, 9, 10, 11, 12, 13",
        "mov [rax + 8 * \\n], r\\n",
        ".endr",
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14",
        "movsd [rax + {floats} + 8 * \\n], xmm\\n",
        ".endr",
        "pop rdx",
        "mov eax, {exit}",
        "jmp qword ptr [rsp]",
        saved = const layout::VM_SAVED_REGISTERS,
        floats = const SAVED_FLOATS,
        exit = const Departure::Exit as u32,
    )
}

#[unsafe(naked)]
extern "C" fn resume_exit() {
    naked_asm!(
        "push rdx",
        "lea rax, [r15 + {saved}]",
        "mov rdx, [rax + 16]",
        "mov rbp, [rax + 40]",
        "mov rsi, [rax + 48]",
        "mov rdi, [rax + 56]",
        ".irp n, 8, 9, 10, 11, 12, 13",
        "mov r\\n, [rax + 8 * \\n]",
        ".endr",
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14",
        "movsd xmm\\n, [rax + {floats} + 8 * \\n]",
        ".endr",
        "ret",
        saved = const layout::VM_SAVED_REGISTERS,
        floats = const SAVED_FLOATS,
    )
}

macro_rules! native_entry {
    ($name:ident, $call:literal, $($callee:tt)+) => {
        #[unsafe(naked)]
        extern "C" fn $name() {
            naked_asm!(
                "pop qword ptr [rbx - 8]",
                "mov rdi, r15",
                "mov rsi, rbx",
                "xchg rdx, rcx",
                "mov r8, r14",
                $call,
                "mov rcx, rax",
                "mov rax, [r15 + {current}]",
                "mov rbx, [rax + {base}]",
                "mov r14, [rax + {spill}]",
                "test rcx, rcx",
                "js 2f",
                "push qword ptr [r15 + {return_address}]",
                "ret",
                "2:",
                "not rcx",
                "sub rcx, 1",
                "jb 3f",
                // On another thread the return address is not the one predicted, but a jump to it may be.
                "jmp qword ptr [r15 + {return_address}]",
                "3:",
                "mov eax, {pending}",
                "jmp qword ptr [rsp]",
                call = $($callee)+,
                current = const layout::VM_CURRENT,
                base = const layout::THREAD_BASE,
                spill = const layout::THREAD_SPILL,
                return_address = const layout::VM_HELPER_PAYLOAD,
                pending = const Departure::Pending as u32,
            )
        }
    };
}

native_entry!(call_native, "call qword ptr [r15 + {call}]", const layout::VM_NATIVE_ENTRY);
native_entry!(call_builtin, "call {call}", sym call_builtin_from_optimized);

#[unsafe(naked)]
extern "C" fn sample() {
    naked_asm!(
        ".irp r, rbp, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11",
        "push \\r",
        ".endr",
        "mov rbp, rsp",
        "and rsp, -16",
        "sub rsp, 256",
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15",
        "movaps [rsp + 16 * \\n], xmm\\n",
        ".endr",
        "mov rdi, r15",
        "mov rsi, rbx",
        "mov rdx, [rbp + 80]",
        "call {sample}",
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15",
        "movaps xmm\\n, [rsp + 16 * \\n]",
        ".endr",
        "mov rsp, rbp",
        ".irp r, r11, r10, r9, r8, rdi, rsi, rdx, rcx, rax, rbp",
        "pop \\r",
        ".endr",
        "ret",
        sample = sym sample_from_optimized,
    )
}

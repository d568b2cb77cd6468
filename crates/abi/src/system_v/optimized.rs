//! Entering optimized code.
//!
//! It runs on its caller's own native frame, and is entered and left by jumps, so the processor's return predictions
//! stay in step with Lua's calls. It keeps the VM in `r15`, the frame's base in `rbx` and the spill pointer in `r14`,
//! and passes a count in `rcx` and data in `rdx`. It preserves no register but `r15`. To leave, it puts the reason in
//! `rax` and jumps to the address on top of the native stack.

use crate::Transfer;

/// Jumps to `address`. Returns when the code departs, with the number that says why.
///
/// # Safety
/// The address is that of code which follows these conventions, and which expects this VM and these registers.
#[inline(always)]
pub unsafe fn run_optimized(address: usize, vm: *mut (), mut transfer: Transfer) -> (usize, Transfer) {
    let departure;
    // SAFETY: see above. The two registers that cannot be declared as clobbered are saved.
    unsafe {
        std::arch::asm!(
            "push rbx",
            "push rbp",
            "mov rbx, rsi",
            "lea rsi, [rip + 2f]",
            // The second copy keeps the stack aligned.
            "push rsi",
            "push rsi",
            "jmp rax",
            "2:",
            "add rsp, 16",
            "mov rsi, rbx",
            "pop rbp",
            "pop rbx",
            inout("rax") address => departure,
            inout("rsi") transfer.base,
            inout("rcx") transfer.count,
            inout("rdx") transfer.data,
            inout("r14") transfer.spill,
            in("r15") vm,
            out("r12") _,
            out("r13") _,
            clobber_abi("C"),
        );
    }
    (departure, transfer)
}

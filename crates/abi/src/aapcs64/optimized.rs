//! Entering optimized code.
//!
//! It runs on its caller's own native frame, and is entered and left by jumps, so the processor's return predictions
//! stay in step with Lua's calls. It keeps the VM in `x28`, the frame's base in `x27` and the spill pointer in `x26`,
//! and passes a count in `x10` and data in `x11`. It preserves no register but `x28`. To leave, it puts the reason in
//! `x9` and jumps to the address on top of the native stack.

use crate::Transfer;

/// Jumps to `address`. Returns when the code departs, with the number that says why.
///
/// # Safety
/// The address is that of code which follows these conventions, and which expects this VM and these registers.
#[inline(always)]
pub unsafe fn run_optimized(address: usize, vm: *mut (), mut transfer: Transfer) -> (usize, Transfer) {
    let departure;
    // SAFETY: see above. The two registers that cannot be declared as clobbered are saved. Of those, the frame pointer
    // is lost only when a call into C is abandoned. `clobber_abi` takes in all the vector registers.
    unsafe {
        std::arch::asm!(
            "adr x16, 2f",
            "str x16, [sp, #-32]!",
            "stp x19, x29, [sp, #16]",
            "br x9",
            "2:",
            "ldp x19, x29, [sp, #16]",
            "add sp, sp, #32",
            inout("x9") address => departure,
            inout("x10") transfer.count,
            inout("x11") transfer.data,
            out("x20") _,
            out("x21") _,
            out("x22") _,
            out("x23") _,
            out("x24") _,
            out("x25") _,
            inout("x26") transfer.spill,
            inout("x27") transfer.base,
            in("x28") vm,
            clobber_abi("C"),
        );
    }
    (departure, transfer)
}

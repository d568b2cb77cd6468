//! The assembly of each [`Stub`], whose documentation says what it does. `mod.rs` has the roles of the registers.

use std::arch::naked_asm;

use gibbous_vm::observation::sample_from_optimized;
use gibbous_vm::optimized::{Departure, call_builtin_from_optimized};

use crate::layout;
use crate::masm::{Register, Stub};

/// Where `d0` is among the saved registers.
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

/// Departs for the reason in `x9`.
macro_rules! depart {
    () => {
        "ldr x16, [sp]\nbr x16"
    };
}

/// Loads or stores pairs of registers, each at its index among the words that start at `x16`.
macro_rules! pairs {
    ($mnemonic:literal, $family:literal, $start:literal, $($first:literal $second:literal),*) => {
        concat!($($mnemonic, " ", $family, $first, ", ", $family, $second, ", [x16, #", $start, " + 8 * ", $first, "]\n"),*)
    };
}

/// All that may hold a value or be scratch, and that a C function may change.
macro_rules! volatile_registers {
    ($mnemonic:literal) => {
        concat!(
            pairs!($mnemonic, "x", "0", 0 1, 2 3, 4 5, 6 7, 8 9, 10 11, 12 13, 14 15),
            pairs!($mnemonic, "d", "{floats}", 0 1, 2 3, 4 5, 6 7),
            pairs!($mnemonic, "d", "{floats}", 16 17, 18 19, 20 21, 22 23, 24 25, 26 27, 28 29, 30 31),
        )
    };
}

/// The others that may hold a value.
macro_rules! preserved_registers {
    ($pair:literal, $single:literal) => {
        concat!(
            pairs!($pair, "x", "0", 19 20, 21 22, 23 24),
            concat!($single, " x25, [x16, #8 * 25]\n"),
            pairs!($pair, "d", "{floats}", 8 9, 10 11, 12 13, 14 15),
        )
    };
}

#[unsafe(naked)]
extern "C" fn interpret() {
    naked_asm!("stur x30, [x27, #-8]", "mov x9, #{call}", depart!(), call = const Departure::Call as u32)
}

#[unsafe(naked)]
extern "C" fn resume_call() {
    naked_asm!("ret x11")
}

#[unsafe(naked)]
extern "C" fn exit() {
    naked_asm!(
        "add x16, x28, #{saved}",
        volatile_registers!("stp"),
        preserved_registers!("stp", "str"),
        "mov x11, x30",
        "mov x9, #{exit}",
        depart!(),
        saved = const layout::VM_SAVED_REGISTERS,
        floats = const SAVED_FLOATS,
        exit = const Departure::Exit as u32,
    )
}

#[unsafe(naked)]
extern "C" fn resume_exit() {
    naked_asm!(
        "mov x30, x11",
        "add x16, x28, #{saved}",
        volatile_registers!("ldp"),
        preserved_registers!("ldp", "ldr"),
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
                "stur x30, [x27, #-8]",
                "mov x0, x28",
                "mov x1, x27",
                "mov x2, x10",
                "mov x3, x11",
                "mov x4, x26",
                $call,
                "ldr x9, [x28, #{current}]",
                "ldr x30, [x28, #{return_address}]",
                "ldr x27, [x9, #{base}]",
                "ldr x26, [x9, #{spill}]",
                "tbnz x0, #63, 2f",
                "mov x10, x0",
                "ret",
                "2:",
                "mvn x0, x0",
                "subs x10, x0, #1",
                "b.lo 3f",
                // On another thread the return address is not the one predicted, but a jump to it may be.
                "br x30",
                "3:",
                "mov x9, #{pending}",
                depart!(),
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

native_entry!(call_native, "ldr x9, [x28, #{call}]\nblr x9", const layout::VM_NATIVE_ENTRY);
native_entry!(call_builtin, "bl {call}", sym call_builtin_from_optimized);

/// The registers are laid out on the native stack as an exit lays them out in the VM.
#[unsafe(naked)]
extern "C" fn sample() {
    naked_asm!(
        "sub sp, sp, #{size}",
        "mov x16, sp",
        volatile_registers!("stp"),
        "str x30, [sp, #8 * 30]",
        "mov x0, x28",
        "mov x1, x27",
        "mov x2, x30",
        "bl {sample}",
        "mov x16, sp",
        volatile_registers!("ldp"),
        "ldr x30, [sp, #8 * 30]",
        "add sp, sp, #{size}",
        "ret",
        size = const 8 * Register::COUNT,
        floats = const SAVED_FLOATS,
        sample = sym sample_from_optimized,
    )
}

//! Addresses that C code can call, for functions that are made at run time.
//!
//! A callback's thunk puts the address of its [`ThunkSlot`](crate::ThunkSlot) in `x17`, which carries no argument, and
//! jumps to the slot's entry. The entries are macros because assembly can name only a function that is known where it
//! is written.

use crate::THUNK_SIZE;

/// The machine code of a thunk whose slot is `distance` bytes further on: a multiple of 4, and less than 1 MB.
pub fn thunk(distance: usize) -> [u8; THUNK_SIZE] {
    // `adr x17, distance`, `ldr x16, [x17]` and `br x16`, padded with a trap.
    let instructions = [0x1000_0011 | (distance as u32 / 4) << 5, 0xf940_0230, 0xd61f_0200, 0].map(u32::to_le_bytes);
    std::array::from_fn(|index| instructions.as_flattened()[index])
}

/// Makes `count` thunks part of the program, one for each slot of the static `slots`. Gives the address of the first.
#[macro_export]
macro_rules! callback_thunks {
    ($count:expr, $slots:path) => {{
        #[unsafe(naked)]
        unsafe extern "C" fn thunks() {
            std::arch::naked_asm!(
                ".balign {size}",
                ".set .Lslot_offset, 0",
                ".rept {count}",
                "adrp x17, {slots} + .Lslot_offset",
                "add x17, x17, :lo12:{slots} + .Lslot_offset",
                "ldr x16, [x17]",
                "br x16",
                ".set .Lslot_offset, .Lslot_offset + {size}",
                ".endr",
                count = const $count,
                size = const $crate::THUNK_SIZE,
                slots = sym $slots,
            )
        }
        (thunks as *const () as usize).next_multiple_of($crate::THUNK_SIZE)
    }};
}

/// Makes `count` functions of one argument part of the program, [`THUNK_SIZE`] bytes apart. Each calls `target` with
/// that argument and an address inside itself. Gives the address of the first.
#[macro_export]
macro_rules! numbered_thunks {
    ($count:expr, $target:path) => {{
        #[unsafe(naked)]
        unsafe extern "C" fn thunks() {
            std::arch::naked_asm!(
                ".rept {count}",
                ".balign {size}",
                "adr x1, .",
                "b {target}",
                ".endr",
                count = const $count,
                size = const $crate::THUNK_SIZE,
                target = sym $target,
            )
        }
        (thunks as *const () as usize).next_multiple_of($crate::THUNK_SIZE)
    }};
}

/// A function's assembly, inside a frame of `size` bytes that the unwinder can pass. The first 16 link the frames.
#[doc(hidden)]
#[macro_export]
macro_rules! framed_asm {
    ($size:expr; $($line:literal,)* ; $($operands:tt)*) => {
        std::arch::naked_asm!(
            ".cfi_startproc",
            "stp x29, x30, [sp, #-{frame}]!",
            ".cfi_def_cfa_offset {frame}",
            ".cfi_offset x29, -{frame}",
            ".cfi_offset x30, 8 - {frame}",
            "mov x29, sp",
            $($line,)*
            "ldp x29, x30, [sp], #{frame}",
            ".cfi_def_cfa_offset 0",
            ".cfi_restore x29",
            ".cfi_restore x30",
            "ret",
            ".cfi_endproc",
            frame = const $size,
            $($operands)*
        )
    };
}

/// Defines an entry for any signature. It calls `enter(callback, registers, stack)`, with the arguments in those
/// [`Registers`](crate::Registers) and from that address on, and returns what is then in the registers.
#[macro_export]
macro_rules! callback_entry {
    ($(#[$attribute:meta])* $visibility:vis $name:ident => $enter:path) => {
        $(#[$attribute])*
        #[unsafe(naked)]
        $visibility unsafe extern "C" fn $name() {
            $crate::framed_asm!(16 + size_of::<$crate::Registers>().next_multiple_of(16);
                "stp x0, x1, [sp, #16]",
                "stp x2, x3, [sp, #32]",
                "stp x4, x5, [sp, #48]",
                "stp x6, x7, [sp, #64]",
                "stp x8, xzr, [sp, #80]",
                "stp q0, q1, [sp, #{vectors}]",
                "stp q2, q3, [sp, #{vectors} + 32]",
                "stp q4, q5, [sp, #{vectors} + 64]",
                "stp q6, q7, [sp, #{vectors} + 96]",
                "str xzr, [sp, #{is_special}]",
                "ldr x0, [x17, #{callback}]",
                "add x1, sp, #16",
                "add x2, sp, #{frame}",
                "bl {enter}",
                "ldp x0, x1, [sp, #16]",
                "ldp q0, q1, [sp, #{vectors}]",
                "ldp q2, q3, [sp, #{vectors} + 32]",
                ;
                vectors = const 16 + $crate::Registers::VECTORS_OFFSET,
                is_special = const 16 + $crate::Registers::IS_SPECIAL_OFFSET,
                callback = const std::mem::offset_of!($crate::ThunkSlot<()>, callback),
                enter = sym $enter,
            )
        }
    };
}

/// Defines an entry that calls the [`ScalarEntry`](crate::ScalarEntry) which the callback has at this offset. A
/// [`ScalarResult`](crate::ScalarResult) comes back in two integer registers, so the float has to be moved.
#[macro_export]
macro_rules! scalar_callback_entry {
    ($(#[$attribute:meta])* $visibility:vis $name:ident => $offset:expr) => {
        $(#[$attribute])*
        #[unsafe(naked)]
        $visibility unsafe extern "C" fn $name() {
            $crate::framed_asm!(16;
                "ldr x5, [x17, #{callback}]",
                "ldr x16, [x5, #{entry}]",
                "blr x16",
                "fmov d0, x1",
                ;
                callback = const std::mem::offset_of!($crate::ThunkSlot<()>, callback),
                entry = const $offset,
            )
        }
    };
}

/// Exports `name`, which calls `target` and gives both parts of its [`ScalarResult`](crate::ScalarResult).
#[macro_export]
macro_rules! either_result {
    ($name:ident => $target:path) => {
        #[unsafe(naked)]
        #[unsafe(no_mangle)]
        unsafe extern "C-unwind" fn $name() {
            $crate::framed_asm!(16; "bl {target}", "fmov d0, x1", ; target = sym $target)
        }
    };
}

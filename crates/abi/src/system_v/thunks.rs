//! Addresses that C code can call, for functions that are made at run time.
//!
//! A callback's thunk puts the address of its [`ThunkSlot`](crate::ThunkSlot) in `r10`, which carries no argument, and
//! jumps to the slot's entry. The entries are macros because assembly can name only a function that is known where it
//! is written.

use crate::THUNK_SIZE;

/// The machine code of a thunk whose slot is `distance` bytes further on.
pub fn thunk(distance: usize) -> [u8; THUNK_SIZE] {
    // `lea r10, [rip + distance - 7]` and `jmp [r10]`, padded with traps.
    let [a, b, c, d] = (distance as u32 - 7).to_le_bytes();
    [0x4c, 0x8d, 0x15, a, b, c, d, 0x41, 0xff, 0x22, 0xcc, 0xcc, 0xcc, 0xcc, 0xcc, 0xcc]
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
                "lea r10, [rip + {slots} + .Lslot_offset]",
                "jmp qword ptr [r10]",
                ".skip {size} - 10, 0xcc",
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
                "lea rsi, [rip]",
                "jmp {target}",
                ".endr",
                count = const $count,
                size = const $crate::THUNK_SIZE,
                target = sym $target,
            )
        }
        (thunks as *const () as usize).next_multiple_of($crate::THUNK_SIZE)
    }};
}

/// Defines an entry for any signature. It calls `enter(callback, registers, stack)`, with the arguments in those
/// [`Registers`](crate::Registers) and from that address on, and returns what is then in the registers.
#[macro_export]
macro_rules! callback_entry {
    ($(#[$attribute:meta])* $visibility:vis $name:ident => $enter:path) => {
        $(#[$attribute])*
        #[unsafe(naked)]
        $visibility unsafe extern "C" fn $name() {
            std::arch::naked_asm!(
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
                frame = const size_of::<$crate::Registers>() | 8,
                vectors = const $crate::Registers::VECTORS_OFFSET,
                is_x87 = const $crate::Registers::IS_SPECIAL_OFFSET,
                callback = const std::mem::offset_of!($crate::ThunkSlot<()>, callback),
                enter = sym $enter,
            )
        }
    };
}

/// Defines an entry that goes on to the [`ScalarEntry`](crate::ScalarEntry) which the callback has at this offset.
#[macro_export]
macro_rules! scalar_callback_entry {
    ($(#[$attribute:meta])* $visibility:vis $name:ident => $offset:expr) => {
        $(#[$attribute])*
        #[unsafe(naked)]
        $visibility unsafe extern "C" fn $name() {
            std::arch::naked_asm!(
                "mov r9, [r10 + {callback}]",
                "jmp qword ptr [r9 + {entry}]",
                callback = const std::mem::offset_of!($crate::ThunkSlot<()>, callback),
                entry = const $offset,
            )
        }
    };
}

/// Exports `name`, which goes on to `target`. Its [`ScalarResult`](crate::ScalarResult) comes back in `rax` and `xmm0`.
#[macro_export]
macro_rules! either_result {
    ($name:ident => $target:path) => {
        #[unsafe(naked)]
        #[unsafe(no_mangle)]
        unsafe extern "C-unwind" fn $name() {
            std::arch::naked_asm!("jmp {target}", target = sym $target)
        }
    };
}

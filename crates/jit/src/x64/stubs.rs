//! The machine code that all optimized code shares.

use std::arch::naked_asm;

use gibbous_vm::optimized::{Departure, Stubs, call_builtin_from_optimized, call_from_optimized};
use gibbous_vm::table::{Layout, Shape, ShapeId};
use gibbous_vm::value::Tag;

use crate::layout::{self, NIL_SLOT};

pub fn stubs() -> Stubs {
    let address = |stub: extern "C" fn()| stub as usize;
    Stubs { interpret: address(interpret), resume_call: address(resume_call), resume_exit: address(resume_exit) }
}

#[unsafe(naked)]
extern "C" fn interpret() {
    naked_asm!("pop qword ptr [rbx - 8]", "mov eax, {call}", "jmp qword ptr [rsp]", call = const Departure::Call as u32)
}

#[unsafe(naked)]
extern "C" fn resume_call() {
    naked_asm!("push rdx", "ret")
}

/// Saves every register that can hold a value, and departs. The return address tells which exit was taken.
#[unsafe(naked)]
pub extern "C" fn exit() {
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
        "movsd [rax + 128 + 8 * \\n], xmm\\n",
        ".endr",
        "pop rdx",
        "mov eax, {exit}",
        "jmp qword ptr [rsp]",
        saved = const layout::VM_SAVED_REGISTERS,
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
        "movsd xmm\\n, [rax + 128 + 8 * \\n]",
        ".endr",
        "ret",
        saved = const layout::VM_SAVED_REGISTERS,
    )
}

macro_rules! native_entry {
    ($(#[doc = $doc:literal])* $name:ident, $function:ident) => {
        $(#[doc = $doc])*
        #[unsafe(naked)]
        pub extern "C" fn $name() {
            naked_asm!(
                "pop qword ptr [rbx - 8]",
                "mov rdi, r15",
                "mov rsi, rbx",
                "xchg rdx, rcx",
                "mov r8, r14",
                "call {call}",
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
                call = sym $function,
                current = const layout::VM_CURRENT,
                base = const layout::THREAD_BASE,
                spill = const layout::THREAD_SPILL,
                return_address = const layout::VM_HELPER_PAYLOAD,
                pending = const Departure::Pending as u32,
            )
        }
    };
}

native_entry! {
    /// The entry of everything but a Lua function. `rdx` says what is called.
    call_native, call_from_optimized
}

native_entry! {
    /// The entry of a builtin.
    call_builtin, call_builtin_from_optimized
}

const _: () = assert!(size_of::<Shape>() == 16);

/// Gives in `rax` the slot that the table in `rax` has for the short string in `rcx`, or a nil slot. It changes no
/// other register.
#[unsafe(naked)]
pub extern "C" fn find_field() {
    naked_asm!(
        "push rdx",
        "push rsi",
        "mov edx, [rax + {shape}]",
        "mov esi, [rcx + {hash}]",
        "and edx, {shape_index}",
        "jnz 4f",
        // A dictionary: `rax` is its entries, and `edx` the link to follow.
        "mov edx, [rax + {capacity}]",
        "mov rax, [rax + {slots}]",
        "neg rdx",
        "or rdx, rsi",
        "mov edx, [rax + rdx * 4]",
        "2:",
        "test edx, edx",
        "jz 7f",
        "lea rsi, [rax + rdx - {entry}]",
        "mov edx, [rsi + {next}]",
        "cmp [rsi + {key}], rcx",
        "jne 2b",
        "cmp byte ptr [rsi + {key_tag}], {string}",
        "jne 2b",
        "mov rax, rsi",
        "pop rsi",
        "pop rdx",
        "ret",
        // A shaped table: `rdx` is its shape, `esi` the position in the layout's index, and `edi` the slot.
        "4:",
        "push rdi",
        "push r8",
        "shl rdx, 4",
        "add rdx, [r15 + {shapes}]",
        "5:",
        "mov r8, [rdx + {layout}]",
        "and esi, {positions} - 1",
        "movzx edi, byte ptr [r8 + rsi + {index}]",
        "dec edi",
        "cmp dil, [rdx + {count}]",
        "jae 6f",
        "mov r8, [r8 + {keys}]",
        "inc esi",
        "cmp [r8 + rdi * 8], rcx",
        "jne 5b",
        "mov rax, [rax + {slots}]",
        "shl edi, 4",
        "add rax, rdi",
        "pop r8",
        "pop rdi",
        "pop rsi",
        "pop rdx",
        "ret",
        "6:",
        "pop r8",
        "pop rdi",
        "7:",
        "mov rax, [rip + {nil}@GOTPCREL]",
        "pop rsi",
        "pop rdx",
        "ret",
        shape = const layout::SHAPE,
        hash = const layout::STRING_HASH,
        shape_index = const !ShapeId::WATCHED,
        capacity = const layout::SLOT_CAPACITY,
        slots = const layout::SLOTS,
        entry = const layout::ENTRY,
        next = const layout::SLOT_NEXT,
        key = const layout::ENTRY_KEY,
        key_tag = const layout::SLOT_KEY_TAG,
        string = const Tag::String as u8,
        shapes = const layout::VM_SHAPES,
        layout = const layout::SHAPE_LAYOUT,
        positions = const Layout::INDEX_SIZE,
        index = const layout::LAYOUT_INDEX,
        count = const layout::SHAPE_COUNT,
        keys = const layout::LAYOUT_KEYS,
        nil = sym NIL_SLOT,
    )
}

//! The machine code of the boundary, for x86-64 and the System V convention.

use super::State;
use std::arch::naked_asm;

#[repr(C)]
pub struct Outcome {
    pub value: usize,
    pub has_jumped: usize,
}

/// Calls `function(a, b, c, d)` with `*landing` naming a record of the callee-saved registers.
#[unsafe(naked)]
pub unsafe extern "C" fn call_with_landing(
    a: usize,
    b: usize,
    c: usize,
    d: usize,
    function: usize,
    landing: *mut usize,
) -> Outcome {
    naked_asm!(
        ".cfi_startproc",
        "sub rsp, 72",
        ".cfi_def_cfa_offset 80",
        "mov rax, [r9]",
        "mov [rsp], rax",
        "mov [rsp + 8], r9",
        "mov [rsp + 16], rbx",
        "mov [rsp + 24], rbp",
        "mov [rsp + 32], r12",
        "mov [rsp + 40], r13",
        "mov [rsp + 48], r14",
        "mov [rsp + 56], r15",
        "mov [r9], rsp",
        "call r8",
        "mov rcx, [rsp]",
        "mov rsi, [rsp + 8]",
        "mov [rsi], rcx",
        "xor edx, edx",
        "add rsp, 72",
        ".cfi_def_cfa_offset 8",
        "ret",
        ".cfi_endproc",
    )
}

/// Makes the call that left `landing` return `value`.
#[unsafe(naked)]
pub unsafe extern "C" fn jump(landing: usize, value: usize) -> ! {
    naked_asm!(
        "mov rsp, rdi",
        "mov rax, rsi",
        "mov rcx, [rsp]",
        "mov rsi, [rsp + 8]",
        "mov [rsi], rcx",
        "mov rbx, [rsp + 16]",
        "mov rbp, [rsp + 24]",
        "mov r12, [rsp + 32]",
        "mov r13, [rsp + 40]",
        "mov r14, [rsp + 48]",
        "mov r15, [rsp + 56]",
        "mov edx, 1",
        "add rsp, 72",
        "ret",
    )
}

/// What a `va_list` points to. Stable Rust can neither take nor make one.
#[repr(C)]
pub struct Arguments {
    integer_offset: u32,
    float_offset: u32,
    overflow: *const u64,
    registers: *const u8,
}

impl Arguments {
    /// Where the six integer registers end in the save area, and where the eight vector registers do.
    const INTEGERS_END: u32 = 48;
    const FLOATS_END: u32 = 176;

    /// The next argument, which the caller's format says is an integer or a pointer.
    pub fn word(&mut self) -> u64 {
        let offset = self.integer_offset;
        self.integer_offset = (offset + 8).min(Self::INTEGERS_END);
        self.take((offset < Self::INTEGERS_END).then_some(offset))
    }

    pub fn float(&mut self) -> f64 {
        let offset = self.float_offset;
        self.float_offset = (offset + 16).min(Self::FLOATS_END);
        f64::from_bits(self.take((offset < Self::FLOATS_END).then_some(offset)))
    }

    fn take(&mut self, register: Option<u32>) -> u64 {
        let source = register.map_or(self.overflow, |offset| self.registers.wrapping_add(offset as usize).cast());
        self.overflow = self.overflow.wrapping_add(register.is_none().into());
        // SAFETY: C code passes an argument for each conversion of its format.
        unsafe { source.read() }
    }
}

/// Exports `name(a, b, ...)`, which calls `target(a, b, arguments)`.
macro_rules! variadic {
    ($name:ident => $target:path) => {
        #[unsafe(naked)]
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name() {
            std::arch::naked_asm!(
                ".cfi_startproc",
                "sub rsp, 200",
                ".cfi_def_cfa_offset 208",
                "mov [rsp + 16], rdx",
                "mov [rsp + 24], rcx",
                "mov [rsp + 32], r8",
                "mov [rsp + 40], r9",
                ".irp n, 0, 1, 2, 3, 4, 5, 6, 7",
                "movq qword ptr [rsp + 48 + 16 * \\n], xmm\\n",
                ".endr",
                "lea rdx, [rsp + 176]",
                "mov dword ptr [rdx], 16",
                "mov dword ptr [rdx + 4], 48",
                "lea rax, [rsp + 208]",
                "mov [rdx + 8], rax",
                "mov [rdx + 16], rsp",
                "call {target}",
                "add rsp, 200",
                ".cfi_def_cfa_offset 8",
                "ret",
                ".cfi_endproc",
                target = sym $target,
            )
        }
    };
}
pub(crate) use variadic;

pub const THUNK_COUNT: usize = 512;
pub const THUNK_SIZE: usize = 16;

/// The first of a row of `lua_CFunction`s, each of which calls `thunks::run` with an address inside itself.
pub fn first_thunk() -> usize {
    #[unsafe(naked)]
    unsafe extern "C" fn row(_: State) {
        naked_asm!(
            ".rept {count}",
            ".balign {size}",
            "lea rsi, [rip]",
            "jmp {run}",
            ".endr",
            count = const THUNK_COUNT,
            size = const THUNK_SIZE,
            run = sym super::thunks::run,
        )
    }
    (row as *const () as usize).next_multiple_of(THUNK_SIZE)
}

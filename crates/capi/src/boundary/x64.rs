//! The machine code of the boundary, for x86-64 and the System V convention.

use super::State;
use super::landing::Landing;
use std::arch::naked_asm;
use std::ffi::c_int;

/// The registers that a call preserves: `rbx`, `rbp`, `r12` to `r15`, and last `rsp`.
#[repr(C)]
pub struct Registers([usize; 7]);

impl Registers {
    /// Where [`call_with_landing`] keeps the address of its landing.
    pub fn stack_pointer(&self) -> usize {
        self.0[6]
    }
}

/// How control has come back from C, and what the value is.
#[repr(usize)]
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Way {
    /// The function's result.
    Returned,
    /// What was given to [`jump`].
    Jumped,
    /// The address of an exception.
    Unwound,
}

#[repr(C)]
pub struct Outcome {
    pub value: usize,
    pub way: Way,
}

/// The unwinder's numbers for the registers in which an [`Outcome`] is returned.
pub const OUTCOME_REGISTERS: [c_int; 2] = [0, 1];
/// How far past its return address [`call_with_landing`] goes on after an exception: the length of the `xor`.
pub const CATCH_OFFSET: usize = 2;

/// Calls `function(a, b, c, d)`, having saved the registers in `landing`. Every exception stops in this frame.
#[unsafe(naked)]
pub unsafe extern "C" fn call_with_landing(
    a: usize,
    b: usize,
    c: usize,
    d: usize,
    function: usize,
    landing: *mut Landing,
) -> Outcome {
    naked_asm!(
        ".cfi_startproc",
        // 0x1b says that the address is four bytes, relative to its own place.
        ".cfi_personality 0x1b, {personality}",
        "push r9",
        ".cfi_def_cfa_offset 16",
        "mov [r9], rbx",
        "mov [r9 + 8], rbp",
        "mov [r9 + 16], r12",
        "mov [r9 + 24], r13",
        "mov [r9 + 32], r14",
        "mov [r9 + 40], r15",
        "mov [r9 + 48], rsp",
        "call r8",
        "xor edx, edx",
        "pop rcx",
        ".cfi_def_cfa_offset 8",
        "ret",
        ".cfi_endproc",
        personality = sym super::exceptions::personality,
    )
}

/// Makes the call that filled `landing` return `value`.
#[unsafe(naked)]
pub unsafe extern "C" fn jump(landing: *const Landing, value: usize) -> ! {
    naked_asm!(
        "mov rbx, [rdi]",
        "mov rbp, [rdi + 8]",
        "mov r12, [rdi + 16]",
        "mov r13, [rdi + 24]",
        "mov r14, [rdi + 32]",
        "mov r15, [rdi + 40]",
        "mov rsp, [rdi + 48]",
        "mov rax, rsi",
        "mov edx, {jumped}",
        "pop rcx",
        "ret",
        jumped = const Way::Jumped as u32,
    )
}

/// The table that `cxx.c` defines, or null in a library that is linked without it. Stable Rust has no weak symbols.
pub fn cxx_runtime() -> *const super::exceptions::Runtime {
    let table;
    // SAFETY: this loads an entry of the global offset table.
    unsafe {
        std::arch::asm!(
            ".weak liblua_cxx_runtime",
            "mov {}, [rip + liblua_cxx_runtime@GOTPCREL]",
            out(reg) table,
            options(pure, nomem, nostack, preserves_flags),
        );
    }
    table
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
        unsafe extern "C-unwind" fn $name() {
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

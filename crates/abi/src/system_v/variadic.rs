//! Functions that take `...`, and the `va_list` through which they read it.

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
    #[inline]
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
#[macro_export]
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

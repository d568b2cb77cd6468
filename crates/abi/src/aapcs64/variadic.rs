//! Functions that take `...`, and the `va_list` through which they read it.

/// A `va_list`, which is large enough to be passed by its address. Stable Rust can neither take nor make one.
#[repr(C)]
pub struct Arguments {
    stack: *const u64,
    /// Where the saved registers of each kind end.
    integers_end: *const u8,
    vectors_end: *const u8,
    /// How far from there the next one is. There is none unless that is negative.
    integer_offset: i32,
    vector_offset: i32,
}

impl Arguments {
    /// The next argument, which the caller's format says is an integer or a pointer.
    #[inline]
    pub fn word(&mut self) -> u64 {
        let offset = self.integer_offset;
        self.integer_offset = (offset + 8).min(0);
        self.take(self.integers_end, offset)
    }

    pub fn float(&mut self) -> f64 {
        let offset = self.vector_offset;
        self.vector_offset = (offset + 16).min(0);
        f64::from_bits(self.take(self.vectors_end, offset))
    }

    fn take(&mut self, end: *const u8, offset: i32) -> u64 {
        let source = if offset < 0 { end.wrapping_offset(offset as isize).cast() } else { self.stack };
        self.stack = self.stack.wrapping_add((offset >= 0).into());
        // SAFETY: C code passes an argument for each conversion of its format.
        unsafe { source.read() }
    }
}

/// Exports `name(a, b, ...)`, which calls `target(a, b, arguments)`.
///
/// Its frame has the list at 16, six integer registers from 48, and eight vector registers from 96 to its end.
#[macro_export]
macro_rules! variadic {
    ($name:ident => $target:path) => {
        #[unsafe(naked)]
        #[unsafe(no_mangle)]
        unsafe extern "C-unwind" fn $name() {
            $crate::framed_asm!(224;
                "stp x2, x3, [sp, #48]",
                "stp x4, x5, [sp, #64]",
                "stp x6, x7, [sp, #80]",
                "stp q0, q1, [sp, #96]",
                "stp q2, q3, [sp, #128]",
                "stp q4, q5, [sp, #160]",
                "stp q6, q7, [sp, #192]",
                "add x9, sp, #{frame}",
                "add x10, sp, #96",
                "stp x9, x10, [sp, #16]",
                "str x9, [sp, #32]",
                "mov w9, #-48",
                "mov w10, #-128",
                "stp w9, w10, [sp, #40]",
                "add x2, sp, #16",
                "bl {target}",
                ;
                target = sym $target,
            )
        }
    };
}

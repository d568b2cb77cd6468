//! How a call to a C function passes its operands, and the frame that it has if it may call back.

use gibbous_ffi::native::{Passing, Register};

/// Where an eightbyte goes.
#[derive(Clone, Copy)]
pub enum CArgument {
    Register(Register),
    /// At this offset from the native stack pointer.
    Stack(usize),
}

pub struct CCall {
    pub arguments: Vec<CArgument>,
    pub result: Passing,
    pub stack_bytes: usize,
    pub vector_count: u8,
    pub frame: Option<CFrame>,
}

pub struct CFrame {
    pub slot: usize,
    /// How many values are in it.
    pub values: usize,
    /// How many nested calls to count while it runs.
    pub nesting: usize,
    /// The builtin whose frame it is.
    pub method: u64,
    /// The type of the result.
    pub result: u32,
}

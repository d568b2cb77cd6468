//! How a call to a C function passes its operands, and the frame that it has if it may call back.

use gibbous_abi::Register;

/// Where an operand goes. It is an argument, or up to 8 bytes of one.
#[derive(Clone, Copy)]
pub enum CArgument {
    Register(Register),
    /// At this offset from the native stack pointer.
    Stack(usize),
}

pub struct CCall {
    pub arguments: Vec<CArgument>,
    /// The registers of the result's first and second words.
    pub results: [Option<Register>; 2],
    /// The result is written to memory, whose address is one of the arguments.
    pub returns_in_memory: bool,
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

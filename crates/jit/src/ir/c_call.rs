//! How a call to a C function passes its operands, and the frame that it has if it may call back.

use gibbous_abi::{Piece, Register, Word};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CResult {
    /// Its first and second words are in these registers, if it has so many.
    Words([Option<Register>; 2]),
    /// It is in more registers, or in parts of them. The call puts it together in the VM's buffer.
    Gathered,
    /// The callee writes it to memory, whose address is one of the arguments.
    Memory,
}

pub struct CCall {
    /// Where each operand goes. It is an argument, or up to 8 bytes of one.
    pub arguments: Vec<Word>,
    /// Where the address of each argument that is copied goes, and the copy's offset from the native stack pointer.
    pub copies: Vec<(Word, usize)>,
    pub result: CResult,
    /// What of the result is in registers.
    pub result_pieces: Vec<Piece>,
    /// Those of the copies too.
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

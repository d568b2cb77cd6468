//! What a compiled Lua function is, independent of any heap: the dialects, their instructions, prototypes and binary
//! chunks, and the rules of Lua's numbers that the compiler, the interpreter and the JIT share.
//!
//! This crate is a part of Gibbous, and makes no promise of stability. Hosts use the `gibbous` crate or the C API.

#![deny(unsafe_code)]

pub mod chunk;
mod definitions;
pub mod dialect;
pub mod flow;
mod host;
mod instruction;
mod lines;
mod listing;
mod messages;
pub mod names;
pub mod number;
mod opcode;
pub mod operation;
pub mod probes;
mod prototype;
mod text;

pub use definitions::Definitions;
pub use dialect::Dialect;
pub use host::{Host, Unlimited};
pub use instruction::Instruction;
pub use lines::{LineTable, LineTableBuilder};
pub use listing::listing;
pub use messages::{chunk_id, until_zero};
pub use opcode::OpCode;
pub(crate) use opcode::Operand;
pub use prototype::{
    Constant, GENERIC_LOOP_STATE, HIDDEN_LOCAL, LocalVariable, MAX_SHORT_STRING_LENGTH, NUMERIC_LOOP_STATE, Prototype,
    UpvalueDescriptor, trim,
};
pub use text::Text;

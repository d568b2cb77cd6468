//! Binary chunks, as each dialect's `string.dump` and `luac` write them on a little-endian 64-bit machine.
//!
//! A chunk is a header, the main function's number of upvalues, and the main function with the others nested in it.
//! Counts are written most significant group first, seven bits a byte.
//!
//! | | Lua 5.4 | Lua 5.5 |
//! |---|---|---|
//! | The high bit of a count's byte | Marks the last byte | Marks all the others |
//! | An integer constant | Eight bytes | A count, with the sign in its lowest bit |
//! | A string | Its length plus one, and its bytes | The same and a zero; or 0, and the number of an earlier string |
//! | No string | 0 | 0, 0 |
//! | A function's source | Comes first, and only if it is not the enclosing one's | Comes after the children |
//! | Instructions | Packed | Aligned to four bytes, and with some other opcodes |
//! | Anchors of lines | Two counts | Aligned, and four bytes each |
//!
//! Lua 5.1 has a format of Gibbous's own: Lua 5.4's, with another header and with constants that are C data. It starts
//! as LuaJIT's does, but with one of the versions that LuaJIT sets aside for others, and then a revision. LuaJIT's own
//! chunks are [translated](luajit) as they are read.

mod luajit;
mod reader;
mod verifier;
mod writer;

pub use reader::{Reader, read};
pub use verifier::{Flaw, verify};
pub use writer::{room_to_write, write};

use crate::dialect::ChunkFormat;
use crate::{Instruction, OpCode};

/// The first bytes of PUC Lua's chunks. The very first starts every binary chunk, and no Lua source.
pub const SIGNATURE: &[u8] = b"\x1bLua";

/// LuaJIT's two complaints. Programs that keep chunks look for the first, to know that they must compile again.
const INCOMPATIBLE: &str = "cannot load incompatible bytecode";
pub const MALFORMED: &str = "cannot load malformed bytecode";

impl ChunkFormat {
    fn signature(self) -> &'static [u8] {
        if self == ChunkFormat::Lua51 { b"\x1bLJ" } else { SIGNATURE }
    }

    /// The byte after the signature.
    fn version(self) -> u8 {
        match self {
            ChunkFormat::Lua54 => 0x54,
            ChunkFormat::Lua55 => 0x55,
            ChunkFormat::Lua51 => 0xc7,
        }
    }

    /// The header's other fields, each with the complaint that a different value earns.
    fn header(self) -> &'static [(&'static [u8], &'static str)] {
        const FORMAT: (&[u8], &str) = (&[0], "format mismatch");
        const LINE_ENDINGS: (&[u8], &str) = (b"\x19\x93\r\n\x1a\n", "corrupted chunk");
        const LUA_54: &[(&[u8], &str)] = &[
            FORMAT,
            LINE_ENDINGS,
            (&[4], "Instruction size mismatch"),
            (&[8], "lua_Integer size mismatch"),
            (&[8], "lua_Number size mismatch"),
            (&0x5678i64.to_le_bytes(), "integer format mismatch"),
            (&370.5f64.to_le_bytes(), "float format mismatch"),
        ];
        const LUA_55: &[(&[u8], &str)] = &[
            FORMAT,
            LINE_ENDINGS,
            (&[4], "int size mismatch"),
            (&(-0x5678i32).to_le_bytes(), "int format mismatch"),
            (&[4], "instruction size mismatch"),
            (&0x1234_5678u32.to_le_bytes(), "instruction format mismatch"),
            (&[8], "Lua integer size mismatch"),
            (&(-0x5678i64).to_le_bytes(), "Lua integer format mismatch"),
            (&[8], "Lua number size mismatch"),
            (&(-370.5f64).to_le_bytes(), "Lua number format mismatch"),
        ];
        match self {
            ChunkFormat::Lua54 => LUA_54,
            ChunkFormat::Lua55 => LUA_55,
            ChunkFormat::Lua51 => &[(&[1], INCOMPATIBLE)],
        }
    }

    /// The high bit of a count's last byte. Its other bytes have the opposite.
    #[inline]
    fn last_byte_mark(self) -> u8 {
        match self {
            ChunkFormat::Lua54 | ChunkFormat::Lua51 => 0x80,
            ChunkFormat::Lua55 => 0,
        }
    }
}

/// Lua 5.5 gives each of these opcodes the number of its partner, so one exchange serves both to read and to write.
fn exchange_opcode(instruction: Instruction) -> Instruction {
    use OpCode::*;
    match OpCode::from_raw(instruction.raw_opcode()) {
        Some(ShlI) => instruction.with_opcode(ShrI),
        Some(ShrI) => instruction.with_opcode(ShlI),
        Some(VarargPrep) => instruction.with_opcode(GetVarg),
        Some(GetVarg) => instruction.with_opcode(VarargPrep),
        Some(ExtraArg) => instruction.with_opcode(ErrNNil),
        Some(ErrNNil) => instruction.with_opcode(ExtraArg),
        _ => instruction,
    }
}

/// Lua 5.5 also leaves out two operands that can have only one value.
fn from_lua_55(stored: Instruction, parameter_count: u8) -> Instruction {
    let instruction = exchange_opcode(stored);
    match instruction.opcode() {
        OpCode::SelfOp => instruction.with_k(true),
        OpCode::VarargPrep => instruction.with_a(parameter_count),
        _ => instruction,
    }
}

fn to_lua_55(instruction: Instruction) -> Instruction {
    exchange_opcode(match instruction.opcode() {
        OpCode::SelfOp => instruction.with_k(false),
        OpCode::VarargPrep => instruction.with_a(0),
        _ => instruction,
    })
}

/// The byte that says what becomes of a function's extra arguments. Lua 5.4 has only the first bit.
mod flags {
    pub const HIDDEN_ARGUMENTS: u8 = 1;
    pub const VARARG_TABLE: u8 = 2;
}

/// The byte before each constant.
mod tag {
    pub const NIL: u8 = 0x00;
    pub const FALSE: u8 = 0x01;
    pub const TRUE: u8 = 0x11;
    pub const INTEGER: u8 = 0x03;
    pub const FLOAT: u8 = 0x13;
    pub const SHORT_STRING: u8 = 0x04;
    pub const LONG_STRING: u8 = 0x14;
    pub const SIGNED: u8 = 0x0a;
    pub const UNSIGNED: u8 = 0x1a;
    pub const IMAGINARY: u8 = 0x2a;
}

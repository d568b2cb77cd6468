//! Lua 5.4's binary chunk format, as `string.dump` and `luac` write it on a little-endian 64-bit machine.
//!
//! A chunk is a header, the main function's number of upvalues, and the main function with the others nested in it.
//! Counts are written most significant group first, seven bits a byte, with the high bit marking the last byte.

mod reader;
mod verifier;
mod writer;

pub use reader::{Reader, read};
pub use verifier::{Flaw, verify};
pub use writer::{room_to_write, write};

/// The first bytes of every binary chunk. The very first cannot start Lua source.
pub const SIGNATURE: &[u8] = b"\x1bLua";

/// The header's fields, each with the complaint that a different value earns.
const HEADER: [(&[u8], &str); 9] = [
    (SIGNATURE, "not a binary chunk"),
    (&[0x54], "version mismatch"),
    (&[0], "format mismatch"),
    (b"\x19\x93\r\n\x1a\n", "corrupted chunk"),
    (&[4], "Instruction size mismatch"),
    (&[8], "lua_Integer size mismatch"),
    (&[8], "lua_Number size mismatch"),
    (&0x5678i64.to_le_bytes(), "integer format mismatch"),
    (&370.5f64.to_le_bytes(), "float format mismatch"),
];

/// The byte before each constant.
mod tag {
    pub const NIL: u8 = 0x00;
    pub const FALSE: u8 = 0x01;
    pub const TRUE: u8 = 0x11;
    pub const INTEGER: u8 = 0x03;
    pub const FLOAT: u8 = 0x13;
    pub const SHORT_STRING: u8 = 0x04;
    pub const LONG_STRING: u8 = 0x14;
}

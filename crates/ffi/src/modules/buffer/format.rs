//! The serialization format. A value is a tag, and then what the tag says. Numbers are little-endian.
//!
//! Tags, counts and indices are all written as *counts*: one byte below 0xe0; two bytes below 0x1fe0, of which the first
//! is 0xe0 plus the high bits of what is above 0xe0; or else 0xff and four bytes. So `{ 1, x = "hi" }` is
//!
//! ```text
//! 0d  02  01  07 00 00 00 00 00 00 f0 3f  21 78  22 68 69
//! ```
//!
//! a table with a list from 1 and with pairs; the list ends before key 2; there is one pair; the number 1; "x"; "hi".

pub const NIL: u32 = 0x00;
pub const FALSE: u32 = 0x01;
pub const TRUE: u32 = 0x02;
/// Light userdata of no, four and eight bytes.
pub const NULL: u32 = 0x03;
pub const SHORT_POINTER: u32 = 0x04;
pub const POINTER: u32 = 0x05;
/// It is read, and never written.
pub const INTEGER: u32 = 0x06;
pub const DOUBLE: u32 = 0x07;
/// Plus any of the next three, but only one kind of list.
pub const TABLE: u32 = 0x08;
pub const WITH_PAIRS: u32 = 1;
pub const WITH_LIST_FROM_ZERO: u32 = 2;
pub const WITH_LIST_FROM_ONE: u32 = 4;
/// An index in the dictionary of metatables, and then a table.
pub const METATABLE: u32 = 0x0e;
/// An index in the dictionary of strings.
pub const KNOWN_STRING: u32 = 0x0f;
pub const SIGNED: u32 = 0x10;
pub const UNSIGNED: u32 = 0x11;
pub const COMPLEX: u32 = 0x12;
/// Plus the length.
pub const STRING: u32 = 0x20;

/// The least counts that take two bytes and five.
pub const TWO_BYTES: u32 = 0xe0;
pub const FIVE_BYTES: u32 = 0x1fe0;

/// How many tables may be inside each other.
pub const DEEPEST: usize = 100;
pub const TOO_DEEP: &str = "too deep to serialize";

//! The strings of one byte. They lie in read-only memory that all states share, with every flag that a state would set.

use super::Str;
use crate::heap::{Gc, Header, Kind};

#[repr(transparent)]
struct Characters([Str; 256]);

// SAFETY: nothing writes to them, or to the bytes that they point at.
unsafe impl Sync for Characters {}

/// Each is followed by zeros, as `tiny.rs` needs.
static BYTES: [[u8; 8]; 256] = {
    let (mut bytes, mut byte) = ([[0; 8]; 256], 0);
    while byte < 256 {
        bytes[byte][0] = byte as u8;
        byte += 1;
    }
    bytes
};

static CHARACTERS: Characters = {
    const fn string(byte: usize) -> Str {
        // An odd multiplier keeps neighbouring bytes apart in the low bits, which are those that tables use.
        let hash = (byte as u32).wrapping_mul(0x9e37_79b1);
        Str { header: Header::permanent(Kind::String, Str::WATCHED_KEY), hash, length: 1, data: BYTES[byte].as_ptr() }
    }
    let (mut strings, mut byte) = ([const { string(0) }; 256], 1);
    while byte < 256 {
        strings[byte] = string(byte);
        byte += 1;
    }
    Characters(strings)
};

/// The string of one byte. They follow each other in the order of their bytes, which optimized code relies on.
#[inline(always)]
pub fn character(byte: u8) -> Gc<Str> {
    // SAFETY: it is a static, which starts with a string and is never written.
    unsafe { Gc::from_address(&raw const CHARACTERS.0[usize::from(byte)] as usize) }
}

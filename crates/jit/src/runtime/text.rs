//! Cutting strings and writing text, for the helpers of `string` and `string.buffer`.

use gibbous_vm::heap::Gc;
use gibbous_vm::string::{Str, copy_text};

/// The bytes that `string.sub` gives.
#[inline(always)]
pub(super) fn substring<'a>(string: Gc<Str>, first: i64, last: i64) -> &'a [u8] {
    let length = string.length as i64;
    let start = if first < 0 { length.saturating_add(first).max(0) } else { (first - 1).max(0) };
    let end = if last < 0 { length.saturating_add(last) + 1 } else { last.min(length) };
    if start < end { &string.bytes()[start as usize..end as usize] } else { &[] }
}

/// Writes into the room that optimized code has made in a buffer, and gives where the next byte goes.
#[inline(always)]
pub(super) fn write_text(target: *mut u8, text: &[u8]) -> u64 {
    // SAFETY: the code has made room for the longest that the text can be.
    unsafe { copy_text(target, text) };
    target as u64 + text.len() as u64
}

/// So many bytes of a buffer's free space.
#[inline(always)]
pub(super) fn room<'a>(target: *mut u8, size: usize) -> &'a mut [u8] {
    // SAFETY: the code has made that much room.
    unsafe { std::slice::from_raw_parts_mut(target, size) }
}

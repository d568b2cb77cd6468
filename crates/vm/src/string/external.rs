//! Strings whose bytes belong to the host, which is told when they are no longer needed.
//!
//! A long string points at the host's buffer, and the buffer is freed with it. A short one has to be interned, so it is
//! a copy, and may well be a string that never dies. Its buffer is kept while it lives, but only until it gets another:
//! a host that pushes `"ok"` a million times must not leave a million buffers waiting.

use std::ffi::c_void;

use super::{LONGEST_SHORT, Str, Strings};
use crate::error::Result;
use crate::heap::{AllocFunction, Gc, Kind};

/// The host's bytes. Dropping this gives them back.
pub struct ExternalBuffer {
    bytes: *const u8,
    length: usize,
    /// None if the bytes last as long as the state.
    free: Option<AllocFunction>,
    data: *mut c_void,
}

impl ExternalBuffer {
    /// # Safety
    /// There are `length` bytes and a zero, which stay as they are until `free` is called with `data` to free them.
    pub unsafe fn new(bytes: *const u8, length: usize, free: Option<AllocFunction>, data: *mut c_void) -> Self {
        ExternalBuffer { bytes, length, free, data }
    }

    /// How many bytes dropping it frees, if it does anything.
    pub(crate) fn owned_bytes(&self) -> Option<usize> {
        self.free.map(|_| self.length)
    }
}

impl Drop for ExternalBuffer {
    fn drop(&mut self) {
        if let Some(free) = self.free {
            // SAFETY: see `new`.
            unsafe { free(self.data, self.bytes.cast_mut().cast(), self.length + 1, 0) };
        }
    }
}

impl Strings<'_> {
    /// The caller must keep the buffer for as long as the string lives.
    pub(crate) fn new_external_string(&mut self, buffer: &ExternalBuffer) -> Result<Gc<Str>> {
        let (data, length, hash) = (buffer.bytes, buffer.length, self.table.seed);
        if length <= LONGEST_SHORT {
            // SAFETY: see `ExternalBuffer::new`.
            return self.new_string(unsafe { std::slice::from_raw_parts(data, length) });
        }
        let mut string = self.heap.create(Kind::String, 0, |header| Str { header, hash, length, data })?;
        string.header.flags |= Str::LONG;
        Ok(string)
    }
}

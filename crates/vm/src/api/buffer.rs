//! Building a string piece by piece. A buffer borrows nothing, so it lasts across calls of Lua code; its memory comes
//! from Rust's allocator, and counts against the state's limit while it is large.

use super::{Call, Str};
use crate::error::{Result, Throw};
use crate::heap::Charge;
use std::cell::Cell;

/// Buffers up to this size are kept for reuse, and are not counted.
const SMALL: usize = 16 << 10;

/// What a state's buffers share.
#[derive(Default)]
pub(super) struct Pool {
    spare: Cell<Vec<u8>>,
}

pub struct Buffer {
    bytes: Vec<u8>,
    charge: Option<Charge>,
}

impl Buffer {
    #[inline]
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn bytes_mut(&mut self) -> &mut [u8] {
        &mut self.bytes
    }

    pub fn truncate(&mut self, length: usize) {
        self.bytes.truncate(length);
    }

    #[inline]
    pub fn push(&mut self, call: &Call, byte: u8) -> Result<()> {
        self.reserve(call, 1).map(|()| self.bytes.push(byte))
    }

    #[inline(always)]
    pub fn extend(&mut self, call: &Call, bytes: &[u8]) -> Result<()> {
        match *bytes {
            [] => Ok(()),
            [byte] => self.push(call, byte),
            _ => self.reserve(call, bytes.len()).map(|()| self.bytes.extend_from_slice(bytes)),
        }
    }

    /// Appends `count` copies of `byte`.
    #[inline]
    pub fn fill(&mut self, call: &Call, byte: u8, count: usize) -> Result<()> {
        self.reserve(call, count).map(|()| self.bytes.resize(self.bytes.len() + count, byte))
    }

    #[inline(always)]
    fn reserve(&mut self, call: &Call, count: usize) -> Result<()> {
        if count <= self.bytes.capacity() - self.bytes.len() { Ok(()) } else { self.grow(call, count) }
    }

    #[cold]
    fn grow(&mut self, call: &Call, count: usize) -> Result<()> {
        call.poll()?;
        let (length, old_size) = (self.bytes.len(), self.bytes.capacity());
        let size = length.saturating_add(count).max(old_size + old_size / 2).max(256);
        let allocator = &call.vm().heap.allocator;
        match &mut self.charge {
            Some(charge) => charge.grow_to(allocator, size)?,
            None if size > SMALL => self.charge = Some(Charge::new(allocator, size)?),
            None => {}
        }
        let old_address = self.bytes.as_ptr();
        self.bytes.try_reserve_exact(size - length).map_err(|_| Throw::Memory)?;
        if self.bytes.as_ptr() != old_address {
            allocator.note_moved(old_size);
        }
        Ok(())
    }
}

impl Call {
    #[inline]
    pub fn buffer(&self) -> Buffer {
        Buffer { bytes: self.host().buffers.spare.take(), charge: None }
    }

    /// Fails unless the memory limit has room for `size` bytes that the caller is about to take from Rust's allocator.
    pub fn admit(&self, size: usize) -> Result<()> {
        if self.vm().heap.allocator.has_room(size) { Ok(()) } else { Err(Throw::Memory) }
    }

    #[inline]
    pub fn finish(&self, buffer: Buffer) -> Result<Str<'_>> {
        let string = self.new_string(buffer.bytes());
        self.recycle(buffer);
        string
    }

    /// Returns the buffer's contents as the function's one result, collecting if memory is short.
    #[inline]
    pub fn give_buffer(&mut self, buffer: Buffer) -> Result<usize> {
        let given = self.retrying(|call| call.give_bytes(buffer.bytes()));
        self.recycle(buffer);
        given
    }

    /// Keeps a small buffer's memory for the next one.
    #[inline]
    pub fn recycle(&self, Buffer { mut bytes, charge }: Buffer) {
        if charge.is_none() {
            bytes.clear();
            self.host().buffers.spare.set(bytes);
        }
    }
}

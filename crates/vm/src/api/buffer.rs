//! Building a string piece by piece. A buffer borrows nothing, so it lasts across calls of Lua code; its memory comes
//! from Rust's allocator, and counts against the state's limit while it is large.

use super::{Call, Held, Str};
use crate::error::{Result, Throw};
use crate::heap::Charge;
use crate::string::copy_text;
use std::mem::ManuallyDrop;
use std::ops::Deref;

/// Buffers up to this size are kept for reuse, and are not counted.
const SMALL: usize = 16 << 10;

#[derive(Default)]
pub(super) struct Storage {
    bytes: Vec<u8>,
    charge: Option<Charge>,
}

pub struct Buffer(ManuallyDrop<Held<Box<Storage>>>);

impl Deref for Buffer {
    type Target = [u8];

    #[inline(always)]
    fn deref(&self) -> &[u8] {
        &self.0.bytes
    }
}

impl Drop for Buffer {
    /// Keeps a small buffer's memory for the next one.
    #[inline]
    fn drop(&mut self) {
        if let Some(mut storage) = self.0.take()
            && storage.charge.is_none()
        {
            storage.bytes.clear();
            self.0.ledger().spare_buffer.set(Some(storage));
        }
    }
}

impl Buffer {
    #[inline]
    pub fn bytes(&self) -> &[u8] {
        self
    }

    pub fn bytes_mut(&mut self) -> &mut [u8] {
        &mut self.0.bytes
    }

    pub fn truncate(&mut self, length: usize) {
        self.0.bytes.truncate(length);
    }

    #[inline(always)]
    pub fn push(&mut self, call: &Call, byte: u8) -> Result<()> {
        self.reserve(call, 1).map(|()| self.0.bytes.push(byte))
    }

    #[inline(always)]
    pub fn extend(&mut self, call: &Call, bytes: &[u8]) -> Result<()> {
        self.reserve(call, bytes.len())?;
        let own = &mut self.0.bytes;
        let length = own.len();
        // SAFETY: the room has just been made.
        unsafe {
            copy_text(own.as_mut_ptr().add(length), bytes);
            own.set_len(length + bytes.len());
        }
        Ok(())
    }

    /// Appends `count` copies of `byte`.
    #[inline]
    pub fn fill(&mut self, call: &Call, byte: u8, count: usize) -> Result<()> {
        if count == 0 {
            return Ok(());
        }
        let length = self.len().saturating_add(count);
        self.reserve(call, count).map(|()| self.0.bytes.resize(length, byte))
    }

    #[inline(always)]
    fn reserve(&mut self, call: &Call, count: usize) -> Result<()> {
        if count <= self.0.bytes.capacity() - self.0.bytes.len() { Ok(()) } else { self.grow(call, count) }
    }

    #[cold]
    fn grow(&mut self, call: &Call, count: usize) -> Result<()> {
        call.poll()?;
        let (length, old_size) = (self.0.bytes.len(), self.0.bytes.capacity());
        let size = length.saturating_add(count).max(old_size + old_size / 2).max(256);
        let allocator = &call.vm().heap.allocator;
        match &mut self.0.charge {
            Some(charge) => charge.grow_to(allocator, size)?,
            None if size > SMALL => self.0.charge = Some(Charge::new(allocator, size)?),
            None => {}
        }
        let old_address = self.0.bytes.as_ptr();
        self.0.bytes.try_reserve_exact(size - length).map_err(|_| Throw::Memory)?;
        if self.0.bytes.as_ptr() != old_address {
            allocator.note_moved(old_size);
        }
        Ok(())
    }
}

/// Counts memory from Rust's allocator against the state's limit, for as long as it lasts.
pub struct Allowance {
    _charge: Charge,
}

impl Call {
    #[inline]
    pub fn buffer(&self) -> Buffer {
        Buffer(ManuallyDrop::new(self.hold(self.host().ledger.spare_buffer.take().unwrap_or_default())))
    }

    /// A copy of `bytes` that lasts across calls of Lua code.
    pub fn copy(&self, bytes: &[u8]) -> Result<Buffer> {
        let mut copy = self.buffer();
        copy.extend(self, bytes).map(|()| copy)
    }

    /// Counts `size` bytes that the caller is about to take from Rust's allocator.
    pub fn allowance(&self, size: usize) -> Result<Allowance> {
        Ok(Allowance { _charge: Charge::new(&self.vm().heap.allocator, size)? })
    }

    /// Fails unless the memory limit has room for `size` bytes that the caller is about to take from Rust's allocator.
    pub fn admit(&self, size: usize) -> Result<()> {
        if self.vm().heap.allocator.has_room(size) { Ok(()) } else { Err(Throw::Memory) }
    }

    /// Fails unless there is room for the copies that `text` needs on its way to the system, as a file's name does.
    #[inline]
    pub fn admit_copies(&self, text: &[u8]) -> Result<()> {
        if text.len() > SMALL { self.admit(2 * text.len()) } else { Ok(()) }
    }

    #[inline]
    pub fn finish(&self, buffer: Buffer) -> Result<Str<'_>> {
        self.new_string(buffer.bytes())
    }

    /// Returns the buffer's contents as the function's one result, collecting if memory is short.
    #[inline]
    pub fn give_buffer(&mut self, buffer: Buffer) -> Result<usize> {
        self.retrying(|call| call.give_bytes(buffer.bytes()))
    }
}

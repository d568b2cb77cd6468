//! `luaL_Buffer`. While in use, a buffer keeps one slot of the stack. When the bytes outgrow the buffer itself, that
//! slot holds a userdata for them, so an error leaks nothing.

use crate::abis::lua51;
use crate::api::push::push_bytes;
use crate::api::read::lua_tolstring;
use crate::api::stack::remove_next_to_last;
use crate::boundary::{State, Text};
use gibbous_vm::value::Value;
use std::ffi::c_int;
use std::marker::PhantomPinned;
use std::mem::MaybeUninit;

const INLINE_SIZE: usize = 1024;

/// Macros read and write the first three fields.
#[repr(C)]
struct Buffer {
    bytes: *mut u8,
    capacity: usize,
    length: usize,
    state: State,
    inline: MaybeUninit<[u8; INLINE_SIZE]>,
    /// `bytes` may point at `inline`.
    aliased: PhantomPinned,
}

impl Buffer {
    /// Some functions take the buffers of every interface, and no state. The second word tells which kind this is: in
    /// the first generation it is 0 or 1, and no capacity is so small.
    #[inline(always)]
    fn of_first_generation(&mut self) -> Option<&mut lua51::buffer::Buffer> {
        // SAFETY: see above.
        (self.capacity < INLINE_SIZE).then(|| unsafe { &mut *std::ptr::from_mut(self).cast() })
    }

    #[inline(always)]
    fn append(&mut self, bytes: &[u8]) {
        match self.of_first_generation() {
            Some(buffer) => buffer.add(bytes),
            None => self.add(bytes, -1),
        }
    }

    /// Where `count` more bytes may be written. The buffer's slot is at `index`.
    #[inline(always)]
    fn reserve(&mut self, count: usize, index: c_int) -> *mut u8 {
        if count > self.capacity - self.length {
            self.grow(count, index);
        }
        self.bytes.wrapping_add(self.length)
    }

    /// It lets the collector run only in an emergency: C code may be adding a string that it has just popped.
    #[cold]
    fn grow(&mut self, count: usize, index: c_int) {
        let state = self.state;
        let (limit, excess) = state.abi().buffer_limit;
        let needed = self.length.checked_add(count).filter(|&needed| needed <= limit);
        let needed = needed.unwrap_or_else(|| state.fail(|call| call.error(excess)));
        let capacity = needed.max(self.capacity.saturating_mul(2));
        let storage = state.run(|vm| vm.retrying(|vm| vm.new_userdata(capacity, 0)));
        // SAFETY: the new storage is larger than the `length` bytes in use.
        unsafe { storage.data().copy_from_nonoverlapping(self.bytes, self.length) };
        state.set(index, storage.into());
        (self.bytes, self.capacity) = (storage.data(), capacity);
    }

    #[inline(always)]
    fn add(&mut self, bytes: &[u8], index: c_int) {
        // SAFETY: `reserve` makes room for them.
        unsafe { self.reserve(bytes.len(), index).copy_from(bytes.as_ptr(), bytes.len()) };
        self.length += bytes.len();
    }
}

#[unsafe(no_mangle)]
extern "C-unwind" fn luaL_buffinit(state: State, place: &mut MaybeUninit<Buffer>) {
    if state.abi().is_first_generation {
        // SAFETY: C code gives room for a buffer of its own interface.
        return lua51::buffer::Buffer::start(state, unsafe { &mut *std::ptr::from_mut(place).cast() });
    }
    start(state, place);
}

fn start(state: State, place: &mut MaybeUninit<Buffer>) -> &mut Buffer {
    let inline = MaybeUninit::uninit();
    let bytes = std::ptr::null_mut();
    let buffer = place.write(Buffer { bytes, capacity: INLINE_SIZE, length: 0, state, inline, aliased: PhantomPinned });
    buffer.bytes = buffer.inline.as_mut_ptr().cast();
    state.push(Value::light_userdata(std::ptr::from_mut(buffer).cast()));
    buffer
}

#[unsafe(no_mangle)]
extern "C-unwind" fn luaL_buffinitsize(state: State, place: &mut MaybeUninit<Buffer>, size: usize) -> *mut u8 {
    start(state, place).reserve(size, -1)
}

#[unsafe(no_mangle)]
extern "C-unwind" fn luaL_prepbuffsize(buffer: &mut Buffer, size: usize) -> *mut u8 {
    buffer.reserve(size, -1)
}

#[unsafe(no_mangle)]
extern "C-unwind" fn luaL_addlstring(buffer: &mut Buffer, text: Text, length: usize) {
    buffer.append(text.first(length));
}

#[unsafe(no_mangle)]
extern "C-unwind" fn luaL_addstring(buffer: &mut Buffer, text: Text) {
    buffer.append(text.bytes());
}

#[unsafe(no_mangle)]
extern "C-unwind" fn luaL_addvalue(buffer: &mut Buffer) {
    if let Some(buffer) = buffer.of_first_generation() {
        return buffer.add_value();
    }
    let state = buffer.state;
    if state.get(-1).as_string().is_none() {
        lua_tolstring(state, -1, None);
    }
    buffer.add(state.get(-1).as_string().map_or(&[], |string| string.bytes()), -2);
    state.pop(1);
}

#[unsafe(no_mangle)]
extern "C-unwind" fn luaL_pushresult(buffer: &mut Buffer) {
    if let Some(buffer) = buffer.of_first_generation() {
        return buffer.finish();
    }
    // SAFETY: that many bytes have been written.
    push_bytes(buffer.state, unsafe { std::slice::from_raw_parts(buffer.bytes, buffer.length) });
    remove_next_to_last(buffer.state);
}

#[unsafe(no_mangle)]
extern "C-unwind" fn luaL_pushresultsize(buffer: &mut Buffer, size: usize) {
    buffer.length += size;
    luaL_pushresult(buffer);
}

#[unsafe(no_mangle)]
extern "C-unwind" fn luaL_addgsub(buffer: &mut Buffer, text: Text, old: Text, new: Text) {
    let (mut rest, old, new) = (text.bytes(), old.bytes(), new.bytes());
    while let Some(start) = memchr::memmem::find(rest, old)
        && !old.is_empty()
    {
        buffer.add(&rest[..start], -1);
        buffer.add(new, -1);
        rest = &rest[start + old.len()..];
    }
    buffer.add(rest, -1);
}

#[unsafe(no_mangle)]
extern "C-unwind" fn luaL_gsub(state: State, text: Text, old: Text, new: Text) -> Text {
    let mut place = MaybeUninit::uninit();
    let buffer = start(state, &mut place);
    luaL_addgsub(buffer, text, old, new);
    luaL_pushresult(buffer);
    lua_tolstring(state, -1, None)
}

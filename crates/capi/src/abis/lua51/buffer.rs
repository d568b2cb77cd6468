//! Lua 5.1's `luaL_Buffer`. It takes a slot of the stack only once it has been full, for a string of all that it has
//! held until then. Appending to a long string does not copy it, so one slot is enough.

use crate::api::operators::lua_concat;
use crate::api::push::push_bytes;
use crate::api::read::lua_tolstring;
use crate::api::stack::lua_rotate;
use crate::boundary::State;
use std::marker::PhantomPinned;
use std::mem::MaybeUninit;

const SIZE: usize = 8192;

/// Macros read and write `next`.
#[repr(C)]
pub struct Buffer {
    next: *mut u8,
    /// The strings that it has on the stack. To C this is an `int` and its padding.
    pieces: usize,
    state: State,
    bytes: MaybeUninit<[u8; SIZE]>,
    /// `next` points at `bytes`.
    aliased: PhantomPinned,
}

impl Buffer {
    pub fn start(state: State, place: &mut MaybeUninit<Buffer>) {
        let (next, bytes) = (std::ptr::null_mut(), MaybeUninit::uninit());
        let buffer = place.write(Buffer { next, pieces: 0, state, bytes, aliased: PhantomPinned });
        buffer.next = buffer.bytes.as_mut_ptr().cast();
    }

    fn length(&self) -> usize {
        self.next.addr() - self.bytes.as_ptr().addr()
    }

    /// Tells whether they fitted.
    #[inline]
    fn try_add(&mut self, bytes: &[u8]) -> bool {
        let fits = bytes.len() <= SIZE - self.length();
        if fits {
            // SAFETY: there is room for them.
            unsafe { self.next.copy_from(bytes.as_ptr(), bytes.len()) };
            self.next = self.next.wrapping_add(bytes.len());
        }
        fits
    }

    /// Pushes the bytes that it holds, and forgets them.
    fn push_bytes(&mut self) {
        // SAFETY: that many bytes have been written.
        push_bytes(self.state, unsafe { std::slice::from_raw_parts(self.bytes.as_ptr().cast(), self.length()) });
        self.next = self.bytes.as_mut_ptr().cast();
    }

    /// Makes the last `count` values part of its string.
    fn absorb(&mut self, count: usize) {
        if self.pieces + count > 1 {
            lua_concat(self.state, (self.pieces + count) as _);
        }
        self.pieces = 1;
    }

    pub fn add(&mut self, bytes: &[u8]) {
        if !self.try_add(bytes) {
            // These go first, as C code may have popped their string, which a collection would free.
            push_bytes(self.state, bytes);
            self.add_long_value();
        }
    }

    pub fn add_value(&mut self) {
        let mut length = MaybeUninit::uninit();
        let text = lua_tolstring(self.state, -1, Some(&mut length));
        // SAFETY: the length is always given.
        if self.try_add(text.first(unsafe { length.assume_init() })) {
            self.state.pop(1);
        } else {
            self.add_long_value();
        }
    }

    #[cold]
    fn add_long_value(&mut self) {
        self.push_bytes();
        lua_rotate(self.state, -2, 1);
        self.absorb(2);
    }

    pub fn finish(&mut self) {
        self.push_bytes();
        self.absorb(1);
    }
}

#[unsafe(no_mangle)]
extern "C-unwind" fn luaL_prepbuffer(buffer: &mut Buffer) -> *mut u8 {
    if buffer.length() > 0 {
        buffer.finish();
    }
    buffer.next
}

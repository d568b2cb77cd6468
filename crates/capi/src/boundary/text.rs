//! C strings, and the cache that turns those which spell names into Lua strings without hashing them.

use gibbous_vm::heap::Gc;
use gibbous_vm::string::Str;
use gibbous_vm::{Result, Vm};
use std::ffi::{CStr, c_char};

/// A `const char *` that is null, or points at bytes that last while they are in use.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct Text(*const u8);

impl From<&'static CStr> for Text {
    fn from(text: &'static CStr) -> Text {
        Text(text.as_ptr().cast())
    }
}

impl Text {
    pub const NULL: Text = Text(std::ptr::null());

    /// # Safety
    /// The pointer must be null or a C string, for as long as the text is used.
    pub unsafe fn new(pointer: *const c_char) -> Text {
        Text(pointer.cast())
    }

    /// A Lua string's bytes, good for as long as the string is.
    #[inline(always)]
    pub fn of_flat(string: Gc<Str>) -> Option<Text> {
        (!string.header.has(Str::INDIRECT)).then_some(Text(string.data))
    }

    /// The same for a string that was made in one piece.
    #[inline(always)]
    pub fn of_new(string: Gc<Str>) -> Text {
        Text(string.data)
    }

    pub fn of(vm: &mut Vm, string: Gc<Str>) -> Result<Text> {
        vm.retrying(|vm| vm.terminated(string)).map(Text)
    }

    pub fn address(self) -> usize {
        self.0 as usize
    }

    #[inline(always)]
    pub fn is_null(self) -> bool {
        self.0.is_null()
    }

    /// The bytes before the zero.
    #[inline]
    pub fn get<'a>(self) -> Option<&'a [u8]> {
        // SAFETY: the type's invariant.
        (!self.is_null()).then(|| unsafe { CStr::from_ptr(self.0.cast()) }.to_bytes())
    }

    /// Null counts as empty.
    #[inline]
    pub fn bytes<'a>(self) -> &'a [u8] {
        self.get().unwrap_or_default()
    }

    /// The bytes of a text that came with its length, and need not end in a zero.
    #[inline]
    pub fn first<'a>(self, length: usize) -> &'a [u8] {
        // SAFETY: C code vouches for the length.
        if length == 0 { &[] } else { unsafe { std::slice::from_raw_parts(self.0, length) } }
    }

    #[inline(always)]
    fn cache_index(self) -> usize {
        (self.0 as usize).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 56
    }

    /// The short string for this text, if it was lately made from the same address.
    #[inline(always)]
    pub fn cached(self, vm: &Vm) -> Option<Gc<Str>> {
        let string = vm.foreign.names[self.cache_index()]?;
        let mut index = 0;
        loop {
            // SAFETY: both are C strings, and neither has ended before `index`.
            let (own, other) = unsafe { (*self.0.add(index), *string.data.add(index)) };
            if own != other {
                return None;
            }
            if own == 0 {
                return Some(string);
            }
            index += 1;
        }
    }

    /// The text must not be null.
    #[inline]
    pub fn intern(self, vm: &mut Vm) -> Result<Gc<Str>> {
        if let Some(string) = self.cached(vm) {
            return Ok(string);
        }
        let string = vm.new_string(self.bytes())?;
        vm.foreign.names[self.cache_index()] = string.is_short().then_some(string);
        Ok(string)
    }
}

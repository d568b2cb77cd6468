//! The decimal point of the locale in force, which the C library is asked for each time: a host may change it at will.

use std::ffi::CStr;

/// One character, which in a few locales takes several bytes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct DecimalPoint {
    bytes: [u8; 4],
    length: u8,
}

impl DecimalPoint {
    pub const DOT: Self = Self { bytes: [b'.', 0, 0, 0], length: 1 };

    #[inline]
    pub fn current() -> Self {
        // SAFETY: the answer is a C string that lasts until the locale changes, and is copied at once.
        unsafe {
            let text = libc::nl_langinfo(libc::RADIXCHAR);
            if *text as u8 == b'.' { Self::DOT } else { Self::new(CStr::from_ptr(text).to_bytes()) }
        }
    }

    #[cold]
    fn new(text: &[u8]) -> Self {
        let mut point = Self { bytes: [0; 4], length: text.len() as u8 };
        let Some(room) = point.bytes.get_mut(..text.len()).filter(|room| !room.is_empty()) else { return Self::DOT };
        room.copy_from_slice(text);
        point
    }

    #[inline]
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes[..self.length.into()]
    }

    /// `text` with a dot in the place of this point. None if that would change nothing.
    #[inline]
    pub fn replaced_by_dot(self, text: &[u8]) -> Option<Vec<u8>> {
        if self == Self::DOT {
            return None;
        }
        let start = memchr::memmem::find(text, self.as_bytes())?;
        Some([&text[..start], b".", &text[start + self.as_bytes().len()..]].concat())
    }
}

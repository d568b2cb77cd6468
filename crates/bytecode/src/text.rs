//! The names and string constants of a chunk. Most are short, and take no allocation of their own.

use std::ops::Deref;
use std::sync::Arc;

/// As many as leave a [`Text`] three words long.
const LONGEST_INLINE: usize = 22;

/// Bytes that never change, and are cheap to clone.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Text(Storage);

#[derive(Clone, Debug, PartialEq, Eq)]
enum Storage {
    /// The length, and the bytes followed by zeros.
    Inline(u8, [u8; LONGEST_INLINE]),
    Shared(Arc<[u8]>),
}

impl Text {
    /// The memory that it points to, with what the allocator adds.
    #[inline]
    pub fn bytes_outside(&self) -> usize {
        Text::bytes_outside_for(self.len())
    }

    /// The bytes of a long text are not copied.
    pub(crate) fn to_shared(&self) -> Arc<[u8]> {
        match &self.0 {
            Storage::Inline(..) => self[..].into(),
            Storage::Shared(bytes) => bytes.clone(),
        }
    }

    #[inline]
    pub(crate) fn bytes_outside_for(length: usize) -> usize {
        if length <= LONGEST_INLINE { 0 } else { length + 32 }
    }
}

impl From<&[u8]> for Text {
    #[inline]
    fn from(bytes: &[u8]) -> Text {
        if bytes.len() > LONGEST_INLINE {
            return Text(Storage::Shared(bytes.into()));
        }
        let mut inline = [0; LONGEST_INLINE];
        inline[..bytes.len()].copy_from_slice(bytes);
        Text(Storage::Inline(bytes.len() as u8, inline))
    }
}

impl Deref for Text {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        match &self.0 {
            Storage::Inline(length, bytes) => &bytes[..usize::from(*length)],
            Storage::Shared(bytes) => bytes,
        }
    }
}

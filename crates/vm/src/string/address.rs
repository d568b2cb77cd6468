//! The address that C gets for a string.
//!
//! Lua 5.1 interns every string, and C code relies on that: after `kept[s] = true` the bytes of `s` stay where they are,
//! even if the table already had an equal key. We intern a long string only once that could be noticed, which is when C
//! takes its address or it becomes a key. Until then it is **unsettled**. The first of several equal strings to be settled
//! joins the string table. Each later one points to that *original*, keeps it alive, and gives out its address.

use super::{Str, Strings};
use crate::error::Result;
use crate::heap::{Gc, Header};

/// What an unsettled string has after its terminator.
pub(super) const ROOM_FOR_ORIGINAL: usize = size_of::<Gc<Str>>();

impl Gc<Str> {
    fn place_of_original(self) -> *mut Gc<Str> {
        self.tail::<u8>().wrapping_add(self.length + 1).cast()
    }

    pub(super) fn original(self) -> Option<Gc<Str>> {
        // SAFETY: `settle` has written it before it set the second flag.
        (self.header.flags & Str::INDIRECT == Str::INDIRECT)
            .then(|| unsafe { self.place_of_original().read_unaligned() })
    }
}

impl Strings<'_> {
    /// The string's bytes with a zero after them, good for as long as the string is.
    #[inline(never)]
    pub fn terminated(&mut self, string: Gc<Str>) -> Result<*const u8> {
        if string.header.has(Str::UNSETTLED) { Ok(self.settle(string)?.data) } else { self.terminate_appended(string) }
    }

    /// Has a string that is to be a key keep alive the bytes that C gets for any equal string.
    #[inline(always)]
    pub fn settle_key(&mut self, key: Gc<Str>) -> Result<()> {
        if key.header.has(Str::INDIRECT) && self.table.has_long_strings {
            self.terminated(key).map(drop)
        } else {
            Ok(())
        }
    }

    /// The string whose bytes C gets for this one, which is not in an append buffer.
    pub(super) fn settle(&mut self, mut string: Gc<Str>) -> Result<Gc<Str>> {
        if !string.header.has(Str::UNSETTLED) {
            return Ok(string);
        }
        if let Some(original) = string.original() {
            return Ok(original);
        }
        let hash = string.key_hash();
        let Some(original) = self.table.find(string.bytes(), hash) else {
            self.table.reserve(hash, self.heap)?;
            self.table.insert(string, self.heap);
            string.header.flags &= !Str::UNSETTLED;
            return Ok(string);
        };
        // The collector may have given the original up, or have passed this string as one that refers to nothing.
        self.heap.mark(original.object());
        // SAFETY: an unsettled string is made with room for it.
        unsafe { string.place_of_original().write_unaligned(original) };
        string.header.flags |= Header::REFERS;
        Ok(original)
    }
}

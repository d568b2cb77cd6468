//! The tiny strings that have lately been looked up and found, in front of the string table.
//!
//! A parser cuts the same few words out of its input again and again. In the table each takes five loads, one after the
//! other, and a number of probes that cannot be predicted. Here it takes one, as an entry holds the bytes themselves.

use super::{Str, Tiny};
use crate::heap::{Gc, Heap};

const INDEX_BITS: u32 = 10;
const ENTRIES: usize = 1 << INDEX_BITS;
/// A state has no entries until it has found so many strings without them.
const FINDS_WITHOUT: u16 = 10_000;

#[derive(Clone, Copy)]
struct Entry {
    /// [`Tiny::with_length`].
    words: [u64; 2],
    string: Gc<Str>,
}

/// No tiny string has that length.
const UNUSED: Entry = Entry { words: [u64::MAX; 2], string: Gc::DANGLING };

#[derive(Default)]
pub(super) struct Recent {
    entries: Option<Box<[Entry; ENTRIES]>>,
    finds: u16,
}

/// The words of a string's entry, and its index. Strings that collide only take each other's place, so no seed is needed.
#[inline(always)]
fn place_of(tiny: Tiny) -> ([u64; 2], usize) {
    let words = [tiny.with_length() as u64, (tiny.with_length() >> 64) as u64];
    let mixed = (words[0] ^ words[1].rotate_left(29)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (words, (mixed >> (u64::BITS - INDEX_BITS)) as usize)
}

impl Recent {
    #[inline(always)]
    pub fn find(&self, tiny: Tiny) -> Option<Gc<Str>> {
        let ([low, high], index) = place_of(tiny);
        let entry = &self.entries.as_ref()?[index];
        ((entry.words[0] ^ low) | (entry.words[1] ^ high) == 0).then_some(entry.string)
    }

    /// Takes a string that is not condemned.
    #[inline(always)]
    pub fn note(&mut self, tiny: Tiny, string: Gc<Str>, heap: &mut Heap) {
        let (words, index) = place_of(tiny);
        match &mut self.entries {
            Some(entries) => entries[index] = Entry { words, string },
            None if self.finds < FINDS_WITHOUT => self.finds += 1,
            None => self.start(heap),
        }
    }

    #[cold]
    fn start(&mut self, heap: &mut Heap) {
        self.finds = 0;
        self.entries = heap.reserve(size_of::<[Entry; ENTRIES]>()).ok().map(|()| Box::new([UNUSED; ENTRIES]));
    }

    /// Call whenever marking ends, since any of the strings may be dead.
    pub fn forget(&mut self) {
        self.entries.iter_mut().flat_map(|entries| entries.iter_mut()).for_each(|entry| entry.words[1] = u64::MAX);
    }
}

//! Strings. Short ones are interned; long ones are hashed only when they are used as keys. A string's bytes never move
//! or change, but need not be followed by a zero.

mod address;
mod bytes;
mod characters;
mod external;
mod intern;
mod join;
mod recent;
mod shard;
mod tiny;

use std::hash::{BuildHasher, Hasher};

use gibbous_bytecode::MAX_SHORT_STRING_LENGTH as LONGEST_SHORT;
use gibbous_bytecode::number::{self, Number};

pub use bytes::{copy_text, order_of_bytes, same_bytes};
pub use characters::character;
pub use external::ExternalBuffer;
pub(crate) use intern::StringTable;
use tiny::Tiny;

use crate::error::Result;
use crate::heap::{Gc, Header, Heap, Kind};
use crate::value::{Tag, Value};

#[repr(C)]
pub struct Str {
    pub header: Header,
    pub hash: u32,
    pub length: usize,
    pub data: *const u8,
}

crate::value::object_value!(Str, String, as_string, string);

impl Str {
    pub const LONG: u8 = 4;
    /// A long string whose `hash` is its hash, no longer the seed.
    const HASHED: u8 = 8;
    /// Unless the string is unsettled: the bytes are in an append buffer.
    const APPENDED: u8 = Header::REFERS;
    /// C is to get the bytes of an equal string, if there is one (`address.rs`).
    const UNSETTLED: u8 = 128;
    /// With either of these, `data` may not be what C gets.
    pub const INDIRECT: u8 = Str::APPENDED | Str::UNSETTLED;
    /// The string was made by concatenation, so it is likely to be appended to again.
    const CONCATENATED: u8 = 32;
    /// Some table is watched for this key.
    pub(crate) const WATCHED_KEY: u8 = 64;

    #[inline(always)]
    pub fn is_short(&self) -> bool {
        !self.header.has(Str::LONG)
    }
}

#[inline(always)]
fn hash_by(seed: u32, write: impl FnOnce(&mut foldhash::fast::FoldHasher)) -> u32 {
    let mut hasher = foldhash::fast::FixedState::with_seed(u64::from(seed)).build_hasher();
    write(&mut hasher);
    let hash = hasher.finish();
    (hash ^ hash >> 32) as u32
}

/// For a string that is not tiny.
#[inline(always)]
fn hash_bytes(bytes: &[u8], seed: u32) -> u32 {
    hash_by(seed, |hasher| hasher.write(bytes))
}

impl Gc<Str> {
    /// The bytes, which are good for as long as the string is.
    #[inline(always)]
    pub fn bytes<'a>(self) -> &'a [u8] {
        // SAFETY: `data` points at `length` bytes that never change.
        unsafe { std::slice::from_raw_parts(self.data, self.length) }
    }

    #[inline(always)]
    pub(crate) fn equals(self, other: Gc<Str>) -> bool {
        self == other || !self.is_short() && self.bytes() == other.bytes()
    }

    #[inline]
    pub(crate) fn key_hash(mut self) -> u32 {
        if self.header.flags & (Str::LONG | Str::HASHED) == Str::LONG {
            self.hash = hash_bytes(self.bytes(), self.hash);
            self.header.flags |= Str::HASHED;
        }
        self.hash
    }
}

impl Value {
    /// The number that this value is, or that it spells.
    #[inline]
    pub fn to_number(self, numbers: number::Numbers) -> Option<Number> {
        self.as_number().or_else(|| numbers.parse(self.as_string()?.bytes()))
    }

    /// Equality without metamethods.
    #[inline(always)]
    pub fn raw_equals(self, other: Value) -> bool {
        if self.tag != other.tag {
            return matches!((self.as_number(), other.as_number()), (Some(a), Some(b)) if number::equal(a, b));
        }
        match self.tag {
            Tag::Nil | Tag::False | Tag::True => true,
            Tag::Float => f64::from_bits(self.payload) == f64::from_bits(other.payload),
            Tag::String => self.string().equals(other.string()),
            _ => self.payload == other.payload,
        }
    }
}

/// Writes pieces one after another into memory that has room for them.
pub(crate) struct Filler(*mut u8);

impl Filler {
    /// Passes bytes that have been written, or those of a long string that is to be dropped unread.
    pub fn skip(&mut self, count: usize) {
        self.0 = self.0.wrapping_add(count);
    }

    #[inline(always)]
    pub fn push(&mut self, bytes: &[u8]) {
        // SAFETY: whoever made the filler sized the memory for all that is pushed.
        unsafe {
            copy_text(self.0, bytes);
            self.0 = self.0.add(bytes.len());
        }
    }

    /// Pushes `count` zeros, and lends them to be overwritten.
    #[inline(always)]
    pub fn push_zeros(&mut self, count: usize) -> &mut [u8] {
        let start = self.0;
        // SAFETY: as in `push`.
        unsafe {
            start.write_bytes(0, count);
            self.0 = start.add(count);
            std::slice::from_raw_parts_mut(start, count)
        }
    }
}

/// What making a string takes.
pub(crate) struct Strings<'a> {
    pub heap: &'a mut Heap,
    pub table: &'a mut StringTable,
}

impl Strings<'_> {
    #[inline]
    pub fn new_string(&mut self, bytes: &[u8]) -> Result<Gc<Str>> {
        if bytes.len() <= LONGEST_SHORT {
            return self.intern(bytes);
        }
        self.new_flat_string(bytes.len(), Str::LONG, self.table.seed, |filler| filler.push(bytes))
    }

    /// Makes a string of exactly `length` bytes, which `fill` must push.
    #[inline]
    pub(crate) fn build_string(&mut self, length: usize, fill: impl FnOnce(&mut Filler)) -> Result<Gc<Str>> {
        if length > LONGEST_SHORT {
            return self.new_flat_string(length, Str::LONG, self.table.seed, fill);
        }
        let mut bytes = [0; LONGEST_SHORT];
        fill(&mut Filler(bytes.as_mut_ptr()));
        self.intern(&bytes[..length])
    }

    /// The string of `part`, which is some of the bytes of `whole`.
    #[inline(always)]
    pub fn new_substring(&mut self, whole: Gc<Str>, part: &[u8]) -> Result<Gc<Str>> {
        let rest =
            whole.bytes().get(part.as_ptr().addr().wrapping_sub(whole.data.addr())..).and_then(<[u8]>::first_chunk);
        match rest.and_then(|&bytes| Tiny::first_of(u128::from_le_bytes(bytes), part.len())) {
            Some(tiny) => self.intern_tiny(tiny),
            None => self.new_string(part),
        }
    }

    /// An integer's string, if it has only a few digits.
    #[inline(always)]
    pub fn string_of_few_digits(&mut self, integer: i64) -> Option<Result<Gc<Str>>> {
        Tiny::of_integer(integer).map(|tiny| self.intern_tiny(tiny))
    }

    #[inline]
    fn intern(&mut self, bytes: &[u8]) -> Result<Gc<Str>> {
        match bytes {
            &[byte] => Ok(character(byte)),
            _ => Strings { heap: self.heap, table: self.table }.find_or_add_short(bytes),
        }
    }

    #[inline(always)]
    fn intern_tiny(&mut self, tiny: Tiny) -> Result<Gc<Str>> {
        if tiny.length == 1 {
            return Ok(character(tiny.bytes as u8));
        }
        match self.table.recent.find(tiny) {
            Some(string) => Ok(string),
            None => Strings { heap: self.heap, table: self.table }.find_or_add_tiny(tiny.bytes, tiny.length),
        }
    }

    /// It takes `self` by value, which is then in registers.
    fn find_or_add_short(mut self, bytes: &[u8]) -> Result<Gc<Str>> {
        match Tiny::of(bytes) {
            Some(tiny) => self.intern_tiny(tiny),
            None => self.find_or_add_longer(bytes),
        }
    }

    #[inline(never)]
    fn find_or_add_longer(mut self, bytes: &[u8]) -> Result<Gc<Str>> {
        let hash = hash_bytes(bytes, self.table.seed);
        match self.table.find(bytes, hash) {
            Some(string) => Ok(self.revive(string)),
            None => self.add_short(bytes, hash),
        }
    }

    /// It takes the parts of a [`Tiny`] for the same reason.
    #[inline(never)]
    fn find_or_add_tiny(mut self, bytes: u128, length: usize) -> Result<Gc<Str>> {
        match self.table.find_tiny(Tiny { bytes, length }) {
            Ok(string) => {
                self.table.recent.note(Tiny { bytes, length }, string, self.heap);
                Ok(self.revive(string))
            }
            Err(hash) => self.add_tiny(bytes, length, hash),
        }
    }

    /// A string that has been found may have been condemned.
    #[inline(always)]
    fn revive(&mut self, string: Gc<Str>) -> Gc<Str> {
        if self.table.is_being_swept() {
            self.heap.mark(string.object());
        }
        string
    }

    /// The short string with these bytes, if there is one.
    #[inline(always)]
    pub fn existing(&mut self, bytes: &[u8]) -> Option<Gc<Str>> {
        match bytes {
            &[byte] => Some(character(byte)),
            _ => Tiny::of(bytes).and_then(|tiny| self.table.recent.find(tiny)).or_else(|| self.find_existing(bytes)),
        }
    }

    #[inline(never)]
    fn find_existing(&mut self, bytes: &[u8]) -> Option<Gc<Str>> {
        let string = match Tiny::of(bytes) {
            Some(tiny) => self.table.find_tiny(tiny).inspect(|&own| self.table.recent.note(tiny, own, self.heap)).ok(),
            None => self.table.find(bytes, hash_bytes(bytes, self.table.seed)),
        };
        string.map(|string| self.revive(string))
    }

    /// Apart from the search, which then has all the registers to itself.
    #[inline(never)]
    fn add_short(mut self, bytes: &[u8], hash: u32) -> Result<Gc<Str>> {
        self.table.reserve(hash, self.heap)?;
        let string = self.new_flat_string(bytes.len(), 0, hash, |filler| filler.push(bytes))?;
        self.table.insert(string, self.heap);
        Ok(string)
    }

    #[inline(never)]
    fn add_tiny(self, bytes: u128, length: usize, hash: u32) -> Result<Gc<Str>> {
        self.table.reserve(hash, self.heap)?;
        let (tiny, build) = (Tiny { bytes, length }, |header| Str { header, hash, length, data: std::ptr::null() });
        let mut string = self.heap.create(Kind::String, tiny.stored_size(), build)?;
        string.data = string.tail();
        // SAFETY: that is the size of its tail.
        unsafe { tiny.store(string.tail()) };
        self.table.insert(string, self.heap);
        Ok(string)
    }

    #[inline(always)]
    fn new_flat_string(
        &mut self,
        length: usize,
        flags: u8,
        hash: u32,
        fill: impl FnOnce(&mut Filler),
    ) -> Result<Gc<Str>> {
        let build = |header| Str { header, hash, length, data: std::ptr::null() };
        let is_unsettled = flags & Str::LONG != 0 && self.table.has_long_strings;
        let (room, flags) =
            if is_unsettled { (1 + address::ROOM_FOR_ORIGINAL, flags | Str::UNSETTLED) } else { (1, flags) };
        let mut string = self.heap.create(Kind::String, length.saturating_add(room), build)?;
        string.header.flags |= flags;
        string.data = string.tail();
        let mut filler = Filler(string.tail());
        fill(&mut filler);
        debug_assert_eq!(filler.0 as usize, string.data as usize + length);
        filler.push(&[0]);
        Ok(string)
    }
}

impl StringTable {
    /// The string, or else the hash that it would have.
    #[inline(always)]
    fn find_tiny(&self, tiny: Tiny) -> std::result::Result<Gc<Str>, u32> {
        let hash = hash_by(self.seed, |hasher| hasher.write_u128(tiny.with_length()));
        self.search(hash, |string| string.tiny() == Some(tiny)).ok_or(hash)
    }

    #[inline(always)]
    fn find(&self, bytes: &[u8], hash: u32) -> Option<Gc<Str>> {
        self.search(hash, |string| string.bytes() == bytes)
    }
}

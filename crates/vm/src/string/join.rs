//! Concatenation.
//!
//! Appending in a loop is linear because a string may share its bytes with the one it extends: both point into an
//! append buffer, and the longer one overwrites only the other's terminator. So the bytes of every string are stable,
//! but only [`Strings::terminated`] promises a zero after them.

use std::mem::MaybeUninit;

use gibbous_bytecode::dialect::FloatDigits;
use gibbous_bytecode::number::{Number, NumberText};

use super::{Filler, Str, Strings, Tiny};
use crate::error::{Result, Throw};
use crate::heap::{Gc, Header, Kind, StartsWithHeader};
use crate::value::Value;

/// Shorter strings are cheaper to copy than to share.
const SHORTEST_APPENDED: usize = 192;

/// Every dialect writes the integers from 0 up to this alike.
const SMALL: i64 = 1 << 32;

/// The tail of an appended string.
#[repr(C)]
struct Appended {
    buffer: Gc<AppendBuffer>,
    /// A copy with a terminator, made on demand.
    terminated: Option<Gc<Str>>,
}

#[repr(C)]
struct AppendBuffer {
    header: Header,
    used: usize,
    capacity: usize,
}

// SAFETY: that is its first field.
unsafe impl StartsWithHeader for AppendBuffer {}

impl Gc<Str> {
    fn appended(self) -> Option<Gc<Appended>> {
        // SAFETY: that is what follows such a string.
        (self.header.flags & Str::INDIRECT == Str::APPENDED).then(|| unsafe { Gc::to(self.tail::<Appended>()) })
    }

    /// The objects that it refers to.
    pub(crate) fn parts(self) -> impl Iterator<Item = Gc<Header>> {
        let (buffer, copy) = self.appended().map(|own| (own.buffer.object(), own.terminated)).unzip();
        buffer.into_iter().chain(copy.flatten().into_iter().chain(self.original()).map(Gc::object))
    }
}

impl Filler {
    fn push_values(&mut self, values: impl Iterator<Item = Value>, digits: FloatDigits) {
        for value in values {
            match value.as_number() {
                None => self.push(value.string().bytes()),
                Some(Number::Integer(small @ 0..SMALL)) => self.push_digits(small as u32),
                Some(number) => self.push(NumberText::new(number, digits).as_bytes()),
            }
        }
    }

    #[inline(always)]
    fn push_digits(&mut self, mut value: u32) {
        let count = digit_count(value);
        for index in (0..count).rev() {
            // SAFETY: as in `push`.
            unsafe { self.0.add(index).write(b'0' + (value % 10) as u8) };
            value /= 10;
        }
        self.skip(count);
    }
}

#[inline(always)]
fn digit_count(value: u32) -> usize {
    (value | 1).ilog10() as usize + 1
}

/// The length of a value's text, unless that has to be written to find out.
#[inline(always)]
fn plain_length(value: Value) -> Option<usize> {
    match value.as_number() {
        None => Some(value.string().length),
        Some(Number::Integer(small @ 0..SMALL)) => Some(digit_count(small as u32)),
        Some(_) => None,
    }
}

impl Strings<'_> {
    /// Concatenates strings and numbers.
    #[inline]
    pub fn join(&mut self, values: impl Iterator<Item = Value> + Clone, digits: FloatDigits) -> Result<Gc<Str>> {
        if let Some(tiny) = values.clone().try_fold(Tiny::EMPTY, |sum, value| sum.followed_by(Tiny::of_value(value)?)) {
            return self.intern_tiny(tiny);
        }
        self.join_bytes(values, digits)
    }

    #[inline(never)]
    fn join_bytes(&mut self, values: impl Iterator<Item = Value> + Clone, digits: FloatDigits) -> Result<Gc<Str>> {
        match values.clone().try_fold(0usize, |length, value| length.checked_add(plain_length(value)?)) {
            Some(length @ ..=SHORTEST_APPENDED) => {
                self.build_string(length, |filler| filler.push_values(values, digits))
            }
            Some(length) => self.join_long(values, length, digits),
            None => self.join_formatting(values, digits),
        }
    }

    /// Most results are small. This builds those in one pass, so that their numbers are formatted once.
    #[inline(never)]
    fn join_formatting(&mut self, values: impl Iterator<Item = Value> + Clone, digits: FloatDigits) -> Result<Gc<Str>> {
        let mut scratch = MaybeUninit::<[u8; SHORTEST_APPENDED]>::uninit();
        let mut filler = Filler(scratch.as_mut_ptr().cast());
        let mut length = 0usize;
        for value in values.clone() {
            let text = value.as_number().map(|number| NumberText::new(number, digits));
            let bytes = text.as_ref().map_or_else(|| value.string().bytes(), NumberText::as_bytes);
            length = length.checked_add(bytes.len()).ok_or(Throw::Memory)?;
            if length <= SHORTEST_APPENDED {
                filler.push(bytes);
            }
        }
        if length <= SHORTEST_APPENDED {
            // SAFETY: the filler has written `length` bytes.
            return self.new_string(unsafe { std::slice::from_raw_parts(scratch.as_ptr().cast(), length) });
        }
        self.join_long(values, length, digits)
    }

    #[inline(never)]
    fn join_long(
        &mut self,
        mut values: impl Iterator<Item = Value> + Clone,
        length: usize,
        digits: FloatDigits,
    ) -> Result<Gc<Str>> {
        let first = values.clone().next().and_then(Value::as_string);
        let Some(first) = first.filter(|first| first.header.has(Str::CONCATENATED) && first.length >= length / 2)
        else {
            let flags = Str::LONG | Str::CONCATENATED;
            return self.new_flat_string(length, flags, self.table.seed, |filler| filler.push_values(values, digits));
        };
        let has_room = |buffer: &Gc<AppendBuffer>| buffer.used == first.length && length < buffer.capacity;
        let mut buffer = match first.appended().map(|appended| appended.buffer).filter(has_room) {
            Some(buffer) => buffer,
            None => {
                let capacity = length.saturating_add(if first.appended().is_some() { length / 2 } else { length / 8 });
                let buffer = self.heap.create(Kind::AppendBuffer, capacity, |header| AppendBuffer {
                    header,
                    used: 0,
                    capacity,
                })?;
                Filler(buffer.tail()).push(first.bytes());
                buffer
            }
        };
        let build = |header| Str { header, hash: self.table.seed, length, data: buffer.tail() };
        let mut string = self.heap.create(Kind::String, size_of::<Appended>(), build)?;
        string.header.flags |= Str::LONG | Str::CONCATENATED | Str::APPENDED;
        // SAFETY: the tail was allocated just above.
        unsafe { string.tail::<Appended>().write(Appended { buffer, terminated: None }) };
        let mut filler = Filler(buffer.tail::<u8>().wrapping_add(first.length));
        values.next();
        filler.push_values(values, digits);
        filler.push(&[0]);
        buffer.used = length;
        Ok(string)
    }

    /// [`Strings::terminated`] for a string that is not unsettled.
    pub(super) fn terminate_appended(&mut self, string: Gc<Str>) -> Result<*const u8> {
        let Some(mut appended) = string.appended() else { return Ok(string.data) };
        if appended.buffer.used == string.length && !self.table.has_long_strings {
            appended.buffer.capacity = 0;
            return Ok(string.data);
        }
        let copy = match appended.terminated {
            Some(copy) => copy,
            None => self.new_string(string.bytes()).and_then(|copy| self.settle(copy))?,
        };
        appended.terminated = Some(copy);
        self.heap.barrier(string, copy.into());
        Ok(copy.data)
    }
}

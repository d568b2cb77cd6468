//! Serializing. It calls no metamethod, so no table changes while it is being written.

use super::format::*;
use super::{Dictionary, chain, this};
use crate::context::Context;
use crate::types::{Kind, TypeId};
use gibbous_vm::api::{Buffer, Call, TableRef, Val};
use gibbous_vm::object::{Queue, StringBuffer};
use gibbous_vm::value::Tag;
use gibbous_vm::{Result, Throw};

/// How many numbers of a list share one test for room.
const RUN: usize = 8;

/// How many bytes are gathered before they go to the output.
const GATHERED: usize = 256;
/// No more are gathered at once.
const LONGEST_PART: usize = 9 * RUN;

enum Output<'a> {
    Queue(StringBuffer),
    Text(&'a mut Buffer),
}

impl Output<'_> {
    #[inline(never)]
    fn add(&mut self, call: &Call, bytes: &[u8]) -> Result<()> {
        match self {
            Output::Queue(buffer) => buffer.append(call.vm(), bytes),
            Output::Text(text) if text.len() > Queue::LONGEST => Err(Throw::Memory),
            Output::Text(text) => text.extend(call, bytes),
        }
    }
}

struct Encoder<'a> {
    call: &'a Call,
    output: Output<'a>,
    /// The first `used` bytes have yet to go to the output. Most parts are so short that it would cost more to ask it for room.
    gathered: [u8; GATHERED + LONGEST_PART],
    used: usize,
    /// The indices of the dictionaries' entries.
    strings: Option<TableRef<'a>>,
    metatables: Option<TableRef<'a>>,
}

/// Which of a table's keys are written as a list, and which as pairs.
struct Division {
    has_zero: bool,
    /// The last key of the list, which may have holes.
    last: i64,
    pairs: usize,
}

impl Division {
    /// As on LuaJIT, the list is the array part, of this `size`, without the nils at its end. `others` are the entries but
    /// for the first `listed`.
    #[inline(always)]
    fn of<'a>(size: usize, listed: usize, others: impl Iterator<Item = (Val<'a>, Val<'a>)>) -> Division {
        let mut division = Division { has_zero: false, last: listed as i64, pairs: 0 };
        for (key, _) in others {
            match key.as_integer() {
                Some(0) => division.has_zero = true,
                Some(key @ 1..) if key as usize <= size => division.last = division.last.max(key),
                _ => division.pairs += 1,
            }
        }
        division
    }
}

pub fn method(call: &mut Call) -> Result<usize> {
    let (call, buffer): (&Call, StringBuffer) = (call, this(call)?);
    let indices = [Dictionary::Strings, Dictionary::Metatables].map(|own| own.indices(call, buffer));
    let length = buffer.unread().len();
    encode(call, call.check_any(2)?, Output::Queue(buffer), indices).inspect_err(|_| buffer.truncate(length))?;
    chain(call)
}

pub fn to_string(call: &mut Call) -> Result<usize> {
    let (call, mut output) = (&*call, call.buffer());
    encode(call, call.check_any(1)?, Output::Text(&mut output), [None; 2])?;
    call.give(call.finish(output)?)
}

fn encode<'a>(
    call: &'a Call,
    value: Val<'a>,
    output: Output<'a>,
    [strings, metatables]: [Option<TableRef<'a>>; 2],
) -> Result<()> {
    let mut encoder = Encoder { call, output, gathered: [0; GATHERED + LONGEST_PART], used: 0, strings, metatables };
    encoder.value(value, 0)?;
    encoder.flush()
}

#[inline(always)]
fn is_listed(key: Val, last: i64) -> bool {
    key.as_integer().is_some_and(|key| (0..=last).contains(&key))
}

impl<'a> Encoder<'a> {
    fn flush(&mut self) -> Result<()> {
        self.output.add(self.call, &self.gathered[..std::mem::take(&mut self.used)])
    }

    /// Where the next bytes go.
    #[inline(always)]
    fn room(&mut self) -> Result<&mut [u8; LONGEST_PART]> {
        if self.used > GATHERED {
            self.flush()?;
            return Ok(self.gathered.first_chunk_mut().expect("it is longer"));
        }
        Ok(self.gathered[self.used..].first_chunk_mut().expect("so much is spare"))
    }

    #[inline(always)]
    fn append(&mut self, bytes: &[u8]) -> Result<()> {
        if bytes.len() > LONGEST_PART {
            return self.flush().and_then(|()| self.output.add(self.call, bytes));
        }
        self.room()?[..bytes.len()].copy_from_slice(bytes);
        self.used += bytes.len();
        Ok(())
    }

    #[inline(always)]
    fn count(&mut self, count: u32) -> Result<()> {
        match count {
            ..TWO_BYTES => self.append(&[count as u8]),
            TWO_BYTES..FIVE_BYTES => self.append(&((count - TWO_BYTES + (TWO_BYTES << 8)) as u16).to_be_bytes()),
            _ => self.word::<4>(0xff, count.into()),
        }
    }

    /// A tag, and the low `SIZE` bytes of a number.
    #[inline(always)]
    fn word<const SIZE: usize>(&mut self, tag: u32, word: u64) -> Result<()> {
        let room = self.room()?;
        room[0] = tag as u8;
        room[1..9].copy_from_slice(&word.to_le_bytes());
        self.used += 1 + SIZE;
        Ok(())
    }

    /// Writes the index that a dictionary has for an entry, and tells whether it has one.
    #[inline(always)]
    fn known(&mut self, tag: u32, indices: Option<TableRef>, entry: Val) -> Result<bool> {
        let Some(indices) = indices else { return Ok(false) };
        let Some(index) = self.call.raw_get(indices, entry).as_integer() else { return Ok(false) };
        self.count(tag)?;
        self.count(index as u32).map(|()| true)
    }

    #[inline(always)]
    fn value(&mut self, value: Val<'a>, depth: usize) -> Result<()> {
        if let Some(number) = value.as_number() {
            return self.word::<8>(DOUBLE, number.to_float().to_bits());
        }
        if let Some(truth) = value.as_boolean() {
            return self.count(if truth { TRUE } else { FALSE });
        }
        let Some(bytes) = value.as_bytes() else { return self.other(value, depth) };
        self.count(STRING + bytes.len().min(Queue::LONGEST) as u32)?;
        self.append(bytes)
    }

    fn other(&mut self, value: Val<'a>, depth: usize) -> Result<()> {
        match (value.raw().tag, value.raw().payload) {
            (Tag::Nil, _) => self.count(NIL),
            (Tag::LightUserdata, 0) => self.count(NULL),
            (Tag::LightUserdata, address @ ..=0xffff_ffff) => self.word::<4>(SHORT_POINTER, address),
            (Tag::LightUserdata, address) => self.word::<8>(POINTER, address),
            (Tag::Table, _) => self.table(value.as_table().expect("it has the tag"), depth),
            (Tag::CData, _) => self.c_data(value),
            _ => Err(self.refuse(value)),
        }
    }

    fn refuse(&self, value: Val) -> Throw {
        self.call.error(format!("cannot serialize '{}'", value.type_name()))
    }

    fn c_data(&mut self, value: Val) -> Result<()> {
        let (context, cdata) = (Context::new(self.call), value.raw().cdata());
        let data = context.data(value).filter(|data| data.id.0 == cdata.type_id).ok_or_else(|| self.refuse(value))?;
        match (context.ffi.types[data.id].kind, context.ffi.types[data.id].size) {
            (Kind::Integer { signed }, Some(8)) => self.word::<8>(if signed { SIGNED } else { UNSIGNED }, cdata.word()),
            (Kind::Complex(TypeId::DOUBLE), _) => {
                self.count(COMPLEX)?;
                self.append(data.place.bytes(Some(16)))
            }
            _ => Err(self.refuse(value)),
        }
    }

    /// Writes [`RUN`] elements at once, if all are numbers. Returns whether they were.
    #[inline(always)]
    fn run_of_numbers(&mut self, table: TableRef<'a>, first: i64) -> Result<bool> {
        let call = self.call;
        for (bytes, key) in self.room()?.as_chunks_mut::<9>().0.iter_mut().zip(first..) {
            let Some(number) = call.raw_get_integer(table, key).as_number() else { return Ok(false) };
            bytes[0] = DOUBLE as u8;
            bytes[1..].copy_from_slice(&number.to_float().to_le_bytes());
        }
        self.used += 9 * RUN;
        Ok(true)
    }

    fn table(&mut self, table: TableRef<'a>, depth: usize) -> Result<()> {
        let call = self.call;
        call.poll()?;
        if depth == DEEPEST {
            return Err(call.error(TOO_DEEP));
        }
        if let Some(metatable) = call.metatable(table.into()) {
            self.known(METATABLE, self.metatables, metatable.into())?;
        }
        let size = call.nominal_size(table);
        if let Some((listed, fields)) = call.list_and_names(table, size) {
            let division = Division { has_zero: false, last: listed as i64, pairs: fields.clone().count() };
            return self.contents(table, division, fields, depth);
        }
        let (listed, others) = call.entries_beyond_list(table, size);
        let division = Division::of(size, listed, others.clone());
        let last = division.last;
        self.contents(table, division, others.filter(|&(key, _)| !is_listed(key, last)), depth)
    }

    /// `others` are the entries that are not in the list.
    #[inline(always)]
    fn contents(
        &mut self,
        table: TableRef<'a>,
        Division { has_zero, last, pairs }: Division,
        others: impl Iterator<Item = (Val<'a>, Val<'a>)>,
        depth: usize,
    ) -> Result<()> {
        let (first, list) = match last {
            _ if has_zero => (0, WITH_LIST_FROM_ZERO),
            0 => (1, 0),
            _ => (1, WITH_LIST_FROM_ONE),
        };
        self.count(TABLE + list + if pairs > 0 { WITH_PAIRS } else { 0 })?;
        if list != 0 {
            self.count(last as u32 + 1)?;
        }
        if pairs > 0 {
            self.count(pairs as u32)?;
        }
        let mut key = first;
        while key <= last {
            if last - key >= RUN as i64 && self.run_of_numbers(table, key)? {
                key += RUN as i64;
            } else {
                self.value(self.call.raw_get_integer(table, key), depth + 1)?;
                key += 1;
            }
        }
        for (key, value) in others {
            if !self.known(KNOWN_STRING, self.strings, key)? {
                self.value(key, depth + 1)?;
            }
            self.value(value, depth + 1)?;
        }
        Ok(())
    }
}

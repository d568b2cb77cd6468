//! Deserializing. The input may be anything, and takes no more time or memory than its length warrants.

use super::format::*;
use super::{Dictionary, this};
use crate::context::Context;
use crate::state::Ffi;
use crate::types::TypeId;
use gibbous_bytecode::number::doubles;
use gibbous_vm::api::{Call, TableRef, Val};
use gibbous_vm::{Result, Throw};

struct Decoder<'a> {
    call: &'a Call,
    rest: &'a [u8],
    /// By [`Dictionary`], its entries.
    lists: [Option<TableRef<'a>>; 2],
    /// How many more values tables may be given room for before they are read. Each value takes at least a byte, so only
    /// a lie can use this up.
    credit: usize,
}

pub fn method(call: &mut Call) -> Result<usize> {
    let buffer = this(call)?;
    let input = buffer.unread();
    let lists = [Dictionary::Strings, Dictionary::Metatables].map(|own| own.list(call, buffer));
    let mut decoder = Decoder { call, rest: input, lists, credit: input.len() };
    call.push(decoder.value(0)?)?;
    buffer.skip(input.len() - decoder.rest.len());
    Ok(1)
}

pub fn from_string(call: &mut Call) -> Result<usize> {
    let input = call.arg(1).as_bytes().ok_or_else(|| call.type_error(1, "string"))?;
    let mut decoder = Decoder { call, rest: input, lists: [None; 2], credit: input.len() };
    let value = decoder.value(0)?;
    if decoder.rest.is_empty() { call.give(value) } else { Err(call.error("left-over data in buffer")) }
}

/// A NaN keeps none of its bits, which `bit` could show.
fn double(bytes: [u8; 8]) -> f64 {
    Some(f64::from_le_bytes(bytes)).filter(|float| !float.is_nan()).unwrap_or(-f64::NAN)
}

/// A double in its integer form, if it has one. Data mixes the two forms in no order, so this does not branch.
#[inline(always)]
fn number<'a>(bytes: [u8; 8]) -> Val<'a> {
    // Adding 2^52 + 2^51 to a small float rounds it, and leaves it in the low bits of the sum.
    const OFFSET: f64 = (3u64 << 51) as f64;
    let float = f64::from_le_bytes(bytes);
    if float.is_nan() {
        return double(bytes).into();
    }
    let whole = (float + OFFSET).to_bits().wrapping_sub(OFFSET.to_bits()) as i64;
    let is_whole = ((float + OFFSET - OFFSET).to_bits() == float.to_bits()) & doubles::fits(whole);
    std::hint::select_unpredictable(is_whole, whole.into(), float.into())
}

impl<'a> Decoder<'a> {
    #[inline(always)]
    fn bytes(&mut self, count: usize) -> Result<&'a [u8]> {
        self.rest.split_off(..count).ok_or_else(|| self.call.error("unexpected end of buffer"))
    }

    #[inline(always)]
    fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        self.bytes(N).map(|bytes| bytes.try_into().expect("there are that many"))
    }

    #[inline(always)]
    fn count(&mut self) -> Result<u32> {
        Ok(match u32::from(self.array::<1>()?[0]) {
            first @ ..TWO_BYTES => first,
            0xff => u32::from_le_bytes(self.array()?),
            first => ((first - TWO_BYTES) << 8) + u32::from(self.array::<1>()?[0]) + TWO_BYTES,
        })
    }

    #[cold]
    fn refuse(&self, tag: u32) -> Throw {
        self.call.error(format!("cannot deserialize tag 0x{tag:02x}"))
    }

    #[inline(always)]
    fn known(&mut self, dictionary: Dictionary) -> Result<Val<'a>> {
        let (call, key) = (self.call, self.count()?.wrapping_add(1));
        let list = self.lists[dictionary as usize];
        let entry = list.map(|list| call.raw_get_integer(list, key.into())).filter(|&entry| dictionary.suits(entry));
        entry.ok_or_else(|| call.error(format!("cannot deserialize dictionary index {}", key as i32)))
    }

    #[inline(always)]
    fn value(&mut self, depth: usize) -> Result<Val<'a>> {
        // Tests in a row are predicted better than one jump through a table.
        let tag = self.count()?;
        if tag == DOUBLE {
            return Ok(number(self.array()?));
        }
        if tag >= STRING {
            return Ok(self.call.new_string(self.bytes((tag - STRING) as usize)?)?.into());
        }
        if tag == KNOWN_STRING { self.known(Dictionary::Strings) } else { self.other(tag, depth) }
    }

    fn other(&mut self, tag: u32, depth: usize) -> Result<Val<'a>> {
        let pointer = |address: u64| Val::light_userdata(address as *mut _);
        Ok(match tag {
            NIL => Val::NIL,
            FALSE | TRUE => (tag == TRUE).into(),
            INTEGER => i64::from(i32::from_le_bytes(self.array()?)).into(),
            NULL => pointer(0),
            // A host may trust the pointers that it has given out, so a script that has no FFI must not make one up.
            SHORT_POINTER | POINTER if !self.call.extension::<super::Trust>().0.get() => return Err(self.refuse(tag)),
            SHORT_POINTER => pointer(u32::from_le_bytes(self.array()?).into()),
            POINTER => pointer(u64::from_le_bytes(self.array()?)),
            TABLE..=METATABLE if depth == DEEPEST => return Err(self.call.error(TOO_DEEP)),
            TABLE..METATABLE => self.table(tag, depth)?.into(),
            METATABLE => {
                let (metatable, tag) = (self.known(Dictionary::Metatables)?, self.count()?);
                let table =
                    if (TABLE..METATABLE).contains(&tag) { self.table(tag, depth)? } else { Err(self.refuse(tag))? };
                self.call.set_metatable(table.into(), metatable.as_table());
                table.into()
            }
            SIGNED | UNSIGNED => {
                let word = u64::from_le_bytes(self.array()?);
                self.context(tag)?.boxed(TypeId::integer(8, tag == SIGNED), word)?
            }
            COMPLEX => {
                let parts = [double(self.array()?), double(self.array()?)];
                self.context(tag)?.complex(parts)?
            }
            _ => return Err(self.refuse(tag)),
        })
    }

    /// C data is refused until the program has shown that it knows of any.
    fn context(&self, tag: u32) -> Result<Context<'a>> {
        Ffi::of(self.call.vm()).map(|_| Context::new(self.call)).ok_or_else(|| self.refuse(tag))
    }

    fn is_at_known_string(&self) -> bool {
        self.rest.first() == Some(&(KNOWN_STRING as u8))
    }

    fn room_for(&mut self, count: u32) -> usize {
        let room = self.credit.min(count as usize);
        self.credit -= room;
        room
    }

    /// Gives a new table the numbers that come next, up to `most` of them. Returns how many that is.
    #[inline(always)]
    fn leading_numbers(&mut self, table: TableRef<'a>, most: usize) -> u32 {
        let encoded = self.rest.as_chunks::<9>().0.iter().take(most);
        let numbers = encoded.map_while(|&[tag, bytes @ ..]| (u32::from(tag) == DOUBLE).then(|| number(bytes)));
        let count = self.call.append_within_room(table, numbers);
        self.rest = &self.rest[9 * count..];
        count as u32
    }

    fn table(&mut self, tag: u32, depth: usize) -> Result<TableRef<'a>> {
        let (call, has) = (self.call, |part: u32| (tag - TABLE) & part != 0);
        let end = if has(WITH_LIST_FROM_ZERO | WITH_LIST_FROM_ONE) { self.count()? } else { 0 };
        let pairs = if has(WITH_PAIRS) { self.count()? } else { 0 };
        let (elements, fields) = (self.room_for(end.saturating_sub(1)), self.room_for(pairs));
        // Only the keys that the program has listed are worth shapes, of which the input could otherwise use up all.
        let is_dictionary = end == 0 && fields > 0 && !self.is_at_known_string();
        let table = if is_dictionary { call.new_dictionary(fields)? } else { call.new_table(elements, fields)? };
        let mut key = u32::from(has(WITH_LIST_FROM_ONE));
        if key == 1 {
            key += self.leading_numbers(table, elements);
        }
        for key in key..end {
            call.poll()?;
            call.raw_set_integer(table, key.into(), self.value(depth + 1)?)?;
        }
        // A bit for each short string among the keys so far, by its address. Most keys are then seen to be new at a glance.
        let mut seen = 0u64;
        for _ in 0..pairs {
            call.poll()?;
            let (is_known, key) = (self.is_at_known_string(), self.value(depth + 1)?);
            if key.is_nil() || key.as_float().is_some_and(f64::is_nan) {
                return Err(call.error_at(0, if key.is_nil() { "table index is nil" } else { "table index is NaN" }));
            }
            let is_interned = key.as_string().is_some() && key.raw().string().is_short();
            let bit = if is_interned { 1 << (key.raw().payload / 16 % 64) } else { 0 };
            if bit & !seen == 0 && !call.raw_get(table, key).is_nil() {
                return Err(call.error("duplicate table key"));
            }
            seen |= bit;
            let value = self.value(depth + 1)?;
            match key.as_string().filter(|_| is_known) {
                Some(name) => call.raw_set_name(table, name, value)?,
                None => call.raw_set(table, key, value)?,
            }
        }
        Ok(table)
    }
}

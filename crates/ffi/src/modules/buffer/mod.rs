//! `string.buffer`: the module, and the methods that work on text. The VM's `object/queue.rs` holds the bytes.

#[allow(unsafe_code)]
mod borrowing;
mod decode;
mod encode;
mod format;

use super::Trust;
use crate::context::Context;
use crate::types::TypeId;
use gibbous_stdlib::declare::{effectful, known, library, pure};
use gibbous_vm::api::{Call, Event, TableRef, Val};
use gibbous_vm::call::ffi::BufferMethod::{self, *};
use gibbous_vm::object::{Queue, StringBuffer};
use gibbous_vm::{Builtin, Intrinsic, Result};

/// The registry's name for the metatable.
const METATABLE: &str = "_BUFFER";

const fn intrinsic(method: BufferMethod, builtin: Builtin) -> Builtin {
    known(Intrinsic::Buffer(method), builtin)
}

static FUNCTIONS: &[Builtin] =
    &[pure("new", new), pure("encode", encode::to_string), pure("decode", decode::from_string)];

static TO_STRING: Builtin = intrinsic(ToString, pure("__tostring", |call| call.give_bytes(this(call)?.unread())));

static METHODS: &[Builtin] = &[
    intrinsic(Put, effectful("put", put)),
    intrinsic(PutFormatted, effectful("putf", put_formatted)),
    intrinsic(Get, effectful("get", get)),
    intrinsic(Length, pure("__len", |call| call.give(this(call)?.unread().len() as i64))),
    intrinsic(Reset, pure("reset", |call| this(call).map(|buffer| buffer.reset(call.vm())).and(chain(call)))),
    intrinsic(Skip, pure("skip", skip)),
    pure("free", |call| this(call).map(|buffer| buffer.free(call.vm())).and(chain(call))),
    intrinsic(Set, pure("set", borrowing::set)),
    pure("encode", encode::method),
    pure("decode", decode::method),
    effectful("__concat", concatenate),
];

pub fn open(call: &mut Call) -> Result<usize> {
    let metatable = call.registry_table(METATABLE)?;
    let unsafe_methods = if call.extension::<Trust>().0.get() { borrowing::METHODS } else { &[] };
    for method in METHODS.iter().chain(unsafe_methods).chain([&TO_STRING]) {
        call.raw_set_field(metatable, method.name, method)?;
    }
    call.raw_set_field(metatable, "tostring", &TO_STRING)?;
    call.raw_set_field(metatable, "__index", metatable)?;
    call.raw_set_field(metatable, "__metatable", call.new_string("buffer")?)?;
    call.give(library(call, FUNCTIONS, 0)?)
}

#[inline(always)]
fn this(call: &Call) -> Result<StringBuffer> {
    StringBuffer::of(call.arg(1).raw()).ok_or_else(|| call.type_error(1, "buffer"))
}

/// Gives the buffer itself, so that calls can be chained.
#[inline(always)]
fn chain(call: &Call) -> Result<usize> {
    call.truncate(1);
    Ok(1)
}

/// A count of bytes: a number, or a 64-bit integer.
fn check_count(call: &Call, position: usize) -> Result<usize> {
    let value = call.arg(position);
    let is_wide =
        value.raw().as_cdata().is_some_and(|own| matches!(TypeId(own.type_id), TypeId::INT64 | TypeId::UINT64));
    let number = if is_wide { Context::new(call).number(value) } else { value.as_number() };
    let count = number.ok_or_else(|| call.type_error(position, "number"))?.to_float().trunc();
    call.check((0.0..=Queue::LONGEST as f64).contains(&count), position, "number out of range").map(|()| count as usize)
}

/// The two dictionaries that shorten what a buffer serializes.
#[derive(Clone, Copy)]
enum Dictionary {
    Strings,
    Metatables,
}

impl Dictionary {
    /// The user value that has the program's list. The next one maps its entries back to their indices.
    fn position(self) -> usize {
        Queue::FIRST_FREE_VALUE + 2 * self as usize
    }

    fn list(self, call: &Call, buffer: StringBuffer) -> Option<TableRef<'_>> {
        call.user_value(Val::new(buffer.value()).as_userdata()?, self.position())?.as_table()
    }

    fn indices(self, call: &Call, buffer: StringBuffer) -> Option<TableRef<'_>> {
        call.user_value(Val::new(buffer.value()).as_userdata()?, self.position() + 1)?.as_table()
    }

    fn suits(self, entry: Val) -> bool {
        match self {
            Dictionary::Strings => entry.as_string().is_some(),
            Dictionary::Metatables => entry.as_table().is_some(),
        }
    }

    /// `false` keeps the place of an entry that is no longer used. Of two equal entries, the first counts.
    fn attach(self, call: &Call, buffer: StringBuffer, list: TableRef) -> Result<()> {
        let indices = call.new_table(0, 0)?;
        for index in 0..call.raw_length(list) {
            let entry = call.raw_get_integer(list, index + 1);
            if !self.suits(entry) && entry.as_boolean() != Some(false) {
                return Err(call.error("bad options table"));
            }
            if self.suits(entry) && call.raw_get(indices, entry).is_nil() {
                call.raw_set(indices, entry, index.into())?;
            }
        }
        let userdata = Val::new(buffer.value()).as_userdata().expect("a buffer is a userdata");
        call.set_user_value(userdata, self.position(), list.into());
        call.set_user_value(userdata, self.position() + 1, indices.into());
        Ok(())
    }
}

fn new(call: &mut Call) -> Result<usize> {
    let has_size = call.arg(1).as_table().is_none();
    let size = if has_size && !call.arg(1).is_nil() { check_count(call, 1)? } else { 0 };
    let (buffer, position) = (StringBuffer::new(call.vm())?, 1 + usize::from(has_size));
    if position <= call.top() {
        let options = call.check_table(position)?;
        for (name, dictionary) in [("dict", Dictionary::Strings), ("metatable", Dictionary::Metatables)] {
            call.raw_get_field(options, name)
                .as_table()
                .map_or(Ok(()), |list| dictionary.attach(call, buffer, list))?;
        }
    }
    buffer.reserve(call.vm(), size)?;
    call.set_metatable(Val::new(buffer.value()), Some(call.registry_table(METATABLE)?));
    call.give(Val::new(buffer.value()))
}

/// Appends a string, a number or another buffer, and tells whether the value was one.
#[inline(always)]
fn append(call: &Call, position: usize) -> Result<bool> {
    let (buffer, value) = (this(call)?, call.arg(position));
    if let Some(number) = value.as_number() {
        return buffer.append(call.vm(), call.number_text(number).as_bytes()).map(|()| true);
    }
    let Some(bytes) = value.as_bytes().or_else(|| call.buffered_bytes(value)) else { return Ok(false) };
    call.check(!value.raw_equals(call.arg(1)), position, "cannot put buffer into itself")?;
    buffer.append(call.vm(), bytes).map(|()| true)
}

fn put(call: &mut Call) -> Result<usize> {
    this(call)?;
    for position in 2..=call.top() {
        if call.retrying(|call| append(call, position))? {
            continue;
        }
        if call.call_metamethod(position, Event::ToString)? {
            call.set(position, call.last());
            call.pop(1);
        }
        if !call.retrying(|call| append(call, position))? {
            return Err(call.type_error(position, "string/number/__tostring"));
        }
    }
    chain(call)
}

fn put_formatted(call: &mut Call) -> Result<usize> {
    this(call)?;
    let text = gibbous_stdlib::format_from(call, 2)?;
    call.retrying(|call| this(call)?.append(call.vm(), &text))?;
    chain(call)
}

fn get(call: &mut Call) -> Result<usize> {
    this(call)?;
    call.set_top(call.top().max(2))?;
    for position in 2..=call.top() {
        let most = if call.arg(position).is_nil() { usize::MAX } else { check_count(call, position)? };
        call.retrying(|call| {
            let buffer = this(call)?;
            call.set(position, call.new_string(&buffer.unread()[..most.min(buffer.unread().len())])?.into());
            buffer.skip(most);
            Ok(())
        })?;
    }
    Ok(call.top() - 1)
}

fn skip(call: &mut Call) -> Result<usize> {
    this(call)?.skip(check_count(call, 2)?);
    chain(call)
}

/// A buffer is text to `..`. Any other operand is left to its own handler.
fn concatenate(call: &mut Call) -> Result<usize> {
    let is_text = |value: Val| value.is_string_or_number() || call.buffered_bytes(value).is_some();
    let Some(other) = [1, 2].into_iter().find(|&position| !is_text(call.arg(position))) else {
        return call.retrying(|call| {
            call.give(call.joined(&[call.check_bytes_or_buffer(1)?, call.check_bytes_or_buffer(2)?])?)
        });
    };
    let handler = call.metafield(call.arg(other), Event::Concat);
    if handler.is_nil() {
        return Err(call.error(format!("attempt to concatenate a {} value", call.arg(other).type_name())));
    }
    call.push(handler)?;
    call.insert(1);
    call.finish_with_call(2, Some(1))
}

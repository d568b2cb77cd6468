//! The functions of the `ffi` module.

use crate::context::Context;
use crate::data::{Converted, Place, Rules};
use crate::native;
use crate::state::{ANCHORS, Ffi};
use crate::types::{Kind, LARGEST_SIZE, TypeId};
use gibbous_stdlib::declare::{effectful, known, library, pure};
use gibbous_vm::api::{Call, Val};
use gibbous_vm::call::ffi::FfiFunction::{self, *};
use gibbous_vm::{Builtin, Intrinsic, Result, Throw};

const fn intrinsic(function: FfiFunction, builtin: Builtin) -> Builtin {
    known(Intrinsic::Ffi(function), builtin)
}

static FUNCTIONS: &[Builtin] = &[
    pure("abi", abi),
    intrinsic(AlignOf, pure("alignof", alignof)),
    intrinsic(Cast, pure("cast", cast)),
    effectful("cdef", |call| Context::new(call).declare().map(|()| 0)),
    intrinsic(Copy, pure("copy", copy)),
    intrinsic(Errno, effectful("errno", errno)),
    intrinsic(Fill, pure("fill", fill)),
    pure("gc", gc),
    intrinsic(IsType, pure("istype", istype)),
    pure("load", native::load),
    effectful("metatype", metatype),
    intrinsic(New, pure("new", |call| construct(call))),
    intrinsic(OffsetOf, pure("offsetof", offsetof)),
    intrinsic(SizeOf, pure("sizeof", sizeof)),
    intrinsic(String, pure("string", string)),
    intrinsic(TypeOf, pure("typeof", type_of)),
];

static TYPE_INFO: Builtin = pure("typeinfo", type_info);

pub fn open(call: &mut Call) -> Result<usize> {
    gibbous_vm::api::locale::expect_changes();
    Ffi::ensure(call)?;
    let anchors = call.registry_table(ANCHORS)?;
    if call.raw_get_field(anchors, "module").is_nil() {
        let module = library(call, FUNCTIONS, 4)?;
        if call.dialect().ffi.numbers_types {
            call.raw_set_field(module, TYPE_INFO.name, &TYPE_INFO)?;
        }
        call.raw_set_field(module, "os", call.new_string("Linux")?)?;
        call.raw_set_field(module, "arch", call.new_string(gibbous_abi::ARCHITECTURE)?)?;
        call.raw_set_field(module, "C", native::default_namespace(call)?)?;
        call.raw_set_field(anchors, "module", module)?;
    }
    call.give(call.raw_get_field(anchors, "module"))
}

fn unknown_size(call: &Call) -> Throw {
    call.argument_error(1, "size of C type is unknown or too large")
}

fn blame<T>(call: &Call, position: usize, converted: Converted<T>) -> Result<T> {
    converted.map_err(|problem| problem.raise(|message| call.argument_error(position, message)))
}

pub fn check_word(context: Context, position: usize, id: TypeId) -> Result<u64> {
    let word = context.to_word(id, context.call.check_any(position)?, Rules::Implicit);
    blame(context.call, position, word.expect("the type is a scalar"))
}

/// A count of bytes or of elements. Where types cannot be larger than 2 GB, neither can this.
fn check_count(context: Context, position: usize) -> Result<i64> {
    let id = if context.facts().has_wide_sizes { TypeId::INT64 } else { TypeId::INT32 };
    check_word(context, position, id).map(|count| count as i64)
}

fn check_length(context: Context, position: usize) -> Result<usize> {
    let length = check_count(context, position)?;
    context.call.check(length >= 0, position, "negative length").map(|()| length as usize)
}

/// A pointer that is about to be followed, unless `length` is zero.
pub fn check_place(call: &Call, position: usize, address: u64, length: Option<usize>) -> Result<Place> {
    call.check(address != 0 || length == Some(0), position, "NULL pointer").map(|()| Place::at(address))
}

/// The size of a variable-length type with as many elements as the second argument says.
fn variable_size(context: Context, id: TypeId) -> Result<Option<usize>> {
    let count = usize::try_from(check_count(context, 2)?).ok();
    let largest = if context.facts().has_wide_sizes { isize::MAX as usize } else { LARGEST_SIZE };
    let size = context.ffi.types.variable_layout(id).zip(count);
    Ok(size
        .and_then(|((fixed, stride), count)| stride.checked_mul(count)?.checked_add(fixed))
        .filter(|&size| size <= largest))
}

/// `ffi.new`, and the call of a ctype object.
pub fn construct(call: &Call) -> Result<usize> {
    let context = Context::new(call);
    let id = context.check_type()?;
    let (kind, is_variable) = (context.ffi.types[id].kind, context.ffi.types[id].is_variable);
    let size = if is_variable { variable_size(context, id)? } else { context.ffi.types[id].size };
    let (size, first) = (size.ok_or_else(|| unknown_size(call))?, 2 + usize::from(is_variable));
    call.check(call.top() >= first || !matches!(kind, Kind::Reference(_)), 2, "a reference needs an initializer")?;
    let (value, place) = context.allocate(id, size)?;
    context.initialize(id, place, size, first).map_err(|problem| problem.raise(|message| call.error(message)))?;
    call.push(value)?;
    if kind == Kind::Record && context.metamethod(value, "__gc").is_some() {
        call.vm().finalize_cdata_later(value.raw().cdata());
    }
    Ok(1)
}

fn cast(call: &mut Call) -> Result<usize> {
    let context = Context::new(call);
    let (id, value) = (context.check_type()?, call.check_any(2)?);
    let (kind, facts) = (context.ffi.types[id].kind, context.facts());
    let is_compound = facts.has_strict_conversions && matches!(kind, Kind::Complex(_) | Kind::Vector(_));
    let size = context.ffi.types[id].size.filter(|_| !kind.is_aggregate() && !is_compound);
    let size = size.ok_or_else(|| call.argument_error(1, "invalid C type"))?;
    if facts.casts_keep_identity && value.raw().as_cdata().is_some_and(|cdata| cdata.type_id == id.0) {
        return call.give(value);
    }
    let (result, place) = context.allocate(id, size)?;
    match context.store(id, place, value, Rules::Cast) {
        Err(problem) if !facts.has_detailed_errors => return Err(problem.raise(|message| call.error(message))),
        stored => blame(call, 2, stored)?,
    }
    call.give(result)
}

fn type_of(call: &mut Call) -> Result<usize> {
    let context = Context::new(call);
    call.give(context.ctype(context.check_parameterized_type()?)?)
}

fn type_info(call: &mut Call) -> Result<usize> {
    let context = Context::new(call);
    let number = check_word(context, 1, TypeId::INT32)? as usize;
    let Some(entry) = context.ffi.catalog.borrow_mut().entry(&context.ffi.types, number) else { return Ok(0) };
    let table = call.new_table(0, 4)?;
    for (name, figure) in
        [("info", Some(entry.word)), ("size", entry.size.filter(|&size| size != u32::MAX)), ("sib", entry.next)]
    {
        call.raw_set_field(table, name, figure.map(|figure| i64::from(figure as i32)))?;
    }
    call.raw_set_field(table, "name", entry.name.map(|name| call.new_string(name)).transpose()?)?;
    call.give(table)
}

fn metatype(call: &mut Call) -> Result<usize> {
    let mut context = Context::new(call);
    let (id, metatable) = (context.check_type()?, Val::from(call.check_table(2)?));
    let own = &context.ffi.types[context.ffi.types.referent(id)];
    let (kind, plain) = (own.kind, own.plain);
    call.check(matches!(kind, Kind::Record | Kind::Complex(_) | Kind::Vector(_)), 1, "invalid C type")?;
    if context.ffi.metatypes.contains_key(&plain) {
        return Err(call.error("cannot change a protected metatable"));
    }
    call.push(context.ctype(id)?)?;
    context.anchor(metatable, true.into())?;
    context.ffi.metatypes.insert(plain, metatable.raw().table());
    call.vm().fire(context.ffi.metatype_subject());
    Ok(1)
}

fn gc(call: &mut Call) -> Result<usize> {
    let (context, object) = (Context::new(call), call.arg(1));
    context.type_of(object).ok_or_else(|| call.type_error(1, "cdata"))?;
    let (finalizer, kind) = (call.check_any(2)?, context.data(object).map(|data| context.ffi.types[data.id].kind));
    call.check(matches!(kind, Some(Kind::Array(..) | Kind::Record | Kind::Pointer(_))), 1, "invalid C type")?;
    call.raw_set(
        context.table(context.ffi.finalizers),
        object,
        if finalizer.is_nil() { false.into() } else { finalizer },
    )?;
    if finalizer.is_truthy() {
        call.vm().finalize_cdata_later(object.raw().cdata());
    }
    call.give(object)
}

fn sizeof(call: &mut Call) -> Result<usize> {
    let context = Context::new(call);
    let id = context.check_type()?;
    let id = context.ffi.types.referent(id);
    let has_count = !call.arg(2).is_nil() || context.facts().refuses_nil_counts;
    let size = match context.size_of(call.arg(1)) {
        None if context.ffi.types[id].is_variable && has_count => variable_size(context, id)?,
        size => size.or(context.ffi.types[id].size),
    };
    call.give(size.map(|size| size as i64))
}

fn alignof(call: &mut Call) -> Result<usize> {
    let context = Context::new(call);
    let id = context.check_type()?;
    call.give(context.ffi.types[context.ffi.types.referent(id)].alignment as i64)
}

/// For a bit field, also gives its position and its width.
fn offsetof(call: &mut Call) -> Result<usize> {
    let context = Context::new(call);
    let (id, name, types) = (context.check_type()?, call.check_bytes(2)?, &context.ffi.types);
    let Some(field) = types.record(types.referent(id)).and_then(|record| record.field(name)) else { return Ok(0) };
    call.push(field.offset as i64)?;
    let Some(bits) = field.bits else { return Ok(1) };
    [bits.shift, bits.width].into_iter().try_for_each(|figure| call.push(i64::from(figure))).map(|()| 3)
}

fn istype(call: &mut Call) -> Result<usize> {
    let context = Context::new(call);
    let (wanted, actual) = (context.check_type()?, context.type_of(call.check_any(2)?));
    call.give(actual.is_some_and(|actual| context.ffi.types.is_type(wanted, actual)))
}

fn errno(call: &mut Call) -> Result<usize> {
    let old = call.vm().foreign.ffi.errno;
    if !call.arg(1).is_nil() {
        call.vm().foreign.ffi.errno = check_word(Context::new(call), 1, TypeId::INT32)? as i32;
    }
    call.give(i64::from(old))
}

fn string(call: &mut Call) -> Result<usize> {
    let mut context = Context::new(call);
    let length = if call.arg(2).is_nil() { None } else { Some(check_length(context, 2)?) };
    let id = context.ffi.types.text_pointer(length.is_some());
    call.give_bytes(check_place(call, 1, check_word(context, 1, id)?, length)?.bytes(length))
}

/// Without a length, copies a string and its terminator.
fn copy(call: &mut Call) -> Result<usize> {
    let context = Context::new(call);
    let target = check_word(context, 1, TypeId::VOID_POINTER)?;
    let source = check_word(context, 2, TypeId::CONST_VOID_POINTER)?;
    let length = match call.arg(2).as_bytes() {
        Some(bytes) if call.arg(3).is_nil() => bytes.len() + 1,
        _ => check_length(context, 3)?,
    };
    check_place(call, 1, target, Some(length))?.copy_from(check_place(call, 2, source, Some(length))?, length);
    Ok(0)
}

fn fill(call: &mut Call) -> Result<usize> {
    let context = Context::new(call);
    let (target, length) = (check_word(context, 1, TypeId::VOID_POINTER)?, check_length(context, 2)?);
    let byte = if call.arg(3).is_nil() { 0 } else { check_word(context, 3, TypeId::INT32)? };
    check_place(call, 1, target, Some(length))?.fill(byte as u8, length);
    Ok(0)
}

fn abi(call: &mut Call) -> Result<usize> {
    call.give(matches!(call.check_bytes(1)?, b"64bit" | b"le" | b"fpu" | b"hardfp" | b"gc64"))
}

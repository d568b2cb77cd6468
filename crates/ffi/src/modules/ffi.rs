//! The functions of the `ffi` module.

use crate::context::Context;
use crate::data::{Converted, Place, Rules};
use crate::native;
use crate::state::{ANCHORS, Ffi};
use crate::types::{Kind, TypeId};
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

pub fn open(call: &mut Call) -> Result<usize> {
    gibbous_vm::api::locale::expect_changes();
    let architecture = gibbous_abi::ARCHITECTURE.ok_or_else(|| call.error("the FFI needs x86-64"))?;
    if Ffi::of(call.vm()).is_none() {
        Ffi::create(call)?;
    }
    let anchors = call.registry_table(ANCHORS)?;
    if call.raw_get_field(anchors, "module").is_nil() {
        let module = library(call, FUNCTIONS, 3)?;
        call.raw_set_field(module, "os", call.new_string("Linux")?)?;
        call.raw_set_field(module, "arch", call.new_string(architecture)?)?;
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

fn check_word(context: Context, position: usize, id: TypeId) -> Result<u64> {
    let word = context.to_word(id, context.call.check_any(position)?, Rules::Implicit);
    blame(context.call, position, word.expect("the type is a scalar"))
}

fn check_length(context: Context, position: usize) -> Result<usize> {
    let length = check_word(context, position, TypeId::INT64)?;
    context.call.check(length as i64 >= 0, position, "negative length").map(|()| length as usize)
}

/// A pointer that is about to be followed, unless `length` is zero.
fn check_place(context: Context, position: usize, id: TypeId, length: Option<usize>) -> Result<Place> {
    let address = check_word(context, position, id)?;
    context.call.check(address != 0 || length == Some(0), position, "NULL pointer").map(|()| Place::at(address))
}

/// The size of a variable-length type with as many elements as the second argument says.
fn variable_size(context: Context, id: TypeId) -> Result<Option<usize>> {
    let count = usize::try_from(check_word(context, 2, TypeId::INT64)? as i64).ok();
    let size = context.ffi.types.variable_layout(id).zip(count);
    Ok(size
        .and_then(|((fixed, stride), count)| stride.checked_mul(count)?.checked_add(fixed))
        .filter(|&size| size as i64 >= 0))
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
    let size = context.ffi.types[id].size.filter(|_| !context.ffi.types[id].kind.is_aggregate());
    let (result, place) = context.allocate(id, size.ok_or_else(|| call.argument_error(1, "invalid C type"))?)?;
    blame(call, 2, context.store(id, place, value, Rules::Cast))?;
    call.give(result)
}

fn type_of(call: &mut Call) -> Result<usize> {
    let context = Context::new(call);
    call.give(context.ctype(context.check_parameterized_type()?)?)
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
    let (context, object, finalizer) = (Context::new(call), call.arg(1), call.check_any(2)?);
    let kind = context.ffi.types[context.data(object).ok_or_else(|| call.type_error(1, "cdata"))?.id].kind;
    call.check(kind.is_aggregate() || matches!(kind, Kind::Pointer(_)), 1, "invalid C type")?;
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
    let size = match context.size_of(call.arg(1)) {
        None if context.ffi.types[id].is_variable && !call.arg(2).is_nil() => variable_size(context, id)?,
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
    let context = Context::new(call);
    let length = if call.arg(2).is_nil() { None } else { Some(check_length(context, 2)?) };
    call.give_bytes(check_place(context, 1, TypeId::CONST_VOID_POINTER, length)?.bytes(length))
}

/// Without a length, copies a string and its terminator.
fn copy(call: &mut Call) -> Result<usize> {
    let context = Context::new(call);
    let length = match call.arg(2).as_bytes() {
        Some(bytes) if call.arg(3).is_nil() => bytes.len() + 1,
        _ => check_length(context, 3)?,
    };
    let target = check_place(context, 1, TypeId::VOID_POINTER, Some(length))?;
    target.copy_from(check_place(context, 2, TypeId::CONST_VOID_POINTER, Some(length))?, length);
    Ok(0)
}

fn fill(call: &mut Call) -> Result<usize> {
    let context = Context::new(call);
    let length = check_length(context, 2)?;
    let byte = if call.arg(3).is_nil() { 0 } else { check_word(context, 3, TypeId::UINT8)? };
    check_place(context, 1, TypeId::VOID_POINTER, Some(length))?.fill(byte as u8, length);
    Ok(0)
}

fn abi(call: &mut Call) -> Result<usize> {
    call.give(matches!(call.check_bytes(1)?, b"64bit" | b"le" | b"fpu" | b"hardfp" | b"gc64"))
}

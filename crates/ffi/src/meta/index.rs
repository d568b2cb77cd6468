//! Indexing C data: fields, elements, constants, and the methods of metatypes and of callbacks.

use super::hand_over;
use crate::context::Context;
use crate::data::{Data, Place};
use crate::native::CALLBACK_METHODS;
use crate::types::{Bits, Kind, TypeId};
use gibbous_vm::api::{Call, Val};
use gibbous_vm::semantics::Outcome;
use gibbous_vm::{Result, Throw};

enum Found {
    /// `is_in_constant` if it is a field of a `const` struct.
    Member {
        id: TypeId,
        place: Place,
        bits: Option<Bits>,
        is_in_constant: bool,
    },
    Constant(i64),
    Nothing,
}

fn element(mut context: Context, data: Data, index: i64) -> Result<Found> {
    let types = &mut context.ffi.types;
    let (id, address, index) = match (types[data.id].kind, types[data.id].size) {
        (Kind::Pointer(target), _) => (target, data.place.word(), index),
        (Kind::Array(element, _), _) => (element, data.place.address(), index),
        // These are values, and never change.
        (Kind::Complex(part) | Kind::Vector(part), Some(size)) => {
            let lanes = size / types[part].size.unwrap_or(size);
            (types.qualified(part, TypeId::CONST), data.place.address(), index & (lanes as i64 - 1))
        }
        _ => return Ok(Found::Nothing),
    };
    let stride = types[id].size.ok_or_else(|| context.call.error("size of C type is unknown or too large"))?;
    Ok(Found::Member {
        id,
        place: context.check_place(address)?.offset((index as usize).wrapping_mul(stride)),
        bits: None,
        is_in_constant: false,
    })
}

/// `address` is None for a ctype object, which has only constants.
fn named(mut context: Context, id: TypeId, address: Option<u64>, name: &[u8]) -> Result<Found> {
    let Some(record) = context.ffi.types.record(id) else { return Ok(Found::Nothing) };
    let Some((field, address)) = record.field(name).zip(address) else {
        return Ok(record.constant(name).map_or(Found::Nothing, Found::Constant));
    };
    let (own, place, bits) = (field.id, context.check_place(address)?.offset(field.offset), field.bits);
    Ok(Found::Member { id: context.ffi.types.field_as_read(own, id), place, bits, is_in_constant: id.is_const() })
}

/// Whether a key is a number, or C data that holds an integer.
fn is_index(context: Context, key: Val) -> bool {
    context
        .data(key)
        .is_none_or(|data| matches!(context.ffi.types[data.id].kind, Kind::Integer { .. } | Kind::Enum { .. }))
}

/// The struct that the first argument is or points to, or else its own type.
fn owner(context: Context) -> TypeId {
    let types = &context.ffi.types;
    let own = context.type_of(context.call.arg(1)).map_or(TypeId::VOID, |id| types.referent(id));
    match types[own].kind {
        Kind::Pointer(target) if types[target].kind == Kind::Record => target,
        _ => own,
    }
}

fn find(context: Context) -> Result<Found> {
    let (types, object, key) = (&context.ffi.types, context.call.arg(1), context.call.arg(2));
    let own = context.type_of(object).ok_or_else(|| context.call.type_error(1, "cdata"))?;
    let Some(data) = context.data(object) else {
        let id = if let Kind::Pointer(target) = types[own].kind { target } else { own };
        return key.as_bytes().map_or(Ok(Found::Nothing), |name| named(context, id, None, name));
    };
    match (types[data.id].kind, key.as_bytes()) {
        (Kind::Record, Some(name)) => named(context, data.id, Some(data.place.address()), name),
        (Kind::Pointer(target), Some(name)) => named(context, target, Some(data.place.word()), name),
        (Kind::Complex(_), Some(name @ (b"re" | b"im"))) => element(context, data, (name == b"im").into()),
        _ if key.as_boolean().is_some() || types.facts.has_strict_conversions && !is_index(context, key) => {
            Ok(Found::Nothing)
        }
        _ => context.integer(key).map_or(Ok(Found::Nothing), |index| element(context, data, index)),
    }
}

#[cold]
fn no_member(call: &Call) -> Throw {
    let (context, key) = (Context::new(call), call.arg(2));
    let (object, owner) = (call.arg(1), context.name(owner(context)));
    call.error(match key.as_bytes() {
        Some(name) => format!("'{owner}' has no member named '{}'", String::from_utf8_lossy(name)),
        None if context.data(object).is_none() => format!("'ctype' cannot be indexed with '{}'", context.describe(key)),
        None => format!("'{owner}' cannot be indexed with '{}'", context.describe(key)),
    })
}

/// Ends the method with what indexing a metatype's handler has come to.
fn conclude(call: &mut Call, outcome: Outcome) -> Result<usize> {
    match outcome.into_call() {
        Err(value) => call.give(Val::new(value)),
        Ok((values, count)) => {
            call.truncate(0);
            values[1..count].iter().try_for_each(|&value| call.push(Val::new(value)))?;
            hand_over(call, values[0])
        }
    }
}

pub fn index(call: &mut Call) -> Result<usize> {
    let (context, object, key) = (Context::new(call), call.arg(1), call.arg(2));
    match find(context)? {
        Found::Member { id, place, bits: None, .. } => return call.give(context.load(id, place)?),
        Found::Member { id, place, bits: Some(bits), .. } => return call.give(context.load_bits(id, place, bits)),
        Found::Constant(value) => return call.give(call.wide_integer(value)),
        Found::Nothing => {}
    }
    let Some(handler) = context.metamethod(object, "__index").map(Val::raw) else {
        let is_function = context.data(object).is_some_and(|data| context.ffi.types.signature(data.id).is_some());
        let method =
            CALLBACK_METHODS.iter().find(|method| is_function && key.as_bytes() == Some(method.name.as_bytes()));
        return call.give(method.ok_or_else(|| no_member(call))?);
    };
    if handler.tag.is_function() {
        return hand_over(call, handler);
    }
    match call.vm().index(handler, key.raw())? {
        Outcome::Value(value) if value.is_nil() => Err(no_member(call)),
        outcome => conclude(call, outcome),
    }
}

pub fn assign(call: &mut Call) -> Result<usize> {
    let (context, value) = (Context::new(call), call.arg(3));
    match find(context)? {
        Found::Member { id, place, bits, is_in_constant: false } => {
            return write(context, id, place, bits, value).map(|()| 0);
        }
        Found::Nothing if !(context.facts().guards_constant_objects && owner(context).is_const()) => {}
        _ => return Err(call.error("attempt to write to constant location")),
    }
    let handler = context.metamethod(call.arg(1), "__newindex").ok_or_else(|| no_member(call))?.raw();
    if handler.tag.is_function() {
        return hand_over(call, handler);
    }
    let outcome = call.vm().assign(handler, call.arg(2).raw(), value.raw(), false)?;
    conclude(call, outcome)
}

/// Assigns to a member or a variable, or to what it refers to.
pub fn write(context: Context, id: TypeId, place: Place, bits: Option<Bits>, value: Val) -> Result<()> {
    let (call, target) = (context.call, context.ffi.types.referent(id));
    if !context.ffi.types.is_writable(target) {
        return Err(call.error("attempt to write to constant location"));
    }
    let place = if target == id { place } else { context.check_place(place.word())? };
    context.store_member(target, place, bits, value).map_err(|problem| problem.raise(|message| call.error(message)))
}

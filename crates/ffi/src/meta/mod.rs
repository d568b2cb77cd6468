//! The metatable that all C data shares. Each method does what C would, and otherwise turns to the metatype.

mod arithmetic;
mod display;
mod index;

pub use arithmetic::compute;
pub use index::write;

use crate::context::Context;
use crate::modules::construct;
use crate::types::{Kind, TypeId};
use arithmetic::{arithmetic, compare};
use gibbous_bytecode::number::ArithOp;
use gibbous_stdlib::declare::{effectful, known, library};
use gibbous_vm::api::{Call, Event, Val};
use gibbous_vm::value::{Tag, Value};
use gibbous_vm::{Builtin, Intrinsic, Result, Throw};

/// Until one of these hands over to a metatype, a failed allocation has changed nothing that running it again would
/// not change in the same way.
const fn method(event: Event, name: &'static str, function: fn(&mut Call) -> Result<usize>) -> Builtin {
    known(Intrinsic::CData(event), Builtin { restartable: true, ..effectful(name, function) })
}

macro_rules! operator {
    ($op:ident, $name:literal) => {
        method(Event::$op, $name, |call| arithmetic(call, ArithOp::$op, $name))
    };
}

/// The function of every frame from which C is called.
pub static CALL: Builtin = known(Intrinsic::CData(Event::Call), effectful("__call", call_data));

static METHODS: &[Builtin] = &[
    method(Event::Index, "__index", index::index),
    method(Event::NewIndex, "__newindex", index::assign),
    method(Event::Eq, "__eq", |call| compare(call, Event::Eq, "__eq")),
    method(Event::Lt, "__lt", |call| compare(call, Event::Lt, "__lt")),
    method(Event::Le, "__le", |call| compare(call, Event::Le, "__le")),
    operator!(Add, "__add"),
    operator!(Sub, "__sub"),
    operator!(Mul, "__mul"),
    operator!(Mod, "__mod"),
    operator!(Pow, "__pow"),
    operator!(Div, "__div"),
    operator!(IDiv, "__idiv"),
    operator!(BAnd, "__band"),
    operator!(BOr, "__bor"),
    operator!(BXor, "__bxor"),
    operator!(Shl, "__shl"),
    operator!(Shr, "__shr"),
    operator!(Unm, "__unm"),
    operator!(BNot, "__bnot"),
    method(Event::Len, "__len", |call| {
        delegate(call, "__len", |[operand, _]| format!("attempt to get length of '{operand}'"))
    }),
    method(Event::Concat, "__concat", |call| {
        delegate(call, "__concat", |[left, right]| format!("attempt to concatenate '{left}' and '{right}'"))
    }),
    effectful("__pairs", |call| delegate_alone(call, "__pairs")),
    effectful("__ipairs", |call| delegate_alone(call, "__ipairs")),
    effectful("__close", |call| delegate_alone(call, "__close")),
    effectful("__tostring", display::to_string),
    effectful("__gc", finalize),
];

pub fn install(call: &Call) -> Result<()> {
    let metatable = library(call, METHODS, 2)?;
    call.raw_set_field(metatable, CALL.name, &CALL)?;
    call.raw_set_field(metatable, "__metatable", call.new_string("ffi")?)?;
    call.set_metatable(Val::new(Value { payload: 0, tag: Tag::CData }), Some(metatable));
    Ok(())
}

/// Ends the running method by calling `handler` with the same arguments.
/// A Lua function takes over its frame.
fn hand_over(call: &mut Call, handler: Value) -> Result<usize> {
    if let Some(closure) = handler.as_closure() {
        return call.vm().tail_call(closure);
    }
    call.push(Val::new(handler))?;
    call.insert(1);
    call.finish_with_call(call.top() - 1, None)
        .map_err(|throw| if throw == Throw::Memory { out_of_memory(call) } else { throw })
}

/// A want of memory that must not make the VM run the method again.
fn out_of_memory(call: &Call) -> Throw {
    call.truncate(0);
    Throw::Memory
}

/// What the metatype of either operand has under this name.
fn binary_handler(context: Context, name: &str) -> Option<Value> {
    // A ctype object that is a number is no instance of its type.
    let has_say = |&operand: &Val| context.data(operand).is_some() || !context.facts().numbers_types;
    let operands = [1, 2].map(|position| context.call.arg(position));
    operands.into_iter().filter(has_say).find_map(|operand| context.metamethod(operand, name)).map(Val::raw)
}

/// The name of the type whose metatype serves the first argument.
fn served_type(context: Context) -> String {
    let value = context.call.arg(1);
    match context.data(value).map(|data| context.ffi.types[data.id].kind) {
        Some(Kind::Pointer(target)) if !context.facts().has_detailed_errors => context.ffi.types.spell(target),
        _ => context.describe(value),
    }
}

/// Leaves an event that has one subject to its metatype.
fn delegate_alone(call: &mut Call, name: &str) -> Result<usize> {
    match binary_handler(Context::new(call), name) {
        Some(handler) => hand_over(call, handler),
        None => {
            // The line is that of whoever called `pairs`, where that has not given up its frame.
            let caller = call.frame(call.thread(), 1).and_then(|frame| frame.line());
            let level = 1 + usize::from(caller.is_none() && !Context::new(call).facts().has_detailed_errors);
            Err(call.error_at(level, format!("'{}' has no '{name}' metamethod", served_type(Context::new(call)))))
        }
    }
}

/// Leaves an operation to the operands' metatypes. `complain` is given the names of their types.
fn delegate(call: &mut Call, name: &str, complain: impl FnOnce([String; 2]) -> String) -> Result<usize> {
    let context = Context::new(call);
    match binary_handler(context, name) {
        Some(handler) => hand_over(call, handler),
        None => Err(call.error(complain([1, 2].map(|position| context.describe(call.arg(position)))))),
    }
}

fn call_data(call: &mut Call) -> Result<usize> {
    let (context, callee) = (Context::new(call), call.arg(1));
    if let Some(data) = context.data(callee)
        && let Some(signature) = context.ffi.types.signature(data.id).cloned()
        && let Some((address, _)) = data.pointer(&context.ffi.types)
    {
        return crate::native::call_function(call, address as usize, &signature);
    }
    let is_ctype = callee.raw().as_cdata().is_some_and(|cdata| TypeId(cdata.type_id).denoted().is_some());
    match context.metamethod(callee, if is_ctype { "__new" } else { "__call" }).map(Val::raw) {
        Some(handler) => hand_over(call, handler),
        None if is_ctype => call.retrying(construct),
        None => Err(call.error(format!("'{}' is not callable", served_type(context)))),
    }
}

fn finalize(call: &mut Call) -> Result<usize> {
    let (context, object) = (Context::new(call), call.arg(1));
    let finalizers = context.table(context.ffi.finalizers);
    let own = call.raw_get(finalizers, object);
    if !own.is_nil() {
        call.raw_set(finalizers, object, Val::NIL)?;
    }
    let finalizer = if own.is_nil() { context.metamethod(object, "__gc").into() } else { own };
    if finalizer.is_truthy() {
        call.push(finalizer)?;
        call.push(object)?;
        call.call(1, Some(0))?;
    }
    Ok(0)
}

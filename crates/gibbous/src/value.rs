//! Any Lua value, and the step between it and the VM's own form.

use crate::entry::{Inside, RawValue, Thrown};
use crate::handles::Handle;
use crate::{AnyUserData, Error, Function, LuaString, Result, Table, Thread};
use gibbous_bytecode::number::{Number, Numbers, doubles};
use gibbous_vm::Vm;
use gibbous_vm::api::{Call, Val};
use gibbous_vm::value::Tag;

/// Any Lua value. Equality is raw, except that an integer never equals a float.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Value {
    /// `nil`.
    #[default]
    Nil,
    /// `true` or `false`.
    Boolean(bool),
    /// A number that is an integer. In Lua 5.1, that is any whole number of up to 52 bits but negative zero.
    Integer(i64),
    /// A number that is a float.
    Number(f64),
    /// A string of bytes.
    String(LuaString),
    /// A table.
    Table(Table),
    /// A function of any kind.
    Function(Function),
    /// A coroutine.
    Thread(Thread),
    /// A full userdata.
    UserData(AnyUserData),
    /// A value that Rust can only pass on.
    Other(Opaque),
}

/// A value that Rust can only pass on, such as a light userdata.
#[derive(Clone, Debug, PartialEq)]
pub struct Opaque(Handle);

impl Value {
    /// What Lua's `type` gives.
    pub fn type_name(&self) -> &'static str {
        self.raw().type_name()
    }

    /// Whether this is `nil`.
    pub fn is_nil(&self) -> bool {
        matches!(self, Value::Nil)
    }

    #[inline(always)]
    pub(crate) fn handle(&self) -> Option<&Handle> {
        match self {
            Value::Nil | Value::Boolean(_) | Value::Integer(_) | Value::Number(_) => None,
            Value::String(LuaString(handle))
            | Value::Table(Table(handle))
            | Value::Function(Function(handle))
            | Value::Thread(Thread(handle))
            | Value::UserData(AnyUserData(handle))
            | Value::Other(Opaque(handle)) => Some(handle),
        }
    }

    /// It may go only to a state that has passed [`Inside::check`].
    #[inline(always)]
    pub(crate) fn raw(&self) -> Val<'_> {
        match *self {
            Value::Boolean(value) => value.into(),
            Value::Integer(value) => value.into(),
            Value::Number(value) => value.into(),
            _ => self.handle().map_or(Val::NIL, Handle::raw),
        }
    }

    /// The same for a value that a script will see. Where every number is a double, a large integer is rounded to one.
    #[inline(always)]
    pub(crate) fn raw_for(&self, vm: &Vm) -> RawValue {
        match *self {
            Value::Integer(value) => vm.integer(value),
            _ => self.raw().raw(),
        }
    }
}

impl Inside<'_> {
    #[inline(always)]
    pub fn lift(self, value: Val) -> Value {
        let raw = value.raw();
        if let Some(integer) = raw.as_integer() {
            return Value::Integer(integer);
        }
        match raw.tag {
            Tag::Nil => Value::Nil,
            Tag::False | Tag::True => Value::Boolean(raw.is_true()),
            Tag::Float => self.lift_float(f64::from_bits(raw.payload)),
            _ => self.lift_object(raw),
        }
    }

    /// Where every number is a double, which form the VM has it in must not show.
    #[inline]
    fn lift_float(self, float: f64) -> Value {
        match (self.vm().options.dialect.numbers == Numbers::Doubles).then(|| doubles::narrowest(float)) {
            Some(Number::Integer(whole)) => Value::Integer(whole),
            _ => Value::Number(float),
        }
    }

    fn lift_object(self, raw: RawValue) -> Value {
        let handle = self.hold(Val::new(raw));
        match raw.tag {
            Tag::String => Value::String(LuaString(handle)),
            Tag::Table => Value::Table(Table(handle)),
            Tag::Thread => Value::Thread(Thread(handle)),
            Tag::Userdata => Value::UserData(AnyUserData(handle)),
            tag if tag.is_function() => Value::Function(Function(handle)),
            _ => Value::Other(Opaque(handle)),
        }
    }

    /// Fails unless the values may be given to this state.
    #[inline(always)]
    pub fn check(self, values: &[Value]) -> Result<()> {
        let are_own = values.iter().filter_map(Value::handle).all(|handle| handle.belongs_to(self.lua));
        if are_own { Ok(()) } else { Err(Error::WrongState) }
    }
}

/// Pushes values that have passed [`Inside::check`].
#[inline(always)]
pub(crate) fn push_all(call: &mut Call, values: &[Value]) -> Thrown<()> {
    call.vm().retrying(|vm| vm.ensure_stack(values.len()))?;
    values.iter().for_each(|value| call.vm().current.push(value.raw_for(call.vm())));
    Ok(())
}

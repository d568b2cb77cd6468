//! Conversions between Rust's types and Lua's values.

mod lists;
mod serde;

pub use lists::{FromLuaMulti, IntoLuaMulti, MultiValue, Variadic};

use crate::{AnyUserData, Error, Function, Lua, LuaString, Result, Table, Thread, UserData, Value};
use std::collections::{BTreeMap, HashMap};
use std::hash::{BuildHasher, Hash};

/// A type that becomes one Lua value.
pub trait IntoLua {
    /// Makes the value.
    fn into_lua(self, lua: &Lua) -> Result<Value>;
}

/// A type that one Lua value becomes. Numbers and strings convert to each other as they do for Lua's libraries.
pub trait FromLua: Sized {
    /// Converts the value.
    fn from_lua(value: Value, lua: &Lua) -> Result<Self>;
}

macro_rules! into_lua {
    ($([$($generics:tt)*] $type:ty => |$value:pat_param, $lua:pat_param| $body:expr;)*) => {$(
        impl<$($generics)*> IntoLua for $type {
            #[inline(always)]
            fn into_lua(self, lua: &Lua) -> Result<Value> {
                let ($value, $lua) = (self, lua);
                $body
            }
        }
    )*};
}

macro_rules! from_lua {
    ($([$($generics:tt)*] $type:ty => |$value:ident, $lua:pat_param| $body:expr;)*) => {$(
        impl<$($generics)*> FromLua for $type {
            #[inline(always)]
            fn from_lua($value: Value, $lua: &Lua) -> Result<Self> {
                $body
            }
        }
    )*};
}

into_lua! {
    [] Value => |value, _| Ok(value);
    [] &Value => |value, _| Ok(value.clone());
    [] bool => |value, _| Ok(Value::Boolean(value));
    [] f64 => |value, _| Ok(Value::Number(value));
    [] f32 => |value, _| Ok(Value::Number(value.into()));
    [] &str => |text, lua| lua.create_string(text).map(Value::String);
    [] String => |text, lua| lua.create_string(text).map(Value::String);
    [T: UserData] T => |object, lua| lua.create_userdata(object).map(Value::UserData);
    [T: IntoLua] Option<T> => |value, lua| value.map_or(Ok(Value::Nil), |value| value.into_lua(lua));
    [T: IntoLua] Vec<T> => |values, lua| lua.create_sequence_from(values).map(Value::Table);
    [K: IntoLua, V: IntoLua, S] HashMap<K, V, S> => |map, lua| lua.create_table_from(map).map(Value::Table);
    [K: IntoLua, V: IntoLua] BTreeMap<K, V> => |map, lua| lua.create_table_from(map).map(Value::Table);
}

from_lua! {
    [] Value => |value, _| Ok(value);
    [] bool => |value, _| Ok(value.raw().is_truthy());
    [] f64 => |value, _| match value {
        Value::Number(number) => Ok(number),
        _ => numeric(&value).map(|number| number.raw().as_number().map_or(f64::NAN, |number| number.to_float())),
    };
    [] f32 => |value, lua| f64::from_lua(value, lua).map(|number| number as f32);
    [] String => |value, lua| LuaString::from_lua(value, lua)?.to_str();
    [] LuaString => |value, lua| match value {
        Value::String(string) => Ok(string),
        Value::Integer(_) | Value::Number(_) => lua.run(|call, inside| {
            call.push(value.raw())?;
            call.retrying(|call| Ok(LuaString(inside.hold(call.check_string(1)?.into()))))
        }),
        _ => Err(Error::expected("string", &value)),
    };
    [T: FromLua] Option<T> => |value, lua| if value.is_nil() { Ok(None) } else { T::from_lua(value, lua).map(Some) };
    [T: FromLua] Vec<T> => |value, lua| Table::from_lua(value, lua)?.sequence_values().collect();
    [K: FromLua + Eq + Hash, V: FromLua, S: BuildHasher + Default] HashMap<K, V, S> =>
        |value, lua| Table::from_lua(value, lua)?.pairs().collect();
    [K: FromLua + Ord, V: FromLua] BTreeMap<K, V> => |value, lua| Table::from_lua(value, lua)?.pairs().collect();
}

/// The number that a value is, or spells.
fn numeric(value: &Value) -> Result<Value> {
    let number = match value {
        Value::Integer(_) | Value::Number(_) => Some(value.clone()),
        Value::String(string) => {
            let entered = string.0.lua().enter()?;
            value.raw().to_number().map(|number| entered.inside().lift(number.into()))
        }
        _ => None,
    };
    number.ok_or_else(|| Error::expected("number", value))
}

#[inline(always)]
fn integer(value: Value) -> Result<i64> {
    let Value::Integer(integer) = value else { return convert_to_integer(value) };
    // An integer owns nothing, and this spares the call that would find that out.
    std::mem::forget(value);
    Ok(integer)
}

#[inline(never)]
fn convert_to_integer(value: Value) -> Result<i64> {
    let integer = numeric(&value)?.raw().to_integer();
    integer.ok_or_else(|| Error::Conversion("number has no integer representation".into()))
}

#[cold]
fn out_of_range<E>(_: E) -> Error {
    Error::Conversion("integer out of range".into())
}

macro_rules! integers {
    ($($type:ty)*) => {
        into_lua! { $([] $type => |value, _| i64::try_from(value).map(Value::Integer).map_err(out_of_range);)* }
        from_lua! { $([] $type => |value, _| <$type>::try_from(integer(value)?).map_err(out_of_range);)* }
    };
}

integers!(i8 u8 i16 u16 i32 u32 i64 u64 isize usize);

macro_rules! handles {
    ($($type:ident $variant:ident $name:literal)*) => {
        into_lua! {$(
            [] $type => |handle, _| Ok(Value::$variant(handle));
            [] &$type => |handle, _| Ok(Value::$variant(handle.clone()));
        )*}
        from_lua! {$(
            [] $type => |value, _| if let Value::$variant(handle) = value { Ok(handle) } else { Err(Error::expected($name, &value)) };
        )*}
    };
}

handles!(Table Table "table" Function Function "function" Thread Thread "thread" AnyUserData UserData "userdata");

into_lua! {
    [] LuaString => |string, _| Ok(Value::String(string));
    [] &LuaString => |string, _| Ok(Value::String(string.clone()));
}

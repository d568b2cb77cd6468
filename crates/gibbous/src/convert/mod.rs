//! Conversions between Rust's types and Lua's values.

mod lists;
mod plain;
mod serde;

pub use lists::{FromLuaMulti, IntoLuaMulti, MultiValue, Variadic};
pub(crate) use plain::{Plain, Sink, Source};

use crate::entry::RawValue;
use crate::{AnyUserData, Error, Function, Lua, LuaString, Result, Table, Thread, UserData, Value};
use gibbous_vm::api::{Type, Val};
use gibbous_vm::value::Tag;
use std::collections::{BTreeMap, HashMap};
use std::hash::{BuildHasher, Hash};

/// A type that becomes one Lua value.
pub trait IntoLua {
    /// Makes the value.
    fn into_lua(self, lua: &Lua) -> Result<Value>;

    #[doc(hidden)]
    #[inline(always)]
    fn write_plain(&self, _: &mut Sink) -> Option<()> {
        None
    }
}

/// A type that one Lua value becomes. Numbers and strings convert to each other as they do for Lua's libraries.
pub trait FromLua: Sized {
    /// Converts the value.
    fn from_lua(value: Value, lua: &Lua) -> Result<Self>;

    #[doc(hidden)]
    #[inline(always)]
    fn read_plain(_: Plain) -> Option<Self> {
        None
    }
}

macro_rules! into_lua {
    ($([$($generics:tt)*] $type:ty => |$value:pat_param, $lua:pat_param| $body:expr
        $(, plain |$this:ident, $sink:ident| $plain:expr)?;)*) => {$(
        impl<$($generics)*> IntoLua for $type {
            #[inline(always)]
            fn into_lua(self, lua: &Lua) -> Result<Value> {
                let ($value, $lua) = (self, lua);
                $body
            }

            $(
                #[inline(always)]
                fn write_plain(&self, $sink: &mut Sink) -> Option<()> {
                    let $this = self;
                    $plain
                }
            )?
        }
    )*};
}

macro_rules! from_lua {
    ($([$($generics:tt)*] $type:ty => |$value:ident, $lua:pat_param| $body:expr
        $(, plain |$source:ident| $plain:expr)?;)*) => {$(
        impl<$($generics)*> FromLua for $type {
            #[inline(always)]
            fn from_lua($value: Value, $lua: &Lua) -> Result<Self> {
                $body
            }

            $(
                #[inline(always)]
                fn read_plain($source: Plain) -> Option<Self> {
                    $plain
                }
            )?
        }
    )*};
}

into_lua! {
    [] Value => |value, _| Ok(value), plain |value, sink| match value.handle() {
        Some(handle) => sink.put_handle(handle),
        None => sink.put(value.raw_for(sink.inside.vm())),
    };
    [] &Value => |value, _| Ok(value.clone()), plain |value, sink| Value::write_plain(value, sink);
    [] bool => |value, _| Ok(Value::Boolean(value)), plain |value, sink| sink.put(RawValue::boolean(*value));
    [] f64 => |value, _| Ok(Value::Number(value)), plain |value, sink| sink.put(RawValue::float(*value));
    [] f32 => |value, _| Ok(Value::Number(value.into())), plain |value, sink| f64::from(*value).write_plain(sink);
    [] &str => |text, lua| lua.create_string(text).map(Value::String),
        plain |text, sink| sink.put_bytes(text.as_bytes());
    [] String => |text, lua| lua.create_string(text).map(Value::String),
        plain |text, sink| sink.put_bytes(text.as_bytes());
    [T: UserData] T => |object, lua| lua.create_userdata(object).map(Value::UserData);
    [T: IntoLua] Option<T> => |value, lua| value.map_or(Ok(Value::Nil), |value| value.into_lua(lua)),
        plain |value, sink| if let Some(value) = value { value.write_plain(sink) } else { sink.put(RawValue::NIL) };
    [T: IntoLua] Vec<T> => |values, lua| lua.create_sequence_from(values).map(Value::Table);
    [K: IntoLua, V: IntoLua, S] HashMap<K, V, S> => |map, lua| lua.create_table_from(map).map(Value::Table);
    [K: IntoLua, V: IntoLua] BTreeMap<K, V> => |map, lua| lua.create_table_from(map).map(Value::Table);
}

from_lua! {
    [] Value => |value, _| Ok(value), plain |plain| Some(plain.inside.lift(Val::new(plain.value)));
    [] bool => |value, _| Ok(value.raw().is_truthy()), plain |plain| Some(plain.value.is_true());
    [] f64 => |value, _| match value {
        Value::Number(number) => Ok(number),
        _ => numeric(&value).map(|number| number.raw().as_number().map_or(f64::NAN, |number| number.to_float())),
    }, plain |plain| plain.value.as_number().map(|number| number.to_float());
    [] f32 => |value, lua| f64::from_lua(value, lua).map(|number| number as f32),
        plain |plain| f64::read_plain(plain).map(|number| number as f32);
    [] String => |value, lua| LuaString::from_lua(value, lua)?.to_str(),
        plain |plain| str::from_utf8(plain.value.as_string()?.bytes()).ok().map(String::from);
    [] LuaString => |value, lua| match value {
        Value::String(string) => Ok(string),
        Value::Integer(_) | Value::Number(_) => lua.run(|call, inside| {
            call.push(Val::new(value.raw_for(call.vm())))?;
            call.retrying(|call| Ok(LuaString(inside.hold(call.check_string(1)?.into()))))
        }),
        _ => Err(Error::expected("string", &value)),
    }, plain |plain| (plain.value.tag == Tag::String).then(|| LuaString(plain.inside.hold(Val::new(plain.value))));
    [T: FromLua] Option<T> => |value, lua| if value.is_nil() { Ok(None) } else { T::from_lua(value, lua).map(Some) },
        plain |plain| if plain.value.is_nil() { Some(None) } else { T::read_plain(plain).map(Some) };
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
            entered.inside().vm().to_number(value.raw().raw()).map(|number| entered.inside().lift(number.into()))
        }
        _ => None,
    };
    number.ok_or_else(|| Error::expected("number", value))
}

fn integer(value: Value) -> Result<i64> {
    let integer = numeric(&value)?.raw().as_number().and_then(|number| number.to_integer());
    integer.ok_or_else(|| Error::Conversion("number has no integer representation".into()))
}

#[cold]
fn out_of_range<E>(_: E) -> Error {
    Error::Conversion("integer out of range".into())
}

macro_rules! integers {
    ($($type:ty)*) => {
        into_lua! {$(
            [] $type => |value, _| i64::try_from(value).map(Value::Integer).map_err(out_of_range),
                plain |value, sink| sink.put(sink.inside.vm().integer(i64::try_from(*value).ok()?));
        )*}
        from_lua! {$(
            [] $type => |value, _| <$type>::try_from(integer(value)?).map_err(out_of_range),
                plain |plain| <$type>::try_from(plain.value.as_integer()?).ok();
        )*}
    };
}

integers!(i8 u8 i16 u16 i32 u32 i64 u64 isize usize);

macro_rules! handles_into_lua {
    ($($type:ident $variant:ident)*) => {
        into_lua! {$(
            [] $type => |handle, _| Ok(Value::$variant(handle)), plain |handle, sink| sink.put_handle(&handle.0);
            [] &$type => |handle, _| Ok(Value::$variant(handle.clone())), plain |handle, sink| sink.put_handle(&handle.0);
        )*}
    };
}

handles_into_lua!(Table Table Function Function Thread Thread AnyUserData UserData LuaString String);

macro_rules! handles_from_lua {
    ($($type:ident $variant:ident $kind:ident $name:literal)*) => {
        from_lua! {$(
            [] $type => |value, _| match value {
                Value::$variant(handle) => Ok(handle),
                _ => Err(Error::expected($name, &value)),
            }, plain |plain| {
                let value = Val::new(plain.value);
                (value.kind() == Type::$kind).then(|| $type(plain.inside.hold(value)))
            };
        )*}
    };
}

handles_from_lua! {
    Table Table Table "table"
    Function Function Function "function"
    Thread Thread Thread "thread"
    AnyUserData UserData Userdata "userdata"
}

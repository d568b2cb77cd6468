//! `serde`, both ways. Structs and maps are tables with keys, sequences are lists, `None` and `()` are `nil`, and an
//! enum is its variant's name, or a table with that one key.

use crate::{Error, IntoLua, Lua, Result, Table, Value};
use gibbous_bytecode::number::float_to_integer;
use serde::de::value::{MapAccessDeserializer, MapDeserializer, SeqDeserializer};
use serde::de::{DeserializeOwned, Deserializer, IntoDeserializer, Visitor};
use serde_value::Value as Data;
use std::cell::Cell;

const DEEPEST: usize = 128;
/// A few tables that refer to each other can stand for a tree of any size. This bounds its values and string bytes.
const LARGEST: usize = 1 << 28;
/// What one value counts for against [`LARGEST`].
const VALUE_BYTES: usize = 32;

impl Lua {
    /// Converts anything that `serde` can serialize.
    pub fn to_value(&self, value: &impl serde::Serialize) -> Result<Value> {
        let _entered = self.enter()?;
        Tree(serde_value::to_value(value).map_err(|error| Error::Conversion(error.to_string()))?).into_lua(self)
    }

    /// Converts to anything that `serde` can deserialize. Tables may nest 128 deep, and stand for 256 MB of data.
    pub fn from_value<T: DeserializeOwned>(&self, value: Value) -> Result<T> {
        let entered = self.enter()?;
        entered.inside().check(std::slice::from_ref(&value))?;
        serde_path_to_error::deserialize(Reader { value, depth: 0, allowance: &Cell::new(LARGEST) }).map_err(|error| {
            let place = error.path().iter().next().map(|_| error.path().to_string());
            match (error.into_inner(), place) {
                (Error::Conversion(message), Some(place)) => Error::Conversion(format!("{message}, at {place}")),
                (error, _) => error,
            }
        })
    }
}

struct Tree(Data);

impl IntoLua for Tree {
    fn into_lua(self, lua: &Lua) -> Result<Value> {
        macro_rules! convert {
            ($($plain:ident)*) => {
                match self.0 {
                    $(Data::$plain(value) => value.into_lua(lua),)*
                    Data::Char(character) => character.to_string().into_lua(lua),
                    Data::Bytes(bytes) => lua.create_string(bytes).map(Value::String),
                    Data::Unit | Data::Option(None) => Ok(Value::Nil),
                    Data::Option(Some(inner)) | Data::Newtype(inner) => Tree(*inner).into_lua(lua),
                    Data::Seq(values) => lua.create_sequence_from(values.into_iter().map(Tree)).map(Value::Table),
                    Data::Map(map) => {
                        lua.create_table_from(map.into_iter().map(|(key, value)| (Tree(key), Tree(value)))).map(Value::Table)
                    }
                }
            };
        }
        convert!(Bool U8 U16 U32 U64 I8 I16 I32 I64 F32 F64 String)
    }
}

struct Reader<'a> {
    value: Value,
    depth: usize,
    allowance: &'a Cell<usize>,
}

impl<'a> Reader<'a> {
    fn spend(&self, bytes: usize) -> Result<()> {
        let left = self.allowance.get().checked_sub(bytes).filter(|_| self.depth < DEEPEST);
        left.map(|left| self.allowance.set(left)).ok_or_else(|| Error::Conversion("value is too deep or large".into()))
    }

    fn entries(&self, table: &Table) -> Result<Vec<(Reader<'a>, Reader<'a>)>> {
        let inner = |value| Reader { value, depth: self.depth + 1, allowance: self.allowance };
        let entry = |(key, value)| self.spend(VALUE_BYTES).map(|()| (inner(key), inner(value)));
        table.pairs().map(|pair| pair.and_then(entry)).collect()
    }

    /// Reads a table as a list of at least `shortest` values. Its holes are `nil`.
    fn list<'de, V: Visitor<'de>>(&self, table: &Table, shortest: usize, visitor: V) -> Result<V::Value> {
        let mut values = Vec::from_iter((0..shortest).map(|_| Reader { value: Value::Nil, ..*self }));
        for (key, reader) in self.entries(table)? {
            let Value::Integer(index @ 1..) = key.value else { return Err(Error::expected("list index", &key.value)) };
            let length = values.len().max(index as usize);
            self.spend((length - values.len()).saturating_mul(VALUE_BYTES))?;
            values.resize_with(length, || Reader { value: Value::Nil, ..*self });
            values[index as usize - 1] = reader;
        }
        SeqDeserializer::new(values.into_iter()).deserialize_any(visitor)
    }
}

impl IntoDeserializer<'_, Error> for Reader<'_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

/// As everywhere in Lua, a float that is a whole number will do for an integer.
macro_rules! whole_numbers {
    ($($method:ident)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
            let whole = if let Value::Number(float) = self.value { float_to_integer(float) } else { None };
            match whole {
                Some(integer) => visitor.visit_i64(integer),
                None => self.deserialize_any(visitor),
            }
        }
    )*};
}

impl<'de> Deserializer<'de> for Reader<'_> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match &self.value {
            Value::Nil => visitor.visit_unit(),
            Value::Boolean(value) => visitor.visit_bool(*value),
            Value::Integer(value) => visitor.visit_i64(*value),
            Value::Number(value) => visitor.visit_f64(*value),
            Value::String(string) => {
                self.spend(string.with_bytes(<[u8]>::len)?)?;
                match String::from_utf8(string.to_bytes()?) {
                    Ok(text) => visitor.visit_string(text),
                    Err(error) => visitor.visit_byte_buf(error.into_bytes()),
                }
            }
            Value::Table(table) => {
                let mut keys = (1..).zip(table.pairs::<Value, Value>());
                let is_list =
                    !table.is_empty()? && keys.all(|(nth, pair)| pair.is_ok_and(|pair| pair.0 == Value::Integer(nth)));
                if is_list {
                    self.list(table, 0, visitor)
                } else {
                    MapDeserializer::new(self.entries(table)?.into_iter()).deserialize_any(visitor)
                }
            }
            other => Err(Error::expected("data", other)),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        if self.value.is_nil() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &'static str, visitor: V) -> Result<V::Value> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.deserialize_tuple(0, visitor)
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, length: usize, visitor: V) -> Result<V::Value> {
        let Value::Table(table) = &self.value else { return self.deserialize_any(visitor) };
        self.list(table, length, visitor)
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(self, _: &str, length: usize, visitor: V) -> Result<V::Value> {
        self.deserialize_tuple(length, visitor)
    }

    whole_numbers!(deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64);
    whole_numbers!(deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64);

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        let Value::Table(table) = &self.value else { return self.deserialize_any(visitor) };
        MapDeserializer::new(self.entries(table)?.into_iter()).deserialize_any(visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(self, _: &str, _: &[&str], visitor: V) -> Result<V::Value> {
        match &self.value {
            Value::String(name) => visitor.visit_enum(name.to_str()?.into_deserializer()),
            Value::Table(table) => {
                let entries = self.entries(table)?;
                if entries.len() != 1 {
                    return Err(Error::Conversion(format!("an enum is a table with one key, not {}", entries.len())));
                }
                visitor.visit_enum(MapAccessDeserializer::new(MapDeserializer::new(entries.into_iter())))
            }
            other => Err(Error::expected("enum", other)),
        }
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_unit()
    }

    serde::forward_to_deserialize_any! {
        bool f32 f64 char str string bytes byte_buf unit unit_struct struct identifier
    }
}

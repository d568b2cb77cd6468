//! A table beside the map that it should behave as.

use std::collections::BTreeMap;

use gibbous_vm::api::{Call, TableRef, Val};
use gibbous_vm::{Result, control};
use proptest::prelude::*;

/// A Lua value that is compared by its contents.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Datum {
    Nil,
    Boolean(bool),
    Integer(i64),
    /// Its bits.
    Float(u64),
    Text(String),
}

impl Datum {
    pub fn float(value: f64) -> Datum {
        Datum::Float(value.to_bits())
    }

    /// A string that is interned, or one that is too long for that.
    pub fn text(number: i64, is_long: bool) -> Datum {
        Datum::Text(if is_long { format!("{number:60}") } else { format!("k{number}") })
    }

    /// Anything but nil.
    pub fn any() -> impl Strategy<Value = Datum> {
        prop_oneof![
            any::<bool>().prop_map(Datum::Boolean),
            (-4..40i64).prop_map(Datum::Integer),
            any::<i64>().prop_map(Datum::Integer),
            (-8..80).prop_map(|halves| Datum::float(f64::from(halves) / 2.0)),
            (0..40i64, any::<bool>()).prop_map(|(number, is_long)| Datum::text(number, is_long)),
        ]
    }

    pub fn any_or_nil() -> impl Strategy<Value = Datum> {
        prop_oneof![3 => Datum::any(), 1 => Just(Datum::Nil)]
    }

    pub fn of(value: Val) -> Datum {
        let number = value.as_integer().map(Datum::Integer).or(value.as_float().map(Datum::float));
        let text = value.as_bytes().map(|bytes| Datum::Text(String::from_utf8(bytes.into()).unwrap()));
        let datum = number.or(text).or(value.as_boolean().map(Datum::Boolean));
        assert_eq!(datum.is_none(), value.is_nil(), "a {} has appeared", value.type_name());
        datum.unwrap_or(Datum::Nil)
    }

    pub fn value<'a>(&self, call: &'a Call) -> Result<Val<'a>> {
        Ok(match *self {
            Datum::Nil => Val::NIL,
            Datum::Boolean(boolean) => boolean.into(),
            Datum::Integer(integer) => integer.into(),
            Datum::Float(bits) => f64::from_bits(bits).into(),
            Datum::Text(ref text) => call.new_string(text)?.into(),
        })
    }

    /// As a key, a float with an integer's value is that integer.
    fn as_key(&self) -> Datum {
        match *self {
            Datum::Float(bits) if f64::from_bits(bits).fract() == 0.0 => Datum::Integer(f64::from_bits(bits) as i64),
            _ => self.clone(),
        }
    }
}

pub struct Modelled {
    /// Where the table is on the stack.
    pub position: usize,
    pub model: BTreeMap<Datum, Datum>,
}

impl Modelled {
    /// Pushes a new table with this much room.
    pub fn new(call: &Call, elements: usize, fields: usize) -> Result<Modelled> {
        call.push(call.new_table(elements, fields)?)?;
        Ok(Modelled { position: call.top(), model: BTreeMap::new() })
    }

    pub fn table<'a>(&self, call: &'a Call) -> TableRef<'a> {
        call.arg(self.position).as_table().unwrap()
    }

    pub fn expected(&self, key: &Datum) -> Datum {
        self.model.get(&key.as_key()).cloned().unwrap_or(Datum::Nil)
    }

    /// Changes only the model.
    pub fn note(&mut self, key: &Datum, value: Datum) {
        match value {
            Datum::Nil => self.model.remove(&key.as_key()),
            value => self.model.insert(key.as_key(), value),
        };
    }

    pub fn set(&mut self, call: &Call, key: &Datum, value: Datum) -> Result<()> {
        call.raw_set(self.table(call), key.value(call)?, value.value(call)?)?;
        self.note(key, value);
        self.check_key(call, key)
    }

    pub fn check_key(&self, call: &Call, key: &Datum) -> Result<()> {
        assert_eq!(Datum::of(call.raw_get(self.table(call), key.value(call)?)), self.expected(key), "at {key:?}");
        Ok(())
    }

    /// Takes the length, which has to be a border.
    pub fn length(&self, call: &Call) -> i64 {
        let length = call.raw_length(self.table(call));
        let has = |key| self.model.contains_key(&Datum::Integer(key));
        assert!((length == 0 || has(length)) && !has(length + 1), "{length} is no border");
        length
    }

    /// Goes through the table with `next`, which has to give each entry once. As Lua allows, it removes on the way each
    /// key whose ordinal `removes` accepts.
    pub fn traverse(&mut self, call: &mut Call, removes: impl Fn(usize) -> bool) -> Result<()> {
        let (mut unseen, mut key) = (self.model.clone(), Datum::Nil);
        for ordinal in 0.. {
            call.push(&control::NEXT)?;
            call.push(self.table(call))?;
            call.push(key.value(call)?)?;
            call.call(2, Some(2))?;
            let value = Datum::of(call.last());
            key = Datum::of(call.arg(call.top() - 1));
            call.pop(2);
            if key == Datum::Nil {
                break;
            }
            assert_eq!(unseen.remove(&key), Some(value), "at {key:?}");
            if removes(ordinal) {
                self.set(call, &key, Datum::Nil)?;
            }
        }
        assert!(unseen.is_empty(), "the traversal has missed {unseen:?}");
        Ok(())
    }

    pub fn check(&mut self, call: &mut Call) -> Result<()> {
        self.model.keys().try_for_each(|key| self.check_key(call, key))?;
        self.length(call);
        self.traverse(call, |_| false)
    }
}

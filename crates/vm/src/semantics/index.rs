//! Indexing and assignment, through `__index` and `__newindex`.

use gibbous_bytecode::dialect::Wording;

use super::{Event, Outcome};
use crate::error::{Result, Throw};
use crate::state::Vm;
use crate::value::{Tag, Value};

enum Inherited {
    Value(Value),
    Handler { function: Value, object: Value },
    NotIndexable { object: Value, depth: usize },
    TooDeep,
}

impl Vm {
    #[inline(always)]
    fn inherit(&self, mut object: Value, key: Value) -> Inherited {
        for depth in 0..self.options.dialect.runtime.longest_chain {
            let handler = self.metamethod(object, Event::Index);
            match handler.tag {
                Tag::Nil if object.tag == Tag::Table => return Inherited::Value(Value::NIL),
                Tag::Nil => return Inherited::NotIndexable { object, depth },
                Tag::Table => match self.raw_get(handler.table(), key) {
                    value if value.is_nil() => {}
                    value => return Inherited::Value(value),
                },
                tag if tag.is_function() => return Inherited::Handler { function: handler, object },
                _ => {}
            }
            object = handler;
        }
        Inherited::TooDeep
    }

    /// `object[key]` for an object with no such key of its own, unless that takes a call or is an error.
    pub fn inherit_without_calls(&self, object: Value, key: Value) -> Option<Value> {
        if let Inherited::Value(value) = self.inherit(object, key) { Some(value) } else { None }
    }

    /// `object[key]`.
    #[inline]
    pub fn index(&mut self, object: Value, key: Value) -> Result<Outcome> {
        let own = object.as_table().map_or(Value::NIL, |table| self.raw_get(table, key));
        if own.is_nil() { self.index_inherited(object, key) } else { Ok(Outcome::Value(own)) }
    }

    fn index_inherited(&mut self, object: Value, key: Value) -> Result<Outcome> {
        match self.inherit(object, key) {
            Inherited::Value(value) => Ok(Outcome::Value(value)),
            Inherited::Handler { function, object } => Ok(Outcome::binary(function, object, key)),
            Inherited::NotIndexable { object, depth } => {
                Err(self.type_error("index", object, (depth == 0).then_some(0)))
            }
            Inherited::TooDeep => Err(self.endless_chain("__index", "gettable")),
        }
    }

    /// `object[key] = value`. `is_name` says that the program spells the key out.
    pub fn assign(&mut self, mut object: Value, key: Value, value: Value, is_name: bool) -> Result<Outcome> {
        for depth in 0..self.options.dialect.runtime.longest_chain {
            let handler = self.metamethod(object, Event::NewIndex);
            if let Some(table) =
                object.as_table().filter(|&table| handler.is_nil() || !self.raw_get(table, key).is_nil())
            {
                match key.as_string().filter(|key| is_name && key.is_short()) {
                    Some(key) => self.raw_set_field(table, key, value)?,
                    None => self.raw_set(table, key, value)?,
                }
                return Ok(Outcome::Value(Value::NIL));
            }
            if handler.is_nil() {
                return Err(self.type_error("index", object, (depth == 0).then_some(0)));
            }
            if handler.tag.is_function() {
                return Ok(Outcome::Call { function: handler, arguments: [object, key, value], count: 3 });
            }
            object = handler;
        }
        Err(self.endless_chain("__newindex", "settable"))
    }

    #[cold]
    fn endless_chain(&mut self, event: &str, operation: &str) -> Throw {
        self.runtime_error(match self.wording() {
            Wording::Puc => format!("'{event}' chain too long; possible loop"),
            Wording::LuaJit => format!("loop in {operation}"),
        })
    }
}

//! Reading and writing tables.

use super::Handle;
use crate::convert::Plain;
use crate::entry::{Inside, Thrown};
use crate::value::push_all;
use crate::{FromLua, IntoLua, Result, Value};
use gibbous_vm::api::{Call, Val};

/// A Lua table.
#[derive(Clone, Debug, PartialEq)]
pub struct Table(pub(crate) Handle);

impl Table {
    /// Runs `action` with the table at position 1 and the operands after it, and converts the last value.
    fn operate<R: FromLua>(&self, operands: &[Value], action: impl FnOnce(&mut Call) -> Thrown<()>) -> Result<R> {
        let entered = self.0.lua().enter()?;
        let inside = entered.inside();
        inside.check(operands)?;
        let result = inside.run(|call| {
            call.push(self.0.raw())?;
            push_all(call, operands)?;
            action(call).map(|()| inside.lift(call.last()))
        })?;
        R::from_lua(result, inside.lua)
    }

    fn change(&self, operands: &[Value], action: impl FnOnce(&mut Call) -> Thrown<()>) -> Result<()> {
        self.operate::<Value>(operands, |call| action(call).map(|()| call.truncate(0))).map(drop)
    }

    /// `table[key]`.
    pub fn get<V: FromLua>(&self, key: impl IntoLua) -> Result<V> {
        let entered = self.0.lua().enter()?;
        match self.get_plain(entered.inside(), &key) {
            Some(value) => Ok(value),
            None => self.operate(&[key.into_lua(self.0.lua())?], |call| call.index(1)),
        }
    }

    /// Reads a value for which no metamethod matters, unless the state needs attention.
    #[inline]
    fn get_plain<V: FromLua>(&self, inside: Inside, key: &impl IntoLua) -> Option<V> {
        let call = Call::new(inside.vm());
        let table = self.0.raw().as_table().filter(|_| call.vm().heap.poll.pending() == 0)?;
        inside.push_plain(|sink| key.write_plain(sink))?;
        let value = call.raw_get(table, Val::new(call.vm().current.pop()));
        if value.is_nil() && call.has_metatable(table.into()) {
            return None;
        }
        V::read_plain(Plain { inside, value: value.raw() })
    }

    /// `table[key] = value`.
    pub fn set(&self, key: impl IntoLua, value: impl IntoLua) -> Result<()> {
        self.change(&[key.into_lua(self.0.lua())?, value.into_lua(self.0.lua())?], |call| {
            let [table, key, value] = [1, 2, 3].map(|position| call.arg(position).raw());
            let is_name = key.as_string().is_some_and(|key| key.is_short());
            let outcome = call.vm().retrying(|vm| vm.assign(table, key, value, is_name))?;
            call.vm().complete(outcome).map(drop)
        })
    }

    /// `rawget(table, key)`.
    pub fn raw_get<V: FromLua>(&self, key: impl IntoLua) -> Result<V> {
        let entered = self.0.lua().enter()?;
        let read = |call: &mut Call| call.push(call.raw_get(call.check_table(1)?, call.arg(2)));
        match self.get_plain(entered.inside(), &key) {
            Some(value) => Ok(value),
            None => self.operate(&[key.into_lua(self.0.lua())?], read),
        }
    }

    /// `rawset(table, key, value)`.
    pub fn raw_set(&self, key: impl IntoLua, value: impl IntoLua) -> Result<()> {
        self.change(&[key.into_lua(self.0.lua())?, value.into_lua(self.0.lua())?], |call| {
            call.retrying(|call| call.raw_set(call.check_table(1)?, call.arg(2), call.arg(3)))
        })
    }

    /// `table[#table + 1] = value`.
    pub fn push(&self, value: impl IntoLua) -> Result<()> {
        let _entered = self.0.lua().enter()?;
        self.set(self.len()?.wrapping_add(1), value)
    }

    /// `#table`.
    pub fn len(&self) -> Result<i64> {
        self.operate(&[], |call| call.length(1).and_then(|length| call.push(length)))
    }

    /// Whether the table has no keys at all.
    pub fn is_empty(&self) -> Result<bool> {
        self.operate(&[], |call| call.push(call.entries(call.check_table(1)?).next().is_none()))
    }

    /// The metatable, even one that is protected.
    pub fn metatable(&self) -> Result<Option<Table>> {
        self.operate(&[], |call| call.push(call.metatable(call.arg(1))))
    }

    /// Replaces the metatable, even one that is protected.
    pub fn set_metatable(&self, metatable: Option<Table>) -> Result<()> {
        self.change(&[metatable.map_or(Value::Nil, Value::Table)], |call| {
            if call.is_read_only(call.check_table(1)?) {
                return Err(call.error("attempt to modify a read-only table"));
            }
            call.set_metatable(call.arg(1), call.arg(2).as_table());
            Ok(())
        })
    }

    /// Makes every later change to the table's keys, values or metatable an error.
    pub fn freeze(&self) -> Result<()> {
        self.change(&[], |call| call.retrying(|call| crate::environment::freeze(call, call.check_table(1)?)))
    }

    /// The keys and values, in the order of `next`, without metamethods.
    pub fn pairs<K: FromLua, V: FromLua>(&self) -> impl Iterator<Item = Result<(K, V)>> {
        let (lua, mut position) = (self.0.lua(), Some(0));
        let mut advance = move || {
            let Some(start) = position.take() else { return Ok(None) };
            let entered = lua.enter()?;
            let inside = entered.inside();
            inside.poll()?;
            let entry = inside.vm().advance(self.0.raw().raw().table(), start);
            let Some((key, value, next)) = entry else { return Ok(None) };
            position = Some(next);
            let [key, value] = [key, value].map(|raw| inside.lift(Val::new(raw)));
            Ok(Some((K::from_lua(key, lua)?, V::from_lua(value, lua)?)))
        };
        std::iter::from_fn(move || advance().transpose())
    }

    /// The values at 1, 2 and so on up to the first `nil`, without metamethods.
    pub fn sequence_values<V: FromLua>(&self) -> impl Iterator<Item = Result<V>> {
        let mut next = Some(1i64);
        std::iter::from_fn(move || {
            let index = next.take()?;
            let value = self.raw_get::<Option<V>>(index);
            next = matches!(value, Ok(Some(_))).then_some(index + 1);
            value.transpose()
        })
    }
}

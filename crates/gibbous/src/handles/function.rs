//! Calling Lua from Rust.

use super::Handle;
use crate::value::push_all;
use crate::{FromLuaMulti, IntoLuaMulti, MultiValue, Result};

/// A Lua function, or a host function that Lua can call.
#[derive(Clone, Debug, PartialEq)]
pub struct Function(pub(crate) Handle);

impl Function {
    /// Calls the function. Several arguments or results are a tuple.
    #[inline]
    pub fn call<R: FromLuaMulti>(&self, arguments: impl IntoLuaMulti) -> Result<R> {
        let entered = self.0.lua().enter()?;
        let inside = entered.inside();
        let mut values = MultiValue::default();
        arguments.append_to(&mut values, inside.lua)?;
        inside.check(&values)?;
        inside.run(|call| {
            call.push(self.0.raw())?;
            push_all(call, &values)?;
            call.call(values.len(), None)?;
            values.0.clear();
            (1..=call.top()).for_each(|position| values.push(inside.lift(call.arg(position))));
            Ok(())
        })?;
        R::take_from(&mut values.0.iter_mut().map(std::mem::take), inside.lua)
    }
}

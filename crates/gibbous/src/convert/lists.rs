//! Lists of values: arguments and results.

use crate::{FromLua, IntoLua, Lua, Result, Value};
use smallvec::SmallVec;
use std::ops::{Deref, DerefMut};

/// Any number of Lua values.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct MultiValue(pub(crate) SmallVec<[Value; 4]>);

impl MultiValue {
    /// Adds a value at the end.
    #[inline(always)]
    pub fn push(&mut self, value: Value) {
        // With room made first, the value is written in place and not copied through memory.
        self.0.reserve(1);
        let length = self.0.len();
        // SAFETY: there is room for one more.
        unsafe {
            self.0.as_mut_ptr().add(length).write(value);
            self.0.set_len(length + 1);
        }
    }
}

impl Deref for MultiValue {
    type Target = [Value];

    #[inline(always)]
    fn deref(&self) -> &[Value] {
        &self.0
    }
}

impl FromIterator<Value> for MultiValue {
    fn from_iter<I: IntoIterator<Item = Value>>(values: I) -> MultiValue {
        MultiValue(values.into_iter().collect())
    }
}

/// All the remaining values of a list, each as a `T`. It comes last in a tuple.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Variadic<T>(pub Vec<T>);

impl<T> Deref for Variadic<T> {
    type Target = Vec<T>;

    fn deref(&self) -> &Vec<T> {
        &self.0
    }
}

impl<T> DerefMut for Variadic<T> {
    fn deref_mut(&mut self) -> &mut Vec<T> {
        &mut self.0
    }
}

/// A type that becomes a list of Lua values: one value, a tuple, a [`Variadic`] or a [`MultiValue`].
pub trait IntoLuaMulti {
    /// Adds its values to the list.
    fn append_to(self, list: &mut MultiValue, lua: &Lua) -> Result<()>;
}

/// A type that a list of Lua values becomes. Missing values are `nil`, and extra ones are ignored.
pub trait FromLuaMulti: Sized {
    /// Takes as many values as it needs.
    fn take_from(values: &mut impl Iterator<Item = Value>, lua: &Lua) -> Result<Self>;
}

impl<T: IntoLua> IntoLuaMulti for T {
    #[inline(always)]
    fn append_to(self, list: &mut MultiValue, lua: &Lua) -> Result<()> {
        self.into_lua(lua).map(|value| list.push(value))
    }
}

impl<T: FromLua> FromLuaMulti for T {
    #[inline(always)]
    fn take_from(values: &mut impl Iterator<Item = Value>, lua: &Lua) -> Result<T> {
        T::from_lua(values.next().unwrap_or_default(), lua)
    }
}

impl IntoLuaMulti for MultiValue {
    fn append_to(self, list: &mut MultiValue, _: &Lua) -> Result<()> {
        list.0.extend(self.0);
        Ok(())
    }
}

impl FromLuaMulti for MultiValue {
    fn take_from(values: &mut impl Iterator<Item = Value>, _: &Lua) -> Result<MultiValue> {
        Ok(values.collect())
    }
}

impl<T: IntoLua> IntoLuaMulti for Variadic<T> {
    fn append_to(self, list: &mut MultiValue, lua: &Lua) -> Result<()> {
        self.0.into_iter().try_for_each(|value| value.append_to(list, lua))
    }
}

impl<T: FromLua> FromLuaMulti for Variadic<T> {
    fn take_from(values: &mut impl Iterator<Item = Value>, lua: &Lua) -> Result<Self> {
        values.map(|value| T::from_lua(value, lua)).collect::<Result<_>>().map(Variadic)
    }
}

macro_rules! tuples {
    ($(($($name:ident $index:tt)*))*) => {$(
        #[allow(unused_variables)]
        impl<$($name: IntoLuaMulti),*> IntoLuaMulti for ($($name,)*) {
            #[inline(always)]
            fn append_to(self, list: &mut MultiValue, lua: &Lua) -> Result<()> {
                $(self.$index.append_to(list, lua)?;)*
                Ok(())
            }
        }

        #[allow(unused_variables)]
        impl<$($name: FromLuaMulti),*> FromLuaMulti for ($($name,)*) {
            #[inline(always)]
            fn take_from(values: &mut impl Iterator<Item = Value>, lua: &Lua) -> Result<Self> {
                Ok(($($name::take_from(values, lua)?,)*))
            }
        }
    )*};
}

tuples! {
    () (A 0) (A 0 B 1) (A 0 B 1 C 2) (A 0 B 1 C 2 D 3) (A 0 B 1 C 2 D 3 E 4) (A 0 B 1 C 2 D 3 E 4 F 5)
    (A 0 B 1 C 2 D 3 E 4 F 5 G 6) (A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7)
}

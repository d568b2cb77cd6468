//! Lists of values: arguments and results.

use super::{Sink, Source};
use crate::{FromLua, IntoLua, Lua, Result, Value};
use smallvec::SmallVec;
use std::ops::{Deref, DerefMut};

/// Any number of Lua values.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct MultiValue(pub(crate) SmallVec<[Value; 4]>);

impl MultiValue {
    /// Adds a value at the end.
    pub fn push(&mut self, value: Value) {
        self.0.push(value);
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

    #[doc(hidden)]
    #[inline(always)]
    fn write_all_plain(&self, _: &mut Sink) -> Option<()> {
        None
    }
}

/// A type that a list of Lua values becomes. Missing values are `nil`, and extra ones are ignored.
pub trait FromLuaMulti: Sized {
    /// Takes as many values as it needs.
    fn take_from(values: &mut impl Iterator<Item = Value>, lua: &Lua) -> Result<Self>;

    #[doc(hidden)]
    #[inline(always)]
    fn read_all_plain(_: &mut Source) -> Option<Self> {
        None
    }
}

impl<T: IntoLua> IntoLuaMulti for T {
    #[inline(always)]
    fn append_to(self, list: &mut MultiValue, lua: &Lua) -> Result<()> {
        self.into_lua(lua).map(|value| list.push(value))
    }

    #[inline(always)]
    fn write_all_plain(&self, sink: &mut Sink) -> Option<()> {
        self.write_plain(sink)
    }
}

impl<T: FromLua> FromLuaMulti for T {
    #[inline(always)]
    fn take_from(values: &mut impl Iterator<Item = Value>, lua: &Lua) -> Result<T> {
        T::from_lua(values.next().unwrap_or_default(), lua)
    }

    #[inline(always)]
    fn read_all_plain(source: &mut Source) -> Option<Self> {
        T::read_plain(source.take())
    }
}

impl IntoLuaMulti for MultiValue {
    fn append_to(self, list: &mut MultiValue, _: &Lua) -> Result<()> {
        list.0.extend(self.0);
        Ok(())
    }

    #[inline(always)]
    fn write_all_plain(&self, sink: &mut Sink) -> Option<()> {
        self.iter().try_for_each(|value| value.write_plain(sink))
    }
}

impl FromLuaMulti for MultiValue {
    fn take_from(values: &mut impl Iterator<Item = Value>, _: &Lua) -> Result<MultiValue> {
        Ok(values.collect())
    }

    #[inline(always)]
    fn read_all_plain(source: &mut Source) -> Option<Self> {
        std::iter::from_fn(|| source.has_more().then(|| Value::read_plain(source.take()))).collect()
    }
}

impl<T: IntoLua> IntoLuaMulti for Variadic<T> {
    fn append_to(self, list: &mut MultiValue, lua: &Lua) -> Result<()> {
        self.0.into_iter().try_for_each(|value| value.append_to(list, lua))
    }

    #[inline(always)]
    fn write_all_plain(&self, sink: &mut Sink) -> Option<()> {
        self.iter().try_for_each(|value| value.write_plain(sink))
    }
}

impl<T: FromLua> FromLuaMulti for Variadic<T> {
    fn take_from(values: &mut impl Iterator<Item = Value>, lua: &Lua) -> Result<Self> {
        values.map(|value| T::from_lua(value, lua)).collect::<Result<_>>().map(Variadic)
    }

    #[inline(always)]
    fn read_all_plain(source: &mut Source) -> Option<Self> {
        let values = std::iter::from_fn(|| source.has_more().then(|| T::read_plain(source.take())));
        values.collect::<Option<_>>().map(Variadic)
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

            #[inline(always)]
            fn write_all_plain(&self, sink: &mut Sink) -> Option<()> {
                $(self.$index.write_all_plain(sink)?;)*
                Some(())
            }
        }

        #[allow(unused_variables)]
        impl<$($name: FromLuaMulti),*> FromLuaMulti for ($($name,)*) {
            #[inline(always)]
            fn take_from(values: &mut impl Iterator<Item = Value>, lua: &Lua) -> Result<Self> {
                Ok(($($name::take_from(values, lua)?,)*))
            }

            #[inline(always)]
            fn read_all_plain(source: &mut Source) -> Option<Self> {
                Some(($($name::read_all_plain(source)?,)*))
            }
        }
    )*};
}

tuples! {
    () (A 0) (A 0 B 1) (A 0 B 1 C 2) (A 0 B 1 C 2 D 3) (A 0 B 1 C 2 D 3 E 4) (A 0 B 1 C 2 D 3 E 4 F 5)
    (A 0 B 1 C 2 D 3 E 4 F 5 G 6) (A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7)
}

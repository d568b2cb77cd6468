//! Lua values: an 8-byte payload and a tag.
//!
//! The payload of `nil` and of the booleans means nothing, so storing one of them may write the tag alone.

mod tag;

use std::ffi::c_void;

use gibbous_bytecode::number::{self, Number};
pub(crate) use tag::TYPE_NAMES;
pub use tag::{Tag, TagSet};

use crate::call::builtin::{Builtin, CFunction};
use crate::heap::{Gc, Header, Kind};
use crate::object::{CData, Closure, NativeClosure, Str, Thread, Userdata};
use crate::table::Table;

/// A Lua value. It does not keep its object alive.
#[derive(Clone, Copy, Debug)]
pub struct Value {
    pub payload: u64,
    pub tag: Tag,
}

macro_rules! object_values {
    ($($type:ident $tag:ident $test:ident $unchecked:ident;)*) => {$(
        impl From<Gc<$type>> for Value {
            #[inline(always)]
            fn from(object: Gc<$type>) -> Value {
                Value { payload: object.address() as u64, tag: Tag::$tag }
            }
        }

        impl Value {
            #[inline(always)]
            pub fn $test(self) -> Option<Gc<$type>> {
                if self.tag == Tag::$tag { Some(self.$unchecked()) } else { None }
            }

            /// The object of a value whose tag the caller has checked.
            #[inline(always)]
            pub fn $unchecked(self) -> Gc<$type> {
                debug_assert_eq!(self.tag, Tag::$tag);
                Gc::from_address(self.payload as usize)
            }
        }
    )*};
}

object_values! {
    Str String as_string string;
    Table Table as_table table;
    Closure Closure as_closure closure;
    NativeClosure NativeClosure as_native_closure native_closure;
    Userdata Userdata as_userdata userdata;
    Thread Thread as_thread thread;
    CData CData as_cdata cdata;
}

impl Value {
    pub const NIL: Value = Value { payload: 0, tag: Tag::Nil };

    /// The value of an object that programs can hold.
    pub(crate) fn of_object(object: Gc<Header>) -> Value {
        let tag = match object.kind {
            Kind::String => Tag::String,
            Kind::Table => Tag::Table,
            Kind::Closure => Tag::Closure,
            Kind::NativeClosure => Tag::NativeClosure,
            Kind::Userdata => Tag::Userdata,
            Kind::Thread => Tag::Thread,
            Kind::CData => Tag::CData,
            Kind::Upvalue | Kind::Prototype | Kind::AppendBuffer => unreachable!("no value is of that kind"),
        };
        Value { payload: object.address() as u64, tag }
    }

    #[inline(always)]
    pub const fn boolean(value: bool) -> Value {
        Value { payload: 0, tag: if value { Tag::True } else { Tag::False } }
    }

    #[inline(always)]
    pub const fn integer(value: i64) -> Value {
        Value { payload: value as u64, tag: Tag::Integer }
    }

    #[inline(always)]
    pub const fn float(value: f64) -> Value {
        Value { payload: value.to_bits(), tag: Tag::Float }
    }

    #[inline(always)]
    pub fn builtin(builtin: &'static Builtin) -> Value {
        Value { payload: std::ptr::from_ref(builtin) as u64, tag: Tag::Builtin }
    }

    pub fn c_function(function: CFunction) -> Value {
        Value { payload: function as usize as u64, tag: Tag::CFunction }
    }

    pub fn light_userdata(pointer: *mut c_void) -> Value {
        Value { payload: pointer as u64, tag: Tag::LightUserdata }
    }

    #[inline(always)]
    pub fn is_nil(self) -> bool {
        self.tag == Tag::Nil
    }

    /// The one definition of `== nil`, which holds for a null pointer too.
    #[inline(always)]
    pub(crate) fn equals_nil(self) -> bool {
        self.is_nil() || self.as_cdata().is_some_and(Gc::is_null)
    }

    #[inline(always)]
    pub fn is_true(self) -> bool {
        self.tag > Tag::False
    }

    #[inline(always)]
    pub fn as_integer(self) -> Option<i64> {
        (self.tag == Tag::Integer).then_some(self.payload as i64)
    }

    #[inline(always)]
    pub fn as_float(self) -> Option<f64> {
        (self.tag == Tag::Float).then_some(f64::from_bits(self.payload))
    }

    #[inline(always)]
    pub fn as_number(self) -> Option<Number> {
        match self.tag {
            Tag::Integer => Some(Number::Integer(self.payload as i64)),
            Tag::Float => Some(Number::Float(f64::from_bits(self.payload))),
            _ => None,
        }
    }

    /// The number that this value is, or that it spells.
    #[inline]
    pub fn to_number(self) -> Option<Number> {
        self.as_number().or_else(|| number::parse(self.as_string()?.bytes()))
    }

    #[inline(always)]
    pub fn as_builtin(self) -> Option<&'static Builtin> {
        // SAFETY: only `Value::builtin` makes values with this tag.
        (self.tag == Tag::Builtin).then(|| unsafe { &*(self.payload as *const Builtin) })
    }

    /// For a native closure, the builtin or C function that it runs. Any other value is itself.
    #[inline(always)]
    pub fn without_upvalues(self) -> Value {
        self.as_native_closure().map_or(self, |closure| closure.function)
    }

    /// Whether this is `builtin`, or a closure of it.
    #[inline(always)]
    pub(crate) fn runs(self, builtin: &'static Builtin) -> bool {
        self.without_upvalues().is_identical(Value::builtin(builtin))
    }

    #[inline(always)]
    pub fn as_object(self) -> Option<Gc<Header>> {
        if self.tag.is_collectable() { Some(Gc::from_address(self.payload as usize)) } else { None }
    }

    /// Whether the two have the same tag and the same bits: stricter than `rawequal`.
    #[inline(always)]
    pub fn is_identical(self, other: Value) -> bool {
        self.tag == other.tag && (self.payload == other.payload || !self.tag.has_payload())
    }

    /// Equality without metamethods.
    #[inline(always)]
    pub fn raw_equals(self, other: Value) -> bool {
        if self.tag != other.tag {
            return matches!((self.as_number(), other.as_number()), (Some(a), Some(b)) if number::equal(a, b));
        }
        match self.tag {
            Tag::Nil | Tag::False | Tag::True => true,
            Tag::Float => f64::from_bits(self.payload) == f64::from_bits(other.payload),
            Tag::String => self.string().equals(other.string()),
            _ => self.payload == other.payload,
        }
    }
}

impl From<Number> for Value {
    #[inline(always)]
    fn from(number: Number) -> Value {
        match number {
            Number::Integer(value) => Value::integer(value),
            Number::Float(value) => Value::float(value),
        }
    }
}

//! Lua values: an 8-byte payload and a tag.
//!
//! The payload of `nil` and of the booleans means nothing, so storing one of them may write the tag alone.

mod tag;

use std::ffi::c_void;

use gibbous_bytecode::number::Number;
pub(crate) use tag::TYPE_NAMES;
pub use tag::{Tag, TagSet};

use crate::heap::{Gc, Header, Kind};

/// A Lua value. It does not keep its object alive. Whoever makes one with a collectable tag must give it the address of
/// an object of that kind: reading it trusts the tag.
#[derive(Clone, Copy, Debug)]
pub struct Value {
    pub payload: u64,
    pub tag: Tag,
}

/// Lets values hold objects of a type. Each type's own module says this, so values need not know of it.
macro_rules! object_value {
    ($type:ident, $tag:ident, $test:ident, $unchecked:ident) => {
        // SAFETY: the assertion below.
        unsafe impl $crate::heap::StartsWithHeader for $type {}
        const _: () = assert!(std::mem::offset_of!($type, header) == 0);

        impl From<Gc<$type>> for $crate::value::Value {
            #[inline(always)]
            fn from(object: Gc<$type>) -> Self {
                Self { payload: object.address() as u64, tag: $crate::value::Tag::$tag }
            }
        }

        impl $crate::value::Value {
            #[inline(always)]
            pub fn $test(self) -> Option<Gc<$type>> {
                if self.tag == $crate::value::Tag::$tag { Some(self.$unchecked()) } else { None }
            }

            /// The object of a value whose tag the caller has checked.
            #[inline(always)]
            pub fn $unchecked(self) -> Gc<$type> {
                debug_assert_eq!(self.tag, $crate::value::Tag::$tag);
                // SAFETY: a value with this tag holds such an object.
                unsafe { Gc::from_address(self.payload as usize) }
            }
        }
    };
}

pub(crate) use object_value;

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

    pub fn light_userdata(pointer: *mut c_void) -> Value {
        Value { payload: pointer as u64, tag: Tag::LightUserdata }
    }

    #[inline(always)]
    pub fn is_nil(self) -> bool {
        self.tag == Tag::Nil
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

    #[inline(always)]
    pub fn as_object(self) -> Option<Gc<Header>> {
        // SAFETY: a value with such a tag holds an object.
        if self.tag.is_collectable() { Some(unsafe { Gc::from_address(self.payload as usize) }) } else { None }
    }

    /// Whether the two have the same tag and the same bits: stricter than `rawequal`.
    #[inline(always)]
    pub fn is_identical(self, other: Value) -> bool {
        self.tag == other.tag && (self.payload == other.payload || !self.tag.has_payload())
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

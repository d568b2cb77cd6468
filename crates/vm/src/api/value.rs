//! Views of values. Each borrows the [`Call`](super::Call) that gave it, and so ends before the next collection.

use crate::call::builtin::Builtin;
use crate::heap::Gc;
use crate::object::{Thread, Userdata};
use crate::string;
use crate::table::Table;
use crate::value::{Tag, Value};
use gibbous_bytecode::Prototype;
use gibbous_bytecode::number::Number;
use std::ffi::c_void;
use std::marker::PhantomData;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    Nil,
    Boolean,
    LightUserdata,
    Number,
    String,
    Table,
    Function,
    Userdata,
    Thread,
    CData,
}

/// Any value.
#[derive(Clone, Copy)]
pub struct Val<'a>(pub(super) Value, PhantomData<&'a ()>);

macro_rules! views {
    ($($view:ident($object:ty) $cast:ident;)*) => {$(
        #[derive(Clone, Copy, PartialEq, Eq)]
        #[repr(transparent)]
        pub struct $view<'a>(pub(super) Gc<$object>, PhantomData<&'a ()>);

        impl $view<'_> {
            #[inline(always)]
            pub(super) fn new(object: Gc<$object>) -> Self {
                Self(object, PhantomData)
            }
        }

        impl<'a> From<$view<'a>> for Val<'a> {
            #[inline(always)]
            fn from(view: $view<'a>) -> Self {
                Val::new(view.0.into())
            }
        }

        impl<'a> Val<'a> {
            #[inline(always)]
            pub fn $cast(self) -> Option<$view<'a>> {
                self.0.$cast().map($view::new)
            }
        }
    )*};
}

views! {
    Str(string::Str) as_string;
    TableRef(Table) as_table;
    UserdataRef(Userdata) as_userdata;
    ThreadRef(Thread) as_thread;
}

macro_rules! conversions {
    ($($type:ty => $make:path,)*) => {$(
        impl From<$type> for Val<'_> {
            #[inline(always)]
            fn from(value: $type) -> Self {
                Val::new($make(value))
            }
        }
    )*};
}

conversions! {
    bool => Value::boolean,
    i64 => Value::integer,
    f64 => Value::float,
    Number => Value::from,
    &'static Builtin => Value::builtin,
}

/// `None` is nil.
impl<'a, T: Into<Val<'a>>> From<Option<T>> for Val<'a> {
    #[inline(always)]
    fn from(value: Option<T>) -> Self {
        value.map_or(Val::NIL, T::into)
    }
}

impl<'a> Val<'a> {
    pub const NIL: Self = Self::new(Value::NIL);

    #[inline(always)]
    #[doc(hidden)]
    pub const fn new(value: Value) -> Self {
        Self(value, PhantomData)
    }

    #[doc(hidden)]
    #[inline(always)]
    pub const fn raw(self) -> Value {
        self.0
    }

    pub fn light_userdata(pointer: *mut c_void) -> Self {
        Self::new(Value::light_userdata(pointer))
    }

    #[inline]
    pub fn kind(self) -> Type {
        use Type::*;
        [Nil, Boolean, LightUserdata, Number, String, Table, Function, Userdata, Thread, CData][self.0.tag.basic_type()]
    }

    pub fn type_name(self) -> &'static str {
        self.0.tag.type_name()
    }

    #[inline(always)]
    pub fn is_nil(self) -> bool {
        self.0.is_nil()
    }

    #[inline(always)]
    pub fn is_truthy(self) -> bool {
        self.0.is_true()
    }

    #[inline(always)]
    pub fn is_function(self) -> bool {
        self.0.tag.is_function()
    }

    #[inline(always)]
    pub fn is_string_or_number(self) -> bool {
        self.0.is_text()
    }

    #[inline]
    pub fn as_boolean(self) -> Option<bool> {
        matches!(self.0.tag, Tag::False | Tag::True).then(|| self.is_truthy())
    }

    #[inline(always)]
    pub fn as_integer(self) -> Option<i64> {
        self.0.as_integer()
    }

    #[inline(always)]
    pub fn as_float(self) -> Option<f64> {
        self.0.as_float()
    }

    #[inline(always)]
    pub fn as_number(self) -> Option<Number> {
        self.0.as_number()
    }

    #[inline(always)]
    pub fn as_bytes(self) -> Option<&'a [u8]> {
        self.as_string().map(Str::bytes)
    }

    #[inline]
    pub fn raw_equals(self, other: Val) -> bool {
        self.0.raw_equals(other.0)
    }

    /// What `%p` shows; null for a value that has no identity.
    pub fn address(self) -> *const c_void {
        match self.as_userdata() {
            Some(userdata) => userdata.pointer().cast(),
            None if self.0.tag == Tag::CData => self.0.cdata().contents().cast(),
            // The `lua_State`.
            None if self.0.tag == Tag::Thread => (&raw const self.0.thread().vm).cast(),
            None if self.0.tag >= Tag::LightUserdata => self.0.payload as *const c_void,
            None => std::ptr::null(),
        }
    }

    /// The bytecode of a Lua function.
    pub fn prototype(self) -> Option<&'a Prototype> {
        self.0.as_closure().map(|closure| closure.prototype.bytecode())
    }

    /// LuaJIT's stripped functions have no lines, so there none is known to be a whole chunk.
    pub fn is_main_chunk(self) -> bool {
        self.prototype().is_some_and(|prototype| {
            let may_tell = !prototype.dialect.reporting.strips_lines_to_zero || prototype.line_at(0).is_some();
            prototype.line_defined == 0 && may_tell
        })
    }

    /// The name of the chunk that a function came from.
    pub fn source(self) -> &'a [u8] {
        self.prototype().map_or(b"=[C]", Prototype::chunk_name)
    }

    /// The same as messages show it.
    pub fn short_source(self) -> Vec<u8> {
        self.prototype().map_or_else(|| b"[C]".to_vec(), Prototype::short_name)
    }

    pub fn upvalue_count(self) -> usize {
        let native = || self.0.as_native_closure().map_or(0, |closure| closure.upvalue_count);
        self.0.as_closure().map_or_else(native, |closure| closure.upvalue_count) as usize
            - self.prototype().map_or(0, Prototype::hidden_upvalues)
    }
}

impl<'a> Str<'a> {
    /// The bytes need not be followed by a zero.
    #[inline(always)]
    pub fn bytes(self) -> &'a [u8] {
        self.0.bytes()
    }
}

impl UserdataRef<'_> {
    /// The host's bytes, aligned to 16.
    #[inline]
    pub fn pointer(self) -> *mut u8 {
        self.0.data()
    }

    #[inline]
    pub fn size(self) -> usize {
        self.0.size
    }
}

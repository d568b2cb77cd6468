//! What the standard library asks about the FFI's values.

use gibbous_bytecode::number::Number;

use super::{Call, Val};
use crate::call::ffi::CTypes;
use crate::error::Result;
use crate::heap::Gc;
use crate::object::{CData, StringBuffer};

impl Call {
    #[inline]
    fn c_data(&self, value: Val) -> Option<(Gc<CData>, &dyn CTypes)> {
        value.raw().as_cdata().and_then(|cdata| Some((cdata, self.vm().foreign.ffi.state.as_deref()?)))
    }

    /// The number in C data, as `tonumber` gives it: a float, if it is too large for an integer.
    #[inline]
    pub fn c_number(&self, value: Val) -> Option<Number> {
        self.c_data(value).and_then(|(cdata, types)| types.to_number(cdata))
    }

    /// The same, with such a number wrapped to the integer that has its bits.
    #[inline]
    pub fn wrapped_c_number(&self, value: Val) -> Option<Number> {
        self.c_data(value).and_then(|(cdata, types)| types.to_wrapped_number(cdata))
    }

    /// The bits of an `int64_t` or a `uint64_t`.
    pub fn long_integer_in(&self, value: Val) -> Option<i64> {
        self.c_data(value).and_then(|(cdata, types)| types.to_long_integer(cdata))
    }

    /// What a `string.buffer` holds, for the functions that take one in the place of a string.
    #[inline]
    pub fn buffered_bytes<'a>(&'a self, value: Val<'a>) -> Option<&'a [u8]> {
        StringBuffer::of(value.raw()).map(StringBuffer::unread)
    }

    /// A string, a number or a `string.buffer`.
    #[inline]
    pub fn check_bytes_or_buffer(&self, position: usize) -> Result<&[u8]> {
        self.buffered_bytes(self.arg(position)).map_or_else(|| self.check_bytes(position), Ok)
    }

    /// The first eight bytes of C data that has as many.
    pub fn first_word_in(&self, value: Val) -> Option<u64> {
        self.c_data(value).and_then(|(cdata, types)| types.first_word(cdata))
    }

    /// Whether the FFI has been started.
    pub fn has_c_types(&self) -> bool {
        self.vm().foreign.ffi.state.is_some()
    }

    /// A `void *`, if the FFI has been started.
    #[inline]
    pub fn new_c_pointer(&self, address: usize) -> Result<Option<Val<'_>>> {
        let id = self.vm().foreign.ffi.state.as_deref().map(CTypes::void_pointer);
        id.map(|id| Ok(Val::new(self.vm().new_cdata_box(id, address as u64)?.into()))).transpose()
    }

    /// Whether a value is a C array or pointer, for which every integer index has a meaning.
    #[inline]
    pub fn has_c_elements(&self, value: Val) -> bool {
        self.c_data(value).is_some_and(|(cdata, types)| types.has_elements(cdata))
    }
}

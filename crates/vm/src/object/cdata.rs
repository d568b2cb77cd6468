//! C data: a type id that never changes, then bytes that the collector does not look into. The FFI gives them meaning.

use std::ptr::NonNull;

use crate::error::Result;
use crate::heap::{Gc, Header, Kind};
use crate::state::Vm;
use crate::value::Value;

#[repr(C)]
pub struct CData {
    pub(crate) header: Header,
    pub type_id: u32,
}

crate::value::object_value!(CData, CData, as_cdata, cdata);

impl CData {
    /// The offset of the bytes, of which there are at least 8.
    pub const PAYLOAD: usize = size_of::<CData>();
    /// The alignment that they have.
    pub const INLINE_ALIGNMENT: usize = 8;
    /// The bit of a type id which says that the object equals nil if its first word is zero.
    pub const POINTER: u32 = 1;
    /// The flag of an object whose first word is the address of its contents, which lie further on in it.
    const DISPLACED: u8 = 4;

    pub(crate) fn in_cell(cell: NonNull<u8>, type_id: u32, words: impl Iterator<Item = u64>) {
        // SAFETY: the caller has allocated the cell for it.
        let cdata = unsafe { Gc::create(cell, CData { header: Header::new(Kind::CData, 0), type_id }) };
        // SAFETY: the cell was allocated for this many words.
        words.enumerate().for_each(|(index, word)| unsafe { cdata.tail::<u64>().add(index).write(word) });
    }
}

impl Gc<CData> {
    #[inline(always)]
    pub fn payload(self) -> *mut u8 {
        self.tail()
    }

    /// Where a C program finds the object's value.
    pub(crate) fn contents(self) -> *mut u8 {
        if self.header.has(CData::DISPLACED) { self.word() as *mut u8 } else { self.payload() }
    }

    pub fn mark_as_displaced(mut self) {
        self.header.flags |= CData::DISPLACED;
    }

    /// The first 8 bytes.
    #[inline(always)]
    pub fn word(self) -> u64 {
        // SAFETY: every object has that many, aligned.
        unsafe { self.tail::<u64>().read() }
    }

    #[inline(always)]
    pub(crate) fn is_null(self) -> bool {
        self.type_id & CData::POINTER != 0 && self.word() == 0
    }
}

impl Vm {
    /// Makes C data of `size` zero bytes.
    #[inline]
    pub fn new_cdata(&mut self, type_id: u32, size: usize) -> Result<Gc<CData>> {
        let size = size.max(8);
        let cdata = self.heap.create(Kind::CData, size, |header| CData { header, type_id })?;
        // SAFETY: the object has just been given this many bytes.
        unsafe { cdata.payload().write_bytes(0, size) };
        Ok(cdata)
    }

    /// Makes C data of one word.
    #[inline]
    pub fn new_cdata_box(&mut self, type_id: u32, word: u64) -> Result<Gc<CData>> {
        let cdata = self.heap.create(Kind::CData, 8, |header| CData { header, type_id })?;
        // SAFETY: as above.
        unsafe { cdata.tail::<u64>().write(word) };
        Ok(cdata)
    }

    /// Has the `__gc` of the metatable of all C data called for this object.
    pub fn finalize_cdata_later(&mut self, cdata: Gc<CData>) {
        if !cdata.header.has(Header::FINALIZABLE) {
            self.register_finalizer(Value::from(cdata));
        }
    }
}

impl Value {
    /// Whether no metatype can have a say in whether this equals nil.
    #[inline(always)]
    pub(crate) fn is_pointer_or_no_c_data(self) -> bool {
        self.as_cdata().is_none_or(|cdata| cdata.type_id & CData::POINTER != 0)
    }

    /// The one definition of `== nil`, which holds for a null pointer too.
    #[inline(always)]
    pub(crate) fn equals_nil(self) -> bool {
        self.is_nil() || self.as_cdata().is_some_and(Gc::is_null)
    }
}

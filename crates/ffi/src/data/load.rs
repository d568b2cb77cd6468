//! From C objects to Lua values. Booleans, and the numbers that Lua can hold, become Lua's; a struct or an array becomes a reference to where
//! it lies; anything else is copied into new C data.

use super::{Place, narrow};
use crate::context::Context;
use crate::types::{Bits, Kind, TypeId};
use gibbous_vm::Result;
use gibbous_vm::api::Val;

impl<'a> Context<'a> {
    /// The value of a scalar of up to 8 bytes that lies in the low end of `word`. None for any other type.
    #[inline(always)]
    pub fn load_word(self, id: TypeId, word: u64) -> Option<Result<Val<'a>>> {
        let own = &self.ffi.types[id];
        Some(Ok(match (own.kind, own.size?) {
            (Kind::Integer { .. }, 8) if self.facts().boxes_wide_integers => return Some(self.boxed(own.plain, word)),
            (Kind::Integer { signed }, size) => narrow(word as i64, size, signed).into(),
            (Kind::Float, 8) => f64::from_bits(word).into(),
            (Kind::Float, 4) => f64::from(f32::from_bits(word as u32)).into(),
            (Kind::Bool, _) => (word as u8 != 0).into(),
            (Kind::Pointer(_) | Kind::Enum { .. }, size) => {
                return Some(self.boxed(own.plain, narrow(word as i64, size, false) as u64));
            }
            _ => return None,
        }))
    }

    pub fn load(mut self, id: TypeId, place: Place) -> Result<Val<'a>> {
        let (kind, size, plain) = (self.ffi.types[id].kind, self.ffi.types[id].size, self.ffi.types[id].plain);
        match (kind, size) {
            (Kind::Reference(target), _) => self.load(target, self.check_place(place.word())?),
            (Kind::Array(..) | Kind::Record, _) => {
                let reference = self.ffi.types.reference_to(id);
                self.boxed(reference, place.address())
            }
            (Kind::Function, _) => self.boxed(plain, place.address()),
            (Kind::Float, Some(size)) => Ok(place.float(size).into()),
            (Kind::Complex(_) | Kind::Vector(_), _) => self.copy_of(id, place),
            (_, size) => size
                .and_then(|size| self.load_word(id, place.integer(size, false) as u64))
                .unwrap_or_else(|| Err(self.call.error("size of C type is unknown or too large"))),
        }
    }

    /// New C data with the bytes of an object of fixed size.
    pub fn copy_of(self, id: TypeId, source: Place) -> Result<Val<'a>> {
        let size = self.ffi.types[id].size.unwrap_or(0);
        let (value, place) = self.allocate(id.unqualified(), size)?;
        place.copy_from(source, size);
        Ok(value)
    }

    /// A bit field gives a boolean or an integer, even if its type is an enum.
    pub fn load_bits(self, id: TypeId, place: Place, bits: Bits) -> Val<'a> {
        let kind = self.ffi.types[id].kind;
        let value = place.bits(bits, kind.is_signed());
        if kind == Kind::Bool { (value != 0).into() } else { value.into() }
    }

    /// Refuses to follow a null pointer.
    #[inline]
    pub fn check_place(self, address: u64) -> Result<Place> {
        if address == 0 {
            Err(self.call.error("attempt to dereference a NULL pointer"))
        } else {
            Ok(Place::at(address))
        }
    }
}

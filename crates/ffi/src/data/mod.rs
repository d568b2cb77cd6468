//! C data, and conversions between it and Lua values.
//!
//! An object's bytes follow its type id if [`Type::is_inline`](crate::types::Type::is_inline). If not, their address
//! does, as it does in a reference and in a function; and then come their count and the bytes themselves. Only structs,
//! unions and arrays change after they are made.

mod initialize;
mod load;
mod memory;
mod store;

pub(crate) use memory::narrow;
pub use memory::{Place, Truncation};
pub(crate) use store::Rules;

use crate::context::Context;
use crate::state::Ffi;
use crate::types::{Kind, TypeId, Types};
use gibbous_bytecode::Constant;
use gibbous_bytecode::number::Number;
use gibbous_vm::api::{Call, Val};
use gibbous_vm::heap::Gc;
use gibbous_vm::object::CData;
use gibbous_vm::value::Value;
use gibbous_vm::{Result, Throw, Vm};

/// A C object: what C data holds or refers to. For a function, the place is its code.
#[derive(Clone, Copy)]
pub(crate) struct Data {
    pub(crate) id: TypeId,
    pub(crate) place: Place,
}

/// Why a conversion failed. Whoever asked for it says where.
pub(crate) enum Problem {
    Message(String),
    Thrown(Throw),
}

pub(crate) type Converted<T = ()> = std::result::Result<T, Problem>;

impl From<Throw> for Problem {
    fn from(throw: Throw) -> Problem {
        Problem::Thrown(throw)
    }
}

impl Problem {
    pub fn raise(self, raise: impl FnOnce(String) -> Throw) -> Throw {
        match self {
            Problem::Message(message) => raise(message),
            Problem::Thrown(throw) => throw,
        }
    }
}

impl Data {
    /// None for a ctype object.
    #[inline]
    pub(crate) fn of(types: &Types, cdata: Gc<CData>) -> Option<Data> {
        let own = Some(TypeId(cdata.type_id)).filter(|id| id.denoted().is_none())?;
        let id = types.referent(own);
        let is_inline = id == own && types[id].is_inline();
        Some(Data { id, place: if is_inline { Place(cdata.payload()) } else { Place::at(cdata.word()) } })
    }

    /// The value of a number, or the real part of a complex one.
    #[inline]
    pub(crate) fn number(self, types: &Types) -> Option<Number> {
        match (types[self.id].kind, types[self.id].size?) {
            (Kind::Float, size) => Some(Number::Float(self.place.float(size))),
            (Kind::Complex(_), size) => Some(Number::Float(self.place.float(size / 2))),
            (kind, size) if kind.is_integer() => Some(Number::Integer(self.place.integer(size, kind.is_signed()))),
            _ => None,
        }
    }

    /// The address that the object passes for where a pointer is wanted, and the type of what is there.
    #[inline]
    pub(crate) fn pointer(self, types: &Types) -> Option<(u64, TypeId)> {
        match types[self.id].kind {
            Kind::Pointer(target) => Some((self.place.word(), target)),
            Kind::Array(element, _) => Some((self.place.address(), element)),
            Kind::Record | Kind::Function => Some((self.place.address(), self.id)),
            _ => None,
        }
    }

    pub(crate) fn is_unsigned_64(self, types: &Types) -> bool {
        types[self.id].is_unsigned_64()
    }
}

/// The C data for `1LL`, `1ULL` or `1i`.
pub(crate) fn make_literal(vm: &mut Vm, constant: &Constant) -> Result<Value> {
    let call = Call::new(vm);
    Ffi::ensure(call)?;
    let context = Context::new(call);
    let made = match *constant {
        Constant::Signed(value) => context.boxed(TypeId::INT64, value as u64),
        Constant::Unsigned(value) => context.boxed(TypeId::UINT64, value),
        Constant::Imaginary(part) => context.complex([0.0, part]),
        _ => unreachable!("the VM makes the other constants itself"),
    };
    made.map(Val::raw)
}

impl<'a> Context<'a> {
    /// A `complex double`.
    pub fn complex(mut self, mut parts: [f64; 2]) -> Result<Val<'a>> {
        let id = self.ffi.types.complex_of(TypeId::DOUBLE);
        self.copy_of(id, Place::of(&mut parts))
    }

    #[inline]
    pub fn data(self, value: Val) -> Option<Data> {
        Data::of(&self.ffi.types, value.raw().as_cdata()?)
    }

    /// C data of one word: a number, a pointer, a reference or a function.
    #[inline]
    pub fn boxed(self, id: TypeId, word: u64) -> Result<Val<'a>> {
        Ok(Val::new(self.call.vm().new_cdata_box(id.0, word)?.into()))
    }

    /// C data of `size` zero bytes, and where they are.
    #[inline]
    pub fn allocate(self, id: TypeId, size: usize) -> Result<(Val<'a>, Place)> {
        let (cdata, place) = self.ffi.allocate(self.call.vm(), id, size)?;
        Ok((Val::new(cdata.into()), place))
    }

    /// The size of what C data holds or refers to, where that is known.
    pub fn size_of(self, value: Val) -> Option<usize> {
        let (cdata, id) = (value.raw().as_cdata()?, self.data(value)?.id);
        let is_variable = self.ffi.types[TypeId(cdata.type_id)].is_variable;
        if is_variable { Some(Place(cdata.payload()).offset(8).word() as usize) } else { self.ffi.types[id].size }
    }
}

impl Ffi {
    /// C data of `size` zero bytes, and where they are.
    #[inline]
    pub fn allocate(&self, vm: &mut Vm, id: TypeId, size: usize) -> Result<(Gc<CData>, Place)> {
        let alignment = self.types[id].alignment;
        if self.types[id].is_inline() {
            let cdata = vm.new_cdata(id.0, size)?;
            return Ok((cdata, Place(cdata.payload())));
        }
        let cdata = vm.new_cdata(id.0, size.saturating_add(16 + alignment.saturating_sub(CData::INLINE_ALIGNMENT)))?;
        let head = Place(cdata.payload());
        let place = Place::at((head.address() + 16).next_multiple_of(alignment as u64));
        head.set_integer(8, place.address() as i64);
        head.offset(8).set_integer(8, size as i64);
        cdata.mark_as_displaced();
        Ok((cdata, place))
    }
}

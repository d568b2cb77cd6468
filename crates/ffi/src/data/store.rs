//! From Lua values to C objects: the conversions of assignments, arguments and casts.

use super::{Converted, Place, Problem, Truncation, narrow};
use crate::context::Context;
use crate::types::{Bits, Kind, TypeId};
use gibbous_bytecode::number::Number;
use gibbous_vm::api::Val;
use gibbous_vm::value::Tag;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Rules {
    Implicit,
    /// The same, for an argument of a C function. Nothing can free a callback that is made for one.
    Argument,
    /// Any pointer converts to any other, and to and from integers.
    Cast,
}

impl Context<'_> {
    #[cold]
    pub fn mismatch(self, value: Val, id: TypeId) -> Problem {
        let (source, target) = match value.raw().tag {
            _ if self.facts().has_detailed_errors => (self.describe(value), id),
            Tag::False | Tag::True => ("bool".into(), self.ffi.types.underlying(id)),
            Tag::Userdata | Tag::LightUserdata => ("void *".into(), self.ffi.types.underlying(id)),
            Tag::Nil | Tag::CData => (self.describe(value), self.ffi.types.underlying(id)),
            _ => (self.describe(value), id),
        };
        Problem::Message(format!("cannot convert '{source}' to '{}'", self.name(target)))
    }

    /// The kind of the object that C data holds.
    fn kind_of(self, value: Val) -> Option<Kind> {
        self.data(value).map(|data| self.ffi.types[data.id].kind)
    }

    /// A Lua number, a boolean, or C data that holds a number.
    #[inline]
    pub fn number(self, value: Val) -> Option<Number> {
        match value.raw().tag {
            Tag::CData => self.data(value)?.number(&self.ffi.types),
            Tag::False | Tag::True => Some(Number::Integer(value.is_truthy().into())),
            _ => value.as_number(),
        }
    }

    #[inline]
    pub fn integer(self, value: Val) -> Option<i64> {
        self.number(value).map(|number| self.truncate(number, false))
    }

    #[inline]
    pub fn truncate(self, number: Number, is_unsigned_64: bool) -> i64 {
        Truncation::of(self.facts(), is_unsigned_64).apply(number)
    }

    /// The bits of the `float` or `double` that is nearest to a number.
    #[inline]
    fn float_bits(self, value: Val, size: usize) -> Option<u64> {
        let is_unsigned = self.data(value).is_some_and(|data| data.is_unsigned_64(&self.ffi.types));
        let (double, single) = match self.number(value)? {
            Number::Float(float) => (float, float as f32),
            Number::Integer(integer) if is_unsigned => (integer as u64 as f64, integer as u64 as f32),
            Number::Integer(integer) => (integer as f64, integer as f32),
        };
        // Where every number is a double, so is each on its way to a `float`.
        let single = if self.facts().boxes_wide_integers { double as f32 } else { single };
        Some(if size == 4 { single.to_bits().into() } else { double.to_bits() })
    }

    /// The address that a value passes for where a pointer is wanted, and the type of what is there.
    #[inline]
    pub fn pointer(self, value: Val) -> Converted<Option<(u64, TypeId)>> {
        let raw = value.raw();
        Ok(match raw.tag {
            Tag::CData => self.data(value).and_then(|data| data.pointer(&self.ffi.types)),
            Tag::Nil => Some((0, TypeId::VOID)),
            Tag::String => Some((self.call.vm().terminated(raw.string())? as u64, TypeId::CONST_CHAR)),
            Tag::LightUserdata => Some((raw.payload, TypeId::VOID)),
            Tag::Userdata => {
                if let Some(bytes) = self.call.buffered_bytes(value) {
                    return Ok(Some((bytes.as_ptr() as u64, TypeId::VOID)));
                }
                let (place, is_file) =
                    (Place(raw.userdata().data()), self.call.test_userdata(value, "FILE*").is_some());
                Some((if is_file { place.word() } else { place.address() }, TypeId::VOID))
            }
            _ => None,
        })
    }

    fn address(self, id: TypeId, target: TypeId, value: Val, rules: Rules) -> Converted<Option<u64>> {
        let (types, facts, own) = (&self.ffi.types, self.facts(), self.data(value).map(|data| data.id));
        Ok(match self.pointer(value)? {
            Some((address, source)) if rules == Rules::Cast || types.address_converts(own, source, target) => {
                Some(address)
            }
            None if value.is_function() && types[target].kind == Kind::Function => {
                let is_shared = rules == Rules::Argument || rules == Rules::Implicit && facts.shares_stored_callbacks;
                Some(if is_shared { self.shared_callback(id, value)? } else { self.new_callback(id, value)? })
            }
            None if rules == Rules::Cast && value.as_boolean().is_none() => {
                let is_integer =
                    own.is_none_or(|own| matches!(types[own].kind, Kind::Integer { .. } | Kind::Enum { .. }));
                self.integer(value).filter(|_| is_integer || !facts.has_strict_conversions).map(|word| word as u64)
            }
            _ => None,
        })
    }

    /// A scalar of up to 8 bytes as a register holds it: an integer is extended to the whole word. None for any other
    /// type.
    #[inline(always)]
    pub fn to_word(self, id: TypeId, value: Val, rules: Rules) -> Option<Converted<u64>> {
        let own = &self.ffi.types[id];
        match (own.kind, own.size?, value.as_number()) {
            (Kind::Integer { signed }, size, Some(number)) => {
                Some(Ok(narrow(self.truncate(number, !signed && size == 8), size, signed) as u64))
            }
            (Kind::Float, 8, Some(number)) => Some(Ok(number.to_float().to_bits())),
            (Kind::Void | Kind::Complex(_) | Kind::Vector(_) | Kind::Array(..) | Kind::Record | Kind::Function, ..)
            | (Kind::Float, 16, _) => None,
            (kind, size, _) => Some(self.convert_scalar(id, kind, size, value, rules)),
        }
    }

    fn convert_scalar(self, id: TypeId, kind: Kind, size: usize, value: Val, rules: Rules) -> Converted<u64> {
        let is_strict = self.facts().has_strict_conversions;
        let word = match (kind, value.as_bytes()) {
            (Kind::Pointer(target), _) => self.address(id, target, value, rules)?,
            (Kind::Reference(target), _) => {
                // A reference to a scalar is made from a pointer to one.
                let is_whole = |data: &super::Data| self.ffi.types[target].kind.is_aggregate() && data.id == target;
                let whole = self.data(value).filter(is_whole).map(|data| data.place.address());
                whole.or(self.address(id, target, value, rules)?).filter(|&address| address != 0)
            }
            (Kind::Float, _) => self.float_bits(value, size),
            (Kind::Enum { .. }, Some(name)) => self.ffi.types.enum_constant(id, name).map(|value| value as u64),
            (Kind::Bool, _) if is_strict && matches!(self.kind_of(value), Some(Kind::Complex(_))) => None,
            _ => {
                let is_refused = is_strict && (kind == Kind::Bool || self.kind_of(value) == Some(Kind::Record));
                let address = if rules == Rules::Cast && !is_refused { self.pointer(value)? } else { None };
                let number = self.number(value).or(address.map(|(address, _)| Number::Integer(address as i64)));
                number.map(|number| match kind {
                    Kind::Bool => u64::from(number.to_float() != 0.0),
                    _ => narrow(self.truncate(number, self.ffi.types[id].is_unsigned_64()), size, kind.is_signed())
                        as u64,
                })
            }
        };
        word.ok_or_else(|| self.mismatch(value, id))
    }

    /// Converts a value into an object. An array without a length takes all that the value has.
    pub fn store(self, id: TypeId, place: Place, value: Val, rules: Rules) -> Converted {
        // `char name[0]` is an old way to write `char name[]`.
        let is_open = |&size: &usize| size == 0 && value.as_string().is_some() && !self.facts().declares_as_gcc;
        let size = self.ffi.types[id].size.filter(|size| !is_open(size)).or_else(|| self.filled_size(id, value));
        let Some(size) = size else { return Err(self.mismatch(value, id)) };
        if let Some(word) = self.to_word(id, value, rules) {
            return word.map(|word| place.set_integer(size, word as i64));
        }
        let source =
            self.data(value).map(|data| (self.ffi.types[data.id].kind, self.ffi.types[data.id].size, data.place));
        let is_truth = value.as_boolean().is_some() || self.kind_of(value) == Some(Kind::Bool);
        match (self.ffi.types[id].kind, source) {
            (Kind::Complex(_) | Kind::Vector(_), _) if is_truth && self.facts().has_strict_conversions => {
                return Err(self.mismatch(value, id));
            }
            (kind, _) if kind.is_aggregate() => return self.store_aggregate(id, place, size, value),
            (Kind::Float, Some((Kind::Float, Some(16), source))) => place.copy_from(source, size),
            (Kind::Float, _) => place
                .set_float(size, f64::from_bits(self.float_bits(value, 8).ok_or_else(|| self.mismatch(value, id))?)),
            (Kind::Complex(_), Some((Kind::Complex(_), Some(own), source))) => {
                let parts = [source.float(own / 2), source.offset(own / 2).float(own / 2)];
                place.set_float(size / 2, parts[0]);
                place.offset(size / 2).set_float(size / 2, parts[1]);
            }
            (Kind::Vector(_), Some((Kind::Vector(_), own, source))) if own == Some(size) => {
                place.copy_from(source, size)
            }
            (Kind::Complex(_) | Kind::Vector(_), _) if value.as_table().is_some() => {
                return self.store_aggregate(id, place, size, value);
            }
            (Kind::Complex(part), _) if self.number(value).is_some() => {
                self.store(part, place, value, rules)?;
                place.offset(size / 2).fill(0, size / 2);
            }
            (Kind::Vector(element), _) if self.number(value).is_some() => {
                self.store(element, place, value, rules)?;
                self.replicate(element, place, size);
            }
            _ => return Err(self.mismatch(value, id)),
        }
        Ok(())
    }

    /// Stores into a field or an element.
    #[inline]
    pub fn store_member(self, id: TypeId, place: Place, bits: Option<Bits>, value: Val) -> Converted {
        let Some(bits) = bits else { return self.store(id, place, value, Rules::Implicit) };
        let word = self.to_word(id, value, Rules::Implicit).expect("a bit field is an integer")?;
        place.set_bits(bits, word as i64);
        Ok(())
    }
}

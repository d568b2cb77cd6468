//! Indexing C data: fields, elements, constants, and the methods of metatypes.

use gibbous_ffi::types::{Bits, Kind, TypeId};
use gibbous_vm::cache::Inheritance;
use gibbous_vm::deopt::Reason;
use gibbous_vm::semantics::Event;
use gibbous_vm::value::{Tag, TagSet};

use super::convert::Rules;
use super::memory::CLocation;
use super::{Operand, Typed, or_decline};
use crate::build::{Builder, Built};
use crate::ir::{Condition, Lua, ValueId};
use crate::oracle::Constant;

enum Found {
    Member {
        id: TypeId,
        place: CLocation,
        bits: Option<Bits>,
        /// Whether it is a field of a `const` struct.
        is_in_constant: bool,
    },
    Constant(i64),
    /// It is for the metatype to say.
    Nothing,
}

impl Builder<'_> {
    /// `object[key]`, unless the site has met no C data.
    pub fn index_c_data(&mut self, object: Lua, key: Lua) -> Built<Option<Lua>> {
        if !self.may_be(object, Tag::CData) || !self.is_c_site(self.site(), Event::Index) {
            return Ok(None);
        }
        let [receiver, index] = Operand::all(self.site(), [object, key]);
        let load = |builder: &mut Self, data| match or_decline!(builder.find_member(data, index)?) {
            Found::Member { id, place, bits, .. } => Ok(builder.load_c(id, place, bits)),
            Found::Constant(value) => Ok(Some(Lua::new(Tag::Integer, builder.integer(value)))),
            Found::Nothing => builder.index_metatype(data, key),
        };
        self.on_c_types(receiver, load, |builder| builder.general_form(Event::Index, &[object, key])).map(Some)
    }

    /// `object[key] = value`, where `operands` are those of the VM's general form. Returns false if the site has met no
    /// C data.
    pub fn assign_c_data(&mut self, operands: &[Lua]) -> Built<bool> {
        let (site, values) = (self.site(), [operands[0], operands[1], operands[2]]);
        if !self.may_be(values[0], Tag::CData) || !self.is_c_site(site, Event::NewIndex) {
            return Ok(false);
        }
        let [receiver, index, value] = Operand::all(site, values);
        let store = |builder: &mut Self, data: Typed| match or_decline!(builder.find_member(data, index)?) {
            Found::Member { id, place, bits, is_in_constant: false } if builder.oracle.c_types().is_writable(id) => {
                Ok(builder.store_c(id, place, bits, value, Rules::Implicit)?.map(|()| Lua::NIL))
            }
            Found::Nothing if !builder.is_constant_owner(data.id) => {
                let handler = or_decline!(builder.oracle.metatype_handler(data.own, Event::NewIndex));
                Ok(builder.hand_over(site, handler, &values)?.map(|_| Lua::NIL))
            }
            _ => Ok(None),
        };
        self.on_c_types(receiver, store, |builder| builder.general_form(Event::NewIndex, operands).map(|_| Lua::NIL))?;
        Ok(true)
    }

    fn is_constant_owner(&self, id: TypeId) -> bool {
        if let Kind::Pointer(target) = self.c_type(id).kind { target.is_const() } else { id.is_const() }
    }

    /// What a pointer points to, or any other object itself.
    fn pointee(&mut self, data: Typed) -> Built<CLocation> {
        if !matches!(self.c_type(data.id).kind, Kind::Pointer(_)) {
            return Ok(self.place_of(data));
        }
        let address = self.boxed_word(data.value);
        self.guard(Condition::NotEqual, address, ValueId::ZERO, Reason::Missing)?;
        Ok(CLocation::At(address, 0))
    }

    fn find_member(&mut self, data: Typed, key: Operand) -> Built<Option<Found>> {
        let (kind, is_ctype) = (self.c_type(data.id).kind, data.own.denoted().is_some());
        let name = self.known_value(key.value).and_then(Constant::as_bytes);
        let owner = match (kind, name) {
            (Kind::Pointer(_), _) if data.own != data.id => return Ok(None),
            (Kind::Pointer(target), Some(_)) => target,
            (Kind::Record, Some(_)) => data.id,
            (Kind::Record, None) if self.operand_tags(key).is_within(TagSet::NUMBERS) => {
                let number = or_decline!(self.c_number(key)?).0;
                return self.on_number(number, |_, _| Ok(Lua::NIL), |_, _| Ok(Lua::NIL)).map(|_| Some(Found::Nothing));
            }
            (Kind::Pointer(id) | Kind::Array(id, _), None) if !is_ctype => {
                let (stride, index) = (or_decline!(self.c_type(id).size), or_decline!(self.c_index(key)?));
                let first = self.pointee(data)?;
                return Ok(Some(Found::Member {
                    id,
                    place: self.element_at(first, index, stride),
                    bits: None,
                    is_in_constant: false,
                }));
            }
            (Kind::Complex(part), Some(name @ (b"re" | b"im"))) if !is_ctype => {
                let offset = if name == b"im" { or_decline!(self.c_type(part).size) } else { 0 };
                let place = self.place_of(data).offset(offset);
                return Ok(Some(Found::Member { id: part, place, bits: None, is_in_constant: true }));
            }
            _ => return Ok(None),
        };
        let name = or_decline!(name);
        // A struct that is not defined yet may come to have the field.
        let record = or_decline!(self.oracle.c_types().record(owner).cloned());
        let Some(field) = (if is_ctype { None } else { record.field(name) }) else {
            return Ok(Some(record.constant(name).map_or(Found::Nothing, Found::Constant)));
        };
        let (id, place) = (self.oracle.c_types().field_as_read(field.id, owner), self.pointee(data)?);
        Ok(Some(Found::Member {
            id,
            place: place.offset(field.offset),
            bits: field.bits,
            is_in_constant: owner.is_const(),
        }))
    }

    fn index_metatype(&mut self, data: Typed, key: Lua) -> Built<Option<Lua>> {
        let handler = or_decline!(self.oracle.metatype_handler(data.own, Event::Index));
        let Some(methods) = handler.as_table() else { return self.hand_over(self.site(), handler, &[data.value, key]) };
        let name = or_decline!(self.known_value(key).and_then(|key| self.oracle.name(key)));
        Ok(match self.oracle.inheritance_from(methods, name) {
            Inheritance::Constant(method) => Some(self.constant(method)),
            _ => None,
        })
    }
}

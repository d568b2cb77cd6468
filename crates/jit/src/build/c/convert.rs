//! Conversions between Lua values and C objects, for the types that a site has seen.
//!
//! On its way to C, an operand is guarded to have the tag and the C type of its feedback, and becomes a *scalar*: a float,
//! or a word of which only the low bytes need be right. Storing 300 in a `uint8_t` leaves the cutting to the store. On its
//! way back, a scalar becomes a Lua number or boolean if the dialect has one for it, and otherwise new C data.
//!
//! A conversion that is not built here gives None, and is left to the FFI's own function.

use gibbous_ffi::data::Truncation;
use gibbous_ffi::types::{Bits, Kind, TypeId};
use gibbous_vm::deopt::Reason;
use gibbous_vm::value::{Tag, TagSet};

use super::memory::{CLocation, MOST_INLINE_BYTES};
use super::{Operand, Typed, or_decline};
use crate::build::core::member;
use crate::build::{Builder, Built};
use crate::ir::{Address, AliasSet, Class, Condition, Lua, Op, ValueId, Width};
use crate::layout;
use crate::oracle::{Bet, Constant};
use crate::runtime::Helper;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Rules {
    Implicit,
    /// Any pointer converts to any other, and to and from integers.
    Cast,
}

impl Builder<'_> {
    /// A number on its way to a `uint64_t`, or to any other integer.
    pub(super) fn truncate(&mut self, number: Lua, is_unsigned_64: bool) -> Built<ValueId> {
        let op = Op::Truncate(Truncation::of(self.c_facts(), is_unsigned_64));
        let of_float = |builder: &mut Self, float| Ok(Lua::new(Tag::Integer, builder.emit(op, &[float])));
        Ok(self.on_number(number, |_, integer| Ok(Lua::new(Tag::Integer, integer)), of_float)?.payload)
    }

    pub(super) fn is_unsigned_64(&self, id: TypeId) -> bool {
        self.oracle.c_types()[id].is_unsigned_64()
    }

    /// The kind of object in an operand that is expected to be C data of one type.
    pub(super) fn expected_kind(&self, operand: Operand) -> Option<Kind> {
        let ([own], Some(Tag::CData)) = (&self.expected_c_types(operand)[..], self.operand_tags(operand).single())
        else {
            return None;
        };
        Some(self.c_type(self.oracle.c_types().referent(*own)).kind)
    }

    /// An index or an address, which C data gives only if it holds an integer.
    pub(super) fn c_index(&mut self, operand: Operand) -> Built<Option<ValueId>> {
        self.convert_each_kind(operand, |builder, operand| {
            let is_boolean = builder.operand_tags(operand).is_within(TagSet::BOOLEANS);
            if is_boolean || matches!(builder.expected_kind(operand), Some(Kind::Float | Kind::Bool)) {
                return Ok(None);
            }
            builder.c_integer(operand)
        })
    }

    /// The number that C data holds. An integer may be too wide for a Lua value.
    pub(super) fn held_number(&mut self, data: Typed) -> Option<Lua> {
        let own = self.c_type(data.id);
        let size = own.size.filter(|&size| size <= 8 && data.own == data.id && data.own.denoted().is_none())?;
        let word = (own.kind.is_integer() || own.kind == Kind::Float).then(|| self.boxed_word(data.value))?;
        // A number is no address, though it is boxed as one is.
        let word = self.graph.constant(word).map_or(word, |bits| self.bits(bits, Class::Word));
        Some(match own.kind {
            Kind::Float => Lua::new(Tag::Float, self.float_in(word, size)),
            kind => Lua::new(Tag::Integer, self.extract(word, 0, 8 * size as u32, kind.is_signed())),
        })
    }

    /// A Lua number, a boolean or C data as a number, and whether it is a `uint64_t`.
    pub(super) fn c_number(&mut self, operand: Operand) -> Built<Option<(Lua, bool)>> {
        let (tags, value) = (self.operand_tags(operand), operand.value);
        Ok(if tags.is_empty() {
            None
        } else if tags.is_within(TagSet::NUMBERS) {
            Some((self.speculate(value, tags)?, false))
        } else if tags.is_within(TagSet::BOOLEANS) {
            let truth = self.add(value.tag, -(Tag::False as i64));
            self.guard(Condition::Below, truth, ValueId(2), Reason::Type)?;
            Some((Lua::new(Tag::Integer, truth), false))
        } else if tags == TagSet::of(Tag::CData) {
            let data = or_decline!(self.typed(operand)?);
            self.held_number(data).map(|number| (number, self.is_unsigned_64(data.id)))
        } else {
            None
        })
    }

    pub(super) fn c_integer(&mut self, operand: Operand) -> Built<Option<ValueId>> {
        self.convert_each_kind(operand, |builder, operand| {
            let (number, _) = or_decline!(builder.c_number(operand)?);
            builder.truncate(number, false).map(Some)
        })
    }

    /// The address that C data passes for where a pointer is wanted, and the type of what is there.
    pub(super) fn held_pointer(&mut self, data: Typed) -> Option<(ValueId, TypeId)> {
        let target = match data.own.denoted().is_none().then(|| self.c_type(data.id).kind)? {
            Kind::Pointer(target) if data.own == data.id => return Some((self.boxed_word(data.value), target)),
            Kind::Array(element, _) => element,
            Kind::Record | Kind::Function => data.id,
            _ => return None,
        };
        let place = self.place_of(data);
        Some((self.address_of(place), target))
    }

    fn c_pointer(&mut self, operand: Operand) -> Built<Option<(ValueId, TypeId)>> {
        let tags = self.operand_tags(operand);
        Ok(match tags.single() {
            Some(Tag::CData) => self.typed(operand)?.and_then(|data| self.held_pointer(data)),
            Some(Tag::Nil) => self.expect_tag(operand.value, Tag::Nil).map(|_| Some((ValueId::ZERO, TypeId::VOID)))?,
            Some(tag @ Tag::LightUserdata) => Some((self.expect_tag(operand.value, tag)?.payload, TypeId::VOID)),
            Some(Tag::String) => {
                let string = self.expect_tag(operand.value, Tag::String)?;
                Some((self.terminated(string)?, TypeId::CONST_CHAR))
            }
            _ => None,
        })
    }

    /// The address of a string's bytes, with a zero after them.
    fn terminated(&mut self, string: Lua) -> Built<ValueId> {
        if !self.bets_on(Bet::TerminatedStrings) {
            return self.ask(Helper::Terminated, &[string.payload]);
        }
        if !self.known_value(string).is_some_and(Constant::is_terminated_string) {
            let indirect = self.count(member::INDIRECT_STRING.into());
            self.guard_member(string.payload, member::FLAGS, Condition::Disjoint, indirect, Reason::Type);
        }
        Ok(self.emit(Op::LoadImmutable(Address::Field(layout::STRING_DATA), Width::Bits64), &[string.payload]))
    }

    fn convert_to_address(&mut self, target: TypeId, operand: Operand, rules: Rules) -> Built<Option<ValueId>> {
        Ok(match self.c_pointer(operand)? {
            Some((address, source)) => {
                let own = (self.expected_kind(operand) == Some(Kind::Record)).then_some(source);
                (rules == Rules::Cast || self.oracle.c_types().address_converts(own, source, target)).then_some(address)
            }
            None if rules == Rules::Cast => self.c_index(operand)?,
            None => None,
        })
    }

    /// A scalar of up to 8 bytes: a float for either kind of float, or else a word whose low bytes are right.
    pub(super) fn convert_to_scalar(&mut self, id: TypeId, operand: Operand, rules: Rules) -> Built<Option<ValueId>> {
        or_decline!(self.scalar_size(id));
        self.convert_each_kind(operand, |builder, operand| builder.convert_one_kind(id, operand, rules))
    }

    fn convert_one_kind(&mut self, id: TypeId, operand: Operand, rules: Rules) -> Built<Option<ValueId>> {
        let own = self.c_type(id);
        Ok(match (own.kind, or_decline!(own.size)) {
            (Kind::Pointer(target), _) => self.convert_to_address(target, operand, rules)?,
            (Kind::Float, size @ ..=8) => match or_decline!(self.c_number(operand)?) {
                (number, true) => {
                    self.guard(Condition::GreaterOrEqual, number.payload, ValueId::ZERO, Reason::Declined)?;
                    Some(if size == 4 { self.exact_float(number)? } else { self.convert_to_float(number)? })
                }
                // An integer must be rounded once only.
                (number, _) if size == 4 => Some(self.exact_float(number)?),
                (number, _) => Some(self.convert_to_float(number)?),
            },
            (Kind::Bool, _) => {
                let (number, _) = or_decline!(self.c_number(operand)?);
                let operands = [self.convert_to_float(number)?, self.bits(0, Class::Float)];
                Some(self.emit(Op::Compare(Condition::FloatNotEqual), &operands))
            }
            // A float that is large enough to wrap around has nothing in its low byte.
            (Kind::Integer { .. }, 1) if operand.value.is(Tag::Float) => {
                Some(self.emit(Op::Truncate(Truncation::Signed), &[operand.value.payload]))
            }
            (Kind::Integer { .. } | Kind::Enum { .. }, _) => match self.c_number(operand)? {
                Some((number, _)) => Some(self.truncate(number, own.is_unsigned_64())?),
                None if self.operand_tags(operand).contains(Tag::String) => self.enum_constant(id, operand),
                None if rules == Rules::Cast && self.expected_kind(operand) != Some(Kind::Record) => {
                    self.c_pointer(operand)?.map(|(address, _)| address)
                }
                None => None,
            },
            _ => None,
        })
    }

    /// The value of the constant of an enum that an operand is known to name.
    pub(super) fn enum_constant(&mut self, id: TypeId, operand: Operand) -> Option<ValueId> {
        let name = self.known_value(operand.value)?.as_bytes()?;
        let value = self.oracle.c_types().enum_constant(id, name)?;
        matches!(self.c_type(id).kind, Kind::Enum { .. }).then(|| self.integer(value))
    }

    /// Where an operand has a small aggregate that can be copied into one of type `id`, and the size of both.
    pub(super) fn whole_aggregate(&mut self, id: TypeId, operand: Operand) -> Built<Option<(CLocation, usize)>> {
        let own = self.c_type(id);
        let size = or_decline!(own.size.filter(|&size| size <= MOST_INLINE_BYTES && own.kind.is_aggregate()));
        if self.operand_tags(operand) != TagSet::of(Tag::CData) {
            return Ok(None);
        }
        let data = or_decline!(self.typed(operand)?);
        let is_alike = data.own.denoted().is_none() && self.oracle.c_types().is_copied_to(data.id, id);
        Ok(is_alike.then(|| (self.place_of(data), size)))
    }

    /// Converts an operand into an object, or into a bit field. Every guard comes before the store.
    pub(super) fn store_c(
        &mut self,
        id: TypeId,
        place: CLocation,
        bits: Option<Bits>,
        operand: Operand,
        rules: Rules,
    ) -> Built<Option<()>> {
        if let Some((source, size)) = self.whole_aggregate(id, operand)? {
            self.copy_bytes(place, source, size);
            return Ok(Some(()));
        }
        let value = or_decline!(self.convert_to_scalar(id, operand, rules)?);
        Ok(self.store_converted(id, place, bits, value))
    }

    /// Stores what [`Builder::convert_to_scalar`] has given.
    pub(super) fn store_converted(
        &mut self,
        id: TypeId,
        place: CLocation,
        bits: Option<Bits>,
        mut value: ValueId,
    ) -> Option<()> {
        let size =
            bits.map_or(self.c_type(id).size, |bits| Some(bits.bytes.into())).filter(|size| size.is_power_of_two())?;
        if let Some(bits) = bits {
            let window = self.load_integer(place, size, false);
            value = self.insert(window, bits.shift.into(), bits.width.into(), value);
        }
        self.store_scalar(place, size, value);
        Some(())
    }

    /// Whether [`Builder::scalar_value`] takes this type.
    pub(super) fn is_scalar(&self, id: TypeId) -> bool {
        let own = self.c_type(id);
        own.size.is_some_and(|size| size <= 8)
            && (own.kind.is_integer() || matches!(own.kind, Kind::Float | Kind::Pointer(_)))
    }

    pub(super) fn scalar_size(&self, id: TypeId) -> Option<usize> {
        if self.is_scalar(id) { self.c_type(id).size } else { None }
    }

    /// The Lua value of a scalar that lies in the low end of a register.
    pub(super) fn scalar_value(&mut self, id: TypeId, word: ValueId) -> Lua {
        let own = self.c_type(id);
        let size = own.size.expect("a scalar has a size");
        if own.kind == Kind::Float {
            return Lua::new(Tag::Float, self.float_in(word, size));
        }
        let integer = self.extract(word, 0, 8 * size as u32, own.kind == Kind::Integer { signed: true });
        match own.kind {
            Kind::Integer { .. } if !self.oracle.c_types().is_boxed_integer(id) => Lua::new(Tag::Integer, integer),
            Kind::Bool => self.boolean(Condition::NotEqual, integer, ValueId::ZERO),
            _ => self.new_c_data(own.plain, &[integer]),
        }
    }

    /// The Lua value of an object, or of a bit field. An aggregate gives a reference.
    pub(super) fn load_c(&mut self, id: TypeId, place: CLocation, bits: Option<Bits>) -> Option<Lua> {
        let own = self.c_type(id);
        if id.qualifiers() & TypeId::VOLATILE != 0 {
            self.clobber(AliasSet::C_MEMORY);
        }
        if let Some(bits) = bits {
            let window = bits.bytes.is_power_of_two().then(|| self.load_integer(place, bits.bytes.into(), false))?;
            let value = self.extract(window, bits.shift.into(), bits.width.into(), own.kind.is_signed());
            let is_bool = own.kind == Kind::Bool;
            return Some(if is_bool {
                self.boolean(Condition::NotEqual, value, ValueId::ZERO)
            } else {
                Lua::new(Tag::Integer, value)
            });
        }
        if own.kind.is_aggregate() {
            let (reference, address) = (self.oracle.c_types().reference_to(id), self.address_of(place));
            return Some(self.new_c_data(reference, &[address]));
        }
        let size = self.scalar_size(id)?;
        Some(match own.kind {
            Kind::Float => Lua::new(Tag::Float, self.load_float(place, size)),
            Kind::Integer { signed } if size < 8 => Lua::new(Tag::Integer, self.load_integer(place, size, signed)),
            _ => {
                let word = self.load_integer(place, size, false);
                self.scalar_value(id, word)
            }
        })
    }
}

//! Making C data: `ffi.new`, the call of a ctype object, and `ffi.cast`.

use gibbous_ffi::types::{Bits, Kind, TypeId};
use gibbous_vm::semantics::Event;
use gibbous_vm::value::{Tag, TagSet};

use super::convert::Rules;
use super::memory::{CLocation, MOST_INLINE_BYTES};
use super::{Operand, or_decline};
use crate::build::{Builder, Built};
use crate::ir::Lua;

impl Builder<'_> {
    /// The type, offset and bits of the members that so many initializers go to, if all are scalars.
    fn initialized_members(&self, id: TypeId, count: usize) -> Option<Vec<(TypeId, usize, Option<Bits>)>> {
        let (own, types) = (self.c_type(id), self.oracle.c_types());
        let members: Vec<_> = match (own.kind, types.record(id)) {
            (Kind::Array(element, _), _) => {
                let offsets = (0..own.size?).step_by(types[element].size.filter(|&stride| stride > 0)?);
                // A lone value goes to every element.
                offsets
                    .take(if count == 1 { usize::MAX } else { count })
                    .map(|offset| (element, offset, None))
                    .collect()
            }
            (_, Some(record)) => {
                let fields = record.fields.iter().take(if record.is_union { count.min(1) } else { count });
                fields
                    .map(|field| field.name.as_ref().map(|_| (field.id, field.offset, field.bits)))
                    .collect::<Option<_>>()?
            }
            _ => vec![(id, 0, None)],
        };
        (members.len() >= count && members.iter().all(|member| self.is_scalar(member.0))).then_some(members)
    }

    pub(super) fn construct(&mut self, id: TypeId, initializers: &[Operand]) -> Built<Option<Lua>> {
        let own = self.c_type(id);
        let is_plain = own.is_inline() && (own.kind.is_aggregate() || self.is_scalar(id));
        let size = or_decline!(own.size.filter(|&size| is_plain && size <= MOST_INLINE_BYTES));
        if own.kind == Kind::Record && !or_decline!(self.oracle.metatype_handler(id, Event::Gc)).is_nil() {
            return Ok(None);
        }
        if let [only] = *initializers
            && own.kind.is_aggregate()
            && !self.operand_tags(only).is_within(TagSet::NUMBERS)
        {
            let whole = self.whole_aggregate(id, only)?;
            if let Some((source, size)) = whole {
                let object = self.zeroed_c_data(id, size);
                self.copy_bytes(CLocation::Within(object, 0), source, size);
                return Ok(Some(object));
            }
            if matches!(self.expected_kind(only), Some(Kind::Array(..))) {
                return Ok(None);
            }
            // A string may be the whole of an array, and so may C data whose type has not been checked.
            let tags = self.operand_tags(only);
            if tags.contains(Tag::String) || tags.contains(Tag::CData) && tags.single().is_none() {
                return Ok(None);
            }
        }
        let members = if initializers.is_empty() {
            Vec::new()
        } else {
            or_decline!(self.initialized_members(id, initializers.len()))
        };
        self.fill(id, size, &members, initializers, Rules::Implicit)
    }

    pub(super) fn cast(&mut self, id: TypeId, operand: Operand) -> Built<Option<Lua>> {
        let size = or_decline!(self.scalar_size(id));
        if self.c_facts().has_strict_conversions && self.operand_tags(operand).contains(Tag::CData) {
            // C data that has the type already is itself the result.
            let has_type = self.expected_c_types(operand) == [id];
            if has_type && self.operand_tags(operand) == TagSet::of(Tag::CData) {
                return Ok(self.typed(operand)?.map(|data| data.value));
            }
            if has_type {
                return Ok(None);
            }
        }
        self.fill(id, size, &[(id, 0, None)], &[operand], Rules::Cast)
    }

    /// New C data whose members are given the values in turn. The conversions come first, as they may branch.
    fn fill(
        &mut self,
        id: TypeId,
        size: usize,
        members: &[(TypeId, usize, Option<Bits>)],
        values: &[Operand],
        rules: Rules,
    ) -> Built<Option<Lua>> {
        let mut scalars = Vec::new();
        for (&(member, ..), &value) in members.iter().zip(values) {
            scalars.push(or_decline!(self.convert_to_scalar(member, value, rules)?));
        }
        let object = self.zeroed_c_data(id, size);
        for (&(member, offset, bits), &scalar) in members.iter().zip(scalars.iter().cycle()) {
            or_decline!(self.store_converted(member, CLocation::Within(object, offset), bits, scalar));
        }
        Ok(Some(object))
    }
}

//! Making C data: `ffi.new`, the call of a ctype object, and `ffi.cast`.

use gibbous_ffi::types::{Bits, Kind, TypeId};
use gibbous_vm::deopt::Reason;
use gibbous_vm::semantics::Event;
use gibbous_vm::value::{Tag, TagSet};

use super::convert::Rules;
use super::memory::{CLocation, MOST_INLINE_BYTES};
use super::{Operand, or_decline};
use crate::build::core::facts::Fact;
use crate::build::{Builder, Built};
use crate::ir::{Condition, Lua, Op};
use crate::runtime::Helper;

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

    /// An aggregate that is too large to be virtual, or has a variable length, if it gets no initializer.
    fn construct_zeroed(&mut self, id: TypeId, arguments: &[Operand]) -> Built<Option<Lua>> {
        /// Anything larger is left to the FFI, which knows the true limit.
        const MOST_BYTES: usize = 1 << 30;
        let own = self.c_type(id);
        let size = match (own.is_variable, arguments) {
            (false, []) => self.count(or_decline!(own.size)),
            (true, &[count]) if self.operand_tags(count).is_within(TagSet::NUMBERS) => {
                let (fixed, stride) = or_decline!(self.oracle.c_types().variable_layout(id));
                let limit = self.count(or_decline!(MOST_BYTES.saturating_sub(fixed).checked_div(stride)));
                let (count, stride) = (or_decline!(self.c_integer(count)?), self.count(stride));
                self.guard(Condition::Below, count, limit, Reason::Bounds)?;
                let elements = self.emit(Op::Multiply, &[count, stride]);
                self.add(elements, fixed as i64)
            }
            _ => return Ok(None),
        };
        let id = self.count(id.0 as usize);
        let object = self.ask(Helper::NewCData, &[id, size])?;
        self.learn_word(Fact::CType(object), id);
        Ok(Some(Lua::new(Tag::CData, object)))
    }

    pub(super) fn construct(&mut self, id: TypeId, initializers: &[Operand]) -> Built<Option<Lua>> {
        let own = self.c_type(id);
        if own.kind == Kind::Record && !or_decline!(self.oracle.metatype_handler(id, Event::Gc)).is_nil() {
            return Ok(None);
        }
        let is_plain = own.is_inline() && (own.kind.is_aggregate() || self.is_scalar(id));
        let Some(size) = own.size.filter(|&size| is_plain && size <= MOST_INLINE_BYTES) else {
            return if own.kind.is_aggregate() { self.construct_zeroed(id, initializers) } else { Ok(None) };
        };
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
            if tags.contains(Tag::String) || tags.contains(Tag::CData) && tags.single().is_none() || self.is_mixed(only)
            {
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
        self.for_each_kind(&[operand], &mut |builder, operands| builder.cast_one_kind(id, size, operands[0]))
    }

    fn cast_one_kind(&mut self, id: TypeId, size: usize, operand: Operand) -> Built<Option<Lua>> {
        if self.c_facts().casts_keep_identity && self.operand_tags(operand).contains(Tag::CData) {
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

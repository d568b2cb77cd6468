//! Showing the FFI's types to the calling convention, which makes a [`Plan`] from them.

#![forbid(unsafe_code)]

use crate::types::{Field, Kind, Refusal, Signature, TypeId, Types};
use gibbous_abi::{self as abi, Member, Plan};

fn member(field: &Field) -> Member<TypeId> {
    match field.bits {
        Some(bits) => {
            Member::BitField { first_bit: 8 * field.offset + usize::from(bits.shift), width: bits.width.into() }
        }
        None => Member::Field { id: field.id, offset: field.offset },
    }
}

impl abi::Types for Types {
    type Id = TypeId;

    fn kind(&self, id: TypeId) -> abi::Kind<TypeId> {
        match self[id].kind {
            Kind::Void => abi::Kind::Void,
            Kind::Float => abi::Kind::Float,
            Kind::Complex(element) => abi::Kind::Complex(element),
            Kind::Vector(element) => abi::Kind::Vector(element),
            Kind::Array(element, _) => abi::Kind::Array(element),
            Kind::Record => abi::Kind::Record { is_union: self.record(id).is_some_and(|record| record.is_union) },
            _ => abi::Kind::Integer,
        }
    }

    fn size(&self, id: TypeId) -> Option<usize> {
        self[id].size
    }

    fn alignment(&self, id: TypeId) -> usize {
        self[id].alignment
    }

    fn natural_alignment(&self, id: TypeId) -> usize {
        self.record(id).map_or(self[self[id].plain].alignment, |record| record.member_alignment)
    }

    fn members(&self, id: TypeId) -> impl Iterator<Item = Member<TypeId>> {
        self.record(id).into_iter().flat_map(|record| {
            let whole = record.whole_bit_fields.iter().map(|&(offset, size)| Member::WholeBitField { offset, size });
            whole.chain(record.fields.iter().map(member))
        })
    }
}

impl Signature {
    /// The plan of a call with just the declared parameters. It is made once their types are complete.
    #[inline]
    pub fn plan(&self, types: &Types) -> Result<&Plan, Refusal> {
        match self.plan.get() {
            Some(plan) => Ok(plan),
            None => Plan::new(types, self.result, &self.parameters).map(|plan| self.plan.get_or_init(|| plan)),
        }
    }
}

//! The FFI in the optimizer: C data is read and written in place, is not allocated unless it escapes, and C functions
//! are called directly.
//!
//! Everything here follows the `ffi` crate's rules for the common cases, and gives None for the others, before any
//! effect; the caller then calls the FFI's own function.

mod bit;
mod bit_operators;
mod buffer;
mod calls;
mod construct;
mod convert;
mod index;
mod library;
mod memory;
mod mixed;
mod operators;

use gibbous_bytecode::dialect::ForeignInterface;
use gibbous_ffi::types::{Type, TypeId};
use gibbous_vm::Intrinsic;
use gibbous_vm::cache::{COperand, MOST_CASES};
use gibbous_vm::deopt::{Form, Reason};
use gibbous_vm::semantics::Event;
use gibbous_vm::value::{Tag, TagSet};

use crate::build::core::facts::Fact;
use crate::build::core::join::Join;
use crate::build::{Builder, Built};
use crate::ir::{Address, Condition, Lua, Op, ValueId, Width};
use crate::layout;
use crate::oracle::{Bet, Constant, Site};

/// Leaves a function with None if an `Option` is.
macro_rules! or_decline {
    ($option:expr) => {
        match $option {
            Some(value) => value,
            None => return Ok(None),
        }
    };
}
use or_decline;

/// A value, with its position among the operands whose types a site has recorded.
#[derive(Clone, Copy)]
struct Operand {
    value: Lua,
    site: Site,
    position: usize,
}

/// C data whose type is known.
#[derive(Clone, Copy)]
struct Typed {
    value: Lua,
    /// The id that the object carries.
    own: TypeId,
    /// The same, or for a reference the type that it refers to.
    id: TypeId,
}

impl Operand {
    fn all<const N: usize>(site: Site, values: [Lua; N]) -> [Operand; N] {
        std::array::from_fn(|position| Operand { value: values[position], site, position })
    }

    fn seen(self) -> COperand {
        self.site.c_operand(self.position)
    }
}

impl Builder<'_> {
    fn c_facts(&self) -> ForeignInterface {
        self.oracle.dialect().ffi
    }

    fn c_type(&self, id: TypeId) -> Type {
        self.oracle.c_types()[id].clone()
    }

    /// The handler that all C data has for an event.
    fn c_method(&mut self, event: Event) -> Option<Constant> {
        let metatable = self.oracle.type_metatable(Tag::CData)?;
        self.oracle.handler(metatable, event)
    }

    /// Whether `site` has met C data, and the FFI's own method is sure to handle `event` for it.
    fn is_c_site(&mut self, site: Site, event: Event) -> bool {
        if !site.has_met_c_data() || !self.settings.intrinsics || !self.bets_on(Bet::CData) || !self.oracle.has_c_data()
        {
            return false;
        }
        self.c_method(event).and_then(Constant::intrinsic) == Some(Intrinsic::CData(event))
    }

    /// The tags that an operand is expected to have.
    fn operand_tags(&self, operand: Operand) -> TagSet {
        self.expected_tags(operand.value, operand.seen().tags)
    }

    fn known_c_type(&self, value: Lua) -> Option<TypeId> {
        let unallocated = self.state.virtual_object(value).and_then(|object| match object.form {
            Form::CData { type_id, .. } => Some(type_id),
            _ => None,
        });
        let constant = || self.known_value(value)?.c_type_id();
        let learned = || Some(self.graph.constant(self.known_word(Fact::CType(value.payload))?)? as u32);
        unallocated.or_else(constant).or_else(learned).map(TypeId)
    }

    fn load_type_id(&mut self, value: Lua) -> ValueId {
        match self.known_c_type(value) {
            Some(id) => self.count(id.0 as usize),
            None => self.emit(Op::LoadImmutable(Address::Field(layout::C_DATA_TYPE), Width::Bits32), &[value.payload]),
        }
    }

    /// The types to expect of an operand that is C data. Empty if it may have any.
    fn expected_c_types(&self, operand: Operand) -> Vec<TypeId> {
        let seen = || operand.seen().types.into_iter().map(TypeId).collect::<Vec<_>>();
        let known = self.known_c_type(self.resolve(operand.value));
        Some(known.map_or_else(seen, |known| vec![known])).filter(|types| types.len() <= MOST_CASES).unwrap_or_default()
    }

    fn expect_c_type(&mut self, value: Lua, own: TypeId) -> Built<Typed> {
        let value = self.expect_tag(self.resolve(value), Tag::CData)?;
        if self.known_c_type(value) != Some(own) {
            let (actual, expected) = (self.load_type_id(value), self.count(own.0 as usize));
            self.guard(Condition::Equal, actual, expected, Reason::Type)?;
            self.learn_word(Fact::CType(value.payload), expected);
        }
        Ok(Typed { value, own, id: if own.denoted().is_some() { own } else { self.oracle.c_types().referent(own) } })
    }

    /// An operand that is expected to be C data of one type.
    fn typed(&mut self, operand: Operand) -> Built<Option<Typed>> {
        let [own] = self.expected_c_types(operand)[..] else { return Ok(None) };
        self.expect_c_type(operand.value, own).map(Some)
    }

    /// Builds `c_data` for each type that the operand has had. `otherwise` is built where that declines, and for any
    /// other value once there has been one.
    fn on_c_types(
        &mut self,
        operand: Operand,
        mut c_data: impl FnMut(&mut Self, Typed) -> Built<Option<Lua>>,
        mut otherwise: impl FnMut(&mut Self) -> Built<Lua>,
    ) -> Built<Lua> {
        let types = self.expected_c_types(operand);
        if types.is_empty() || !self.may_be(operand.value, Tag::CData) {
            return otherwise(self);
        }
        let (mut results, mut others, is_closed) = (Join::new(), Join::new(), self.bets_on(Bet::SeenCTypes));
        let [mut rest, not_c_data] =
            if is_closed { [Some(self.suspend()), None] } else { self.split_on_tag(operand.value, Tag::CData) };
        others.extend(not_c_data);
        for (index, &own) in types.iter().enumerate() {
            let Some(edge) = rest.take() else { break };
            self.resume(edge);
            let value = if is_closed {
                self.expect_tag(operand.value, Tag::CData)?
            } else {
                self.refine(operand.value, Tag::CData)
            };
            let (actual, expected) = (self.load_type_id(value), self.count(own.0 as usize));
            let is_last = is_closed && index + 1 == types.len();
            let [matched, unmatched] =
                if is_last { [Some(self.suspend()), None] } else { self.split(Condition::Equal, actual, expected) };
            rest = unmatched;
            self.value_arm(matched, &mut results, |builder| {
                if !is_last {
                    builder.learn_word(Fact::CType(value.payload), expected);
                }
                let typed = builder.expect_c_type(value, own)?;
                c_data(builder, typed)?.map_or_else(|| otherwise(builder), Ok)
            })?;
        }
        others.extend(rest);
        let others = self.joined(others)?;
        self.value_arm(others, &mut results, otherwise)?;
        self.join_values(results)
    }

    /// Calls a metatype's handler, which takes over the frame of the FFI's method if it is a Lua function.
    fn hand_over(&mut self, site: Site, handler: Constant, arguments: &[Lua]) -> Built<Option<Lua>> {
        if handler.tag() != Tag::Closure {
            return Ok(None);
        }
        self.guard_room_to_inline()?;
        let (function, open) = (self.constant(handler), self.state.open);
        let call = self.metamethod_call(site, 0, function, arguments);
        self.call_unprofiled(call.tail_called())?;
        Ok(Some(self.metamethod_result(call, open)))
    }
}

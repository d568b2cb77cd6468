//! Operands that have been of several kinds. The rest of this folder wants each to have one tag and one C type, so an
//! operation is built once for each that its site has seen, and exits for any other.
//!
//! Here `sum` is a Lua number at first and an `int64_t` afterwards, and the addition gets an arm for each:
//!
//! ```lua
//! local sum = 0
//! for i = 0, count - 1 do sum = longs[i] + sum end
//! ```

use gibbous_ffi::types::TypeId;
use gibbous_vm::value::{Tag, TagSet};

use super::Operand;
use crate::build::core::facts::Fact;
use crate::build::core::join::Join;
use crate::build::{Builder, Built, survive};
use crate::ir::{Condition, Lua, ValueId};

/// An operation that would need more arms is left to the FFI.
const MOST_ARMS: usize = 9;

/// Builds an operation for operands of one kind each.
type Arm<'f, 'b> = &'f mut dyn FnMut(&mut Builder<'b>, &[Operand]) -> Built<Option<Lua>>;

impl<'b> Builder<'b> {
    /// The tags of an operand, and the types of its C data. Empty if it needs no arms, or has had too many types.
    fn kinds(&self, operand: Operand) -> Vec<(Tag, Option<TypeId>)> {
        let tags = self.operand_tags(operand);
        let types = if tags.contains(Tag::CData) { self.expected_c_types(operand) } else { Vec::new() };
        let is_uniform = tags.is_within(TagSet::NUMBERS) || tags.is_within(TagSet::BOOLEANS);
        if is_uniform || tags.contains(Tag::CData) && types.is_empty() {
            return Vec::new();
        }
        let others = tags.without(Tag::CData).iter().map(|tag| (tag, None));
        let kinds: Vec<_> = others.chain(types.into_iter().map(|id| (Tag::CData, Some(id)))).collect();
        if kinds.len() > 1 { kinds } else { Vec::new() }
    }

    pub(super) fn is_mixed(&self, operand: Operand) -> bool {
        !self.kinds(operand).is_empty()
    }

    /// Builds `arm` for each combination of the operands' kinds, and joins the results. If any arm declines, so does the
    /// whole. So either none may decline, or none may have an effect.
    pub(super) fn for_each_kind(&mut self, operands: &[Operand], arm: Arm<'_, 'b>) -> Built<Option<Lua>> {
        let arms = operands.iter().fold(1, |arms: usize, &own| arms.saturating_mul(self.kinds(own).len().max(1)));
        if arms <= MOST_ARMS { self.split_from(0, operands, arm) } else { arm(self, operands) }
    }

    /// The operands before `start` have been settled.
    fn split_from(&mut self, start: usize, operands: &[Operand], arm: Arm<'_, 'b>) -> Built<Option<Lua>> {
        let Some(position) = (start..operands.len()).find(|&position| self.is_mixed(operands[position])) else {
            return arm(self, operands);
        };
        let mixed = operands[position];
        let (kinds, mut results, mut is_declined) = (self.kinds(mixed), Join::new(), false);
        let mut rest = Some(self.suspend());
        for (index, &(tag, id)) in kinds.iter().enumerate() {
            let Some(edge) = rest.take() else { break };
            self.resume(edge);
            let is_last = index + 1 == kinds.len();
            // C data comes last, so by then nothing else is expected.
            let value = if is_last || id.is_some() { self.expect_tag(mixed.value, tag) } else { Ok(mixed.value) };
            let Some(value) = survive(value)? else { break };
            let [matched, unmatched] = match id {
                _ if is_last => [Some(self.suspend()), None],
                None => self.split_on_tag(value, tag),
                Some(id) => {
                    let (actual, expected) = (self.load_type_id(value), self.count(id.0 as usize));
                    self.split(Condition::Equal, actual, expected)
                }
            };
            rest = unmatched;
            self.value_arm(matched, &mut results, |builder| {
                let value = builder.refine(value, tag);
                match id {
                    Some(id) if is_last => drop(builder.expect_c_type(value, id)?),
                    Some(id) => {
                        let id = builder.count(id.0 as usize);
                        builder.learn_word(Fact::CType(value.payload), id);
                    }
                    None => {}
                }
                let settle = |&own: &Operand| if own.value == mixed.value { Operand { value, ..own } } else { own };
                let result = builder.split_from(position + 1, &operands.iter().map(settle).collect::<Vec<_>>(), arm)?;
                is_declined |= result.is_none();
                Ok(result.unwrap_or(Lua::NIL))
            })?;
        }
        let result = self.join_values(results)?;
        Ok((!is_declined).then_some(result))
    }

    /// The same for a conversion to a word or a float.
    pub(super) fn convert_each_kind(
        &mut self,
        operand: Operand,
        mut convert: impl FnMut(&mut Self, Operand) -> Built<Option<ValueId>>,
    ) -> Built<Option<ValueId>> {
        let converted = self.for_each_kind(&[operand], &mut |builder, operands| {
            Ok(convert(builder, operands[0])?.map(|scalar| builder.as_content(scalar)))
        })?;
        Ok(converted.map(|scalar| scalar.payload))
    }
}

//! The bit operators of a dialect that has only doubles. They are built as the functions of the `bit` module are.

use gibbous_bytecode::operation::{self, BitOperator, Register};
use gibbous_vm::semantics::Event;
use gibbous_vm::value::{Tag, TagSet};

use super::Operand;
use crate::build::{Builder, Built};
use crate::ir::Lua;
use crate::oracle::Bet;

impl Builder<'_> {
    pub fn bit_operator(&mut self, op: BitOperator, left: Register, right: operation::Operand) -> Built<Lua> {
        let (site, seen) = (self.site(), self.site().operand_tags());
        if site.left_tags().is_empty() {
            self.leave_if_unreached()?;
        }
        let values = [self.expect_register(left, seen[0])?, self.expect_operand(right, seen[1])?];
        let takes_c_data = site.has_met_c_data() && self.settings.intrinsics && self.bets_on(Bet::CData);
        let is_suitable = |index: usize| {
            let tags = self.expected_tags(values[index], seen[index]);
            tags.is_within(TagSet::NUMBERS) || takes_c_data && tags == TagSet::of(Tag::CData)
        };
        if !self.is_hopeless()
            && (0..2).all(is_suitable)
            && let Some(result) = self.bit_operation(op.into(), &Operand::all(site, values))?
        {
            return Ok(result);
        }
        let operator = Lua::new(Tag::Integer, self.integer(op as i64));
        self.general_form(Event::BAnd, &[values[0], values[1], operator])
    }
}

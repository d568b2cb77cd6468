//! Range analysis for the indices of counting loops: `for i = 1, #t` needs no bounds checks on `t[i]`.

use gibbous_bytecode::OpCode;
use gibbous_vm::value::Tag;

use super::Builder;
use super::facts::Fact;
use crate::analysis::Loop;
use crate::ir::{Op, ValueId};

/// An integer is known to lie from a constant up to another value, inclusive.
#[derive(Clone, Copy)]
pub(super) struct Range {
    lowest: i64,
    highest: ValueId,
}

impl Builder<'_> {
    /// The index of the integer loop whose head has been reached, if it counts up, and its last index.
    fn counter(&mut self, found: Loop) -> Option<(ValueId, ValueId)> {
        let prepare = self.function().prototype.bytecode.code[found.head / 2];
        let first = self.function().base + prepare.a();
        let [last, step, index] = [1, 2, 3].map(|offset| self.state.slot(first + offset).value);
        let is_counting = found.head % 2 == 1 && prepare.opcode() == OpCode::ForPrep && self.settings.ranges;
        let is_known = [last, step, index].iter().all(|value| value.is(Tag::Integer) && value.payload != ValueId::NONE);
        (is_counting && is_known && self.known_integer(step.payload)? > 0).then_some((index.payload, last.payload))
    }

    /// The least value that the index of a loop takes, asked as the loop is entered.
    pub(super) fn lowest_index(&mut self, found: Loop) -> Option<i64> {
        let (index, _) = self.counter(found)?;
        self.known_integer(index).or_else(|| Some(self.ranges.get(&index)?.lowest))
    }

    /// Notes the range of a loop's index at its head.
    pub(super) fn bound_index(&mut self, found: Loop, lowest: Option<i64>) {
        if let Some((lowest, (index, highest))) = lowest.zip(self.counter(found)) {
            self.ranges.insert(index, Range { lowest, highest });
        }
    }

    /// What a position is known not to exceed, if it is known to be at least 1.
    pub(super) fn highest_position(&self, position: ValueId) -> Option<ValueId> {
        let (base, offset) = match (self.graph()[position].op, &self.graph()[position].operands[..]) {
            (Op::Add, &[base, amount]) => (base, self.known_integer(amount)?),
            _ => (position, 0),
        };
        let range = self.ranges.get(&base)?;
        (offset <= 0 && range.lowest.checked_add(offset)? >= 1).then_some(range.highest)
    }

    pub(super) fn is_in_array(&self, table: ValueId, key: ValueId) -> bool {
        self.highest_position(key).is_some_and(|highest| self.state.facts.get(Fact::Spans(table, highest)).is_some())
    }
}

//! How a value differs between the iterations of the outer loop that a window has.
//!
//! Loads from an array part are taken to give the same in all of them. That holds only if the outer loop does not write to
//! that table, which is checked for each window.

use super::super::{Known, step_of};
use super::Planner;
use super::targets::table_behind;
use crate::ir::{Address, Op, Region, ValueId, Width};
use crate::layout;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// It is the same in all.
    Uniform,
    /// It is one more in each.
    Moving,
    /// It is computed in each from values of these three kinds.
    Lanes,
}

pub fn is_integer_arithmetic(op: Op) -> bool {
    matches!(op, Op::Add | Op::Subtract | Op::Multiply | Op::And | Op::Or | Op::Xor | Op::Minimum | Op::Maximum)
}

/// A longer chain of operations is not followed.
const DEEPEST: u32 = 64;

impl Planner<'_> {
    /// The argument that a parameter of a block has on the path that has been followed. Any other value is itself.
    pub(super) fn resolve(&self, mut value: ValueId) -> ValueId {
        while let Some(Known::OneOf(paths)) = self.known.get(&value) {
            value = paths[0].1;
        }
        value
    }

    /// None for a value that cannot be known before its iteration comes.
    pub(super) fn kind(&mut self, value: ValueId) -> Option<Kind> {
        self.kind_within(value, DEEPEST)
    }

    fn kind_within(&mut self, value: ValueId, depth: u32) -> Option<Kind> {
        let value = self.resolve(value);
        if !self.is_in_outer(value) {
            return Some(Kind::Uniform);
        }
        if let Some(&kind) = self.kinds.get(&value) {
            return kind;
        }
        let kind = depth.checked_sub(1).and_then(|depth| self.find_kind(value, depth));
        self.kinds.insert(value, kind);
        kind
    }

    fn find_kind(&mut self, value: ValueId, depth: u32) -> Option<Kind> {
        use Kind::*;
        let (graph, instruction) = (self.graph, &self.graph[value]);
        if instruction.op == Op::Phi {
            return (instruction.block == self.outer.header && step_of(graph, value) == Some(1)).then_some(Moving);
        }
        let operands = instruction.operands.iter().map(|&operand| self.kind_within(operand, depth));
        let (operands, effects): (Vec<_>, _) = (operands.collect::<Option<_>>()?, instruction.op.effects());
        let is_checked = table_behind(graph, value).is_some();
        // Wherever an upvalue has moved to, it has the same value.
        let is_location = instruction.op
            == Op::Load(Address::Field(layout::UPVALUE_LOCATION), Width::Bits64, Region::Runtime)
            && matches!(graph[instruction.operands[0]].op, Op::Load(_, _, Region::Closure) | Op::Object(..));
        if !effects.writes.is_empty() || effects.reads.overlaps(self.outer.writes) && !is_checked && !is_location {
            return None;
        }
        match (instruction.op, &operands[..]) {
            _ if operands.iter().all(|&kind| kind == Uniform) => Some(Uniform),
            (Op::Add | Op::Subtract, [Moving, Uniform]) | (Op::Add, [Uniform, Moving]) => Some(Moving),
            (Op::Load(Address::Element | Address::ElementTag, ..), [Uniform, Moving]) if is_checked => Some(Lanes),
            _ => (!effects.needs_checks).then_some(Lanes),
        }
    }
}

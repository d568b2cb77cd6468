//! The node for each value of a loop, made when something first uses the value.

use gibbous_vm::value::Tag;

use super::{Known, Mask, Planner, Source};
use crate::ir::vector_loop::{Lanes, Node};
use crate::ir::{Condition, Op, ValueId};

/// How many operations may lie between tags and a test of them.
const DEEPEST_TEST: u32 = 6;

impl Planner<'_> {
    /// The bits of a value that is a constant, given the tags that the loop expects.
    pub(super) fn bits(&self, value: ValueId) -> Option<u64> {
        self.bits_within(value, DEEPEST_TEST)
    }

    fn bits_within(&self, value: ValueId, depth: u32) -> Option<u64> {
        let of = |value| self.bits_within(value, depth.checked_sub(1)?);
        match (self.known.get(&value), self.graph[value].op, &self.graph[value].operands[..]) {
            (Some(&Known::Bits(bits)), ..) | (_, Op::Constant(bits), _) => Some(bits),
            (Some(Known::OneOf(paths)), ..) => {
                of(paths[0].1).filter(|&first| paths[1..].iter().all(|path| of(path.1) == Some(first)))
            }
            (_, Op::Add, &[left, right]) => Some(of(left)?.wrapping_add(of(right)?)),
            (_, Op::Or, &[left, right]) => Some(of(left)? | of(right)?),
            (_, Op::Xor, &[left, right]) => Some(of(left)? ^ of(right)?),
            _ => None,
        }
    }

    pub(super) fn decide(&self, condition: Condition, [left, right]: [ValueId; 2]) -> Option<bool> {
        Some(condition.holds(self.bits(left)?, self.bits(right)?))
    }

    pub(super) fn is_float(&self, tag: ValueId) -> bool {
        self.bits(tag) == Some(Tag::Float as u64)
    }

    pub(super) fn lanes(&mut self, value: ValueId) -> Option<Lanes> {
        let lanes = match (self.known.get(&value).cloned(), self.bits(value)) {
            (Some(Known::Lanes(lanes)), _) => return Some(lanes),
            (_, Some(bits)) => return self.splat(Source::Bits(bits)),
            (Some(Known::OneOf(paths)), _) => self.select(&paths)?,
            _ if !self.is_inside(value) => return self.splat(Source::Value(value)),
            _ if self.counters.contains(&value) => {
                let start = self.input(Source::Initial(value))?;
                self.add(Node::Counter(start))
            }
            _ => self.compute(value)?,
        };
        self.known.insert(value, Known::Lanes(lanes));
        Some(lanes)
    }

    pub(super) fn splat(&mut self, source: Source) -> Option<Lanes> {
        let input = self.input(source)?;
        Some(self.add(Node::Splat(input)))
    }

    fn compute(&mut self, value: ValueId) -> Option<Lanes> {
        use Op::*;
        let instruction = &self.graph[value];
        let constant =
            instruction.operands.get(1).and_then(|&right| self.graph.constant(right)).map(|bits| bits as i64);
        let node = match (instruction.op, &instruction.operands[..], constant) {
            (FloatToBits | BitsToFloat, &[same], _) | (NumberToFloat, &[_, same], _) => return self.lanes(same),
            (op @ (FloatNegate | FloatAbsolute | SquareRoot | Floor | Ceiling | IntegerToFloat), &[operand], _) => {
                Node::Unary(op, self.lanes(operand)?)
            }
            (ShiftLeft, &[operand, _], Some(count @ -63..=63)) => {
                Node::Shift(ShiftLeft, self.lanes(operand)?, count as i8)
            }
            (op @ (Multiply | FloorDivide), &[operand, _], Some(factor @ 2..)) if factor.count_ones() == 1 => {
                Node::Shift(if op == Multiply { ShiftLeft } else { op }, self.lanes(operand)?, factor.ilog2() as i8)
            }
            (op @ (Add | Subtract | Multiply | And | Or | Xor | Minimum | Maximum), &[left, right], _)
            | (
                op @ (FloatAdd | FloatSubtract | FloatMultiply | FloatDivide | FloatMinimum | FloatMaximum),
                &[left, right],
                _,
            ) => Node::Binary(op, self.lanes(left)?, self.lanes(right)?),
            _ => return None,
        };
        Some(self.add(node))
    }

    /// The value that is, in each lane, the argument of the path which that lane has taken.
    fn select(&mut self, paths: &[(Mask, ValueId)]) -> Option<Lanes> {
        let (last, others) = paths.split_last()?;
        let mut selected = self.lanes(last.1)?;
        for &(mask, argument) in others {
            let (mask, argument) = (mask?, self.lanes(argument)?);
            let node = self.as_extreme(mask, argument, selected).unwrap_or(Node::Select(mask, argument, selected));
            selected = if argument == selected { argument } else { self.add(node) };
        }
        Some(selected)
    }

    /// Recognises `if x > most then most = x end`.
    fn as_extreme(&self, mask: Lanes, yes: Lanes, no: Lanes) -> Option<Node> {
        use Condition::*;
        let Node::Compare(condition, left, right) = self.node(mask) else { return None };
        let (condition, yes, no) = if condition == FloatNotLess { (FloatLess, no, yes) } else { (condition, yes, no) };
        let picks_left = (yes, no) == (left, right);
        if !picks_left && (yes, no) != (right, left) {
            return None;
        }
        let op = match (condition, picks_left) {
            (Less | LessOrEqual, true) | (Greater | GreaterOrEqual, false) => Op::Minimum,
            (Less | LessOrEqual, false) | (Greater | GreaterOrEqual, true) => Op::Maximum,
            (FloatLess, true) => Op::FloatMinimum,
            (FloatLess, false) => Op::FloatMaximum,
            _ => return None,
        };
        Some(Node::Binary(op, yes, no))
    }
}

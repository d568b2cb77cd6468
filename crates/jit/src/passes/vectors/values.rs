//! The node for each value of a loop, made when something first uses the value.

use foldhash::HashMap;
use gibbous_vm::value::Tag;

use super::{Known, Mask, Planner, Source};
use crate::ir::vector_loop::{Lanes, Node};
use crate::ir::{Condition, Graph, Loop, Op, ValueId};

/// How many operations may lie between tags and a test of them.
const DEEPEST_TEST: u32 = 6;

/// The bits of a value that is a constant, given the tags that the loop expects.
pub(super) fn bits_of(graph: &Graph, known: &HashMap<ValueId, Known>, value: ValueId) -> Option<u64> {
    bits_within(graph, known, value, DEEPEST_TEST)
}

fn bits_within(graph: &Graph, known: &HashMap<ValueId, Known>, value: ValueId, depth: u32) -> Option<u64> {
    let of = |value| bits_within(graph, known, value, depth.checked_sub(1)?);
    match (known.get(&value), graph[value].op, &graph[value].operands[..]) {
        (Some(&Known::Bits(bits)), ..) | (_, Op::Constant(bits), _) => Some(bits),
        (Some(Known::OneOf(paths)), ..) => {
            of(paths[0].1).filter(|&first| paths[1..].iter().all(|path| of(path.1) == Some(first)))
        }
        (_, Op::Add, &[left, right]) => Some(of(left)?.wrapping_add(of(right)?)),
        (_, Op::And, &[_, mask]) => of(mask).filter(|&mask| mask == 0),
        (_, Op::Or, &[left, right]) => Some(of(left)? | of(right)?),
        (_, Op::Xor, &[left, right]) => Some(of(left)? ^ of(right)?),
        _ => None,
    }
}

pub(super) fn constant_tag(graph: &Graph, known: &HashMap<ValueId, Known>, tag: ValueId) -> Option<Tag> {
    Tag::ALL.get(bits_of(graph, known, tag)? as usize).copied()
}

/// The tag to expect of a load is the one that the loop goes on to ask for. Elements that have had several are most likely
/// floats by now, in a list that started with zeros.
pub(super) fn expected_tag(graph: &Graph, found: &Loop, load: ValueId) -> Tag {
    let mut instructions = found.blocks.iter().flat_map(|&block| &graph[block].instructions);
    let guard =
        instructions.find(|&&own| graph[own].op == Op::Guard(Condition::Equal) && graph[own].operands[0] == load);
    guard.and_then(|&guard| graph[guard].operands[1].as_tag()).unwrap_or(Tag::Float)
}

/// Whatever makes nodes for values.
pub(super) trait Computing<'a> {
    fn graph(&self) -> &'a Graph;

    fn lanes(&mut self, value: ValueId) -> Option<Lanes>;

    fn add(&mut self, node: Node) -> Lanes;

    /// Does in each lane what an instruction does.
    fn compute(&mut self, value: ValueId) -> Option<Lanes> {
        use Op::*;
        let instruction = &self.graph()[value];
        let constant =
            instruction.operands.get(1).and_then(|&right| self.graph().constant(right)).map(|bits| bits as i64);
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
}

impl<'a> Computing<'a> for Planner<'a> {
    fn graph(&self) -> &'a Graph {
        self.graph
    }

    fn lanes(&mut self, value: ValueId) -> Option<Lanes> {
        let lanes = match (self.known.get(&value).cloned(), self.bits(value)) {
            (Some(Known::Lanes(lanes)), _) => return Some(lanes),
            (_, Some(bits)) => return self.splat(Source::Bits(bits)),
            (Some(Known::OneOf(paths)), _) => self.select(&paths)?,
            _ if !self.is_inside(value) => return self.splat(Source::Value(value)),
            _ if self.counters.contains(&value) => {
                let start = self.inputs.of(Source::Initial(value))?;
                self.add(Node::Counter(start))
            }
            _ => self.compute(value)?,
        };
        self.known.insert(value, Known::Lanes(lanes));
        Some(lanes)
    }

    fn add(&mut self, node: Node) -> Lanes {
        self.plan.body.add(node)
    }
}

impl Planner<'_> {
    pub(super) fn bits(&self, value: ValueId) -> Option<u64> {
        bits_of(self.graph, &self.known, value)
    }

    pub(super) fn decide(&self, condition: Condition, [left, right]: [ValueId; 2]) -> Option<bool> {
        Some(condition.holds(self.bits(left)?, self.bits(right)?))
    }

    pub(super) fn is_float(&self, tag: ValueId) -> bool {
        self.bits(tag) == Some(Tag::Float as u64)
    }

    pub(super) fn splat(&mut self, source: Source) -> Option<Lanes> {
        let input = self.inputs.of(source)?;
        Some(self.add(Node::Splat(input)))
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
        let Node::Compare(condition, left, right) = self.plan.body.node(mask) else { return None };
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

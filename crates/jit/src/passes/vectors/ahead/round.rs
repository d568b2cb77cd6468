//! Following the one path through the inner loop's body. The loop proper will skip these iterations, so each of its checks
//! is made here for every lane.
//!
//! The checks that come before the inner loop need no such care, as each iteration of the outer loop still makes them. A lane
//! whose iteration would fail one may compute nonsense, which is never used. It must only not read beyond an array, so
//! each load for all lanes has a check of bounds of its own.

use gibbous_bytecode::number::doubles::INTEGER_BITS;
use gibbous_vm::value::Tag;

use super::super::values::{Computing, bits_of, constant_tag, expected_tag};
use super::super::{Known, next_value};
use super::targets::table_behind;
use super::{Kind, Planner};
use crate::ir::look_ahead::{Scalar, Word};
use crate::ir::vector_loop::Node;
use crate::ir::{Address, BlockId, Condition, Op, Region, Terminator, ValueId, Width};
use crate::passes::sums::Sum;

/// With so many bits in each factor, a product fits the integer form of a double.
const FACTOR_BITS: u32 = (INTEGER_BITS - 2) / 2;

impl Planner<'_> {
    pub(super) fn follow_round(&mut self, index: ValueId) -> Option<()> {
        let (graph, mut block) = (self.graph, self.inner.header);
        loop {
            graph[block].instructions.iter().try_for_each(|&value| self.follow(value))?;
            block = self.leave(block, index)?;
            if block == self.inner.header {
                return Some(());
            }
        }
    }

    fn decide(&self, condition: Condition, operands: [ValueId; 2]) -> Option<bool> {
        let [left, right] = operands.map(|operand| bits_of(self.graph, &self.known, operand));
        Some(condition.holds(left?, right?))
    }

    /// The block that the path goes on to.
    fn leave(&mut self, block: BlockId, index: ValueId) -> Option<BlockId> {
        let graph = self.graph;
        let (condition, operands, [yes, no]) = match &graph[block].terminator {
            Terminator::Jump(target, arguments) => {
                if *target != self.inner.header {
                    let known = arguments.iter().map(|&argument| Known::OneOf(vec![(None, argument)]));
                    self.known.extend(graph[*target].parameters.iter().copied().zip(known));
                }
                return Some(*target);
            }
            &Terminator::Branch(condition, operands, sides) => (condition, operands, sides),
            _ => return None,
        };
        let is_usual = |side: BlockId| self.inner.blocks.contains(&side) && !graph[side].is_cold;
        let holds = match self.decide(condition, operands) {
            _ if condition == Condition::NotEqual && operands[0] == next_value(graph, index) => return Some(yes),
            Some(holds) => holds,
            None if is_usual(yes) == is_usual(no) => return None,
            None => is_usual(yes),
        };
        self.require(if holds { condition } else { condition.negated() }, operands)?;
        Some(if holds { yes } else { no }).filter(|side| self.inner.blocks.contains(side))
    }

    /// An instruction that only computes or loads is left until something uses it.
    fn follow(&mut self, value: ValueId) -> Option<()> {
        let (graph, instruction) = (self.graph, &self.graph[value]);
        match (instruction.op, &instruction.operands[..]) {
            (Op::Poll, _) => Some(()),
            (Op::Load(Address::ElementTag, ..), _) => {
                let tag = expected_tag(graph, self.inner, value);
                self.known.insert(value, Known::Bits(tag as u64));
                self.require_tag(value, tag)
            }
            (Op::GuardMemory(Address::ElementTag, _, Condition::Equal, _), &[_, _, tag]) => {
                self.require_tag(value, constant_tag(graph, &self.known, tag)?)
            }
            (Op::GuardMemory(address, width, condition, _), &[.., expected]) => {
                let (operands, expected) = (self.uniform_address(value, address)?, self.word(expected)?);
                self.push(Scalar::RequireInMemory(condition, address, width, operands, expected))
            }
            (Op::Guard(condition), &[left, right]) => self.require(condition, [left, right]),
            (Op::GuardProduct(_), &[left, right]) => self.require_to_fit([left, right]),
            (Op::NumberToFloat, &[tag, _]) => (constant_tag(graph, &self.known, tag)? == Tag::Float).then_some(()),
            (op, _) => op.effects().is_removable().then_some(()),
        }
    }

    /// Checks the tag of the element that an instruction looks at.
    pub(super) fn require_tag(&mut self, access: ValueId, tag: Tag) -> Option<()> {
        let key = self.graph[access].operands[1];
        if self.kind(key)? == Kind::Uniform {
            let (operands, tag) = (self.uniform_address(access, Address::ElementTag)?, Word::Bits(tag as u64));
            return self.push(Scalar::RequireInMemory(
                Condition::Equal,
                Address::ElementTag,
                Width::Bits8,
                operands,
                tag,
            ));
        }
        let elements = self.elements(access)?;
        self.push(Scalar::RequireTags(tag, elements))
    }

    fn require(&mut self, condition: Condition, operands @ [left, right]: [ValueId; 2]) -> Option<()> {
        if let Some(holds) = self.decide(condition, operands) {
            return holds.then_some(());
        }
        if condition == Condition::Below && self.kind(left)? == Kind::Moving {
            // The check of the load's own bounds comes to the same.
            let load = self.load_within(left, right)?;
            return self.elements(load).map(drop);
        }
        let is_uniform = self.kind(left)? == Kind::Uniform && self.kind(right)? == Kind::Uniform;
        if is_uniform && condition.class() == crate::ir::Class::Word {
            let words = [self.word(left)?, self.word(right)?];
            return self.push(Scalar::Require(condition, words));
        }
        let compare = Node::Compare(condition.negated(), self.lanes_of(left)?, self.lanes_of(right)?);
        let fails = self.add(compare);
        self.add(Node::Stop(fails));
        Some(())
    }

    /// A load of the loop whose key, less 1, is `index`, from the table whose length is `length`.
    fn load_within(&self, index: ValueId, length: ValueId) -> Option<ValueId> {
        let graph = self.graph;
        let is_length =
            matches!(graph[length].op, Op::Load(Address::Field(crate::layout::ARRAY_LENGTH), _, Region::Length));
        if !is_length {
            return None;
        }
        let (table, index) = (table_behind(graph, length)?, Sum::of(graph, index, &|_| false));
        self.inner.blocks.iter().flat_map(|&block| &graph[block].instructions).copied().find(|&load| {
            matches!(graph[load].op, Op::Load(Address::Element, ..)) && table_behind(graph, load) == Some(table) && {
                let key = Sum::of(graph, graph[load].operands[1], &|_| false);
                key.terms == index.terms && key.constant == index.constant.wrapping_add(1)
            }
        })
    }

    /// Asks for more than the guard does: no factor is negative or large.
    fn require_to_fit(&mut self, factors: [ValueId; 2]) -> Option<()> {
        let is_sum = factors[1] == ValueId::ONE;
        let bits = if is_sum { INTEGER_BITS - 2 } else { FACTOR_BITS };
        for factor in factors.into_iter().filter(|&factor| factor != ValueId::ONE) {
            if self.kind(factor)? == Kind::Lanes {
                let lanes = self.lanes_of(factor)?;
                if !is_sum {
                    return None;
                }
                self.add(Node::StopUnlessNarrow(lanes, bits as u8));
            } else {
                let word = self.word(factor)?;
                self.push(Scalar::Require(
                    Condition::Below,
                    [word, Word::Bits((1 << bits) - self.plan.width() as u64)],
                ))?;
            }
        }
        Some(())
    }
}

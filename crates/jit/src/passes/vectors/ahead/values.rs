//! The word or the node for each value, made when something first uses the value.

use gibbous_vm::value::Tag;

use super::super::values::{Computing, bits_of, constant_tag};
use super::super::{Source, position_in};
use super::kinds::is_integer_arithmetic;
use super::targets::table_behind;
use super::{Kind, Planner};
use crate::ir::look_ahead::{Scalar, Word};
use crate::ir::vector_loop::{Access, Input, Lanes, Node, VectorLoop};
use crate::ir::{Address, Graph, Op, ValueId};

impl<'a> Computing<'a> for Planner<'a> {
    fn graph(&self) -> &'a Graph {
        self.graph
    }

    fn lanes(&mut self, value: ValueId) -> Option<Lanes> {
        self.lanes_of(value)
    }

    fn add(&mut self, node: Node) -> Lanes {
        self.made.stage.body.add(node)
    }
}

impl Planner<'_> {
    /// Adds a scalar that has no result, unless the stage has it already.
    pub(super) fn push(&mut self, scalar: Scalar) -> Option<()> {
        position_in(&mut self.made.stage.scalars, scalar);
        Some(())
    }

    /// Adds a scalar that has one.
    fn define(&mut self, scalar: impl FnOnce(Input) -> Scalar) -> Option<Word> {
        self.cells += 1;
        let cell = Input(VectorLoop::MOST_INPUTS.checked_sub(self.cells)? as u8);
        self.made.stage.scalars.push(scalar(cell));
        Some(Word::Cell(cell))
    }

    /// The word for a value that is uniform or moving.
    pub(super) fn word(&mut self, value: ValueId) -> Option<Word> {
        let (graph, value) = (self.graph, self.resolve(value));
        if let Some(bits) = bits_of(graph, &self.known, value) {
            return Some(Word::Bits(bits));
        }
        if let Some(&word) = self.made.words.get(&value) {
            return Some(word);
        }
        let kind = self.kind(value).filter(|&kind| kind != Kind::Lanes)?;
        let word = match (graph[value].op, &graph[value].operands[..]) {
            _ if !self.is_in_inner(value) => {
                let input = self.inputs.of(Source::Value(value))?;
                if kind == Kind::Moving {
                    position_in(&mut self.plan.moving, input);
                }
                self.note_reads_behind(value)?;
                Word::Cell(input)
            }
            (Op::Phi, _) => Word::Cell(self.inputs.of(Source::Initial(value))?),
            (Op::FloatToBits | Op::BitsToFloat, &[same]) => self.word(same)?,
            (Op::Load(address, width, _) | Op::LoadImmutable(address, width), _) => {
                let operands = self.uniform_address(value, address)?;
                self.define(|cell| Scalar::Load(cell, address, width, operands))?
            }
            (op, &[left, right]) if is_integer_arithmetic(op) => {
                let operands = [self.word(left)?, self.word(right)?];
                self.define(|cell| Scalar::Compute(cell, op, operands))?
            }
            _ => return None,
        };
        self.made.words.insert(value, word);
        Some(word)
    }

    /// A value from before the inner loop is the same later in the window only if the tables that it came from are.
    pub(super) fn note_reads_behind(&mut self, value: ValueId) -> Option<()> {
        let (graph, mut work, mut seen) = (self.graph, vec![value], Vec::new());
        while let Some(value) = work.pop() {
            if self.is_in_outer(value) && graph[value].op != Op::Phi && !seen.contains(&value) {
                seen.push(value);
                work.extend(&graph[value].operands);
                self.note_read(value)?;
            }
        }
        Some(())
    }

    fn note_read(&mut self, access: ValueId) -> Option<()> {
        let Some(table) = table_behind(self.graph, access) else { return Some(()) };
        let word = self.word(table)?;
        if self.is_in_inner(self.resolve(table)) {
            return self.push(Scalar::RequireUnwritten(word));
        }
        position_in(&mut self.read_tables, word);
        Some(())
    }

    /// The operands of an access that is the same in all lanes.
    pub(super) fn uniform_address(&mut self, access: ValueId, address: Address) -> Option<[Word; 2]> {
        let (graph, instruction) = (self.graph, &self.graph[access]);
        let is_unchanged =
            !instruction.op.effects().reads.overlaps(self.outer.writes) || table_behind(graph, access).is_some();
        let is_uniform = instruction.operands.iter().all(|&operand| self.kind(operand) == Some(Kind::Uniform));
        if !is_unchanged || !is_uniform {
            return None;
        }
        self.note_read(access)?;
        match (address, &instruction.operands[..]) {
            (Address::Field(_), &[pointer, ..]) => Some([self.word(pointer)?, Word::Bits(0)]),
            (Address::Element | Address::ElementTag, &[array, key, ..]) => Some([self.word(array)?, self.word(key)?]),
            _ => None,
        }
    }

    /// The array and the first key of an access whose key moves, once all the lanes' keys are known to be in bounds.
    pub(super) fn elements(&mut self, access: ValueId) -> Option<[Word; 2]> {
        let (table, operands) = (table_behind(self.graph, access)?, &self.graph[access].operands);
        if self.kind(operands[0])? != Kind::Uniform || self.kind(operands[1])? != Kind::Moving {
            return None;
        }
        self.note_read(access)?;
        let (table, key) = (self.word(table)?, self.word(operands[1])?);
        self.push(Scalar::RequireBounds([table, key]))?;
        Some([self.word(operands[0])?, key])
    }

    fn load_lanes(&mut self, load: ValueId) -> Option<Lanes> {
        let elements = self.elements(load)?;
        let stream = position_in(&mut self.made.streams, elements) as u8;
        self.push(Scalar::Point(stream, elements))?;
        (usize::from(stream) < VectorLoop::MOST_STREAMS).then(|| self.add(Node::Load(Access { stream, offset: -8 })))
    }

    /// Spreads a word over the lanes.
    fn spread(&mut self, value: ValueId, node: fn(Input) -> Node) -> Option<Lanes> {
        let cell = match self.word(value)? {
            Word::Cell(cell) => cell,
            Word::Bits(bits) => self.inputs.of(Source::Bits(bits))?,
        };
        Some(self.add(node(cell)))
    }

    pub(super) fn lanes_of(&mut self, value: ValueId) -> Option<Lanes> {
        let (graph, value) = (self.graph, self.resolve(value));
        if let Some(&lanes) = self.made.lanes.get(&value) {
            return Some(lanes);
        }
        let (kind, op) = (self.kind(value)?, graph[value].op);
        let is_word = !self.is_in_inner(value) || matches!(op, Op::Phi | Op::Load(..) | Op::LoadImmutable(..));
        let lanes = match (kind, op) {
            (Kind::Moving, _) => self.spread(value, Node::Counter)?,
            (Kind::Uniform, _) if is_word || is_integer_arithmetic(op) => self.spread(value, Node::Splat)?,
            (_, Op::Phi) => self.add(Node::Partial(self.totals.iter().position(|&total| total == value)? as u8)),
            (_, Op::Load(Address::Element, ..)) => self.load_lanes(value)?,
            (_, Op::NumberToFloat) => {
                let tag = graph[value].operands[0];
                if constant_tag(graph, &self.known, tag) != Some(Tag::Float) {
                    matches!(graph[tag].op, Op::Load(Address::ElementTag, ..))
                        .then(|| self.require_tag(tag, Tag::Float))??;
                }
                self.compute(value)?
            }
            _ => self.compute(value)?,
        };
        self.made.lanes.insert(value, lanes);
        Some(lanes)
    }
}

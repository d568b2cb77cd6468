//! The code of the nodes of a [`Body`], and the registers that vector code has to itself.

use super::arithmetic::{float_op, integer_op, unary_op};
use crate::ir::Op;
use crate::ir::vector_loop::{Access, Body, Input, Lanes, Node, VectorLoop};
use crate::masm::IntegerOp::Add;
use crate::masm::{Label, MacroAssembler, Memory, Register, Roles, Shift, Vector};

pub trait VectorRoles: Roles {
    /// How far the index has moved, which is negative in a downward loop.
    const MOVED: Register = Self::WORDS[0];
    /// How many more iterations may be done.
    const LEFT: Register = Self::WORDS[1];
    const SPARE: Register = Self::WORDS[2];
    const STREAMS: &'static [Register] = Self::WORDS.split_at(3).1.split_at(VectorLoop::MOST_STREAMS).0;
}

impl<M: Roles> VectorRoles for M {}

/// The word of the VM that has an input, or anything else by its number.
pub fn place<M: Roles>(number: impl Into<usize>) -> Memory {
    Memory::at(M::VM, VectorLoop::place_of(Input(number.into() as u8)))
}

/// One run of a body's nodes.
#[derive(Clone, Copy)]
pub struct Pass<'a> {
    pub body: &'a Body,
    /// How far its first lane is from the present index.
    pub lowest: i32,
    /// The register of its first total.
    pub first_total: u8,
    /// A node whose result goes straight to that register.
    pub in_place: Option<Lanes>,
    pub stop: Label,
}

impl Pass<'_> {
    pub fn vector(&self, lanes: Lanes) -> Vector {
        if self.in_place == Some(lanes) {
            return Vector(self.first_total);
        }
        let first = if let Node::Partial(_) = self.body.node(lanes) { self.first_total } else { 0 };
        Vector(first + self.body.registers[lanes.index()])
    }

    pub fn emit<M: MacroAssembler>(&self, masm: &mut M, nodes: &[Lanes]) {
        nodes.iter().for_each(|&lanes| self.node(masm, lanes));
    }

    fn node<M: MacroAssembler>(&self, masm: &mut M, lanes: Lanes) {
        let (result, of) = (self.vector(lanes), |lanes| self.vector(lanes));
        let words = |Access { stream, offset }| {
            Memory::indexed(M::STREAMS[usize::from(stream)], M::MOVED, 8, offset + 8 * self.lowest)
        };
        match self.body.node(lanes) {
            Node::Splat(input) => masm.splat(result, place::<M>(input.0)),
            Node::Counter(start) => {
                masm.integer(Add, M::SCRATCH, M::MOVED, self.lowest);
                masm.integer(Add, M::SCRATCH, M::SCRATCH, place::<M>(start.0));
                masm.count_from(result, M::SCRATCH);
            }
            Node::Partial(_) => {}
            Node::Load(access) => masm.load_vector(result, words(access)),
            Node::Store(access, value) => masm.store_vector(words(access), of(value)),
            Node::Unary(op, value) => masm.vector_unary(unary_op(op).expect("it has one operand"), result, of(value)),
            Node::Binary(op, left, right) => match integer_op(op) {
                Some(op) => masm.vector_integer(op, result, of(left), of(right)),
                None => masm.vector_float(float_op(op).expect("it has two operands"), result, of(left), of(right)),
            },
            Node::Shift(op, value, count) => {
                let logical = if count < 0 { Shift::Right } else { Shift::Left };
                let shift = if op == Op::FloorDivide { Shift::RightSigned } else { logical };
                masm.vector_shift(shift, result, of(value), count.unsigned_abs());
            }
            Node::Compare(condition, left, right) => masm.vector_compare(condition, result, of(left), of(right)),
            Node::Select(mask, yes, no) => masm.select(result, of(mask), of(yes), of(no)),
            Node::Stop(mask) => masm.branch_if_any(of(mask), self.stop),
            Node::StopUnlessNarrow(value, bits) => masm.branch_unless_narrow(of(value), bits.into(), self.stop),
        }
    }
}

//! The macro-assembler's operations on vectors of [`LANES`](crate::ir::vector_loop::LANES) words.
//!
//! Vectors are in use only inside a vector loop, which has saved every register that held a value. Each operation may use
//! the vector registers that are not among the first [`MOST_REGISTERS`](crate::ir::vector_loop::VectorLoop), and its result
//! may be any of its operands.

use super::{FloatOp, IntegerOp, Label, Memory, Register, Shift, UnaryOp};
use crate::ir::Condition;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Vector(pub u8);

impl From<Vector> for u8 {
    fn from(vector: Vector) -> u8 {
        vector.0
    }
}

pub trait Vectors {
    /// Whether the processor that this runs on has them.
    fn has_vectors() -> bool;

    /// Call before any other operation on floats, and before leaving the code.
    fn leave_vectors(&mut self);

    /// Neither needs its memory to be aligned.
    fn load_vector(&mut self, target: Vector, source: Memory);
    fn store_vector(&mut self, target: Memory, source: Vector);
    fn move_vector(&mut self, target: Vector, source: Vector);

    /// Puts a word in every lane.
    fn splat(&mut self, target: Vector, source: Memory);
    /// Puts it in the first lane, and 0 in the others.
    fn load_first_lane(&mut self, target: Vector, source: Memory);
    /// Puts a general register in the first lane, and 1 more in each next one.
    fn count_from(&mut self, target: Vector, first: Register);

    /// These do in each lane just what the operations of the same names do.
    fn vector_integer(&mut self, op: IntegerOp, result: Vector, left: Vector, right: Vector);
    fn vector_float(&mut self, op: FloatOp, result: Vector, left: Vector, right: Vector);
    /// Any operation whose result is a `double`.
    fn vector_unary(&mut self, op: UnaryOp, result: Vector, source: Vector);
    /// Not a rotation.
    fn vector_shift(&mut self, shift: Shift, result: Vector, source: Vector, count: u8);

    /// All ones in the lanes where the condition holds, and 0 in the others.
    fn vector_compare(&mut self, condition: Condition, mask: Vector, left: Vector, right: Vector);
    fn select(&mut self, result: Vector, mask: Vector, yes: Vector, no: Vector);
    fn branch_if_any(&mut self, mask: Vector, target: Label);
    /// Branches unless each lane has at most so many bits with its sign.
    fn branch_unless_narrow(&mut self, source: Vector, bits: u32, target: Label);

    /// Combines the first lane of `total` with each lane of `terms` in turn, as the left operand or the right.
    fn fold(&mut self, op: FloatOp, total: Vector, terms: Vector, is_left: bool);
}

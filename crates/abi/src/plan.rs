//! Where each argument and the result of a call travel. Calls from the interpreter, calls from optimized code and
//! callbacks all follow one [`Plan`], so only the making of it knows the rules of the convention.
//!
//! For example, System V plans `double f(int n, struct { double x; long tag; } s)` like this:
//!
//! | Value | Pieces |
//! |---|---|
//! | `n` | Bytes 0 to 8 in `Integer(0)` |
//! | `s` | Bytes 0 to 8 in `Vector(0)`, and 8 to 16 in `Integer(1)` |
//! | The result | Bytes 0 to 8 in `Vector(0)` |

#![forbid(unsafe_code)]

use crate::convention::{MOST_PIECES, plan};
use crate::types::Types;

/// The most that one call's arguments may take of the native stack. Calls nest 200 deep.
const MOST_STACK_BYTES: usize = 16 * 1024;

/// Why a signature has no plan.
pub type Refusal = &'static str;

/// A register, by its place among those that the convention has for arguments, or among those for results.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Register {
    Integer(u8),
    /// The low 64 bits of a floating-point register.
    Vector(u8),
    /// The next 64 bits.
    VectorHigh(u8),
}

/// Some bytes of a value, and the register whose low end holds them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Piece {
    pub register: Register,
    pub offset: u8,
    /// At most 8. The last piece may reach past the end of the value.
    pub size: u8,
}

/// The pieces of a value, in order. Padding may have none, and `void` and an empty struct have none at all.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pieces(pub(crate) [Option<Piece>; MOST_PIECES]);

impl Pieces {
    #[inline]
    pub fn iter(self) -> impl Iterator<Item = Piece> {
        self.0.into_iter().flatten()
    }

    /// The register of a value that starts in one and needs no other.
    pub fn only_register(self) -> Option<Register> {
        let first = self.iter().next()?;
        (first.offset == 0 && self.iter().count() == 1).then_some(first.register)
    }
}

/// Where up to 8 bytes of the arguments go.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Word {
    Register(Register),
    /// At this offset from the stack pointer, as it is before the call.
    Stack(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Passing {
    Registers(Pieces),
    /// An argument at this offset from the stack pointer, as it is before the call.
    Stack(usize),
    /// An argument of which the caller makes a copy, for the callee to change as it likes. Its address goes here.
    Copy(Word),
    /// A result that is written where [`RESULT_ADDRESS`](crate::RESULT_ADDRESS) points.
    Memory,
    /// A result in a register that only the convention's own [`Registers`](crate::Registers) can reach.
    Special,
}

#[derive(Clone, Debug)]
pub struct Plan {
    pub arguments: Vec<Passing>,
    pub result: Passing,
    /// A multiple of 16.
    pub stack_bytes: usize,
    /// What the stack pointer must be a multiple of: more than 16 only for an over-aligned argument.
    pub stack_alignment: usize,
    /// How many vector registers hold arguments. A variadic function may want to be told.
    pub vector_count: u8,
}

impl Plan {
    /// For a variadic function, `arguments` goes on with the types of those that are passed for `...`.
    pub fn new<T: Types>(types: &T, result: T::Id, arguments: &[T::Id]) -> Result<Plan, Refusal> {
        let plan = plan(types, result, arguments)?;
        if plan.stack_bytes.max(plan.stack_alignment) > MOST_STACK_BYTES {
            return Err("arguments are too large");
        }
        Ok(plan)
    }
}

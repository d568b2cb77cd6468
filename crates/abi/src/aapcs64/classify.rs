//! Making a [`Plan`] by Arm's rules.
//!
//! | Value | Where it goes |
//! |---|---|
//! | One to four floats of one size, or short vectors of one size, however they are nested | A vector register each |
//! | Anything else of up to 16 bytes | One or two integer registers |
//! | Anything larger | The caller makes a copy, and passes its address |
//!
//! So `struct { float x, y, z; }` takes three vector registers, and `struct { float x; double y; }` two integer ones. A
//! value for which too few registers are left goes on the stack, and so does each later one of its kind. Arguments for
//! `...` go as any others do.

#![forbid(unsafe_code)]

use foldhash::HashMap;

use crate::{Kind, Member, Passing, Piece, Pieces, Plan, Refusal, Register, Types, Word};

/// Both halves of four vector registers.
pub const MOST_PIECES: usize = 2 * MOST_MEMBERS;
const MOST_MEMBERS: usize = 4;
/// How many of each kind carry arguments.
const REGISTERS: u8 = 8;

#[derive(Clone, Copy)]
enum Class {
    /// So many members, of so many bytes each.
    Homogeneous {
        count: u8,
        size: u8,
    },
    Integers {
        count: u8,
    },
    Large,
}

/// A float or a short vector. Vectors of one size count as one type, whatever their elements.
#[derive(Clone, Copy, PartialEq)]
struct Fundamental {
    is_vector: bool,
    size: usize,
}

/// Finds out whether a type is made of one fundamental type, with no padding at any depth.
struct Survey<'a, T: Types> {
    types: &'a T,
    fundamental: Option<Fundamental>,
    /// Unions can reach one member by exponentially many paths.
    known: HashMap<T::Id, bool>,
}

impl<T: Types> Survey<'_, T> {
    fn is_homogeneous(&mut self, id: T::Id) -> bool {
        let Some(size) = self.types.size(id) else { return false };
        let mut is_the_one = |found: Fundamental| *self.fundamental.get_or_insert(found) == found;
        match self.types.kind(id) {
            Kind::Float => is_the_one(Fundamental { is_vector: false, size }),
            Kind::Vector(_) => matches!(size, 8 | 16) && is_the_one(Fundamental { is_vector: true, size }),
            Kind::Array(element) | Kind::Complex(element) => size > 0 && self.is_homogeneous(element),
            Kind::Record { is_union } => self.known.get(&id).copied().unwrap_or_else(|| {
                let is_homogeneous = self.bytes_of_members(id, is_union) == Some(size);
                self.known.insert(id, is_homogeneous);
                is_homogeneous
            }),
            Kind::Void | Kind::Integer => false,
        }
    }

    /// None unless each member is homogeneous.
    fn bytes_of_members(&mut self, id: T::Id, is_union: bool) -> Option<usize> {
        let types = self.types;
        types.members(id).try_fold(0, |bytes: usize, member| match member {
            Member::Field { id, .. } if self.is_homogeneous(id) => {
                Some(if is_union { bytes.max(types.size(id)?) } else { bytes + types.size(id)? })
            }
            Member::BitField { width: 0, .. } if !is_union => Some(bytes),
            _ => None,
        })
    }
}

fn classify<T: Types>(types: &T, id: T::Id) -> Result<Class, Refusal> {
    let size = match (types.kind(id), types.size(id)) {
        (Kind::Void, _) => 0,
        (_, None) => return Err("size of a parameter or result is unknown"),
        // Compilers disagree about a vector of one `float`.
        (Kind::Vector(element), Some(..8)) if types.kind(element) == Kind::Float => {
            return Err("a parameter or result has an unsupported type");
        }
        (_, Some(size)) => size,
    };
    let mut survey = Survey { types, fundamental: None, known: HashMap::default() };
    let is_homogeneous = size <= 16 * MOST_MEMBERS && survey.is_homogeneous(id);
    Ok(match survey.fundamental {
        Some(member) if is_homogeneous && size <= member.size * MOST_MEMBERS => {
            Class::Homogeneous { count: (size / member.size) as u8, size: member.size as u8 }
        }
        _ if size <= 16 => Class::Integers { count: size.div_ceil(8) as u8 },
        _ => Class::Large,
    })
}

fn in_registers(mut pieces: impl Iterator<Item = Piece>) -> Passing {
    Passing::Registers(Pieces(std::array::from_fn(|_| pieces.next())))
}

fn in_integer_registers(first: u8, count: u8) -> Passing {
    let piece = |word| Piece { register: Register::Integer(first + word), offset: 8 * word, size: 8 };
    in_registers((0..count).map(piece))
}

fn in_vector_registers(first: u8, count: u8, size: u8) -> Passing {
    in_registers((0..count).flat_map(|member| {
        let (number, offset) = (first + member, member * size);
        let low = Piece { register: Register::Vector(number), offset, size: size.min(8) };
        let high = Piece { register: Register::VectorHigh(number), offset: offset + 8, size: 8 };
        [low, high].into_iter().take(size.div_ceil(8).into())
    }))
}

/// How many registers of each kind are taken, and how much of the stack.
#[derive(Default)]
struct Taken {
    integers: u8,
    vectors: u8,
    stack_bytes: usize,
}

/// Gives the first of so many registers. If they are not all free, the rest are given up.
fn take(taken: &mut u8, count: u8) -> Option<u8> {
    let first = std::mem::replace(taken, REGISTERS.min(*taken + count));
    (first + count <= REGISTERS).then_some(first)
}

impl Taken {
    fn place<T: Types>(&mut self, types: &T, id: T::Id) -> Result<Passing, Refusal> {
        let (size, alignment) = (types.size(id).unwrap_or(0), types.natural_alignment(id).clamp(8, 16));
        let registers = match classify(types, id)? {
            Class::Homogeneous { count, size } => {
                take(&mut self.vectors, count).map(|first| in_vector_registers(first, count, size))
            }
            Class::Integers { count } => {
                if count == 2 && alignment == 16 {
                    self.integers = self.integers.next_multiple_of(2);
                }
                take(&mut self.integers, count).map(|first| in_integer_registers(first, count))
            }
            Class::Large => {
                let register = take(&mut self.integers, 1).map(|number| Word::Register(Register::Integer(number)));
                return Ok(Passing::Copy(register.unwrap_or_else(|| Word::Stack(self.take_stack(8, 8)))));
            }
        };
        Ok(registers.unwrap_or_else(|| Passing::Stack(self.take_stack(size, alignment))))
    }

    fn take_stack(&mut self, size: usize, alignment: usize) -> usize {
        let offset = self.stack_bytes.next_multiple_of(alignment);
        self.stack_bytes = offset + size;
        offset
    }
}

pub fn plan<T: Types>(types: &T, result: T::Id, arguments: &[T::Id]) -> Result<Plan, Refusal> {
    // A result is in the registers that it would have as a first argument.
    let result = match Taken::default().place(types, result)? {
        Passing::Copy(_) => Passing::Memory,
        passing => passing,
    };
    let mut taken = Taken::default();
    let arguments = arguments.iter().map(|&id| taken.place(types, id)).collect::<Result<_, Refusal>>()?;
    let stack_bytes = taken.stack_bytes.next_multiple_of(16);
    Ok(Plan { arguments, result, stack_bytes, stack_alignment: 16, vector_count: taken.vectors })
}

//! Making a [`Plan`] by the System V rules.
//!
//! A value of up to 16 bytes is cut into two *eightbytes*. Each takes its class from all the scalars that overlap it,
//! where an integer wins over a float: `struct { float x; int n; double y; }` is `[Integer, Sse]`. The value goes in
//! registers only if there is one left for each eightbyte. Anything larger, or with a misaligned member, goes in memory.

#![forbid(unsafe_code)]

use foldhash::HashMap;

use crate::{Kind, Member, Passing, Piece, Pieces, Plan, Refusal, Register, Types};

/// A piece is an eightbyte.
pub const MOST_PIECES: usize = 2;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Class {
    Padding,
    Integer,
    Sse,
    SseUp,
    X87,
    X87Up,
    Memory,
}

impl Class {
    fn merge(self, other: Class) -> Class {
        match (self, other) {
            _ if self == other => self,
            (Class::Padding, class) | (class, Class::Padding) => class,
            (Class::Memory, _) | (_, Class::Memory) => Class::Memory,
            (Class::Integer, _) | (_, Class::Integer) => Class::Integer,
            (Class::X87 | Class::X87Up, _) | (_, Class::X87 | Class::X87Up) => Class::Memory,
            _ => Class::Sse,
        }
    }
}

struct Classifier<'a, T: Types> {
    types: &'a T,
    classes: [Class; 2],
    /// Unions can reach one member by exponentially many paths.
    known: HashMap<(T::Id, usize), [Class; 2]>,
}

impl<T: Types> Classifier<'_, T> {
    fn mark(&mut self, offset: usize, class: Class) {
        self.classes[offset / 8] = self.classes[offset / 8].merge(class);
    }

    /// The classes that a member has by itself.
    fn classes_of(&mut self, id: T::Id, offset: usize) -> [Class; 2] {
        self.known.get(&(id, offset)).copied().unwrap_or_else(|| {
            let others = std::mem::replace(&mut self.classes, [Class::Padding; 2]);
            self.visit(id, offset);
            let own = std::mem::replace(&mut self.classes, others);
            self.known.insert((id, offset), own);
            own
        })
    }

    /// GCC looks only at the first element, and repeats its classes.
    fn visit_array(&mut self, element: T::Id, offset: usize, size: usize) {
        let (first, stride) = (offset / 8, self.types.size(element).unwrap_or(size));
        let (own, span) = (self.classes_of(element, offset), (offset % 8 + stride).div_ceil(8));
        (first..(offset + size).div_ceil(8)).for_each(|word| self.mark(8 * word, own[first + (word - first) % span]));
    }

    fn visit_member(&mut self, member: Member<T::Id>, record: usize) {
        match member {
            Member::WholeBitField { offset, size } => {
                let is_aligned = (record + offset).is_multiple_of(size);
                self.mark(record + offset, if is_aligned { Class::Integer } else { Class::Memory });
            }
            Member::BitField { first_bit, width } => {
                (first_bit..first_bit + width).for_each(|bit| self.mark(record + bit / 8, Class::Integer))
            }
            Member::Field { id, offset } => {
                let own = self.classes_of(id, record + offset);
                self.classes = [0, 1].map(|word| self.classes[word].merge(own[word]));
            }
        }
    }

    fn visit(&mut self, id: T::Id, offset: usize) {
        let types = self.types;
        let Some(size) = types.size(id).filter(|&size| size > 0) else { return };
        match types.kind(id) {
            Kind::Array(element) | Kind::Complex(element) => self.visit_array(element, offset, size),
            Kind::Record { .. } => types.members(id).for_each(|member| self.visit_member(member, offset)),
            _ if !offset.is_multiple_of(size) => self.mark(offset, Class::Memory),
            Kind::Float if size == 16 => {
                self.classes = [self.classes[0].merge(Class::X87), self.classes[1].merge(Class::X87Up)]
            }
            Kind::Vector(_) if size == 16 => {
                self.classes = [self.classes[0].merge(Class::Sse), self.classes[1].merge(Class::SseUp)]
            }
            // A vector of one float has no machine mode.
            Kind::Vector(element) if types.kind(element) == Kind::Float && types.size(element) == Some(size) => {
                self.mark(offset, Class::Memory)
            }
            Kind::Float => self.mark(offset, Class::Sse),
            Kind::Vector(_) if size == 8 => self.mark(offset, Class::Sse),
            _ => self.mark(offset, Class::Integer),
        }
    }
}

/// None for a type that travels in memory.
fn classify<T: Types>(types: &T, id: T::Id) -> Result<Option<[Class; 2]>, Refusal> {
    match (types.kind(id), types.size(id)) {
        (Kind::Void, _) => return Ok(Some([Class::Padding; 2])),
        (_, None) => return Err("size of a parameter or result is unknown"),
        (Kind::Complex(_) | Kind::Vector(_), Some(17..)) => {
            return Err("a parameter or result has an unsupported type");
        }
        (_, Some(17..)) => return Ok(None),
        _ => {}
    }
    let mut classifier = Classifier { types, classes: [Class::Padding; 2], known: HashMap::default() };
    classifier.visit(id, 0);
    Ok(match classifier.classes {
        classes @ ([Class::X87, Class::X87Up] | [Class::Sse, Class::SseUp]) => Some(classes),
        [Class::Memory | Class::X87, _] | [_, Class::Memory | Class::X87Up] => None,
        [first, Class::SseUp] => Some([first, Class::Sse]),
        classes => Some(classes),
    })
}

/// How many registers of each kind are taken.
#[derive(Clone, Copy, Default)]
struct Taken {
    integers: u8,
    vectors: u8,
}

impl Taken {
    /// Takes registers for all the eightbytes, or for none.
    fn take(&mut self, classes: [Class; 2]) -> Option<Passing> {
        let mut after = *self;
        let next = |count: &mut u8| std::mem::replace(count, *count + 1);
        let registers = classes.map(|class| match class {
            Class::Integer => Some(Register::Integer(next(&mut after.integers))),
            Class::Sse => Some(Register::Vector(next(&mut after.vectors))),
            Class::SseUp => Some(Register::VectorHigh(after.vectors - 1)),
            _ => None,
        });
        (classes[0] != Class::X87 && after.integers <= 6 && after.vectors <= 8).then(|| {
            *self = after;
            let piece = |word: u8| Some(Piece { register: registers[usize::from(word)]?, offset: 8 * word, size: 8 });
            Passing::Registers(Pieces([0, 1].map(piece)))
        })
    }
}

pub fn plan<T: Types>(types: &T, result: T::Id, arguments: &[T::Id]) -> Result<Plan, Refusal> {
    // Only a `long double` finds no register, and comes back in `st0`.
    let result = classify(types, result)?
        .map_or(Passing::Memory, |classes| Taken::default().take(classes).unwrap_or(Passing::Special));
    let mut taken = Taken { integers: (result == Passing::Memory).into(), vectors: 0 };
    let (mut end, mut stack_alignment) = (0usize, 16);
    let mut place = |&id: &T::Id| {
        Ok(classify(types, id)?.and_then(|classes| taken.take(classes)).unwrap_or_else(|| {
            let alignment = types.alignment(id).max(8);
            let offset = end.next_multiple_of(alignment);
            (end, stack_alignment) = (offset + types.size(id).unwrap_or(0), stack_alignment.max(alignment));
            Passing::Stack(offset)
        }))
    };
    let arguments = arguments.iter().map(&mut place).collect::<Result<_, Refusal>>()?;
    Ok(Plan { arguments, result, stack_bytes: end.next_multiple_of(16), stack_alignment, vector_count: taken.vectors })
}

//! The System V convention for x86-64: where each argument and the result of a call travel. Calls from the interpreter,
//! calls from optimized code and callbacks all follow one [`Plan`].

#![forbid(unsafe_code)]

use crate::types::{Kind, Record, Refusal, Signature, TypeId, Types};
use foldhash::HashMap;

/// The most that one call's arguments may take of the native stack. Calls nest 200 deep.
const MOST_STACK_BYTES: usize = 16 * 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Register {
    /// For an argument, an index into `rdi rsi rdx rcx r8 r9`; for a result, into `rax rdx`.
    Integer(u8),
    /// The low half of `xmm0` to `xmm7`.
    Vector(u8),
    VectorHigh(u8),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Passing {
    /// A register for each eightbyte. Padding has none, and neither has `void` or an empty struct.
    Registers([Option<Register>; 2]),
    /// An argument at this offset from the stack pointer, as it is before the call.
    Stack(usize),
    /// A result that is written where the first integer register points. That address comes back in `rax`.
    Memory,
    /// A result in `st0`.
    X87,
}

#[derive(Clone, Debug)]
pub struct Plan {
    pub arguments: Vec<Passing>,
    pub result: Passing,
    /// A multiple of 16.
    pub stack_bytes: usize,
    /// What the stack pointer must be a multiple of: more than 16 only for an over-aligned argument.
    pub stack_alignment: usize,
    /// How many vector registers hold arguments. A variadic function wants this in `al`.
    pub vector_count: u8,
}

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

struct Classifier<'a> {
    types: &'a Types,
    classes: [Class; 2],
    /// Unions can reach one member by exponentially many paths.
    known: HashMap<(TypeId, usize), [Class; 2]>,
}

impl Classifier<'_> {
    fn mark(&mut self, offset: usize, class: Class) {
        self.classes[offset / 8] = self.classes[offset / 8].merge(class);
    }

    /// The classes that a member has by itself.
    fn classes_of(&mut self, id: TypeId, offset: usize) -> [Class; 2] {
        self.known.get(&(id, offset)).copied().unwrap_or_else(|| {
            let others = std::mem::replace(&mut self.classes, [Class::Padding; 2]);
            self.visit(id, offset);
            let own = std::mem::replace(&mut self.classes, others);
            self.known.insert((id, offset), own);
            own
        })
    }

    /// GCC looks only at the first element, and repeats its classes.
    fn visit_array(&mut self, element: TypeId, offset: usize, size: usize) {
        let (first, stride) = (offset / 8, self.types[element].size.unwrap_or(size));
        let (own, span) = (self.classes_of(element, offset), (offset % 8 + stride).div_ceil(8));
        (first..(offset + size).div_ceil(8)).for_each(|word| self.mark(8 * word, own[first + (word - first) % span]));
    }

    fn visit_record(&mut self, record: &Record, offset: usize) {
        for &(start, size) in &record.whole_bit_fields {
            let is_aligned = (offset + start).is_multiple_of(size);
            self.mark(offset + start, if is_aligned { Class::Integer } else { Class::Memory });
        }
        for field in &record.fields {
            if let Some(bits) = field.bits {
                let first = 8 * (offset + field.offset) + usize::from(bits.shift);
                (first..first + usize::from(bits.width)).for_each(|bit| self.mark(bit / 8, Class::Integer));
            } else {
                let own = self.classes_of(field.id, offset + field.offset);
                self.classes = [0, 1].map(|word| self.classes[word].merge(own[word]));
            }
        }
    }

    fn visit(&mut self, id: TypeId, offset: usize) {
        let types = self.types;
        let Some(size) = types[id].size.filter(|&size| size > 0) else { return };
        match types[id].kind {
            Kind::Array(element, _) | Kind::Complex(element) => self.visit_array(element, offset, size),
            Kind::Record => types.record(id).into_iter().for_each(|record| self.visit_record(record, offset)),
            _ if !offset.is_multiple_of(size) => self.mark(offset, Class::Memory),
            Kind::Float if size == 16 => {
                self.classes = [self.classes[0].merge(Class::X87), self.classes[1].merge(Class::X87Up)]
            }
            Kind::Vector(_) if size == 16 => {
                self.classes = [self.classes[0].merge(Class::Sse), self.classes[1].merge(Class::SseUp)]
            }
            // A vector of one float has no machine mode.
            Kind::Vector(element) if types[element].kind == Kind::Float && types[element].size == Some(size) => {
                self.mark(offset, Class::Memory)
            }
            Kind::Float => self.mark(offset, Class::Sse),
            Kind::Vector(_) if size == 8 => self.mark(offset, Class::Sse),
            _ => self.mark(offset, Class::Integer),
        }
    }
}

/// None for a type that travels in memory.
fn classify(types: &Types, id: TypeId) -> Result<Option<[Class; 2]>, Refusal> {
    match (types[id].kind, types[id].size) {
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
            Passing::Registers(registers)
        })
    }
}

impl Plan {
    /// For a variadic function, `arguments` goes on with the types that [`variadic_type`](super::variadic_type) gives.
    pub fn new(types: &Types, result: TypeId, arguments: &[TypeId]) -> Result<Plan, Refusal> {
        let result = classify(types, result)?
            .map_or(Passing::Memory, |classes| Taken::default().take(classes).unwrap_or(Passing::X87));
        let mut taken = Taken { integers: (result == Passing::Memory).into(), vectors: 0 };
        let (mut end, mut stack_alignment) = (0usize, 16);
        let mut place = |&id: &TypeId| {
            Ok(classify(types, id)?.and_then(|classes| taken.take(classes)).unwrap_or_else(|| {
                let alignment = types[id].alignment.max(8);
                let offset = end.next_multiple_of(alignment);
                (end, stack_alignment) = (offset + types[id].size.unwrap_or(0), stack_alignment.max(alignment));
                Passing::Stack(offset)
            }))
        };
        let arguments = arguments.iter().map(&mut place).collect::<Result<_, Refusal>>()?;
        if end.max(stack_alignment) > MOST_STACK_BYTES {
            return Err("arguments are too large");
        }
        Ok(Plan {
            arguments,
            result,
            stack_bytes: end.next_multiple_of(16),
            stack_alignment,
            vector_count: taken.vectors,
        })
    }
}

impl Signature {
    /// The plan of a call with just the declared parameters. It is made once their types are complete.
    #[inline]
    pub fn plan(&self, types: &Types) -> Result<&Plan, Refusal> {
        match self.plan.get() {
            Some(plan) => Ok(plan),
            None => Plan::new(types, self.result, &self.parameters).map(|plan| self.plan.get_or_init(|| plan)),
        }
    }
}

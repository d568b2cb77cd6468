//! What operations are parameterized by: classes of registers, widths, addresses, conditions, callees and objects.

use gibbous_vm::semantics::Event;
use gibbous_vm::value::Tag;

/// Which kind of register holds a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Class {
    Word,
    Float,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Width {
    /// Like the next two, it is zero-extended.
    Bits8,
    Bits16,
    Bits32,
    Bits64,
    Float64,
    /// A C `float`, in the low half of a floating-point register.
    Float32,
    Signed8,
    Signed16,
    Signed32,
}

impl Width {
    pub fn class(self) -> Class {
        if matches!(self, Width::Float64 | Width::Float32) { Class::Float } else { Class::Word }
    }

    pub fn bytes(self) -> usize {
        match self {
            Width::Bits8 | Width::Signed8 => 1,
            Width::Bits16 | Width::Signed16 => 2,
            Width::Bits32 | Width::Signed32 | Width::Float32 => 4,
            Width::Bits64 | Width::Float64 => 8,
        }
    }
}

/// A place in memory, and how many operands (which come first) it takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Address {
    /// `pointer`: at this offset from it.
    Field(i32),
    /// `array, key`: the payload of an element.
    Element,
    /// `array, key`: the tag of an element.
    ElementTag,
    /// `pointer, index`: at this offset from the byte so far along.
    Byte(i32),
    /// `pointer, index`: at this offset from the element of 2, 4 or 8 bytes.
    Scaled(u8, i8),
    /// At this offset from the slot of the outermost function.
    Stack(i32),
    /// At this offset in the VM.
    Vm(i32),
}

impl Address {
    pub fn operands(self) -> usize {
        match self {
            Address::Stack(_) | Address::Vm(_) => 0,
            Address::Field(_) => 1,
            Address::Element | Address::ElementTag | Address::Byte(_) | Address::Scaled(..) => 2,
        }
    }
}

/// A relation between two operands. Each is next to its opposite.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Condition {
    Equal,
    NotEqual,
    Less,
    GreaterOrEqual,
    Greater,
    LessOrEqual,
    /// This one and its opposite take integers as unsigned. The four above take them as signed.
    Below,
    AboveOrEqual,
    /// The operands have no bit in common.
    Disjoint,
    Overlapping,
    FloatEqual,
    FloatNotEqual,
    FloatLess,
    FloatNotLess,
    FloatLessOrEqual,
    FloatNotLessOrEqual,
}

impl Condition {
    pub fn negated(self) -> Condition {
        use Condition::*;
        const ALL: [Condition; 16] = [
            Equal,
            NotEqual,
            Less,
            GreaterOrEqual,
            Greater,
            LessOrEqual,
            Below,
            AboveOrEqual,
            Disjoint,
            Overlapping,
            FloatEqual,
            FloatNotEqual,
            FloatLess,
            FloatNotLess,
            FloatLessOrEqual,
            FloatNotLessOrEqual,
        ];
        ALL[self as usize ^ 1]
    }

    /// The same relation with the operands swapped, if there is one.
    pub fn mirrored(self) -> Option<Condition> {
        use Condition::*;
        Some(match self {
            Equal | NotEqual | Disjoint | Overlapping => self,
            Less => Greater,
            Greater => Less,
            LessOrEqual => GreaterOrEqual,
            GreaterOrEqual => LessOrEqual,
            _ => return None,
        })
    }

    pub fn class(self) -> Class {
        if self as usize >= Condition::FloatEqual as usize { Class::Float } else { Class::Word }
    }

    pub fn holds(self, left: u64, right: u64) -> bool {
        use Condition::*;
        let (x, y) = (f64::from_bits(left), f64::from_bits(right));
        match self {
            Equal => left == right,
            Less => (left as i64) < right as i64,
            Greater => left as i64 > right as i64,
            Below => left < right,
            Disjoint => left & right == 0,
            FloatEqual => x == y,
            FloatLess => x < y,
            FloatLessOrEqual => x <= y,
            _ => !self.negated().holds(left, right),
        }
    }
}

/// What a call goes to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Callee {
    /// `count, prototype`: a closure of that prototype.
    Lua,
    /// `payloads`: a closure of the function being compiled, by the graph's own entry.
    Own,
    /// `count, tag`: a value that is not a Lua function.
    Native,
    /// `count, tag`: any value.
    Any,
    /// `count`: the VM's general form of an operation, which may call a metamethod.
    Operation(Event),
}

/// What an object constant is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ObjectKind {
    /// The payload of a Lua value that has this tag.
    Value(Tag),
    Prototype,
    Upvalue,
    Shape,
    /// The first word of a new table.
    TableHeader,
    Site,
    /// Any other pointer.
    Address,
}

/// The number by which the oracle knows an object constant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ObjectId(pub u32);

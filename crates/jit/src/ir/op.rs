//! The IR's operations. They are close to the machine: a Lua value is two IR values, its tag and its payload.

use gibbous_vm::call::ffi::BitOperation;
use gibbous_vm::semantics::Event;

use crate::runtime::Helper;

/// Which kind of register holds a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Class {
    Word,
    Float,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Width {
    Byte,
    Short,
    /// 32 bits. Like the two before, it is zero-extended.
    Half,
    Word,
    Float,
    /// A C `float`, in the low half of a floating-point register.
    Single,
    SignedByte,
    SignedShort,
    SignedHalf,
}

impl Width {
    pub fn bytes(self) -> usize {
        match self {
            Width::Byte | Width::SignedByte => 1,
            Width::Short | Width::SignedShort => 2,
            Width::Half | Width::SignedHalf | Width::Single => 4,
            Width::Word | Width::Float => 8,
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

/// How an operation constrains the optimizer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Nature {
    /// Depends only on its operands.
    Pure,
    /// May be dropped if unused, but depends on memory.
    Reads,
    /// Depends only on its operands, and may exit.
    Checks,
    /// Stays where it is.
    Acts,
}

macro_rules! operations {
    ($($(#[doc = $doc:literal])+ $name:ident $(($($field:ty),*))? = $nature:ident;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Op { $($(#[doc = $doc])+ $name $(($($field),*))?),* }

        impl Op {
            /// The name of every operation.
            pub const NAMES: &[&str] = &[$(stringify!($name)),*];

            pub fn nature(self) -> Nature {
                match self {
                    Op::Helper(helper) => return helper.nature(),
                    _ => {}
                }
                match self { $(Op::$name { .. } => Nature::$nature),* }
            }
        }
    };
}

operations! {
    /// These bits. It is in no block.
    Constant(u64) = Pure;
    /// A parameter of a block.
    Phi = Pure;
    /// Stands for an object that has not been allocated. Only frame states mention it.
    Removed = Pure;
    /// `a, b`
    Add = Pure;
    /// `a, b`
    Subtract = Pure;
    /// `a, b`
    Multiply = Pure;
    /// `a, b`
    And = Pure;
    /// `a, b`
    Or = Pure;
    /// `a, b`
    Xor = Pure;
    /// `a, b`: Lua's `<<`, for any count.
    ShiftLeft = Pure;
    /// `a, b`: Lua's `//`, where `b` is not zero.
    FloorDivide = Pure;
    /// `a, b`: Lua's `%`, where `b` is not zero.
    Modulo = Pure;
    /// `a, b`
    Minimum = Pure;
    /// `a, b`
    Maximum = Pure;
    /// `a`: the signed number in so many of its low bits.
    SignExtend(u8) = Pure;
    /// `a, b`: one of the shifts or the byte swap of the `bit` module, whose result is signed.
    Narrow(BitOperation) = Pure;
    /// `x, y`
    FloatAdd = Pure;
    /// `x, y`
    FloatSubtract = Pure;
    /// `x, y`
    FloatMultiply = Pure;
    /// `x, y`
    FloatDivide = Pure;
    /// `x, y`: `x` if it is less than `y`, or else `y`.
    FloatMinimum = Pure;
    /// `x, y`: `x` if it is greater than `y`, or else `y`.
    FloatMaximum = Pure;
    /// `x`
    FloatNegate = Pure;
    /// `x`
    FloatAbsolute = Pure;
    /// `x`
    SquareRoot = Pure;
    /// `x`
    Floor = Pure;
    /// `x`
    Ceiling = Pure;
    /// `a`
    IntegerToFloat = Pure;
    /// `x`: the integer equal to it. Exits if there is none.
    FloatToInteger = Checks;
    /// `x`: its integer part, which wraps from 2^63 up to 2^64; otherwise the least integer if it does not fit.
    Truncate = Pure;
    /// `x`: a word whose low byte is that of `Truncate`. A float large enough to wrap has none of those bits set.
    TruncateToByte = Pure;
    /// `x`: the nearest C `float`, in the low half of the result. The other half means nothing.
    FloatToSingle = Pure;
    /// `x`: the value of the C `float` in its low half.
    SingleToFloat = Pure;
    /// `x`: its bits.
    FloatToBits = Pure;
    /// `a`: the float with these bits.
    BitsToFloat = Pure;
    /// `a, b`: 1 if the condition holds, or else 0.
    Compare(Condition) = Pure;
    /// `tag`: the name of its type.
    TypeName = Pure;
    /// `byte`: the string of that one byte.
    Character = Pure;
    /// The address so many bytes from the outermost function's slot. It is good until the next call or poll.
    StackAddress(i32) = Reads;
    /// `address`
    Load(Address, Width) = Reads;
    /// `address`: memory that never changes.
    LoadImmutable(Address, Width) = Pure;
    /// `address, value`
    Store(Address, Width) = Acts;
    /// `a, b`: exits unless the condition holds.
    Guard(Condition) = Checks;
    /// `address, b`: exits unless the condition holds between what is in memory and `b`.
    GuardMemory(Address, Width, Condition) = Acts;
    /// `metatable`: exits if it is not null and has a handler for the event.
    GuardLacks(Event) = Acts;
    /// `table, key`: the slot of a short string in any table, or a nil slot.
    FindField = Reads;
    /// `table, key, tag`: the slot of a short string, or of a key that is no string, in a dictionary, or a nil slot.
    FindEntry = Reads;
    /// `table, array, length`: notes, in the table's nominal reach, that `#` has found the length of its dense array.
    Measure = Acts;
    /// `table, array, key`: raises the table's nominal reach to a key that has been used.
    Reach = Acts;
    /// Uninitialized memory of this size. It neither fails nor collects.
    Allocate(u32) = Reads;
    /// Spends this much of the collector's budget on allocations that were removed.
    Charge(u32) = Acts;
    /// `object, tag, payload`: the write barrier.
    Barrier = Acts;
    /// `arguments`: a function of the runtime that neither calls Lua nor collects.
    Helper(Helper) = Acts;
    /// Calls the function in this slot, counting so many nested calls while it runs. Gives the number of results.
    Call(Callee, u16, u8) = Acts;
    /// `function, eightbytes`: one of the graph's calls to C. Gives the result's first eightbyte, and leaves any second
    /// one in the VM.
    CallC(u32, Class) = Acts;
    /// Serves the poll word, which may collect garbage and may exit.
    Poll = Acts;
    /// Moves the frame's base back to where a vararg function was called. No exit may follow.
    LeaveVarargFrame = Acts;
}

impl Op {
    pub fn is_commutative(self) -> bool {
        matches!(self, Op::Add | Op::Multiply | Op::And | Op::Or | Op::Xor | Op::Minimum | Op::Maximum)
    }
}

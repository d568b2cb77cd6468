//! The one table of the IR's operations. They are close to the machine: a Lua value is two IR values, its tag and its
//! payload.
//!
//! A row gives the class of the operands, the class of the result, and the effects. The comment above it starts with
//! the operands: `a` and `b` are integers, `x` and `y` floats, and `address` is as many words as the [`Address`] takes.

use gibbous_ffi::data::Truncation;
use gibbous_vm::call::ffi::BitOperation;
use gibbous_vm::semantics::Event;

use super::effects::vocabulary::{In, PARTIAL, PURE, changes, reads, writes};
use super::{Address, Callee, Class, Condition, Effects, ObjectId, ObjectKind, Region, Width};
use crate::runtime::Helper;

const WORD: Option<Class> = Some(Class::Word);
const FLOAT: Option<Class> = Some(Class::Float);
/// Operands of either class.
const ANY: Option<Class> = None;
/// No result.
const NOTHING: Option<Class> = None;

macro_rules! operations {
    ($(
        $(#[doc = $doc:literal])+
        $name:ident $(($($field:ident: $type:ty),*))?: $takes:expr => $gives:expr, $effects:expr;
    )*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Op { $($(#[doc = $doc])+ $name $(($($type),*))?),* }

        #[allow(unused_variables)]
        impl Op {
            /// The name of every operation.
            pub const NAMES: &[&str] = &[$(stringify!($name)),*];

            /// The class of the operands that are not part of an address, unless they may have either.
            pub fn operand_class(self) -> Option<Class> {
                match self { $(Op::$name $(($($field),*))? => $takes),* }
            }

            /// The class of the result, if there is one. Constants and phis are given theirs when they are made.
            pub fn result_class(self) -> Option<Class> {
                match self { $(Op::$name $(($($field),*))? => $gives),* }
            }

            #[inline(always)]
            pub fn effects(self) -> Effects {
                match self { $(Op::$name $(($($field),*))? => $effects),* }
            }
        }
    };
}

operations! {
    /// These bits. It is in no block.
    Constant(bits: u64): ANY => WORD, PURE;
    /// The bits of something in the VM, such as the address of an object. It is in no block.
    Object(kind: ObjectKind, id: ObjectId, bits: u64): ANY => WORD, PURE;
    /// A parameter of a block. One that is a tag lists the payloads that it describes, as if they were operands.
    Phi: ANY => WORD, PURE;
    /// Stands for an object that has not been allocated. Only frame states mention it.
    Virtual: ANY => WORD, PURE;
    /// `a, b`
    Add: WORD => WORD, PURE;
    /// `a, b`
    Subtract: WORD => WORD, PURE;
    /// `a, b`
    Multiply: WORD => WORD, PURE;
    /// `a, b`
    And: WORD => WORD, PURE;
    /// `a, b`
    Or: WORD => WORD, PURE;
    /// `a, b`
    Xor: WORD => WORD, PURE;
    /// `a, b`: Lua's `<<`, for any count.
    ShiftLeft: WORD => WORD, PURE;
    /// `a, b`: Lua's `//`, where `b` is not zero.
    FloorDivide: WORD => WORD, PARTIAL;
    /// `a, b`: Lua's `%`, where `b` is not zero.
    Modulo: WORD => WORD, PARTIAL;
    /// `a, b`
    Minimum: WORD => WORD, PURE;
    /// `a, b`
    Maximum: WORD => WORD, PURE;
    /// `a`: the signed number in so many of its low bits.
    SignExtend(bits: u8): WORD => WORD, PURE;
    /// `a, b`: one of the shifts or the byte swap of the `bit` module, whose result is signed.
    Narrow(operation: BitOperation): WORD => WORD, PURE;
    /// `a, b`: the same, with anything in the high half of the result.
    Partial(operation: BitOperation): WORD => WORD, PURE;
    /// `a, b`: the same on all 64 bits.
    Wide(operation: BitOperation): WORD => WORD, PURE;
    /// `x, y`
    FloatAdd: FLOAT => FLOAT, PURE;
    /// `x, y`
    FloatSubtract: FLOAT => FLOAT, PURE;
    /// `x, y`
    FloatMultiply: FLOAT => FLOAT, PURE;
    /// `x, y`
    FloatDivide: FLOAT => FLOAT, PURE;
    /// `x, y`: `x` if it is less than `y`, or else `y`.
    FloatMinimum: FLOAT => FLOAT, PURE;
    /// `x, y`: `x` if it is greater than `y`, or else `y`.
    FloatMaximum: FLOAT => FLOAT, PURE;
    /// `x`
    FloatNegate: FLOAT => FLOAT, PURE;
    /// `x`
    FloatAbsolute: FLOAT => FLOAT, PURE;
    /// `x`
    SquareRoot: FLOAT => FLOAT, PURE;
    /// `x`
    Floor: FLOAT => FLOAT, PURE;
    /// `x`
    Ceiling: FLOAT => FLOAT, PURE;
    /// `a`
    IntegerToFloat: WORD => FLOAT, PURE;
    /// `tag, x`: the number whose payload has the bits of `x`, as a float. Exits if the tag is not a number's.
    NumberToFloat: ANY => FLOAT, PURE.exiting();
    /// `x`: the integer equal to it. Exits if there is none.
    FloatToInteger: FLOAT => WORD, PURE.exiting();
    /// `x`: its integer part.
    Truncate(truncation: Truncation): FLOAT => WORD, PURE;
    /// `x`: the nearest C `float`, in the low half of the result. The other half means nothing.
    FloatToSingle: FLOAT => FLOAT, PURE;
    /// `x`: the value of the C `float` in its low half.
    SingleToFloat: FLOAT => FLOAT, PURE;
    /// `x`: its bits.
    FloatToBits: FLOAT => WORD, PURE;
    /// `a`: the float with these bits.
    BitsToFloat: WORD => FLOAT, PURE;
    /// `a, b`: 1 if the condition holds, or else 0.
    Compare(condition: Condition): Some(condition.class()) => WORD, PURE;
    /// `tag`: the name of its type.
    TypeName: WORD => WORD, PARTIAL;
    /// `byte`: the string of that one byte.
    Character: WORD => WORD, PURE;
    /// The address so many bytes from the outermost function's slot. It is good until the next call or poll.
    StackAddress(offset: i32): WORD => WORD, reads(In::RUNTIME);
    /// `address`
    Load(address: Address, width: Width, region: Region): WORD => Some(width.class()), reads(region.read());
    /// `address`: memory that never changes.
    LoadImmutable(address: Address, width: Width): WORD => Some(width.class()), PARTIAL;
    /// `address, value`
    Store(address: Address, width: Width, region: Region): Some(width.class()) => NOTHING, writes(region.written());
    /// `a, b`: exits unless the condition holds.
    Guard(condition: Condition): Some(condition.class()) => NOTHING, PURE.exiting();
    /// `a, b`: exits unless their product fits the integer form of a double, which `b` does. If so told, it also exits
    /// where floats would give negative zero.
    GuardProduct(checks_sign: bool): WORD => NOTHING, PURE.exiting();
    /// `address, b`: exits unless the condition holds between what is in memory and `b`.
    GuardMemory(address: Address, width: Width, condition: Condition, region: Region):
        WORD => NOTHING, reads(region.read()).exiting();
    /// `metatable`: exits if it is not null and has a handler for the event.
    GuardLacks(event: Event): WORD => NOTHING, reads(In::FIELDS | In::SHAPES).exiting();
    /// `table, key`: the slot of a short string in any table, or a nil slot.
    FindField: WORD => WORD, reads(In::SHAPES);
    /// `table, key, tag`: the slot of a short string, or of a key that is no string, in a dictionary, or a nil slot.
    FindEntry: WORD => WORD, reads(In::SHAPES | In::ENTRIES);
    /// `table, array, length`: notes, in the table's nominal reach, that `#` has found the length of its dense array.
    Measure: WORD => NOTHING, reads(In::LENGTHS).writing(In::REACH);
    /// `table, array, key`: raises the table's nominal reach to a key that has been used.
    Reach: WORD => NOTHING, reads(In::LENGTHS | In::REACH).writing(In::REACH);
    /// Uninitialized memory of this size. It neither fails nor collects.
    Allocate(size: u32): WORD => WORD, writes(In::SCRATCH);
    /// Spends this much of the collector's budget on allocations that were removed.
    Charge(bytes: u32): WORD => NOTHING, writes(In::RUNTIME);
    /// `index`: the same for 256 iterations of a loop at once, if the index is a multiple of 256.
    ChargeAt(bytes: u32): WORD => NOTHING, writes(In::RUNTIME);
    /// `object, tag, payload`: the write barrier.
    Barrier: WORD => NOTHING, reads(In::RUNTIME).writing(In::RUNTIME);
    /// `arguments`: a function of the runtime that neither calls Lua nor collects.
    Helper(helper: Helper): ANY => Some(helper.class()), helper.effects();
    /// Calls the function in this slot, counting so many nested calls while it runs. Gives the number of results.
    Call(callee: Callee, slot: u16, nesting: u8):
        if callee == Callee::Own { ANY } else { WORD } => WORD, changes(In::ALL).exiting();
    /// `function, arguments`: one of the graph's calls to C. Gives the result's first word, and leaves any second
    /// one in the VM.
    CallC(index: u32, class: Class): ANY => Some(class), changes(In::C_MEMORY | In::STACK);
    /// `inputs`: one of the graph's vector loops. Gives the index at which it has stopped, and leaves its reductions in the VM.
    Vectors(index: u32): ANY => WORD, changes(In::ELEMENTS | In::ARRAYS | In::REACH | In::C_MEMORY);
    /// `inputs`: one of the graph's look-aheads. Gives the address of what the inner loop is to start with.
    LookAhead(index: u32): ANY => WORD, changes(In::NONE);
    /// Serves the poll word, which may collect garbage and may exit. Another thread may have written to C memory
    /// since the last one, so no load of that moves out of a loop.
    Poll: WORD => NOTHING, changes(In::C_MEMORY).exiting();
    /// Moves the frame's base back to where a vararg function was called. No exit may follow.
    LeaveVarargFrame: WORD => NOTHING, changes(In::STACK);
}

impl Op {
    pub fn is_commutative(self) -> bool {
        matches!(self, Op::Add | Op::Multiply | Op::And | Op::Or | Op::Xor | Op::Minimum | Op::Maximum)
    }

    /// Where it loads or stores.
    pub fn address(self) -> Option<Address> {
        match self {
            Op::Load(address, ..)
            | Op::LoadImmutable(address, _)
            | Op::Store(address, ..)
            | Op::GuardMemory(address, ..) => Some(address),
            _ => None,
        }
    }
}

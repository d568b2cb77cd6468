//! The part of a state that belongs to the FFI. The VM knows no C type.

use gibbous_bytecode::Constant;
use gibbous_bytecode::number::Number;
use gibbous_bytecode::operation::BitOperator;

use crate::error::{Result, Throw};
use crate::heap::Gc;
use crate::object::CData;
use crate::state::Vm;
use crate::value::Value;

/// What libraries can ask about C data.
pub trait CTypes {
    /// What `tonumber` gives: a float, if the value is too large for the dialect's integers.
    fn to_number(&self, cdata: Gc<CData>) -> Option<Number>;

    /// The same, with such a value wrapped to the integer that has its bits. That may be no Lua value.
    fn to_wrapped_number(&self, cdata: Gc<CData>) -> Option<Number>;

    /// The bits of an `int64_t` or a `uint64_t`.
    fn to_long_integer(&self, cdata: Gc<CData>) -> Option<i64>;

    /// The first eight bytes of an object that has as many.
    fn first_word(&self, cdata: Gc<CData>) -> Option<u64>;

    /// The type that a box has for `void *`.
    fn void_pointer(&self) -> u32;

    /// Whether C gives a meaning to every integer index, as it does for an array or a pointer.
    fn has_elements(&self, cdata: Gc<CData>) -> bool;
}

type WideBitOperation = fn(&mut Vm, BitOperator, [Value; 2]) -> Result<Value>;

/// The FFI's `native/boundary.rs` says how calls into C use the first three fields.
#[derive(Default)]
pub struct FfiLink {
    pub landing: usize,
    pub errno: i32,
    pub was_called_back: bool,
    /// Whether C has the state itself, and so can call back with no callback.
    pub may_use_c_api: bool,
    /// Whether calls are counted in the statistics.
    pub counts_calls: bool,
    /// A bit operator on numbers and C data, with at least one of those.
    pub bit_operation: Option<WideBitOperation>,
    /// Makes the C data that a numeral such as `1LL` stands for.
    pub make_literal: Option<fn(&mut Vm, &Constant) -> Result<Value>>,
    /// Made by the first `require "ffi"`, or for the first such numeral. There is no C data before then.
    pub state: Option<Box<dyn CTypes>>,
}

impl Vm {
    /// Leaves an error for the driver, to which optimized code is about to depart.
    pub fn leave_error_pending(&mut self, throw: Throw) {
        self.step.pending = Err(throw);
    }
}

/// The functions of the `ffi` module whose meaning the JIT may know.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FfiFunction {
    New,
    Cast,
    TypeOf,
    SizeOf,
    AlignOf,
    OffsetOf,
    IsType,
    Errno,
    String,
    Copy,
    Fill,
}

/// The same for the `bit` module.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BitOperation {
    ToBit,
    Not,
    Swap,
    And,
    Or,
    Xor,
    ShiftLeft,
    ShiftRight,
    ShiftRightSigned,
    RotateLeft,
    RotateRight,
}

impl From<BitOperator> for BitOperation {
    fn from(op: BitOperator) -> Self {
        match op {
            BitOperator::Not => BitOperation::Not,
            BitOperator::And => BitOperation::And,
            BitOperator::Or => BitOperation::Or,
            BitOperator::Xor => BitOperation::Xor,
            BitOperator::ShiftLeft => BitOperation::ShiftLeft,
            BitOperator::ShiftRight => BitOperation::ShiftRight,
            BitOperator::ShiftRightSigned => BitOperation::ShiftRightSigned,
        }
    }
}

macro_rules! moving_bits {
    ($(#[doc = $doc:literal] $name:ident: $unsigned:ty, $signed:ty;)*) => {
        impl BitOperation {$(
            #[doc = $doc]
            #[inline]
            pub fn $name(self, value: i64, count: u32) -> i64 {
                let bits = value as $unsigned;
                (match self {
                    BitOperation::ShiftLeft => bits.wrapping_shl(count),
                    BitOperation::ShiftRight => bits.wrapping_shr(count),
                    BitOperation::ShiftRightSigned => (value as $signed).wrapping_shr(count) as $unsigned,
                    BitOperation::RotateLeft => bits.rotate_left(count),
                    BitOperation::RotateRight => bits.rotate_right(count),
                    _ => bits.swap_bytes(),
                }) as $signed as i64
            }
        )*}
    };
}

moving_bits! {
    /// A shift, a rotation or the byte swap of the low half, with a signed result.
    on_32_bits: u32, i32;
    /// The same of the whole.
    on_64_bits: u64, i64;
}

/// The methods of a `string.buffer` whose meaning the JIT may know.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BufferMethod {
    Put,
    PutFormatted,
    Get,
    ToString,
    Length,
    Reset,
    Skip,
    Set,
    PutCData,
    Reserve,
    Commit,
    Lend,
}

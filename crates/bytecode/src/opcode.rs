//! The one table that declares the instruction set. The verifier, the listing and the search for variable names all
//! read what an operand means from here.
//!
//! In the descriptions, `R` is the registers, `K` the constants, `U` the upvalues, and `RK[C]` is `K[C]` if the `k`
//! bit is set and `R[C]` otherwise.
//!
//! The dialects share it. The loops are described as they are where the variable is a copy. Where it is
//! [read-only](crate::dialect::Syntax::has_read_only_loop_variable) it takes the place of the index or the control
//! value, and whatever else the loop keeps lies below it.

use crate::Dialect;
use crate::number::ArithOp;

/// What one of an instruction's three operand positions holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Operand {
    Unused,
    /// A register that the instruction writes.
    Target,
    /// A register that the instruction reads.
    Register,
    /// The start of a range of registers that may be empty.
    Level,
    Upvalue,
    Constant,
    /// A constant that is a short string.
    FieldName,
    NumberConstant,
    IntegerConstant,
    RegisterOrConstant,
    /// A plain unsigned number.
    Count,
    /// A plain number stored with a bias of 127.
    Signed,
    CountBx,
    SignedBx,
    ConstantBx,
    ChildBx,
    /// One more than the index of a constant, or 0 for none.
    OptionalConstantBx,
    /// The `sJ` field.
    Jump,
    /// The `Ax` field.
    Extra,
}

macro_rules! opcodes {
    ($($(#[$description:meta])* $name:ident = $code:literal ($a:ident, $b:ident, $c:ident),)*) => {
        /// An operation. Other chunks than Lua 5.4's are renumbered as they are read and written.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[repr(u8)]
        pub enum OpCode {
            $($(#[$description])* $name = $code,)*
        }

        impl OpCode {
            /// Every opcode, in numeric order.
            pub const ALL: &[OpCode] = &[$(OpCode::$name),*];

            #[inline(always)]
            pub(crate) const fn from_raw(raw: u8) -> Option<OpCode> {
                match raw {
                    $($code => Some(OpCode::$name),)*
                    _ => None,
                }
            }

            pub(crate) const fn name(self) -> &'static str {
                match self {
                    $(OpCode::$name => stringify!($name),)*
                }
            }

            /// The meaning of the operands in positions A, B and C.
            #[inline]
            pub(crate) const fn operands(self) -> [Operand; 3] {
                match self {
                    $(OpCode::$name => [Operand::$a, Operand::$b, Operand::$c],)*
                }
            }
        }
    };
}

opcodes! {
    /// `R[A] = R[B]`
    Move = 0 (Target, Register, Unused),
    /// `R[A] = sBx`
    LoadI = 1 (Target, SignedBx, Unused),
    /// `R[A] = float(sBx)`
    LoadF = 2 (Target, SignedBx, Unused),
    /// `R[A] = K[Bx]`
    LoadK = 3 (Target, ConstantBx, Unused),
    /// `R[A] = K[Ax of the next instruction]`
    LoadKX = 4 (Target, Unused, Unused),
    /// `R[A] = false`
    LoadFalse = 5 (Target, Unused, Unused),
    /// `R[A] = false; skip the next instruction`
    LFalseSkip = 6 (Target, Unused, Unused),
    /// `R[A] = true`
    LoadTrue = 7 (Target, Unused, Unused),
    /// `R[A..=A+B] = nil`
    LoadNil = 8 (Target, Count, Unused),
    /// `R[A] = U[B]`
    GetUpval = 9 (Target, Upvalue, Unused),
    /// `U[B] = R[A]`
    SetUpval = 10 (Register, Upvalue, Unused),
    /// `R[A] = U[B][K[C]]`
    GetTabUp = 11 (Target, Upvalue, FieldName),
    /// `R[A] = R[B][R[C]]`
    GetTable = 12 (Target, Register, Register),
    /// `R[A] = R[B][C]`
    GetI = 13 (Target, Register, Count),
    /// `R[A] = R[B][K[C]]`
    GetField = 14 (Target, Register, FieldName),
    /// `U[A][K[B]] = RK[C]`
    SetTabUp = 15 (Upvalue, FieldName, RegisterOrConstant),
    /// `R[A][R[B]] = RK[C]`
    SetTable = 16 (Register, Register, RegisterOrConstant),
    /// `R[A][B] = RK[C]`
    SetI = 17 (Register, Count, RegisterOrConstant),
    /// `R[A][K[B]] = RK[C]`
    SetField = 18 (Register, FieldName, RegisterOrConstant),
    /// `R[A] = {} with room for 2^(B-1) fields and C items; if k, the next Ax extends C`
    NewTable = 19 (Target, Count, Count),
    /// `R[A+1] = R[B]; R[A] = R[B][RK[C]]`
    SelfOp = 20 (Target, Register, RegisterOrConstant),
    /// `R[A] = R[B] + sC`
    AddI = 21 (Target, Register, Signed),
    /// `R[A] = R[B] + K[C]`
    AddK = 22 (Target, Register, NumberConstant),
    /// `R[A] = R[B] - K[C]`
    SubK = 23 (Target, Register, NumberConstant),
    /// `R[A] = R[B] * K[C]`
    MulK = 24 (Target, Register, NumberConstant),
    /// `R[A] = R[B] % K[C]`
    ModK = 25 (Target, Register, NumberConstant),
    /// `R[A] = R[B] ^ K[C]`
    PowK = 26 (Target, Register, NumberConstant),
    /// `R[A] = R[B] / K[C]`
    DivK = 27 (Target, Register, NumberConstant),
    /// `R[A] = R[B] // K[C]`
    IDivK = 28 (Target, Register, NumberConstant),
    /// `R[A] = R[B] & K[C]`
    BAndK = 29 (Target, Register, IntegerConstant),
    /// `R[A] = R[B] | K[C]`
    BOrK = 30 (Target, Register, IntegerConstant),
    /// `R[A] = R[B] ~ K[C]`
    BXorK = 31 (Target, Register, IntegerConstant),
    /// `R[A] = R[B] >> sC`
    ShrI = 32 (Target, Register, Signed),
    /// `R[A] = sC << R[B]`
    ShlI = 33 (Target, Register, Signed),
    /// `R[A] = R[B] + R[C]`
    Add = 34 (Target, Register, Register),
    /// `R[A] = R[B] - R[C]`
    Sub = 35 (Target, Register, Register),
    /// `R[A] = R[B] * R[C]`
    Mul = 36 (Target, Register, Register),
    /// `R[A] = R[B] % R[C]`
    Mod = 37 (Target, Register, Register),
    /// `R[A] = R[B] ^ R[C]`
    Pow = 38 (Target, Register, Register),
    /// `R[A] = R[B] / R[C]`
    Div = 39 (Target, Register, Register),
    /// `R[A] = R[B] // R[C]`
    IDiv = 40 (Target, Register, Register),
    /// `R[A] = R[B] & R[C]`
    BAnd = 41 (Target, Register, Register),
    /// `R[A] = R[B] | R[C]`
    BOr = 42 (Target, Register, Register),
    /// `R[A] = R[B] ~ R[C]`
    BXor = 43 (Target, Register, Register),
    /// `R[A] = R[B] << R[C]`
    Shl = 44 (Target, Register, Register),
    /// `R[A] = R[B] >> R[C]`
    Shr = 45 (Target, Register, Register),
    /// `metamethod C of R[A] and R[B]; arithmetic that succeeds skips it`
    MmBin = 46 (Register, Register, Count),
    /// `metamethod C of R[A] and sB, swapped if k`
    MmBinI = 47 (Register, Signed, Count),
    /// `metamethod C of R[A] and K[B], swapped if k`
    MmBinK = 48 (Register, NumberConstant, Count),
    /// `R[A] = -R[B]`
    Unm = 49 (Target, Register, Unused),
    /// `R[A] = ~R[B]`
    BNot = 50 (Target, Register, Unused),
    /// `R[A] = not R[B]`
    Not = 51 (Target, Register, Unused),
    /// `R[A] = #R[B]`
    Len = 52 (Target, Register, Unused),
    /// `R[A] = concatenation of R[A..A+B]`
    Concat = 53 (Target, Count, Unused),
    /// `close the upvalues and variables in R[A..]`
    Close = 54 (Level, Unused, Unused),
    /// `mark R[A] as to be closed`
    Tbc = 55 (Register, Unused, Unused),
    /// `pc += sJ`
    Jmp = 56 (Jump, Unused, Unused),
    /// `take the next jump if (R[A] == R[B]) == k`
    Eq = 57 (Register, Register, Unused),
    /// `take the next jump if (R[A] < R[B]) == k`
    Lt = 58 (Register, Register, Unused),
    /// `take the next jump if (R[A] <= R[B]) == k`
    Le = 59 (Register, Register, Unused),
    /// `take the next jump if (R[A] == K[B]) == k`
    EqK = 60 (Register, Constant, Unused),
    /// `take the next jump if (R[A] == sB) == k; C is 1 if sB was written as a float`
    EqI = 61 (Register, Signed, Count),
    /// `take the next jump if (R[A] < sB) == k`
    LtI = 62 (Register, Signed, Count),
    /// `take the next jump if (R[A] <= sB) == k`
    LeI = 63 (Register, Signed, Count),
    /// `take the next jump if (R[A] > sB) == k`
    GtI = 64 (Register, Signed, Count),
    /// `take the next jump if (R[A] >= sB) == k`
    GeI = 65 (Register, Signed, Count),
    /// `take the next jump if truth(R[A]) == k`
    Test = 66 (Register, Unused, Unused),
    /// `if truth(R[B]) == k, R[A] = R[B] and take the next jump`
    TestSet = 67 (Target, Register, Unused),
    /// `R[A..A+C-1] = R[A](R[A+1..A+B]); a count of 0 means "up to the top"`
    Call = 68 (Target, Count, Count),
    /// `return R[A](R[A+1..A+B]); C and k as in Return`
    TailCall = 69 (Target, Count, Count),
    /// `return R[A..A+B-1]; close first if k; C is 1 + the parameter count if ... is in the stack`
    Return = 70 (Level, Count, Count),
    /// `return`
    Return0 = 71 (Level, Unused, Unused),
    /// `return R[A]`
    Return1 = 72 (Register, Unused, Unused),
    /// `step the loop in R[A..A+4]; pc -= Bx unless it is done`
    ForLoop = 73 (Target, CountBx, Unused),
    /// `start the loop in R[A..A+4]; pc += Bx + 1 if it is empty`
    ForPrep = 74 (Target, CountBx, Unused),
    /// `mark R[A+3] as to be closed; pc += Bx`
    TForPrep = 75 (Register, CountBx, Unused),
    /// `R[A+4..A+4+C] = R[A](R[A+1], R[A+2])`
    TForCall = 76 (Register, Unused, Count),
    /// `if R[A+4] ~= nil, R[A+2] = R[A+4] and pc -= Bx`
    TForLoop = 77 (Target, CountBx, Unused),
    /// `R[A][C + i] = R[A+i] for i in 1..=B; if k, the next Ax extends C`
    SetList = 78 (Register, Count, Count),
    /// `R[A] = closure of child Bx`
    Closure = 79 (Target, ChildBx, Unused),
    /// `R[A..A+C-1] = ...; if k, they come from the vararg table in R[B]`
    Vararg = 80 (Target, Unused, Count),
    /// `set the extra arguments aside, and fill any vararg parameter; A is the parameter count`
    VarargPrep = 81 (Level, Unused, Unused),
    /// `a wide operand of the instruction before`
    ExtraArg = 82 (Extra, Unused, Unused),
    /// `R[A] = R[B][R[C]], where R[B] is a vararg parameter whose table is never made`
    GetVarg = 83 (Target, Register, Register),
    /// `fail if R[A] ~= nil: the global K[Bx - 1] is already defined`
    ErrNNil = 84 (Register, OptionalConstantBx, Unused),
    /// `R[A] = ~R[B]`. This and the six after it are [the operators on 32 bits](crate::operation::BitOperator).
    BitNot = 85 (Target, Register, Unused),
    /// `R[A] = R[B] & RK[C]`
    BitAnd = 86 (Target, Register, RegisterOrConstant),
    /// `R[A] = R[B] | RK[C]`
    BitOr = 87 (Target, Register, RegisterOrConstant),
    /// `R[A] = R[B] ~ RK[C]`
    BitXor = 88 (Target, Register, RegisterOrConstant),
    /// `R[A] = R[B] << RK[C]`
    BitShl = 89 (Target, Register, RegisterOrConstant),
    /// `R[A] = R[B] >> RK[C]`
    BitShr = 90 (Target, Register, RegisterOrConstant),
    /// `R[A] = R[B] ~>> RK[C]`
    BitSar = 91 (Target, Register, RegisterOrConstant),
    /// `count`. No chunk has it: it is [put in](crate::probes) after loading.
    Probe = 92 (Extra, Unused, Unused),
}

impl OpCode {
    #[inline]
    pub fn exists_in(self, dialect: Dialect) -> bool {
        match self {
            OpCode::Probe => false,
            OpCode::GetVarg => dialect.syntax.has_vararg_parameter,
            OpCode::ErrNNil => dialect.syntax.has_global_declarations,
            OpCode::Tbc => dialect.syntax.has_attributes,
            OpCode::IDiv | OpCode::IDivK => dialect.syntax.has_floor_division,
            _ if self.is_bit_operator() => dialect.syntax.has_narrow_bit_operators,
            _ => !(dialect.syntax.has_narrow_bit_operators && self.arith_op().is_some_and(ArithOp::is_bitwise)),
        }
    }

    /// Whether this is one of [the operators on 32 bits](crate::operation::BitOperator).
    #[inline]
    pub fn is_bit_operator(self) -> bool {
        (OpCode::BitNot..=OpCode::BitSar).contains(&self)
    }

    /// Whether the instruction decides if the `Jmp` after it is taken.
    #[inline]
    pub fn is_test(self) -> bool {
        (OpCode::Eq..=OpCode::TestSet).contains(&self)
    }

    /// Whether this is one of the `MmBin` instructions, which follow binary arithmetic.
    #[inline]
    pub fn is_metamethod_fallback(self) -> bool {
        (OpCode::MmBin..=OpCode::MmBinK).contains(&self)
    }

    /// The operation that an arithmetic or bitwise instruction performs on numbers.
    #[inline]
    pub const fn arith_op(self) -> Option<ArithOp> {
        Some(match self {
            OpCode::Add | OpCode::AddK | OpCode::AddI => ArithOp::Add,
            OpCode::Sub | OpCode::SubK => ArithOp::Sub,
            OpCode::Mul | OpCode::MulK => ArithOp::Mul,
            OpCode::Mod | OpCode::ModK => ArithOp::Mod,
            OpCode::Pow | OpCode::PowK => ArithOp::Pow,
            OpCode::Div | OpCode::DivK => ArithOp::Div,
            OpCode::IDiv | OpCode::IDivK => ArithOp::IDiv,
            OpCode::BAnd | OpCode::BAndK => ArithOp::BAnd,
            OpCode::BOr | OpCode::BOrK => ArithOp::BOr,
            OpCode::BXor | OpCode::BXorK => ArithOp::BXor,
            OpCode::Shl | OpCode::ShlI => ArithOp::Shl,
            OpCode::Shr | OpCode::ShrI => ArithOp::Shr,
            OpCode::Unm => ArithOp::Unm,
            OpCode::BNot => ArithOp::BNot,
            _ => return None,
        })
    }
}

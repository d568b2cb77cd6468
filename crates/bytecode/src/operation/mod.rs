//! The internal instruction set: what an instruction does, whichever way its bytecode spells it.
//!
//! Bytecode is a storage format. It has five ways to load a constant, packs operands into bit fields, and gives jumps
//! as distances. [`Prototype::operation`](crate::Prototype::operation) turns each instruction into an [`Operation`]
//! with named operands, and everything that runs or inspects code reads that: the interpreter's sites are packed from
//! it, and the optimizer and the debugger match on it. So none of those knows the dialect, which needs new operations
//! only where it means something new.
//!
//! There is one operation for each instruction, so a [`Pc`] means the same in both.

mod bits;
mod decode;
mod fresh;
mod loops;

use std::ops::{Add, Sub};

pub use bits::BitOperator;
pub use loops::{LoopLayout, LoopRegisters};
use smallvec::{SmallVec, smallvec};

use crate::number::{ArithOp, Numbers};

/// The number of an instruction in its function.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Pc(pub usize);

impl Add<usize> for Pc {
    type Output = Pc;

    #[inline(always)]
    fn add(self, count: usize) -> Pc {
        Pc(self.0 + count)
    }
}

impl Sub<usize> for Pc {
    type Output = Pc;

    #[inline(always)]
    fn sub(self, count: usize) -> Pc {
        Pc(self.0 - count)
    }
}

/// A slot of a function's frame, counted from the frame's base.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Register(pub usize);

impl Add<usize> for Register {
    type Output = Register;

    #[inline(always)]
    fn add(self, count: usize) -> Register {
        Register(self.0 + count)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Literal {
    /// The function's constant with this index.
    Pooled(usize),
    Integer(i64),
    Float(f64),
    Boolean(bool),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operand {
    Register(Register),
    Literal(Literal),
}

/// Where an access by name finds its object. A global is a field of an upvalue.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Receiver {
    Register(Register),
    Upvalue(usize),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Test {
    Truth(Register),
    /// Tests `source`, and copies it to `target` if the jump is taken.
    TruthAndSet {
        target: Register,
        source: Register,
    },
    Equal(Register, Operand),
    Less(Operand, Operand),
    LessOrEqual(Operand, Operand),
}

/// How many values a list has. None stands for an *open* list, whose length is known only as it runs.
pub type Count = Option<usize>;

/// A `name` is the index of a constant that is a short string.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operation {
    Move {
        target: Register,
        source: Register,
    },
    Load {
        target: Register,
        value: Literal,
    },
    /// Also skips the next instruction.
    LoadFalseAndSkip {
        target: Register,
    },
    LoadNil {
        first: Register,
        count: usize,
    },
    GetUpvalue {
        target: Register,
        upvalue: usize,
    },
    SetUpvalue {
        upvalue: usize,
        source: Register,
    },
    GetField {
        target: Register,
        object: Receiver,
        name: usize,
    },
    SetField {
        object: Receiver,
        name: usize,
        value: Operand,
    },
    GetKeyed {
        target: Register,
        object: Register,
        key: Operand,
    },
    SetKeyed {
        object: Register,
        key: Operand,
        value: Operand,
    },
    /// Puts the method in `target`, and the object after it.
    GetMethod {
        target: Register,
        object: Register,
        key: Operand,
    },
    /// With room for `elements` and, unless `field_bits` is 0, for 2 to the power of one less than that many fields. A
    /// `Nothing` follows, and is skipped.
    NewTable {
        target: Register,
        elements: usize,
        field_bits: usize,
    },
    /// Stores the registers that follow `table` at the keys that follow `stored`.
    SetList {
        table: Register,
        count: Count,
        stored: usize,
        skips_next: bool,
    },
    /// An operator on two numbers. It skips the `Fallback` that follows it, unless they are not numbers or it fails.
    Arithmetic {
        op: ArithOp,
        numbers: Numbers,
        target: Register,
        left: Operand,
        right: Operand,
    },
    /// The operator before it as the source has it, for metamethods and errors. The two may differ: `x - 1` is done as
    /// `x + -1`, and `2 * x` as `x * 2`.
    Fallback {
        op: ArithOp,
        left: Operand,
        right: Operand,
    },
    Unary {
        op: ArithOp,
        numbers: Numbers,
        target: Register,
        source: Register,
    },
    /// An operator with one operand has it on both sides.
    Bits {
        op: BitOperator,
        target: Register,
        left: Register,
        right: Operand,
    },
    Not {
        target: Register,
        source: Register,
    },
    Length {
        target: Register,
        source: Register,
    },
    /// The result takes the place of the first operand.
    Concatenate {
        first: Register,
        count: usize,
    },
    /// Closes the upvalues and the variables from `level` up.
    Close {
        level: Register,
    },
    DeclareToClose {
        variable: Register,
    },
    Jump {
        target: Pc,
    },
    /// Goes on to the `Jump` that follows it if the outcome is `jumps_if`, and otherwise skips that.
    Test {
        test: Test,
        jumps_if: bool,
    },
    /// The arguments follow the function, and the results take its place.
    Call {
        function: Register,
        arguments: Count,
        results: Count,
    },
    /// `closes` says that the frame may have variables to close.
    TailCall {
        function: Register,
        arguments: Count,
        closes: bool,
    },
    Return {
        first: Register,
        count: Count,
        closes: bool,
    },
    PrepareNumericLoop {
        state: LoopRegisters,
        exit: Pc,
    },
    StepNumericLoop {
        state: LoopRegisters,
        body: Pc,
    },
    PrepareGenericLoop {
        state: LoopRegisters,
        call: Pc,
    },
    CallIterator {
        state: LoopRegisters,
        results: usize,
    },
    /// Follows `CallIterator`, and goes round again unless the first variable is nil.
    StepGenericLoop {
        state: LoopRegisters,
        body: Pc,
    },
    NewClosure {
        target: Register,
        child: usize,
    },
    Varargs {
        target: Register,
        count: Count,
    },
    /// `...` in a function whose vararg parameter is a table.
    VarargsFromTable {
        target: Register,
        count: Count,
        table: Register,
    },
    /// Indexes a vararg parameter whose table is never made. The key is `n` or a position among the extra arguments.
    GetVararg {
        target: Register,
        key: Register,
    },
    /// Starts a function that takes `...`.
    PrepareVarargs,
    /// The same where that is a parameter too, which gets a table of the extra arguments or else nil.
    PrepareVarargParameter {
        parameter: Register,
        makes_table: bool,
    },
    /// Fails unless a global that is being declared with a value is nil.
    CheckUndefined {
        value: Register,
        name: Option<usize>,
    },
    /// Adds one to a [counter](crate::probes). If that is for an outcome of a test, the jump after it is a part of that test.
    Probe {
        counter: usize,
        is_outcome: bool,
    },
    /// Stands where the bytecode has only more operands of the instruction before.
    Nothing,
}

impl Operation {
    /// What can run after this operation, which is at `pc`. Arithmetic counts as one with its fallback.
    #[inline(always)]
    pub fn successors(self, pc: Pc) -> SmallVec<[Pc; 2]> {
        use Operation::*;
        match self {
            Return { .. } => smallvec![],
            Jump { target } | PrepareGenericLoop { call: target, .. } => smallvec![target],
            PrepareNumericLoop { exit: other, .. }
            | StepNumericLoop { body: other, .. }
            | StepGenericLoop { body: other, .. } => smallvec![pc + 1, other],
            Test { .. } => smallvec![pc + 1, pc + 2],
            LoadFalseAndSkip { .. } | Arithmetic { .. } => smallvec![pc + 2],
            _ => smallvec![pc + 1],
        }
    }

    /// Whether it takes the open list that the operation before it has left.
    #[inline(always)]
    pub fn takes_open_list(self) -> bool {
        use Operation::*;
        matches!(
            self,
            Call { arguments: None, .. }
                | TailCall { arguments: None, .. }
                | Return { count: None, .. }
                | SetList { count: None, .. }
        )
    }
}

impl crate::Prototype {
    #[inline(always)]
    pub fn operation(&self, pc: Pc) -> Operation {
        decode::decode(self, pc)
    }

    #[inline(always)]
    pub fn operations(&self) -> impl DoubleEndedIterator<Item = (Pc, Operation)> {
        (0..self.code.len()).map(|pc| (Pc(pc), self.operation(Pc(pc))))
    }
}

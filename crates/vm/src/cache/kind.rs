//! What the interpreter dispatches on: an operation, specialized for the kinds of its operands.

use gibbous_bytecode::number::ArithOp;
use gibbous_bytecode::operation::{Literal, Operand, Operation, Receiver, Test};

/// Each is the [`Operation`] of the same name, or one form of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum SiteKind {
    Move,
    Load,
    LoadFalseAndSkip,
    LoadNil,
    GetUpvalue,
    SetUpvalue,
    GetUpvalueField,
    GetField,
    GetKeyed,
    /// `GetKeyed` with a constant integer.
    GetElement,
    GetMethod,
    SetUpvalueField,
    SetField,
    SetKeyed,
    SetElement,
    NewTable,
    AddConstant,
    SubConstant,
    MulConstant,
    ModConstant,
    PowConstant,
    DivConstant,
    IDivConstant,
    BAndConstant,
    BOrConstant,
    BXorConstant,
    ShrConstant,
    /// A constant shifted by a register.
    ConstantShl,
    Add,
    Sub,
    Mul,
    Mod,
    Pow,
    Div,
    IDiv,
    BAnd,
    BOr,
    BXor,
    Shl,
    Shr,
    Fallback,
    FallbackConstant,
    Unm,
    BNot,
    Not,
    Length,
    Concatenate,
    Close,
    DeclareToClose,
    Jump,
    Equal,
    EqualConstant,
    /// Unlike a constant, which may be a long string, a number is always quick to compare.
    EqualNumber,
    Less,
    LessOrEqual,
    LessThanNumber,
    AtMostNumber,
    GreaterThanNumber,
    AtLeastNumber,
    Test,
    TestAndSet,
    Call,
    TailCall,
    Return,
    ReturnNothing,
    ReturnOne,
    PrepareNumericLoop,
    StepNumericLoop,
    PrepareGenericLoop,
    CallIterator,
    StepGenericLoop,
    /// The same five for a loop whose variable is in place.
    PrepareNumericLoopInPlace,
    StepNumericLoopInPlace,
    PrepareGenericLoopInPlace,
    CallIteratorInPlace,
    StepGenericLoopInPlace,
    SetList,
    NewClosure,
    Varargs,
    VarargsFromTable,
    GetVararg,
    PrepareVarargs,
    PrepareVarargParameter,
    CheckUndefined,
    Nothing,
    /// Has taken the place of another kind, so that a debugger is called first.
    Trap,
    /// The site after a [window](super::Sites).
    Undecoded,
}

impl SiteKind {
    #[inline(always)]
    pub(crate) fn of(operation: Operation) -> SiteKind {
        use SiteKind::*;
        match operation {
            Operation::GetField { object: Receiver::Upvalue(_), .. } => GetUpvalueField,
            Operation::SetField { object: Receiver::Upvalue(_), .. } => SetUpvalueField,
            Operation::GetKeyed { key: Operand::Literal(_), .. } => GetElement,
            Operation::SetKeyed { key: Operand::Literal(_), .. } => SetElement,
            Operation::Arithmetic { op, left, right, .. } => SiteKind::of_arithmetic(op, left, right),
            Operation::Fallback { left: Operand::Register(_), right: Operand::Register(_), .. } => Fallback,
            Operation::Fallback { .. } => FallbackConstant,
            Operation::Unary { op: ArithOp::Unm, .. } => Unm,
            Operation::Unary { .. } => BNot,
            Operation::Test { test, .. } => SiteKind::of_test(test),
            Operation::Return { count: Some(0), closes: false, .. } => ReturnNothing,
            Operation::Return { count: Some(1), closes: false, .. } => ReturnOne,
            Operation::PrepareNumericLoop { state, .. } if state.is_in_place() => PrepareNumericLoopInPlace,
            Operation::StepNumericLoop { state, .. } if state.is_in_place() => StepNumericLoopInPlace,
            Operation::PrepareGenericLoop { state, .. } if state.is_in_place() => PrepareGenericLoopInPlace,
            Operation::CallIterator { state, .. } if state.is_in_place() => CallIteratorInPlace,
            Operation::StepGenericLoop { state, .. } if state.is_in_place() => StepGenericLoopInPlace,
            Operation::Move { .. } => Move,
            Operation::Load { .. } => Load,
            Operation::LoadFalseAndSkip { .. } => LoadFalseAndSkip,
            Operation::LoadNil { .. } => LoadNil,
            Operation::GetUpvalue { .. } => GetUpvalue,
            Operation::SetUpvalue { .. } => SetUpvalue,
            Operation::GetField { .. } => GetField,
            Operation::SetField { .. } => SetField,
            Operation::GetKeyed { .. } => GetKeyed,
            Operation::SetKeyed { .. } => SetKeyed,
            Operation::GetMethod { .. } => GetMethod,
            Operation::NewTable { .. } => NewTable,
            Operation::SetList { .. } => SetList,
            Operation::Not { .. } => Not,
            Operation::Length { .. } => Length,
            Operation::Concatenate { .. } => Concatenate,
            Operation::Close { .. } => Close,
            Operation::DeclareToClose { .. } => DeclareToClose,
            Operation::Jump { .. } => Jump,
            Operation::Call { .. } => Call,
            Operation::TailCall { .. } => TailCall,
            Operation::Return { .. } => Return,
            Operation::PrepareNumericLoop { .. } => PrepareNumericLoop,
            Operation::StepNumericLoop { .. } => StepNumericLoop,
            Operation::PrepareGenericLoop { .. } => PrepareGenericLoop,
            Operation::CallIterator { .. } => CallIterator,
            Operation::StepGenericLoop { .. } => StepGenericLoop,
            Operation::NewClosure { .. } => NewClosure,
            Operation::Varargs { .. } => Varargs,
            Operation::VarargsFromTable { .. } => VarargsFromTable,
            Operation::GetVararg { .. } => GetVararg,
            Operation::PrepareVarargParameter { .. } => PrepareVarargParameter,
            Operation::CheckUndefined { .. } => CheckUndefined,
            Operation::PrepareVarargs => PrepareVarargs,
            Operation::Nothing => Nothing,
        }
    }

    #[inline(always)]
    fn of_arithmetic(op: ArithOp, left: Operand, right: Operand) -> SiteKind {
        use SiteKind::*;
        let (of_registers, with_constant) = match op {
            ArithOp::Add => (Add, AddConstant),
            ArithOp::Sub => (Sub, SubConstant),
            ArithOp::Mul => (Mul, MulConstant),
            ArithOp::Mod => (Mod, ModConstant),
            ArithOp::Pow => (Pow, PowConstant),
            ArithOp::Div => (Div, DivConstant),
            ArithOp::IDiv => (IDiv, IDivConstant),
            ArithOp::BAnd => (BAnd, BAndConstant),
            ArithOp::BOr => (BOr, BOrConstant),
            ArithOp::BXor => (BXor, BXorConstant),
            ArithOp::Shl => (Shl, ConstantShl),
            ArithOp::Shr => (Shr, ShrConstant),
            ArithOp::Unm | ArithOp::BNot => unreachable!("these have one operand"),
        };
        debug_assert!(
            !matches!(if op == ArithOp::Shl { right } else { left }, Operand::Literal(_)),
            "no kind has this form"
        );
        if let (Operand::Register(_), Operand::Register(_)) = (left, right) { of_registers } else { with_constant }
    }

    #[inline(always)]
    fn of_test(test: Test) -> SiteKind {
        match test {
            Test::Truth(_) => SiteKind::Test,
            Test::TruthAndSet { .. } => SiteKind::TestAndSet,
            Test::Equal(_, Operand::Register(_)) => SiteKind::Equal,
            Test::Equal(_, Operand::Literal(Literal::Pooled(_))) => SiteKind::EqualConstant,
            Test::Equal(..) => SiteKind::EqualNumber,
            Test::Less(Operand::Literal(_), _) => SiteKind::GreaterThanNumber,
            Test::Less(_, Operand::Literal(_)) => SiteKind::LessThanNumber,
            Test::Less(..) => SiteKind::Less,
            Test::LessOrEqual(Operand::Literal(_), _) => SiteKind::AtLeastNumber,
            Test::LessOrEqual(_, Operand::Literal(_)) => SiteKind::AtMostNumber,
            Test::LessOrEqual(..) => SiteKind::LessOrEqual,
        }
    }
}

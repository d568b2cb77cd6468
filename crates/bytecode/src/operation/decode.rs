//! Decodes any dialect's bytecode, once it has been verified.

use super::{
    BitOperator, Literal, LoopLayout, LoopRegisters, Operand, Operation, Pc, Receiver, Register, Test as Tested,
};
use crate::number::ArithOp;
use crate::{OpCode, Prototype};

/// It is always inlined, so that a caller who asks only what kind of operation this is pays for no more.
#[inline(always)]
pub fn decode(function: &Prototype, pc: Pc) -> Operation {
    use OpCode::*;
    let code = &function.code;
    let instruction = code[pc.0];
    let (opcode, b, c, k) = (instruction.opcode(), instruction.b(), instruction.c(), instruction.k());
    let a = Register(instruction.a());
    let register = |index| Operand::Register(Register(index));
    let pooled = |index| Operand::Literal(Literal::Pooled(index));
    let integer = |value: i32| Operand::Literal(Literal::Integer(value.into()));
    let c_or_constant = if k { pooled(c) } else { register(c) };
    // A comparison's C says that its number was written as a float.
    let number =
        || if c == 0 { integer(instruction.sb()) } else { Operand::Literal(Literal::Float(instruction.sb().into())) };
    let extra = || code.get(pc.0 + 1).map_or(0, |next| next.ax());
    let table_b = || instruction.table_operands(function.dialect).0;
    let jump = |distance: isize| Pc((pc.0 + 1).wrapping_add_signed(distance));
    let bx = instruction.bx() as isize;
    let state = |end| loop_registers(function, a, end);

    let load = |value| Operation::Load { target: a, value };
    let test = |test| Operation::Test { test, jumps_if: k };
    let op = || opcode.arith_op().unwrap_or(ArithOp::Add);
    let arithmetic =
        |left, right| Operation::Arithmetic { op: op(), numbers: function.dialect.numbers, target: a, left, right };
    let fallback = |other, is_swapped: bool| {
        let (left, right) = if is_swapped { (other, register(a.0)) } else { (register(a.0), other) };
        Operation::Fallback { op: ArithOp::from_event(c).unwrap_or(ArithOp::Add), left, right }
    };
    match opcode {
        Move => Operation::Move { target: a, source: Register(b) },
        LoadI => load(Literal::Integer(instruction.sbx().into())),
        LoadF => load(Literal::Float(instruction.sbx().into())),
        LoadK => load(Literal::Pooled(instruction.bx())),
        LoadKX => load(Literal::Pooled(extra())),
        LoadFalse => load(Literal::Boolean(false)),
        LoadTrue => load(Literal::Boolean(true)),
        LFalseSkip => Operation::LoadFalseAndSkip { target: a },
        LoadNil => Operation::LoadNil { first: a, count: b + 1 },
        GetUpval => Operation::GetUpvalue { target: a, upvalue: b },
        SetUpval => Operation::SetUpvalue { upvalue: b, source: a },
        GetTabUp => Operation::GetField { target: a, object: Receiver::Upvalue(b), name: c },
        GetField => Operation::GetField { target: a, object: Receiver::Register(Register(b)), name: c },
        GetTable => Operation::GetKeyed { target: a, object: Register(b), key: register(c) },
        GetI => Operation::GetKeyed { target: a, object: Register(b), key: integer(c as i32) },
        SetTabUp => Operation::SetField { object: Receiver::Upvalue(a.0), name: b, value: c_or_constant },
        SetField => Operation::SetField { object: Receiver::Register(a), name: b, value: c_or_constant },
        SetTable => Operation::SetKeyed { object: a, key: register(b), value: c_or_constant },
        SetI => Operation::SetKeyed { object: a, key: integer(b as i32), value: c_or_constant },
        SelfOp => Operation::GetMethod { target: a, object: Register(b), key: c_or_constant },
        NewTable => Operation::NewTable { target: a, elements: function.table_items(pc.0), field_bits: table_b() },
        SetList => Operation::SetList {
            table: a,
            count: Some(table_b()).filter(|&count| count != 0),
            stored: function.table_items(pc.0),
            skips_next: k,
        },
        AddI | ShrI => arithmetic(register(b), integer(instruction.sc())),
        ShlI => arithmetic(integer(instruction.sc()), register(b)),
        AddK | SubK | MulK | ModK | PowK | DivK | IDivK | BAndK | BOrK | BXorK => arithmetic(register(b), pooled(c)),
        Add | Sub | Mul | Mod | Pow | Div | IDiv | BAnd | BOr | BXor | Shl | Shr => {
            arithmetic(register(b), register(c))
        }
        MmBin => fallback(register(b), false),
        MmBinI => fallback(integer(instruction.sb()), k),
        MmBinK => fallback(pooled(b), k),
        Unm | BNot => Operation::Unary { op: op(), numbers: function.dialect.numbers, target: a, source: Register(b) },
        BitNot => Operation::Bits { op: BitOperator::Not, target: a, left: Register(b), right: register(b) },
        BitAnd | BitOr | BitXor | BitShl | BitShr | BitSar => {
            Operation::Bits { op: BitOperator::of(opcode), target: a, left: Register(b), right: c_or_constant }
        }
        Not => Operation::Not { target: a, source: Register(b) },
        Len => Operation::Length { target: a, source: Register(b) },
        Concat => Operation::Concatenate { first: a, count: b },
        Close => Operation::Close { level: a },
        Tbc => Operation::DeclareToClose { variable: a },
        Jmp => Operation::Jump { target: jump(instruction.sj() as isize) },
        Eq => test(Tested::Equal(a, register(b))),
        EqK => test(Tested::Equal(a, pooled(b))),
        EqI => test(Tested::Equal(a, number())),
        Lt => test(Tested::Less(register(a.0), register(b))),
        LtI => test(Tested::Less(register(a.0), number())),
        GtI => test(Tested::Less(number(), register(a.0))),
        Le => test(Tested::LessOrEqual(register(a.0), register(b))),
        LeI => test(Tested::LessOrEqual(register(a.0), number())),
        GeI => test(Tested::LessOrEqual(number(), register(a.0))),
        Test => test(Tested::Truth(a)),
        TestSet => test(Tested::TruthAndSet { target: a, source: Register(b) }),
        Call => Operation::Call { function: a, arguments: b.checked_sub(1), results: c.checked_sub(1) },
        TailCall => Operation::TailCall { function: a, arguments: b.checked_sub(1), closes: k },
        Return => Operation::Return { first: a, count: b.checked_sub(1), closes: k },
        Return0 => Operation::Return { first: a, count: Some(0), closes: false },
        Return1 => Operation::Return { first: a, count: Some(1), closes: false },
        ForPrep => Operation::PrepareNumericLoop { state: state(pc.0 + 1 + instruction.bx()), exit: jump(bx + 1) },
        ForLoop => Operation::StepNumericLoop { state: state(pc.0), body: jump(-bx) },
        TForPrep => Operation::PrepareGenericLoop { state: state(pc.0 + 1 + instruction.bx()), call: jump(bx) },
        TForCall => Operation::CallIterator { state: state(pc.0), results: c },
        TForLoop => Operation::StepGenericLoop { state: state(pc.0 - 1), body: jump(-bx) },
        Closure => Operation::NewClosure { target: a, child: instruction.bx() },
        Vararg if function.has_vararg_table => {
            Operation::VarargsFromTable { target: a, count: c.checked_sub(1), table: Register(b) }
        }
        Vararg => Operation::Varargs { target: a, count: c.checked_sub(1) },
        GetVarg => Operation::GetVararg { target: a, key: Register(c) },
        VarargPrep if function.vararg_parameter().is_some() => {
            Operation::PrepareVarargParameter { parameter: a, makes_table: function.has_vararg_table }
        }
        VarargPrep => Operation::PrepareVarargs,
        ErrNNil => Operation::CheckUndefined { value: a, name: instruction.bx().checked_sub(1) },
        Probe => Operation::Probe { counter: instruction.ax() / 2, is_outcome: instruction.ax() % 2 == 1 },
        ExtraArg => Operation::Nothing,
    }
}

/// `end` is the instruction that follows the loop's body.
#[inline]
fn loop_registers(function: &Prototype, first: Register, end: usize) -> LoopRegisters {
    if !function.dialect.syntax.has_read_only_loop_variable {
        return LoopRegisters { first, layout: LoopLayout::Copied };
    }
    let in_place = LoopRegisters { first, layout: LoopLayout::InPlace };
    let variable =
        if function.code[end].opcode() == OpCode::ForLoop { in_place.variable() } else { in_place.results() };
    let is_exposed = function.may_capture_loop_variable(end, variable.0);
    if is_exposed { LoopRegisters { first, layout: LoopLayout::Exposed } } else { in_place }
}

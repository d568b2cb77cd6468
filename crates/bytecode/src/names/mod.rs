//! Recovers from bytecode how the program spelled a value, for "attempt to call a nil value (field 'x')" and for
//! `debug.getinfo`'s `name`. The answer is a best effort, but it is the same effort as the dialect's own implementation
//! makes: PUC Lua's here, and LuaJIT's in `nearest`.

mod nearest;

use crate::number::ArithOp;
use crate::{Instruction, OpCode, Operand, Prototype, until_zero};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct VariableName<'a> {
    /// "local", "global", "field", "upvalue", "constant", "method", "metamethod" or "for iterator".
    pub kind: &'static str,
    pub name: &'a [u8],
}

impl<'a> VariableName<'a> {
    /// Messages treat names as C strings, so a name ends at its first zero byte.
    fn new(kind: &'static str, name: &'a [u8]) -> Self {
        Self { kind, name: until_zero(name) }
    }
}

const UNKNOWN: &[u8] = b"?";

/// Where the value in a register came from, once copies are followed.
enum Origin<'a> {
    Local(&'a [u8]),
    Upvalue(&'a [u8]),
    Constant(&'a [u8]),
    Instruction(usize),
}

fn takes_nearest_write(prototype: &Prototype) -> bool {
    prototype.dialect.reporting.names_by_nearest_write
}

/// What the value in `register` is called just before the instruction at `pc` runs.
pub fn register_name(prototype: &Prototype, pc: usize, register: usize) -> Option<VariableName<'_>> {
    if takes_nearest_write(prototype) {
        return nearest::register_name(prototype, pc, register);
    }
    match origin(prototype, pc, register)? {
        Origin::Local(name) => Some(VariableName::new("local", name)),
        Origin::Upvalue(name) => Some(VariableName::new("upvalue", name)),
        Origin::Constant(name) => Some(VariableName::new("constant", name)),
        Origin::Instruction(pc) => indexed_name(prototype, pc),
    }
}

/// What the program calls an operand of the instruction at `pc`.
pub fn operand_name(prototype: &Prototype, mut pc: usize, operand: usize) -> Option<VariableName<'_>> {
    if prototype.code[pc].opcode().arith_op().is_some() && prototype.code[pc + 1].opcode().is_metamethod_fallback() {
        pc += 1;
    }
    let instruction = prototype.code[pc];
    let upvalue = |index: usize| Some(VariableName { kind: "upvalue", name: upvalue_name(prototype, index) });
    let register = match instruction.opcode() {
        OpCode::GetTabUp => return upvalue(instruction.b()),
        OpCode::SetTabUp => return upvalue(instruction.a()),
        OpCode::GetTable
        | OpCode::GetI
        | OpCode::GetField
        | OpCode::SelfOp
        | OpCode::Unm
        | OpCode::BNot
        | OpCode::Len => instruction.b(),
        OpCode::SetTable | OpCode::SetI | OpCode::SetField => instruction.a(),
        OpCode::MmBin => [instruction.a(), instruction.b()][operand],
        OpCode::MmBinI | OpCode::MmBinK if operand == usize::from(instruction.k()) => instruction.a(),
        OpCode::Concat => instruction.a() + operand,
        opcode if opcode.is_bit_operator() => [instruction.b(), instruction.c()][operand],
        _ => return None,
    };
    register_name(prototype, pc, register)
}

/// What the function that the instruction at `pc` calls is called.
pub fn called_function_name(prototype: &Prototype, pc: usize) -> Option<VariableName<'_>> {
    let instruction = prototype.code.get(pc)?;
    let event = match instruction.opcode() {
        OpCode::Call | OpCode::TailCall => return register_name(prototype, pc, instruction.a()),
        OpCode::TForCall if takes_nearest_write(prototype) => return register_name(prototype, pc, instruction.a()),
        OpCode::TForCall => return Some(VariableName::new("for iterator", b"for iterator")),
        OpCode::SelfOp | OpCode::GetTabUp | OpCode::GetTable | OpCode::GetI | OpCode::GetField => "index",
        OpCode::SetTabUp | OpCode::SetTable | OpCode::SetI | OpCode::SetField => "newindex",
        OpCode::MmBin | OpCode::MmBinI | OpCode::MmBinK => ArithOp::from_event(instruction.c())?.name(),
        OpCode::Unm => "unm",
        OpCode::BNot => "bnot",
        OpCode::Len => "len",
        OpCode::Concat => "concat",
        OpCode::Eq => "eq",
        OpCode::Lt | OpCode::LtI | OpCode::GtI => "lt",
        OpCode::Le | OpCode::LeI | OpCode::GeI => "le",
        OpCode::Close | OpCode::Return => "close",
        _ => return None,
    };
    let event = if takes_nearest_write(prototype) { nearest::with_underscores(event)? } else { event };
    Some(VariableName::new("metamethod", event.as_bytes()))
}

/// The name of what the indexing instruction at `pc` loads.
fn indexed_name(prototype: &Prototype, pc: usize) -> Option<VariableName<'_>> {
    let instruction = prototype.code[pc];
    let constant_key = || prototype.string_constant(instruction.c()).unwrap_or(UNKNOWN);
    let register_key = || match origin(prototype, pc, instruction.c()) {
        Some(Origin::Constant(key)) => key,
        _ => UNKNOWN,
    };
    let kind_in =
        |table: &[u8]| if table == prototype.dialect.environment_name().as_bytes() { "global" } else { "field" };
    let kind_in_register = || match origin(prototype, pc, instruction.b()) {
        Some(Origin::Local(table) | Origin::Upvalue(table)) => kind_in(table),
        _ => "field",
    };
    Some(match instruction.opcode() {
        OpCode::GetTabUp => VariableName::new(kind_in(upvalue_name(prototype, instruction.b())), constant_key()),
        OpCode::GetTable => VariableName::new(kind_in_register(), register_key()),
        OpCode::GetField => VariableName::new(kind_in_register(), constant_key()),
        OpCode::GetI => VariableName::new("field", b"integer index"),
        OpCode::SelfOp => VariableName::new("method", if instruction.k() { constant_key() } else { register_key() }),
        _ => return None,
    })
}

fn origin(prototype: &Prototype, mut pc: usize, mut register: usize) -> Option<Origin<'_>> {
    loop {
        if let Some(name) = prototype.local_name(register + 1, pc) {
            return Some(Origin::Local(name));
        }
        pc = last_write(&prototype.code, pc, register)?;
        let instruction = prototype.code[pc];
        return match instruction.opcode() {
            OpCode::Move if instruction.b() < instruction.a() => {
                register = instruction.b();
                continue;
            }
            OpCode::GetUpval => Some(Origin::Upvalue(upvalue_name(prototype, instruction.b()))),
            OpCode::LoadK => prototype.string_constant(instruction.bx()).map(Origin::Constant),
            OpCode::LoadKX => prototype.string_constant(prototype.code.get(pc + 1)?.ax()).map(Origin::Constant),
            _ => Some(Origin::Instruction(pc)),
        };
    }
}

/// The last instruction before `pc` that writes `register`, unless a jump may have passed over it.
fn last_write(code: &[Instruction], pc: usize, register: usize) -> Option<usize> {
    // A fallback runs when the arithmetic before it has written nothing.
    let end = if code.get(pc)?.opcode().is_metamethod_fallback() { pc.checked_sub(1)? } else { pc };
    let write = code[..end].iter().rposition(|&instruction| writes(instruction, register))?;
    let is_conditional = code[..write].iter().enumerate().any(|(pc, instruction)| {
        let target = pc as i64 + 1 + i64::from(instruction.sj());
        instruction.opcode() == OpCode::Jmp && (write as i64) < target && target <= end as i64
    });
    (!is_conditional).then_some(write)
}

fn writes(instruction: Instruction, register: usize) -> bool {
    let a = instruction.a();
    match instruction.opcode() {
        OpCode::LoadNil => (a..=a + instruction.b()).contains(&register),
        OpCode::TForCall => register >= a + 2,
        OpCode::Call | OpCode::TailCall => register >= a,
        opcode => opcode.operands()[0] == Operand::Target && register == a,
    }
}

fn upvalue_name(prototype: &Prototype, index: usize) -> &[u8] {
    prototype.upvalue_name(index).unwrap_or(if takes_nearest_write(prototype) { b"" } else { UNKNOWN })
}

//! Names as LuaJIT finds them: from the nearest instruction above that writes the register, whether or not it ran. So in
//! `(a or b).c` the culprit is always `b`. Only variables and keys that are constant strings give names.

use super::{VariableName, upvalue_name};
use crate::{Instruction, MAX_SHORT_STRING_LENGTH, OpCode, Operand, Prototype};

pub fn register_name(prototype: &Prototype, mut pc: usize, mut register: usize) -> Option<VariableName<'_>> {
    // A fallback runs when the arithmetic before it has written nothing.
    pc = pc.checked_sub(prototype.code.get(pc)?.opcode().is_metamethod_fallback().into())?;
    loop {
        if let Some(name) = prototype.local_name(register + 1, pc) {
            return Some(VariableName::new("local", name));
        }
        pc = prototype.code[..pc].iter().rposition(|&instruction| writes(instruction, register))?;
        let instruction = prototype.code[pc];
        let named = |kind, key: usize| Some(VariableName::new(kind, prototype.string_constant(key)?));
        return match instruction.opcode() {
            OpCode::Move | OpCode::SelfOp if instruction.opcode() == OpCode::Move || register != instruction.a() => {
                register = instruction.b();
                continue;
            }
            OpCode::GetUpval => Some(VariableName::new("upvalue", upvalue_name(prototype, instruction.b()))),
            OpCode::GetTabUp if instruction.b() == 0 => named("global", instruction.c()),
            OpCode::GetTabUp | OpCode::GetField => named("field", instruction.c()),
            OpCode::SelfOp if instruction.k() => named("method", instruction.c()),
            OpCode::SelfOp | OpCode::GetTable => {
                let (kind, key) = loaded_key(prototype, pc)?;
                named(kind, key)
            }
            _ => None,
        };
    }
}

/// The kind and the constant of a key that was too long or too far to be an operand, and so was loaded just before `pc`.
fn loaded_key(prototype: &Prototype, pc: usize) -> Option<(&'static str, usize)> {
    let (access, load) = (prototype.code[pc], prototype.code[pc.checked_sub(1)?]);
    if load.opcode() != OpCode::LoadK || load.a() != access.c() || prototype.local_name(load.a() + 1, pc).is_some() {
        return None;
    }
    if load.bx() <= u8::MAX.into() && prototype.string_constant(load.bx())?.len() <= MAX_SHORT_STRING_LENGTH {
        return None;
    }
    let environment = Instruction::from_abc(OpCode::GetUpval, access.b() as u8, 0, 0);
    if pc >= 2 && prototype.code[pc - 2] == environment {
        return Some(("global", load.bx()));
    }
    // LuaJIT has room in an operand for 256 strings, and keeps its numbers apart from them.
    let earlier_strings = prototype.constants[..load.bx()].iter().filter(|constant| constant.as_string().is_some());
    let kind = if access.opcode() == OpCode::SelfOp { "method" } else { "field" };
    (earlier_strings.count() <= u8::MAX.into()).then_some((kind, load.bx()))
}

fn writes(instruction: Instruction, register: usize) -> bool {
    use OpCode::*;
    let a = instruction.a();
    match instruction.opcode() {
        LoadNil => (a..=a + instruction.b()).contains(&register),
        SelfOp => (a..=a + 1).contains(&register),
        Call | TailCall | Vararg | ForPrep | ForLoop => register >= a,
        TForCall | TForLoop => register >= a + 3,
        opcode => opcode.operands()[0] == Operand::Target && register == a,
    }
}

pub fn with_underscores(event: &str) -> Option<&'static str> {
    const EVENTS: &str = "__index __newindex __add __sub __mul __div __mod __pow __unm __len __concat __eq __lt __le";
    EVENTS.split(' ').find(|name| name[2..] == *event)
}

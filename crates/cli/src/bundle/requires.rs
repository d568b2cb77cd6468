//! Finding the calls of `require` in bytecode, and as much of each name as is written there.

use gibbous_bytecode::Prototype;
use gibbous_bytecode::names::register_name;
use gibbous_bytecode::operation::{Literal, Operation, Pc, Register};

pub enum Name {
    Whole(String),
    /// As in `require("plugins." .. name)`. It may be empty.
    Starting(String),
}

pub struct Requirement {
    pub name: Name,
    /// It is written `pcall(require, name)`, so the program can do without it.
    pub is_optional: bool,
    pub line: u32,
}

fn is_called(function: &Prototype, pc: Pc, register: Register, name: &str) -> bool {
    register_name(function, pc.0, register.0).is_some_and(|variable| variable.name == name.as_bytes())
}

/// The string in a register just before an instruction, if that is always one constant.
fn constant_in(function: &Prototype, pc: Pc, register: Register) -> Option<String> {
    let load = |operation| match operation {
        Operation::Load { target, value: Literal::Pooled(index) } if target == register => {
            function.string_constant(index)
        }
        _ => None,
    };
    let named = || {
        register_name(function, pc.0, register.0)
            .filter(|variable| variable.kind == "constant")
            .map(|variable| variable.name)
    };
    // In `require(fast and "a" or "b")` a jump goes round the last load.
    let is_only_way = pc.0 < 2 || !matches!(function.operation(pc - 2), Operation::Jump { .. });
    let last = pc.0.checked_sub(1).filter(|_| is_only_way).and_then(|before| load(function.operation(Pc(before))));
    last.or_else(|| named().filter(|_| is_only_way)).map(|name| String::from_utf8_lossy(name).into())
}

/// What the first piece of the concatenation at `pc` is. Its other pieces are made in higher registers.
fn first_piece(function: &Prototype, pc: Pc, first: Register) -> Option<String> {
    let writes = |operation| match operation {
        Operation::Load { target, .. }
        | Operation::Move { target, .. }
        | Operation::GetUpvalue { target, .. }
        | Operation::GetField { target, .. }
        | Operation::GetKeyed { target, .. }
        | Operation::Call { function: target, .. } => target <= first,
        _ => false,
    };
    constant_in(function, Pc((0..pc.0).rfind(|&earlier| writes(function.operation(Pc(earlier))))? + 1), first)
}

fn name_in(function: &Prototype, call: Pc, argument: Register) -> Name {
    match function.operation(call - 1) {
        Operation::Concatenate { first, .. } if first == argument => {
            Name::Starting(first_piece(function, call - 1, first).unwrap_or_default())
        }
        _ => constant_in(function, call, argument).map_or(Name::Starting(String::new()), Name::Whole),
    }
}

/// Those of a function and of all the functions in it.
pub fn requirements(function: &Prototype) -> Vec<Requirement> {
    let mut found = Vec::from_iter(function.children.iter().flat_map(|child| requirements(child)));
    // Finding a variable's name takes a pass over the code, and most functions have no such name.
    let mut names = (function.constants.iter().filter_map(|constant| constant.as_string()))
        .chain(function.locals.iter().map(|local| &*local.name))
        .chain(function.upvalues.iter().filter_map(|upvalue| upvalue.name.as_deref()));
    if !names.any(|name| name == b"require") {
        return found;
    }
    for (pc, operation) in function.operations().skip(1) {
        let (Operation::Call { function: callee, arguments, .. }
        | Operation::TailCall { function: callee, arguments, .. }) = operation
        else {
            continue;
        };
        let is_optional = arguments == Some(2)
            && is_called(function, pc, callee + 1, "require")
            && is_called(function, pc, callee, "pcall");
        if is_optional || matches!(arguments, None | Some(1)) && is_called(function, pc, callee, "require") {
            let name = name_in(function, pc, callee + 1 + usize::from(is_optional));
            found.push(Requirement { name, is_optional, line: function.line_at(pc.0).unwrap_or(0) });
        }
    }
    found
}

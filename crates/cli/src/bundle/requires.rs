//! Finding the calls of `require` in bytecode, and as much of each name as is written there.

use gibbous_bytecode::Prototype;
use gibbous_bytecode::names::register_name;
use gibbous_bytecode::operation::{Literal, Operation, Pc, Receiver, Register};

pub enum Name {
    Whole(String),
    /// As in `require("plugins." .. name)`. It may be empty.
    Starting(String),
    /// `require` itself is given another name or is passed on, so its calls cannot be found.
    Hidden,
    /// No module's, but that of a file for `dofile` or `loadfile`.
    File(String),
}

pub struct Requirement {
    pub name: Name,
    /// It is written `pcall(require, name)`, so the program can do without it.
    pub is_optional: bool,
    pub line: u32,
}

fn name_of(function: &Prototype, pc: Pc, register: Register) -> &[u8] {
    register_name(function, pc.0, register.0).map_or(b"", |variable| variable.name)
}

/// The last instruction before `pc` that has written an argument, or a piece of a concatenation. Those that come after it are made
/// in higher registers.
fn writer(function: &Prototype, pc: Pc, register: Register) -> Option<Pc> {
    use Operation::*;
    let writes = |operation| match operation {
        Load { target, .. } | Move { target, .. } | GetUpvalue { target, .. } | Varargs { target, .. } => {
            target <= register
        }
        GetField { target, .. } | GetKeyed { target, .. } | Call { function: target, .. } => target <= register,
        Concatenate { first, .. } => first <= register,
        _ => false,
    };
    (0..pc.0).map(Pc).rfind(|&earlier| writes(function.operation(earlier)))
}

/// As much as is known of the string in such a register.
fn name_in(function: &Prototype, pc: Pc, register: Register) -> Name {
    let known = || {
        let pc = writer(function, pc, register)?;
        // In `require(fast and "a" or "b")` a jump goes round the last load.
        if pc.0 > 0 && matches!(function.operation(pc - 1), Operation::Jump { target } if target > pc) {
            return None;
        }
        match function.operation(pc) {
            Operation::Load { target, value: Literal::Pooled(index) } if target == register => {
                Some(Name::Whole(String::from_utf8_lossy(function.string_constant(index)?).into()))
            }
            Operation::Concatenate { first, .. } if first == register => match name_in(function, pc, register) {
                Name::Whole(start) => Some(Name::Starting(start)),
                other => Some(other),
            },
            _ => None,
        }
    };
    known().unwrap_or(Name::Starting(String::new()))
}

/// The register of the function that an instruction calls.
fn callee(operation: Operation) -> Option<Register> {
    match operation {
        Operation::Call { function, .. } | Operation::TailCall { function, .. } => Some(function),
        _ => None,
    }
}

/// What the call at `pc` asks for, and whether it is protected.
fn asked_by_call(function: &Prototype, pc: Pc, called: Register) -> Option<(Name, bool)> {
    let protects_require = || name_of(function, pc, called + 1) == b"require";
    match name_of(function, pc, called) {
        b"require" => Some((name_in(function, pc, called + 1), false)),
        b"pcall" if protects_require() => Some((name_in(function, pc, called + 2), true)),
        b"xpcall" if protects_require() => Some((name_in(function, pc, called + 3), true)),
        b"dofile" | b"loadfile" => match name_in(function, pc, called + 1) {
            Name::Whole(file) => Some((Name::File(file), false)),
            _ => None,
        },
        _ => None,
    }
}

/// Whether the `require` that `pc` has read into a register is called there, or keeps its name.
fn is_followed(function: &Prototype, pc: Pc, register: Register) -> bool {
    let mut calls = function.operations().skip(pc.0).filter_map(|(pc, operation)| Some((pc, callee(operation)?)));
    let is_called = |(call, called): (Pc, Register)| {
        writer(function, call, register) == Some(pc)
            && register <= called + 1
            && asked_by_call(function, call, called).is_some()
    };
    let mut later_locals = function.locals.iter().filter(|local| local.start_pc as usize > pc.0);
    let first_scope =
        later_locals.next().and_then(|local| function.local_name(register.0 + 1, local.start_pc as usize));
    calls.find(|call| call.1 <= register).is_some_and(is_called) || first_scope == Some(b"require")
}

/// Those of a function and of all the functions in it.
pub fn requirements(function: &Prototype) -> Vec<Requirement> {
    let mut found = Vec::from_iter(function.children.iter().flat_map(|child| requirements(child)));
    // Finding a variable's name takes a pass over the code, and most functions have no such name.
    let mut names = (function.constants.iter().filter_map(|constant| constant.as_string()))
        .chain(function.locals.iter().map(|local| &*local.name))
        .chain(function.upvalues.iter().filter_map(|upvalue| upvalue.name.as_deref()));
    if !names.any(|name| matches!(name, b"require" | b"dofile" | b"loadfile")) {
        return found;
    }
    for (pc, operation) in function.operations() {
        let asked = match operation {
            Operation::GetField { target, object: Receiver::Upvalue(_), name }
                if function.string_constant(name) == Some(b"require") =>
            {
                (!is_followed(function, pc, target)).then_some((Name::Hidden, false))
            }
            _ => callee(operation).and_then(|called| asked_by_call(function, pc, called)),
        };
        found.extend(asked.map(|(name, is_optional)| Requirement {
            name,
            is_optional,
            line: function.line_at(pc.0).unwrap_or(0),
        }));
    }
    found
}

//! Names functions for what their definitions assign them to. Unlike the name that a caller uses, that is the same in
//! every stack, and a function that is tail-called or passed to `pcall` has it too.

use crate::{OpCode, Prototype};
use std::collections::HashMap;
use std::sync::{Arc, Weak};

/// The names of the functions that are still alive. A function's parent may have gone, so they are learned beforehand.
#[derive(Default)]
pub struct Definitions {
    names: HashMap<*const Prototype, (Weak<Prototype>, Vec<u8>)>,
    /// How many names there were when those of dead functions were last dropped.
    live: usize,
}

impl Definitions {
    /// Learns the names of all functions within one.
    pub fn learn(&mut self, function: &Prototype) {
        self.learn_children(function);
        function.children.iter().for_each(|child| self.learn(child));
    }

    /// The same for only those that it makes itself.
    pub fn learn_children(&mut self, function: &Prototype) {
        if self.names.len() > 2 * self.live {
            self.names.retain(|_, (function, _)| function.strong_count() > 0);
            self.live = self.names.len();
        }
        for (pc, instruction) in function.code.iter().enumerate() {
            if instruction.opcode() == OpCode::Closure
                && let Some(name) = assigned_name(function, pc)
            {
                let child = &function.children[instruction.bx()];
                self.names.insert(Arc::as_ptr(child), (Arc::downgrade(child), name));
            }
        }
    }

    pub fn name(&self, function: &Prototype) -> Option<&[u8]> {
        self.names.get(&std::ptr::from_ref(function)).map(|(_, name)| &name[..])
    }
}

/// What the closure made at `pc` is stored in.
fn assigned_name(function: &Prototype, pc: usize) -> Option<Vec<u8>> {
    let later = || function.code[pc + 1..].iter().filter(|instruction| instruction.opcode() != OpCode::Probe);
    // `global function` first loads the global, and checks that it is nil.
    let is_declared = later().nth(1).is_some_and(|check| check.opcode() == OpCode::ErrNNil);
    let (register, next) = (function.code[pc].a(), *later().nth(if is_declared { 2 } else { 0 })?);
    if let Some(local) = function.local_name(register + 1, pc + 1) {
        return Some(local.into());
    }
    let is_stored = !next.k() && next.c() == register;
    match next.opcode() {
        OpCode::Move if next.b() == register => function.local_name(next.a() + 1, pc + 1).map(Vec::from),
        OpCode::SetUpval if next.a() == register => function.upvalue_name(next.b()).map(Vec::from),
        OpCode::SetTabUp | OpCode::SetField if is_stored => {
            let table = match next.opcode() {
                OpCode::SetTabUp => function.upvalue_name(next.a()),
                _ => table_name(function, pc, next.a()),
            };
            let key = function.string_constant(next.b())?;
            let child = &function.children[function.code[pc].bx()];
            let is_method = child.parameter_count > 0 && child.local_name(1, 0) == Some(b"self");
            Some(match table.filter(|table| *table != function.dialect.environment_name().as_bytes()) {
                Some(table) => [table, if is_method { b":" } else { b"." }, key].concat(),
                None => key.into(),
            })
        }
        _ => None,
    }
}

/// The name of the table in `register`, if it is a local or the instruction before `pc` has loaded it.
fn table_name(function: &Prototype, pc: usize, register: usize) -> Option<&[u8]> {
    if let Some(local) = function.local_name(register + 1, pc) {
        return Some(local);
    }
    let load = Some(function.code[pc.checked_sub(1)?]).filter(|load| load.a() == register)?;
    match load.opcode() {
        OpCode::GetTabUp | OpCode::GetField => function.string_constant(load.c()),
        OpCode::GetUpval => function.upvalue_name(load.b()),
        _ => None,
    }
}

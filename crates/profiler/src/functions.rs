//! The Lua functions that reports mention, and their names.
//!
//! A function is named for what its definition assigns it to. Unlike the name that a caller uses, that is the same
//! in every stack.

use std::sync::{Arc, Weak};

use foldhash::HashMap;
use gibbous_bytecode::{OpCode, Prototype};
use gibbous_vm::observation::{Function, Position};

use crate::source::{Quoter, file_of, printable};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FunctionId(u32);

/// An instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Spot {
    pub function: FunctionId,
    pub pc: u32,
}

#[derive(Default)]
pub struct Functions {
    /// Those that have an id are kept. The others may go, and their names with them.
    kept: Vec<Function>,
    ids: HashMap<*const Prototype, FunctionId>,
    names: HashMap<*const Prototype, (Weak<Prototype>, String)>,
    /// How many names there were when those of dead functions were last dropped.
    live_names: usize,
    quoter: Quoter,
}

impl std::ops::Index<FunctionId> for Functions {
    type Output = Prototype;

    fn index(&self, id: FunctionId) -> &Prototype {
        &self.kept[id.0 as usize]
    }
}

impl Functions {
    pub fn name_all_in(&mut self, function: &Function) {
        if self.names.len() > 2 * self.live_names {
            self.names.retain(|_, (function, _)| function.strong_count() > 0);
            self.live_names = self.names.len();
        }
        for (pc, instruction) in function.code.iter().enumerate() {
            if instruction.opcode() == OpCode::Closure
                && let Some(name) = assigned_name(function, pc)
            {
                let child = &function.children[instruction.bx()];
                self.names.insert(Arc::as_ptr(child), (Arc::downgrade(child), name));
            }
        }
        function.children.iter().for_each(|child| self.name_all_in(child));
    }

    pub fn id(&mut self, function: &Function) -> FunctionId {
        *self.ids.entry(Arc::as_ptr(function)).or_insert_with(|| {
            self.kept.push(function.clone());
            FunctionId(self.kept.len() as u32 - 1)
        })
    }

    pub fn known_id(&self, function: &Function) -> Option<FunctionId> {
        self.ids.get(&Arc::as_ptr(function)).copied()
    }

    pub fn locate(&mut self, position: &Position) -> Spot {
        Spot { function: self.id(&position.function), pc: position.pc as u32 }
    }

    pub fn name(&self, id: FunctionId) -> &str {
        match self.names.get(&std::ptr::from_ref(&self[id])) {
            Some((_, name)) => name,
            None if self[id].line_defined == 0 => "main chunk",
            None => "anonymous",
        }
    }

    /// The name, and where the function is defined.
    pub fn label(&self, id: FunctionId) -> String {
        format!("{} ({})", self.name(id), self.place(id, self[id].line_defined))
    }

    /// The line of an instruction. In a stripped chunk, it is that of the function.
    pub fn line(&self, spot: Spot) -> u32 {
        self[spot.function].line_at(spot.pc as usize).unwrap_or(self[spot.function].line_defined)
    }

    /// `file:line`, or just the file for line 0.
    pub fn place(&self, id: FunctionId, line: u32) -> String {
        if line == 0 { file_of(&self[id]) } else { format!("{}:{line}", file_of(&self[id])) }
    }

    pub fn quote(&self, id: FunctionId, line: u32) -> Option<String> {
        self.quoter.quote(&self[id], line)
    }
}

pub fn constant_name(function: &Prototype, index: usize) -> Option<String> {
    function.constants.get(index)?.as_string().map(printable)
}

pub fn upvalue_name(function: &Prototype, index: usize) -> Option<String> {
    function.upvalues.get(index)?.name.as_deref().map(printable)
}

/// What the closure made at `pc` is stored in.
fn assigned_name(function: &Prototype, pc: usize) -> Option<String> {
    let (register, next) = (function.code[pc].a(), *function.code.get(pc + 1)?);
    if let Some(local) = function.local_name(register + 1, pc + 1) {
        return Some(printable(local));
    }
    let is_stored = !next.k() && next.c() == register;
    match next.opcode() {
        OpCode::Move if next.b() == register => function.local_name(next.a() + 1, pc + 1).map(printable),
        OpCode::SetUpval if next.a() == register => upvalue_name(function, next.b()),
        OpCode::SetTabUp | OpCode::SetField if is_stored => {
            let table = match next.opcode() {
                OpCode::SetTabUp => upvalue_name(function, next.a()),
                _ => table_name(function, pc, next.a()),
            };
            let key = constant_name(function, next.b())?;
            let child = &function.children[function.code[pc].bx()];
            let is_method = child.parameter_count > 0 && child.local_name(1, 0) == Some(b"self");
            Some(match table.filter(|table| table != "_ENV") {
                Some(table) => format!("{table}{}{key}", if is_method { ':' } else { '.' }),
                None => key,
            })
        }
        _ => None,
    }
}

/// The name of the table in `register`, if it is a local or the instruction before `pc` has loaded it.
fn table_name(function: &Prototype, pc: usize, register: usize) -> Option<String> {
    if let Some(local) = function.local_name(register + 1, pc) {
        return Some(printable(local));
    }
    let load = Some(function.code[pc.checked_sub(1)?]).filter(|load| load.a() == register)?;
    match load.opcode() {
        OpCode::GetTabUp | OpCode::GetField => constant_name(function, load.c()),
        OpCode::GetUpval => upvalue_name(function, load.b()),
        _ => None,
    }
}

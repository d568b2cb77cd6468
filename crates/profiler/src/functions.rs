//! The Lua functions that reports mention, and their names.

use std::sync::Arc;

use foldhash::HashMap;
use gibbous_bytecode::{Definitions, Prototype};
use gibbous_vm::observation::{Function, Position};

use crate::source::{Quoter, file_of, name_defined_in, printable};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FunctionId(u32);

/// An instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Spot {
    pub function: FunctionId,
    pub pc: u32,
}

pub struct Functions {
    /// Those that have an id are kept. The others may go, and their names with them.
    kept: Vec<Function>,
    ids: HashMap<*const Prototype, FunctionId>,
    names: Definitions,
    quoter: Quoter,
}

impl std::ops::Index<FunctionId> for Functions {
    type Output = Prototype;

    fn index(&self, id: FunctionId) -> &Prototype {
        &self.kept[id.0 as usize]
    }
}

impl Functions {
    pub fn new(quoter: Quoter) -> Functions {
        Functions { kept: Vec::new(), ids: HashMap::default(), names: Definitions::default(), quoter }
    }

    pub fn name_all_in(&mut self, function: &Function) {
        self.names.learn(function);
    }

    /// The same for only those that it makes itself.
    pub fn name_those_in(&mut self, function: &Function) {
        self.names.learn_children(function);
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

    pub fn name(&self, id: FunctionId) -> String {
        match self.names.name(&self[id]) {
            Some(name) => printable(name),
            None if self[id].line_defined == 0 => "main chunk".into(),
            // The function that made it may have been collected before a tool started.
            None => {
                let line = self.quote(id, self[id].line_defined);
                line.as_deref().and_then(name_defined_in).unwrap_or("anonymous").into()
            }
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

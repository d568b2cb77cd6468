//! Which value is in each register.

use std::ops::Index;

use super::{Register, RegisterSet};
use crate::ir::ValueId;

#[derive(Clone, Copy)]
pub struct RegisterFile {
    values: [ValueId; Register::COUNT],
    occupied: RegisterSet,
}

impl RegisterFile {
    pub const EMPTY: RegisterFile =
        RegisterFile { values: [ValueId::NONE; Register::COUNT], occupied: RegisterSet::EMPTY };

    pub fn occupied(&self) -> RegisterSet {
        self.occupied
    }

    pub fn is_free(&self, register: Register) -> bool {
        !self.occupied.contains(register)
    }

    pub fn find(&self, value: ValueId) -> Option<Register> {
        self.occupied.iter().find(|&register| self[register] == value)
    }

    pub fn assign(&mut self, register: Register, value: ValueId) {
        self.values[register.index()] = value;
        self.occupied.insert(register);
    }

    pub fn release(&mut self, register: Register) {
        self.values[register.index()] = ValueId::NONE;
        self.occupied.remove(register);
    }
}

/// A free register has [`ValueId::NONE`].
impl Index<Register> for RegisterFile {
    type Output = ValueId;

    fn index(&self, register: Register) -> &ValueId {
        &self.values[register.index()]
    }
}

//! Blocks, and the `Close` that leaving one needs when its variables are captured or to be closed.

use super::{Function, Generator, Register};
use crate::error::Result;
use crate::symbols::Symbol;
use gibbous_bytecode::OpCode;

/// How many of a function's locals are in scope. A named literal, or a declared global, is a variable without a register.
#[derive(Clone, Copy, Default)]
pub struct Level {
    pub variables: u16,
    pub registers: Register,
}

#[derive(Clone, Copy)]
pub struct Block {
    /// The locals outside the block.
    pub level: Level,
    pub first_label: usize,
    pub first_goto: usize,
    /// Whether `break` leaves it.
    pub is_loop: bool,
    /// Whether one of the block's own variables is captured or to be closed.
    pub must_close: bool,
    /// Whether a to-be-closed variable is in scope, which rules out tail calls.
    has_variable_to_close: bool,
}

impl Function {
    pub(super) fn block(&self) -> Block {
        *self.blocks.last().expect("a function's body is a block")
    }

    pub(super) fn note_captured(&mut self, register: Register) {
        self.must_close = true;
        if let Some(owner) = self.blocks.iter_mut().rfind(|block| block.level.registers <= register) {
            owner.must_close = true;
        }
    }
}

impl Generator {
    pub fn enter_block(&mut self) {
        self.enter(false);
    }

    pub fn enter_loop(&mut self) {
        self.enter(true);
    }

    fn enter(&mut self, is_loop: bool) {
        let has_variable_to_close = self.has_variable_to_close();
        self.function.blocks.push(Block {
            level: self.function.level,
            first_label: self.labels.visible_count(),
            first_goto: self.labels.next_goto(),
            is_loop,
            must_close: false,
            has_variable_to_close,
        });
    }

    pub fn leave_block(&mut self) -> Result {
        let block = self.function.block();
        let is_outermost = self.function.blocks.len() == 1;
        // Returning closes the outermost block.
        let must_close = block.must_close && !is_outermost;
        if self.dialect.compilation.ends_scope_before_closing {
            // A hook on the line of the `Close` sees none of the block's variables. A loop's own block never has one.
            self.settle_gotos(&block)?;
            self.remove_variables(block.level);
            if must_close {
                self.close_from(block.level);
            }
        } else if self.dialect.compilation.settles_gotos_late {
            if must_close {
                self.close_from(block.level);
            }
            self.settle_gotos(&block)?;
            self.remove_variables(block.level);
        } else {
            self.remove_variables(block.level);
            let is_closed = block.is_loop && self.define_label(Symbol::BREAK, 0, block.level)?;
            if must_close && !is_closed {
                self.close_from(block.level);
            }
        }
        self.release_temporaries();
        self.function.blocks.pop();
        self.labels.leave(&block);
        if is_outermost { self.check_gotos_resolved(&block) } else { Ok(()) }
    }

    pub(super) fn close_from(&mut self, level: Level) {
        self.emit(OpCode::Close, level.registers, 0, 0);
    }

    pub(super) fn has_variable_to_close(&self) -> bool {
        self.function.blocks.last().is_some_and(|block| block.has_variable_to_close)
    }

    pub(super) fn note_variable_to_close(&mut self) {
        self.function.must_close = true;
        if let Some(block) = self.function.blocks.last_mut() {
            block.must_close = true;
            block.has_variable_to_close = true;
        }
    }
}

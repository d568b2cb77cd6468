//! Labels, `goto` and `break`, which is a `goto` to a label at the end of the loop.
//!
//! A jump back goes to a label that is visible, and is finished at once. A jump forward waits, moving outward as
//! blocks end, until a label of its name appears in the block that it has reached. Both are found by name, through
//! chains of the entries that share one, so that many labels do not make compilation quadratic.
//!
//! In a dialect that settles gotos late, every jump waits until the block of its label ends. Only then is it known
//! whether any variable that it leaves is captured, so a spare `Close` follows it, and the two change places if one is.

use super::scopes::{Block, Level};
use super::{Generator, JumpList, Pc};
use crate::error::{Error, Result};
use crate::symbols::{Symbol, SymbolMap};
use gibbous_bytecode::dialect::Wording;
use gibbous_bytecode::{Instruction, OpCode};

const CONTINUE: &[u8] = b"(continue)";

struct Label {
    name: Symbol,
    line: u32,
    pc: Pc,
    level: Level,
    /// A label of the same name in an enclosing function.
    hidden: Option<u32>,
}

struct Goto {
    name: Symbol,
    line: u32,
    jumps: JumpList,
    level: Level,
    /// Whether it leaves the scope of a variable that must be closed.
    must_close: bool,
    earlier_namesake: Option<u32>,
}

#[derive(Default)]
pub struct Labels {
    visible: Vec<Label>,
    latest_label: SymbolMap,
    /// In source order; `None` once resolved.
    gotos: Vec<Option<Goto>>,
    latest_goto: SymbolMap,
    waiting_count: usize,
}

impl Labels {
    pub fn visible_count(&self) -> usize {
        self.visible.len()
    }

    pub fn bytes_held(&self) -> usize {
        self.gotos.capacity() * size_of::<Option<Goto>>() + self.visible.capacity() * size_of::<Label>()
    }

    pub fn next_goto(&self) -> usize {
        self.gotos.len()
    }

    /// Hides a block's labels and hands its waiting gotos to the block outside.
    pub fn leave(&mut self, block: &Block) {
        for label in self.visible.drain(block.first_label..).rev() {
            *self.latest_label.slot(label.name) = label.hidden;
        }
        for goto in self.gotos[block.first_goto..].iter_mut().flatten() {
            goto.must_close |= block.must_close && goto.level.registers > block.level.registers;
            goto.level = block.level;
        }
    }

    /// Removes the latest goto to `name`, if it is inside `block`.
    fn take_goto(&mut self, name: Symbol, block: &Block) -> Option<Goto> {
        let index = self.latest_goto.get(name).filter(|&index| index as usize >= block.first_goto)?;
        let goto = self.gotos[index as usize].take()?;
        *self.latest_goto.slot(name) = goto.earlier_namesake;
        self.waiting_count -= 1;
        Some(goto)
    }
}

impl Generator {
    /// Otherwise a stray `break` is found at the end of its function, as a jump with no label.
    pub fn check_break(&self) -> Result {
        if self.dialect.compilation.checks_break_at_once
            && !self.function.blocks.iter().rev().any(|block| block.is_loop)
        {
            return Err(Error::syntax("break outside loop"));
        }
        Ok(())
    }

    pub fn goto(&mut self, name: Symbol, line: u32) -> Result {
        if self.dialect.compilation.settles_gotos_late {
            let jump = self.jump();
            // The second operand marks it as one that is never reached.
            self.emit(OpCode::Close, 0, 1, 0);
            return self.await_label(name, line, jump);
        }
        let Some(&Label { pc, level, .. }) = self.visible_label(name) else {
            let jump = self.jump();
            return self.await_label(name, line, jump);
        };
        if self.function.level.registers > level.registers {
            self.close_from(level);
        }
        let jump = self.jump();
        self.resolve(jump, pc)
    }

    /// Makes `jumps` go to a label that is still to come.
    pub fn await_label(&mut self, name: Symbol, line: u32, jumps: JumpList) -> Result {
        self.check_declarations(self.labels.waiting_count, "labels/gotos")?;
        let labels = &mut self.labels;
        labels.waiting_count += 1;
        let earlier_namesake = labels.latest_goto.slot(name).replace(labels.gotos.len() as u32);
        labels.gotos.push(Some(Goto {
            name,
            line,
            jumps,
            level: self.function.level,
            must_close: false,
            earlier_namesake,
        }));
        Ok(())
    }

    /// A label that ends its block is outside the scope of the block's locals, so a jump may pass over them.
    pub fn label(&mut self, name: Symbol, line: u32, ends_block: bool) -> Result {
        if self.dialect.syntax.lets_labels_shadow {
            let first_label = self.function.block().first_label;
            if let Some(other) = self.labels.latest_label.get(name).filter(|&other| other as usize >= first_label) {
                // Of labels in a row, the last is added first.
                let line = line.max(self.labels.visible[other as usize].line);
                return Err(Error::about("duplicate label", self.symbols.text(name)).on_line(line));
            }
        } else if let Some(earlier) = self.visible_label(name) {
            let name = self.symbols.name(name);
            return Err(Error::semantic(format!("label '{name}' already defined on line {}", earlier.line)));
        }
        let level = if ends_block { self.function.block().level } else { self.function.level };
        if self.dialect.compilation.settles_gotos_late {
            self.add_label(name, line, level).map(drop)
        } else {
            self.define_label(name, line, level).map(drop)
        }
    }

    /// The label that `continue` goes to. No program can spell it.
    pub fn continue_label(&mut self) -> Symbol {
        self.symbols.intern(CONTINUE)
    }

    /// Makes any `continue` of the current block go to `target`, or else to here.
    pub fn end_iteration(&mut self, target: Option<Pc>) -> Result {
        if !self.dialect.syntax.has_extensions || self.labels.waiting_count == 0 {
            return Ok(());
        }
        let name = self.continue_label();
        if self.labels.gotos[self.function.block().first_goto..].iter().flatten().any(|goto| goto.name == name) {
            let here = self.add_label(name, 0, self.function.level)?;
            self.labels.visible.last_mut().expect("it was just added").pc = target.unwrap_or(here);
        }
        Ok(())
    }

    fn add_label(&mut self, name: Symbol, line: u32, level: Level) -> Result<Pc> {
        self.check_declarations(self.labels.visible.len(), "labels/gotos")?;
        let pc = self.jump_target();
        let hidden = self.labels.latest_label.slot(name).replace(self.labels.visible.len() as u32);
        self.labels.visible.push(Label { name, line, pc, level, hidden });
        Ok(pc)
    }

    /// Adds a label, and aims the jumps that wait for it. Returns whether it starts with a `Close`.
    pub(super) fn define_label(&mut self, name: Symbol, line: u32, level: Level) -> Result<bool> {
        let (pc, block) = (self.add_label(name, line, level)?, self.function.block());
        let (mut must_close, mut first_offender, mut kept) = (false, None, self.function.level);
        while let Some(goto) = self.labels.take_goto(name, &block) {
            must_close |= goto.must_close;
            if goto.must_close && goto.level.registers < kept.registers {
                kept = goto.level;
            }
            self.resolve(goto.jumps, pc)?;
            if goto.level.variables < level.variables {
                first_offender = Some(goto);
            }
        }
        if let Some(goto) = first_offender {
            return Err(self.scope_error(&goto, "local "));
        }
        if must_close {
            // In `do do local a <close> = x goto out end local b ::out:: end`, the jump leaves `a` in the register that
            // `b` has at the label. Lua 5.4.8 closes only from above `b`, which does no harm if the block's own end
            // closes the rest. Otherwise the bytecode has to differ from that of its `luac`.
            let closes_at_end = block.must_close || self.function.blocks.len() == 1;
            self.close_from(if closes_at_end { self.function.level } else { kept });
        }
        Ok(must_close)
    }

    /// Aims the jumps that wait for the labels of a block that is ending.
    pub(super) fn settle_gotos(&mut self, block: &Block) -> Result {
        let mut waiting = self.labels.gotos[block.first_goto..].iter().flatten();
        if block.is_loop && waiting.any(|goto| goto.name == Symbol::BREAK) {
            self.add_label(Symbol::BREAK, 0, block.level)?;
        }
        for index in block.first_goto..self.labels.gotos.len() {
            let Labels { gotos, latest_label, visible, waiting_count, .. } = &mut self.labels;
            let label = gotos[index].as_ref().and_then(|goto| latest_label.get(goto.name));
            let Some(label) = label.filter(|&label| label as usize >= block.first_label) else { continue };
            let (Label { pc, level, .. }, goto) =
                (&visible[label as usize], gotos[index].take().expect("it has a name"));
            let (pc, level, mut jump) = (*pc, *level, goto.jumps.0);
            *waiting_count -= 1;
            if goto.level.variables < level.variables {
                return Err(self.scope_error(&goto, ""));
            }
            if goto.must_close || block.must_close && level.variables < goto.level.variables {
                self.edit(jump, |_| Instruction::from_abc(OpCode::Close, level.registers, 0, 0));
                jump += 1;
            }
            self.aim(jump, pc)?;
        }
        Ok(())
    }

    /// `kind` is what the message calls the first variable whose declaration the jump passes.
    fn scope_error(&self, goto: &Goto, kind: &str) -> Error {
        let variable = self.variables.name(self.function.first_variable + usize::from(goto.level.variables));
        if self.dialect.reporting.wording == Wording::LuaJit {
            let label = &**self.symbols.text(goto.name);
            let jump = if label == CONTINUE { b"<continue".to_vec() } else { [b"<goto ", label].concat() };
            let start = [&jump[..], b"> jumps into the scope of local"].concat();
            return Error::about(start, self.symbols.text(variable)).on_line(goto.line);
        }
        let (label, variable) = (self.symbols.name(goto.name), self.symbols.name(variable));
        Error::semantic(format!("<goto {label}> at line {} jumps into the scope of {kind}'{variable}'", goto.line))
    }

    pub(super) fn check_gotos_resolved(&mut self, body: &Block) -> Result {
        match self.labels.gotos.drain(body.first_goto..).flatten().next() {
            None => Ok(()),
            Some(Goto { name, line, .. }) if self.dialect.reporting.wording == Wording::LuaJit => {
                let error = match &**self.symbols.text(name) {
                    b"break" => Error::semantic("no loop to break"),
                    CONTINUE => Error::semantic("no loop to continue"),
                    label => Error::about("undefined label", label),
                };
                Err(error.on_line(line))
            }
            Some(Goto { name: Symbol::BREAK, line, .. }) => {
                Err(Error::semantic(format!("break outside loop at line {line}")))
            }
            Some(Goto { name, line, .. }) => {
                let name = self.symbols.name(name);
                Err(Error::semantic(format!("no visible label '{name}' for <goto> at line {line}")))
            }
        }
    }

    fn visible_label(&self, name: Symbol) -> Option<&Label> {
        let index = self.labels.latest_label.get(name)? as usize;
        (index >= self.function.first_label).then(|| &self.labels.visible[index])
    }
}

//! Follows every path through a function, checking that registers have values when they are used and are not reused
//! while something still points at them.
//!
//! What is known at a jump's target can only get worse, and only once for each register and kind of fact. That bounds
//! the visits to an instruction by a constant. Visiting in the order of the code makes it two or three in practice.

use super::effects::{Effects, Registers, effects, successors};
use super::{Check, Flaw, Pace, require};
use crate::{OpCode, Prototype};
use std::cmp::Reverse;
use std::collections::BinaryHeap;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Facts {
    /// Those that have a value on every path.
    written: Registers,
    /// Those that have an open upvalue on some path.
    captured: Registers,
    /// Those that wait to be closed on some path.
    to_close: Registers,
}

impl Facts {
    fn merged(self, other: Facts) -> Facts {
        Facts {
            written: self.written & other.written,
            captured: self.captured | other.captured,
            to_close: self.to_close | other.to_close,
        }
    }

    #[inline(always)]
    fn apply(&mut self, opcode: OpCode, a: usize, effects: &Effects) -> Check {
        require((effects.reads & !self.written).is_empty(), "register read before it is written")?;
        require((effects.destroys & (self.captured | self.to_close)).is_empty(), "register reused while open")?;
        require((effects.writes & self.to_close).is_empty(), "variable to be closed is overwritten")?;
        self.written = self.written & !effects.destroys | effects.writes;
        require((effects.captures & !self.written).is_empty(), "register captured before it is written")?;
        match opcode {
            OpCode::Tbc => require((self.to_close & Registers::above(a)).is_empty(), "variables closed out of order")?,
            OpCode::TailCall => require(self.to_close.is_empty(), "tail call with variables to close")?,
            _ => {}
        }
        self.captured = self.captured & !effects.closes | effects.captures;
        self.to_close = self.to_close & !effects.closes | effects.declares;
        Ok(())
    }
}

#[derive(Default)]
struct Worklist {
    /// For each instruction that is a target, its index in `targets`.
    indices: Vec<Option<u32>>,
    /// What is known at each, and whether it is pending.
    targets: Vec<(Option<Facts>, bool)>,
    pending: BinaryHeap<Reverse<usize>>,
}

impl Worklist {
    fn add_target(&mut self, pc: usize) {
        self.indices[pc].get_or_insert_with(|| {
            self.targets.push((None, false));
            self.targets.len() as u32 - 1
        });
    }

    fn target(&mut self, pc: usize) -> &mut (Option<Facts>, bool) {
        &mut self.targets[self.indices[pc].expect("it is a target") as usize]
    }

    fn reach(&mut self, target: usize, facts: Facts) {
        let (known, is_pending) = self.target(target);
        let merged = known.map_or(facts, |known| known.merged(facts));
        if known.replace(merged) != Some(merged) && !std::mem::replace(is_pending, true) {
            self.pending.push(Reverse(target));
        }
    }

    fn take_first(&mut self) -> Option<(usize, Facts)> {
        let Reverse(pc) = self.pending.pop()?;
        let (known, is_pending) = self.target(pc);
        *is_pending = false;
        Some((pc, (*known)?))
    }
}

fn facts_at_entry(prototype: &Prototype) -> Facts {
    Facts { written: Registers::range(0..prototype.parameter_count.into()), ..Facts::default() }
}

/// The same as [`check`], for a function that has only one path.
pub fn check_straight(pace: &mut Pace, prototype: &Prototype) -> Result<(), Flaw> {
    let mut facts = facts_at_entry(prototype);
    for (pc, instruction) in prototype.code.iter().enumerate() {
        pace.step()?;
        facts.apply(instruction.opcode(), instruction.a(), &effects(prototype, pc)).map_err(Flaw::at(pc))?;
        if !successors(prototype, pc).0 {
            break;
        }
    }
    Ok(())
}

pub fn check(pace: &mut Pace, prototype: &Prototype) -> Result<(), Flaw> {
    let mut worklist = Worklist { indices: vec![None; prototype.code.len()], ..Worklist::default() };
    let targets = (0..prototype.code.len()).filter_map(|pc| successors(prototype, pc).1);
    targets.chain([0]).for_each(|target| worklist.add_target(target));
    worklist.reach(0, facts_at_entry(prototype));
    while let Some((start, mut facts)) = worklist.take_first() {
        for pc in start.. {
            pace.step()?;
            let (opcode, a, before) = (prototype.code[pc].opcode(), prototype.code[pc].a(), facts);
            facts.apply(opcode, a, &effects(prototype, pc)).map_err(Flaw::at(pc))?;
            let (goes_on, target) = successors(prototype, pc);
            if let Some(target) = target {
                let written = match opcode {
                    OpCode::TestSet => before.written,
                    OpCode::ForPrep => facts.written & !Registers::above(a),
                    _ => facts.written,
                };
                worklist.reach(target, Facts { written, ..facts });
            }
            if matches!(opcode, OpCode::ForLoop) {
                facts.written = facts.written & !Registers::above(a);
            }
            if goes_on && worklist.indices[pc + 1].is_some() {
                worklist.reach(pc + 1, facts);
            }
            if !goes_on || worklist.indices[pc + 1].is_some() {
                break;
            }
        }
    }
    Ok(())
}

//! Checks that `for` loops nest, are entered only through their first instruction, and own their hidden variables.

use super::effects::{Registers, effects, successors};
use super::{Check, Flaw, require};
use crate::{OpCode, Prototype};
use std::ops::Range;

/// The function itself, or a loop in it.
struct Region {
    /// From after the instruction that prepares the loop, up to and with the one that repeats it.
    body: Range<usize>,
    /// The hidden variables of this loop and of those around it.
    reserved: Registers,
}

pub fn check(prototype: &Prototype) -> Result<(), Flaw> {
    let mut regions = vec![Region { body: 0..prototype.code.len(), reserved: Registers::default() }];
    let (mut nest, mut innermost) = (vec![0], Vec::with_capacity(prototype.code.len()));
    for (pc, instruction) in prototype.code.iter().enumerate() {
        nest.pop_if(|&mut index| regions[index].body.end == pc);
        innermost.push(nest[nest.len() - 1]);
        let around = &regions[innermost[pc]];
        leaves_alone(prototype, pc, around).map_err(Flaw::at(pc))?;
        let (size, end) = match instruction.opcode() {
            OpCode::ForPrep => (3, pc + instruction.bx() + 2),
            OpCode::TForPrep => (4, pc + instruction.bx() + 3),
            _ => continue,
        };
        require(end < around.body.end, "overlapping loops").map_err(Flaw::at(pc))?;
        let reserved = around.reserved | Registers::range(instruction.a()..instruction.a() + size);
        nest.push(regions.len());
        regions.push(Region { body: pc + 1..end, reserved });
    }
    for (pc, instruction) in prototype.code.iter().enumerate() {
        if let Some(target) = successors(prototype, pc).1.filter(|_| instruction.opcode() != OpCode::TForPrep) {
            require(regions[innermost[target]].body.contains(&pc), "jump into a loop").map_err(Flaw::at(pc))?;
        }
    }
    Ok(())
}

fn leaves_alone(prototype: &Prototype, pc: usize, around: &Region) -> Check {
    if around.reserved.is_empty() || pc + 1 == around.body.end {
        return Ok(());
    }
    let effects = effects(prototype, pc);
    let touched = effects.destroys | effects.writes | effects.captures | effects.declares;
    require((touched & around.reserved).is_empty(), "loop state overwritten")
}

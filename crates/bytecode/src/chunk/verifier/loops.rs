//! Checks that `for` loops nest, are entered only through their first instruction, and own their hidden variables.
//! A read-only variable is the loop's own too, but closures may capture it if the loop ends by closing it.

use super::effects::{Registers, effects, successors};
use super::{Check, Flaw, hidden_variables, require};
use crate::{OpCode, Prototype};
use std::ops::Range;

/// The function itself, or a loop in it.
struct Region {
    /// From after the instruction that prepares the loop, up to and with the one that repeats it.
    body: Range<usize>,
    /// The first of the instructions that take the loop's next step, which alone may change its state.
    step: usize,
    /// The registers that this loop and those around it own.
    reserved: Registers,
    /// Those of them that closures may capture.
    exposed: Registers,
}

pub fn check(prototype: &Prototype) -> Result<(), Flaw> {
    let (length, none) = (prototype.code.len(), Registers::default());
    let mut regions = vec![Region { body: 0..length, step: length, reserved: none, exposed: none }];
    let (mut nest, mut innermost) = (vec![0], Vec::with_capacity(prototype.code.len()));
    for (pc, instruction) in prototype.code.iter().enumerate() {
        nest.pop_if(|&mut index| regions[index].body.end == pc);
        innermost.push(nest[nest.len() - 1]);
        let around = &regions[innermost[pc]];
        leaves_alone(prototype, pc, around).map_err(Flaw::at(pc))?;
        let (hidden, step, end) = match instruction.opcode() {
            OpCode::ForPrep => {
                (hidden_variables(prototype).numeric, pc + instruction.bx() + 1, pc + instruction.bx() + 2)
            }
            OpCode::TForPrep => {
                (hidden_variables(prototype).generic, pc + instruction.bx() + 1, pc + instruction.bx() + 3)
            }
            _ => continue,
        };
        require(end < around.body.end, "overlapping loops").map_err(Flaw::at(pc))?;
        let variable = instruction.a() + hidden;
        let (mut reserved, mut exposed) =
            (around.reserved | Registers::range(instruction.a()..variable), around.exposed);
        if prototype.dialect.syntax.has_read_only_loop_variable {
            reserved = reserved | Registers::one(variable);
            if prototype.may_capture_loop_variable(step, variable) {
                exposed = exposed | Registers::one(variable);
            }
        }
        nest.push(regions.len());
        regions.push(Region { body: pc + 1..end, step, reserved, exposed });
    }
    for (pc, instruction) in prototype.code.iter().enumerate() {
        if let Some(target) = successors(prototype, pc).1
            && instruction.opcode() != OpCode::TForPrep
        {
            require(regions[innermost[target]].body.contains(&pc), "jump into a loop").map_err(Flaw::at(pc))?;
        }
    }
    Ok(())
}

fn leaves_alone(prototype: &Prototype, pc: usize, around: &Region) -> Check {
    if around.reserved.is_empty() || pc >= around.step {
        return Ok(());
    }
    let effects = effects(prototype, pc);
    let touched = effects.destroys | effects.writes | effects.captures & !around.exposed | effects.declares;
    require((touched & around.reserved).is_empty(), "loop state overwritten")
}

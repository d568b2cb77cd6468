//! The IR's text form.

use std::fmt::{Display, Formatter, Result};

use super::{Class, Exit, Graph, Op, Terminator, ValueId};

impl Graph {
    fn name(&self, value: ValueId) -> String {
        match (self[value].op, self[value].class) {
            (Op::Constant(bits), Some(Class::Float)) => format!("{:?}", f64::from_bits(bits)),
            (Op::Constant(bits), _) if bits as i64 > u32::MAX.into() => format!("{bits:#x}"),
            (Op::Constant(bits), _) => format!("{}", bits as i64),
            _ => format!("v{}", value.0),
        }
    }

    fn names(&self, values: &[ValueId]) -> String {
        values.iter().map(|&value| self.name(value)).collect::<Vec<_>>().join(", ")
    }

    fn describe(&self, exit: Exit) -> String {
        let slots = self[exit.snapshot].slots.iter().map(|&(slot, value)| match value.known_tag() {
            _ if value.tag == ValueId::NONE => format!("{slot}"),
            Some(tag) => format!("{slot}={tag:?} {}", self.name(value.payload)),
            None => format!("{slot}={} {}", self.name(value.tag), self.name(value.payload)),
        });
        format!("{:?} [{}]", exit.reason, slots.collect::<Vec<_>>().join(", "))
    }
}

impl Display for Graph {
    fn fmt(&self, out: &mut Formatter<'_>) -> Result {
        for &id in &self.order {
            let block = &self[id];
            let note = if block.is_loop_header {
                " loop"
            } else if block.is_cold {
                " cold"
            } else {
                ""
            };
            writeln!(out, "b{}({}):{note}", id.0, self.names(&block.parameters))?;
            for &value in &block.instructions {
                let instruction = &self[value];
                let result = instruction.class.map_or(String::new(), |_| format!("v{} = ", value.0));
                write!(out, "    {result}{:?} {}", instruction.op, self.names(&instruction.operands))?;
                writeln!(
                    out,
                    "{}",
                    instruction.exit.map_or(String::new(), |exit| format!("  ; {}", self.describe(exit)))
                )?;
            }
            let operands = self.names(block.terminator.operands());
            match &block.terminator {
                Terminator::Unfinished => writeln!(out, "    unfinished"),
                Terminator::Jump(target, _) => writeln!(out, "    jump b{}({operands})", target.0),
                Terminator::Branch(condition, _, [yes, no]) => {
                    writeln!(out, "    branch {condition:?} {operands} ? b{} : b{}", yes.0, no.0)
                }
                Terminator::Exit(exit) => writeln!(out, "    exit {}", self.describe(*exit)),
                Terminator::Return(_) => writeln!(out, "    return {operands}"),
                Terminator::TailCall(_) => writeln!(out, "    tail call {operands}"),
            }?;
        }
        Ok(())
    }
}

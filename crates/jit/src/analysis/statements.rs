//! Statements, for sequence points: runs of instructions on one line, and which can follow which.

use gibbous_bytecode::{OpCode, Prototype};

use super::successors;

pub struct Statements {
    /// Each instruction's line. Empty for a stripped function, which has no statements.
    lines: Vec<u32>,
    /// The search that last visited each instruction.
    visits: Vec<u32>,
    searches: u32,
}

impl Statements {
    pub fn new(prototype: &Prototype) -> Statements {
        let lines: Vec<_> = prototype.instruction_lines().collect();
        Statements { visits: vec![0; lines.len()], lines, searches: 0 }
    }

    pub fn line(&self, pc: u32) -> Option<u32> {
        self.lines.get(pc as usize).copied()
    }

    /// The instructions at which control can leave the line of `start`, and whether variables may be closed first.
    pub fn after(&mut self, prototype: &Prototype, start: u32) -> (Vec<u32>, bool) {
        /// A program written on one line must not make this quadratic.
        const LONGEST_STATEMENT: usize = 256;
        let (mut found, mut closes, mut work) = (Vec::new(), false, vec![start as usize]);
        self.searches += 1;
        for _ in 0..LONGEST_STATEMENT {
            let Some(pc) = work.pop() else { break };
            let instruction = prototype.code[pc];
            closes |=
                instruction.opcode() == OpCode::Close || instruction.opcode() == OpCode::Return && instruction.k();
            for next in successors(&prototype.code, pc) {
                if std::mem::replace(&mut self.visits[next], self.searches) == self.searches {
                    continue;
                }
                if next > pc && self.lines[next] == self.lines[pc] { work.push(next) } else { found.push(next as u32) }
            }
        }
        (found, closes)
    }
}

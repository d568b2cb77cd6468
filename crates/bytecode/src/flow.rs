//! What can follow what: instructions, and statements, which are runs of instructions on one line. Sequence points and
//! the debugger's steps both take their successors from here.

use smallvec::{SmallVec, smallvec};

use crate::{Instruction, OpCode, Prototype};

/// The instructions that can run next. An arithmetic instruction includes the fallback that follows it.
pub fn successors(code: &[Instruction], pc: usize) -> SmallVec<[usize; 2]> {
    use OpCode::*;
    let instruction = code[pc];
    match instruction.opcode() {
        Return | Return0 | Return1 => smallvec![],
        Jmp => smallvec![(pc + 1).wrapping_add_signed(instruction.sj() as isize)],
        ForPrep => smallvec![pc + 1, pc + instruction.bx() + 2],
        TForPrep => smallvec![pc + instruction.bx() + 1],
        ForLoop | TForLoop => smallvec![pc + 1, pc + 1 - instruction.bx()],
        LFalseSkip => smallvec![pc + 2],
        op if op.is_test() => smallvec![pc + 1, pc + 2],
        _ if code.get(pc + 1).is_some_and(|next| next.opcode().is_metamethod_fallback()) => smallvec![pc + 2],
        _ => smallvec![pc + 1],
    }
}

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
        self.search(prototype, start, LONGEST_STATEMENT)
    }

    /// The same instructions, however long the line is.
    pub fn all_after(&mut self, prototype: &Prototype, start: u32) -> Vec<u32> {
        self.search(prototype, start, usize::MAX).0
    }

    fn search(&mut self, prototype: &Prototype, start: u32, limit: usize) -> (Vec<u32>, bool) {
        let (mut found, mut closes, mut work) = (Vec::new(), false, vec![start as usize]);
        self.searches += 1;
        for _ in 0..limit {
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

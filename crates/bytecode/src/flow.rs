//! What can follow what: instructions, and statements, which are runs of instructions on one line. Sequence points and
//! the debugger's steps both take their successors from here.

use smallvec::SmallVec;

use crate::Prototype;
use crate::operation::{Operation, Pc};

/// The instructions that can run next. An arithmetic instruction includes the fallback that follows it.
pub fn successors(function: &Prototype, pc: usize) -> SmallVec<[usize; 2]> {
    function.operation(Pc(pc)).successors(Pc(pc)).into_iter().map(|next| next.0).collect()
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
            let operation = prototype.operation(Pc(pc));
            closes |= matches!(operation, Operation::Close { .. } | Operation::Return { closes: true, .. });
            for Pc(next) in operation.successors(Pc(pc)) {
                if std::mem::replace(&mut self.visits[next], self.searches) == self.searches {
                    continue;
                }
                if next > pc && self.lines[next] == self.lines[pc] { work.push(next) } else { found.push(next as u32) }
            }
        }
        (found, closes)
    }
}

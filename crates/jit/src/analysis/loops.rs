//! The loops of a function's bytecode, and the positions in which the builder visits it.

use gibbous_bytecode::Prototype;
use gibbous_bytecode::operation::{Operation, Pc};

use super::registers::{Registers, writes};

/// A place in a function: an instruction, or the head of a `for` loop, which lies just after the instruction that
/// prepares the loop.
///
/// A generic loop's bytecode starts with a jump to its end, where it calls the iterator. The builder makes that call at
/// the head instead, so that every loop is entered at its top.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Position(usize);

impl Position {
    pub const FIRST: Position = Position(0);
    pub const LAST: Position = Position(usize::MAX);

    pub fn of(pc: Pc) -> Position {
        Position(2 * pc.0)
    }

    /// The head of the `for` loop that the instruction at `prepare` starts.
    pub fn head(prepare: Pc) -> Position {
        Position(2 * prepare.0 + 1)
    }

    pub fn is_head_of_for(self) -> bool {
        self.0 % 2 == 1
    }

    /// The instruction here or, for a head, the one that prepares the loop.
    pub fn pc(self) -> Pc {
        Pc(self.0 / 2)
    }

    pub fn next(self) -> Position {
        Position(self.0 + 1)
    }
}

/// The positions from `head` to `end`, inclusive. Loops nest, and every backward jump goes to the head of a loop that
/// it is in.
#[derive(Clone, Copy)]
pub struct Loop {
    pub head: Position,
    pub end: Position,
    /// The instruction that counts its iterations in the interpreter.
    pub back_edge: Pc,
    pub writes: Registers,
    pub is_innermost: bool,
}

impl Loop {
    /// About how many instructions it has.
    pub fn length(&self) -> usize {
        (self.end.0 - self.head.0) / 2
    }
}

/// In the order of their heads.
pub(super) fn find_loops(function: &Prototype) -> Vec<Loop> {
    let mut loops: Vec<Loop> = Vec::new();
    for (pc, operation) in function.operations() {
        let head = match operation {
            Operation::Jump { target } if target <= pc => Position::of(target),
            Operation::StepNumericLoop { body, .. } | Operation::StepGenericLoop { body, .. } => {
                Position::head(body - 1)
            }
            _ => continue,
        };
        loops.push(Loop { head, end: Position::of(pc), back_edge: pc, writes: Registers::NONE, is_innermost: true });
    }
    loops.sort_by_key(|found| (found.head, std::cmp::Reverse(found.end)));
    loops.dedup_by_key(|found| found.head);
    for outer in (0..loops.len()).rev() {
        // `goto` can make loops overlap. Then the first is stretched over the second.
        let mut inner = outer + 1;
        while inner < loops.len() && loops[inner].head <= loops[outer].end {
            (loops[outer].end, loops[outer].is_innermost) = (loops[outer].end.max(loops[inner].end), false);
            inner += 1;
        }
        let found = &mut loops[outer];
        for pc in found.head.next().pc().0..=found.end.pc().0 {
            let operation = function.operation(Pc(pc));
            found.writes = found.writes | writes(operation);
            // A loop over `next` keeps its position in the table with its closing value.
            if let Operation::CallIterator { state, .. } = operation {
                found.writes = found.writes | Registers::one(state.closing());
            }
        }
    }
    loops
}

//! What can be learned from a function's bytecode: live registers, captured ones, and loops.

#![forbid(unsafe_code)]

mod loops;
mod registers;

use gibbous_bytecode::Prototype;
pub use gibbous_bytecode::flow::Statements;
use gibbous_bytecode::operation::{Operation, Pc, Register, Test};
pub use loops::{Loop, Position};
pub use registers::Registers;
use registers::{reads, writes};

pub struct Analysis {
    live: Vec<Registers>,
    /// Empty if no register is ever open.
    open: Vec<Registers>,
    /// The registers that are ever captured, ever to be closed, and ever assigned by a closure.
    pub captured: Registers,
    pub to_close: Registers,
    pub assigned_by_closures: Registers,
    pub loops: Vec<Loop>,
}

/// The registers that closures of one of a function's children capture.
pub fn captures(function: &Prototype, child: usize) -> Registers {
    let upvalues = function.children[child].upvalues.iter();
    upvalues.filter(|upvalue| upvalue.in_stack).map(|upvalue| Register(upvalue.index.into())).collect()
}

impl Analysis {
    /// `closing_loops` are the starts of the generic loops that have had a closing value, in order. Any other is
    /// compiled on the assumption that it has none.
    pub fn new(
        function: &Prototype,
        closing_loops: &[Pc],
        is_assigned_by_closure: impl Fn(Register) -> bool,
    ) -> Analysis {
        let none = Registers::NONE;
        let mut analysis = Analysis {
            live: Vec::new(),
            open: Vec::new(),
            captured: none,
            to_close: none,
            assigned_by_closures: none,
            loops: loops::find_loops(function),
        };
        analysis.find_open(function, closing_loops);
        analysis.find_live(function);
        analysis.assigned_by_closures =
            analysis.captured.iter().filter(|&register| is_assigned_by_closure(register)).collect();
        analysis
    }

    /// Before an instruction: the registers that are read later, or in scope, or open.
    pub fn live(&self, pc: Pc) -> Registers {
        self.live[pc.0]
    }

    /// Before an instruction: the registers that may be captured or waiting to be closed. These are always up to date
    /// in the stack.
    pub fn open(&self, pc: Pc) -> Registers {
        self.open.get(pc.0).copied().unwrap_or_default()
    }

    pub fn loop_at(&self, position: Position) -> Option<Loop> {
        self.loops.binary_search_by_key(&position, |found| found.head).ok().map(|index| self.loops[index])
    }

    /// The largest loop around the jump from `from` to `to` that has at most `most` instructions, or else the smallest.
    pub fn loop_around(&self, from: Position, to: Position, most: usize) -> Loop {
        let around = || self.loops.iter().copied().filter(|found| found.head <= to && from <= found.end);
        let fitting = around().find(|found| found.length() <= most);
        fitting.or_else(|| around().next_back()).expect("a backward jump is in a loop")
    }

    fn find_open(&mut self, function: &Prototype, closing_loops: &[Pc]) {
        let opened = |pc: Pc| match function.operation(pc) {
            Operation::NewClosure { child, .. } => captures(function, child),
            Operation::DeclareToClose { variable } => Registers::one(variable),
            Operation::PrepareGenericLoop { state, .. } if closing_loops.binary_search(&pc).is_ok() => {
                Registers::one(state.closing())
            }
            _ => Registers::NONE,
        };
        let mut work: Vec<_> = (0..function.code.len()).map(Pc).filter(|&pc| !opened(pc).is_empty()).collect();
        for &pc in &work {
            let is_capture = matches!(function.operation(pc), Operation::NewClosure { .. });
            let all = if is_capture { &mut self.captured } else { &mut self.to_close };
            *all = *all | opened(pc);
        }
        if !work.is_empty() {
            self.open = vec![Registers::NONE; function.code.len()];
        }
        while let Some(pc) = work.pop() {
            let operation = function.operation(pc);
            let closed =
                if let Operation::Close { level } = operation { Registers::from(level) } else { Registers::NONE };
            let after = (self.open[pc.0] - closed) | opened(pc);
            for next in operation.successors(pc) {
                if !(after - self.open[next.0]).is_empty() {
                    self.open[next.0] = self.open[next.0] | after;
                    work.push(next);
                }
            }
        }
    }

    fn find_live(&mut self, function: &Prototype) {
        let length = function.code.len();
        let mut scope_changes = vec![0isize; length + 1];
        for local in function.locals.iter().filter(|local| local.start_pc < local.end_pc) {
            scope_changes[(local.start_pc as usize).min(length)] += 1;
            scope_changes[(local.end_pc as usize).min(length)] -= 1;
        }
        let mut in_scope = 0;
        for (pc, operation) in function.operations() {
            in_scope += scope_changes[pc.0];
            let captured = if let Operation::NewClosure { child, .. } = operation {
                captures(function, child)
            } else {
                Registers::NONE
            };
            self.live.push(reads(operation) | captured | self.open(pc) | Registers::below(Register(in_scope as usize)));
        }
        let mut is_stable = false;
        while !std::mem::replace(&mut is_stable, true) {
            for (pc, operation) in function.operations().rev() {
                let after = operation.successors(pc).iter().fold(Registers::NONE, |all, &next| all | self.live(next));
                let may_not_write = matches!(operation, Operation::Test { test: Test::TruthAndSet { .. }, .. });
                let live = self.live(pc) | if may_not_write { after } else { after - writes(operation) };
                is_stable &= self.loops.is_empty() || live == self.live(pc);
                self.live[pc.0] = live;
            }
        }
    }
}

/// The registers whose last write before the end of a loop gives them a literal, and is outside that loop. Each is likely to
/// be a constant of the program, as in `local SIZE = 100`.
pub fn literals_around(function: &Prototype, around: Loop) -> Registers {
    let (mut written, mut literals) = (Registers::NONE, Registers::NONE);
    for pc in (0..=around.end.pc().0).rev().map(Pc) {
        let operation = function.operation(pc);
        if matches!(operation, Operation::Load { .. }) && pc < around.head.pc() {
            literals = literals | (writes(operation) - written);
        }
        written = written | writes(operation);
    }
    literals
}

/// Whether a frame that is executing the instruction at `pc` can still write to `register` before closing it.
pub fn can_write_before_closing(function: &Prototype, pc: Pc, register: Register) -> bool {
    // A fallback writes where the instruction before it would have.
    let start = if let Operation::Fallback { .. } = function.operation(pc) { pc - 1 } else { pc };
    let (mut visited, mut work) = (vec![false; function.code.len()], vec![start]);
    while let Some(pc) = work.pop() {
        let operation = function.operation(pc);
        let closes_it = matches!(operation, Operation::Close { level } if level <= register);
        if std::mem::replace(&mut visited[pc.0], true) || closes_it {
            continue;
        }
        if writes(operation).contains(register) {
            return true;
        }
        work.extend(operation.successors(pc));
    }
    false
}

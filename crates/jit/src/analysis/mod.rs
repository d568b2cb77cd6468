//! What can be learned from a function's bytecode: live registers, captured ones, and loops.

#![forbid(unsafe_code)]

mod cache;
mod registers;

pub use cache::Analyses;
use gibbous_bytecode::OpCode;
pub use gibbous_bytecode::flow::{Statements, successors};
use gibbous_vm::object::Prototype;
use gibbous_vm::value::Tag;
pub use registers::Registers;
use registers::{reads, writes};

/// A place in a function: twice the number of an instruction, or one more for the head of the `for` loop that the
/// instruction prepares. The head of a generic loop calls the iterator, so that every loop is entered at its top.
pub type Position = usize;

/// The positions from `head` to `end`, inclusive. Loops nest, and every backward jump goes to the head of a loop that
/// it is in.
#[derive(Clone, Copy)]
pub struct Loop {
    pub head: Position,
    pub end: Position,
    /// The instruction that counts its iterations in the interpreter.
    pub back_edge: usize,
    pub writes: Registers,
    pub is_innermost: bool,
}

pub struct Analysis {
    /// Before each instruction: the registers that are read later, or in scope, or open.
    pub live: Vec<Registers>,
    /// Before each instruction: the registers that may be captured or waiting to be closed. These are always up to
    /// date in the stack. Empty if the function has none.
    open: Vec<Registers>,
    /// The registers that are ever captured, ever to be closed, and ever assigned by a closure.
    pub captured: Registers,
    pub to_close: Registers,
    pub assigned_by_closures: Registers,
    pub loops: Vec<Loop>,
}

/// The registers that the `Closure` instruction at `pc` captures.
pub fn captures(prototype: &Prototype, pc: usize) -> Registers {
    let child = prototype.children[prototype.bytecode.code[pc].bx()];
    child
        .captures
        .iter()
        .filter(|capture| capture.0)
        .fold(Registers::default(), |all, capture| all | Registers::one(capture.1.into()))
}

/// Whether the instruction at `pc` starts a generic loop that has had one. No other feedback affects an analysis.
fn has_had_closing_value(prototype: &Prototype, pc: usize) -> bool {
    prototype.bytecode.code[pc].opcode() == OpCode::TForPrep && !prototype.sites[pc].first.without(Tag::Nil).is_empty()
}

impl Analysis {
    pub fn new(prototype: &Prototype) -> Analysis {
        let none = Registers::default();
        let mut analysis = Analysis {
            live: Vec::new(),
            open: Vec::new(),
            captured: none,
            to_close: none,
            assigned_by_closures: none,
            loops: find_loops(prototype),
        };
        analysis.find_open(prototype);
        analysis.find_live(prototype);
        let assigned = analysis.captured.iter().filter(|&register| prototype.lets_child_assign((true, register as u8)));
        analysis.assigned_by_closures = assigned.fold(none, |all, register| all | Registers::one(register));
        analysis
    }

    pub fn open(&self, pc: usize) -> Registers {
        self.open.get(pc).copied().unwrap_or_default()
    }

    pub fn loop_at(&self, position: Position) -> Option<Loop> {
        self.loops.binary_search_by_key(&position, |found| found.head).ok().map(|index| self.loops[index])
    }

    /// The largest loop around the jump from `from` to `to` that has at most `most` instructions, or else the smallest.
    pub fn loop_around(&self, from: Position, to: Position, most: usize) -> Loop {
        let around = || self.loops.iter().copied().filter(|found| found.head <= to && from <= found.end);
        let fitting = around().find(|found| (found.end - found.head) / 2 <= most);
        fitting.or_else(|| around().next_back()).expect("a backward jump is in a loop")
    }

    fn find_open(&mut self, prototype: &Prototype) {
        let code = &prototype.bytecode.code;
        // A generic loop that has never had a closing value is compiled on the assumption that it has none.
        let opened = |pc: usize| match code[pc].opcode() {
            OpCode::Closure => captures(prototype, pc),
            OpCode::Tbc => Registers::one(code[pc].a()),
            _ if has_had_closing_value(prototype, pc) => Registers::one(code[pc].a() + 3),
            _ => Registers::default(),
        };
        let mut work: Vec<usize> = (0..code.len()).rev().filter(|&pc| !opened(pc).is_empty()).collect();
        for &pc in &work {
            let all = if code[pc].opcode() == OpCode::Closure { &mut self.captured } else { &mut self.to_close };
            *all = *all | opened(pc);
        }
        if !work.is_empty() {
            self.open = vec![Registers::default(); code.len()];
        }
        work.reverse();
        while let Some(pc) = work.pop() {
            let closed =
                if code[pc].opcode() == OpCode::Close { Registers::from(code[pc].a()) } else { Registers::default() };
            let after = (self.open[pc] - closed) | opened(pc);
            for next in successors(code, pc) {
                if !(after - self.open[next]).is_empty() {
                    self.open[next] = self.open[next] | after;
                    work.push(next);
                }
            }
        }
    }

    fn find_live(&mut self, prototype: &Prototype) {
        let code = &prototype.bytecode.code;
        let mut scope_changes = vec![0isize; code.len() + 1];
        for local in prototype.bytecode.locals.iter().filter(|local| local.start_pc < local.end_pc) {
            scope_changes[(local.start_pc as usize).min(code.len())] += 1;
            scope_changes[(local.end_pc as usize).min(code.len())] -= 1;
        }
        let mut in_scope = 0;
        for (pc, &instruction) in code.iter().enumerate() {
            in_scope += scope_changes[pc];
            let captured =
                if instruction.opcode() == OpCode::Closure { captures(prototype, pc) } else { Registers::default() };
            self.live.push(reads(instruction) | captured | self.open(pc) | Registers::below(in_scope as usize));
        }
        let mut is_stable = false;
        while !std::mem::replace(&mut is_stable, true) {
            for (pc, &instruction) in code.iter().enumerate().rev() {
                let after =
                    successors(code, pc).into_iter().fold(Registers::default(), |all, next| all | self.live[next]);
                let is_conditional = matches!(instruction.opcode(), OpCode::TestSet);
                let live = self.live[pc] | if is_conditional { after } else { after - writes(instruction) };
                is_stable &= self.loops.is_empty() || live == self.live[pc];
                self.live[pc] = live;
            }
        }
    }
}

fn find_loops(prototype: &Prototype) -> Vec<Loop> {
    let code = &prototype.bytecode.code;
    let mut loops: Vec<Loop> = Vec::new();
    for (pc, instruction) in code.iter().enumerate() {
        let head = match instruction.opcode() {
            OpCode::Jmp if instruction.sj() < 0 => 2 * successors(code, pc)[0],
            OpCode::ForLoop | OpCode::TForLoop => 2 * (pc - instruction.bx()) + 1,
            _ => continue,
        };
        loops.push(Loop { head, end: 2 * pc, back_edge: pc, writes: Registers::default(), is_innermost: true });
    }
    loops.sort_by_key(|found| (found.head, std::cmp::Reverse(found.end)));
    loops.dedup_by_key(|found| found.head);
    // `goto` can make loops overlap. Then the first is stretched over the second.
    for outer in (0..loops.len()).rev() {
        let mut inner = outer + 1;
        while inner < loops.len() && loops[inner].head <= loops[outer].end {
            (loops[outer].end, loops[outer].is_innermost) = (loops[outer].end.max(loops[inner].end), false);
            inner += 1;
        }
        for &instruction in &code[loops[outer].head.div_ceil(2)..=loops[outer].end / 2] {
            // A loop over `next` keeps its position with its closing value.
            let position = if instruction.opcode() == OpCode::TForCall {
                Registers::one(instruction.a() + 3)
            } else {
                Registers::default()
            };
            loops[outer].writes = loops[outer].writes | writes(instruction) | position;
        }
    }
    loops
}

/// Whether a frame that is executing the instruction at `pc` can still write to `register` before closing it.
pub fn can_write_before_closing(prototype: &Prototype, pc: usize, register: usize) -> bool {
    let code = &prototype.bytecode.code;
    // A fallback writes where the instruction before it would have.
    let pc = pc - usize::from(code[pc].opcode().is_metamethod_fallback());
    let (mut visited, mut work) = (vec![false; code.len()], vec![pc]);
    while let Some(pc) = work.pop() {
        if std::mem::replace(&mut visited[pc], true) || code[pc].opcode() == OpCode::Close && code[pc].a() <= register {
            continue;
        }
        if writes(code[pc]).contains(register) {
            return true;
        }
        work.extend(successors(code, pc));
    }
    false
}

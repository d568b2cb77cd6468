//! Register allocation, in one forward pass over the blocks.
//!
//! The allocator keeps a [`RegisterFile`] of what is in each register, and updates it instruction by instruction. Three
//! rules make one pass enough:
//!
//! 1. **Spill at the definition.** A value that is ever without a register is stored once, just where it is computed.
//!    Its slot is then right wherever the value is live, so evicting it takes no code, and paths that meet never disagree
//!    about memory. The pass only notes which values those are; the lowering, which comes later, adds the stores.
//! 2. **Evict the furthest next use.** Inside a loop, a use in the next iteration is nearer than any after the loop.
//!    Constants go first, since they come back without a load.
//! 3. **A snapshot is not a use.** It keeps a value alive, but an exit can read a spill slot as well as a register.
//!
//! With only two registers, `r0` and `r1`:
//!
//! | Instruction | Decision | Code |
//! |---|---|---|
//! | `a = Load` | `r0` is free | `r0 = load` |
//! | `b = Load` | `r1` is free | `r1 = load; [slot] = r1` |
//! | `c = Load` | `b` is used last, so it is evicted, and gets the store above | `r1 = load` |
//! | `d = Add a, c` | Both die here, so `d` takes the register of the first | `r0 = r0 + r1` |
//! | `e = Add d, b` | A register is free, so `b` is loaded | `r1 = [slot]; r0 = r0 + r1` |
//!
//! No register survives a call of a Lua value. A helper or a C function is different: the lowering saves the live
//! registers round it, so it evicts nothing. `edges.rs` deals with blocks that meet, and `check.rs` checks the result.

#![forbid(unsafe_code)]

mod check;
mod edges;
mod file;
mod liveness;
mod moves;
mod registers;
mod spills;

use std::ops::Range;

pub use check::check;
use file::RegisterFile;
use liveness::{Liveness, Position, for_each_use};
pub use moves::sequence;
pub use registers::{Machine, Register, RegisterSet};
use smallvec::SmallVec;

use crate::ir::{BlockId, Class, Exit, Graph, Op, Terminator, ValueId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Location {
    Register(Register),
    /// The spill slot of this value.
    Spill(ValueId),
    Constant(ValueId),
}

impl Location {
    fn register(self) -> Option<Register> {
        if let Location::Register(register) = self { Some(register) } else { None }
    }
}

/// Where an instruction or a terminator finds things.
#[derive(Clone, Default)]
pub struct Placement {
    pub operands: SmallVec<[Location; 4]>,
    pub result: Option<Register>,
    /// The registers whose values are still needed afterwards, not counting the result.
    pub live: RegisterSet,
    /// The locations of the values of its snapshot, in [`Allocation::exit_locations`].
    pub exit: Range<u32>,
}

pub enum Step {
    Move { target: Location, source: Location },
    Instruction(ValueId, Placement),
}

#[derive(Default)]
pub struct AllocatedBlock {
    /// The moves that a jump needs are the last steps.
    pub steps: Vec<Step>,
    pub terminator: Placement,
    /// Where the parameters arrive.
    pub parameters: Vec<Location>,
}

pub struct Allocation {
    pub blocks: Vec<AllocatedBlock>,
    pub exit_locations: Vec<Location>,
    /// The spill slot of each value that has one.
    pub spill_slots: Vec<Option<u16>>,
    pub spill_count: usize,
}

struct Allocator<'a> {
    graph: &'a Graph,
    machine: &'a Machine,
    liveness: Liveness,
    file: RegisterFile,
    /// The last register that each value was given. It still has it if the file agrees.
    registers: Vec<Register>,
    is_spilled: Vec<bool>,
    /// The last position in the current block at which each value is needed.
    last_needed: Vec<Position>,
    /// For each value, a parameter that it is passed to, or `NONE`.
    feeds: Vec<ValueId>,
    /// For each parameter, the register in which its arguments should be computed, so that their jumps need no move.
    preferred: Vec<Option<Register>>,
    /// The registers at the start and at the end of each block.
    entries: Vec<RegisterFile>,
    exits: Vec<RegisterFile>,
    /// The loops that the current block is in.
    loops: Vec<Range<Position>>,
    position: Position,
    blocks: Vec<AllocatedBlock>,
    exit_locations: Vec<Location>,
}

/// None if the function needs more spill slots than can be numbered.
pub fn allocate(graph: &Graph, machine: &Machine) -> Option<Allocation> {
    let (values, blocks) = (graph.values.len(), graph.blocks.len());
    let mut allocator = Allocator {
        graph,
        machine,
        liveness: Liveness::new(graph),
        file: RegisterFile::EMPTY,
        registers: vec![machine.scratch; values],
        is_spilled: vec![false; values],
        last_needed: vec![0; values],
        feeds: vec![ValueId::NONE; values],
        preferred: vec![None; values],
        entries: vec![RegisterFile::EMPTY; blocks],
        exits: vec![RegisterFile::EMPTY; blocks],
        loops: Vec::new(),
        position: 0,
        blocks: std::iter::repeat_with(AllocatedBlock::default).take(blocks).collect(),
        exit_locations: Vec::new(),
    };
    for &block in &graph.order {
        if let Terminator::Jump(target, arguments) = &graph[block].terminator {
            arguments
                .iter()
                .zip(&graph[*target].parameters)
                .for_each(|(argument, &parameter)| allocator.feeds[argument.index()] = parameter);
        }
    }
    graph.order.iter().for_each(|&block| allocator.allocate_block(block));
    let (spill_slots, spill_count) = spills::assign_slots(graph, &allocator.liveness, &allocator.is_spilled)?;
    Some(Allocation { blocks: allocator.blocks, exit_locations: allocator.exit_locations, spill_slots, spill_count })
}

impl Allocator<'_> {
    fn register_of(&self, value: ValueId) -> Option<Register> {
        let register = self.registers[value.index()];
        (self.file[register] == value).then_some(register)
    }

    fn assign(&mut self, value: ValueId, register: Register) {
        self.file.assign(register, value);
        self.registers[value.index()] = register;
    }

    /// Takes a register from a value that is still needed.
    fn evict(&mut self, register: Register) {
        self.home(self.file[register]);
        self.file.release(register);
    }

    fn candidates(&self, value: ValueId) -> &'static [Register] {
        if self.graph.class(value) == Class::Float { self.machine.floats } else { self.machine.words }
    }

    fn free_register(&self, value: ValueId) -> Option<Register> {
        self.candidates(value).iter().copied().find(|&register| self.file.is_free(register))
    }

    /// Where a value is when it is in no register. Asking is what gives it a spill slot.
    fn home(&mut self, value: ValueId) -> Location {
        if !self.graph.is_computed(value) {
            return Location::Constant(value);
        }
        self.is_spilled[value.index()] = true;
        Location::Spill(value)
    }

    fn locate(&mut self, value: ValueId) -> Location {
        self.register_of(value).map_or_else(|| self.home(value), Location::Register)
    }

    /// The position of a value's next use, as if the innermost loop went round once more before it ended. So a value from
    /// outside the loop that is used early in its body counts as used soon after the loop's last instruction.
    fn distance(&self, value: ValueId) -> Position {
        let next = self.liveness.next_use(value, self.position);
        let Some(span) = self.loops.last().filter(|span| next.is_none_or(|next| next >= span.end)) else {
            return next.unwrap_or(Position::MAX);
        };
        let is_invariant = self.liveness.spans[self.graph[value].block.index()].start < span.start;
        match self.liveness.next_use(value, span.start).filter(|used| is_invariant && span.contains(used)) {
            Some(used) => span.end + (used - span.start),
            None => next.map_or(Position::MAX, |next| next + span.len() as Position),
        }
    }

    /// A register for `value`, taken from some other value if need be, though not from those in `locked`.
    fn take_register(&mut self, value: ValueId, locked: RegisterSet) -> Register {
        if let Some(register) = self.free_register(value) {
            return register;
        }
        let available = self.candidates(value).iter().copied().filter(|&register| !locked.contains(register));
        let priority = |&register: &Register| {
            let is_constant = !self.graph.is_computed(self.file[register]);
            (is_constant, self.distance(self.file[register]))
        };
        let register =
            available.max_by_key(priority).expect("an instruction has fewer operands than there are registers");
        self.evict(register);
        register
    }

    /// Frees the registers of values that nothing after the current instruction needs.
    fn release_finished(&mut self) {
        for register in self.file.occupied().iter() {
            if self.last_needed[self.file[register].index()] <= self.position {
                self.file.release(register);
            }
        }
    }

    fn allocate_block(&mut self, block: BlockId) {
        let graph = self.graph;
        self.position = self.liveness.spans[block.index()].start;
        while self.loops.pop_if(|span| span.end <= self.position).is_some() {}
        self.enter_block(block);
        let start = self.position;
        for_each_use(graph, block, |index, operands, mentioned| {
            operands
                .iter()
                .chain(mentioned)
                .for_each(|value| self.last_needed[value.index()] = start + index as Position);
        });
        let end = self.liveness.spans[block.index()].end;
        for successor in graph[block].terminator.successors() {
            self.liveness.live_in[successor.index()].iter().for_each(|value| self.last_needed[value.index()] = end);
        }
        let mut steps = Vec::with_capacity(graph[block].instructions.len() + 2);
        for &value in &graph[block].instructions {
            self.position += 1;
            let placement = self.place_instruction(value, &mut steps);
            steps.push(Step::Instruction(value, placement));
        }
        self.position += 1;
        let terminator = &graph[block].terminator;
        if !matches!(terminator, Terminator::Jump(..)) {
            let op =
                if let Terminator::Branch(condition, ..) = *terminator { Some(Op::Guard(condition)) } else { None };
            let operands = self.place_operands(op, terminator.operands(), &mut steps);
            self.blocks[block.index()].terminator =
                Placement { operands, exit: self.place_exit(terminator.exit(), false), ..Placement::default() };
        }
        (self.blocks[block.index()].steps, self.exits[block.index()]) = (steps, self.file);
        if let Terminator::Jump(header, _) = *terminator
            && self.liveness.spans[header.index()].start <= start
        {
            self.connect(block, header);
        }
    }

    /// Loads the operands that are better in registers. With no operation, takes them where they are.
    fn place_operands(
        &mut self,
        op: Option<Op>,
        operands: &[ValueId],
        steps: &mut Vec<Step>,
    ) -> SmallVec<[Location; 4]> {
        let mut locked: RegisterSet = operands.iter().filter_map(|&operand| self.register_of(operand)).collect();
        let place = |(index, &operand): (usize, &ValueId)| {
            let location = self.locate(operand);
            let (Some(op), None) = (op, location.register()) else { return location };
            // The first operand would be loaded in any case. Another is loaded only if that evicts nothing.
            let is_worthwhile =
                self.graph.is_computed(operand) && (index == 0 || self.free_register(operand).is_some());
            if !is_worthwhile && !(self.machine.needs_register)(op, index) {
                return location;
            }
            let register = self.take_register(operand, locked);
            self.assign(operand, register);
            locked.insert(register);
            steps.push(Step::Move { target: Location::Register(register), source: location });
            Location::Register(register)
        };
        operands.iter().enumerate().map(place).collect()
    }

    /// Finds the values of a snapshot. That of a call is read while the callee runs, so it can name no register.
    fn place_exit(&mut self, exit: Option<Exit>, is_call: bool) -> Range<u32> {
        let start = self.exit_locations.len() as u32;
        for &value in exit.map_or(&[][..], |exit| &self.graph[exit.snapshot].values) {
            let location = if is_call { self.home(value) } else { self.locate(value) };
            self.exit_locations.push(location);
        }
        start..self.exit_locations.len() as u32
    }

    fn place_instruction(&mut self, value: ValueId, steps: &mut Vec<Step>) -> Placement {
        let instruction = &self.graph[value];
        let takes_any =
            matches!(instruction.op, Op::Call(..) | Op::CallC(..) | Op::Helper(_) | Op::Vectors(_) | Op::LookAhead(_));
        let operands = self.place_operands((!takes_any).then_some(instruction.op), &instruction.operands, steps);
        let mut locked = RegisterSet::EMPTY;
        if matches!(instruction.op, Op::Call(..)) {
            self.release_finished();
            self.file.occupied().iter().for_each(|register| self.evict(register));
        } else if instruction.exit.is_some() && !takes_any || (self.machine.writes_early)(instruction.op) {
            // The result may be written before the exit is taken, so it must not take the register of an operand or
            // of a value in the snapshot, even of one that dies here.
            locked = operands.iter().filter_map(|operand| operand.register()).collect();
        } else {
            self.release_finished();
        }
        let result = instruction.class.map(|_| self.result_register(value, &operands, locked));
        let live = self.file.occupied();
        let placement = Placement { operands, result, live, exit: self.place_exit(instruction.exit, takes_any) };
        if let Some(register) = result {
            self.assign(value, register);
            if let Some(preferred) = self.preferred.get_mut(self.feeds[value.index()].index()) {
                preferred.get_or_insert(register);
            }
        }
        self.release_finished();
        placement
    }

    /// The best is that of the parameter which the value is passed to, and the next best that of an operand.
    fn result_register(&mut self, value: ValueId, operands: &[Location], locked: RegisterSet) -> Register {
        let preferred = self.preferred.get(self.feeds[value.index()].index()).copied().flatten();
        let mut hints = preferred.into_iter().chain(operands.iter().filter_map(|operand| operand.register()));
        let is_usable =
            |&register: &Register| register.class() == self.graph.class(value) && self.file.is_free(register);
        hints.find(is_usable).unwrap_or_else(|| self.take_register(value, locked))
    }
}

//! Register allocation, in one forward pass.
//!
//! A value that is ever without a register is stored once, where it is defined. When registers run out, the one whose
//! next use is furthest goes, counting the way round the enclosing loop. A snapshot keeps a value alive but never
//! demands a register for it. No register survives a call; helpers save what they have to, so they cost nothing here.

#![forbid(unsafe_code)]

mod check;
mod edges;
mod liveness;
mod moves;
mod spills;

use std::ops::Range;

pub use check::check;
use liveness::{Liveness, Position, for_each_use};
pub use moves::sequence;
use smallvec::SmallVec;

use crate::ir::{BlockId, Class, Exit, Graph, Op, Terminator, ValueId};

/// Registers are numbered together, the floating-point ones after the others.
pub const REGISTERS: usize = 32;

/// What the allocator has to know of the machine.
pub struct Machine {
    /// The registers of each class, best first.
    pub words: &'static [u8],
    pub floats: &'static [u8],
    /// A register that is never allocated.
    pub scratch: u8,
    /// Whether an operand must be in a register even if it is a constant.
    pub needs_register: fn(Op, usize) -> bool,
    /// Whether an operation writes its result before it has finished with its operands.
    pub writes_early: fn(Op) -> bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Location {
    Register(u8),
    /// The spill slot of this value.
    Spill(ValueId),
    Constant(ValueId),
}

/// Where an instruction or a terminator finds things.
#[derive(Clone, Default)]
pub struct Placement {
    pub operands: SmallVec<[Location; 4]>,
    pub result: u8,
    /// A bit for each register whose value is still needed afterwards.
    pub live: u32,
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

/// The value in each register.
type File = [ValueId; REGISTERS];
const EMPTY: File = [ValueId::NONE; REGISTERS];
const NO_REGISTER: u8 = u8::MAX;

struct Allocator<'a> {
    graph: &'a Graph,
    machine: &'a Machine,
    liveness: Liveness,
    file: File,
    /// A bit for each register in use.
    occupied: u32,
    /// The register of each value, valid if the file agrees.
    registers: Vec<u8>,
    is_spilled: Vec<bool>,
    /// The last position in the current block at which each value is needed.
    last_needed: Vec<Position>,
    /// For each value, a parameter that it is passed to; and for each parameter, the register that it should get.
    feeds: Vec<ValueId>,
    preferred: Vec<u8>,
    /// The registers at the start and at the end of each block.
    entries: Vec<File>,
    exits: Vec<File>,
    /// The loops that the current block is in.
    loops: Vec<Range<Position>>,
    position: Position,
    blocks: Vec<AllocatedBlock>,
    exit_locations: Vec<Location>,
}

fn members(mut mask: u32) -> impl Iterator<Item = u8> {
    std::iter::from_fn(move || {
        let register = (mask != 0).then(|| mask.trailing_zeros() as u8)?;
        mask &= mask - 1;
        Some(register)
    })
}

/// None if the function needs more spill slots than can be numbered.
pub fn allocate(graph: &Graph, machine: &Machine) -> Option<Allocation> {
    let (values, blocks) = (graph.values.len(), graph.blocks.len());
    let mut allocator = Allocator {
        graph,
        machine,
        liveness: Liveness::new(graph),
        file: EMPTY,
        occupied: 0,
        registers: vec![0; values],
        is_spilled: vec![false; values],
        last_needed: vec![0; values],
        feeds: vec![ValueId::NONE; values],
        preferred: vec![NO_REGISTER; values],
        entries: vec![EMPTY; blocks],
        exits: vec![EMPTY; blocks],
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
    fn register_of(&self, value: ValueId) -> Option<u8> {
        Some(self.registers[value.index()]).filter(|&register| self.file[register as usize] == value)
    }

    fn assign(&mut self, value: ValueId, register: u8) {
        (self.file[register as usize], self.registers[value.index()]) = (value, register);
        self.occupied |= 1 << register;
    }

    fn release(&mut self, register: u8) {
        self.file[register as usize] = ValueId::NONE;
        self.occupied &= !(1 << register);
    }

    fn candidates(&self, value: ValueId) -> &'static [u8] {
        if self.graph.class(value) == Class::Float { self.machine.floats } else { self.machine.words }
    }

    fn free_register(&self, value: ValueId) -> Option<u8> {
        self.candidates(value).iter().copied().find(|register| self.occupied & 1 << register == 0)
    }

    /// Where a value is when it is in no register.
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

    /// How long it is until a register's value is used. A use earlier in the loop comes before any after it.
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
    fn take_register(&mut self, value: ValueId, locked: u32) -> u8 {
        if let Some(register) = self.free_register(value) {
            return register;
        }
        let available = self.candidates(value).iter().copied().filter(|register| locked & 1 << register == 0);
        let priority = |&register: &u8| {
            (!self.graph.is_computed(self.file[register as usize]), self.distance(self.file[register as usize]))
        };
        let register =
            available.max_by_key(priority).expect("an instruction has fewer operands than there are registers");
        self.home(self.file[register as usize]);
        self.release(register);
        register
    }

    fn release_finished(&mut self) {
        for register in members(self.occupied) {
            if self.last_needed[self.file[register as usize].index()] <= self.position {
                self.release(register);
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
        let mut locked = operands
            .iter()
            .filter_map(|&operand| self.register_of(operand))
            .fold(0, |mask, register| mask | 1 << register);
        let place = |(index, &operand): (usize, &ValueId)| {
            let location = self.locate(operand);
            let Some(op) = op.filter(|_| !matches!(location, Location::Register(_))) else { return location };
            let is_worthwhile =
                self.graph.is_computed(operand) && (index == 0 || self.free_register(operand).is_some());
            if !is_worthwhile && !(self.machine.needs_register)(op, index) {
                return location;
            }
            let register = self.take_register(operand, locked);
            self.assign(operand, register);
            locked |= 1 << register;
            steps.push(Step::Move { target: Location::Register(register), source: location });
            Location::Register(register)
        };
        operands.iter().enumerate().map(place).collect()
    }

    /// The state during a call names no register.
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
        let takes_any = matches!(instruction.op, Op::Call(..) | Op::CallC(..) | Op::Helper(_));
        let operands = self.place_operands((!takes_any).then_some(instruction.op), &instruction.operands, steps);
        let mut locked = 0;
        if matches!(instruction.op, Op::Call(..)) {
            self.release_finished();
            for register in members(self.occupied) {
                self.home(self.file[register as usize]);
                self.release(register);
            }
        } else if instruction.exit.is_some() && !takes_any || (self.machine.writes_early)(instruction.op) {
            locked = operands.iter().fold(0, |mask, operand| {
                if let Location::Register(register) = operand { mask | 1 << register } else { mask }
            });
        } else {
            self.release_finished();
        }
        let result = instruction.class.map(|_| {
            let hinted = self.preferred.get(self.feeds[value.index()].index()).copied().map(Location::Register);
            let is_free =
                |register: &u8| self.candidates(value).contains(register) && self.occupied & 1 << register == 0;
            let reusable = hinted
                .iter()
                .chain(&operands)
                .filter_map(|hint| if let Location::Register(register) = *hint { Some(register) } else { None })
                .find(is_free);
            reusable.unwrap_or_else(|| self.take_register(value, locked))
        });
        let placement = Placement {
            operands,
            result: result.unwrap_or(NO_REGISTER),
            live: self.occupied,
            exit: self.place_exit(instruction.exit, takes_any),
        };
        if let Some(register) = result {
            self.assign(value, register);
            if let Some(preferred) =
                self.preferred.get_mut(self.feeds[value.index()].index()).filter(|preferred| **preferred == NO_REGISTER)
            {
                *preferred = register;
            }
        }
        self.release_finished();
        placement
    }
}

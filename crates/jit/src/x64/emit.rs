//! Laying out blocks and turning instructions into machine code. Cold blocks, slow paths and exits go after the rest.

use dynasmrt::{DynamicLabel, DynasmApi, DynasmLabelApi};
use gibbous_vm::deopt::Reason;
use gibbous_vm::object::{Str, character};
use smallvec::SmallVec;

use super::assembler::{Assembler, Memory, Operand};
use super::{BASE, Probes, RAX, SPILL, VM, XMM0, stubs};
use crate::allocate::{Allocation, Location, Placement, Step};
use crate::build::Unit;
use crate::describe::Description;
use crate::ir::{Address, BlockId, Exit, Graph, Op, Origin, Terminator, ValueId};
use crate::layout::{self, SLOT};
use crate::runtime::Helper;

/// A loop whose head has so few instructions may fit in one line of the instruction cache, and is aligned to let it.
const SHORT_LOOP: usize = 8;

pub struct MachineCode<'a> {
    pub bytes: Vec<u8>,
    /// How many of the bytes are instructions.
    pub length: usize,
    pub direct_entry: usize,
    pub spill_bytes: usize,
    pub description: Description<'a>,
}

type Deferred<'a> = Box<dyn FnOnce(&mut Emitter<'a>) + 'a>;

pub(super) struct Emitter<'a> {
    pub unit: &'a Unit,
    pub allocation: &'a Allocation,
    pub assembler: Assembler,
    pub description: Description<'a>,
    labels: Vec<DynamicLabel>,
    deferred: Vec<Deferred<'a>>,
    /// Exits that are only jumped to.
    exits: Vec<(DynamicLabel, Origin, Exit, &'a Placement)>,
    /// Leads to the stub that saves the registers.
    common_exit: DynamicLabel,
    /// Where the function calls itself.
    pub own_entry: DynamicLabel,
    pub spill_bytes: i32,
    /// Whether any guard may be made to fail.
    pub is_stressed: bool,
    pub probes: Option<Probes>,
    /// Whether the last block runs on into the next.
    falls_through: bool,
}

pub fn emit<'a>(
    unit: &'a Unit,
    allocation: &'a Allocation,
    is_loop_entry: bool,
    is_stressed: bool,
    probes: Option<Probes>,
) -> MachineCode<'a> {
    let (graph, mut assembler) = (&unit.graph, Assembler::new());
    let (labels, common_exit) = (graph.blocks.iter().map(|_| assembler.label()).collect(), assembler.label());
    let (description, spill_bytes) = (Description::new(unit, allocation), 8 * allocation.spill_count.max(1) as i32);
    let own_entry = assembler.label();
    let mut emitter = Emitter {
        unit,
        allocation,
        assembler,
        description,
        labels,
        deferred: Vec::new(),
        exits: Vec::new(),
        common_exit,
        own_entry,
        spill_bytes,
        is_stressed,
        probes,
        falls_through: false,
    };
    let direct_entry = if is_loop_entry { emitter.loop_prologue() } else { emitter.prologue() };
    let needed = |&block: &BlockId| block == graph.order[0] || emitter.destination(block) == block;
    let (cold, mut blocks): (Vec<_>, Vec<_>) =
        graph.order.iter().copied().filter(needed).partition(|&block| graph[block].is_cold);
    blocks.extend(cold);
    for (index, &block) in blocks.iter().enumerate() {
        if graph.is_own_entry(block) {
            emitter.own_prologue();
        }
        emitter.block(block, blocks.get(index + 1).copied().filter(|&next| !graph.is_own_entry(next)));
    }
    while let Some(deferred) = emitter.deferred.pop() {
        deferred(&mut emitter);
    }
    for (label, origin, exit, placement) in std::mem::take(&mut emitter.exits) {
        emitter.assembler.bind(label);
        emitter.leave(origin, exit, placement);
    }
    emitter.assembler.bind(common_exit);
    emitter.assembler.jump_to_address(stubs::exit as *const () as usize);
    let (bytes, length) = emitter.assembler.finish();
    MachineCode { bytes, length, direct_entry, spill_bytes: spill_bytes as usize, description: emitter.description }
}

impl<'a> Emitter<'a> {
    pub fn graph(&self) -> &'a Graph {
        &self.unit.graph
    }

    pub fn operand(&self, location: Location) -> Operand {
        match location {
            Location::Register(register) => Operand::Register(register),
            Location::Spill(value) => Operand::Memory(Memory::at(
                SPILL,
                8 * i32::from(self.allocation.spill_slots[value.index()].expect("a spilled value has a slot")),
            )),
            Location::Constant(value) => Operand::Immediate(self.graph().constant(value).expect("a constant")),
        }
    }

    /// Where a jump to `block` should really go: past blocks that would be nothing but another jump.
    fn destination(&self, mut block: BlockId) -> BlockId {
        while let Terminator::Jump(target, _) = self.graph()[block].terminator
            && !self.graph().is_own_entry(block)
            && self.allocation.blocks[block.index()].steps.is_empty()
            && self.graph()[block]
                .parameters
                .iter()
                .all(|parameter| self.allocation.spill_slots[parameter.index()].is_none())
        {
            block = target;
        }
        block
    }

    /// Emits `slow_path` out of line. It is entered at the label returned, and goes on at `resume` when it ends.
    pub fn defer(&mut self, resume: DynamicLabel, slow_path: impl FnOnce(&mut Self) + 'a) -> DynamicLabel {
        let (label, origin) = (self.assembler.label(), self.probes.as_ref().map(|probes| probes.origin));
        self.deferred.push(Box::new(move |emitter| {
            emitter.attribute_entry_to(origin.unwrap_or_default(), true);
            emitter.assembler.bind(label);
            slow_path(emitter);
            x64!(emitter.assembler; jmp =>resume);
        }));
        label
    }

    fn leave(&mut self, origin: Origin, exit: Exit, placement: &Placement) {
        self.attribute_to(origin);
        x64!(self.assembler; call =>self.common_exit);
        self.description.note_exit(self.assembler.offset(), origin, exit, placement.exit.clone());
    }

    /// The label of an instruction's exit. Call it before setting the flags.
    pub fn exit_label(&mut self, value: ValueId, placement: &'a Placement) -> DynamicLabel {
        let (label, instruction) = (self.assembler.label(), &self.graph()[value]);
        self.exits.push((label, instruction.origin, instruction.exit.expect("the instruction can exit"), placement));
        // An exit runs the instruction again, which would call a host function a second time.
        let is_host_call = |&operand: &ValueId| matches!(self.graph()[operand].op, Op::Helper(Helper::Host(_)));
        if self.is_stressed && !instruction.operands.iter().any(is_host_call) {
            x64!(self.assembler; dec DWORD [r15 + layout::VM_GUARDS_UNTIL_FAILURE]; js =>label);
        }
        label
    }

    fn spill(&mut self, value: ValueId, location: Location) {
        if self.allocation.spill_slots[value.index()].is_some() && location != Location::Spill(value) {
            self.assembler.copy(self.operand(Location::Spill(value)), self.operand(location));
        }
    }

    fn block(&mut self, id: BlockId, next: Option<BlockId>) {
        let (block, allocated) = (&self.graph()[id], &self.allocation.blocks[id.index()]);
        if block.is_loop_header {
            self.assembler.align(if allocated.steps.len() <= SHORT_LOOP { 32 } else { 16 });
            self.description.note_position(self.assembler.offset(), self.graph()[block.instructions[0]].origin, true);
        }
        self.assembler.bind(self.labels[id.index()]);
        let first = block.instructions.first().map_or(block.origin, |&value| self.graph()[value].origin);
        let falls_in = std::mem::take(&mut self.falls_through) && block.predecessors.len() == 1;
        self.attribute_entry_to(first, !falls_in);
        block
            .parameters
            .iter()
            .zip(&allocated.parameters)
            .for_each(|(&parameter, &location)| self.spill(parameter, location));
        for step in &allocated.steps {
            match *step {
                Step::Move { target, source } => self.assembler.copy(self.operand(target), self.operand(source)),
                Step::Instruction(value, ref placement) => {
                    self.description.note_position(self.assembler.offset(), self.graph()[value].origin, false);
                    self.attribute_to(self.graph()[value].origin);
                    self.instruction(value, placement);
                    self.spill(value, Location::Register(placement.result));
                }
            }
        }
        let operands = &allocated.terminator.operands;
        match block.terminator {
            Terminator::Jump(target, _) => self.jump(target, next),
            Terminator::Branch(condition, _, [yes, no]) => {
                self.description.note_position(self.assembler.offset(), block.origin, false);
                self.attribute_to(block.origin);
                self.assembler.compare(condition, self.operand(operands[0]), self.operand(operands[1]));
                let (yes, no) = (self.destination(yes), self.destination(no));
                let is_inverted = Some(yes) == next || Some(no) != next && self.graph()[no].is_cold;
                let (condition, taken, other) =
                    if is_inverted { (condition.negated(), no, yes) } else { (condition, yes, no) };
                self.assembler.jump_if(condition, self.labels[taken.index()]);
                self.jump(other, next);
            }
            Terminator::Exit(exit) => self.leave(block.origin, exit, &allocated.terminator),
            Terminator::Return(_) => self.return_to_caller(block.origin, operands[0], operands[1]),
            Terminator::TailCall(_) => self.tail_call(block.origin, operands[0], operands[1]),
            Terminator::Unfinished => unreachable!("every block has a terminator"),
        }
    }

    fn jump(&mut self, target: BlockId, next: Option<BlockId>) {
        let target = self.destination(target);
        self.falls_through = Some(target) == next;
        if !self.falls_through {
            self.assembler.fit_jump(0);
            x64!(self.assembler; jmp =>self.labels[target.index()]);
        }
    }

    /// The memory that an address names. It may use `rax`.
    fn memory(&mut self, address: Address, operands: &[Operand]) -> Memory {
        let register = |index: usize| {
            if let Operand::Register(register) = operands[index] {
                register
            } else {
                unreachable!("addresses are in registers")
            }
        };
        match address {
            Address::Field(offset) => Memory::at(register(0), offset),
            Address::Stack(offset) => Memory::at(BASE, offset - SLOT),
            Address::Vm(offset) => Memory::at(VM, offset),
            Address::Element => Memory { base: register(0), index: Some((register(1), 8)), offset: -8 },
            Address::Byte(offset) => Memory { base: register(0), index: Some((register(1), 1)), offset },
            Address::Scaled(scale, offset) => {
                Memory { base: register(0), index: Some((register(1), scale)), offset: offset.into() }
            }
            Address::ElementTag => {
                x64!(self.assembler; mov rax, Rq(register(0)); sub rax, Rq(register(1)));
                Memory::at(RAX, crate::layout::ARRAY_HEADER)
            }
        }
    }

    fn instruction(&mut self, value: ValueId, placement: &'a Placement) {
        let (instruction, result) = (&self.graph()[value], placement.result);
        let operands: SmallVec<[Operand; 4]> =
            placement.operands.iter().map(|&location| self.operand(location)).collect();
        match instruction.op {
            Op::Load(address, width, _) | Op::LoadImmutable(address, width) => {
                let memory = self.memory(address, &operands);
                self.load(result, memory, width);
            }
            Op::Store(address, width, _) => {
                let memory = self.memory(address, &operands);
                self.store(memory, width, operands[address.operands()]);
            }
            Op::StackAddress(offset) => x64!(self.assembler; lea Rq(result), [rbx + offset - SLOT]),
            Op::Guard(condition) => {
                let exit = self.exit_label(value, placement);
                self.assembler.compare(condition, operands[0], operands[1]);
                self.assembler.jump_if(condition.negated(), exit);
            }
            Op::GuardMemory(address, width, condition, _) => {
                let (exit, memory) = (self.exit_label(value, placement), self.memory(address, &operands));
                self.compare_memory(memory, width, condition, operands[address.operands()]);
                self.assembler.jump_if(condition.negated(), exit);
            }
            Op::FloatToInteger => {
                let exit = self.exit_label(value, placement);
                self.float_to_integer(result, operands[0], exit);
            }
            Op::Poll => {
                let (origin, exit, resume) =
                    (instruction.origin, instruction.exit.expect("a poll can exit"), self.assembler.label());
                debug_assert_eq!(exit.reason, Reason::Poll);
                let serve = self.defer(resume, move |emitter| emitter.leave(origin, exit, placement));
                self.assembler.jump_if_polled(serve);
                self.assembler.bind(resume);
            }
            Op::TypeName => {
                let index = self.assembler.in_register(operands[0], RAX);
                x64!(self.assembler; mov Rq(result), [r15 + Rq(index) * 8 + layout::VM_TYPE_NAMES]);
            }
            Op::Character => {
                const _: () = assert!(size_of::<Str>() == 3 * 8);
                let byte = self.assembler.in_register(operands[0], RAX);
                x64!(self.assembler
                    ; lea rax, [Rq(byte) + Rq(byte) * 2]
                    ; mov Rq(result), QWORD character(0).address() as i64
                    ; lea Rq(result), [Rq(result) + rax * 8]
                );
            }
            Op::Helper(helper) => {
                self.call_helper(helper, &placement.operands, &instruction.operands, placement.live);
                self.assembler.load(result, Operand::Register(if result >= XMM0 { super::XMM15 } else { RAX }));
            }
            Op::Call(callee, slot, nesting) => self.call(value, placement, callee, slot, nesting),
            Op::CallC(index, _) => self.call_c(value, placement, &self.graph().c_calls[index as usize]),
            Op::LeaveVarargFrame => {
                x64!(self.assembler; mov eax, [rbx + layout::SLOT_LINK - SLOT]; shl rax, 4; sub rbx, rax)
            }
            Op::GuardLacks(event) => self.guard_lacks(value, placement, event),
            Op::FindField => self.find_field(result, &operands),
            Op::FindEntry => {
                // The tag may be in a register, if the key is the same constant.
                let tag = self.graph().constant(self.graph()[value].operands[2]).expect("the key's tag is known");
                self.find_entry(result, &operands, tag)
            }
            Op::Measure => self.measure(&operands),
            Op::Reach => self.reach(&operands),
            Op::Allocate(size) => self.allocate(placement, size),
            Op::Charge(bytes) => self.charge(placement, bytes),
            Op::Barrier => self.barrier(placement),
            op => self.arithmetic(op, result, &operands, placement.live),
        }
    }
}

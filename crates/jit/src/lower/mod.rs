//! Lowering: turning a graph whose registers are allocated into machine code, for any [`MacroAssembler`].
//!
//! It makes one pass over the blocks and chooses no registers. Nor does it look at the VM: it has the graph, the offsets
//! in `layout.rs`, the addresses of the runtime's functions, and what a [`Request`] tells it.
//!
//! # The order of the code
//!
//! What is likely to run is contiguous, and everything else comes after it. Take this function:
//!
//! ```lua
//! local function wrap(list) return {list[1]} end
//! ```
//!
//! ```text
//! prologue       save the return address
//!                no room for the frame, or the poll word is set? ────────┐
//! warm blocks    is `list` a table, with a first element? ─────────────┐ │
//!                is the allocation cursor at its end? ───────────────┐ │ │
//!          done: fill in the new table; return                       │ │ │
//! cold blocks    (outcomes that the interpreter has seldom seen)     │ │ │
//! slow paths     save live registers; refill; restore; jump done  ◀──┘ │ │
//!                depart, so that the VM makes the call  ◀──────────────│─┘
//! exits          call common_exit  ◀───────────────────────────────────┘
//! common_exit    jump to the stub that saves all registers
//! ```
//!
//! A **slow path** does what the inline code cannot, and comes back. [`Lowering::defer`] takes it as a closure, which
//! runs when the blocks are done. An **exit** leaves for the interpreter. It is a single call, and moves no value: its
//! return address identifies it, and the [`Description`] tells the VM where each value is at that address.

#![forbid(unsafe_code)]

mod allocation;
mod arithmetic;
mod c_calls;
mod calls;
mod frames;
mod instructions;
mod look_ahead;
mod probes;
mod tables;
mod vector_nodes;
mod vectors;

use foldhash::HashMap;

pub use instructions::machine;
pub use tables::find_field_stub;

use crate::allocate::{Allocation, Location, Placement, Step, sequence};
use crate::describe::Description;
use crate::ir::{AliasSet, BlockId, Exit, Graph, LoopTree, Op, Origin, Terminator, ValueId, Width};
use crate::layout;
use crate::masm::{Assembled, Label, MacroAssembler, Memory, Operand, Register, Stub, TooLong};
use crate::runtime::Helper;

/// What the lowering has to know besides the graph.
pub struct Request {
    /// Whether the code takes over a running frame in the middle of a loop, and is never called.
    pub is_loop_entry: bool,
    pub parameter_count: u8,
    pub is_vararg: bool,
    /// How many slots the frame needs, from its function's on, with all that is inlined in it.
    pub frame_slots: usize,
    /// Whether any guard may be made to fail.
    pub is_stressed: bool,
    /// How far branches must be able to go, however short the code is. Stress uses it to try the forms for long code.
    pub least_reach: usize,
    /// None unless the state is observed. Then, the address of the counter of each call, by its function and `pc`.
    pub call_counters: Option<HashMap<(u32, u32), usize>>,
    /// Where [`find_field_stub`] is installed, if the graph needs it.
    pub find_field: Option<usize>,
    /// How far the C library's `errno` is from the thread pointer.
    pub errno_offset: i32,
}

pub struct MachineCode<'a> {
    pub bytes: Vec<u8>,
    /// How many of the bytes are instructions.
    pub length: usize,
    /// Where the interpreter enters, having linked the frame itself.
    pub direct_entry: usize,
    pub spill_bytes: usize,
    pub description: Description<'a>,
}

type SlowPath<'a, M> = Box<dyn FnOnce(&mut Lowering<'a, M>) + 'a>;

struct Lowering<'a, M> {
    graph: &'a Graph,
    allocation: &'a Allocation,
    request: &'a Request,
    masm: M,
    description: Description<'a>,
    /// The start of each block.
    labels: Vec<Label>,
    slow_paths: Vec<SlowPath<'a, M>>,
    /// Exits that are only jumped to.
    exits: Vec<(Label, Origin, Exit, &'a Placement)>,
    /// Leads to the stub that saves the registers.
    common_exit: Label,
    /// Where the function calls itself.
    own_entry: Label,
    /// Never zero, so that a thread has optimized frames just when its spill stack is in use.
    spill_bytes: i32,
    /// The instruction of bytecode that is being lowered, while the state is observed.
    origin: Origin,
    /// Whether the last block runs on into the next.
    falls_through: bool,
}

pub fn lower<'a, M: MacroAssembler>(
    graph: &'a Graph,
    allocation: &'a Allocation,
    description: Description<'a>,
    request: &'a Request,
    reach: usize,
) -> Result<MachineCode<'a>, TooLong> {
    let mut masm = M::with_reach(reach);
    let mut lowering = Lowering {
        graph,
        allocation,
        request,
        description,
        labels: graph.blocks.iter().map(|_| masm.label()).collect(),
        slow_paths: Vec::new(),
        exits: Vec::new(),
        common_exit: masm.label(),
        own_entry: masm.label(),
        spill_bytes: 8 * allocation.spill_count.max(1) as i32,
        origin: Origin::default(),
        falls_through: false,
        masm,
    };
    let direct_entry = if request.is_loop_entry { lowering.loop_prologue() } else { lowering.prologue() };
    lowering.blocks();
    lowering.slow_paths_and_exits();
    let Lowering { masm, description, spill_bytes, .. } = lowering;
    let Assembled { bytes, length } = masm.finish()?;
    Ok(MachineCode { bytes, length, direct_entry, spill_bytes: spill_bytes as usize, description })
}

/// Moves the ways out of each loop, such as the code before a `break`, to after it. Its iterations then need not jump over them.
fn close_up_loops(graph: &Graph, blocks: &mut [BlockId]) {
    let mut positions = vec![None; graph.blocks.len()];
    blocks.iter().enumerate().for_each(|(position, block)| positions[block.index()] = Some(position));
    let mut is_member = vec![false; graph.blocks.len()];
    for found in LoopTree::new(graph).loops() {
        let own = || found.blocks.iter().filter_map(|block| positions[block.index()]);
        let Some((first, last)) = own().min().zip(own().max()) else { continue };
        found.blocks.iter().for_each(|block| is_member[block.index()] = true);
        blocks[first..=last].sort_by_key(|block| !is_member[block.index()]);
        found.blocks.iter().for_each(|block| is_member[block.index()] = false);
        (first..=last).for_each(|position| positions[blocks[position].index()] = Some(position));
    }
}

impl<'a, M: MacroAssembler> Lowering<'a, M> {
    /// A field of the VM.
    fn vm(offset: i32) -> Memory {
        Memory::at(M::VM, offset)
    }

    fn operand(&self, location: Location) -> Operand {
        match location {
            Location::Register(register) => register.into(),
            Location::Spill(value) => {
                let slot = self.allocation.spill_slots[value.index()].expect("a spilled value has a slot");
                Memory::at(M::SPILL, 8 * i32::from(slot)).into()
            }
            Location::Constant(value) => self.graph.constant(value).expect("a constant").into(),
        }
    }

    /// Makes each `(target, source)` move as if all at once. `spare` breaks cycles.
    fn move_all(&mut self, moves: impl IntoIterator<Item = (Operand, Operand)>, spare: Register) {
        for (target, source) in sequence(moves.into_iter().collect(), spare.into()) {
            self.masm.copy(target, source);
        }
    }

    /// Emits `slow_path` out of line. It is entered at the label returned, and goes on at `resume` when it ends.
    fn defer(&mut self, resume: Label, slow_path: impl FnOnce(&mut Self) + 'a) -> Label {
        let (label, origin) = (self.masm.label(), self.origin);
        self.slow_paths.push(Box::new(move |this| {
            this.attribute_entry_to(origin, true);
            this.masm.bind(label);
            slow_path(this);
            this.masm.jump(resume);
        }));
        label
    }

    /// The label of an instruction's exit.
    fn exit_label(&mut self, value: ValueId, placement: &'a Placement) -> Label {
        let (label, instruction) = (self.masm.label(), &self.graph[value]);
        self.exits.push((label, instruction.origin, instruction.exit.expect("the instruction can exit"), placement));
        // After an exit the interpreter runs the whole instruction again. If this guard checks that a helper has done its
        // work, a needless exit would do that twice: a second `t[k] = nil` finds no key, and calls `__newindex`.
        let has_acted = |&operand: &ValueId| match self.graph[operand].op {
            Op::Helper(helper) => {
                matches!(helper, Helper::Host(_) | Helper::TakeFromBuffer)
                    || helper.effects().writes.overlaps(AliasSet::TABLES | AliasSet::C_MEMORY)
            }
            _ => false,
        };
        if self.request.is_stressed && !instruction.operands.iter().any(has_acted) {
            self.masm.count_down(Self::vm(layout::VM_GUARDS_UNTIL_FAILURE), Width::Bits32, 1, label);
        }
        label
    }

    fn leave(&mut self, origin: Origin, exit: Exit, placement: &Placement) {
        self.attribute_to(origin);
        self.masm.call_exit(self.common_exit);
        self.description.note_exit(self.masm.offset(), origin, exit, placement.exit.clone());
    }

    fn blocks(&mut self) {
        let graph = self.graph;
        let needed = |&block: &BlockId| block == graph.order[0] || self.destination(block) == block;
        let (cold, mut blocks): (Vec<_>, Vec<_>) =
            graph.order.iter().copied().filter(needed).partition(|&block| graph[block].is_cold);
        close_up_loops(graph, &mut blocks);
        blocks.extend(cold);
        for (index, &block) in blocks.iter().enumerate() {
            if graph.is_own_entry(block) {
                self.own_prologue();
            }
            // Nothing may fall through into that prologue.
            let next = blocks.get(index + 1).copied().filter(|&next| !graph.is_own_entry(next));
            self.block(block);
            self.terminator(block, next);
        }
    }

    fn slow_paths_and_exits(&mut self) {
        // A slow path may have slow paths of its own.
        while let Some(slow_path) = self.slow_paths.pop() {
            slow_path(self);
        }
        for (label, origin, exit, placement) in std::mem::take(&mut self.exits) {
            self.masm.bind(label);
            self.leave(origin, exit, placement);
        }
        self.masm.bind(self.common_exit);
        self.masm.jump_to(M::stub(Stub::Exit));
    }

    /// Where a jump to `block` should really go: past blocks that would be nothing but another jump.
    fn destination(&self, mut block: BlockId) -> BlockId {
        let is_spilled = |parameter: &ValueId| self.allocation.spill_slots[parameter.index()].is_some();
        while let Terminator::Jump(target, _) = self.graph[block].terminator
            && !self.graph.is_own_entry(block)
            && self.allocation.blocks[block.index()].steps.is_empty()
            && !self.graph[block].parameters.iter().any(is_spilled)
        {
            block = target;
        }
        block
    }

    /// Stores a value that has just been defined, if it has a spill slot and is not there already.
    fn spill(&mut self, value: ValueId, location: Location) {
        if self.allocation.spill_slots[value.index()].is_some() && location != Location::Spill(value) {
            self.masm.copy(self.operand(Location::Spill(value)), self.operand(location));
        }
    }

    /// All of a block but its terminator.
    fn block(&mut self, id: BlockId) {
        let (graph, allocated) = (self.graph, &self.allocation.blocks[id.index()]);
        let block = &graph[id];
        let first = block.instructions.first().map_or(block.origin, |&value| graph[value].origin);
        if block.is_loop_header {
            self.masm.align_loop(allocated.steps.len());
            self.description.note_position(self.masm.offset(), first, true);
        }
        self.masm.bind(self.labels[id.index()]);
        let is_only_fallen_into = std::mem::take(&mut self.falls_through) && block.predecessors.len() == 1;
        self.attribute_entry_to(first, !is_only_fallen_into);
        for (&parameter, &location) in block.parameters.iter().zip(&allocated.parameters) {
            self.spill(parameter, location);
        }
        for step in &allocated.steps {
            match *step {
                Step::Move { target, source } => self.masm.copy(self.operand(target), self.operand(source)),
                Step::Instruction(value, ref placement) => {
                    self.description.note_position(self.masm.offset(), graph[value].origin, false);
                    self.attribute_to(graph[value].origin);
                    self.instruction(value, placement);
                    if let Some(result) = placement.result {
                        self.spill(value, Location::Register(result));
                    }
                }
            }
        }
    }

    /// `next` is the block whose code comes straight after.
    fn terminator(&mut self, id: BlockId, next: Option<BlockId>) {
        let (block, placement) = (&self.graph[id], &self.allocation.blocks[id.index()].terminator);
        let operands = |this: &Self| [0, 1].map(|index| this.operand(placement.operands[index]));
        match block.terminator {
            Terminator::Jump(target, _) => self.jump(target, next),
            Terminator::Branch(condition, _, [yes, no]) => {
                self.description.note_position(self.masm.offset(), block.origin, false);
                self.attribute_to(block.origin);
                // Fall through if possible. If not, let the conditional branch go to the cold side, so it is seldom taken.
                let (yes, no) = (self.destination(yes), self.destination(no));
                let is_inverted = Some(yes) == next || Some(no) != next && self.graph[no].is_cold;
                let (condition, taken, other) =
                    if is_inverted { (condition.negated(), no, yes) } else { (condition, yes, no) };
                let [left, right] = operands(self);
                self.masm.branch(condition, left, right, self.labels[taken.index()]);
                self.jump(other, next);
            }
            Terminator::Exit(exit) => self.leave(block.origin, exit, placement),
            Terminator::Return(_) => self.return_to_caller(block.origin, operands(self)),
            Terminator::TailCall(_) => self.tail_call(block.origin, operands(self)),
            Terminator::Unfinished => unreachable!("every block has a terminator"),
        }
    }

    fn jump(&mut self, target: BlockId, next: Option<BlockId>) {
        let target = self.destination(target);
        self.falls_through = Some(target) == next;
        if !self.falls_through {
            self.masm.jump(self.labels[target.index()]);
        }
    }
}

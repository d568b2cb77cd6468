//! The IR: SSA values in basic blocks with parameters, and snapshots of the interpreter's state for the exits.
//!
//! Blocks are kept in an order in which definitions come before uses and each loop is contiguous. The target of a
//! branch has no other predecessor, so no edge is critical.
//!
//! A graph points to nothing in the VM. It names instructions by their [`Origin`] and objects by their [`ObjectId`], so
//! it can be worked on by another thread.

#![forbid(unsafe_code)]

mod c_call;
mod effects;
mod immediates;
mod interval;
pub mod look_ahead;
mod loops;
mod op;
mod print;
pub mod vector_loop;
mod verify;

pub use c_call::{CCall, CFrame, CResult};
pub use effects::{AliasSet, Effects, FieldId, Region, vocabulary};

use gibbous_vm::deopt::{Form, Reason};
use gibbous_vm::frame::Link;
use gibbous_vm::value::{Tag, TagSet};
pub use immediates::{Address, Callee, Class, Condition, ObjectId, ObjectKind, Width};
pub use interval::Interval;
pub use loops::{Loop, LoopTree};
pub use op::Op;
pub use print::Labels;
use smallvec::SmallVec;

macro_rules! ids {
    ($($name:ident in $list:ident: $element:ty;)*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub u32);

        impl $name {
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }

        impl std::ops::Index<$name> for Graph {
            type Output = $element;

            fn index(&self, id: $name) -> &$element {
                &self.$list[id.index()]
            }
        }

        impl std::ops::IndexMut<$name> for Graph {
            fn index_mut(&mut self, id: $name) -> &mut $element {
                &mut self.$list[id.index()]
            }
        }
    )*};
}

ids! {
    ValueId in values: Instruction;
    BlockId in blocks: Block;
    SnapshotId in snapshots: Snapshot;
}

impl ValueId {
    /// No value.
    pub const NONE: ValueId = ValueId(u32::MAX);
    pub const ZERO: ValueId = ValueId(0);
    pub const ONE: ValueId = ValueId(1);

    /// Every graph starts with the constants that tags are.
    pub const fn of_tag(tag: Tag) -> ValueId {
        ValueId(tag as u32)
    }

    pub fn as_tag(self) -> Option<Tag> {
        Tag::ALL.get(self.index()).copied()
    }
}

pub type Operands = SmallVec<[ValueId; 4]>;

/// An instruction of one of the functions being compiled.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Origin {
    pub function: u32,
    pub pc: u32,
}

#[derive(Clone, Copy, Debug)]
pub struct Exit {
    pub snapshot: SnapshotId,
    pub reason: Reason,
    /// The instruction whose speculation has failed, if the exit is taken.
    pub site: Origin,
    /// Whether the guard may be made earlier than the program would reach it.
    pub may_move: bool,
    /// Whether the guard is expected to pass even on the paths that do not reach it, so that it may leave a branch.
    pub holds_on_every_path: bool,
    /// How much that instruction had seen, if the guard rests on it.
    pub seen: Option<u8>,
}

pub struct Instruction {
    pub op: Op,
    pub operands: Operands,
    /// None if there is no result.
    pub class: Option<Class>,
    pub exit: Option<Exit>,
    pub block: BlockId,
    pub origin: Origin,
    /// If the result is a tag, which it can be.
    pub tags: TagSet,
}

#[derive(Clone, Debug)]
pub enum Terminator {
    /// The block is still being built.
    Unfinished,
    Jump(BlockId, Vec<ValueId>),
    Branch(Condition, [ValueId; 2], [BlockId; 2]),
    Exit(Exit),
    /// `link, count`. The results are in their slots.
    Return([ValueId; 2]),
    /// `prototype, count`. The frame has been rewritten for the callee.
    TailCall([ValueId; 2]),
}

impl Terminator {
    pub fn operands(&self) -> &[ValueId] {
        match self {
            Terminator::Jump(_, arguments) => arguments,
            Terminator::Branch(_, operands, _) | Terminator::Return(operands) | Terminator::TailCall(operands) => {
                operands
            }
            Terminator::Unfinished | Terminator::Exit(_) => &[],
        }
    }

    pub fn operands_mut(&mut self) -> &mut [ValueId] {
        match self {
            Terminator::Jump(_, arguments) => arguments,
            Terminator::Branch(_, operands, _) | Terminator::Return(operands) | Terminator::TailCall(operands) => {
                operands
            }
            Terminator::Unfinished | Terminator::Exit(_) => &mut [],
        }
    }

    pub fn successors(&self) -> &[BlockId] {
        match self {
            Terminator::Jump(target, _) => std::slice::from_ref(target),
            Terminator::Branch(_, _, targets) => targets,
            _ => &[],
        }
    }

    pub fn exit(&self) -> Option<Exit> {
        if let Terminator::Exit(exit) = *self { Some(exit) } else { None }
    }
}

pub struct Block {
    pub parameters: Vec<ValueId>,
    pub instructions: Vec<ValueId>,
    pub terminator: Terminator,
    pub origin: Origin,
    /// A loop's header has its entry first.
    pub predecessors: SmallVec<[BlockId; 2]>,
    pub dominator: BlockId,
    /// The distance from the entry in the dominator tree.
    pub depth: u32,
    /// Seldom run: its code goes out of line.
    pub is_cold: bool,
    pub is_loop_header: bool,
    /// For the header of a numeric loop over integers.
    pub counter: Option<Counter>,
}

/// What the language promises of a numeric loop: its index goes by equal steps from its first value to its last, and
/// does not wrap around. The debug library can make it wrap, but not come back near its start.
#[derive(Clone, Copy)]
pub struct Counter {
    /// A parameter of the loop's header. The other two are defined before the loop.
    pub index: ValueId,
    pub last: ValueId,
    pub step: ValueId,
    /// The instruction to blame if a guard on the last index fails. None if no such guard may be made.
    pub blamed: Option<Origin>,
}

/// A Lua value. The payload is of class `Float` just when the tag is the constant `Float`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lua {
    pub tag: ValueId,
    pub payload: ValueId,
}

impl Lua {
    pub const NIL: Lua = Lua::new(Tag::Nil, ValueId::ZERO);
    /// Not in any register: in a snapshot, the stack has it.
    pub const UNLOADED: Lua = Lua { tag: ValueId::NONE, payload: ValueId::NONE };

    /// In a snapshot, the bits of a tag which says that the payload's low half is a signed integer.
    pub const PARTIAL_INTEGER: u64 = 1 << 32 | Tag::Integer as u64;

    pub const fn new(tag: Tag, payload: ValueId) -> Lua {
        Lua { tag: ValueId::of_tag(tag), payload }
    }

    pub const fn boolean(value: bool) -> Lua {
        Lua::new(if value { Tag::True } else { Tag::False }, ValueId::ZERO)
    }

    pub fn known_tag(self) -> Option<Tag> {
        self.tag.as_tag()
    }

    pub fn is(self, tag: Tag) -> bool {
        self.tag == ValueId::of_tag(tag)
    }
}

/// A frame that exists only in the compiler.
#[derive(Clone, Copy, Debug)]
pub struct InlineFrame {
    pub slot: usize,
    pub function: Lua,
    pub link: Link,
    pub site: Origin,
    pub remaining: usize,
}

/// An object that has not been allocated.
#[derive(Clone, Debug)]
pub struct VirtualObject {
    /// Its `Op::Virtual`.
    pub identity: ValueId,
    pub form: Form,
    pub contents: Vec<Lua>,
}

impl VirtualObject {
    pub fn value(&self) -> Lua {
        Lua::new(self.form.tag(), self.identity)
    }
}

/// What the interpreter needs in order to take over.
#[derive(Clone)]
pub struct Snapshot {
    pub site: Origin,
    pub tail_called: Lua,
    pub frames: Vec<InlineFrame>,
    pub slots: Vec<(u16, Lua)>,
    pub objects: Vec<VirtualObject>,
    /// The first slot of an open list, and its length.
    pub open: Option<(usize, ValueId)>,
    /// In code that counts instructions: the count of the hook, and what is still to be taken off it.
    pub hook_count: Option<(ValueId, u32)>,
    /// The values mentioned that need a place, once each. Filled in for the register allocator.
    pub values: Vec<ValueId>,
}

impl Snapshot {
    pub fn for_each_value(&mut self, mut visit: impl FnMut(&mut ValueId)) {
        let mut visit_both = |value: &mut Lua| {
            if *value != Lua::UNLOADED {
                visit(&mut value.tag);
                visit(&mut value.payload);
            }
        };
        self.slots.iter_mut().for_each(|slot| visit_both(&mut slot.1));
        self.objects.iter_mut().flat_map(|object| &mut object.contents).for_each(&mut visit_both);
        self.frames.iter_mut().for_each(|frame| visit_both(&mut frame.function));
        visit_both(&mut self.tail_called);
        self.open.iter_mut().for_each(|(_, count)| visit(count));
        self.hook_count.iter_mut().for_each(|(count, _)| visit(count));
    }
}

/// Where a function's calls to itself come in.
pub struct OwnEntry {
    /// Its parameters all stay, as they have more sources than its one predecessor.
    pub block: BlockId,
    /// The slot and the tag of the argument that each parameter stands for.
    pub unboxed: Vec<(usize, Tag)>,
}

#[derive(Default)]
pub struct Graph {
    pub own_entry: Option<OwnEntry>,
    /// With those that have been dropped or are in no block. To visit the code, go through the blocks in `order`.
    pub values: Vec<Instruction>,
    pub blocks: Vec<Block>,
    pub snapshots: Vec<Snapshot>,
    pub c_calls: Vec<CCall>,
    pub vector_loops: Vec<vector_loop::VectorLoop>,
    pub look_aheads: Vec<look_ahead::LookAhead>,
    /// The blocks that are part of the function.
    pub order: Vec<BlockId>,
    /// Empty unless the graph is to be printed.
    pub labels: Labels,
}

const _: () = {
    const fn can_go_to_another_thread<T: Send>() {}
    can_go_to_another_thread::<Graph>()
};

impl Graph {
    /// The bits of a value that is a constant of either class, or the address of an object.
    pub fn constant(&self, value: ValueId) -> Option<u64> {
        if let Op::Constant(bits) | Op::Object(_, _, bits) = self[value].op { Some(bits) } else { None }
    }

    /// Makes a value that is not yet among the instructions of its block.
    pub fn add_value(
        &mut self,
        op: Op,
        operands: Operands,
        class: Option<Class>,
        block: BlockId,
        origin: Origin,
    ) -> ValueId {
        self.values.push(Instruction { op, operands, class, exit: None, block, origin, tags: TagSet::ANY });
        ValueId(self.values.len() as u32 - 1)
    }

    pub fn class(&self, value: ValueId) -> Class {
        self[value].class.expect("an operand has a result")
    }

    /// Whether the value is computed, and so needs a register or a spill slot.
    pub fn is_computed(&self, value: ValueId) -> bool {
        !matches!(self[value].op, Op::Constant(_) | Op::Object(..) | Op::Virtual)
    }
    /// The index of a parameter among those of its block, and so among the operands of each jump there.
    pub fn position_of(&self, parameter: ValueId) -> usize {
        let parameters = &self[self[parameter].block].parameters;
        parameters.iter().position(|&own| own == parameter).expect("a phi is a parameter of its block")
    }

    /// What a parameter gets from one of the predecessors of its block.
    pub fn argument(&self, from: BlockId, parameter: ValueId) -> ValueId {
        self[from].terminator.operands()[self.position_of(parameter)]
    }

    /// The same for any value, which may not be a parameter of the block that is jumped `to`.
    pub fn passed(&self, from: BlockId, to: BlockId, value: ValueId) -> Option<ValueId> {
        self[to].parameters.contains(&value).then(|| self.argument(from, value))
    }

    /// What a parameter gets from each predecessor of its block, in their order.
    pub fn arguments(&self, parameter: ValueId) -> impl Iterator<Item = ValueId> {
        let position = self.position_of(parameter);
        self[self[parameter].block].predecessors.iter().map(move |&from| self[from].terminator.operands()[position])
    }

    pub fn is_own_entry(&self, block: BlockId) -> bool {
        self.own_entry.as_ref().is_some_and(|entry| entry.block == block)
    }

    /// Says no, rather than search further, after `patience` steps.
    pub fn dominates(&self, above: BlockId, mut below: BlockId, patience: u32) -> bool {
        let Some(steps) = self[below].depth.checked_sub(self[above].depth).filter(|&steps| steps <= patience) else {
            return false;
        };
        (0..steps).for_each(|_| below = self[below].dominator);
        below == above
    }

    pub fn common_dominator(&self, mut left: BlockId, mut right: BlockId) -> BlockId {
        while left != right {
            if self[left].depth > self[right].depth {
                left = self[left].dominator
            } else {
                right = self[right].dominator
            }
        }
        left
    }
}

//! What is known at a point of the code: the contents of the frames' slots, and snapshots of them for exits.
//!
//! Slots are numbered from the outermost function's, through all the frames inlined in it. The real stack is written as
//! seldom as can be, so a slot is in one of four conditions:
//!
//! | | In the stack | In IR values | For example |
//! |---|---|---|---|
//! | Dead | | | A temporary that is no longer needed |
//! | Stored | Yes | At most its tag | A parameter that has not been read, or a call's result |
//! | Loaded | Yes | Yes | That parameter, once it has been read |
//! | Held | | Yes | `x`, after `x = x + 1` |
//!
//! A snapshot lists the held slots with their values, which an exit writes out, and only names those that the stack
//! has. All the guards of one instruction share the snapshot of its start.
//!
//! A variable that a closure may have captured is always in the stack. If some closure assigns to it, it is *volatile*:
//! its IR values are forgotten at every call and every store to an upvalue.

use gibbous_bytecode::operation::{Count, Register};
use gibbous_vm::deopt::Reason;
use gibbous_vm::value::TagSet;

use super::counting::Tally;
use super::facts::Facts;
use super::tags::Cell;
use crate::analysis::Registers;
use crate::build::{Builder, Built};
use crate::ir::{Address, InlineFrame, Lua, Op, Region, Snapshot, SnapshotId, ValueId, VirtualObject, Width};
use crate::layout::SLOT;
use crate::runtime::Helper;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slot {
    /// The tag and the payload may each be missing, if the stack has them.
    pub value: Lua,
    /// The stack holds the value too.
    pub is_stored: bool,
    /// A closure may assign to it.
    pub is_volatile: bool,
}

impl Slot {
    pub const DEAD: Slot = Slot { value: Lua::UNLOADED, is_stored: false, is_volatile: false };
    pub const STORED: Slot = Slot { is_stored: true, ..Slot::DEAD };

    pub fn holding(value: Lua) -> Slot {
        Slot { value, ..Slot::DEAD }
    }

    pub fn is_dead(self) -> bool {
        !self.is_stored && self.value == Lua::UNLOADED
    }

    /// Forgets what can be read from the stack again, but for a constant or a known tag.
    pub fn unload(&mut self, is_constant: bool) {
        if self.is_volatile {
            self.value = Lua::UNLOADED;
        } else if self.is_stored && !is_constant {
            self.value =
                Lua { tag: self.value.known_tag().map_or(ValueId::NONE, ValueId::of_tag), payload: ValueId::NONE };
        }
    }
}

/// A list of values that ends at the top of the stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OpenList {
    /// The slots before this one are in the state.
    pub end: usize,
    /// How many more values follow them in the stack, if any may.
    pub more: Option<ValueId>,
}

impl OpenList {
    pub fn ending_at(end: usize) -> OpenList {
        OpenList { end, more: None }
    }
}

#[derive(Clone, Default)]
pub struct State {
    pub slots: Vec<Slot>,
    pub open: Option<OpenList>,
    pub objects: Vec<VirtualObject>,
    /// The slots that may have an open upvalue that is not virtual.
    pub captured: Vec<usize>,
    /// The virtual objects that this instruction has allocated after all, and their addresses.
    pub allocated: Vec<(ValueId, ValueId)>,
    pub facts: Facts,
    /// A result on its way to a join.
    pub carried: Option<Lua>,
    /// The state at the start of the current instruction, once something has needed it.
    pub snapshot: Option<SnapshotId>,
    /// How many nested calls the current instruction has made sure that there is room for.
    pub checked_nesting: usize,
    pub tally: Tally,
}

impl State {
    pub fn slot(&self, index: usize) -> Slot {
        self.slots.get(index).copied().unwrap_or(Slot::DEAD)
    }

    /// Every Lua value that the state holds.
    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut Lua> {
        let in_objects = self.objects.iter_mut().flat_map(|object| &mut object.contents);
        self.slots
            .iter_mut()
            .map(|slot| &mut slot.value)
            .chain(in_objects)
            .chain(&mut self.carried)
            .chain(self.facts.values_mut())
    }

    pub fn virtual_object(&self, value: Lua) -> Option<&VirtualObject> {
        self.objects.iter().find(|object| object.identity == value.payload)
    }

    pub fn virtual_object_mut(&mut self, value: Lua) -> Option<&mut VirtualObject> {
        self.objects.iter_mut().find(|object| object.identity == value.payload)
    }

    /// The virtual objects that can be reached from these values.
    fn reachable(&self, roots: impl Iterator<Item = Lua>) -> Vec<&VirtualObject> {
        if self.objects.is_empty() {
            return Vec::new();
        }
        let (mut found, mut work): (Vec<&VirtualObject>, Vec<_>) =
            (Vec::new(), roots.filter_map(|value| self.virtual_object(value)).collect());
        while let Some(object) = work.pop() {
            if found.iter().all(|other| other.identity != object.identity) {
                work.extend(object.contents.iter().filter_map(|&value| self.virtual_object(value)));
                found.push(object);
            }
        }
        found
    }

    pub fn drop_unreachable_objects(&mut self) {
        let reachable = self.reachable(self.slots.iter().map(|slot| slot.value).chain(self.carried));
        if reachable.len() < self.objects.len() {
            self.objects = reachable.into_iter().cloned().collect();
        }
    }

    pub fn note_captured(&mut self, slot: usize) {
        if !self.captured.contains(&slot) {
            self.captured.push(slot);
        }
    }
}

impl Builder<'_> {
    pub fn stack_address(&mut self, slot: usize) -> ValueId {
        self.emit(Op::StackAddress(slot as i32 * SLOT), &[])
    }

    /// Makes sure that the frame has the slots below `end`.
    pub fn reserve_slots(&mut self, end: usize) {
        self.slots = self.slots.max(end);
    }

    pub fn put(&mut self, index: usize, slot: Slot) {
        if index >= self.state.slots.len() {
            self.state.slots.resize(index + 1, Slot::DEAD);
            self.reserve_slots(index + 1);
        }
        self.state.slots[index] = slot;
    }

    /// The value in a slot, loaded if it has to be.
    pub fn read(&mut self, index: usize) -> Lua {
        let slot = self.state.slot(index);
        if slot.is_dead() {
            return Lua::NIL;
        }
        if slot.value.payload == ValueId::NONE {
            let cell = Cell::stack(index);
            let tag = if slot.value.tag == ValueId::NONE { self.load_tag(cell) } else { slot.value.tag };
            self.state.slots[index].value = self.load_payload(cell, tag);
        }
        self.state.slots[index].value
    }

    /// The value in a slot, which is expected to have one of the tags. If it is in the stack, it is checked there.
    pub fn read_expecting(&mut self, index: usize, expected: TagSet) -> Built<Lua> {
        let slot = self.state.slot(index);
        let is_unknown = slot.is_stored && slot.value.tag == ValueId::NONE;
        if is_unknown
            && let Some(tag) = expected.single()
            && !self.is_hopeless()
        {
            self.guard_stored_tag(index, tag, Reason::Type);
        }
        let value = self.read(index);
        self.speculate(value, expected)
    }

    /// The slot of one of the current function's registers.
    pub fn slot_of(&self, register: Register) -> usize {
        self.function().base + register.0
    }

    /// The list of `count` values that starts at slot `first`, or else the open list that the last instruction has
    /// left.
    pub fn list(&self, first: usize, count: Count) -> OpenList {
        count
            .map(|count| OpenList::ending_at(first + count))
            .or(self.state.open)
            .expect("an open list follows its producer")
    }

    pub fn register(&mut self, register: Register) -> Lua {
        self.read(self.slot_of(register))
    }

    pub fn set_register(&mut self, register: Register, value: Lua) {
        let function = self.function();
        let (index, is_open) = (self.slot_of(register), function.analysis.open(function.pc).contains(register));
        let value = self.resolve(value);
        self.put(index, Slot::holding(value));
        if is_open {
            self.share(register);
            self.note_captured_store();
        }
    }

    /// Writes a slot's value to the stack, unless it is there.
    pub fn store_slot(&mut self, index: usize) {
        if !self.state.slot(index).is_stored {
            let value = self.read(index);
            let value = self.store_in_stack(index, value);
            self.put(index, Slot { value, ..Slot::STORED });
        }
    }

    pub fn store_in_stack(&mut self, index: usize, value: Lua) -> Lua {
        self.reserve_slots(index + 1);
        let value = self.escape(value);
        self.store(Cell::stack(index), value);
        value
    }

    /// Puts a register where closures and `__close` can find it.
    pub fn share(&mut self, register: Register) {
        let index = self.slot_of(register);
        // Storing nil writes only a tag. But the closing value of a loop over `next` is a nil whose payload is the
        // loop's position, and the first position is 0, so here that payload has to be written too.
        if self.state.slot(index) == Slot::holding(Lua::NIL) && self.function().analysis.to_close.contains(register) {
            self.emit(Op::Store(Address::Stack(index as i32 * SLOT), Width::Bits64, Region::Stack), &[ValueId::ZERO]);
        }
        self.store_slot(index);
        self.state.slots[index].is_volatile = self.is_volatile(register);
    }

    pub fn is_volatile(&mut self, register: Register) -> bool {
        self.function().analysis.assigned_by_closures.contains(register)
            || self.oracle.captured_variables_are_volatile()
    }

    pub fn unload_slots(&mut self) {
        let graph = &self.graph;
        for slot in &mut self.state.slots {
            slot.unload(
                slot.value.known_tag().is_some()
                    && slot.value.payload != ValueId::NONE
                    && graph.constant(slot.value.payload).is_some(),
            );
        }
    }

    /// Between two instructions: forgets the current function's registers that are not live, and all above them.
    pub fn keep_only(&mut self, live: Registers) {
        let frame_end = self.function().base + self.function().prototype.frame_size();
        self.state.slots.truncate(self.state.open.map_or(frame_end, |open| open.end));
        self.forget_registers_but(live);
    }

    /// Leaves the slots above the frame alone. An instruction may have values there: a call through `__call` has one
    /// more argument than the frame was sized for.
    pub fn forget_registers_but(&mut self, live: Registers) {
        if self.state.open.is_some() {
            return;
        }
        let (base, size) = (self.function().base, self.function().prototype.frame_size());
        for (register, slot) in self.state.slots.iter_mut().skip(base).take(size).enumerate() {
            if !live.contains(Register(register)) {
                *slot = Slot::DEAD;
            }
        }
    }

    /// Moves the list that starts at slot `from` so that it starts at `to`, and forgets every slot after it.
    pub fn move_list(&mut self, from: usize, list: OpenList, to: usize) -> OpenList {
        if from != to {
            let values: Vec<_> = (from..list.end).map(|index| self.read(index)).collect();
            if let Some(more) = list.more {
                let (target, source) = (self.stack_address(to + values.len()), self.stack_address(list.end));
                self.emit(Op::Helper(Helper::MoveValues), &[target, source, more]);
            }
            values.into_iter().enumerate().for_each(|(offset, value)| self.put(to + offset, Slot::holding(value)));
        }
        let end = to + (list.end - from);
        self.state.slots.truncate(end);
        OpenList { end, ..list }
    }

    /// Writes the list that starts at slot `from` to the stack, and gives its length.
    pub fn store_list(&mut self, from: usize, list: OpenList) -> ValueId {
        (from..list.end).for_each(|index| self.store_slot(index));
        self.add(list.more.unwrap_or(ValueId::ZERO), (list.end - from) as i64)
    }

    /// The state from which the interpreter would run the current instruction.
    pub fn snapshot(&mut self) -> SnapshotId {
        let snapshot = self.state.snapshot.unwrap_or_else(|| self.take_snapshot(None));
        *self.state.snapshot.insert(snapshot)
    }

    /// With `callee`, the state during a call, which has no slots from the callee's on.
    pub fn take_snapshot(&mut self, callee: Option<InlineFrame>) -> SnapshotId {
        let slots = self.state.slots.iter().enumerate().take(callee.map_or(usize::MAX, |callee| callee.slot));
        let live = slots.filter(|(_, slot)| !slot.is_dead());
        let mut slots = Vec::with_capacity(self.state.slots.len());
        slots.extend(live.map(|(index, slot)| (index as u16, if slot.is_stored { Lua::UNLOADED } else { slot.value })));
        let objects: Vec<_> = self.state.reachable(slots.iter().map(|slot| slot.1)).into_iter().cloned().collect();
        self.budget.described += slots.len() + objects.iter().map(|object| 2 + object.contents.len()).sum::<usize>();
        let open = if callee.is_some() { None } else { self.state.open };
        let open = open.map(|open| (open.end, open.more.unwrap_or(ValueId::ZERO)));
        let frames = self
            .frames
            .iter()
            .map(|&frame| InlineFrame { function: self.function_in(frame.slot, frame.function), ..frame });
        let frames = frames.chain(callee).collect();
        let snapshot = Snapshot {
            site: self.origin(),
            tail_called: self.tail_called,
            frames,
            slots,
            objects,
            open,
            hook_count: if callee.is_some() { None } else { self.state.tally.at_exit() },
            values: Vec::new(),
        };
        self.graph.snapshots.push(snapshot);
        SnapshotId(self.graph.snapshots.len() as u32 - 1)
    }
}

//! What is known at a point of the code: the contents of the frames' slots, and snapshots of them for exits.
//!
//! Slots are numbered from the outermost function's, through all the frames inlined in it.

use gibbous_vm::value::TagSet;

use super::Builder;
use super::facts::Facts;
use super::types::Cell;
use crate::analysis::Registers;
use crate::ir::{Address, InlineFrame, Lua, Op, Region, RemovedObject, Snapshot, SnapshotId, ValueId, Width};
use crate::layout::SLOT;
use crate::runtime::Helper;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Slot {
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
pub(super) struct OpenList {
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
pub(super) struct State {
    pub slots: Vec<Slot>,
    pub open: Option<OpenList>,
    pub objects: Vec<RemovedObject>,
    /// The slots that may have an open upvalue that is not removed.
    pub captured: Vec<usize>,
    /// The removed objects that this instruction has allocated after all, and their addresses.
    pub allocated: Vec<(ValueId, ValueId)>,
    pub facts: Facts,
    /// A result on its way to a join.
    pub carried: Option<Lua>,
    /// The state at the start of the current instruction, once something has needed it.
    pub snapshot: Option<SnapshotId>,
    /// How many nested calls the current instruction has made sure that there is room for.
    pub checked_nesting: usize,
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

    pub fn removed(&self, value: Lua) -> Option<&RemovedObject> {
        self.objects.iter().find(|object| object.identity == value.payload)
    }

    pub fn removed_mut(&mut self, value: Lua) -> Option<&mut RemovedObject> {
        self.objects.iter_mut().find(|object| object.identity == value.payload)
    }

    /// The removed objects that can be reached from these values.
    fn reachable(&self, roots: impl Iterator<Item = Lua>) -> Vec<&RemovedObject> {
        if self.objects.is_empty() {
            return Vec::new();
        }
        let (mut found, mut work): (Vec<&RemovedObject>, Vec<_>) =
            (Vec::new(), roots.filter_map(|value| self.removed(value)).collect());
        while let Some(object) = work.pop() {
            if found.iter().all(|other| other.identity != object.identity) {
                work.extend(object.contents.iter().filter_map(|&value| self.removed(value)));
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
    pub(super) fn stack_address(&mut self, slot: usize) -> ValueId {
        self.emit(Op::StackAddress(slot as i32 * SLOT), &[])
    }

    /// Makes sure that the frame has the slots below `end`.
    pub(super) fn reserve_slots(&mut self, end: usize) {
        self.unit.slots = self.unit.slots.max(end);
    }

    pub(super) fn put(&mut self, index: usize, slot: Slot) {
        if index >= self.state.slots.len() {
            self.state.slots.resize(index + 1, Slot::DEAD);
            self.reserve_slots(index + 1);
        }
        self.state.slots[index] = slot;
    }

    /// The value in a slot, loaded if it has to be.
    pub(super) fn read(&mut self, index: usize) -> Lua {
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
    pub(super) fn read_expecting(&mut self, index: usize, expected: TagSet) -> super::Built<Lua> {
        let slot = self.state.slot(index);
        if let Some(tag) =
            expected.single().filter(|_| slot.is_stored && slot.value.tag == ValueId::NONE && !self.is_hopeless())
        {
            self.guard_stored_tag(index, tag, gibbous_vm::deopt::Reason::Type);
        }
        let value = self.read(index);
        self.speculate(value, expected)
    }

    pub(super) fn register(&mut self, register: usize) -> Lua {
        self.read(self.function().base + register)
    }

    pub(super) fn set_register(&mut self, register: usize, value: Lua) {
        let function = self.function();
        let (index, is_open) = (function.base + register, function.analysis.open(function.pc).contains(register));
        let value = self.resolve(value);
        self.put(index, Slot::holding(value));
        if is_open {
            self.share(register);
            self.note_captured_store();
        }
    }

    /// Writes a slot's value to the stack, unless it is there.
    pub(super) fn store_slot(&mut self, index: usize) {
        if !self.state.slot(index).is_stored {
            let value = self.read(index);
            let value = self.store_in_stack(index, value);
            self.put(index, Slot { value, ..Slot::STORED });
        }
    }

    pub(super) fn store_in_stack(&mut self, index: usize, value: Lua) -> Lua {
        self.reserve_slots(index + 1);
        let value = self.escape(value);
        self.store(Cell::stack(index), value);
        value
    }

    /// Puts a register where closures and `__close` can find it.
    pub(super) fn share(&mut self, register: usize) {
        let index = self.function().base + register;
        // A loop's first position is 0, which looks like no payload at all.
        if self.state.slot(index) == Slot::holding(Lua::NIL) && self.function().analysis.to_close.contains(register) {
            self.emit(Op::Store(Address::Stack(index as i32 * SLOT), Width::Bits64, Region::Stack), &[ValueId::ZERO]);
        }
        self.store_slot(index);
        self.state.slots[index].is_volatile = self.is_volatile(register);
    }

    pub(super) fn is_volatile(&mut self, register: usize) -> bool {
        if self.vm.captured_variables_are_volatile || self.function().analysis.assigned_by_closures.contains(register) {
            return true;
        }
        self.depend(gibbous_vm::cache::Subject::CapturedVariables);
        false
    }

    pub(super) fn unload_slots(&mut self) {
        let graph = &self.unit.graph;
        for slot in &mut self.state.slots {
            slot.unload(
                slot.value.known_tag().is_some()
                    && slot.value.payload != ValueId::NONE
                    && graph.constant(slot.value.payload).is_some(),
            );
        }
    }

    /// Between two instructions: forgets the current function's registers that are not live, and all above them.
    pub(super) fn keep_only(&mut self, live: Registers) {
        let frame_end = self.function().base + self.function().prototype.frame_size as usize;
        self.state.slots.truncate(self.state.open.map_or(frame_end, |open| open.end));
        self.forget_registers_but(live);
    }

    /// Leaves the slots above the frame alone. An instruction may have values there: a call through `__call` has one
    /// more argument than the frame was sized for.
    pub(super) fn forget_registers_but(&mut self, live: Registers) {
        if self.state.open.is_some() {
            return;
        }
        let (base, size) = (self.function().base, self.function().prototype.frame_size.into());
        for (register, slot) in self.state.slots.iter_mut().skip(base).take(size).enumerate() {
            if !live.contains(register) {
                *slot = Slot::DEAD;
            }
        }
    }

    /// Moves the list that starts at slot `from` so that it starts at `to`, and forgets every slot after it.
    pub(super) fn move_list(&mut self, from: usize, list: OpenList, to: usize) -> OpenList {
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
    pub(super) fn store_list(&mut self, from: usize, list: OpenList) -> ValueId {
        (from..list.end).for_each(|index| self.store_slot(index));
        self.add(list.more.unwrap_or(ValueId::ZERO), (list.end - from) as i64)
    }

    /// The state from which the interpreter would run the current instruction.
    pub(super) fn snapshot(&mut self) -> SnapshotId {
        let snapshot = self.state.snapshot.unwrap_or_else(|| self.take_snapshot(None));
        *self.state.snapshot.insert(snapshot)
    }

    /// With `callee`, the state during a call, which has no slots from the callee's on.
    pub(super) fn take_snapshot(&mut self, callee: Option<InlineFrame>) -> SnapshotId {
        let slots = self.state.slots.iter().enumerate().take(callee.map_or(usize::MAX, |callee| callee.slot));
        let live = slots.filter(|(_, slot)| !slot.is_dead());
        let mut slots = Vec::with_capacity(self.state.slots.len());
        slots.extend(live.map(|(index, slot)| (index as u16, if slot.is_stored { Lua::UNLOADED } else { slot.value })));
        let objects: Vec<_> = self.state.reachable(slots.iter().map(|slot| slot.1)).into_iter().cloned().collect();
        self.budget.described += slots.len() + objects.iter().map(|object| 2 + object.contents.len()).sum::<usize>();
        let open =
            self.state.open.filter(|_| callee.is_none()).map(|open| (open.end, open.more.unwrap_or(ValueId::ZERO)));
        let frames = self
            .frames
            .iter()
            .map(|&frame| InlineFrame { function: self.function_in(frame.slot, frame.function), ..frame });
        let frames = frames.chain(callee).collect();
        let snapshot = Snapshot {
            site: self.site(),
            tail_called: self.tail_called,
            frames,
            slots,
            objects,
            open,
            values: Vec::new(),
        };
        self.unit.graph.snapshots.push(snapshot);
        SnapshotId(self.unit.graph.snapshots.len() as u32 - 1)
    }
}

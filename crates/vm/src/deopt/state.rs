//! Frame states: where optimized code keeps what the interpreter would have in its frames.
//!
//! Slots are numbered from the function slot of the activation's outermost frame.

use crate::cache::SitePtr;
use crate::frame::{Activation, Link};
use crate::table::ShapeId;
use crate::value::{Tag, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Location {
    /// An index into the saved registers.
    Register(u8),
    /// A word of the activation's spill area.
    Spill(u16),
    /// An index into the code's constants.
    Constant(u16),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    Known(Tag, Location),
    /// The tag, then the payload.
    Dynamic(Location, Location),
    /// One of the state's tables whose allocation was removed.
    Removed(u16),
    /// The slot itself holds the value.
    InMemory,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SlotState {
    pub slot: u16,
    pub source: Source,
}

/// The first slot of a frame that is not in the stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct VirtualFrame {
    pub slot: u16,
    /// `InMemory` for the frame of a real call, which has only to be relinked.
    pub function: Source,
    pub link: Link,
    /// For the link of a metamethod, what the slot below holds.
    pub site: SitePtr,
    pub remaining: u16,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RemovedTable {
    pub shape: ShapeId,
    pub metatable: Source,
    pub slot_capacity: u16,
    pub length_hint: u16,
    /// The shape's slots, then the whole array part.
    pub contents: Span,
}

/// A list of values whose length is known only at run time. They are in their slots.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OpenValues {
    pub start: u16,
    pub count: Location,
}

/// A part of one of the lists in [`FrameStates`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub fn of<T>(self, all: &[T]) -> &[T] {
        &all[self.start as usize..self.end as usize]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FrameState {
    /// Where the innermost frame goes on. Unused in the state of a call, whose last frame is the callee's.
    pub site: SitePtr,
    /// The function that has taken the outermost frame's place by an inlined tail call, or `InMemory`.
    pub tail_called: Source,
    pub frames: Span,
    /// Every variable in scope and every live temporary, in order.
    pub slots: Span,
    pub tables: Span,
    pub open_values: Option<OpenValues>,
}

/// All the frame states of one piece of code.
#[derive(Default)]
pub struct FrameStates {
    pub states: Vec<FrameState>,
    pub frames: Vec<VirtualFrame>,
    pub slots: Vec<SlotState>,
    pub tables: Vec<RemovedTable>,
    pub contents: Vec<Source>,
    pub constants: Vec<u64>,
}

impl FrameStates {
    pub fn frames(&self, state: &FrameState) -> &[VirtualFrame] {
        state.frames.of(&self.frames)
    }

    pub fn slots(&self, state: &FrameState) -> &[SlotState] {
        state.slots.of(&self.slots)
    }

    pub fn tables(&self, state: &FrameState) -> &[RemovedTable] {
        state.tables.of(&self.tables)
    }

    /// Every value that the state mentions.
    pub fn sources(&self, state: &FrameState) -> impl Iterator<Item = Source> {
        let in_tables = self
            .tables(state)
            .iter()
            .flat_map(|table| table.contents.of(&self.contents).iter().copied().chain([table.metatable]));
        let functions = self.frames(state).iter().map(|frame| frame.function).chain([state.tail_called]);
        self.slots(state).iter().map(|slot| slot.source).chain(functions).chain(in_tables)
    }

    pub fn size_in_bytes(&self) -> usize {
        let lists = [
            size_of_val(&*self.states),
            size_of_val(&*self.frames),
            size_of_val(&*self.slots),
            size_of_val(&*self.tables),
        ];
        lists.iter().sum::<usize>() + size_of_val(&*self.contents) + size_of_val(&*self.constants)
    }
}

impl Activation {
    #[inline]
    pub fn word(&self, location: Location) -> u64 {
        match location {
            // SAFETY: only the states of exits name registers, and an exit saves them all.
            Location::Register(index) => unsafe { (*self.code.saved_registers)[index as usize] },
            // SAFETY: the activation's spill area holds every slot that its code uses.
            Location::Spill(index) => unsafe { (self.spill as *const u64).add(index as usize).read() },
            Location::Constant(index) => self.code.states.constants[index as usize],
        }
    }

    /// A value that is neither removed nor in its slot.
    #[inline]
    pub fn read(&self, source: Source) -> Option<Value> {
        match source {
            Source::Known(tag, payload) => Some(Value { tag, payload: self.word(payload) }),
            Source::Dynamic(tag, payload) => {
                Some(Value { tag: Tag::ALL[self.word(tag) as u8 as usize], payload: self.word(payload) })
            }
            Source::Removed(_) | Source::InMemory => None,
        }
    }
}

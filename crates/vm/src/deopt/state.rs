//! Frame states: where optimized code keeps what the interpreter would have in its frames.
//!
//! Slots are numbered from the function slot of the activation's outermost frame. Each that matters has a [`Source`],
//! which is built from the [`Location`]s of single words. For `local n, v, t = 1.5, list[i], {}` those might be:
//!
//! | Variable | Source | Since |
//! |---|---|---|
//! | `n` | `Known(Float, Constant(0))` | The compiler knows both its tag and its value |
//! | `v` | `Dynamic(Register(5), Spill(0))` | Its tag was loaded and never checked, and its payload was evicted |
//! | `t` | The first of the state's objects | It was scalar-replaced, so the state has only its [`Form`] and contents |
//!
//! A frame state is also the collector's map of the activation, and is what the debug library reads variables from.

use crate::cache::SitePtr;
use crate::frame::{Activation, Link};
use crate::heap::Gc;
use crate::object::{CData, Closure, Upvalue};
use crate::table::{ShapeId, Table};
use crate::value::{Tag, Value};

/// An exit has room to save 32 general registers, and then 32 floating-point ones.
pub const SAVED_REGISTERS: usize = 64;

/// Where a word is.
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
    /// The signed integer in the low half of a word.
    Integer32(Location),
    /// The tag, then the payload.
    Dynamic(Location, Location),
    /// One of the state's virtual objects: those that were scalar-replaced.
    Virtual(u16),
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

/// What a virtual object is. Each form says what its contents are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// The metatable, the shape's slots, then the whole array part.
    Table(TableForm),
    /// The prototype's stand-in, then each upvalue.
    Closure,
    /// None: the variable is in this slot. If the slot has an upvalue already, this is that one.
    OpenUpvalue(usize),
    /// The value.
    ClosedUpvalue,
    /// Its bytes, as integers and floats.
    CData { type_id: u32 },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TableForm {
    pub shape: ShapeId,
    pub field_count: usize,
    pub slot_capacity: usize,
    /// The elements beyond this many are nil.
    pub length: usize,
    /// Whether its first field is key 0.
    pub has_zero_slot: bool,
    pub nominal: crate::table::Nominal,
}

impl Form {
    /// The tag of an upvalue among a closure's contents. It only has to tell the collector that there is an object.
    pub const UPVALUE: Tag = Tag::Userdata;

    pub fn tag(self) -> Tag {
        match self {
            Form::Table(_) => Tag::Table,
            Form::Closure => Tag::Closure,
            Form::CData { .. } => Tag::CData,
            Form::OpenUpvalue(_) | Form::ClosedUpvalue => Form::UPVALUE,
        }
    }

    /// The bytes of an object with so many contents.
    pub fn size(self, contents: usize) -> usize {
        match self {
            Form::Table(form) => Table::inline_size(contents - 1 - form.field_count, form.slot_capacity)
                .expect("a virtual table fits in a cell"),
            Form::Closure => size_of::<Closure>() + (contents - 1) * size_of::<Gc<Upvalue>>(),
            Form::CData { .. } => CData::PAYLOAD + 8 * contents,
            Form::OpenUpvalue(_) | Form::ClosedUpvalue => size_of::<Upvalue>(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct VirtualObject {
    pub form: Form,
    pub contents: Span,
}

/// A list of values whose length is known only at run time. They are in their slots.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OpenValues {
    pub start: u16,
    pub count: Location,
}

/// The instructions that remain before a count hook is due: `count`, less `passed`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HookCount {
    pub count: Location,
    pub passed: u8,
}

/// A part of one of the lists in [`FrameStates`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub(super) fn len(self) -> usize {
        (self.end - self.start) as usize
    }

    pub(crate) fn of<T>(self, all: &[T]) -> &[T] {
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
    pub objects: Span,
    pub open_values: Option<OpenValues>,
    /// None if the thread has it.
    pub hook_count: Option<HookCount>,
}

/// All the frame states of one piece of code.
#[derive(Default)]
pub struct FrameStates {
    pub states: Vec<FrameState>,
    pub frames: Vec<VirtualFrame>,
    pub slots: Vec<SlotState>,
    pub objects: Vec<VirtualObject>,
    pub contents: Vec<Source>,
    pub constants: Vec<u64>,
}

impl FrameStates {
    #[inline]
    pub(crate) fn frames(&self, state: &FrameState) -> &[VirtualFrame] {
        state.frames.of(&self.frames)
    }

    #[inline]
    pub(crate) fn slots(&self, state: &FrameState) -> &[SlotState] {
        state.slots.of(&self.slots)
    }

    pub(crate) fn objects(&self, state: &FrameState) -> &[VirtualObject] {
        state.objects.of(&self.objects)
    }

    /// Every value that the state mentions.
    pub(crate) fn sources(&self, state: &FrameState) -> impl Iterator<Item = Source> {
        let in_objects = self.objects(state).iter().flat_map(|object| object.contents.of(&self.contents)).copied();
        let functions = self.frames(state).iter().map(|frame| frame.function).chain([state.tail_called]);
        self.slots(state).iter().map(|slot| slot.source).chain(functions).chain(in_objects)
    }

    pub(crate) fn size_in_bytes(&self) -> usize {
        let lists = [
            size_of_val(&*self.states),
            size_of_val(&*self.frames),
            size_of_val(&*self.slots),
            size_of_val(&*self.objects),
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

    /// The function of an inlined frame. For a closure that was virtual, this is its prototype's stand-in.
    #[inline]
    pub fn function(&self, source: Source) -> Value {
        let states = &self.code.states;
        let present = match source {
            Source::Virtual(index) => states.objects(&self.state)[index as usize].contents.of(&states.contents)[0],
            _ => source,
        };
        self.read(present).unwrap_or(Value::NIL)
    }

    /// A value that is neither virtual nor in its slot.
    #[inline]
    pub fn read(&self, source: Source) -> Option<Value> {
        match source {
            Source::Known(tag, payload) => Some(Value { tag, payload: self.word(payload) }),
            Source::Integer32(word) => Some(Value::integer((self.word(word) as i32).into())),
            Source::Dynamic(tag, payload) => {
                Some(Value { tag: Tag::ALL[self.word(tag) as u8 as usize], payload: self.word(payload) })
            }
            Source::Virtual(_) | Source::InMemory => None,
        }
    }
}

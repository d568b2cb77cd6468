//! Walking a thread's frames, from the top down, without changing any.
//!
//! Optimized frames, and the functions inlined in them, appear as the interpreter's frames would: what the stack does
//! not hold comes from the frame state that the sequence points give for the return address.

use gibbous_bytecode::operation::{Operation, Pc};

use super::{Link, LinkKind};
use crate::cache::SitePtr;
use crate::call::builtin::is_hidden;
use crate::deopt::{FrameState, Source, VirtualFrame};
use crate::heap::Gc;
use crate::object::{Prototype, Thread};
use crate::optimized::Code;
use crate::slot::SlotPtr;
use crate::state::Vm;
use crate::value::Value;

/// One run of optimized code, stopped at a call or at an exit.
#[derive(Clone, Copy)]
pub(crate) struct Activation {
    pub code: Gc<Code>,
    pub state: Gc<FrameState>,
    /// The slot of the outermost function.
    pub root: SlotPtr,
    /// The address of its spill slots.
    pub spill: usize,
}

/// A frame. Its pointers are good until the stack moves.
#[derive(Clone, Copy)]
pub struct Frame {
    /// In optimized code it may be a stand-in for a closure that has not been allocated.
    pub(crate) function: Value,
    /// The function's slot. The frame's registers or arguments follow it.
    pub slot: SlotPtr,
    /// The slot in which it was called. A vararg function has moved up from there, past its extra arguments.
    pub origin: SlotPtr,
    /// Where its part of the stack ends.
    pub(crate) end: SlotPtr,
    /// As the interpreter would have it: never `Optimized` or `Vararg`.
    pub(crate) link: Link,
    /// The instruction that a Lua function is executing.
    pub(crate) site: SitePtr,
    /// The optimized code that runs this frame, if any does. Then its slots mean nothing.
    pub(crate) activation: Option<Activation>,
    /// The thread's spill pointer, were this the top frame.
    pub(crate) spill: usize,
    /// Where `link` came from, if not from the stack.
    described_by: Option<Activation>,
}

impl Frame {
    #[inline]
    pub fn prototype(&self) -> Option<Gc<Prototype>> {
        self.function.as_closure().map(|closure| closure.prototype)
    }

    /// The position in the bytecode, for a Lua function.
    #[inline]
    pub fn pc(&self) -> Option<usize> {
        self.prototype().map(|prototype| prototype.pc_of(self.site))
    }

    pub(crate) fn line(&self) -> Option<u32> {
        self.prototype()?.bytecode.line_at(self.pc()?)
    }

    #[inline(never)]
    fn is_at_tail_call(&self) -> bool {
        let operation = |prototype: Gc<Prototype>| prototype.bytecode.operation(Pc(prototype.pc_of(self.site)));
        matches!(self.prototype().map(operation), Some(Operation::TailCall { .. }))
    }

    /// Whether the VM made this frame for its own ends. Programs do not see it.
    #[inline]
    pub(crate) fn is_hidden(&self) -> bool {
        self.function.as_builtin().is_some_and(is_hidden)
    }

    /// The slots of a vararg function's extra arguments.
    #[inline]
    pub(crate) fn varargs(&self) -> std::ops::Range<SlotPtr> {
        let parameters = self.prototype().map_or(0, |prototype| prototype.parameter_count as usize);
        (self.origin + 1 + parameters).min(self.slot)..self.slot
    }

    /// The thread's spill pointer once this frame, which is not an inlined one, has returned.
    #[inline(always)]
    pub(crate) fn spill_of_caller(&self) -> usize {
        self.spill + self.activation.map_or(0, |activation| activation.code.spill_bytes)
    }

    /// The value of one of its registers or extra arguments, unless only deoptimizing the frame can give it.
    #[inline]
    pub(crate) fn peek(&self, slot: SlotPtr) -> Option<Value> {
        let Some(activation) = self.activation.filter(|activation| slot > activation.root) else {
            return Some(slot.get());
        };
        let slots = activation.code.states.slots(&activation.state);
        let index = slots.binary_search_by_key(&(slot - activation.root), |state| state.slot.into()).ok()?;
        match slots[index].source {
            Source::InMemory => Some(slot.get()),
            source => activation.read(source),
        }
    }

    /// Whether this is the outermost frame of an activation.
    pub(crate) fn is_root(&self) -> bool {
        self.activation.is_some_and(|activation| activation.root == self.slot)
    }
}

// Any larger, and each step of a walk would copy frames with a call.
const _: () = assert!(size_of::<Frame>() <= 128);

impl Activation {
    #[inline]
    fn index_of(&self, slot: SlotPtr) -> usize {
        let is_below = |frame: &VirtualFrame| self.root + (frame.slot as usize) < slot;
        self.code.states.frames(&self.state).iter().rposition(is_below).map_or(0, |index| index + 1)
    }

    #[inline]
    fn virtual_frame(&self, index: usize) -> VirtualFrame {
        self.code.states.frames(&self.state)[index]
    }
}

/// A walk down a thread's stack.
pub struct Frames {
    pub(super) vm: Gc<Vm>,
    thread: Gc<Thread>,
    pub(super) last: Option<Frame>,
}

impl Iterator for Frames {
    type Item = Frame;

    #[inline(always)]
    fn next(&mut self) -> Option<Frame> {
        let frame = match &self.last {
            None => self.vm.top_frame(self.thread),
            Some(frame) => self.vm.caller_of(frame)?,
        };
        self.last = Some(frame);
        Some(frame)
    }
}

impl Frames {
    /// The next frame, and whether programs see it.
    ///
    /// In `return error("x")`, the VM keeps the frame that calls `error`, as it does for any native function. Where tail
    /// calls leave no trace, that frame has to seem gone. So has that of a builtin that has passed its call on.
    #[inline(always)]
    pub(crate) fn next_with_visibility(&mut self) -> Option<(Frame, bool)> {
        let callee = self.last.as_ref().filter(|last| self.hides_replaced() && !last.is_hidden());
        let link = callee.map(|callee| callee.link.kind());
        let frame = self.next()?;
        let is_replaced = match link {
            Some(LinkKind::Interpreted) => frame.is_at_tail_call(),
            link => link == Some(LinkKind::Forwarded),
        };
        Some((frame, !is_replaced && !frame.is_hidden()))
    }

    #[inline(always)]
    pub(super) fn hides_replaced(&self) -> bool {
        self.vm.options.dialect.runtime.tail_calls_leave_no_trace
    }
}

impl Vm {
    /// Every frame of `thread`, hidden ones too.
    #[inline]
    pub fn all_frames(&self, thread: Gc<Thread>) -> Frames {
        // SAFETY: a state never moves, and outlasts a walk of its frames.
        Frames { vm: unsafe { Gc::to(self) }, thread, last: None }
    }

    /// The frames that programs see. The first is level 0.
    pub(crate) fn frames(&self, thread: Gc<Thread>) -> impl Iterator<Item = Frame> + use<> {
        let mut walk = self.all_frames(thread);
        std::iter::from_fn(move || walk.next_with_visibility()).filter_map(|(frame, is_seen)| is_seen.then_some(frame))
    }

    #[inline(always)]
    fn top_frame(&self, thread: Gc<Thread>) -> Frame {
        match self.optimized.codes.interrupted.filter(|_| thread == self.current) {
            Some((code, state)) => {
                let activation = Activation { code, state, root: thread.base - 1, spill: thread.spill };
                self.frame_in(activation, code.states.frames(&state).len(), state.site, thread.top)
            }
            None => self.frame_at(thread.base - 1, thread.site, thread.top, thread.spill, None),
        }
    }

    #[inline(always)]
    pub(crate) fn caller_of(&self, frame: &Frame) -> Option<Frame> {
        let described_by = frame.described_by.map(|activation| (activation, activation.index_of(frame.origin)));
        let site = match (frame.link.kind(), described_by) {
            (LinkKind::Bottom, _) => return None,
            (LinkKind::Interpreted, _) => frame.link.site(),
            (_, Some((activation, index))) => activation.virtual_frame(index).site,
            (LinkKind::Metamethod | LinkKind::Aside, None) => (frame.origin - 1).continuation().0,
            _ => SitePtr::NULL,
        };
        Some(match described_by {
            Some((activation, index)) => self.frame_in(activation, index, site, frame.origin),
            None => self.frame_at(frame.link.caller(frame.origin), site, frame.origin, frame.spill_of_caller(), None),
        })
    }

    /// Takes a walk up again, given the `origin` and the [`Frame::spill_of_caller`] of a frame that is not inlined.
    pub(crate) fn caller_below(&self, origin: SlotPtr, spill: usize) -> Option<Frame> {
        self.caller_of(&self.frame_at(origin, SitePtr::NULL, origin, spill, None))
    }

    /// The frame of `activation` that lies under its virtual frame number `above`.
    #[inline(always)]
    fn frame_in(&self, activation: Activation, above: usize, site: SitePtr, end: SlotPtr) -> Frame {
        let Some(mut index) = above.checked_sub(1) else {
            return self.frame_at(activation.root, site, end, activation.spill, Some(activation));
        };
        let described = activation.virtual_frame(index);
        let slot = activation.root + described.slot as usize;
        if described.link.kind() == LinkKind::Vararg {
            index -= 1;
        }
        let called = activation.virtual_frame(index);
        Frame {
            function: activation.function(described.function),
            slot,
            origin: activation.root + called.slot as usize,
            end,
            link: called.link,
            site,
            activation: Some(activation),
            spill: activation.spill,
            described_by: Some(activation),
        }
    }

    /// The frame whose function and link are in the stack.
    #[inline(always)]
    pub(super) fn frame_at(
        &self,
        slot: SlotPtr,
        site: SitePtr,
        end: SlotPtr,
        spill: usize,
        activation: Option<Activation>,
    ) -> Frame {
        let origin = slot.origin();
        let mut frame = Frame {
            function: slot.function(),
            slot,
            origin,
            end,
            link: origin.link(),
            site,
            activation,
            spill,
            described_by: None,
        };
        if let Some(function) = activation.and_then(|activation| activation.read(activation.state.tail_called)) {
            (frame.function, frame.link) = (function, frame.link.tail_called());
        }
        if frame.link.kind() == LinkKind::Optimized {
            let (code, exit) = self.optimized.codes.exit_at(frame.link.data());
            let state = code.state_of(exit);
            let frames = code.states.frames(&state);
            let callee = frames[frames.len() - 1];
            let spill = spill + activation.map_or(0, |activation| activation.code.spill_bytes);
            let caller = Activation { code, state, root: origin - callee.slot as usize, spill };
            frame.link = frame.link.relinked(callee.link);
            frame.described_by = Some(caller);
        }
        frame
    }
}

//! Looking at frames and their variables. Only changing a variable, or reading one whose object optimized code has
//! done without, deoptimizes anything.

use super::{Call, ThreadRef, Val};
use crate::call::builtin::HOOK;
use crate::error::Result;
use crate::frame::{self, LinkKind};
use crate::heap::Gc;
use crate::slot::SlotPtr;
use crate::value::Value;
use gibbous_bytecode::names::VariableName;

/// A call in progress. It holds no pointer into the stack, which may move while it lives.
pub struct Frame<'a> {
    call: &'a Call,
    thread: ThreadRef<'a>,
    /// How many frames, hidden ones too, lie above it.
    depth: usize,
    position: usize,
    function: Val<'a>,
    pc: Option<usize>,
    is_tail_call: bool,
}

impl<'a> Frame<'a> {
    /// The function, or a closure that is like it in all but its identity and its upvalues' values.
    pub fn function(&self) -> Val<'a> {
        self.function
    }

    /// The very function. If optimized code has done without allocating it, this deoptimizes the frame.
    pub fn exact_function(&self) -> Result<Val<'a>> {
        if !self.function.0.as_closure().is_some_and(Gc::is_stand_in) {
            return Ok(self.function);
        }
        self.materialize()?;
        Ok(Val::new(self.own().function))
    }

    /// Where in its thread's stack it was called, which identifies it until it returns.
    pub fn position(&self) -> usize {
        self.position
    }

    pub fn line(&self) -> Option<u32> {
        self.function.prototype()?.line_at(self.pc?)
    }

    pub fn is_tail_call(&self) -> bool {
        self.is_tail_call
    }

    fn own(&self) -> frame::Frame {
        self.call.vm().all_frames(self.thread.0).nth(self.depth).expect("a frame outlives its view")
    }

    /// This frame, and the one directly above it, which may be hidden.
    fn own_and_callee(&self) -> (frame::Frame, Option<frame::Frame>) {
        let mut frames = self.call.vm().all_frames(self.thread.0);
        let callee = self.depth.checked_sub(1).and_then(|depth| frames.nth(depth));
        (frames.next().expect("a frame outlives its view"), callee)
    }

    /// What the caller's code calls this function.
    pub fn name(&self) -> Option<VariableName> {
        if self.is_tail_call {
            return None;
        }
        let mut callers = self.call.vm().all_frames(self.thread.0).skip(self.depth + 1);
        callers.find(|caller| !caller.is_hidden() || caller.name_of_callee().is_some())?.name_of_callee()
    }

    /// While a hook reports this frame's call or return: the index of the first value passed, and how many there are.
    pub fn transfer(&self) -> (u16, u16) {
        let is_hook = |callee: frame::Frame| callee.function.is_identical(Value::builtin(&HOOK));
        let is_reported = self.thread.0.hooks.transfer != (0, 0) && self.own_and_callee().1.is_some_and(is_hook);
        if is_reported { self.thread.0.hooks.transfer } else { (0, 0) }
    }

    /// Puts all of the frame in the stack, and has its function compiled in future so that this is cheap.
    fn materialize(&self) -> Result<()> {
        if let frame::Frame { activation: Some(activation), slot, .. } = self.own() {
            self.call.vm().note_inspection(activation.code);
            self.call.vm().materialize_down_to(self.thread.0, slot)?;
        }
        Ok(())
    }

    /// Finds a local, a temporary or, for a negative index, an extra argument.
    fn find_variable(&self, index: i32) -> Option<Variable<'a>> {
        let ((frame, callee), number) = (self.own_and_callee(), index.unsigned_abs() as usize);
        if index <= 0 {
            let varargs = frame.varargs();
            let slot = varargs.start.until(varargs.end).nth(number.wrapping_sub(1))?;
            return Some(Variable { name: b"(vararg)", slot, frame, left_behind: None });
        }
        // The slot under some callees is part of their link.
        let is_reserved = |kind| matches!(kind, LinkKind::Aside | LinkKind::Metamethod | LinkKind::Forwarded);
        let is_linked = callee.is_some_and(|callee| is_reserved(callee.link.kind()));
        // A vararg function leaves its arguments behind, among its caller's temporaries.
        let end = if is_linked { frame.end - 1 } else { callee.map_or(frame.end, |callee| callee.slot) };
        let slot = frame.slot + number;
        if slot >= end {
            return None;
        }
        let declared =
            self.function.prototype().zip(self.pc).and_then(|(prototype, pc)| prototype.local_name(number, pc));
        let temporary: &[u8] = if self.pc.is_some() { b"(temporary)" } else { b"(C temporary)" };
        let mover = callee.filter(|callee| (callee.origin..callee.varargs().start).contains(&slot));
        let left_behind = mover.map(|callee| if slot == callee.origin { callee.function } else { Value::NIL });
        Some(Variable { name: declared.unwrap_or(temporary), slot, frame, left_behind })
    }

    pub fn local(&self, index: i32) -> Result<Option<(&'a [u8], Val<'a>)>> {
        loop {
            let Some(variable) = self.find_variable(index) else { return Ok(None) };
            if let Some(value) = variable.peek() {
                // A loop keeps its position in the payload of a nil.
                return Ok(Some((variable.name, Val::new(if value.is_nil() { Value::NIL } else { value }))));
            }
            self.materialize()?;
        }
    }

    /// Returns the variable's name, if it exists.
    pub fn set_local(&self, index: i32, value: Val) -> Result<Option<&'a [u8]>> {
        self.materialize()?;
        let Some(Variable { name, slot, frame, left_behind }) = self.find_variable(index) else { return Ok(None) };
        let vm = self.call.vm();
        match self.thread.0.open_upvalues().find(|upvalue| upvalue.location == slot) {
            Some(upvalue) => vm.set_upvalue(upvalue, value.0),
            None if left_behind.is_some() => {}
            None => match frame.loop_owning(slot) {
                Some(state) => state.set(slot, value.0),
                None => slot.set(value.0),
            },
        }
        vm.note_changed_frames(self.thread.0, slot);
        Ok(Some(name))
    }
}

struct Variable<'a> {
    name: &'a [u8],
    slot: SlotPtr,
    frame: frame::Frame,
    /// What shows in a slot that a vararg callee has moved its function or a parameter from. It cannot be changed.
    left_behind: Option<Value>,
}

impl Variable<'_> {
    /// Its value, unless the frame has to be materialized first.
    fn peek(&self) -> Option<Value> {
        // A temporary of optimized code may belong to a callee, which has its own idea of what is in the slot.
        if self.frame.activation.is_some() && self.slot >= self.frame.end {
            return None;
        }
        if self.left_behind.is_some() {
            return self.left_behind;
        }
        // The hidden variables of loops have names in parentheses, or none in a stripped function.
        let state = if self.name.starts_with(b"(") { self.frame.loop_owning(self.slot) } else { None };
        state.map_or_else(|| self.frame.peek(self.slot), |state| state.get(&self.frame, self.slot))
    }
}

/// The calls in progress in a thread, innermost first. Skipping and counting them is much quicker than looking at each.
pub struct Frames<'a> {
    call: &'a Call,
    thread: ThreadRef<'a>,
    walk: frame::Frames,
    /// How many frames, hidden ones too, have been passed.
    depth: usize,
}

impl<'a> Frames<'a> {
    /// Passes over `count` visible frames, and gives the next. If there are too few, gives how many there were.
    #[inline]
    fn advance(&mut self, count: usize) -> std::result::Result<Frame<'a>, usize> {
        let mut left = count;
        loop {
            let skipped = self.walk.skip_quickly(left);
            (left, self.depth) = (left - skipped, self.depth + skipped + 1);
            let frame = self.walk.next().ok_or(count - left)?;
            if frame.is_hidden() {
                continue;
            }
            if left == 0 {
                return Ok(Frame {
                    call: self.call,
                    thread: self.thread,
                    depth: self.depth - 1,
                    position: self.thread.0.position(frame.origin),
                    function: Val::new(frame.function),
                    pc: frame.pc(),
                    is_tail_call: frame.link.is_tail_called(),
                });
            }
            left -= 1;
        }
    }
}

impl<'a> Iterator for Frames<'a> {
    type Item = Frame<'a>;

    fn next(&mut self) -> Option<Frame<'a>> {
        self.nth(0)
    }

    fn nth(&mut self, count: usize) -> Option<Frame<'a>> {
        self.advance(count).ok()
    }

    fn count(mut self) -> usize {
        self.advance(usize::MAX).err().unwrap_or(usize::MAX)
    }
}

impl Call {
    /// Nothing may be pushed while this is in use.
    #[inline]
    pub fn frames<'a>(&'a self, thread: ThreadRef<'a>) -> Frames<'a> {
        Frames { call: self, thread, walk: self.vm().all_frames(thread.0), depth: 0 }
    }

    /// Level 0 is the thread's innermost call.
    pub fn frame<'a>(&'a self, thread: ThreadRef<'a>, level: usize) -> Option<Frame<'a>> {
        let frame = self.frames(thread).nth(level);
        debug_assert!({
            let walked = self.vm().frames(thread.0).nth(level);
            let place = walked.map(|walked| (thread.0.position(walked.origin), walked.pc(), walked.function.payload));
            frame.as_ref().map(|frame| (frame.position, frame.pc, frame.function.0.payload)) == place
        });
        frame
    }

    /// The frame whose [position](Frame::position) this is.
    pub fn frame_at_position<'a>(&'a self, thread: ThreadRef<'a>, position: usize) -> Option<Frame<'a>> {
        let mut frames = self.frames(thread);
        loop {
            let frame = frames.next()?;
            if frame.position <= position {
                return (frame.position == position).then_some(frame);
            }
            frames.depth += frames.walk.skip_quickly_above(thread.0.stack + position);
        }
    }
}

//! Looking at frames, which deoptimizes nothing.

use super::variables::Variables;
use super::{Call, ThreadRef, Val};
use crate::call::builtin::HOOK;
use crate::error::Result;
use crate::frame::{self, LinkKind};
use crate::heap::Gc;
use crate::value::Value;
use gibbous_bytecode::names::VariableName;

/// A call in progress. It holds no pointer into the stack, which may move while it lives.
pub struct Frame<'a> {
    call: &'a Call,
    thread: ThreadRef<'a>,
    level: usize,
    position: usize,
    function: Val<'a>,
    pc: Option<usize>,
    is_tail_call: bool,
    added_arguments: u8,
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
        Ok(Val::new(self.variables().materialized()?.own.function))
    }

    /// Where in its thread's stack it was called, which identifies it until it returns.
    pub fn position(&self) -> usize {
        self.position
    }

    pub fn line(&self) -> Option<u32> {
        self.function.prototype()?.line_at(self.pc?)
    }

    /// The same, or what the dialect says for a Lua function that has been stripped of its lines.
    pub fn shown_line(&self) -> Option<u32> {
        let shows_zero = || self.function.prototype().is_some() && self.call.dialect().reporting.strips_lines_to_zero;
        self.line().or_else(|| shows_zero().then_some(0))
    }

    pub fn is_tail_call(&self) -> bool {
        self.is_tail_call
    }

    /// How many of its first arguments `__call` has added, in a dialect whose frames know that.
    pub fn added_arguments(&self) -> u8 {
        self.added_arguments
    }

    /// What the caller's code calls this function.
    pub fn name(&self) -> Option<VariableName<'a>> {
        if self.is_tail_call {
            return None;
        }
        let mut frames = self.call.frames(self.thread);
        frames.seek(self.level).ok()?;
        loop {
            let (caller, is_seen) = frames.walk.next_with_visibility()?;
            if !is_seen && !caller.is_hidden() {
                continue;
            }
            let name = caller.name_of_callee();
            if name.is_some() && caller.is_hidden() && !self.call.dialect().reporting.names_hooks_and_finalizers {
                return None;
            }
            if name.is_some() || !caller.is_hidden() {
                return name;
            }
        }
    }

    /// While a hook reports this frame's call or return: the index of the first value passed, and how many there are.
    pub fn transfer(&self) -> (u16, u16) {
        let is_hook = |callee: frame::Frame| callee.function.is_identical(Value::builtin(&HOOK));
        let is_reported = self.thread.0.hooks.transfer != (0, 0) && self.variables().callee.is_some_and(is_hook);
        if is_reported { self.thread.0.hooks.transfer } else { (0, 0) }
    }

    fn variables(&self) -> Variables<'a> {
        self.call.variables(self.thread, self.level).expect("a frame outlives its view")
    }

    /// See [`Variables::get`].
    pub fn local(&self, index: i32) -> Result<Option<(&'a [u8], Val<'a>)>> {
        self.variables().get(index)
    }

    /// See [`Variables::set`].
    pub fn set_local(&self, index: i32, value: Val) -> Result<Option<&'a [u8]>> {
        self.variables().set(index, value)
    }
}

/// The calls in progress in a thread, innermost first. Skipping and counting them is much quicker than looking at each.
pub struct Frames<'a> {
    call: &'a Call,
    thread: ThreadRef<'a>,
    pub(super) walk: frame::Frames,
    /// How many visible frames have been passed.
    level: usize,
}

impl Frames<'_> {
    /// Passes over `count` visible frames, and gives the next. If there are too few, gives how many there were.
    ///
    /// Frames are large, and slow to pass through memory. Where this is inlined, they stay in registers.
    #[inline(always)]
    pub(super) fn seek(&mut self, count: usize) -> std::result::Result<frame::Frame, usize> {
        let mut left = count;
        loop {
            left -= self.walk.skip_quickly(left);
            let (frame, is_seen) = self.walk.next_with_visibility().ok_or(count - left)?;
            if !is_seen {
                continue;
            }
            if left == 0 {
                self.level += count + 1;
                return Ok(frame);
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

    #[inline(always)]
    fn nth(&mut self, count: usize) -> Option<Frame<'a>> {
        let frame = self.seek(count).ok()?;
        Some(Frame {
            call: self.call,
            thread: self.thread,
            level: self.level - 1,
            position: self.thread.0.position(frame.origin),
            function: Val::new(frame.function),
            pc: frame.pc(),
            is_tail_call: frame.link.is_tail_called() && !self.call.dialect().runtime.tail_calls_leave_no_trace,
            added_arguments: if frame.link.kind() == LinkKind::Diverted { frame.link.data() as u8 } else { 0 },
        })
    }

    fn count(mut self) -> usize {
        self.seek(usize::MAX).err().unwrap_or(usize::MAX)
    }
}

impl Call {
    /// Nothing may be pushed while this is in use.
    #[inline]
    pub fn frames<'a>(&'a self, thread: ThreadRef<'a>) -> Frames<'a> {
        Frames { call: self, thread, walk: self.vm().all_frames(thread.0), level: 0 }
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
            frames.level += frames.walk.skip_quickly_above(thread.0.stack + position);
        }
    }
}

//! Looking at frames and their variables. Only reaching for a variable deoptimizes anything.

use super::{Call, ThreadRef, Val};
use crate::call::builtin::HOOK;
use crate::error::Result;
use crate::frame::{self, LinkKind};
use crate::heap::Gc;
use crate::optimized::Validity;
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

    fn frames_from(&self, depth: usize) -> impl Iterator<Item = frame::Frame> {
        self.call.vm().all_frames(self.thread.0).skip(depth)
    }

    fn own(&self) -> frame::Frame {
        self.frames_from(self.depth).next().expect("a frame outlives its view")
    }

    /// The frame directly above this one, which may be hidden.
    fn callee(&self) -> Option<frame::Frame> {
        self.frames_from(self.depth.checked_sub(1)?).next()
    }

    /// What the caller's code calls this function.
    pub fn name(&self) -> Option<VariableName> {
        let mut callers = self.frames_from(self.depth + 1);
        let caller = callers.find(|caller| !caller.is_hidden() || caller.name_of_callee().is_some())?;
        caller.name_of_callee().filter(|_| !self.is_tail_call)
    }

    /// While a hook reports this frame's call or return: the index of the first value passed, and how many there are.
    pub fn transfer(&self) -> (u16, u16) {
        let is_reported = self.callee().is_some_and(|callee| callee.function.is_identical(Value::builtin(&HOOK)));
        if is_reported { self.thread.0.hooks.transfer } else { (0, 0) }
    }

    /// Puts all of the frame in the stack, and has its function compiled in future so that this is cheap.
    fn materialize(&self) -> Result<()> {
        if let frame::Frame { activation: Some(activation), slot, .. } = self.own() {
            let mut compiled = activation.code.prototype;
            // Invalid code may have outlived its function.
            if activation.code.validity != Validity::Invalid
                && !std::mem::replace(&mut compiled.tiering.is_inspected, true)
            {
                self.call.vm().invalidate_code(activation.code);
            }
            self.call.vm().materialize_down_to(self.thread.0, slot)?;
        }
        Ok(())
    }

    /// Finds a local, a temporary or, for a negative index, an extra argument.
    fn find_variable(&self, index: i32) -> Result<Option<(&'a [u8], SlotPtr)>> {
        self.materialize()?;
        let (frame, number) = (self.own(), index.unsigned_abs() as usize);
        if index <= 0 {
            let varargs = frame.varargs();
            let slot = varargs.start.until(varargs.end).nth(number.wrapping_sub(1));
            return Ok(slot.map(|slot| (&b"(vararg)"[..], slot)));
        }
        // The slot under some callees is part of their link.
        let is_reserved = |kind| matches!(kind, LinkKind::Aside | LinkKind::Metamethod | LinkKind::Forwarded);
        let callee = self.callee();
        let is_linked = callee.is_some_and(|callee| is_reserved(callee.link.kind()));
        // A vararg function leaves its arguments behind, among its caller's temporaries.
        let end = if is_linked { frame.end - 1 } else { callee.map_or(frame.end, |callee| callee.slot) };
        let declared =
            self.function.prototype().zip(self.pc).and_then(|(prototype, pc)| prototype.local_name(number, pc));
        let temporary: &[u8] = if self.pc.is_some() { b"(temporary)" } else { b"(C temporary)" };
        let slot = frame.slot + number;
        Ok((slot < end).then(|| (declared.unwrap_or(temporary), slot)))
    }

    pub fn local(&self, index: i32) -> Result<Option<(&'a [u8], Val<'a>)>> {
        let Some((name, slot)) = self.find_variable(index)? else { return Ok(None) };
        let in_slot = || self.own().loop_owning(slot).map_or(slot.get(), |state| state.get(slot));
        Ok(Some((name, Val::new(self.left_behind(slot).unwrap_or_else(in_slot)))))
    }

    /// What shows in a slot that a vararg callee has moved its function or a parameter from. It cannot be changed.
    fn left_behind(&self, slot: SlotPtr) -> Option<Value> {
        let callee = self.callee().filter(|callee| (callee.origin..callee.varargs().start).contains(&slot))?;
        Some(if slot == callee.origin { callee.function } else { Value::NIL })
    }

    /// Returns the variable's name, if it exists.
    pub fn set_local(&self, index: i32, value: Val) -> Result<Option<&'a [u8]>> {
        let Some((name, slot)) = self.find_variable(index)? else { return Ok(None) };
        let vm = self.call.vm();
        match self.thread.0.open_upvalues().find(|upvalue| upvalue.location == slot) {
            Some(upvalue) => vm.set_upvalue(upvalue, value.0),
            None if self.left_behind(slot).is_some() => {}
            None => match self.own().loop_owning(slot) {
                Some(state) => state.set(slot, value.0),
                None => slot.set(value.0),
            },
        }
        vm.note_changed_frames(self.thread.0, slot);
        Ok(Some(name))
    }
}

impl Call {
    /// The calls in progress in a thread, innermost first. Nothing may be pushed while this is in use.
    pub fn frames<'a>(&'a self, thread: ThreadRef<'a>) -> impl Iterator<Item = Frame<'a>> {
        let visible = self.vm().all_frames(thread.0).enumerate().filter(|(_, frame)| !frame.is_hidden());
        visible.map(move |(depth, frame)| {
            let (function, is_tail_call) = (Val::new(frame.function), frame.link.is_tail_called());
            let position = thread.0.position(frame.origin);
            Frame { call: self, thread, depth, position, function, pc: frame.pc(), is_tail_call }
        })
    }

    /// Level 0 is the thread's innermost call.
    pub fn frame<'a>(&'a self, thread: ThreadRef<'a>, level: usize) -> Option<Frame<'a>> {
        self.frames(thread).nth(level)
    }
}

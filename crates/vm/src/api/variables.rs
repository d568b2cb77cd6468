//! Reading and changing a frame's variables. Only changing one, or reading one whose object optimized code has done
//! without, deoptimizes anything.

use gibbous_bytecode::dialect::Unnamed;

use super::{Call, ThreadRef, Val};
use crate::error::Result;
use crate::frame::{Frame, LinkKind};
use crate::slot::SlotPtr;
use crate::value::Value;

/// The variables of a call in progress. This points into the stack, so nothing may be pushed before it is used.
pub struct Variables<'a> {
    call: &'a Call,
    thread: ThreadRef<'a>,
    level: usize,
    pub(super) own: Frame,
    /// The frame directly above, which may be hidden.
    pub(super) callee: Option<Frame>,
}

struct Variable<'a> {
    name: &'a [u8],
    slot: SlotPtr,
    /// What shows in a slot that a vararg callee has moved its function or a parameter from. It cannot be changed.
    left_behind: Option<Value>,
}

impl Call {
    /// Those of the [frame](Call::frame) at `level`.
    #[inline(always)]
    pub fn variables<'a>(&'a self, thread: ThreadRef<'a>, level: usize) -> Option<Variables<'a>> {
        let mut frames = self.frames(thread);
        let mut callee = if level == 0 { None } else { Some(frames.seek(level - 1).ok()?) };
        loop {
            let (own, is_seen) = frames.walk.next_with_visibility()?;
            if is_seen {
                return Some(Variables { call: self, thread, level, own, callee });
            }
            callee = Some(own);
        }
    }
}

impl<'a> Variables<'a> {
    /// The name and the value of a local, a temporary or, for a negative index, an extra argument.
    #[inline]
    pub fn get(&self, index: i32) -> Result<Option<(&'a [u8], Val<'a>)>> {
        let Some(variable) = self.find(index) else { return Ok(None) };
        match self.peek(&variable) {
            // A loop keeps its position in the payload of a nil.
            Some(value) => Ok(Some((variable.name, Val::new(if value.is_nil() { Value::NIL } else { value })))),
            None => self.materialized()?.get(index),
        }
    }

    /// Returns the variable's name, if it exists.
    #[inline]
    pub fn set(&self, index: i32, value: Val) -> Result<Option<&'a [u8]>> {
        if self.own.activation.is_some() {
            return self.materialized()?.set(index, value);
        }
        let Some(Variable { name, slot, left_behind }) = self.find(index) else { return Ok(None) };
        let vm = self.call.vm();
        match self.thread.0.open_upvalues().find(|upvalue| upvalue.location == slot) {
            Some(upvalue) => vm.set_upvalue(upvalue, value.0),
            None if left_behind.is_some() => {}
            None => match self.own.loop_owning(slot) {
                Some(state) => state.set(slot, value.0),
                None => slot.set(value.0),
            },
        }
        vm.note_changed_frames(self.thread.0, slot);
        Ok(Some(name))
    }

    /// Puts all of the frame in the stack, and has its function compiled in future so that this is cheap.
    #[inline(never)]
    pub(super) fn materialized(&self) -> Result<Variables<'a>> {
        if let Some(activation) = self.own.activation {
            self.call.vm().note_inspection(activation.code);
            self.call.vm().materialize_down_to(self.thread.0, self.own.slot)?;
        }
        Ok(self.call.variables(self.thread, self.level).expect("deoptimizing keeps every frame"))
    }

    #[inline(always)]
    fn find(&self, index: i32) -> Option<Variable<'a>> {
        let (frame, callee, number) = (&self.own, self.callee.as_ref(), index.unsigned_abs() as usize);
        let Unnamed { vararg, temporary, native_temporary, .. } = self.call.dialect().reporting.unnamed;
        let [vararg, temporary, native_temporary] = [vararg, temporary, native_temporary].map(str::as_bytes);
        if index <= 0 {
            if frame.prototype()?.bytecode.has_vararg_table {
                return None;
            }
            let varargs = frame.varargs();
            let slot = varargs.start.until(varargs.end).nth(number.wrapping_sub(1))?;
            return Some(Variable { name: vararg, slot, left_behind: None });
        }
        // The slot under some callees is part of their link.
        let is_reserved = |kind| matches!(kind, LinkKind::Aside | LinkKind::Metamethod | LinkKind::Forwarded);
        let is_linked = callee.is_some_and(|callee| is_reserved(callee.link.kind()));
        // A vararg function leaves its arguments behind, among its caller's temporaries.
        let end = if is_linked { frame.end - 1 } else { callee.map_or(frame.end, |callee| callee.slot) };
        let number =
            frame.prototype().map_or(number, |own| own.bytecode.skip_hidden_locals(number, own.pc_of(frame.site)));
        let slot = frame.slot + number;
        if slot >= end {
            return None;
        }
        let name = match frame.prototype() {
            Some(own) => own.bytecode().local_name(number, own.pc_of(frame.site)).unwrap_or(temporary),
            None => native_temporary,
        };
        let mover = callee.filter(|callee| slot >= callee.origin && slot < callee.varargs().start);
        let left_behind = mover.map(|callee| if slot == callee.origin { callee.function } else { Value::NIL });
        Some(Variable { name, slot, left_behind })
    }

    /// A variable's value, unless the frame has to be materialized first.
    #[inline(always)]
    fn peek(&self, &Variable { name, slot, left_behind }: &Variable) -> Option<Value> {
        // A temporary of optimized code may belong to a callee, which has its own idea of what is in the slot.
        if self.own.activation.is_some() && slot >= self.own.end {
            return None;
        }
        if left_behind.is_some() {
            return left_behind;
        }
        // The hidden variables of loops have names in parentheses, or none in a stripped function.
        let state = if name.starts_with(b"(") { self.own.loop_owning(slot) } else { None };
        state.map_or_else(|| self.own.peek(slot), |state| state.get(&self.own, slot))
    }
}

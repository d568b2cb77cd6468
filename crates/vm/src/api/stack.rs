//! The running function's part of the stack, and its upvalues. Every access is checked against the frame.

use super::{Call, Val};
use crate::error::{Result, Throw};
use crate::slot::SlotPtr;
use crate::value::Value;

impl Call {
    /// How many values the frame holds: at first, its arguments.
    #[inline(always)]
    pub fn top(&self) -> usize {
        let thread = self.vm().current;
        thread.top - thread.base
    }

    /// The slot at a position that must exist.
    #[inline(always)]
    pub(super) fn slot(&self, position: usize) -> SlotPtr {
        assert!(position.wrapping_sub(1) < self.top(), "no value at this stack position");
        self.vm().current.base + (position - 1)
    }

    /// The value at a position, or nil if there is none.
    #[inline(always)]
    pub fn arg(&self, position: usize) -> Val<'_> {
        if position.wrapping_sub(1) < self.top() { Val::new(self.slot(position).get()) } else { Val::NIL }
    }

    #[inline(always)]
    pub fn last(&self) -> Val<'_> {
        self.arg(self.top())
    }

    #[inline(always)]
    pub fn set(&self, position: usize, value: Val) {
        self.slot(position).set(value.0);
    }

    #[inline(always)]
    pub(super) fn push_value(&self, value: Value) -> Result<()> {
        self.vm().ensure_stack(1)?;
        self.vm().current.push(value);
        Ok(())
    }

    #[inline(always)]
    pub(super) fn pop_value(&self) -> Value {
        let value = self.last().0;
        self.pop(1);
        value
    }

    #[inline(always)]
    pub fn push<'a>(&'a self, value: impl Into<Val<'a>>) -> Result<()> {
        self.push_value(value.into().0)
    }

    #[inline]
    pub fn push_bytes(&self, bytes: impl AsRef<[u8]>) -> Result<()> {
        self.push(self.new_string(bytes)?)
    }

    /// Makes `value` the function's one result.
    #[inline(always)]
    pub fn give<'a>(&'a self, value: impl Into<Val<'a>>) -> Result<usize> {
        self.push(value).map(|()| 1)
    }

    #[inline]
    pub fn give_bytes(&self, bytes: impl AsRef<[u8]>) -> Result<usize> {
        self.give(self.new_string(bytes)?)
    }

    #[inline(always)]
    pub fn pop(&self, count: usize) {
        self.truncate(self.top().saturating_sub(count));
    }

    /// Drops any values after the first `count`.
    #[inline(always)]
    pub fn truncate(&self, count: usize) {
        let mut thread = self.vm().current;
        thread.top = thread.base + count.min(self.top());
    }

    /// Drops values, or adds nils, until there are `count`.
    #[inline]
    pub fn set_top(&self, count: usize) -> Result<()> {
        self.truncate(count);
        (self.top()..count).try_for_each(|_| self.push(Val::NIL))
    }

    /// Moves the last value down to `position`.
    pub fn insert(&self, position: usize) {
        let (slot, value) = (self.slot(position), self.last());
        slot.open_gap(self.slot(self.top()));
        slot.set(value.0);
    }

    pub fn remove(&self, position: usize) {
        let slot = self.slot(position);
        (slot + 1).copy_down(slot, self.top() - position);
        self.pop(1);
    }

    /// Whether `count` more values fit under the stack's limit.
    #[inline]
    pub fn reserve(&self, count: usize) -> bool {
        // A want of memory is left for the push that meets it to report.
        self.vm().try_ensure_stack(self.vm().current, count).unwrap_or(true)
    }

    #[inline(always)]
    fn own_function(&self) -> Val<'_> {
        Val::new(self.vm().current.top_function())
    }

    /// One of the running closure's upvalues, or nil.
    #[inline]
    pub fn upvalue(&self, index: usize) -> Val<'_> {
        self.function_upvalue(self.own_function(), index).map(|(_, value)| value).into()
    }

    pub fn upvalue_count(&self) -> usize {
        self.own_function().upvalue_count()
    }

    #[inline]
    pub fn set_upvalue(&self, index: usize, value: Val) {
        if let Some(closure) = self.own_function().0.as_native_closure()
            && let Some(slot) = closure.upvalue(index.wrapping_sub(1))
        {
            slot.set(value.0);
            self.vm().heap.barrier(closure, value.0);
        }
    }

    /// Raises any value as an error.
    pub fn throw(&self, value: Val) -> Throw {
        self.vm().raise(value.0)
    }
}

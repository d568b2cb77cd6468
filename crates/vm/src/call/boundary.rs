//! Native code that calls Lua and waits for the result.
//!
//! Most callees run to their end in one step, for which the driver need not start. The jump into optimized code is
//! inlined in the caller, so that each comparator or callback costs about what a call between Lua functions does.

use super::Step;
use super::builtin::Builtin;
use super::driver::{Entry, MOST_NESTING};
use crate::cache::SitePtr;
use crate::error::Result;
use crate::frame::{Link, LinkKind};
use crate::optimized::Departure;
use crate::slot::SlotPtr;
use crate::state::Vm;
use crate::value::Value;

/// What is needed to take a hidden frame off again.
#[derive(Clone, Copy)]
pub struct Aside {
    base: usize,
    top: usize,
    site: SitePtr,
}

impl Vm {
    /// From a native frame, calls the value in `function` with the values above it. They are replaced by `wanted`
    /// results, or by all. The callee cannot yield. After an error its frames stay, for the catcher to remove.
    #[inline(always)]
    pub fn call(&mut self, function: SlotPtr, wanted: Option<usize>) -> Result<()> {
        let count = self.call_for_all(function)?;
        self.adjust_results(count, wanted)
    }

    /// Like [`Vm::call`], and tells how many results there are.
    #[inline(always)]
    pub fn call_for_all(&mut self, function: SlotPtr) -> Result<usize> {
        let mut thread = self.current;
        let entry = function.get().as_closure().map_or(0, |closure| closure.prototype.direct_entry);
        thread.barriers += 1;
        let count = if entry != 0 && thread.hooks.mask() == 0 && self.nesting + 1 < MOST_NESTING {
            self.call_optimized(function, entry)
        } else {
            self.call_any(function)
        };
        thread.barriers -= 1;
        count
    }

    /// Like [`Vm::call`], but a yield passes through, as `Throw::Yield`.
    pub fn call_yieldable(&mut self, function: SlotPtr, wanted: Option<usize>) -> Result<()> {
        // A yield must leave the native frames under this one before its resumer can go on.
        let mut thread = self.current;
        let was_entry = std::mem::replace(&mut thread.is_entry, true);
        let count = self.call_any(function);
        thread.is_entry = was_entry;
        self.adjust_results(count?, wanted)
    }

    /// The code itself checks for room on the stack, and polls.
    #[inline(always)]
    fn call_optimized(&mut self, function: SlotPtr, entry: usize) -> Result<usize> {
        let mut thread = self.current;
        let (position, distance) = (thread.position(function), function - thread.base);
        function.set_word(Link::new(LinkKind::Boundary, distance + 1).0);
        self.nesting += 1;
        let left = self.jump_to(entry, function + 1, thread.top - (function + 1), 0);
        let count =
            if left.departure == Departure::Return as usize && Link(left.data as u64).kind() == LinkKind::Boundary {
                let results = left.base - 1;
                (thread.base, thread.top, thread.spill) = (results - distance, results + left.count, left.spill);
                Ok(left.count)
            } else {
                let step = self.follow_departure_slowly(left.departure, left.base, left.spill, left.count, left.data);
                self.run(Entry { thread, position: Some(position) }, step)
            };
        self.nesting -= 1;
        count
    }

    #[inline(never)]
    fn call_any(&mut self, function: SlotPtr) -> Result<usize> {
        let mut thread = self.current;
        let position = thread.position(function);
        self.nest()?;
        let link = Link::new(LinkKind::Boundary, function - thread.base + 1);
        let first = match function.get().as_closure() {
            Some(closure) => {
                thread.base = function + 1;
                self.enter_closure(closure, link)
            }
            None => self.enter(function, link),
        };
        let next = if let Ok(Step::Interpret) = first { self.interpret() } else { first };
        let count = match next {
            Ok(Step::Return) if self.step.link.kind() == LinkKind::Boundary => {
                let (results, count) = (self.step.slot, self.step.count);
                debug_assert!(self.current == thread && thread.position(results) == position);
                (thread.base, thread.top) = (results - link.data() + 1, results + count);
                Ok(count)
            }
            step => self.run(Entry { thread, position: Some(position) }, step),
        };
        self.nesting -= 1;
        count
    }

    /// Turns the `count` values on top of the stack into `wanted` values.
    #[inline(always)]
    fn adjust_results(&mut self, count: usize, wanted: Option<usize>) -> Result<()> {
        match wanted {
            Some(wanted) if wanted > count => return self.pad_results(wanted - count),
            Some(wanted) if wanted < count => self.current.top = self.current.top - (count - wanted),
            _ => {}
        }
        Ok(())
    }

    fn pad_results(&mut self, missing: usize) -> Result<()> {
        self.ensure_stack(missing)?;
        (0..missing).for_each(|_| self.current.push(Value::NIL));
        Ok(())
    }

    /// From a native frame, calls the first value with the others, and returns its first result.
    pub fn call_values(&mut self, values: &[Value]) -> Result<Value> {
        self.ensure_stack(values.len())?;
        let mut thread = self.current;
        let function = thread.top;
        values.iter().for_each(|&value| thread.push(value));
        self.call(function, Some(1))?;
        Ok(thread.pop())
    }

    /// Puts a hidden native frame on top of the running one, whatever that is, so that the VM can call Lua code.
    pub fn enter_aside(&mut self, function: &'static Builtin) -> Result<Aside> {
        let mut thread = self.current;
        let aside = Aside { base: thread.position(thread.base), top: thread.position(thread.top), site: thread.site };
        thread.top = thread.frame_end();
        self.ensure_stack(2).inspect_err(|_| thread.top = thread.stack + aside.top)?;
        let slot = thread.top + 1;
        thread.top.set_continuation(thread.site, 0);
        slot.start_frame(Value::builtin(function), Link::new(LinkKind::Aside, slot - thread.base + 1));
        (thread.base, thread.top) = (slot + 1, slot + 1);
        Ok(aside)
    }

    pub fn leave_aside(&mut self, aside: Aside) {
        let mut thread = self.current;
        (thread.base, thread.top, thread.site) = (thread.stack + aside.base, thread.stack + aside.top, aside.site);
    }
}

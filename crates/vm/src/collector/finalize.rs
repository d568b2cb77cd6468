//! Finding the dead objects that have `__gc` metamethods, resurrecting them, and running those.

use super::Phase;
use crate::call::builtin::FINALIZER;
use crate::error::{Result, Throw};
use crate::frame::MOST_SLOTS;
use crate::heap::{Header, Poll, Work};
use crate::semantics::Event;
use crate::state::Vm;
use crate::value::Value;

/// The finalizers that run in one pause. That is several times as many objects as can be made between two.
const BATCH: usize = 1024;
/// The nested calls and the stack slots that a finalizer can count on.
const SPARE_CALLS: u32 = 4;
const SPARE_SLOTS: usize = 1024;

impl Vm {
    pub(crate) fn register_finalizer(&mut self, value: Value) {
        if let Some(mut object) = value.as_object().filter(|_| !self.collector.is_closing) {
            object.flags |= Header::FINALIZABLE;
            self.pace_for_owner();
            self.collector.finalizable.push(object);
        }
    }

    /// Nothing is marked until all are judged, since one of them may refer to another.
    pub(super) fn separate_some(&mut self) -> bool {
        let (collector, heap) = (&mut self.collector, &self.heap);
        let old = collector.finalizable.old_count();
        let is_done = collector.finalizable.sweep_some(&mut collector.work, |object| {
            heap.is_marked(object) || {
                collector.separated.push(object);
                false
            }
        });
        if !collector.is_full {
            collector.waiting_owners += collector.finalizable.old_count() - old;
        }
        is_done
    }

    pub(super) fn resurrect_some(&mut self) -> bool {
        let marked = self.heap.marked;
        let is_done = loop {
            let is_drained = self.propagate();
            let (rest, done) = (&self.collector.separated, self.collector.resurrected);
            if !is_drained || done == rest.len() {
                break is_drained;
            }
            self.collector.resurrected = rest.len().min(done + 64);
            rest[done..self.collector.resurrected].iter().for_each(|&object| self.heap.mark(object));
        };
        self.heap.count_resurrected(self.heap.marked.saturating_sub(marked));
        if is_done {
            self.clear_dead_values();
            let (collector, heap, mut work) = (&mut self.collector, &self.heap, Work::UNLIMITED);
            if std::mem::take(&mut collector.resurrected) > 0 {
                collector.to_finalize.push_back(std::mem::take(&mut collector.separated));
            }
            collector.numbered_threads.sweep_some(&mut work, |(_, thread)| heap.is_marked(thread.object()));
            self.forget_abandoned_threads();
        }
        is_done
    }

    pub(super) fn request_finalizers(&mut self) {
        if !self.collector.to_finalize.is_empty() {
            self.heap.poll.request(Poll::FINALIZE);
        }
    }

    /// Runs some of the finalizers that are due. The collector's next step, which then comes soon, asks for more.
    pub(crate) fn run_some_finalizers(&mut self) -> Result<()> {
        self.run_finalizers(BATCH)?;
        if self.collector.has_backlog {
            self.tighten_budget();
        }
        Ok(())
    }

    /// Runs up to `most` of the finalizers that are due. Their errors become warnings; only an abort is passed on.
    pub(super) fn run_finalizers(&mut self, most: usize) -> Result<()> {
        self.collector.has_backlog = false;
        if self.collector.is_finalizing || self.collector.to_finalize.is_empty() {
            return Ok(());
        }
        let mut thread = self.current;
        // A finalizer that overflowed either stack as it started would be lost. So they wait, unless the state is closing.
        let is_near_overflow =
            !self.has_room_to_nest(SPARE_CALLS) || thread.position(thread.frame_end()) + SPARE_SLOTS > MOST_SLOTS;
        if is_near_overflow && !self.collector.is_closing {
            return Ok(());
        }
        let has_room = self.try_ensure_stack(thread, thread.frame_end() - thread.top + 8).unwrap_or(false);
        if !has_room {
            return Ok(());
        }
        let aside = self.enter_aside(&FINALIZER)?;
        let hooks_were_allowed = std::mem::replace(&mut thread.hooks.allowed, false);
        self.collector.is_finalizing = true;
        let mut result = Ok(());
        for _ in 0..most {
            let Some(object) = self.collector.to_finalize.front_mut().and_then(Vec::pop) else { break };
            if self.collector.to_finalize[0].is_empty() {
                self.collector.to_finalize.pop_front();
            }
            result = self.finalize(Value::of_object(object));
            if result.is_err() {
                self.heap.poll.request(Poll::FINALIZE);
                break;
            }
        }
        (thread.hooks.allowed, self.collector.is_finalizing) = (hooks_were_allowed, false);
        self.collector.has_backlog = !self.collector.to_finalize.is_empty();
        self.collector.is_exhausted &= self.collector.has_backlog;
        self.collector.refused = None;
        self.leave_aside(aside);
        result
    }

    fn finalize(&mut self, object: Value) -> Result<()> {
        object.as_object().into_iter().for_each(|mut object| object.flags &= !Header::FINALIZABLE);
        let finalizer = self.metamethod(object, Event::Gc);
        // When a stopped state is closed, each finalizer written in Lua would be stopped as it started.
        if finalizer.is_nil() || self.collector.is_closing && self.is_stopping() && finalizer.as_closure().is_some() {
            return Ok(());
        }
        match self.protect(self.current.position(self.current.top), None, |vm| vm.call_values(&[finalizer, object])) {
            Ok(_) => {}
            Err(Throw::Abort) => return Err(Throw::Abort),
            Err(throw) => {
                self.collector.is_exhausted |= throw == Throw::Memory && self.heap.allocator.failures.is_none();
                let message = self
                    .take_error(throw)
                    .as_string()
                    .map_or(&b"error object is not a string"[..], |message| message.bytes());
                let copy = crate::api::Call::new(self).copy(message);
                let message = copy.as_deref().unwrap_or(b"not enough memory");
                let pieces = [b"error in ", &b"__gc"[..], b" (", message, b")"];
                // An error in reporting an error has nowhere to go.
                let report = |vm: &mut Vm| (1..).zip(&pieces).try_for_each(|(nth, piece)| vm.warn(piece, nth < 5));
                match self.protect(self.current.position(self.current.top), None, report) {
                    Err(Throw::Abort) => return Err(Throw::Abort),
                    _ => self.foreign.exception = None,
                }
            }
        }
        Ok(())
    }

    /// Runs the finalizer of every object that has one, newest first.
    pub(crate) fn finalize_everything(&mut self) {
        (self.collector.is_closing, self.collector.is_finalizing) = (true, false);
        // A state that has met its limit still needs a little memory to call them.
        self.heap.allocator.limit = self.heap.allocator.limit.max(self.heap.allocator.held() + 256 * super::KB);
        self.hurry_to(Phase::Clearing);
        let all = std::mem::take(&mut self.collector.finalizable).into_vec();
        all.iter().for_each(|&object| self.heap.mark(object));
        self.collector.to_finalize.extend((!all.is_empty()).then_some(all));
        while self.run_finalizers(usize::MAX).is_err() {}
    }
}

//! Finding the dead objects that have `__gc` metamethods, resurrecting them, and running those.

use gibbous_bytecode::until_zero;

use super::Phase;
use crate::api::{Call, Val, stdio};
use crate::call::builtin::FINALIZER;
use crate::error::{Result, Throw};
use crate::frame::MOST_SLOTS;
use crate::heap::{Gc, Header, Poll, Work};
use crate::semantics::Event;
use crate::state::Vm;
use crate::value::{Tag, Value};

/// The finalizers that run in one pause. That is several times as many objects as can be made between two.
const BATCH: usize = 1024;
/// The nested calls and the stack slots that a finalizer can count on.
const SPARE_CALLS: u32 = 4;
const SPARE_SLOTS: usize = 1024;

impl Vm {
    /// Call when an object has been given a metatable that has `__gc`.
    pub(crate) fn note_finalizer(&mut self, object: Gc<Header>) {
        match (self.options.dialect.collection.finalizes_only_userdata, object.has(Header::FINALIZABLE)) {
            (false, false) => self.register_finalizer(Value::of_object(object)),
            (true, true) if !self.collector.is_closing => self.pace_for_owner(),
            _ => {}
        }
    }

    /// Where `__gc` is looked up as late as can be, every userdata is listed. Only those that have one cost more than that.
    #[inline]
    pub(crate) fn note_new_userdata(&mut self, mut userdata: Gc<Header>) {
        if self.options.dialect.collection.finalizes_only_userdata {
            userdata.flags |= Header::FINALIZABLE;
            self.collector.finalizable.push(userdata);
        }
    }

    /// Whether a listed object would be finalized if it died now.
    #[inline]
    pub(super) fn is_owner(&self, object: Gc<Header>) -> bool {
        !self.options.dialect.collection.finalizes_only_userdata
            || !self.metamethod(Value::of_object(object), Event::Gc).is_nil()
    }

    pub(crate) fn register_finalizer(&mut self, value: Value) {
        if let Some(mut object) = value.as_object().filter(|_| !self.collector.is_closing) {
            object.flags |= Header::FINALIZABLE;
            self.pace_for_owner();
            self.collector.finalizable.push(object);
        }
    }

    /// Nothing is marked until all are judged, since one of them may refer to another.
    pub(super) fn separate_some(&mut self) -> bool {
        let (mut listed, mut work) = (std::mem::take(&mut self.collector.finalizable), self.collector.work);
        let is_done = listed.sweep_some(&mut work, |object| {
            let (is_live, is_owner) = (self.heap.is_marked(object), self.is_owner(object));
            if is_owner && !is_live {
                self.collector.separated.push(object);
            }
            self.collector.waiting_owners += usize::from(is_owner && is_live && !self.collector.is_full);
            is_live
        });
        (self.collector.finalizable, self.collector.work) = (listed, work);
        is_done
    }

    /// Call as marking ends. Where weak values outlast the objects that are finalized, the program must not run until
    /// those have been resurrected, or it could read a value that is then found dead.
    pub(super) fn clear_or_keep_dead_values(&mut self) {
        let is_dead_owner = |&object: &Gc<Header>| !self.heap.is_marked(object) && self.is_owner(object);
        self.collector.keeps_dead_values = self.options.dialect.collection.clears_values_late
            && self.collector.weak.has_doubted_values()
            && self.collector.finalizable.young().iter().any(is_dead_owner);
        if self.collector.keeps_dead_values {
            self.clear_values_if_dead(|value| matches!(value.tag, Tag::Userdata | Tag::CData));
            self.collector.work = Work::UNLIMITED;
        } else {
            self.clear_dead_values();
        }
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
            if std::mem::take(&mut self.collector.keeps_dead_values) {
                self.collector.work = Work::default();
            }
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

    /// Runs up to `most` of the finalizers that are due. Their errors are reported; only an abort is passed on.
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
                let error = self.take_error(throw);
                if self.options.dialect.collection.warns_of_errors {
                    self.warn_of_error(error)?;
                } else {
                    self.print_error(error);
                }
            }
        }
        Ok(())
    }

    fn warn_of_error(&mut self, error: Value) -> Result<()> {
        let message = error.as_string().map_or(&b"error object is not a string"[..], |message| message.bytes());
        let copy = Call::new(self).copy(message);
        let message = copy.as_deref().unwrap_or(b"not enough memory");
        let pieces = [b"error in ", &b"__gc"[..], b" (", message, b")"];
        // An error in reporting an error has nowhere to go.
        let report = |vm: &mut Vm| (1..).zip(&pieces).try_for_each(|(nth, piece)| vm.warn(piece, nth < 5));
        match self.protect(self.current.position(self.current.top), None, report) {
            Err(Throw::Abort) => return Err(Throw::Abort),
            _ => self.foreign.exception = None,
        }
        Ok(())
    }

    fn print_error(&mut self, error: Value) {
        let (call, error) = (Call::new(self), Val::new(error));
        let digits = error.as_number().map(|number| call.number_text(number));
        let message = error.as_bytes().or(digits.as_ref().map(|digits| digits.as_bytes())).unwrap_or(b"?");
        [b"ERROR in finalizer: ", until_zero(message), b"\n"].into_iter().for_each(stdio::write_error);
        self.foreign.exception = None;
    }

    /// Runs the finalizer of every object that has one, newest first.
    pub(crate) fn finalize_everything(&mut self) {
        (self.collector.is_closing, self.collector.is_finalizing) = (true, false);
        // A state that has met its limit still needs a little memory to call them.
        self.heap.allocator.limit = self.heap.allocator.limit.max(self.heap.allocator.held() + 256 * super::KB);
        let facts = &self.options.dialect.collection;
        let (rounds, puts_userdata_first) = (facts.closing_rounds, facts.finalizes_only_userdata);
        for _ in 0..rounds {
            self.hurry_to(Phase::Clearing);
            let mut all = std::mem::take(&mut self.collector.finalizable).into_vec();
            if puts_userdata_first {
                all.sort_by_key(|&object| Value::of_object(object).tag == Tag::Userdata);
            }
            all.iter().for_each(|&object| self.heap.mark(object));
            self.collector.to_finalize.extend((!all.is_empty()).then_some(all));
            while self.run_finalizers(usize::MAX).is_err() {}
        }
    }
}

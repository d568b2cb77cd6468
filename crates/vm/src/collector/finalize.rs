//! Running `__gc` metamethods.

use crate::call::builtin::FINALIZER;
use crate::error::{Result, Throw};
use crate::heap::Header;
use crate::poll::Poll;
use crate::semantics::Event;
use crate::state::Vm;
use crate::value::Value;

/// What an object takes in the lists that it passes through on the way to its finalizer.
const LIST_BYTES: usize = 3 * size_of::<Value>();

impl Vm {
    pub(crate) fn register_finalizer(&mut self, value: Value) {
        if let Some(mut object) = value.as_object().filter(|_| !self.collector.is_closing) {
            object.flags |= Header::FINALIZABLE;
            self.pace_for_owner();
            self.collector.finalizable.push(value);
            self.heap.allocator.footprint += LIST_BYTES;
        }
    }

    /// Runs the finalizers that are due. Their errors become warnings; only an abort is passed on.
    pub(crate) fn run_finalizers(&mut self) -> Result<()> {
        if self.collector.is_finalizing || self.collector.to_finalize.is_empty() {
            return Ok(());
        }
        let mut thread = self.current;
        // Where there is no room for a frame, the finalizers wait.
        let has_room = self.try_ensure_stack(thread, thread.frame_end() - thread.top + 8).unwrap_or(false);
        if !has_room {
            return Ok(());
        }
        let aside = self.enter_aside(&FINALIZER)?;
        let hooks_were_allowed = std::mem::replace(&mut thread.hooks.allowed, false);
        self.collector.is_finalizing = true;
        let mut result = Ok(());
        while let Some(object) = self.collector.to_finalize.pop_front() {
            self.heap.unreserve(LIST_BYTES);
            result = self.finalize(object);
            if result.is_err() {
                self.heap.poll.request(Poll::FINALIZE);
                break;
            }
        }
        (thread.hooks.allowed, self.collector.is_finalizing) = (hooks_were_allowed, false);
        self.collector.is_exhausted = false;
        self.leave_aside(aside);
        result
    }

    fn finalize(&mut self, object: Value) -> Result<()> {
        object.as_object().into_iter().for_each(|mut object| object.flags &= !Header::FINALIZABLE);
        let finalizer = self.metamethod(object, Event::Gc);
        if finalizer.is_nil() {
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
                let message = crate::api::Call::new(self).hold(message.to_vec());
                let pieces = [b"error in ", &b"__gc"[..], b" (", &message, b")"];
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
        let all = std::mem::take(&mut self.collector.finalizable).all;
        self.collector.to_finalize.extend(all.into_iter().rev());
        while self.run_finalizers().is_err() {}
    }
}

//! Writing activations out as interpreter frames. Virtual objects are allocated first, which may fail and changes
//! nothing; the frames are then rewritten in a step that can neither fail nor collect.

use super::rebuild::Rebuilt;
use crate::error::Result;
use crate::frame::{Activation, LinkKind};
use crate::heap::{Gc, Poll};
use crate::object::Thread;
use crate::optimized::Validity;
use crate::slot::SlotPtr;
use crate::state::Vm;

impl Activation {
    /// Writes every slot and link. Returns the slot of the innermost function.
    pub(super) fn write_frames(&self, rebuilt: &Rebuilt) -> SlotPtr {
        let (states, mut innermost) = (&self.code.states, self.root);
        for slot in states.slots(&self.state) {
            rebuilt.value(self, slot.source).into_iter().for_each(|value| (self.root + slot.slot as usize).set(value));
        }
        if let Some(function) = self.read(self.state.tail_called) {
            self.root.start_frame(function, self.root.link().tail_called());
        }
        for frame in states.frames(&self.state) {
            innermost = self.root + frame.slot as usize;
            match rebuilt.value(self, frame.function) {
                Some(function) => innermost.start_frame(function, frame.link),
                None => innermost.set_word(innermost.link().relinked(frame.link).0),
            }
            if frame.link.kind() == LinkKind::Metamethod {
                (innermost - 1).set_continuation(frame.site, frame.remaining.into());
            }
        }
        innermost
    }
}

impl Vm {
    /// Materializes every optimized frame of `thread` from the top down to the one that covers `slot`.
    pub(crate) fn materialize_down_to(&mut self, mut thread: Gc<Thread>, slot: SlotPtr) -> Result<()> {
        let mut activations = Vec::new();
        let mut is_needed = false;
        for frame in self.all_frames(thread) {
            is_needed |= frame.activation.is_some();
            if let Some(activation) = frame.activation
                && frame.is_root()
                && is_needed
            {
                activations.push((activation, self.allocate_virtual(&activation)?));
                is_needed = false;
            }
            if frame.slot <= slot && !is_needed {
                break;
            }
        }
        for (activation, cells) in activations {
            let callee = activation.write_frames(&self.rebuild(thread, &activation, cells));
            self.optimized.codes.c_returns.note(activation.code, thread, callee, &mut self.heap);
            thread.spill = activation.spill + activation.code.spill_bytes;
            self.counters.lazy_deopts += 1;
            self.note_changed_frames(thread, activation.root);
        }
        Ok(())
    }

    /// Materializes the running thread's frames that may not go on in their code: those whose code is invalid, or all
    /// of them if the thread has a hook that code does not serve. Under stress, it takes a few more.
    pub(crate) fn review_frames(&mut self) -> Result<()> {
        let mut thread = self.current;
        thread.hooks.correct_count();
        if thread.has_optimized_frames() {
            let chosen = if self.options.stress.deopt { self.activation_by_chance() } else { None };
            let must_go = |activation: &Activation| {
                activation.code.validity == Validity::Invalid
                    || self.must_interpret(thread)
                    || chosen.is_some_and(|chosen| chosen.root == activation.root)
            };
            if let Some(lowest) = self.all_frames(thread).filter_map(|frame| frame.activation).filter(must_go).last() {
                self.materialize_down_to(thread, lowest.root)
                    .inspect_err(|_| self.heap.poll.request(Poll::REVIEW_FRAMES))?;
            }
        }
        thread.reviewed = self.optimized.invalidation_count;
        Ok(())
    }
}

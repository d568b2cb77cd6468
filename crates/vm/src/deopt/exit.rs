//! Exits: what happens when optimized code fails a guard or finds the poll word set.

use super::{FrameState, HookCount};
use crate::cache::{SiteKind, SitePtr};
use crate::call::builtin::HIDDEN;
use crate::call::{Step, receive_results};
use crate::error::Result;
use crate::frame::Activation;
use crate::heap::{Gc, Poll};
use crate::optimized::{Code, Validity};
use crate::state::Vm;
use crate::value::Value;

macro_rules! reasons {
    ($($(#[doc = $text:literal] $name:ident)?,)*) => {
        /// Why optimized code may be left at some point.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Reason { $($(#[doc = $text] $name)?),* }

        impl Reason {
            pub(crate) const ALL: &[Reason] = &[$($(Reason::$name)?),*];
            /// The counter of each reason, in the same order.
            pub const COUNTERS: &[&str] = &[$($(concat!("exits_", stringify!($name)))?),*];
        }
    };
}

reasons! {
    /// It calls a function.
    Call,
    /// The poll word is set. The code goes on if it can.
    Poll,
    /// The instruction had never run, or a debugger has a trap there.
    Unreached,
    /// An operand has another type.
    Type,
    /// A parameter has another type.
    ParameterType,
    /// A call has given another type or number of results. The call is not made again.
    Results,
    /// A table has another shape.
    Shape,
    /// A value has another metatable.
    Metatable,
    /// Another function is called, or another value used.
    Identity,
    /// A key is outside the array part, or outside a string.
    Bounds,
    /// A field or an element is nil.
    Missing,
    /// A divisor is zero, or a float is not an integer.
    Arithmetic,
    /// A list has another length.
    Count,
    /// A helper has declined, or memory has run out.
    Declined,
    /// Calls are nested too deeply.
    Nesting,
    /// Something else has run during a call that the function made to itself. The call is not made again.
    Interrupted,
    /// The code was made for one loop of a long function, and that loop is over.
    LoopEnd,
    /// A count hook is nearly due, or variables are closed under one.
    Hook,
    /// Under a count hook, a call has been interrupted, so that the hook sees one more instruction.
    Resumed,
    /// The code was lean, and has run long enough to be compiled in full.
    Outgrown,
}

pub struct Exit {
    pub state: u32,
    pub reason: Reason,
    /// The instruction whose speculation fails here.
    pub site: SitePtr,
    /// [`Site::amount_seen`](crate::cache::Site::amount_seen) when the code was built, if the guard rests on that site alone.
    pub seen: Option<u8>,
    pub taken: u32,
}

impl Vm {
    /// Handles the exit whose return address is `address`. The thread's base is that of the activation.
    pub(crate) fn take_exit(&mut self, address: usize) -> Result<Step> {
        let (mut code, index) = self.optimized.codes.exit_at(address);
        let (mut thread, state) = (self.current, code.state_of(index));
        let (reason, mut site) = (code.exits[index].reason, code.exits[index].site);
        let pending = self.heap.poll.pending();
        self.sample_optimized(thread.base, address);
        // A collection or a sample can read the frame state. Anything else may run Lua code, and needs real frames.
        let may_go_on = reason == Reason::Poll && pending != 0 && pending & !(Poll::COLLECT | Poll::SAMPLE) == 0;
        if may_go_on && state.open_values.is_none() && self.serve_in_place(code, state, address, pending) {
            return Ok(self.step_to_code(self.optimized.stubs.resume_exit, 0, address));
        }
        self.write_out(Activation { code, state, root: thread.base - 1, spill: thread.spill })?;
        self.optimized.interruptions += 1;
        self.counters.eager_deopts += 1;
        self.counters.exits[reason as usize] += 1;

        match reason {
            Reason::Poll => {
                // The safepoint keeps what is below the top, so that is raised above all of the frame for a moment.
                let values = thread.top - thread.base;
                thread.top = thread.base + values.max(thread.frame_end() - thread.base);
                self.safepoint()?;
                thread.top = thread.base + values;
                return Ok(Step::Interpret);
            }
            // No speculation has failed, so this counts against neither the code nor its function.
            Reason::Unreached if state.site.kind == SiteKind::Trap => return Ok(Step::Interpret),
            Reason::LoopEnd => return Ok(Step::Interpret),
            Reason::Outgrown => self.note_outgrown(code),
            Reason::Hook => self.take_over_counting(),
            Reason::Resumed => self.take_over_interrupted(),
            Reason::ParameterType => code.prototype.receive_arguments(thread.base, usize::MAX),
            Reason::Results | Reason::Interrupted => {
                let results = thread.base.at_byte(site.a);
                let count = site.as_call().wanted().unwrap_or_else(|| thread.top - results);
                receive_results(thread, site, results, count);
                site.record_result(results.tag);
            }
            _ => {}
        }
        if self.options.stress.deopt && self.optimized.guards_until_failure < 0 {
            // The guard was made to fail, so the code is not to blame. Short and long waits for the next are both common.
            self.optimized.guards_until_failure = self.random.i32(0..1 << 12) >> self.random.u32(..12);
            self.invalidate_by_chance();
        } else if !matches!(reason, Reason::Hook | Reason::Resumed | Reason::Outgrown) {
            self.note_failed_speculation(code, index);
        }
        Ok(Step::Interpret)
    }

    /// Collects and samples without leaving the code, which has polled at `address`. Tells whether it may go on.
    fn serve_in_place(&mut self, code: Gc<Code>, state: Gc<FrameState>, address: usize, pending: u64) -> bool {
        let mut thread = self.current;
        self.collector.cleared_weak_entries = false;
        if pending & Poll::COLLECT != 0 {
            thread.top = thread.base + code.frame_slots;
            self.optimized.codes.interrupted = Some((code, state));
            self.collect_as_paced();
            self.optimized.codes.interrupted = None;
            self.sample_optimized(thread.base, address);
        }
        // The code may have hoisted the load of a weak entry out of its loop, and would never see that it was cleared.
        self.heap.poll.pending() & !Poll::SAMPLE == 0
            && !self.collector.cleared_weak_entries
            && code.validity != Validity::Invalid
    }

    /// Turns the running activation into the interpreter's frames.
    fn write_out(&mut self, activation: Activation) -> Result<()> {
        let (mut thread, Activation { code, state, .. }) = (self.current, activation);
        if let Some(HookCount { count, passed }) = state.hook_count {
            thread.hooks.remaining = activation.word(count) as u32 - u32::from(passed);
        }
        thread.spill += code.spill_bytes;
        let cells = self.allocate_virtual(&activation).inspect_err(|_| self.abandon(activation))?;
        let rebuilt = self.rebuild(thread, &activation, cells);
        (thread.base, thread.site) = (activation.write_frames(&rebuilt) + 1, state.site);
        thread.top = match state.open_values {
            Some(open) => activation.root + open.start as usize + activation.word(open.count) as usize,
            None => thread.base,
        };
        self.nesting += code.states.frames(&state).iter().filter(|frame| frame.link.is_counted()).count() as u32;
        Ok(())
    }

    /// Under stress, now and then has the frames reviewed, which writes some of them out. It seldom invalidates their
    /// code too: compiling the same code again takes most of the time, and tests little.
    #[cold]
    pub(crate) fn invalidate_by_chance(&mut self) {
        if self.random.u8(..32) == 0 {
            self.heap.poll.request(Poll::REVIEW_FRAMES);
            if self.random.u8(..16) == 0
                && let Some(activation) = self.activation_by_chance()
            {
                self.invalidate_code(activation.code);
            }
        }
    }

    /// One of the activations near the top of the running thread.
    #[cold]
    pub(super) fn activation_by_chance(&mut self) -> Option<Activation> {
        let depth = self.random.usize(..3);
        self.all_frames(self.current).take(8).filter_map(|frame| frame.activation).nth(depth)
    }

    /// Turns an activation that cannot be materialized into a hidden frame, from which the failure is raised.
    fn abandon(&mut self, activation: Activation) {
        let mut thread = self.current;
        let origin = activation.root.origin();
        origin.start_frame(Value::builtin(&HIDDEN), origin.link());
        (thread.base, thread.top) = (origin + 1, activation.root + 1 + activation.code.frame_slots);
    }
}

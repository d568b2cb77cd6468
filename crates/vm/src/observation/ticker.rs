//! Ticks for a profiler that the program itself starts and stops, as with `jit.profile`.
//!
//! Its handler may run Lua code, so unlike an observer it is called only at a full safepoint: optimized code exits for
//! it, and is entered again afterwards. The stack that it sees is the one there, at the next loop, call or return.

use std::cell::Cell;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use super::{Activity, Inbox, Timer};
use crate::api::Call;
use crate::call::builtin::HIDDEN;
use crate::error::Result;
use crate::heap::Poll;
use crate::state::Vm;

/// Takes how many intervals have passed, and a letter for what the last was spent on: `N` for optimized code, `I` for
/// the interpreter, `C` for a native function, `G` for the collector, or `J` for the compiler.
type Handler = dyn Fn(&mut Call, u32, u8) -> Result<()>;

pub(crate) struct Ticker {
    timer: Cell<Option<Timer>>,
    pub(super) inbox: Arc<Inbox>,
    handler: Box<Handler>,
    is_handling: Cell<bool>,
}

impl Call {
    /// Has `handler` called after each `interval` of this thread's CPU time, in the place of any earlier one. A process
    /// has one such timer, so this fails while another state or `--profile` is using it.
    pub fn start_ticker(
        &self,
        interval: Duration,
        handler: impl Fn(&mut Call, u32, u8) -> Result<()> + 'static,
    ) -> std::io::Result<()> {
        self.stop_ticker();
        let inbox = Arc::new(Inbox::requesting(&self.vm().heap.poll, Poll::TICK));
        let timer = Cell::new(Some(Timer::start(inbox.clone(), interval)?));
        self.vm().ticker =
            Some(Rc::new(Ticker { timer, inbox, handler: Box::new(handler), is_handling: false.into() }));
        Ok(())
    }

    pub fn stop_ticker(&self) {
        // A handler that is running keeps the rest alive.
        self.vm().ticker.take().into_iter().for_each(|ticker| ticker.timer.set(None));
    }
}

impl Vm {
    /// Ticks that come during the handler or a finalizer wait for the next one.
    #[cold]
    pub(crate) fn report_ticks(&mut self) -> Result<()> {
        let mut thread = self.current;
        let is_free = |ticker: &Rc<Ticker>| !ticker.is_handling.get() && !self.collector.is_finalizing;
        let Some(ticker) = self.ticker.clone().filter(is_free) else { return Ok(()) };
        if !self.try_ensure_stack(thread, thread.frame_end() - thread.top + 8).unwrap_or(false) {
            return Ok(());
        }
        let (mut intervals, mut state) = (0, None);
        while let Some(tick) = ticker.inbox.take() {
            intervals += tick.milliseconds;
            state = Some(match tick.activity {
                Activity::Collecting => b'G',
                Activity::Compiling => b'J',
                _ if self.optimized.codes.containing(tick.address).is_some() => b'N',
                _ if thread.top_function().as_closure().is_some() => b'I',
                _ => b'C',
            });
        }
        let Some(state) = state else { return Ok(()) };
        let aside = self.enter_aside(&HIDDEN)?;
        let hooks_were_allowed = std::mem::replace(&mut thread.hooks.allowed, false);
        ticker.is_handling.set(true);
        let outcome = (ticker.handler)(Call::new(self), intervals, state);
        ticker.is_handling.set(false);
        thread.hooks.allowed = hooks_were_allowed;
        outcome.map(|()| self.leave_aside(aside))
    }
}

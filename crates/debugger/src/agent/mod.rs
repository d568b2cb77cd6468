//! The part of the debugger that runs on the state's thread. It keeps the VM's traps in step with the session, decides
//! at each reported instruction whether to stop, and serves requests while it is stopped.
//!
//! The session's lock is never held while Lua code runs.

mod bindings;
mod children;
mod display;
mod evaluate;
mod failure;
mod inspection;
mod serving;
mod stack;
mod stepping;

use crate::server::Server;
use crate::session::Session;
use crate::session::breakpoints::Trigger;
use crate::session::rules::Piece;
use bindings::Bindings;
use evaluate::{Form, FrameRef};
use failure::attempt;
use gibbous_vm::Result;
use gibbous_vm::api::Call;
use gibbous_vm::debugging::{DebugEvent, Debuggee, Debugger, ErrorFilter, Location};
use serde_json::json;
use std::cell::{Cell, RefCell};
use std::sync::{Arc, MutexGuard};
use stepping::{Step, Verdict};

pub struct Agent {
    server: Server,
    /// The session that the agent's state belongs to.
    generation: Cell<u64>,
    state: RefCell<State>,
}

#[derive(Default)]
struct State {
    bindings: Bindings,
    step: Option<Step>,
    /// How many frames and variables have been numbered, so that a number from an earlier stop means nothing.
    numbered: usize,
}

enum Cause {
    /// With the protocol's reason.
    Asked(&'static str),
    Breakpoints(Vec<u32>),
    Error {
        is_caught: bool,
    },
}

impl Debugger for Agent {
    fn notify(&self, call: &mut Call, event: DebugEvent) -> Result<()> {
        let state = &mut *self.state.borrow_mut();
        if event != DebugEvent::Instruction && self.server.is_orphaned() {
            return self.retire(call, state);
        }
        self.synchronize(call, state)?;
        let cause = match event {
            DebugEvent::Attention => self.serve_while_running(call, state).map(|()| None)?,
            DebugEvent::Instruction => self.judge_instruction(call, state)?,
            DebugEvent::Error { is_caught } => Some(Cause::Error { is_caught }),
        };
        match cause {
            Some(_) if self.server.is_orphaned() => self.retire(call, state),
            Some(cause) => self.stop(call, state, cause).and_then(|()| self.synchronize(call, state)),
            None => Ok(()),
        }
    }

    fn interrupts_itself(&self) -> bool {
        self.session().is_none_or(|session| session.interrupts)
    }

    fn report_exit(&self, code: i32) {
        self.server.take_leave(Some(code));
    }
}

impl Agent {
    pub fn new(server: Server) -> Agent {
        Agent { server, generation: Cell::new(0), state: RefCell::default() }
    }

    /// None if the client that the agent is working for has left.
    fn session(&self) -> Option<MutexGuard<'_, Session>> {
        Some(self.server.shared().session()).filter(|session| session.generation == self.generation.get())
    }

    /// Lets a forked copy of the program run on, as nobody can be told that it has stopped.
    fn retire(&self, call: &Call, state: &mut State) -> Result<()> {
        *state = State::default();
        Debuggee(call).take_new_chunks();
        Debuggee(call).set_traced(false);
        Debuggee(call).set_error_filter(ErrorFilter::default());
        Debuggee(call).set_traps([])
    }

    /// Brings the VM up to date with the session.
    fn synchronize(&self, call: &Call, state: &mut State) -> Result<()> {
        let (debuggee, mut session) = (Debuggee(call), self.server.shared().session());
        if self.generation.replace(session.generation) != session.generation {
            (state.step, session.breakpoints.have_changed) = (None, true);
            evaluate::forget_compiled(call)?;
        }
        let has_changed = state.bindings.update(debuggee, &mut session);
        debuggee.set_error_filter(if session.is_debugging { session.errors } else { ErrorFilter::default() });
        debuggee.set_traced(session.pause.is_some() || state.step.as_ref().is_some_and(Step::traces));
        session.interrupts = false;
        if has_changed { state.set_traps(call) } else { Ok(()) }
    }

    fn judge_instruction(&self, call: &mut Call, state: &mut State) -> Result<Option<Cause>> {
        let Some(location) = Debuggee(call).levels(call.thread()).next().and_then(|level| level.location()) else {
            return Ok(None);
        };
        let mut hit = Vec::new();
        for trigger in state.bindings.triggers_at(&location).to_vec() {
            hit.extend(self.pull(call, state, &trigger, &location)?.then_some(trigger.id));
        }
        if !hit.is_empty() {
            return Ok(Some(Cause::Breakpoints(hit)));
        } else if let Some(reason) = self.session().and_then(|session| session.pause) {
            return Ok(Some(Cause::Asked(reason)));
        }
        match state.step.as_mut().map(|step| step.judge(call)) {
            Some(Verdict::Stop) => return Ok(Some(Cause::Asked("step"))),
            Some(Verdict::Replanned) => self.synchronize(call, state).and_then(|()| state.set_traps(call))?,
            Some(Verdict::GoOn) | None => {}
        }
        Ok(None)
    }

    /// Does what a breakpoint's rules say. Tells whether the program is to stop.
    fn pull(&self, call: &mut Call, state: &State, trigger: &Arc<Trigger>, location: &Location) -> Result<bool> {
        let frame = Some(FrameRef { thread: None, level: 0 });
        if let Some(condition) = &trigger.rules.condition {
            let test = |call: &mut Call| {
                let results = evaluate::run(call, frame, condition, Form::Expression)?;
                Ok(!results.is_empty() && call.arg(results.start).is_truthy())
            };
            match attempt(call, test)? {
                Ok(true) => {}
                Ok(false) => return Ok(false),
                Err(_) if self.interrupts_itself() => return Ok(false),
                Err(reason) => {
                    self.log(state, location, format!("the condition '{condition}' failed: {reason}"));
                    return Ok(true);
                }
            }
        }
        if !trigger.count_hit() {
            return Ok(false);
        }
        let Some(pieces) = &trigger.rules.message else { return Ok(true) };
        let mut message = String::new();
        for piece in pieces {
            let show = |call: &mut Call| match piece {
                Piece::Text(text) => Ok(text.clone()),
                Piece::Expression(code) => {
                    let results = evaluate::run(call, frame, code, Form::Expression)?;
                    Ok(Vec::from_iter(results.map(|position| display::plainly(call, call.arg(position)))).join(", "))
                }
            };
            message += &attempt(call, show)?.unwrap_or_else(|reason| format!("<{reason}>"));
        }
        self.log(state, location, message);
        Ok(false)
    }

    fn log(&self, state: &State, location: &Location, message: String) {
        let Some(mut session) = (!self.server.is_orphaned()).then(|| self.session()).flatten() else { return };
        let (source, line) = state.bindings.describe(location, &mut session);
        session.event(
            "output",
            json!({ "category": "console", "output": message + "\n", "source": source, "line": line }),
        );
    }
}

impl State {
    fn set_traps(&self, call: &Call) -> Result<()> {
        Debuggee(call).set_traps(self.bindings.locations().chain(self.step.iter().flat_map(|step| &step.traps)))
    }
}

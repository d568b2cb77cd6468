//! The part of the debugger that runs on the state's thread. It keeps the VM's traps in step with the session, decides
//! at each reported instruction whether to stop, and serves requests while it is stopped.
//!
//! The session's lock is never held while Lua code runs.

mod bindings;
mod children;
mod display;
mod evaluate;
mod inspection;
mod stack;
mod stepping;

use crate::protocol::{Request, Ticket};
use crate::server::Server;
use crate::session::breakpoints::Trigger;
use crate::session::rules::Piece;
use crate::session::{CANCELLED, Session};
use bindings::Bindings;
use evaluate::{Form, FrameRef};
use gibbous_vm::api::{Call, stdio};
use gibbous_vm::debugging::{DebugEvent, Debuggee, Debugger, ErrorFilter, Location, ThreadId};
use gibbous_vm::{Result, Throw};
use inspection::Inspection;
use serde_json::{Value as Json, json};
use std::cell::{Cell, RefCell};
use std::sync::{Arc, MutexGuard};
use stepping::{Step, StepKind, Verdict};

/// Why something that a client has asked for cannot be done.
pub enum Failure {
    Message(String),
    Throw(Throw),
}

pub type Outcome<T> = std::result::Result<T, Failure>;

impl From<Throw> for Failure {
    fn from(throw: Throw) -> Failure {
        Failure::Throw(throw)
    }
}

impl From<String> for Failure {
    fn from(message: String) -> Failure {
        Failure::Message(message)
    }
}

impl From<&str> for Failure {
    fn from(message: &str) -> Failure {
        Failure::Message(message.into())
    }
}

/// Runs `action` and drops what it has pushed. Only an abort gets out.
fn attempt<T>(call: &mut Call, action: impl FnOnce(&mut Call) -> Outcome<T>) -> Result<std::result::Result<T, String>> {
    let top = call.top();
    let outcome = match action(call) {
        Ok(value) => Ok(value),
        Err(Failure::Message(message)) => Err(message),
        Err(Failure::Throw(throw)) => {
            call.truncate(top);
            call.catch(throw)?;
            Err(display::plainly(call, call.last()))
        }
    };
    call.truncate(top);
    Ok(outcome)
}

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
        let acts = trigger.count_hit();
        let Some(pieces) = trigger.rules.message.as_ref().filter(|_| acts) else { return Ok(acts) };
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

    fn take_request(&self, waits: bool) -> Option<(Ticket, Request)> {
        let has_left = |session: &Session| session.generation != self.generation.get();
        let mut session =
            self.server.shared().wait_until(|session| !waits || has_left(session) || !session.queue.is_empty());
        let taken = if has_left(&session) { None } else { session.queue.pop_front() }?;
        (session.serving, session.interrupts) = (Some(taken.0.seq), false);
        Some(taken)
    }

    fn reply(&self, ticket: &Ticket, reply: std::result::Result<Json, String>) {
        stdio::flush_output();
        if let Some(mut session) = self.session() {
            let was_interrupted = std::mem::take(&mut session.interrupts);
            session.serving = None;
            session.respond(ticket, reply.map_err(|reason| if was_interrupted { CANCELLED.into() } else { reason }));
        }
    }

    fn serve_while_running(&self, call: &mut Call, state: &mut State) -> Result<()> {
        while let Some((ticket, request)) = self.take_request(false) {
            let reply = match request {
                Request::Evaluate { expression, frame_id: None, context } => {
                    attempt(call, |call| inspection::evaluate_briefly(call, &expression, context.as_deref()))?
                }
                // It was sent while the program was stopped.
                request => self.session().map_or(Ok(Json::Null), |mut session| session.answer(request)),
            };
            self.reply(&ticket, reply);
            self.synchronize(call, state)?;
        }
        Ok(())
    }

    /// Serves requests until the client resumes the program, or leaves.
    fn stop(&self, call: &mut Call, state: &mut State, cause: Cause) -> Result<()> {
        stdio::flush_output();
        let thread = Debuggee(call).id_of(call.thread()).unwrap_or(ThreadId::MAIN);
        let mut body = json!({ "threadId": thread.0, "allThreadsStopped": true });
        let mut caught = None;
        match cause {
            Cause::Asked(reason) => body["reason"] = reason.into(),
            Cause::Breakpoints(ids) => (body["reason"], body["hitBreakpointIds"]) = ("breakpoint".into(), ids.into()),
            Cause::Error { is_caught } => {
                (body["reason"], body["text"]) = ("exception".into(), display::plainly(call, call.arg(1)).into());
                body["description"] = if is_caught { "Paused on a caught error" } else { "Paused on an error" }.into();
                caught = Some(is_caught);
            }
        }
        let shows_types = self.session().is_some_and(|session| session.shows_types);
        let mut inspection = Inspection::new(call, state.numbered, caught, shows_types)?;
        if let Some(mut session) = self.session() {
            (session.is_stopped, session.pause, state.step) = (true, None, None);
            session.event("stopped", body);
        }
        let outcome = self.serve_while_stopped(call, state, &mut inspection);
        self.session().into_iter().for_each(|mut session| session.is_stopped = false);
        state.numbered = inspection.numbered();
        outcome.and(state.set_traps(call)).and(evaluate::forget_compiled(call))
    }

    fn serve_while_stopped(&self, call: &mut Call, state: &mut State, inspection: &mut Inspection) -> Result<()> {
        while let Some((ticket, request)) = self.take_request(true) {
            let step = |kind, thread| Step::new(call, kind, ThreadId(thread)).map(Some);
            let (step, body) = match request {
                Request::Continue {} => (Ok(None), json!({ "allThreadsContinued": true })),
                Request::Next { thread_id } => (step(StepKind::Over, thread_id), Json::Null),
                Request::StepIn { thread_id } => (step(StepKind::In, thread_id), Json::Null),
                Request::StepOut { thread_id } => (step(StepKind::Out, thread_id), Json::Null),
                request => {
                    let answer =
                        |call: &mut Call| inspection.answer(call, request, &state.bindings, self.server.shared());
                    let reply = attempt(call, answer);
                    self.reply(&ticket, reply.clone().unwrap_or_else(|_| Err("the program has been stopped".into())));
                    reply?.ok();
                    continue;
                }
            };
            let resumes = step.is_ok();
            self.session().into_iter().for_each(|mut session| session.is_stopped = !resumes);
            self.reply(&ticket, step.map(|step| state.step = step).map(|()| body));
            if resumes {
                break;
            }
        }
        Ok(())
    }
}

impl State {
    fn set_traps(&self, call: &Call) -> Result<()> {
        Debuggee(call).set_traps(self.bindings.locations().chain(self.step.iter().flat_map(|step| &step.traps)))
    }
}

//! Takes the requests that need the state from the session's queue and answers them, while the program runs or is
//! stopped.

use super::failure::attempt;
use super::inspection::{self, Inspection};
use super::stepping::{Step, StepKind};
use super::{Agent, Cause, State, display, evaluate};
use crate::protocol::{Request, Ticket};
use crate::session::{CANCELLED, Session};
use gibbous_vm::Result;
use gibbous_vm::api::{Call, stdio};
use gibbous_vm::debugging::{Debuggee, ThreadId};
use serde_json::{Value as Json, json};

impl Agent {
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

    pub(super) fn serve_while_running(&self, call: &mut Call, state: &mut State) -> Result<()> {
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
    pub(super) fn stop(&self, call: &mut Call, state: &mut State, cause: Cause) -> Result<()> {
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

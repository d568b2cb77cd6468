//! One client's session: what it has asked for, and the requests that can be answered without a Lua state.

pub mod breakpoints;
pub mod rules;
pub mod sources;

use crate::protocol::{Outbox, Reply, Request, Source, SourceBreakpoint, Ticket};
use breakpoints::Breakpoints;
use gibbous_vm::debugging::{ErrorFilter, ThreadId};
use serde_json::{Value as Json, json};
use sources::Sources;
use std::collections::VecDeque;

pub const NOT_STOPPED: &str = "notStopped";
pub const CANCELLED: &str = "cancelled";

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Role {
    /// The launcher's, before its program has started and after it has ended.
    #[default]
    Launcher,
    Launched,
    Listening,
}

#[derive(Default)]
pub struct Session {
    pub role: Role,
    /// Counts the clients that have left.
    pub generation: u64,
    /// Present while there is a client.
    pub outbox: Option<Outbox>,
    is_initialized: bool,
    /// `launch` or `attach` has come.
    pub has_begun: bool,
    pub is_configured: bool,
    /// The program may be stopped.
    pub is_debugging: bool,
    pub first_line: u32,
    pub first_column: u32,
    /// The client takes the types of values.
    pub shows_types: bool,
    /// That of the program being debugged.
    pub dialect: gibbous_bytecode::Dialect,
    pub sources: Sources,
    pub breakpoints: Breakpoints,
    pub errors: ErrorFilter,
    /// The reason to give for stopping at the next instruction, if the program is to.
    pub pause: Option<&'static str>,
    pub is_stopped: bool,
    /// The requests that wait for the agent, and the one that it is serving.
    pub queue: VecDeque<(Ticket, Request)>,
    pub serving: Option<i64>,
    /// Any Lua code that the agent is running is to fail.
    pub interrupts: bool,
}

fn capabilities(role: Role) -> Json {
    json!({
        "supportsConfigurationDoneRequest": true,
        "supportsConditionalBreakpoints": true,
        "supportsHitConditionalBreakpoints": true,
        "supportsLogPoints": true,
        "supportsSetVariable": true,
        "supportsEvaluateForHovers": true,
        "supportsExceptionInfoRequest": true,
        "supportsDelayedStackTraceLoading": true,
        "supportsCancelRequest": true,
        "supportsTerminateRequest": role != Role::Listening,
        "exceptionBreakpointFilters": [
            {
                "filter": "caught",
                "label": "Caught errors",
                "description": "Errors that pcall, xpcall or coroutine.resume will return",
                "default": false,
            },
            { "filter": "uncaught", "label": "Uncaught errors", "description": "All other errors", "default": true },
        ],
    })
}

impl Session {
    pub fn event(&mut self, name: &str, body: Json) {
        if let Some(outbox) = &mut self.outbox {
            outbox.event(name, body);
        }
    }

    pub fn respond(&mut self, ticket: &Ticket, reply: Reply) {
        if let Some(outbox) = &mut self.outbox {
            outbox.respond(ticket, reply);
        }
    }

    /// Forgets the client and all that it has asked for.
    pub fn end(&mut self) {
        *self =
            Session { role: self.role, dialect: self.dialect, generation: self.generation + 1, ..Session::default() };
    }

    /// Answers a request, or leaves it for the agent.
    pub fn handle(&mut self, ticket: Ticket, request: Request) {
        let needs_agent = match request {
            Request::Evaluate { frame_id: None, .. } => self.has_begun && self.role != Role::Launcher,
            Request::Threads {}
            | Request::Continue {}
            | Request::Next { .. }
            | Request::StepIn { .. }
            | Request::StepOut { .. }
            | Request::StackTrace { .. }
            | Request::Scopes { .. }
            | Request::Variables { .. }
            | Request::SetVariable { .. }
            | Request::Evaluate { .. }
            | Request::ExceptionInfo {} => self.is_stopped,
            _ => false,
        };
        if needs_agent {
            return self.queue.push_back((ticket, request));
        }
        let was_initialized = self.is_initialized;
        let reply = self.answer(request);
        self.respond(&ticket, reply);
        if self.is_initialized && !was_initialized {
            self.event("initialized", Json::Null);
        }
    }

    /// Fails unless `launch` or `attach` may come now.
    pub fn check_beginning(&self) -> Result<(), String> {
        match (self.is_initialized, self.has_begun) {
            (false, _) => Err("'initialize' must come first".into()),
            (_, true) => Err("the session already has a program".into()),
            _ => Ok(()),
        }
    }

    /// The answer to a request when the program is not stopped.
    pub fn answer(&mut self, request: Request) -> Reply {
        match request {
            Request::Initialize(_) if self.is_initialized => return Err("'initialize' may come only once".into()),
            Request::Initialize(client) if client.path_format.as_deref().is_some_and(|format| format != "path") => {
                return Err("the 'pathFormat' must be \"path\"".into());
            }
            Request::Initialize(client) => {
                self.first_line = client.lines_start_at1.unwrap_or(true).into();
                self.first_column = client.columns_start_at1.unwrap_or(true).into();
                self.shows_types = client.supports_variable_type == Some(true);
                self.is_initialized = true;
                return Ok(capabilities(self.role));
            }
            Request::Disconnect {} => {}
            _ if !self.is_initialized => self.check_beginning()?,
            Request::Launch(launch) if self.role == Role::Launched => {
                self.sources.learn_spelling(launch.program.as_ref());
                self.begin(launch.no_debug != Some(true), launch.stop_on_entry)?;
            }
            Request::Attach { stop_on_entry } if self.role == Role::Listening => self.begin(true, stop_on_entry)?,
            Request::Launch(_) => return Err("this program is already running: 'attach' to it".into()),
            Request::Attach { .. } => return Err("to attach, connect to the port of 'gibbous --dap=PORT'".into()),
            Request::Terminate {} => return Err("only a program that was launched can be terminated".into()),
            Request::ConfigurationDone {} => self.is_configured = true,
            Request::Cancel { request_id } => request_id.into_iter().for_each(|seq| self.cancel(seq)),
            Request::SetBreakpoints { source, breakpoints, lines } => {
                let plain = lines.into_iter().flatten().map(|line| SourceBreakpoint { line, ..Default::default() });
                return self.set_breakpoints(&source, breakpoints.unwrap_or_else(|| plain.collect()));
            }
            Request::SetExceptionBreakpoints { filters } => return Ok(self.set_error_filter(&filters)),
            Request::Source { source, source_reference } => {
                let reference = source.and_then(|source| source.source_reference).or(source_reference);
                let content = String::from_utf8_lossy(self.sources.text(reference.unwrap_or(0))?);
                return Ok(json!({ "content": content, "mimeType": "text/x-lua" }));
            }
            Request::Threads {} if self.role == Role::Launcher => return Ok(json!({ "threads": [] })),
            Request::Threads {} => return Ok(json!({ "threads": [{ "id": ThreadId::MAIN.0, "name": "main" }] })),
            _ if !self.is_debugging => return Err("no program is being debugged".into()),
            Request::Pause {} => {
                self.interrupts = true;
                self.pause = self.pause.or((!self.is_stopped).then_some("pause"));
            }
            _ => return Err(NOT_STOPPED.into()),
        }
        Ok(Json::Null)
    }

    fn begin(&mut self, is_debugging: bool, stop_on_entry: Option<bool>) -> Result<(), String> {
        self.check_beginning()?;
        (self.has_begun, self.is_debugging) = (true, is_debugging);
        self.pause = (is_debugging && stop_on_entry == Some(true)).then_some("entry");
        Ok(())
    }

    fn cancel(&mut self, seq: i64) {
        self.interrupts |= self.serving == Some(seq);
        let waiting = self.queue.iter().position(|(ticket, _)| ticket.seq == seq);
        if let Some((ticket, _)) = waiting.and_then(|index| self.queue.remove(index)) {
            self.respond(&ticket, Err(CANCELLED.into()));
        }
    }

    fn set_breakpoints(&mut self, source: &Source, mut requests: Vec<SourceBreakpoint>) -> Reply {
        let origin = self.sources.resolve(source)?;
        let source = self.sources.describe(&origin);
        requests.iter_mut().for_each(|request| request.line = request.line.saturating_add(1 - self.first_line));
        let set = self.breakpoints.set(self.dialect, origin, requests).iter();
        Ok(
            json!({ "breakpoints": Vec::from_iter(set.map(|breakpoint| breakpoint.describe(&source, self.first_line))) }),
        )
    }

    fn set_error_filter(&mut self, filters: &[String]) -> Json {
        self.errors = ErrorFilter::default();
        let mut apply = |filter: &String| {
            match &filter[..] {
                "caught" => self.errors.caught = true,
                "uncaught" => self.errors.uncaught = true,
                _ => return json!({ "verified": false, "message": "the filters are \"caught\" and \"uncaught\"" }),
            }
            json!({ "verified": true })
        };
        json!({ "breakpoints": Vec::from_iter(filters.iter().map(&mut apply)) })
    }
}

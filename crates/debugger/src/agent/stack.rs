//! Threads and frames, as a client is shown them.

use super::bindings::Bindings;
use super::display;
use crate::protocol::without_nulls;
use crate::session::Session;
use gibbous_vm::api::{Call, CoroutineStatus, Val};
use gibbous_vm::debugging::{Debuggee, Level, ThreadId};
use serde_json::{Value as Json, json};

/// Of more suspended coroutines than this, only the oldest are listed.
const MOST_SUSPENDED: usize = 1000;

fn defined_name(function: Val, bindings: &Bindings) -> String {
    match function.prototype() {
        Some(prototype) if prototype.line_defined == 0 => "main chunk".into(),
        prototype => {
            let name = prototype.and_then(|prototype| bindings.definitions.name(prototype));
            name.map_or_else(|| display::function(function), display::text)
        }
    }
}

pub fn threads(call: &Call, bindings: &Bindings) -> Json {
    let (mut listed, mut suspended) = (Vec::new(), 0);
    for (id, thread) in Debuggee(call).threads() {
        let status = call.thread_status(thread);
        suspended += usize::from(status == CoroutineStatus::Suspended);
        let name = match status {
            _ if id == ThreadId::MAIN => "main".into(),
            CoroutineStatus::Dead => continue,
            CoroutineStatus::Suspended if suspended > MOST_SUSPENDED => continue,
            _ => {
                let body = Debuggee(call).body(thread).filter(|body| body.is_function());
                let body = body.map_or(String::new(), |body| format!(": {}", defined_name(body, bindings)));
                format!("coroutine {}{body} ({})", id.0, status.name())
            }
        };
        listed.push(json!({ "id": id.0, "name": name }));
    }
    json!({ "threads": listed })
}

/// The protocol's `StackFrame`.
pub fn frame(id: usize, level: &Level, bindings: &Bindings, session: &mut Session) -> Json {
    let called = level.name().filter(|called| display::is_name(called.name) && called.kind != "hook");
    let mut name = match called {
        Some(called) if called.kind == "metamethod" && !called.name.starts_with(b"__") => {
            format!("__{}", display::text(called.name))
        }
        Some(called) => display::text(called.name),
        None => defined_name(level.function(), bindings),
    };
    let (source, line) = level.location().map_or((Json::Null, 0), |location| bindings.describe(&location, session));
    if let Some(line) = level.location().and_then(|at| at.function.line_at(at.pc))
        && source.is_null()
    {
        name += &format!(" at {}:{line}", display::text(&level.function().short_source()));
    }
    if level.is_tail_call() {
        name += " (tail call)";
    }
    without_nulls(json!({
        "id": id,
        "name": name,
        "line": if source.is_null() { 0 } else { line },
        "column": if source.is_null() { 0 } else { session.first_column },
        "presentationHint": source.is_null().then_some("subtle"),
        "source": source,
    }))
}

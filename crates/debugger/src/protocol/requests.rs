//! The requests that are served, with the arguments that are heeded.

use serde::Deserialize;
use serde_json::{Value as Json, json};
use std::collections::BTreeMap;
use std::path::PathBuf;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Request {
    Initialize(Client),
    Launch(Launch),
    Attach { stop_on_entry: Option<bool> },
    ConfigurationDone {},
    Disconnect {},
    Terminate {},
    Cancel { request_id: Option<i64> },
    SetBreakpoints { source: Source, breakpoints: Option<Vec<SourceBreakpoint>>, lines: Option<Vec<u32>> },
    SetExceptionBreakpoints { filters: Vec<String> },
    Source { source: Option<Source>, source_reference: Option<usize> },
    Threads {},
    Pause {},
    Continue {},
    Next { thread_id: u32 },
    StepIn { thread_id: u32 },
    StepOut { thread_id: u32 },
    StackTrace { thread_id: u32, start_frame: Option<usize>, levels: Option<usize> },
    Scopes { frame_id: usize },
    Variables { variables_reference: usize, filter: Option<Filter>, start: Option<usize>, count: Option<usize> },
    SetVariable { variables_reference: usize, name: String, value: String },
    Evaluate { expression: String, frame_id: Option<usize>, context: Option<String> },
    ExceptionInfo {},
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Client {
    pub lines_start_at1: Option<bool>,
    pub columns_start_at1: Option<bool>,
    pub path_format: Option<String>,
    pub supports_variable_type: Option<bool>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Launch {
    pub program: String,
    pub args: Option<Vec<String>>,
    pub cwd: Option<PathBuf>,
    /// Null removes a variable.
    pub env: Option<BTreeMap<String, Option<String>>>,
    pub stop_on_entry: Option<bool>,
    pub no_debug: Option<bool>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Source {
    pub path: Option<PathBuf>,
    pub source_reference: Option<usize>,
}

#[derive(Clone, Default, Deserialize, PartialEq, Eq, Hash)]
#[serde(rename_all = "camelCase")]
pub struct SourceBreakpoint {
    pub line: u32,
    pub condition: Option<String>,
    pub hit_condition: Option<String>,
    pub log_message: Option<String>,
}

#[derive(Clone, Copy, Deserialize, PartialEq, Eq, Hash)]
#[serde(rename_all = "camelCase")]
pub enum Filter {
    Indexed,
    Named,
}

impl Request {
    pub(super) fn parse(message: &Json) -> Result<Request, String> {
        let is_request = message["type"] == "request" && message["seq"].is_i64();
        let (true, Some(command)) = (is_request, message["command"].as_str()) else {
            return Err("a request needs a 'seq', a 'command' and the 'type' \"request\"".into());
        };
        let arguments = match &message["arguments"] {
            Json::Object(fields) => fields.clone(),
            Json::Null => Default::default(),
            // A client written in Lua cannot tell an empty object from an empty list.
            Json::Array(list) if list.is_empty() => Default::default(),
            _ => return Err(format!("the arguments of '{command}' must be an object")),
        };
        serde_json::from_value(json!({ command: arguments })).map_err(|error| match error.to_string() {
            reason if reason.starts_with(&format!("unknown variant `{command}`")) => {
                format!("'{command}' is not supported")
            }
            reason => format!("bad arguments to '{command}': {reason}"),
        })
    }
}

//! The requests that look at a stopped program, and the numbers by which they refer to its frames and values.
//!
//! A table on the stack keeps each numbered value alive. It and the numbers last until the program goes on.

use super::bindings::Bindings;
use super::children::{self, LONGEST_LIST, Parent};
use super::evaluate::{self, Form, FrameRef};
use super::failure::Outcome;
use super::{display, stack};
use crate::protocol::{Filter, Request};
use crate::server::Shared;
use gibbous_vm::Result;
use gibbous_vm::api::{Call, Val};
use gibbous_vm::debugging::{Debuggee, ThreadId};
use serde_json::{Value as Json, json};
use std::collections::HashMap;
use std::ops::Range;

/// Numbers start again past this, to stay within the protocol's 32 bits.
const MOST_NUMBERED: usize = 1 << 30;
const STALE: &str = "the reference is not one of this stop";

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Subject {
    Frame(FrameRef),
    Locals(FrameRef),
    Varargs(FrameRef),
    /// With its address, so that a value has one number however it is reached, and a cycle shows.
    Value(usize),
    /// What another subject's list has from some position on.
    Rest {
        whole: usize,
        filter: Option<Filter>,
        start: usize,
    },
}

pub struct Inspection {
    /// The position of the table of values, by their numbers.
    anchors: usize,
    first_number: usize,
    /// Each with the frame in which a new value for one of its children is evaluated.
    subjects: Vec<(Subject, Option<FrameRef>)>,
    numbers: HashMap<Subject, usize>,
    /// How many indexed and named children each numbered table has. Whatever runs code forgets these.
    sizes: HashMap<usize, (usize, usize)>,
    /// If the program has stopped for an error, whether that will be caught.
    error_is_caught: Option<bool>,
    shows_types: bool,
}

/// Pushes the results of a client's code, and tells their positions.
fn results_of(call: &mut Call, frame: Option<FrameRef>, code: &str, context: Option<&str>) -> Outcome<Range<usize>> {
    if context == Some("hover")
        && let Some(value) = evaluate::look_up(call, frame, code)?
    {
        return Ok(call.push(value).map(|()| call.top()..call.top() + 1)?);
    }
    let form = if matches!(context, None | Some("repl")) { Form::ExpressionOrStatements } else { Form::Expression };
    evaluate::run(call, frame, code, form)
}

fn listed(call: &Call, results: Range<usize>) -> String {
    Vec::from_iter(results.map(|position| display::fully(call, call.arg(position)))).join(", ")
}

/// Evaluates in a program that goes on at once, so the result cannot be looked into.
pub fn evaluate_briefly(call: &mut Call, code: &str, context: Option<&str>) -> Outcome<Json> {
    let results = results_of(call, None, code, context);
    evaluate::forget_compiled(call)?;
    Ok(json!({ "result": listed(call, results?), "variablesReference": 0 }))
}

impl Inspection {
    pub fn new(call: &Call, numbered: usize, error_is_caught: Option<bool>, shows_types: bool) -> Result<Inspection> {
        call.push(call.new_table(0, 0)?)?;
        let (anchors, first_number) = (call.top(), numbered % MOST_NUMBERED + 1);
        let (subjects, numbers, sizes) = Default::default();
        Ok(Inspection { anchors, first_number, subjects, numbers, sizes, error_is_caught, shows_types })
    }

    /// The last number given out.
    pub fn numbered(&self) -> usize {
        self.first_number + self.subjects.len() - 1
    }

    fn number(&mut self, subject: Subject, frame: Option<FrameRef>) -> usize {
        let number = *self.numbers.entry(subject).or_insert_with(|| {
            self.subjects.push((subject, None));
            self.first_number + self.subjects.len() - 1
        });
        self.subjects[number - self.first_number].1 = frame;
        number
    }

    fn subject(&self, number: usize) -> Outcome<(Subject, Option<FrameRef>)> {
        self.subjects.get(number.wrapping_sub(self.first_number)).copied().ok_or(STALE.into())
    }

    fn frame(&self, number: usize) -> Outcome<FrameRef> {
        if let (Subject::Frame(frame), _) = self.subject(number)? { Ok(frame) } else { Err(STALE.into()) }
    }

    fn parent<'a>(&self, call: &'a Call, number: usize) -> Outcome<Parent<'a>> {
        match self.subject(number)?.0 {
            Subject::Frame(_) => Err(STALE.into()),
            Subject::Locals(frame) => Ok(Parent::Locals(frame)),
            Subject::Varargs(frame) => Ok(Parent::Varargs(frame)),
            Subject::Value(_) => {
                let anchors = call.arg(self.anchors).as_table();
                Ok(Parent::Value(anchors.map(|anchors| call.raw_get_integer(anchors, number as i64)).into()))
            }
            Subject::Rest { whole, .. } => self.parent(call, whole),
        }
    }

    /// Adds to `object` what a client needs to look into a value, and drops a type that it does not want.
    fn with_reference(&mut self, call: &Call, value: Val, frame: Option<FrameRef>, mut object: Json) -> Outcome<Json> {
        if let Some(fields) = object.as_object_mut()
            && !self.shows_types
        {
            fields.remove("type");
        }
        object["variablesReference"] = 0.into();
        let Some(anchors) = call.arg(self.anchors).as_table() else { return Ok(object) };
        if !children::is_container(call, value) {
            return Ok(object);
        }
        let number = self.number(Subject::Value(value.address() as usize), frame);
        call.raw_set_integer(anchors, number as i64, value)?;
        object["variablesReference"] = number.into();
        if let Some(table) = value.as_table() {
            let &mut (indexed, named) = self.sizes.entry(number).or_insert_with(|| {
                let indexed = children::sequence_length(call, table);
                (indexed, call.entries(table).count() - indexed + usize::from(call.has_metatable(value)))
            });
            (object["indexedVariables"], object["namedVariables"]) = (indexed.into(), named.into());
        }
        Ok(object)
    }

    pub fn answer(&mut self, call: &mut Call, request: Request, bindings: &Bindings, shared: &Shared) -> Outcome<Json> {
        match request {
            Request::Threads {} => Ok(stack::threads(call, bindings)),
            Request::StackTrace { thread_id, start_frame, levels } => {
                let (start, count) =
                    (start_frame.unwrap_or(0), levels.filter(|&count| count > 0).unwrap_or(LONGEST_LIST));
                self.stack_trace(call, ThreadId(thread_id), start..start.saturating_add(count), bindings, shared)
            }
            Request::Scopes { frame_id } => self.scopes(call, self.frame(frame_id)?),
            Request::Variables { variables_reference, filter, start, count } => {
                self.variables(call, variables_reference, filter, start.unwrap_or(0), count.filter(|&count| count > 0))
            }
            Request::SetVariable { variables_reference, name, value } => {
                self.set_variable(call, variables_reference, &name, &value)
            }
            Request::Evaluate { expression, frame_id, context } => {
                let frame = frame_id.map(|number| self.frame(number)).transpose()?;
                self.sizes.clear();
                let results = results_of(call, frame, &expression, context.as_deref())?;
                let only = (results.len() == 1).then(|| call.arg(results.start));
                let body = json!({ "result": listed(call, results), "type": only.map(Val::type_name) });
                self.with_reference(call, only.into(), frame, body)
            }
            Request::ExceptionInfo {} => self.exception_info(call),
            _ => Err("the request cannot be served while the program is stopped".into()),
        }
    }

    fn stack_trace(
        &mut self,
        call: &Call,
        id: ThreadId,
        page: Range<usize>,
        bindings: &Bindings,
        shared: &Shared,
    ) -> Outcome<Json> {
        let thread = Debuggee(call).thread(id).ok_or_else(|| format!("there is no thread {}", id.0))?;
        // An error belongs to the Lua code that called `error`, or whichever native function has raised it.
        let has_failed = self.error_is_caught.is_some() && thread == call.thread();
        let first_lua = || Debuggee(call).levels(thread).position(|level| level.location().is_some());
        let hidden = has_failed.then(first_lua).flatten().unwrap_or(0);
        let (mut frames, mut total, mut session) = (Vec::new(), 0, shared.session());
        for (index, level) in Debuggee(call).levels(thread).enumerate().skip(hidden) {
            if page.contains(&total) {
                let number = self.number(Subject::Frame(FrameRef { thread: Some(id), level: index }), None);
                frames.push(stack::frame(number, &level, bindings, &mut session));
            }
            total += 1;
        }
        Ok(json!({ "stackFrames": frames, "totalFrames": total }))
    }

    fn scopes(&mut self, call: &Call, frame: FrameRef) -> Outcome<Json> {
        let function = frame.open(call)?.function();
        let mut own = |name, hint, subject| {
            let number = self.number(subject, Some(frame));
            json!({ "name": name, "presentationHint": hint, "variablesReference": number, "expensive": false })
        };
        let mut scopes = vec![own("Locals", "locals", Subject::Locals(frame))];
        if function.prototype().is_some_and(|prototype| prototype.has_hidden_arguments()) {
            scopes.push(own("Varargs", "arguments", Subject::Varargs(frame)));
        }
        for (name, value) in [("Upvalues", function), ("Globals", evaluate::environment(call, Some(frame))?)] {
            if children::is_container(call, value) {
                scopes.push(self.with_reference(
                    call,
                    value,
                    Some(frame),
                    json!({ "name": name, "expensive": name == "Globals" }),
                )?);
            }
        }
        Ok(json!({ "scopes": scopes }))
    }

    fn variables(
        &mut self,
        call: &Call,
        number: usize,
        filter: Option<Filter>,
        start: usize,
        count: Option<usize>,
    ) -> Outcome<Json> {
        let (subject, frame) = self.subject(number)?;
        let (whole, filter, start) = match subject {
            Subject::Rest { whole, filter, start: own } => (whole, filter, start.saturating_add(own)),
            _ => (number, filter, start),
        };
        let (mut children, mut variables) =
            (children::of(call, self.parent(call, whole)?, filter)?.skip(start), Vec::new());
        for child in children.by_ref().take(count.unwrap_or(LONGEST_LIST)) {
            let (name, value) = (child.place.name(call), display::briefly(call, child.value));
            let variable = json!({ "name": name, "value": value, "type": child.value.type_name() });
            variables.push(self.with_reference(call, child.value, frame, variable)?);
        }
        if count.is_none() && children.next().is_some() {
            let rest = Subject::Rest { whole, filter, start: start + LONGEST_LIST };
            let (number, hint) = (self.number(rest, frame), json!({ "kind": "virtual", "attributes": ["readOnly"] }));
            variables.push(
                json!({ "name": "(more)", "value": "…", "variablesReference": number, "presentationHint": hint }),
            );
        }
        Ok(json!({ "variables": variables }))
    }

    fn set_variable(&mut self, call: &mut Call, number: usize, name: &str, code: &str) -> Outcome<Json> {
        let frame = self.subject(number)?.1;
        self.sizes.clear();
        let results = evaluate::run(call, frame, code, Form::Expression)?;
        let (call, value) = (&*call, if results.is_empty() { Val::NIL } else { call.arg(results.start) });
        let named =
            children::of(call, self.parent(call, number)?, None)?.filter(|child| child.place.name(call) == name);
        match &Vec::from_iter(named.take(2))[..] {
            [child] => child.place.set(call, value)?,
            [] => return Err(format!("there is no variable '{name}'").into()),
            _ => return Err(format!("more than one key is shown as '{name}'").into()),
        }
        self.with_reference(
            call,
            value,
            frame,
            json!({ "value": display::briefly(call, value), "type": value.type_name() }),
        )
    }

    fn exception_info(&self, call: &Call) -> Outcome<Json> {
        let is_caught = self.error_is_caught.ok_or("the program has not stopped for an error")?;
        let (message, traceback) = (display::plainly(call, call.arg(1)), call.traceback_text(call.thread(), 0));
        Ok(json!({
            "exceptionId": "error",
            "description": message,
            "breakMode": if is_caught { "always" } else { "unhandled" },
            "details": { "message": message, "typeName": call.arg(1).type_name(), "stackTrace": display::text(&traceback) },
        }))
    }
}

//! The words for why optimized code was left or thrown away.

use gibbous_bytecode::number::{ArithOp, Numbers};
use gibbous_bytecode::operation::Operation;
use gibbous_vm::deopt::Reason;
use gibbous_vm::value::{Tag, TagSet};

use super::journal::{Cause, Setback};
use super::notes::{Note, Writer, times};
use crate::functions::{FunctionId, Spot};
use crate::source::printable;

/// Compiling a function again once or twice is how the optimizer learns. No change to the program would save much of that.
const FEWEST_RECOMPILATIONS: u32 = 3;

/// The types in a set, unless it has only one.
fn mixture(tags: TagSet) -> Option<String> {
    let name = |tag: Tag| match tag {
        Tag::Integer => "integer",
        Tag::Float => "float",
        Tag::False => "false",
        Tag::True => "true",
        Tag::Builtin | Tag::CFunction | Tag::NativeClosure => "native function",
        _ => tag.type_name(),
    };
    let mut names = Vec::new();
    tags.iter().map(name).for_each(|name| names.extend((!names.contains(&name)).then_some(name)));
    let (last, others) = names.split_last().filter(|(_, others)| !others.is_empty())?;
    Some(format!("{} and {last}", others.join(", ")))
}

fn advice_on_types(tags: TagSet) -> &'static str {
    if tags.without(Tag::Nil) == TagSet::NUMBERS {
        "Keep to one kind of number: start a float at 0.0, not 0, and use // where an integer is meant."
    } else if tags.is_within(TagSet::BOOLEANS.with(Tag::Nil)) || tags.without(Tag::Nil).single().is_some() {
        ""
    } else {
        "Keep a variable or a field to one type, or handle each type in a function of its own."
    }
}

impl Writer<'_> {
    pub(super) fn setback(&self, setback: &Setback) -> Option<Note> {
        if setback.recompilations < FEWEST_RECOMPILATIONS {
            return None;
        }
        let (spot, count) = (setback.spot, times(setback.count));
        let (what, advice): (String, _) = match &setback.cause {
            Cause::Exit(reason) => self.exit(spot, *reason),
            Cause::FieldChanged(key) => (
                format!("'{key}' changed after it was taken for a constant"),
                "Set globals, module fields and methods before the hot code runs, and keep what changes in a local.",
            ),
            Cause::MetatableChanged => {
                ("a class got another metatable".into(), "Set up inheritance before the hot code runs.")
            }
            Cause::UpvalueAssigned => (
                format!("{} was assigned after it was taken for a constant", self.subject(spot, "a captured variable")),
                "Give the variable its value before the hot code runs.",
            ),
            Cause::ClosuresDiffer(name) => (format!("a second closure was made, with its own '{name}'"), ""),
            Cause::DebugLibrary => {
                ("an upvalue or a type's metatable was replaced".into(), "Do this before the hot code runs.")
            }
            Cause::ObjectDied(Some(closure)) => (
                format!("it was compiled for a closure of {} that was then collected", self.functions.label(*closure)),
                "Define that function once, and pass it what it needs as arguments.",
            ),
            Cause::ObjectDied(None) => (
                "it was compiled for a metatable or a captured value that was then collected".into(),
                "Share one metatable among the objects of a class, and make it once.",
            ),
        };
        let effect = match setback.cause {
            Cause::Exit(_) => format!("Optimized code fell back to the interpreter here {count}"),
            _ => format!("Optimized code was thrown away {count}"),
        };
        let detail = format!("{effect}, and was compiled again {}.", times(setback.recompilations.into()));
        let mut note = self.note(spot, setback.time, format!("deoptimized: {what}"), detail, advice);
        let function = &self.functions[spot.function];
        match (&setback.cause, self.operation(spot)) {
            (Cause::Exit(Reason::ParameterType) | Cause::ObjectDied(_), _) => note.line = function.line_defined,
            // The instruction that makes a closure is on the line of its `end`.
            (_, Operation::NewClosure { child, .. }) => note.line = function.children[child].line_defined,
            _ => {}
        }
        Some(note)
    }

    fn exit(&self, spot: Spot, reason: Reason) -> (String, &'static str) {
        let subject = |otherwise| self.subject(spot, otherwise);
        match reason {
            Reason::Unreached => ("this ran for the first time".into(), ""),
            Reason::Type | Reason::Results => self.changed_type(spot, reason),
            Reason::ParameterType => self.changed_parameter(spot.function),
            Reason::Shape => (
                format!("{} met a table with another layout", subject("this")),
                "Give these tables the same fields in the same order, in one constructor.",
            ),
            Reason::Metatable => (
                format!("{} met another metatable", subject("this")),
                "Share one metatable among the objects of a class, and make it once.",
            ),
            Reason::Identity => (
                format!("{} was another function than before", subject("the callee")),
                "Define functions once, outside the code that runs repeatedly.",
            ),
            Reason::Bounds => (
                format!("{} went outside an array or a string", subject("an index")),
                "Index arrays from 1, fill them in order, and test an index before using it.",
            ),
            Reason::Missing => (
                format!("{} was nil, or new, for the first time", subject("a field or an element")),
                "Fill in fields and elements beforehand, with false or 0 for what is absent.",
            ),
            Reason::Arithmetic => match self.operation(spot) {
                Operation::GetKeyed { .. } | Operation::SetKeyed { .. } => (
                    format!("the key of {} was a float with a fraction", subject("an access")),
                    "Round the key with math.floor, or scale it so that it is whole.",
                ),
                Operation::Arithmetic { op: ArithOp::IDiv | ArithOp::Mod, numbers, .. }
                    if numbers != Numbers::Doubles =>
                {
                    ("a divisor was zero".into(), "Test for that case first.")
                }
                _ => ("a number was no longer a small whole one".into(), ""),
            },
            Reason::Count => {
                ("a list of values had another length".into(), "Pass and return a fixed number of values.")
            }
            Reason::Interrupted => ("this recursive call needed the interpreter or the collector".into(), ""),
            Reason::Nesting => ("calls were nested near the limit of 200".into(), "Nest fewer pcalls and metamethods."),
            _ => (format!("{} took a rare path that only the interpreter has", subject("this")), ""),
        }
    }

    fn changed_type(&self, spot: Spot, reason: Reason) -> (String, &'static str) {
        use Operation::*;
        let (first, second) =
            self.journal.feedback.get(&spot).map_or(Default::default(), |site| (site.first, site.second));
        let (value, none) = (self.subject(spot, "the value"), TagSet::EMPTY);
        let roles = match self.operation(spot) {
            Call { .. } | TailCall { .. } => {
                [(format!("the result of {}", self.subject(spot, "the call")), first), (value, none)]
            }
            GetField { .. } | GetMethod { .. } | SetField { .. } => {
                [(value.clone(), first), (format!("the owner of {value}"), second)]
            }
            GetKeyed { .. } | SetKeyed { .. } | GetVararg { .. } => {
                [(value.clone(), first), (format!("the key of {value}"), second)]
            }
            GetUpvalue { .. } | Varargs { .. } | CallIterator { .. } => [(value.clone(), first), (value, none)],
            PrepareNumericLoop { .. } => {
                [("the loop's start or step".into(), first), ("the loop's limit".into(), second)]
            }
            _ => [("an operand".into(), first), ("an operand".into(), second)],
        };
        match roles.into_iter().find_map(|(role, tags)| Some((role, mixture(tags)?, tags))) {
            Some((role, types, tags)) => (format!("{role} has been {types}"), advice_on_types(tags)),
            None if reason == Reason::Results => (
                format!("{} returned another number of values", self.subject(spot, "the call")),
                "Return the same number of values on every path.",
            ),
            None if matches!(self.operation(spot), GetKeyed { .. } | SetKeyed { .. })
                && second == TagSet::of(Tag::String) =>
            {
                (
                    "a key was a string of over 40 bytes".into(),
                    "Use short keys where you can: long ones are compared byte by byte.",
                )
            }
            None => ("a variable changed its type".into(), advice_on_types(TagSet::ANY)),
        }
    }

    fn changed_parameter(&self, function: FunctionId) -> (String, &'static str) {
        let parameters = self.journal.histories.get(&function).map_or(&[][..], |history| &history.parameters);
        let mixed = (1..).zip(parameters).find_map(|(number, &tags)| Some((number, mixture(tags)?, tags)));
        let Some((number, types, tags)) = mixed else { return ("a parameter changed its type".into(), "") };
        let name = self.functions[function].local_name(number, self.functions[function].is_vararg.into());
        let name = name.map_or(number.to_string(), |name| format!("'{}'", printable(name)));
        (format!("parameter {name} has been {types}"), advice_on_types(tags))
    }
}

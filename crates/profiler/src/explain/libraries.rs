//! Notes on time that a program spends outside its own code, and could do without: in a module that hides a built-in one, or in a
//! library function that is costly by nature.

use std::collections::BTreeMap;
use std::time::Duration;

use gibbous_bytecode::operation::{Operation, Pc};
use gibbous_vm::api::{Call, LOADED_TABLE};

use super::notes::Note;
use crate::profile::{Frame, Kind, Line, Profile, Stack};
use crate::source::file_of;

/// The optimizer knows the functions of Gibbous's own module of this name.
const BUILT_IN: &str = "bit";

/// Library functions, what it means if one takes much of a run, and what to do.
const COSTLY: [(&[&str], &str, &str); 3] = [
    (&["debug.traceback"], "makes tracebacks", "Make a traceback only when it is going to be shown."),
    (&["debug.getinfo"], "inspects the stack", "Call it less often, and ask only for the fields that you use."),
    (&["flush", "io.flush"], "flushes a file", "Flush once, after the last write."),
];

/// This is worth a note only if most of what is loaded has been loaded before.
const LOADING: (&[&str], &str, &str) = (
    &["load", "loadstring", "loadfile", "dofile"],
    "compiles text that has been compiled before",
    "Load it once, and keep the function.",
);

/// A module that has been loaded in the place of the built-in one.
#[derive(Default)]
pub struct StandIn {
    /// Its functions are C functions at these addresses, or Lua functions from these files.
    addresses: Vec<usize>,
    files: Vec<String>,
}

pub fn stand_ins(call: &Call) -> StandIn {
    let loaded = call.raw_get_field(call.registry(), LOADED_TABLE).as_table();
    let module = loaded.and_then(|loaded| call.raw_get_field(loaded, BUILT_IN).as_table());
    let functions = || {
        module.into_iter().flat_map(|module| call.entries(module)).map(|entry| entry.1).filter(|own| own.is_function())
    };
    // A module that passes on the built-in functions hides nothing.
    if functions().any(|function| function.raw().as_builtin().is_some()) {
        return StandIn::default();
    }
    StandIn {
        addresses: functions().filter(|own| own.prototype().is_none()).map(|own| own.address() as usize).collect(),
        files: functions().filter_map(|function| function.prototype().map(file_of)).collect(),
    }
}

impl StandIn {
    fn has(&self, frame: &Frame) -> bool {
        frame.address.is_some_and(|address| self.addresses.contains(&address))
            || frame.definition.as_ref().is_some_and(|definition| self.files.contains(&definition.0))
    }
}

/// The time of some stacks on each line.
fn by_line<'a>(stacks: impl Iterator<Item = &'a Stack>) -> Vec<(&'a Line, Duration)> {
    let mut times = BTreeMap::<&str, (&Line, Duration)>::new();
    for (line, stack) in stacks.filter_map(|stack| Some((stack.line.as_ref()?, stack))) {
        times.entry(&line.place).or_insert((line, Duration::ZERO)).1 += Duration::from_millis(stack.amount);
    }
    times.into_values().collect()
}

fn note(line: &Line, cost: Duration, headline: String, detail: &str, advice: &'static str) -> Note {
    Note { function: line.function, line: line.number, cost, headline, detail: detail.into(), advice }
}

pub fn notes(profile: &Profile, stand_in: &StandIn, loads_again: bool) -> Vec<Note> {
    let frames = |stack: &Stack| Vec::from_iter(stack.frames.iter().map(|&frame| &profile.frames[frame]));
    let total = Duration::from_millis(profile.stacks.iter().map(|stack| stack.amount).sum());
    let lines = by_line(profile.stacks.iter().filter(|stack| frames(stack).iter().any(|frame| stand_in.has(frame))));
    let mut notes = Vec::from_iter(lines.iter().max_by_key(|line| line.1).map(|hottest| {
        note(
            hottest.0,
            lines.iter().map(|line| line.1).sum(),
            format!("the module '{BUILT_IN}' that was found on a path hides the built-in one"),
            "Each of its operations is a call, where a built-in one is an instruction. This is their time on all lines.",
            "Uninstall that module, or take its folder off package.path and package.cpath.",
        )
    }));
    let ends_in = |stack: &Stack, is_wanted: &dyn Fn(&Frame, &Frame) -> bool| matches!(frames(stack)[..], [.., below, top] if is_wanted(below, top));
    let is_forced = |below: &Frame, top: &Frame| below.label == "collectgarbage [builtin]" && top.kind == Kind::Runtime;
    for (line, cost) in by_line(profile.stacks.iter().filter(|stack| ends_in(stack, &is_forced))) {
        let advice = "Remove the call. The collector paces itself, and mostly looks only at new objects.";
        notes.push(note(line, cost, "this forces collections".into(), "", advice));
    }
    let is_copying = |below: &Frame, top: &Frame| below.kind == Kind::Line && top.address.is_none();
    for (line, cost) in by_line(profile.stacks.iter().filter(|stack| ends_in(stack, &is_copying))) {
        let function = &profile.functions[line.function];
        let joins = |(pc, operation): (Pc, _)| {
            matches!(operation, Operation::Concatenate { .. }) && function.line_at(pc.0) == Some(line.number)
        };
        if cost >= total / 4 && function.operations().any(joins) {
            notes.push(note(
                line,
                cost,
                "this copies long strings".into(),
                "",
                "Put the pieces in a list, and join them once with table.concat.",
            ));
        }
    }
    for (names, what, advice) in COSTLY.into_iter().chain(loads_again.then_some(LOADING)) {
        // Its time is its own, and that of the collector and the C library above it.
        let is_in_it = |stack: &&Stack| {
            let innermost = frames(stack).into_iter().rfind(|frame| matches!(frame.kind, Kind::Lua | Kind::Builtin));
            innermost.and_then(|frame| frame.label.strip_suffix(" [builtin]")).is_some_and(|name| names.contains(&name))
        };
        let lines = by_line(profile.stacks.iter().filter(is_in_it));
        notes.extend(lines.into_iter().map(|(line, cost)| note(line, cost, format!("this {what}"), "", advice)));
    }
    notes
}

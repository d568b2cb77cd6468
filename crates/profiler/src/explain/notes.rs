//! The words: what has happened at a line, in Lua's terms, and what could be written instead.

use std::time::Duration;

use gibbous_bytecode::Prototype;
use gibbous_bytecode::names::{called_function_name, register_name};
use gibbous_bytecode::operation::{Literal, Operand, Operation, Pc, Register};
use gibbous_vm::cache::MOST_CASES;
use gibbous_vm::observation::Refusal;

use super::feedback::Variety;
use super::journal::Journal;
use crate::functions::{FunctionId, Functions, Spot};
use crate::source::printable;

/// What a call and its return cost beyond the callee's work, on a recent processor. What inlining would let the
/// compiler remove comes on top of that, and is not known.
const CALL_NANOSECONDS: u64 = 3;
/// A call that optimized code has made less often is not hot.
const HOT_CALLS: u64 = 10_000;
/// The keys shown of an example of a layout.
const KEYS_SHOWN: usize = 6;

pub struct Note {
    pub function: FunctionId,
    pub line: u32,
    pub cost: Duration,
    /// A few words.
    pub headline: String,
    pub detail: String,
    /// Empty if there is nothing to be done.
    pub advice: &'static str,
}

pub struct Writer<'a> {
    pub journal: &'a Journal,
    pub functions: &'a Functions,
}

pub fn times(count: u64) -> String {
    match count {
        1 => "once".into(),
        2 => "twice".into(),
        ..1_000_000 => format!("{count} times"),
        _ => format!("{:.1} million times", count as f64 / 1e6),
    }
}

/// What the instruction at `pc` reads, writes or calls, in quotes.
fn subject(function: &Prototype, pc: usize) -> Option<String> {
    use Operation::*;
    let variable =
        |register: Register| register_name(function, pc, register.0).map(|variable| printable(variable.name));
    let name = match function.operation(Pc(pc)) {
        GetField { name, .. }
        | SetField { name, .. }
        | GetMethod { key: Operand::Literal(Literal::Pooled(name)), .. } => {
            function.string_constant(name).map(printable)
        }
        GetUpvalue { upvalue, .. } | SetUpvalue { upvalue, .. } => function.upvalue_name(upvalue).map(printable),
        GetKeyed { object, .. } | SetKeyed { object, .. } => variable(object).map(|table| table + "[...]"),
        Call { .. } | TailCall { .. } => called_function_name(function, pc).map(|called| printable(called.name)),
        _ => None,
    };
    name.filter(|name| !name.starts_with('?') && !name.starts_with("integer index")).map(|name| format!("'{name}'"))
}

/// Two of the layouts: if possible, two that differ only in their order.
fn examples(layouts: &[Vec<String>]) -> String {
    let pairs = || {
        layouts.iter().enumerate().flat_map(|(index, first)| layouts[..index].iter().map(move |second| (second, first)))
    };
    let is_reordered = |(first, second): &(&Vec<String>, &Vec<String>)| {
        first != second && first.len() == second.len() && first.iter().all(|key| second.contains(key))
    };
    let Some((first, second)) = pairs().find(is_reordered).or_else(|| pairs().find(|(first, second)| first != second))
    else {
        return String::new();
    };
    // What they start with alike is cut short, so that the difference shows.
    let skipped =
        first.iter().zip(second).take_while(|(first, second)| first == second).count().saturating_sub(KEYS_SHOWN / 2);
    let show = |keys: &[String]| {
        let shown = keys.iter().skip(skipped).take(KEYS_SHOWN).map(String::as_str);
        let (before, after) = ((skipped > 0).then_some("..."), (keys.len() > skipped + KEYS_SHOWN).then_some("..."));
        before.into_iter().chain(shown).chain(after).collect::<Vec<_>>().join(", ")
    };
    format!(", such as {{{}}} and {{{}}}", show(first), show(second))
}

impl Writer<'_> {
    pub fn notes(&self) -> Vec<Note> {
        let journal = self.journal;
        let setbacks = journal.setbacks.iter().filter_map(|setback| self.setback(setback));
        let sites = journal.feedback.iter().filter_map(|(&spot, site)| self.megamorphic(spot, site.variety.as_ref()?));
        let calls = journal.refusals.iter().filter_map(|(&spot, &(callee, refusal))| self.call(spot, callee, refusal));
        let abandoned =
            journal.histories.iter().filter(|(_, history)| history.is_abandoned).map(|(&function, history)| Note {
                function,
                line: self.functions[function].line_defined,
                cost: history.interpreted,
                headline: "left to the interpreter".into(),
                detail: "The function is too large to compile, or has been compiled too often.".into(),
                advice: "Move its hot loops into small functions of their own.",
            });
        let moves = journal.times.keys().filter_map(|&spot| self.moving(spot));
        setbacks.chain(sites).chain(calls).chain(abandoned).chain(moves).collect()
    }

    /// For `table.insert` and `table.remove` with a position. Optimized code does those itself, in the time of the call.
    fn moving(&self, spot: Spot) -> Option<Note> {
        let Operation::Call { arguments: Some(count @ (2 | 3)), .. } = self.operation(spot) else { return None };
        if self.calls(spot) > 0 || self.subject(spot, "") != ["'remove'", "'insert'"][count - 2] {
            return None;
        }
        let cost = self.sampled(spot) + self.journal.builtin_times.get(&spot).copied().unwrap_or_default();
        let advice = "At the end of a list, give no position. For a queue, keep the index of its first element.";
        Some(self.note(
            spot,
            cost,
            "this inserts or removes at a position, which moves what follows".into(),
            String::new(),
            advice,
        ))
    }

    pub(super) fn note(
        &self,
        spot: Spot,
        cost: Duration,
        headline: String,
        detail: String,
        advice: &'static str,
    ) -> Note {
        Note { function: spot.function, line: self.functions.line(spot), cost, headline, detail, advice }
    }

    pub(super) fn subject(&self, spot: Spot, otherwise: &str) -> String {
        subject(&self.functions[spot.function], spot.pc as usize).unwrap_or(otherwise.into())
    }

    pub(super) fn operation(&self, spot: Spot) -> Operation {
        self.functions[spot.function].operation(Pc(spot.pc as usize))
    }

    fn sampled(&self, spot: Spot) -> Duration {
        self.journal.times.get(&spot).copied().unwrap_or_default()
    }

    fn calls(&self, spot: Spot) -> u64 {
        self.journal.calls.get(&spot).map_or(0, |count| count.get())
    }

    fn call_cost(&self, spot: Spot) -> Duration {
        Duration::from_nanos(self.calls(spot) * CALL_NANOSECONDS)
    }

    fn megamorphic(&self, spot: Spot, variety: &Variety) -> Option<Note> {
        // As in `load(text)()`, where each function is new, and no test for the commonest would help.
        if matches!(variety, Variety::Callees) && self.subject(spot, "").is_empty() {
            return None;
        }
        let subject = self.subject(spot, "this operation");
        let (detail, advice) = match variety {
            Variety::Layouts(layouts) => (
                format!(
                    "It has met tables with more than {MOST_CASES} layouts{}, so it searches each time.",
                    examples(layouts)
                ),
                "Give these tables the same fields in the same order, in one constructor, with false for what is absent.",
            ),
            Variety::Metatables => (
                format!("It has met more than {MOST_CASES} metatables, so it follows them each time."),
                "Share one metatable among the objects of a class, or handle a few classes at a time.",
            ),
            Variety::Callees => (
                format!("It has called more than {MOST_CASES} different functions, so none is inlined."),
                "Test for the commonest cases first and call those directly, or move the loop into the functions called.",
            ),
        };
        Some(self.note(
            spot,
            self.sampled(spot).max(self.call_cost(spot)),
            format!("{subject} is megamorphic"),
            detail,
            advice,
        ))
    }

    fn call(&self, spot: Spot, callee: FunctionId, refusal: Refusal) -> Option<Note> {
        let is_megamorphic = self.journal.feedback.get(&spot).is_some_and(|site| site.variety.is_some());
        let count = Some(self.calls(spot)).filter(|&count| count >= HOT_CALLS && !is_megamorphic)?;
        let (why, advice) = match refusal {
            Refusal::Unavailable => return None,
            Refusal::OpenArguments => (
                "the number of arguments varies".into(),
                "If the last argument is a call or '...' that stands for one value, put it in parentheses.",
            ),
            Refusal::Recursive => ("it is recursive".into(), "Test for the base case before calling, or write a loop."),
            Refusal::TooDeep => ("the call is deep inside other inlined calls".into(), "Remove a layer of wrappers."),
            Refusal::Inspected => (
                "the debug library has looked at its variables".into(),
                "Keep debug.getlocal and debug.setlocal away from hot functions.",
            ),
            Refusal::TooLong(limit) => (
                format!("it has {} instructions, and the limit is {limit}", self.functions[callee].code.len()),
                "Keep its common case in a short function, and move the rest to another.",
            ),
            Refusal::OverBudget => (
                "the code around the call had grown too large".into(),
                "Move the hot loop into a small function of its own, or the callee's rare cases out of it.",
            ),
        };
        let headline = format!("{} is not inlined", self.subject(spot, "the call"));
        let detail = format!("Optimized code called {} {}: {why}.", self.functions.label(callee), times(count));
        Some(self.note(spot, self.call_cost(spot), headline, detail, advice))
    }
}

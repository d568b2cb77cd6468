//! What the optimizer makes of small pieces of Lua. Each case is checked against a snapshot in `snapshots/`, which has
//! the Lua beside its IR, and against the few claims that the case is named for, so that accepting a changed snapshot
//! cannot lose the point of it.
//!
//! A case defines a global `f`. Its last line is run a number of times in the interpreter, to give `f` its feedback,
//! and the IR is that of `f`. A first line such as `-- Lua 5.1` chooses its dialect.

use gibbous_bytecode::Dialect;
use gibbous_vm::api::{Loaded, State};
use gibbous_vm::{JitMode, Options};

/// Declares a module's cases, each as a test and as an element of its `CASES`.
macro_rules! cases {
    ($($name:ident: [$($claim:expr),+] $lua:literal)*) => {
        pub const CASES: &[&str] = &[$($lua),*];

        $(#[test]
        fn $name() {
            use crate::Claim::*;
            crate::check(module_path!(), stringify!($name), $lua, &[$($claim),+]);
        })*
    };
}

mod c_data;
mod calls;
mod doubles;
mod escape;
mod loops;
mod tables;
mod values;
mod vectors;

/// Enough for the outcome of a test to count as rare.
const RUNS: usize = 64;

/// Something about the lines of the IR that have some text in them.
#[derive(Debug)]
enum Claim {
    Has(&'static str),
    Lacks(&'static str),
    Exactly(usize, &'static str),
    InLoop(&'static str),
    /// There is a loop, and the text is in none.
    NotInLoop(&'static str),
}

/// A case's lines, without the indentation that they have in Rust.
fn unindent(lua: &str) -> String {
    lua.lines().skip(1).map(|line| format!("{}\n", line.strip_prefix("        ").unwrap_or(line))).collect()
}

fn optimize(lua: &str, skipped: &[&'static str]) -> String {
    let lua = unindent(lua);
    let (definitions, run) = lua.trim_end().rsplit_once('\n').expect("a case has a line to run");
    let chunk = format!("collectgarbage('stop') {definitions}\nfor _ = 1, {RUNS} do {run} end");
    let dialect =
        lua.lines().next().and_then(|line| Dialect::of_version(line.strip_prefix("-- Lua ")?)).unwrap_or_default();
    let mut state =
        State::new(Options { dialect, jit: JitMode::Off, jit_skip: skipped.into(), ..Options::default() }).unwrap();
    let outcome = state.enter(|call| {
        gibbous_ffi::offer(call);
        gibbous_stdlib::open_all(call)?;
        assert_eq!(call.load(chunk.as_bytes(), b"=case", b"t")?, Loaded::Function, "{chunk} does not compile");
        call.call(0, Some(0))
    });
    outcome.unwrap_or_else(|message| panic!("{}", message.escape_ascii()));
    let vm = state.vm();
    let name = vm.new_string(b"f").unwrap();
    let function = vm.raw_get(vm.globals().as_table().unwrap(), name.into());
    gibbous_jit::optimized_ir(vm, function).expect("f can be compiled")
}

/// The lines from each loop's header to the jump back to it.
fn lines_in_loops(ir: &str) -> Vec<&str> {
    let (mut open, mut lines) = (Vec::new(), Vec::new());
    for line in ir.lines() {
        if line.ends_with(": loop") {
            open.push(format!("    jump {}(", line.split_once('(').unwrap().0));
        }
        lines.extend((!open.is_empty()).then_some(line));
        open.pop_if(|jump| line.starts_with(jump.as_str()));
    }
    lines
}

fn check(module: &str, name: &str, lua: &str, claims: &[Claim]) {
    let ir = optimize(lua, &[]);
    let (all, looping): (Vec<_>, _) = (ir.lines().collect(), lines_in_loops(&ir));
    let count = |lines: &[&str], text: &str| lines.iter().filter(|line| line.contains(text)).count();
    for claim in claims {
        let holds = match *claim {
            Claim::Has(text) => count(&all, text) > 0,
            Claim::Lacks(text) => count(&all, text) == 0,
            Claim::Exactly(number, text) => count(&all, text) == number,
            Claim::InLoop(text) => count(&looping, text) > 0,
            Claim::NotInLoop(text) => !looping.is_empty() && count(&looping, text) == 0,
        };
        assert!(holds, "{claim:?} is false of\n{ir}");
    }
    let mut settings = insta::Settings::clone_current();
    settings.set_snapshot_path(format!("snapshots/{}", module.rsplit_once("::").unwrap().1));
    settings.set_prepend_module_to_snapshot(false);
    settings.set_omit_expression(true);
    settings.bind(|| insta::assert_snapshot!(name, format!("{}\n{ir}", unindent(lua))));
}

fn all_cases() -> impl Iterator<Item = &'static str> {
    [
        values::CASES,
        tables::CASES,
        calls::CASES,
        escape::CASES,
        loops::CASES,
        c_data::CASES,
        doubles::CASES,
        vectors::CASES,
    ]
    .into_iter()
    .flatten()
    .copied()
}

#[test]
fn leaving_out_any_optimization_changes_a_snapshot() {
    let usual: Vec<_> = all_cases().map(|lua| optimize(lua, &[])).collect();
    for &name in Options::OPTIMIZATIONS {
        let is_missed = all_cases().zip(&usual).any(|(lua, usual)| optimize(lua, &[name]) != *usual);
        assert!(is_missed, "no case shows what {name} does");
    }
}

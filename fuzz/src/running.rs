//! Runs fuzzed code, which may end in any way but a crash or a hang. It is in the sandbox, and each run has a new state,
//! so that a finding repeats by itself.

use crate::{Input, new_state};
use gibbous::{Error, Function};
use std::time::Duration;

const SCRIPT: &str = include_str!("../scripts/running.lua");
const MOST_INSTRUCTIONS: i64 = 2000;
/// For what a count hook cannot stop, such as a finalizer or one long call of a library function.
const TIME_LIMIT: Duration = Duration::from_millis(200);

/// Runs source or a chunk that is known to load, in the interpreter and then compiled.
pub fn run_in_both_tiers(input: Input) {
    let has_ended = run(input, "--jit=off", Some(MOST_INSTRUCTIONS));
    // Under a hook the optimizer makes other code than usual, so what is known to end runs without one.
    let limit = if has_ended { None } else { Some(MOST_INSTRUCTIONS) };
    run(input, if input.is_stressed { "--jit=eager --stress=gc,deopt" } else { "--jit=eager" }, limit);
}

/// Returns whether the code has ended within the limits.
fn run(input: Input, options: &str, most_instructions: Option<i64>) -> bool {
    let lua = new_state(input.dialect, &format!("--sandbox {options}"));
    // SAFETY: the script takes the debug library away again before fuzzed code runs. That a corrupt chunk is safe once
    // it has been verified is the very thing under test.
    unsafe { lua.open_debug_library().and_then(|()| lua.allow_binary_chunks()) }.expect("the state is idle");
    let driver: Function = lua.load(SCRIPT).call(()).expect("the script gives a function");
    lua.set_time_limit(Some(TIME_LIMIT));
    match lua.load(input.bytes).into_function().and_then(|main| driver.call((main, most_instructions))) {
        Ok(has_ended) => has_ended,
        Err(Error::Memory | Error::TimeLimit { .. }) => false,
        // A state has some of the native stack in use already, so it allows a little less nesting than the compiler alone.
        Err(Error::Syntax(message)) if message.contains("overflow") || message.contains("levels") => false,
        Err(error) => panic!("{error:#}"),
    }
}

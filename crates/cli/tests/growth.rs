//! A program that runs for ever stays level in memory, and stops being compiled again.

mod common;

use common::GIBBOUS;
use std::process::Command;

/// Runs `body` with `round` counting up. Returns the peak memory in kilobytes, and the number of compilations.
fn run(setup: &str, body: &str, rounds: u32) -> (u64, u64) {
    let script = format!(
        "{setup} for round = 1, {rounds} do {body} end
         io.write(io.open('/proc/self/status'):read('a'):match('VmHWM:%s*(%d+)'))"
    );
    let output = Command::new(GIBBOUS).args(["-E", "--stats", "--threads=off", "-e", &script]).output().unwrap();
    let (peak, errors) = (String::from_utf8(output.stdout).unwrap(), String::from_utf8(output.stderr).unwrap());
    assert!(output.status.success(), "{}: {errors}", output.status);
    (peak.parse().unwrap(), errors.parse::<serde_json::Value>().unwrap()["compiled_functions"].as_u64().unwrap())
}

/// Returns the numbers of compilations in the short run and in the long one.
#[track_caller]
fn stays_level(setup: &str, body: &str, rounds: u32) -> (u64, u64) {
    let (short, long) = (run(setup, body, rounds), run(setup, body, 10 * rounds));
    assert!(2 * long.0 <= 3 * short.0, "from {} KB to {} KB", short.0, long.0);
    (short.1, long.1)
}

#[track_caller]
fn settles(setup: &str, body: &str) {
    let (short, long) = stays_level(setup, body, 3000);
    assert!(short > 0 && long <= short + 20, "from {short} compilations to {long}");
}

#[test]
fn code_that_is_loaded_heated_and_dropped_is_freed() {
    let body = "local f = load('local t = ... return t.x + math.abs(' .. round .. ')')
                local t = { x = 1, ['key' .. round] = 2 }
                for i = 1, 2500 do xpcall(f, type, t) end";
    let (_, compilations) = stays_level("", body, 1000);
    assert!(compilations >= 10000);
}

#[test]
fn a_global_that_keeps_changing_stops_being_a_constant() {
    settles("local function f() return mode + 1 end", "mode = round % 2 for i = 1, 250 do f() end");
}

#[test]
fn a_function_that_keeps_being_replaced_stops_being_inlined() {
    settles(
        "local function f(x) return handler(x) + 1 end",
        "handler = load('return ... + ' .. round) for i = 1, 50 do f(i) end",
    );
}

#[test]
fn a_method_that_keeps_being_replaced_stops_being_a_constant() {
    settles(
        "local class = {} local object = setmetatable({}, { __index = class }) local function f() return object:get() end",
        "function class.get() return round end for i = 1, 250 do f() end",
    );
}

#[test]
fn ever_new_shapes_and_metatables_are_freed() {
    settles(
        "local function f(t) return t.x + t.y end",
        "local t = setmetatable({ ['key' .. round] = 1, x = 1 }, { __index = { y = 2 } }) for i = 1, 250 do f(t) end",
    );
}

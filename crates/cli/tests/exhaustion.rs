//! A script that takes all the address space that the process may have gets an error that it can catch.

mod common;

use common::GIBBOUS;
use std::process::Command;

/// Each is the body of an endless loop over `i`, and keeps what it makes in `t`.
const APPETITES: &[&str] = &[
    "t = {t}",
    "t[i] = i",
    "t[-i] = {}",
    "t['s' .. i] = i",
    "t[i] = function() return i end",
    "t[i] = setmetatable({}, {__gc = type})",
    "t[i] = setmetatable({[t] = t}, {__mode = 'k'})",
    "t[i] = coroutine.wrap(function() local n = i t.f = function() return n end coroutine.yield() end) t[i]()",
    "t[i] = assert(load(('x = ' .. i .. ' '):rep(50))) t[i]()",
    "t[i] = assert(load('local t = ... for i = 1, 4000 do t.x = i end')) t[i](t)",
    "t[i] = assert(load(('x = 1 '):rep(1 << i)))",
    "t[1] = table.concat({t[1] or 'x', t[1] or 'x'})",
    "t[1] = (t[1] or 'x'):gsub('.', '%0%0%0%0')",
];

fn check_refusal(kilobytes: usize, setup: &str, body: &str) {
    let script = format!(
        "{setup} local _, why = pcall(function() local t = {{}} for i = 1, math.huge do {body} end end)
         io.write(why:match 'not enough memory' or why)"
    );
    let mut command = Command::new("sh");
    command.args(["-c", &format!("ulimit -v {kilobytes} && exec \"$0\" -E -e \"$1\"")]);
    let output = command.args([GIBBOUS, &script]).output().unwrap();
    let [printed, complaint] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    assert!(output.status.success() && printed == "not enough memory", "{body}: {printed} {complaint}");
}

#[test]
fn running_out_of_address_space_is_an_error() {
    for (index, body) in APPETITES.iter().enumerate() {
        check_refusal(50_000 + 1500 * index, "", body);
    }
}

/// Optimized code cannot stop at an allocation, and this has no poll for about half a megabyte of them.
#[test]
fn a_long_stretch_of_allocations_may_run_out_anywhere() {
    let setup = "local grow = load('local t, skips = ... if skips then return end ' .. ('t = {t, t, t, t, t, t, t, t, t, t, t, t} '):rep(LONG) .. 'return t')
                 for i = 1, 9000 do grow({}, i % 500 > 0) end";
    for step in 0..4 {
        check_refusal(120_000 + 300 * step, &setup.replace("LONG", "2000"), "t = grow(t)");
    }
}

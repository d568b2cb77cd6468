//! What the compiler, the caches, the optimizer and error messages take for a script counts against its memory limit.

#![cfg(target_os = "linux")]

mod common;

use common::GIBBOUS;
use std::process::Command;

const LIMIT_KILOBYTES: usize = 16 << 10;
/// What the process may grow by, besides a quarter more than the limit.
const ALLOWED_KILOBYTES: usize = 6 << 10;

/// Each is run with `text` as a string of some share of the limit. It may succeed, or run out of memory.
const QUOTERS: &[&str] = &[
    "collectgarbage(text)",
    "error(text)",
    "os.getenv(text) os.remove(text) io.open(text) loadfile(text)",
    "local named = setmetatable({}, {__name = text}) pcall(tostring, named) pcall(string.rep, named) return named < 1",
    "load(text .. '()')()",
    "load('goto ' .. text)",
    "string.dump(assert(load('return', text)))",
    "_G[text] = function(n) return n == 0 and debug.traceback() or _G[text](n - 1) .. '' end _G[text](20)",
];

const BUILDERS: &[&str] = &[
    // Every instruction wants a cache, and nothing is allocated.
    "local f = assert(load('local t = ... for _ = 1, 2 do ' .. ('t.a = t.b '):rep(7e4) .. 'end', '=f')) f{a = 1, b = 1}",
    // Every guard has to describe all of these variables.
    "local names = {} for i = 1, 150 do names[i] = 'v' .. i end
     local start = 'local t = ... local ' .. table.concat(names, ', ') .. ' = ' .. ('t[1] + 1, '):rep(149) .. '1 '
     local f = assert(load(start .. ('if t[1] < v1 then t[v2] = t[v3] + t[v4] end '):rep(700), '=f'))
     for _ = 1, 2100 do f{1, 2} end",
];

fn check(script: &str) {
    let program = format!(
        "local function peak() return tonumber(io.open '/proc/self/status':read 'a':match 'VmHWM:%s*(%d+)') end
         local before = peak()
         pcall(function() {script} end)
         io.write(peak() - before)"
    );
    let mut command = Command::new(GIBBOUS);
    let output = command.args(["-E", &format!("--max-memory={LIMIT_KILOBYTES}K"), "-e", &program]).output().unwrap();
    assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
    let growth: usize = String::from_utf8_lossy(&output.stdout).parse().unwrap();
    assert!(growth <= LIMIT_KILOBYTES + LIMIT_KILOBYTES / 4 + ALLOWED_KILOBYTES, "{script}: {growth} KB");
}

#[test]
fn a_long_text_is_not_copied_past_the_limit() {
    for percent in [15, 30, 45, 90] {
        for quoter in QUOTERS {
            check(&format!("local text = ('x'):rep({}) {quoter}", (LIMIT_KILOBYTES << 10) / 100 * percent));
        }
    }
}

#[test]
fn caches_and_the_optimizer_do_without_what_does_not_fit() {
    BUILDERS.iter().copied().for_each(check);
}

#[test]
fn a_heap_of_functions_fills_without_collecting_all_the_time() {
    let script =
        "print(pcall(function() local t = {} for i = 1, math.huge do t[i] = assert(load('return ' .. i)) end end))";
    let mut command = Command::new(GIBBOUS);
    let output = command.args(["-E", "--max-memory=8M", "--stats", "-e", script]).output().unwrap();
    assert!(String::from_utf8_lossy(&output.stdout).contains("not enough memory"));
    let figures: serde_json::Value = serde_json::from_slice(&output.stderr).unwrap();
    assert!(figures["gc_full_collections"].as_u64().unwrap() < 100, "{figures}");
}

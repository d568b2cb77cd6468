//! How closely the limits hold on the tests' runaway scripts, and what they cost.
//!
//! With no arguments, it prints the worst lateness and peak memory in each mode. With a script and its arguments, it
//! prints the best CPU times of that script without limits and with both.

use gibbous::Lua;
use std::time::{Duration, Instant};

const TIME: &str = include_str!("../../../../crates/gibbous/tests/api/runaway_time.txt");
const MEMORY: &str = include_str!("../../../../crates/gibbous/tests/api/runaway_memory.txt");

/// Runs a script to its memory limit, and prints the process's peak in megabytes.
fn print_peak(mode: &str, script: &str) {
    Lua::with_options(&format!("{mode} --max-memory=32M")).unwrap().load(script).exec().unwrap_err();
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find(|line| line.starts_with("VmHWM")).unwrap();
    print!("{}", line.split_whitespace().nth(1).unwrap().parse::<u64>().unwrap() / 1024);
}

fn measure_runaways(mode: &str) {
    let lateness = |script: &str| {
        let (lua, start) = (Lua::with_options(&format!("{mode} --timeout=0.05")).unwrap(), Instant::now());
        lua.load(script).exec().unwrap_err();
        start.elapsed().saturating_sub(Duration::from_millis(50))
    };
    let peak = |script: &str| {
        let child = std::process::Command::new(std::env::current_exe().unwrap()).args([mode, script]).output();
        String::from_utf8(child.unwrap().stdout).unwrap().parse::<u64>().unwrap()
    };
    println!("{mode}: latest {:?}", TIME.lines().map(|script| (lateness(script), script)).max().unwrap());
    println!("{mode}: MB at a limit of 32: {:?}", MEMORY.lines().map(peak).collect::<Vec<_>>());
}

fn main() {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    if arguments.is_empty() {
        return ["--jit=off", "--jit=on", "--jit=eager"].into_iter().for_each(measure_runaways);
    }
    if arguments[0].starts_with("--jit") {
        return print_peak(&arguments[0], &arguments[1]);
    }
    let timer = "local words, clock = ..., os.clock
        arg, print = table.move(words, 1, #words, 0, {}), function() end
        local start = clock() dofile(arg[0]) return clock() - start";
    let mut best = [f64::MAX; 2];
    for _ in 0..3 {
        for (best, options) in best.iter_mut().zip(["", "--timeout=1000 --max-memory=1G"]) {
            *best = best.min(Lua::with_options(options).unwrap().load(timer).call(arguments.clone()).unwrap());
        }
    }
    println!(
        "{}: {:.3} s without limits, {:.3} s with: {:.3}",
        arguments.join(" "),
        best[0],
        best[1],
        best[1] / best[0]
    );
}

//! How closely the limits hold on the tests' runaway scripts, and what they cost.
//!
//! With no arguments, it prints the worst lateness and peak memory in each mode; with a mode and a number of
//! megabytes, the peak under that limit. With a script and its arguments, it prints the best CPU times of that script
//! without limits and with both.

use gibbous::{Error, Lua};
use std::process::Command;
use std::time::{Duration, Instant};

const TIME: &str = include_str!("../../../../crates/gibbous/tests/api/runaway_time.txt");
const MEMORY: &str = include_str!("../../../../crates/gibbous/tests/api/runaway_memory.txt");

const NORMAL: &str = "local t = {} for i = 1, 2000 do t[i] = {i} end assert(#t == 2000)";
const TIME_LIMIT: Duration = Duration::from_millis(300);

/// Runs each script to the memory limit, first in a state of its own and then all in one state, and prints the peak
/// of the whole process, with the line that last raised it.
fn print_peak(mode: &str, megabytes: &str) {
    let make = || Lua::with_options(&format!("{mode} --max-memory={megabytes}M")).unwrap();
    let (shared, mut peak) = (make(), (0, 0));
    for is_shared in [false, true] {
        for (line, script) in (1..).zip(MEMORY.lines()) {
            let own = (!is_shared).then(make);
            let lua = own.as_ref().unwrap_or(&shared);
            assert!(lua.load(script).exec().unwrap_err().to_string().contains("not enough memory"), "{script}");
            lua.load(NORMAL).exec().unwrap();
            let status = std::fs::read_to_string("/proc/self/status").unwrap();
            let high = status.lines().find(|line| line.starts_with("VmHWM")).unwrap();
            let high = high.split_whitespace().nth(1).unwrap().parse::<u64>().unwrap() / 1024;
            peak = if high > peak.0 { (high, line) } else { peak };
        }
    }
    println!("{mode}: with a limit of {megabytes} MB, the process peaks at {} MB (line {})", peak.0, peak.1);
}

/// Lateness is also given in CPU time, which leaves out waiting for a busy machine.
fn measure_runaways(mode: &str) {
    let lateness = |(line, script): (u32, &str)| {
        let lua = Lua::with_options(&format!("{mode} --max-memory=256M")).unwrap();
        lua.set_time_limit(Some(TIME_LIMIT));
        let (clock, start) = (cpu_time::ThreadTime::now(), Instant::now());
        assert!(matches!(lua.load(script).exec(), Err(Error::TimeLimit { .. })), "{script}");
        let late = [start.elapsed(), clock.elapsed()].map(|time| time.saturating_sub(TIME_LIMIT).as_millis());
        lua.load(NORMAL).exec().unwrap();
        (late[0], late[1], line)
    };
    let mut all: Vec<_> = (1..).zip(TIME.lines()).map(lateness).collect();
    all.sort_by(|left, right| right.cmp(left));
    println!("{mode}: the latest, as ms on the clock, ms of CPU and line: {:?}", &all[..5]);
    Command::new(std::env::current_exe().unwrap()).args([mode, "32"]).status().unwrap();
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
    for _ in 0..7 {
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

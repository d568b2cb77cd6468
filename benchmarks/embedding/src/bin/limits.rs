//! How closely the limits hold on the tests' runaway scripts, and what they cost.
//!
//! With a `--jit` option, it prints the worst lateness; with a number of megabytes too, the peak memory under that limit.
//! With a script and its arguments, it prints the best CPU times of that script without limits and with both.

use cpu_time::ProcessTime;
use gibbous::{Error, Lua};
use std::time::{Duration, Instant};

const TIME: &str = include_str!("../../../../crates/gibbous/tests/api/runaway_time.txt");
const MEMORY: &str = include_str!("../../../../crates/gibbous/tests/api/runaway_memory.txt");

const NORMAL: &str = "local t = {} for i = 1, 2000 do t[i] = {i} end assert(#t == 2000)";
const TIME_LIMIT: Duration = Duration::from_millis(100);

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

/// On a busy machine the clock mostly shows waiting for a core, so each script is also interrupted, to see how much CPU
/// time it takes after that.
fn measure_runaways(mode: &str) {
    let lateness = |(line, script): (u32, &str)| {
        let make = || Lua::with_options(&format!("{mode} --max-memory=256M")).unwrap();
        let (lua, start) = (make(), Instant::now());
        lua.set_time_limit(Some(TIME_LIMIT));
        assert!(matches!(lua.load(script).exec(), Err(Error::TimeLimit { .. })), "{script}");
        let on_the_clock = start.elapsed().saturating_sub(TIME_LIMIT);
        lua.load(NORMAL).exec().unwrap();
        let lua = make();
        let (handle, start) = (lua.interrupt_handle().unwrap(), ProcessTime::now());
        let interrupter = std::thread::spawn(move || {
            while start.elapsed() < TIME_LIMIT {
                std::thread::sleep(Duration::from_millis(10));
            }
            let interrupted = ProcessTime::now();
            handle.interrupt();
            interrupted
        });
        assert!(matches!(lua.load(script).exec(), Err(Error::Interrupted { .. })), "{script}");
        let stopped = ProcessTime::now().as_duration();
        let of_cpu = stopped.saturating_sub(interrupter.join().unwrap().as_duration());
        (of_cpu.as_millis(), on_the_clock.as_millis(), line)
    };
    let mut all: Vec<_> = (1..).zip(TIME.lines()).map(lateness).collect();
    all.sort_by(|left, right| right.cmp(left));
    let on_the_clock = all.iter().map(|late| late.1).max().unwrap();
    println!("{mode}: {on_the_clock} ms late at most; as ms of CPU, ms on the clock and line: {:?}", &all[..4]);
}

fn main() {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    match &arguments[..] {
        [mode] if mode.starts_with("--jit") => return measure_runaways(mode),
        [mode, megabytes] if mode.starts_with("--jit") => return print_peak(mode, megabytes),
        _ => assert!(!arguments.is_empty(), "give a --jit option, or a script"),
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

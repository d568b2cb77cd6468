//! Compiling on another thread: when it happens, and what may come between the start of a compilation and its end.

#![cfg(feature = "jit")]

mod common;

use common::GIBBOUS;
use std::process::Command;

/// Makes `count` functions hot, which is more than a state compiles by itself before it starts a thread.
const WARM: &str = r#"
    function warm(count)
        for number = 1, count do
            local sum = load("local t, s = ..., 0 " .. ("if t.x > s then s = s + t.x else s = s - 1 end "):rep(10) .. "return s")
            for _ = 1, 3000 do assert(sum({ x = number }) <= 2 * number) end
        end
    end
"#;

struct Figures(serde_json::Value);

impl Figures {
    #[track_caller]
    fn of(launcher: &[&str], options: &str, script: &str) -> Figures {
        let mut command = Command::new("env");
        command.args(launcher).args([GIBBOUS, "-E", "--stats"]).args(options.split_whitespace());
        let output = command.args(["-e", WARM, "-e", script]).output().unwrap();
        let errors = String::from_utf8(output.stderr).unwrap();
        assert!(output.status.success(), "{}: {errors}", output.status);
        Figures(errors.lines().last().unwrap().parse().unwrap())
    }

    fn get(&self, name: &str) -> u64 {
        self.0[name].as_u64().unwrap()
    }
}

fn background_compilations(launcher: &[&str], options: &str, script: &str) -> u64 {
    let figures = Figures::of(launcher, options, script);
    assert!(figures.get("compiled_functions") > 0);
    figures.get("background_compilations")
}

#[test]
fn the_command_uses_a_spare_core_unless_it_has_a_reason_not_to() {
    let has_spare_core = std::thread::available_parallelism().unwrap().get() > 1;
    assert_eq!(background_compilations(&[], "", "warm(30)") > 0, has_spare_core);
    assert_eq!(background_compilations(&[], "", "warm(1)"), 0);
    for options in ["--threads=off", "--jit=eager", "--stress=deopt", "--jit-limit=99", "--max-memory=32M"] {
        assert_eq!(background_compilations(&[], options, "warm(30)"), 0, "{options}");
    }
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let cores = status.lines().find_map(|line| line.strip_prefix("Cpus_allowed_list:")).unwrap();
    let first_core = cores.trim().split([',', '-']).next().unwrap();
    assert_eq!(background_compilations(&["taskset", "-c", first_core], "", "warm(30)"), 0);
}

/// Runs a script with several seeds, of which some must cancel a compilation and some install one.
#[track_caller]
fn sometimes_cancels(script: &str) {
    let run = |seed| Figures::of(&[], &format!("--jit=eager --stress=threads --seed={seed}"), script);
    let runs = Vec::from_iter((0..8).map(run));
    assert!(runs.iter().any(|figures| figures.get("cancelled_compilations") > 0));
    assert!(runs.iter().any(|figures| figures.get("code_bytes") > 0));
}

#[test]
fn a_watchpoint_that_fires_cancels_the_code_on_its_way() {
    sometimes_cancels(
        "for round = 1, 40 do
           local module = { get = function() return 1 end }
           local call = load('local module = ... return function() return module.get() end')(module)
           for _ = 1, round // 4 + 3 do assert(call() == 1) end
           module.get = function() return 2 end
           for _ = 1, 100 do assert(call() == 2) end
         end",
    );
}

#[test]
fn code_on_its_way_keeps_nothing_alive() {
    sometimes_cancels(
        "local weak = setmetatable({}, { __mode = 'k' })
         local function use(calls)
           local object = { 1 }
           local call = load('local object = ... return function() return object[1] end')(object)
           for _ = 1, calls do assert(call() == 1) end
           weak[object], weak[call] = true, true
         end
         for round = 1, 40 do
           use(round + 2)
           collectgarbage()
           assert(not next(weak))
         end",
    );
}

#[test]
fn in_a_large_program_costly_inlining_waits_until_a_function_stays_hot() {
    let outgrown = |functions: u32, calls: u32| {
        let script = format!(
            "warm({functions})
             local inner = load('local x = ... ' .. ('x = x + 1 '):rep(30) .. 'return x')
             local outer = load('local f = ... return function(x) return f(x) + f(x) end')(inner)
             for i = 1, {calls} do assert(select(2, coroutine.resume(coroutine.create(outer), i)) == 2 * i + 60) end"
        );
        Figures::of(&[], "--threads=off", &script).get("exits_Outgrown")
    };
    assert_eq!([outgrown(0, 120_000), outgrown(150, 20_000), outgrown(150, 120_000)], [0, 0, 1]);
}

#[test]
fn the_stress_mode_repeats() {
    let counts = || {
        let figures = Figures::of(&[], "--jit=eager --stress=threads --seed=5", "warm(4)");
        ["compiled_functions", "background_compilations", "code_bytes", "loop_entries"].map(|name| figures.get(name))
    };
    assert_eq!(counts(), counts());
}

/// The parent forks each time just after it has started a compilation. Each child then needs that function and others.
#[test]
fn children_of_fork_wait_for_no_thread_of_their_parent() {
    let script = "local ffi = require 'ffi'
        ffi.cdef 'int fork(void); int waitpid(int, int *, int);'
        local status = ffi.new 'int[1]'
        warm(20)
        for _ = 1, 5 do
          local sum = load('local s = 0 ' .. ('s = s + ... '):rep(200) .. 'return s')
          for _ = 1, 2010 do sum(1) end
          local child = ffi.C.fork()
          if child == 0 then
            for _ = 1, 20000 do assert(sum(1) == 200) end
            warm(3)
            os.exit(0)
          end
          assert(ffi.C.waitpid(child, status, 0) == child and status[0] == 0)
        end";
    for options in ["", "--stress=threads"] {
        assert!(Figures::of(&["timeout", "120"], options, script).get("compiled_functions") >= 25);
    }
}

//! The command line, the REPL and the process's exit, as a user meets them.

use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};

struct Outcome {
    code: Option<i32>,
    output: String,
    errors: String,
}

fn command(arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_gibbous"));
    command.args(arguments).env_clear().current_dir(env!("CARGO_TARGET_TMPDIR"));
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

fn run_with(environment: &[(&str, &str)], arguments: &[&str], input: &str) -> Outcome {
    let mut child = command(arguments).envs(environment.iter().copied()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    let result = child.wait_with_output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Outcome { code: result.status.code(), output: text(result.stdout), errors: text(result.stderr) }
}

fn run(arguments: &[&str]) -> Outcome {
    run_with(&[], arguments, "")
}

impl Outcome {
    #[track_caller]
    fn prints(&self, expected: &str) {
        assert_eq!((self.code, &*self.output, &*self.errors), (Some(0), expected, ""));
    }

    #[track_caller]
    fn fails(&self, message: &str) {
        assert!(self.code == Some(1) && self.errors.contains(message), "{:?}: {}", self.code, self.errors);
    }
}

#[test]
fn actions_run_in_order_before_the_script() {
    let arguments = ["-ex=1", "-l", "m=math", "-e", "print(m.type(x))", "-", "a", "-v"];
    run_with(&[], &arguments, "print(arg[0], arg[-1], #arg, ...)").prints("integer\n-\tprint(m.type(x))\t2\ta\t-v\n");
    assert_eq!(run(&["-e", "warn 'early'", "-W", "-e", "warn('la', 'te')"]).errors, "Lua warning: late\n");
    assert!(run(&["-v"]).output.starts_with("Lua 5.4.8  Gibbous "));
}

#[test]
fn the_environment_counts_unless_ignored() {
    let environment = [("LUA_INIT", "x = 1"), ("LUA_PATH", "a/?;;")];
    let script = "print(x, package.path:match '^[^;]*;/usr')";
    run_with(&environment, &["-e", script], "").prints("1\ta/?;/usr\n");
    run_with(&environment, &["-E", "-e", script], "").prints("nil\t/usr/local/share/lua/5.4/?.lua;/usr\n");
    run_with(&[("GIBBOUS_OPTIONS", "--stats --bad")], &["-e", ""], "").fails("'--bad' in GIBBOUS_OPTIONS");
    run_with(&[("GIBBOUS_OPTIONS", "--stats --bad")], &["-E", "-e", ""], "").prints("");
}

#[test]
fn bad_options_are_explained() {
    run(&["-vv"]).fails("unrecognized option '-vv'\nusage: ");
    run(&["-e"]).fails("'-e' needs argument");
    run(&["--jit=maybe"]).fails("'--jit' needs on, off or eager, not 'maybe'");
    run(&["--stress=gc,"]).fails("'--stress' needs any of deopt,gc,alloc");
    run(&["--jit-skip=inline"]).fails("'--jit-skip' needs any of constants,numbering,");
    run(&["--seed=-1"]).fails("'--seed' needs a whole number");
    run(&["--compile", "file"]).fails("'--compile' needs '-o OUT' and one file");
    run(&["--compile", "-e", "x = 1", "-o", "out", "file"]).fails("'--compile' runs nothing");
    assert!(run(&["--help"]).output.contains("--jit=on|off|eager"));
}

#[test]
fn errors_and_exits_set_the_exit_code() {
    run(&["-e", "error 'boom'"]).fails("(command line):1: boom\nstack traceback:\n\t[C]: in function 'error'\n");
    run(&["-e", "error {}"]).fails("(error object is a table value)");
    run(&["missing.lua"]).fails("cannot open missing.lua");
    assert_eq!(run(&["-e", "os.exit(7)"]).code, Some(7));
    let closing =
        "local _ <close> = setmetatable({}, {__close = function() io.write 'closed' end}) os.exit(true, true)";
    run(&["-e", closing]).prints("closed");
    run(&["-e", "kept = setmetatable({}, {__gc = function() io.write 'finalized' end})"]).prints("finalized");
}

#[test]
fn the_repl_prints_expressions_and_continues_statements() {
    let outcome = run_with(&[], &["-i"], "1 + 1, nil\nif true then\nx = 3 end\nerror 'oops'\n=x\n");
    let transcript = "> 1 + 1, nil\n2\tnil\n> if true then\n>> x = 3 end\n> error 'oops'\n> =x\n3\n> \n";
    assert_eq!(outcome.output.split_once('\n').unwrap().1, transcript);
    assert!(outcome.errors.starts_with("stdin:1: oops\n"));
}

#[test]
fn compiled_chunks_run() {
    let source = "print(..., debug.getinfo(1).short_src)";
    run_with(&[], &["--compile", "-o", "whole.luac", "-"], source).prints("");
    run(&["whole.luac", "a"]).prints("a\tstdin\n");
    run(&["--compile", "--strip", "-o", "stripped.luac", "whole.luac"]).prints("");
    run(&["stripped.luac", "a"]).prints("a\t?\n");
    run_with(&[], &["--compile", "-o", "whole.luac", "-"], "x =").fails("stdin:1: unexpected symbol near <eof>");
    run(&["whole.luac", "b"]).prints("b\tstdin\n");
}

#[test]
fn compiling_spares_the_source() {
    std::fs::write(concat!(env!("CARGO_TARGET_TMPDIR"), "/spared.lua"), "print 'source'").unwrap();
    run(&["--compile", "-o", "./spared.lua", "spared.lua"]).fails("cannot write ./spared.lua: it is the source");
    assert!(command(&["--compile", "-o", "-", "spared.lua"]).output().unwrap().stdout.starts_with(b"\x1bLuaT"));
    run(&["--compile", "-o", "spared.luac", "spared.lua"]).prints("");
    run(&["--compile", "--strip", "-o", "spared.luac", "spared.luac"]).prints("");
    run(&["spared.luac"]).prints("source\n");
}

#[test]
fn a_closed_pipe_ends_the_process_unless_its_parent_ignores_the_signal() {
    let status = |setting: &str| {
        let script = format!("{setting} (\"$0\" -e 'while io.write(1) do end'; echo $? >&2) | true");
        Command::new("sh").args(["-c", &script, env!("CARGO_BIN_EXE_gibbous")]).output().unwrap().stderr
    };
    assert_eq!((status(""), status("trap '' PIPE;")), (b"141\n".into(), b"0\n".into()));
}

#[test]
fn statistics_are_one_line_of_json_however_the_script_ends() {
    for script in ["", "os.exit(0)", "os.exit(0, true)"] {
        let statistics: serde_json::Value = run(&["--stats", "--jit=off", "-e", script]).errors.parse().unwrap();
        assert_eq!(statistics["compiled_functions"], 0);
    }
    assert!(run(&["--dump=bytecode", "-e", "return"]).errors.to_uppercase().contains("RETURN"));
}

#[test]
fn an_interrupt_is_an_error_in_the_script() {
    for mode in ["--jit=off", "--jit=eager"] {
        let script = "print(pcall(function() print 'looping' while true do end end))";
        let mut child = command(&[mode, "-e", script]).spawn().unwrap();
        let mut lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
        assert_eq!(lines.next().unwrap(), "looping");
        // SAFETY: the process is our own child, and has not been waited for.
        unsafe { libc::kill(child.id() as i32, libc::SIGINT) };
        assert!(lines.next().unwrap().ends_with("interrupted!"));
        assert!(child.wait().unwrap().success());
    }
}

#[test]
fn a_timeout_ends_the_process_with_a_traceback() {
    let spin = "local function spin() while true do end end ";
    for script in ["while true do pcall(spin) end", "kept = setmetatable({}, {__gc = spin})"] {
        let outcome = run(&["--timeout=0.5", "-e", &format!("{spin}{script}")]);
        assert_eq!(outcome.code, Some(124), "{}", outcome.errors);
        assert!(outcome.errors.contains("time limit exceeded\nstack traceback:\n\t(command line):1:"));
    }
    run(&["--timeout=1000", "-e", "print(1)"]).prints("1\n");
    run(&["--timeout=-1"]).fails("a positive number of seconds");
}

#[test]
fn memory_and_reach_can_be_limited() {
    run(&["--max-memory=8M", "-e", "local t = {} for i = 1, 1e7 do t[i] = {} end"]).fails("not enough memory");
    run(&["--max-memory=8X"]).fails("a size such as 64M");
    let script = "print(io, os.getenv, dofile, package.loadlib, debug.sethook, (pcall(require, 'io')))";
    run(&["--sandbox", "-e", script]).prints("nil\tnil\tnil\tnil\tnil\tfalse\n");
}

#[test]
fn a_script_starts_as_deep_as_under_lua() {
    run(&["-e", "local function d(n) local ok, r = pcall(d, n + 1) return ok and r or n end print(d(1))"])
        .prints("198\n");
}

#[test]
fn a_long_file_is_read_in_pieces_and_an_endless_one_up_to_its_first_error() {
    let long = format!("\u{feff}#!{}\nx = 0 {} error(x)", " ".repeat(1 << 21), "x = x + 1\n".repeat(1 << 18));
    run_with(&[], &["-e", "print(pcall(loadfile()))"], &long).prints("false\t262144\n");
    run(&["/dev/zero"]).fails("/dev/zero:1: unexpected symbol");
}

#[test]
fn garbage_does_not_keep_a_file_from_being_read() {
    let script = "local file = io.tmpfile()
                  for length = 1, 300 do file:write(('x'):rep(length), '\\n') end
                  file:seek 'set'
                  local list
                  pcall(function() while true do list = { list, 1, 2, 3, 4, 5, 6, 7 } end end)
                  list = nil
                  io.write(#file:read 'L' + #file:read 'a')";
    run(&["--jit=off", "--max-memory=16M", "-e", script]).prints("45450");
}

#[test]
fn finalizers_wait_while_the_collector_is_stopped_even_when_memory_runs_out() {
    for release in ["collectgarbage 'restart'", "collectgarbage 'collect'", "collectgarbage 'step'"] {
        let script = format!(
            "collectgarbage 'stop'
             local finalized = 0
             for _ = 1, 100 do setmetatable({{}}, {{ __gc = function() finalized = finalized + 1 end }}) end
             assert(not pcall(string.rep, 'x', 1 << 30))
             for _ = 1, 1e6 do local _ = {{}} end
             io.write(finalized, ' ')
             {release}
             for _ = 1, 1000 do local _ = {{}} end
             io.write(finalized)"
        );
        for mode in ["--jit=off", "--jit=eager"] {
            run(&[mode, "--max-memory=16M", "-e", &script]).prints("0 100");
        }
    }
}

#[test]
fn a_finalizer_that_asks_for_too_much_leaves_memory_for_those_behind_it() {
    let script = "collectgarbage 'stop'
                  local finished = 0
                  local function make_garbage() local _ = ('x'):rep(20000) finished = finished + 1 end
                  for _ = 1, 3000 do setmetatable({}, { __gc = make_garbage }) end
                  setmetatable({}, { __gc = function() local _ = ('x'):rep(1 << 30) end })
                  collectgarbage()
                  io.write(finished)";
    run(&["--max-memory=16M", "-e", script]).prints("3000");
}

#[test]
fn live_data_may_take_most_of_a_small_limit() {
    let script = "local t, x = {}, 1
                  for i = 1, 8000 do t[i] = { i, i } end
                  for i = 1, 40000 do x = x * 48271 % 2147483647 t[x % 8000 + 1] = { i, i } end
                  io.write(#t)";
    for mode in ["--jit=off", "--jit=on", "--jit=eager"] {
        run(&[mode, "--max-memory=1000K", "-e", script]).prints("8000");
    }
}

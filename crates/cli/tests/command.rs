//! The command line, the REPL and the process's exit, as a user meets them.

mod common;

use common::GIBBOUS;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

struct Outcome {
    code: Option<i32>,
    output: String,
    errors: String,
}

fn command(arguments: &[&str]) -> Command {
    let mut command = Command::new(GIBBOUS);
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
    for dialect in ["--lua=5.4", "--lua=5.1"] {
        assert!(["--help", "-h"].iter().all(|help| run(&[dialect, help]).output.contains("--jit=on|off|eager")));
        assert_eq!(run(&[dialect, "--version", "absent.lua"]).output, run(&[dialect, "-v"]).output);
    }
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
        Command::new("sh").args(["-c", &script, GIBBOUS]).output().unwrap().stderr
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

#[test]
fn the_dialect_comes_from_an_option_the_commands_name_or_the_environment() {
    let version = |name: &str, variable: &str, options: &[&str]| {
        let mut command = command(&[options, &["-e", "io.write(_VERSION)"]].concat());
        String::from_utf8(command.arg0(name).env("GIBBOUS_OPTIONS", variable).output().unwrap().stdout).unwrap()
    };
    assert_eq!(version("gibbous", "", &[]), "Lua 5.4");
    assert_eq!(version("lua", "--lua=5.5", &[]), "Lua 5.5");
    assert_eq!(version("/usr/bin/lua5.5", "", &[]), "Lua 5.5");
    assert_eq!(version("lua5.4", "--lua=5.5", &[]), "Lua 5.4");
    assert_eq!(version("lua5.4", "", &["--lua=5.5"]), "Lua 5.5");
    assert!(run(&["--lua=5.5", "-v"]).output.starts_with("Lua 5.5.0  Gibbous "));
    run(&["--lua=5.3"]).fails("'--lua' needs 5.4 or 5.5 or 5.1, not '5.3'");
}

#[test]
fn each_dialect_has_its_own_variables_and_folders() {
    let environment = [("LUA_INIT_5_4", "x = 4"), ("LUA_INIT_5_5", "x = 5"), ("LUA_PATH_5_5", "own/?.lua;;")];
    let script = "print(x, package.path:match('^(.-);.-(%d%.%d)')) print(package.cpath:find('5.4', 1, true))";
    run_with(&environment, &["--lua=5.5", "-e", script], "").prints("5\town/?.lua\t5.5\nnil\n");
}

#[test]
fn a_program_of_the_other_dialect_gets_a_hint() {
    let hinted = run(&["-e", "global x"]);
    hinted.fails("syntax error near 'x'\n");
    assert!(hinted.errors.ends_with("this is not Lua 5.4, but it is Lua 5.5: try --lua=5.5\n"), "{}", hinted.errors);
    run(&["--lua=5.5", "-e", "for i = 1, 2 do i = 3 end"]).fails("try --lua=5.4");
    assert!(!run(&["-e", "x = = 1"]).errors.contains("--lua"));

    run_with(&[], &["--lua=5.5", "--compile", "-o", "for55.luac", "-"], "print(1 / 3)").prints("");
    run(&["--lua=5.5", "for55.luac"]).prints("0.33333333333333331\n");
    run(&["for55.luac"]).fails("the chunk is for Lua 5.5, and this is Lua 5.4");
    run(&["for55.luac"]).fails("try --lua=5.5");
}

#[test]
fn the_repl_of_lua_55_warns_of_locals_and_has_no_shorthand() {
    let outcome = run_with(&[], &["--lua=5.5", "-i"], " local x = 1\nlocality = 2\n=1\n");
    let expected =
        "warning: locals do not survive across lines in interactive mode\nstdin:1: unexpected symbol near '='\n";
    assert_eq!(outcome.errors, expected);
}

#[test]
fn lua_55_has_the_limits_the_sandbox_and_the_ffi() {
    let swallowing = "while true do coroutine.wrap(function() pcall(coroutine.close) end)() end";
    assert_eq!(run(&["--lua=5.5", "--timeout=0.2", "-e", swallowing]).code, Some(124));
    run(&["--lua=5.5", "--max-memory=8M", "-e", "table.create(1 << 24)"]).fails("not enough memory");
    run(&["--lua=5.5", "--sandbox", "-e", "print(io, string.dump, #table.create(4))"]).prints("nil\tnil\t0\n");
    let script = "local ffi = require 'ffi' ffi.cdef 'int abs(int)' \
            local sum = 0 for i = 1, 5000 do sum = sum + ffi.C.abs(-i) end print(sum)";
    run(&["--lua=5.5", "-e", script]).prints("12502500\n");
}

#[test]
fn a_host_needs_a_program_and_the_libraries() {
    run(&["--host"]).fails("'--host' needs a program");
    run(&["--jit=sometimes", "--host", "true"])
        .fails("'--jit' needs on, off or eager, not 'sometimes' before '--host'");
    run(&["--host", "/nonexistent"]).fails("cannot run /nonexistent on Gibbous: there is no such program");
    run(&["--jit=off", "--host", "/bin/true", "-v"])
        .fails("cannot run /bin/true on Gibbous: the libraries are not installed");
}

#[test]
fn the_libraries_of_lua_51_keep_to_the_limits() {
    for endless in [
        "table.insert({}, -2^31, 1)",
        "table.move({}, 1, math.huge, 1)",
        "table.foreachi({ 1 }, function() while true do end end)",
        "require('jit.profile').start('i1', function() while true do end end) while true do end",
        "getmetatable(newproxy(true)).__gc = function() while true do end end while true do newproxy(true) end",
    ] {
        assert_eq!(run(&["--lua=5.1", "--timeout=0.2", "-e", endless]).code, Some(124), "{endless}");
    }
    for greedy in [
        "local big, kept = require 'table.new'(1e4, 0), {} for i = 1, 1e4 do big[i] = i end \
            while true do kept[#kept + 1] = require 'table.clone'(big) end",
        "os.date(('%c'):rep(1e6))",
        "local text = ('x'):rep(1e6) string.format(('%q'):rep(9), text, text, text, text, text, text, text, text, text)",
        "package.searchpath(('x'):rep(1e4), ('?'):rep(1e4))",
    ] {
        run(&["--lua=5.1", "--max-memory=8M", "-e", greedy]).fails("not enough memory");
    }
}

#[test]
fn the_sandbox_of_lua_51_cannot_look_into_functions() {
    let absent = "print(getfenv or setfenv or module or package.seeall or string.dump or debug.getfenv or dofile or io, \
        #package.loaders, (loadstring '\\27LJ'))";
    run(&["--lua=5.1", "--sandbox", "-e", absent]).prints("nil\t1\tnil\n");
    for module in ["ffi", "jit.util", "jit.profile", "jit.p", "jit.bc", "jit.v", "jit.dump", "thread.exdata"] {
        run(&["--lua=5.1", "--sandbox", "-e", &format!("require '{module}'")]).fails("not found");
    }
    let kept = "print(load('return x', 'x', 't', { x = 1 })(), bit.bor(1, 2), require 'table.nkeys' { 1 }, jit.os)";
    run(&["--lua=5.1", "--sandbox", "-e", kept]).prints("1\t3\t1\tLinux\n");
}

#[test]
fn modules_and_standard_input_get_a_hint_too() {
    run(&["-e", "return 1LL"]).fails("this is not Lua 5.4, but it is Lua 5.1: try --lua=5.1");
    run(&["--lua=5.1", "-e", "return 7 // 2"]).fails("try --lua=5.4");
    run_with(&[], &["-"], "#!/bin/lua\nlocal goto = 1").fails("try --lua=5.1");
    std::fs::write(concat!(env!("CARGO_TARGET_TMPDIR"), "/hinted.lua"), "global x").unwrap();
    run(&["-e", "require 'hinted'"]).fails("try --lua=5.5");
    std::fs::write(concat!(env!("CARGO_TARGET_TMPDIR"), "/cyclic.lua"), "require 'cyclic'").unwrap();
    let cyclic = run(&["-e", "require 'cyclic'"]);
    cyclic.fails("stack overflow");
    assert!(!cyclic.errors.contains("--lua"));
}

fn luajit(arguments: &[&str], input: &str) -> Outcome {
    run_with(&[], &[&["--lua=5.1"], arguments].concat(), input)
}

#[test]
fn luajits_names_choose_lua_51() {
    for (name, version) in
        [("luajit", "5.1"), ("/bin/luajit-2.1.0-beta3", "5.1"), ("lua5.1", "5.1"), ("luajitsu", "5.4")]
    {
        let output = command(&["-e", "io.write(_VERSION)"]).arg0(name).output().unwrap();
        assert_eq!(output.stdout, format!("Lua {version}").as_bytes());
    }
}

#[test]
fn lua_51_has_luajits_options() {
    assert!(luajit(&["-v"], "").output.starts_with("LuaJIT 2.1."));
    luajit(&["-e", "--x\nprint(arg[0], arg[-2])"], "").prints("nil\t-e\n");
    luajit(&["-e", "arg[2] = nil", "-", "a", "b", "c"], "print(...)").prints("a\n");
    luajit(&["-joff", "-O2", "-Ohotloop=5,-fold", "-e", "print((jit.status()))"], "").prints("false\n");
    let module = "package.preload['jit.mine'] = function() return { start = print } end";
    luajit(&["-e", module, "-j", "mine=a,,b", "-ljit.mine", "-e", "print(_G['jit.mine'])"], "")
        .prints("a\tnil\tb\nnil\n");
    luajit(&["-jmissing"], "").fails("unknown luaJIT command or jit.* modules not installed");
    for refused in [&["-W"][..], &["-e"], &["-v", "-b"]] {
        let outcome = luajit(refused, "");
        outcome.fails("Perform LuaJIT control command.");
        assert!(outcome.errors.starts_with("usage: "));
    }
    let initialized = [("LUA_INIT", "print(1)"), ("LUA_INIT_5_1", "print(2)")];
    run_with(&initialized, &["--lua=5.1", "-e", ""], "").prints("1\n");
}

#[test]
fn lua_51_reports_errors_and_converses_as_luajit_does() {
    luajit(&["-e", "error {}"], "").fails(": (error object is not a string)\n");
    luajit(&["-e", "error(setmetatable({}, { __tostring = function() return 'own' end }))"], "").fails("own\nstack");
    let silent = luajit(&["-e", "error()"], "");
    assert_eq!((silent.code, &*silent.errors), (Some(1), ""));
    let session = luajit(&["-joff", "-i"], "1 + 1\n=1 +\n2\nif x then\n");
    assert!(
        session.output.contains("\nJIT: OFF") && session.output.ends_with("\n> > >> 3\n> >> > \n"),
        "{}",
        session.output
    );
    assert_eq!(session.errors, "stdin:1: unexpected symbol near '1'\n");
}

#[test]
fn luajits_option_saves_bytecode() {
    luajit(&["-b", "-", "saved.out"], "print(..., debug.getinfo(1).currentline)").prints("");
    luajit(&["saved.out", "a"], "").prints("a\t0\n");
    luajit(&["-bg", "-F", "shown.lua", "saved.out", "saved.out"], "").prints("");
    luajit(&["-bge", "\nerror 'late'", "saved.out"], "").prints("");
    luajit(&["saved.out"], "").fails("[string \"...\"]:2: late");
    run(&["saved.out"]).fails("try --lua=5.1");
    assert!(luajit(&["-ble", "x = 1"], "").output.contains("SetTabUp"));
    let header = luajit(&["-b", "-t", "h", "-n", "a.b-c", "saved.out", "-"], "").output;
    assert!(header.starts_with("#define luaJIT_BC_a_b_c_SIZE ") && header.contains("luaJIT_BC_a_b_c[] = {\n27,76,74,"));
    assert!(luajit(&["-bt", "c", "./saved.out", "-"], "").output.contains("const unsigned char luaJIT_BC_saved[] = {"));
    luajit(&["-b", "saved.out", "saved.o"], "").fails("cannot write object files");
    luajit(&["-b", "-t", "x", "saved.out", "-"], "").fails("unknown file type");
    luajit(&["-b", "saved.out"], "").fails("Save LuaJIT bytecode");
}

#[test]
fn string_buffers_keep_to_the_sandbox_and_the_limits() {
    let run_with = |limit, script| {
        let prelude = "buffer = require 'string.buffer' queue, tree = buffer.new(), {} for _ = 1, 60 do tree = { tree, tree } end";
        run(&["--lua=5.1", "--sandbox", limit, "-e", prelude, "-e", script])
    };
    let unsafe_parts =
        "print(queue.reserve or queue.commit or queue.ref or queue.putcdata, (pcall(buffer.decode, '\\5abcdefgh')))";
    run_with("--max-memory=2M", unsafe_parts).prints("nil\tfalse\n");
    for greedy in
        ["while true do queue:put 'some text' end", "queue:encode(tree)", "buffer.encode(tree)", "buffer.new(1e9)"]
    {
        run_with("--max-memory=2M", greedy).fails("not enough memory");
    }
    run_with("--max-memory=2M", "buffer.decode '\\12\\255\\255\\255\\255\\127'").fails("unexpected end of buffer");
    assert_eq!(run_with("--timeout=0.1", "queue:encode(tree)").code, Some(124));
}

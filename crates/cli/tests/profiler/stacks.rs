//! Which stacks a profile finds.

use crate::{BUSY, Folder};

/// The functions have no loop, and so no poll: only the program counter can tell them apart.
///
/// A sample lands just after a slow division, which for a function's last one is in the next function. So each share may
/// be off by one step in fifty, besides the scatter of the 500 samples that the slowest kernel clock gives.
#[test]
#[cfg(feature = "jit")]
fn time_is_split_among_inlined_functions_as_it_is_spent() {
    let function =
        |name, steps| format!("local function {name}(x) {} return x end\n", "x = (x + 1) / 1.5 ".repeat(steps));
    let main = "local x, stop = 0.5, os.clock() + 5
        local function run() local y = x for i = 1, 10000 do y = ten(twenty(seventy(y))) end x = y end
        while os.clock() < stop do run() end";
    let folder =
        Folder::with(&[function("seventy", 35), function("twenty", 10), function("ten", 5), main.into()].concat());
    let profile = folder.profile(&["--profile=p.txt"]);
    for (label, expected) in [("seventy (s.lua:1)", 70.0), ("twenty (s.lua:2)", 20.0), ("ten (s.lua:3)", 10.0)] {
        let share = profile.share(&format!("main chunk (s.lua);run (s.lua:5);{label};"));
        let deviation = f64::sqrt(expected * (100.0 - expected) / 500.0);
        assert!((share - expected).abs() <= 2.0 + 4.0 * deviation, "{label} has {share:.1}% of\n{}", profile.0);
        let summary = folder.read("p.txt");
        assert!(summary.lines().any(|row| row.ends_with(label) && row.contains("% inlined ")), "{summary}");
    }
}

#[test]
fn stacks_are_whole_in_every_mode() {
    let script = "local M = {}
        function M.leaf(...) local x = 0 for i = 1, 20000 do x = (x + i) % 1021 end return x, ... end
        local proxy = setmetatable({}, { __index = function(_, key) return (M.leaf(key, 2)) end })
        function M:protected() return (select(2, pcall(function() return proxy.key + 1 end))) end
        local resume = coroutine.wrap(function()
            while true do coroutine.yield(M:protected()) end
        end)
        busy(resume)";
    let stack = "main chunk (s.lua);busy (s.lua:1);coroutine.wrap [builtin];anonymous (s.lua:6);M:protected (s.lua:5);\
        anonymous (s.lua:5);__index (s.lua:4);M.leaf (s.lua:3);";
    let folder = Folder::with(&[BUSY, script].concat());
    for mode in ["--jit=off", "--jit=on", "--jit=eager", "--jit-skip=inlining", "--stress=threads"] {
        folder.profile(&[mode]).has(stack, 70.0);
    }
}

/// In Lua 5.5, a call through `__call` leaves a hidden frame.
#[test]
fn stacks_of_lua55_have_only_its_functions() {
    let script =
        "global * global function leaf(...rest) local x = 0 for i = 1, 20000 do x = (x + i) % rest[1] end return x end
        local inner = setmetatable({}, { __call = function() return (leaf(1021)) end })
        local outer = setmetatable({}, { __call = inner })
        busy(function() outer() end)";
    let folder = Folder::with(&[BUSY, script].concat());
    for mode in ["--jit=off", "--jit=on", "--jit=eager", "--jit-skip=inlining"] {
        let stack = "main chunk (s.lua);busy (s.lua:1);anonymous (s.lua:5);__call (s.lua:3);leaf (s.lua:2);";
        folder.profile(&["--lua=5.5", mode]).has(stack, 70.0);
    }
}

#[test]
fn builtins_the_collector_and_the_compiler_are_named() {
    let script = "local text = ('x'):rep(10000)
        busy(function() text:gsub('.', 'y') end)
        local live = {} for i = 1, 20000 do live[i] = {} end
        busy(collectgarbage)";
    let profile = Folder::with(&[BUSY, script].concat()).profile(&[]);
    profile.has("anonymous (s.lua:3);string.gsub [builtin];", 25.0);
    profile.has("busy (s.lua:1);collectgarbage [builtin];[collector];", 25.0);
    if cfg!(feature = "jit") {
        let script = "local source = 'local t = ... ' .. ('t.n = t.n + 1 '):rep(100)
            busy(function() local f = load(source, '=new') for i = 1, 4 do f({ n = i }) end end)";
        Folder::with(&[BUSY, script].concat()).profile(&["--jit=eager"]).has("main chunk (new);[compiler];", 10.0);
    }
}

#[test]
fn a_deep_stack_keeps_its_innermost_frames() {
    let script = "local function spin() for i = 1, 1e5 do end end
        local function down(n) if n == 0 then busy(spin) else down(n - 1) end end
        down(100000)";
    let profile = Folder::with(&[BUSY, script].concat()).profile(&[]);
    profile.has("down (s.lua:3);busy (s.lua:1);spin (s.lua:2);", 50.0);
    profile.has("[outer frames];down (s.lua:3);", 50.0);
}

#[test]
#[cfg(feature = "jit")]
fn sampling_changes_no_decision_of_the_optimizer() {
    let folder = Folder::with(
        "local function fib(n) if n < 2 then return n end return fib(n - 1) + fib(n - 2) end
        local function sum(...) local s = 0 for _, x in ipairs { ... } do s = s + math.sin(x) end return s end
        local total = fib(34)
        for i = 1, 5e7 do total = total + i % 7 end
        for i = 1, 5e5 do total = total + sum(i, 2, #tostring(i)) end
        io.stderr:write(total, '\\n')",
    );
    let outcome = |options: &[&str]| {
        let errors = folder.run(options);
        let figures: serde_json::Value = serde_json::from_str(errors.lines().last().unwrap()).unwrap();
        let counters = ["compiled_functions", "eager_deopts", "lazy_deopts", "invalidations"];
        (errors.lines().next().unwrap().to_owned(), counters.map(|name| figures[name].as_u64().unwrap()))
    };
    assert_eq!(outcome(&["--stats"]), outcome(&["--stats", "--profile", "--explain"]));
}

#[test]
fn samples_may_come_amid_deoptimizations_and_collections() {
    let script = "local function pack(...) return { n = select('#', ...), ... } end
        local function tail(n, ...) if n == 0 then return ... end return tail(n - 1, n, ...) end
        local sum = { __add = function(a, b) return pack(a[1] + b, 'x' .. b) end }
        busy(function()
            local step = load('return ... + 1')
            for i = 1, 50 do
                local ok, t = pcall(coroutine.wrap(function() return setmetatable(pack(tail(3)), sum) + step(i) end))
                assert(ok and t[1] == i + 2 and t.n == 2)
                table.sort({ 3, i, 1 }, function(a, b) return a < b end)
            end
        end)";
    let folder = Folder::with(&[BUSY, script].concat());
    for stress in ["--stress=deopt", "--stress=gc"] {
        folder.profile(&["--jit=eager", "--explain", stress]).has("main chunk (s.lua);busy (s.lua:1);", 70.0);
    }
}

fn with_module(script: &str) -> Folder {
    let (folder, root) = (Folder::with(&[BUSY, script].concat()), env!("CARGO_MANIFEST_DIR"));
    let mut compile = std::process::Command::new(crate::common::C_COMPILER);
    compile.args(["-O1", "-shared", "-fPIC", "-o", "module.so", &format!("-I{root}/../../include")]);
    assert!(compile.arg(format!("{root}/tests/profiler/module.c")).current_dir(&folder.0).status().unwrap().success());
    folder
}

#[test]
fn c_code_shows_by_symbol_under_the_line_that_called_it() {
    let script = "local module, text = require 'module', ('x'):rep(1 << 20)
        busy(function()
            module.hash(100000)
        end)
        busy(function() for i = 1, 100 do module.measure(text) end end)";
    let profile = with_module(script).profile(&[]);
    profile.has("anonymous (s.lua:3);at line 4 (s.lua);l_hash [C];mix [C];", 25.0);
    profile.has("at line 6 (s.lua);l_measure [C];strlen [C];", 25.0);
}

#[test]
fn a_function_called_through_the_ffi_shows_by_symbol() {
    let script = "local ffi = require 'ffi' ffi.cdef 'size_t strlen(const char *)'
        local text, total = ('x'):rep(1 << 16), 0
        local function measure()
            total = total + ffi.C.strlen(text)
            total = total % 1000
        end
        busy(function() for i = 1, 1000 do measure() end end)";
    let profile = Folder::with(&[BUSY, script].concat()).profile(&[]);
    profile.has(";strlen [C];", 50.0);
    if cfg!(feature = "jit") {
        profile.has("measure (s.lua:4);at line 5 (s.lua);strlen [C];", 50.0);
    }
}

#[test]
fn system_calls_that_cannot_restart_are_not_interrupted() {
    let script = "local module = require 'module'
        busy(function() module.hash(2000) assert(module.nap()) end)";
    with_module(script).profile(&[]).has("l_nap [C];", 5.0);
}

//! Each transition of a cache and each kind of deoptimization really happens, as `--stats` shows.

mod common;

use common::GIBBOUS;
use std::process::Command;

struct Figures(serde_json::Value);

impl Figures {
    #[track_caller]
    fn of(mode: &str, script: &str) -> Figures {
        let mut command = Command::new(GIBBOUS);
        let output = command.args(["-E", "--stats", "--threads=off", mode, "-e", script]).output().unwrap();
        let errors = String::from_utf8(output.stderr).unwrap();
        assert!(output.status.success(), "{}: {errors}", output.status);
        Figures(errors.parse().unwrap())
    }

    #[track_caller]
    fn get(&self, name: &str) -> u64 {
        self.0[name].as_u64().unwrap()
    }
}

/// `use` has one cached site, and `make(n)` gives a different kind of operand for each `n`.
#[track_caller]
fn passes_through_every_state(definitions: &str) {
    let states = ["unlinked_sites", "monomorphic_sites", "polymorphic_sites", "megamorphic_sites"];
    let after = |kinds: u32| {
        let script = format!(
            "collectgarbage 'stop' -- the sites of dead functions count until they are freed
             {definitions}
             local operands = {{}}
             for n = 1, 20 do operands[n] = make(n) end
             pcall(use)
             for n = 1, {kinds} do use(operands[n]) end"
        );
        let figures = Figures::of("--jit=off", &script);
        states.map(|state| figures.get(state))
    };
    let [none, one, few, many] = [0, 1, 3, 20].map(after);
    assert!(one[0] < none[0] && one[1] > none[1], "{none:?} to {one:?}");
    assert_eq!(few, [one[0], one[1] - 1, one[2] + 1, one[3]]);
    assert_eq!(many, [one[0], one[1] - 1, one[2], one[3] + 1]);
}

const SHAPES: &str = "local function make(n) return load('return { key' .. n .. ' = 1, field = 1 }')() end";

#[test]
fn a_field_load_passes_through_every_state() {
    passes_through_every_state(&format!("{SHAPES} local function use(t) return t and t.field end"));
}

#[test]
fn a_field_store_passes_through_every_state() {
    passes_through_every_state(&format!("{SHAPES} local function use(t) if t then t.field = 1 end end"));
}

#[test]
fn a_global_passes_through_every_state() {
    passes_through_every_state(&format!("{SHAPES} local function use(_ENV) return _ENV and field end"));
}

#[test]
fn a_method_passes_through_every_state() {
    passes_through_every_state(
        "local function method() end
         local function make() return setmetatable({}, { __index = { method = method } }) end
         local function use(t) if t then t:method() end end",
    );
}

#[test]
fn a_metamethod_passes_through_every_state() {
    passes_through_every_state(
        "local function make() return setmetatable({}, { __add = rawequal }) end
         local function use(t) return t and t + 1 end",
    );
}

#[test]
fn a_call_passes_through_every_state() {
    passes_through_every_state(
        "local function make(n) return load('return ' .. n) end
         local function use(f) if f then f() end end",
    );
}

/// Runs `f(warm)` until it is compiled, and then `f(cold)`.
fn surprise(definitions: &str, warm: &str, cold: &str) -> Figures {
    let script = format!("{definitions} for i = 1, 3000 do assert(xpcall(f, type, {warm})) end pcall(f, {cold})");
    Figures::of("--jit=on", &script)
}

const SURPRISES: &[(&str, &str, &str, &str)] = &[
    ("Unreached", "function f(t) if t[1] > 0 then return t.x end end", "{ 0 }", "{ 1 }"),
    ("Type", "function f(t) return t[1] + 1 end", "{ 1 }", "{ 1.5 }"),
    ("ParameterType", "function f(x) return x + 1 end", "1", "1.5"),
    ("Results", "function f(s) return tonumber(s, nil) + utf8.len(s) end", "'1'", "'\\255'"),
    ("Shape", "function f(t) return t.x end", "{ x = 1 }", "{ y = 1, x = 1 }"),
    ("Metatable", "local m = { __index = { x = 1 } } function f(t) return t.x end", "setmetatable({}, m)", "{}"),
    ("Identity", "function f(g) return (g(1)) end", "math.abs", "math.floor"),
    ("Bounds", "function f(t, k) return t[k] + 1 end", "{ 1 }, 1", "{ 1 }, 9"),
    ("Missing", "function f(t) t.x = 1 end", "{ x = 0 }", "(function(t) t.x = nil return t end){ x = 0 }"),
    ("Arithmetic", "function f(x) return 7 // x end", "1", "0"),
    ("Count", "function f(...) local a, b = ... return a + b end", "1, 2", "1, 2, 3"),
];

#[test]
fn each_guard_fails_when_its_assumption_does() {
    let missed = SURPRISES.iter().filter(|(reason, definitions, warm, cold)| {
        let counter = format!("exits_{reason}");
        surprise(definitions, warm, cold).get(&counter) <= surprise(definitions, warm, warm).get(&counter)
    });
    assert_eq!(missed.map(|surprise| surprise.0).collect::<Vec<_>>(), [""; 0]);
}

/// `change` runs in a callee, under a frame of compiled code that then has to give `expected`.
#[track_caller]
fn deoptimizes_lazily(change: &str, expected: &str) -> Figures {
    let script = format!(
        "factor = 2
         local step, class = 1, {{ __index = {{ bias = 0 }} }}
         local object = setmetatable({{}}, class)
         local function get_step() return step end
         local callbacks = {{}}
         for n = 1, 20 do callbacks[n] = load('return') end
         local function f(callback, x)
           local point = {{ x = x }}
           callback()
           return point.x * factor + get_step() + object.bias
         end
         for i = 1, 5000 do f(callbacks[i % 20 + 1], i) end
         assert(f(function() {change} end, 10) == {expected})"
    );
    let figures = Figures::of("--jit=on", &script);
    assert!(figures.get("lazy_deopts") > 0, "{}", figures.0);
    figures
}

#[test]
fn a_changed_global_invalidates_running_code() {
    assert!(deoptimizes_lazily("factor = 3", "31").get("invalidations") > 0);
}

#[test]
fn a_changed_upvalue_invalidates_running_code() {
    assert!(deoptimizes_lazily("debug.setupvalue(get_step, 1, 5)", "25").get("invalidations") > 0);
}

#[test]
fn a_changed_metatable_invalidates_running_code() {
    assert!(deoptimizes_lazily("class.__index = { bias = 4 }", "25").get("invalidations") > 0);
}

#[test]
fn a_hook_takes_frames_out_of_code_that_stays_valid() {
    assert_eq!(deoptimizes_lazily("debug.sethook(function() end, 'l')", "21").get("invalidations"), 0);
}

#[test]
fn reaching_for_a_local_rebuilds_a_removed_table() {
    assert!(deoptimizes_lazily("select(2, debug.getlocal(2, 3)).x = 1", "3").get("rebuilt_objects") > 0);
}

#[test]
fn reading_the_stack_deoptimizes_nothing() {
    let script = "local function f() return #debug.traceback() + debug.getinfo(1, 'l').currentline end
                  for i = 1, 5000 do f() end";
    let figures = Figures::of("--jit=on", script);
    assert!(figures.get("compiled_functions") > 0 && figures.get("lazy_deopts") == 0, "{}", figures.0);
}

#[test]
fn a_function_that_keeps_being_inspected_stops_paying_to_rebuild_its_tables() {
    let rebuilt = |calls: u32| {
        let script = format!(
            "local function f(x) local t = {{ x }} debug.getlocal(1, 2) return t[1] end for i = 1, {calls} do f(i) end"
        );
        Figures::of("--jit=on", &script).get("rebuilt_objects")
    };
    assert_eq!(rebuilt(5000), rebuilt(50000));
}

#[test]
fn code_counts_while_a_count_hook_is_set_and_not_for_long_after() {
    let script = |rest: u64| {
        format!(
            "local function spin(n) for _ = 1, n do end end
             spin(1e5) debug.sethook(type, '', 1000) spin(1e6) debug.sethook() spin({rest})"
        )
    };
    let [short, long] = [1000, 300_000_000].map(|rest| Figures::of("--jit=on", &script(rest)));
    assert!((950..1000).contains(&short.get("exits_Hook")), "{}", short.0);
    assert!((1..long.get("invalidations")).contains(&short.get("invalidations")));
    assert_eq!(long.get("exits_Hook"), short.get("exits_Hook") + 1);
}

#[test]
fn a_loop_is_entered_while_it_runs_and_again_after_a_hook() {
    let entries = |middle: &str| {
        let script = format!("local n = 0 for i = 1, 20000 do n = n + i {middle} end");
        Figures::of("--jit=on", &script).get("loop_entries")
    };
    assert_eq!(entries(""), 1);
    assert!(entries("if i == 5000 then debug.sethook(type, 'l') elseif i == 6000 then debug.sethook() end") > 1);
}

#[test]
fn code_that_makes_c_data_outlives_collections() {
    let script = "local point = require('ffi').metatype('struct { double x; }', { __index = {} })
                  local function sum() local n = 0 for i = 1, 20000 do n = n + point(i).x end end
                  for _ = 1, 10 do sum() collectgarbage() end";
    let figures = Figures::of("--jit=on", script);
    assert!(figures.get("compiled_functions") > 0 && figures.get("invalidations") == 0, "{}", figures.0);
}

#[test]
fn a_recursion_is_collected_on_its_way_back() {
    for rest in ["", ", ..."] {
        let script = format!(
            "local function dots(n, ...)
               if n == 0 then return '' end
               local text = dots(n - 1, ...)
               return '.' .. text{rest}
             end
             for i = 1, 3000 do dots(2, table.unpack({{ 1, 2 }}, 1, i % 3)) end
             dots(15000, 1)"
        );
        assert!(Figures::of("--jit=on", &script).get("gc_young_collections") > 5);
    }
}

#[test]
fn callers_do_not_each_learn_that_a_field_is_read_from_two_classes() {
    let exits = |callers: u32| {
        let script = format!(
            "local A, B = {{}}, {{}}
             A.__index, B.__index = A, B
             local lacks, has = setmetatable({{ x = 1 }}, A), setmetatable({{ x = 1 }}, B)
             lacks.x = nil
             local function read(object) return object.x end
             for _ = 1, 20000 do read(lacks) read(has) end
             for n = 1, {callers} do
               local caller = load('local read = ... return function(o) return read(o) or ' .. n .. ' end')(read)
               for _ = 1, 5000 do pcall(caller, lacks) pcall(caller, has) end
             end"
        );
        Figures::of("--jit=on", &script).get("exits_Metatable")
    };
    assert_eq!(exits(2), exits(10));
}

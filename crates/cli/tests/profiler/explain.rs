//! What `--explain` says, and in which order.

use crate::{BUSY, Folder, has_all};

const NOTHING: &str = "No small change stands out";

/// The report, with its lines joined up again.
fn explain(folder: &Folder) -> String {
    folder.run(&["--explain", "--threads=off"]).split_whitespace().collect::<Vec<_>>().join(" ")
}

/// The script starts on line 2.
#[track_caller]
fn says(script: &str, parts: &[&str]) {
    has_all(&explain(&Folder::with(&[BUSY, script].concat())), parts);
}

const SHUFFLED: &str = "local items = {} for i = 1, 8 do items[i] = load(('return { k%d = 0, size = 1 }'):format(i))() end \
    items[1], items[2] = { size = 1, name = 0 }, { name = 0, size = 1 }\n";
const SUM_OF_SIZES: &str = "local sum = 0 for i = 1, 1e4 do sum = sum + items[i % 8 + 1].size end";

#[test]
fn it_leads_with_where_the_time_went_and_says_nothing_of_what_costs_little() {
    says("print(1)", &[NOTHING]);
    let cheap = "for _, item in ipairs(items) do local size = item.size end
        local function double(count) return count + count end for i = 1, 2500 do double(i) end double(0.5)
        local function spin() for i = 1, 1e5 do end end busy(spin)";
    let report = explain(&Folder::with(&[BUSY, SHUFFLED, cheap].concat()));
    assert!(report.find("% spin (s.lua:5)").is_some_and(|place| Some(place) < report.find(NOTHING)), "{report}");
}

#[test]
fn a_megamorphic_access_comes_with_examples_of_its_layouts() {
    let script = format!("{SHUFFLED}busy(function() {SUM_OF_SIZES} end)");
    says(&script, &["s.lua:3 in anonymous", "'size' is megamorphic", "such as {", "same order"]);
}

#[test]
fn a_site_is_remembered_after_its_function_is_collected() {
    let script = format!(
        "{SHUFFLED}load('local busy, items = ... busy(function() {SUM_OF_SIZES} end)', '=gone')(busy, items) collectgarbage()"
    );
    says(&script, &["gone:1", "'size' is megamorphic"]);
}

#[test]
fn a_module_that_hides_the_built_in_one_is_named() {
    let folder = Folder::with(
        &[BUSY, "local bit = require 'bit' busy(function() for i = 1, 1e3 do bit.band(i, 7) end end)"].concat(),
    );
    assert!(!explain(&folder).contains("hides"));
    folder.add(
        "bit.lua",
        "return { band = function(a, b) local r = 0 for i = 0, 31 do r = r | a & b & 1 << i end return r end }",
    );
    has_all(&explain(&folder), &["the module 'bit' that was found on a path hides the built-in one", "Uninstall"]);
}

#[test]
fn costly_library_calls_are_blamed_on_their_lines() {
    let heap = "local heap = {} for i = 1, 1e4 do heap[i] = {} end\n";
    says(
        &[heap, "busy(function() collectgarbage() end)"].concat(),
        &["s.lua:3", "this forces collections", "Remove the call"],
    );
    let queue = "busy(function() for _ = 1, 100 do table.insert(heap, table.remove(heap, 1)) end end)";
    says("busy(function() for _ = 1, 1e3 do collectgarbage 'count' end end)", &[NOTHING]);
    says(
        "local s = ('x'):rep(1e5) busy(function() local t = s for _ = 1, 100 do t = 'abc' .. t end end)",
        &["this copies long strings"],
    );
    let loads = |text| format!("local n = 0 busy(function() n = n + 1 load(('x = 1 '):rep(2000) .. {text}) end)");
    says(&loads("''"), &["this compiles text that has been compiled before"]);
    says(&loads("('return \"%d\"'):format(n)"), &[NOTHING]);
    says(&[heap, queue].concat(), &["s.lua:3", "this inserts or removes at a position"]);
}

#[cfg(feature = "jit")]
mod optimized {
    use super::*;

    /// Loads a chunk again and again, so that what happens once to each of its functions takes much of the run.
    fn often(chunk: &str) -> String {
        format!("local chunk = string.dump(load([[{chunk}]], '=often')) busy(function() load(chunk)() end)")
    }

    #[test]
    fn a_change_of_type_is_named() {
        let chunk = "local function double(count) return count + count end
            local i = 0 ::again:: i = i + 1 pcall(double, i <= 2500 and i or 0.5) if i < 5000 then goto again end";
        says(&often(chunk), &["often:1 in double", "parameter 'count' has been integer and float", "0.0, not 0"]);
    }

    #[test]
    fn a_key_with_a_fraction_is_not_blamed_on_a_division() {
        let chunk = "local list = { 1, 2, 3 } local function at(key) return list[key] end
            for i = 1, 5000 do pcall(at, i <= 2500 and 2.0 or 1.5) end";
        let report = explain(&Folder::with(&[BUSY, &often(chunk)].concat()));
        assert!(
            report.contains("the key of 'list[...]' was a float with a fraction") && !report.contains("divisor"),
            "{report}"
        );
    }

    #[test]
    fn a_broken_assumption_is_blamed_on_the_line_that_broke_it() {
        let chunk = "local M = setmetatable({}, { __index = { Scale = 2 } })
            local function scaled(x) return x * M.Scale end
            for i = 1, 2500 do scaled(i) end
            getmetatable(M).__index.Scale = 3
            for i = 1, 5000 do scaled(i) end";
        says(&often(chunk), &["often:4", "'Scale' changed after it was taken for a constant"]);
    }

    #[test]
    fn hot_calls_are_counted_and_the_costliest_comes_first() {
        let long =
            |name| format!("local function {name}(x) if x < 0 then {} end return x end\n", "x = x * 3 ".repeat(90));
        let calls = "for i = 1, 3e7 do seldom(i) end\nfor i = 1, 9e7 do often(i) end\nfor i = 1, 1e5 do cold(i) end";
        let report = explain(&Folder::with(&[long("seldom"), long("often"), long("cold"), calls.into()].concat()));
        let position = |part| report.find(part).unwrap_or_else(|| panic!("no {part:?} in: {report}"));
        assert!(position("'often' is not inlined") < position("'seldom' is not inlined"), "{report}");
        position("called often (s.lua:2) 90.0 million times: it has 184 instructions, and the limit is 160");
        assert!(!report.contains("'cold'"), "{report}");
    }

    #[test]
    fn each_obstacle_to_inlining_is_told() {
        let script = "local function fib(n) if n < 2 then return n end return fib(n - 1) + fib(n - 2) end fib(36)";
        says(script, &["'fib' is not inlined", "it is recursive"]);
        let script = "local function first(a) return a end local long = {}
            for i = 1, 8 do long[i] = load(i % 2 == 0 and 'return 1' or 'return 1, 2') end
            for i = 1, 2e7 do first(long[i % 8 + 1]()) end";
        says(script, &["'first' is not inlined", "the number of arguments varies"]);
        let script = "local steps = {} for i = 1, 8 do steps[i] = load('return 1') end
            for i = 1, 2e7 do local step = steps[i % 8 + 1] step() end";
        says(script, &["'step' is megamorphic", "more than 6 different functions"]);
    }

    #[test]
    fn a_hook_that_keeps_code_in_the_interpreter_is_told() {
        says(
            "debug.sethook(function() end, 'l') busy(function() for i = 1, 1e3 do end end)",
            &["A hook for lines", "--coverage"],
        );
    }
}

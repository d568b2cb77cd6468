//! What `--explain` says, and in which order.

use crate::Folder;

/// The report, with its lines joined up again.
fn explain(script: &str) -> String {
    Folder::with(script).run(&["--explain"]).split_whitespace().collect::<Vec<_>>().join(" ")
}

#[track_caller]
fn says(script: &str, parts: &[&str]) {
    let report = explain(script);
    parts.iter().for_each(|part| assert!(report.contains(part), "no {part:?} in: {report}"));
}

const SHUFFLED: &str = "local items = {} for i = 1, 8 do items[i] = load(('return { k%d = 0, size = 1 }'):format(i))() end \
    items[1], items[2] = { size = 1, name = 0 }, { name = 0, size = 1 }\n";

#[test]
fn a_plain_program_has_nothing_to_explain() {
    says("print(1)", &["Nothing was deoptimized or megamorphic"]);
}

#[test]
fn a_megamorphic_access_comes_with_examples_of_its_layouts() {
    let script = [SHUFFLED, "for _, item in ipairs(items) do local size = item.size end"].concat();
    says(&script, &["s.lua:2 in main chunk", "'size' is megamorphic", "{size, name} and {name, size}", "same order"]);
}

#[test]
fn a_site_is_remembered_after_its_function_is_collected() {
    let script = "load('for _, item in ipairs(...) do local size = item.size end', '=gone')(items) collectgarbage() collectgarbage()";
    says(&[SHUFFLED, script].concat(), &["gone:1", "'size' is megamorphic"]);
}

#[cfg(feature = "jit")]
mod optimized {
    use super::*;

    #[test]
    fn a_change_of_type_is_named() {
        let script = "local function area(box)
                return box.width * 2
            end
            for i = 1, 3000 do area { width = i } end
            for i = 1, 3000 do area { width = i / 2 } end";
        let script = script.replace("for i", "for _ = 1, 2 do for i").replace("} end", "} end end");
        says(&script, &["s.lua:2", "deoptimized: 'width' has been integer and float"]);
        let script = "local function double(count) return count + count end
            for i = 1, 2500 do double(i) end
            double(0.5)";
        says(script, &["s.lua:1 in double", "parameter 'count' has been integer and float", "here once", "0.0, not 0"]);
    }

    #[test]
    fn a_broken_assumption_is_blamed_on_the_line_that_broke_it() {
        let script = "Scale = 2
            local function scaled(x) return x * Scale end
            for i = 1, 2500 do scaled(i) end
            Scale = 3
            for i = 1, 2500 do scaled(i) end";
        says(script, &["s.lua:4", "'Scale' changed after it was taken for a constant"]);
    }

    #[test]
    fn hot_calls_are_counted_and_the_costliest_comes_first() {
        let long =
            |name| format!("local function {name}(x) if x < 0 then {} end return x end\n", "x = x * 3 ".repeat(90));
        let calls = "for i = 1, 3e6 do seldom(i) end\nfor i = 1, 3e7 do often(i) end\nfor i = 1, 100 do cold(i) end";
        let report = explain(&[long("seldom"), long("often"), long("cold"), calls.into()].concat());
        let position = |part| report.find(part).unwrap_or_else(|| panic!("no {part:?} in: {report}"));
        assert!(position("'often' is not inlined") < position("'seldom' is not inlined"), "{report}");
        position("called often (s.lua:2) 30.0 million times: it has 184 instructions, and the limit is 160");
        assert!(!report.contains("'cold'"), "{report}");
    }

    #[test]
    fn each_obstacle_to_inlining_is_told() {
        let script = "local function fib(n) if n < 2 then return n end return fib(n - 1) + fib(n - 2) end fib(28)";
        says(script, &["'fib' is not inlined", "it is recursive"]);
        let script = "local function first(a) return a end local text = 'abc'
            for i = 1, 1e6 do first(text:byte(1, i % 3)) end";
        says(script, &["'first' is not inlined", "the number of arguments varies"]);
        let script = "local steps = {} for i = 1, 8 do steps[i] = load('return 1') end
            for i = 1, 1e6 do local step = steps[i % 8 + 1] step() end";
        says(script, &["'step' is megamorphic", "more than 6 different functions"]);
    }
}

//! `--heap-snapshot` and `--profile-memory`.

use serde_json::Value;

use crate::{DIALECTS, Folded, Folder, has_all};

/// A closure, a reference in the registry, a list of listeners and a linked list, each of which keeps growing.
const LEAKS: &str = "local listeners, chain = {}
local function remember()
  local seen = {}
  return function(key) seen[key] = { key = key } end
end
Handlers = { on_tick = remember() }
local cache, registry = setmetatable({}, { __mode = 'v' }), debug.getregistry()
for i = 1, 5000 do
  local text = string.rep('x', 100) .. i
  listeners[i] = function() return text end
  Handlers.on_tick('key ' .. i)
  registry[#registry + 1] = { id = i, 1, 2, 3 }
  chain = { value = i, next = chain }
  cache[i] = listeners[i]
  local garbage = string.rep('y', 4000 + i % 2)
end
";

const PATHS: [&str; 4] = [
    "main thread > local 'listeners'\n",
    "_G.Handlers.on_tick > upvalue 'seen' of function anonymous (s.lua:4)\n",
    "%  registry\n",
    "main thread > local 'chain'\n",
];

#[test]
fn each_leak_is_named_with_its_path_however_the_script_ends() {
    for dialect in DIALECTS {
        for ending in ["", "error 'late'", "os.exit(0, true)"] {
            let folder = Folder::with(&[LEAKS, ending].concat());
            folder.output(&[dialect, "--heap-snapshot=h.txt"]);
            has_all(&folder.read("h.txt"), &PATHS);
        }
    }
    let report_of = |script: &str, option| {
        String::from_utf8(Folder::with(script).output(&["--heap-snapshot", option]).stderr).unwrap()
    };
    has_all(
        &report_of("local hoard = ('x'):rep(1e6) while true do end", "--timeout=1"),
        &["main thread > local 'hoard'"],
    );
    let tail_call = "local function main() return #listeners end return main()";
    has_all(
        &report_of(&[LEAKS, tail_call].concat(), "--"),
        &["the script's last call > upvalue 'listeners' of function main"],
    );
    let report = Folder::with(LEAKS).run(&["--heap-snapshot"]);
    has_all(&report, &[&PATHS[..], &["5000 x function anonymous (s.lua:10)", "5000 x {key}", "5000 x {id}"]].concat());
    assert_eq!(report.matches("x function anonymous (s.lua:10)").count(), 1, "a weak table retains nothing: {report}");
}

#[test]
fn the_heap_is_written_as_it_was_when_memory_ran_out() {
    let script = "pcall(function() local hoard = {} for i = 1, 1e9 do hoard[i] = { i } end end) collectgarbage()";
    let report = Folder::with(script).run(&["--heap-snapshot", "--max-memory=16M"]);
    has_all(&report, &["Heap when memory ran out", "main thread > local 'hoard'"]);
}

struct Snapshot(Value);

impl Snapshot {
    fn number(&self, list: &str, index: usize) -> usize {
        self.0[list][index].as_u64().unwrap() as usize
    }

    fn text(&self, index: usize) -> &str {
        self.0["strings"][index].as_str().unwrap()
    }

    /// Follows edges by their names or indices from the root, and gives the last one's type and its target's name.
    fn follow(&self, path: &[&str]) -> (&str, &str) {
        let (mut node, mut kind) = (0, "");
        for name in path {
            let first: usize = (0..node).step_by(5).map(|earlier| self.number("nodes", earlier + 4)).sum();
            let found = (first..first + self.number("nodes", node + 4)).find(|edge| {
                kind = self.0["snapshot"]["meta"]["edge_types"][0][self.number("edges", 3 * edge)].as_str().unwrap();
                let label = self.number("edges", 3 * edge + 1);
                if kind == "element" { label.to_string() == *name } else { self.text(label) == *name }
            });
            node = self.number("edges", 3 * found.unwrap_or_else(|| panic!("no edge {name}")) + 2);
        }
        (kind, self.text(self.number("nodes", node + 1)))
    }
}

#[test]
fn a_snapshot_has_luas_names_on_its_edges() {
    let script = r#"local kept = setmetatable({ "\"one\"\n\255" }, { __name = "Kept" })
        Top = { ["a \"key\""] = function() return kept end, [2.5] = {}, weak = setmetatable({ kept }, { __mode = "v" }) }"#;
    let folder = Folder::with(script);
    folder.run(&["--heap-snapshot=h.heapsnapshot"]);
    let snapshot = Snapshot(serde_json::from_str(&folder.read("h.heapsnapshot")).unwrap());
    assert_eq!(snapshot.follow(&["_G", "Top", "a \"key\"", "kept"]), ("context", "Kept"));
    assert_eq!(snapshot.follow(&["main thread", "kept", "1"]), ("element", "\"one\"\n\u{fffd}"));
    assert_eq!(snapshot.follow(&["_G", "Top", "[2.5]"]), ("property", "table"));
    assert_eq!(snapshot.follow(&["_G", "Top", "weak", "[1]"]), ("weak", "Kept"));

    let [nodes, edges] = ["nodes", "edges"].map(|list| snapshot.0[list].as_array().unwrap().len());
    assert_eq!(
        [nodes / 5, edges / 3],
        ["node_count", "edge_count"].map(|count| snapshot.0["snapshot"][count].as_u64().unwrap() as usize)
    );
    assert_eq!((0..nodes).step_by(5).map(|node| snapshot.number("nodes", node + 4)).sum::<usize>(), edges / 3);
}

#[test]
fn allocations_are_told_apart_by_line_and_by_whether_they_live() {
    let folder = Folder::with(LEAKS);
    for options in [&["--jit=off"][..], &["--jit=eager"], &["--lua=5.1"]] {
        let summary = folder
            .run(&[options, &["--profile-memory", "--profile-memory=m.folded", "--profile-memory=m.json"]].concat());
        let first_allocated = summary.lines().skip_while(|row| !row.starts_with("Allocated")).nth(2).unwrap();
        assert!(first_allocated.contains("s.lua:15  ") && first_allocated.contains("local garbage"), "{summary}");
        let stacks = Folded(folder.read("m.folded"));
        stacks.has("[freed];main chunk (s.lua);at line 15 (s.lua);string.rep [builtin];", 75.0);
        stacks.has("[still live];main chunk (s.lua);at line 13 (s.lua);", 0.7);
        assert!(stacks.share("[still live];main chunk (s.lua);at line 15") < 0.1);

        // Line 15 has asked for 20 MB, and the others for about a sixth of that.
        let speedscope: Value = serde_json::from_str(&folder.read("m.json")).unwrap();
        let [live, allocated] = [0, 1].map(|profile| speedscope["profiles"][profile]["endValue"].as_u64().unwrap());
        assert!((21_000_000..27_000_000).contains(&allocated) && (1_800_000..4_000_000).contains(&live), "{summary}");
    }
}

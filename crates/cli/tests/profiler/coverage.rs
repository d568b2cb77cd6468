//! `--coverage`: its counts, which files it takes, and how runs merge.

use crate::{DIALECTS, Folder, GIBBOUS, has_all};

const MODES: [&[&str]; 4] = [&["--jit=off"], &[], &["--jit=eager"], &["--jit=eager", "--stress=deopt"]];

const COUNTED: &str = "local function classify(n)
  if n % 3 == 0 and n % 2 == 0 then
    return 'six'
  elseif n < 0 then
    return 'negative'
  end
  return n % 1000 == 1 and error('odd') or 'other'
end
local function unused()
  return 1
end
local failures = 0
for i = 1, 6000 do
  if not pcall(classify, i) then failures = failures + 1 end
end
repeat
  failures = failures - 1
until failures == 0
local resume = coroutine.wrap(function()
  coroutine.yield()
  print('never')
end)
resume()
";

/// The records of one kind, without their checksums.
fn records(report: &str, kind: &str) -> String {
    let fields = if kind == "DA:" { 2 } else { 4 };
    let own = report.lines().filter_map(|line| line.strip_prefix(kind));
    Vec::from_iter(own.map(|record| Vec::from_iter(record.split(',').take(fields)).join(","))).join(" ")
}

impl Folder {
    /// The report of one run by itself.
    fn coverage(&self, options: &[&str]) -> String {
        self.add("c.info", "");
        self.run(&[options, &["--coverage=c.info"]].concat());
        self.read("c.info")
    }

    fn covered_files(&self, options: &[&str]) -> String {
        records(&self.coverage(options), "SF:").replace(&format!("{}/", self.0.canonicalize().unwrap().display()), "")
    }
}

#[test]
fn counts_are_exact_in_every_dialect_and_mode() {
    let folder = Folder::with(COUNTED);
    for options in DIALECTS.into_iter().flat_map(|dialect| MODES.map(|mode| [&[dialect], mode].concat())) {
        let report = folder.coverage(&options);
        // Only Lua 5.1 has an instruction for `repeat`.
        let lines = "1,1 2,6000 3,1000 4,5000 5,0 7,5000 9,1 10,0 12,1 13,1 14,6000 17,6 18,6 19,1 20,1 21,0 23,1";
        assert_eq!(records(&report, "DA:").replace("16,6 ", ""), lines, "{options:?}");
        assert_eq!(records(&report, "FNDA:"), "6000,classify 0,unused 1,anonymous@19", "{options:?}");
        let branches = records(&report, "BRDA:");
        has_all(&branches, &["2,0,0,2000 2,0,1,4000 2,1,0,1000 2,1,1,1000 4,0,0,0 4,0,1,5000", "18,0,0,1 18,0,1,5"]);
        // The test of what `error` would have returned never runs.
        has_all(&branches, &["7,0,0,6 7,0,1,4994 7,1,0,- 7,1,1,-"]);
    }
}

#[test]
fn a_program_cannot_tell_that_it_is_covered() {
    let script = "local function f(t, ...)
          while t.n > 0 do t.n = t.n - 1 if t.n == 2 or ... then break end end
          return t.missing.x
        end
        local seen = {}
        debug.sethook(function(event, line) seen[#seen + 1] = line or event end, 'l', 3)
        local _, message = pcall(f, { n = 5 }, false)
        debug.sethook()
        io.stderr:write(table.concat(seen, ' '), message, #string.dump(f), debug.getlocal(f, 1), select(2, pcall(load(string.dump(f)))))";
    let folder = Folder::with(script);
    for dialect in DIALECTS {
        assert_eq!(folder.run(&[dialect, "--coverage=c.info"]), folder.run(&[dialect]));
    }
}

#[test]
fn patterns_choose_files_and_folders() {
    let folder = Folder::with(
        "require 'src.a' require 'src.deep.b' require 'spec.a_spec' load('return 1', '@src/absent.lua')()",
    );
    ["src/a.lua", "src/deep/b.lua", "spec/a_spec.lua"].iter().for_each(|file| folder.add(file, "return 1"));
    assert_eq!(folder.covered_files(&[]), "s.lua spec/a_spec.lua src/a.lua src/deep/b.lua");
    assert_eq!(folder.covered_files(&["--coverage-include=./src/"]), "src/a.lua src/deep/b.lua");
    assert_eq!(folder.covered_files(&["--coverage-include=src/*.lua", "--coverage-include=s.lua"]), "s.lua src/a.lua");
    assert_eq!(
        folder.covered_files(&["--coverage-exclude=**/*_spec.lua", "--coverage-exclude=src/deep"]),
        "s.lua src/a.lua"
    );
    std::os::unix::fs::symlink("src/deep", folder.0.join("[link]")).unwrap();
    assert_eq!(folder.covered_files(&["--coverage-include=[link]"]), "src/deep/b.lua");
    has_all(
        &String::from_utf8_lossy(&folder.output(&["--coverage", "--coverage-include=[a"]).stderr),
        &["bad pattern '[a'"],
    );
}

#[test]
fn runs_add_up_until_their_source_changes() {
    let folder = Folder::with("require 'm'\nreturn 2");
    folder.add("m.lua", "return 1");
    for _ in 0..3 {
        folder.run(&["--coverage=c.info", "--coverage=c.html"]);
    }
    assert_eq!(records(&folder.read("c.info"), "DA:"), "1,3 1,3 2,3");
    folder.add("s.lua", "require 'm'\nreturn 3");
    folder.run(&["--coverage=c.info", "--coverage=c.html"]);
    assert_eq!(records(&folder.read("c.info"), "DA:"), "1,4 1,1 2,1");
    has_all(&folder.read("c.html"), &["<td>1<td>4<td><td>return 1", "<td>2<td>1<td><td>return 3"]);
}

#[test]
fn merging_keeps_what_is_not_here_and_drops_a_renamed_function() {
    let folder = Folder::with("local function old()\nend\nlocal one = function() return 1 end");
    folder.add("c.info", "SF:/another/machine.lua\nDA:7,5,checksum\nend_of_record\n");
    folder.run(&["--coverage=c.info"]);
    folder.add("s.lua", "local function new()\nend\nlocal one = function() return 1 end");
    folder.run(&["--coverage=c.info"]);
    let report = folder.read("c.info");
    assert_eq!([records(&report, "DA:"), records(&report, "FNDA:")], ["7,5 1,1 3,1", "0,new 0,one"]);
}

#[test]
fn a_child_with_options_of_its_own_or_no_parent_left_is_not_disturbed() {
    let own = format!("assert(os.execute '{GIBBOUS} --coverage=own.info m.lua')");
    let folder = Folder::with(&format!(
        "{own} os.remove 'c.info' assert(os.execute '{GIBBOUS} m.lua') assert(not io.open 'c.info')"
    ));
    folder.add("m.lua", "return 1");
    assert_eq!(folder.covered_files(&["--coverage-include=s.lua"]), "s.lua");
    assert_eq!(records(&folder.read("own.info"), "DA:"), "1,1");
}

#[test]
fn child_processes_add_their_counts_from_any_folder() {
    let script = format!(
        "for _ = 1, 2 do assert(os.execute 'cd sub && {GIBBOUS} child.lua one & {GIBBOUS} sub/child.lua; wait') end"
    );
    let folder = Folder::with(&script);
    folder.add("sub/child.lua", "if ... then\n  os.exit(0)\nend\nreturn");
    let summary = folder.run(&["--coverage", "--coverage=c.info", "--coverage-include=sub"]);
    assert_eq!(records(&folder.read("c.info"), "DA:"), "1,4 2,2 4,2");
    assert_eq!(summary.matches("Coverage:").count(), 1);
    has_all(&summary, &["3/3 100.0%", "2/2 100.0%", "sub/child.lua"]);
}

#[test]
fn a_dumped_function_counts_for_the_original() {
    let script = "local function outer()
          return function(x)
            if x then return 1 end
          end
        end
        local copy = load(string.dump(outer())) copy(true) copy(false) outer()(true)";
    for dialect in ["--lua=5.4", "--lua=5.5", "--lua=5.1"] {
        let report = Folder::with(script).coverage(&[dialect]);
        has_all(&report, &["FNDA:2,outer", "FNDA:3,anonymous@2", "DA:3,3"]);
    }
}

#[test]
fn a_forked_process_does_not_count_again_what_its_parent_ran() {
    if crate::IS_EMULATED {
        return;
    }
    let script = "local ffi = require 'ffi' ffi.cdef 'int fork(void); int wait(int *);'
        if ffi.C.fork() == 0 then
          os.exit(0)
        end
        ffi.C.wait(nil)";
    assert_eq!(records(&Folder::with(script).coverage(&[]), "DA:"), "1,1 2,2 3,1 5,1");
}

#[test]
fn a_file_with_other_contents_is_not_overwritten() {
    let folder = Folder::with("return 1");
    for file in ["index.html", "notes.info"] {
        folder.add(file, "precious");
        let output = folder.output(&[&format!("--coverage={file}")]);
        assert!(!output.status.success() && folder.read(file) == "precious");
        has_all(&String::from_utf8_lossy(&output.stderr), &["something other than coverage"]);
    }
}

#[test]
fn source_and_names_stay_text_in_the_page() {
    let folder = Folder::with("dofile '<i>&.lua'");
    let source = b"\xef\xbb\xbf#!/bin/lua\r\nlocal t = { ['a,\\nend_of_record'] = function() end }\rreturn '</template><script>\xff'\r\n";
    folder.add("<i>&.lua", source);
    for _ in 0..2 {
        folder.run(&["--coverage=c.html"]);
    }
    let page = folder.read("c.html");
    has_all(
        &page,
        &[
            "&lt;i&gt;&amp;.lua",
            "<td>3<td>2<td><td>return '&lt;/template&gt;&lt;script&gt;\u{fffd}'",
            "<td>1<td><td><td>#!/bin/lua\n",
        ],
    );
    assert!(!page.contains("<script") && !page.contains("<i>") && !page.contains("\nend_of_record'"));
}

#[test]
fn a_sandboxed_script_gets_no_other_file_into_a_report() {
    let folder = Folder::with("load('return 1', '@secret.lua')()");
    folder.add("secret.lua", "return 'secret'");
    assert_eq!(folder.covered_files(&["--sandbox"]), "s.lua");
}

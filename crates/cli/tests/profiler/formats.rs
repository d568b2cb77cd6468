//! When a profile is written, and what its files hold.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use crate::{BUSY, Folded, Folder};

const SPIN: &str = "local function spin() for i = 1, 1e5 do end end\n";
const ALL_FORMATS: [&str; 4] = ["--profile=p.svg", "--profile=p.folded", "--profile=p.json", "--profile=p.txt"];

#[test]
fn the_summary_lists_functions_and_quotes_lines() {
    let summary = Folder::with(&[BUSY, SPIN, "busy(spin)"].concat().replace('\n', "\r\n")).run(&["--profile"]);
    let row_after = |heading| summary.lines().skip_while(|row| !row.contains(heading)).nth(1).unwrap();
    assert!(row_after("self   total").ends_with("  spin (s.lua:2)"), "{summary}");
    assert!(row_after("time  line").ends_with(&format!("%  s.lua:2  {}", SPIN.trim())), "{summary}");
}

#[test]
fn names_stay_text_in_every_format() {
    let script = r#"local t = {}
        load([[local t = ... t["<b>&amp;\"'; \n\255"] = function() for i = 1, 1e5 do end end]], '@<a;b>.lua')(t)
        busy(select(2, next(t)))"#;
    let (folder, label) = (Folder::with(&[BUSY, script].concat()), "t.<b>&amp;\"'; \\n\u{fffd} (<a;b>.lua:1)");
    folder.run(&ALL_FORMATS);
    assert!(folder.read("p.txt").contains(label));
    Folded(folder.read("p.folded")).has(&format!("busy (s.lua:1);{};", label.replace(';', "\u{ff1b}")), 50.0);

    let speedscope: serde_json::Value = serde_json::from_str(&folder.read("p.json")).unwrap();
    let (frames, profile) = (speedscope["shared"]["frames"].as_array().unwrap(), &speedscope["profiles"][0]);
    let index = frames.iter().position(|frame| frame["name"] == label && frame["file"] == "<a;b>.lua").unwrap();
    let [samples, weights] = ["samples", "weights"].map(|list| profile[list].as_array().unwrap());
    assert!(samples.len() == weights.len() && samples.iter().any(|stack| stack[2] == index));
    assert_eq!(profile["endValue"], weights.iter().map(|weight| weight.as_u64().unwrap()).sum::<u64>());

    let svg = folder.read("p.svg");
    let options = roxmltree::ParsingOptions { allow_dtd: true, ..Default::default() };
    let drawing = roxmltree::Document::parse_with_options(&svg, options).unwrap();
    let mut titles = drawing.descendants().filter(|node| node.has_tag_name("title"));
    assert!(titles.any(|title| title.text().unwrap().starts_with(label)), "{svg}");
}

#[test]
fn a_profile_is_written_however_the_program_ends() {
    for (ending, code) in
        [("error 'late'", 1), ("os.exit(3)", 3), ("os.exit(4, true)", 4), ("while true do spin() end", 124)]
    {
        let folder = Folder::with(&[BUSY, SPIN, "busy(spin) ", ending].concat());
        let limit = if code == 124 { "--timeout=2" } else { "--timeout=600" };
        assert_eq!(folder.output(&["--profile=p.folded", limit]).status.code(), Some(code));
        Folded(folder.read("p.folded")).has("spin (s.lua:2);", 50.0);
    }
    let folder = Folder::with(&[BUSY, SPIN, "busy(spin) print() io.flush() while true do spin() end"].concat());
    let mut child =
        folder.command(&["--profile=p.folded"]).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
    Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(1));
    Folded(folder.read("p.folded")).has("spin (s.lua:2);", 50.0);
}

#[test]
fn an_empty_program_has_a_profile_too() {
    let folder = Folder::with("");
    folder.run(&ALL_FORMATS);
    assert!(folder.read("p.svg").ends_with("</svg>") && folder.read("p.txt").starts_with("Profile: "));
    assert!(serde_json::from_str::<serde_json::Value>(&folder.read("p.json")).is_ok());
}

#[test]
fn a_bad_file_is_refused_before_the_program_runs() {
    let folder = Folder::with("print 'ran'");
    for (option, message) in [
        ("--profile=t.lua", "needs a file ending in .svg, .folded, .json or .txt, not 't.lua'"),
        ("--profile=s.lua", "cannot write s.lua: it is the script"),
        ("--profile=", "needs a file ending in"),
        ("--profile=missing/p.svg", "cannot write missing/p.svg: No such file or directory"),
    ] {
        let output = folder.output(&[option]);
        assert_eq!((output.status.code(), &output.stdout[..]), (Some(1), &b""[..]));
        assert!(String::from_utf8(output.stderr).unwrap().contains(message));
    }
    assert_eq!(folder.read("s.lua"), "print 'ran'");
}

#[test]
fn a_sandboxed_script_cannot_have_other_files_quoted() {
    let folder = Folder::with(&format!("{BUSY}busy(load('for i = 1, 1e5 do end', '@private.txt'))"));
    std::fs::write(folder.0.join("private.txt"), "a secret").unwrap();
    assert!(folder.run(&["--profile"]).contains("a secret"));
    assert!(!folder.run(&["--profile", "--explain", "--sandbox"]).contains("a secret"));
}

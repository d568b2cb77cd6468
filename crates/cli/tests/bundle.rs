//! `--bundle`, `--symbols` and `--symbolize`. Each bundle runs in a folder that has nothing else.

mod common;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use common::{C_COMPILER, GIBBOUS, IS_EMULATED};

struct Project(PathBuf);

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into()
}

#[track_caller]
fn has_all(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(text.contains(part), "no {part:?} in:\n{text}"));
}

impl Project {
    /// None under an emulator, whose own file a bundle would be a copy of.
    fn with(files: &[(&str, &str)]) -> Option<Project> {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("bundle").join(std::thread::current().name().unwrap());
        std::fs::remove_dir_all(&folder).ok();
        std::fs::create_dir_all(folder.join("elsewhere")).unwrap();
        for (name, contents) in files {
            let path = folder.join("source").join(name);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, contents).unwrap();
        }
        (!IS_EMULATED).then_some(Project(folder))
    }

    fn gibbous(&self, options: &[&str]) -> Command {
        let mut command = Command::new(GIBBOUS);
        command.args(options).env_clear().current_dir(self.0.join("source"));
        command
    }

    /// Gives its warnings.
    #[track_caller]
    fn bundle(&self, options: &[&str]) -> String {
        let output = self.gibbous(options).args(["--bundle", "-o", "../elsewhere/app", "main.lua"]).output().unwrap();
        assert!(output.status.success(), "{}", text(&output.stderr));
        text(&output.stderr)
    }

    fn run(&self, arguments: &[&str]) -> Output {
        let folder = self.0.join("elsewhere");
        Command::new(folder.join("app"))
            .args(arguments)
            .env_clear()
            .env("LUA_INIT", "error()")
            .current_dir(folder)
            .output()
            .unwrap()
    }

    #[track_caller]
    fn printed(&self, arguments: &[&str]) -> String {
        let output = self.run(arguments);
        assert!(output.status.success(), "{}", text(&output.stderr));
        text(&output.stdout)
    }

    fn symbolize(&self, input: &[u8]) -> Output {
        let mut command = self.gibbous(&["--symbolize=app.symbols"]);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(input).ok();
        child.wait_with_output().unwrap()
    }
}

#[test]
fn a_bundle_has_the_modules_that_are_required_and_gives_its_script_every_argument() {
    let main = "#!/usr/bin/env lua
        local require = require
        local function late() return require('shapes').area end
        local plugin = require('plugins.' .. ...)
        print(_VERSION, late(), plugin, pcall(require, 'absent') or require('bit').band(6, 3), arg[2], #arg)";
    let files = [
        ("main.lua", main),
        ("shapes/init.lua", "\u{feff}return { area = require 'shapes.square' }\r\n"),
        ("shapes/square.lua", "return 4"),
        ("plugins/first.lua", "return ..."),
        ("plugins/second.lua", "return 2"),
        ("unused.lua", "this is no Lua"),
    ];
    let Some(project) = Project::with(&files) else { return };
    for version in ["5.4", "5.5", "5.1"] {
        assert_eq!(project.bundle(&[&format!("--lua={version}")]), "");
        assert_eq!(project.printed(&["first", "--help"]), format!("Lua {version}\t4\tplugins.first\t2\t--help\t2\n"));
    }
}

#[test]
fn what_cannot_be_found_is_reported_with_the_option_that_adds_it() {
    let main = "if not ... then require 'vendored' end\nprint((require(... or 'vendored')))";
    let files = [("main.lua", main), ("extra.lua", "return 'extra'"), ("third_party/v1.lua", "return 'v1'")];
    let Some(project) = Project::with(&files) else { return };
    let warnings = project.bundle(&[]);
    has_all(
        &warnings,
        &["main.lua:1: module 'vendored' is not on the paths: add it with --bundle-module=vendored=FILE"],
    );
    has_all(&warnings, &["main.lua:2: this module's name is computed", "--bundle-module=NAME"]);
    has_all(
        &text(&project.run(&["extra"]).stderr),
        &["no module 'extra' in the bundle (add it with --bundle-module=extra)"],
    );
    project.bundle(&["--bundle-module=extra", "--bundle-module=vendored=third_party/v1.lua"]);
    assert_eq!([project.printed(&["extra"]), project.printed(&[])], ["extra\n", "v1\n"]);
}

#[test]
fn no_way_of_requiring_is_missed_in_silence() {
    let main = "local require, pcall = require, pcall
        print(require('a', true), select(2, xpcall(require, print, 'b')), (pcall(require, 'newer')))
        if ... then dofile 'a.lua' require(... and 'a' or 'b') end";
    let files = [
        ("main.lua", main),
        ("a.lua", "return 1"),
        ("b.lua", "local load = require\nreturn 2"),
        ("newer.lua", "return 1 +"),
    ];
    let Some(project) = Project::with(&files) else { return };
    let warnings = project.bundle(&[]);
    has_all(
        &warnings,
        &[
            "main.lua:2: module 'newer' is left out",
            "--bundle-file=a.lua",
            "main.lua:3: this module's name is computed",
        ],
    );
    has_all(&warnings, &["b.lua:1: 'require' is renamed or passed on"]);
    assert_eq!((warnings.lines().count(), project.printed(&[])), (4, "1\t2\tfalse\n".into()), "{warnings}");
}

#[test]
fn c_modules_and_data_files_are_inside() {
    let main = "local folder = arg[0]:match '.*/'
        for line in io.lines './data/words.txt' do io.write(line, ',') end
        print(require 'native', require 'native.part', dofile(folder .. 'data/deep/../deep/config.lua'), io.open('data/words.txt'):seek 'end')
        assert(not io.open('data/words.txt', 'r+') and not io.open 'main.lua')";
    let native = "#include \"lua.h\"
        int luaopen_native(lua_State *L) { lua_pushstring(L, \"root\"); return 1; }
        int luaopen_native_part(lua_State *L) { lua_pushstring(L, \"part\"); return 1; }";
    let files = [
        ("main.lua", main),
        ("native.c", native),
        ("data/words.txt", "one\ntwo\n"),
        ("data/deep/config.lua", "return 3"),
    ];
    let Some(project) = Project::with(&files) else { return };
    let mut compiler = Command::new(C_COMPILER);
    compiler.args([
        "-shared",
        "-fPIC",
        "native.c",
        "-o",
        "native.so",
        "-I",
        concat!(env!("CARGO_MANIFEST_DIR"), "/../../include"),
    ]);
    assert!(compiler.current_dir(project.0.join("source")).status().unwrap().success());
    assert_eq!(project.bundle(&["--bundle-file=data"]), "");
    assert_eq!(project.printed(&[]), "one,two,root\tpart\t3\t8\n");
}

#[test]
fn symbols_turn_a_stripped_programs_traceback_back_into_names_and_lines() {
    let parser = "local Parser = {}\nlocal function secret_helper(text)\n  error('bad ' .. text)\nend\n\
        function Parser.parse(text)\n  secret_helper(text)\nend\nreturn Parser";
    let Some(project) =
        Project::with(&[("main.lua", "\nrequire('lib.parser').parse '#1'"), ("lib/parser.lua", parser)])
    else {
        return;
    };
    for dialect in ["--lua=5.4", "--lua=5.5", "--lua=5.1"] {
        project.bundle(&[dialect, "--strip", "--symbols=app.symbols"]);
        let (stripped, file) =
            (project.run(&[]).stderr, text(&std::fs::read(project.0.join("elsewhere/app")).unwrap()));
        assert!(
            !text(&stripped).contains(".lua") && !file.contains("secret_helper") && !file.contains("lib/parser.lua")
        );
        let output = project.symbolize(&stripped);
        assert!(output.status.success());
        let lines =
            ["lib/parser.lua:3: bad #1\n", "lib/parser.lua:3: in function 'secret_helper'\n", "lib/parser.lua:6: in f"];
        has_all(&text(&output.stdout), &[&lines[..], &["main.lua:2: in main chunk\n"]].concat());
    }
    let other = project.symbolize(b"#0123abcd:1: from another build \xff\n");
    assert!(!other.status.success() && other.stdout == b"#0123abcd:1: from another build \xff\n");
    has_all(&text(&other.stderr), &["positions of #0123abcd were left as they are"]);
    std::fs::write(project.0.join("source/app.symbols"), r#"{"format":"gibbous symbols","version":2}"#).unwrap();
    has_all(&text(&project.symbolize(b"").stderr), &["has version 2 of the symbols' format"]);
}

#[test]
fn mistakes_and_damage_get_a_message() {
    let Some(project) = Project::with(&[("main.lua", "print(require 'm')"), ("m.lua", "return 1"), ("bad.lua", "x =")])
    else {
        return;
    };
    for (options, message) in [
        (&["--bundle", "-o", "m.lua", "main.lua"][..], "cannot write m.lua: it is a part of the program"),
        (&["--bundle", "-o", "bad.lua", "main.lua"], "cannot write bad.lua: it is another kind of file"),
        (&["--bundle", "-o", "absent/app", "main.lua"], "cannot write absent/app: No such file or directory\n"),
        (&["--bundle", "-o", "app", "bad.lua"], "bad.lua:1: unexpected symbol"),
        (&["--bundle", "-o", "app", "--bundle-module=absent", "main.lua"], "no module 'absent' is on the paths"),
        (&["--bundle", "-o", "app", "--bundle-file=absent", "main.lua"], "cannot read absent: No such file"),
        (&["--bundle", "-o", "app", "--symbols=s", "main.lua"], "'--symbols' needs '--strip'"),
        (&["--bundle", "main.lua"], "'--bundle' needs '-o OUT' and one file"),
        (&["--symbolize=main.lua"], "main.lua is not a file that '--symbols' has written"),
    ] {
        let output = project.gibbous(options).output().unwrap();
        assert!(!output.status.success() && !project.0.join("source/app").exists());
        has_all(&text(&output.stderr), &[message]);
    }
    project.bundle(&["--sandbox"]);
    let app = project.0.join("elsewhere/app");
    let length = app.metadata().unwrap().len().to_string();
    assert!(
        Command::new("sh")
            .args(["-c", "truncate -s $(($1 - 5)) \"$2\"", "sh", &length])
            .arg(&app)
            .status()
            .unwrap()
            .success()
    );
    has_all(&text(&project.run(&[]).stderr), &["this bundle is damaged"]);
}

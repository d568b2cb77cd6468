//! The REPL, through a terminal.

mod common;

use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::ptr::{null, null_mut};

use common::GIBBOUS;

struct Terminal {
    file: File,
    child: Child,
}

impl Terminal {
    fn start(options: &[&str], variables: &[(&str, &str)]) -> Terminal {
        let (mut ours, mut theirs) = (0, 0);
        // SAFETY: both descriptors are new, and each gets one owner.
        let (file, theirs) = unsafe {
            assert_eq!(libc::openpty(&mut ours, &mut theirs, null_mut(), null(), null()), 0);
            (File::from_raw_fd(ours), File::from_raw_fd(theirs))
        };
        let (stream, mut command) = (|| Stdio::from(theirs.try_clone().unwrap()), Command::new(GIBBOUS));
        command.args(options).env_clear().env("TERM", "xterm").envs(variables.iter().copied());
        let mut terminal =
            Terminal { file, child: command.stdin(stream()).stdout(stream()).stderr(stream()).spawn().unwrap() };
        terminal.read_until("> ");
        terminal
    }

    fn plain() -> Terminal {
        Terminal::start(&[], &[("NO_COLOR", "1")])
    }

    #[track_caller]
    fn read_until(&mut self, wanted: &str) -> String {
        let mut seen = Vec::new();
        while !seen.ends_with(wanted.as_bytes()) {
            let (mut ready, mut byte) =
                (libc::pollfd { fd: self.file.as_raw_fd(), events: libc::POLLIN, revents: 0 }, [0]);
            // SAFETY: the list is that one entry.
            let has_more = unsafe { libc::poll(&mut ready, 1, 60_000) } == 1 && self.file.read_exact(&mut byte).is_ok();
            assert!(has_more, "no {wanted:?} in {:?}", String::from_utf8_lossy(&seen));
            seen.push(byte[0]);
        }
        String::from_utf8_lossy(&seen).into()
    }

    fn press(&mut self, keys: &str) {
        self.file.write_all(keys.as_bytes()).unwrap();
    }

    /// Types an entry, and gives what is printed before the editor starts on the next.
    #[track_caller]
    fn enter(&mut self, keys: &str) -> String {
        self.press(&format!("{keys}\r"));
        self.read_until("\x1b[?2004l");
        let printed = self.read_until("\x1b[?2004h").replace("\x1b[?2004h", "").replace("\r\n", "\n");
        self.read_until("> ");
        printed.trim_matches('\n').into()
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
    }
}

#[test]
fn lines_typed_ahead_are_kept_and_reading_goes_on_when_the_window_changes() {
    let mut terminal = Terminal::plain();
    terminal.press("total = 40\rfor _ = 1, 2 do\rtotal = total + 1 end\rtotal .. '!'\r");
    terminal.read_until("42!");
    terminal.press("print(io.read():upper())\ntyped ahead\n");
    terminal.read_until("TYPED AHEAD");
    terminal.press("os.execute 'head -n 1 | tr a-z A-Z'\nfor a child\n");
    terminal.read_until("FOR A CHILD");
    terminal.press("print(total + 1) print(io.read():upper())\r");
    terminal.read_until("43\r\n");
    for _ in 0..5 {
        std::thread::sleep(std::time::Duration::from_millis(20));
        // SAFETY: the process is our own child, and has not been waited for.
        unsafe { libc::kill(terminal.child.id() as i32, libc::SIGWINCH) };
    }
    terminal.press("still here\ros.exit(0)\r");
    terminal.read_until("STILL HERE");
    assert!(terminal.child.wait().unwrap().success());
}

#[test]
fn globals_fields_and_methods_are_completed_without_running_code() {
    for dialect in ["--lua=5.4", "--lua=5.5", "--lua=5.1"] {
        let mut terminal = Terminal::start(&[dialect], &[("NO_COLOR", "1")]);
        terminal.enter("Account = { balance_sheet = 1, balance = function() return 7 end } text = 'abc'");
        terminal.enter("ledger = { setmetatable({}, { __index = Account }) }");
        terminal.enter(
            "trap = setmetatable({}, { __index = function() ran = true end, __pairs = function() ran = true end })",
        );
        assert_eq!(terminal.enter("'<' .. tostr\t(1)"), "<1");
        assert_eq!(terminal.enter("ledger[1].balance_\t"), "1");
        assert_eq!(terminal.enter("ledger[1]:ba\t()"), "7");
        assert_eq!(terminal.enter("text:upp\t() .. ('x'):rev\t()"), "ABCx");
        assert_eq!(terminal.enter("'tostr\t'"), "tostr");
        terminal.enter("local _ = function() return trap.x.\ty end");
        assert_eq!(terminal.enter("ran"), "nil");
    }
}

#[test]
fn tables_are_shown_by_their_contents() {
    let mut terminal = Terminal::plain();
    assert_eq!(
        terminal.enter(r#"{ 1, "a\n\27\255", z = {}, [2.5] = true, ["end"] = 0 }, "raw""#),
        "{ 1, \"a\\n\\x1B\\xFF\", [2.5] = true, [\"end\"] = 0, z = {} }\traw"
    );
    terminal.enter("loop = { name = 'loop' } loop.next = { loop }");
    assert_eq!(terminal.enter("loop"), "{ name = \"loop\", next = { <cycle> } }");
    assert_eq!(terminal.enter("{ setmetatable({}, { __tostring = function() return 'shown' end }) }"), "{ shown }");
    assert!(
        terminal
            .enter("setmetatable({}, { __tostring = function() error 'no' end })")
            .starts_with("<error in __tostring: ")
    );

    terminal.enter("long, deep = { tail = 1 }, {} for i = 1, 1e5 do long[i], deep = i, { deep, deep } end");
    let shown = terminal.enter("long");
    assert!(shown.starts_with("{\n  1, 2, 3,") && shown.ends_with("99,\n  tail = 1,\n  ... 99901 more,\n}"), "{shown}");
    let shown = terminal.enter("deep");
    assert!(shown.contains("{...}") && shown.len() < 2000, "{shown}");

    terminal.enter("print = function(value) io.write(type(value), '\\n') end");
    assert_eq!(terminal.enter("long"), "table");
}

#[test]
fn colours_are_left_out_on_request() {
    assert_eq!(Terminal::start(&[], &[]).enter("{ 1, 'a' }"), "{ \x1b[33m1\x1b[0m, \x1b[32m\"a\"\x1b[0m }");
    assert_eq!(Terminal::plain().enter("{ 1, 'a' }"), "{ 1, \"a\" }");
}

#[test]
fn an_underscore_is_the_last_result_until_the_program_sets_it() {
    let mut terminal = Terminal::plain();
    terminal.enter("6 * 7, 0");
    terminal.enter("x = 1");
    assert_eq!([terminal.enter("_ + 1"), terminal.enter("_ + 1")], ["43", "44"]);
    terminal.enter("_ = 'mine'");
    terminal.enter("5");
    assert_eq!(terminal.enter("_"), "mine");
}

#[test]
fn history_is_kept_between_runs_for_its_owner_alone() {
    let home: PathBuf = Path::new(env!("CARGO_TARGET_TMPDIR")).join("repl-home");
    std::fs::remove_dir_all(&home).ok();
    let (variables, file) =
        ([("NO_COLOR", "1"), ("HOME", home.to_str().unwrap())], home.join(".local/state/gibbous/history"));
    let mode = |path: &Path| path.metadata().unwrap().permissions().mode() & 0o777;
    let mut first = Terminal::start(&[], &variables);
    first.enter("'re' .. 'called'");
    first.enter(" 'unrecorded'");
    drop(first);
    assert_eq!([mode(&file), mode(file.parent().unwrap())], [0o600, 0o700]);
    std::fs::set_permissions(&file, PermissionsExt::from_mode(0o644)).unwrap();
    assert_eq!(Terminal::start(&[], &variables).enter("\x1b[A"), "recalled");
    assert_eq!(mode(&file), 0o600);

    std::fs::write(&file, "my notes\n\n").unwrap();
    Terminal::start(&[], &variables).enter("1");
    assert_eq!(std::fs::read(&file).unwrap(), b"my notes\n\n");
}

#[test]
fn an_empty_name_keeps_the_history_off_the_disk() {
    let home = tempfile::tempdir().unwrap();
    let variables = [("NO_COLOR", "1"), ("HOME", home.path().to_str().unwrap()), ("GIBBOUS_HISTORY", "")];
    assert_eq!(Terminal::start(&[], &variables).enter("1 + 1"), "2");
    assert_eq!(home.path().read_dir().unwrap().count(), 0);
}

//! Programs, hosts and chunks that were made with the release, commit a5bb87c, still work.
//!
//! Each `.txt` file in `tests/released` is a transcript. A line that starts with `$ ` is a command for `sh`, which must
//! succeed and print the lines below it. But for the upgrade steps, those lines are what the released command printed,
//! so they change only with an entry in CHANGELOG.md. Set `GIBBOUS_RELEASED` to that command to check them on it too.

mod common;

use common::{C_COMPILER, GIBBOUS};
use std::ffi::OsStr;
use std::path::Path;
use std::process::{Command, Stdio};

/// Runs the commands in order, in a copy of the folder.
fn replay(name: &str, gibbous: impl AsRef<OsStr>) {
    let (root, scratch) = (Path::new(env!("CARGO_MANIFEST_DIR")).join("../.."), tempfile::tempdir().unwrap());
    let folder = scratch.path().join("released");
    assert!(Command::new("cp").arg("-R").arg(root.join("tests/released")).arg(&folder).status().unwrap().success());
    std::os::unix::fs::symlink(gibbous.as_ref(), scratch.path().join("gibbous")).unwrap();
    let path = format!("{}:{}", scratch.path().display(), std::env::var("PATH").unwrap());

    let transcript = std::fs::read_to_string(folder.join(name)).unwrap();
    let lines = transcript.lines().filter(|line| !line.is_empty() && !line.starts_with('#')).collect::<Vec<_>>();
    assert!(!lines.is_empty());
    for step in lines.chunk_by(|_, next| !next.starts_with("$ ")) {
        let (line, expected) = (step[0].strip_prefix("$ ").unwrap(), &step[1..]);
        let mut shell = Command::new("sh");
        shell.arg("-c").arg(format!("exec 2>&1; {line}")).current_dir(&folder).stdin(Stdio::null());
        shell.env_clear().env("PATH", &path).env("CC", C_COMPILER).env("HEADERS", root.join("include"));
        let output = shell.envs(std::env::var_os("LOCPATH").map(|locales| ("LOCPATH", locales))).output().unwrap();
        let printed = String::from_utf8_lossy(&output.stdout);
        assert_eq!(Vec::from_iter(printed.lines()), expected, "{name}: {line}");
        assert!(output.status.success(), "{name}: {line}: {}", output.status);
    }
}

fn still_holds(name: &str) {
    replay(name, GIBBOUS);
    if let Some(released) = std::env::var_os("GIBBOUS_RELEASED") {
        replay(name, std::path::absolute(released).unwrap());
    }
}

#[test]
fn its_chunks_load_whole() {
    still_holds("chunks.txt");
}

#[test]
fn its_programs_and_command_lines_run() {
    still_holds("command.txt");
}

#[test]
fn its_c_modules_and_hosts_run() {
    still_holds("c.txt");
}

#[test]
fn the_upgrade_steps_work() {
    replay("upgraded.txt", GIBBOUS);
}

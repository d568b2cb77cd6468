//! Runs every `tests/lua/<topic>/<property>.lua` in every execution mode, from its own folder. A script passes if it
//! exits normally and prints what its `.out` file holds, if it has one. Those files are PUC Lua 5.4.8's output; set
//! `GIBBOUS_PUC_LUA` to that interpreter to check them against it too.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).expect("the folder can be listed").map(|entry| entry.expect("the entry can be read").path())
}

fn scripts() -> Vec<PathBuf> {
    let topics = entries(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/lua")).filter(|path| path.is_dir());
    let files = topics.flat_map(|topic| entries(&topic));
    let mut scripts: Vec<_> = files.filter(|file| file.extension() == Some(OsStr::new("lua"))).collect();
    scripts.sort();
    scripts
}

fn run(interpreter: &OsStr, options: &[&str], script: &Path) -> Output {
    let mut command = Command::new(interpreter);
    command.args(options).arg(script.file_name().unwrap()).current_dir(script.parent().unwrap()).stdin(Stdio::null());
    command.env("LUA_PATH_5_4", "../?.lua;./?.lua").env("LUA_INIT_5_4", "").env_remove("GIBBOUS_OPTIONS");
    command.output().expect("the interpreter starts")
}

/// What went wrong, if anything.
fn failure(interpreter: &OsStr, options: &[&str], script: &Path) -> Option<String> {
    let output = run(interpreter, options, script);
    if !output.status.success() {
        return Some(format!("{}\n{}", output.status, String::from_utf8_lossy(&output.stderr)));
    }
    let expected = fs::read(script.with_extension("out")).ok().filter(|expected| *expected != output.stdout)?;
    let lines = |text: &[u8]| text.split(|&byte| byte == b'\n').map(|line| line.escape_ascii().to_string()).collect();
    let (expected, actual): (Vec<_>, Vec<_>) = (lines(&expected), lines(&output.stdout));
    let index = expected.iter().zip(&actual).take_while(|(expected, actual)| expected == actual).count();
    Some(format!("line {}: expected {:?}, got {:?}", index + 1, expected.get(index), actual.get(index)))
}

fn check(interpreter: impl AsRef<OsStr>, options: &[&str]) {
    let mut scripts = scripts();
    // PUC Lua has no FFI.
    scripts.retain(|script| interpreter.as_ref() == GIBBOUS || !script.parent().unwrap().ends_with("ffi"));
    assert!(!scripts.is_empty());
    let describe =
        |script: &PathBuf| Some(format!("{}: {}", script.display(), failure(interpreter.as_ref(), options, script)?));
    let failures: Vec<_> = scripts.iter().filter_map(describe).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

const GIBBOUS: &str = env!("CARGO_BIN_EXE_gibbous");

#[test]
fn interpreted() {
    check(GIBBOUS, &["--jit=off"]);
    if let Some(reference) = std::env::var_os("GIBBOUS_PUC_LUA") {
        check(reference, &[]);
    }
}

#[test]
fn compiled_when_hot() {
    check(GIBBOUS, &["--jit=on"]);
}

#[test]
fn compiled_eagerly() {
    check(GIBBOUS, &["--jit=eager"]);
}

#[test]
fn failed_allocations_are_errors_and_never_crashes() {
    for script in scripts() {
        let failure = failure(GIBBOUS.as_ref(), &["--jit=eager", "--stress=alloc"], &script).unwrap_or_default();
        assert!(!failure.starts_with("signal") && !failure.contains("panicked"), "{}: {failure}", script.display());
    }
}

#[test]
fn compiled_eagerly_under_stress() {
    check(GIBBOUS, &["--jit=eager", "--stress=deopt,gc"]);
}

#[test]
#[cfg(feature = "jit")]
fn the_scripts_reach_every_operation_and_take_every_kind_of_exit() {
    use gibbous_vm::deopt::Reason;
    use std::collections::BTreeSet;

    let mut unreached: BTreeSet<&str> = gibbous_jit::OPERATIONS.iter().chain(Reason::COUNTERS).copied().collect();
    // The IR shows the first three only as operands, and code never leaves by the exit that describes a call.
    unreached.retain(|name| !["Constant", "Phi", "Removed", "exits_Call"].contains(name));
    for script in scripts() {
        let output = run(GIBBOUS.as_ref(), &["--jit=eager", "--dump=ir", "--stats"], &script);
        for line in String::from_utf8_lossy(&output.stderr).lines() {
            if let Some(instruction) = line.strip_prefix("    ") {
                let operation = instruction.split_once(" = ").map_or(instruction, |(_, operation)| operation);
                unreached.remove(operation.split(['(', ' ']).next().unwrap());
            } else if let Ok(figures) = line.parse::<serde_json::Value>() {
                unreached.retain(|&name| figures[name].as_u64().is_none_or(|count| count == 0));
            }
        }
    }
    assert!(unreached.is_empty(), "no script reaches {unreached:?}");
}

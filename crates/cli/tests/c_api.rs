//! Compiles `tests/c` against our headers into a module, and runs its tests in every execution mode. They expect what
//! PUC Lua 5.4.8 does; set `GIBBOUS_PUC_LUA` to that interpreter to run the same binary on it too.

#![cfg(target_arch = "x86_64")]

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::LazyLock;

const GIBBOUS: &str = env!("CARGO_BIN_EXE_gibbous");

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

static MODULE: LazyLock<PathBuf> = LazyLock::new(|| {
    let module = Path::new(env!("CARGO_TARGET_TMPDIR")).join("api.so");
    let files = root().join("tests/c").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let mut compile = Command::new("cc");
    compile.args(["-shared", "-fPIC", "-g", "-O1", "-Wall", "-Wextra", "-Werror", "-I"]).arg(root().join("include"));
    succeed(compile.args(files.filter(|file| file.extension() == Some(OsStr::new("c")))).arg("-o").arg(&module));
    module
});

fn succeed(command: &mut Command) -> Output {
    let output = command.output().expect("the program starts");
    let [printed, errors] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    assert!(output.status.success(), "{command:?}: {}\n{printed}{errors}", output.status);
    output
}

/// The options come from the environment, so that they also reach the states that the tests make.
fn run(interpreter: impl AsRef<OsStr>, options: &str, tests: &[&str]) -> Output {
    let mut command = Command::new(interpreter);
    command.arg(root().join("tests/c/run.lua")).args(tests).env("LUA_CPATH_5_4", MODULE.with_file_name("?.so"));
    succeed(command.env("GIBBOUS_OPTIONS", options).env("LUA_INIT_5_4", ""))
}

#[test]
fn interpreted() {
    run(GIBBOUS, "--jit=off", &[]);
    if let Some(reference) = std::env::var_os("GIBBOUS_PUC_LUA") {
        run(reference, "", &[]);
    }
}

#[test]
fn compiled_when_hot() {
    run(GIBBOUS, "--jit=on", &[]);
}

#[test]
fn compiled_eagerly() {
    run(GIBBOUS, "--jit=eager", &[]);
}

#[test]
fn compiled_eagerly_under_stress() {
    run(GIBBOUS, "--jit=eager --stress=deopt,gc", &[]);
}

#[test]
fn statistics_count_native_calls() {
    let output = run(GIBBOUS, "--stats", &["closures_keep_their_upvalues"]);
    let statistics: serde_json::Value = serde_json::from_slice(&output.stderr).unwrap();
    let calls = statistics["native_calls"].as_object().unwrap();
    assert_eq!(calls["luaopen_api"], 1);
    let is_counter = |name: &str| name.starts_with("api.so+0x") && name.ends_with(" (next)");
    assert_eq!(calls.iter().find(|(name, _)| is_counter(name)).unwrap().1, 2001);
}

fn api_symbols(file: impl AsRef<OsStr>, selection: &str) -> BTreeSet<String> {
    let listing = String::from_utf8(succeed(Command::new("nm").args(["-D", selection]).arg(file)).stdout).unwrap();
    let names = listing.lines().filter_map(|line| line.split(' ').next_back());
    names.filter(|name| name.starts_with("lua") || name.starts_with("gibbous_")).map(String::from).collect()
}

#[test]
fn the_module_uses_everything_that_is_exported() {
    assert_eq!(api_symbols(GIBBOUS, "--defined-only"), api_symbols(&*MODULE, "--undefined-only"));
}

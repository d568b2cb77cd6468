//! What the command shows and withholds of the FFI. Its behaviour is tested by the scripts in `tests/lua/ffi`.

mod common;

use common::GIBBOUS;
use std::process::{Command, Output};

fn run(arguments: &[&str]) -> Output {
    let mut command = Command::new(GIBBOUS);
    command.args(arguments).current_dir(env!("CARGO_TARGET_TMPDIR")).env("LUA_PATH_5_4", "./?.lua");
    command.env("LUA_CPATH_5_4", "").env_remove("GIBBOUS_OPTIONS").output().unwrap()
}

#[test]
fn statistics_count_calls_by_symbol() {
    let script = "local ffi = require 'ffi' ffi.cdef 'int abs(int);' for i = 1, 10000 do ffi.C.abs(i) end";
    for mode in ["--jit=off", "--jit=on"] {
        let statistics: serde_json::Value =
            serde_json::from_slice(&run(&[mode, "--stats", "-e", script]).stderr).unwrap();
        assert_eq!(statistics["native_calls"]["abs"], 10000);
    }
}

#[test]
fn the_sandbox_has_no_ffi() {
    assert_eq!(run(&["--sandbox", "-e", "print((pcall(require, 'ffi')))"]).stdout, b"false\n");
}

#[test]
fn a_file_hides_a_builtin_module_from_all_but_itself() {
    let file = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("bit.lua");
    std::fs::write(file, "print(require('bit').bnot(0)) return 'own'").unwrap();
    assert_eq!(run(&["bit.lua"]).stdout, b"-1\n");
    assert_eq!(run(&["-e", "print((require 'bit'))"]).stdout, b"-1\nown\n");
}

//! The FFI is there only if the host asks for it, and stays within the host's limits.

use crate::{fails, in_every_mode};
use gibbous::{Error, Lua};
use std::time::Duration;

fn allow(lua: &Lua) {
    // SAFETY: the scripts below are sound.
    unsafe { lua.allow_ffi() }.unwrap();
}

#[test]
fn it_is_opt_in() {
    in_every_mode(|lua| {
        fails(lua, "require 'ffi'", "module 'ffi' not found");
        allow(lua);
        let script = "local ffi = require 'ffi' ffi.cdef 'long labs(long);' return ffi.C.labs(-7)";
        assert_eq!(lua.load(script).eval::<i64>().unwrap(), 7);
    });
}

#[test]
fn a_sandbox_never_has_it() {
    let lua = Lua::with_options("--sandbox").unwrap();
    allow(&lua);
    fails(&lua, "require 'ffi'", "module 'ffi' not found");
    assert_eq!(lua.load("return require('bit').bnot(0)").eval::<i64>().unwrap(), -1);
}

#[test]
fn data_types_and_callbacks_count_against_the_memory_limit() {
    for step in [
        "kept[i] = ffi.new('char[?]', 1000)",
        "ffi.new('char[?]', 1 << 40)",
        "ffi.typeof('struct { int x; }')",
        "ffi.sizeof('char[' .. i .. ']')",
        "ffi.cdef('int f' .. i .. '(void);')",
        "ffi.cdef(('struct { int x; };'):rep(50000))",
        "ffi.cast('void (*)(void)', print)",
    ] {
        let lua = Lua::with_options("--max-memory=4M").unwrap();
        allow(&lua);
        let outcome =
            lua.load(&format!("local ffi, kept = require 'ffi', {{}} for i = 1, 200000 do {step} end")).exec();
        assert!(outcome.is_err_and(|error| error.to_string().contains("memory")), "{step}");
    }
}

#[test]
fn the_time_limit_stops_a_callback() {
    in_every_mode(|lua| {
        allow(lua);
        lua.set_time_limit(Some(Duration::from_millis(30)));
        let outcome = lua.load("pcall(require('ffi').cast('void (*)(void)', function() while true do end end))").exec();
        assert!(matches!(outcome, Err(Error::TimeLimit { .. })), "{outcome:?}");
    });
}

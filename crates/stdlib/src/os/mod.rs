//! The `os` library: processes, files by name, the environment and the locale.

#![allow(unsafe_code)]

mod lenient_time;
mod time;

use crate::declare::{by_edition, compact_library, effectful, install, pure};
use crate::outcome::{give_exit_status, give_outcome};
use gibbous_bytecode::dialect::Wording;
use gibbous_vm::api::locale;
use gibbous_vm::api::stdio::{self, c_string};
use gibbous_vm::api::{Call, Val};
use gibbous_vm::{Builtin, Result};
use std::cell::Cell;
use std::ffi::{CStr, OsStr};
use std::os::unix::ffi::OsStrExt;

static FUNCTIONS: &[Builtin] = &[
    pure("clock", time::clock),
    effectful("execute", execute),
    effectful("exit", exit),
    pure("getenv", getenv),
    effectful("remove", remove),
    effectful("rename", rename),
    effectful("setlocale", setlocale),
    effectful("tmpname", tmpname),
];

pub fn open(call: &mut Call) -> Result<usize> {
    let own = by_edition(call, time::FUNCTIONS, lenient_time::FUNCTIONS);
    let os = compact_library(call, FUNCTIONS, own.len())?;
    install(call, os, own)?;
    call.give(os)
}

fn execute(call: &mut Call) -> Result<usize> {
    let command = call.opt_text(1)?.map(|text| call.hold(c_string(text)));
    call.keep_descriptors_free()?;
    // SAFETY: the command is a C string, or null to ask whether there is a shell.
    let status = unsafe { libc::system(command.as_deref().map_or(std::ptr::null(), CStr::as_ptr)) };
    if !call.dialect().library.tells_how_processes_end {
        return call.give(i64::from(status));
    }
    if command.is_none() { call.give(status != 0) } else { give_exit_status(call, stdio::checked(status)) }
}

#[derive(Default)]
struct ExitHook(Cell<Option<fn(&Call)>>);

/// Has `hook` called when a script is about to end the process with `os.exit`.
pub fn set_exit_hook(call: &Call, hook: fn(&Call)) {
    call.extension::<ExitHook>().0.set(Some(hook));
}

fn exit(call: &mut Call) -> Result<usize> {
    let code = match call.arg(1).as_boolean() {
        Some(success) => i32::from(!success),
        None => call.opt_integer(1, 0)? as i32,
    };
    let (close, hook) = (call.arg(2).is_truthy(), call.extension::<ExitHook>().0.get());
    call.exit(code, close, hook.unwrap_or(|_| ()))
}

fn getenv(call: &mut Call) -> Result<usize> {
    match std::env::var_os(OsStr::from_bytes(call.check_text(1)?)) {
        Some(value) => call.give_bytes(value.as_bytes()),
        None => call.give(Val::NIL),
    }
}

fn remove(call: &mut Call) -> Result<usize> {
    let name = call.check_text(1)?;
    // SAFETY: the name is a C string.
    let outcome = stdio::checked(unsafe { libc::remove(c_string(name).as_ptr()) });
    give_outcome(call, outcome.map(drop), Some(name))
}

fn rename(call: &mut Call) -> Result<usize> {
    let (from, to) = (call.check_text(1)?, call.check_text(2)?);
    let blamed = (call.wording() == Wording::LuaJit).then_some(from);
    give_outcome(call, std::fs::rename(OsStr::from_bytes(from), OsStr::from_bytes(to)), blamed)
}

fn setlocale(call: &mut Call) -> Result<usize> {
    let categories = [
        ("all", libc::LC_ALL),
        ("collate", libc::LC_COLLATE),
        ("ctype", libc::LC_CTYPE),
        ("monetary", libc::LC_MONETARY),
        ("numeric", libc::LC_NUMERIC),
        ("time", libc::LC_TIME),
    ];
    let locale = call.opt_text(1)?.map(|text| call.hold(c_string(text)));
    let category = call.check_option(2, Some("all"), &categories)?;
    if locale.is_some() {
        call.keep_descriptors_free()?;
    }
    let Some(name) = locale::set(category, locale.as_deref()) else { return call.give(Val::NIL) };
    call.give_bytes(&name)
}

fn tmpname(call: &mut Call) -> Result<usize> {
    let create = || {
        let mut name = *b"/tmp/lua_XXXXXX\0";
        // SAFETY: the template is a writable C string, and the descriptor is ours to close.
        unsafe { libc::close(stdio::checked(libc::mkstemp(name.as_mut_ptr().cast()))?) };
        Ok(name)
    };
    let name = call.opening(create)?.map_err(|_| call.error("unable to generate a unique filename"))?;
    call.give_bytes(stdio::until_zero(&name))
}

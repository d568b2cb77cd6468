//! LuaJIT's `jit` library.
//!
//! Programs turn LuaJIT's compiler off, flush it and tune it to get round its faults and its limits. None of that
//! applies to this optimizer, so those requests are checked and remembered, and what is compiled stays the same.

mod options;
mod profile;
mod tools;
mod util;

pub use profile::{dump_stack, sampling_interval};
pub use tools::tool;

use crate::declare::{compact_library, effectful, pure};
use gibbous_vm::api::{Call, LOADED_TABLE, Val};
use gibbous_vm::{Builtin, Result};
use std::cell::Cell;

static FUNCTIONS: &[Builtin] = &[
    pure("attach", |call| call.check_function(1).and_then(|_| call.opt_bytes(2)).map(|_| 0)),
    pure("flush", |call| if call.arg(1).as_number().is_some() { Ok(0) } else { request(call, None) }),
    pure("off", |call| request(call, Some(false))),
    pure("on", |call| request(call, Some(true))),
    effectful("prngstate", prngstate),
    pure("security", security),
    pure("status", status),
];

/// They look inside functions, or take a signal from the process, so a sandbox has neither.
static PRELOADED: &[Builtin] = &[effectful("jit.profile", profile::open), effectful("jit.util", util::open)];

/// The last part is the time of the commit whose behaviour this dialect has.
pub const VERSION: &str = "LuaJIT 2.1.1776221388";
const VERSION_NUMBER: i64 = 20199;
const ARCHITECTURE: &str = if cfg!(target_arch = "aarch64") { "arm64" } else { "x64" };

/// What the program has asked for.
#[derive(Default)]
struct Requests {
    is_on: Cell<Option<bool>>,
    random_state: Cell<[u32; 8]>,
}

pub fn open(call: &mut Call) -> Result<usize> {
    let (jit, options) = (compact_library(call, FUNCTIONS, 5)?, compact_library(call, options::FUNCTIONS, 0)?);
    for (field, text) in [("version", VERSION), ("os", "Linux"), ("arch", ARCHITECTURE)] {
        call.raw_set_field(jit, field, call.new_string(text)?)?;
    }
    call.raw_set_field(jit, "version_num", VERSION_NUMBER)?;
    call.raw_set_field(jit, "opt", options)?;
    call.raw_set_field(call.registry_table(LOADED_TABLE)?, "jit.opt", options)?;
    if !call.is_sandboxed() {
        crate::package::preload(call, PRELOADED)?;
        crate::package::preload(call, crate::thread::LOADERS)?;
    }
    call.give(jit)
}

/// Sets what `jit.status` says, as `jit.on()` and `jit.off()` do.
pub fn set_jit_status(call: &Call, is_on: bool) {
    call.extension::<Requests>().is_on.set(Some(is_on));
}

/// The subject is the whole state, a Lua function, or `true` for the caller.
fn request(call: &Call, is_on: Option<bool>) -> Result<usize> {
    let subject = match call.arg(1) {
        subject if subject.is_nil() => {
            is_on.into_iter().for_each(|is_on| set_jit_status(call, is_on));
            return Ok(0);
        }
        subject if subject.as_boolean() == Some(true) => call.frame(call.thread(), 1).map(|frame| frame.function()),
        subject => Some(subject),
    };
    subject.and_then(|subject| subject.prototype()).map(|_| 0).ok_or_else(|| call.type_error(1, "function"))
}

fn status(call: &mut Call) -> Result<usize> {
    let top = call.top();
    call.push(call.extension::<Requests>().is_on.get().unwrap_or(call.may_optimize()))?;
    options::enabled(call).try_for_each(|name| call.push_bytes(name))?;
    Ok(call.top() - top)
}

/// Hashes are seeded by the system, and no page of code is both writable and executable. That is level 1 of each.
fn security(call: &mut Call) -> Result<usize> {
    call.give(call.check_option(1, None, &[("prng", 1), ("strhash", 1), ("strid", 1), ("mcode", 1)])?)
}

/// OpenResty's way to seed the choices of LuaJIT's compiler. Gives the previous state, as eight integers.
fn prngstate(call: &mut Call) -> Result<usize> {
    let (state, previous) = (&call.extension::<Requests>().random_state, call.new_table(8, 0)?);
    for (index, word) in (1..).zip(state.get()) {
        call.raw_set_integer(previous, index, i64::from(word as i32))?;
    }
    if !call.arg(1).is_nil() {
        let refuse = || call.argument_error(1, "PRNG state must be an array with up to 8 integers or an integer");
        let word = |value: Val| {
            value.as_number().and_then(|number| u32::try_from(number.to_integer()?).ok()).ok_or_else(refuse)
        };
        let mut words = [0; 8];
        if call.arg(1).as_number().is_some() {
            words[0] = word(call.arg(1))?;
        } else {
            let list = call.check_table(1)?;
            let given = words.get_mut(..call.raw_length(list) as usize).ok_or_else(refuse)?;
            for (index, place) in (1..).zip(given) {
                *place = word(call.raw_get_integer(list, index))?;
            }
        }
        state.set(words);
    }
    call.give(previous)
}

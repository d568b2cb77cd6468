//! What the module `gibbous` has outside the sandbox. Each function gives true, or nil and a message.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use gibbous_vm::api::{Call, Val};
use gibbous_vm::{Builtin, Result};

use crate::Outcome;
use crate::on_demand::{self, Measure};

pub static FUNCTIONS: &[Builtin] = &[
    Builtin::new("start_profile", start_profile),
    Builtin::new("stop_profile", |call| give(call, on_demand::stop_profile(call))),
    Builtin::new("write_profile", |call| write(call, on_demand::write_profile)),
    Builtin::new("write_heap_snapshot", |call| write(call, on_demand::write_heap_snapshot)),
];

fn give(call: &Call, outcome: Outcome) -> Result<usize> {
    let Err(message) = outcome else { return call.give(true) };
    call.push(Val::NIL)?;
    call.push_bytes(message).map(|()| 2)
}

fn start_profile(call: &mut Call) -> Result<usize> {
    let measure = match call.opt_text(1)? {
        None | Some(b"time") => Measure::Time,
        Some(b"memory") => Measure::Memory,
        Some(other) => return Err(call.argument_error_at(1, &[b"invalid option '", other, b"'"])),
    };
    give(call, on_demand::start_profile(call, measure))
}

fn write(call: &Call, action: fn(&Call, &Path) -> Outcome) -> Result<usize> {
    let path = PathBuf::from(OsStr::from_bytes(call.check_text(1)?));
    give(call, action(call, &path))
}

//! Finding C modules. Opening them takes the C API, which this crate does not know: the state is given a loader.

use super::{find_file, loading_error};
use crate::outcome::give_nil_and_message;
use gibbous_vm::Result;
use gibbous_vm::api::{Call, locale};
use std::cell::Cell;

/// Opens the library at `path` and pushes its function `symbol`; for the symbol `*`, only links the library globally
/// and pushes true. When it fails it pushes a message instead.
pub type NativeLoader = fn(call: &mut Call, path: &[u8], symbol: &[u8]) -> Result<Option<LoadFailure>>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LoadFailure {
    /// The state has no loader.
    Absent,
    Library,
    Symbol,
}

#[derive(Default)]
struct Loader(Cell<Option<NativeLoader>>);

pub fn set_native_loader(call: &Call, loader: NativeLoader) {
    call.extension::<Loader>().0.set(Some(loader));
}

fn load(call: &mut Call, path: &[u8], symbol: &[u8]) -> Result<Option<LoadFailure>> {
    if let Some(loader) = call.extension::<Loader>().0.get() {
        call.keep_descriptors_free()?;
        locale::expect_changes();
        return loader(call, path, symbol);
    }
    call.push_bytes("dynamic libraries not enabled; check your Lua installation")?;
    Ok(Some(LoadFailure::Absent))
}

pub fn loadlib(call: &mut Call) -> Result<usize> {
    let (path, symbol) = (call.copy(call.check_text(1)?)?, call.copy(call.check_text(2)?)?);
    let Some(failure) = load(call, &path, &symbol)? else { return Ok(1) };
    give_nil_and_message(call)?;
    call.push_bytes(match failure {
        LoadFailure::Absent => "absent",
        LoadFailure::Library => "open",
        LoadFailure::Symbol => "init",
    })?;
    Ok(3)
}

/// Pushes a module's opening function. A name with a hyphen is tried by what precedes it, then by what follows.
fn load_opener(call: &mut Call, file: &[u8], module: &[u8]) -> Result<Option<LoadFailure>> {
    let mut name = call.copy(module)?;
    name.bytes_mut().iter_mut().filter(|byte| **byte == b'.').for_each(|dot| *dot = b'_');
    let mut failure = None;
    for part in name.splitn(2, |&byte| byte == b'-') {
        let mut symbol = call.copy(b"luaopen_")?;
        symbol.extend(call, part)?;
        failure = load(call, file, &symbol)?;
        if failure != Some(LoadFailure::Symbol) {
            break;
        }
    }
    Ok(failure)
}

pub fn search_library(call: &mut Call) -> Result<usize> {
    let name = call.copy(call.check_text(1)?)?;
    let Some(file) = find_file(call, &name, "cpath")? else { return Ok(1) };
    match load_opener(call, &file, &name)? {
        None => call.push_bytes(&*file).map(|()| 2),
        Some(_) => Err(loading_error(call, &name, &file)),
    }
}

/// Looks for `a.b.c` in the library of `a`.
pub fn search_root_library(call: &mut Call) -> Result<usize> {
    let name = call.copy(call.check_text(1)?)?;
    let Some(dot) = memchr::memchr(b'.', &name) else { return Ok(0) };
    let Some(file) = find_file(call, &name[..dot], "cpath")? else { return Ok(1) };
    match load_opener(call, &file, &name)? {
        None => call.push_bytes(&*file).map(|()| 2),
        Some(LoadFailure::Symbol) => {
            call.give(call.joined(&[b"no module '", &name[..], b"' in file '", &file, b"'"])?)
        }
        Some(_) => Err(loading_error(call, &name, &file)),
    }
}

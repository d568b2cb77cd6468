//! Finding C modules. Opening them takes the C API, which this crate does not know: the state is given a loader.

use super::{find_file, loading_error};
use crate::outcome::give_nil_and_message;
use gibbous_vm::Result;
use gibbous_vm::api::{Buffer, Call, Loaded, locale};
use std::cell::Cell;

/// Opens the library at `path` and pushes its function `symbol`; for the symbol `*`, only links the library globally
/// and pushes true. When it fails it pushes a message instead.
pub type NativeLoader = fn(call: &mut Call, path: &[u8], symbol: &[u8]) -> Result<Option<LoadFailure>>;

/// Gives the bytes of `symbol`, in the library that has been opened as `path`, or else in the program.
pub type DataFinder = for<'a> fn(call: &'a Call, path: Option<&[u8]>, symbol: &[u8]) -> Option<&'a [u8]>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LoadFailure {
    /// The state has no loader.
    Absent,
    Library,
    Symbol,
}

#[derive(Default)]
struct Loader(Cell<Option<(NativeLoader, DataFinder)>>);

pub fn set_native_loader(call: &Call, loader: NativeLoader, finder: DataFinder) {
    call.extension::<Loader>().0.set(Some((loader, finder)));
}

fn load(call: &mut Call, path: &[u8], symbol: &[u8]) -> Result<Option<LoadFailure>> {
    if let Some((loader, _)) = call.extension::<Loader>().0.get() {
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

fn symbol_of(call: &Call, prefix: &[u8], module: &[u8]) -> Result<Buffer> {
    let mut symbol = call.copy(prefix)?;
    symbol.extend(call, module)?;
    symbol.bytes_mut().iter_mut().filter(|byte| **byte == b'.').for_each(|dot| *dot = b'_');
    Ok(symbol)
}

/// A name such as `a-b` has the parts `a` and `b`.
fn parts_of(module: &[u8]) -> impl Iterator<Item = &[u8]> {
    module.splitn(2, |&byte| byte == b'-')
}

/// Loads the bytecode that `luajit -b` has made into a symbol of a library or the program, if there is one for the module.
pub fn load_embedded(call: &Call, file: Option<&[u8]>, module: &[u8]) -> Result<Option<Loaded>> {
    let symbol = symbol_of(call, b"luaJIT_BC_", parts_of(module).last().unwrap_or(module))?;
    let chunk = call.extension::<Loader>().0.get().and_then(|(_, find)| find(call, file, &symbol));
    chunk.map(|chunk| call.load(chunk, module, b"bt")).transpose()
}

/// Pushes a module's opening function.
pub fn load_opener(call: &mut Call, file: &[u8], module: &[u8]) -> Result<Option<LoadFailure>> {
    let skipped = if call.dialect().modules.opens_by_last_part { parts_of(module).count() - 1 } else { 0 };
    let mut failure = None;
    for part in parts_of(module).skip(skipped) {
        let symbol = symbol_of(call, b"luaopen_", part)?;
        failure = load(call, file, &symbol)?;
        if failure != Some(LoadFailure::Symbol) {
            return Ok(failure);
        }
    }
    if !call.dialect().modules.has_embedded_chunks {
        return Ok(failure);
    }
    Ok(match load_embedded(call, Some(file), module)? {
        None => failure,
        Some(Loaded::Function) => None,
        Some(_) => Some(LoadFailure::Library),
    })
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

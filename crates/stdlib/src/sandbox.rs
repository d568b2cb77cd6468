//! The sandbox: the libraries, less everything that reaches outside the state or around the language's rules. It lists
//! what stays, so that a function added to a library is left out until it is named here.

use gibbous_vm::Result;
use gibbous_vm::api::{Call, LOADED_TABLE, TableRef, Val};

const KEPT: [(&str, &[&str]); 2] = [
    ("os", &["clock", "date", "difftime", "time"]),
    ("package", &["config", "loaded", "loaders", "preload", "searchers"]),
];

fn keep_only<'a>(call: &'a Call, table: TableRef<'a>, is_kept: impl Fn(Val) -> bool) -> Result<()> {
    let unwanted: Vec<_> = call.entries(table).map(|(key, _)| key).filter(|&key| !is_kept(key)).collect();
    unwanted.into_iter().try_for_each(|key| call.raw_set(table, key, Val::NIL))
}

/// Removes what could break a host's memory safety: `debug` beyond `traceback`, and `os.setlocale`, which races with
/// other threads.
pub fn remove_unsafe_functions(call: &Call) -> Result<()> {
    let loaded = call.registry_table(LOADED_TABLE)?;
    if let Some(debug) = call.raw_get_field(loaded, "debug").as_table() {
        keep_only(call, debug, |key| key.as_bytes() == Some(b"traceback"))?;
    }
    call.raw_get_field(loaded, "os").as_table().map_or(Ok(()), |os| call.raw_set_field(os, "setlocale", Val::NIL))
}

/// Cuts down the libraries that are open, if the state's options ask for the sandbox.
pub fn apply_sandbox(call: &Call) -> Result<()> {
    if !call.is_sandboxed() {
        return Ok(());
    }
    remove_unsafe_functions(call)?;
    let loaded = call.registry_table(LOADED_TABLE)?;
    let library = |name| call.raw_get_field(loaded, name).as_table();
    for (name, kept) in KEPT {
        let is_kept = |key: Val| kept.iter().any(|name| key.as_bytes() == Some(name.as_bytes()));
        library(name).map_or(Ok(()), |library| keep_only(call, library, is_kept))?;
    }
    // The first searcher looks in `package.preload`; the others look for files.
    let list = call.dialect().modules.searchers_field;
    if let Some(searchers) = library("package").and_then(|package| call.raw_get_field(package, list).as_table()) {
        keep_only(call, searchers, |key| key.as_integer() == Some(1))?;
    }
    // The last three could read or replace the environment of a host's function, which in Lua 5.4 takes `debug`.
    let globals = ["dofile", "loadfile", "io", "getfenv", "setfenv", "module"].map(|name| ("_G", name));
    for (name, field) in globals.into_iter().chain([("string", "dump")]) {
        library(name).map_or(Ok(()), |library| call.raw_set_field(library, field, Val::NIL))?;
    }
    call.raw_set_field(loaded, "io", Val::NIL)
}

//! LuaJIT's `package` and `require`: loaders that give one result, and a mark on a module that is being loaded.

use super::{builtin, identity, module, native, new_package, path, push_setting, search_lua};
use crate::declare::effectful;
use gibbous_vm::api::{Call, LOADED_TABLE, Loaded, Val};
use gibbous_vm::{Builtin, Result};

/// These and `require` are closures over the `package` table.
static LOADERS: &[Builtin] = &[
    effectful("preload loader", search_preload),
    effectful("Lua loader", |call| first_result(call, search_lua)),
    effectful("C loader", |call| first_result(call, native::search_library)),
    effectful("C root loader", |call| first_result(call, native::search_root_library)),
];

static REQUIRE: Builtin = effectful("require", require);

pub fn open(call: &mut Call) -> Result<usize> {
    let lua_path = path::initial_as_luajit(call, "LUA_PATH", path::LUAJIT_PATH)?;
    let c_path = path::initial_as_luajit(call, "LUA_CPATH", path::LUAJIT_CPATH)?;
    let package = new_package(call, LOADERS, &lua_path, &c_path, 1)?;
    call.raw_set_field(package, module::SEEALL.name, &module::SEEALL)?;
    call.push(package)?;
    call.push(call.new_closure(&REQUIRE, &[package.into()])?)?;
    call.set_global(b"require")?;
    call.push(&module::MODULE)?;
    call.set_global(b"module")?;
    builtin::publish_builtin_modules(call).map(|()| 1)
}

/// What `package.loaded` has for a module from when it starts to load until it has a value. An error leaves it there.
fn loading_mark<'a>() -> Val<'a> {
    Val::light_userdata(std::ptr::without_provenance_mut(usize::from(b's')))
}

fn require(call: &mut Call) -> Result<usize> {
    const LOADED: usize = 2;
    let name = call.copy(call.check_text(1)?)?;
    call.truncate(1);
    call.push(call.raw_get_field(call.registry(), LOADED_TABLE))?;
    call.push_field(LOADED, &*name)?;
    if call.last().raw_equals(loading_mark()) {
        return Err(call.error_from(&[b"loop or previous error loading module '", &name, b"'"]));
    }
    if call.last().is_truthy() {
        return Ok(1);
    }
    push_loader(call, &name)?;
    call.push(loading_mark())?;
    call.store_field(LOADED, &*name)?;
    call.push_bytes(&*name)?;
    call.call(1, Some(1))?;
    if !call.last().is_nil() {
        call.store_field(LOADED, &*name)?;
    }
    call.push_field(LOADED, &*name)?;
    if call.last().raw_equals(loading_mark()) {
        call.push(true)?;
        call.push(true)?;
        call.store_field(LOADED, &*name)?;
    }
    Ok(1)
}

fn push_loader(call: &mut Call, name: &[u8]) -> Result<()> {
    match super::ask_searchers(call, name)? {
        None => Ok(()),
        Some(_) if name == identity::LOADER.name.as_bytes() => call.push(&identity::LOADER),
        Some(message) => Err(call.error(&*message)),
    }
}

fn search_preload(call: &mut Call) -> Result<usize> {
    let name = call.copy(call.check_text(1)?)?;
    push_setting(call, "preload")?;
    if call.last().as_table().is_none() {
        return Err(call.error("'package.preload' must be a table"));
    }
    call.push_field(call.top(), &*name)?;
    if call.last().is_nil() {
        if native::load_embedded(call, None, &name)? == Some(Loaded::Function) {
            return Ok(1);
        }
        if let Some(loader) = crate::jit::tool(call, &name) {
            return call.give(loader);
        }
        return call.give(call.joined(&[b"\n\tno field package.preload['", &name[..], b"']"])?);
    }
    Ok(1)
}

/// Runs a searcher, and drops the name of the file that it has found.
fn first_result(call: &mut Call, searcher: fn(&mut Call) -> Result<usize>) -> Result<usize> {
    let count = searcher(call)?;
    call.pop(count.saturating_sub(1));
    Ok(count.min(1))
}

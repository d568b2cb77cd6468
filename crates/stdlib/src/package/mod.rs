//! The `package` library and `require`.

mod builtin;
mod identity;
mod luajit;
mod module;
mod native;
mod path;

pub use builtin::{
    builtin_module, is_asked_by_itself, is_built_in, preload, publish_builtin_modules, set_builtin_modules,
};
pub use identity::set_tools;
pub use native::{LoadFailure, NativeLoader, load_opener, set_native_loader};
pub use path::ignore_environment;

use crate::declare::{by_edition, compact_library, effectful, pure};
use gibbous_bytecode::dialect::Modules;
use gibbous_vm::api::{Buffer, Call, LOADED_TABLE, Loaded, PRELOAD_TABLE, TableRef};
use gibbous_vm::{Builtin, Result, Throw};

static FUNCTIONS: &[Builtin] = &[effectful("loadlib", native::loadlib), pure("searchpath", path::searchpath)];

/// These and `require` are closures over the `package` table.
static SEARCHERS: &[Builtin] = &[
    effectful("preload searcher", search_preload),
    effectful("Lua searcher", search_lua),
    effectful("C searcher", native::search_library),
    effectful("C root searcher", native::search_root_library),
];

static REQUIRE: Builtin = effectful("require", require);

pub fn open(call: &mut Call) -> Result<usize> {
    by_edition::<fn(&mut Call) -> _>(call, open_with_searchers, luajit::open)(call)
}

fn open_with_searchers(call: &mut Call) -> Result<usize> {
    let paths =
        [path::initial(call, "LUA_PATH", path::DEFAULT_PATH), path::initial(call, "LUA_CPATH", path::DEFAULT_CPATH)];
    let package = new_package(call, SEARCHERS, &paths[0], &paths[1], 0)?;
    call.push(package)?;
    call.push(call.new_closure(&REQUIRE, &[package.into()])?)?;
    call.set_global(b"require")?;
    Ok(1)
}

/// A `package` table with the fields that every dialect has, and room for `others` more.
fn new_package<'a>(
    call: &'a Call,
    searchers: &'static [Builtin],
    path: &[u8],
    c_path: &[u8],
    others: usize,
) -> Result<TableRef<'a>> {
    let package = compact_library(call, FUNCTIONS, 6 + others)?;
    let list = call.new_table(searchers.len(), 0)?;
    for (index, searcher) in (1..).zip(searchers) {
        call.raw_set_integer(list, index, call.new_closure(searcher, &[package.into()])?)?;
    }
    call.raw_set_field(package, call.dialect().modules.searchers_field, list)?;
    call.raw_set_field(package, "path", call.new_string(path)?)?;
    call.raw_set_field(package, "cpath", call.new_string(c_path)?)?;
    call.raw_set_field(package, "config", call.new_string("/\n;\n?\n!\n-\n")?)?;
    call.raw_set_field(package, "loaded", call.registry_table(LOADED_TABLE)?)?;
    call.raw_set_field(package, "preload", call.registry_table(PRELOAD_TABLE)?)?;
    Ok(package)
}

/// Pushes a field of the `package` table.
fn push_setting(call: &mut Call, name: &str) -> Result<()> {
    call.push(call.upvalue(1))?;
    call.push_field(call.top(), name)?;
    call.set(call.top() - 1, call.last());
    call.pop(1);
    Ok(())
}

fn require(call: &mut Call) -> Result<usize> {
    const LOADED: usize = 2;
    let name = call.copy(call.check_text(1)?)?;
    call.truncate(1);
    call.push(call.raw_get_field(call.registry(), LOADED_TABLE))?;
    call.push_field(LOADED, &*name)?;
    if call.last().is_truthy() {
        return Ok(1);
    }
    push_loader(call, &name)?;
    let data = call.top();
    [data - 1, 1, data].into_iter().try_for_each(|position| call.push(call.arg(position)))?;
    call.call(2, Some(1))?;
    if !call.last().is_nil() {
        call.store_field(LOADED, &*name)?;
    }
    call.push_field(LOADED, &*name)?;
    if call.last().is_nil() {
        call.push(true)?;
        call.push(true)?;
        call.store_field(LOADED, &*name)?;
    }
    call.push(call.arg(data))?;
    Ok(2)
}

/// Asks each searcher in turn. Pushes the first loader that is offered, with its data if the dialect has that, or else
/// gives what they all said.
fn ask_searchers(call: &mut Call, name: &[u8]) -> Result<Option<Buffer>> {
    let Modules { searchers_field: setting, has_loader_data, searchers_start_lines, .. } = call.dialect().modules;
    let results = if has_loader_data { 2 } else { 1 };
    let separator: &[u8] = if searchers_start_lines { b"" } else { b"\n\t" };
    push_setting(call, setting)?;
    let (searchers, mut message) = (call.top(), call.buffer());
    [b"module '", name, b"' not found:"].iter().try_for_each(|piece| message.extend(call, piece))?;
    for index in 1.. {
        let list = call.arg(searchers).as_table();
        let list = list.ok_or_else(|| call.error(format!("'package.{setting}' must be a table")))?;
        call.push(call.raw_get_integer(list, index))?;
        if call.last().is_nil() {
            break;
        }
        call.push_bytes(name)?;
        call.call(1, Some(results))?;
        let answer = call.arg(searchers + 1);
        if answer.is_function() {
            return Ok(None);
        }
        if answer.is_string_or_number() {
            message.extend(call, separator)?;
            message.extend(call, call.check_text(searchers + 1)?)?;
        }
        call.truncate(searchers);
    }
    Ok(Some(message))
}

/// Pushes a module's loader and its data.
fn push_loader(call: &mut Call, name: &[u8]) -> Result<()> {
    let Some(message) = ask_searchers(call, name)? else {
        return if builtin::is_asked_by(call, call.last()) {
            builtin::push_loader(call, name).map(drop)
        } else {
            Ok(())
        };
    };
    if name == identity::LOADER.name.as_bytes() {
        return call.push(&identity::LOADER).and_then(|()| call.push_bytes(builtin::LOADER_DATA));
    }
    if builtin::push_loader(call, name)? { Ok(()) } else { Err(call.error(&*message)) }
}

fn search_preload(call: &mut Call) -> Result<usize> {
    let name = call.copy(call.check_text(1)?)?;
    call.push(call.raw_get_field(call.registry(), PRELOAD_TABLE))?;
    call.push_field(call.top(), &*name)?;
    if call.last().is_nil() {
        return call.give(call.joined(&[b"no field package.preload['", &name[..], b"']"])?);
    }
    call.push_bytes(":preload:")?;
    Ok(2)
}

/// Looks for a module along `package[setting]`. If it is not there, pushes the list of files tried.
fn find_file(call: &mut Call, name: &[u8], setting: &str) -> Result<Option<Buffer>> {
    push_setting(call, setting)?;
    if !call.last().is_string_or_number() {
        return Err(call.error(format!("'package.{setting}' must be a string")));
    }
    path::Search::new(call, name, call.check_text(call.top())?, b".", b"/")?.run(call)
}

/// The error for a module whose file was found, with the reason that is on top of the stack.
fn loading_error(call: &Call, name: &[u8], file: &[u8]) -> Throw {
    let reason = call.last().as_bytes().unwrap_or_default();
    call.error_from(&[b"error loading module '", name, b"' from file '", file, b"':\n\t", reason])
}

fn search_lua(call: &mut Call) -> Result<usize> {
    let name = call.copy(call.check_text(1)?)?;
    let Some(file) = find_file(call, &name, "path")? else { return Ok(1) };
    if call.load_file(Some(&file), b"bt")? != Loaded::Function {
        return Err(loading_error(call, &name, &file));
    }
    call.push_bytes(&*file)?;
    Ok(2)
}

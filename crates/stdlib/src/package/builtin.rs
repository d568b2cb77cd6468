//! Modules that come with Gibbous but not with Lua. `require` turns to them when no searcher has the name, so a program
//! that has a module of its own by that name keeps it. Lua 5.1 has them in `package.preload` instead.

use gibbous_vm::api::{Call, LOADED_TABLE, PRELOAD_TABLE, Val};
use gibbous_vm::{Builtin, Result};
use std::cell::Cell;

/// The second result of `require` for such a module.
pub const LOADER_DATA: &str = ":builtin:";

#[derive(Default)]
struct Modules(Cell<&'static [Builtin]>);

/// Each loader is named for its module.
pub fn set_builtin_modules(call: &Call, loaders: &'static [Builtin]) {
    call.extension::<Modules>().0.set(loaders);
}

/// Puts each loader in `package.preload`, under its name.
pub fn preload(call: &Call, loaders: &'static [Builtin]) -> Result<()> {
    crate::declare::install(call, call.registry_table(PRELOAD_TABLE)?, loaders)
}

/// Where LuaJIT would have them: `bit` as a global, and the others in `package.preload`. A host that sets the modules
/// once the libraries are open calls this again.
pub fn publish_builtin_modules(call: &mut Call) -> Result<()> {
    if !call.dialect().modules.preloads_extensions {
        return Ok(());
    }
    for loader in call.extension::<Modules>().0.get() {
        if loader.name != "bit" {
            preload(call, std::slice::from_ref(loader))?;
        } else if call.raw_get_field(call.registry_table(LOADED_TABLE)?, loader.name).is_nil() {
            crate::open(call, loader)?;
        }
    }
    Ok(())
}

/// The loader of the module of this name.
pub fn builtin_module(call: &Call, name: &[u8]) -> Option<&'static Builtin> {
    call.extension::<Modules>().0.get().iter().find(|loader| loader.name.as_bytes() == name)
}

/// Whether `require` has a module of this name without any file, besides those in `package.loaded` and `package.preload`.
pub fn is_built_in(call: &Call, name: &[u8]) -> bool {
    let is_tool = call.dialect().modules.has_jit && crate::jit::tool(call, name).is_some();
    is_tool || name == super::identity::LOADER.name.as_bytes() || builtin_module(call, name).is_some()
}

/// Whether a module that has the name of a built-in one is being required by its own file, which then means the built-in one.
pub fn is_asked_by_itself(call: &Call, name: &str) -> bool {
    let file = call.new_string(name.replace('.', "/") + ".lua");
    builtin_module(call, name.as_bytes()).is_some() && file.is_ok_and(|file| is_asked_by(call, file.into()))
}

/// Pushes the module's loader and its data, if there is such a module.
pub fn push_loader(call: &Call, name: &[u8]) -> Result<bool> {
    let loader = builtin_module(call, name);
    loader.map_or(Ok(false), |loader| call.push(loader).and_then(|()| call.push_bytes(LOADER_DATA)).map(|()| true))
}

/// Whether the file that a searcher has found is the very one that is requiring it. A `bit.lua` that requires `bit`
/// does not mean itself.
pub fn is_asked_by(call: &Call, file: Val) -> bool {
    let caller = call.frames(call.thread()).find(|frame| frame.function().prototype().is_some());
    let paths = [file.as_bytes(), caller.and_then(|caller| caller.function().source().strip_prefix(b"@"))];
    let [found, asking] = paths.map(|path| path.map(|path| path.strip_prefix(b"./").unwrap_or(path)));
    found.is_some() && found == asking
}

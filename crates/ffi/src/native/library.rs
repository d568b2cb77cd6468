//! Shared libraries, and the namespaces through which scripts reach their symbols.
//!
//! A namespace is a userdata whose `__index` is a plain table of the functions and constants found so far, so caches
//! and the optimizer take `library.name` for a constant as they do a method. That table's own `__index` binds new
//! names, and reads variables. A library stays open as long as the state, as C data may point into it.

use crate::context::Context;
use crate::data::Place;
use crate::types::{Declared, Kind, TypeId};
use foldhash::HashMap;
use gibbous_stdlib::declare::{effectful, pure};
use gibbous_sys::libraries::{self, Binding, Library};
use gibbous_vm::api::stdio::c_string;
use gibbous_vm::api::{Call, Val};
use gibbous_vm::{Builtin, Result};
use std::io::Read;

/// Closures of these have the library's handle as their upvalue.
static BIND: Builtin = pure("__index", bind);
static ASSIGN: Builtin = effectful("__newindex", assign);

#[derive(Default)]
pub struct Libraries {
    handles: Vec<Library>,
    /// The name by which each function was first bound.
    names: HashMap<usize, Box<str>>,
}

fn last_error() -> String {
    String::from_utf8_lossy(&libraries::last_error()).into()
}

impl Libraries {
    pub fn name_of(&self, address: usize) -> String {
        if let Some(name) = self.names.get(&address) {
            return name.to_string();
        }
        let symbol = libraries::module_at(address).and_then(|module| module.symbol);
        symbol.map_or_else(|| format!("{address:#x}"), |symbol| symbol.to_string_lossy().into())
    }

    fn open(&mut self, path: &[u8], is_global: bool) -> std::result::Result<Library, String> {
        // SAFETY: loading a library is the script's act of trust.
        let handle = unsafe { Library::open(&c_string(path), Binding::Lazy, is_global) }.ok_or_else(last_error)?;
        if self.handles.contains(&handle) {
            // SAFETY: the library was open already, and stays so.
            unsafe { handle.close() };
        } else {
            self.handles.push(handle);
        }
        Ok(handle)
    }
}

impl Drop for Libraries {
    fn drop(&mut self) {
        for &handle in self.handles.iter().rev() {
            // SAFETY: the handle is open, and the state that could call into the library is gone.
            unsafe { handle.close() };
        }
    }
}

/// `z` is `libz.so`, and a name with a slash is a path.
fn file_name(name: &[u8]) -> Vec<u8> {
    let is_path = name.contains(&b'/');
    let prefix = if is_path || name.starts_with(b"lib") { "" } else { "lib" };
    let suffix = if is_path || name.contains(&b'.') { "" } else { ".so" };
    [prefix.as_bytes(), name, suffix.as_bytes()].concat()
}

/// Some `.so` files, such as `libm.so`, are scripts for the static linker. Given the dynamic linker's complaint about
/// one, this finds the library that it names first.
fn library_behind_script(complaint: &str) -> Option<String> {
    let (path, mut script) = (complaint.split_once(": ").filter(|(path, _)| path.starts_with('/'))?.0, String::new());
    std::fs::File::open(path).ok()?.take(4096).read_to_string(&mut script).ok()?;
    let inputs = script.lines().find_map(|line| line.strip_prefix("GROUP").or(line.strip_prefix("INPUT")))?;
    inputs.split(['(', ')', ' ', ',']).find(|word| !word.is_empty()).map(String::from)
}

/// `ffi.load`.
pub fn load(call: &mut Call) -> Result<usize> {
    let (mut context, is_global) = (Context::new(call), call.arg(2).is_truthy());
    let libraries = &mut context.ffi.libraries;
    let handle = libraries.open(&file_name(call.check_text(1)?), is_global).or_else(|complaint| {
        library_behind_script(&complaint).map_or(Err(complaint), |path| libraries.open(path.as_bytes(), is_global))
    });
    call.give(namespace(call, handle.map_err(|complaint| call.error(complaint))?)?)
}

/// `ffi.C`.
pub fn default_namespace(call: &Call) -> Result<Val<'_>> {
    namespace(call, Library::GLOBAL)
}

fn namespace(call: &Call, handle: Library) -> Result<Val<'_>> {
    let (bound, binder, metatable) = (call.new_table(0, 0)?, call.new_table(0, 1)?, call.new_table(0, 3)?);
    let handle = [Val::light_userdata(handle.0)];
    call.raw_set_field(binder, "__index", call.new_closure(&BIND, &handle)?)?;
    call.set_metatable(bound.into(), Some(binder));
    call.raw_set_field(metatable, "__index", bound)?;
    call.raw_set_field(metatable, "__newindex", call.new_closure(&ASSIGN, &handle)?)?;
    call.raw_set_field(metatable, "__metatable", call.new_string("ffi")?)?;
    let namespace = call.new_userdata(0, 0)?.into();
    call.set_metatable(namespace, Some(metatable));
    Ok(namespace)
}

enum Symbol {
    Constant(i64),
    Object(TypeId, Place),
}

fn own_library(call: &Call) -> Library {
    Library(call.upvalue(1).address().cast_mut())
}

/// What the name in the second argument stands for in the running closure's library.
fn resolve(context: Context) -> Result<Symbol> {
    let call = context.call;
    let name = call.arg(2).as_bytes().ok_or_else(|| call.type_error(2, "string"))?;
    let (id, symbol) = match context.ffi.types.declared(name) {
        Some(&Declared::Constant(value, _)) => return Ok(Symbol::Constant(value)),
        Some(Declared::Symbol(id, symbol)) => (*id, symbol.as_deref().unwrap_or(name)),
        _ => return Err(call.error_from(&[b"missing declaration for symbol '", name, b"'"])),
    };
    // SAFETY: the handle is open or the global one.
    let address = unsafe { own_library(call).symbol(&c_string(symbol)) };
    if address.is_null() {
        if !context.facts().has_detailed_errors {
            return Err(call.error(last_error()));
        }
        return Err(call.error_from(&[b"cannot resolve symbol '", name, b"': ", last_error().as_bytes()]));
    }
    Ok(Symbol::Object(id, Place(address.cast())))
}

fn bind(call: &mut Call) -> Result<usize> {
    let mut context = Context::new(call);
    let value = match resolve(context)? {
        Symbol::Constant(value) => call.wide_integer(value),
        Symbol::Object(id, place) if context.ffi.types[id].kind == Kind::Function => {
            let name = String::from_utf8_lossy(call.check_bytes(2)?);
            context.ffi.libraries.names.entry(place.address() as usize).or_insert_with(|| name.into());
            // SAFETY: the handle is open or the global one.
            if !context.ffi.needs_frames && unsafe { own_library(call).uses_cxx() } {
                context.require_frames();
            }
            context.load(id, place)?
        }
        Symbol::Object(id, place) => return call.give(context.load(id, place)?),
    };
    call.raw_set(call.check_table(1)?, call.arg(2), value)?;
    call.give(value)
}

fn assign(call: &mut Call) -> Result<usize> {
    let context = Context::new(call);
    match resolve(context)? {
        Symbol::Object(id, place) if context.ffi.types[id].kind != Kind::Function => {
            crate::meta::write(context, id, place, None, call.arg(3)).map(|()| 0)
        }
        _ => Err(call.error("attempt to write to constant location")),
    }
}

//! Opening shared libraries for `require` and `package.loadlib`.

mod imports;

use crate::abis::{Abi, adopt};
use gibbous_bytecode::Dialect;
use gibbous_stdlib::LoadFailure;
use gibbous_sys::libraries::{Binding, Library, global_symbol, last_error};
use gibbous_vm::Result;
use gibbous_vm::api::stdio::c_string;
use gibbous_vm::api::{Call, Val};
use gibbous_vm::call::builtin::CFunction;
use gibbous_vm::value::Value;
use imports::Symbols;
use std::cell::RefCell;

/// The libraries that a state has opened, by path. They are closed with it, after its last finalizer has run.
#[derive(Default)]
struct Libraries(RefCell<Vec<(Vec<u8>, Library)>>);

impl Drop for Libraries {
    fn drop(&mut self) {
        for (_, handle) in self.0.get_mut().drain(..).rev() {
            // SAFETY: the handle is open, and the state that could call into the library is gone.
            unsafe { handle.close() };
        }
    }
}

impl Libraries {
    /// The error is a message.
    fn open(&self, dialect: Dialect, path: &[u8], is_global: bool) -> std::result::Result<Library, Vec<u8>> {
        if let Some(&(_, handle)) = self.0.borrow().iter().find(|(known, _)| known == path) {
            return Ok(handle);
        }
        let abi = Abi::of(dialect);
        let complaint = |problem: String| [path, b": ", problem.as_bytes()].concat();
        let symbols = Symbols::read(path).unwrap_or_default();
        let mut missing = symbols.needed_beyond(abi);
        if !missing.is_empty() {
            let suitable = Abi::all().filter(|other| symbols.needed_beyond(other).is_empty());
            let suitable = Vec::from_iter(suitable.map(|other| other.dialect.to_string())).join(" or ");
            if !suitable.is_empty() {
                return Err(complaint(format!("built for {suitable}, but this is {}", abi.dialect)));
            }
        }
        // The dialect's own implementation has none of these names, so the library must not get them from us.
        let is_shadowed = |name: &&str| !global_symbol(&c_string(name.as_bytes())).is_null();
        missing.retain(is_shadowed);
        let is_apart = !missing.is_empty() || symbols.defined_beyond(abi).iter().any(is_shadowed);
        let binding = if is_apart { Binding::OwnFirst } else { Binding::Now };
        adopt(dialect);
        // SAFETY: loading a library is the script's act of trust. It is closed again before anything uses it.
        unsafe {
            let handle = Library::open(&c_string(path), binding, is_global).ok_or_else(last_error)?;
            if let Some(name) = missing.iter().find(|name| handle.symbol(&c_string(name.as_bytes())).is_null()) {
                handle.close();
                return Err(complaint(format!("undefined symbol: {name}")));
            }
            self.0.borrow_mut().push((path.to_vec(), handle));
            Ok(handle)
        }
    }
}

pub fn load(call: &mut Call, path: &[u8], symbol: &[u8]) -> Result<Option<LoadFailure>> {
    let links_only = symbol.starts_with(b"*");
    let handle = match call.extension::<Libraries>().open(call.dialect(), path, links_only) {
        Ok(handle) => handle,
        Err(message) => return call.push_bytes(message).map(|()| Some(LoadFailure::Library)),
    };
    // SAFETY: the handle is open.
    if unsafe { handle.uses_cxx() } {
        gibbous_ffi::native::expect_exceptions(call.vm());
    }
    if links_only {
        return call.push(true).map(|()| None);
    }
    // SAFETY: the handle is open, and the script vouches that the symbol is a `lua_CFunction`.
    let function: Option<CFunction> = unsafe { std::mem::transmute(handle.symbol(&c_string(symbol))) };
    match function {
        Some(function) => call.push(Val::new(Value::c_function(function))).map(|()| None),
        None => call.push_bytes(last_error()).map(|()| Some(LoadFailure::Symbol)),
    }
}

pub fn find_data<'a>(call: &'a Call, path: Option<&[u8]>, symbol: &[u8]) -> Option<&'a [u8]> {
    let opened = call.extension::<Libraries>().0.borrow();
    let library = match path {
        Some(path) => opened.iter().find(|(known, _)| known == path)?.1,
        None => Library::GLOBAL,
    };
    // SAFETY: the library is open for as long as the state is.
    unsafe { library.data(&c_string(symbol)) }
}

//! Opening shared libraries for `require` and `package.loadlib`.

use gibbous_stdlib::LoadFailure;
use gibbous_sys::libraries::{Binding, Library, last_error};
use gibbous_vm::Result;
use gibbous_vm::api::stdio::c_string;
use gibbous_vm::api::{Call, Val};
use gibbous_vm::call::builtin::CFunction;
use gibbous_vm::value::Value;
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
    fn open(&self, path: &[u8], is_global: bool) -> Option<Library> {
        if let Some(&(_, handle)) = self.0.borrow().iter().find(|(known, _)| known == path) {
            return Some(handle);
        }
        // SAFETY: loading a library is the script's act of trust.
        let handle = unsafe { Library::open(&c_string(path), Binding::Now, is_global) }?;
        self.0.borrow_mut().push((path.to_vec(), handle));
        Some(handle)
    }
}

pub fn load(call: &mut Call, path: &[u8], symbol: &[u8]) -> Result<Option<LoadFailure>> {
    let fail = |failure| call.push_bytes(last_error()).map(|()| Some(failure));
    let links_only = symbol.starts_with(b"*");
    if call.dialect() != crate::DIALECT && !links_only {
        let message =
            format!("{} cannot load C modules: Gibbous has the C API of {} only", call.dialect(), crate::DIALECT);
        return call.push_bytes(message).map(|()| Some(LoadFailure::Library));
    }
    let Some(handle) = call.extension::<Libraries>().open(path, links_only) else { return fail(LoadFailure::Library) };
    if links_only {
        return call.push(true).map(|()| None);
    }
    // SAFETY: the handle is open, and the script vouches that the symbol is a `lua_CFunction`.
    let function: Option<CFunction> = unsafe { std::mem::transmute(handle.symbol(&c_string(symbol))) };
    match function {
        Some(function) => call.push(Val::new(Value::c_function(function))).map(|()| None),
        None => fail(LoadFailure::Symbol),
    }
}

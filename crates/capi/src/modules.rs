//! Opening shared libraries for `require` and `package.loadlib`.

use crate::boundary::Text;
use gibbous_stdlib::LoadFailure;
use gibbous_vm::Result;
use gibbous_vm::api::stdio::c_string;
use gibbous_vm::api::{Call, Val};
use gibbous_vm::call::builtin::CFunction;
use gibbous_vm::value::Value;
use std::cell::RefCell;
use std::ffi::c_void;

/// The libraries that a state has opened, by path. They are closed with it, after its last finalizer has run.
#[derive(Default)]
struct Libraries(RefCell<Vec<(Vec<u8>, *mut c_void)>>);

impl Drop for Libraries {
    fn drop(&mut self) {
        for (_, handle) in self.0.get_mut().drain(..).rev() {
            // SAFETY: the handle is open, and the state that could call into the library is gone.
            unsafe { libc::dlclose(handle) };
        }
    }
}

impl Libraries {
    fn open(&self, path: &[u8], is_global: bool) -> Option<*mut c_void> {
        if let Some(&(_, handle)) = self.0.borrow().iter().find(|(known, _)| known == path) {
            return Some(handle);
        }
        let scope = if is_global { libc::RTLD_GLOBAL } else { libc::RTLD_LOCAL };
        // SAFETY: the path is a C string. Loading a library is the script's act of trust.
        let handle = unsafe { libc::dlopen(c_string(path).as_ptr(), libc::RTLD_NOW | scope) };
        (!handle.is_null()).then(|| self.0.borrow_mut().push((path.to_vec(), handle))).map(|()| handle)
    }
}

pub fn load(call: &mut Call, path: &[u8], symbol: &[u8]) -> Result<Option<LoadFailure>> {
    let fail = |failure| {
        // SAFETY: `dlerror` gives null or a C string, which is copied at once.
        let message = unsafe { Text::new(libc::dlerror()) };
        call.push_bytes(message.bytes()).map(|()| Some(failure))
    };
    let links_only = symbol.starts_with(b"*");
    let Some(handle) = call.extension::<Libraries>().open(path, links_only) else { return fail(LoadFailure::Library) };
    if links_only {
        return call.push(true).map(|()| None);
    }
    // SAFETY: the handle is open, and the script vouches that the symbol is a `lua_CFunction`.
    let function: Option<CFunction> = unsafe { std::mem::transmute(libc::dlsym(handle, c_string(symbol).as_ptr())) };
    match function {
        Some(function) => call.push(Val::new(Value::c_function(function))).map(|()| None),
        None => fail(LoadFailure::Symbol),
    }
}

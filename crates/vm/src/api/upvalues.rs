//! Reading, writing and joining any function's upvalues, as the debug library does.

use super::{Call, Val};
use gibbous_bytecode::Prototype;
use std::ffi::c_void;

/// Where a function keeps the upvalue that a program counts from 1.
fn position(function: Val, index: usize) -> Option<usize> {
    index.checked_sub(1)?.checked_add(function.prototype().map_or(0, Prototype::hidden_upvalues))
}

impl Call {
    /// The name and value of a function's upvalue, counting from 1.
    #[inline]
    pub fn function_upvalue<'a>(&'a self, function: Val<'a>, index: usize) -> Option<(&'a [u8], Val<'a>)> {
        let index = position(function, index)?;
        if let Some(closure) = function.0.as_native_closure() {
            return Some((b"", Val::new(closure.upvalue(index)?.get())));
        }
        let stripped = || self.dialect().reporting.unnamed.upvalue.as_bytes();
        let name = function.prototype()?.upvalues.get(index)?.name.as_deref().unwrap_or_else(stripped);
        Some((name, Val::new(function.0.closure().upvalue(index).get())))
    }

    /// Returns the upvalue's name, if it exists.
    #[inline]
    pub fn set_function_upvalue<'a>(&'a self, function: Val<'a>, index: usize, value: Val) -> Option<&'a [u8]> {
        let (name, _) = self.function_upvalue(function, index)?;
        match function.0.as_native_closure() {
            Some(closure) => {
                closure.upvalue(index - 1)?.set(value.0);
                self.vm().heap.barrier(closure, value.0);
            }
            None => self.vm().assign_upvalue(function.0.closure(), position(function, index)?, value.0),
        }
        Some(name)
    }

    /// An address that functions have in common exactly when they share this upvalue.
    pub fn upvalue_identity(&self, function: Val, index: usize) -> Option<*mut c_void> {
        self.function_upvalue(function, index)?;
        Some(match function.0.as_native_closure() {
            Some(closure) => closure.upvalue(index - 1)?.as_ptr().cast(),
            None => function.0.closure().upvalue(position(function, index)?).as_ptr().cast(),
        })
    }

    /// Makes one Lua function's upvalue be another's. Each is given with its index, and must exist.
    pub fn join_upvalues(&self, target: (Val, usize), source: (Val, usize)) {
        let [target, source] = [target, source].map(|(function, index)| {
            let closure = function.0.as_closure().filter(|_| (1..=function.upvalue_count()).contains(&index));
            closure.zip(position(function, index)).expect("a Lua function with this upvalue")
        });
        self.vm().join_upvalue(target.0, target.1, source.0.upvalue(source.1));
    }
}

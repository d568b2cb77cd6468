//! C functions that stand for builtins, so that `lua_tocfunction(print)` can be called, compared and pushed again.
//!
//! A builtin is a static, and keeps the thunk that it is first given, so the table serves every state in the process.

use super::State;
use super::x64::{THUNK_COUNT, THUNK_SIZE, first_thunk};
use gibbous_vm::Builtin;
use gibbous_vm::api::Call;
use gibbous_vm::call::builtin::CFunction;
use gibbous_vm::value::Value;
use std::ffi::c_int;
use std::sync::OnceLock;

static BUILTINS: [OnceLock<&'static Builtin>; THUNK_COUNT] = [const { OnceLock::new() }; _];

fn builtin_at(address: usize) -> Option<&'static Builtin> {
    BUILTINS.get(address.wrapping_sub(first_thunk()) / THUNK_SIZE)?.get().copied()
}

/// The address by which C code knows a builtin or a C function.
pub fn address_of(function: Value) -> Option<usize> {
    let Some(builtin) = function.as_builtin() else { return Some(function.payload as usize) };
    let index = BUILTINS.iter().position(|entry| std::ptr::eq(*entry.get_or_init(|| builtin), builtin))?;
    Some(first_thunk() + index * THUNK_SIZE)
}

/// The builtin that `function` stands for, or else the function itself.
#[inline]
pub fn value_of(function: CFunction) -> Value {
    builtin_at(function as usize).map_or(Value::c_function(function), Value::builtin)
}

pub(super) extern "C" fn run(state: State, address: usize) -> c_int {
    run_builtin(state, builtin_at(address).expect("a thunk is handed out with its builtin"))
}

/// Runs a builtin in the caller's frame, as calling a C function directly does.
pub fn run_builtin(state: State, builtin: &Builtin) -> c_int {
    state.run(|vm| (builtin.function)(Call::new(vm))) as c_int
}

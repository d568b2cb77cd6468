//! C functions that stand for builtins, so that `lua_tocfunction(print)` can be called, compared and pushed again.
//!
//! A builtin is a static, and keeps the thunk that it is first given, so the table serves every state in the process.

use super::State;
use crate::api::calls::lua_callk;
use crate::api::push::push_closure;
use crate::api::stack::{lua_gettop, lua_pushvalue, lua_rotate};
use gibbous_abi::THUNK_SIZE;
use gibbous_vm::api::Call;
use gibbous_vm::call::builtin::CFunction;
use gibbous_vm::value::Value;
use gibbous_vm::{Builtin, control};
use std::ffi::c_int;
use std::sync::OnceLock;

const THUNK_COUNT: usize = 512;

static BUILTINS: [OnceLock<&'static Builtin>; THUNK_COUNT] = [const { OnceLock::new() }; _];

/// The first of a row of `lua_CFunction`s, each of which calls [`run`] with an address inside itself.
fn first_thunk() -> usize {
    gibbous_abi::numbered_thunks!(THUNK_COUNT, run)
}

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

extern "C-unwind" fn run(state: State, address: usize) -> c_int {
    let builtin = builtin_at(address).expect("a thunk is handed out with its builtin");
    match builtin.name {
        "pcall" | "wrapped" => call_builtin(state, builtin, 0),
        "dofile" | "pairs" | "resume" => call_builtin(state, builtin, 1),
        "xpcall" => call_builtin(state, builtin, 2),
        _ => run_builtin(state, builtin),
    }
}

/// Runs a builtin that hands its frame over to the VM, and so needs one of its own. As PUC Lua's function of that name
/// does, it leaves the first `kept` arguments under the results, and after a yield it returns for its caller too.
fn call_builtin(state: State, builtin: &'static Builtin, kept: c_int) -> c_int {
    extern "C-unwind" fn count_results(state: State, _: c_int, kept: isize) -> c_int {
        lua_gettop(state) - kept as c_int
    }
    let arguments = lua_gettop(state);
    let kept = kept.min(arguments);
    let thread = state.find(state.upvalue_index(1)).filter(|_| std::ptr::eq(builtin, &control::WRAPPED));
    thread.into_iter().for_each(|thread| _ = state.push(thread));
    push_closure(state, Value::builtin(builtin), thread.is_some().into());
    (1..=kept).for_each(|index| lua_pushvalue(state, index));
    lua_rotate(state, kept + 1, kept + 1);
    lua_callk(state, arguments, -1, kept as isize, count_results as *const () as usize);
    count_results(state, 0, kept as isize)
}

/// Runs a builtin in the caller's frame, as calling a C function directly does.
pub fn run_builtin(state: State, builtin: &Builtin) -> c_int {
    state.run(|vm| (builtin.function)(Call::new(vm))) as c_int
}

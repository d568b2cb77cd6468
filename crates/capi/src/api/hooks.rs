//! Hooks written in C. The thread's hook is [`CALL_C_HOOK`], and its hook value holds the C function's address.

use super::record::{EVENT, Record, Storage};
use crate::boundary::{State, cross, promise_slots};
use gibbous_stdlib::CALL_LUA_HOOK;
use gibbous_vm::Result;
use gibbous_vm::api::{Call, HookEvent, HookFunction};
use gibbous_vm::value::Value;
use std::ffi::c_int;

/// A static, so that it has one address by which to know it.
static CALL_C_HOOK: HookFunction = call_c_hook;

/// The events, by their numbers in the API.
const EVENTS: [HookEvent; 5] =
    [HookEvent::Call, HookEvent::Return, HookEvent::Line(None), HookEvent::Count, HookEvent::TailCall];

fn call_c_hook(call: &mut Call, event: HookEvent) -> Result<()> {
    let (vm, state) = (call.vm(), State::of(call.vm().current));
    let mut storage = Storage::default();
    // SAFETY: the record is used only in this call.
    let record = unsafe { Record::new(&mut storage) };
    if !record.aim(state, 0) {
        return Ok(());
    }
    vm.mirror_hooked_frame()?;
    promise_slots(vm)?;
    let (kind, line) = match event {
        HookEvent::Line(line) => (HookEvent::Line(None), line),
        _ => (event, None),
    };
    record.set(EVENT, EVENTS.iter().take_while(|&&other| other != kind).count() as i64);
    record.set(state.abi().record.current_line, line.map_or(-1, i64::from));
    let (function, record) = (state.thread().hooks.value.payload as usize, record.address());
    match event {
        HookEvent::Line(_) | HookEvent::Count => cross(vm, function, [state.address(), record, 0, 0])?,
        _ => state.call_back(function, [record, 0, 0])?,
    };
    vm.reconcile_hooked_frame()
}

/// What C code sees of the hook that `debug.sethook` sets. It may set it again later, or call it from its own.
extern "C-unwind" fn lua_hook(state: State, record: Record) {
    let line = record.get(state.abi().record.current_line) as c_int;
    let event = match EVENTS[record.get(EVENT)] {
        HookEvent::Line(_) => HookEvent::Line(line.try_into().ok()),
        event => event,
    };
    state.run(|vm| CALL_LUA_HOOK(Call::new(vm), event));
}

static LUA_HOOK: extern "C-unwind" fn(State, Record) = lua_hook;

/// It only stores, so a signal handler may call it. Only the first generation has a result.
#[unsafe(no_mangle)]
extern "C-unwind" fn lua_sethook(state: State, function: usize, mask: c_int, count: c_int) -> c_int {
    let mut thread = state.vm().keeper_of_hook(state.thread());
    let hook = match function {
        0 => None,
        _ if function == LUA_HOOK as usize => Some(CALL_LUA_HOOK),
        _ => {
            thread.hooks.value = Value::light_userdata(function as *mut _);
            Some(CALL_C_HOOK)
        }
    };
    thread.set_hook(hook, mask as u8, count as u32);
    1
}

#[unsafe(no_mangle)]
extern "C-unwind" fn lua_gethook(state: State) -> usize {
    let thread = state.vm().keeper_of_hook(state.thread());
    match thread.hooks.function {
        None => 0,
        Some(function) if std::ptr::fn_addr_eq(function, CALL_C_HOOK) => thread.hooks.value.payload as usize,
        Some(_) => LUA_HOOK as usize,
    }
}

#[unsafe(no_mangle)]
extern "C-unwind" fn lua_gethookmask(state: State) -> c_int {
    state.vm().keeper_of_hook(state.thread()).hooks.events().into()
}

#[unsafe(no_mangle)]
extern "C-unwind" fn lua_gethookcount(state: State) -> c_int {
    state.vm().keeper_of_hook(state.thread()).hooks.count as c_int
}

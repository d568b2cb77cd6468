//! `debug.sethook` and `debug.gethook`. Each thread's Lua hook function is kept in a weak table in the registry.

use super::subject_thread;
use gibbous_vm::Result;
use gibbous_vm::api::{Call, Hook, HookEvent, HookFunction, Hooks, ThreadRef, Val};

const HOOK_TABLE: &str = "_HOOKKEY";
const EVENT_LETTERS: [(u8, u8); 3] = [(b'c', Hooks::CALL), (b'r', Hooks::RETURN), (b'l', Hooks::LINE)];

/// The hook that `debug.sethook` sets. A static, so that it has one address by which to know it.
pub static CALL_LUA_HOOK: HookFunction = call_lua_hook;

/// What a thread's hook function is kept under.
fn key<'a>(call: &Call, thread: ThreadRef<'a>) -> Val<'a> {
    if call.dialect().runtime.has_one_hook { true.into() } else { thread.into() }
}

fn lua_hook<'a>(call: &'a Call, thread: ThreadRef) -> Val<'a> {
    call.raw_get_field(call.registry(), HOOK_TABLE)
        .as_table()
        .map(|hooks| call.raw_get(hooks, key(call, thread)))
        .into()
}

fn call_lua_hook(call: &mut Call, event: HookEvent) -> Result<()> {
    let function = lua_hook(call, call.thread());
    if !function.is_function() {
        return Ok(());
    }
    let (name, line) = match event {
        HookEvent::Call => ("call", None),
        HookEvent::TailCall => ("tail call", None),
        HookEvent::Return => ("return", None),
        HookEvent::Line(line) => ("line", line),
        HookEvent::Count => ("count", None),
    };
    call.push(function)?;
    call.push_bytes(name)?;
    call.push(line.map(i64::from))?;
    call.call_from_hook(2)
}

pub fn sethook(call: &mut Call) -> Result<usize> {
    let (thread, first) = subject_thread(call);
    let mut hook = None;
    if !call.arg(first).is_nil() {
        let letters = call.check_text(first + 1)?;
        call.check_function(first)?;
        let count = if call.arg(first + 2).is_nil() { 0 } else { call.check_wide_integer(first + 2)? as i32 };
        let events = EVENT_LETTERS.iter().filter(|(letter, _)| letters.contains(letter));
        let mask = events.fold(if count > 0 { Hooks::COUNT } else { 0 }, |mask, (_, bit)| mask | bit);
        hook = Some(Hook { function: CALL_LUA_HOOK, mask, count: count as u32 });
    }
    let hooks = call.registry_table(HOOK_TABLE)?;
    if call.metatable(hooks.into()).is_none() {
        call.raw_set_field(hooks, "__mode", call.new_string("k")?)?;
        call.set_metatable(hooks.into(), Some(hooks));
    }
    call.raw_set(hooks, key(call, thread), call.arg(first))?;
    call.set_hook(thread, hook);
    Ok(0)
}

pub fn gethook(call: &mut Call) -> Result<usize> {
    describe_hook(call, None)
}

/// LuaJIT describes the lack of a hook as one for no events.
pub fn gethook_as_luajit(call: &mut Call) -> Result<usize> {
    describe_hook(call, Some(Hook { function: CALL_LUA_HOOK, mask: 0, count: 0 }))
}

/// `idle` is described if the thread has no hook.
fn describe_hook(call: &mut Call, idle: Option<Hook>) -> Result<usize> {
    let (thread, _) = subject_thread(call);
    let Some(hook) = call.hook(thread).or(idle) else { return call.give(Val::NIL) };
    if std::ptr::fn_addr_eq(hook.function, CALL_LUA_HOOK) {
        call.push(lua_hook(call, thread))?;
    } else {
        call.push_bytes("external hook")?;
    }
    let events = EVENT_LETTERS.iter().filter(|(_, bit)| hook.mask & bit != 0);
    call.push_bytes(events.map(|&(letter, _)| letter).collect::<Vec<_>>())?;
    call.push(i64::from(hook.count as i32))?;
    Ok(3)
}

//! The Rust programs that the manual and the examples of the release, commit a5bb87c, showed, with assertions where they
//! printed. They must go on working as they are, unless CHANGELOG.md gives an upgrade step.

use gibbous::{Error, Function, Lua, Registry, Result, UserData};
use std::collections::BTreeMap;
use std::time::Duration;

#[test]
fn a_host_function() -> Result<()> {
    let lua = gibbous::Lua::new();
    lua.globals().set("greet", lua.create_function(|_, name: String| Ok(format!("hello, {name}")))?)?;
    let greeting: String = lua.load("greet('moon')").eval()?;
    assert_eq!(greeting, "hello, moon");
    Ok(())
}

struct Counter(i64);

impl UserData for Counter {
    fn register(registry: &mut Registry<Self>) {
        registry.add_typed_method_mut("add", |counter: &mut Counter, amount: i64| {
            counter.0 += amount;
            Ok(counter.0)
        });
        registry.add_method("__tostring", |_, counter, ()| Ok(format!("counted {}", counter.0)));
        registry.add_typed_method("total", |counter: &Counter, (): ()| Ok(counter.0));
        registry.add_method_mut("take", |_, counter, amount: i64| {
            counter.0 -= amount;
            Ok(())
        });
        registry.add_field_method_get("value", |_, counter| Ok(counter.0));
        registry.add_field_method_set("value", |_, counter, value| {
            counter.0 = value;
            Ok(())
        });
    }
}

#[test]
fn a_host_type() -> Result<()> {
    let lua = Lua::new();
    lua.globals().set("counter", lua.create_userdata(Counter(0))?)?;
    lua.load("for i = 1, 100 do counter:add(i) end").exec()?;
    assert_eq!(lua.load("tostring(counter), counter:total()").eval::<(String, i64)>()?, ("counted 5050".into(), 5050));
    Ok(())
}

#[test]
fn fresh_globals_for_each_request() -> Result<()> {
    let lua = gibbous::Lua::sandboxed();
    lua.freeze_globals()?;
    let handler = lua.load("total = (total or 0) + ... return total").into_function()?;
    let serve = |request: i64| handler.with_environment(&lua.create_environment()?)?.call::<i64>(request);
    assert_eq!((serve(5)?, serve(7)?), (5, 7));
    Ok(())
}

#[test]
fn a_plug_in_with_globals_and_limits_of_its_own() -> Result<()> {
    let lua = Lua::sandboxed();
    lua.set_memory_limit(Some(16 << 20))?;
    lua.freeze_globals()?;
    let (globals, counter) = (lua.create_environment()?, lua.create_userdata(Counter(5))?);
    let source =
        "function edit(counter) counter.value = counter.value * 2 counter:take(3) return ('x'):rep(1 << 25) end";
    lua.load(source).set_name("plug-in").set_environment(globals.clone()).exec()?;
    let failure = globals.get::<Function>("edit")?.call::<()>(&counter).unwrap_err();
    assert_eq!((failure.to_string(), counter.with(|counter: &Counter| counter.0)?), ("not enough memory".into(), 7));
    Ok(())
}

#[test]
fn a_request_that_waits_on_another_thread() -> Result<()> {
    let lua = Lua::sandboxed();
    let sleep = lua.create_async_function(|_, milliseconds| async move {
        tokio::time::sleep(Duration::from_millis(milliseconds)).await;
        Ok(())
    })?;
    lua.globals().set("sleep", sleep)?;
    let handler = lua.load("sleep(1) return (...):reverse()").into_function()?;
    let runtime = tokio::runtime::Runtime::new()?;
    let request = runtime.spawn(async move { handler.call_async::<String>("moon").await });
    assert_eq!(runtime.block_on(request).unwrap()?, "noom");
    Ok(())
}

#[test]
fn a_time_limit_and_an_interruption() -> Result<()> {
    let lua = Lua::sandboxed();
    lua.set_time_limit(Some(Duration::from_millis(50)));
    assert!(matches!(lua.load("while true do end").exec(), Err(Error::TimeLimit { .. })));
    lua.set_time_limit(None);
    let handle = lua.interrupt_handle()?;
    let stop = lua.create_function(move |_, ()| {
        handle.interrupt();
        Ok(())
    })?;
    assert!(matches!(lua.load("(...)() while true do end").call::<()>(stop), Err(Error::Interrupted { .. })));
    Ok(())
}

#[test]
fn the_other_kinds_of_function_that_it_named() -> Result<()> {
    let (lua, mut calls) = (Lua::new(), 0);
    assert_eq!(lua.create_typed_function(|(left, right): (i64, i64)| Ok(left + right))?.call::<i64>((2, 3))?, 5);
    let count = lua.create_function_mut(move |_, ()| {
        calls += 1;
        Ok(calls)
    })?;
    assert_eq!((count.call::<i64>(())?, count.call::<i64>(())?), (1, 2));
    let borrowed = String::from("moon");
    assert_eq!(lua.scope(|scope| scope.create_function(|_, ()| Ok(borrowed.clone()))?.call::<String>(()))?, "moon");
    let failing: Function = lua.create_function(|_, ()| Err::<(), _>(Error::external(std::fmt::Error)))?;
    assert_eq!(failing.call::<()>(()).unwrap_err().downcast_ref(), Some(&std::fmt::Error));
    Ok(())
}

#[test]
fn plain_data_and_what_takes_an_unsafe_call() -> Result<()> {
    let (lua, data) = (Lua::new(), BTreeMap::from([("phases".to_owned(), vec![1, 2, 3])]));
    assert_eq!(lua.from_value::<BTreeMap<String, Vec<i64>>>(lua.to_value(&data)?)?, data);
    // SAFETY: the script below misuses none of them.
    unsafe { lua.open_debug_library().and(lua.allow_binary_chunks()).and(lua.allow_ffi())? };
    let script = "load(string.dump(load 'return 1'))() + debug.getinfo(1).currentline + require('ffi').sizeof 'int'";
    assert_eq!(lua.load(script).eval::<i64>()?, 6);
    Ok(())
}

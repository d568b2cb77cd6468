//! Runaway scripts, one on each line of two files, are stopped, and leave a state that works.

use crate::in_every_mode;
use gibbous::{Error, Lua, Table};
use std::time::Duration;

fn still_works(lua: &Lua) {
    let script = "local t = {} for i = 1, 2000 do t[i] = {i} end return #t + select(2, pcall(math.abs, -1))";
    assert_eq!(lua.load(script).eval::<i64>().unwrap(), 2001);
}

#[test]
fn the_time_limit_stops_everything() {
    in_every_mode(|lua| {
        for script in include_str!("runaway_time.txt").lines() {
            println!("{script}");
            lua.set_time_limit(Some(Duration::from_millis(30)));
            let outcome = lua.load(script).exec();
            assert!(matches!(outcome, Err(Error::TimeLimit { .. })), "{outcome:?}");
            // A finalizer that was still waiting gets its turn, and is stopped too.
            lua.gc_collect().and_then(|()| lua.gc_collect()).ok();
            lua.set_time_limit(Some(Duration::from_secs(600)));
            still_works(lua);
            lua.load("for name in pairs(package.loaded) do if tonumber(name) then package.loaded[name] = nil end end")
                .exec()
                .unwrap();
        }
        lua.set_time_limit(Some(Duration::from_millis(30)));
    });
}

#[test]
fn the_memory_limit_stops_everything() {
    in_every_mode(|lua| {
        lua.set_memory_limit(Some(4 << 20)).unwrap();
        for script in include_str!("runaway_memory.txt").lines() {
            println!("{script}");
            let error = lua.load(script).exec().unwrap_err();
            assert!(error.to_string().contains("not enough memory"), "{error:?}");
            assert!(lua.used_memory().unwrap() <= 5 << 20);
            still_works(lua);
        }
    });
}

#[test]
fn a_heap_near_its_limit_keeps_working() {
    in_every_mode(|lua| {
        lua.set_memory_limit(Some(16 << 20)).unwrap();
        let script = "local live = {}
            repeat
              for i = #live + 1, #live + 5000 do live[i] = {i, i} end
              collectgarbage()
            until collectgarbage 'count' > 11 * 1024
            for i = 1, 3 * #live do live[i * 7919 % #live + 1] = {i, i} end
            return #live";
        assert!(lua.load(script).eval::<i64>().unwrap() > 50_000);
    });
}

#[test]
fn finalizers_run_when_a_full_state_closes() {
    let lua = Lua::new();
    let count = std::sync::Arc::new(std::sync::atomic::AtomicI64::new(0));
    let counted = count.clone();
    let note =
        lua.create_function(move |_, ()| Ok(counted.fetch_add(1, std::sync::atomic::Ordering::Relaxed))).unwrap();
    lua.set_memory_limit(Some(4 << 20)).unwrap();
    let script = "local note, made = ..., 0
        local owner = {__gc = function() note() end}
        pcall(function() while true do chain = setmetatable({chain}, owner) made = made + 1 end end)
        return made";
    let made: i64 = lua.load(script).call(note).unwrap();
    drop(lua);
    assert_eq!(count.load(std::sync::atomic::Ordering::Relaxed), made);
}

#[test]
fn a_host_function_cannot_swallow_the_limit() {
    let lua = Lua::new();
    let swallow = lua.create_function(|lua, ()| Ok(lua.load("while true do end").exec().is_err())).unwrap();
    let script = lua.load("local swallow = ... while true do swallow() end").into_function().unwrap();
    lua.set_time_limit(Some(Duration::from_millis(30)));
    assert!(matches!(script.call::<()>(swallow), Err(Error::TimeLimit { .. })));
}

#[test]
fn another_thread_interrupts() {
    let lua = Lua::new();
    let (handle, (started, has_started)) = (lua.interrupt_handle().unwrap(), std::sync::mpsc::channel());
    let interrupter = std::thread::spawn(move || has_started.recv().map(|()| handle.interrupt()));
    let signal = lua.create_function(move |_, ()| started.send(()).map_err(Error::external)).unwrap();
    let script = "local signal = ... stopped = coroutine.create(function() signal() while true do end end)
        coroutine.resume(stopped)";
    let error = lua.load(script).set_name("spin").call::<()>(signal).unwrap_err();
    assert!(matches!(&error, Error::Interrupted { traceback } if traceback.contains("spin:1")), "{error:#}");
    interrupter.join().unwrap().unwrap();
    assert!(!lua.load("coroutine.close(stopped)").eval::<bool>().unwrap());
    still_works(&lua);
}

#[test]
fn any_memory_limit_gives_a_result_or_an_error() {
    let script = "local make, t = ..., {}
        for i = 1, 300 do t[i] = make(('x'):rep(i)) t['k' .. i] = coroutine.wrap(function() return i end)() end
        return t";
    let (token, mut successes) = (std::sync::Arc::new(()), 0);
    for step in 0..100 {
        let (lua, held) = (Lua::with_options(&format!("--stress=alloc --seed={step}")).unwrap(), token.clone());
        lua.set_memory_limit(Some(lua.used_memory().unwrap() + step * step * 100)).unwrap();
        let make = lua.create_function(move |_, text: String| Ok(vec![text, format!("{held:?}")]));
        match make.and_then(|make| lua.load(script).call::<Table>(make)?.len()) {
            Ok(length) => successes += length / 300,
            Err(error) => assert!(error.to_string().contains("not enough memory"), "{error:?}"),
        }
    }
    assert!((1..100).contains(&successes), "{successes}");
    assert_eq!(std::sync::Arc::strong_count(&token), 1);
}

#[test]
fn an_interrupt_is_reported_once() {
    let lua = Lua::new();
    let handle = lua.interrupt_handle().unwrap();
    let outcome = lua.scope(|_| {
        handle.interrupt();
        lua.load("while true do end").exec()
    });
    assert!(matches!(outcome, Err(Error::Interrupted { .. })));
    still_works(&lua);
}

#[test]
fn an_earlier_calls_deadline_stops_nothing() {
    let lua = Lua::new();
    let nap = lua
        .create_function(|_, ()| {
            std::thread::sleep(Duration::from_millis(60));
            Ok(())
        })
        .unwrap();
    lua.set_time_limit(Some(Duration::from_millis(20)));
    lua.create_table().ok();
    lua.set_time_limit(Some(Duration::from_secs(600)));
    lua.load("(...)() for _ = 1, 1000 do end").call::<()>(nap).unwrap();
    lua.set_time_limit(Some(Duration::from_millis(20)));
    assert!(matches!(lua.load("while true do end").exec(), Err(Error::TimeLimit { .. })));
}

#[test]
fn building_a_string_collects_garbage_before_it_fails() {
    for build in ["table.concat {part, part}", "part:gsub('^', part)", "('%s%s'):format(part, part)"] {
        let lua = Lua::with_options("--max-memory=8M").unwrap();
        let script = format!(
            "local part = ('x'):rep(1e6) collectgarbage('stop')
            do local garbage = {{}} for i = 1, 60 do garbage[i] = ('y'):rep(1e5) end garbage = nil end
            return #{build}"
        );
        assert_eq!(lua.load(&script).eval::<i64>().expect(build), 2_000_000);
    }
}

//! Awaiting Lua on `tokio`.

use gibbous::{Error, Function, Lua, Result};
use std::sync::Arc;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

#[test]
fn calls_interleave_in_one_state() -> Result<()> {
    let (lua, runtime) = (Lua::new(), tokio::runtime::Builder::new_multi_thread().worker_threads(2).build()?);
    let barrier = Arc::new(tokio::sync::Barrier::new(8));
    let meet = lua.create_async_function(move |_, n: i64| {
        let barrier = barrier.clone();
        async move {
            barrier.wait().await;
            if n < 0 { Err(Error::external("negative")) } else { Ok(n * 2) }
        }
    })?;
    lua.globals().set("meet", &meet)?;
    let script = lua.load("assert(not pcall(meet, -1)) coroutine.yield() return meet(...) + 1").into_function()?;
    let spawn = |n| {
        let script = script.clone();
        runtime.spawn(async move { script.call_async::<i64>(n).await })
    };
    for (n, task) in (0..).zip((0..8i64).map(spawn).collect::<Vec<_>>()) {
        assert_eq!(runtime.block_on(task).unwrap()?, n * 2 + 1);
    }
    assert!(meet.call::<i64>(1).unwrap_err().to_string().contains("under call_async"));

    let endless = lua.load("while true do coroutine.yield() end").into_function()?;
    lua.set_time_limit(Some(Duration::from_millis(30)));
    assert!(matches!(runtime.block_on(endless.call_async::<()>(())), Err(Error::TimeLimit { .. })));
    Ok(())
}

/// A state in which `double` is an async function.
fn with_double(lua: &Lua) {
    let double = lua.create_async_function(|_, n: i64| async move {
        tokio::task::yield_now().await;
        if n < 0 { Err(Error::external("negative")) } else { Ok(n * 2) }
    });
    lua.globals().set("double", double.unwrap()).unwrap();
}

#[test]
fn a_scripts_own_coroutines_await() {
    let script = "local function numbers(n) return coroutine.wrap(function()
            for i = 1, n do coroutine.yield(double(i)) end end) end
        local outer = coroutine.create(function(n)
            local sum = 0
            for doubled in numbers(n) do sum = sum + double(doubled) end
            assert(select(2, pcall(coroutine.wrap(double), -1)):find('negative'))
            return sum + coroutine.yield()
        end)
        assert(coroutine.resume(outer, ...))
        collectgarbage()
        return select(2, assert(coroutine.resume(outer, double(1))))";
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    crate::in_every_mode(|lua| {
        with_double(lua);
        let script = lua.load(script).into_function().unwrap();
        let spawn = |script: Function, n: i64| runtime.spawn(async move { script.call_async::<i64>(n).await });
        for (n, task) in [3000, 2500].map(|n| (n, spawn(script.clone(), n))) {
            assert_eq!(runtime.block_on(task).unwrap().unwrap(), 2 * n * (n + 1) + 2);
        }
        let barred = "table.sort({1, 2}, function() return coroutine.wrap(double)(1) end)";
        let error = runtime.block_on(lua.load(barred).into_function().unwrap().call_async::<()>(())).unwrap_err();
        assert!(error.to_string().contains("under call_async"), "{error}");
    });
}

#[test]
fn scripts_cannot_resume_or_close_what_is_awaiting() -> Result<()> {
    let lua = Lua::new();
    with_double(&lua);
    let script = "outer = coroutine.running() return coroutine.wrap(function() inner = coroutine.running() return double(4) end)()";
    let (script, mut context) = (lua.load(script).into_function()?, Context::from_waker(Waker::noop()));
    let mut call = std::pin::pin!(script.call_async::<i64>(()));
    assert!(call.as_mut().poll(&mut context).is_pending());
    let meddle = "for _, thread in ipairs{outer, inner} do
        assert(coroutine.status(thread) == 'normal' and not coroutine.resume(thread) and not pcall(coroutine.close, thread))
    end collectgarbage()";
    lua.load(meddle).exec()?;
    assert!(matches!(call.poll(&mut context), Poll::Ready(Ok(8))));
    Ok(())
}

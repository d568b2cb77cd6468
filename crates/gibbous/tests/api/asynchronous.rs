//! Awaiting Lua on `tokio`.

use gibbous::{Error, Lua, Result};
use std::sync::Arc;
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

//! A server on loopback that answers each line with what a Lua handler makes of it. Each request has fresh globals and
//! a time limit. The example sends itself three requests, and ends.

use gibbous::{Function, Lua, Result};
use std::sync::Arc;
use std::time::Duration;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};

const HANDLER: &str = "
    request = ...
    while request == 'spin' do end
    sleep(10)
    return request:reverse()";

async fn answer(lua: Arc<Lua>, handler: Function, mut stream: TcpStream) -> Result<()> {
    let mut line = String::new();
    BufReader::new((&mut stream).take(4096)).read_line(&mut line).await?;
    let handler = handler.with_environment(&lua.create_environment()?)?;
    let reply = handler.call_async(line.trim_end()).await.unwrap_or_else(|error| format!("error: {error}"));
    Ok(stream.write_all(reply.as_bytes()).await?)
}

async fn run() -> Result<Vec<String>> {
    let lua = Arc::new(Lua::sandboxed());
    let sleep = lua.create_async_function(|_, milliseconds| async move {
        tokio::time::sleep(Duration::from_millis(milliseconds)).await;
        Ok(())
    })?;
    lua.globals().set("sleep", sleep)?;
    lua.freeze_globals()?;
    let handler = lua.load(HANDLER).set_name("handler").into_function()?;
    lua.set_time_limit(Some(Duration::from_secs(1)));

    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let address = listener.local_addr()?;
    tokio::spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            tokio::spawn(answer(lua.clone(), handler.clone(), stream));
        }
    });
    let mut exchanges = Vec::new();
    for request in ["moon", "spin", "star"] {
        let (mut stream, mut reply) = (TcpStream::connect(address).await?, String::new());
        stream.write_all(format!("{request}\n").as_bytes()).await?;
        stream.read_to_string(&mut reply).await?;
        exchanges.push(format!("{request} -> {reply}"));
    }
    Ok(exchanges)
}

fn main() -> Result<()> {
    tokio::runtime::Runtime::new()?.block_on(run()).map(|exchanges| println!("{}", exchanges.join("\n")))
}

#[test]
fn a_request_that_spins_is_stopped() {
    let exchanges = tokio::runtime::Runtime::new().unwrap().block_on(run()).unwrap();
    assert_eq!(exchanges, ["moon -> noom", "spin -> error: time limit exceeded", "star -> rats"]);
}

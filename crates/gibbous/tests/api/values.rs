//! Conversions and handles.

use gibbous::{Error, Function, Lua, LuaString, Result, Table, ThreadStatus, Value};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

#[test]
fn values_convert_or_say_why_not() -> Result<()> {
    let lua = Lua::new();
    let values: (u8, f64, String, Option<bool>, Vec<i32>) = lua.load("3.0, '2', 1.5, nil, {1, 2}").eval()?;
    assert_eq!(values, (3, 2.0, "1.5".into(), None, vec![1, 2]));
    assert!(matches!(lua.load("256").eval::<u8>(), Err(Error::Conversion(_))));
    assert_eq!(lua.load(b"\xEF\xBB\xBF#!lua\r\nreturn '\xff'").eval::<LuaString>()?.to_bytes()?, [255]);
    Ok(())
}

#[test]
fn handles_survive_collections_and_threads() -> Result<()> {
    let lua = Lua::with_options("--stress=gc")?;
    let tables = (0..300).map(|n| lua.create_table_from([("n", n.to_string())])).collect::<Result<Vec<_>>>()?;
    lua.gc_collect()?;
    let sum = move || tables.iter().map(|table| table.get::<i64>("n")).sum::<Result<i64>>().inspect(|_| drop(lua));
    assert_eq!(std::thread::spawn(sum).join().unwrap()?, 44850);
    Ok(())
}

#[test]
fn handles_stay_in_their_state() -> Result<()> {
    let (lua, other) = (Lua::new(), Lua::new());
    let foreign = other.create_table()?;
    assert!(matches!(lua.globals().set("t", &foreign), Err(Error::WrongState)));
    assert!(matches!(lua.load("").call::<()>(&foreign), Err(Error::WrongState)));
    assert!(matches!(lua.load("").set_environment(foreign.clone()).exec(), Err(Error::WrongState)));
    let leaked = foreign.clone();
    let error = lua.create_function(move |_, ()| Ok(leaked.clone()))?.call::<Table>(()).unwrap_err();
    assert!(error.to_string().contains("another Lua state"));
    drop(other);
    assert!(matches!(foreign.len(), Err(Error::Closed)));
    Ok(())
}

#[test]
fn coroutines_resume_from_rust() -> Result<()> {
    let lua = Lua::new();
    let body: Function = lua.load("function(a) return a + coroutine.yield(a * 2) end").eval()?;
    let thread = lua.create_thread(body.clone())?;
    assert_eq!((thread.resume::<i64>(4)?, thread.status()?), (8, ThreadStatus::Resumable));
    assert_eq!((thread.resume::<i64>(1)?, thread.status()?), (5, ThreadStatus::Finished));
    assert!(thread.resume::<()>(()).unwrap_err().to_string().contains("dead coroutine"));
    assert!(lua.create_thread(body)?.resume::<()>(()).unwrap_err().traceback().unwrap().contains("chunk:1:"));
    Ok(())
}

#[test]
fn serde_goes_both_ways() -> Result<()> {
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    enum Shape {
        Point,
        Circle { radius: f64 },
        Group(Vec<Shape>, BTreeMap<i64, Option<String>>),
    }
    let lua = Lua::new();
    let empty = Shape::Group(Vec::new(), BTreeMap::new());
    let shape = Shape::Group(vec![Shape::Point, Shape::Circle { radius: 2.0 }, empty], [(1, Some("a".into()))].into());
    let value = lua.to_value(&shape)?;
    assert_eq!(
        lua.load("(...).Group[1][2].Circle.radius = 2 return (...).Group[1][1]").call::<String>(&value)?,
        "Point"
    );
    assert_eq!(lua.from_value::<Shape>(value)?, shape);
    let cycle: Value = lua.load("local t = {} t.Group = {{t}, {}} return t").eval()?;
    assert!(lua.from_value::<Shape>(cycle).unwrap_err().to_string().contains("too deep"));
    Ok(())
}

#[test]
fn serde_reads_tables_as_lua_programmers_write_them() -> Result<()> {
    #[derive(Debug, PartialEq, Deserialize)]
    enum Choice {
        A(i32),
        B(i32),
    }
    #[derive(Debug, PartialEq, Deserialize)]
    struct Gaps(Option<i32>, u16, Option<i32>);

    let lua = Lua::new();
    assert_eq!(lua.from_value::<Choice>(lua.load("{ B = 2 }").eval()?)?, Choice::B(2));
    assert!(lua.from_value::<Choice>(lua.load("{ A = 1, B = 2 }").eval()?).is_err());
    assert_eq!(lua.from_value::<Gaps>(lua.load("{ nil, 2 ^ 10 }").eval()?)?, Gaps(None, 1024, None));
    let error = lua.from_value::<BTreeMap<String, Vec<u16>>>(lua.load("{ ports = { 80, 1.5 } }").eval()?).unwrap_err();
    assert!(error.to_string().ends_with("expected u16, at ports[1]"), "{error}");
    Ok(())
}

#[test]
fn options_that_a_rust_host_cannot_honour_are_refused() {
    for option in ["--stats", "--dap=4711", "--dap-wait", "--profile=p.svg"] {
        assert!(Lua::with_options(option).is_err(), "{option}");
    }
}

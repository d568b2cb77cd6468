//! States of different dialects in one program.

use crate::fails;
use gibbous::{Dialect, Error, Function, Lua, Value};
use std::time::Duration;

fn in_every_mode_of_lua55(test: impl Fn(&Lua)) {
    crate::in_every_mode_with("--lua=5.5", test);
}

#[test]
fn each_state_keeps_its_own_dialect() {
    let (old, new) = (Lua::with_dialect(Dialect::Lua54), Lua::with_dialect(Dialect::Lua55));
    for _ in 0..3 {
        let source = "return _VERSION .. ' ' .. 1 / 3";
        assert_eq!(old.load(source).eval::<String>().unwrap(), "Lua 5.4 0.33333333333333");
        assert_eq!(new.load(source).eval::<String>().unwrap(), "Lua 5.5 0.33333333333333331");
    }
    fails(&old, "global x", "syntax error");
    fails(&new, "global x; return y", "variable 'y' not declared");
}

#[test]
fn a_coroutine_closes_itself_through_a_host_function() {
    let lua = Lua::with_dialect(Dialect::Lua55);
    let relay = lua.create_function(|_, function: Function| function.call::<()>(())).unwrap();
    lua.globals().set("relay", relay).unwrap();
    let source = "local log = {}
        local thread = coroutine.create(function()
          local c <close> = setmetatable({}, { __close = function() log[#log + 1] = 'closed' end })
          pcall(relay, coroutine.close)
          log[#log + 1] = 'went on'
        end)
        return tostring(coroutine.resume(thread)) .. ' ' .. table.concat(log, ',')";
    assert_eq!(lua.load(source).eval::<String>().unwrap(), "true closed");
}

#[test]
fn the_limits_stop_what_only_lua55_can_do() {
    let endless = [
        "local function f(...rest) rest.n = 5000 return ... end while true do f() end",
        "local function f(...rest) for i = 1, math.maxinteger do local _ = rest[i] end end f(1)",
        "for i = 1, math.maxinteger do local _ = function() return i end end",
        "while true do coroutine.wrap(function() pcall(coroutine.close) end)() end",
        "coroutine.wrap(function() local _ <close> = closer coroutine.close() end)()",
        "for _ in pairs(setmetatable({}, {__pairs = function() return next, {}, nil, closer end})) do end",
        "while true do pcall(setmetatable({}, {__call = setmetatable({}, {__call = spin})})) end",
        "repeat collectgarbage('param', 'pause', 0) until not table.create(1000)",
    ];
    let greedy = [
        "table.create((1 << 31) - 1)",
        "table.create(0, 1 << 30)",
        "string.rep('', 1 << 40, 'x')",
        "string.pack('c' .. (1 << 40), '')",
        "local kept = {} local function f(...rest) kept[#kept + 1] = rest end while true do f(1, 2, 3) end",
        "local function f(...rest) rest.n = 900000 return ... end f()",
    ];
    in_every_mode_of_lua55(|lua| {
        lua.load("function spin() while true do end end closer = setmetatable({}, {__close = spin})").exec().unwrap();
        lua.set_memory_limit(Some(4 << 20)).unwrap();
        greedy.iter().for_each(|script| fails(lua, script, "not enough memory"));
        lua.set_time_limit(Some(Duration::from_millis(30)));
        for script in endless {
            let outcome = lua.load(script).exec();
            assert!(matches!(outcome, Err(Error::TimeLimit { .. })), "{script}: {outcome:?}");
        }
        lua.set_time_limit(None);
        assert_eq!(lua.load("return (function(...rest) return rest.n end)(1, 2)").eval::<i64>().unwrap(), 2);
    });
}

#[test]
fn declarations_cannot_change_frozen_globals() {
    crate::in_every_mode_with("--lua=5.5 --sandbox", |lua| {
        assert!(lua.load("return io == nil and string.dump == nil and #table.create(4) == 0").eval::<bool>().unwrap());
        fails(lua, "load('return', 'x', 'B')", "invalid mode");
        lua.freeze_globals().unwrap();
        fails(lua, "global fresh = 1", "read-only");
        fails(lua, "global function fresh() end", "read-only");
        fails(lua, "global print = 1", "global 'print' already defined");
        let request = lua.load("global total = 0 for i = 1, 100 do total = total + i end return total");
        let request = request.into_function().unwrap();
        for _ in 0..50 {
            let fresh = request.with_environment(&lua.create_environment().unwrap()).unwrap();
            assert_eq!(fresh.call::<i64>(()).unwrap(), 5050);
            assert!(fresh.call::<i64>(()).unwrap_err().to_string().contains("already defined"));
        }
    });
}

#[test]
fn hosts_meet_the_values_of_lua55() {
    in_every_mode_of_lua55(|lua| {
        let double = lua.create_function(|_, (_, x): (gibbous::Table, i64)| Ok(2 * x)).unwrap();
        let script = "local callable = setmetatable({}, {__call = ...})
            return function(...rest) local sum = 0 for i = 1, rest.n do sum = sum + callable(rest[i]) end return sum end";
        let sum: Function = lua.load(script).call(double).unwrap();
        (0..100).for_each(|last| assert_eq!(sum.call::<i64>((1, 2, last)).unwrap(), 6 + 2 * last));
        assert_eq!(lua.load("return 0.1 + 0.2").eval::<String>().unwrap(), "0.30000000000000004");
        fails(lua, "error()", "<no error object>");
    });
}

#[test]
fn lua_51_shows_neither_form_of_a_number() {
    let lua = Lua::with_dialect(Dialect::Lua51);
    assert_eq!(lua.load("6 / 2").eval::<Value>().unwrap(), Value::Integer(3));
    assert_eq!(lua.load("2^60").eval::<i64>().unwrap(), 1 << 60);
    const ODD: i64 = (1 << 60) + 1;
    let is_rounded: Function = lua.load("return function(n) return n == 2^60 end").eval().unwrap();
    assert!(is_rounded.call::<bool>(ODD).unwrap() && is_rounded.call::<bool>(Value::Integer(ODD)).unwrap());
    lua.globals().set("shifted", lua.create_typed_function(|bits: i64| Ok((1i64 << bits) + 1)).unwrap()).unwrap();
    let source = "local sum = 0 for i = 1, 9000 do sum = sum + (shifted(i < 8000 and 3 or 60) == 2^60 and 1 or 0) end return sum";
    assert_eq!(lua.load(source).eval::<i64>().unwrap(), 1001);
}

#[test]
fn lua_51_chunks_take_environments() {
    let lua = Lua::with_dialect(Dialect::Lua51);
    let [first, second, third] = [1, 2, 3].map(|value| lua.create_table_from([("x", value)]).unwrap());
    let chunk = lua.load("return (function() return x end)()").set_environment(first).into_function().unwrap();
    let copy = chunk.with_environment(&second).unwrap();
    lua.globals().get::<Function>("setfenv").unwrap().call::<()>((&chunk, third)).unwrap();
    for _ in 0..3000 {
        assert_eq!((chunk.call::<i64>(()).unwrap(), copy.call::<i64>(()).unwrap()), (3, 2));
    }
}

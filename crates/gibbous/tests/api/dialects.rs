//! States of different dialects in one program.

use gibbous::{Dialect, Function, Lua};

#[test]
fn each_state_keeps_its_own_dialect() {
    let (old, new) = (Lua::with_dialect(Dialect::Lua54), Lua::with_dialect(Dialect::Lua55));
    for _ in 0..3 {
        let source = "return _VERSION .. ' ' .. 1 / 3";
        assert_eq!(old.load(source).eval::<String>().unwrap(), "Lua 5.4 0.33333333333333");
        assert_eq!(new.load(source).eval::<String>().unwrap(), "Lua 5.5 0.33333333333333331");
    }
    super::fails(&old, "global x", "syntax error");
    super::fails(&new, "global x; return y", "variable 'y' not declared");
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

//! What scripts cannot reach, and what requests cannot do to each other.

use crate::{fails, in_every_mode};
use gibbous::Lua;

#[test]
fn the_sandbox_has_no_way_out() {
    let lua = Lua::sandboxed();
    for name in "io dofile loadfile os.execute os.exit os.getenv os.remove package.loadlib debug.getinfo".split(' ') {
        assert!(lua.load(&format!("{name} == nil")).eval::<bool>().unwrap(), "{name}");
    }
    fails(&lua, "package.path = '/?' require 'io'", "module 'io' not found");
    fails(&lua, r"assert(load('\27Lua', 'x', 'b'))", "attempt to load a binary chunk");
}

#[test]
fn unsafe_features_need_unsafe_calls() {
    let (lua, reload) = (Lua::new(), "assert(load(string.dump(function() end)))");
    fails(&lua, reload, "attempt to load a binary chunk");
    fails(&lua, "debug.setupvalue()", "nil value");
    // SAFETY: the scripts below load a chunk that Lua has compiled, and only read with the debug library.
    unsafe { lua.allow_binary_chunks().and_then(|()| lua.open_debug_library()).unwrap() };
    lua.load(reload).exec().unwrap();
    assert_eq!(lua.load("debug.getinfo(1).currentline + 0").eval::<i64>().unwrap(), 1);
}

#[test]
fn frozen_tables_refuse_stores_from_warm_code() {
    let stores = "t.x = i; t[1] = i; t[key] = i; t[i + 9] = i; t.new = i; t.x = nil; t.gone = i; rawset(t, 'x', i); \
        table.insert(t, i); table.move({i}, 1, 1, 1, t); setmetatable(t, {}); t[1] = table.remove(t); t[t] = i";
    in_every_mode(|lua| {
        for store in stores.split("; ") {
            let source = format!(
                "local function make() local t = {{1, 2, x = 0, gone = 1, [true] = 1}} t.gone = nil return t end
                local function store(t, i, key) {store} end
                frozen, warm = make(), make()
                for i = 1, 1000 do store(warm, i, 'x') end
                return function() for i = 1, 1000 do store(warm, i, 'x') assert(not pcall(store, frozen, i, 'x')) end
                    assert(#frozen == 2 and rawlen(frozen) == 2 and select('#', table.unpack(frozen)) == 2 and frozen.x == 0 and frozen[1] == 1) end"
            );
            let attempt: gibbous::Function = lua.load(&source).eval().unwrap();
            lua.globals().get::<gibbous::Table>("frozen").unwrap().freeze().unwrap();
            attempt.call::<()>(()).expect(store);
        }
    });
}

#[test]
fn each_request_has_fresh_globals() {
    in_every_mode(|lua| {
        lua.freeze_globals().unwrap();
        let script = "for i = 1, 100 do total = (total or 0) + math.abs(i) end return _G.total";
        let request = lua.load(script).into_function().unwrap();
        for _ in 0..300 {
            let fresh = request.with_environment(&lua.create_environment().unwrap()).unwrap();
            assert_eq!(fresh.call::<i64>(()).unwrap(), 5050);
        }
        for script in ["string.rep = nil", "getmetatable('').__index = {}", "load('x = 1')()", "package.loaded.x = 1"] {
            let error = lua.load(script).set_environment(lua.create_environment().unwrap()).exec().unwrap_err();
            assert!(error.to_string().contains("read-only"), "{error}");
        }
    });
}

#[test]
fn warm_code_finds_the_raw_length_of_a_frozen_list() {
    in_every_mode(|lua| {
        let (open, frozen) = (lua.create_sequence_from(0..5).unwrap(), lua.create_sequence_from(0..37).unwrap());
        frozen.freeze().unwrap();
        let script = "local open, frozen = ... local sum = 0
            for i = 1, 9000 do sum = sum + rawlen(i <= 6000 and open or frozen) end return sum";
        assert_eq!(lua.load(script).call::<i64>((open, frozen)).unwrap(), 6000 * 5 + 3000 * 37);
    });
}

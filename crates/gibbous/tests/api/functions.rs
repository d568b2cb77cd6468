//! Host functions and host objects, and their misuse.

use crate::{fails, in_every_mode};
use gibbous::{AnyUserData, Error, FromLua, Function, Lua, Registry, Result, Table, UserData, Value, Variadic};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex};

struct Counter(i64);

impl UserData for Counter {
    fn register(registry: &mut Registry<Self>) {
        registry.add_field_method_get("count", |_, counter| Ok(counter.0));
        registry.add_field_method_set("count", |_, counter, count| {
            counter.0 = count;
            Ok(())
        });
        registry.add_typed_method_mut("add", |counter, amount: i64| {
            counter.0 += amount;
            if counter.0 % 5000 == 0 { Err(Error::external("round")) } else { Ok(counter.0) }
        });
        registry.add_method_mut("visit", |_, _, visitor: Function| visitor.call::<()>(()));
        registry.add_method("__add", |_, counter, amount: i64| Ok(Counter(counter.0 + amount)));
    }
}

#[repr(align(256))]
struct Aligned(u8);

impl UserData for Aligned {}

#[test]
fn host_objects_have_fields_methods_and_operators() {
    in_every_mode(|lua| {
        lua.globals().set("c", Counter(1)).unwrap();
        lua.globals().set("other", Aligned(7)).unwrap();
        assert_eq!(lua.load("c.count = c:add(2) * 2 return (c + 1).count").eval::<i64>().unwrap(), 7);
        fails(lua, "c.size = 1", "Counter has no field 'size'");
        fails(lua, "for i = 1, 4000 do c.add(i < 4000 and c or other, 0) end", "Counter expected, got Aligned");
        fails(lua, "c:visit(function() c:add(1) end)", "already borrowed");
        let other: AnyUserData = lua.globals().get("other").unwrap();
        assert_eq!(other.with(|other: &Aligned| (other.0, (&raw const *other).is_aligned())).unwrap(), (7, true));
        assert!(!other.is::<Counter>());
    });
}

#[test]
fn a_typed_call_happens_exactly_once() {
    in_every_mode(|lua| {
        let script = "local c, failures = ..., 0
            local function run() for i = 1, 6000 do c:add(1) end end
            for _ = 1, 8 do if not pcall(run) then failures = failures + 1 end end
            return c.count, failures";
        assert_eq!(lua.load(script).call::<(i64, i64)>(Counter(0)).unwrap(), (40000, 8));
    });
}

#[test]
fn typed_functions_convert_alike_in_every_tier() {
    in_every_mode(|lua| {
        let pick = lua.create_typed_function(|(a, b, first): (i64, f64, bool)| Ok(if first { a as f64 } else { b }));
        let odd = lua.create_typed_function(|n: i64| Ok(n % 2 == 1)).unwrap();
        let script = "local pick, odd = ... local sum = 0
            local function tail(i) return odd(i) end
            for i = 1, 5000 do sum = sum + pick(i < 4000 and 1 or '1', 2, tail(i + 0.0)) end
            return sum, select(2, pcall(odd, 1.5))";
        let (sum, message): (f64, String) = lua.load(script).call((pick.unwrap(), odd)).unwrap();
        assert!(sum == 7500.0 && message.contains("no integer representation"), "{sum} {message}");
    });
}

#[test]
fn errors_keep_their_cause_value_and_traceback() {
    let lua = Lua::new();
    let parse =
        lua.create_function(|_, (text, _): (String, Variadic<i64>)| text.parse::<i64>().map_err(Error::external));
    lua.globals().set("parse", parse.unwrap()).unwrap();
    let error = lua.load("local function inner() parse('x') end\ninner()").set_name("a.lua").exec().unwrap_err();
    assert!(error.downcast_ref::<std::num::ParseIntError>().is_some());
    assert!(error.traceback().unwrap().contains("a.lua:1: in local 'inner'\n\ta.lua:2:"), "{error:#}");
    fails(&lua, "parse('1', 2, {})", "bad argument #3 to 'parse' (number expected, got table)");
    let Err(Error::Runtime(error)) = lua.load("error({})").exec() else { panic!("no error") };
    assert_eq!(error.value.type_name(), "table");
    assert!(matches!(lua.load("x =").exec(), Err(Error::Syntax(_))));
}

#[test]
fn a_panic_passes_pcall_and_leaves_the_state_usable() {
    in_every_mode(|lua| {
        let check = |n: i64| if n == 3000 { std::panic::resume_unwind(Box::new(n)) } else { Ok(()) };
        for function in [lua.create_function(move |_, n| check(n)), lua.create_typed_function(check)] {
            let script = lua.load("local f = ... pcall(coroutine.wrap(function() for i = 1, 4000 do f(i) end end))");
            let panic = catch_unwind(AssertUnwindSafe(|| script.call::<()>(function.unwrap()))).unwrap_err();
            assert_eq!(panic.downcast_ref(), Some(&3000i64));
            assert_eq!(lua.load("1 + 1").eval::<i64>().unwrap(), 2);
        }
    });
}

#[test]
fn scoped_functions_borrow_and_then_expire() {
    let (lua, mut seen) = (Lua::new(), Vec::new());
    let outcome = lua.scope(|scope| {
        let note = scope.create_function_mut(|_, n: i64| {
            seen.push(n);
            Ok(())
        });
        lua.globals().set("note", note?)?;
        lua.load("note(1) note(2)").exec()
    });
    outcome.unwrap();
    assert_eq!(seen, [1, 2]);
    fails(&lua, "note(3)", "scope has ended");
}

#[test]
fn destructors_and_typed_functions_cannot_enter() {
    struct Probe(Table, Arc<Mutex<Option<Result<i64>>>>);
    impl UserData for Probe {}
    impl Drop for Probe {
        fn drop(&mut self) {
            *self.1.lock().unwrap() = Some(self.0.len());
        }
    }
    let (lua, seen) = (Lua::new(), Arc::default());
    lua.create_userdata(Probe(lua.globals(), Arc::clone(&seen))).unwrap();
    lua.gc_collect().unwrap();
    assert!(matches!(*seen.lock().unwrap(), Some(Err(Error::Busy))));
    let globals = lua.globals();
    lua.globals().set("peek", lua.create_typed_function(move |()| globals.len()).unwrap()).unwrap();
    fails(&lua, "peek()", "cannot be used from a typed function");
}

#[test]
fn a_state_dropped_from_within_lasts_until_the_call_ends() {
    let (lua, owner) = (Lua::new(), Arc::new(Mutex::new(None)));
    let slot = owner.clone();
    let close = lua.create_function(move |_, ()| Ok(slot.lock().unwrap().take().is_some())).unwrap();
    let script = lua.load("return (...)() and #('x'):rep(100)").into_function().unwrap();
    *owner.lock().unwrap() = Some(lua);
    assert_eq!(script.call::<i64>(&close).unwrap(), 100);
    assert!(matches!(script.call::<i64>(&close), Err(Error::Closed)));
}

/// Converts by way of the state, so that a call with one takes the general path.
struct Boxed(i64);

impl FromLua for Boxed {
    fn from_lua(value: Value, lua: &Lua) -> Result<Boxed> {
        lua.load("local function deep(n) if n > 0 then deep(n - 1) end end deep(500) return ...").call(value).map(Boxed)
    }
}

#[test]
fn hot_host_functions_convert_anything_and_may_use_the_state() {
    in_every_mode(|lua| {
        let mix = lua.create_function(|lua, (n, text, rest): (u16, Option<String>, Variadic<f64>)| {
            if n % 1000 == 0 {
                lua.load("step = step + 1 collectgarbage()").exec()?;
            }
            Ok((n, text, rest.iter().sum::<f64>(), Variadic(vec![true; usize::from(n % 50)])))
        });
        let unbox = lua.create_function(|_, (a, b, c): (String, Boxed, i64)| Ok((a, vec![b.0 + c])));
        let script = "local mix, unbox = ... step = 0 local steps = 0
            for i = 1, 5000 do
                local kept = {i}
                local n, text, sum = mix(i < 4500 and i or i + 0.0, i % 2 == 0 and 'x' or nil, 1, i < 4800 and 0.5 or '0.5')
                assert(n == kept[1] and text == (i % 2 == 0 and 'x' or nil) and sum == 1.5)
                assert(select('#', mix(i % 50 + 1)) == 3 + (i + 1) % 50)
                steps = steps + step
            end
            local text, list = unbox('a', 1, 2)
            return steps, text .. list[1], select(2, pcall(mix, -1))";
        let (steps, text, message): (i64, String, String) =
            lua.load(script).call((mix.unwrap(), unbox.unwrap())).unwrap();
        assert_eq!((steps, &*text), (10005, "a3"));
        assert!(message.contains("#1") && message.contains("out of range"), "{message}");
    });
}

#[test]
fn hot_calls_from_rust_pass_anything_and_recover_from_errors() {
    in_every_mode(|lua| {
        let source = "function(n, ...) local _ <close> = nil if n % 700 == 0 then error('round') end return n, ... end";
        let function: Function = lua.load(source).eval().unwrap();
        for n in 1..4000usize {
            match function.call::<(usize, String, Variadic<i64>)>((n, "s", Variadic(vec![1; n % 300]))) {
                Ok((first, text, rest)) => assert_eq!((first, &*text, rest.len()), (n, "s", n % 300)),
                Err(error) => assert!(n % 700 == 0 && error.traceback().unwrap().contains("chunk:1:"), "{error:#}"),
            }
        }
        assert_eq!(function.call::<(Boxed, Vec<i64>)>((1, vec![2])).map(|(a, b)| (a.0, b)).unwrap(), (1, vec![2]));
    });
}

#[test]
fn recursion_through_the_host_ends_in_an_error() {
    in_every_mode(|lua| {
        let again = lua.create_function(|lua, source: String| lua.load(&source).call::<()>(source.as_str()));
        lua.globals().set("again", again.unwrap()).unwrap();
        fails(lua, "again('again(...)')", "stack overflow");
    });
}

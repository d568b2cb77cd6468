//! What Lua 5.5 accepts and refuses, with the messages that PUC Lua 5.5.0 gives.

use gibbous_bytecode::{Dialect, Prototype, chunk};

fn compile(dialect: Dialect, source: &str) -> Result<Prototype, String> {
    let compiled = gibbous_compiler::compile(dialect, source.as_bytes(), b"=t", 0);
    compiled
        .inspect(|prototype| chunk::verify(prototype).unwrap())
        .map_err(|message| String::from_utf8(message).unwrap())
}

#[track_caller]
fn check(source: &str, expected: &str) {
    assert_eq!(compile(Dialect::Lua55, source).err().as_deref().unwrap_or("accepted"), expected);
}

#[test]
fn declaring_one_global_means_declaring_all() {
    check("global x; return x, y", "t:1: variable 'y' not declared");
    check("global x; function x() return function() return y end end", "t:1: variable 'y' not declared");
    check("do global x end return y", "accepted");
    check("global *; global x; return y", "accepted");
    check("global x = x", "accepted");
    check("global <const> *; y = 1", "t:1: attempt to assign to const variable 'y'");
    check("global <const> *; global y; y = 1; z.field = 2", "accepted");
    check("local x; global x <const>; function x() end", "t:1: attempt to assign to const variable 'x'");
    check("global x <close>", "t:1: global variables cannot be to-be-closed");
    check("global _ENV, a; a = 1", "t:1: _ENV is global when accessing variable 'a'");
    check("goto l; global *; ::l:: x()", "t:1: <goto l> at line 1 jumps into the scope of '*'");
    check("global = 1; global(); global.x = global", "accepted");
}

#[test]
fn loop_variables_and_vararg_parameters_are_read_only() {
    check("for i = 1, 2 do i = 3 end", "t:1: attempt to assign to const variable 'i'");
    check("for k, v in f do v = 1; function k() end end", "t:1: attempt to assign to const variable 'k'");
    check("function f(...t) t = 1 end", "t:1: attempt to assign to const variable 't'");
    check("local <const> a, b = f()\nb = 1\n\nf()", "t:2: attempt to assign to const variable 'b'");
    check("while x do function f() break end end", "t:1: break outside loop near 'break'");
}

#[test]
fn a_vararg_parameter_is_a_table_only_if_it_has_to_be() {
    let has_table = |body| {
        compile(Dialect::Lua55, &format!("return function(...t) {body} end")).unwrap().children[0].has_vararg_table
    };
    assert!(!has_table("for i = 1, t.n do f(t[i], t[i].x, ...) end"));
    for body in ["return t", "return #t", "t[1] = 2", "t:m()", "return function() return t.n end"] {
        assert!(has_table(body), "{body}");
    }
}

#[test]
fn limits_have_their_messages() {
    check(&"local a ".repeat(201), "t:1: too many local variables (limit is 200) in main function near <eof>");
    check(&"local a <const> = 1 ".repeat(300), "accepted");
    check(&"global a ".repeat(40_000), "too many variable declarations (limit is 32767)");
    check(&format!("f({}1)", "1,".repeat(300)), "t:1: too many registers (limit is 255) in main function near '1'");
    check(&format!("return {}1", "1,".repeat(254)), "t:1: too many returns (limit is 255) in main function near <eof>");
    check(&format!("global {}a = 1", "a,".repeat(300)), "C stack overflow");
    check(&format!("return {{{}}}", "1,".repeat(5000)), "accepted");
}

#[test]
fn lua_54_has_none_of_this() {
    for source in ["global x", "global *", "local <const> a = 1", "function f(...t) end"] {
        assert!(compile(Dialect::Lua54, source).is_err() && compile(Dialect::Lua55, source).is_ok(), "{source}");
    }
}

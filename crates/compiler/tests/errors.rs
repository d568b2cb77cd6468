//! Compile errors, each with the message that PUC Lua 5.4.8 gives.

use gibbous_bytecode::Dialect;

#[track_caller]
fn check(source: &[u8], expected: &str) {
    assert_eq!(
        String::from_utf8(gibbous_compiler::compile(Dialect::Lua54, source, b"=t", 0).unwrap_err()).unwrap(),
        expected
    );
}

#[test]
fn malformed_tokens() {
    check(b"x = 3x", "t:1: malformed number near '3x'");
    check(b"x = 1..2", "t:1: malformed number near '1..2'");
    check(b"x = 'a\nb'", "t:1: unfinished string near ''a'");
    check(b"x = 'a", "t:1: unfinished string near <eof>");
    check(b"x = '\\65\\q'", "t:1: invalid escape sequence near ''A\\q'");
    check(b"x = '\\256a'", "t:1: decimal escape too large near ''\\256a'");
    check(b"x = '\\x4g'", "t:1: hexadecimal digit expected near ''\\x4g'");
    check(b"x = '\\u1'", "t:1: missing '{' near ''\\u1'");
    check(b"x = '\\u{1'", "t:1: missing '}' near ''\\u{1''");
    check(b"x = '\\u{80000000}'", "t:1: UTF-8 value too large near ''\\u{80000000'");
    check(b"x = [=", "t:1: invalid long string delimiter near '[='");
    check(b"x = [[\n", "t:2: unfinished long string (starting at line 1) near <eof>");
    check(b"--[==[\n]]", "t:2: unfinished long comment (starting at line 1) near <eof>");
    check(b"x = \xc8", "t:1: unexpected symbol near '<\\200>'");
    check(b"x = \x00", "t:1: unexpected symbol");
}

#[test]
fn every_line_ending_counts_once() {
    check(b"\r\n\n\r\r\r\n\n?", "t:6: unexpected symbol near '?'");
    check(b"x = '\\z\r\n\\\r\n' ?", "t:3: unexpected symbol near '?'");
}

#[test]
fn broken_grammar() {
    check(b"x", "t:1: syntax error near <eof>");
    check(b"f() = 1", "t:1: syntax error near '='");
    check(b"x = }", "t:1: unexpected symbol near '}'");
    check(b"local 'a\\66'", "t:1: <name> expected near ''aB''");
    check(b"local [=[\na]=]", "t:2: <name> expected near '[=[a]=]'");
    check(b"if x then\n\n", "t:3: 'end' expected (to close 'if' at line 1) near <eof>");
    check(b"x = (1", "t:1: ')' expected near <eof>");
    check(b"return 1 2", "t:1: <eof> expected near '2'");
    check(b"for a.b", "t:1: '=' or 'in' expected near '.'");
    check(b"a:b", "t:1: function arguments expected near <eof>");
    check(b"function f(1) end", "t:1: <name> or '...' expected near '1'");
    check(b"function f() return ... end", "t:1: cannot use '...' outside a vararg function near '...'");
}

#[test]
fn broken_scope_rules() {
    check(b"break", "t:1: break outside loop at line 1");
    check(b"goto a", "t:1: no visible label 'a' for <goto> at line 1");
    check(b"::a:: do ::a:: end", "t:1: label 'a' already defined on line 1");
    check(b"goto a; local x; ::a:: x()", "t:1: <goto a> at line 1 jumps into the scope of local 'x'");
    check(b"repeat goto a; local x ::a:: until x", "t:1: <goto a> at line 1 jumps into the scope of local 'x'");
    check(b"::a:: function f() goto a end", "t:1: no visible label 'a' for <goto> at line 1");
    check(b"local x <other>", "t:1: unknown attribute 'other'");
    check(b"local a <close>, b <close>", "t:1: multiple to-be-closed variables in local list");
    check(b"local a <const> = 1; a = 2", "t:1: attempt to assign to const variable 'a'");
    check(b"local a <close> = x; function f() a = 2 end", "t:1: attempt to assign to const variable 'a'");
    check(b"local f <const> = {}; function f() end", "t:1: attempt to assign to const variable 'f'");
}

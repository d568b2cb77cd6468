//! Source at and beyond the compiler's limits.

use gibbous_bytecode::{Dialect, OpCode, Prototype, chunk};

fn compile(source: &str) -> Result<Prototype, String> {
    gibbous_compiler::compile(Dialect::Lua54, source.as_bytes(), b"=t", 0)
        .map_err(|message| String::from_utf8(message).unwrap())
}

fn numbered(count: usize, item: impl Fn(usize) -> String, separator: &str) -> String {
    (0..count).map(item).collect::<Vec<_>>().join(separator)
}

#[test]
fn limits_have_their_messages() {
    let names = |prefix: &str| numbered(150, |index| format!("{prefix}{index}"), ",");
    let (a, b) = (names("a"), names("b"));
    for (source, expected) in [
        ("local a ".repeat(201), "t:1: too many local variables (limit is 200) in main function near <eof>"),
        (format!("f({}1)", "1,".repeat(300)), "t:1: function or expression needs too many registers near '1'"),
        (
            format!("local {a} function f() local {b}\nreturn function() return {{{a},{b}}} end end"),
            "t:2: too many upvalues (limit is 255) in function at line 2 near ','",
        ),
        (format!("for i = 1, 2 do {} end", "a = 1 ".repeat(131_071)), "t:1: control structure too long near 'end'"),
        ("goto a ".repeat(40_000), "too many labels/gotos (limit is 32767)"),
        ("do local a end ".repeat(40_000), "too many local variables (limit is 32767)"),
        ("a = function() end ".repeat(131_072), "too many functions (limit is 131071)"),
    ] {
        assert_eq!(compile(&source).unwrap_err(), expected);
    }
}

#[test]
fn runaway_nesting_is_an_error_even_on_a_small_stack() {
    let check = || {
        for opener in ["(", "{", "{a=", "- ", "a..", "a^", "f(", "a[", "function() return ", "function() a,a="] {
            assert_eq!(compile(&format!("x = {}", opener.repeat(500))).unwrap_err(), "C stack overflow", "{opener}");
        }
        for opener in ["do ", "if a then ", "while a do ", "repeat ", "function f() ", "::a:: ", "a,"] {
            assert_eq!(compile(&opener.repeat(500)).unwrap_err(), "C stack overflow", "{opener}");
        }
    };
    std::thread::Builder::new().stack_size(192 << 10).spawn(check).unwrap().join().unwrap();
}

#[test]
fn nesting_shares_its_limit_with_the_caller() {
    assert!(gibbous_compiler::compile(Dialect::Lua54, b"return (1)", b"=t", 196).is_ok());
    assert_eq!(gibbous_compiler::compile(Dialect::Lua54, b"return (1)", b"=t", 197).unwrap_err(), b"C stack overflow");
}

#[test]
fn long_flat_programs_compile_and_verify() {
    for source in [
        format!("return a{}", " or a and a".repeat(100_000)),
        format!("if a then {} end", "elseif a then ".repeat(100_000)),
        numbered(30_000, |index| format!("goto l{index}"), " ")
            + " "
            + &numbered(30_000, |index| format!("::l{index}:: f()"), " "),
    ] {
        assert_eq!(chunk::verify(&compile(&source).unwrap()), Ok(()));
    }
}

#[test]
fn constants_beyond_an_operand_use_an_extra_argument() {
    let prototype = compile(&format!("return {{{}}}", numbered(132_000, |index| format!("{index}.5"), ","))).unwrap();
    let count = prototype.code.iter().filter(|instruction| instruction.opcode() == OpCode::LoadKX).count();
    assert_eq!((count, chunk::verify(&prototype)), (132_000 - (1 << 17), Ok(())));
}

//! What error messages and `debug.getinfo` learn from compiled code.

use gibbous_bytecode::{Dialect, OpCode, Prototype, names};

fn compile(source: &str) -> Prototype {
    gibbous_compiler::compile(Dialect::Lua54, source.as_bytes(), b"=t", 0).unwrap()
}

#[test]
fn called_functions_are_named_as_written() {
    for (source, opcode, expected) in [
        ("f()", OpCode::Call, "global f"),
        ("local f; f()", OpCode::Call, "local f"),
        ("_ENV()", OpCode::Call, "upvalue _ENV"),
        ("local _ENV; f()", OpCode::Call, "global f"),
        ("a._ENV.f()", OpCode::Call, "field f"),
        ("a[1]()", OpCode::Call, "field integer index"),
        ("a[b]()", OpCode::Call, "field ?"),
        ("return a:m()", OpCode::TailCall, "method m"),
        ("('s')()", OpCode::Call, "constant s"),
        ("(a or b)()", OpCode::Call, "nothing"),
        ("f()()", OpCode::Call, "nothing"),
        ("for _ in a do end", OpCode::TForCall, "for iterator for iterator"),
        ("a = a - 1", OpCode::MmBinI, "metamethod sub"),
        ("a = a >= 1", OpCode::GeI, "metamethod le"),
    ] {
        let prototype = compile(source);
        let pc = prototype.code.iter().rposition(|instruction| instruction.opcode() == opcode).unwrap();
        let name = names::called_function_name(&prototype, pc)
            .map(|name| format!("{} {}", name.kind, name.name.escape_ascii()));
        assert_eq!(name.as_deref().unwrap_or("nothing"), expected, "{source}");
    }
}

#[test]
fn failed_arithmetic_has_not_overwritten_its_operand() {
    let prototype = compile("return a + 1");
    assert_eq!(prototype.code[3].opcode(), OpCode::MmBinI);
    assert_eq!(names::register_name(&prototype, 3, 0).unwrap().name, b"a");
}

#[test]
fn active_lines_leave_out_the_preparation_of_varargs() {
    assert_eq!(compile("return function(...)\n\n  f()\n  g()\nend").children[0].active_lines(), [3, 4, 5]);
}

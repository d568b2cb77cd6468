//! Each promise of the verifier, shown by a function that breaks it.

use gibbous_bytecode::OpCode::*;
use gibbous_bytecode::number::ArithOp;
use gibbous_bytecode::{Constant, Dialect, Instruction, OpCode, Prototype, UpvalueDescriptor, chunk};

fn op(opcode: OpCode, a: u8, b: u8, c: u8) -> Instruction {
    Instruction::from_abc(opcode, a, b, c)
}

fn wide(opcode: OpCode, a: u8, bx: usize) -> Instruction {
    Instruction::from_abx(opcode, a, bx)
}

fn jump(offset: i32) -> Instruction {
    Instruction::from_ax(Jmp, (Instruction::JUMP_BIAS + offset) as usize)
}

/// Eight parameters, the constants 1.5, "k" and a long string, and a closing return after `body`.
fn function(body: &[Instruction]) -> Prototype {
    Prototype {
        max_stack_size: 8,
        parameter_count: 8,
        code: [body, &[op(Return, 0, 1, 0).with_k(true)]].concat(),
        constants: vec![
            Constant::Float(1.5),
            Constant::String(b"k"[..].into()),
            Constant::String([b'k'; 41][..].into()),
        ],
        ..Prototype::default()
    }
}

fn flaw(prototype: &Prototype) -> &'static str {
    chunk::verify(prototype).err().map_or("none", |flaw| flaw.reason)
}

#[test]
fn instructions_are_checked() {
    let (add, fallback) = (op(Add, 0, 1, 2), op(MmBin, 1, 2, ArithOp::Add.event()));
    let cases: &[(&[Instruction], &str)] = &[
        (&[add, fallback, op(Call, 1, 7, 0), op(Call, 0, 0, 9), jump(-5)], "none"),
        (
            &[
                wide(ForPrep, 4, 0),
                wide(ForLoop, 4, 1),
                op(LoadNil, 4, 0, 0),
                wide(TForPrep, 1, 0),
                op(TForCall, 1, 0, 3),
                wide(TForLoop, 1, 2),
            ],
            "none",
        ),
        (&[Instruction(83)], "unknown opcode"),
        (&[op(Move, 0, 8, 0)], "register out of range"),
        (&[op(LoadNil, 4, 4, 0)], "register out of range"),
        (&[op(Call, 4, 5, 1)], "register out of range"),
        (&[op(Call, 4, 1, 6)], "register out of range"),
        (&[op(SelfOp, 7, 0, 0)], "register out of range"),
        (&[wide(TForPrep, 2, 0), op(TForCall, 2, 0, 1), wide(TForLoop, 2, 2)], "register out of range"),
        (&[op(GetUpval, 0, 0, 0)], "upvalue out of range"),
        (&[wide(Closure, 0, 0)], "function out of range"),
        (&[wide(LoadK, 0, 3)], "constant out of range"),
        (&[op(LoadKX, 0, 0, 0), Instruction::from_ax(ExtraArg, 3)], "constant out of range"),
        (&[op(GetField, 0, 0, 2)], "constant of the wrong type"),
        (&[op(AddK, 0, 0, 1)], "constant of the wrong type"),
        (&[op(BOrK, 0, 0, 0)], "constant of the wrong type"),
        (&[op(SelfOp, 0, 0, 0).with_k(true)], "constant of the wrong type"),
        (&[jump(1)], "jump out of range"),
        (&[jump(-2)], "jump out of range"),
        (&[op(LFalseSkip, 0, 0, 0)], "jump out of range"),
        (&[jump(1), add, fallback], "jump into the middle of an operation"),
        (&[jump(1), op(Call, 1, 1, 0), op(Call, 0, 0, 1)], "jump into the middle of an operation"),
        (&[op(Test, 0, 0, 0), op(Move, 0, 0, 0)], "test without a jump"),
        (&[add], "arithmetic without its fallback"),
        (&[add, fallback.with_b(3)], "arithmetic without its fallback"),
        (&[add, fallback.with_c(ArithOp::Sub.event())], "arithmetic without its fallback"),
        (&[fallback], "half of an instruction pair"),
        (&[op(ExtraArg, 0, 0, 0)], "half of an instruction pair"),
        (&[op(SetList, 0, 0, 0)], "half of an instruction pair"),
        (&[op(NewTable, 0, 0, 0)], "missing extra argument"),
        (&[op(Call, 0, 1, 0)], "open results without a consumer"),
        (&[op(Call, 1, 1, 0), op(Call, 1, 0, 1)], "open results without a consumer"),
        (&[wide(ForPrep, 0, 0), wide(ForLoop, 1, 1)], "unmatched loop"),
        (&[wide(ForLoop, 0, 0)], "unmatched loop"),
        (&[op(Vararg, 0, 0, 2)], "'...' outside a vararg function"),
        (&[op(Move, 0, 0, 0), op(VarargPrep, 0, 0, 0)], "misplaced vararg preparation"),
        (&[op(Return, 0, 1, 1)], "return of the wrong kind"),
        (&[op(Tbc, 0, 0, 0), op(Return0, 0, 1, 0)], "return of the wrong kind"),
    ];
    for (index, (body, expected)) in cases.iter().enumerate() {
        assert_eq!(flaw(&function(body)), *expected, "case {index}");
    }
}

#[test]
fn the_use_of_registers_is_checked_on_every_path() {
    const UNWRITTEN: &str = "register read before it is written";
    const OPEN: &str = "register reused while open";
    let (call, read, test) = (op(Call, 4, 1, 1), op(Move, 0, 5, 0), op(Test, 0, 0, 0));
    let (capture, declare, close) = (wide(Closure, 7, 0), op(Tbc, 5, 0, 0), op(Close, 5, 0, 0));
    let (prepare, repeat, extra) = (wide(ForPrep, 3, 1), wide(ForLoop, 3, 2), Instruction::from_ax(ExtraArg, 9));
    let cases: &[(&[Instruction], &str)] = &[
        (&[call, read], UNWRITTEN),
        (&[op(Call, 4, 1, 3), read], "none"),
        (&[test, jump(1), call, read], UNWRITTEN),
        (&[read, call, jump(-3)], UNWRITTEN),
        (&[op(Concat, 4, 2, 0), read], UNWRITTEN),
        (&[call, op(TestSet, 5, 0, 0), jump(0), read], UNWRITTEN),
        (&[call, op(Call, 6, 1, 0)], "open results without a consumer"),
        (&[op(Call, 5, 1, 1), op(LoadNil, 6, 0, 0), op(Call, 6, 1, 0), op(Call, 4, 0, 1)], UNWRITTEN),
        (&[call, capture], "register captured before it is written"),
        (&[capture, call], OPEN),
        (&[capture, close, call], "none"),
        (&[declare, test, jump(1), close, call], OPEN),
        (&[declare, op(Concat, 4, 2, 0)], OPEN),
        (&[declare, op(LoadNil, 4, 1, 0)], "variable to be closed is overwritten"),
        (&[declare, op(Tbc, 4, 0, 0)], "variables closed out of order"),
        (&[declare, jump(-2)], "variables closed out of order"),
        (
            &[declare, op(TailCall, 6, 1, 0).with_k(true), op(Return, 6, 0, 0).with_k(true)],
            "tail call with variables to close",
        ),
        (&[prepare, op(Move, 6, 0, 0), repeat], "none"),
        (&[prepare, op(Move, 4, 0, 0), repeat], "loop state overwritten"),
        (&[prepare, capture, repeat], "loop state overwritten"),
        (&[jump(1), prepare, read, repeat], "jump into a loop"),
        (&[wide(ForPrep, 0, 1), wide(ForPrep, 4, 1), wide(ForLoop, 0, 2), wide(ForLoop, 4, 2)], "overlapping loops"),
        (&[op(NewTable, 7, 20, 0), extra], "table size out of range"),
        (&[op(NewTable, 7, 0, 0).with_k(true), extra], "table size out of range"),
        (&[op(SetList, 0, 1, 0).with_k(true), extra], "table size out of range"),
    ];
    let upvalues = vec![UpvalueDescriptor { name: None, in_stack: true, index: 5, kind: 0 }];
    let children = vec![Prototype { upvalues, ..function(&[]) }.into()];
    for (index, (body, expected)) in cases.iter().enumerate() {
        assert_eq!(flaw(&Prototype { children: children.clone(), ..function(body) }), *expected, "case {index}");
    }
}

#[test]
fn a_read_only_loop_variable_is_the_loops_own() {
    let in_loop = |body: &[Instruction]| {
        let ends = [wide(ForPrep, 3, body.len()), wide(ForLoop, 3, body.len() + 1)];
        let upvalues = vec![UpvalueDescriptor { name: None, in_stack: true, index: 5, kind: 1 }];
        let children = vec![Prototype { upvalues, ..function(&[]) }.into()];
        flaw(&Prototype { dialect: Dialect::Lua55, children, ..function(&[&ends[..1], body, &ends[1..]].concat()) })
    };
    let (capture, close) = (wide(Closure, 6, 0), op(Close, 5, 0, 0));
    assert_eq!(in_loop(&[op(Move, 6, 5, 0)]), "none");
    assert_eq!(in_loop(&[op(Move, 5, 0, 0)]), "loop state overwritten");
    assert_eq!(in_loop(&[capture, close]), "none");
    assert_eq!(in_loop(&[capture, close, op(Move, 0, 0, 0)]), "loop state overwritten");
    assert_eq!(in_loop(&[capture, jump(1), close]), "register reused while open");
}

#[test]
fn varargs_are_read_from_where_they_are() {
    let check = |has_vararg_table: bool, instruction| {
        let code = vec![op(VarargPrep, 2, 0, 0), instruction, op(Return, 0, 1, if has_vararg_table { 0 } else { 3 })];
        let shape = Prototype { dialect: Dialect::Lua55, is_vararg: true, parameter_count: 2, ..function(&[]) };
        flaw(&Prototype { has_vararg_table, code, ..shape })
    };
    for (instruction, needs_table) in
        [(op(GetVarg, 3, 2, 0), false), (op(Vararg, 3, 2, 2), false), (op(Vararg, 3, 2, 2).with_k(true), true)]
    {
        assert_eq!(check(needs_table, instruction), "none");
        assert_eq!(check(!needs_table, instruction), "'...' of the wrong kind");
    }
    assert_eq!(check(false, wide(ErrNNil, 0, 4)), "constant out of range");
}

#[test]
fn functions_are_checked() {
    assert_eq!(flaw(&Prototype::default()), "function without code");
    assert_eq!(flaw(&Prototype { code: vec![op(Move, 0, 0, 0)], ..function(&[]) }), "code runs off the end");
    assert_eq!(flaw(&Prototype { parameter_count: 9, ..function(&[]) }), "more parameters than registers");
    let reentrant = Prototype { is_vararg: true, ..function(&[op(VarargPrep, 8, 0, 0), jump(-2)]) };
    assert_eq!(flaw(&reentrant), "jump into the middle of an operation");
    let capturing = |index, body: &[Instruction]| {
        let upvalues = vec![UpvalueDescriptor { name: None, in_stack: true, index, kind: 0 }];
        Prototype { children: vec![Prototype { upvalues, ..function(&[]) }.into()], ..function(body) }
    };
    assert_eq!(flaw(&capturing(8, &[])), "captured variable out of range");
    assert_eq!(flaw(&capturing(7, &[op(Return, 0, 1, 0)])), "return of the wrong kind");
}

#[test]
fn reading_verifies_and_bounds_nesting() {
    let error = |prototype: &Prototype| {
        String::from_utf8(chunk::read(Dialect::Lua54, &chunk::write(prototype, true), b"=t").unwrap_err()).unwrap()
    };
    assert_eq!(error(&function(&[jump(9)])), "t: bad binary format (jump out of range at instruction 0)");
    let deep = (0..300).fold(function(&[]), |child, _| Prototype { children: vec![child.into()], ..function(&[]) });
    assert_eq!(error(&deep), "t: bad binary format (functions nested too deeply)");
}

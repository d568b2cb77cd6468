//! Bytecode as text: one line an instruction, with its program counter, its source line and its decoded operands.

use crate::number::NumberText;
use crate::{Constant, Dialect, OpCode, Operand, Prototype};

/// Lists a verified function and then, depth first, those nested in it.
pub fn listing(prototype: &Prototype) -> String {
    let mut text = heading(prototype);
    let mut lines = prototype.instruction_lines();
    for (pc, instruction) in prototype.code.iter().enumerate() {
        let line = lines.next().map_or("-".to_owned(), |line| line.to_string());
        let row =
            format!("{pc:>5} {:<7}{:<11}{}", format!("[{line}]"), instruction.opcode().name(), operands(prototype, pc));
        text += row.trim_end();
        text += "\n";
    }
    for local in &prototype.locals {
        text += &format!("  local {} {}..{}\n", local.name.escape_ascii(), local.start_pc, local.end_pc);
    }
    for child in &prototype.children {
        text += "\n";
        text += &listing(child);
    }
    text
}

fn heading(prototype: &Prototype) -> String {
    format!(
        "function {}:{}-{} parameters={}{} registers={} upvalues={}\n",
        String::from_utf8_lossy(&prototype.short_name()),
        prototype.line_defined,
        prototype.last_line_defined,
        prototype.parameter_count,
        match (prototype.is_vararg, prototype.has_vararg_table) {
            (_, true) => "+table",
            (true, false) => "+",
            (false, false) => "",
        },
        prototype.max_stack_size,
        prototype.upvalues.len(),
    )
}

fn operands(prototype: &Prototype, pc: usize) -> String {
    let instruction = prototype.code[pc];
    let opcode = instruction.opcode();
    let constant = |index: usize| constant_text(&prototype.constants[index], prototype.dialect);
    let (b, c) = match opcode {
        OpCode::NewTable | OpCode::SetList => instruction.table_operands(prototype.dialect),
        _ => (instruction.b(), instruction.c()),
    };
    let mut words = Vec::new();
    for (operand, value) in opcode.operands().into_iter().zip([instruction.a(), b, c]) {
        words.push(match operand {
            Operand::Unused => continue,
            Operand::RegisterOrConstant if instruction.k() => constant(value),
            Operand::Target | Operand::Register | Operand::Level | Operand::RegisterOrConstant => format!("r{value}"),
            Operand::Upvalue => match prototype.upvalue_name(value) {
                Some(name) => format!("u{value}({})", name.escape_ascii()),
                None => format!("u{value}"),
            },
            Operand::Constant | Operand::FieldName | Operand::NumberConstant | Operand::IntegerConstant => {
                constant(value)
            }
            Operand::Count => value.to_string(),
            Operand::Signed => (value as i32 - crate::Instruction::BYTE_BIAS).to_string(),
            Operand::SignedBx => instruction.sbx().to_string(),
            Operand::ConstantBx => constant(instruction.bx()),
            Operand::OptionalConstantBx => instruction.bx().checked_sub(1).map_or("?".to_owned(), constant),
            Operand::ChildBx => format!("child{}", instruction.bx()),
            Operand::Extra => instruction.ax().to_string(),
            Operand::Jump => format!("-> {}", pc as i64 + 1 + i64::from(instruction.sj())),
            Operand::CountBx => match opcode {
                OpCode::ForPrep => format!("-> {}", pc + 2 + instruction.bx()),
                OpCode::TForPrep => format!("-> {}", pc + 1 + instruction.bx()),
                _ => format!("-> {}", pc + 1 - instruction.bx()),
            },
        });
    }
    let has_flag = matches!(
        opcode.operands(),
        [_, Operand::Register | Operand::Count | Operand::Signed | Operand::NumberConstant, Operand::Count]
    );
    if opcode.is_test() {
        words.push(format!("is {}", instruction.k()));
    } else if has_flag && instruction.k() {
        words.push("k".to_owned());
    }
    words.join(" ")
}

fn constant_text(constant: &Constant, dialect: Dialect) -> String {
    match (constant, constant.as_number()) {
        (_, Some(number)) => NumberText::new(number, dialect.float_digits).as_bytes().escape_ascii().to_string(),
        (Constant::String(bytes), _) => format!("\"{}\"", bytes.escape_ascii()),
        (Constant::Boolean(value), _) => value.to_string(),
        (Constant::Signed(value), _) => format!("{value}LL"),
        (Constant::Unsigned(value), _) => format!("{value}ULL"),
        (Constant::Imaginary(value), _) => constant_text(&Constant::Float(*value), dialect) + "i",
        _ => "nil".to_owned(),
    }
}

//! What must hold of the front end's answer to any input. A property panics if it does not.

use super::Target;
use gibbous_bytecode::number::{Number, NumberText, Numbers};
use gibbous_bytecode::{Dialect, Prototype, chunk, listing, names};
use gibbous_ffi::parser::{Parameter, Parser};
use gibbous_ffi::types::{TypeId, Types};
use std::hint::black_box;

/// Returns whether the input was accepted.
pub type Property = fn(&[u8]) -> bool;

pub fn of(target: Target) -> Option<Property> {
    match target {
        Target::Source => Some(|source| in_any_dialect(compiled_code_verifies, source)),
        Target::Chunks => Some(|bytes| in_any_dialect(accepted_chunks_can_be_inspected, bytes)),
        Target::Luajit => Some(|bytes| accepted_chunks_can_be_inspected(Dialect::Lua51, bytes)),
        Target::Declarations => Some(declared_types_are_sound),
        Target::Numerals => Some(numerals_survive_printing),
        Target::Bytecode | Target::Patterns | Target::Format | Target::Pack | Target::Serialized => None,
    }
}

/// Checks the input in each dialect.
fn in_any_dialect(property: fn(Dialect, &[u8]) -> bool, input: &[u8]) -> bool {
    Dialect::ALL.map(|dialect| property(dialect, input)).contains(&true)
}

fn compiled_code_verifies(dialect: Dialect, source: &[u8]) -> bool {
    let Ok(prototype) = gibbous_compiler::compile(dialect, source, b"=fuzz", 0) else { return false };
    assert_eq!(chunk::read(dialect, &chunk::write(&prototype, false), b"=fuzz"), Ok(prototype));
    true
}

fn accepted_chunks_can_be_inspected(dialect: Dialect, bytes: &[u8]) -> bool {
    fn inspect(prototype: &Prototype) {
        black_box(prototype.active_lines());
        for (pc, instruction) in prototype.code.iter().enumerate() {
            assert_eq!(prototype.line_at(pc).is_some(), prototype.has_line_info());
            black_box((
                names::called_function_name(prototype, pc),
                names::register_name(prototype, pc, instruction.a()),
            ));
        }
        prototype.children.iter().for_each(|child| inspect(child));
    }
    let Ok(prototype) = chunk::read(dialect, bytes, b"=fuzz") else { return false };
    inspect(&prototype);
    black_box(listing(&prototype));
    let written = chunk::write(&prototype, false);
    assert_eq!(chunk::read(dialect, &written, b"=fuzz").map(|again| chunk::write(&again, false)), Ok(written));
    true
}

fn declared_types_are_sound(text: &[u8]) -> bool {
    let mut types = Types::new(Dialect::ALL[text.len() % Dialect::ALL.len()].ffi);
    let all = [Parameter::Type(TypeId::DOUBLE), Parameter::Name(b"given"), Parameter::Number(3)];
    let parameters = if text.contains(&b'$') { &all[..] } else { &[] };
    let is_accepted = Parser::new(&mut types, text, parameters, usize::MAX).declarations().is_ok()
        | Parser::new(&mut types, text, parameters, usize::MAX).single_type().is_ok();
    for id in types.ids() {
        black_box((types.spell(id), types.signature(id).map(|signature| signature.plan(&types).is_ok())));
        assert!(types[id].alignment.is_power_of_two());
        let Some(record) = types.record(id) else { continue };
        for field in &record.fields {
            let size = field.bits.map_or(types[field.id].size.unwrap_or(0), |bits| bits.bytes.into());
            assert!(field.offset + size <= record.fixed_size);
            assert!(field.bits.is_none_or(|bits| bits.shift + bits.width <= 8 * bits.bytes));
        }
    }
    is_accepted
}

fn numerals_survive_printing(text: &[u8]) -> bool {
    let Some(value) = Numbers::IntegersAndFloats.parse(text) else { return false };
    let again = Numbers::IntegersAndFloats.parse(NumberText::new(value, Dialect::Lua54.float_digits).as_bytes());
    let exactly = Numbers::IntegersAndFloats.parse(NumberText::new(value, Dialect::Lua55.float_digits).as_bytes());
    assert_eq!(exactly, Some(value).filter(|value| value.to_float().is_finite()));
    match value {
        Number::Integer(_) => assert_eq!(again, Some(value)),
        Number::Float(value) if value.is_finite() => {
            assert_eq!(again, format!("{value:.13e}").parse().ok().map(Number::Float))
        }
        Number::Float(value) => assert!(value.is_infinite() && again.is_none()),
    }
    true
}

//! Every type that the FFI's parser makes can be printed and passed, and has its fields inside it.

#![no_main]

use gibbous_ffi::parser::{Parameter, Parser};
use gibbous_ffi::types::{TypeId, Types};
use gibbous_fuzz::Input;
use std::hint::black_box;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let Input { dialect, bytes: text, .. } = Input::new(data);
    let mut types = Types::new(dialect.ffi);
    let all = [Parameter::Type(TypeId::DOUBLE), Parameter::Name(b"given"), Parameter::Number(3)];
    let parameters = if text.contains(&b'$') { &all[..] } else { &[] };
    // The types that were made before an error stay, so they must be sound too.
    _ = Parser::new(&mut types, text, parameters, usize::MAX).declarations();
    _ = Parser::new(&mut types, text, parameters, usize::MAX).single_type();
    types.ids().for_each(|id| check(&types, id));
});

fn check(types: &Types, id: TypeId) {
    black_box((types.spell(id), types.signature(id).map(|signature| signature.plan(types).is_ok())));
    assert!(types[id].alignment.is_power_of_two());
    let Some(record) = types.record(id) else { return };
    for field in &record.fields {
        let size = field.bits.map_or(types[field.id].size.unwrap_or(0), |bits| bits.bytes.into());
        assert!(field.offset + size <= record.fixed_size);
        assert!(field.bits.is_none_or(|bits| bits.shift + bits.width <= 8 * bits.bytes));
    }
}

//! A format or a numeral gives what it does in the dialect's own implementation. The second byte says what it is for: `0`
//! for `string.format`, `1` for `string.pack`, `2` for `os.date` and `3` for `tonumber`.

#![no_main]

use gibbous_bytecode::Dialect;
use gibbous_bytecode::number::{Number, NumberText, Numbers};
use gibbous_fuzz::{Input, library};

const KINDS: [&str; 4] = ["format", "pack", "date", "numeral"];
/// Numerals have slow paths for hundreds of digits. A format that long only repeats what a short one does.
const LONGEST_FORMAT: usize = 48;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let input = Input::new(data);
    let Some((&kind, bytes)) = input.bytes.split_first() else { return };
    let kind = KINDS[usize::from(kind) % KINDS.len()];
    if kind == "numeral" {
        survives_printing(bytes);
    } else if bytes.len() > LONGEST_FORMAT {
        return;
    }
    library::compare(kind, Input { bytes, ..input });
});

/// What parses prints as a numeral of the same value: exactly in Lua 5.5, and to 14 digits in Lua 5.4.
fn survives_printing(numeral: &[u8]) {
    let parse = |text: &[u8]| Numbers::IntegersAndFloats.parse(text);
    let Some(value) = parse(numeral) else { return };
    let again = parse(NumberText::new(value, Dialect::Lua54.float_digits).as_bytes());
    let exactly = parse(NumberText::new(value, Dialect::Lua55.float_digits).as_bytes());
    assert_eq!(exactly, value.to_float().is_finite().then_some(value));
    match value {
        Number::Integer(_) => assert_eq!(again, Some(value)),
        Number::Float(value) if value.is_finite() => {
            assert_eq!(again, format!("{value:.13e}").parse().ok().map(Number::Float))
        }
        Number::Float(value) => assert!(value.is_infinite() && again.is_none()),
    }
}

//! Machine code as text.

use yaxpeax_arch::{Decoder, U8Reader};
use yaxpeax_arm::armv8::a64::InstDecoder;

/// Each instruction's offset and text.
pub fn disassemble(code: &[u8]) -> impl Iterator<Item = (usize, String)> {
    let text = |bytes: &[u8; 4]| match InstDecoder::default().decode(&mut U8Reader::new(bytes)) {
        Ok(instruction) => instruction.to_string(),
        Err(_) => format!(".inst {:#010x}", u32::from_le_bytes(*bytes)),
    };
    (0..).step_by(4).zip(code.as_chunks().0.iter().map(text))
}

//! Machine code as text.

use yaxpeax_x86::amd64::InstDecoder;

/// Each instruction's offset and text.
pub fn disassemble(code: &[u8]) -> impl Iterator<Item = (usize, String)> {
    let (decoder, mut offset) = (InstDecoder::default(), 0);
    std::iter::from_fn(move || {
        let instruction = decoder.decode_slice(&code[offset..]).ok()?;
        let start = offset;
        offset += yaxpeax_arch::LengthedInstruction::len(&instruction).to_const() as usize;
        Some((start, instruction.to_string()))
    })
}

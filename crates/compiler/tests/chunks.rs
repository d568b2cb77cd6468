//! The compiler and the chunk format against what `luac` 5.4.8 writes for the same source.

use gibbous_bytecode::{OpCode, Prototype, chunk, listing};
use std::collections::BTreeSet;

const FULL: &[u8] = include_bytes!("sampler/sampler.luac");
const STRIPPED: &[u8] = include_bytes!("sampler/stripped.luac");

fn sampler() -> Prototype {
    gibbous_compiler::compile(include_bytes!("sampler/sampler.lua"), b"@sampler.lua", 0).unwrap()
}

#[test]
fn the_compiler_writes_what_luac_writes() {
    assert_eq!(listing(&sampler()), listing(&chunk::read(FULL, b"").unwrap()));
    assert_eq!(chunk::write(&sampler(), false), FULL);
    assert_eq!(chunk::write(&sampler(), true), STRIPPED);
}

#[test]
fn the_sampler_has_every_instruction() {
    fn opcodes(prototype: &Prototype) -> BTreeSet<OpCode> {
        let nested = prototype.children.iter().flat_map(|child| opcodes(child));
        prototype.code.iter().map(|instruction| instruction.opcode()).chain(nested).collect()
    }
    let used = opcodes(&sampler());
    assert_eq!(OpCode::ALL.iter().filter(|opcode| !used.contains(opcode)).collect::<Vec<_>>(), [&OpCode::LoadKX]);
}

#[test]
fn a_stripped_chunk_has_no_debug_information() {
    let prototype = chunk::read(STRIPPED, b"").unwrap();
    assert_eq!((&prototype.source, prototype.line_at(0), prototype.local_name(1, 5)), (&None, None, None));
    assert_eq!(chunk::write(&prototype, true), STRIPPED);
}

#[test]
fn every_truncation_is_reported() {
    for length in 0..FULL.len() {
        assert_eq!(
            chunk::read(&FULL[..length], FULL).unwrap_err(),
            b"binary string: bad binary format (truncated chunk)"
        );
    }
}

#[test]
fn a_corrupt_chunk_is_refused_or_is_still_a_chunk() {
    for position in 0..FULL.len() {
        for mask in [0x01, 0x10, 0x80] {
            let mut corrupt = FULL.to_vec();
            corrupt[position] ^= mask;
            match chunk::read(&corrupt, b"@f") {
                Ok(prototype) => assert!(position > 31 && listing(&prototype).starts_with("function")),
                Err(message) => assert!(message.starts_with(b"f: bad binary format (")),
            }
        }
    }
}

#[test]
fn a_listing_shows_lines_operands_and_locals() {
    let source =
        "local t = {}\nfor i = 1, 3 do\n  if i > 1 then t.x = i + 0.5 end\nend\nreturn function() return t end";
    insta::assert_snapshot!(listing(&gibbous_compiler::compile(source.as_bytes(), b"=demo", 0).unwrap()));
}

//! The compiler and the chunk formats against what `luac` 5.4.8 and 5.5.0 write for the same source.

use gibbous_bytecode::{Dialect, OpCode, Prototype, chunk, listing};
use std::collections::BTreeSet;

struct Sample {
    dialect: Dialect,
    name: &'static str,
    source: &'static [u8],
    full: &'static [u8],
    stripped: &'static [u8],
}

const SAMPLES: [Sample; 2] = [
    Sample {
        dialect: Dialect::Lua54,
        name: "@sampler.lua",
        source: include_bytes!("sampler/sampler.lua"),
        full: include_bytes!("sampler/sampler.luac"),
        stripped: include_bytes!("sampler/stripped.luac"),
    },
    Sample {
        dialect: Dialect::Lua55,
        name: "@lua55.lua",
        source: include_bytes!("sampler/lua55.lua"),
        full: include_bytes!("sampler/lua55.luac"),
        stripped: include_bytes!("sampler/lua55-stripped.luac"),
    },
];

impl Sample {
    fn compile(&self) -> Prototype {
        gibbous_compiler::compile(self.dialect, self.source, self.name.as_bytes(), 0).unwrap()
    }
}

#[test]
fn the_compiler_writes_what_luac_writes() {
    for sample in SAMPLES {
        let compiled = sample.compile();
        assert_eq!(listing(&compiled), listing(&chunk::read(sample.dialect, sample.full, b"").unwrap()));
        assert_eq!(chunk::write(&compiled, false), sample.full);
        assert_eq!(chunk::write(&compiled, true), sample.stripped);
    }
}

#[test]
fn the_samples_have_every_instruction() {
    fn opcodes(prototype: &Prototype) -> BTreeSet<OpCode> {
        let nested = prototype.children.iter().flat_map(|child| opcodes(child));
        prototype.code.iter().map(|instruction| instruction.opcode()).chain(nested).collect()
    }
    let used: BTreeSet<_> = SAMPLES.iter().flat_map(|sample| opcodes(&sample.compile())).collect();
    let theirs = OpCode::ALL.iter().filter(|opcode| SAMPLES.iter().any(|sample| opcode.exists_in(sample.dialect)));
    assert_eq!(theirs.filter(|opcode| !used.contains(opcode)).collect::<Vec<_>>(), [&OpCode::LoadKX]);
}

#[test]
fn a_stripped_chunk_has_no_debug_information() {
    for Sample { dialect, stripped, .. } in SAMPLES {
        let prototype = chunk::read(dialect, stripped, b"").unwrap();
        assert_eq!((&prototype.source, prototype.line_at(0), prototype.local_name(1, 5)), (&None, None, None));
        assert_eq!(chunk::write(&prototype, true), stripped);
    }
}

#[test]
fn every_truncation_is_reported() {
    for Sample { dialect, full, .. } in SAMPLES {
        for length in 0..full.len() {
            let message = chunk::read(dialect, &full[..length], full).unwrap_err();
            assert_eq!(message, b"binary string: bad binary format (truncated chunk)");
        }
    }
}

#[test]
fn a_corrupt_chunk_is_refused_or_is_still_a_chunk() {
    for Sample { dialect, full, .. } in SAMPLES {
        for position in 0..full.len() {
            for mask in [0x01, 0x10, 0x80] {
                let mut corrupt = full.to_vec();
                corrupt[position] ^= mask;
                match chunk::read(dialect, &corrupt, b"@f") {
                    Ok(prototype) => assert!(position > 31 && listing(&prototype).starts_with("function")),
                    Err(message) => assert!(message.starts_with(b"f: bad binary format (")),
                }
            }
        }
    }
}

#[test]
fn a_chunk_of_another_dialect_gets_an_error_that_names_both() {
    assert_eq!(
        chunk::read(Dialect::Lua54, SAMPLES[1].full, b"=f").unwrap_err(),
        b"f: bad binary format (version mismatch: the chunk is for Lua 5.5, and this is Lua 5.4)"
    );
}

#[test]
fn a_listing_shows_lines_operands_and_locals() {
    let source =
        "local t = {}\nfor i = 1, 3 do\n  if i > 1 then t.x = i + 0.5 end\nend\nreturn function() return t end";
    insta::assert_snapshot!(listing(
        &gibbous_compiler::compile(Dialect::Lua54, source.as_bytes(), b"=demo", 0).unwrap()
    ));
}

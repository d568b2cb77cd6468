//! The valid inputs that fuzzing starts from. Except for `buffer`, each begins with a digit that chooses its dialect.

use super::Target;
use crate::{differential, workspace};
use anyhow::Result;
use gibbous_bytecode::{Dialect, Prototype, chunk};
use std::fs;

/// In the order of their digits, as `fuzz/src/lib.rs` has them.
const DIALECTS: [Dialect; 4] = [Dialect::Lua54, Dialect::Lua55, Dialect::Lua51, Dialect::Lua51Puc];

const SAMPLER: &str = include_str!("../../../compiler/tests/sampler/sampler.lua");
const SAMPLER_55: &str = include_str!("../../../compiler/tests/sampler/lua55.lua");

const SAMPLER_51: &str = include_str!("../../../../tests/lua/lua51_syntax_own/chunks/sampler.source");

/// What LuaJIT makes of that. It too needs no library.
const LUAJIT_CHUNKS: [&[u8]; 3] = [
    include_bytes!("../../../../tests/lua/lua51_syntax_own/chunks/sampler.full"),
    include_bytes!("../../../../tests/lua/lua51_syntax_own/chunks/sampler.stripped"),
    include_bytes!("../../../../tests/lua/lua51_syntax_own/chunks/sampler.narrow"),
];

/// Programs that run to their end with no library, so that a corrupt instruction is likely to be reached.
const RUNNABLE: [&str; 6] = [
    "local s = 0 for i = 1, 9 do for x = 0.5, 3 do s = s + i * x // 2 % 5 end s = s - (i << 2 & 7) end return s",
    "local t = { 1, 2.5, 'x', n = 3, ... } for i = 1, 9 do t[i], t.n = t[i + 1], #t .. 'a' .. i end return t[1], ...",
    "local function f(a, ...) if a > 0 then return f(a - 1, a, ...) end return { ... } end return #f(5), (f(2))",
    "local n = 0 for i, v in function(l, i) if i < l then return i + 1, {} end end, 9, 0 do v[i] = n n = v end return n",
    "local o, u = { x = 1 }, 0 function o:m(k) u = u + self.x return function() k = k + u return k end end \
     repeat local g = o:m(u) until g() > 20 or not o return u",
    "local c = ... while c do local a <close> = c local b <close> = nil x = x and x + 1 or 0 c = x < 5 and a end return x",
];

/// The same, for what only Lua 5.5 has.
const RUNNABLE_55: [&str; 3] = [
    "local function f(...all) local s = all.n for i = 1, 4 do s = all[i] or s end return s, ... end return f(f(1, ...))",
    "local function f(a, ...all) all[a], all.n = all, a return ... end global g = { f(3, f(2, ...)) } return #g",
    "local f for i = 1, 9 do for k in function(_, c) return not c or nil end do f = function() return i, k end end f() end",
];

const PATTERNS: &str =
    r"^(%w+)=(%w*)$ %b() %f[%a]%a+ (a*(.)%w(%s*)) [^%d,]- ()ll() (.)%1 [a-f%]]? %s*(.-)%s*$ o%sw %z*";

/// For `string.format`, `string.pack`, `os.date` and `tonumber`, in the order of the digits that choose among them.
const FORMATS: [&str; 4] = [
    "%d %5.2f %-10s| %q %#x %+.3e %a %c%c %g%% %05i %.20s %o %.99f %G",
    "<i4 >I2I3 !8bXi8d s1z c5 =jJT fdn i16 !4hxXi4l <s4s I9B",
    "%c !%Y-%m-%dT%H:%M:%S *t !*t %Ey%Od %%%n %a,%b",
    "0 -12 3.25 .5e-3 1e308 0x7fffffffffffffff 9223372036854775807 0x1.8p-1070 99999999999999.5 4.9e-324",
];

/// A list of scalars, nested tables, tables from dictionaries, C data, and pointers.
const SERIALIZED: [&[u8]; 5] = [
    b"\x0c\x06\x01\x02\x22hi\x06\x07\0\0\0\x07\0\0\0\0\0\0\xf8\x3f",
    b"\x0b\x02\x02\x08\x0c\x02\x0a\x01\x02\x21a\x09\x01\x02\x20\x08\x01",
    b"\x0e\0\x09\x02\x0f\0\x23box\x0f\x01\x0e\0\x08",
    b"\x0c\x04\x10\xfe\xff\xff\xff\xff\xff\xff\xff\x11abcdefgh\x12abcdefghijklmnop",
    b"\x0a\x03\x03\x04abcd\x05abcdef\0\0",
];

pub fn of(target: Target) -> Result<Vec<Vec<u8>>> {
    let mut programs = Vec::from_iter(RUNNABLE.into_iter().chain(RUNNABLE_55).map(Vec::from));
    programs.extend([SAMPLER, SAMPLER_55, SAMPLER_51].map(Vec::from));
    Ok(match target {
        Target::Source => {
            programs.extend(differential::samples(6).into_iter().map(Vec::from).chain(test_scripts()?));
            in_each_dialect(|dialect| {
                programs.iter().filter(|source| compile(dialect, source).is_some()).cloned().collect()
            })
        }
        Target::Chunks => in_each_dialect(|dialect| {
            let compiled = programs.iter().filter_map(|source| compile(dialect, source));
            let own = compiled.flat_map(|code| [true, false].map(|strip| chunk::write(&code, strip)));
            let luajits = LUAJIT_CHUNKS.into_iter().filter(|bytes| chunk::read(dialect, bytes, b"").is_ok());
            own.chain(luajits.map(Vec::from)).collect()
        }),
        Target::Patterns => in_each_dialect(|_| PATTERNS.split(' ').map(Vec::from).collect()),
        Target::Formats => in_each_dialect(|_| numbered(FORMATS.map(|list| list.split(' ').map(Vec::from).collect()))),
        Target::Declarations => in_each_dialect(|_| {
            include_str!("declarations.txt").lines().map(|line| line.replace("\\n", "\n").into()).collect()
        }),
        Target::Buffer => SERIALIZED.map(Vec::from).into(),
    })
}

fn compile(dialect: Dialect, source: &[u8]) -> Option<Prototype> {
    gibbous_compiler::compile(dialect, source, b"=sample", 0).ok()
}

fn in_each_dialect(seeds: impl Fn(Dialect) -> Vec<Vec<u8>>) -> Vec<Vec<u8>> {
    numbered(DIALECTS.map(seeds))
}

/// Puts `0` before each input of the first group, `1` before each of the second, and so on.
fn numbered(groups: [Vec<Vec<u8>>; 4]) -> Vec<Vec<u8>> {
    let prefix = |(digit, group): (u8, Vec<Vec<u8>>)| group.into_iter().map(move |rest| [vec![digit], rest].concat());
    (b'0'..).zip(groups).flat_map(prefix).collect()
}

/// Each `tests/lua/TOPIC/PROPERTY.lua`.
fn test_scripts() -> Result<Vec<Vec<u8>>> {
    let mut scripts = Vec::new();
    for topic in fs::read_dir(workspace::root().join("tests/lua"))? {
        let topic = topic?.path();
        if !topic.is_dir() {
            continue;
        }
        for file in fs::read_dir(topic)? {
            let file = file?.path();
            if file.extension().is_some_and(|extension| extension == "lua") {
                scripts.push(fs::read(file)?);
            }
        }
    }
    Ok(scripts)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_dialect_has_seeds_that_it_accepts() {
        let (sources, chunks) = (of(Target::Source).unwrap(), of(Target::Chunks).unwrap());
        for (digit, dialect) in (b'0'..).zip(DIALECTS) {
            assert!(sources.iter().any(|seed| seed[0] == digit && compile(dialect, &seed[1..]).is_some()));
            assert!(chunks.iter().any(|seed| seed[0] == digit && chunk::read(dialect, &seed[1..], b"").is_ok()));
        }
        assert!(LUAJIT_CHUNKS.iter().all(|bytes| chunks.contains(&[b"2", *bytes].concat())));
    }
}

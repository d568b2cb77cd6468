//! The valid inputs that fuzzing starts from, and the fragments that it splices into them.

use super::Target;
use gibbous_bytecode::Dialect;
use gibbous_bytecode::chunk;

pub struct Corpus {
    pub samples: Vec<Vec<u8>>,
    pub words: Vec<Vec<u8>>,
    pub longest: usize,
}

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

const SOURCE_WORDS: &str = "and break do else elseif end for function global * goto if in local nil not or repeat return then until \
    while <const> <close> :: ... .. == // << ( ) { } [ ] [[ ]] [=[ -- \" ' \\ \\u{ \\x \\z 0x 1e , ; = \n \r _ENV ::a:: \
    ? : ?. ?? -> | || && ! != += ..= ~= ~>> const continue LL ULL i _ [1]= [k]= x= nil,";

const C_WORDS: &str = "struct union enum typedef const static unsigned long char double void bool complex sizeof _Alignas \
    __attribute__((packed)) __attribute__((aligned(8))) __attribute__((vector_size(8))) node ( ) { } [ ] [?] [0] * & , ; : \
    ? = << - / % ... $ 0 1 64 2147483647 0xffffffffffffffff ' \" \\ /* # \n";

/// A list of scalars, nested tables, tables from dictionaries, C data, and pointers.
const SERIALIZED: [&[u8]; 5] = [
    b"\x0c\x06\x01\x02\x22hi\x06\x07\0\0\0\x07\0\0\0\0\0\0\xf8\x3f",
    b"\x0b\x02\x02\x08\x0c\x02\x0a\x01\x02\x21a\x09\x01\x02\x20\x08\x01",
    b"\x0e\0\x09\x02\x0f\0\x23box\x0f\x01\x0e\0\x08",
    b"\x0c\x04\x10\xfe\xff\xff\xff\xff\xff\xff\xff\x11abcdefgh\x12abcdefghijklmnop",
    b"\x0a\x03\x03\x04abcd\x05abcdef\0\0",
];

fn split(list: &str) -> Vec<Vec<u8>> {
    list.split(' ').map(Vec::from).collect()
}

/// Of each source, in each of these dialects that accepts it.
fn chunks<'a>(dialects: &[Dialect], sources: impl IntoIterator<Item = &'a str>) -> Corpus {
    let compile = |source: &'a str| {
        dialects.iter().filter_map(|&dialect| gibbous_compiler::compile(dialect, source.as_bytes(), b"=sample", 0).ok())
    };
    let samples =
        sources.into_iter().flat_map(compile).flat_map(|code| [true, false].map(|strip| chunk::write(&code, strip)));
    let words = [&[0][..], &[0x80], &[0x81], &[0xff], &[0x7f; 4], &[0x07, 0x7f, 0x7f, 0x7f, 0xff]];
    Corpus { samples: samples.collect(), words: words.map(Vec::from).into(), longest: 1 << 16 }
}

fn with_luajits(mut corpus: Corpus) -> Corpus {
    corpus.samples.extend(LUAJIT_CHUNKS.map(Vec::from));
    corpus
}

/// The dialect matters only to the chunks that are run, as the front end is given inputs of all dialects.
pub fn of(target: Target, dialect: Dialect) -> Corpus {
    let text = |samples, words, longest| Corpus { samples: split(samples), words: split(words), longest };
    match target {
        Target::Source => {
            let written = RUNNABLE.into_iter().chain([SAMPLER, SAMPLER_55, SAMPLER_51]).map(String::from);
            let samples = written.chain(crate::differential::samples(6)).map(Vec::from).collect();
            let words = split(SOURCE_WORDS).into_iter().flat_map(|word| [[b" ", &word[..], b" "].concat(), word]);
            Corpus { samples, words: words.collect(), longest: 1 << 16 }
        }
        Target::Chunks => chunks(&Dialect::ALL, RUNNABLE.into_iter().chain([SAMPLER, SAMPLER_55, SAMPLER_51])),
        Target::Luajit => with_luajits(chunks(&[], [])),
        Target::Bytecode if dialect == Dialect::Lua51 => {
            with_luajits(chunks(&[dialect], RUNNABLE.into_iter().chain([SAMPLER_51])))
        }
        Target::Bytecode => chunks(&[dialect], RUNNABLE.into_iter().chain(RUNNABLE_55)),
        Target::Declarations => {
            let samples = include_str!("declarations.txt").lines().map(|line| line.replace("\\n", "\n").into());
            let words = split(C_WORDS).into_iter().flat_map(|word| [[b" ", &word[..], b" "].concat(), word]);
            Corpus { samples: samples.collect(), words: words.collect(), longest: 1 << 13 }
        }
        Target::Numerals => text(
            "0 -12 3.25 .5e-3 1e308 0x7fffffffffffffff 9223372036854775807 0x1.8p-1070 99999999999999.5 4.9e-324",
            "0 9 f . e E p P - + 0x \t 00000000 99999999 inf nan",
            2000,
        ),
        Target::Patterns => text(
            r"^(%w+)=(%w*)$ %b() %f[%a]%a+ (a*(.)%w(%s*)) [^%d,]- ()ll() (.)%1 [a-f%]]? %s*(.-)%s*$ o%sw \0*",
            "% %a %d %s %W %b %f %1 %2 %0 ( ) () [ [^ ] - * + ? ^ $ . a l \0",
            48,
        ),
        Target::Format => text(
            "%d %5.2f %-10s| %q %#x %+.3e %a %c%c %g%% %05i %.20s %o %.99f %G",
            "% - + # 0 . 9 99 100 d i u c x X o e f F g a A q s l * \0",
            48,
        ),
        Target::Pack => text(
            "<i4 >I2I3 !8bXi8d s1z c5 =jJT fdn i16 !4hxXi4l <s4s I9B",
            "< > = ! b B h H l L j J T i I f d n s z x X c 0 1 3 8 16 17 2147483647 \0",
            32,
        ),
        Target::Serialized => {
            let long = [&b"\xe0\x01"[..], b"\xff\xff\xff\xff\x7f", b"\xff\xff\xff\xff\xff", &[0x0c, 2].repeat(60)]
                .map(Vec::from);
            let words = (0..=0x22).map(|tag| vec![tag]).chain(long).collect();
            Corpus { samples: SERIALIZED.map(Vec::from).into(), words, longest: 1 << 10 }
        }
    }
}

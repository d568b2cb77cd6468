//! Source that comes in pieces compiles as it does whole, and is read no further than it has to be.

use gibbous_bytecode::{Dialect, Host, chunk};
use gibbous_compiler::{Compiler, compile};

struct Reader<'a> {
    pieces: std::slice::Chunks<'a, u8>,
    most_bytes: usize,
}

impl Host for Reader<'_> {
    fn read(&mut self, source: &mut Vec<u8>, _: u32) -> Option<()> {
        source.extend(self.pieces.next().unwrap_or_default());
        Some(())
    }

    fn check(&mut self, bytes: usize) -> Option<()> {
        (bytes <= self.most_bytes).then_some(())
    }
}

/// The chunk or the message, and how many pieces were left unread.
fn in_pieces(dialect: Dialect, source: &[u8], size: usize, most_bytes: usize) -> (Result<Vec<u8>, Vec<u8>>, usize) {
    let mut reader = Reader { pieces: source.chunks(size), most_bytes };
    let compiled = Compiler::new(dialect, &mut reader, Vec::new().into(), b"=t", 0).run();
    (compiled.map(|prototype| chunk::write(&prototype, false)), reader.pieces.len())
}

#[test]
fn pieces_of_any_size_give_the_same_chunk_or_error() {
    let tokens =
        b"x = 0x1p-2 .. .5e+1 --[==[ ]=] \r\n]==] --[=\n\r y = [=[\r\n]]=] ~= 'a\\z \n \\65\\u{48}\\x41\\\r\n' ::l::";
    let long = format!("return '{}', {} +", "s".repeat(3000), "n".repeat(700));
    let extended = b"#!x\r\nx ~>>= a?.b ?? c ? |d| -> 1_0ULL : !e != f && g || h x ..= 1e_+1 continue += 1 const y";
    let prefixes = (0..=tokens.len()).map(|end| &tokens[..end]);
    for source in prefixes.chain([long.as_bytes(), include_bytes!("sampler/sampler.lua"), extended]) {
        for dialect in Dialect::ALL {
            let whole = compile(dialect, source, b"=t", 0).map(|prototype| chunk::write(&prototype, false));
            for size in [1, 2, 3, 7, 500] {
                assert_eq!(in_pieces(dialect, source, size, usize::MAX).0, whole, "{}", source.escape_ascii());
            }
        }
    }
}

#[test]
fn reading_ends_at_the_first_error() {
    let (compiled, unread) = in_pieces(Dialect::Lua54, b"x = = 1234", 1, usize::MAX);
    assert_eq!((compiled.unwrap_err(), unread), (b"t:1: unexpected symbol near '='".into(), 4));
}

#[test]
fn the_host_hears_of_growing_memory_and_can_stop_it() {
    let source = format!("return {{{}}}", "function() end,".repeat(10_000));
    assert!(in_pieces(Dialect::Lua54, source.as_bytes(), 100, 1 << 30).0.is_ok());
    let (compiled, unread) = in_pieces(Dialect::Lua54, source.as_bytes(), 100, source.len());
    assert!(compiled.is_err() && unread > 1000, "{unread}");
}

#[test]
fn an_aligned_chunk_is_read_in_pieces_of_any_size() {
    let bytes = include_bytes!("sampler/lua55.luac");
    for size in [1, 2, 3, 7, 500] {
        let mut reader = Reader { pieces: bytes.chunks(size), most_bytes: usize::MAX };
        let prototype = chunk::Reader::new(Dialect::Lua55, &mut reader, Vec::new().into(), 0).run(b"=t").unwrap();
        assert_eq!(chunk::write(&prototype, false), bytes);
    }
}

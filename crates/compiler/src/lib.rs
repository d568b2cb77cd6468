//! Compiles Lua 5.4 source to bytecode in one pass, with no syntax tree.
//!
//! The `lexer` makes tokens, the `parser` knows the grammar, and the `generator` knows registers, scopes and
//! instructions. The output is byte for byte what `luac` 5.4.8 writes, because programs can observe instruction
//! boundaries through hooks, `debug.getlocal` and error messages. So when the parser consumes a token matters too: an
//! instruction belongs to the line of the last token consumed.
//!
//! This crate is a part of Gibbous, and makes no promise of stability. Hosts use the `gibbous` crate or the C API.

#![forbid(unsafe_code)]

mod error;
mod generator;
mod lexer;
mod parser;
mod symbols;

pub use lexer::push_utf8;

use gibbous_bytecode::{Prototype, until_zero};
use std::borrow::Cow;

/// Whoever runs the compiler. Either method ends compilation by giving `None`.
pub trait Host {
    /// Appends the next piece of the source, or nothing at its end. `nesting` counts the syntax that is open too.
    fn read(&mut self, source: &mut Vec<u8>, nesting: u32) -> Option<()>;

    /// Is told now and then roughly how many bytes the compiler holds.
    fn check(&mut self, bytes: usize) -> Option<()>;
}

struct Unlimited;

impl Host for Unlimited {
    fn read(&mut self, _: &mut Vec<u8>, _: u32) -> Option<()> {
        Some(())
    }

    fn check(&mut self, _: usize) -> Option<()> {
        Some(())
    }
}

/// Compiles a chunk. The error is the whole message for `load` to return.
///
/// Lua allows 200 levels of native nesting, which calls through the host share with nested syntax; `nesting_used` is
/// how many the caller has already spent.
pub fn compile(source: &[u8], chunk_name: &[u8], nesting_used: u32) -> Result<Prototype, Vec<u8>> {
    compile_for(&mut Unlimited, source.into(), chunk_name, nesting_used)
}

/// The same under a host. Borrowed source is the whole chunk; owned source is its start, and the host reads the rest.
pub fn compile_for(
    host: &mut dyn Host,
    source: Cow<[u8]>,
    chunk_name: &[u8],
    nesting_used: u32,
) -> Result<Prototype, Vec<u8>> {
    let chunk_name = until_zero(chunk_name);
    let mut parser = parser::Parser::new(host, source, chunk_name, nesting_used);
    parser.chunk().map_err(|error| parser.describe(error, chunk_name))
}

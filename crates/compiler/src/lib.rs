//! Compiles Lua source of any dialect to bytecode in one pass, with no syntax tree.
//!
//! The `lexer` makes tokens, the `parser` knows the grammar, and the `generator` knows registers, scopes and
//! instructions. The output is byte for byte what the dialect's `luac` writes, because programs can observe
//! instruction boundaries through hooks, `debug.getlocal` and error messages. So when the parser consumes a token matters
//! too: an instruction belongs to the line of the last token consumed. LuaJIT has other instructions, so for Lua 5.1 the
//! output has its lines, its variables and its order of evaluation.
//!
//! This crate is a part of Gibbous, and makes no promise of stability. Hosts use the `gibbous` crate or the C API.

#![forbid(unsafe_code)]

mod error;
mod generator;
mod lexer;
mod parser;
mod symbols;

pub use lexer::push_utf8;

use gibbous_bytecode::{Dialect, Host, Prototype, Unlimited, until_zero};
use std::borrow::Cow;

/// Compiles a chunk. The error is the whole message for `load` to return.
///
/// Lua allows 200 levels of native nesting, which calls through the host share with nested syntax; `nesting_used` is
/// how many the caller has already spent.
pub fn compile(dialect: Dialect, source: &[u8], chunk_name: &[u8], nesting_used: u32) -> Result<Prototype, Vec<u8>> {
    Compiler::new(dialect, &mut Unlimited, source.into(), chunk_name, nesting_used).run()
}

/// The same under a host. This owns all of the compiler's memory whenever the host is called, so a host that never
/// returns has only this to drop.
pub struct Compiler<'s> {
    parser: parser::Parser<'s>,
    chunk_name: &'s [u8],
}

impl<'s> Compiler<'s> {
    /// Borrowed source is the whole chunk; owned source is its start, and the host reads the rest.
    #[inline]
    pub fn new(
        dialect: Dialect,
        host: &'s mut dyn Host,
        source: Cow<'s, [u8]>,
        chunk_name: &'s [u8],
        nesting_used: u32,
    ) -> Self {
        let chunk_name = until_zero(chunk_name);
        Self { parser: parser::Parser::new(dialect, host, source, chunk_name, nesting_used), chunk_name }
    }

    /// Call this once.
    pub fn run(&mut self) -> Result<Prototype, Vec<u8>> {
        self.parser.chunk(self.chunk_name).map_err(|error| self.parser.describe(error, self.chunk_name))
    }
}

//! Compiles Lua 5.4 source to bytecode in one pass, with no syntax tree.
//!
//! The `lexer` makes tokens, the `parser` knows the grammar, and the `generator` knows registers, scopes and
//! instructions. The output is byte for byte what `luac` 5.4.8 writes, because programs can observe instruction
//! boundaries through hooks, `debug.getlocal` and error messages. So when the parser consumes a token matters too: an
//! instruction belongs to the line of the last token consumed.

#![forbid(unsafe_code)]

mod error;
mod generator;
mod lexer;
mod parser;
mod symbols;

pub use lexer::push_utf8;

use gibbous_bytecode::Prototype;

/// Compiles a chunk. The error is the whole message for `load` to return.
///
/// Lua allows 200 levels of native nesting, which calls through the host share with nested syntax; `nesting_used` is
/// how many the caller has already spent.
pub fn compile(source: &[u8], chunk_name: &[u8], nesting_used: u32) -> Result<Prototype, Vec<u8>> {
    let chunk_name = error::as_c_string(chunk_name);
    let mut parser = parser::Parser::new(source, chunk_name, nesting_used);
    parser.chunk().map_err(|error| parser.describe(error, chunk_name))
}

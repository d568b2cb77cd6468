//! Compilation stops at the first error, so the lexer is still where it happened when the message is written. An error
//! therefore carries only its text, and says how much of that position to show.

use crate::lexer::Token;
use gibbous_bytecode::{Dialect, chunk_id, until_zero};

pub type Result<T = ()> = std::result::Result<T, Error>;

/// Boxed, to keep the frames of the recursive parser small.
pub struct Error(Box<(Vec<u8>, Context)>);

enum Context {
    None,
    Line,
    RuleLine,
    EarlierLine(u32),
    /// As `CurrentToken`, unless compiling again with fewer registers gets past it.
    Registers,
    CurrentToken,
    Text(Vec<u8>),
}

impl Error {
    /// Shown with the line and the token that the parser is looking at.
    #[cold]
    pub fn syntax(message: impl Into<Vec<u8>>) -> Self {
        Self(Box::new((message.into(), Context::CurrentToken)))
    }

    /// A broken rule, shown with a line alone.
    #[cold]
    pub fn semantic(message: impl Into<Vec<u8>>) -> Self {
        Self(Box::new((message.into(), Context::RuleLine)))
    }

    /// The same for a sentence that ends with a name, which need not be UTF-8.
    #[cold]
    pub fn about(start: impl AsRef<[u8]>, name: &[u8]) -> Self {
        Self::semantic([start.as_ref(), b" ", &quoted(name)].concat())
    }

    pub fn on_line(mut self, line: u32) -> Self {
        self.0.1 = Context::EarlierLine(line);
        self
    }

    #[cold]
    pub fn too_complex() -> Self {
        Self::syntax("function or expression too complex")
    }

    #[cold]
    pub fn out_of_registers() -> Self {
        Self(Box::new((Self::too_complex().0.0, Context::Registers)))
    }

    pub fn is_out_of_registers(&self) -> bool {
        matches!(self.0.1, Context::Registers)
    }

    #[cold]
    pub fn too_many_lines() -> Self {
        Self(Box::new(("chunk has too many lines".into(), Context::Line)))
    }

    pub fn is_semantic(&self) -> bool {
        matches!(self.0.1, Context::RuleLine)
    }

    /// Shown with the line and the start of a token that could not be completed.
    #[cold]
    pub fn lexical(message: &str, text: &[u8]) -> Self {
        Self(Box::new((message.into(), Context::Text(quoted(text)))))
    }

    #[cold]
    pub fn unfinished(what: &str, dialect: Dialect) -> Self {
        let end = Token::EndOfFile.label(dialect);
        Self(Box::new((format!("unfinished {what}").into(), Context::Text(end.into()))))
    }

    /// Shown with no position.
    #[cold]
    pub fn bare(message: impl Into<Vec<u8>>) -> Self {
        Self(Box::new((message.into(), Context::None)))
    }

    /// The host has ended compilation, and knows why.
    #[cold]
    pub fn halted() -> Self {
        Self::bare("compilation was stopped")
    }

    #[cold]
    pub fn too_many(what: &str, limit: usize) -> Self {
        Self::bare(format!("too many {what} (limit is {limit})"))
    }

    pub fn into_message(
        self,
        dialect: Dialect,
        chunk_name: &[u8],
        mut line: u32,
        current_token: impl FnOnce() -> Option<Vec<u8>>,
    ) -> Vec<u8> {
        let (text, context) = *self.0;
        let near = match context {
            Context::None => return text,
            Context::Line | Context::RuleLine => None,
            Context::EarlierLine(earlier) => {
                line = earlier;
                None
            }
            Context::CurrentToken | Context::Registers => current_token(),
            Context::Text(text) => Some(text),
        };
        // Either part may quote a token as long as the source, so the last is not copied again.
        let position = [&chunk_id(chunk_name, dialect), format!(":{line}: ").as_bytes()].concat();
        let (before, mut message) = match near {
            Some(near) => ([&position, &text[..], b" near "].concat(), near),
            None => (position, text),
        };
        message.reserve_exact(before.len());
        message.splice(..0, before);
        message
    }
}

pub fn quoted(text: &[u8]) -> Vec<u8> {
    [b"'", until_zero(text), b"'"].concat()
}

//! Compilation stops at the first error, so the lexer is still where it happened when the message is written. An error
//! therefore carries only its text, and says how much of that position to show.

use gibbous_bytecode::{chunk_id, until_zero};

pub type Result<T = ()> = std::result::Result<T, Error>;

/// Boxed, to keep the frames of the recursive parser small.
pub struct Error(Box<(String, Context)>);

enum Context {
    None,
    Line,
    RuleLine,
    CurrentToken,
    Text(Vec<u8>),
}

impl Error {
    /// Shown with the line and the token that the parser is looking at.
    #[cold]
    pub fn syntax(message: impl Into<String>) -> Self {
        Self(Box::new((message.into(), Context::CurrentToken)))
    }

    /// A broken rule, shown with a line alone.
    #[cold]
    pub fn semantic(message: String) -> Self {
        Self(Box::new((message, Context::RuleLine)))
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
    pub fn unfinished(what: &str) -> Self {
        Self(Box::new((format!("unfinished {what}"), Context::Text(b"<eof>".into()))))
    }

    /// Shown with no position.
    #[cold]
    pub fn bare(message: impl Into<String>) -> Self {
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
        chunk_name: &[u8],
        line: u32,
        current_token: impl FnOnce() -> Option<Vec<u8>>,
    ) -> Vec<u8> {
        let (text, context) = *self.0;
        let near = match context {
            Context::None => return text.into_bytes(),
            Context::Line | Context::RuleLine => None,
            Context::CurrentToken => current_token(),
            Context::Text(text) => Some(text),
        };
        // Either part may quote a token as long as the source, so the last is not copied again.
        let position = [&chunk_id(chunk_name), format!(":{line}: ").as_bytes()].concat();
        let (before, mut message) = match near {
            Some(near) => ([&position, text.as_bytes(), b" near "].concat(), near),
            None => (position, text.into_bytes()),
        };
        message.reserve_exact(before.len());
        message.splice(..0, before);
        message
    }
}

pub fn quoted(text: &[u8]) -> Vec<u8> {
    [b"'", until_zero(text), b"'"].concat()
}

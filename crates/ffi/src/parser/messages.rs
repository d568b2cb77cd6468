//! The words in which a declaration is refused.

use super::lexer::{Class, Token};
use super::{Error, Parser};

const UNKNOWN_SIZE: &str = "size of C type is unknown or too large";

/// What a dialect without detailed errors says instead, and whether it names the token.
fn terse(problem: &str, class: Class) -> (&str, bool) {
    match problem {
        "identifier expected" | "'{' expected" => ("'<identifier>' expected", true),
        "constant integer expected" if class == Class::Number => ("malformed number", true),
        "constant integer expected" | "preprocessor directives are not supported" => ("unexpected symbol", true),
        "unfinished comment or string" => ("unfinished string near '<eof>'", false),
        "invalid bit field" => ("invalid value near ':'", false),
        "division by zero" => ("invalid value", false),
        "declaration is nested too deeply" => ("chunk has too many syntax levels", false),
        "invalid array size" | "C type is too large" => (UNKNOWN_SIZE, false),
        "only a constant integer can have a value" | "invalid vector type" => ("invalid C type", false),
        _ if problem.starts_with("size of") => (UNKNOWN_SIZE, false),
        _ => (problem, problem.ends_with("expected") || problem == "bad storage class"),
    }
}

impl Parser<'_> {
    #[cold]
    pub(super) fn error(&self, problem: &str) -> Error {
        let Token { class, text, line } = self.token;
        let shown = |text: &[u8]| match class {
            Class::End => "<eof>".into(),
            _ => String::from_utf8_lossy(&text[..text.len().min(80)]).into_owned(),
        };
        if self.types.facts.has_detailed_errors {
            return Error::Syntax(format!("{problem} near '{}' at line {line}", shown(text)));
        }
        let (problem, names_token) = terse(problem, class);
        let token = if class == Class::Directive { super::lexer::Lexer::new(&text[1..]).next().text } else { text };
        let near = if names_token { format!(" near '{}'", shown(token)) } else { String::new() };
        Error::Syntax(if line > 1 { format!("{problem}{near} at line {line}") } else { format!("{problem}{near}") })
    }
}

//! How messages show text: only up to its first zero byte, and a chunk's name in a short form.

use crate::Dialect;
use crate::dialect::Wording;

/// `lua_Debug::short_src` has 60 bytes, and one is the terminator.
const LONGEST_ID: usize = 59;

/// How much source text fits inside `[string "..."]`.
const LONGEST_EXCERPT: usize = LONGEST_ID - r#"[string "..."]"#.len();

/// What C would see of these bytes.
pub fn until_zero(bytes: &[u8]) -> &[u8] {
    &bytes[..memchr::memchr(0, bytes).unwrap_or(bytes.len())]
}

/// `=name` loses its end, `@file` its beginning, and source text everything after the start of its first line.
pub fn chunk_id(source: &[u8], dialect: Dialect) -> Vec<u8> {
    match until_zero(source) {
        [b'=', name @ ..] => name[..name.len().min(LONGEST_ID)].to_vec(),
        [b'@', file @ ..] if file.len() <= LONGEST_ID => file.to_vec(),
        [b'@', file @ ..] => [b"...", &file[file.len() - (LONGEST_ID - 3)..]].concat(),
        text => {
            let (ends_excerpt, longest_whole): (fn(&u8) -> bool, _) = match dialect.reporting.wording {
                Wording::Puc => (|&byte| byte == b'\n', LONGEST_EXCERPT - 1),
                Wording::LuaJit => (|&byte| byte < b' ', LONGEST_EXCERPT + "...".len()),
            };
            let plain = text.iter().take(longest_whole + 1).take_while(|byte| !ends_excerpt(byte)).count();
            let is_whole = plain == text.len() && plain <= longest_whole;
            let (excerpt, ellipsis): (_, &[u8]) =
                if is_whole { (text, b"") } else { (&text[..plain.min(LONGEST_EXCERPT)], b"...") };
            [b"[string \"", excerpt, ellipsis, b"\"]"].concat()
        }
    }
}

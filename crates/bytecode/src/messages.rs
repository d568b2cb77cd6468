//! How messages show text: only up to its first zero byte, and a chunk's name in a short form.

/// `lua_Debug::short_src` has 60 bytes, and one is the terminator.
const LONGEST_ID: usize = 59;

/// How much source text fits inside `[string "..."]`.
const LONGEST_EXCERPT: usize = LONGEST_ID - r#"[string "..."]"#.len();

/// What C would see of these bytes.
pub fn until_zero(bytes: &[u8]) -> &[u8] {
    before(bytes, 0)
}

/// `=name` loses its end, `@file` its beginning, and source text everything after the start of its first line.
pub fn chunk_id(source: &[u8]) -> Vec<u8> {
    match until_zero(source) {
        [b'=', name @ ..] => name[..name.len().min(LONGEST_ID)].to_vec(),
        [b'@', file @ ..] if file.len() <= LONGEST_ID => file.to_vec(),
        [b'@', file @ ..] => [b"...", &file[file.len() - (LONGEST_ID - 3)..]].concat(),
        text => {
            let excerpt = before(&text[..text.len().min(LONGEST_EXCERPT)], b'\n');
            let is_whole = excerpt.len() == text.len() && text.len() < LONGEST_EXCERPT;
            let ellipsis: &[u8] = if is_whole { b"" } else { b"..." };
            [b"[string \"", excerpt, ellipsis, b"\"]"].concat()
        }
    }
}

fn before(bytes: &[u8], terminator: u8) -> &[u8] {
    &bytes[..memchr::memchr(terminator, bytes).unwrap_or(bytes.len())]
}

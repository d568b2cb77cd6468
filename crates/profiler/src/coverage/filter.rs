//! Which files' coverage is wanted.

use std::path::Path;

use glob::{MatchOptions, Pattern};

use crate::Outcome;

/// Its patterns are for absolute paths.
pub struct Filter {
    included: Vec<Pattern>,
    excluded: Vec<Pattern>,
}

fn absolute(mut folder: &Path, written: &str) -> Outcome<Pattern> {
    // Files are known by their real paths, and the name of one may have a character that is special in a pattern.
    if let Some(real) = folder.join(written).canonicalize().ok().as_deref().and_then(Path::to_str) {
        return Pattern::new(&Pattern::escape(real)).map_err(|error| error.to_string());
    }
    let mut parts = written.split('/').filter(|part| !["", "."].contains(part)).peekable();
    while parts.next_if_eq(&"..").is_some() {
        folder = folder.parent().unwrap_or(folder);
    }
    let start =
        if written.starts_with('/') || written.starts_with("**") { "".into() } else { folder.to_string_lossy() };
    let whole = parts.fold(Pattern::escape(start.trim_end_matches('/')), |whole, part| whole + "/" + part);
    Pattern::new(if whole.is_empty() { "/" } else { &whole })
        .map_err(|error| format!("bad pattern '{written}': {}", error.msg))
}

impl Filter {
    /// A pattern starts from `folder`, unless it starts with `/` or `**`.
    pub fn new(folder: &Path, included: &[String], excluded: &[String]) -> Outcome<Filter> {
        let all =
            |patterns: &[String]| patterns.iter().map(|pattern| absolute(folder, pattern)).collect::<Outcome<_>>();
        Ok(Filter { included: all(included)?, excluded: all(excluded)? })
    }

    /// A pattern that matches a folder matches all that is in it.
    pub fn wants(&self, file: &Path) -> bool {
        let options = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
        let matches = |pattern: &Pattern| file.ancestors().any(|path| pattern.matches_path_with(path, options));
        (self.included.is_empty() || self.included.iter().any(matches)) && !self.excluded.iter().any(matches)
    }

    pub fn options(&self) -> Vec<String> {
        let included = self.included.iter().map(|pattern| format!("--coverage-include={pattern}"));
        included.chain(self.excluded.iter().map(|pattern| format!("--coverage-exclude={pattern}"))).collect()
    }
}

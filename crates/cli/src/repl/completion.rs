//! Completing `name`, `a.b.name` and `a.b:name`. It reads tables raw and follows only an `__index` that is a table, so no code runs.

use std::collections::BTreeSet;

use gibbous_vm::api::{Call, Event, TableRef, Val};

/// A longer chain of `__index` is taken to be a cycle.
const LONGEST_CHAIN: usize = 32;

const KEYWORDS: [&str; 22] = [
    "and", "break", "do", "else", "elseif", "end", "false", "for", "function", "goto", "if", "in", "local", "nil",
    "not", "or", "repeat", "return", "then", "true", "until", "while",
];

fn is_in_name(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

/// The text, if it can follow a dot.
pub fn as_name(bytes: &[u8]) -> Option<&str> {
    let is_name = |text: &&str| text.starts_with(|first: char| !first.is_ascii_digit()) && text.chars().all(is_in_name);
    str::from_utf8(bytes).ok().filter(|text| is_name(text) && !KEYWORDS.contains(text))
}

/// Splits off the characters of a name from the end of a text.
fn last_name(text: &str) -> (&str, &str) {
    text.split_at(text.trim_end_matches(is_in_name).len())
}

/// The tables in which indexing a value looks.
fn tables_behind<'a>(call: &'a Call, value: Val<'a>) -> impl Iterator<Item = TableRef<'a>> {
    let parent = |&value: &Val<'a>| call.metafield(value, Event::Index).as_table().map(Val::from);
    std::iter::successors(Some(value), parent).take(LONGEST_CHAIN).filter_map(Val::as_table)
}

/// The value of the names, fields and whole indices with which a text ends, such as `config.servers[1]`.
fn value_at_end<'a>(call: &'a Call, mut text: &str) -> Option<Val<'a>> {
    enum Step<'t> {
        Name(&'t str),
        Index(i64),
    }
    if text.ends_with("\")") || text.ends_with("')") {
        // The text may be a string in parentheses. Any string has the same methods.
        let (before, _) = text.rsplit_once('(')?;
        return (!before.trim_end().ends_with(is_in_name) || KEYWORDS.contains(&last_name(before.trim_end()).1))
            .then(|| call.type_name_string(Val::NIL).into());
    }
    let mut steps = Vec::new();
    loop {
        if let Some(inside) = text.strip_suffix(']') {
            let (before, key) = inside.rsplit_once('[')?;
            let quoted = ['"', '\''].into_iter().find_map(|quote| key.strip_prefix(quote)?.strip_suffix(quote));
            steps.push(quoted.map(Step::Name).or_else(|| key.trim().parse().ok().map(Step::Index))?);
            text = before;
            continue;
        }
        let (before, name) = last_name(text);
        steps.push(Step::Name(as_name(name.as_bytes())?));
        match before.strip_suffix('.').filter(|before| !before.ends_with('.')) {
            Some(owner) => text = owner,
            None => break,
        }
    }
    steps.iter().rev().try_fold(call.globals(), |owner, step| {
        let own = |table| match *step {
            Step::Name(name) => call.raw_get_field(table, name),
            Step::Index(index) => call.raw_get_integer(table, index),
        };
        tables_behind(call, owner).map(own).find(|value| !value.is_nil())
    })
}

/// Whether a line ends within a short string or a comment.
fn ends_in_text(line: &str) -> bool {
    let (mut characters, mut quote) = (line.chars().peekable(), None);
    while let Some(character) = characters.next() {
        match (quote, character) {
            (None, '-') if characters.peek() == Some(&'-') => return true,
            (None, '"' | '\'') => quote = Some(character),
            (Some(_), '\\') => _ = characters.next(),
            (Some(open), _) if open == character => quote = None,
            _ => {}
        }
    }
    quote.is_some()
}

/// Where the name that a line ends with starts, and what it could become.
pub fn complete(call: &Call, line: &str) -> (usize, Vec<String>) {
    let (before, start) = last_name(line);
    let separator = before.chars().next_back().filter(|last| ".:".contains(*last) && !before.ends_with(".."));
    let owner = match separator {
        _ if ends_in_text(line) => None,
        Some(_) => value_at_end(call, &before[..before.len() - 1]),
        None => Some(call.globals()),
    };
    let entries = owner.into_iter().flat_map(|owner| tables_behind(call, owner)).flat_map(|table| call.entries(table));
    let can_be_called = |value: Val| value.is_function() || !call.metafield(value, Event::Call).is_nil();
    let fields = entries
        .filter(|entry| separator != Some(':') || can_be_called(entry.1))
        .filter_map(|entry| as_name(entry.0.as_bytes()?));
    let keywords = KEYWORDS.into_iter().filter(|_| owner.is_some() && separator.is_none() && !start.is_empty());
    // Metamethods are offered only to someone who has typed an underscore.
    let names =
        fields.chain(keywords).filter(|name| name.starts_with(start) && (!start.is_empty() || !name.starts_with("__")));
    (before.len(), BTreeSet::from_iter(names).into_iter().map(String::from).collect())
}

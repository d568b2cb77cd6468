//! The definitions that a dialect's generated programs start with.

use gibbous_bytecode::Dialect;

/// The first paragraph of a file only describes it.
fn paragraphs(source: &'static str) -> impl Iterator<Item = &'static str> {
    source.split("\n\n").skip(1).map(str::trim_end)
}

/// The first local that a paragraph defines.
fn name(paragraph: &str) -> Option<&str> {
    let declaration = paragraph.lines().find_map(|line| line.strip_prefix("local "))?;
    declaration.trim_start_matches("function ").split(['(', ' ', ',']).next()
}

pub fn of(dialect: Dialect) -> Vec<&'static str> {
    let mut prelude: Vec<_> = paragraphs(include_str!("prelude.lua")).collect();
    let mut added = Vec::new();
    for own in paragraphs(if dialect == Dialect::Lua51 { include_str!("lua51.lua") } else { "" }) {
        match prelude.iter_mut().find(|shared| name(own).is_some() && name(shared) == name(own)) {
            Some(shared) => *shared = own,
            None => added.push(own),
        }
    }
    [added, prelude].concat()
}

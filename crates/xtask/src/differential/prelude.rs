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

/// Which of two C types is called plain `char` depends on the processor.
const SAME_ON_ANY_PROCESSOR: &str = r#"do
  local exact_check = check
  function check(ok, result)
    exact_check(ok, not ok and type(result) == "string" and result:gsub("'u?n?signed char", "'char") or result)
  end
end"#;

pub fn of(dialect: Dialect, is_across_processors: bool) -> Vec<&'static str> {
    let mut prelude: Vec<_> = paragraphs(include_str!("prelude.lua")).collect();
    let mut added = Vec::new();
    for own in paragraphs(if dialect == Dialect::Lua51 { include_str!("lua51.lua") } else { "" }) {
        match prelude.iter_mut().find(|shared| name(own).is_some() && name(shared) == name(own)) {
            Some(shared) => *shared = own,
            None => added.push(own),
        }
    }
    prelude.extend(is_across_processors.then_some(SAME_ON_ANY_PROCESSOR));
    [added, prelude].concat()
}

//! A generated program as a tree, which remembers the rule behind each piece so that the shrinker can swap like for
//! like.

use std::fmt;

pub const STATEMENT: &str = "statement";
pub const BLOCK: &str = "block";

#[derive(Clone)]
pub struct Node {
    /// The rule that this was expanded from; empty for plain text.
    pub rule: &'static str,
    pub text: String,
    pub children: Vec<Node>,
}

impl Node {
    pub fn text(text: impl Into<String>) -> Self {
        Self { rule: "", text: text.into(), children: Vec::new() }
    }

    pub fn of(rule: &'static str, children: Vec<Node>) -> Self {
        Self { rule, text: String::new(), children }
    }

    pub fn statement(text: impl Into<String>) -> Self {
        Self::of(STATEMENT, vec![Self::text(text)])
    }

    /// A block puts each statement on a new line, as deeply indented as the line that the block starts on.
    fn render(&self, out: &mut String) {
        out.push_str(&self.text);
        if self.children.is_empty() {
            return;
        }
        let line = out.rsplit('\n').next().unwrap_or_default();
        let new_line = format!("\n{}", &line[..line.len() - line.trim_start().len()]);
        for (index, child) in self.children.iter().enumerate() {
            if self.rule == BLOCK && index > 0 {
                out.push_str(&new_line);
            }
            match child.rule {
                "" => out.push_str(&child.text.replace('\n', &new_line)),
                _ => child.render(out),
            }
        }
    }
}

impl fmt::Display for Node {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = String::new();
        self.render(&mut text);
        text.lines().filter(|line| !line.trim().is_empty()).try_for_each(|line| writeln!(formatter, "{line}"))
    }
}

//! Makes a failing program smaller while it still fails.
//!
//! Every step keeps what made the program deterministic: it removes a whole statement, or replaces a piece by a plainer
//! one of the same kind. A step that leaves a variable without its declaration is refused without being run.

use super::grammar::Grammar;
use super::tree::{BLOCK, Node};
use anyhow::Result;
use gibbous_bytecode::{Dialect, OpCode, Prototype};
use std::collections::BTreeSet;
use std::time::{Duration, Instant};

const TIME_LIMIT: Duration = Duration::from_secs(120);

pub fn shrink(grammar: &Grammar, program: Node, still_fails: impl FnMut(&str) -> Result<bool>) -> Result<String> {
    let source = program.to_string();
    let globals = Globals::of(grammar.dialect, &source).unwrap_or_default();
    let mut shrinker = Shrinker { grammar, program, source, globals, still_fails, start: Instant::now() };
    loop {
        let length = shrinker.source.len();
        // Statements go first, as each one removed saves trying all the expressions in it.
        shrinker.visit(&mut Vec::new(), Shrinker::remove_statements)?;
        shrinker.visit(&mut Vec::new(), Shrinker::simplify)?;
        if shrinker.source.len() == length {
            return Ok(shrinker.source);
        }
    }
}

#[derive(Default)]
struct Globals {
    read: BTreeSet<Vec<u8>>,
    written: BTreeSet<Vec<u8>>,
}

impl Globals {
    /// `None` if the source does not compile.
    fn of(dialect: Dialect, source: &str) -> Option<Self> {
        let mut globals = Self::default();
        globals.collect(&gibbous_compiler::compile(dialect, source.as_bytes(), b"=program", 0).ok()?);
        Some(globals)
    }

    fn collect(&mut self, prototype: &Prototype) {
        for instruction in &prototype.code {
            let (names, upvalue, key) = match instruction.opcode() {
                OpCode::GetTabUp => (&mut self.read, instruction.b(), instruction.c()),
                OpCode::SetTabUp => (&mut self.written, instruction.a(), instruction.b()),
                _ => continue,
            };
            if prototype.upvalue_name(upvalue) == Some(b"_ENV") {
                names.extend(prototype.string_constant(key).map(Vec::from));
            }
        }
        prototype.children.iter().for_each(|child| self.collect(child));
    }

    /// Whether no local has turned into a global, and no global that is still read has lost all its assignments.
    fn are_within(&self, original: &Globals) -> bool {
        let is_provided = |name| original.read.contains(name) && !original.written.contains(name);
        self.written.is_subset(&original.written) && self.read.difference(&self.written).all(is_provided)
    }
}

struct Shrinker<'g, F> {
    grammar: &'g Grammar,
    program: Node,
    source: String,
    globals: Globals,
    still_fails: F,
    start: Instant,
}

impl<F: FnMut(&str) -> Result<bool>> Shrinker<'_, F> {
    fn node(&mut self, path: &[usize]) -> &mut Node {
        path.iter().fold(&mut self.program, |node, &index| &mut node.children[index])
    }

    /// Parents come before children, and later children first, so that uses go before their declarations.
    fn visit(&mut self, path: &mut Vec<usize>, step: fn(&mut Self, &[usize]) -> Result<()>) -> Result<()> {
        step(self, path)?;
        for index in (0..self.node(path).children.len()).rev() {
            path.push(index);
            self.visit(path, step)?;
            path.pop();
        }
        Ok(())
    }

    fn remove_statements(&mut self, path: &[usize]) -> Result<()> {
        if self.node(path).rule != BLOCK {
            return Ok(());
        }
        for index in (0..self.node(path).children.len()).rev() {
            let mut without = self.node(path).clone();
            let statement = without.children.remove(index);
            if !self.attempt(path, without)? {
                self.attempt_each(&[path, &[index]].concat(), outermost(&statement, BLOCK))?;
            }
        }
        Ok(())
    }

    fn simplify(&mut self, path: &[usize]) -> Result<()> {
        let node = self.node(path).clone();
        let Some(text) = self.grammar.plainest(node.rule) else { return Ok(()) };
        let plainest = Node::of(node.rule, vec![Node::text(text)]);
        self.attempt_each(path, [vec![plainest], outermost(&node, node.rule)].concat())
    }

    fn attempt_each(&mut self, path: &[usize], replacements: Vec<Node>) -> Result<()> {
        for replacement in replacements {
            if self.attempt(path, replacement)? {
                break;
            }
        }
        Ok(())
    }

    fn attempt(&mut self, path: &[usize], replacement: Node) -> Result<bool> {
        if self.start.elapsed() > TIME_LIMIT {
            return Ok(false);
        }
        let original = std::mem::replace(self.node(path), replacement);
        let source = self.program.to_string();
        let is_better = source.len() < self.source.len()
            && (source.contains("math.randomseed(") || !source.contains("math.random("))
            && Globals::of(self.grammar.dialect, &source).is_some_and(|globals| globals.are_within(&self.globals))
            && (self.still_fails)(&source)?;
        if is_better {
            self.source = source;
        } else {
            *self.node(path) = original;
        }
        Ok(is_better)
    }
}

/// The nearest descendants that come from `rule`.
fn outermost(node: &Node, rule: &str) -> Vec<Node> {
    node.children
        .iter()
        .flat_map(|child| if child.rule == rule { vec![child.clone()] } else { outermost(child, rule) })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_culprit_and_its_declarations_remain() {
        let block = |lines: &[&str]| Node::of(BLOCK, lines.iter().map(|line| Node::statement(*line)).collect());
        let sum = Node::of("int", vec![Node::text("(b + 12345)")]);
        let mut body = block(&["print(b)"]);
        body.children.push(Node::of("statement", vec![Node::text("error(a, "), sum, Node::text(")")]));
        let mut program = block(&["local a = 1", "local b = 2"]);
        program.children.push(Node::of("statement", vec![Node::text("while b do\n  "), body, Node::text("\nend")]));
        let small = shrink(&Grammar::load(Dialect::default()), program, |source| Ok(source.contains("error"))).unwrap();
        assert_eq!(small, "local a = 1\nerror(a, 1)\n");
    }
}

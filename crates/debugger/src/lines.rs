//! Where in a function's code a breakpoint or a step comes to rest.

use std::collections::BTreeSet;

use gibbous_bytecode::Prototype;
use gibbous_bytecode::flow::successors;
use gibbous_bytecode::operation::{Operation, Pc};
use gibbous_vm::debugging::can_trap;

/// The first instruction that `is_goal` on each path from `starts`.
fn first_on_each_path(
    function: &Prototype,
    starts: impl IntoIterator<Item = usize>,
    mut is_goal: impl FnMut(usize) -> bool,
) -> Vec<usize> {
    let (mut visited, mut work, mut found) = (vec![false; function.code.len()], Vec::from_iter(starts), Vec::new());
    while let Some(pc) = work.pop() {
        match visited.get_mut(pc) {
            Some(is_visited @ false) => *is_visited = true,
            _ => continue,
        }
        if is_goal(pc) { found.push(pc) } else { work.extend(successors(function, pc)) }
    }
    found
}

/// The instructions that are reported first, when control is at one of `starts`.
pub fn landings(function: &Prototype, starts: impl IntoIterator<Item = usize>) -> Vec<usize> {
    first_on_each_path(function, starts, |pc| can_trap(function, pc))
}

/// A closure is made on the line of its function's `end`. A breakpoint there is meant for that function's return.
fn takes_breakpoint(function: &Prototype, pc: usize) -> bool {
    let child = match function.operation(Pc(pc)) {
        Operation::NewClosure { child, .. } => Some(&function.children[child]),
        _ => None,
    };
    can_trap(function, pc) && child.is_none_or(|child| child.line_defined == child.last_line_defined)
}

/// The instructions by which control first comes to a line, so that a statement of several lines stops only once.
pub fn entries_of_line(function: &Prototype, line: u32) -> Vec<usize> {
    if function.line_defined > 0 && !(function.line_defined..=function.last_line_defined).contains(&line) {
        return Vec::new();
    }
    let lines: Vec<_> = function.instruction_lines().collect();
    first_on_each_path(function, [0], |pc| lines.get(pc) == Some(&line) && takes_breakpoint(function, pc))
}

/// Adds the lines that a function, or one within it, can reach.
pub fn add_lines_with_code(function: &Prototype, found: &mut BTreeSet<u32>) {
    let lines: Vec<_> = function.instruction_lines().collect();
    first_on_each_path(function, [0], |pc| {
        found.extend(lines.get(pc).filter(|_| takes_breakpoint(function, pc)));
        false
    });
    function.children.iter().for_each(|child| add_lines_with_code(child, found));
}

#[cfg(test)]
mod tests {
    use super::*;

    fn compile(text: &str) -> Prototype {
        gibbous_compiler::compile(gibbous_bytecode::Dialect::Lua54, text.as_bytes(), b"=test", 0).unwrap()
    }

    #[test]
    fn headers_comments_and_unreachable_ends_have_no_code() {
        let mut lines = BTreeSet::new();
        add_lines_with_code(
            &compile("local function f(...)\n-- none\nreturn 1\nend\nlocal function g()\nend\nf()"),
            &mut lines,
        );
        assert_eq!(Vec::from_iter(lines), [3, 6, 7]);
    }

    #[test]
    fn a_line_that_control_comes_back_to_has_one_entry() {
        assert_eq!(entries_of_line(&compile("print(1,\n2)"), 1), [1]);
        assert_eq!(entries_of_line(&compile("for i = 1, 3 do\nx = i\nend"), 1), [1]);
    }

    #[test]
    fn a_line_has_an_entry_for_each_way_into_it() {
        assert_eq!(entries_of_line(&compile("if a then\nb() else c() end"), 2).len(), 2);
    }
}

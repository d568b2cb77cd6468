//! Expands the grammar into one program, keeping track of the variables in scope and of how long the program will run.
//!
//! Each program switches off a random part of the grammar and favours another. That gives both tight numeric loops and
//! dense mixtures of a few rare features, which an even mix of everything would almost never produce.

use super::grammar::{Binding, Context, Grammar, Piece, Production, Role, Scope};
use super::tree::{BLOCK, Node, STATEMENT};
use fastrand::Rng;

/// The estimated number of steps after which a program gets only simple statements and expressions.
const WORK_BUDGET: u64 = 250_000;

/// Loops and calls are refused where they would take a single place past this many steps.
const PLACE_BUDGET: u64 = 30_000;

const HOT_ITERATIONS: u64 = 300;
const SHORT_ITERATIONS: u64 = 5;
const MAX_STATEMENT_DEPTH: u32 = 4;

#[derive(Clone)]
struct Variable {
    name: String,
    kind: &'static str,
    /// Steps for each use.
    cost: u64,
    is_read_only: bool,
}

/// What holds at the place being generated.
#[derive(Clone, Copy, Default)]
struct Place {
    /// How many times it runs.
    frequency: u64,
    statement_depth: u32,
    expression_depth: u32,
    in_loop: bool,
    may_return: bool,
    has_varargs: bool,
    in_leaf: bool,
}

struct Generator<'g> {
    grammar: &'g Grammar,
    random: Rng,
    /// Multiplies the weight of each production.
    emphasis: Vec<u32>,
    max_expression_depth: u32,
    variables: Vec<Variable>,
    name_count: u32,
    place: Place,
    work: u64,
}

pub fn program(grammar: &Grammar, seed: u64) -> Node {
    let mut random = Rng::with_seed(seed);
    let disabled_percent = [10, 40, 60, 80][random.usize(..4)];
    let emphasis = (0..grammar.production_count).map(|_| match random.u32(..100) {
        percent if percent < disabled_percent => 0,
        97.. => 8,
        _ => 1,
    });
    let mut generator = Generator {
        grammar,
        emphasis: emphasis.collect(),
        max_expression_depth: random.u32(2..=4),
        random,
        variables: Vec::new(),
        name_count: 0,
        place: Place { frequency: 1, ..Place::default() },
        work: 0,
    };
    let prelude = super::prelude::of(grammar.dialect, grammar.is_across_processors).into_iter().map(Node::statement);
    Node::of(BLOCK, prelude.chain([generator.expand("program")]).collect())
}

impl<'g> Generator<'g> {
    fn expand(&mut self, name: &'static str) -> Node {
        let outer = self.place;
        self.work += outer.frequency;
        let production = self.choose(name);
        if name == STATEMENT {
            self.place.statement_depth += 1;
        } else if !self.grammar.rules[name].is_token {
            self.place.expression_depth += 1;
        }
        let node = Node::of(name, self.instantiate(production));
        self.place = outer;
        node
    }

    /// The first production always applies, and is the last resort.
    fn choose(&mut self, name: &str) -> &'g Production {
        let productions = &self.grammar.rules[name].productions;
        // Productions that weigh this much are the backbone of every program, and are never switched off.
        let weight = |production: &Production| match production.weight {
            // A whole expression that is only a variable makes for dull statements, such as `x = x`.
            copy @ 100.. if self.place.expression_depth == 0 && matches!(production.pieces[..], [Piece::Name(_)]) => {
                copy / 4
            }
            backbone @ 30.. => backbone,
            weight => weight * self.emphasis[production.id],
        };
        let mut candidates: Vec<_> = productions.iter().map(|production| (production, weight(production))).collect();
        let mut total: u32 = candidates.iter().map(|(_, weight)| weight).sum();
        while total > 0 {
            let (mut ticket, mut index) = (self.random.u32(..total), 0);
            while let Some(rest) = ticket.checked_sub(candidates[index].1) {
                (ticket, index) = (rest, index + 1);
            }
            let (production, weight) = candidates.swap_remove(index);
            if self.applies(name, production) {
                return production;
            }
            total -= weight;
        }
        &productions[0]
    }

    fn applies(&self, name: &str, production: &Production) -> bool {
        let place = self.place;
        let is_tired = self.work > WORK_BUDGET;
        let is_expression = name != STATEMENT && !self.grammar.rules[name].is_token;
        let is_deep = is_expression && (is_tired || place.expression_depth >= self.max_expression_depth);
        let has_context = production.needs.iter().all(|need| match need {
            Context::Loop => place.in_loop,
            Context::Function => place.may_return,
            Context::Vararg => place.has_varargs,
            Context::Branch => !place.in_leaf,
            Context::Copies => !self.grammar.dialect.syntax.has_read_only_loop_variable,
        });
        let has_variables = production
            .bindings
            .iter()
            .all(|binding| binding.role != Role::Existing || self.usable(binding).next().is_some());
        let fits = production.pieces.iter().all(|piece| match piece {
            Piece::Rule(rule) => {
                let rule = &self.grammar.rules[rule];
                !(rule.is_opaque && place.in_leaf) && (rule.is_token || !is_deep)
            }
            Piece::Repeat(STATEMENT, _) => {
                name != STATEMENT && !is_expression || !is_tired && place.statement_depth < MAX_STATEMENT_DEPTH
            }
            Piece::Open(Scope::Loop) => !place.in_leaf && place.frequency * SHORT_ITERATIONS <= PLACE_BUDGET / 10,
            _ => true,
        });
        has_context && has_variables && fits
    }

    fn usable(&self, &Binding { kind, may_change, .. }: &Binding) -> impl Iterator<Item = &Variable> {
        let is_allowed = !(self.place.in_leaf && self.grammar.rules[kind].is_opaque);
        let is_affordable = |variable: &Variable| variable.cost * self.place.frequency <= PLACE_BUDGET;
        let is_suitable = move |variable: &Variable| variable.kind == kind && !(may_change && variable.is_read_only);
        self.variables.iter().filter(move |variable| is_allowed && is_suitable(variable) && is_affordable(variable))
    }

    /// Recent variables are the likeliest, so that values flow from one statement into the next.
    fn existing(&mut self, binding: &Binding) -> Variable {
        let count = self.usable(binding).count();
        let index = self.random.usize(..count).max(self.random.usize(..count));
        let variable = self.usable(binding).nth(index).expect("the index is below the count").clone();
        self.work += variable.cost * self.place.frequency;
        variable
    }

    fn fresh(&mut self, &Binding { role, kind, controls_loop, .. }: &Binding) -> Variable {
        self.name_count += 1;
        let stem = match role {
            Role::Global => "G",
            Role::Hidden => "v",
            _ => kind,
        };
        let is_read_only = controls_loop && self.grammar.dialect.syntax.has_read_only_loop_variable;
        Variable { name: format!("{stem}{}", self.name_count), kind, cost: 0, is_read_only }
    }

    fn instantiate(&mut self, production: &Production) -> Vec<Node> {
        let work_before = self.work;
        let bound: Vec<_> = (production.bindings.iter())
            .map(|binding| match binding.role {
                Role::Existing => (binding, self.existing(binding)),
                _ => (binding, self.fresh(binding)),
            })
            .collect();
        let (mut nodes, mut scopes, mut mentioned) = (Vec::new(), Vec::new(), Vec::new());
        for piece in &production.pieces {
            match piece {
                Piece::Text(text) => nodes.push(Node::text(text)),
                Piece::Name(letter) => {
                    let (binding, variable) =
                        bound.iter().find(|(binding, _)| binding.letter == *letter).expect("the name is bound");
                    mentioned.extend((binding.role == Role::Inner).then(|| variable.clone()));
                    nodes.push(Node::text(&variable.name));
                }
                Piece::Number(range) => nodes.push(Node::text(self.random.u32(range.clone()).to_string())),
                Piece::Rule(rule) => nodes.push(self.expand(rule)),
                Piece::Repeat(rule, range) => nodes.push(self.block(rule, range.clone())),
                Piece::Report => nodes.push(self.report()),
                Piece::Open(scope) => {
                    scopes.push((self.place, self.variables.len()));
                    self.variables.append(&mut mentioned);
                    self.open(*scope);
                }
                Piece::Close => {
                    let (place, variable_count) = scopes.pop().expect("a scope is open");
                    self.place = place;
                    self.variables.truncate(variable_count);
                    mentioned.clear();
                }
            }
        }
        for (_, mut variable) in
            bound.into_iter().filter(|(binding, _)| matches!(binding.role, Role::Local | Role::Global))
        {
            if self.grammar.rules[variable.kind].is_procedure {
                variable.cost = (self.work - work_before) / self.place.frequency;
            }
            self.variables.push(variable);
        }
        nodes
    }

    fn open(&mut self, scope: Scope) {
        let place = &mut self.place;
        match scope {
            Scope::Plain => {}
            Scope::Loop => (place.in_loop, place.frequency) = (true, place.frequency * SHORT_ITERATIONS),
            // Nothing breaks out of a hot loop, as it would seldom get hot.
            Scope::Hot => (place.in_loop, place.frequency) = (false, place.frequency * HOT_ITERATIONS),
            Scope::Closure | Scope::Function | Scope::Vararg | Scope::Leaf => {
                place.in_loop = false;
                place.may_return = scope != Scope::Closure;
                place.has_varargs = scope == Scope::Vararg;
                place.in_leaf |= scope == Scope::Leaf;
            }
        }
    }

    fn block(&mut self, rule: &'static str, range: std::ops::RangeInclusive<u32>) -> Node {
        let expression_depth = std::mem::take(&mut self.place.expression_depth);
        let first_new = self.variables.len();
        let mut statements: Vec<_> = (0..self.random.u32(range)).map(|_| self.expand(rule)).collect();
        // Some of the block's locals are left unobserved, to be dead or never to escape.
        for variable in &self.variables[first_new..] {
            if rule == STATEMENT
                && matches!(variable.kind, "int" | "float" | "num" | "str" | "any")
                && self.random.bool()
            {
                statements.push(Node::statement(format!("see({})", variable.name)));
            }
        }
        self.place.expression_depth = expression_depth;
        Node::of(BLOCK, statements)
    }

    fn report(&self) -> Node {
        let values = self.variables.iter().filter(|variable| !self.grammar.rules[variable.kind].is_procedure);
        Node::of(
            BLOCK,
            values.map(|Variable { name, .. }| Node::statement(format!("print('{name}', show({name}))"))).collect(),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn programs_are_repeatable_and_compile_to_verified_code() {
        let grammars = gibbous_bytecode::Dialect::ALL.map(Grammar::load);
        for (seed, grammar) in (0..800).zip(grammars.iter().cycle()) {
            let source = program(grammar, seed).to_string();
            let compiled = gibbous_compiler::compile(grammar.dialect, source.as_bytes(), b"=program", 0)
                .map_err(String::from_utf8);
            assert_eq!(
                compiled.map(|prototype| gibbous_bytecode::chunk::verify(&prototype)),
                Ok(Ok(())),
                "seed {seed}"
            );
            assert_eq!(source, program(grammar, seed).to_string());
        }
    }
}

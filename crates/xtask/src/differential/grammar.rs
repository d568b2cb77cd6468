//! Reads the rules that programs are generated from. `expressions.grammar` explains the notation.

use gibbous_bytecode::Dialect;
use std::collections::BTreeMap;
use std::ops::RangeInclusive;

const SOURCES: [&str; 8] = [
    include_str!("expressions.grammar"),
    include_str!("statements.grammar"),
    include_str!("calls.grammar"),
    include_str!("metamethods.grammar"),
    include_str!("objects.grammar"),
    include_str!("holes.grammar"),
    include_str!("vectors.grammar"),
    include_str!("nests.grammar"),
];

/// The rules that only one dialect has. They come last, so that they change no program of another.
fn own_source(dialect: Dialect) -> &'static str {
    match dialect {
        Dialect::Lua54 => "",
        Dialect::Lua51 | Dialect::Lua51Puc => concat!(include_str!("lua51.grammar"), include_str!("c_data.grammar")),
        Dialect::Lua55 => include_str!("lua55.grammar"),
    }
}

/// What has to change in the shared rules, for a dialect that lacks some of their syntax.
#[derive(Default)]
struct Fitting {
    respellings: Vec<(&'static str, &'static str)>,
    foreign: Vec<&'static str>,
}

impl Fitting {
    fn of(source: &'static str) -> Fitting {
        let mut fitting = Fitting::default();
        for line in source.lines().filter_map(|line| line.strip_prefix("- '")?.strip_suffix('\'')) {
            match line.split_once("' => '") {
                Some(respelling) => fitting.respellings.push(respelling),
                None => fitting.foreign.push(line),
            }
        }
        fitting
    }

    /// None if the dialect cannot say this.
    fn apply(&self, template: String) -> Option<String> {
        let template = self.respellings.iter().fold(template, |template, (old, new)| template.replace(old, new));
        let padded = format!(" {template} ");
        (!self.foreign.iter().any(|text| padded.contains(text))).then_some(template)
    }
}

pub struct Grammar {
    pub dialect: Dialect,
    pub rules: BTreeMap<&'static str, Rule>,
    pub production_count: usize,
    /// Whether its programs are to behave alike on two kinds of processor.
    pub is_across_processors: bool,
}

#[derive(Default)]
pub struct Rule {
    pub productions: Vec<Production>,
    /// Using such a value may run generated code, so a leaf function must not.
    pub is_opaque: bool,
    /// Using such a variable costs as much as the statement that defined it.
    pub is_procedure: bool,
    /// Expanding it does not count as going deeper.
    pub is_token: bool,
}

pub struct Production {
    /// Unique in the grammar.
    pub id: usize,
    pub weight: u32,
    pub needs: Vec<Context>,
    pub bindings: Vec<Binding>,
    pub pieces: Vec<Piece>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Context {
    Loop,
    Function,
    Vararg,
    /// Not in a leaf function.
    Branch,
    /// In a dialect whose loop variables can be assigned.
    Copies,
}

pub struct Binding {
    pub letter: char,
    pub role: Role,
    pub kind: &'static str,
    /// Whether it is the first variable of a `for` loop.
    pub controls_loop: bool,
    /// Whether the production may assign to it, or have the debug library do so.
    pub may_change: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Existing,
    Local,
    Global,
    Inner,
    Hidden,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Scope {
    Plain,
    Loop,
    Hot,
    Closure,
    Function,
    Vararg,
    Leaf,
}

pub enum Piece {
    Text(String),
    Name(char),
    Number(RangeInclusive<u32>),
    Rule(&'static str),
    /// Several expansions of a rule, as a block.
    Repeat(&'static str, RangeInclusive<u32>),
    Report,
    Open(Scope),
    Close,
}

impl Grammar {
    pub fn load(dialect: Dialect) -> Self {
        let mut grammar = Self { dialect, rules: BTreeMap::new(), production_count: 0, is_across_processors: false };
        let fitting = Fitting::of(own_source(dialect));
        let shared = SOURCES.into_iter().map(|source| (source, &fitting));
        for (source, fitting) in shared.chain([(own_source(dialect), &Fitting::default())]) {
            source.split("\n== ").skip(1).for_each(|section| grammar.add_rule(section, fitting));
        }
        grammar
    }

    fn add_rule(&mut self, section: &'static str, fitting: &Fitting) {
        let mut lines = section.lines().filter(|line| !line.is_empty() && !line.starts_with('#')).peekable();
        let heading: Vec<_> = lines.next().expect("a rule has a name").split(' ').collect();
        let [is_opaque, is_procedure, is_token] =
            ["opaque", "procedure", "token"].map(|flag| heading[1..].contains(&flag));
        let new = Rule { productions: Vec::new(), is_opaque, is_procedure, is_token };
        let productions = &mut self.rules.entry(heading[0]).or_insert(new).productions;
        while let Some(line) = lines.next() {
            let (header, first_line) = line.split_once(" : ").unwrap_or_else(|| panic!("no ' : ' in '{line}'"));
            let others = std::iter::from_fn(|| Some(&lines.next_if(|line| line.starts_with("    "))?[4..]));
            let template: Vec<_> = std::iter::once(first_line).chain(others).collect();
            let Some(template) = fitting.apply(template.join("\n")) else { continue };
            productions.push(parse_production(self.production_count, header, parse_template(template.leak())));
            self.production_count += 1;
        }
    }

    /// The plainest text that a rule allows: its first production, if that is only text.
    pub fn plainest(&self, rule: &str) -> Option<&str> {
        match &self.rules.get(rule)?.productions.first()?.pieces[..] {
            [Piece::Text(text)] => Some(text),
            _ => None,
        }
    }
}

fn parse_production(id: usize, header: &'static str, pieces: Vec<Piece>) -> Production {
    let mut words = header.split(' ');
    let weight = words.next().and_then(|word| word.parse().ok()).unwrap_or_else(|| panic!("no weight in '{header}'"));
    let mut production = Production { id, weight, needs: Vec::new(), bindings: Vec::new(), pieces };
    for word in words {
        match word {
            "loop" => production.needs.push(Context::Loop),
            "function" => production.needs.push(Context::Function),
            "vararg" => production.needs.push(Context::Vararg),
            "copies" => production.needs.push(Context::Copies),
            "branch" => production.needs.push(Context::Branch),
            _ => {
                let role = match word.get(1..2) {
                    None => Role::Hidden,
                    Some("=") => Role::Existing,
                    Some("+") => Role::Local,
                    Some("*") => Role::Global,
                    Some(">") => Role::Inner,
                    Some(_) => panic!("unknown word '{word}'"),
                };
                let (letter, pieces) = (word.as_bytes()[0].into(), &production.pieces);
                production.bindings.push(Binding {
                    letter,
                    controls_loop: surroundings(pieces, letter).any(|(before, _)| before.ends_with("for ")),
                    may_change: may_change(pieces, letter),
                    role,
                    kind: word.get(2..).unwrap_or(""),
                });
            }
        }
    }
    production
}

fn text(piece: Option<&Piece>) -> &str {
    if let Some(Piece::Text(text)) = piece { text } else { "" }
}

/// The texts before and after each mention of a name.
fn surroundings(pieces: &[Piece], letter: char) -> impl Iterator<Item = (&str, &str)> {
    let mentions = (0..pieces.len()).filter(move |&index| matches!(pieces[index], Piece::Name(own) if own == letter));
    mentions.map(|index| (text(pieces.get(index.wrapping_sub(1))), text(pieces.get(index + 1))))
}

/// A name that a comma follows may be one of several that are assigned. The debug library is given names in quotes.
fn may_change(pieces: &[Piece], letter: char) -> bool {
    let has = |words: &[&str]| pieces.iter().any(|piece| words.iter().any(|word| text(Some(piece)).contains(word)));
    surroundings(pieces, letter).any(|(_, after)| {
        after.starts_with(" = ")
            || after.starts_with(',') && has(&[" = "])
            || after.starts_with('"') && has(&["poke", "patch", "debug.set"])
    })
}

fn parse_template(mut rest: &'static str) -> Vec<Piece> {
    let mut pieces = Vec::new();
    while !rest.is_empty() {
        if let Some((series, after)) = rest.strip_prefix("${").map(split_series) {
            pieces.extend(parse_series(series));
            rest = after;
            continue;
        }
        let (piece, length) = if let Some(name) = rest.strip_prefix('@') {
            (Piece::Name(name.as_bytes()[0].into()), 2)
        } else if let Some(hole) = rest.strip_prefix('$') {
            let name = &hole[..hole.find(|c: char| !c.is_ascii_lowercase() && c != '_').unwrap_or(hole.len())];
            let range =
                hole[name.len()..].strip_prefix('<').and_then(|inside| inside.split_once('>')).map(|(range, _)| range);
            let separator = usize::from(hole[name.len()..].starts_with('`'));
            (parse_hole(name, range), 1 + name.len() + range.map_or(separator, |range| range.len() + 2))
        } else {
            let length = rest.find(['@', '$']).unwrap_or(rest.len());
            (Piece::Text(rest[..length].into()), length)
        };
        pieces.push(piece);
        rest = &rest[length..];
    }
    pieces
}

/// Splits at the brace that ends a series.
fn split_series(text: &str) -> (&str, &str) {
    let mut depth = 1;
    let is_end = |character| {
        depth += i32::from(character == '{') - i32::from(character == '}');
        depth == 0
    };
    text.split_once(is_end).unwrap_or_else(|| panic!("no end to the series '{text}'"))
}

/// `3 n? + ` stands for `n1 + n2 + n3 + `.
fn parse_series(series: &'static str) -> impl Iterator<Item = Piece> {
    let parts = series.split_once(' ').and_then(|(count, template)| Some((count.parse::<u32>().ok()?, template)));
    let (count, template) = parts.unwrap_or_else(|| panic!("no count in the series '{series}'"));
    (1..=count).flat_map(|number| {
        parse_template(template).into_iter().map(move |piece| match piece {
            Piece::Text(text) => Piece::Text(text.replace('?', &number.to_string())),
            other => other,
        })
    })
}

fn parse_hole(name: &'static str, range: Option<&str>) -> Piece {
    if let Some(range) = range {
        let bounds = range.split_once(',').and_then(|(low, high)| Some(low.parse().ok()?..=high.parse().ok()?));
        let bounds = bounds.unwrap_or_else(|| panic!("bad range '{range}'"));
        return if name.is_empty() { Piece::Number(bounds) } else { Piece::Repeat(name, bounds) };
    }
    match name {
        "block" => Piece::Repeat(super::tree::STATEMENT, 1..=3),
        "report" => Piece::Report,
        "open" => Piece::Open(Scope::Plain),
        "loop" => Piece::Open(Scope::Loop),
        "hot" => Piece::Open(Scope::Hot),
        "closure" => Piece::Open(Scope::Closure),
        "function" => Piece::Open(Scope::Function),
        "vararg" => Piece::Open(Scope::Vararg),
        "leaf" => Piece::Open(Scope::Leaf),
        "close" => Piece::Close,
        rule => Piece::Rule(rule),
    }
}

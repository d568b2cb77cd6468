//! The objects that keep most memory alive, and a path to each, as text.
//!
//! An object *retains* what would be freed with it. By that measure `_G` and each module would lead the list. So the search goes
//! down from the root for as long as a few objects account for nearly all, and names the one at which the memory spreads out.

use std::cmp::Reverse;
use std::collections::VecDeque;
use std::io::{Result, Write};
use std::rc::Rc;

use foldhash::HashMap;
use gibbous_vm::api::Val;
use gibbous_vm::observation::graph::{Link, Nature};

use super::Snapshot;
use super::dominators::{Lists, dominators};
use crate::output::bytes;
use crate::source::printable;

const ROWS: usize = 10;
/// The search goes past an object if so many of those that it retains have this share of its memory.
const FEW: usize = 3;
const NEARLY_ALL: f64 = 0.8;
/// What retains a smaller share of the heap is not named.
const LEAST_SHARE: f64 = 0.01;
/// So many objects of one kind that retain each other in turn are a linked list or a tree, of which the first is named.
const CHAIN: usize = 4;
/// A longer path loses its middle, and a longer key its end.
const LONGEST_PATH: usize = 16;
const LONGEST_KEY: usize = 40;

/// A key that is a number or a boolean.
pub fn spell_scalar(key: Val) -> Option<String> {
    let integer = key.as_integer().map(|number| number.to_string());
    integer.or(key.as_float().map(|number| number.to_string())).or(key.as_boolean().map(|truth| truth.to_string()))
}

fn spell_key(key: Val) -> String {
    let is_name = |name: &[u8]| {
        name.first().is_some_and(|first| !first.is_ascii_digit())
            && name.iter().all(|&byte| byte.is_ascii_alphanumeric() || byte == b'_')
    };
    match key.as_bytes() {
        Some(text) if text.len() > LONGEST_KEY => format!("[\"{}...\"]", printable(&text[..LONGEST_KEY])),
        Some(name) if is_name(name) => format!(".{}", printable(name)),
        Some(text) => format!("[\"{}\"]", printable(text)),
        None => format!("[{}]", spell_scalar(key).unwrap_or_else(|| format!("a {}", key.type_name()))),
    }
}

/// How many objects have each name, and how many bytes.
#[derive(Default)]
struct Tally(HashMap<Rc<str>, (u64, u64)>);

impl Tally {
    fn add(&mut self, name: Rc<str>, bytes: u64) {
        let entry = self.0.entry(name).or_default();
        *entry = (entry.0 + 1, entry.1 + bytes);
    }

    fn largest(self) -> impl Iterator<Item = (Rc<str>, (u64, u64))> {
        let mut rows = Vec::from_iter(self.0);
        rows.sort_by(|first, second| (second.1.1, &first.0).cmp(&(first.1.1, &second.0)));
        rows.into_iter()
    }
}

struct Analysis<'s, 'a> {
    snapshot: &'s mut Snapshot<'a>,
    retained: Vec<u64>,
    /// The nodes of which each is the dominator.
    owned: Lists,
    /// The node before each on a shortest path from the root.
    previous: Vec<u32>,
}

impl<'s, 'a> Analysis<'s, 'a> {
    fn of(snapshot: &'s mut Snapshot<'a>) -> Self {
        let mut successors = Lists::default();
        for node in snapshot.nodes() {
            snapshot.edges(node, |edge, target| {
                (!edge.is_weak).then_some(target as u32).into_iter().for_each(|target| successors.push(target))
            });
            successors.end_node();
        }
        let (mut previous, mut pending) = (vec![u32::MAX; snapshot.count()], VecDeque::from([0]));
        while let Some(node) = pending.pop_front() {
            for &next in successors.of(node) {
                if previous[next as usize] == u32::MAX {
                    previous[next as usize] = node;
                    pending.push_back(next);
                }
            }
        }
        drop(pending);
        let pairs = dominators(successors);
        let mut retained = Vec::from_iter(snapshot.nodes().map(|node| snapshot.size(node) as u64));
        pairs.iter().rev().for_each(|&(node, dominator)| retained[dominator as usize] += retained[node as usize]);
        let owned =
            Lists::gather(retained.len(), |add| pairs.iter().for_each(|&(node, dominator)| add(dominator, node)));
        Analysis { snapshot, retained, owned, previous }
    }

    fn name(&mut self, number: u32) -> Rc<str> {
        self.snapshot.node(number as usize).map_or_else(|| "the roots".into(), |node| self.snapshot.names.of(node))
    }

    fn starts_chain(&mut self, first: u32) -> bool {
        let heaviest = |&node: &u32| self.owned.of(node).iter().copied().max_by_key(|&own| self.retained[own as usize]);
        let chain = Vec::from_iter(std::iter::successors(Some(first), heaviest).take(2 * CHAIN));
        let (name, names) = (self.name(first), Vec::from_iter(chain.into_iter().map(|node| self.name(node))));
        // The links may be of two kinds in turn, such as nodes and their lists of children.
        names.iter().filter(|own| **own == name).count() >= CHAIN
    }

    fn largest_retainers(&mut self) -> Vec<u32> {
        let (least, mut found, mut pending) = (self.retained[0] as f64 * LEAST_SHARE, Vec::new(), vec![0]);
        while let Some(node) = pending.pop() {
            let retained = |node: &u32| self.retained[*node as usize];
            let mut large =
                Vec::from_iter(self.owned.of(node).iter().copied().filter(|own| retained(own) as f64 >= least));
            large.sort_by_key(|own| Reverse(retained(own)));
            let of_few: u64 = large.iter().take(FEW).map(retained).sum();
            if node == 0 || of_few as f64 >= retained(&node) as f64 * NEARLY_ALL && !self.starts_chain(node) {
                pending.extend(large);
            } else {
                found.push(node);
            }
        }
        found.sort_by_key(|&node| Reverse(self.retained[node as usize]));
        found
    }

    /// The words for going from one node to the next.
    fn step(&mut self, from: u32, to: u32) -> String {
        let (mut link, holder) = (None, self.snapshot.node(from as usize));
        self.snapshot.edges(holder, |edge, target| {
            // A variable is also among the temporaries of optimized code.
            if target == to as usize && !edge.is_weak && matches!(link, None | Some(Link::Other("temporary"))) {
                link = Some(edge.link);
            }
        });
        let arrow = if from == 0 { "" } else { " > " };
        match link.expect("the path has come by this edge") {
            Link::Value(key) => spell_key(key),
            Link::Key => format!("{arrow}a key"),
            Link::Upvalue(name) => format!("{arrow}upvalue '{}' of {}", printable(name), self.name(from)),
            Link::Local(name) => format!("{arrow}local '{}'", printable(name)),
            Link::Other(name) => format!("{arrow}{name}"),
            Link::TypeMetatable(name) => format!("the metatable of every {name}"),
        }
    }

    fn path(&mut self, goal: u32) -> String {
        let before = |&node: &u32| (node != 0).then(|| self.previous[node as usize]);
        let nodes = Vec::from_iter(std::iter::successors(Some(goal), before));
        let (steps, mut text) = (nodes.len() - 1, String::new());
        for (index, pair) in nodes.windows(2).rev().enumerate() {
            if index < LONGEST_PATH / 2 || index + LONGEST_PATH / 2 >= steps {
                text += &self.step(pair[1], pair[0]);
            } else if index == LONGEST_PATH / 2 {
                text += &format!(" ... {} more steps ... ", steps - LONGEST_PATH);
            }
        }
        text
    }

    fn describe(&mut self, node: u32, file: &mut dyn Write) -> Result<()> {
        let (retained, path) = (self.retained[node as usize], self.path(node));
        writeln!(file, "{:>10} {:5.1}%  {path}", bytes(retained), 100.0 * retained as f64 / self.retained[0] as f64)?;
        let mut tally = Tally::default();
        for index in 0..self.owned.of(node).len() {
            let own = self.owned.of(node)[index];
            tally.add(self.name(own), self.retained[own as usize]);
        }
        let object = self.snapshot.node(node as usize);
        let (name, own_bytes) = (self.name(node), self.snapshot.size(object) as u64);
        let start = match object.map(|object| self.snapshot.graph.nature(object)) {
            Some(Nature::String(text)) => format!(" \"{}...\"", printable(&text[..text.len().min(LONGEST_KEY)])),
            _ => String::new(),
        };
        let held =
            tally.largest().next().map(|(name, (count, size))| format!(", and {} in {count} x {name}", bytes(size)));
        writeln!(file, "{:19}{name}{start}: {} itself{}", "", bytes(own_bytes), held.unwrap_or_default())
    }
}

pub fn write(snapshot: &mut Snapshot, file: &mut dyn Write) -> Result<()> {
    let mut kinds = Tally::default();
    for node in snapshot.nodes().flatten() {
        kinds.add(snapshot.names.of(node), snapshot.size(Some(node)) as u64);
    }
    let (moment, count) = (snapshot.moment, snapshot.census.count());
    let mut analysis = Analysis::of(snapshot);
    writeln!(file, "Heap{moment}: {} in {count} objects\n\n  retained         path", bytes(analysis.retained[0]))?;
    analysis.largest_retainers().into_iter().take(ROWS).try_for_each(|node| analysis.describe(node, file))?;
    writeln!(file, "\n      size    objects  kind")?;
    kinds
        .largest()
        .take(ROWS)
        .try_for_each(|(name, (count, size))| writeln!(file, "{:>10} {count:>10}  {name}", bytes(size)))
}

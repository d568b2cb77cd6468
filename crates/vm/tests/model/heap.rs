//! A graph of objects of many sizes, which changes between any two steps of the collector. What can be reached stays
//! whole, and a full collection frees all the rest.

use std::collections::BTreeSet;

use gibbous_vm::Result;
use gibbous_vm::api::{Call, TableRef, Val};
use proptest::prelude::*;
use proptest::sample::Index;

use crate::{Collection, config, in_state};

/// A node's links are under the keys 1 to 3, and its bytes under `"bytes"`.
const LINKS: usize = 3;
/// The position of a table with weak values that has each node under its number. Node 0, the root, is just above it.
const CENSUS: usize = 1;

/// An index chooses among the nodes that can be reached.
#[derive(Clone, Debug)]
enum Operation {
    /// Puts a chain of new nodes into a link, ahead of what was there. Each has this many bytes.
    Insert {
        at: (Index, usize),
        count: usize,
        size: usize,
    },
    Link {
        at: (Index, usize),
        to: Index,
    },
    Unlink {
        at: (Index, usize),
    },
    /// Moves a link's target to another link, which hides it from a collector that has no barrier.
    Move {
        from: (Index, usize),
        to: (Index, usize),
    },
    Collect(Collection),
}

fn operation() -> impl Strategy<Value = Operation> {
    let link = || (any::<Index>(), 0..LINKS);
    // Cells of each class, sizes round that of the largest cell, and blocks of their own.
    let size = prop_oneof![6 => 0..200usize, 3 => 900..1100usize, 1 => 8000..20_000usize];
    prop_oneof![
        6 => (link(), 1..12usize, size).prop_map(|(at, count, size)| Operation::Insert { at, count, size }),
        2 => (link(), any::<Index>()).prop_map(|(at, to)| Operation::Link { at, to }),
        1 => link().prop_map(|at| Operation::Unlink { at }),
        3 => (link(), link()).prop_map(|(from, to)| Operation::Move { from, to }),
        5 => Collection::any().prop_map(Operation::Collect),
    ]
}

struct Node {
    size: usize,
    links: [Option<usize>; LINKS],
}

fn bytes_of(number: usize, size: usize) -> Vec<u8> {
    (0..size).map(|offset| (number * 31 + offset) as u8).collect()
}

fn look_up(call: &Call, number: usize) -> Option<TableRef<'_>> {
    call.raw_get_integer(call.arg(CENSUS).as_table().unwrap(), number as i64).as_table()
}

fn object(call: &Call, number: usize) -> TableRef<'_> {
    look_up(call, number).unwrap_or_else(|| panic!("node {number} was collected while it could be reached"))
}

/// Every node that was ever made, by its number.
struct Graph(Vec<Node>);

impl Graph {
    fn new(call: &Call) -> Result<Graph> {
        let (census, metatable) = (call.new_table(0, 0)?, call.new_table(0, 1)?);
        call.raw_set_field(metatable, "__mode", call.new_string("v")?)?;
        call.set_metatable(census.into(), Some(metatable));
        call.push(census)?;
        let mut graph = Graph(Vec::new());
        let root = graph.add(call, 0)?;
        call.push(object(call, root)).map(|()| graph)
    }

    fn add(&mut self, call: &Call, size: usize) -> Result<usize> {
        let (number, table) = (self.0.len(), call.new_table(size % (LINKS + 1), size % 2)?);
        call.raw_set_field(table, "bytes", call.new_string(bytes_of(number, size))?)?;
        call.raw_set_integer(call.arg(CENSUS).as_table().unwrap(), number as i64, table)?;
        self.0.push(Node { size, links: [None; LINKS] });
        Ok(number)
    }

    fn link(&mut self, call: &Call, (from, link): (usize, usize), to: Option<usize>) -> Result<()> {
        self.0[from].links[link] = to;
        call.raw_set_integer(object(call, from), link as i64 + 1, to.map(|to| object(call, to)))
    }

    fn reachable(&self) -> Vec<usize> {
        let (mut reached, mut work) = (BTreeSet::new(), vec![0]);
        while let Some(number) = work.pop() {
            if reached.insert(number) {
                work.extend(self.0[number].links.into_iter().flatten());
            }
        }
        reached.into_iter().collect()
    }

    fn check(&self, call: &Call, reachable: &[usize]) {
        for &number in reachable {
            let (node, table) = (&self.0[number], object(call, number));
            let bytes = call.raw_get_field(table, "bytes").as_bytes();
            assert!(bytes == Some(&bytes_of(number, node.size)), "the bytes of node {number} have changed");
            for (key, to) in (1..).zip(node.links) {
                let expected = Val::from(to.map(|to| object(call, to)));
                assert!(
                    call.raw_get_integer(table, key).raw_equals(expected),
                    "link {key} of node {number} has changed"
                );
            }
        }
    }

    fn apply(&mut self, call: &mut Call, operation: Operation) -> Result<()> {
        let reachable = self.reachable();
        let choose = |(node, link): (Index, usize)| (*node.get(&reachable), link);
        match operation {
            Operation::Insert { at, count, size } => {
                let at = choose(at);
                for _ in 0..count {
                    let new = self.add(call, size)?;
                    self.link(call, (new, 0), self.0[at.0].links[at.1])?;
                    self.link(call, at, Some(new))?;
                }
            }
            Operation::Link { at, to } => self.link(call, choose(at), Some(*to.get(&reachable)))?,
            Operation::Unlink { at } => self.link(call, choose(at), None)?,
            Operation::Move { from, to } => {
                let from = choose(from);
                self.link(call, choose(to), self.0[from.0].links[from.1])?;
                self.link(call, from, None)?;
            }
            Operation::Collect(collection) => {
                collection.run(call)?;
                if let Collection::Full = collection {
                    let survivors: Vec<_> =
                        (0..self.0.len()).filter(|&number| look_up(call, number).is_some()).collect();
                    assert_eq!(survivors, reachable);
                    self.check(call, &reachable);
                }
            }
        }
        Ok(())
    }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn just_what_can_be_reached_survives(is_stressed: bool, history in prop::collection::vec(operation(), 1..150)) {
        in_state(is_stressed, |call| {
            // The smallest steps, so that a cycle lasts for many operations.
            call.set_collector_parameter(gibbous_vm::api::CollectorParameter::StepSize, 1);
            let mut graph = Graph::new(call)?;
            history.into_iter().try_for_each(|operation| graph.apply(call, operation))?;
            graph.apply(call, Operation::Collect(Collection::Full))
        });
    }
}

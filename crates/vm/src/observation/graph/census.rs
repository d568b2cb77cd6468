//! Numbering the objects that can be reached, with no memory for each: a bit for every 8 bytes of the pages that have any says
//! where one starts. An object's number is how many come before it in memory.

use std::marker::PhantomData;

use foldhash::HashMap;

use super::{Edge, Graph, Node};
use crate::heap::Gc;

const PAGE: usize = 4096;
const GRAIN: usize = 8;

#[derive(Default)]
struct Page {
    starts: [u64; PAGE / GRAIN / 64],
    /// The number of its first object.
    first: usize,
}

impl Page {
    fn offsets(&self) -> impl Iterator<Item = usize> {
        (0..).zip(self.starts).flat_map(|(word, bits)| {
            let rests = std::iter::successors(Some(bits), |bits| Some(bits & bits.wrapping_sub(1)));
            rests.take_while(|&bits| bits != 0).map(move |bits| (64 * word + bits.trailing_zeros() as usize) * GRAIN)
        })
    }
}

/// An address's page, and its word and its bit there.
fn locate(address: usize) -> (usize, usize, u64) {
    let grain = address % PAGE / GRAIN;
    (address / PAGE * PAGE, grain / 64, 1 << (grain % 64))
}

pub struct Census<'a> {
    pages: HashMap<usize, Page>,
    /// The address of each page in order, with the number of its first object.
    order: Vec<(usize, usize)>,
    count: usize,
    graph: PhantomData<Graph<'a>>,
}

impl<'a> Census<'a> {
    /// Weak edges are not followed.
    pub fn of(graph: Graph<'a>) -> Census<'a> {
        let (mut pages, mut pending) = (HashMap::<usize, Page>::default(), Vec::new());
        let mut meet = |edge: Edge<'a>, pending: &mut Vec<Node<'a>>| {
            let (page, word, bit) = locate(edge.target.address());
            if !edge.is_weak {
                let starts = &mut pages.entry(page).or_default().starts[word];
                pending.extend((*starts & bit == 0).then_some(edge.target));
                *starts |= bit;
            }
        };
        graph.roots(|edge| meet(edge, &mut pending));
        while let Some(node) = pending.pop() {
            graph.edges(node, |edge| meet(edge, &mut pending));
        }
        let (mut sorted, mut count) = (Vec::from_iter(&mut pages), 0);
        sorted.sort_unstable_by_key(|page| *page.0);
        let number = |(&address, page): (&usize, &mut Page)| {
            page.first = count;
            count += page.starts.iter().map(|bits| bits.count_ones() as usize).sum::<usize>();
            (address, page.first)
        };
        let order = sorted.into_iter().map(number).collect();
        Census { pages, order, count, graph: PhantomData }
    }

    pub fn count(&self) -> usize {
        self.count
    }

    /// None for what only weak edges lead to.
    pub fn number(&self, node: Node) -> Option<usize> {
        let (page, word, bit) = locate(node.address());
        let page = self.pages.get(&page).filter(|page| page.starts[word] & bit != 0)?;
        let earlier: u32 = page.starts[..word].iter().map(|bits| bits.count_ones()).sum();
        Some(page.first + (earlier + (page.starts[word] & (bit - 1)).count_ones()) as usize)
    }

    fn nodes_in(&self, page: usize) -> impl Iterator<Item = Node<'a>> {
        // SAFETY: each bit was set for a node of the graph, which is still there.
        self.pages[&page].offsets().map(move |offset| Node(unsafe { Gc::from_address(page + offset) }, PhantomData))
    }

    /// In the order of their numbers.
    pub fn nodes(&self) -> impl Iterator<Item = Node<'a>> {
        self.order.iter().flat_map(|page| self.nodes_in(page.0))
    }

    pub fn node(&self, number: usize) -> Node<'a> {
        let (page, first) = self.order[self.order.partition_point(|page| page.1 <= number) - 1];
        self.nodes_in(page).nth(number - first).expect("an object has this number")
    }
}

//! A node's *dominator* is the nearest one that every path to it from the root passes. If that were dropped, so would the node be.
//!
//! This is Lengauer and Tarjan's method, with path compression. The simpler iterative one takes quadratic time on a long list whose
//! links all refer to one class.

const NONE: u32 = u32::MAX;

/// For each node, a list of others.
#[derive(Default)]
pub struct Lists {
    ends: Vec<usize>,
    items: Vec<u32>,
}

impl Lists {
    /// Adds to the list of the node that has not been ended yet.
    pub fn push(&mut self, item: u32) {
        self.items.push(item);
    }

    pub fn end_node(&mut self) {
        self.ends.push(self.items.len());
    }

    pub fn of(&self, node: u32) -> &[u32] {
        let start = (node as usize).checked_sub(1).map_or(0, |before| self.ends[before]);
        &self.items[start..self.ends[node as usize]]
    }

    /// The lists of `count` nodes, from the pairs of a node and an item that `pairs` gives. It is called twice.
    pub fn gather(count: usize, pairs: impl Fn(&mut dyn FnMut(u32, u32))) -> Lists {
        let (mut ends, mut total) = (vec![0; count], 0);
        pairs(&mut |node, _| ends[node as usize] += 1);
        for end in &mut ends {
            total += std::mem::replace(end, total);
        }
        let mut items = vec![0; total];
        pairs(&mut |node, item| {
            items[ends[node as usize]] = item;
            ends[node as usize] += 1;
        });
        Lists { ends, items }
    }
}

/// Nodes are known here by their place in a depth-first order.
struct Forest {
    /// The earliest node from which a path leads to each through later nodes only.
    semi: Vec<u32>,
    ancestor: Vec<u32>,
    /// The node with the least `semi` between each and its `ancestor`.
    best: Vec<u32>,
    path: Vec<u32>,
}

impl Forest {
    /// The node with the least `semi` from this one up to, but not at, the root of its tree.
    fn least(&mut self, node: u32) -> u32 {
        let mut top = node as usize;
        while self.ancestor[top] != NONE && self.ancestor[self.ancestor[top] as usize] != NONE {
            self.path.push(top as u32);
            top = self.ancestor[top] as usize;
        }
        while let Some(below) = self.path.pop().map(|below| below as usize) {
            let above = self.ancestor[below] as usize;
            if self.semi[self.best[above] as usize] < self.semi[self.best[below] as usize] {
                self.best[below] = self.best[above];
            }
            self.ancestor[below] = self.ancestor[above];
        }
        self.best[node as usize]
    }
}

/// The nodes in depth-first order, and for each place in that its parent's place and those of its predecessors.
fn search(successors: Lists) -> (Vec<u32>, Vec<u32>, Lists) {
    let mut places = vec![NONE; successors.ends.len()];
    let (mut order, mut parents, mut pending) = (Vec::new(), Vec::new(), vec![(0u32, 0u32)]);
    while let Some((node, parent)) = pending.pop() {
        if places[node as usize] == NONE {
            let place = order.len() as u32;
            places[node as usize] = place;
            order.push(node);
            parents.push(parent);
            pending.extend(
                successors.of(node).iter().filter(|&&next| places[next as usize] == NONE).map(|&next| (next, place)),
            );
        }
    }
    let predecessors = Lists::gather(order.len(), |add| {
        for (place, &node) in (0..).zip(&order) {
            successors.of(node).iter().for_each(|&next| add(places[next as usize], place));
        }
    });
    (order, parents, predecessors)
}

/// Each node that can be reached from node 0, other than that, with its dominator. A node comes after its dominator.
pub fn dominators(successors: Lists) -> Vec<(u32, u32)> {
    let (order, parents, predecessors) = search(successors);
    let count = order.len();
    let own = || Vec::from_iter(0..count as u32);
    let mut forest = Forest { semi: own(), ancestor: vec![NONE; count], best: own(), path: Vec::new() };
    // The nodes that have one `semi` wait in a list, which is linked through `found` until each gets its own entry there.
    let (mut waiting, mut found) = (vec![NONE; count], vec![0; count]);
    for node in (1..count).rev() {
        for &from in predecessors.of(node as u32) {
            let least = forest.least(from);
            forest.semi[node] = forest.semi[node].min(forest.semi[least as usize]);
        }
        let parent = parents[node];
        found[node] = std::mem::replace(&mut waiting[forest.semi[node] as usize], node as u32);
        forest.ancestor[node] = parent;
        let mut next = std::mem::replace(&mut waiting[parent as usize], NONE);
        while next != NONE {
            let least = forest.least(next);
            let dominator = if forest.semi[least as usize] < forest.semi[next as usize] { least } else { parent };
            next = std::mem::replace(&mut found[next as usize], dominator);
        }
    }
    for node in 1..count {
        if found[node] != forest.semi[node] {
            found[node] = found[found[node] as usize];
        }
    }
    drop((forest, waiting, predecessors, parents));
    (1..count).map(|place| (order[place], order[found[place] as usize])).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reaches(edges: &[(u32, u32)], goal: u32, without: u32) -> bool {
        let mut seen = vec![0];
        while let Some(&(_, next)) =
            edges.iter().find(|(from, to)| seen.contains(from) && *from != without && !seen.contains(to))
        {
            seen.push(next);
        }
        seen.contains(&goal)
    }

    #[test]
    fn a_dominator_is_the_nearest_node_that_cuts_every_path() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..300 {
            let count = random.u32(2..14);
            let edges =
                Vec::from_iter((0..random.u32(1..3 * count)).map(|_| (random.u32(..count), random.u32(..count))));
            let found =
                dominators(Lists::gather(count as usize, |add| edges.iter().for_each(|edge| add(edge.0, edge.1))));
            assert_eq!(found.len(), (1..count).filter(|&node| reaches(&edges, node, NONE)).count());
            for (node, dominator) in found {
                let cuts = |other: u32, goal: u32| other != goal && !reaches(&edges, goal, other);
                assert!(cuts(dominator, node), "{edges:?}");
                assert!(
                    (0..count).all(|other| !cuts(other, node) || other == dominator || cuts(other, dominator)),
                    "{edges:?}"
                );
            }
        }
    }
}

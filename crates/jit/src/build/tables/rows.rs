//! Keeping the rows of a matrix in registers, in a loop that stores numbers.
//!
//! ```lua
//! for j = 1, n do c[i][j] = a[i][j] + b[i][j] end
//! ```
//!
//! For all that is known, the row `c[i]` is the table `a`, and a store changes `a[i]`. Then each iteration would have to load its
//! three rows again, and the loop could not run as vectors. So the store first checks that its table is none of `a`, `b` and `c`.
//! Those checks are the same in each iteration, and are made only once.

use gibbous_vm::deopt::Reason;
use gibbous_vm::value::{Tag, TagSet};

use crate::build::core::facts::Fact;
use crate::build::{Builder, Built};
use crate::ir::{Condition, Lua, ValueId};
use crate::oracle::Bet;

/// Each costs a comparison, which stays in the loop if the table that is written changes from one iteration to the next.
const MOST_MATRICES: usize = 4;

impl Builder<'_> {
    fn is_in_innermost_loop(&self) -> bool {
        let (pc, loops) = (self.pc(), &self.function().analysis.loops);
        loops.iter().any(|found| found.is_innermost && (found.head.pc()..=found.back_edge).contains(&pc))
    }

    /// Whether an element is a table whose own elements have been used.
    pub fn is_row(&self, element: Lua) -> bool {
        element.is(Tag::Table) && self.known_word(Fact::Array(element.payload)).is_some()
    }

    /// The tables, apart from this one, that have given a row.
    fn matrices_beside(&self, table: ValueId) -> Vec<ValueId> {
        let mut matrices = Vec::new();
        for (fact, value) in self.state.facts.iter() {
            if let Fact::Element(matrix, _) = fact
                && (value.payload == table || self.is_row(value))
                && (matrix != table && self.may_be_same(matrix, table) && !matrices.contains(&matrix))
            {
                matrices.push(matrix);
            }
        }
        matrices
    }

    /// The check may leave the loop even if the store is under an `if`, as a row is seldom its own matrix on any path.
    fn guard_apart(&mut self, table: ValueId, matrix: ValueId) -> Built {
        let earlier = self.graph[self.block].instructions.len();
        self.guard(Condition::NotEqual, table, matrix, Reason::Type)?;
        if let Some(&guard) = self.graph[self.block].instructions.get(earlier)
            && let Some(exit) = &mut self.graph[guard].exit
        {
            exit.holds_on_every_path = true;
        }
        Ok(())
    }

    /// Builds a store of `value` that changes no table but `table`, and keeps what is known of the matrices that are in use.
    pub(super) fn keeping_rows(&mut self, table: ValueId, value: Lua, store: impl FnOnce(&mut Self) -> Built) -> Built {
        let is_plain = self.tags_of(value).is_within(TagSet::NUMBERS.with(Tag::True).with(Tag::False));
        if !is_plain || !self.is_in_innermost_loop() || !self.bets_on(Bet::RowsAreNoMatrices) {
            return store(self);
        }
        let mut matrices = self.matrices_beside(table);
        matrices.truncate(MOST_MATRICES);
        for &matrix in &matrices {
            self.guard_apart(table, matrix)?;
        }
        let is_kept = |(fact, _): &(Fact, Lua)| match fact {
            Fact::Element(owner, _) | Fact::Array(owner) | Fact::ArrayLength(owner) => matrices.contains(owner),
            _ => false,
        };
        let kept: Vec<_> = self.state.facts.iter().filter(is_kept).collect();
        store(self)?;
        kept.into_iter().for_each(|(fact, known)| self.learn(fact, known));
        Ok(())
    }
}

//! A value as the wrapping sum of other values and a constant. `row + x - 1` is the terms `row` and `x`, and -1.

use smallvec::SmallVec;

use super::preheader::Preheader;
use crate::ir::{Graph, Op, ValueId};

/// How many additions may lie between an index and a key.
const DEEPEST: usize = 4;

#[derive(Clone, Default, PartialEq)]
pub struct Sum {
    /// Each with whether it is subtracted.
    pub terms: SmallVec<[(ValueId, bool); 4]>,
    pub constant: i64,
}

impl Sum {
    /// Takes apart the additions of constants, and any other additions and subtractions of which `is_open` holds.
    pub fn of(graph: &Graph, value: ValueId, is_open: &impl Fn(ValueId) -> bool) -> Sum {
        let mut sum = Sum::default();
        sum.add(graph, (value, false), is_open, DEEPEST);
        sum
    }

    fn add(&mut self, graph: &Graph, term: (ValueId, bool), is_open: &impl Fn(ValueId) -> bool, depth: usize) {
        let (value, is_subtracted) = term;
        match (graph[value].op, &graph[value].operands[..]) {
            (Op::Constant(bits), _) if is_subtracted => self.constant = self.constant.wrapping_sub(bits as i64),
            (Op::Constant(bits), _) => self.constant = self.constant.wrapping_add(bits as i64),
            (op @ (Op::Add | Op::Subtract), &[left, right])
                if depth > 0 && (is_open(value) || graph.constant(right).is_some()) =>
            {
                self.add(graph, (left, is_subtracted), is_open, depth - 1);
                self.add(graph, (right, is_subtracted != (op == Op::Subtract)), is_open, depth - 1);
            }
            _ => self.terms.push(term),
        }
    }

    /// Takes out the one term that `varies`, and gives it. None if there are more, or if it is subtracted.
    pub fn take_varying(&mut self, varies: impl Fn(ValueId) -> bool) -> Option<ValueId> {
        let (value, is_subtracted) = self.terms.remove(self.terms.iter().position(|term| varies(term.0))?);
        (!is_subtracted && !self.terms.iter().any(|term| varies(term.0))).then_some(value)
    }

    /// None if a constant is so large that sums of a few of them might wrap.
    pub fn plus(&self, other: &Sum) -> Option<Sum> {
        let constant = i64::from(i32::try_from(self.constant).ok()?) + i64::from(i32::try_from(other.constant).ok()?);
        Some(Sum { terms: self.terms.iter().chain(&other.terms).copied().collect(), constant })
    }

    pub fn is_natural_number(&self) -> bool {
        self.terms.is_empty() && self.constant >= 0
    }

    /// Whether it is `length` less something.
    pub fn is_short_of(&self, length: ValueId) -> bool {
        self.terms[..] == [(length, false)] && self.constant < 0
    }

    pub fn compute(&self, preheader: &mut Preheader) -> ValueId {
        let with_sign = |wanted: bool| self.terms.iter().filter(move |term| term.1 == wanted).map(|term| term.0);
        let constant = (self.constant != 0 || with_sign(false).count() == 0).then(|| preheader.integer(self.constant));
        let added = with_sign(false).chain(constant).reduce(|sum, term| preheader.append(Op::Add, &[sum, term]));
        let added = added.expect("there is a term or a constant");
        with_sign(true).fold(added, |sum, term| preheader.append(Op::Subtract, &[sum, term]))
    }
}

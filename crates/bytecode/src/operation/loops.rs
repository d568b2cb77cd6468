//! Where a `for` loop keeps its state.
//!
//! A loop starts from the values that its heading gives, in that order: start, limit and step; or iterator, subject,
//! control value and closing value. Its first instruction rearranges them:
//!
//! | Layout | A numeric loop | A generic loop |
//! |---|---|---|
//! | `Copied` | Index, limit, step, variable | Iterator, subject, control, closing, variables |
//! | `InPlace`, `Exposed` | Limit, step, variable | Iterator, subject, closing, variables |

use super::Register;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LoopLayout {
    /// The first variable is a copy, which the body may change.
    Copied,
    /// The first variable is read-only, and is the index or the control value itself.
    InPlace,
    /// The same, but closures may capture it. The debug library can change it through them, behind the loop's back, so
    /// the loop keeps nothing that depends on it: an integer loop's limit is the count of iterations left, not its last
    /// index, and a loop over `next` forgets its position at each step.
    Exposed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LoopRegisters {
    pub first: Register,
    pub layout: LoopLayout,
}

impl LoopRegisters {
    #[inline(always)]
    pub fn is_in_place(self) -> bool {
        self.layout != LoopLayout::Copied
    }

    #[inline(always)]
    pub fn is_exposed(self) -> bool {
        self.layout == LoopLayout::Exposed
    }

    #[inline(always)]
    fn at(self, if_copied: usize, if_in_place: usize) -> Register {
        self.first + if self.is_in_place() { if_in_place } else { if_copied }
    }

    #[inline(always)]
    pub fn index(self) -> Register {
        self.at(0, 2)
    }

    #[inline(always)]
    pub fn limit(self) -> Register {
        self.at(1, 0)
    }

    #[inline(always)]
    pub fn step(self) -> Register {
        self.at(2, 1)
    }

    /// The variable of a numeric loop.
    #[inline(always)]
    pub fn variable(self) -> Register {
        self.at(3, 2)
    }

    #[inline(always)]
    pub fn iterator(self) -> Register {
        self.first
    }

    #[inline(always)]
    pub fn subject(self) -> Register {
        self.first + 1
    }

    #[inline(always)]
    pub fn control(self) -> Register {
        self.at(2, 3)
    }

    #[inline(always)]
    pub fn closing(self) -> Register {
        self.at(3, 2)
    }

    /// The first variable of a generic loop, where its iterator is called.
    #[inline(always)]
    pub fn results(self) -> Register {
        self.at(4, 3)
    }
}

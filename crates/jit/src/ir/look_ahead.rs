//! What a look-ahead does: it runs an inner loop for several iterations of the loop around it at once, one in each lane, and
//! keeps the results until those iterations come.
//!
//! ```lua
//! for j = 1, n do
//!   local sum = 0
//!   for k = 1, n do sum = sum + row[k] * b[k][j] end
//!   out[j] = sum
//! end
//! ```
//!
//! When `j` is 1, it works out the sums for a *window* of 32 values of `j`. Each is added up in its own order, so they are
//! exact, and `b[k][j]` lies side by side for them. The outer loop runs as ever, and each of its iterations finds its sum ready.
//!
//! Like a [vector loop](super::vector_loop), it stands just before the inner loop, has no exits, and leaves the last iteration to
//! the loop proper. It writes nothing that the program can see. If anything is unusual it drops the window, whose
//! iterations then run the inner loop from its start.
//!
//! It gives the address of a column of words in the VM, which has a row for each parameter of the inner loop. A last column,
//! after those of the window, has what the parameters are before the loop.

use gibbous_vm::optimized::LookAheadRoom;
use gibbous_vm::value::Tag;

use super::vector_loop::{Body, Input, LANES, Lanes};
use super::{Address, Condition, Op, Width};
use crate::layout;

/// A single word: one that is the same in all lanes, or what a value that moves with the outer index is in the first lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Word {
    /// An input, or a result of a [`Scalar`]. Those are numbered down from the last number that an input may have.
    Cell(Input),
    Bits(u64),
}

/// An operation on single words. Any that checks something drops the window if that does not hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scalar {
    Compute(Input, Op, [Word; 2]),
    /// An address with one operand ignores the second.
    Load(Input, Address, Width, [Word; 2]),
    Require(Condition, [Word; 2]),
    RequireInMemory(Condition, Address, Width, [Word; 2], Word),
    /// A table is none of those whose elements the outer loop writes.
    RequireUnwritten(Word),
    /// `table, key`: the keys of all lanes are within the array part.
    RequireBounds([Word; 2]),
    /// `array, key`: the elements of all lanes have this tag.
    RequireTags(Tag, [Word; 2]),
    /// `array, key`: makes a stream start at that element.
    Point(u8, [Word; 2]),
}

/// Straight code that gives a value for each total.
#[derive(Default)]
pub struct Stage {
    /// These run first, once for the whole window.
    pub scalars: Vec<Scalar>,
    /// Its step runs for each vector of the window.
    pub body: Body,
    pub results: Vec<Lanes>,
}

/// A table whose elements the outer loop writes.
#[derive(Clone, Copy)]
pub enum Target {
    /// It is known before that loop.
    Known(Word),
    /// The loop finds it as it goes, and notes it in the VM under this number. Noting another table ends the window.
    Noted(u8),
}

#[derive(Default)]
pub struct LookAhead {
    /// How many vectors a window has at most.
    pub vectors: usize,
    pub targets: Vec<Target>,
    /// The inputs that move with the outer index.
    pub moving: Vec<Input>,
    /// The parameters to which each round adds the same word, with that word. The index is the first.
    pub counters: Vec<(Input, Word)>,
    /// The other parameters. The rows are in the order of these two lists.
    pub totals: Vec<Input>,
    /// What the totals start as, and one iteration of the inner loop.
    pub start: Stage,
    pub round: Stage,
}

impl LookAhead {
    /// The inputs that follow the inner loop's first index and its last.
    pub const OUTER_INDEX: Input = Input(2);
    pub const OUTER_FIRST: Input = Input(3);
    pub const OUTER_LAST: Input = Input(4);

    /// With fewer rounds to do, or fewer iterations of the outer loop left, a window costs more than it saves.
    pub const FEWEST_ROUNDS: usize = 3;
    pub const FEWEST_LEFT: usize = 3;

    /// A window has no more vectors than this near the end of the outer loop, and so in a short one.
    pub const NARROW_VECTORS: usize = 4;

    /// How many iterations a window has at most.
    pub fn width(&self) -> usize {
        self.vectors * LANES
    }

    pub fn parameters(&self) -> impl Iterator<Item = Input> {
        self.counters.iter().map(|counter| counter.0).chain(self.totals.iter().copied())
    }

    /// How far a row's word is from the first word of its column.
    pub fn offset_of_row(row: usize) -> i32 {
        (8 * row * LookAheadRoom::COLUMNS) as i32
    }

    /// The offset in the VM of a [`Target::Noted`].
    pub fn place_of_target(number: u8) -> i32 {
        layout::VM_AHEAD_TARGETS + 8 * i32::from(number)
    }
}

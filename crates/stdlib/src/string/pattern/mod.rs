//! Lua's patterns, compiled once to a list of items and kept in a cache in each state.
//!
//! Patterns have no alternation, so the compiler knows which capture every parenthesis belongs to, and which bytes can
//! follow a repetition. A malformed pattern still compiles: its flaw becomes an item that raises the error if matching
//! ever gets that far, as Lua programs expect.

mod cache;
mod compiler;
mod matcher;
mod set;

pub use cache::{LONGEST_QUICK, compiled};
pub use compiler::fails_at_once;
pub use matcher::{Capture, Failing, Matcher};

use gibbous_bytecode::Dialect;
use gibbous_vm::api::Allowance;
use set::ByteSet;

const MAX_CAPTURES: usize = 32;
const MAX_DEPTH: u32 = 200;

#[derive(Default)]
pub struct Pattern {
    source: Vec<u8>,
    /// Whether a leading `^` was read as an anchor, rather than as itself.
    pub anchored: bool,
    dialect: Dialect,
    items: Vec<Item>,
    sets: Vec<ByteSet>,
    /// The bytes with which a match can begin, if it must begin with one.
    first: Option<ByteSet>,
    pub captures: Vec<CaptureKind>,
    /// Counts a long pattern against the memory limit.
    _allowance: Option<Allowance>,
}

impl Pattern {
    /// Whether it is anchored, and no match can begin as `subject` does. A lexer tries many such for each token.
    #[inline(always)]
    pub fn rules_out(&self, subject: &[u8]) -> bool {
        self.anchored && self.first.as_ref().zip(subject.first()).is_some_and(|(first, &byte)| !first.contains(byte))
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum CaptureKind {
    Text,
    Position,
    Unfinished,
}

/// An index into [`Pattern::sets`].
type SetId = u32;

#[derive(Clone, Copy)]
enum Item {
    Byte(u8),
    /// A run of the pattern's source that stands for itself.
    Text {
        start: usize,
        length: u32,
    },
    One(SetId),
    Optional(SetId),
    /// `*` or `+`, when giving bytes back cannot help what follows.
    Possessive {
        set: SetId,
        at_least_one: bool,
    },
    /// `*` or `+`. `next` holds the bytes with which the rest of the pattern can begin, if that is known.
    Greedy {
        set: SetId,
        at_least_one: bool,
        next: Option<SetId>,
    },
    Lazy {
        set: SetId,
        next: Option<SetId>,
    },
    /// The start of a capture, or the whole of a position capture.
    Open(u8),
    Close(u8),
    BackReference(u8),
    Balanced(u8, u8),
    Frontier(SetId),
    /// Counts a level of depth for a `*` or `-` that finds nothing to take, in a dialect where that nests.
    DeeperWithout(SetId),
    End,
    Flaw(&'static &'static str),
    BadIndex(u8),
}

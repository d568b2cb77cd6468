//! Lua's patterns, compiled once to a list of items and kept in a small cache in each state.
//!
//! Patterns have no alternation, so the compiler knows which capture every parenthesis belongs to, and which bytes can
//! follow a repetition. A malformed pattern still compiles: its flaw becomes an item that raises the error if matching
//! ever gets that far, as Lua programs expect.

mod compiler;
mod matcher;
mod set;

pub use matcher::{Capture, Matcher};

use gibbous_vm::Result;
use gibbous_vm::api::Call;
use set::ByteSet;
use std::cell::RefCell;
use std::rc::Rc;

const MAX_CAPTURES: usize = 32;

pub struct Pattern {
    source: Box<[u8]>,
    /// Whether a leading `^` was read as an anchor, rather than as itself.
    pub anchored: bool,
    items: Vec<Item>,
    sets: Vec<ByteSet>,
    /// The bytes with which a match can begin, if it must begin with one.
    first: Option<ByteSet>,
    pub captures: Vec<CaptureKind>,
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
    End,
    Flaw(&'static str),
    BadIndex(u8),
}

/// Two patterns for each bucket, the more recently compiled first.
struct Cache(RefCell<[[Option<Rc<Pattern>>; 2]; Cache::BUCKETS]>);

impl Cache {
    const BUCKETS: usize = 128;
    /// Longer patterns are compiled for each use, which bounds the cache's memory.
    const LONGEST: usize = 256;
}

impl Default for Cache {
    fn default() -> Self {
        Self(RefCell::new([const { [None, None] }; Self::BUCKETS]))
    }
}

/// Patterns hold the classes of the locale in which they were compiled.
pub fn forget_patterns(call: &Call) {
    call.extension::<Cache>().0.swap(&Cache::default().0);
}

/// The compiled form of `source`, which are the bytes of a Lua string. Only if `may_anchor` is a leading `^` special.
#[inline]
pub fn compiled(call: &Call, source: &[u8], may_anchor: bool) -> Result<Rc<Pattern>> {
    let anchored = may_anchor && source.first() == Some(&b'^');
    // Strings do not move, so the address spreads patterns without reading them. It proves nothing: it can be reused.
    let index = (source.as_ptr() as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (64 - Cache::BUCKETS.ilog2());
    let bucket = &mut call.extension::<Cache>().0.borrow_mut()[index as usize];
    if let Some(found) = bucket.iter().flatten().find(|known| known.anchored == anchored && *known.source == *source) {
        return Ok(found.clone());
    }
    if source.len() > Cache::LONGEST {
        call.admit(source.len() * (size_of::<Item>() + size_of::<ByteSet>()))?;
        return Ok(Rc::new(compiler::compile(source, anchored)));
    }
    let pattern = Rc::new(compiler::compile(source, anchored));
    bucket[1] = bucket[0].replace(pattern.clone());
    Ok(pattern)
}

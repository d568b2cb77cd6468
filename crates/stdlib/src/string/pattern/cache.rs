//! The compiled patterns of a state, found by a hash of their text, so that one which is built anew for each use is
//! found too.
//!
//! Many patterns are made from data and used once. So a pattern is first compiled into the memory of the last such one,
//! which allocates nothing, and is kept only if it comes back.

use super::set::ByteSet;
use super::{Item, Pattern};
use foldhash::HashMap;
use gibbous_vm::Result;
use gibbous_vm::api::{Call, locale};
use std::cell::RefCell;
use std::hash::BuildHasher;
use std::rc::Rc;

/// Room for a few thousand ordinary patterns. A cache that outgrows it starts again.
const MOST_BYTES: usize = 2 << 20;
/// A longer pattern is compiled for each use.
const LONGEST: usize = 1024;
/// How many patterns that have been used once are remembered.
const SIGHTINGS: usize = 1024;

#[derive(Default)]
struct Cache {
    patterns: HashMap<u64, Rc<Pattern>>,
    /// The last pattern that was not kept.
    latest: Option<Rc<Pattern>>,
    /// By the low bits of such a pattern's hash, its high bits.
    sightings: Vec<u16>,
    /// Of every pattern added, though some may have been replaced.
    bytes: usize,
    /// Patterns hold the classes of the locale in which they were compiled.
    classes: usize,
}

/// The compiled form of `source`. Only if `may_anchor` is a leading `^` special.
#[inline]
pub fn compiled(call: &Call, source: &[u8], may_anchor: bool) -> Result<Rc<Pattern>> {
    let anchored = may_anchor && source.first() == Some(&b'^');
    let cache = &mut call.extension::<RefCell<Cache>>().borrow_mut();
    let classes = locale::classes_in_force();
    if cache.classes != classes {
        **cache = Cache { classes, ..Cache::default() };
    }
    let hash = cache.patterns.hasher().hash_one(source) ^ u64::from(anchored);
    let is_wanted = |known: &&Rc<Pattern>| known.anchored == anchored && *known.source == *source;
    match cache.patterns.get(&hash).filter(is_wanted).or_else(|| cache.latest.as_ref().filter(is_wanted)) {
        Some(known) => Ok(known.clone()),
        None => cache.add(call, hash, source, anchored),
    }
}

impl Cache {
    #[inline(never)]
    fn add(&mut self, call: &Call, hash: u64, source: &[u8], anchored: bool) -> Result<Rc<Pattern>> {
        let compiled = |mut pattern: Pattern| {
            pattern.compile(source, anchored);
            Rc::new(pattern)
        };
        if source.len() > LONGEST {
            return Pattern::with_room_for(call, source).map(compiled);
        }
        self.sightings.resize(SIGHTINGS, 0);
        let mark = (hash >> 48) as u16;
        if std::mem::replace(&mut self.sightings[hash as usize % SIGHTINGS], mark) != mark {
            // It is still in use if this is called from the replacement function of `gsub`.
            match self.latest.as_mut().and_then(Rc::get_mut) {
                Some(unused) => unused.compile(source, anchored),
                None => self.latest = Some(compiled(Pattern::default())),
            }
            return Ok(self.latest.clone().expect("it has just been compiled"));
        }
        let pattern = compiled(Pattern::default());
        if self.bytes > MOST_BYTES {
            self.patterns.clear();
            self.bytes = 0;
        }
        let lists = pattern.items.capacity() * size_of::<Item>() + pattern.sets.capacity() * size_of::<ByteSet>();
        self.bytes += 2 * size_of::<Pattern>() + source.len() + lists;
        self.patterns.insert(hash, pattern.clone());
        Ok(pattern)
    }
}

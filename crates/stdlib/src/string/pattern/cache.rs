//! The compiled patterns of a state, found by a hash of their text, so that one which is built anew for each use is
//! found too.
//!
//! Many patterns are made from data and used once. So a pattern that is not found, once there are many, is
//! compiled into the memory of the last such one, which allocates nothing. Only now and then is one kept, so those that
//! keep coming back soon are.

use super::set::ByteSet;
use super::{Item, Pattern};
use foldhash::HashMap;
use gibbous_vm::Result;
use gibbous_vm::api::{Call, locale, same_bytes};
use std::cell::RefCell;
use std::hash::BuildHasher;
use std::rc::Rc;

/// Room for a few thousand ordinary patterns. A cache that outgrows it starts again.
const MOST_BYTES: usize = 2 << 20;
/// A longer pattern counts against the limits of memory and time, and only the last few of those are kept.
pub const LONGEST_QUICK: usize = 1024;
const LONG_ONES: usize = 4;
/// One longer than this is compiled for each use.
const LONGEST_KEPT: usize = 16 << 10;
/// While the cache is smaller than this, it keeps every pattern.
const FEW_BYTES: usize = 128 << 10;
/// After that, it keeps one in so many.
const ODDS: u64 = 32;
const SHORTCUTS: usize = 128;

struct Cache {
    patterns: HashMap<u64, Rc<Pattern>>,
    /// Some of those again, by where their text was last seen, which for a constant saves hashing it.
    shortcuts: [Option<Rc<Pattern>>; SHORTCUTS],
    /// The last pattern that was not kept.
    latest: Option<Rc<Pattern>>,
    /// The oldest first.
    long: Vec<Rc<Pattern>>,
    misses: u64,
    /// Of every pattern added, though some may have been replaced.
    bytes: usize,
    /// Patterns hold the classes of the locale in which they were compiled.
    classes: usize,
}

impl Default for Cache {
    fn default() -> Cache {
        let (patterns, latest, long) = Default::default();
        Cache { patterns, shortcuts: [const { None }; SHORTCUTS], latest, long, misses: 0, bytes: 0, classes: 0 }
    }
}

/// The compiled form of `source`. Only if `may_anchor` is a leading `^` special.
#[inline(always)]
pub fn compiled(call: &Call, source: &[u8], may_anchor: bool) -> Result<Rc<Pattern>> {
    let anchored = may_anchor && source.first() == Some(&b'^');
    let cache = &mut call.extension::<RefCell<Cache>>().borrow_mut();
    let classes = locale::classes_in_force();
    if cache.classes != classes {
        cache.start_again(classes);
    }
    let shortcut = source.as_ptr().addr() / 16 % SHORTCUTS;
    if let Some(known) = cache.shortcuts[shortcut].as_ref().filter(|known| known.is_compiled_from(source, anchored)) {
        return Ok(known.clone());
    }
    cache.find(call, source, anchored, shortcut)
}

impl Pattern {
    #[inline(always)]
    fn is_compiled_from(&self, source: &[u8], anchored: bool) -> bool {
        self.anchored == anchored && same_bytes(&self.source, source)
    }
}

impl Cache {
    #[cold]
    fn start_again(&mut self, classes: usize) {
        *self = Cache { classes, ..Cache::default() };
    }

    #[inline(never)]
    fn find(&mut self, call: &Call, source: &[u8], anchored: bool, shortcut: usize) -> Result<Rc<Pattern>> {
        let is_wanted = |known: &&Rc<Pattern>| known.is_compiled_from(source, anchored);
        let hash = self.patterns.hasher().hash_one(source) ^ u64::from(anchored);
        if let Some(known) = self.patterns.get(&hash).filter(is_wanted).cloned() {
            return Ok(self.shortcuts[shortcut].insert(known).clone());
        }
        match self.latest.iter().chain(&self.long).find(is_wanted) {
            Some(known) => Ok(known.clone()),
            None => self.add(call, hash, source, anchored),
        }
    }

    fn add(&mut self, call: &Call, hash: u64, source: &[u8], anchored: bool) -> Result<Rc<Pattern>> {
        let compiled = |mut pattern: Pattern| {
            pattern.dialect = call.dialect();
            pattern.compile(source, anchored, &|| true);
            Rc::new(pattern)
        };
        if source.len() > LONGEST_QUICK {
            let mut pattern = Pattern::with_room_for(call, source)?;
            pattern.dialect = call.dialect();
            pattern.compile(source, anchored, &|| call.poll().is_ok());
            call.poll()?;
            let pattern = Rc::new(pattern);
            if source.len() <= LONGEST_KEPT {
                self.long.drain(..self.long.len().saturating_sub(LONG_ONES - 1));
                self.long.push(pattern.clone());
            }
            return Ok(pattern);
        }
        self.misses += 1;
        if self.bytes > FEW_BYTES && !self.patterns.hasher().hash_one(self.misses).is_multiple_of(ODDS) {
            // It is still in use if this is called from the replacement function of `gsub`.
            match self.latest.as_mut().and_then(Rc::get_mut) {
                Some(unused) => unused.compile(source, anchored, &|| true),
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

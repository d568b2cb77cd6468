//! The compiled patterns of a state, found by a hash of their text, so that one which is built anew for each use is
//! found too.

use super::set::ByteSet;
use super::{Item, Pattern, compiler};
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

#[derive(Default)]
struct Cache {
    patterns: HashMap<u64, Rc<Pattern>>,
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
    match cache.patterns.get(&hash) {
        Some(known) if known.anchored == anchored && *known.source == *source => Ok(known.clone()),
        _ => cache.add(call, hash, source, anchored),
    }
}

impl Cache {
    #[inline(never)]
    fn add(&mut self, call: &Call, hash: u64, source: &[u8], anchored: bool) -> Result<Rc<Pattern>> {
        if source.len() > LONGEST {
            call.admit(source.len() * (size_of::<Item>() + size_of::<ByteSet>()))?;
            return Ok(Rc::new(compiler::compile(source, anchored)));
        }
        let pattern = Rc::new(compiler::compile(source, anchored));
        if self.bytes > MOST_BYTES {
            self.patterns.clear();
            self.bytes = 0;
        }
        self.bytes += size_of::<Pattern>() + source.len() * (1 + size_of::<Item>()) + size_of_val(&*pattern.sets);
        self.patterns.insert(hash, pattern.clone());
        Ok(pattern)
    }
}

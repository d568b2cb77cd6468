//! The bytecode of small chunks that a program loads again and again, as it does with templates and serialized jobs.
//!
//! Bytecode never changes, so the functions of several loads can share it; each still has its own sites, upvalues and
//! identity. A chunk is kept only once it has been seen twice, so that those which never repeat cost just their hash.

use foldhash::fast::FixedState;
use gibbous_bytecode::Prototype;
use std::hash::BuildHasher;
use std::sync::Arc;

const PLACES: usize = 64;
/// A longer chunk, with its name, is not looked for.
const LONGEST: usize = 16 << 10;
/// This much is not counted against the state's limit. When there is more, all are forgotten.
const MOST_BYTES: usize = 512 << 10;

#[derive(Default)]
pub(super) struct RecentChunks {
    /// Not seeded. A collision costs only a compilation, and which chunks are shared decides when collections come and
    /// so
    /// what is optimized, which should be the same on every run.
    hasher: FixedState,
    /// By hash: that of the latest chunk that was not found, and the chunk that is kept.
    places: Vec<(u64, Option<Box<Chunk>>)>,
    /// Of every chunk added, though some may have been replaced.
    bytes: usize,
}

struct Chunk {
    source: Box<[u8]>,
    name: Box<[u8]>,
    /// With more calls in progress than this, its syntax might nest too deeply.
    nesting: u32,
    bytecode: Arc<Prototype>,
}

pub(super) enum Lookup {
    Found(Arc<Prototype>),
    /// It is worth keeping, in this place.
    Repeated(usize),
    New,
}

impl RecentChunks {
    pub fn find(&mut self, source: &[u8], name: &[u8], nesting: u32) -> Lookup {
        if source.len() + name.len() > LONGEST {
            return Lookup::New;
        }
        self.places.resize_with(PLACES, Default::default);
        let hash = self.hasher.hash_one((source, name));
        let place = hash as usize % PLACES;
        let (seen, kept) = &mut self.places[place];
        match kept {
            Some(chunk) if *chunk.source == *source && *chunk.name == *name && nesting <= chunk.nesting => {
                Lookup::Found(chunk.bytecode.clone())
            }
            _ if std::mem::replace(seen, hash) == hash => Lookup::Repeated(place),
            _ => Lookup::New,
        }
    }

    pub fn keep(&mut self, place: usize, source: &[u8], name: &[u8], nesting: u32, bytecode: &Arc<Prototype>) {
        let bytes = source.len() + name.len() + bytecode.size_with_children();
        if bytes > MOST_BYTES / 4 {
            return;
        }
        if self.bytes + bytes > MOST_BYTES {
            self.places.fill_with(Default::default);
            self.bytes = 0;
        }
        self.bytes += bytes;
        let chunk = Chunk { source: source.into(), name: name.into(), nesting, bytecode: bytecode.clone() };
        self.places[place].1 = Some(Box::new(chunk));
    }
}

//! Shapes: which short-string keys a table has, and in which slots.
//!
//! Shapes form a tree, by the order in which keys were added. A shape shares its parent's [`Layout`] when it is the
//! first to extend it, so a chain of shapes costs no more than its last. A shape says nothing of the metatable:
//! classes with the same fields share shapes, and an object with a metatable of its own is nothing special.

use foldhash::HashMap;

use super::Event;
use crate::heap::{Gc, Heap};
use crate::string::Str;

/// A table with more string keys is a dictionary.
pub(crate) const MOST_FIELDS: usize = 64;
/// Past this many shapes, tables that would need another become dictionaries.
const MOST_SHAPES: usize = 1 << 16;
/// Records that get their fields in any order would fill the tree with every order there is, each used once or twice.
/// Their paths branch at almost every key, and those of classes seldom do. So a layout counts as *tangled* when the path
/// to it has branched more often than this, and past [`MOST_TANGLED`] of them such records become dictionaries.
const PLAIN_BRANCHES: u8 = 2;
const MOST_TANGLED: usize = 2048;
/// What a shape costs with its transition, and what a layout does with a few keys, for the memory limit and for pacing
/// the collector.
const SHAPE_BYTES: usize = 80;
const LAYOUT_BYTES: usize = size_of::<Layout>() + 64;

fn shape_bytes(inherited_keys: usize, branches: bool) -> usize {
    SHAPE_BYTES + if branches { LAYOUT_BYTES + inherited_keys * size_of::<Gc<Str>>() } else { 0 }
}

/// A shape's index. The top bit is set in a watched table, so that caches for ordinary tables never match it.
#[repr(transparent)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ShapeId(pub u32);

impl ShapeId {
    pub(crate) const DICTIONARY: ShapeId = ShapeId(0);
    pub const EMPTY: ShapeId = ShapeId(1);
    /// Matches no table.
    pub const NONE: ShapeId = ShapeId(u32::MAX);
    pub const WATCHED: u32 = 1 << 31;

    #[inline(always)]
    pub(crate) fn index(self) -> usize {
        (self.0 & !ShapeId::WATCHED) as usize
    }

    #[inline(always)]
    pub fn is_dictionary(self) -> bool {
        self.index() == 0
    }

    #[inline(always)]
    pub fn is_watched(self) -> bool {
        self.0 & ShapeId::WATCHED != 0
    }

    #[inline(always)]
    pub(crate) fn unwatched(self) -> ShapeId {
        ShapeId(self.index() as u32)
    }

    #[inline(always)]
    pub(crate) fn watched_like(self, other: ShapeId) -> ShapeId {
        ShapeId(self.0 | other.0 & ShapeId::WATCHED)
    }
}

/// The keys of a chain of shapes, with an open-addressed index. Optimized code reads it too.
#[repr(C)]
pub struct Layout {
    /// For each hash, one more than a key's slot, or 0.
    pub index: [u8; Layout::INDEX_SIZE],
    /// The address of `keys`' elements.
    pub first_key: *const Gc<Str>,
    keys: Vec<Gc<Str>>,
    users: u32,
    /// How often the path from the root to its first shape branches.
    branches: u8,
}

impl Layout {
    pub const INDEX_SIZE: usize = 2 * MOST_FIELDS;

    fn allocate(keys: &[Gc<Str>], branches: u8) -> Gc<Layout> {
        let mut layout =
            Box::new(Layout { index: [0; _], first_key: std::ptr::null(), keys: Vec::new(), users: 0, branches });
        keys.iter().for_each(|&key| layout.push(key));
        // SAFETY: it is freed only when no shape uses it.
        unsafe { Gc::to(Box::into_raw(layout)) }
    }

    pub(crate) fn key(&self, slot: usize) -> Gc<Str> {
        self.keys[slot]
    }

    fn push(&mut self, key: Gc<Str>) {
        let mut position = key.hash as usize % Layout::INDEX_SIZE;
        while self.index[position] != 0 {
            position = (position + 1) % Layout::INDEX_SIZE;
        }
        self.keys.push(key);
        self.first_key = self.keys.as_ptr();
        self.index[position] = self.keys.len() as u8;
    }
}

#[repr(C)]
pub struct Shape {
    pub layout: Gc<Layout>,
    /// How many of the layout's keys this shape has. The others may be dead.
    pub count: u8,
    /// The epoch in which something was last seen to use the shape, or 0 if its index is free.
    epoch: u8,
    /// The `Event::absence_bit` of each common metamethod that is not among its keys.
    pub absent_events: u8,
    /// Whether it was the first to have its layout.
    branches: bool,
    parent: ShapeId,
}

const _: () = assert!(size_of::<Shape>() == 16);

impl Shape {
    #[inline(always)]
    pub(crate) fn count(&self) -> usize {
        self.count as usize
    }

    #[inline(always)]
    pub fn keys(&self) -> &[Gc<Str>] {
        &self.layout.keys[..self.count()]
    }

    #[inline(always)]
    pub fn find(&self, key: Gc<Str>) -> Option<usize> {
        let mut position = key.hash as usize;
        loop {
            // Keys added later sit later in every probe sequence, so the first one that is not ours ends the search.
            let slot = (self.layout.index[position % Layout::INDEX_SIZE] as usize).wrapping_sub(1);
            if slot >= self.count() {
                return None;
            }
            // SAFETY: the layout has at least `count` keys.
            if unsafe { self.layout.first_key.add(slot).read() } == key {
                return Some(slot);
            }
            position += 1;
        }
    }

    fn release(&mut self) {
        self.epoch = 0;
        self.layout.users -= 1;
        if self.layout.users == 0 {
            // SAFETY: the layout came from a box, and this was its last user.
            drop(unsafe { Box::from_raw(self.layout.as_ptr()) });
        }
    }
}

#[repr(C)]
pub struct Shapes {
    /// The address of `shapes`' elements, for optimized code.
    pub first: *const Shape,
    shapes: Vec<Shape>,
    free: Vec<ShapeId>,
    /// Weak: a transition goes when its target does.
    transitions: HashMap<(ShapeId, Gc<Str>), ShapeId>,
    tangled_layouts: usize,
}

impl std::ops::Index<ShapeId> for Shapes {
    type Output = Shape;

    #[inline(always)]
    fn index(&self, id: ShapeId) -> &Shape {
        &self.shapes[id.index()]
    }
}

impl Shapes {
    pub(crate) fn new() -> Shapes {
        let mut shapes = Shapes {
            first: std::ptr::null(),
            shapes: Vec::new(),
            free: Vec::new(),
            transitions: HashMap::default(),
            tangled_layouts: 0,
        };
        for root in [ShapeId::DICTIONARY, ShapeId::EMPTY] {
            shapes.add(Shape {
                layout: Layout::allocate(&[], 0),
                count: 0,
                epoch: 1,
                absent_events: if root == ShapeId::EMPTY { u8::MAX } else { 0 },
                branches: false,
                parent: root,
            });
        }
        shapes
    }

    fn add(&mut self, mut shape: Shape) -> ShapeId {
        shape.layout.users += 1;
        if let Some(id) = self.free.pop() {
            self.shapes[id.index()] = shape;
            return id;
        }
        self.shapes.push(shape);
        self.first = self.shapes.as_ptr();
        ShapeId(self.shapes.len() as u32 - 1)
    }

    /// Whether there is memory to record another shape, and to forget all of them.
    fn make_room(&mut self) -> bool {
        let has_room = self.shapes.try_reserve(1).is_ok();
        self.first = self.shapes.as_ptr();
        has_room
            && self.transitions.try_reserve(1).is_ok()
            && self.free.try_reserve(self.shapes.len() - self.free.len()).is_ok()
    }

    /// The shape that a table of shape `from` has after `key` is added, unless it has to become a dictionary.
    #[inline]
    pub(crate) fn extended(&mut self, from: ShapeId, key: Gc<Str>, heap: &mut Heap) -> Option<ShapeId> {
        // The shapes of one kind of record are usually made in a row.
        let (parent, next) = (from.unwatched(), ShapeId(from.index() as u32 + 1));
        let is_child = |shape: &Shape| shape.epoch != 0 && shape.parent == parent && shape.keys().last() == Some(&key);
        if self.shapes.get(next.index()).is_some_and(is_child) {
            self.mark(next, heap);
            return Some(next.watched_like(from));
        }
        self.find_or_add_child(from, key, heap)
    }

    fn find_or_add_child(&mut self, from: ShapeId, key: Gc<Str>, heap: &mut Heap) -> Option<ShapeId> {
        let parent = from.unwatched();
        if let Some(&id) = self.transitions.get(&(parent, key)) {
            self.mark(id, heap);
            return Some(id.watched_like(from));
        }
        let count = self[parent].count();
        let mut layout = self[parent].layout;
        let branches = layout.keys.len() > count;
        let bytes = shape_bytes(count, branches);
        let is_tangled = branches && layout.branches >= PLAIN_BRANCHES;
        let is_full = self.transitions.len() >= MOST_SHAPES || is_tangled && self.tangled_layouts >= MOST_TANGLED;
        if count == MOST_FIELDS || is_full || !self.make_room() || heap.reserve(bytes).is_err() {
            return None;
        }
        heap.spend(bytes);
        if branches {
            layout = Layout::allocate(self[parent].keys(), layout.branches + 1);
            self.tangled_layouts += usize::from(is_tangled);
        }
        layout.push(key);
        let absent_events = self[parent].absent_events & !Event::named(key.bytes()).map_or(0, Event::absence_bit);
        let id = self.add(Shape { layout, count: count as u8 + 1, epoch: u8::MAX, absent_events, branches, parent });
        self.mark(id, heap);
        self.transitions.insert((parent, key), id);
        Some(id.watched_like(from))
    }

    /// Marks a shape, its ancestors and their keys.
    #[inline(always)]
    pub(crate) fn mark(&mut self, mut id: ShapeId, heap: &mut Heap) {
        while self[id].epoch != heap.epoch {
            let shape = &mut self.shapes[id.index()];
            shape.epoch = heap.epoch;
            shape.keys().last().into_iter().for_each(|key| heap.mark(key.object()));
            id = shape.parent;
        }
    }

    pub(crate) fn sweep(&mut self, heap: &mut Heap) {
        let Shapes { shapes, free, transitions, tangled_layouts, .. } = self;
        transitions.retain(|_, &mut id| {
            let is_live = shapes[id.index()].epoch == heap.epoch;
            if !is_live {
                let shape = &mut shapes[id.index()];
                heap.unreserve(shape_bytes(shape.count() - 1, shape.branches));
                *tangled_layouts -= usize::from(shape.branches && shape.layout.branches > PLAIN_BRANCHES);
                shape.release();
                free.push(id);
            }
            is_live
        });
    }
}

impl Drop for Shapes {
    fn drop(&mut self) {
        self.shapes.iter_mut().filter(|shape| shape.epoch != 0).for_each(Shape::release);
    }
}

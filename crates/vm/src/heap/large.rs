//! Objects and buffers too large for a cell. Each has an allocation of its own, on one of three circular lists.

use std::ptr::NonNull;

use super::allocator::Allocator;
use super::buffers::Sides;
use super::pointer::Gc;
use super::window::Window;
use super::work::Work;
use crate::error::{Result, Throw};

#[repr(C)]
struct Node {
    previous: Gc<Node>,
    next: Gc<Node>,
    size: usize,
    /// The heap's period when it was allocated.
    period: u32,
    /// How many pieces of it have been given back since it died.
    dropped: u16,
    epoch: u8,
    /// It is the end of a [`Front`].
    is_in_window: bool,
}

const _: () = assert!(size_of::<Node>().is_multiple_of(16), "what follows a node is aligned as a cell is");

/// Room for the owner of a buffer in a window to keep what it likes.
pub(crate) type Notes = [u64; 20];

/// What lies just before a buffer in a window.
#[repr(C)]
struct Front {
    window: Window,
    notes: Notes,
    node: Node,
}

impl Front {
    fn of(node: Gc<Node>) -> Option<Gc<Front>> {
        // SAFETY: in a window, a node is part of a front.
        node.is_in_window.then(|| unsafe { Gc::from_address(node.address() - std::mem::offset_of!(Front, node)) })
    }

    /// Puts it before a buffer that starts `below` its window's anchor. Returns the buffer's node.
    fn place(self, below: usize) -> Gc<Node> {
        let buffer = self.window.anchor - below;
        // SAFETY: callers have widened the window that far.
        unsafe { (buffer as *mut Front).sub(1).write(self) };
        Node::of(buffer)
    }
}

/// What it costs to look at a node, which is likely to miss the cache.
const NODE_WORK: usize = 512;
/// A dead allocation's pages are given back so many bytes at a time.
const PIECE: usize = 2 << 20;

impl Node {
    fn new(size: usize, period: u32) -> Node {
        Node { previous: Gc::DANGLING, next: Gc::DANGLING, size, period, dropped: 0, epoch: 0, is_in_window: false }
    }

    fn of(address: usize) -> Gc<Node> {
        // SAFETY: callers pass the address of a large allocation, which follows its node.
        unsafe { Gc::from_address(address - size_of::<Node>()) }
    }

    fn unlink(mut node: Gc<Node>) {
        node.previous.next = node.next;
        node.next.previous = node.previous;
    }

    fn release(node: Gc<Node>, allocator: &mut Allocator) {
        Node::unlink(node);
        let Some(front) = Front::of(node) else { return allocator.release(node.as_ptr().cast(), node.size) };
        allocator.count_mapped(-(node.size as isize));
        front.window.close();
    }
}

/// A list, as its sentinel.
struct List(Gc<Node>);

impl Default for List {
    fn default() -> List {
        let sentinel = Box::into_raw(Box::new(Node::new(0, 0)));
        // SAFETY: it is freed only with the list.
        let mut sentinel = unsafe { Gc::to(sentinel) };
        (sentinel.previous, sentinel.next) = (sentinel, sentinel);
        List(sentinel)
    }
}

impl Drop for List {
    fn drop(&mut self) {
        // SAFETY: the sentinel came from a box, and only this list owns it.
        drop(unsafe { Box::from_raw(self.0.as_ptr()) });
    }
}

impl List {
    fn push(&mut self, mut node: Gc<Node>) {
        (node.previous, node.next) = (self.0, self.0.next);
        self.0.next.previous = node;
        self.0.next = node;
    }

    fn first(&self) -> Option<Gc<Node>> {
        (self.0.next != self.0).then_some(self.0.next)
    }

    fn take_all(&mut self, other: &mut List) {
        let Some(mut first) = other.first() else { return };
        let mut last = other.0.previous;
        (first.previous, last.next) = (self.0, self.0.next);
        self.0.next.previous = last;
        self.0.next = first;
        (other.0.previous, other.0.next) = (other.0, other.0);
    }
}

/// Marks the allocation at `address`. Returns its size, or 0 if it was marked already.
pub fn mark_large(address: usize, epoch: u8) -> usize {
    let mut node = Node::of(address);
    if std::mem::replace(&mut node.epoch, epoch) == epoch { 0 } else { node.size }
}

pub fn is_marked(address: usize, epoch: u8) -> bool {
    Node::of(address).epoch == epoch
}

pub fn size_of_allocation(address: usize) -> usize {
    Node::of(address).size
}

pub fn period_of(address: usize) -> u32 {
    Node::of(address).period
}

pub fn notes_of(address: usize) -> Option<Gc<Notes>> {
    // SAFETY: the notes last until the buffer is freed or its front moves.
    Front::of(Node::of(address)).map(|front| unsafe { Gc::to(&raw const front.notes) })
}

/// Makes room for a buffer in a window to have these sides. Returns the bytes that this has taken.
pub fn widen(address: usize, Sides { below, above }: Sides, allocator: &mut Allocator) -> Option<usize> {
    let (mut front, below) = (Front::of(Node::of(address))?, below + LargeSpace::FRONT);
    let added = front.window.shortfall(below, above);
    (allocator.may_map(added) && front.window.widen(below, above)).then(|| {
        allocator.count_mapped(added as isize);
        front.node.size += added;
        added
    })
}

/// Makes a buffer start `below` its window's anchor, and leaves zeros where its front was. Returns the new start.
pub fn move_front(address: usize, below: usize) -> usize {
    let old = Front::of(Node::of(address)).expect("only a buffer in a window grows");
    assert!(old.window.shortfall(below + LargeSpace::FRONT, 0) == 0);
    // SAFETY: the old front is read once, and nothing refers to it when its neighbours have been told.
    let front = unsafe {
        let front = old.as_ptr().read();
        old.as_ptr().write_bytes(0, 1);
        front
    };
    let mut node = front.place(below);
    node.previous.next = node;
    node.next.previous = node;
    node.tail::<u8>() as usize
}

#[derive(Default)]
pub struct LargeSpace {
    young: List,
    old: List,
    unswept: List,
}

impl LargeSpace {
    pub const OVERHEAD: usize = size_of::<Node>();
    pub const FRONT: usize = size_of::<Front>();

    pub fn allocate(&mut self, size: usize, period: u32, allocator: &mut Allocator) -> Result<NonNull<u8>> {
        let size = size.checked_add(Self::OVERHEAD).ok_or(Throw::Memory)?;
        let memory = allocator.acquire(size)?;
        // SAFETY: the memory has just been acquired, with room for the node.
        let node = unsafe { Gc::create(memory, Node::new(size, period)) };
        self.young.push(node);
        NonNull::new(node.tail()).ok_or(Throw::Memory)
    }

    /// Allocates a buffer of zeros in a new window, if there can be one. Returns it, and the bytes that this has taken.
    pub fn allocate_in_window(
        &mut self,
        sides: Sides,
        period: u32,
        allocator: &mut Allocator,
    ) -> Option<(*mut u8, usize)> {
        let size = Self::FRONT + sides.below + sides.above;
        let mut window = if allocator.may_map(size) { Window::open()? } else { return None };
        if !window.widen(Self::FRONT + sides.below, sides.above) {
            window.close();
            return None;
        }
        allocator.count_mapped(size as isize);
        let node = Node { is_in_window: true, ..Node::new(size, period) };
        let node = Front { window, notes: Notes::default(), node }.place(sides.below);
        self.young.push(node);
        Some((node.tail(), size))
    }

    /// Frees an allocation at once. Returns the bytes that it took.
    pub fn free(&mut self, address: usize, allocator: &mut Allocator) -> usize {
        let node = Node::of(address);
        let size = node.size;
        Node::release(node, allocator);
        size
    }

    /// Makes the young allocations, or all, wait for [`LargeSpace::sweep_some`].
    pub fn set_aside(&mut self, with_old: bool) {
        self.unswept.take_all(&mut self.young);
        if with_old {
            self.unswept.take_all(&mut self.old);
        }
    }

    /// Frees the unmarked allocations, as far as `work` goes. Returns whether none is left to look at.
    pub fn sweep_some(&mut self, work: &mut Work, epoch: u8, allocator: &mut Allocator) -> bool {
        while let Some(mut node) = self.unswept.first().filter(|_| work.is_left()) {
            let dropped = usize::from(node.dropped) * PIECE;
            let kept = node.size - dropped;
            if node.epoch == epoch {
                Node::unlink(node);
                self.old.push(node);
                work.spend(NODE_WORK);
            } else if kept > 4 * PIECE && kept / 8 > work.left() && node.dropped < u16::MAX {
                let start = Front::of(node).map_or(node.address(), |front| front.window.in_use().start);
                allocator.drop_pages((start + kept - PIECE).max(node.tail::<u8>() as usize)..start + kept);
                node.dropped += 1;
                work.spend(PIECE / 8);
            } else {
                Node::release(node, allocator);
                work.spend(NODE_WORK + kept / 8);
            }
        }
        self.unswept.first().is_none()
    }

    pub fn release_all(&mut self, allocator: &mut Allocator) {
        self.set_aside(true);
        while let Some(node) = self.unswept.first() {
            Node::release(node, allocator);
        }
    }
}

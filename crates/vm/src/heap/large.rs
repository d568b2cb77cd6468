//! Objects and buffers too large for a cell. Each has an allocation of its own, on one of three circular lists.

use std::ptr::NonNull;

use super::allocator::Allocator;
use super::pointer::Gc;
use super::work::Work;
use crate::error::{Result, Throw};

#[repr(C, align(16))]
struct Node {
    previous: Gc<Node>,
    next: Gc<Node>,
    size: usize,
    /// The heap's period when it was allocated.
    period: u32,
    /// How many pieces of it have been given back since it died.
    dropped: u16,
    epoch: u8,
}

/// A dead allocation's pages are given back so many bytes at a time.
const PIECE: usize = 2 << 20;

impl Node {
    fn new(size: usize, period: u32) -> Node {
        Node { previous: Gc::DANGLING, next: Gc::DANGLING, size, period, dropped: 0, epoch: 0 }
    }

    fn of(address: usize) -> Gc<Node> {
        Gc::from_address(address - size_of::<Node>())
    }

    fn unlink(mut node: Gc<Node>) {
        node.previous.next = node.next;
        node.next.previous = node.previous;
    }

    fn release(node: Gc<Node>, allocator: &mut Allocator) {
        Node::unlink(node);
        allocator.release(node.as_ptr().cast(), node.size);
    }
}

/// A list, as its sentinel.
struct List(Gc<Node>);

impl Default for List {
    fn default() -> List {
        let sentinel = Box::into_raw(Box::new(Node::new(0, 0)));
        let mut sentinel = Gc::<Node>::from_address(sentinel as usize);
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

pub fn period_of(address: usize) -> u32 {
    Node::of(address).period
}

#[derive(Default)]
pub struct LargeSpace {
    young: List,
    old: List,
    unswept: List,
}

impl LargeSpace {
    pub const OVERHEAD: usize = size_of::<Node>();

    pub fn allocate(&mut self, size: usize, period: u32, allocator: &mut Allocator) -> Result<NonNull<u8>> {
        let size = size.checked_add(Self::OVERHEAD).ok_or(Throw::Memory)?;
        let memory = allocator.acquire(size)?;
        let node = Gc::create(memory, Node::new(size, period));
        self.young.push(node);
        NonNull::new(node.tail()).ok_or(Throw::Memory)
    }

    /// Frees an allocation at once. Returns whether it was marked.
    pub fn free(&mut self, address: usize, epoch: u8, allocator: &mut Allocator) -> bool {
        let node = Node::of(address);
        let was_marked = node.epoch == epoch;
        Node::release(node, allocator);
        was_marked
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
                work.spend(128);
            } else if kept > 4 * PIECE && kept / 8 > work.left() && node.dropped < u16::MAX {
                allocator.drop_pages(node.address() + kept - PIECE..node.address() + kept);
                node.dropped += 1;
                work.spend(PIECE / 8);
            } else {
                Node::release(node, allocator);
                work.spend(256 + kept / 8);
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

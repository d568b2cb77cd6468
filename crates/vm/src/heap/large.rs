//! Objects and buffers too large for a cell. Each has an allocation of its own, on one of three circular lists.

use std::ptr::NonNull;

use super::allocator::Allocator;
use super::pointer::Gc;
use crate::error::{Result, Throw};

#[repr(C, align(16))]
struct Node {
    previous: Gc<Node>,
    next: Gc<Node>,
    size: usize,
    epoch: u8,
}

impl Node {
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
        let sentinel = Box::into_raw(Box::new(Node { previous: Gc::DANGLING, next: Gc::DANGLING, size: 0, epoch: 0 }));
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

    /// Frees or moves to `survivors` up to `count` nodes. Returns whether the list is now empty.
    fn sweep(&mut self, survivors: &mut List, count: usize, epoch: u8, allocator: &mut Allocator) -> bool {
        for _ in 0..count {
            let Some(node) = self.first() else { break };
            if node.epoch == epoch {
                Node::unlink(node);
                survivors.push(node);
            } else {
                Node::release(node, allocator);
            }
        }
        self.first().is_none()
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

#[derive(Default)]
pub struct LargeSpace {
    young: List,
    old: List,
    unswept: List,
}

impl LargeSpace {
    pub const OVERHEAD: usize = size_of::<Node>();

    pub fn allocate(&mut self, size: usize, allocator: &mut Allocator) -> Result<NonNull<u8>> {
        let size = size.checked_add(Self::OVERHEAD).ok_or(Throw::Memory)?;
        let memory = allocator.acquire(size)?;
        let node = Gc::create(memory, Node { previous: Gc::DANGLING, next: Gc::DANGLING, size, epoch: 0 });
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

    pub fn sweep_young(&mut self, epoch: u8, allocator: &mut Allocator) {
        self.young.sweep(&mut self.old, usize::MAX, epoch, allocator);
    }

    pub fn set_aside(&mut self) {
        self.unswept.take_all(&mut self.young);
        self.unswept.take_all(&mut self.old);
    }

    pub fn sweep_some(&mut self, count: usize, epoch: u8, allocator: &mut Allocator) -> bool {
        self.unswept.sweep(&mut self.old, count, epoch, allocator)
    }

    pub fn release_all(&mut self, allocator: &mut Allocator) {
        self.set_aside();
        while let Some(node) = self.unswept.first() {
            Node::release(node, allocator);
        }
    }
}

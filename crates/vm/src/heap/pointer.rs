//! Pointers to collected objects, and the header that every object starts with.

use std::marker::PhantomPinned;
use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;

#[repr(u8)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    String,
    Table,
    Closure,
    NativeClosure,
    Userdata,
    Thread,
    Upvalue,
    Prototype,
    /// The bytes that appended strings share.
    AppendBuffer,
    CData,
}

#[repr(C)]
pub struct Header {
    pub kind: Kind,
    /// The epoch in which the object was last marked (0 when it is new, and both if it is a constant of the process),
    /// [`Header::BLACK`] and [`Header::AWAITED`].
    pub color: u8,
    /// [`Header::LARGE`], [`Header::FINALIZABLE`], and bits that each kind defines.
    pub flags: u8,
    /// A byte for the kind's own use.
    pub extra: u8,
    /// Objects alias freely; this keeps the compiler from assuming that a `&mut` to one is unique.
    aliased: PhantomPinned,
}

impl Header {
    /// The collector has seen this object's references: storing one needs the write barrier.
    pub const BLACK: u8 = 0x80;
    /// The object is a weak key whose value has to be marked once the object is.
    pub(crate) const AWAITED: u8 = 0x40;
    /// The object has an allocation of its own, not a cell in a block.
    pub(crate) const LARGE: u8 = 1;
    /// The object is on the list of those with a finalizer.
    pub(crate) const FINALIZABLE: u8 = 2;
    /// A string that refers to other objects. Most do not, and need not be scanned.
    pub(crate) const REFERS: u8 = 16;
    /// The collector has found the table to be weak, now or before.
    pub const WEAK: u8 = 0x80;

    #[inline(always)]
    pub(crate) const fn new(kind: Kind, flags: u8) -> Header {
        Header { kind, color: 0, flags, extra: 0, aliased: PhantomPinned }
    }

    /// The header of an object that lies in no heap. It is marked in every epoch, so the collector never writes to it.
    pub(crate) const fn permanent(kind: Kind, flags: u8) -> Header {
        Header { color: 3, ..Header::new(kind, flags) }
    }

    /// Whether the collector has yet to meet the object.
    #[inline(always)]
    pub(crate) fn is_new(&self) -> bool {
        self.color == 0
    }

    pub(crate) fn is_permanent(&self) -> bool {
        self.color == 3
    }

    #[inline(always)]
    pub fn has(&self, flag: u8) -> bool {
        self.flags & flag != 0
    }

    #[inline(always)]
    pub fn is_black(&self) -> bool {
        self.color & Header::BLACK != 0
    }
}

/// A collected object.
///
/// # Safety
/// The type is `repr(C)`, and its first field is a [`Header`].
pub unsafe trait StartsWithHeader {}

// SAFETY: it is one.
unsafe impl StartsWithHeader for Header {}

/// An unrooted pointer, usually to a collected object.
///
/// Making one from an address is `unsafe`: whoever does so vouches that a `T` is there. Keeping one is not checked, and
/// rests on a single rule: *allocation never collects*. So a pointer to an object is good until the next safepoint, and
/// after that for as long as the object is reachable. Libraries and hosts never hold one; they have [`crate::api`],
/// whose lifetimes enforce that rule.
#[repr(transparent)]
pub struct Gc<T>(NonNull<T>);

impl<T> Gc<T> {
    /// A placeholder that must not be used.
    pub(crate) const DANGLING: Gc<T> = Gc(NonNull::dangling());

    /// # Safety
    /// A `T` is at the address, and stays there for as long as the pointer is used.
    #[inline(always)]
    pub unsafe fn from_address(address: usize) -> Gc<T> {
        debug_assert_ne!(address, 0);
        // SAFETY: nothing is at address zero.
        Gc(unsafe { NonNull::new_unchecked(address as *mut T) })
    }

    /// A pointer that the borrow checker does not follow.
    ///
    /// # Safety
    /// As for [`Gc::from_address`].
    #[inline(always)]
    pub unsafe fn to(target: *const T) -> Gc<T> {
        // SAFETY: see above.
        unsafe { Gc::from_address(target as usize) }
    }

    /// Starts the life of an object.
    ///
    /// # Safety
    /// The memory has just been allocated for a `T`.
    #[inline(always)]
    pub(crate) unsafe fn create(memory: NonNull<u8>, object: T) -> Gc<T> {
        let pointer = memory.cast::<T>();
        // SAFETY: see above.
        unsafe { pointer.write(object) };
        Gc(pointer)
    }

    #[inline(always)]
    pub fn address(self) -> usize {
        self.0.as_ptr() as usize
    }

    #[inline(always)]
    pub(crate) fn as_ptr(self) -> *mut T {
        self.0.as_ptr()
    }

    /// # Safety
    /// A `U` is at the same address.
    #[inline(always)]
    pub(crate) unsafe fn cast<U>(self) -> Gc<U> {
        Gc(self.0.cast())
    }

    #[inline(always)]
    pub fn object(self) -> Gc<Header>
    where
        T: StartsWithHeader,
    {
        Gc(self.0.cast())
    }

    /// Where the variable-length part of the object starts.
    #[inline(always)]
    pub fn tail<U>(self) -> *mut U {
        self.as_ptr().wrapping_add(1).cast()
    }
}

impl<T> Clone for Gc<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Gc<T> {}

impl<T> PartialEq for Gc<T> {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<T> Eq for Gc<T> {}

impl<T> std::hash::Hash for Gc<T> {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.address().hash(state);
    }
}

impl<T> std::fmt::Debug for Gc<T> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{:#x}", self.address())
    }
}

impl<T> Deref for Gc<T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        // SAFETY: the type's invariant.
        unsafe { self.0.as_ref() }
    }
}

impl<T> DerefMut for Gc<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: the type's invariant; a state is used by one thread at a time.
        unsafe { self.0.as_mut() }
    }
}

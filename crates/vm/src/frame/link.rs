//! The word that ties a frame to its caller.
//!
//! The low 48 bits are an address or a distance, the next byte is zero (the tag `nil`), and the top byte holds the
//! kind, what sort of function the frame runs, and whether it was tail-called. That byte is zero for a Lua function
//! called from optimized code, so such a link is simply the return address.

use crate::cache::SitePtr;
use crate::slot::SlotPtr;
use crate::value::{Tag, Value};

#[repr(u8)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LinkKind {
    /// A return address in optimized code.
    Optimized,
    /// The site of an interpreted call.
    Interpreted,
    /// A vararg function's frame, moved above its arguments. The slot that it came from has the real link.
    Vararg,
    /// A metamethod called by an instruction, whose site is in the slot below.
    Metamethod,
    /// A hidden frame put on top of any other, whose site (if it has one) is in the slot below.
    Aside,
    /// Called by native code, which waits in a nested run of the VM.
    Boundary,
    /// Called by a C function whose native frame is gone. The slots below say how the C API goes on with it.
    Continued,
    /// Like `Continued`, and that function catches errors.
    Guarded,
    /// Called by `pcall`.
    Protected,
    /// Called by `xpcall`, whose first slot is the message handler.
    Handled,
    /// A `__close` method called while `pcall` or `xpcall` recovers from the error in the slot below.
    Recovering,
    /// Called by a builtin that returns whatever it returns. The slot below says how many results are wanted.
    Forwarded,
    /// A `__call` handler, in a dialect whose frames know how many arguments that has added. The call itself has become
    /// a hidden frame, and the distance from that is the number.
    Diverted,
    /// A coroutine's body.
    Start,
    /// The frame at the bottom of every stack.
    Bottom,
}

#[repr(transparent)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Link(pub u64);

impl Link {
    pub const DATA: u64 = (1 << 48) - 1;
    pub const TOP_BYTE_SHIFT: u32 = 56;
    pub const KIND: u64 = 0x0f << Link::TOP_BYTE_SHIFT;
    const CLASS_SHIFT: u32 = 60;
    const CLASS: u64 = 3 << Link::CLASS_SHIFT;
    pub const TAIL_CALLED: u64 = 1 << 62;
    /// The collector has scanned the frame's callers, which have been waiting for it ever since.
    pub(crate) const SCANNED: u64 = 1 << 63;

    /// For all kinds but the first two, `data` is the distance in slots from the caller's function to this one.
    #[inline(always)]
    pub const fn new(kind: LinkKind, data: usize) -> Link {
        Link((kind as u64) << 56 | data as u64)
    }

    #[inline(always)]
    pub fn interpreted(site: SitePtr) -> Link {
        Link::new(LinkKind::Interpreted, site.address())
    }

    #[inline(always)]
    pub fn kind(self) -> LinkKind {
        // SAFETY: the bits came from a `LinkKind`.
        unsafe { std::mem::transmute::<u8, LinkKind>(((self.0 & Link::KIND) >> 56) as u8) }
    }

    #[inline(always)]
    pub(crate) fn data(self) -> usize {
        (self.0 & Link::DATA) as usize
    }

    #[inline(always)]
    pub(crate) fn site(self) -> SitePtr {
        // SAFETY: the link of an interpreted call holds its site, and the caller's frame keeps the prototype alive.
        unsafe { SitePtr::new(self.data() as *mut _) }
    }

    pub(crate) fn is_tail_called(self) -> bool {
        self.0 & Link::TAIL_CALLED != 0
    }

    #[inline(always)]
    pub fn tail_called(self) -> Link {
        Link(self.0 | Link::TAIL_CALLED)
    }

    /// The link of a frame whose function has this tag.
    #[inline(always)]
    pub fn of_class(self, tag: Tag) -> Link {
        let class = match tag {
            Tag::Closure => 0,
            Tag::Builtin => 1,
            Tag::CFunction => 2,
            _ => 3,
        };
        Link(self.0 & !Link::CLASS | class << Link::CLASS_SHIFT)
    }

    /// The same frame, linked to its caller as `other` says.
    pub fn relinked(self, other: Link) -> Link {
        Link(self.0 & (Link::CLASS | Link::TAIL_CALLED) | other.0 & !Link::CLASS)
    }

    /// Whether PUC Lua would have used the C stack for this call, and the VM counts it without a Rust frame.
    pub fn is_counted(self) -> bool {
        use LinkKind::*;
        matches!(self.kind(), Metamethod | Protected | Handled | Recovering | Forwarded)
    }

    /// Whether the caller is `pcall` or `xpcall`, which catches this frame's errors.
    #[inline]
    pub(crate) fn catches(self) -> bool {
        matches!(self.kind(), LinkKind::Protected | LinkKind::Handled | LinkKind::Recovering)
    }

    /// The slot of the caller's function, given the slot that holds this link.
    #[inline(always)]
    pub(crate) fn caller(self, function: SlotPtr) -> SlotPtr {
        match self.kind() {
            LinkKind::Interpreted => self.site().base_of_caller(function) - 1,
            _ => function - self.data(),
        }
    }
}

const CLASSES: [Tag; 4] = [Tag::Closure, Tag::Builtin, Tag::CFunction, Tag::NativeClosure];

impl SlotPtr {
    /// Makes this the first slot of a frame.
    #[inline(always)]
    pub fn start_frame(mut self, function: Value, link: Link) {
        self.payload = function.payload;
        self.set_word(link.of_class(function.tag).0);
    }

    #[inline(always)]
    pub fn link(self) -> Link {
        Link(self.word())
    }

    /// The function of the frame that starts here.
    #[inline(always)]
    pub fn function(self) -> Value {
        Value { payload: self.payload, tag: CLASSES[(self.word() >> Link::CLASS_SHIFT) as usize & 3] }
    }

    /// The slot in which the frame that starts here was called. A vararg function has moved up from there.
    #[inline(always)]
    pub(crate) fn origin(self) -> SlotPtr {
        let link = self.link();
        if link.kind() == LinkKind::Vararg { self - link.data() } else { self }
    }

    /// Fills the slot below a frame whose link needs one.
    #[inline(always)]
    pub(crate) fn set_continuation(mut self, site: SitePtr, count: usize) {
        self.payload = site.address() as u64;
        self.set_word(count as u32 as u64);
    }

    #[inline(always)]
    pub(crate) fn continuation(self) -> (SitePtr, usize) {
        // SAFETY: a site was stored here, of a function that is still running.
        (unsafe { SitePtr::new(self.payload as *mut _) }, self.next as usize)
    }
}

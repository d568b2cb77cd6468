//! The state's allocator, from which all heap memory comes, and the limit on how much of it may be held.

use std::cell::Cell;
use std::ffi::c_void;
use std::ops::Range;
use std::ptr::NonNull;
use std::rc::Rc;

use gibbous_sys::malloc::give_back_free_pages;

use super::outside::{Ballast, Headroom};
use crate::error::{Result, Throw};

/// A `lua_Alloc`.
pub type AllocFunction = unsafe extern "C" fn(*mut c_void, *mut c_void, usize, usize) -> *mut c_void;

pub struct Allocator {
    pub function: AllocFunction,
    pub data: *mut c_void,
    /// The bytes held, including what is accounted for but comes from Rust's allocator.
    pub footprint: usize,
    /// The bytes of the [charges](super::Charge), which are held too.
    pub(crate) charged: Rc<Cell<usize>>,
    pub limit: usize,
    /// The part of the footprint that has come from the function.
    acquired: usize,
    /// What would have been held when the function last refused a small request, unless it has since given more.
    refused_at: usize,
    has_been_refused: Cell<bool>,
    ballast: Ballast,
    headroom: Headroom,
    slack: Cell<Slack>,
    /// Under allocation stress, decides which requests fail.
    pub(crate) failures: Option<fastrand::Rng>,
    /// How many more requests must succeed before one may be made to fail.
    respite: usize,
    /// The requests that are to fail, in the place of random ones, and how many there have been.
    plan: Option<(Range<usize>, Cell<usize>)>,
    pub(super) poisons: bool,
}

/// `malloc` keeps what is freed, and may not be able to use it for what is asked next. This estimates how much that is,
/// so that the limit bounds the process's memory as well as the state's.
#[derive(Clone, Copy, Default)]
struct Slack {
    last_held: usize,
    most_held: usize,
    freed: usize,
    /// The most that has ever been held.
    highest: usize,
}

/// The slack that is allowed beyond an eighth of the limit. Less would have pages given back and faulted in more often.
const SLACK: usize = 4 << 20;

#[inline(never)]
unsafe extern "C" fn system(_: *mut c_void, old: *mut c_void, _: usize, size: usize) -> *mut c_void {
    // SAFETY: `old` is null or came from this function.
    unsafe {
        if size == 0 {
            libc::free(old);
            return std::ptr::null_mut();
        }
        libc::realloc(old, size)
    }
}

impl Default for Allocator {
    fn default() -> Allocator {
        Allocator::new(system, std::ptr::null_mut())
    }
}

impl Allocator {
    /// The function of the default allocator.
    pub const STANDARD: AllocFunction = system;

    /// One in this many requests fails under allocation stress, once the respite from the last failure is over.
    const FAILURE_ODDS: u32 = 256;

    pub fn new(function: AllocFunction, data: *mut c_void) -> Allocator {
        Allocator {
            function,
            data,
            footprint: 0,
            charged: Rc::default(),
            has_been_refused: Cell::new(false),
            ballast: Ballast::default(),
            headroom: Headroom::default(),
            slack: Cell::default(),
            plan: None,
            limit: isize::MAX as usize,
            acquired: 0,
            refused_at: usize::MAX,
            failures: None,
            respite: 0,
            poisons: false,
        }
    }

    /// The bytes that count against the limit.
    pub fn held(&self) -> usize {
        self.footprint + self.charged.get()
    }

    /// How much more is likely to be had: up to the limit, or to where the function has refused before.
    pub(crate) fn spare(&self) -> usize {
        self.limit.min(self.refused_at).saturating_sub(self.held())
    }

    /// The most that the heap's own memory is likely to come to.
    pub(crate) fn heap_limit(&self) -> usize {
        self.limit.min(self.refused_at).saturating_sub(self.outside())
    }

    /// The part of what is held that comes from Rust's allocator.
    fn outside(&self) -> usize {
        self.held() - self.acquired
    }

    /// Whether `size` more bytes may be taken from Rust's allocator, as they are about to be.
    pub fn has_room(&self, size: usize) -> bool {
        let outside = self.outside().saturating_add(size);
        self.is_within_limit(size) && self.headroom.allows(self.held(), size, outside) && self.hold_ballast(outside)
    }

    /// Whether the system has `size` more bytes for the collector, which has to work even past the state's limit.
    pub(crate) fn has_headroom(&self, size: usize) -> bool {
        self.headroom.allows(self.held(), size, 0)
    }

    /// Makes a host's function see the memory that comes from Rust's allocator as it is now.
    pub(crate) fn adjust_ballast(&self) -> bool {
        self.hold_ballast(self.outside())
    }

    fn hold_ballast(&self, size: usize) -> bool {
        let is_ours = self.is_ours();
        // SAFETY: the function follows the contract of `lua_Alloc`, and is given back only what it has given.
        let reallocate =
            |old: *mut u8, old_size, size| unsafe { (self.function)(self.data, old.cast(), old_size, size) }.cast();
        let is_held =
            is_ours && self.ballast.is_empty() || self.ballast.cover(if is_ours { 0 } else { size }, reallocate);
        self.has_been_refused.update(|before| before || !is_held);
        is_held
    }

    /// Whether the state's own limit allows `size` more bytes, which are about to be taken.
    pub(super) fn is_within_limit(&self, size: usize) -> bool {
        let held = self.held();
        let has_room = size <= self.limit.saturating_sub(held) && !self.is_planned_failure();
        if has_room {
            self.bound_slack(held, held + size);
        }
        has_room
    }

    /// Notes that `size` bytes were left behind by something that moved as it grew.
    pub(crate) fn note_moved(&self, size: usize) {
        self.slack.update(|slack| Slack { freed: slack.freed.saturating_add(size), ..slack });
        self.bound_slack(self.held(), self.held());
    }

    fn bound_slack(&self, held: usize, wanted: usize) {
        let Slack { last_held, mut most_held, freed, highest } = self.slack.get();
        // A host's cap is not known until it is met, but is at least what has been held. So a new height is safe if the
        // slack goes first.
        let is_capped = !self.is_ours() && (self.has_been_refused.get() || wanted > highest);
        let limit = if is_capped { self.limit.min(highest.max(wanted)) } else { self.limit };
        let mut freed = (freed + last_held.saturating_sub(held)).min(most_held);
        if wanted + freed > limit + limit / 8 + SLACK {
            give_back_free_pages();
            (most_held, freed) = (0, 0);
        }
        self.slack.set(Slack {
            last_held: wanted,
            most_held: most_held.max(wanted),
            freed,
            highest: highest.max(held),
        });
    }

    /// For tests: counts requests for memory from now on, and makes those in `failing` fail.
    pub fn plan_failures(&mut self, failing: Range<usize>) {
        (self.plan, self.failures) = (Some((failing, Cell::new(0))), Some(fastrand::Rng::with_seed(0)));
    }

    /// Ends the plan, and tells how many requests there were.
    pub fn end_plan(&mut self) -> usize {
        self.failures = None;
        self.plan.take().map_or(0, |(_, count)| count.get())
    }

    pub(crate) fn has_plan(&self) -> bool {
        self.plan.is_some()
    }

    fn is_planned_failure(&self) -> bool {
        let plan = self.plan.as_ref().filter(|_| self.failures.is_some());
        plan.is_some_and(|(failing, count)| failing.contains(&count.replace(count.get() + 1)))
    }

    pub(crate) fn inject_failure(&mut self) -> Result<()> {
        if self.has_plan() {
            return if self.is_planned_failure() { Err(Throw::Memory) } else { Ok(()) };
        }
        let Some(random) = &mut self.failures else { return Ok(()) };
        self.respite = self.respite.saturating_sub(1);
        if self.respite > 0 || random.u32(..Self::FAILURE_ODDS) != 0 {
            return Ok(());
        }
        // The retry gets through, and the full collection before it is paid for however large the heap is.
        self.respite = 64 + self.footprint / 1024;
        Err(Throw::Memory)
    }

    pub(crate) fn acquire(&mut self, size: usize) -> Result<NonNull<u8>> {
        // SAFETY: the function follows the contract of `lua_Alloc`.
        self.acquire_by(size, |own| unsafe { (own.function)(own.data, std::ptr::null_mut(), 0, size) })
    }

    /// The same, at a multiple of `alignment` unless the function is a host's, which cannot be asked for that.
    pub(super) fn acquire_aligned(&mut self, size: usize, alignment: usize) -> Result<NonNull<u8>> {
        if !self.is_ours() {
            return self.acquire(size);
        }
        // SAFETY: the alignment is a power of two, and our function frees what this gives.
        self.acquire_by(size, |_| unsafe { libc::memalign(alignment, size) })
    }

    #[inline]
    fn acquire_by(&mut self, size: usize, ask: impl FnOnce(&Allocator) -> *mut c_void) -> Result<NonNull<u8>> {
        if !self.is_within_limit(size) {
            return Err(Throw::Memory);
        }
        let may_ask = self.headroom.allows(self.held(), size, self.outside()) && self.adjust_ballast();
        let memory = may_ask.then(|| ask(self));
        let Some(memory) = memory.and_then(|memory| NonNull::new(memory.cast())) else {
            self.has_been_refused.set(true);
            if size <= self.held() / 4 + super::chunks::SMALLEST_CHUNK {
                self.refused_at = self.held() + size;
            }
            return Err(Throw::Memory);
        };
        (self.footprint, self.acquired) = (self.footprint + size, self.acquired + size);
        if self.held() >= self.refused_at {
            self.refused_at = usize::MAX;
        }
        Ok(memory)
    }

    /// Whether the heap may map `size` more bytes for itself, as it is about to. A host's function has to see them all.
    pub(super) fn may_map(&self, size: usize) -> bool {
        self.is_ours() && self.is_within_limit(size) && self.headroom.allows(self.held(), size, self.outside())
    }

    /// Counts memory that the heap has mapped as its own, though the function has not given it.
    pub(super) fn count_mapped(&mut self, bytes: isize) {
        self.footprint = self.footprint.wrapping_add_signed(bytes);
        self.acquired = self.acquired.wrapping_add_signed(bytes);
    }

    /// Gives the system the pages within memory that is about to be released, which would take long all at once.
    pub(super) fn drop_pages(&self, memory: Range<usize>) {
        if self.is_ours() {
            super::outside::drop_pages(memory);
        }
    }

    pub fn is_ours(&self) -> bool {
        std::ptr::fn_addr_eq(self.function, system as AllocFunction)
    }

    pub(crate) fn release(&mut self, memory: *mut u8, size: usize) {
        (self.footprint, self.acquired) = (self.footprint - size, self.acquired - size);
        if self.poisons {
            // SAFETY: the memory is ours until the call below.
            unsafe { super::poison(memory as usize..memory as usize + size) };
        }
        // SAFETY: callers pass what `acquire` gave them, once.
        unsafe { (self.function)(self.data, memory.cast(), size, 0) };
    }
}

impl Drop for Allocator {
    fn drop(&mut self) {
        self.hold_ballast(0);
        // The next state knows nothing of what this one leaves.
        if self.slack.get().most_held > SLACK && (self.limit < isize::MAX as usize || self.has_been_refused.get()) {
            give_back_free_pages();
        }
    }
}

//! The record of a call into C, and finding the one to which an error must go.
//!
//! A thread names its innermost landing, but C code can make that untrue without our knowing. It may be running on
//! another fiber than the one that last used the state. Or it may have left calls by `longjmp`: if `f` calls Lua, which
//! calls `g`, which jumps back into `f`, the thread still names the landing of `g`. Where either is possible, the
//! system's unwinder says which call is really in progress. That takes a microsecond or two.

use super::{State, exceptions};
use gibbous_abi::landing::{Outcome, Preserved, Way, call_with_landing, walk_to_landing};
use gibbous_vm::call::Checkpoint;
use gibbous_vm::heap::Gc;
use gibbous_vm::object::Thread;
use gibbous_vm::{Result, Throw, Vm};
use std::mem::MaybeUninit;

/// No frame that holds a landing is larger.
const LARGEST_FRAME: usize = 4096;

#[repr(C)]
pub struct Landing {
    /// These come first, so that their address is that of the landing.
    registers: MaybeUninit<Preserved>,
    /// The landing that the thread had before, or 0.
    outer: usize,
    pub thread: Gc<Thread>,
    /// The frame in which the C code runs.
    pub checkpoint: Checkpoint,
    barriers: u16,
    /// See [`Vm::held_so_far`].
    held: u64,
    /// What is on its way here as an exception.
    pub thrown: Option<Throw>,
}

/// Calls the C function at an address that C code has given, with the word-sized arguments that its type takes.
#[inline(always)]
pub fn cross(vm: &mut Vm, function: usize, arguments: [usize; 4]) -> Result<usize> {
    cross_from(vm, vm.current, vm.checkpoint(), function, arguments)
}

/// The same for a caller that has the running thread and its top frame's checkpoint at hand.
#[inline(always)]
pub fn cross_from(
    vm: &mut Vm,
    mut thread: Gc<Thread>,
    checkpoint: Checkpoint,
    function: usize,
    [a, b, c, d]: [usize; 4],
) -> Result<usize> {
    let mut landing = Landing {
        registers: MaybeUninit::uninit(),
        outer: thread.landing,
        thread,
        checkpoint,
        barriers: thread.barriers,
        held: vm.held_so_far(),
        thrown: None,
    };
    thread.landing = &raw mut landing as usize;
    // SAFETY: C code vouches for the function. The thread forgets the landing when the call is over.
    let outcome = unsafe { call_with_landing(a, b, c, d, function, (&raw mut landing).cast()) };
    let is_in_place = thread.position(thread.base) == landing.checkpoint.base && thread.barriers == landing.barriers;
    if outcome.way != Way::Returned || vm.current != thread || !is_in_place {
        return landing.arrive(vm, outcome);
    }
    thread.landing = landing.outer;
    Ok(outcome.value)
}

impl Landing {
    /// Ends a call into C that has failed, or that has not left the VM as it found it.
    #[inline(never)]
    fn arrive(&self, vm: &mut Vm, Outcome { value, way }: Outcome) -> Result<usize> {
        let mut thread = self.thread;
        vm.take_over(thread);
        let result = match way {
            Way::Returned => Ok(value),
            // SAFETY: `State::raise` put a `Throw` there.
            Way::Jumped => Err(unsafe { std::mem::transmute::<usize, Throw>(value) }),
            Way::Unwound => Err(exceptions::catch(vm, value, self.thrown)),
        };
        // An error leaves its frames for the catcher. Any others belong to calls that will never end.
        let has_skipped_calls = thread.landing != std::ptr::from_ref(self) as usize || thread.barriers != self.barriers;
        if has_skipped_calls || result.is_ok() && thread.position(thread.base) > self.checkpoint.base {
            vm.abandon_frames(self.checkpoint);
            vm.release_held(thread, self.held);
        }
        (thread.landing, thread.barriers) = (self.outer, self.barriers);
        result
    }

    /// The landing that a thread names, unless the native stack shows that it is gone.
    fn of<'a>(thread: Gc<Thread>) -> Option<&'a mut Landing> {
        let marker = 0u8;
        if thread.landing <= &raw const marker as usize {
            return None;
        }
        // SAFETY: it is on a native stack, in a part that is in use, and a stack pointer near it is too. Whatever has
        // been written over it is found out before any field but those two words is read.
        unsafe {
            let landing = thread.landing as *mut Landing;
            let stack_pointer = (*landing).registers.assume_init_ref().stack_pointer();
            let is_whole = thread.landing.wrapping_sub(stack_pointer) < LARGEST_FRAME
                && (stack_pointer as *const usize).read_unaligned() == thread.landing
                && (*landing).thread == thread;
            is_whole.then(|| &mut *landing)
        }
    }

    /// The innermost landing on this native stack, if the unwinder has tables for the frames above it.
    #[cold]
    fn search<'a>() -> Option<&'a mut Landing> {
        // SAFETY: what the walk finds is the landing of a call in progress.
        unsafe { (walk_to_landing(|_| {}) as *mut Landing).as_mut() }
    }

    /// The landing of the C code that is calling the API on `state`. None if that code is the host's own.
    pub fn innermost<'a>(state: State) -> Option<&'a mut Landing> {
        let vm = state.vm();
        if state.is_running() && vm.roots.waiting.is_empty() && vm.current.landing == 0 {
            return None;
        }
        let own = || Landing::of(state.thread());
        let certain = own().filter(|landing| state.is_running() && landing.outer == 0);
        certain.or_else(|| Landing::search().filter(|landing| landing.thread.vm == state.thread().vm)).or_else(own)
    }
}

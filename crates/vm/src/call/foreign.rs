//! What the VM offers the C API: ways to go on with a C function whose native frame is gone.
//!
//! A yield abandons the native frames of the C functions that it crosses. Their Lua frames stay, and the API is told
//! when control comes back to one.

use super::builtin::CFunction;
use super::{Checkpoint, Step};
use crate::error::{Result, Throw};
use crate::heap::Gc;
use crate::state::Vm;
use crate::string::Str;

/// How a thread that has yielded goes on.
#[derive(Clone, Copy)]
pub enum Resumption {
    /// Its top frame returns the values that it is resumed with.
    Return,
    /// The same, once it has closed its slots.
    CloseAndReturn,
    /// A `lua_KFunction` takes over its top frame.
    Continuation { function: usize, context: isize },
    /// A hook made it yield. Under a hidden frame is a Lua function whose values ended at position `top`.
    Instruction { top: usize },
}

/// Why control is back in a C function's frame. `callee` is the position in which that frame made its call.
pub enum Reentry {
    Resumed {
        function: usize,
        context: isize,
    },
    /// It returns its last `count` values, and has slots to close first.
    Returning {
        count: usize,
    },
    /// The results lie from `callee` to the top.
    Returned {
        callee: usize,
    },
    /// The frames that failed are still there, and `checkpoint` is that of the C function.
    Failed {
        callee: usize,
        checkpoint: Checkpoint,
        throw: Throw,
    },
}

/// An exception that has left a C function. It crosses the VM as an error, and the C API then throws it again.
pub struct Exception {
    /// Where the system's unwinder has its header.
    pub address: usize,
    /// Whether the error's value is one that the function had pushed.
    pub has_value: bool,
    /// Ends an exception that has been caught.
    pub discard: unsafe extern "C" fn(usize),
}

impl Drop for Exception {
    fn drop(&mut self) {
        // SAFETY: the exception is ours, and this is the function that goes with it.
        unsafe { (self.discard)(self.address) }
    }
}

type Warner = fn(&mut Vm, &[u8], bool) -> Result<()>;

/// The part of a state that belongs to the C API, and to the FFI.
pub struct Foreign {
    /// Calls a C function whose frame is on top. The C API installs it.
    pub call_c_function: Option<fn(&mut Vm, CFunction) -> Result<usize>>,
    /// The registry's pseudo-index, and the one just before those of upvalues, in the state's interface.
    pub registry_index: i32,
    pub upvalue_origin: i32,
    /// The exception for which the error in flight stands.
    pub exception: Option<Exception>,
    /// How many calls of [`Vm::protect`] are in progress.
    pub(crate) protections: usize,
    /// Returns how many values on top of the stack are the frame's results.
    pub reenter: fn(&mut Vm, Reentry) -> Result<usize>,
    /// Takes the place of the warning handler.
    pub warn: Option<Warner>,
    /// Short strings that C code has spelled lately. Every step of the collector forgets them.
    pub names: [Option<Gc<Str>>; 256],
    pub ffi: super::ffi::FfiLink,
}

impl Default for Foreign {
    fn default() -> Foreign {
        Foreign {
            call_c_function: None,
            registry_index: 0,
            upvalue_origin: 0,
            exception: None,
            protections: 0,
            reenter: |_, _| unreachable!("the C API is not installed"),
            warn: None,
            names: [None; _],
            ffi: Default::default(),
        }
    }
}

impl Vm {
    pub(super) fn reenter(&mut self, reason: Reentry) -> Result<Step> {
        match (self.foreign.reenter)(self, reason) {
            Ok(count) => self.finish_native(count),
            Err(Throw::Transfer) => self.step.pending,
            Err(throw) => Err(throw),
        }
    }

    /// Goes on with the running thread, which has just been resumed with `count` values.
    #[inline(never)]
    pub(super) fn resume_specially(&mut self, count: usize) -> Result<Step> {
        match std::mem::replace(&mut self.current.resumption, Resumption::Return) {
            Resumption::Return => self.finish_native(count),
            Resumption::CloseAndReturn => self.reenter(Reentry::Returning { count }),
            Resumption::Continuation { function, context } => self.reenter(Reentry::Resumed { function, context }),
            Resumption::Instruction { top } => {
                let mut thread = self.current;
                let hidden = thread.base - 1;
                (thread.base, thread.top) = (hidden.link().caller(hidden) + 1, thread.stack + top);
                thread.site = (hidden - 1).continuation().0;
                thread.hooks.resumes_instruction = thread.hooks.mask() != 0;
                Ok(Step::Interpret)
            }
        }
    }
}

//! The safe interface that libraries and hosts are written against.
//!
//! Allocation never collects: the collector runs only when Lua code is called or a builtin returns. So the borrow
//! checker can do the rooting. Methods of [`Call`] that take `&self` allocate, read and push, and hand out views that
//! borrow it. Those that take `&mut self` may run Lua code or collect, and so find their operands on the stack. Stack
//! positions count from 1, the first argument. A view belongs to the state that gave it, and must go to no other.

mod arguments;
mod buffer;
mod builtin_numbers;
mod c_data;
mod collector;
mod descriptors;
mod environments;
mod extensions;
mod frames;
mod held;
mod hooks;
mod load;
mod load_file;
mod objects;
mod operations;
mod recent_chunks;
mod reports;
mod settings;
mod stack;
mod state;
pub mod stdio;
mod traceback;
mod upvalues;
mod value;
mod variables;
mod warnings;

pub use crate::call::CoroutineStatus;
pub use crate::collector::CollectorMode;
pub use crate::hooks::{HookEvent, HookFunction, Hooks};
pub use crate::semantics::{Event, locale};
pub use crate::string::same_bytes;
pub use buffer::{Allowance, Buffer};
pub use builtin_numbers::{numbered_builtins, pointer_text};
pub use collector::CollectorParameter;
pub(crate) use extensions::Host;
pub use frames::Frame;
pub use held::Held;
pub use hooks::{Hook, Interrupter};
pub use load::Loaded;
#[doc(hidden)]
pub use load_file::without_preamble;
pub use reports::{Destinations, Reports};
pub use settings::Settings;
pub use state::State;
pub use value::{Str, TableRef, ThreadRef, Type, UserdataRef, Val};
pub use variables::Variables;
pub use warnings::standard_warnings;

use crate::state::Vm;
use std::cell::UnsafeCell;

/// The registry's names for `package.loaded` and `package.preload`.
pub const LOADED_TABLE: &str = "_LOADED";
pub const PRELOAD_TABLE: &str = "_PRELOAD";

/// A native function's view of the VM: the running thread, whose top frame is that function's.
#[repr(transparent)]
pub struct Call(UnsafeCell<Vm>);

impl Call {
    #[doc(hidden)]
    #[inline(always)]
    pub fn new(vm: &mut Vm) -> &mut Call {
        // SAFETY: the types have the same layout.
        unsafe { &mut *std::ptr::from_mut(vm).cast() }
    }

    /// Through a shared `Call`, nothing may be done that collects or runs Lua code.
    #[doc(hidden)]
    #[allow(clippy::mut_from_ref)]
    #[inline(always)]
    pub fn vm(&self) -> &mut Vm {
        // SAFETY: a state is used by one thread at a time, and a `&mut Vm` is never assumed to be unique.
        unsafe { &mut *self.0.get() }
    }
}

//! Handles. Each keeps a value alive from Rust. The heap does not move, so a handle holds the value itself, which may
//! be looked into only inside its own state.

mod function;
mod string;
mod table;
mod thread;
mod userdata;

pub use function::Function;
pub use string::LuaString;
pub use table::Table;
pub use thread::{Thread, ThreadStatus};
pub use userdata::AnyUserData;

use crate::Lua;
use crate::entry::{Inside, RawValue, Shared};
use gibbous_vm::api::Val;
use std::fmt;
use std::sync::Arc;

struct Root {
    shared: Arc<Shared>,
    value: RawValue,
    index: usize,
}

impl Drop for Root {
    fn drop(&mut self) {
        self.shared.release(self.index);
    }
}

#[derive(Clone)]
pub(crate) struct Handle(Arc<Root>);

impl Inside<'_> {
    pub fn hold(self, value: Val) -> Handle {
        Handle(Arc::new(Root { shared: self.lua.0.clone(), value: value.raw(), index: self.add_root(value.raw()) }))
    }
}

impl Handle {
    #[inline]
    pub fn lua(&self) -> &Lua {
        // SAFETY: `Lua` is a transparent wrapper, and one that is only borrowed closes nothing.
        unsafe { &*std::ptr::from_ref(&self.0.shared).cast() }
    }

    #[inline]
    pub fn raw(&self) -> Val<'_> {
        Val::new(self.0.value)
    }

    #[inline]
    pub fn belongs_to(&self, lua: &Lua) -> bool {
        Arc::ptr_eq(&self.0.shared, &lua.0)
    }
}

impl PartialEq for Handle {
    fn eq(&self, other: &Handle) -> bool {
        self.belongs_to(other.lua()) && self.0.value.is_identical(other.0.value)
    }
}

impl fmt::Debug for Handle {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{:#x}", self.0.value.payload)
    }
}

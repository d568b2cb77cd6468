//! The objects on the heap, apart from strings and tables.

mod cdata;
mod closure;
mod prototype;
mod queue;
mod tail;
mod thread;
mod upvalue;
mod userdata;

pub use cdata::CData;
pub use closure::{Closure, NativeClosure};
pub use prototype::{Prototype, SharedUpvalue};
pub use queue::{QUEUE_CLASS, Queue, StringBuffer};
pub use thread::{Status, Thread};
pub use upvalue::Upvalue;
pub use userdata::{Userdata, UserdataClass};

use crate::heap::{Gc, Header, Kind, StartsWithHeader};
use crate::string::Str;
use crate::table::Table;

// SAFETY: that is its first field.
unsafe impl StartsWithHeader for Prototype {}
// SAFETY: that is its first field.
unsafe impl StartsWithHeader for Upvalue {}

/// An object, as the type that its header names.
pub(crate) enum Object {
    String(Gc<Str>),
    Table(Gc<Table>),
    Closure(Gc<Closure>),
    NativeClosure(Gc<NativeClosure>),
    Userdata(Gc<Userdata>),
    Thread(Gc<Thread>),
    Upvalue(Gc<Upvalue>),
    Prototype(Gc<Prototype>),
    /// It refers to no other.
    Bytes,
}

impl Gc<Header> {
    #[inline(always)]
    pub(crate) fn typed(self) -> Object {
        // SAFETY: an object's kind is that of its type.
        unsafe {
            match self.kind {
                Kind::String => Object::String(self.cast()),
                Kind::Table => Object::Table(self.cast()),
                Kind::Closure => Object::Closure(self.cast()),
                Kind::NativeClosure => Object::NativeClosure(self.cast()),
                Kind::Userdata => Object::Userdata(self.cast()),
                Kind::Thread => Object::Thread(self.cast()),
                Kind::Upvalue => Object::Upvalue(self.cast()),
                Kind::Prototype => Object::Prototype(self.cast()),
                Kind::AppendBuffer | Kind::CData => Object::Bytes,
            }
        }
    }
}

//! The objects on the heap, apart from tables.

mod cdata;
mod closure;
mod prototype;
mod string;
mod tail;
mod thread;
mod upvalue;
mod userdata;

pub use cdata::CData;
pub use closure::{Closure, NativeClosure};
pub use prototype::{Prototype, SharedUpvalue};
pub(crate) use string::StringTable;
pub use string::{Str, character, same_bytes};
pub use thread::{Status, Thread};
pub use upvalue::Upvalue;
pub use userdata::{Userdata, UserdataClass};

//! Rust code and data inside a state. A host function is a native closure whose one upvalue is a userdata that holds
//! the Rust closure, and whose builtin is particular to that closure's type.

mod failure;
mod function;
mod scope;
mod storage;
mod typed;
mod userdata;

pub(crate) use failure::Failure;
pub use scope::Scope;
pub use typed::{Scalar, ScalarArguments, ScalarResult};
pub(crate) use userdata::object;
pub use userdata::{Registry, UserData};

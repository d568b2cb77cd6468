//! Calls to and from C, and the libraries whose symbols they reach.

mod boundary;
mod call;
mod callback;
mod exceptions;
mod library;
mod plan;
mod reentry;
mod reserve;
mod scalar_entry;
mod thunks;

pub use call::{count_call, give_result, variadic_type};
pub use exceptions::{expect_exceptions, fail, relay};
pub use reentry::is_call_of_c;

pub(crate) use call::call_function;
pub(crate) use callback::{CALLBACK_METHODS, Callbacks};
pub(crate) use library::{Libraries, default_namespace, load};
pub(crate) use reentry::Lanes;

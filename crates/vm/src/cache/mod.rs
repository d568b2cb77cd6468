//! Inline caches and type feedback. Bytecode is immutable: everything learned lives in a [`Site`] beside each
//! instruction, and in the [`Cache`] that the site points to.
//!
//! An access by name is dispatched in two independent stages, each a list of guards with one effect: on the
//! receiver's shape, to find its own slot; and, if that is missing or nil, on its metatable. The interpreter runs
//! these cases and the JIT translates them. Caches hold objects weakly, but make them old, so that only a full
//! collection has to clear them.

mod c_data;
mod cases;
mod decode;
mod field;
mod growth;
mod resolve;
mod site;
mod sites;
mod targets;
mod watch;

pub use c_data::COperand;
pub use cases::{Cache, CacheState, Effect, MOST_CASES, MetatableCase, Place, ShapeCase, Target};
pub use site::{Site, SitePtr};
pub use sites::Sites;
pub use watch::Subject;
pub(crate) use watch::Watchpoints;

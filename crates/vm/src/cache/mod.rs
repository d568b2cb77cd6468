//! Inline caches and type feedback. Bytecode is immutable: everything learned lives in a [`Site`] beside each
//! instruction, and in the [`Cache`] that the site points to.
//!
//! An access by name is dispatched in two independent stages, each a list of cases: on the receiver's shape, to find
//! its own slot; and, if that is missing or nil, on its metatable. What a case does is declared in `steps.rs`, and both
//! tiers run that. Caches hold objects weakly, but make them old, so that only a full collection has to clear them.

mod c_data;
mod cases;
mod decode;
mod feedback;
mod field;
mod growth;
mod inherited;
mod kind;
mod pack;
mod resolve;
mod run;
mod site;
mod sites;
mod steps;
mod targets;
mod views;
mod watch;

pub use c_data::COperand;
pub use cases::{Cache, CacheState, MOST_CASES, MetatableCase, ShapeCase, Target};
pub(crate) use inherited::InheritedNames;
pub use kind::SiteKind;
pub use site::{Site, SitePtr};
pub use sites::Sites;
pub use steps::{AddField, Addition, FieldPlace, Inherit, Inheritance, Locate};
pub use views::{BackEdge, CallSite, ClosureSite, ConstructorSite, FallbackSite, FieldSite, ListSite, VarargsSite};
pub use watch::Subject;
pub use watch::Watchpoints;

//! Explanations: a journal of what has cost time, the words for each entry, and the report that ranks them.

mod feedback;
mod journal;
mod libraries;
mod notes;
mod report;
mod setbacks;

pub use journal::Journal;
pub use libraries::stand_ins;

//! Profiles: samples as they are recorded, the same with names, and the forms in which that is written.

mod allocations;
mod folded;
mod samples;
mod speedscope;
mod summary;

use std::io::{Result, Write};

pub use folded::{Flames, set_flame_drawer};
use gibbous_vm::observation::Tier;
pub use samples::Samples;

use crate::functions::{FunctionId, Functions};
use crate::output::Formats;

pub type Format = fn(&Profile, &mut dyn Write) -> Result<()>;

pub fn formats() -> &'static Formats<Format> {
    const ALL: [(&str, Format); 4] =
        [("svg", folded::svg), ("folded", folded::text), ("json", speedscope::write), ("txt", text)];
    &ALL[usize::from(!folded::can_draw())..]
}

fn text(profile: &Profile, file: &mut dyn Write) -> Result<()> {
    let text = if profile.measure == Measure::Time { summary::text(profile) } else { allocations::text(profile) };
    file.write_all(text.as_bytes())
}

/// What a profile's amounts are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Measure {
    /// Milliseconds of CPU time.
    Time,
    /// Bytes that have been allocated.
    Memory,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Lua,
    /// The line of a Lua function from which C code was called, or which has allocated.
    Line,
    Builtin,
    C,
    /// The collector, the compiler, and whatever else is not the program's.
    Runtime,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Frame {
    pub label: String,
    pub kind: Kind,
    /// The file and the line of a Lua function's definition.
    pub definition: Option<(String, u32)>,
    /// That of a C function which Lua has called.
    pub address: Option<usize>,
}

/// A line of Lua.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Line {
    pub place: String,
    pub function: FunctionId,
    pub number: u32,
}

pub struct Stack {
    /// Indices of the profile's frames, outermost first. There is at least one.
    pub frames: Vec<usize>,
    /// The innermost line of Lua.
    pub line: Option<Line>,
    /// How the innermost frame ran, if it is a Lua function.
    tier: Option<Tier>,
    pub amount: u64,
    /// How many of its bytes are still in use.
    live: u64,
}

pub struct Profile<'a> {
    pub measure: Measure,
    pub functions: &'a Functions,
    pub frames: Vec<Frame>,
    pub stacks: Vec<Stack>,
    /// For time: the index of each sample's stack, and its milliseconds.
    timeline: &'a [(u32, u32)],
}

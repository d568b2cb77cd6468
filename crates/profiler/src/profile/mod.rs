//! Profiles: samples as they are recorded, the same with names, and the forms in which that is written.

mod flame_graph;
mod output;
mod samples;
mod speedscope;
mod summary;

use gibbous_vm::observation::Tier;
pub use output::Output;
pub use samples::Samples;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Kind {
    Lua,
    /// The line of a Lua function from which C code was called.
    Line,
    Builtin,
    C,
    /// The collector, the compiler, and whatever else is not the program's.
    Runtime,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Frame {
    label: String,
    kind: Kind,
    /// The file and the line of a Lua function's definition.
    definition: Option<(String, u32)>,
}

/// A line of Lua.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Line {
    place: String,
    function: crate::functions::FunctionId,
    number: u32,
}

struct Stack {
    /// Indices of the profile's frames, outermost first. There is at least one.
    frames: Vec<usize>,
    /// The innermost line of Lua.
    line: Option<Line>,
    /// How the innermost frame ran, if it is a Lua function.
    tier: Option<Tier>,
    milliseconds: u64,
}

pub struct Profile<'a> {
    functions: &'a crate::functions::Functions,
    frames: Vec<Frame>,
    stacks: Vec<Stack>,
    /// The index of each sample's stack, and its milliseconds.
    timeline: Vec<(u32, u32)>,
}

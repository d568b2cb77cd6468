//! How a state runs code. Only the dialect, the limits and the sandbox change what a program computes.

use std::time::Duration;

use gibbous_bytecode::Dialect;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum JitMode {
    Off,
    #[default]
    On,
    /// Compile as early as feedback allows.
    Eager,
}

/// What to print on standard error.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Dump {
    pub bytecode: bool,
    pub ir: bool,
    pub asm: bool,
    pub points: bool,
}

impl Dump {
    pub(crate) fn shows_optimizer(self) -> bool {
        self.ir || self.asm || self.points
    }
}

/// Which rare events to make common.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Stress {
    pub deopt: bool,
    pub gc: bool,
    pub alloc: bool,
    pub threads: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Options {
    pub dialect: Dialect,
    pub jit: JitMode,
    /// Whether the state may hand work to threads of ours.
    pub threads: bool,
    pub dump: Dump,
    pub stress: Stress,
    /// Seeds the stress modes.
    pub seed: u64,
    /// Compile no more than this many functions.
    pub jit_limit: Option<u32>,
    /// The optimizations to leave out.
    pub jit_skip: Vec<&'static str>,
    /// Name compiled code for `perf`.
    pub perf_map: bool,
    /// How long scripts may run, from when the state is made.
    pub timeout: Option<Duration>,
    pub max_memory: Option<usize>,
    /// Leave out whatever reaches outside the state.
    pub sandbox: bool,
}

impl Options {
    /// The names that `--jit-skip` takes.
    pub const OPTIMIZATIONS: &[&str] = &[
        "constants",
        "numbering",
        "loads",
        "escape",
        "inlining",
        "intrinsics",
        "peeling",
        "hoisting",
        "ranges",
        "widths",
        "rarity",
        "recursion",
        "threading",
        "vectors",
        "addresses",
    ];
}

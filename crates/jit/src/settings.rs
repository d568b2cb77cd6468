//! Which optimizations are on. Leaving them out one at a time narrows a miscompilation down.

use gibbous_vm::Options;

macro_rules! optimizations {
    ($($field:ident $name:literal)*) => {
        /// The names that `--jit-skip` takes.
        pub const OPTIMIZATIONS: &[&str] = &[$($name),*];

        pub struct Settings {
            $(pub $field: bool,)*
            /// Whether to verify the IR after each pass, and the register allocation.
            pub checks: bool,
        }

        impl Settings {
            pub fn new(options: &Options) -> Settings {
                let is_on = |name| !options.jit_skip.iter().any(|skipped| skipped == name);
                Settings { $($field: is_on($name),)* checks: cfg!(debug_assertions) || options.stress.deopt }
            }
        }
    };
}

optimizations! {
    constants "constants"
    numbering "numbering"
    load_elimination "loads"
    escape_analysis "escape"
    inlining "inlining"
    intrinsics "intrinsics"
    peeling "peeling"
    ranges "ranges"
    recursion "recursion"
}

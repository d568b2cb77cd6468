//! Which optimizations are on. Leaving them out one at a time narrows a miscompilation down.

use gibbous_vm::optimized::LONG_FUNCTION;
use gibbous_vm::{Options, Vm};

pub struct Settings {
    pub constants: bool,
    pub numbering: bool,
    pub load_elimination: bool,
    pub escape_analysis: bool,
    pub inlining: bool,
    pub intrinsics: bool,
    pub peeling: bool,
    pub hoisting: bool,
    pub ranges: bool,
    pub widths: bool,
    pub rarity: bool,
    pub recursion: bool,
    pub threading: bool,
    pub vectors: bool,
    pub addresses: bool,
    /// Code that is entered in a loop covers at most this many instructions, or else just that loop.
    pub longest_around_loop: usize,
    /// Whether the code counts instructions for a hook.
    pub counts: bool,
    /// Whether costly inlining is put off.
    pub is_lean: bool,
    /// Whether to verify the IR after each pass, and the register allocation.
    pub checks: bool,
    /// Whether to name the objects in the IR, which is going to be printed.
    pub labels: bool,
}

impl Settings {
    pub fn new(vm: &Vm) -> Settings {
        let options = &vm.options;
        let is_on = |name| {
            debug_assert!(Options::OPTIMIZATIONS.contains(&name));
            !options.jit_skip.contains(&name)
        };
        Settings {
            constants: is_on("constants"),
            numbering: is_on("numbering"),
            load_elimination: is_on("loads"),
            escape_analysis: is_on("escape"),
            inlining: is_on("inlining"),
            intrinsics: is_on("intrinsics"),
            // A peeled loop leaves little to hoist, so half of the seeds under stress go without.
            peeling: is_on("peeling") && !(options.stress.deopt && options.seed % 4 >= 2),
            hoisting: is_on("hoisting"),
            ranges: is_on("ranges"),
            widths: is_on("widths"),
            rarity: is_on("rarity"),
            recursion: is_on("recursion"),
            threading: is_on("threading"),
            vectors: is_on("vectors"),
            addresses: is_on("addresses"),
            longest_around_loop: if options.stress.deopt && options.seed % 2 == 1 { 0 } else { LONG_FUNCTION },
            counts: vm.counts_instructions(),
            is_lean: false,
            checks: cfg!(debug_assertions) || options.stress.deopt,
            labels: options.dump.ir,
        }
    }
}

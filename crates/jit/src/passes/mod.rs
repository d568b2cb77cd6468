//! Passes over the finished graph: IR in, IR out. They know neither the live heap nor the target.

#![forbid(unsafe_code)]

mod addresses;
mod charges;
mod dead_code;
mod entry_bounds;
mod hoisting;
mod intervals;
mod invariance;
mod phis;
mod preheader;
mod ranges;
mod sums;
mod vectors;
mod widths;

use crate::ir::Graph;
use crate::settings::Settings;

pub struct Pass {
    /// For the report of a graph that it has left malformed.
    pub name: &'static str,
    pub is_on: fn(&Settings) -> bool,
    pub run: fn(&mut Graph),
}

/// In the order in which they run.
///
/// - Phis come first, because a value that only seems to go round a loop would keep all that uses it in the loop.
/// - Ranges come after hoisting, which brings lengths and offsets out of loops. It must not run again afterwards: it
///   takes an access to be safe wherever the checks before it are, and ranges takes some of those checks away.
/// - Widths come after all that reasons about values, since they leave some of those right only in their low halves.
/// - Vectors take loops as they will run. They change what a loop starts with, so no guard may be added before one later.
/// - Addresses hide which keys elements have, so they come after all that looks at those.
/// - Dead code comes last. It also lists the values of each snapshot, which the allocator needs.
pub const PASSES: &[Pass] = &[
    Pass { name: "phis", is_on: |_| true, run: phis::simplify },
    Pass { name: "hoisting", is_on: |settings| settings.hoisting, run: hoisting::hoist },
    Pass { name: "ranges", is_on: |settings| settings.ranges, run: ranges::remove_bounds_checks },
    Pass { name: "widths", is_on: |settings| settings.widths, run: widths::narrow },
    Pass { name: "charges", is_on: |_| true, run: charges::settle },
    Pass { name: "vectors", is_on: |settings| settings.vectors, run: vectors::vectorize },
    Pass { name: "addresses", is_on: |settings| settings.addresses, run: addresses::simplify },
    Pass { name: "dead code", is_on: |_| true, run: dead_code::remove },
];

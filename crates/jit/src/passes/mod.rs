//! Passes over the finished graph. They know neither the live heap nor the target.

#![forbid(unsafe_code)]

mod charges;
mod dead_code;
mod phis;

use crate::ir::Graph;

type Pass = fn(&mut Graph);

pub const PASSES: [(&str, Pass); 3] =
    [("phis", phis::simplify), ("charges", charges::settle), ("dead code", dead_code::remove)];

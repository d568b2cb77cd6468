//! The middle end, from a function and its feedback to a graph that is ready for the allocator.

use gibbous_bytecode::operation::Pc;
use gibbous_vm::optimized::Declined;

use crate::oracle::{Oracle, Unit};
use crate::settings::Settings;
use crate::{build, passes};

/// With `back_edge`, the code is entered from the running frame as that jump is taken. `name` is for the report of a
/// graph that is malformed.
pub fn optimize(
    oracle: Oracle,
    settings: &Settings,
    back_edge: Option<Pc>,
    name: impl Fn() -> String,
) -> Result<Unit, Declined> {
    let verify = |unit: &mut Unit, phase: &str| {
        if let Some(Err(problem)) = settings.checks.then(|| unit.graph.verify()) {
            panic!("the IR of {} is malformed after {phase}: {problem}\n{:#}", name(), unit.graph);
        }
    };
    let mut unit = build::build(oracle, settings, back_edge)?;
    verify(&mut unit, "building");
    for pass in passes::PASSES.iter().filter(|pass| (pass.is_on)(settings)) {
        (pass.run)(&mut unit.graph);
        verify(&mut unit, pass.name);
    }
    Ok(unit)
}

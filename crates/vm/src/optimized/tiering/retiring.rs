//! When to give up on code that keeps failing its guards.
//!
//! One exit is cheap beside a compilation, so code stays until its exits have cost about as much as compiling it again. It
//! is then *retired*: nothing enters it any more, though its frames may finish. Each instruction whose exits were taken is
//! charged one failure, and the optimizer bets less there next time (`oracle/policy.rs` in the JIT).

use super::{MOST_TOLERANCE_DOUBLINGS, doublings, wait_at};
use crate::deopt::{Exit, Reason};
use crate::heap::Gc;
use crate::object::Prototype;
use crate::optimized::{Code, Validity};
use crate::state::Vm;

/// The compiler stops speculating at an instruction (`oracle/policy.rs` says when) well before this many of its
/// compilations have failed there.
const MOST_FAILURES: usize = 6;
/// Writing a frame out costs more than optimized code saves in a call, so a function that keeps needing it is
/// interpreted.
const MOST_INSPECTIONS: u32 = 2000;

/// Compiling costs about as much as this many exits, and one more for each so many bytes of machine code.
const FEWEST_EXITS: usize = 32;
const CODE_BYTES_PER_EXIT: usize = 32;

/// Tells the function that has an exit's instruction of a failure there.
fn share_failure(code: &Code, exit: &Exit) {
    let has_site = |function: &Gc<Prototype>| function.sites.as_ptr_range().contains(&exit.site.as_ptr().cast_const());
    let Some(mut owner) = code.functions.iter().map(|function| function.prototype).find(has_site) else { return };
    let count = code.prototype.tiering.failures_at(exit.site).max(owner.tiering.unexplained_failures_at(exit.site));
    owner.tiering.unexplained_failures.retain(|own| own.0 != exit.site);
    owner.tiering.unexplained_failures.push((exit.site, count));
}

impl Vm {
    /// How many exits some code may take before it is retired.
    fn exit_tolerance(&self, code: &Code) -> usize {
        let cost_of_compiling = if self.is_eager() { 1 } else { FEWEST_EXITS + code.size / CODE_BYTES_PER_EXIT };
        cost_of_compiling << doublings(code.prototype.tiering.recompilations, MOST_TOLERANCE_DOUBLINGS)
    }

    /// Counts an exit, and retires the code once its exits have cost about as much as compiling it again would.
    pub(crate) fn note_failed_speculation(&mut self, mut code: Gc<Code>, exit: usize) {
        self.notice_exit(&code, exit);
        if code.validity != Validity::Valid {
            return;
        }
        code.exits[exit].taken += 1;
        code.exits_taken += 1;
        let mut prototype = code.prototype;
        let tolerance = self.exit_tolerance(&code);
        // Where compiling again has not helped, it will not.
        let is_futile = prototype.tiering.failures_at(code.exits[exit].site) > MOST_FAILURES;
        if code.exits_taken as usize >= tolerance && !is_futile {
            let taken = code.exits.iter().filter(|exit| exit.taken > 0 && exit.reason != Reason::Nesting);
            // Any other exit interrupts the calls beneath it, which are not to blame for that.
            let has_other_cause = taken.clone().any(|exit| exit.reason != Reason::Interrupted);
            let failed = taken.filter(|exit| exit.reason != Reason::Interrupted || !has_other_cause);
            let mut sites: Vec<_> = failed.clone().map(|exit| exit.site).collect();
            sites.sort_by_key(|site| site.as_ptr());
            sites.dedup();
            prototype.tiering.failures.extend(sites);
            // These depend on what else is running, and not on the instruction.
            let is_local =
                |exit: &&Exit| !matches!(exit.reason, Reason::Interrupted | Reason::Unreached | Reason::Poll);
            let unexplained = failed.filter(is_local).filter(|exit| exit.seen == Some(exit.site.amount_seen()));
            unexplained.for_each(|exit| share_failure(&code, exit));
            if self.options.dump.points {
                // A closed stream is no reason to stop the program.
                std::io::Write::write_all(&mut std::io::stderr(), code.describe_exits_taken().as_bytes()).ok();
            }
            self.retire(code);
        }
    }

    /// Notes that the debug library needs a frame of `code` written out. The next code will make that cheaper.
    pub(crate) fn note_inspection(&mut self, code: Gc<Code>) {
        // Invalid code may have outlived its function.
        if code.validity == Validity::Invalid {
            return;
        }
        let mut prototype = code.prototype;
        let tiering = &mut prototype.tiering;
        tiering.inspections += 1;
        tiering.is_declined |= tiering.inspections >= MOST_INSPECTIONS;
        if !std::mem::replace(&mut tiering.is_inspected, true) || tiering.is_declined {
            self.invalidate_code(code);
            self.cancel_jobs_without_blame(|function| function == prototype);
        }
    }

    /// Stops new activations of `code`.
    pub(in crate::optimized) fn retire(&mut self, mut code: Gc<Code>) {
        if std::mem::replace(&mut code.validity, Validity::Retired) != Validity::Valid {
            return;
        }
        // It may have been entered since the collector last saw the stacks, unless its function is dead.
        if self.collector.has_ended_marking() && self.heap.is_marked(code.prototype.object()) {
            code.epoch = self.heap.epoch;
        }
        let mut prototype = code.prototype;
        prototype.tiering.recompilations += 1;
        let heat = self.call_threshold(prototype.tiering.recompilations);
        match code.back_edge {
            Some(back_edge) => {
                prototype.tiering.loops.retain(|&other| other != code);
                wait_at(back_edge, heat);
            }
            None => {
                (prototype.tiering.code, prototype.entry, prototype.direct_entry, prototype.heat) =
                    (None, self.optimized.stubs.interpret, 0, heat)
            }
        }
    }
}

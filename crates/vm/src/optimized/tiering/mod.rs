//! When to compile a function or a loop, and when to enter its code.
//!
//! A function's `heat` counts down with its calls, and with the iterations of its loops. At zero it asks for code, which is
//! entered at the next call. That is no help to a function that is called once:
//!
//! ```lua
//! for i = 1, 1e9 do sum = sum + i end
//! ```
//!
//! So a loop counts *rounds* of iterations too. One that keeps running in the interpreter gets code of its own, which is
//! entered at its back edge. Code that is dropped, as `retiring.rs` decides, starts these waits again.

mod retiring;

use std::cell::Cell;

use gibbous_bytecode::operation::{Operation, Pc};

use super::{Code, Declined, Validity};
use crate::cache::SitePtr;
use crate::frame::{LoopState, MOST_SLOTS};
use crate::heap::{Gc, Poll};
use crate::object::Prototype;
use crate::options::JitMode;
use crate::slot::SlotPtr;
use crate::state::Vm;

/// Calls before a function is compiled. Compiling an instruction costs as much as interpreting it some thousand times,
/// so a lower threshold makes short runs slower.
const CALL_THRESHOLD: i32 = 2000;
/// A program counts as large once its compilations have taken this much working memory in all, which is a few
/// milliseconds' worth. A function's first code is then lean (`build/calls/deferral.rs` in the JIT). That costs less than half
/// as much, so the function waits half as long.
const LARGE_PROGRAM: usize = 4 << 20;
/// Lean code makes so many calls that it could have inlined, which cost about what compiling it in full does.
const DEFERRED_CALLS: u32 = 100_000;
/// How soon a function asks again if its code is on its way, or the collector is not ready for it to be compiled.
const CALLS_BEFORE_RETRY: i32 = 32;
/// The iterations in a round of a loop. The interpreter polls after each, and two count as much as a call.
const LOOP_THRESHOLD: u16 = 200;
/// What the calls before a function is compiled come to, in such rounds.
const ROUNDS_PER_WAIT: usize = 2 * CALL_THRESHOLD as usize / LOOP_THRESHOLD as usize;
/// The rounds before a loop may be compiled for itself.
const LOOP_ROUNDS: u64 = 16;
/// A loop waits this many rounds more for each that has been compiled in its function, up to [`MOST_EXTRA_ROUNDS`].
/// Where there are hundreds, many end soon after they are compiled, and the wait is what keeps that from being a loss.
const ROUNDS_PER_LOOP: u64 = 8;
const MOST_EXTRA_ROUNDS: u64 = 400;
/// A numeric loop with this many iterations still to run will repay its compilation, and has no such wait.
const ITERATIONS_THAT_REPAY: u64 = 20_000;
/// Past this many instructions, a function's hot loops are compiled one by one, without the rest of it.
pub const LONG_FUNCTION: usize = 1000;
/// Compiling a function's first loop analyzes all of the function, so it waits a round more for each so many
/// instructions there. Later ones find the analysis done.
const INSTRUCTIONS_PER_ROUND: u64 = 32;
const ANALYZED_INSTRUCTIONS_PER_ROUND: u64 = 256;
/// A function that has been compiled this often stays in the interpreter.
const MOST_COMPILATIONS: u32 = 200;
/// Every second recompilation doubles a function's wait and its code's tolerance of exits, up to so many times. The
/// eager mode starts from a wait of 1, so it needs more doublings to stop recompiling as often.
const MOST_WAIT_DOUBLINGS: u32 = 8;
const MOST_EAGER_DOUBLINGS: u32 = 12;
const MOST_TOLERANCE_DOUBLINGS: u32 = 6;

fn doublings(recompilations: u32, most: u32) -> u32 {
    (recompilations / 2).min(most)
}

/// Has a loop run about so many iterations before it next asks for code.
fn wait_at(back_edge: SitePtr, iterations: i32) {
    back_edge.as_back_edge().start_round(iterations.clamp(2, u16::MAX.into()) as u16);
}

#[derive(Default)]
pub struct Tiering {
    has_run: bool,
    /// The compiler has declined the function.
    is_declined: bool,
    /// How many times its code has been dropped.
    pub recompilations: u32,
    code: Option<Gc<Code>>,
    /// In the order of their back edges.
    loops: Vec<Gc<Code>>,
    /// The instructions, inlined ones too, at which its earlier code failed, once for each time.
    failures: Vec<SitePtr>,
    /// Its own instructions at which any function's code has failed though they had seen nothing new, each with the most
    /// failures that one function has had there.
    unexplained_failures: Vec<(SitePtr, usize)>,
    /// Its operations on C data since one of its loops last finished a round.
    c_operations: u32,
    /// How many more such calls its lean code may make. That code lowers it.
    pub deferred_calls: Cell<u32>,
    has_outgrown_lean_code: bool,
    /// The debug library has needed its frames' values.
    pub is_inspected: bool,
    /// How many times it has had them written out.
    inspections: u32,
}

impl Tiering {
    /// How many of the function's compilations have been let down by their speculation at `site`.
    pub fn failures_at(&self, site: SitePtr) -> usize {
        self.failures.iter().filter(|&&failed| failed == site).count()
    }

    pub fn unexplained_failures_at(&self, site: SitePtr) -> usize {
        self.unexplained_failures.iter().find(|own| own.0 == site).map_or(0, |own| own.1)
    }

    /// Whether the function stays in the interpreter for good.
    pub fn is_abandoned(&self) -> bool {
        self.is_declined || self.recompilations >= MOST_COMPILATIONS
    }

    fn search_loops(&self, back_edge: SitePtr) -> Result<usize, usize> {
        self.loops.binary_search_by_key(&Some(back_edge.as_ptr()), |code| Some(code.back_edge?.as_ptr()))
    }

    fn code_of_loop(&self, back_edge: SitePtr) -> Option<Gc<Code>> {
        self.search_loops(back_edge).ok().map(|index| self.loops[index])
    }
}

/// Lets new code be entered.
pub(super) fn publish(code: Gc<Code>) {
    let mut prototype = code.prototype;
    if let Some(back_edge) = code.back_edge {
        let (Ok(index) | Err(index)) = prototype.tiering.search_loops(back_edge);
        return prototype.tiering.loops.insert(index, code);
    }
    let sites = (0..prototype.sites.len()).map(|pc| prototype.site(pc));
    sites.filter(|site| site.is_back_edge()).for_each(|site| site.as_back_edge().set_rounds(0));
    (prototype.tiering.code, prototype.entry, prototype.direct_entry) = (Some(code), code.start, code.direct_entry);
}

/// Counts a round of a loop's iterations. Returns whether the loop should now be compiled for itself, to be entered in
/// the middle.
///
/// Rounds warm the function too. A short function that is called again and again therefore gets code of its own, which
/// serves all of its loops from the next call on. So its loops are compiled only if they keep running in the
/// interpreter after that code was made, or well after it was due. A long function's loops do not wait for it.
fn warm_loop(mut prototype: Gc<Prototype>, back_edge: SitePtr, base: SlotPtr) -> bool {
    let (has_code, length) = (prototype.tiering.code.is_some(), prototype.sites.len());
    let is_long = length > LONG_FUNCTION;
    if !has_code {
        // Compiling takes time for every instruction, so an iteration is worth only its share of a long function.
        let body = prototype.pc_of(back_edge).abs_diff(prototype.pc_of(back_edge.jump())) + 1;
        let iterations = usize::from(LOOP_THRESHOLD);
        let calls = if is_long { (iterations * body / length).min(iterations / 2) } else { iterations / 2 };
        prototype.heat = prototype.heat.saturating_sub(calls as i32);
    }
    let worth = 1 + u64::from(std::mem::take(&mut prototype.tiering.c_operations) / u32::from(LOOP_THRESHOLD));
    let done = back_edge.as_back_edge().rounds() + worth;
    back_edge.as_back_edge().set_rounds(done);
    let numeric = match prototype.bytecode.operation(Pc(prototype.pc_of(back_edge))) {
        Operation::StepNumericLoop { state, .. } => LoopState::numeric(base, state),
        _ => None,
    };
    let has_far_to_go = numeric.and_then(LoopState::iterations_left) >= Some(ITERATIONS_THAT_REPAY);
    let extra_rounds = match prototype.tiering.loops.len() as u64 {
        0 => length as u64 / INSTRUCTIONS_PER_ROUND,
        _ if has_far_to_go => length as u64 / ANALYZED_INSTRUCTIONS_PER_ROUND,
        loops => length as u64 / INSTRUCTIONS_PER_ROUND + (loops * ROUNDS_PER_LOOP).min(MOST_EXTRA_ROUNDS),
    };
    let rounds = LOOP_ROUNDS + extra_rounds;
    done >= rounds && (has_code || is_long || prototype.heat <= -i32::from(LOOP_THRESHOLD))
}

impl Vm {
    fn is_eager(&self) -> bool {
        self.options.jit == JitMode::Eager
    }

    /// Counts an operation on C data in the frame at `base`. Interpreting one takes as long as a small function does,
    /// and compiled code hardly notices it, so it counts as a call and as an iteration.
    pub(crate) fn warm_by_c_operation(&mut self, base: SlotPtr) {
        let Some(mut prototype) = (base - 1).function().as_closure().map(|own| own.prototype) else { return };
        if prototype.tiering.code.is_none() && self.options.jit == JitMode::On {
            prototype.heat = prototype.heat.saturating_sub(1);
            prototype.tiering.c_operations = prototype.tiering.c_operations.saturating_add(1);
        }
    }

    pub(crate) fn loop_threshold(&self) -> u16 {
        if self.is_eager() { 2 } else { LOOP_THRESHOLD }
    }

    /// How many calls a function waits to be compiled, when its code has been dropped so many times.
    ///
    /// Once it has been hot it is likely to be so again, and lacks only a little feedback, so it waits half as long as
    /// at first. But code that keeps being dropped is not repaying its compilations, so the wait then keeps doubling.
    fn call_threshold(&self, recompilations: u32) -> i32 {
        if self.is_eager() {
            return 1 << doublings(recompilations, MOST_EAGER_DOUBLINGS);
        }
        let first_wait = if recompilations == 0 { CALL_THRESHOLD } else { CALL_THRESHOLD / 2 };
        let first_wait = if self.is_large_program() { first_wait / 2 } else { first_wait };
        first_wait << doublings(recompilations, MOST_WAIT_DOUBLINGS)
    }

    fn is_large_program(&self) -> bool {
        self.optimized.jobs.drafted_bytes > LARGE_PROGRAM && !self.is_eager()
    }

    /// Tells whether the code that is about to be built for a function is to be lean. Under the stress of threads, it
    /// soon outgrows that.
    pub fn start_lean_code(&mut self, prototype: Gc<Prototype>) -> bool {
        let is_stressed = self.options.stress.threads;
        let is_lean = (is_stressed || self.is_large_program()) && !prototype.tiering.has_outgrown_lean_code;
        if is_lean {
            prototype.tiering.deferred_calls.set(if is_stressed { self.random.u32(..64) } else { DEFERRED_CALLS });
        }
        is_lean
    }

    /// Has the function of some lean code compiled in full at its next call. That counts against nothing.
    pub(crate) fn note_outgrown(&mut self, code: Gc<Code>) {
        let mut prototype = code.prototype;
        if code.validity == Validity::Valid && prototype.tiering.deferred_calls.get() == 0 {
            let recompilations = prototype.tiering.recompilations;
            self.retire(code);
            (prototype.tiering.recompilations, prototype.tiering.has_outgrown_lean_code) = (recompilations, true);
            prototype.heat = 0;
        }
    }

    fn may_compile(&self, prototype: Gc<Prototype>) -> bool {
        let is_allowed = self.options.jit_limit.is_none_or(|limit| self.counters.compiled_functions < limit.into());
        is_allowed && self.has_optimizer() && self.options.jit != JitMode::Off && !prototype.tiering.is_abandoned()
    }

    /// Has a function or a loop compiled, if it may be. Tells whether it should ask again soon.
    fn request_code(&mut self, prototype: Gc<Prototype>, back_edge: Option<SitePtr>) -> bool {
        if self.ask_for_job(prototype, back_edge) {
            return true;
        }
        if !self.may_compile(prototype) {
            return false;
        }
        if !self.optimized.jobs.ask_for_room() || !self.prepare_caches_for_optimizer() {
            return true;
        }
        self.compile(prototype, back_edge);
        self.ask_for_job(prototype, back_edge)
    }

    pub(super) fn note_declined(&mut self, mut prototype: Gc<Prototype>, back_edge: Option<SitePtr>, why: Declined) {
        match why {
            Declined::ForGood => prototype.tiering.is_declined = true,
            Declined::ForNow if self.is_stopping() => {}
            Declined::ForNow => self.postpone(prototype, back_edge),
        }
    }

    /// Has a function whose compilation has come to nothing wait, for longer each time, before it is tried again.
    pub(super) fn postpone(&mut self, mut prototype: Gc<Prototype>, back_edge: Option<SitePtr>) {
        prototype.tiering.recompilations += 1;
        let heat = self.call_threshold(prototype.tiering.recompilations);
        match back_edge {
            Some(back_edge) => {
                back_edge.as_back_edge().set_rounds(0);
                wait_at(back_edge, heat);
            }
            None => prototype.heat = heat,
        }
    }

    /// Makes ready to enter `code` in the top frame. It is not entered if its frame would not fit, so it never
    /// overflows the stack before the interpreter would.
    fn prepare_for(&mut self, code: Gc<Code>) -> Option<usize> {
        let thread = self.current;
        if thread.hooks.mask() != 0 && !self.can_count_in_code() {
            return None;
        }
        // A vararg function moves its frame above its arguments.
        let slots = code.frame_slots + 1 + usize::from(code.prototype.parameter_count);
        let fits = thread.position(thread.top) + slots < MOST_SLOTS && self.try_ensure_stack(thread, slots).ok()?;
        self.ensure_spill(code.spill_bytes).ok()?;
        (fits && self.heap.poll.pending() & !(Poll::COLLECT | Poll::SAMPLE) == 0).then_some(code.direct_entry)
    }

    /// Where to enter the function whose frame has just been pushed, if it is to run optimized.
    pub(crate) fn function_entry(&mut self, mut prototype: Gc<Prototype>) -> Option<usize> {
        // Its heat stays at zero, so that a second call takes the slow path too, and decodes the rest.
        if prototype.sites.is_partial() {
            return None;
        }
        let is_due = prototype.heat <= 0 && prototype.tiering.has_run;
        let is_hooked = !self.admit_hook(if is_due { ROUNDS_PER_WAIT } else { 0 });
        if prototype.heat <= 0 {
            prototype.heat = self.call_threshold(prototype.tiering.recompilations);
            self.finish_jobs();
            prototype.tiering.has_run = true;
            if is_due && prototype.tiering.code.is_none() && !is_hooked && self.request_code(prototype, None) {
                prototype.heat = prototype.heat.min(CALLS_BEFORE_RETRY);
            }
        }
        prototype.heat -= i32::from(prototype.tiering.code.is_none());
        self.prepare_for(prototype.tiering.code.filter(|_| !is_hooked)?)
    }

    /// Where to enter optimized code as the top frame takes the jump at `back_edge`, if it is to.
    pub(crate) fn loop_entry(&mut self, back_edge: SitePtr) -> Option<usize> {
        let prototype = self.current.top_function().closure().prototype;
        if !self.has_optimizer() || !self.admit_hook(1) {
            return None;
        }
        self.finish_jobs();
        // The function's own code may well make that of its loops needless, so they wait for it.
        if prototype.tiering.code_of_loop(back_edge).is_none()
            && !self.ask_for_job(prototype, Some(back_edge))
            && !self.ask_for_job(prototype, None)
            && (self.is_eager() || warm_loop(prototype, back_edge, self.current.base))
        {
            self.request_code(prototype, Some(back_edge));
        }
        let code = prototype.tiering.code_of_loop(back_edge)?;
        back_edge.as_back_edge().start_round(1);
        self.counters.loop_entries += 1;
        self.prepare_for(code)
    }
}

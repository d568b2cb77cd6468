//! Running compilations: at once, or as *jobs* that another thread translates while the program goes on.
//!
//! A job is code that does not exist yet, and whatever would invalidate that code cancels it. It is a dependent of its
//! watchpoints from the start. It holds objects weakly, and a full collection that finds one dead cancels it. So does a
//! breakpoint in one of its functions. Whatever is left when the translation comes back is installed as it is.
//!
//! Nothing interrupts the program for that. A function or a loop that waits for its code asks for it again every few
//! calls or iterations, and any that asks installs all that is ready. The other thread has no pointer into the state,
//! which may therefore close at any time.

use std::time::Instant;

use gibbous_sys::tasks::{self, Progress, Task, Work};

use super::{CodeId, Declined, Draft, Optimizer, Translated};
use crate::cache::SitePtr;
use crate::heap::{Gc, has_in_one_piece};
use crate::object::Prototype;
use crate::observation::{Activity, Event};
use crate::options::{JitMode, Stress};
use crate::state::Vm;

const MB: usize = 1 << 20;
/// A state translates this much itself before it starts any job. That takes about a millisecond, which is all that a
/// short script needs, and less than a thread would cost it.
const BEFORE_FIRST_JOB: usize = 2 * MB;
/// No more is drafted while the jobs take this much memory, or are this many.
const MOST_WORKING_BYTES: usize = 16 * MB;
const MOST_JOBS: usize = 32;
/// The memory of jobs is not counted, so there are none unless the state's limit is this far off, and the process has
/// address space for another thread's stacks and heap.
const SPARE_MEMORY: usize = 4 * MOST_WORKING_BYTES;
const SPARE_ADDRESSES: usize = 512 * MB;
/// When its code has been asked for this often and no thread has come to a job, the program has lost about what it costs
/// to translate, and does that itself.
const PATIENCE: u32 = 256;

struct Job {
    id: CodeId,
    draft: Draft,
    task: Task<Translated>,
    /// How many more times its code is asked for before patience ends. Under stress it is ready just then.
    patience: u32,
}

#[derive(Default)]
pub(crate) struct Jobs {
    pending: Vec<Job>,
    /// The working bytes of all the drafts that there have been.
    pub(super) drafted_bytes: usize,
}

impl Jobs {
    pub fn contains(&self, id: CodeId) -> bool {
        self.pending.iter().any(|job| job.id == id)
    }

    fn working_bytes(&self) -> usize {
        self.pending.iter().map(|job| job.draft.working_bytes).sum()
    }

    /// Tells whether there is room for one more. If not, that counts as asking for the oldest.
    pub(super) fn ask_for_room(&mut self) -> bool {
        let has_room = self.pending.len() < MOST_JOBS && self.working_bytes() < MOST_WORKING_BYTES;
        if !has_room {
            self.pending[0].patience = self.pending[0].patience.saturating_sub(1);
        }
        has_room
    }
}

impl Vm {
    /// Compiles a function or a loop. The code is in place when this returns, unless it has become a job.
    pub(super) fn compile(&mut self, prototype: Gc<Prototype>, back_edge: Option<SitePtr>) {
        self.notice(|| Event::Compiling);
        self.with_optimizer(prototype, back_edge, |vm, optimizer| {
            let (draft, work) = optimizer.begin(vm, prototype, back_edge)?;
            vm.counters.compiled_functions += 1;
            vm.optimized.jobs.drafted_bytes += draft.working_bytes;
            // Young collections look at neither code nor jobs.
            draft.objects.iter().for_each(|&object| vm.heap.mark(object));
            if vm.may_start_job(&draft) {
                vm.start_job(draft, work);
            } else {
                vm.install(optimizer, vm.counters.compiled_functions, draft, work()?)?;
            }
            vm.notice(|| Event::Compiled(&prototype));
            Ok(())
        });
    }

    /// Does a part of a compilation, and accounts for its time and its failure.
    fn with_optimizer(
        &mut self,
        prototype: Gc<Prototype>,
        back_edge: Option<SitePtr>,
        action: impl FnOnce(&mut Vm, &mut dyn Optimizer) -> Result<(), Declined>,
    ) {
        let Some(mut optimizer) = self.optimized.optimizer.take() else { return };
        let start = Instant::now();
        self.set_activity(Activity::Compiling);
        let outcome = action(self, &mut *optimizer);
        self.set_activity(Activity::Running);
        self.optimized.optimizer = Some(optimizer);
        self.counters.compile_time += start.elapsed();
        if let Err(declined) = outcome {
            self.note_declined(prototype, back_edge, declined);
        }
        self.sample();
    }

    fn may_start_job(&self, draft: &Draft) -> bool {
        let (options, jobs) = (&self.options, &self.optimized.jobs);
        let must_repeat = options.jit == JitMode::Eager
            || options.stress != Stress::default()
            || options.jit_limit.is_some()
            || options.dump.shows_optimizer();
        options.stress.threads
            || options.threads
                && !must_repeat
                && jobs.drafted_bytes > BEFORE_FIRST_JOB
                && self.heap.allocator.spare() >= SPARE_MEMORY.max(4 * draft.working_bytes)
                && tasks::has_spare_core()
                && has_in_one_piece(SPARE_ADDRESSES + draft.working_bytes)
    }

    fn start_job(&mut self, draft: Draft, work: Work<Translated>) {
        let id = CodeId::of_job(self.counters.compiled_functions);
        draft.dependencies.iter().for_each(|&subject| self.add_dependent(subject, id));
        // Short and long waits are both common.
        let patience =
            if self.options.stress.threads { self.random.u32(..64) >> self.random.u32(..6) } else { PATIENCE };
        self.counters.background_compilations += 1;
        self.optimized.jobs.pending.push(Job { id, draft, task: Task::start(work), patience });
    }

    /// Notes that the code of a function or a loop is wanted. Tells whether a job is making it.
    pub(super) fn ask_for_job(&mut self, prototype: Gc<Prototype>, back_edge: Option<SitePtr>) -> bool {
        let is_it = |job: &&mut Job| job.draft.prototype == prototype && job.draft.back_edge == back_edge;
        let job = self.optimized.jobs.pending.iter_mut().find(is_it);
        job.map(|job| job.patience = job.patience.saturating_sub(1)).is_some()
    }

    /// Installs the code of each job that is ready.
    #[inline]
    pub(super) fn finish_jobs(&mut self) {
        while let Some(index) = self.find_ready_job() {
            // It is not yet known whether the job's objects are alive.
            if self.collector.has_ended_marking() {
                self.prepare_caches_for_optimizer();
                return;
            }
            let Job { id, draft, task, .. } = self.optimized.jobs.pending.remove(index);
            self.with_optimizer(draft.prototype, draft.back_edge, |vm, optimizer| {
                let translation = task.finish().ok_or(Declined::ForNow)??;
                vm.install(optimizer, id.serial, draft, translation)
            });
        }
    }

    fn find_ready_job(&self) -> Option<usize> {
        self.optimized.jobs.pending.iter().position(|job| {
            if self.options.stress.threads {
                return job.patience == 0;
            }
            job.task.is_done() || job.patience == 0 && job.task.progress() != Progress::Running
        })
    }

    /// Cancels the jobs that `is_void` picks, and gives their drafts.
    fn take_jobs(&mut self, mut is_void: impl FnMut(&Job) -> bool) -> Vec<Draft> {
        let void = self.optimized.jobs.pending.extract_if(.., |job| is_void(job));
        let drafts: Vec<_> = void.map(|job| job.draft).collect();
        self.counters.cancelled_compilations += drafts.len() as u64;
        drafts
    }

    /// Cancels a job for a watchpoint. That counts against its function, as it would if the code had been installed.
    pub(super) fn cancel_job(&mut self, id: CodeId) {
        self.take_jobs(|job| job.id == id).iter().for_each(|draft| self.postpone(draft.prototype, draft.back_edge));
    }

    /// Cancels the jobs that have any of some functions in them.
    pub(super) fn cancel_jobs_without_blame(&mut self, is_affected: impl Fn(Gc<Prototype>) -> bool) {
        self.take_jobs(|job| job.draft.functions.iter().any(|function| is_affected(function.prototype)));
    }

    /// After a full marking, cancels the jobs that mention dead objects, and keeps the shapes of the others.
    pub(crate) fn sweep_jobs(&mut self) {
        let is_void = |job: &&Job| !job.draft.objects.iter().all(|&object| self.heap.is_marked(object));
        let void: Vec<_> = self.optimized.jobs.pending.iter().filter(is_void).map(|job| job.id).collect();
        void.into_iter().for_each(|id| self.cancel_job(id));
        for &shape in self.optimized.jobs.pending.iter().flat_map(|job| &job.draft.shapes) {
            self.shapes.mark(shape, &mut self.heap);
        }
    }
}

//! Work that is handed to another core, by a thread that has better things to do than wait for it.
//!
//! The process has one queue. Its threads start as they are needed and end when they have been idle for a while, so a
//! program that has settled down has none. Whoever starts a [`Task`] asks now and then whether it is done. Results travel
//! under a lock, which orders memory on every processor.
//!
//! A child of `fork` has none of the threads, and any of their locks may be held there for ever. So each queue and each
//! task knows its process. In another one, a queue is never touched again, and a task is [lost](Progress::Lost).

use std::collections::VecDeque;
use std::num::NonZero;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicBool, AtomicPtr, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError, Weak};
use std::time::Duration;

use crate::threads::spawn_background;

const MOST_THREADS: usize = 4;
const LONGEST_IDLE: Duration = Duration::from_secs(2);

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub type Work<T> = Box<dyn FnOnce() -> T + Send>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    /// No thread has come to it.
    Waiting,
    Running,
    Done,
    /// It belongs to the parent of this process, and will never be done here.
    Lost,
}

/// Whoever takes the work holds the lock until the result is there.
struct Shared<T> {
    stage: Mutex<Stage<T>>,
    is_taken: AtomicBool,
    is_done: AtomicBool,
}

struct Stage<T> {
    work: Option<Work<T>>,
    result: Option<std::thread::Result<T>>,
}

trait Run: Send + Sync {
    /// Does the work unless another thread has, or waits for the one that is at it.
    fn run(&self);
}

impl<T: Send> Run for Shared<T> {
    fn run(&self) {
        let mut stage = lock(&self.stage);
        let Some(work) = stage.work.take() else { return };
        self.is_taken.store(true, Ordering::Relaxed);
        stage.result = Some(catch_unwind(AssertUnwindSafe(work)));
        drop(stage);
        self.is_done.store(true, Ordering::Release);
    }
}

/// Dropping it never waits. Work that has not begun is then not done.
pub struct Task<T> {
    shared: Arc<Shared<T>>,
    process: u32,
}

impl<T: Send + 'static> Task<T> {
    /// If the system gives no thread, the work waits for [`Task::finish`].
    pub fn start(work: Work<T>) -> Task<T> {
        let (stage, queue) = (Mutex::new(Stage { work: Some(work), result: None }), Queue::of_process());
        let shared = Arc::new(Shared { stage, is_taken: false.into(), is_done: false.into() });
        queue.push(Arc::downgrade(&shared) as Weak<dyn Run>);
        Task { shared, process: queue.process }
    }

    /// This is only a load.
    pub fn is_done(&self) -> bool {
        self.shared.is_done.load(Ordering::Acquire)
    }

    pub fn progress(&self) -> Progress {
        if self.is_done() {
            Progress::Done
        } else if self.process != std::process::id() {
            Progress::Lost
        } else if self.shared.is_taken.load(Ordering::Relaxed) {
            Progress::Running
        } else {
            Progress::Waiting
        }
    }

    /// The result, unless the task is lost. This thread does the work if none has begun it, and otherwise waits. If the
    /// work has panicked, the panic goes on here.
    pub fn finish(self) -> Option<T> {
        if self.progress() == Progress::Lost {
            return None;
        }
        // Once it is done, a thread of the queue may still take the lock, and a child of `fork` would wait for ever.
        let mut stage = if self.process == std::process::id() {
            self.shared.run();
            lock(&self.shared.stage)
        } else {
            self.shared.stage.try_lock().ok()?
        };
        stage.result.take().map(|result| result.unwrap_or_else(|panic| resume_unwind(panic)))
    }
}

/// Whether the process may run on more than one core at once.
pub fn has_spare_core() -> bool {
    Queue::of_process().spare_cores > 0
}

struct Queue {
    process: u32,
    spare_cores: usize,
    state: Mutex<QueueState>,
    has_work: Condvar,
}

#[derive(Default)]
struct QueueState {
    waiting: VecDeque<Weak<dyn Run>>,
    threads: usize,
    idle_threads: usize,
}

impl Queue {
    fn of_process() -> &'static Queue {
        static LATEST: AtomicPtr<Queue> = AtomicPtr::new(std::ptr::null_mut());
        let (latest, process) = (LATEST.load(Ordering::Acquire), std::process::id());
        // SAFETY: a queue is whole before it is stored, and is never freed.
        if let Some(queue) = unsafe { latest.as_ref() }.filter(|queue| queue.process == process) {
            return queue;
        }
        let spare_cores = std::thread::available_parallelism().map_or(1, NonZero::get) - 1;
        let queue =
            Box::leak(Box::new(Queue { process, spare_cores, state: Mutex::default(), has_work: Condvar::new() }));
        // If another thread has been quicker, its queue is the one.
        LATEST.compare_exchange(latest, queue, Ordering::Release, Ordering::Relaxed).ok();
        Queue::of_process()
    }

    fn push(&'static self, task: Weak<dyn Run>) {
        let mut state = lock(&self.state);
        if state.waiting.len() >= state.idle_threads && state.threads < self.spare_cores.clamp(1, MOST_THREADS) {
            state.threads += usize::from(spawn_background("gibbous-worker", || self.serve()).is_ok());
        }
        if state.threads > 0 {
            state.waiting.push_back(task);
        }
        let has_idle_thread = state.idle_threads > 0;
        drop(state);
        if has_idle_thread {
            self.has_work.notify_one();
        }
    }

    fn serve(&self) {
        while let Some(task) = self.next() {
            task.upgrade().into_iter().for_each(|task| task.run());
        }
    }

    /// None when the calling thread is to end.
    fn next(&self) -> Option<Weak<dyn Run>> {
        let mut state = lock(&self.state);
        state.idle_threads += 1;
        let waited = self.has_work.wait_timeout_while(state, LONGEST_IDLE, |state| state.waiting.is_empty());
        let mut state = waited.unwrap_or_else(PoisonError::into_inner).0;
        state.idle_threads -= 1;
        state.threads -= usize::from(state.waiting.is_empty());
        state.waiting.pop_front()
    }
}

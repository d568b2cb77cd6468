//! Watching a program run, for the tools: samples of its stack and of its allocations, the optimizer's decisions, the counts of
//! probes, and the graph of its heap.
//!
//! An observer changes no decision, and deoptimizes nothing that was compiled under it. Without one, the interpreter and optimized code contain
//! nothing of this.

mod counts;
mod endings;
mod events;
pub mod graph;
mod inbox;
mod sampling;
mod ticker;
mod timer;

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::sync::Arc;

pub use counts::Counts;
pub(crate) use counts::Probing;
pub use endings::Ending;
pub(crate) use endings::Endings;
pub use events::{Event, Refusal};
use foldhash::HashMap;
pub(crate) use inbox::Activity;
pub use inbox::Inbox;
pub use sampling::{Place, Tier, sample_from_optimized};
pub(crate) use ticker::Ticker;
pub use timer::Timer;

pub use crate::heap::Sample;
use crate::heap::Sampler;
use crate::object::Prototype;
use crate::state::Vm;

/// A Lua function. Holding its bytecode keeps nothing in the heap alive.
pub type Function = Arc<gibbous_bytecode::Prototype>;

/// An instruction.
#[derive(Clone)]
pub struct Position {
    pub function: Function,
    pub pc: usize,
}

impl Position {
    pub fn new(prototype: &Prototype, pc: usize) -> Position {
        Position { function: prototype.bytecode.clone(), pc }
    }
}

pub trait Observer: Any {
    /// The program has spent this much CPU time with this stack, whose innermost place comes first.
    fn sampled(&mut self, stack: &[Place], milliseconds: u32);

    /// The same for about so many bytes that it has allocated. Gives a number for that stack.
    fn allocated(&mut self, stack: &[Place], bytes: u64) -> u32;

    fn noticed(&mut self, event: Event);

    /// Where optimized code is to count the calls of Lua functions that it makes at `position`, if anywhere. The
    /// counter must stay there for as long as the observer lives.
    fn call_counter(&mut self, position: Position) -> Option<&Cell<u64>>;
}

pub(crate) struct Observation {
    observer: RefCell<Box<dyn Observer>>,
    inbox: Arc<Inbox>,
    /// The functions in each piece of code, by its serial number. Invalid code outlives their prototypes.
    functions: HashMap<u64, Box<[Function]>>,
    /// The next sample is to be taken even if no tick is waiting, as [`Event::Located`].
    wants_location: Cell<bool>,
}

impl Vm {
    /// Starts telling `observer` what happens, in the place of any other. A timer posts to the inbox. Code that has been compiled
    /// already has no checks for samples, so it is dropped.
    pub fn observe(&mut self, observer: Box<dyn Observer>, inbox: Arc<Inbox>, samples_allocations: bool) {
        self.invalidate_without_blame(|_| true);
        let (observer, (functions, wants_location)) = (RefCell::new(observer), Default::default());
        self.observation = Some(Box::new(Observation { observer, inbox, functions, wants_location }));
        self.heap.set_sampler(samples_allocations.then(|| Sampler::new(self.options.seed)));
        self.collector.prototypes.iter().for_each(|prototype| self.notice(|| Event::Present(prototype)));
    }

    /// Gives the observer back, and drops the code that has checks for it.
    pub fn stop_observing(&mut self) -> Option<Box<dyn Observer>> {
        self.sample();
        let observation = self.observation.take()?;
        self.heap.set_sampler(None);
        self.invalidate_without_blame(|_| true);
        Some(observation.observer.into_inner())
    }

    /// Gives the observer the last samples, and then gives it to `action`.
    pub fn with_observer<T>(&self, action: impl FnOnce(&mut dyn Observer) -> T) -> Option<T> {
        self.sample();
        self.observation.as_ref().map(|observation| action(&mut **observation.observer.borrow_mut()))
    }

    /// Shows the observer every function's feedback.
    pub fn review_feedback(&self) {
        for prototype in &self.collector.prototypes {
            self.notice(|| Event::Reviewed { prototype, shapes: Some(&self.shapes) });
        }
    }

    /// Collects as [`Call::heap_graph`](crate::Call::heap_graph) does, and gives the sampled allocations that are left. None if
    /// they are not being sampled.
    pub fn live_samples(&mut self) -> Option<Vec<Sample>> {
        self.heap.sampler.as_ref()?;
        self.sample();
        self.collect_for_tool();
        self.heap.sampler.as_ref().map(|sampler| sampler.live())
    }

    #[inline(always)]
    pub fn is_observed(&self) -> bool {
        self.observation.is_some()
    }

    pub fn has_optimizer(&self) -> bool {
        self.optimized.optimizer.is_some()
    }

    /// The address of the observer's counter for the calls at `position`.
    pub fn call_counter(&self, position: Position) -> Option<usize> {
        let mut observer = self.observation.as_ref()?.observer.borrow_mut();
        observer.call_counter(position).map(|counter| counter.as_ptr() as usize)
    }

    /// Says what the ticks from now on are spent on.
    #[inline]
    pub(crate) fn set_activity(&self, activity: Activity) {
        if let Some(observation) = &self.observation {
            observation.inbox.set_activity(activity);
        }
        if let Some(ticker) = &self.ticker {
            ticker.inbox.set_activity(activity);
        }
    }
}

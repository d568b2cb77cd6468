//! Watching a program run, for profiles and explanations: samples of its stack, and the optimizer's decisions.
//!
//! An observer changes no decision and deoptimizes nothing. Without one, the interpreter and optimized code contain
//! nothing of this.

mod events;
mod inbox;
mod sampling;
mod ticker;
mod timer;

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::sync::Arc;

pub use events::{Event, Refusal};
use foldhash::HashMap;
pub(crate) use inbox::Activity;
pub use inbox::Inbox;
pub use sampling::{Place, Tier, sample_from_optimized};
pub(crate) use ticker::Ticker;
pub use timer::Timer;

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
    /// Starts telling `observer` what happens, in a state that has compiled nothing yet. A timer posts to the inbox.
    pub fn observe(&mut self, observer: Box<dyn Observer>, inbox: Arc<Inbox>) {
        assert!(self.counters.compiled_functions == 0, "code that is already compiled cannot be sampled");
        let (observer, (functions, wants_location)) = (RefCell::new(observer), Default::default());
        self.observation = Some(Box::new(Observation { observer, inbox, functions, wants_location }));
    }

    /// Gives the observer the last samples and every function's feedback, and then gives it to `conclude`.
    pub fn conclude_observation(&mut self, conclude: impl FnOnce(&mut dyn Observer)) {
        self.sample();
        for prototype in &self.collector.prototypes {
            self.notice(|| Event::Reviewed { prototype, shapes: Some(&self.shapes) });
        }
        if let Some(observation) = &self.observation {
            conclude(&mut **observation.observer.borrow_mut());
        }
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

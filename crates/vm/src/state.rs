//! A Lua state. Nothing mutable is shared between states, and a state never moves in memory.

use std::marker::PhantomPinned;

use crate::api::Host;
use crate::cache::{InheritedNames, Watchpoints};
use crate::call::{Foreign, StepOperands};
use crate::collector::{Collector, Roots};
use crate::debugging::Debugging;
use crate::error::Result;
use crate::heap::{Allocator, Gc, Heap};
use crate::limits::Limits;
use crate::object::Thread;
use crate::observation::{Endings, Observation, Probing, Ticker};
use crate::optimized::Optimized;
use crate::options::Options;
use crate::random::Generators;
use crate::semantics::{Names, SharedMetatables};
use crate::slot::SlotPtr;
use crate::statistics::Counters;
use crate::string::StringTable;
use crate::table::{Searcher, Shapes};
use crate::value::Value;

/// Receives a piece of a warning, and whether more pieces follow.
pub type WarningHandler = Box<dyn FnMut(&[u8], bool) + Send>;

/// Each part belongs to the module that declares its type. The fields that optimized code uses most come first, where offsets are short.
#[repr(C)]
pub struct Vm {
    /// The running thread's `stack_end`, or less where optimized frames must stop.
    pub stack_limit: SlotPtr,
    /// The running thread's `spill_start`.
    pub spill_limit: usize,
    pub current: Gc<Thread>,
    /// How many calls that would use the C stack in PUC Lua are in progress.
    pub nesting: u32,
    /// Whether a message handler is running.
    pub(crate) is_handling_error: bool,
    /// Whether the dialect has one hook for all threads, and one has ever been set.
    pub(crate) passes_hook_on: bool,
    pub heap: Heap,
    pub shapes: Shapes,
    pub optimized: Optimized,

    pub roots: Roots,
    pub names: Names,
    pub(crate) strings: StringTable,
    pub(crate) searcher: Searcher,
    pub(crate) collector: Collector,
    pub watchpoints: Watchpoints,
    pub(crate) shared_metatables: SharedMetatables,
    pub(crate) inherited_names: InheritedNames,
    pub(crate) generators: Generators,
    pub(crate) step: StepOperands,
    /// The thread whose message handler is running and has yet to catch an error, in a dialect that then runs no other.
    pub(crate) in_unguarded_handler: Option<Gc<Thread>>,

    pub foreign: Foreign,
    pub host: Host,
    pub(crate) limits: Limits,
    pub(crate) debugging: Debugging,
    pub options: Options,
    pub counters: Counters,
    pub(crate) observation: Option<Box<Observation>>,
    pub(crate) probing: Option<Probing>,
    pub(crate) endings: Endings,
    pub(crate) ticker: Option<std::rc::Rc<Ticker>>,
    /// The source of the stress modes' choices.
    pub(crate) random: fastrand::Rng,
    /// Native code reaches the state through pointers of its own, so a `&mut Vm` must not be assumed unique.
    aliased: PhantomPinned,
}

impl Vm {
    pub fn new(options: Options, allocator: Allocator) -> Result<Box<Vm>> {
        let mut vm = Box::new(Vm {
            stack_limit: SlotPtr::NULL,
            spill_limit: 0,
            current: Gc::DANGLING,
            nesting: 0,
            is_handling_error: false,
            in_unguarded_handler: None,
            passes_hook_on: false,
            heap: Heap::new(allocator),
            shapes: Shapes::new(),
            optimized: Optimized::default(),
            roots: Roots::UNSET,
            names: Names::UNSET,
            strings: StringTable::new(options.dialect.runtime.interns_long_strings),
            searcher: Searcher::new(options.dialect.runtime.table_rules),
            collector: Collector::default(),
            watchpoints: Watchpoints::default(),
            shared_metatables: SharedMetatables::default(),
            inherited_names: InheritedNames::default(),
            generators: Generators::default(),
            step: StepOperands::NONE,
            foreign: Foreign::default(),
            host: Host::new(!options.sandbox),
            limits: Limits::default(),
            debugging: Debugging::default(),
            random: fastrand::Rng::with_seed(options.seed),
            options,
            counters: Counters::default(),
            observation: None,
            probing: None,
            endings: Endings::default(),
            ticker: None,
            aliased: PhantomPinned,
        });
        vm.populate()?;
        vm.start_limits()?;
        Ok(vm)
    }

    fn populate(&mut self) -> Result<()> {
        if self.options.stress.gc {
            self.heap.start_stress();
        }
        if self.options.stress.gc || self.options.stress.alloc {
            self.heap.longest_run = 1;
        }
        self.renew_budget();
        self.names = Names::new(self)?;
        self.roots.main = self.new_thread()?;
        self.roots.main.barriers = 1;
        self.switch_to(self.roots.main);
        let main_key = self.options.dialect.runtime.main_thread_in_registry;
        self.roots.registry = self.new_table(main_key.map_or(0, |key| key.max(2) as usize), 0)?;
        let globals = self.new_table(0, 0)?;
        self.tables().reserve_entries(globals, 64)?;
        let Some(main_key) = main_key else {
            (self.roots.first_globals, self.roots.main.globals) = (Some(globals), Some(globals));
            return Ok(());
        };
        // Where the first key is not the main thread's, it is kept for the list of free references.
        self.raw_set_integer(self.roots.registry, 1, Value::boolean(false))?;
        self.raw_set_integer(self.roots.registry, 2, globals.into())?;
        self.raw_set_integer(self.roots.registry, main_key, self.roots.main.into())
    }

    pub fn globals(&self) -> Value {
        self.current.globals.map_or_else(|| self.roots.registry.get_integer(2), Value::from)
    }

    /// From now on, makes some allocations fail if the options ask for that.
    pub fn start_allocation_stress(&mut self) {
        self.heap.allocator.failures = self.options.stress.alloc.then(|| self.random.fork());
    }

    /// Only a warning function written in C can fail.
    pub fn warn(&mut self, piece: &[u8], continues: bool) -> Result<()> {
        if let Some(warn) = self.foreign.warn {
            return warn(self, piece, continues);
        }
        if let Some(handler) = &mut self.host.warning_handler {
            handler(piece, continues);
        }
        Ok(())
    }

    /// Closes the main thread's variables and runs every finalizer, as `lua_close` does before it frees memory.
    pub fn shut_down(&mut self) {
        self.report_ending(crate::observation::Ending::Script);
        self.roots.waiting.clear();
        self.switch_to(self.roots.main);
        self.nesting = 0;
        self.close_thread(self.roots.main).ok();
        self.finalize_everything();
    }
}

impl Drop for Vm {
    fn drop(&mut self) {
        self.end_limits();
        (self.observation, self.ticker) = (None, None);
        self.collector.destructible.iter().for_each(Gc::destroy);
        self.collector.external_buffers.clear();
        while let Some(prototype) = self.collector.prototypes.pop() {
            self.destroy_prototype(prototype);
        }
    }
}

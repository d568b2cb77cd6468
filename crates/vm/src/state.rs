//! A Lua state. Nothing mutable is shared between states, and a state never moves in memory.

use std::hash::BuildHasher;
use std::marker::PhantomPinned;

use crate::api::Host;
use crate::cache::Watchpoints;
use crate::call::builtin::CFunction;
use crate::call::{Foreign, Step, StepOperands};
use crate::collector::Collector;
use crate::debugging::Debugging;
use crate::deopt::SAVED_REGISTERS;
use crate::error::Result;
use crate::heap::{Allocator, Gc, Heap};
use crate::limits::Limits;
use crate::object::{Prototype, StringTable, Thread};
use crate::observation::Observation;
use crate::optimized::{Codes, Optimizer, Stubs};
use crate::options::Options;
use crate::semantics::Names;
use crate::slot::SlotPtr;
use crate::statistics::Counters;
use crate::table::{Shapes, Table};
use crate::value::{TYPE_NAMES, Value};

/// Receives a piece of a warning, and whether more pieces follow.
pub type WarningHandler = Box<dyn FnMut(&[u8], bool) + Send>;

/// The fields that optimized code uses most come first, where offsets are short.
#[repr(C)]
pub struct Vm {
    /// The running thread's `stack_end`, or less where optimized frames must stop.
    pub stack_limit: SlotPtr,
    /// The running thread's `spill_start`.
    pub spill_limit: usize,
    pub current: Gc<Thread>,
    /// How many calls that would use the C stack in PUC Lua are in progress.
    pub nesting: u32,
    pub heap: Heap,
    pub shapes: Shapes,
    /// How many times optimized code has given way to the interpreter, the collector or the poll word.
    pub interruptions: u64,
    /// The general registers, then the floating-point ones, as optimized code left them at its last exit.
    pub saved_registers: [u64; SAVED_REGISTERS],
    /// The second half of the result of a helper that optimized code calls.
    pub helper_payload: u64,

    pub main: Gc<Thread>,
    /// The threads that wait for the running one: outermost first, unless the host interleaves its calls.
    pub waiting: Vec<Gc<Thread>>,
    /// Holds the main thread at 1 and the globals at 2.
    pub registry: Gc<Table>,
    /// The metatables of the types whose values have none of their own, by `Tag::basic_type`.
    pub type_metatables: [Option<Gc<Table>>; TYPE_NAMES.len()],
    /// The value of the error in flight.
    pub(crate) error_value: Value,
    /// Keeps a value alive across an emergency collection.
    pub(crate) pinned: Value,
    pub names: Names,
    pub(crate) seed: u32,
    /// How many tags `#` may look at to see whether the holes of a list have been filled.
    pub(crate) hole_search_credit: usize,
    pub(crate) strings: StringTable,
    pub(crate) collector: Collector,
    pub(crate) prototypes: Vec<Gc<Prototype>>,
    /// Where to go after `Throw::Transfer`, or after optimized code has left with something pending.
    pub(crate) pending: Result<Step>,
    pub(crate) step: StepOperands,

    pub(crate) watchpoints: Watchpoints,
    /// Counts the watchpoints fired. A cached lookup is good while this stays the same.
    pub(crate) watch_epoch: u32,
    pub(crate) invalidation_count: u32,
    /// The debug library has made it possible for a captured variable to change though no bytecode assigns to it.
    pub captured_variables_are_volatile: bool,
    pub(crate) optimizer: Option<Box<dyn Optimizer>>,
    pub(crate) stubs: Stubs,
    pub(crate) codes: Codes,
    /// Under deoptimization stress: how many guards pass before one is made to fail.
    pub guards_until_failure: i32,

    /// Calls a C function whose frame is on top. The C API installs it.
    pub call_c_function: Option<fn(&mut Vm, CFunction) -> Result<usize>>,
    pub foreign: Foreign,
    pub warning_handler: Option<WarningHandler>,
    pub(crate) host: Host,
    /// The values that the host's handles keep alive.
    pub roots: Vec<Value>,
    pub(crate) limits: Limits,
    pub(crate) debugging: Debugging,
    pub allows_binary_chunks: bool,
    pub options: Options,
    pub counters: Counters,
    pub(crate) observation: Option<Box<Observation>>,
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
            interruptions: 0,
            heap: Heap::new(allocator),
            shapes: Shapes::new(),
            saved_registers: [0; SAVED_REGISTERS],
            helper_payload: 0,
            main: Gc::DANGLING,
            waiting: Vec::new(),
            registry: Gc::DANGLING,
            type_metatables: Default::default(),
            error_value: Value::NIL,
            pinned: Value::NIL,
            names: Names::UNSET,
            seed: foldhash::fast::RandomState::default().hash_one(0) as u32,
            hole_search_credit: 0,
            strings: StringTable::default(),
            collector: Collector::default(),
            prototypes: Vec::new(),
            pending: Ok(Step::Interpret),
            step: StepOperands::NONE,
            watchpoints: Watchpoints::default(),
            watch_epoch: 0,
            invalidation_count: 0,
            captured_variables_are_volatile: false,
            optimizer: None,
            stubs: Stubs::default(),
            codes: Codes::default(),
            guards_until_failure: 0,
            call_c_function: None,
            foreign: Foreign::default(),
            warning_handler: None,
            host: Host::default(),
            roots: Vec::new(),
            limits: Limits::default(),
            debugging: Debugging::default(),
            allows_binary_chunks: !options.sandbox,
            random: fastrand::Rng::with_seed(options.seed),
            options,
            counters: Counters::default(),
            observation: None,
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
        self.main = self.new_thread()?;
        self.main.barriers = 1;
        self.switch_to(self.main);
        self.registry = self.new_table(2, 0)?;
        let globals = self.new_table(0, 0)?;
        self.reserve_entries(globals, 64)?;
        self.raw_set_integer(self.registry, 1, self.main.into())?;
        self.raw_set_integer(self.registry, 2, globals.into())
    }

    pub fn globals(&self) -> Value {
        self.registry.get_integer(2)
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
        if let Some(handler) = &mut self.warning_handler {
            handler(piece, continues);
        }
        Ok(())
    }

    /// Closes the main thread's variables and runs every finalizer, as `lua_close` does before it frees memory.
    pub fn shut_down(&mut self) {
        self.waiting.clear();
        self.switch_to(self.main);
        self.nesting = 0;
        self.close_thread(self.main).ok();
        self.finalize_everything();
    }
}

impl Drop for Vm {
    fn drop(&mut self) {
        self.end_limits();
        self.observation = None;
        self.collector.destructible.iter().for_each(Gc::destroy);
        while let Some(prototype) = self.prototypes.pop() {
            self.destroy_prototype(prototype);
        }
    }
}

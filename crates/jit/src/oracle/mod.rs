//! The optimizer's only view of the live VM.
//!
//! The builder asks the oracle what the interpreter has seen, and what the heap holds now. It gets back opaque handles
//! (`handles.rs`, `site.rs`), never a pointer that it could follow by itself. Where an answer is good only until the
//! program changes something, the oracle sets the watchpoint and records the dependency as it answers, so the builder
//! cannot use a constant and forget to depend on it. All those records end up in the [`Unit`], from which the code is
//! installed.
//!
//! `policy.rs` says when feedback has been wrong too often to be followed.

#![forbid(unsafe_code)]

mod analyses;
mod c_data;
mod handles;
mod lookups;
mod policy;
mod referents;
mod site;
mod variables;

use std::rc::Rc;

pub use analyses::Analyses;

use foldhash::{HashMap, HashSet};
use gibbous_bytecode::operation::{Pc, Register};
use gibbous_vm::Vm;
use gibbous_vm::cache::Subject;
use gibbous_vm::heap::{Gc, Header};
use gibbous_vm::object::{self};
use gibbous_vm::observation::{self, Event, Refusal};
use gibbous_vm::optimized::InlinedFunction;
use gibbous_vm::string::Str;
use gibbous_vm::table::{self, ShapeId};
pub use handles::{Capture, Constant, Metatable, Name, Prototype, Table, Upvalue};
pub use policy::Bet;
pub use referents::Referent;
pub use site::{Site, Target};

use crate::analysis::Analysis;
use crate::ir::{FieldId, Graph, Origin};

/// A graph, and what it takes for granted.
pub struct Unit {
    pub graph: Graph,
    /// The function being compiled, and then each that is inlined. An [`Origin`] has an index into this.
    pub functions: Vec<InlinedFunction>,
    pub dependencies: Vec<Subject>,
    /// The code is dropped when one of these dies.
    pub objects: Vec<Gc<Header>>,
    pub shapes: Vec<ShapeId>,
    /// The slots that the frame needs, counted from the function's.
    pub slots: usize,
    /// About how much memory all the phases need for it.
    pub working_bytes: usize,
}

/// What one attempt at building the graph has been told.
#[derive(Default)]
struct Attempt {
    functions: Vec<InlinedFunction>,
    /// In the order in which they were met, and again as a set.
    dependencies: Vec<Subject>,
    known_dependencies: HashSet<Subject>,
    referents: referents::Referents,
    /// The constant tables whose present shapes the code expects.
    expected_shapes: Vec<(Gc<table::Table>, ShapeId)>,
    /// The open upvalues that have been looked at, and whether their owners are done with writing to them.
    settled_upvalues: HashMap<Gc<object::Upvalue>, bool>,
}

impl Attempt {
    fn depend(&mut self, subject: Subject) {
        if self.known_dependencies.insert(subject) {
            self.dependencies.push(subject);
        }
    }
}

pub struct Oracle<'a> {
    vm: &'a mut Vm,
    analyses: &'a mut Analyses,
    root: Prototype,
    /// The names of fields, numbered as they are met. The numbers last from one attempt to the next.
    names: HashMap<Gc<Str>, FieldId>,
    attempt: Attempt,
}

impl<'a> Oracle<'a> {
    pub fn new(vm: &'a mut Vm, analyses: &'a mut Analyses, root: Gc<object::Prototype>) -> Oracle<'a> {
        Oracle { vm, analyses, root: Prototype(root), names: HashMap::default(), attempt: Attempt::default() }
    }

    /// The function being compiled.
    pub fn root(&self) -> Prototype {
        self.root
    }

    /// Forgets the answers given so far, because the graph that relied on them has been dropped.
    pub fn start_again(&mut self) {
        self.attempt = Attempt::default();
    }

    /// Whether a later question has made an earlier answer false. Watching a table changes its shape.
    pub fn has_contradicted_itself(&self) -> bool {
        self.attempt.expected_shapes.iter().any(|(table, shape)| table.shape != *shape)
    }

    pub fn finish(self, mut graph: Graph, slots: usize, wants_labels: bool) -> Unit {
        if wants_labels {
            graph.labels = self.labels();
        }
        let Attempt { functions, dependencies, referents, .. } = self.attempt;
        Unit {
            graph,
            functions,
            dependencies,
            objects: referents.objects(),
            shapes: referents.shapes(),
            slots,
            working_bytes: 0,
        }
    }

    /// Makes a function part of the code, and gives its number there and its analysis. Unless it is the outermost one,
    /// it is called by the instruction at `caller`.
    pub fn add_function(&mut self, prototype: Prototype, caller: Option<Origin>) -> (u32, Rc<Analysis>) {
        let caller = caller.map(|caller| (caller.function, caller.pc));
        self.attempt.functions.push(InlinedFunction { prototype: prototype.0, caller });
        self.keep(prototype);
        self.attempt.depend(Subject::Object(prototype.0.object()));
        (self.attempt.functions.len() as u32 - 1, self.analyses.of(prototype.0))
    }

    #[inline]
    pub fn site(&self, origin: Origin) -> Site {
        Site::new(self.attempt.functions[origin.function as usize].prototype.site(origin.pc as usize), origin)
    }

    /// A register of the frame that is running, when the code is to take that frame over.
    pub fn running_value(&self, register: Register) -> Constant {
        Constant((self.vm.current.base + register.0).get())
    }

    /// Where the function being compiled has the count of deferred calls that it may still make.
    pub fn deferred_calls(&self) -> Referent {
        Referent::Address(self.root.0.tiering.deferred_calls.as_ptr() as u64)
    }

    /// Where a probe's counter is.
    pub fn counter(&self, counter: usize) -> Referent {
        Referent::Address(self.vm.address_of_counter(counter) as u64)
    }

    /// Whether the state's memory limit has room for so many bytes.
    pub fn has_room(&mut self, bytes: usize) -> bool {
        self.vm.heap.allocator.has_room(bytes)
    }

    /// Whether the host wants the script stopped.
    #[inline]
    pub fn is_stopping(&self) -> bool {
        self.vm.is_stopping()
    }

    /// Tells whoever is observing the state why a call is not inlined.
    pub fn report_refusal(&self, caller: Prototype, pc: Pc, callee: Prototype, refusal: Refusal) {
        let call = || observation::Position::new(&caller.0, pc.0);
        self.vm.notice(|| Event::NotInlined { call: call(), callee: &callee.0, refusal });
    }
}

//! Builds the IR from bytecode and feedback, in one pass of abstract interpretation that also does most of the
//! optimizing: it folds constants, numbers values, drops guards and loads that are already known, inlines calls,
//! peels loops, and keeps new objects unallocated for as long as they do not escape.
//!
//! An exit makes the interpreter run the current instruction from its start, so an instruction's guards all come
//! before its effects. The builder is the only phase that looks at the live heap.

#![forbid(unsafe_code)]

mod arithmetic;
mod budget;
mod c;
mod calls;
mod carried;
mod closures;
mod compare;
mod element_stores;
mod elements;
mod emit;
mod facts;
mod field_stores;
mod fields;
mod flow;
mod frames;
mod generic_for;
mod host_calls;
mod instructions;
mod intrinsics;
mod join;
mod length;
mod lists;
mod loops;
mod member;
mod metatables;
mod numeric_for;
mod pairing;
mod ranges;
mod rarity;
mod recursion;
mod removed;
mod removed_lists;
mod removed_tables;
mod returns;
mod scalar_intrinsics;
mod state;
mod types;
mod upvalues;

use std::collections::BTreeMap;
use std::rc::Rc;

use foldhash::{HashMap, HashSet};
use gibbous_vm::Vm;
use gibbous_vm::cache::{SitePtr, Subject};
use gibbous_vm::frame::LARGEST_FRAME;
use gibbous_vm::heap::{Gc, Header};
use gibbous_vm::object::{Prototype, Upvalue};
use gibbous_vm::optimized::{Declined, InlinedFunction};
use gibbous_vm::table::{ShapeId, Table};

use self::join::Join;
use self::recursion::{Assumption, Recursion};
use self::state::State;
use crate::analysis::{Analyses, Analysis, Position};
use crate::ir::{AliasSet, BlockId, Class, Graph, InlineFrame, Lua, Op, Operands, ValueId};
use crate::settings::Settings;

/// Why building cannot go on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    /// The path being built has ended. Others may go on.
    PathEnded,
    /// Something assumed earlier has just changed.
    StartAgain,
    GiveUp(Declined),
}

type Built<T = ()> = Result<T, Stop>;

/// A graph, and what it takes for granted.
#[derive(Default)]
pub struct Unit {
    pub graph: Graph,
    pub functions: Vec<InlinedFunction>,
    pub dependencies: HashSet<Subject>,
    pub objects: HashSet<Gc<Header>>,
    pub shapes: HashSet<ShapeId>,
    /// The slots that the frame needs, counted from the function's.
    pub slots: usize,
}

/// Where an inlined function's results go.
struct Continuation {
    slot: usize,
    wanted: Option<usize>,
    join: Join,
    /// How many inline frames its caller has.
    frames: usize,
}

/// A function being built, inlined or not.
struct Function {
    prototype: Gc<Prototype>,
    analysis: Rc<Analysis>,
    /// Its index in the unit's functions.
    number: u32,
    /// The slot of register 0.
    base: usize,
    /// As it was when called. Unloaded for the outermost function.
    closure: Lua,
    /// How many extra arguments lie below its slot, if that is known.
    varargs: Option<usize>,
    /// The index of its continuation. With none, it really returns.
    continuation: Option<usize>,
    /// The paths that wait at positions not yet reached, and at the heads of the loops being built.
    pending: BTreeMap<Position, Join>,
    pc: usize,
    /// How often it runs for each run of the outermost function.
    frequency: f32,
}

pub struct Builder<'a> {
    vm: &'a mut Vm,
    settings: &'a Settings,
    root: Gc<Prototype>,
    unit: Unit,
    /// The block being filled, and what is known at its end. Meaningless after a path has ended.
    block: BlockId,
    state: State,
    spare_states: Vec<State>,
    /// Innermost last.
    functions: Vec<Function>,
    frames: Vec<InlineFrame>,
    continuations: Vec<Continuation>,
    /// The function that has taken over the outermost frame.
    tail_called: Lua,
    constants: HashMap<(u64, Class), ValueId>,
    /// The latest instruction for each pure computation or check.
    numbered: HashMap<(Op, Operands), ValueId>,
    analyses: &'a mut Analyses,
    loop_hints: HashMap<(Gc<Prototype>, Position), loops::LoopHints>,
    /// The prototypes of the closures that this code makes.
    made_closures: HashMap<ValueId, Gc<Prototype>>,
    ranges: HashMap<ValueId, ranges::Range>,
    sweep: Option<ranges::Sweep>,
    recursion: Recursion,
    /// What the code built since the head of the innermost loop may change.
    effects: AliasSet,
    /// How many instructions of bytecode have been built, not counting attempts that were dropped.
    size: usize,
    /// How many of the graph's values belong to attempts that were dropped.
    dropped_values: usize,
    loops_built: usize,
    budget: budget::Budget,
    /// Whether any of the code built so far makes a real call that may be to Lua, and whether any may allocate.
    calls_lua: bool,
    may_allocate: bool,
    /// The instruction whose speculation the guards being built check, if it is not the current one.
    blamed: Option<SitePtr>,
    /// The constant tables whose present shapes the code expects. Watching a table changes its shape.
    expected_shapes: Vec<(Gc<Table>, ShapeId)>,
    /// The open upvalues that have been looked at, and whether their owners are done with writing to them.
    settled_upvalues: HashMap<Gc<Upvalue>, bool>,
}

/// Builds the graph of a function, entered at its start or as the running frame takes the jump `back_edge`.
pub fn build(
    vm: &mut Vm,
    settings: &Settings,
    analyses: &mut Analyses,
    prototype: Gc<Prototype>,
    back_edge: Option<SitePtr>,
) -> Result<Unit, Declined> {
    let mut assumption = if back_edge.is_none() && settings.recursion { Assumption::NoneYet } else { Assumption::None };
    loop {
        let mut builder = Builder {
            vm,
            settings,
            root: prototype,
            unit: Unit::default(),
            block: BlockId(0),
            state: State::default(),
            spare_states: Vec::new(),
            functions: Vec::new(),
            frames: Vec::new(),
            continuations: Vec::new(),
            tail_called: Lua::UNLOADED,
            constants: HashMap::default(),
            numbered: HashMap::default(),
            analyses,
            loop_hints: HashMap::default(),
            made_closures: HashMap::default(),
            ranges: HashMap::default(),
            sweep: None,
            recursion: Recursion::new(assumption),
            effects: AliasSet::NONE,
            size: 0,
            dropped_values: 0,
            loops_built: 0,
            budget: budget::Budget::default(),
            calls_lua: false,
            may_allocate: false,
            blamed: None,
            expected_shapes: Vec::new(),
            settled_upvalues: HashMap::default(),
        };
        match builder.build_root(back_edge) {
            _ if builder.expected_shapes.iter().any(|(table, shape)| table.shape != *shape) => {}
            Ok(()) | Err(Stop::PathEnded) => match builder.better_assumption() {
                Some(better) => assumption = better,
                None if builder.unit.slots <= LARGEST_FRAME => return Ok(builder.unit),
                None => return Err(Declined::ForGood),
            },
            Err(Stop::StartAgain) => {}
            Err(Stop::GiveUp(declined)) => return Err(declined),
        }
    }
}

impl Builder<'_> {
    fn function(&self) -> &Function {
        self.functions.last().expect("a function is being built")
    }

    fn function_mut(&mut self) -> &mut Function {
        self.functions.last_mut().expect("a function is being built")
    }

    fn site(&self) -> SitePtr {
        self.function().prototype.site(self.function().pc)
    }

    fn depend(&mut self, subject: Subject) {
        self.unit.dependencies.insert(subject);
    }

    /// How many times this function's code has been dropped after a guard of the current instruction failed.
    fn failures(&self) -> usize {
        self.root.tiering.failures_at(self.site())
    }

    /// Ends the path at an instruction that has no feedback, unless that has been tried too often.
    fn leave_if_unreached(&mut self) -> Built {
        let is_worth_trying = self.failures() < 2 && self.root.tiering.setbacks < 64;
        if is_worth_trying { Err(self.leave(gibbous_vm::deopt::Reason::Unreached)) } else { Ok(()) }
    }

    /// Whether the current instruction has let down so many compilations that it must not speculate at all.
    fn is_hopeless(&self) -> bool {
        self.failures() >= 4
    }
}

/// Lets other paths go on after this one has ended.
fn survive<T>(result: Built<T>) -> Built<Option<T>> {
    match result {
        Err(Stop::PathEnded) => Ok(None),
        result => result.map(Some),
    }
}

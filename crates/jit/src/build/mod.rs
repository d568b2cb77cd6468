//! Builds the IR from a function's operations and their feedback, in one pass of abstract interpretation.
//!
//! The builder walks the code as the interpreter would, but with a *state* that says, for each slot of the frame, which
//! IR values hold its tag and its payload (`core/state.rs`). Most instructions only change that state. For
//!
//! ```lua
//! local function norm(p) return p.x * p.x end
//! ```
//!
//! where `p` has always been a table of one shape, with a float in `x`:
//!
//! 1. The entry guards the tag of `p`. From then on its slot has the constant tag `Table`, and nothing checks it again.
//! 2. The first `p.x` guards the shape and the field's tag, and loads the payload. The state notes both as *facts*
//!    about the heap (`core/facts.rs`).
//! 3. The second `p.x` finds the fact, and appends nothing.
//! 4. `*` sees two constant `Float` tags, and appends one `FloatMultiply`.
//!
//! So folding, value numbering and load elimination happen as instructions are appended. Inlining and scalar
//! replacement are here too, and not passes, because each decision shows the next one what it needs: a closure that
//! stays virtual has a known function, which can be inlined, which shows that its argument does not escape.
//!
//! Three rules hold throughout.
//!
//! - An exit makes the interpreter run the current instruction from its start, so **all of an instruction's guards come
//!   before its first effect**.
//! - A path may end at any guard, if that is sure to fail. Functions that build therefore return [`Built`], and `?`
//!   unwinds to the nearest place where another path is waiting.
//! - All that the builder knows of the VM comes from the [`Oracle`].
//!
//! | Folder | Subject |
//! |---|---|
//! | `core/` | The state, appending and folding, paths and joins, and the instructions on plain values |
//! | `tables/` | Fields, elements, lengths and metatables |
//! | `calls/` | Real calls, inlining, returns, recursion, and library functions that become IR |
//! | `escape/` | Scalar replacement of tables, closures and upvalues |
//! | `loops/` | Peeling, the search for what a loop keeps, `for` loops, and entry in the middle |
//! | `c/` | The FFI |

#![forbid(unsafe_code)]

mod c;
mod calls;
mod core;
mod escape;
mod loops;
mod tables;

use std::collections::BTreeMap;
use std::rc::Rc;

use foldhash::HashMap;
use gibbous_bytecode::operation::{Operation, Pc};
use gibbous_vm::deopt::Reason;
use gibbous_vm::frame::LARGEST_FRAME;
use gibbous_vm::optimized::Declined;

use self::calls::recursion::{Assumption, Recursion};
use self::core::budget::Budget;
use self::core::join::Join;
use self::core::state::State;
use crate::analysis::{Analysis, Position};
use crate::ir::{AliasSet, BlockId, Class, Condition, Graph, InlineFrame, Lua, Op, Operands, Origin, ValueId};
pub use crate::oracle::Unit;
use crate::oracle::{Bet, Oracle, Prototype, Site};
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

pub type Built<T = ()> = Result<T, Stop>;

/// Where an inlined function's results go.
struct Continuation {
    slot: usize,
    wanted: Option<usize>,
    join: Join,
    /// How many inline frames its caller has.
    frames: usize,
    /// Whether the caller's next instruction tests the result.
    is_tested: bool,
}

/// A function being built, inlined or not.
struct Function {
    prototype: Prototype,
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
    pc: Pc,
    /// How often it runs for each run of the outermost function.
    frequency: f32,
}

pub struct Builder<'a> {
    oracle: Oracle<'a>,
    settings: &'a Settings,
    root: Prototype,
    graph: Graph,
    /// The slots that the frame needs, counted from the function's.
    slots: usize,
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
    /// For each condition, the latest block that is entered only where it holds.
    branched: HashMap<(Condition, [ValueId; 2]), BlockId>,
    /// The constant for each of the oracle's objects, by its number.
    objects: Vec<Option<ValueId>>,
    loop_hints: HashMap<(Prototype, Position), loops::LoopHints>,
    /// The indices of the numeric loops that count up, and whose first iteration has been built apart.
    later_indices: Vec<ValueId>,
    /// The prototypes of the closures that this code makes.
    made_closures: HashMap<ValueId, Prototype>,

    recursion: Recursion,
    /// What the code built since the head of the innermost loop may change.
    writes: AliasSet,
    /// How many instructions of bytecode have been built, not counting attempts that were dropped.
    size: usize,
    /// How many of the graph's values belong to attempts that were dropped.
    dropped_values: usize,
    loops_built: usize,
    budget: Budget,
    /// Whether any of the code built so far makes a real call that may be to Lua, and whether any may allocate.
    calls_lua: bool,
    may_allocate: bool,
    /// The instruction whose speculation the guards being built check, if it is not the current one.
    blamed: Option<Origin>,
    /// The latest call, if its inlining is put off.
    deferred_call: Option<Origin>,
}

/// Builds the graph of a function, entered at its start or as the running frame takes the jump `back_edge`.
pub fn build<'a>(mut oracle: Oracle<'a>, settings: &'a Settings, back_edge: Option<Pc>) -> Result<Unit, Declined> {
    let mut assumption = if back_edge.is_none() && settings.recursion { Assumption::NoneYet } else { Assumption::None };
    loop {
        let mut builder = Builder::new(oracle, settings, assumption);
        match builder.build_root(back_edge) {
            _ if builder.oracle.has_contradicted_itself() => {}
            Ok(()) | Err(Stop::PathEnded) => match builder.better_assumption() {
                Some(better) => assumption = better,
                None if builder.slots > LARGEST_FRAME => return Err(Declined::ForGood),
                None => {
                    let unit = builder.oracle.finish(builder.graph, builder.slots, settings.labels);
                    return Ok(Unit { working_bytes: builder.budget.granted, ..unit });
                }
            },
            Err(Stop::StartAgain) => {}
            Err(Stop::GiveUp(declined)) => return Err(declined),
        }
        oracle = builder.oracle;
        oracle.start_again();
    }
}

impl<'a> Builder<'a> {
    fn new(oracle: Oracle<'a>, settings: &'a Settings, assumption: Assumption) -> Builder<'a> {
        Builder {
            root: oracle.root(),
            oracle,
            settings,
            graph: Graph::default(),
            slots: 0,
            block: BlockId(0),
            state: State::default(),
            spare_states: Vec::new(),
            functions: Vec::new(),
            frames: Vec::new(),
            continuations: Vec::new(),
            tail_called: Lua::UNLOADED,
            constants: HashMap::default(),
            numbered: HashMap::default(),
            branched: HashMap::default(),
            objects: Vec::new(),
            loop_hints: HashMap::default(),
            later_indices: Vec::new(),
            made_closures: HashMap::default(),
            recursion: Recursion::new(assumption),
            writes: AliasSet::NONE,
            size: 0,
            dropped_values: 0,
            loops_built: 0,
            budget: Budget::default(),
            calls_lua: false,
            may_allocate: false,
            blamed: None,
            deferred_call: None,
        }
    }

    fn function(&self) -> &Function {
        self.functions.last().expect("a function is being built")
    }

    fn function_mut(&mut self) -> &mut Function {
        self.functions.last_mut().expect("a function is being built")
    }

    fn pc(&self) -> Pc {
        self.function().pc
    }

    /// What the current instruction does.
    fn operation(&self) -> Operation {
        self.function().prototype.operation(self.pc())
    }

    /// The site of one of the current function's instructions.
    fn site_at(&self, pc: Pc) -> Site {
        self.oracle.site(Origin { function: self.function().number, pc: pc.0 as u32 })
    }

    fn site(&self) -> Site {
        self.site_at(self.pc())
    }

    /// Whether the current instruction may still make this bet.
    fn bets_on(&self, bet: Bet) -> bool {
        self.oracle.allows(bet, self.site())
    }

    /// Whether the current instruction has let down so many compilations that it must not speculate at all.
    fn is_hopeless(&self) -> bool {
        !self.bets_on(Bet::Anything)
    }

    /// Ends the path at an instruction that has no feedback, unless that has been tried too often.
    fn leave_if_unreached(&mut self) -> Built {
        if self.bets_on(Bet::NeverRuns) { Err(self.leave(Reason::Unreached)) } else { Ok(()) }
    }
}

/// Lets other paths go on after this one has ended.
fn survive<T>(result: Built<T>) -> Built<Option<T>> {
    match result {
        Err(Stop::PathEnded) => Ok(None),
        result => result.map(Some),
    }
}

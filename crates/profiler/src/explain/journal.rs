//! Keeping the books while the program runs.
//!
//! A setback is a failed guess or a broken assumption. It is charged, as measured, for the next compilation of each
//! function that it has cost its code, and for the time that the function is then interpreted. Where several strike one
//! function the latest pays, which over time shares the cost by how often each strikes.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::hash::BuildHasher;
use std::time::Duration;

use foldhash::{HashMap, HashSet};
use gibbous_sys::timer::cpu_time;
use gibbous_vm::cache::Subject;
use gibbous_vm::deopt::Reason;
use gibbous_vm::heap::Kind;
use gibbous_vm::object::Prototype;
use gibbous_vm::observation::{Event, Place, Refusal, Tier};
use gibbous_vm::table::Shapes;
use gibbous_vm::value::TagSet;

use super::feedback::{Feedback, is_megamorphic};
use crate::functions::{FunctionId, Functions, Spot};
use crate::source::printable;

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Cause {
    Exit(Reason),
    FieldChanged(String),
    MetatableChanged,
    UpvalueAssigned,
    /// A second closure has a variable of its own, with this name.
    ClosuresDiffer(String),
    DebugLibrary,
    /// If it was a closure, of this function.
    ObjectDied(Option<FunctionId>),
}

pub struct Setback {
    pub spot: Spot,
    pub cause: Cause,
    /// Exits, or pieces of code thrown away.
    pub count: u64,
    pub recompilations: u32,
    pub time: Duration,
}

#[derive(Default)]
pub struct History {
    /// How often its code had been dropped when it was last compiled.
    recompilations_before: u32,
    /// The index of the latest setback.
    blamed: Option<usize>,
    /// Interpreted time for which no setback is charged.
    pub interpreted: Duration,
    pub is_abandoned: bool,
    pub parameters: Vec<TagSet>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Category {
    Optimized,
    Interpreter,
    Native,
    Collector,
    Compiler,
}

#[derive(Default)]
pub struct Journal {
    pub(super) has_jit: bool,
    compilation_start: Duration,
    pub(super) categories: BTreeMap<Category, u64>,
    /// A hash of each chunk, and the size of those that were new when they were loaded, and of those that were not.
    chunks: HashSet<u64>,
    pub(super) loaded_bytes: [usize; 2],
    /// The time under a hook that optimized code cannot serve.
    pub(super) hooked: Duration,
    /// The time sampled in each instruction itself.
    pub(super) times: HashMap<Spot, Duration>,
    /// That of the builtins that it has called. Each of these instructions is among those too.
    pub(super) builtin_times: HashMap<Spot, Duration>,
    pub(super) histories: HashMap<FunctionId, History>,
    pub(super) setbacks: Vec<Setback>,
    setback_numbers: HashMap<(Spot, Cause), usize>,
    /// The functions whose code has been invalidated from a place that is not known yet.
    unlocated: Vec<(FunctionId, Cause)>,
    pub(super) calls: HashMap<Spot, Box<Cell<u64>>>,
    pub(super) refusals: HashMap<Spot, (FunctionId, Refusal)>,
    pub(super) feedback: HashMap<Spot, Feedback>,
}

fn cause_of(subject: Subject) -> Cause {
    match subject {
        Subject::Field(_, key) => Cause::FieldChanged(printable(key.bytes())),
        Subject::Object(object) if object.kind == Kind::Table => Cause::MetatableChanged,
        Subject::Object(object) if object.kind == Kind::Upvalue => Cause::UpvalueAssigned,
        Subject::SharedUpvalue(prototype, index) => {
            Cause::ClosuresDiffer(prototype.bytecode.upvalue_name(index.into()).map_or("?".into(), printable))
        }
        _ => Cause::DebugLibrary,
    }
}

impl Journal {
    pub fn new(has_jit: bool) -> Journal {
        Journal { has_jit, ..Journal::default() }
    }

    pub fn call_counter(&mut self, spot: Spot) -> &Cell<u64> {
        self.calls.entry(spot).or_default()
    }

    pub fn sampled(&mut self, functions: &mut Functions, stack: &[Place], milliseconds: u32) {
        let time = Duration::from_millis(milliseconds.into());
        let places = &stack[stack.iter().take_while(|place| matches!(place, Place::Machine(_))).count()..];
        if let [Place::Builtin(_), Place::Lua(position, _), ..] = places {
            let spot = functions.locate(position);
            *self.builtin_times.entry(spot).or_default() += time;
            self.times.entry(spot).or_default();
        }
        let category = match places.first() {
            Some(Place::Lua(position, tier)) => {
                let spot = functions.locate(position);
                *self.times.entry(spot).or_default() += time;
                if *tier == Tier::Interpreted {
                    let history = self.histories.entry(spot.function).or_default();
                    *history.blamed.map_or(&mut history.interpreted, |index| &mut self.setbacks[index].time) += time;
                }
                if *tier == Tier::Interpreted { Category::Interpreter } else { Category::Optimized }
            }
            Some(Place::Collector) => Category::Collector,
            Some(Place::Compiler) => Category::Compiler,
            _ => Category::Native,
        };
        *self.categories.entry(category).or_default() += u64::from(milliseconds);
    }

    pub fn noticed(&mut self, functions: &mut Functions, event: Event) {
        match event {
            Event::Loaded(chunk) => {
                let size = chunk.bytecode.size_with_children();
                let strings = Vec::from_iter(chunk.bytecode.constants.iter().map(|constant| constant.as_string()));
                let is_new = self.chunks.insert(self.chunks.hasher().hash_one((size, &chunk.bytecode.code, strings)));
                self.loaded_bytes[usize::from(!is_new)] += size;
            }
            Event::Present(_) => {}
            Event::Hooked(milliseconds) => self.hooked += Duration::from_millis(milliseconds.into()),
            Event::Compiling => self.compilation_start = cpu_time(),
            Event::Compiled(prototype) => {
                let history = self.histories.entry(functions.id(&prototype.bytecode)).or_default();
                let earlier = std::mem::replace(&mut history.recompilations_before, prototype.tiering.recompilations);
                if let Some(index) = history.blamed.take()
                    && earlier != prototype.tiering.recompilations
                {
                    self.setbacks[index].recompilations += 1;
                    self.setbacks[index].time += cpu_time() - self.compilation_start;
                }
            }
            Event::NotInlined { call, callee, refusal } => {
                self.refusals.insert(functions.locate(&call), (functions.id(&callee.bytecode), refusal));
            }
            Event::Exited { root, position, reason } => {
                let spot = functions.locate(&position);
                self.blame(spot, Cause::Exit(reason), &[functions.id(&root.bytecode), spot.function]);
            }
            Event::Invalidated { root, subject } => {
                self.unlocated.push((functions.id(&root.bytecode), cause_of(subject)));
            }
            // A function that dies with its objects is never compiled again, and has lost nothing.
            Event::Outlived { root, closure } => {
                let function = functions.id(&root.bytecode);
                let closure = closure.map(|closure| functions.id(&closure.bytecode));
                self.blame(Spot { function, pc: 0 }, Cause::ObjectDied(closure), &[function]);
            }
            Event::Located(stack) => {
                let lua = |place: &Place| {
                    if let Place::Lua(position, _) = place { Some(functions.locate(position)) } else { None }
                };
                let spot = stack.iter().find_map(lua);
                for (function, cause) in std::mem::take(&mut self.unlocated) {
                    self.blame(spot.unwrap_or(Spot { function, pc: 0 }), cause, &[function]);
                }
            }
            Event::Reviewed { prototype, shapes } => self.review(functions, prototype, shapes),
        }
    }

    fn blame(&mut self, spot: Spot, cause: Cause, victims: &[FunctionId]) {
        let index = *self.setback_numbers.entry((spot, cause)).or_insert_with_key(|(_, cause)| {
            self.setbacks.push(Setback {
                spot,
                cause: cause.clone(),
                count: 0,
                recompilations: 0,
                time: Duration::ZERO,
            });
            self.setbacks.len() - 1
        });
        self.setbacks[index].count += 1;
        victims.iter().for_each(|&victim| self.histories.entry(victim).or_default().blamed = Some(index));
    }

    fn review(&mut self, functions: &mut Functions, prototype: &Prototype, shapes: Option<&Shapes>) {
        if functions.known_id(&prototype.bytecode).is_none() && !prototype.sites.iter().any(is_megamorphic) {
            return;
        }
        let function = functions.id(&prototype.bytecode);
        let history = self.histories.entry(function).or_default();
        (history.is_abandoned, history.parameters) =
            (prototype.tiering.is_abandoned(), prototype.parameter_tags.to_vec());
        for (pc, site) in (0..).zip(&prototype.sites[..]) {
            let is_mixed = |tags: TagSet| tags.0.count_ones() > 1;
            let [first, second] = site.operand_tags();
            if is_megamorphic(site) || is_mixed(first) || !second.is_empty() {
                self.feedback.insert(Spot { function, pc }, Feedback::of(site, shapes));
            }
        }
    }
}

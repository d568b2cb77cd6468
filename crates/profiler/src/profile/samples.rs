//! Recording samples by number and address, and naming their frames at the end.

use foldhash::HashMap;
use gibbous_vm::control::{PCALL, WRAPPED, XPCALL};
use gibbous_vm::observation::{Place, Sample, Tier};

use super::{Frame, Kind, Line, Measure, Profile, Stack};
use crate::functions::{FunctionId, Functions};
use crate::library_names::LibraryNames;
use crate::source::file_of;
use crate::symbols::{Libraries, Symbol};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Level {
    Lua(FunctionId),
    /// The line from which the level above, which is C code, was called.
    Line(FunctionId, u32),
    /// Its address and its name.
    Builtin(usize, &'static str),
    CFunction(usize),
    /// A program counter in a shared library.
    Foreign(usize),
    Runtime(&'static str),
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Recorded {
    /// Outermost first.
    levels: Vec<Level>,
    line: Option<(FunctionId, u32)>,
    tier: Option<Tier>,
}

pub struct Samples {
    measure: Measure,
    /// Each stack that has been seen, and its number.
    stacks: HashMap<Recorded, u32>,
    /// For each, its amount and how much of that is live.
    amounts: Vec<(u64, u64)>,
    timeline: Vec<(u32, u32)>,
    libraries: Libraries,
}

impl Samples {
    pub fn new(measure: Measure) -> Samples {
        let (stacks, amounts, timeline, libraries) = Default::default();
        Samples { measure, stacks, amounts, timeline, libraries }
    }

    /// Gives the number of the stack.
    pub fn add(&mut self, functions: &mut Functions, stack: &[Place], amount: u64) -> u32 {
        let mut recorded = Recorded { levels: Vec::with_capacity(stack.len()), line: None, tier: None };
        for place in stack {
            let levels = &mut recorded.levels;
            let level = match *place {
                Place::Lua(ref position, tier) => {
                    let spot = functions.locate(position);
                    let line = || functions.line(spot);
                    let is_of_memory = self.measure == Measure::Memory;
                    recorded.tier = recorded.tier.or((levels.is_empty() && !is_of_memory).then_some(tier));
                    let has_allocated = is_of_memory && recorded.line.is_none();
                    recorded.line = recorded.line.or_else(|| Some((spot.function, line())));
                    if has_allocated || matches!(levels.last(), Some(Level::CFunction(_) | Level::Foreign(_))) {
                        levels.push(Level::Line(spot.function, line()));
                    }
                    Level::Lua(spot.function)
                }
                // Inlining leaves no trace of these, and a function should not be drawn in two places for that.
                Place::Builtin(builtin)
                    if !levels.is_empty() && [&PCALL, &XPCALL].iter().any(|own| std::ptr::eq(*own, builtin)) =>
                {
                    continue;
                }
                // The frame from which the command runs scripts.
                Place::Builtin(builtin) if builtin.name == "host" => continue,
                Place::Builtin(builtin) if std::ptr::eq(builtin, &WRAPPED) => Level::Builtin(0, "coroutine.wrap"),
                Place::Builtin(builtin) => Level::Builtin(std::ptr::from_ref(builtin) as usize, builtin.name),
                Place::CFunction(address) => {
                    self.libraries.retain(address);
                    Level::CFunction(address)
                }
                Place::Machine(address) if self.libraries.retain(address) => Level::Foreign(address),
                Place::Machine(_) => continue,
                Place::Collector => Level::Runtime("collector"),
                Place::Compiler => Level::Runtime("compiler"),
                Place::Elided => Level::Runtime("outer frames"),
            };
            levels.push(level);
        }
        if recorded.levels.is_empty() {
            recorded.levels.push(Level::Runtime("loading and closing"));
        }
        recorded.levels.reverse();
        let count = self.stacks.len() as u32;
        let number = *self.stacks.entry(recorded).or_insert(count);
        self.amounts.resize(self.stacks.len(), (0, 0));
        self.amounts[number as usize].0 += amount;
        self.timeline.extend((self.measure == Measure::Time).then_some((number, amount as u32)));
        number
    }

    pub fn set_live(&mut self, live: &[Sample]) {
        self.amounts.iter_mut().for_each(|amounts| amounts.1 = 0);
        live.iter().for_each(|sample| self.amounts[sample.origin as usize].1 += sample.bytes);
    }

    pub fn resolve<'a>(&'a mut self, functions: &'a Functions, library_names: &LibraryNames) -> Profile<'a> {
        let mut namer = Namer { functions, library_names, libraries: &mut self.libraries };
        let (mut frames, mut by_frame, mut by_level) = (Vec::<Frame>::new(), HashMap::default(), HashMap::default());
        let mut recorded: Vec<_> = self.stacks.iter().collect();
        recorded.sort_by_key(|&(_, number)| number);
        let mut stacks = Vec::new();
        for ((recorded, _), &(amount, live)) in recorded.into_iter().zip(&self.amounts) {
            let Recorded { mut levels, line, tier } = recorded.clone();
            if let [.., Level::CFunction(function), Level::Foreign(address)] = levels[..]
                && namer.is_part_of(address, function)
            {
                levels.pop();
            }
            let index_of = |level| {
                *by_level.entry(level).or_insert_with(|| {
                    *by_frame.entry(namer.frame(level)).or_insert_with_key(|frame| {
                        frames.push(frame.clone());
                        frames.len() - 1
                    })
                })
            };
            let line =
                line.map(|(function, number)| Line { place: functions.place(function, number), function, number });
            stacks.push(Stack { frames: levels.into_iter().map(index_of).collect(), line, tier, amount, live });
        }
        Profile { measure: self.measure, functions, frames, stacks, timeline: &self.timeline }
    }
}

struct Namer<'a> {
    functions: &'a Functions,
    library_names: &'a LibraryNames,
    libraries: &'a mut Libraries,
}

impl Namer<'_> {
    /// Whether a program counter is in a C function, or in a nameless helper from the same library.
    fn is_part_of(&mut self, address: usize, function: usize) -> bool {
        self.libraries.resolve(address).zip(self.libraries.resolve(function)).is_some_and(|(inner, outer)| {
            inner.library == outer.library && (inner.offset == outer.offset || inner.name.is_none())
        })
    }

    fn frame(&mut self, level: Level) -> Frame {
        let (functions, mut definition) = (self.functions, None);
        let (kind, label) = match level {
            Level::Lua(function) => {
                definition = Some((file_of(&functions[function]), functions[function].line_defined));
                (Kind::Lua, functions.label(function))
            }
            Level::Line(function, line) => (Kind::Line, format!("at line {line} ({})", file_of(&functions[function]))),
            Level::Builtin(address, name) => {
                (Kind::Builtin, format!("{} [builtin]", self.library_names.get(address, name).unwrap_or(name)))
            }
            Level::CFunction(address) | Level::Foreign(address) => {
                let exported = self.library_names.get(address, "").filter(|_| level == Level::CFunction(address));
                let name = match (self.libraries.resolve(address), exported) {
                    (Some(Symbol { name: Some(name), .. }), _) => name,
                    (_, Some(exported)) => exported.into(),
                    (Some(symbol), _) if level == Level::Foreign(address) => symbol.library,
                    (Some(symbol), _) => format!("{}+{:#x}", symbol.library, symbol.offset),
                    (None, None) => format!("{address:#x}"),
                };
                (Kind::C, format!("{name} [C]"))
            }
            Level::Runtime(name) => (Kind::Runtime, format!("[{name}]")),
        };
        let address = if let Level::CFunction(address) = level { Some(address) } else { None };
        Frame { label, kind, definition, address }
    }
}

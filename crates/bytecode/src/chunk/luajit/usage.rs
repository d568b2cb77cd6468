//! Which registers are in use at each step.
//!
//! LuaJIT may make a table or a closure straight in a variable's slot. Here that destroys the registers above, so it
//! matters whether any of them is in use: by a value that will be read, by an upvalue that is open, by a loop, or by a
//! variable that the debug information names.

use super::format::Function;
use super::steps::{Input, Kind, Step};
use crate::chunk::verifier::effects::Registers;
use crate::{MAX_SHORT_STRING_LENGTH, OpCode};

/// Each round carries what is known across one more jump back, and a compiler nests fewer loops than this.
const MOST_ROUNDS: usize = 256;

pub struct Usage {
    /// Before each step, the registers whose values may be read.
    live: Vec<Registers>,
    /// Before each step, the registers that closures may have captured.
    open: Vec<Registers>,
    /// At each step, how many registers belong to named variables and to loops.
    floors: Vec<u16>,
}

fn captures(function: &Function, step: &Step) -> Registers {
    let Kind::Closure(child) = step.kind else { return Registers::default() };
    let upvalues = function.children[child].upvalues.iter().filter(|upvalue| upvalue.in_stack);
    upvalues.fold(Registers::default(), |all, upvalue| all | Registers::one(upvalue.index.into()))
}

fn successors(step: &Step, pc: usize) -> impl Iterator<Item = usize> {
    let (goes_on, other) = step.successors(pc);
    goes_on.then_some(pc + 1).into_iter().chain(other)
}

impl Usage {
    pub fn find(function: &Function, mut floors: Vec<u16>, may_go_on: &mut dyn FnMut() -> Option<()>) -> Option<Usage> {
        let mut changes = vec![0isize; floors.len() + 1];
        for local in &function.locals {
            changes[local.start_pc as usize] += 1;
            changes[local.end_pc as usize] -= 1;
        }
        let mut in_scope = 0;
        for (floor, change) in floors.iter_mut().zip(changes) {
            in_scope += change;
            *floor = u16::try_from(in_scope).ok()?.max(*floor);
        }
        // A step that has been joined with another may be the last, and goes on to one more.
        let none = vec![Registers::default(); floors.len() + 1];
        let mut usage = Usage { live: none.clone(), open: none, floors };
        let jumps_back = |(pc, step): (usize, &Step)| step.successors(pc).1.is_some_and(|target| target <= pc);
        let has_loops = function.steps.iter().enumerate().any(jumps_back);
        let has_captures = function.children.iter().flat_map(|child| &child.upvalues).any(|upvalue| upvalue.in_stack);
        for _ in 0..MOST_ROUNDS {
            may_go_on()?;
            let has_changed = usage.spread_live(function) | (has_captures && usage.spread_open(function));
            if !has_changed || !has_loops {
                return Some(usage);
            }
        }
        None
    }

    #[inline(always)]
    fn live_after(&self, step: &Step, pc: usize) -> Registers {
        let (goes_on, other) = step.successors(pc);
        let next = if goes_on { self.live[pc + 1] } else { Registers::default() };
        other.map_or(next, |other| next | self.live[other])
    }

    /// Tells whether anything has changed.
    fn spread_live(&mut self, function: &Function) -> bool {
        let mut has_changed = false;
        for (pc, step) in function.steps.iter().enumerate().rev() {
            // A local function captures itself, once it is there. A test writes only if it takes its jump.
            let kept = (self.live_after(step, pc) | captures(function, step)) & !step.writes();
            let skipped = if let Kind::Test(_) = step.kind { self.live[pc + 2] } else { Registers::default() };
            let live = step.reads() | kept | skipped;
            has_changed |= std::mem::replace(&mut self.live[pc], live) != live;
        }
        has_changed
    }

    fn spread_open(&mut self, function: &Function) -> bool {
        let mut has_changed = false;
        for (pc, step) in function.steps.iter().enumerate() {
            let closed = match (step.kind, step.slot) {
                (Kind::Close(_), Some(level)) => Registers::above(level.into()),
                _ => Registers::default(),
            };
            let after = self.open[pc] & !closed | captures(function, step);
            for next in successors(step, pc) {
                let open = self.open[next] | after;
                has_changed |= std::mem::replace(&mut self.open[next], open) != open;
            }
        }
        has_changed
    }

    /// The first register from which on all are free to be overwritten while the step at `pc` is done.
    pub fn first_free(&self, step: &Step, pc: usize) -> usize {
        let used = self.live[pc] | self.live_after(step, pc) | self.open[pc];
        used.end().max(self.floors[pc].into()).max(step.slot.map_or(0, |slot| usize::from(slot) + 1))
    }

    /// Whether the step at `pc` may destroy its own register and all above it, given its [`Usage::first_free`].
    pub fn is_on_top(&self, step: &Step, pc: usize, first_free: usize) -> bool {
        let slot = step.slot.map_or(0, usize::from);
        first_free == slot + 1 && self.open[pc].end() <= slot
    }

    /// Where a constant or an upvalue is loaded only for the next step, and we have a form that takes it as an operand,
    /// drops the load.
    pub fn fold_operands(&self, function: &mut Function) {
        for (pc, is_target) in function.jump_targets().into_iter().enumerate().skip(1) {
            let (Step { kind: Kind::Load, slot: Some(slot), inputs: [value, ..] }, user) =
                (function.steps[pc - 1], function.steps[pc])
            else {
                continue;
            };
            let is_short = |key| {
                function
                    .pool
                    .get(key)
                    .and_then(|key| key.as_string())
                    .is_some_and(|key| key.len() <= MAX_SHORT_STRING_LENGTH)
            };
            let position = match (value, user.kind) {
                (Input::Upvalue(_), Kind::Get) if is_short(user.inputs[1]) => 0,
                (Input::Constant(_), Kind::Set) => 2,
                (
                    Input::Constant(_),
                    Kind::Compare(OpCode::Lt | OpCode::Le, _) | Kind::Bits(_) | Kind::Arithmetic(_),
                ) => usize::from(user.inputs[0] != Input::Slot(slot)),
                _ => continue,
            };
            let uses = user.inputs.iter().filter(|&&input| input == Input::Slot(slot)).count();
            let kept = self.live_after(&user, pc) & !user.writes() | self.open[pc];
            let is_temporary = slot >= self.floors[pc] && (kept & Registers::one(slot.into())).is_empty();
            let is_adjacent = !is_target && function.lines.get(pc - 1) == function.lines.get(pc);
            if uses == 1 && user.inputs[position] == Input::Slot(slot) && is_temporary && is_adjacent {
                function.steps[pc].inputs[position] = value;
                function.steps[pc - 1] = Step::NOTHING;
            }
        }
    }
}

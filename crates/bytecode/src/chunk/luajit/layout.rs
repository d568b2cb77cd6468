//! Joins the steps that are one instruction here, and renumbers LuaJIT's slots as our registers.
//!
//! The two differ in two ways. A 64-bit LuaJIT leaves a slot free between a function and its arguments, and our generic
//! loops have a fourth register. In `for k in f do g(k) end`:
//!
//! | | 0 to 2 | 3 | 4 | 5 | 6 |
//! |---|---|---|---|---|---|
//! | Slots | The loop's state | `k` | `g` | Free | A copy of `k` |
//! | Registers | The loop's state | Its fourth | `k` | `g` | A copy of `k` |
//!
//! No instruction says where a call's arguments start. But going backward from the call, they end at the first step that
//! touches the function's slot or the free one.

use super::format::Function;
use super::steps::{Input, Kind, Step};
use crate::chunk::verifier::effects::Registers;
use crate::{GENERIC_LOOP_STATE, HIDDEN_LOCAL, LocalVariable};

/// The most slots that LuaJIT gives a function. The registers above them are for what our instructions need besides.
const MOST_SLOTS: usize = 250;

struct Loop {
    /// The step that prepares it.
    start: usize,
    state: u16,
    has_fourth: bool,
}

/// What is open at a step, outermost first.
struct Surroundings {
    gap: u16,
    /// The slots of the functions whose arguments are being evaluated.
    calls: Vec<u16>,
    loops: Vec<Loop>,
}

impl Surroundings {
    fn register(&self, slot: u16) -> u16 {
        let fourths = self.loops.iter().filter(|found| found.has_fourth && slot >= found.state + 3).count();
        let gaps = self.calls.iter().filter(|&&function| slot > function + self.gap).count();
        slot + fourths as u16 - self.gap * gaps as u16
    }

    /// The first register above the states of the loops.
    fn floor(&self) -> u16 {
        self.loops.last().map_or(0, |innermost| self.register(innermost.state + 3))
    }

    /// Forgets the calls whose functions this step is still computing. Gives the outermost of them.
    fn end_arguments(&mut self, step: &Step) -> Option<u16> {
        self.calls.last()?;
        let (touched, gap) = (step.reads() | step.writes(), usize::from(self.gap));
        let is_touched =
            |&mut slot: &mut u16| !(touched & Registers::range(slot.into()..usize::from(slot) + 1 + gap)).is_empty();
        std::iter::from_fn(|| self.calls.pop_if(is_touched)).last()
    }
}

impl Function<'_> {
    pub fn jump_targets(&self) -> Vec<bool> {
        let mut targets = vec![false; self.steps.len()];
        self.steps.iter().enumerate().filter_map(|(pc, step)| step.successors(pc).1).for_each(|pc| targets[pc] = true);
        targets
    }

    /// LuaJIT closes upvalues with a step of its own, which jumps to the return. That may come between an open list and its
    /// consumer, where nothing may here. Our returns close by themselves, so the return takes that step's place.
    fn join_returns(&mut self) {
        if !self.steps.iter().any(|step| matches!(step.kind, Kind::Close(_))) {
            return;
        }
        let mut was_copied = vec![false; self.steps.len()];
        for pc in 0..self.steps.len() {
            if let Kind::Close(target) = self.steps[pc].kind
                && matches!(self.steps[target].kind, Kind::Return(_) | Kind::TailCall(_))
                && self.lines.get(pc) == self.lines.get(target)
            {
                (self.steps[pc], was_copied[target]) = (self.steps[target], true);
            }
        }
        let targets = self.jump_targets();
        for pc in (1..self.steps.len()).rev() {
            if was_copied[pc] && !targets[pc] && !self.steps[pc - 1].successors(pc - 1).0 {
                self.steps[pc] = Step::NOTHING;
            }
        }
    }

    /// `o:m()` copies the object to the first argument's slot, perhaps loads the name, and then gets the function at `pc`.
    fn join_method(&mut self, pc: usize, argument: u16, targets: &[bool]) {
        let Step { kind: Kind::Get, inputs: [object, mut key, _], .. } = self.steps[pc] else { return };
        let loaded = |pc: usize, slot| {
            if pc == 0 || targets[pc] {
                return None;
            }
            let step = &self.steps[pc - 1];
            (step.kind == Kind::Load && step.slot == Some(slot)).then_some(step.inputs[0])
        };
        let mut copy_end = pc;
        if let (true, Some(name)) = (key == Input::Slot(argument + 1), loaded(pc, argument + 1)) {
            (key, copy_end) = (name, pc - 1);
        }
        let is_name = self.pool.get(key).is_some_and(|key| key.as_string().is_some());
        if is_name && matches!(object, Input::Slot(_)) && loaded(copy_end, argument) == Some(object) {
            self.steps[copy_end - 1..pc].fill(Step::NOTHING);
            self.steps[pc] = Step { kind: Kind::GetMethod, inputs: [object, key, Input::None], ..self.steps[pc] };
        }
    }

    /// The loop that the step at `pc` repeats, if its two ends agree. A generic one starts with a plain jump.
    fn loop_ending_at(&mut self, pc: usize, body: usize) -> Option<Loop> {
        let (start, Step { kind, slot, .. }) = (body.checked_sub(1).filter(|&start| start < pc)?, self.steps[pc]);
        let is_generic = matches!(kind, Kind::StepGeneric(_));
        if is_generic && self.steps[start].kind == Kind::Jump(pc - 1) {
            self.steps[start] = Step { kind: Kind::PrepareGeneric(pc - 1), slot, ..Step::NOTHING };
        }
        let expected = if is_generic { Kind::PrepareGeneric(pc - 1) } else { Kind::PrepareNumeric(pc + 1) };
        let agrees = self.steps[start].kind == expected && self.steps[start].slot == slot;
        agrees.then_some(Loop { start, state: slot?, has_fourth: is_generic && !self.is_frugal })
    }

    fn add_hidden_locals(&mut self) {
        for local in std::mem::take(&mut self.locals) {
            let is_third = *local.name == *GENERIC_LOOP_STATE[2].as_bytes();
            let fourth = is_third.then(|| LocalVariable { name: HIDDEN_LOCAL.as_bytes().into(), ..local });
            self.locals.push(local);
            self.locals.extend(fourth);
        }
    }
}

/// Gives, for each step, how many registers its loops hold at least.
pub fn arrange(function: &mut Function, gap: usize) -> Option<Vec<u16>> {
    function.join_returns();
    // Loops nest no deeper than there are loops, or than a quarter of the slots.
    let generic_loops = function.steps.iter().filter(|step| matches!(step.kind, Kind::StepGeneric(_))).count();
    function.is_frugal = function.slots + generic_loops.min(function.slots / 4) > MOST_SLOTS;
    if !function.is_frugal {
        function.add_hidden_locals();
    }
    let (targets, slots) = (function.jump_targets(), function.slots as u16);
    let mut around = Surroundings { gap: gap as u16, calls: Vec::new(), loops: Vec::new() };
    let mut floors = vec![0; function.steps.len()];
    for pc in (0..function.steps.len()).rev() {
        around.loops.pop_if(|innermost| innermost.start == pc);
        if let Some(slot) = around.end_arguments(&function.steps[pc])
            && function.steps[pc].slot == Some(slot)
        {
            function.join_method(pc, slot + 1 + around.gap, &targets);
        }
        let Step { kind, slot, inputs } = function.steps[pc];
        match kind {
            Kind::StepNumeric(body) | Kind::StepGeneric(body) => {
                let found = function.loop_ending_at(pc, body)?;
                if around.loops.last().is_some_and(|outer| outer.state >= found.state || outer.start >= found.start) {
                    return None;
                }
                around.loops.push(found);
                function.slots = function.slots.max(around.register(slots).into());
            }
            Kind::Closure(child) => {
                for upvalue in function.children[child].upvalues.iter_mut().filter(|upvalue| upvalue.in_stack) {
                    upvalue.index = around.register(upvalue.index.into()).try_into().ok()?;
                }
            }
            _ => {}
        }
        let renumber = |input| if let Input::Slot(slot) = input { Input::Slot(around.register(slot)) } else { input };
        let inputs = [renumber(inputs[0]), renumber(inputs[1]), renumber(inputs[2])];
        function.steps[pc] = Step { kind, slot: slot.map(|slot| around.register(slot)), inputs };
        floors[pc] = around.floor();
        if let (Kind::Call(..) | Kind::TailCall(_), Some(slot)) = (kind, slot) {
            if around.calls.last().is_some_and(|&outer| outer + around.gap >= slot) {
                return None;
            }
            around.calls.push(slot);
        }
    }
    Some(floors)
}

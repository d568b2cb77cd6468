//! Inlining: which calls are worth it, and building a callee in the place of its call.
//!
//! An inlined frame has the slots that the interpreter would give it, so an exit only has to write them out.

use gibbous_bytecode::operation::Operation;
use gibbous_vm::frame::{Link, LinkKind};
use gibbous_vm::observation::Refusal;

use super::Call;
use crate::analysis::Position;
use crate::build::core::join::Join;
use crate::build::core::state::{OpenList, Slot};
use crate::build::core::tags::Cell;
use crate::build::{Builder, Built, Continuation, Stop};
use crate::ir::{InlineFrame, Lua};
use crate::oracle::Prototype;

/// Functions this short are inlined wherever they are called: that is no larger than a call.
const TINY: usize = 14;
/// Longer functions are never inlined.
const LONGEST_INLINED: usize = 160;
/// How many IR values may have been built before a call that is made once for each run of the outermost function is no
/// longer inlined. More gains little and costs compile time.
const BUDGET: usize = 900;
/// The same for functions that work on bits. A hash calls such a round function dozens of times in a row, and each call
/// costs several times what its body does.
const BUDGET_FOR_BITS: usize = 12_000;
pub const DEEPEST: usize = 8;
const VALUES_PER_INSTRUCTION: usize = 6;
/// No call is inlined whose arguments reach this slot. The callee adds at most 255 missing parameters and 255
/// registers, so the whole stays within [`gibbous_vm::frame::LARGEST_FRAME`].
const HIGHEST_SLOT: usize = 700;

impl Builder<'_> {
    /// How often the current instruction runs for each run of the outermost function.
    pub fn call_frequency(&self) -> f32 {
        let (function, site) = (self.function(), self.site());
        let is_counted = matches!(self.operation(), Operation::Call { .. } | Operation::TailCall { .. });
        function.frequency
            * if is_counted { site.calls() as f32 / function.prototype.calls().max(1) as f32 } else { 1.0 }
    }

    /// `alternatives` is how many functions the site calls.
    pub fn should_inline(&self, callee: Prototype, call: &Call, alternatives: usize) -> bool {
        let Some(refusal) = self.refusal_to_inline(callee, call, alternatives) else { return true };
        self.oracle.report_refusal(self.function().prototype, self.pc(), callee, refusal);
        false
    }

    pub(super) fn fits_budget(&self, callee: Prototype, alternatives: usize, usual: usize) -> bool {
        // The more often a call is made, the more code it is worth.
        let (frequency, built) =
            (self.call_frequency() / alternatives as f32, self.graph.values.len() - self.dropped_values);
        let budget = (usual as f32 * frequency.sqrt().min(3.0)) as usize;
        let fits = match callee.length() {
            ..=TINY => built < budget.max(usual / 2) + usual / 2,
            size => built + VALUES_PER_INSTRUCTION * size <= budget,
        };
        fits || frequency >= 0.5 && built < BUDGET_FOR_BITS && callee.works_on_bits()
    }

    pub(super) fn refusal_to_inline(&self, callee: Prototype, call: &Call, alternatives: usize) -> Option<Refusal> {
        let size = callee.length();
        let recursions = self.functions.iter().filter(|function| function.prototype == callee).count();
        // Only a small function that calls itself directly gains enough from having copies of itself. They must leave room
        // for what each of them calls.
        let has_room = self.graph.values.len() - self.dropped_values < BUDGET / 4;
        let may_recur = size <= 3 * TINY && recursions == self.functions.len() && has_room;
        let is_worthwhile = self.fits_budget(callee, alternatives, BUDGET) && self.deferred_call != Some(self.origin());
        // A vararg function may spread its arguments again, above its own registers.
        let reach = call.arguments.end + if callee.is_vararg() { call.count().unwrap_or(0) } else { 0 };
        let objections = [
            (!self.settings.inlining || size == 0, Refusal::Unavailable),
            (recursions > if may_recur { 2 } else { 0 }, Refusal::Recursive),
            (size > LONGEST_INLINED, Refusal::TooLong(LONGEST_INLINED)),
            (call.count().is_none(), Refusal::OpenArguments),
            (callee.is_inspected(), Refusal::Inspected),
            (self.functions.len() > DEEPEST || reach >= HIGHEST_SLOT, Refusal::TooDeep),
            (!is_worthwhile, Refusal::OverBudget),
        ];
        objections.into_iter().find_map(|(holds, refusal)| holds.then_some(refusal))
    }

    /// Builds `prototype` in the place of a call, whose frame is the last of the inline frames or the outermost frame.
    pub fn build_callee(
        &mut self,
        call: Call,
        closure: Lua,
        prototype: Prototype,
        continuation: Option<usize>,
    ) -> Built {
        let (parameters, mut slot) = (prototype.parameter_count(), call.slot);
        self.state.open = None;
        self.state.slots.truncate(call.arguments.end);
        // A virtual closure may be allocated on some paths only, so the state has to hold it.
        let own = if self.state.virtual_object(closure).is_some() { Slot::holding(closure) } else { Slot::DEAD };
        self.put(slot, own);
        (call.arguments.end..slot + 1 + parameters).for_each(|index| self.put(index, Slot::holding(Lua::NIL)));
        let mut varargs = None;
        if prototype.is_vararg() {
            slot = call.arguments.end.max(call.slot + 1 + parameters);
            for index in 1..=parameters {
                let value = self.read(call.slot + index);
                self.put(slot + index, Slot::holding(value));
                self.put(call.slot + index, Slot::DEAD);
            }
            self.frames.push(InlineFrame {
                slot,
                link: Link::new(LinkKind::Vararg, slot - call.slot),
                ..call.frame(closure)
            });
            self.put(slot, own);
            varargs = Some(slot - call.slot - 1 - parameters);
        }
        self.state.slots.resize(slot + 1 + parameters, Slot::DEAD);
        self.push_function(prototype, slot + 1, closure, varargs, continuation);
        self.build_function(Position::of(prototype.first_pc()))
    }

    pub fn inline(&mut self, call: Call, closure: Lua, prototype: Prototype) -> Built {
        let (frames, is_tested) = (self.frames.len(), self.is_result_tested(call));
        let Call { slot, wanted, .. } = call;
        self.continuations.push(Continuation { slot, wanted, join: Join::new(), frames, is_tested });
        self.frames.push(call.frame(closure));
        let result = self.build_callee(call, closure, prototype, Some(self.continuations.len() - 1));
        self.frames.truncate(frames);
        let continuation = self.continuations.pop().expect("it was pushed above");
        result?;
        if is_tested && continuation.join.len() > 1 {
            self.send_all(continuation.join, Position::of(self.pc() + 1));
            return Err(Stop::PathEnded);
        }
        self.join(continuation.join)
    }

    /// Puts the values of `list`, which starts at slot `from`, where a call in `slot` wants its results.
    pub fn deliver(&mut self, from: usize, list: OpenList, slot: usize, wanted: Option<usize>) -> Built {
        let Some(wanted) = wanted else {
            self.state.open = Some(self.move_list(from, list, slot));
            return Ok(());
        };
        let fixed = (list.end - from).min(wanted);
        self.state.open = None;
        for index in 0..wanted - fixed {
            let value = match list.more {
                Some(more) => self.value_or_nil(more, index, Cell::stack(list.end + index))?,
                None => Lua::NIL,
            };
            self.put(list.end + index, Slot::holding(value));
        }
        self.move_list(from, OpenList::ending_at(from + wanted), slot);
        Ok(())
    }

    /// Gives a call these results.
    pub fn give(&mut self, call: Call, results: &[Lua]) -> Built {
        results
            .iter()
            .enumerate()
            .for_each(|(index, &value)| self.put(call.slot + index, Slot::holding(self.resolve(value))));
        self.deliver(call.slot, OpenList::ending_at(call.slot + results.len()), call.slot, call.wanted)
    }
}

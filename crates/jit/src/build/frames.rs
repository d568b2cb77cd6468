//! Starting frames: the outermost one, at its entry or in a loop, and those that are inlined.

use std::collections::BTreeMap;

use gibbous_bytecode::OpCode;
use gibbous_vm::cache::{SitePtr, Subject};
use gibbous_vm::deopt::Reason;
use gibbous_vm::frame::{Link, LinkKind};
use gibbous_vm::heap::Gc;
use gibbous_vm::object::Prototype;
use gibbous_vm::observation::{self, Event, Refusal};
use gibbous_vm::optimized::InlinedFunction;
use gibbous_vm::value::{Tag, TagSet};

use super::calls::Call;
use super::join::Join;
use super::state::{OpenList, Slot};
use super::{Builder, Built, Continuation, Function};
use crate::analysis::{Position, Registers, successors};
use crate::ir::{Class, InlineFrame, Lua, Op};

/// Functions this short are inlined wherever they are called: that is no larger than a call.
const TINY: usize = 14;
/// Longer functions are never inlined.
const LONGEST_INLINED: usize = 160;
/// How many IR values may have been built before a call that is made once for each run of the outermost function is no
/// longer inlined. More gains little and costs compile time.
const BUDGET: usize = 900;
pub(super) const DEEPEST: usize = 8;
const VALUES_PER_INSTRUCTION: usize = 6;
/// No call is inlined whose arguments reach this slot. The callee adds at most 255 missing parameters and 255
/// registers, so the whole stays within [`gibbous_vm::frame::LARGEST_FRAME`].
const HIGHEST_SLOT: usize = 700;

impl Builder<'_> {
    fn push_function(
        &mut self,
        prototype: Gc<Prototype>,
        base: usize,
        closure: Lua,
        varargs: Option<usize>,
        continuation: Option<usize>,
    ) {
        let analysis = self.analyses.of(prototype);
        let (number, frequency) =
            (self.unit.functions.len() as u32, if self.functions.is_empty() { 1.0 } else { self.call_frequency() });
        self.unit.functions.push(InlinedFunction {
            prototype,
            caller: self.functions.last().map(|caller| (caller.number, caller.pc as u32)),
        });
        self.unit.objects.insert(prototype.object());
        self.depend(Subject::Object(prototype.object()));
        self.reserve_slots(base + prototype.frame_size as usize);
        let pc = usize::from(prototype.is_vararg);
        self.functions.push(Function {
            prototype,
            analysis,
            number,
            base,
            closure,
            varargs,
            continuation,
            pending: BTreeMap::new(),
            pc,
            frequency,
        });
    }

    fn build_function(&mut self, start: Position) -> Built {
        self.go_to(start);
        let result = self.build_range(0, Position::MAX);
        self.functions.pop();
        result
    }

    pub(super) fn build_root(&mut self, back_edge: Option<SitePtr>) -> Built {
        Tag::ALL.iter().for_each(|&tag| _ = self.bits(tag as u64, Class::Word));
        self.block = self.new_block(&[], false);
        self.unit.graph.order.push(self.block);
        self.push_function(self.root, 1, Lua::UNLOADED, None, None);
        let Some(back_edge) = back_edge else {
            let start = self.enter_at_start();
            return self.build_function(start);
        };
        let (start, most) = (self.enter_loop(back_edge), self.settings.longest_around_loop);
        if self.root.sites.len() <= most {
            return self.build_function(start);
        }
        let found = self.function().analysis.loop_around(2 * self.root.pc_of(back_edge), start, most);
        self.go_to(start);
        self.build_alone(found)
    }

    fn enter_at_start(&mut self) -> Position {
        let (root, pc) = (self.root, self.function().pc);
        (0..root.parameter_tags.len()).for_each(|register| self.put(1 + register, Slot::STORED));
        for (register, tags) in root.parameter_tags.iter().enumerate() {
            if let Some(tag) = tags.single().filter(|_| self.failures() < 3) {
                self.guard_stored_tag(1 + register, tag, Reason::ParameterType);
            }
        }
        self.prepare_for_recursion();
        2 * pc
    }

    /// Takes over the running frame as it jumps back.
    fn enter_loop(&mut self, back_edge: SitePtr) -> Position {
        let (code, jump) = (&self.root.bytecode.clone().code, self.root.pc_of(back_edge));
        let pc = *successors(code, jump).last().expect("a jump has a target");
        let (analysis, frame) = (self.function().analysis.clone(), self.vm.current.base);
        (self.function_mut().pc, self.blamed) = (pc, Some(back_edge));
        let all = Registers::below(self.root.frame_size.into());
        let live: Vec<_> = (analysis.live[pc] & all).iter().collect();
        let is_stripped = self.root.bytecode.line_at(0).is_none();
        for register in if is_stripped { all } else { analysis.live[pc] & all }.iter() {
            let is_volatile = analysis.open(pc).contains(register) && self.is_volatile(register);
            self.put(1 + register, Slot { is_volatile, ..Slot::STORED });
        }
        (analysis.open(pc) & analysis.captured).iter().for_each(|register| self.state.note_captured(1 + register));
        // A loop that is expected to have no closing value may have been started with one.
        let loops = code.iter().enumerate().filter(|(start, prepare)| {
            prepare.opcode() == OpCode::TForPrep && (*start..=start + prepare.bx() + 1).contains(&pc)
        });
        let closing: Vec<_> = loops
            .map(|(_, prepare)| prepare.a() + 3)
            .filter(|&register| !analysis.open(pc).contains(register))
            .collect();
        let is_trusted = self.root.tiering.failures_at(back_edge) == 0;
        for &register in &live {
            let tag = (frame + register).tag;
            if closing.contains(&register) {
                self.guard_stored_tag(1 + register, Tag::Nil, Reason::Type);
            } else if is_trusted && TagSet::NUMBERS.contains(tag) {
                self.guard_stored_tag(1 + register, tag, Reason::Type);
            }
        }
        let step = code[jump].a() + 2;
        if code[jump].opcode() == OpCode::ForLoop
            && is_trusted
            && matches!((frame + step).get().as_integer(), Some(1 | -1))
        {
            let value = self.register(step);
            self.expect_value(value, (frame + step).get()).expect("the step is not known to be another");
        }
        self.blamed = None;
        if code[jump].opcode() != OpCode::ForLoop {
            return 2 * pc;
        }
        let index = self.register(code[jump].a());
        self.set_register(code[jump].a() + 3, index);
        2 * pc - 1
    }

    /// What has become of the function of the inlined frame in `slot`.
    pub(super) fn function_in(&self, slot: usize, at_first: Lua) -> Lua {
        let was_removed = at_first != Lua::UNLOADED && self.graph()[at_first.payload].op == Op::Removed;
        if was_removed { self.state.slot(slot).value } else { at_first }
    }

    /// How often the current instruction runs for each run of the outermost function.
    fn call_frequency(&self) -> f32 {
        let (function, site) = (self.function(), self.site());
        let is_counted = matches!(site.op, OpCode::Call | OpCode::TailCall);
        function.frequency * if is_counted { site.calls() as f32 / function.prototype.calls.max(1) as f32 } else { 1.0 }
    }

    /// `alternatives` is how many functions the site calls.
    pub(super) fn should_inline(&self, callee: Gc<Prototype>, call: &Call, alternatives: usize) -> bool {
        let Some(refusal) = self.refusal_to_inline(callee, call, alternatives) else { return true };
        let call = || observation::Position::new(&self.function().prototype, self.function().pc);
        self.vm.notice(|| Event::NotInlined { call: call(), callee: &callee, refusal });
        false
    }

    fn refusal_to_inline(&self, callee: Gc<Prototype>, call: &Call, alternatives: usize) -> Option<Refusal> {
        let size = callee.sites.len();
        let recursions = self.functions.iter().filter(|function| function.prototype == callee).count();
        // Only a small function that calls itself directly gains enough from having copies of itself.
        let may_recur = size <= 3 * TINY && recursions == self.functions.len();
        // The more often a call is made, the more code it is worth.
        let (frequency, built) =
            (self.call_frequency() / alternatives as f32, self.graph().values.len() - self.dropped_values);
        let budget = (BUDGET as f32 * frequency.sqrt().min(3.0)) as usize;
        let is_worthwhile = match size {
            ..=TINY => built < budget.max(BUDGET / 2) + BUDGET / 2,
            _ => built + VALUES_PER_INSTRUCTION * size <= budget,
        };
        // A vararg function may spread its arguments again, above its own registers.
        let reach = call.arguments.end + if callee.is_vararg { call.count().unwrap_or(0) } else { 0 };
        let objections = [
            (!self.settings.inlining || size == 0, Refusal::Unavailable),
            (recursions > if may_recur { 2 } else { 0 }, Refusal::Recursive),
            (size > LONGEST_INLINED, Refusal::TooLong(LONGEST_INLINED)),
            (call.count().is_none(), Refusal::OpenArguments),
            (callee.tiering.is_inspected, Refusal::Inspected),
            (self.functions.len() > DEEPEST || reach >= HIGHEST_SLOT, Refusal::TooDeep),
            (!is_worthwhile, Refusal::OverBudget),
        ];
        objections.into_iter().find_map(|(holds, refusal)| holds.then_some(refusal))
    }

    /// Builds `prototype` in the place of a call, whose frame is the last of the inline frames or the outermost frame.
    pub(super) fn build_callee(
        &mut self,
        call: Call,
        closure: Lua,
        prototype: Gc<Prototype>,
        continuation: Option<usize>,
    ) -> Built {
        let (parameters, mut slot) = (prototype.parameter_count as usize, call.slot);
        self.state.open = None;
        self.state.slots.truncate(call.arguments.end);
        // A removed closure may be allocated on some paths only, so the state has to hold it.
        let own = if self.state.removed(closure).is_some() { Slot::holding(closure) } else { Slot::DEAD };
        self.put(slot, own);
        (call.arguments.end..slot + 1 + parameters).for_each(|index| self.put(index, Slot::holding(Lua::NIL)));
        let mut varargs = None;
        if prototype.is_vararg {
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
        self.build_function(2 * usize::from(prototype.is_vararg))
    }

    pub(super) fn inline(&mut self, call: Call, closure: Lua, prototype: Gc<Prototype>) -> Built {
        let frames = self.frames.len();
        self.continuations.push(Continuation { slot: call.slot, wanted: call.wanted, join: Join::new(), frames });
        self.frames.push(call.frame(closure));
        let result = self.build_callee(call, closure, prototype, Some(self.continuations.len() - 1));
        self.frames.truncate(frames);
        let continuation = self.continuations.pop().expect("it was pushed above");
        result.and_then(|()| self.join(continuation.join))
    }

    /// Puts the values of `list`, which starts at slot `from`, where a call in `slot` wants its results.
    pub(super) fn deliver(&mut self, from: usize, list: OpenList, slot: usize, wanted: Option<usize>) -> Built {
        let Some(wanted) = wanted else {
            self.state.open = Some(self.move_list(from, list, slot));
            return Ok(());
        };
        let fixed = (list.end - from).min(wanted);
        self.state.open = None;
        for index in 0..wanted - fixed {
            let value = match list.more {
                Some(more) => self.value_or_nil(more, index, super::types::Cell::stack(list.end + index))?,
                None => Lua::NIL,
            };
            self.put(list.end + index, Slot::holding(value));
        }
        self.move_list(from, OpenList::ending_at(from + wanted), slot);
        Ok(())
    }

    /// Gives a call these results.
    pub(super) fn give(&mut self, call: Call, results: &[Lua]) -> Built {
        results
            .iter()
            .enumerate()
            .for_each(|(index, &value)| self.put(call.slot + index, Slot::holding(self.resolve(value))));
        self.deliver(call.slot, OpenList::ending_at(call.slot + results.len()), call.slot, call.wanted)
    }
}

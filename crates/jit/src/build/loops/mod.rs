//! Building loops.
//!
//! A loop's head has to be built before its body, but what holds at the head depends on what the body does. So the
//! builder assumes that registers keep their tags, and that only certain alias classes are written. It checks that at
//! the back edge, and if it was wrong it drops the *attempt* and makes another with weaker assumptions.
//!
//! ```lua
//! local sum = 0
//! for i = 1, n do sum = sum + p.x end  -- x is a float
//! ```
//!
//! Here `sum` comes in as an integer and comes round as a float, so it would need a tag that changes, and a test in
//! every iteration. That is one reason why a small innermost loop has its first iteration *peeled*: built once before
//! the loop, as straight code. The loop proper then starts with a float in `sum`, and it stays one. Peeling gives three
//! more things that hoisting, which sees only the finished graph, cannot:
//!
//! - It shows what the loop writes and which objects stay virtual (`escape/carried.rs`), so the first attempt is
//!   usually right.
//! - The facts that it learns go round the loop, and the body is built with them: a store need not write a tag that is
//!   known to be there, and a known shape or metatable needs no dispatch.
//! - Its guards are made just where the program reaches them, so they are no bet on the loop's getting that far.
//!
//! Any other loop is assumed to write everything, and `passes/hoisting.rs` later moves out what it can.
//!
//! A path that enters a loop in the middle, from the interpreter or by `goto`, gets a partial iteration of its own, so
//! every loop in the graph has one way in.

mod carried_facts;
mod entry;
mod generic_for;
mod numeric_for;
mod traversal;

use gibbous_bytecode::operation::Register;
use gibbous_vm::deopt::Reason;
use gibbous_vm::value::Tag;

use self::carried_facts::CarriedFacts;
use crate::analysis::{Loop, Registers};
use crate::build::core::join::Edge;
use crate::build::core::state::{Slot, State};
use crate::build::escape::carried::{CarriedObjects, Part};
use crate::build::{Builder, Built, survive};
use crate::ir::{AliasSet, BlockId, Class, Exit, Lua, Op, Terminator, ValueId};

/// Loops of more instructions than this, with what they inline, are not peeled.
const LONGEST_PEELED: usize = 250;
/// Nor is any once the graph has this many values: among hundreds of loops, none is worth building twice.
const FULLEST_PEELED: usize = 10_000;

/// What earlier attempts have shown about a loop.
#[derive(Clone, Copy, Default)]
pub struct LoopHints {
    changing_tags: Registers,
    /// With only doubles: those that come in with the integer form, and come round as floats.
    widened: Registers,
    writes: AliasSet,
    is_not_worth_peeling: bool,
    /// Keeping objects virtual across its back edge has failed too often.
    allocates_all: bool,
}

/// The head of the loop that is being attempted, for its back edge to be checked against.
struct Head {
    block: BlockId,
    /// What goes round as parameters: these registers, then these parts of virtual objects, and then any facts.
    registers: Vec<Register>,
    parts: Vec<Part>,
    /// The tag that each of those is assumed to keep, if any.
    tags: Vec<Option<Tag>>,
    /// The state there. It is kept only if it has virtual objects.
    state: State,
}

/// What is needed to drop everything built after some point.
struct Mark {
    entry: Edge,
    blocks: usize,
    placed: usize,
    size: usize,
    kept_values: usize,
}

impl Builder<'_> {
    fn build_iteration(&mut self, found: Loop) -> Built<AliasSet> {
        let outer = std::mem::take(&mut self.writes);
        survive(self.build_from(found.head, found.end))?;
        self.build_range(found.head.next(), found.end)?;
        let writes = self.writes;
        self.writes = outer | writes;
        Ok(writes)
    }

    fn mark(&mut self) -> Mark {
        let graph = &self.graph;
        let (blocks, placed) = (graph.blocks.len(), graph.order.len());
        let entry = self.suspend();
        self.state = entry.state.clone();
        Mark { entry, blocks, placed, size: self.size, kept_values: self.graph.values.len() - self.dropped_values }
    }

    fn roll_back(&mut self, mark: Mark) {
        let function = self.functions.last_mut().expect("a function is being built");
        let joins = function
            .pending
            .values_mut()
            .chain(self.continuations.iter_mut().map(|continuation| &mut continuation.join));
        joins.for_each(|join| join.retain(|edge| edge.block.index() < mark.blocks));
        function.pending.retain(|_, join| !join.is_empty());
        self.graph.order.truncate(mark.placed);
        (self.size, self.dropped_values) = (mark.size, self.graph.values.len() - mark.kept_values);
        self.resume(mark.entry);
    }

    pub fn build_loop(&mut self, found: Loop) -> Built {
        self.build_range(found.head.next(), found.end)?;
        self.gather(found.head)?;
        let (first_block, is_cold) = (self.graph.blocks.len(), self.graph[self.block].is_cold);
        let result = self.build_from_head(found);

        if !is_cold {
            self.warm_loop_exits(first_block);
        }
        result
    }

    fn build_from_head(&mut self, found: Loop) -> Built {
        let key = (self.function().prototype, found.head);
        let mut hints = self.loop_hints.get(&key).copied().unwrap_or_default();
        let may_peel = self.settings.peeling && found.is_innermost && found.length() <= LONGEST_PEELED;
        let (mut writes, mut carried) = (self.recursion.widest_writes(), None);
        let first_value = self.graph.values.len();
        let has_room = self.graph.values.len() - self.dropped_values <= FULLEST_PEELED;
        if may_peel && has_room && !hints.is_not_worth_peeling {
            let (mark, loops_built) = (self.mark(), self.loops_built);
            self.start_new_block();

            let peeled = self.build_iteration(found)?;
            hints.is_not_worth_peeling = peeled.overlaps(AliasSet::CALLS)
                || self.size - mark.size > LONGEST_PEELED
                || self.loops_built > loops_built;
            if hints.is_not_worth_peeling {
                self.roll_back(mark);
            } else {
                self.gather(found.head)?;
                (writes, carried) = (peeled, Some(self.carry_like_peeled(&mark.entry.state)));
            }
        }
        self.loops_built += 1;
        self.function_mut().pc = self.pc_at(found.head);
        let mut facts = carried.is_some().then(|| CarriedFacts::new(first_value));
        let mut carried = carried.unwrap_or_else(|| self.carry_closures());
        loop {
            hints.allocates_all |= carried.is_hopeless();
            self.escape_where(|object| hints.allocates_all || carried.must_allocate(object));
            self.loop_hints.insert(key, hints);
            let mark = self.mark();
            if self.attempt_loop(found, facts.as_mut(), writes | hints.writes, &mut hints, &mut carried)? {
                return Ok(());
            }
            self.roll_back(mark);
        }
    }

    /// Builds the loop proper. Returns false, with better hints, if it has broken an assumption. Only a loop
    /// with a peeled iteration has `facts`.
    fn attempt_loop(
        &mut self,
        found: Loop,
        mut facts: Option<&mut CarriedFacts>,
        assumed: AliasSet,
        hints: &mut LoopHints,
        objects: &mut CarriedObjects,
    ) -> Built<bool> {
        let head = self.open_loop(found, facts.as_deref_mut(), assumed, hints, objects);
        let writes = self.build_iteration(found)?;
        if survive(self.gather(found.head))?.is_none() {
            return Ok(true);
        }
        let last_parts = self.carry_back(&head.state, &head.parts, objects);
        let mut last: Vec<_> = head.registers.iter().map(|&register| self.register(register)).collect();
        let tags_hold = self.check_tags(&head, &mut last, hints);
        hints.writes = hints.writes | writes;
        let last_facts = facts.map_or(Some(Vec::new()), |facts| self.carry_facts_back(facts, writes));
        let holds = tags_hold && assumed.contains(writes);
        let (true, Some(last_parts), Some(last_facts)) = (holds, last_parts, last_facts) else { return Ok(false) };
        last.extend(last_parts.into_iter().chain(last_facts));
        let (arguments, latch) = (self.loop_arguments(&last, &head.tags), self.block);
        self.terminate(Terminator::Jump(head.block, arguments));
        self.graph[head.block].predecessors.push(latch);
        self.graph[head.block].is_loop_header = true;
        Ok(true)
    }

    /// Makes the loop's header, and goes on there knowing only what the body is assumed to keep.
    fn open_loop(
        &mut self,
        found: Loop,
        mut facts: Option<&mut CarriedFacts>,
        assumed: AliasSet,
        hints: &LoopHints,
        objects: &CarriedObjects,
    ) -> Head {
        let (pc, base, entry) = (self.pc_at(found.head), self.function().base, self.block);
        self.arrive_at(pc);
        self.keep_only(self.function().analysis.live(pc) | (self.possible_variables() - found.writes));
        self.state.drop_unreachable_objects();
        // What goes round as parameters: the live registers that the loop writes, unless closures share them through
        // the stack or they hold virtual objects, and then the changing parts of those objects.
        let open = self.function().analysis.open(pc);
        let written = (found.writes & Registers::below(Register(self.state.slots.len().saturating_sub(base)))).iter();
        let (shared, carried): (Vec<_>, Vec<_>) = written
            .filter(|register| !self.state.slot(base + register.0).is_dead())
            .filter(|register| self.state.virtual_object(self.state.slot(base + register.0).value).is_none())
            .partition(|&register| open.contains(register));
        let mut initial: Vec<_> = carried.iter().map(|&register| self.carried_value(register, hints.widened)).collect();
        let tags = carried
            .iter()
            .zip(&initial)
            .map(|(&register, value)| if hints.changing_tags.contains(register) { None } else { value.known_tag() });
        let mut tags: Vec<_> = tags.collect();
        let parts = objects.changing_parts(&self.state);
        initial.extend(parts.iter().map(|part| part.initial));
        tags.extend(parts.iter().map(|part| part.tag));
        if let Some(facts) = &mut facts {
            self.choose_carried_facts(found, facts, assumed);
            initial.extend(facts.initial());
            tags.extend(facts.initial().map(Lua::known_tag));
        }
        let arguments = self.loop_arguments(&initial, &tags);

        // The header, with all that the body may change forgotten.
        let header = self.new_block(&[entry], self.graph[entry].is_cold);
        self.terminate(Terminator::Jump(header, arguments));
        self.graph.order.push(header);
        self.block = header;
        let parameters: Vec<_> = tags.iter().map(|&tag| self.loop_parameter(header, tag)).collect();
        for (&register, &value) in carried.iter().zip(&parameters) {
            self.state.slots[base + register.0] = Slot::holding(value);
        }
        parts.iter().zip(&parameters[carried.len()..]).for_each(|(part, &value)| part.set(&mut self.state, value));
        shared.into_iter().for_each(|register| self.state.slots[base + register.0].value = Lua::UNLOADED);
        self.assume_captured(open & self.function().analysis.captured);
        self.graph[header].counter = self.counter(found, header);
        if let Some(counter) = self.graph[header].counter
            && facts.is_some()
            && self.known_integer(counter.step).is_some_and(|step| step > 0)
        {
            self.later_indices.push(counter.index);
        }
        self.forget(assumed);
        let exit = Exit { site: self.site_at(found.back_edge).origin, ..self.exit(Reason::Poll) };
        self.append(Op::Poll, &[], Some(exit));
        if let Some(facts) = &mut facts {
            self.learn_carried_facts(found, facts, &parameters[carried.len() + parts.len()..]);
        }
        let state = if self.state.objects.is_empty() { State::default() } else { self.state.clone() };
        Head { block: header, registers: carried, parts, tags, state }
    }

    /// Whether the registers have come round, as `last`, with the tags that the head assumes. If not, the hints learn which.
    fn check_tags(&mut self, head: &Head, last: &mut [Lua], hints: &mut LoopHints) -> bool {
        let (base, mut holds) = (self.function().base, true);
        for ((&register, value), &tag) in head.registers.iter().zip(last).zip(&head.tags) {
            let Some(tag) = tag.filter(|&tag| !value.is(tag)) else { continue };
            match (tag, value.known_tag(), self.may_widen(base + register.0)) {
                (Tag::Float, Some(Tag::Integer), true) => *value = self.widen(*value),
                (Tag::Integer, Some(Tag::Float), true) => {
                    (holds, hints.widened) = (false, hints.widened | Registers::one(register))
                }
                _ => (holds, hints.changing_tags) = (false, hints.changing_tags | Registers::one(register)),
            }
        }
        holds
    }

    fn carried_value(&mut self, register: Register, widened: Registers) -> Lua {
        let value = self.register(register);
        if widened.contains(register) { self.widen(value) } else { value }
    }

    /// A value that comes round a loop, with a tag that stays or one that may change.
    fn loop_parameter(&mut self, header: BlockId, tag: Option<Tag>) -> Lua {
        let class = if tag == Some(Tag::Float) { Class::Float } else { Class::Word };
        let tag = tag.map_or_else(|| self.new_parameter(header, Class::Word), ValueId::of_tag);
        let value = Lua { tag, payload: self.new_parameter(header, class) };
        self.describe_by_tag(header, value);
        value
    }

    fn loop_arguments(&mut self, values: &[Lua], tags: &[Option<Tag>]) -> Vec<ValueId> {
        let mut arguments = Vec::new();
        for (&value, tag) in values.iter().zip(tags) {
            match tag {
                Some(_) => arguments.push(value.payload),
                None => arguments.extend([value.tag, self.payload_bits(value)]),
            }
        }
        arguments
    }
}

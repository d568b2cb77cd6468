//! Building loops.
//!
//! A loop is built on assumptions (which registers keep their tags, which facts survive an iteration) that are checked
//! at its back edge; if one fails, the attempt is dropped and made again with fewer. A small loop has its first
//! iteration peeled, so that the loop proper inherits the guards and loads that do not change. A path that enters a
//! loop in the middle, from the interpreter or by `goto`, gets a partial iteration of its own.

use gibbous_vm::deopt::Reason;
use gibbous_vm::value::Tag;

use super::carried::CarriedObjects;
use super::join::Edge;
use super::state::{Slot, State};
use super::{Builder, Built, survive};
use crate::analysis::{Loop, Registers};
use crate::ir::{AliasSet, BlockId, Class, Lua, Op, Terminator, ValueId};

/// Loops of more instructions than this, with what they inline, are not peeled.
const LONGEST_PEELED: usize = 250;
/// Nor is any once the graph has this many values: among hundreds of loops, none is worth building twice.
const FULLEST_PEELED: usize = 10_000;

/// What earlier attempts have shown about a loop.
#[derive(Clone, Copy, Default)]
pub(super) struct LoopHints {
    changing_tags: Registers,
    effects: AliasSet,
    is_not_worth_peeling: bool,
    /// Keeping objects removed across its back edge has failed too often.
    allocates_all: bool,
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
        let outer = std::mem::take(&mut self.effects);
        survive(self.build_from(found.head, found.end))?;
        self.build_range(found.head + 1, found.end)?;
        let effects = self.effects;
        self.effects = outer | effects;
        Ok(effects)
    }

    fn mark(&mut self) -> Mark {
        let graph = &self.unit.graph;
        let (blocks, placed) = (graph.blocks.len(), graph.order.len());
        let entry = self.suspend();
        self.state = entry.state.clone();
        Mark { entry, blocks, placed, size: self.size, kept_values: self.graph().values.len() - self.dropped_values }
    }

    fn roll_back(&mut self, mark: Mark) {
        let function = self.functions.last_mut().expect("a function is being built");
        let joins = function
            .pending
            .values_mut()
            .chain(self.continuations.iter_mut().map(|continuation| &mut continuation.join));
        joins.for_each(|join| join.retain(|edge| edge.block.index() < mark.blocks));
        function.pending.retain(|_, join| !join.is_empty());
        self.unit.graph.order.truncate(mark.placed);
        (self.size, self.dropped_values) = (mark.size, self.graph().values.len() - mark.kept_values);
        self.resume(mark.entry);
    }

    pub(super) fn build_loop(&mut self, found: Loop) -> Built {
        self.build_range(found.head + 1, found.end)?;
        self.gather(found.head)?;
        let (outer, first_block, is_cold) =
            (self.sweep.take(), self.graph().blocks.len(), self.graph()[self.block].is_cold);
        let result = self.build_from_head(found);
        self.sweep = outer;
        if !is_cold {
            self.warm_loop_exits(first_block);
        }
        result
    }

    fn build_from_head(&mut self, found: Loop) -> Built {
        let (key, lowest) = ((self.function().prototype, found.head), self.lowest_index(found));
        let mut hints = self.loop_hints.get(&key).copied().unwrap_or_default();
        let may_peel = self.settings.peeling && found.is_innermost && (found.end - found.head) / 2 <= LONGEST_PEELED;
        let (mut effects, mut carried) = (self.recursion.widest_effects(), None);
        let has_room = self.graph().values.len() - self.dropped_values <= FULLEST_PEELED;
        if may_peel && has_room && !hints.is_not_worth_peeling {
            let (mark, loops_built) = (self.mark(), self.loops_built);
            self.start_new_block();
            self.sweep = self.start_sweep(found);
            let peeled = self.build_iteration(found)?;
            hints.is_not_worth_peeling = peeled.overlaps(AliasSet::CALLS)
                || self.size - mark.size > LONGEST_PEELED
                || self.loops_built > loops_built;
            if hints.is_not_worth_peeling {
                self.sweep = None;
                self.roll_back(mark);
            } else {
                self.gather(found.head)?;
                (effects, carried) = (peeled, Some(self.carry_like_peeled(&mark.entry.state)));
            }
        }
        self.loops_built += 1;
        self.function_mut().pc = self.pc_at(found.head);
        let mut carried = carried.unwrap_or_else(|| self.carry_closures());
        loop {
            hints.allocates_all |= carried.is_hopeless();
            self.escape_where(|object| hints.allocates_all || carried.must_allocate(object));
            self.loop_hints.insert(key, hints);
            let mark = self.mark();
            if self.attempt_loop(found, effects | hints.effects, lowest, &mut hints, &mut carried)? {
                return Ok(());
            }
            self.roll_back(mark);
        }
    }

    /// Builds the loop proper. Returns false, with better hints, if it has broken an assumption.
    fn attempt_loop(
        &mut self,
        found: Loop,
        assumed: AliasSet,
        lowest: Option<i64>,
        hints: &mut LoopHints,
        objects: &mut CarriedObjects,
    ) -> Built<bool> {
        let (pc, base, entry) = (self.pc_at(found.head), self.function().base, self.block);
        self.arrive_at(pc);
        self.keep_only(self.function().analysis.live[pc] | (self.possible_variables() - found.writes));
        self.state.drop_unreachable_objects();
        let open = self.function().analysis.open(pc);
        let written =
            (found.writes & Registers::below(self.state.slots.len() - base.min(self.state.slots.len()))).iter();
        let (shared, carried): (Vec<_>, Vec<_>) = written
            .filter(|register| !self.state.slot(base + register).is_dead())
            .filter(|register| self.state.removed(self.state.slot(base + register).value).is_none())
            .partition(|&register| open.contains(register));
        let mut initial: Vec<_> = carried.iter().map(|&register| self.register(register)).collect();
        let tags = carried
            .iter()
            .zip(&initial)
            .map(|(&register, value)| value.known_tag().filter(|_| !hints.changing_tags.contains(register)));
        let mut tags: Vec<_> = tags.collect();
        let parts = objects.changing_parts(&self.state);
        initial.extend(parts.iter().map(|part| part.initial));
        tags.extend(parts.iter().map(|part| part.tag));
        let arguments = self.loop_arguments(&initial, &tags);

        let header = self.new_block(&[entry], self.graph()[entry].is_cold);
        self.terminate(Terminator::Jump(header, arguments));
        self.unit.graph.order.push(header);
        self.block = header;
        let parameters: Vec<_> = tags.iter().map(|&tag| self.loop_parameter(header, tag)).collect();
        for (&register, &value) in carried.iter().zip(&parameters) {
            self.state.slots[base + register] = Slot::holding(value);
        }
        parts.iter().zip(&parameters[carried.len()..]).for_each(|(part, &value)| part.set(&mut self.state, value));
        shared.into_iter().for_each(|register| self.state.slots[base + register].value = Lua::UNLOADED);
        self.assume_captured(open & self.function().analysis.captured);
        self.forget(assumed);
        self.bound_index(found, lowest);
        self.sweep = self.sweep.and_then(|sweep| self.continue_sweep(found, sweep));
        let exit = crate::ir::Exit { site: self.function().prototype.site(found.back_edge), ..self.exit(Reason::Poll) };
        self.append(Op::Poll, &[], Some(exit));
        let head = if self.state.objects.is_empty() { State::default() } else { self.state.clone() };

        let effects = self.build_iteration(found)?;
        if survive(self.gather(found.head))?.is_none() {
            return Ok(true);
        }
        let last_parts = self.carry_back(&head, &parts, objects);
        let mut last: Vec<_> = carried.iter().map(|&register| self.register(register)).collect();
        let mut holds = assumed.contains(effects);
        hints.effects = hints.effects | effects;
        for ((&register, value), tag) in carried.iter().zip(&last).zip(&tags) {
            if tag.is_some_and(|tag| !value.is(tag)) {
                (holds, hints.changing_tags) = (false, hints.changing_tags | Registers::one(register));
            }
        }
        let Some(last_parts) = last_parts.filter(|_| holds) else { return Ok(false) };
        last.extend(last_parts);
        let (arguments, latch) = (self.loop_arguments(&last, &tags), self.block);
        self.terminate(Terminator::Jump(header, arguments));
        self.unit.graph[header].predecessors.push(latch);
        self.unit.graph[header].is_loop_header = true;
        Ok(true)
    }

    /// A value that comes round a loop, with a tag that stays or one that may change.
    fn loop_parameter(&mut self, header: BlockId, tag: Option<Tag>) -> Lua {
        let class = if tag == Some(Tag::Float) { Class::Float } else { Class::Word };
        let tag = tag.map_or_else(|| self.new_parameter(header, Class::Word), ValueId::of_tag);
        Lua { tag, payload: self.new_parameter(header, class) }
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

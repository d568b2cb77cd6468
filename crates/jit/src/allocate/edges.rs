//! Choosing what is in the registers at the start of a block, and the moves that bring each predecessor to that.
//!
//! A block starts with the registers of one predecessor, its *model*, which therefore needs few moves or none. The other
//! predecessors end with whatever moves make them agree. No edge is critical, so those moves always have a block to go in.
//!
//! A loop's header cannot wait for its back edge, so it decides beforehand. Its parameters come first, and then the values
//! from outside that the loop uses most. Values that merely live across the loop give up their registers before it.
//!
//! ```lua
//! local title, sum = name(), 0
//! for i = 1, #list do sum = sum + list[i] end
//! print(title, sum)
//! ```
//!
//! | At the header | Where it is | On the way in | On the back edge |
//! |---|---|---|---|
//! | `i` and `sum`, which are parameters | Registers | Moved there | Nothing, if the body could compute them in place |
//! | The array and the limit | Registers | Loaded if need be | Loaded again if the body evicted them |
//! | `title` | Its spill slot | Nothing | Nothing |
//!
//! If the loop makes a call, which keeps no register, only the parameters get one.

use super::{Allocator, Location, RegisterFile, Step, sequence};
use crate::ir::{BlockId, Class, ValueId};

/// The registers of each class that a loop's header leaves for the body's temporaries.
const SPARE: usize = 2;

impl Allocator<'_> {
    pub(super) fn enter_block(&mut self, id: BlockId) {
        let (graph, block) = (self.graph, &self.graph[id]);
        self.file = RegisterFile::EMPTY;
        let forward = &block.predecessors[..if block.is_loop_header { 1 } else { block.predecessors.len() }];
        // The model is a warm predecessor that has kept many values in registers.
        let kept = |from: &BlockId| self.exits[from.index()].occupied().len();
        let Some(model) = (if let [only] = *forward {
            Some(only)
        } else {
            forward.iter().copied().max_by_key(|from| (!graph[*from].is_cold, kept(from)))
        }) else {
            return;
        };
        let (file, arguments) = (self.exits[model.index()], graph[model].terminator.operands());
        let wanted = if block.is_loop_header { Some(self.wanted_in_loop(id)) } else { None };
        let is_wanted = |value: ValueId| wanted.as_ref().is_none_or(|wanted| wanted.contains(&value));
        // Values stay where the model has them, and so do parameters. Then any others take what is free.
        for register in file.occupied().iter() {
            let value = file[register];
            if self.liveness.is_live_in(id, value) {
                if is_wanted(value) { self.assign(value, register) } else { _ = self.home(value) }
            }
        }
        for (&parameter, &argument) in
            block.parameters.iter().zip(arguments).filter(|(parameter, _)| is_wanted(**parameter))
        {
            if let Some(register) = file.find(argument).filter(|&register| self.file.is_free(register)) {
                self.assign(parameter, register);
            }
        }
        for &value in wanted.as_ref().unwrap_or(&block.parameters) {
            if self.register_of(value).is_none()
                && let Some(register) = self.free_register(value)
            {
                self.assign(value, register);
            }
        }
        let parameters: Vec<_> = block.parameters.iter().map(|&parameter| self.locate(parameter)).collect();
        for (parameter, location) in block.parameters.iter().zip(&parameters) {
            if let Location::Register(register) = *location {
                self.preferred[parameter.index()] = Some(register);
            }
        }
        (self.blocks[id.index()].parameters, self.entries[id.index()]) = (parameters, self.file);
        if block.predecessors.len() > 1 || !block.parameters.is_empty() {
            forward.iter().for_each(|&from| self.connect(from, id));
        }
    }

    /// Enters a loop, and gives the values that should be in registers at its head.
    fn wanted_in_loop(&mut self, header: BlockId) -> Vec<ValueId> {
        let (graph, latch) = (self.graph, self.graph[header].predecessors[1]);
        let span = self.position..self.liveness.spans[latch.index()].end;
        let first_use = |value: ValueId| self.liveness.next_use(value, span.start).filter(|used| span.contains(used));
        let mut wanted = graph[header].parameters.clone();
        if !self.liveness.has_call(&span) {
            let start = wanted.len();
            wanted.extend(self.liveness.live_in[header.index()].iter().filter(|&&value| first_use(value).is_some()));
            let uses = |value: &ValueId| {
                let before = |end| self.liveness.uses[value.index()].partition_point(|&used| used < end);
                before(span.end) - before(span.start)
            };
            wanted[start..].sort_by_cached_key(|value| (std::cmp::Reverse(uses(value)), first_use(*value)));
        }
        let mut room = [self.machine.words.len() - SPARE, self.machine.floats.len() - SPARE];
        wanted.retain(|&value| {
            let room = &mut room[usize::from(graph.class(value) == Class::Float)];
            std::mem::replace(room, room.saturating_sub(1)) > 0
        });
        self.loops.push(span);
        wanted
    }

    /// Ends `from` with the moves that `to` needs.
    pub(super) fn connect(&mut self, from: BlockId, to: BlockId) {
        let (graph, source, target) = (self.graph, self.exits[from.index()], self.entries[to.index()]);
        let mut moves: Vec<_> = self.blocks[to.index()]
            .parameters
            .iter()
            .copied()
            .zip(graph[from].terminator.operands().iter().copied())
            .collect();
        for register in (source.occupied() | target.occupied()).iter() {
            let (arriving, leaving) = (target[register], source[register]);
            if arriving != ValueId::NONE && self.liveness.is_live_in(to, arriving) && arriving != leaving {
                moves.push((Location::Register(register), arriving));
            }
            // A value that is still needed, and has no register in `to`, will be looked for in its spill slot.
            if leaving != ValueId::NONE
                && arriving != leaving
                && self.liveness.is_live_in(to, leaving)
                && target.find(leaving).is_none()
            {
                self.home(leaving);
            }
        }
        let moves = moves
            .into_iter()
            .map(|(target, value)| (target, source.find(value).map_or_else(|| self.home(value), Location::Register)))
            .collect();
        let ordered = sequence(moves, Location::Register(self.machine.scratch));
        self.blocks[from.index()]
            .steps
            .extend(ordered.into_iter().map(|(target, source)| Step::Move { target, source }));
    }
}

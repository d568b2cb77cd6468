//! Choosing what is in the registers at the start of a block, and the moves that bring each predecessor to that.

use super::{Allocator, EMPTY, File, Location, REGISTERS, Step, members, sequence};
use crate::ir::{BlockId, Class, ValueId};

/// The registers of each class that a loop's header leaves for the body's temporaries.
const SPARE: usize = 2;

fn find(file: &File, value: ValueId) -> Option<u8> {
    file.iter().position(|&held| held == value).map(|register| register as u8)
}

impl Allocator<'_> {
    pub(super) fn enter_block(&mut self, id: BlockId) {
        let (graph, block) = (self.graph, &self.graph[id]);
        (self.file, self.occupied) = (EMPTY, 0);
        let forward = &block.predecessors[..if block.is_loop_header { 1 } else { block.predecessors.len() }];
        // The model is a warm predecessor that has kept many values in registers.
        let kept = |from: &BlockId| self.exits[from.index()].iter().filter(|&&value| value != ValueId::NONE).count();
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
        for (register, value) in (0..REGISTERS as u8).zip(file).filter(|&(_, value)| value != ValueId::NONE) {
            if self.liveness.is_live_in(id, value) {
                if is_wanted(value) { self.assign(value, register) } else { _ = self.home(value) }
            }
        }
        for (&parameter, &argument) in
            block.parameters.iter().zip(arguments).filter(|(parameter, _)| is_wanted(**parameter))
        {
            if let Some(register) = find(&file, argument).filter(|register| self.occupied & 1 << register == 0) {
                self.assign(parameter, register);
            }
        }
        for &value in wanted.as_ref().unwrap_or(&block.parameters) {
            if let Some(register) = self.free_register(value).filter(|_| self.register_of(value).is_none()) {
                self.assign(value, register);
            }
        }
        let parameters: Vec<_> = block.parameters.iter().map(|&parameter| self.locate(parameter)).collect();
        for (parameter, location) in block.parameters.iter().zip(&parameters) {
            if let Location::Register(register) = *location {
                self.preferred[parameter.index()] = register;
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
        for register in members(u32::MAX) {
            let (arriving, leaving) = (target[register as usize], source[register as usize]);
            if arriving != ValueId::NONE && self.liveness.is_live_in(to, arriving) && arriving != leaving {
                moves.push((Location::Register(register), arriving));
            }
            if leaving != ValueId::NONE
                && arriving != leaving
                && self.liveness.is_live_in(to, leaving)
                && find(&target, leaving).is_none()
            {
                self.home(leaving);
            }
        }
        let moves = moves
            .into_iter()
            .map(|(target, value)| (target, find(&source, value).map_or_else(|| self.home(value), Location::Register)))
            .collect();
        let ordered = sequence(moves, Location::Register(self.machine.scratch));
        self.blocks[from.index()]
            .steps
            .extend(ordered.into_iter().map(|(target, source)| Step::Move { target, source }));
    }
}

//! Starting a function: the outermost one, at its entry or in a loop, or one that is inlined.

use std::collections::BTreeMap;

use gibbous_bytecode::operation::Pc;
use gibbous_vm::deopt::Reason;
use gibbous_vm::value::Tag;

use super::state::Slot;
use crate::analysis::Position;
use crate::build::{Builder, Built, Function};
use crate::ir::{Class, Lua, Op};
use crate::oracle::{Bet, Prototype};

impl Builder<'_> {
    pub fn push_function(
        &mut self,
        prototype: Prototype,
        base: usize,
        closure: Lua,
        varargs: Option<usize>,
        continuation: Option<usize>,
    ) {
        let caller = (!self.functions.is_empty()).then(|| self.origin());
        let frequency = if caller.is_some() { self.call_frequency() } else { 1.0 };
        let ((number, analysis), pc) = (self.oracle.add_function(prototype, caller), prototype.first_pc());
        self.reserve_slots(base + prototype.frame_size());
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

    pub fn build_function(&mut self, start: Position) -> Built {
        self.go_to(start);
        let result = self.build_range(Position::FIRST, Position::LAST);
        self.functions.pop();
        result
    }

    pub fn build_root(&mut self, back_edge: Option<Pc>) -> Built {
        Tag::ALL.iter().for_each(|&tag| _ = self.bits(tag as u64, Class::Word));
        self.block = self.new_block(&[], false);
        self.graph.order.push(self.block);
        self.push_function(self.root, 1, Lua::UNLOADED, None, None);
        let Some(back_edge) = back_edge else {
            let start = self.enter_at_start();
            return self.build_function(start);
        };
        let (start, most) = (self.enter_loop(back_edge), self.settings.longest_around_loop);
        if self.root.length() <= most {
            return self.build_function(start);
        }
        let found = self.function().analysis.loop_around(Position::of(back_edge), start, most);
        self.go_to(start);
        self.build_alone(found)
    }

    fn enter_at_start(&mut self) -> Position {
        let (root, pc) = (self.root, self.pc());
        (0..root.parameter_count()).for_each(|register| self.put(1 + register, Slot::STORED));
        for register in 0..root.parameter_count() {
            if let Some(tag) = root.parameter_tags(register).single()
                && self.bets_on(Bet::Tags)
            {
                self.guard_stored_tag(1 + register, tag, Reason::ParameterType);
            }
        }
        self.prepare_for_recursion();
        Position::of(pc)
    }

    /// What has become of the function of the inlined frame in `slot`.
    pub fn function_in(&self, slot: usize, at_first: Lua) -> Lua {
        let was_virtual = at_first != Lua::UNLOADED && self.graph[at_first.payload].op == Op::Virtual;
        if was_virtual { self.state.slot(slot).value } else { at_first }
    }
}

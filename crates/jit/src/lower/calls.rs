//! Calls of Lua values, which keep no register, and calls of the runtime's helpers, which keep all that are live.
//! `frames.rs` has the callee's side.

use gibbous_vm::value::Tag;

use super::Lowering;
use crate::allocate::Placement;
use crate::ir::{Callee, Class, Condition, ValueId, Width};
use crate::layout::{self, SLOT};
use crate::masm::{IntegerOp, MacroAssembler, Memory, Operand, Register, RegisterSet, Stub, near};
use crate::runtime::Helper;

impl<'a, M: MacroAssembler> Lowering<'a, M> {
    /// The callee is in `slot`, with its arguments above it.
    pub(super) fn call(
        &mut self,
        value: ValueId,
        placement: &Placement,
        operands: &[Operand],
        callee: Callee,
        slot: u16,
        nesting: u8,
    ) {
        self.count_call();
        // A Lua function polls as it starts, while this frame is still under it.
        if !matches!(callee, Callee::Lua | Callee::Own) {
            self.check_for_samples();
        }
        let distance = i32::from(slot) * SLOT;
        self.add_nesting(nesting.into());
        self.masm.integer(IntegerOp::Add, M::BASE, M::BASE, distance);
        self.enter_callee(callee, operands);
        self.note_return_address(value, placement);
        self.masm.mov(placement.result.expect("a call gives the number of its results"), M::COUNT);
        self.masm.integer(IntegerOp::Subtract, M::BASE, M::BASE, distance);
        self.add_nesting(-i32::from(nesting));
    }

    /// Ends with the call instruction.
    fn enter_callee(&mut self, callee: Callee, operands: &[Operand]) {
        let masm = &mut self.masm;
        if callee != Callee::Own {
            masm.mov(M::COUNT, operands[0]);
        }
        match callee {
            Callee::Lua => {
                let prototype = masm.in_register(operands[1], M::SCRATCH);
                masm.call(Memory::at(prototype, layout::PROTOTYPE_ENTRY));
            }
            Callee::Own => {
                let entry = self.graph.own_entry.as_ref().expect("the call is to it");
                let parameters = &self.allocation.blocks[entry.block.index()].parameters;
                let targets: Vec<_> = parameters.iter().map(|&location| self.operand(location)).collect();
                self.move_all(targets.into_iter().zip(operands.iter().copied()), M::SCRATCH);
                self.masm.call_label(self.own_entry);
            }
            // Only the general way has the chance to invalidate code under stress.
            Callee::Native if operands[1] == Tag::Builtin.into() && !self.request.is_stressed => {
                masm.call(M::stub(Stub::CallBuiltin))
            }
            Callee::Native => {
                masm.mov(M::DATA, operands[1]);
                masm.call(M::stub(Stub::CallNative));
            }
            Callee::Operation(event) => {
                masm.mov(M::DATA, Tag::ALL.len() + event as usize);
                masm.call(M::stub(Stub::CallNative));
            }
            Callee::Any => {
                let (entry, chosen) = (M::SCRATCH, masm.label());
                masm.mov(M::DATA, operands[1]);
                masm.mov(entry, M::stub(Stub::CallNative));
                masm.branch(Condition::NotEqual, M::DATA, Tag::Closure, near(chosen));
                masm.mov(entry, Memory::at(M::BASE, -SLOT));
                masm.mov(entry, Memory::at(entry, layout::CLOSURE_PROTOTYPE));
                masm.mov(entry, Memory::at(entry, layout::PROTOTYPE_ENTRY));
                masm.bind(chosen);
                masm.call(entry);
            }
        }
    }

    /// Ties the frame state of a call, if it has one, to the current offset.
    pub(super) fn note_return_address(&mut self, call: ValueId, placement: &Placement) {
        if let Some(exit) = self.graph[call].exit {
            self.description.note_exit(self.masm.offset(), self.graph[call].origin, exit, placement.exit.clone());
        }
    }

    /// An inlined `pcall` or metamethod counts toward the limit of nested calls only while it makes a real call.
    pub(super) fn add_nesting(&mut self, amount: i32) {
        if amount != 0 {
            self.masm.add_to_memory(Self::vm(layout::VM_NESTING), Width::Bits32, amount);
        }
    }

    /// The scratch register that holds a result of this class while saved registers are restored.
    pub(super) fn scratch_for(class: Class) -> Register {
        if class == Class::Float { M::FLOAT_SCRATCH } else { M::SCRATCH }
    }

    /// The instruction that calls a helper.
    pub(super) fn helper(
        &mut self,
        helper: Helper,
        value: ValueId,
        result: Register,
        operands: &[Operand],
        live: RegisterSet,
    ) {
        let graph = self.graph;
        let classes = graph[value].operands.iter().map(|&operand| graph.class(operand));
        self.call_with_classes(helper, classes.zip(operands.iter().copied()), live);
        self.masm.mov(result, Self::scratch_for(result.class()));
    }

    /// Calls a helper from a slow path, with the VM and these words. Its result is left in `SCRATCH`.
    pub(super) fn call_helper(&mut self, helper: Helper, words: &[Operand], live: RegisterSet) {
        self.call_with_classes(helper, words.iter().map(|&word| (Class::Word, word)), live);
    }

    fn call_with_classes(
        &mut self,
        helper: Helper,
        arguments: impl Iterator<Item = (Class, Operand)>,
        live: RegisterSet,
    ) {
        let (mut words, mut floats) = (M::C.integer_arguments[1..].iter(), M::C.float_arguments.iter());
        let moves = arguments.map(|(class, source)| {
            let target = if class == Class::Float { floats.next() } else { words.next() };
            (Operand::Register(*target.expect("a helper takes its arguments in registers")), source)
        });
        self.preserving(live, |this| {
            this.move_all(moves, M::SCRATCH);
            this.masm.mov(M::C.integer_arguments[0], M::VM);
            this.masm.call(helper.address());
            let results = if helper.class() == Class::Float { M::C.float_results } else { M::C.integer_results };
            this.masm.mov(Self::scratch_for(helper.class()), results[0]);
        });
    }

    /// Preserves the registers in `live` across a call to native code.
    pub(super) fn preserving(&mut self, live: RegisterSet, call: impl FnOnce(&mut Self)) {
        let endangered = live - M::C.preserved;
        self.masm.push(endangered);
        call(self);
        self.masm.pop(endangered);
        self.check_for_samples();
    }
}

//! Choosing the code for each operation, and telling the allocator what that code needs.

use gibbous_vm::deopt::Reason;
use gibbous_vm::string::{Str, character};
use smallvec::SmallVec;

use super::Lowering;
use crate::allocate::{Machine, Placement};
use crate::ir::{Address, Op, ValueId};
use crate::layout::{self, SLOT};
use crate::masm::{IntegerOp, MacroAssembler, Memory, Operand, Register};

/// A target's registers, with the demands that the lowering makes on any target.
pub const fn machine<M: MacroAssembler>() -> Machine {
    Machine { words: M::WORDS, floats: M::FLOATS, scratch: M::SCRATCH, needs_register, writes_early }
}

fn needs_register(op: Op, index: usize) -> bool {
    match op {
        Op::Load(address, ..)
        | Op::LoadImmutable(address, _)
        | Op::Store(address, ..)
        | Op::GuardMemory(address, ..) => index < address.operands(),
        Op::FindEntry | Op::Measure | Op::Reach => index < 2,
        Op::GuardLacks(_) | Op::Barrier | Op::TypeName | Op::Character => index == 0,
        _ => false,
    }
}

fn writes_early(op: Op) -> bool {
    op == Op::FindEntry
}

/// The register of an operand that [`needs_register`].
pub(super) fn register(operand: Operand) -> Register {
    let Operand::Register(register) = operand else { unreachable!("the allocator has put it in a register") };
    register
}

impl<'a, M: MacroAssembler> Lowering<'a, M> {
    /// The memory that an address names. It may use `SCRATCH`.
    fn memory(&mut self, address: Address, operands: &[Operand]) -> Memory {
        let indexed = |scale, offset| Memory::indexed(register(operands[0]), register(operands[1]), scale, offset);
        match address {
            Address::Field(offset) => Memory::at(register(operands[0]), offset),
            Address::Stack(offset) => Memory::at(M::BASE, offset - SLOT),
            Address::Vm(offset) => Self::vm(offset),
            // Keys count from 1.
            Address::Element => indexed(8, -8),
            Address::Byte(offset) => indexed(1, offset),
            Address::Scaled(scale, offset) => indexed(scale, offset.into()),
            // The tags lie before the array's header, and go down.
            Address::ElementTag => {
                self.masm.integer(IntegerOp::Subtract, M::SCRATCH, operands[0], operands[1]);
                Memory::at(M::SCRATCH, layout::ARRAY_HEADER)
            }
        }
    }

    pub(super) fn instruction(&mut self, value: ValueId, placement: &'a Placement) {
        let instruction = &self.graph[value];
        let operands: SmallVec<[Operand; 4]> =
            placement.operands.iter().map(|&location| self.operand(location)).collect();
        let result = || placement.result.expect("the operation has a result");
        match instruction.op {
            Op::Load(address, width, _) | Op::LoadImmutable(address, width) => {
                let memory = self.memory(address, &operands);
                self.masm.load(result(), memory, width);
            }
            Op::Store(address, width, _) => {
                let memory = self.memory(address, &operands);
                self.masm.store(memory, width, operands[address.operands()]);
            }
            Op::StackAddress(offset) => self.masm.load_address(result(), Memory::at(M::BASE, offset - SLOT)),
            Op::Guard(condition) => {
                let exit = self.exit_label(value, placement);
                self.masm.branch(condition.negated(), operands[0], operands[1], exit);
            }
            Op::GuardMemory(address, width, condition, _) => {
                let (exit, memory) = (self.exit_label(value, placement), self.memory(address, &operands));
                self.masm.branch_on_memory(condition.negated(), memory, width, operands[address.operands()], exit);
            }
            Op::GuardProduct(checks_sign) => {
                let exit = self.exit_label(value, placement);
                self.guard_product(operands[0], operands[1], checks_sign, exit);
            }
            Op::NumberToFloat => {
                let exit = self.exit_label(value, placement);
                self.number_to_float(result(), operands[0], operands[1], exit);
            }
            Op::FloatToInteger => {
                let exit = self.exit_label(value, placement);
                self.masm.convert_exactly(result(), operands[0], exit);
            }
            Op::Poll => self.poll(value, placement),
            Op::TypeName => {
                self.masm.mov(result(), Memory::indexed(M::VM, register(operands[0]), 8, layout::VM_TYPE_NAMES))
            }
            Op::Character => self.character(result(), register(operands[0])),
            Op::Helper(helper) => self.helper(helper, value, result(), &operands, placement.live),
            Op::Call(callee, slot, nesting) => self.call(value, placement, &operands, callee, slot, nesting),
            Op::CallC(index, _) => self.call_c(value, placement, &operands, &self.graph.c_calls[index as usize]),
            Op::Vectors(index) => {
                self.vector_loop(&self.graph.vector_loops[index as usize], result(), &operands, placement.live)
            }
            Op::LookAhead(index) => {
                self.look_ahead(&self.graph.look_aheads[index as usize], result(), &operands, placement.live)
            }
            Op::LeaveVarargFrame => self.leave_vararg_frame(),
            Op::GuardLacks(event) => self.guard_lacks(value, placement, register(operands[0]), event),
            Op::FindField => self.find_field(result(), operands[0], operands[1]),
            Op::FindEntry => {
                // The operand itself may be in a register, if the key is the same constant.
                let tag = self.graph.constant(instruction.operands[2]).expect("the key's tag is known");
                self.find_entry(result(), register(operands[0]), register(operands[1]), tag)
            }
            Op::Measure => self.measure(register(operands[0]), register(operands[1]), operands[2]),
            Op::Reach => self.reach(register(operands[0]), register(operands[1]), operands[2]),
            Op::Allocate(size) => self.allocate(result(), size, placement.live),
            Op::Charge(bytes) => self.charge(bytes, placement.live),
            Op::ChargeAt(bytes) => self.charge_at(operands[0], bytes, placement.live),
            Op::Barrier => self.barrier(register(operands[0]), operands[1], operands[2], placement.live),
            op => self.arithmetic(op, result(), &operands, placement.live),
        }
    }

    /// Unlike any other exit, this one may come back: the VM can serve the poll word and restore the registers.
    fn poll(&mut self, value: ValueId, placement: &'a Placement) {
        let (origin, exit) = (self.graph[value].origin, self.graph[value].exit.expect("a poll can exit"));
        debug_assert_eq!(exit.reason, Reason::Poll);
        let resume = self.masm.label();
        let serve = self.defer(resume, move |this| this.leave(origin, exit, placement));
        self.masm.branch_if_polled(Self::vm(layout::VM_POLL), serve);
        self.masm.bind(resume);
    }

    /// The strings of one byte are a static array.
    fn character(&mut self, result: Register, byte: Register) {
        const _: () = assert!(size_of::<Str>() == 3 * 8);
        self.masm.load_address(M::SCRATCH, Memory::indexed(byte, byte, 2, 0));
        self.masm.mov(result, character(0).address());
        self.masm.load_address(result, Memory::indexed(result, M::SCRATCH, 8, 0));
    }
}

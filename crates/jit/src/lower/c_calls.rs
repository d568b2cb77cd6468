//! Calls of C functions through the FFI.
//!
//! The builder has decided where each operand goes, by the convention's plan. What is left is the protocol that the
//! FFI's `native/boundary.rs` describes. For `ffi.C.labs(n)`, in a state that has made a callback:
//!
//! ```text
//! make the frame that the FFI's own `__call` would have; set the landing; clear `was_called_back`     (*)
//! errno = the state's errno
//! save live registers; move `n` and the function's address into place; call, through the relay    (*)
//! returned:  the state's errno = errno
//!            was_called_back? ──▶ drop the saved registers; let the VM finish the call; depart         (*)
//! restore live registers
//! ```
//!
//! In a state without callbacks or C++ the frame, the relay and the test are left out, and the call is no dearer than a
//! helper's. A callback may run any Lua code, so after one nothing that this code knows is still true, and it does not go on.

use gibbous_abi::{Register as CRegister, Word};
use gibbous_ffi::native::relay;
use gibbous_vm::frame::{Link, LinkKind};
use gibbous_vm::optimized::Departure;
use gibbous_vm::value::Tag;

use super::Lowering;
use crate::allocate::Placement;
use crate::ir::{CCall, CFrame, CResult, Condition, ValueId, Width};
use crate::layout::{self, SLOT, SLOT_LINK};
use crate::masm::{IntegerOp, Label, MacroAssembler, Memory, Operand, Register};
use crate::runtime::finish_called_back;

fn choose(register: CRegister, integers: &[Register], floats: &[Register]) -> Register {
    match register {
        CRegister::Integer(index) => integers[usize::from(index)],
        CRegister::Vector(index) => floats[usize::from(index)],
        CRegister::VectorHigh(_) => unreachable!("the builder leaves such calls to the FFI"),
    }
}

impl<'a, M: MacroAssembler> Lowering<'a, M> {
    fn result_register(register: CRegister) -> Register {
        choose(register, M::C.integer_results, M::C.float_results)
    }

    fn argument_register(register: CRegister) -> Register {
        choose(register, M::C.integer_arguments, M::C.float_arguments)
    }

    /// The first operand is the function's address.
    pub(super) fn call_c(&mut self, value: ValueId, placement: &Placement, operands: &[Operand], call: &'a CCall) {
        let returned = self.masm.label();
        if let Some(frame) = &call.frame {
            self.start_c_frame(frame, returned);
        }
        self.masm.load(M::SCRATCH, Self::vm(layout::VM_ERRNO), Width::Bits32);
        self.masm.store_thread_local(self.request.errno_offset, M::SCRATCH);
        self.preserving(placement.live, |this| {
            this.adjust_stack(IntegerOp::Subtract, call);
            this.pass_to_c(call, operands);
            this.masm.call_c(call.vector_count, call.frame.as_ref().map(|_| relay as *const () as usize));
            this.masm.bind(returned);
            this.note_return_address(value, placement);
            this.save_errno();
            if let Some(frame) = &call.frame {
                this.end_c_frame(call, frame, returned);
            }
            match call.result {
                CResult::Words(registers) => this.take_words(registers),
                CResult::Gathered => this.gather_result(call),
                CResult::Memory => {}
            }
            this.adjust_stack(IntegerOp::Add, call);
        });
        let result = placement.result.expect("even a call of a void function has a register");
        self.masm.mov(result, Self::scratch_for(result.class()));
    }

    /// Makes room for the arguments in memory, or gives it back.
    fn adjust_stack(&mut self, op: IntegerOp, call: &CCall) {
        if call.stack_bytes > 0 {
            self.masm.integer(op, M::STACK, M::STACK, call.stack_bytes);
        }
    }

    fn pass_to_c(&mut self, call: &CCall, operands: &[Operand]) {
        let on_stack = |offset: usize| Memory::at(M::STACK, offset as i32);
        let mut moves = vec![(M::C.function.into(), operands[0])];
        for (&argument, &operand) in call.arguments.iter().zip(&operands[1..]) {
            match argument {
                Word::Stack(offset) => self.masm.store(on_stack(offset), Width::Bits64, operand),
                Word::Register(register) => moves.push((Self::argument_register(register).into(), operand)),
            }
        }
        self.move_all(moves, M::SCRATCH);
        for &(argument, copy) in &call.copies {
            match argument {
                Word::Register(register) => self.masm.load_address(Self::argument_register(register), on_stack(copy)),
                Word::Stack(offset) => {
                    self.masm.load_address(M::SCRATCH, on_stack(copy));
                    self.masm.store(on_stack(offset), Width::Bits64, M::SCRATCH);
                }
            }
        }
    }

    /// Leaves the first in a scratch register, and the second in the VM.
    fn take_words(&mut self, registers: [Option<CRegister>; 2]) {
        let [first, second] = registers.map(|register| register.map(Self::result_register));
        if let Some(second) = second {
            self.masm.store(Self::vm(layout::VM_HELPER_PAYLOAD), Width::Bits64, second);
        }
        if let Some(first) = first {
            self.masm.mov(Self::scratch_for(first.class()), first);
        }
    }

    /// Stores what is in registers in the VM's buffer for results. Only a `float` takes less than a word.
    fn gather_result(&mut self, call: &CCall) {
        for piece in &call.result_pieces {
            let place = Self::vm(layout::VM_SAVED_REGISTERS + i32::from(piece.offset));
            let width = if piece.size == 8 { Width::Bits64 } else { Width::Float32 };
            self.masm.store(place, width, Self::result_register(piece.register));
        }
    }

    /// Storing it only when it has changed keeps each call of a loop from waiting for the one before.
    fn save_errno(&mut self) {
        let (saved, done) = (Self::vm(layout::VM_ERRNO), self.masm.label());
        let changed = self.defer(done, move |this| this.masm.store(saved, Width::Bits32, M::COUNT));
        self.masm.load_thread_local(M::COUNT, self.request.errno_offset);
        self.masm.branch_on_memory(Condition::NotEqual, saved, Width::Bits32, M::COUNT, changed);
        self.masm.bind(done);
    }

    /// Makes the frame that the FFI's own method would have, linked to the return address of the call.
    fn start_c_frame(&mut self, frame: &CFrame, returned: Label) {
        let (masm, function) = (&mut self.masm, (frame.slot as i32 - 1) * SLOT);
        masm.store(Memory::at(M::BASE, function), Width::Bits64, frame.method);
        masm.load_label(M::SCRATCH, returned);
        masm.integer(IntegerOp::Or, M::SCRATCH, M::SCRATCH, Link::new(LinkKind::Optimized, 0).of_class(Tag::Builtin).0);
        masm.store(Memory::at(M::BASE, function + SLOT_LINK), Width::Bits64, M::SCRATCH);

        let (thread, slot) = (M::SCRATCH, M::COUNT);
        masm.mov(thread, Self::vm(layout::VM_CURRENT));
        masm.load_address(slot, Memory::at(M::BASE, function + SLOT));
        masm.store(Memory::at(thread, layout::THREAD_BASE), Width::Bits64, slot);
        masm.integer(IntegerOp::Add, slot, slot, frame.values as i32 * SLOT);
        masm.store(Memory::at(thread, layout::THREAD_TOP), Width::Bits64, slot);
        masm.store(Memory::at(thread, layout::THREAD_SPILL), Width::Bits64, M::SPILL);
        masm.store(Self::vm(layout::VM_C_LANDING), Width::Bits64, M::STACK);
        masm.store(Self::vm(layout::VM_WAS_CALLED_BACK), Width::Bits8, 0);
        self.add_nesting(frame.nesting as i32);
    }

    fn end_c_frame(&mut self, call: &'a CCall, frame: &'a CFrame, returned: Label) {
        let resume = self.masm.label();
        let called_back = self.defer(resume, move |this| {
            let &[vm, address, result_type, is_in_memory, ..] = M::C.integer_arguments else {
                unreachable!("C takes six arguments in registers")
            };
            this.gather_result(call);
            let masm = &mut this.masm;
            masm.mov(M::STACK, Self::vm(layout::VM_C_LANDING));
            masm.mov(vm, M::VM);
            masm.load_label(address, returned);
            masm.mov(result_type, frame.result);
            masm.mov(is_in_memory, u8::from(call.result == CResult::Memory));
            masm.call(finish_called_back as *const () as usize);
            masm.depart(Departure::Pending);
        });
        self.masm.branch_on_memory(
            Condition::NotEqual,
            Self::vm(layout::VM_WAS_CALLED_BACK),
            Width::Bits8,
            0,
            called_back,
        );
        self.masm.bind(resume);
        self.add_nesting(-(frame.nesting as i32));
    }
}

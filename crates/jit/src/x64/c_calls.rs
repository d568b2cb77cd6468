//! Machine code for calling C functions by the System V convention. The FFI's `native/boundary.rs` says what a caller
//! owes to `errno` and to callbacks.

use dynasmrt::{DynamicLabel, DynasmApi, DynasmLabelApi};
use gibbous_ffi::native::{Passing, Register, errno_offset, give_result};
use gibbous_ffi::types::TypeId;
use gibbous_vm::Vm;
use gibbous_vm::api::Call;
use gibbous_vm::frame::{Link, LinkKind};
use gibbous_vm::optimized::Departure;
use gibbous_vm::value::Tag;

use super::assembler::{Memory, Operand};
use super::emit::Emitter;
use super::{BASE, RAX, RCX, RDX, RSP, VM, XMM0, XMM15};
use crate::allocate::{Location, Placement};
use crate::ir::{CArgument, CCall, CFrame, ValueId};
use crate::layout::{self, SLOT, SLOT_LINK};

const INTEGER_ARGUMENTS: [u8; 6] = [7, 6, RDX, RCX, 8, 9];
const INTEGER_RESULTS: [u8; 2] = [RAX, RDX];
/// Holds the function's address: no argument goes there.
const R11: u8 = 11;

fn number(register: Register, integers: &[u8]) -> u8 {
    match register {
        Register::Integer(index) => integers[usize::from(index)],
        Register::Vector(index) | Register::VectorHigh(index) => XMM0 + index,
    }
}

fn result_registers(call: &CCall) -> [Option<u8>; 2] {
    let Passing::Registers(registers) = call.result else { return [None; 2] };
    registers.map(|register| register.map(|register| number(register, &INTEGER_RESULTS)))
}

/// Ends a call that has called back. Its result is in `first` and `second`, or else is the last value of its frame.
extern "C" fn finish(vm: &mut Vm, address: usize, first: u64, second: u64, id: TypeId, is_in_memory: bool) {
    vm.finish_called_back(
        address,
        |vm| if is_in_memory { Ok(1) } else { give_result(Call::new(vm), id, [first, second]) },
    );
}

impl<'a> Emitter<'a> {
    pub(super) fn call_c(&mut self, value: ValueId, placement: &'a Placement, call: &'a CCall) {
        let (returned, errno) = (self.assembler.label(), errno_offset() as i32);
        call.frame.iter().for_each(|frame| self.start_c_frame(frame, returned));
        x64!(self.assembler; mov eax, [r15 + layout::VM_ERRNO]; fs mov [DWORD errno], eax);
        self.saving(placement.live, |emitter| {
            emitter.pass_to_c(call, &placement.operands);
            x64!(emitter.assembler; mov eax, call.vector_count.into(); call r11; =>returned);
            if let Some(exit) = emitter.graph()[value].exit {
                let origin = emitter.graph()[value].origin;
                emitter.description.note_exit(emitter.assembler.offset(), origin, exit, placement.exit.clone());
            }
            // Storing it only when it has changed keeps each call of a loop from waiting for the one before.
            let kept = emitter.assembler.label();
            let changed = emitter.defer(kept, |emitter| x64!(emitter.assembler; mov [r15 + layout::VM_ERRNO], ecx));
            x64!(emitter.assembler; fs mov ecx, [DWORD errno]; cmp ecx, [r15 + layout::VM_ERRNO]; jne =>changed; =>kept);
            call.frame.iter().for_each(|frame| emitter.end_c_frame(call, frame, returned));
            let [first, second] = result_registers(call);
            if let Some(second) = second {
                emitter.assembler.store(Memory::at(VM, layout::VM_HELPER_PAYLOAD), Operand::Register(second));
            }
            if let Some(first) = first.filter(|&first| first >= XMM0) {
                emitter.assembler.load(XMM15, Operand::Register(first));
            }
            if call.stack_bytes > 0 {
                alu!(emitter.assembler, add, RSP, Operand::Immediate(call.stack_bytes as u64));
            }
        });
        self.assembler.load(placement.result, Operand::Register(if placement.result >= XMM0 { XMM15 } else { RAX }));
    }

    /// The first location is that of the function's address.
    fn pass_to_c(&mut self, call: &CCall, locations: &[Location]) {
        if call.stack_bytes > 0 {
            alu!(self.assembler, sub, RSP, Operand::Immediate(call.stack_bytes as u64));
        }
        let mut moves = vec![(Location::Register(R11), locations[0])];
        for (&argument, &location) in call.arguments.iter().zip(&locations[1..]) {
            match argument {
                CArgument::Stack(offset) => {
                    self.assembler.store(Memory::at(RSP, offset as i32), self.operand(location))
                }
                CArgument::Register(register) => {
                    moves.push((Location::Register(number(register, &INTEGER_ARGUMENTS)), location))
                }
            }
        }
        self.move_all(moves, RAX);
    }

    /// Makes the frame that the FFI's own method would have.
    fn start_c_frame(&mut self, frame: &CFrame, returned: DynamicLabel) {
        let (function, link) =
            ((frame.slot as i32 - 1) * SLOT, Link::new(LinkKind::Optimized, 0).of_class(Tag::Builtin));
        self.assembler.store(Memory::at(BASE, function), Operand::Immediate(frame.method));
        self.assembler.load(RCX, Operand::Immediate(link.0));
        x64!(self.assembler
            ; lea rax, [=>returned]; or rax, rcx; mov [rbx + function + SLOT_LINK], rax
            ; mov rax, [BYTE r15 + layout::VM_CURRENT as i8]
            ; lea rcx, [rbx + function + SLOT]; mov [rax + layout::THREAD_BASE], rcx
            ; add rcx, frame.values as i32 * SLOT; mov [rax + layout::THREAD_TOP], rcx
            ; mov [rax + layout::THREAD_SPILL], r14
            ; mov [r15 + layout::VM_C_LANDING], rsp
            ; mov BYTE [r15 + layout::VM_WAS_CALLED_BACK], 0
        );
        if frame.nesting > 0 {
            x64!(self.assembler; add DWORD [r15 + layout::VM_NESTING], frame.nesting as i32);
        }
    }

    fn end_c_frame(&mut self, call: &'a CCall, frame: &'a CFrame, returned: DynamicLabel) {
        let resume = self.assembler.label();
        let called_back = self.defer(resume, move |emitter| {
            let sources = result_registers(call).into_iter().zip([RDX, RCX]);
            let moves =
                sources.filter_map(|(source, target)| Some((Location::Register(target), Location::Register(source?))));
            emitter.move_all(moves.collect(), R11);
            x64!(emitter.assembler
                ; mov rsp, [r15 + layout::VM_C_LANDING]
                ; mov rdi, r15; lea rsi, [=>returned]
                ; mov r8d, frame.result as i32; mov r9d, (call.result == Passing::Memory).into()
            );
            emitter.assembler.call_address(finish as *const () as usize);
            x64!(emitter.assembler; mov eax, Departure::Pending as i32; jmp QWORD [rsp]);
        });
        x64!(self.assembler; cmp BYTE [r15 + layout::VM_WAS_CALLED_BACK], 0; jne =>called_back; =>resume);
        if frame.nesting > 0 {
            x64!(self.assembler; sub DWORD [r15 + layout::VM_NESTING], frame.nesting as i32);
        }
    }
}

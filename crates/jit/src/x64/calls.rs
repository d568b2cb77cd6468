//! Machine code for entering and leaving frames, and for calling helpers.

use dynasmrt::{DynasmApi, DynasmLabelApi};
use gibbous_vm::frame::{Link, LinkKind};
use gibbous_vm::optimized::Departure;
use gibbous_vm::value::Tag;

use super::assembler::{Memory, Operand};
use super::emit::Emitter;
use super::{BASE, PRESERVED, RAX, RCX, RDX, RSP, XMM0, XMM15, stubs};
use crate::allocate::{Location, Placement, sequence};
use crate::ir::{Callee, Class, Condition, Origin, ValueId};
use crate::layout::{self, SLOT, SLOT_LINK, SLOT_TAG};
use crate::runtime::Helper;

/// The length of the instruction that pops the return address, with which every entry starts. A tail call skips it.
const POP_LENGTH: i8 = 3;
/// Where a C function takes its arguments, after the VM.
const WORD_ARGUMENTS: [u8; 5] = [6, RDX, RCX, 8, 9];

impl<'a> Emitter<'a> {
    pub(super) fn loop_prologue(&mut self) -> usize {
        alu!(self.assembler, sub, super::SPILL, Operand::Immediate(self.spill_bytes as u64));
        0
    }

    /// Links the frame and makes room for it. Where there is none or the poll word is set, it leaves the call to the
    /// VM, which deals with that and comes back; `before_leaving` has to put the arguments where the VM expects them.
    fn open_frame(&mut self, before_leaving: impl FnOnce(&mut Self) + 'a) {
        let prototype = self.unit.functions[0].prototype;
        let (parameters, extent) = (i32::from(prototype.parameter_count), self.unit.slots as i32 * SLOT);
        let checked = self.assembler.label();
        let vm_field = |offset| Operand::Memory(Memory::at(super::VM, offset));
        let refuse = self.defer(checked, |emitter| {
            before_leaving(emitter);
            x64!(emitter.assembler; mov eax, Departure::Call as i32; jmp QWORD [rsp]);
        });
        let start = self.assembler.offset();
        x64!(self.assembler; pop QWORD [BYTE rbx + (SLOT_LINK - SLOT) as i8]);
        debug_assert_eq!(self.assembler.offset() - start, POP_LENGTH as usize);
        if prototype.is_vararg {
            x64!(self.assembler; lea rax, [rcx + parameters]; shl rax, 4; lea rax, [rax + rbx + extent]);
        } else {
            with_memory!(self.assembler, Memory::at(BASE, extent - SLOT), [lea rax,], []);
        }
        self.assembler.compare(Condition::Below, Operand::Register(RAX), vm_field(layout::VM_STACK_LIMIT));
        x64!(self.assembler; ja =>refuse);
        self.assembler.jump_if_polled(refuse);
        with_memory!(self.assembler, Memory::at(super::SPILL, -self.spill_bytes), [lea rax,], []);
        self.assembler.compare(Condition::Less, Operand::Register(RAX), vm_field(layout::VM_SPILL_LIMIT));
        x64!(self.assembler; jl =>refuse; mov r14, rax; =>checked);
    }

    /// The entry of the function's calls to itself, which goes on into the block that takes their arguments.
    pub(super) fn own_prologue(&mut self) {
        let entry = self.graph().own_entry.as_ref().expect("the graph has one");
        self.assembler.bind(self.own_entry);
        self.open_frame(|emitter| {
            let locations = &emitter.allocation.blocks[entry.block.index()].parameters;
            for (&(slot, tag), &location) in entry.unboxed.iter().zip(locations) {
                let offset = (slot as i32 - 1) * SLOT;
                emitter.assembler.store(Memory::at(BASE, offset), emitter.operand(location));
                x64!(emitter.assembler; mov BYTE [rbx + offset + SLOT_TAG], tag as i8);
            }
            x64!(emitter.assembler; mov ecx, emitter.unit.functions[0].prototype.parameter_count.into());
        });
    }

    /// Gives the offset at which the frame's link is taken to be in place.
    pub(super) fn prologue(&mut self) -> usize {
        let prototype = self.unit.functions[0].prototype;
        let (parameters, padded) = (i32::from(prototype.parameter_count), self.assembler.label());
        self.open_frame(|_| {});
        if parameters > 0 {
            let pad = self.defer(padded, move |emitter| {
                x64!(emitter.assembler
                    ; again:
                    ; lea eax, [rcx + rcx]; mov BYTE [rbx + rax * 8 + SLOT_TAG], Tag::Nil as i8
                    ; inc ecx; cmp ecx, parameters; jb BYTE <again
                );
            });
            self.assembler.compare(Condition::Below, Operand::Register(RCX), Operand::Immediate(parameters as u64));
            x64!(self.assembler; jb =>pad; =>padded);
        }
        if prototype.is_vararg {
            self.move_vararg_frame(parameters);
        }
        POP_LENGTH as usize
    }

    /// Moves the function and its parameters above the `rcx` arguments.
    fn move_vararg_frame(&mut self, parameters: i32) {
        x64!(self.assembler
            ; lea rsi, [rcx + rcx]; lea rsi, [rbx + rsi * 8]
            ; mov rax, [rbx - SLOT]; mov [rsi], rax
            ; mov rax, QWORD Link::new(LinkKind::Vararg, 1).0 as i64; add rax, rcx; mov [rsi + SLOT_LINK], rax
        );
        for offset in (0..parameters).map(|index| index * SLOT) {
            x64!(self.assembler
                ; mov rax, [rbx + offset]; mov [rsi + offset + SLOT], rax
                ; movzx eax, BYTE [rbx + offset + SLOT_TAG]; mov [rsi + offset + SLOT + SLOT_TAG], al
                ; mov BYTE [rbx + offset + SLOT_TAG], Tag::Nil as i8
            );
        }
        x64!(self.assembler; lea rbx, [rsi + SLOT]);
    }

    pub(super) fn return_to_caller(&mut self, origin: Origin, link: Location, count: Location) {
        self.attribute_to(origin);
        self.check_for_samples();
        self.assembler.load(RCX, self.operand(count));
        self.assembler.load(RDX, self.operand(link));
        alu!(self.assembler, add, super::SPILL, Operand::Immediate(self.spill_bytes as u64));
        x64!(self.assembler; mov rax, rdx; shr rax, 56);
        self.assembler.fit_jump(0);
        x64!(self.assembler; jnz BYTE >other; push rdx; ret; other:);
        // A tail call has set a flag, or the caller is not optimized code.
        x64!(self.assembler
            ; test al, 0x0f; jnz BYTE >depart
            ; shl rdx, 16; shr rdx, 16; push rdx; ret
            ; depart:
            ; mov eax, Departure::Return as i32; jmp QWORD [rsp]
        );
    }

    pub(super) fn tail_call(&mut self, origin: Origin, prototype: Location, count: Location) {
        self.attribute_to(origin);
        self.check_for_samples();
        self.count_call();
        self.assembler.load(RCX, self.operand(count));
        self.assembler.load(RAX, self.operand(prototype));
        alu!(self.assembler, add, super::SPILL, Operand::Immediate(self.spill_bytes as u64));
        x64!(self.assembler; mov rax, [rax + layout::PROTOTYPE_ENTRY]; lea rax, [BYTE rax + POP_LENGTH]; jmp rax);
    }

    pub(super) fn call(&mut self, value: ValueId, placement: &'a Placement, callee: Callee, slot: u16, nesting: u8) {
        self.count_call();
        // A Lua function polls as it starts, while this frame is still under it.
        if !matches!(callee, Callee::Lua | Callee::Own) {
            self.check_for_samples();
        }
        let operands: Vec<_> = placement.operands.iter().map(|&location| self.operand(location)).collect();
        let (assembler, distance) = (&mut self.assembler, Operand::Immediate(u64::from(slot) * SLOT as u64));
        if nesting > 0 {
            x64!(assembler; add DWORD [r15 + layout::VM_NESTING], nesting as i32);
        }
        alu!(assembler, add, BASE, distance);
        if callee != Callee::Own {
            assembler.load(RCX, operands[0]);
        }
        let native = stubs::call_native as *const () as usize;
        match callee {
            Callee::Lua => {
                let prototype = assembler.in_register(operands[1], RAX);
                assembler.fit_jump(0);
                x64!(assembler; call QWORD [BYTE Rq(prototype) + layout::PROTOTYPE_ENTRY as i8]);
            }
            Callee::Own => {
                let entry = self.graph().own_entry.as_ref().expect("the call is to it");
                let parameters = self.allocation.blocks[entry.block.index()].parameters.iter().copied();
                self.move_all(parameters.zip(placement.operands.iter().copied()).collect(), RAX);
                self.assembler.fit_jump(0);
                x64!(self.assembler; call =>self.own_entry);
            }
            Callee::Native if operands[1] == Operand::Immediate(Tag::Builtin as u64) && !self.is_stressed => {
                assembler.call_address(stubs::call_builtin as *const () as usize);
            }
            Callee::Native | Callee::Operation(_) => {
                assembler.load(
                    RDX,
                    if let Callee::Operation(event) = callee {
                        Operand::Immediate(Tag::ALL.len() as u64 + event as u64)
                    } else {
                        operands[1]
                    },
                );
                assembler.call_address(native);
            }
            Callee::Any => {
                assembler.load(RDX, operands[1]);
                x64!(assembler
                    ; mov rax, QWORD native as i64
                    ; cmp edx, Tag::Closure as i32; jne BYTE >go
                    ; mov rax, [rbx - SLOT]; mov rax, [rax + layout::CLOSURE_PROTOTYPE]; mov rax, [rax + layout::PROTOTYPE_ENTRY]
                    ; go:
                    ; call rax
                );
            }
        }
        let instruction = &self.graph()[value];
        self.description.note_exit(
            self.assembler.offset(),
            instruction.origin,
            instruction.exit.expect("a call has a state"),
            placement.exit.clone(),
        );
        self.assembler.load(placement.result, Operand::Register(RCX));
        alu!(self.assembler, sub, BASE, distance);
        if nesting > 0 {
            x64!(self.assembler; sub DWORD [r15 + layout::VM_NESTING], nesting as i32);
        }
    }

    /// Calls a helper, preserving the registers in `live`. Its result is left in `rax` or `xmm15`.
    pub(super) fn call_helper(&mut self, helper: Helper, locations: &[Location], values: &[ValueId], live: u32) {
        let (mut words, mut floats) = (WORD_ARGUMENTS.into_iter(), XMM0..);
        let mut target =
            |&value: &ValueId| if self.graph().class(value) == Class::Float { floats.next() } else { words.next() };
        let targets = values
            .iter()
            .map(|value| Location::Register(target(value).expect("a helper takes its arguments in registers")));
        let moves = targets.zip(locations.iter().copied()).collect();
        self.call_saving(helper, live, |emitter| emitter.move_all(moves, RAX));
    }

    /// Makes each `(target, source)` move as if all at once.
    pub(super) fn move_all(&mut self, moves: Vec<(Location, Location)>, scratch: u8) {
        for (target, source) in sequence(moves, Location::Register(scratch)) {
            self.assembler.copy(self.operand(target), self.operand(source));
        }
    }

    /// The same, where `pass_arguments` fills the registers from `rsi` on.
    pub(super) fn call_saving(&mut self, helper: Helper, live: u32, pass_arguments: impl FnOnce(&mut Self)) {
        self.saving(live, |emitter| {
            pass_arguments(emitter);
            x64!(emitter.assembler; mov rdi, r15);
            emitter.assembler.call_address(helper.address());
            if helper.class() == Class::Float {
                emitter.assembler.load(XMM15, Operand::Register(XMM0));
            }
        });
    }

    /// Preserves the registers in `live` across a call to native code, for which it keeps the stack aligned.
    pub(super) fn saving(&mut self, live: u32, call: impl FnOnce(&mut Self)) {
        let saved = || (0..32u8).filter(move |register| live & !PRESERVED & 1 << register != 0);
        let (words, floats) =
            (saved().filter(|&register| register < XMM0), saved().filter(|&register| register >= XMM0));
        let room = Operand::Immediate(8 * (floats.clone().count() + saved().count() % 2) as u64);
        let place = |index: usize| Memory::at(RSP, 8 * index as i32);
        words.clone().for_each(|register| x64!(self.assembler; push Rq(register)));
        if room != Operand::Immediate(0) {
            alu!(self.assembler, sub, RSP, room);
        }
        floats
            .clone()
            .enumerate()
            .for_each(|(index, register)| self.assembler.store(place(index), Operand::Register(register)));
        call(self);
        floats.enumerate().for_each(|(index, register)| self.assembler.load(register, Operand::Memory(place(index))));
        if room != Operand::Immediate(0) {
            alu!(self.assembler, add, RSP, room);
        }
        words.rev().for_each(|register| x64!(self.assembler; pop Rq(register)));
        self.check_for_samples();
    }
}

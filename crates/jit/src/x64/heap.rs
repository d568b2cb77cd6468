//! Machine code for the operations that know how tables and the heap are laid out.

use dynasmrt::{DynasmApi, DynasmLabelApi};
use gibbous_vm::heap::{Cursor, Header, class_of};
use gibbous_vm::semantics::Event;
use gibbous_vm::table::{INTEGER_HASH_MULTIPLIER, INTEGER_HASH_RUN_BITS, ShapeId};
use gibbous_vm::value::Tag;

use super::assembler::{Memory, Operand};
use super::emit::Emitter;
use super::{RAX, RCX, VM, stubs};
use crate::allocate::Placement;
use crate::ir::{Condition, ValueId};
use crate::layout::{self, NIL_SLOT};
use crate::runtime::Helper;

const RSI: u8 = 6;

impl<'a> Emitter<'a> {
    fn first_register(&mut self, placement: &Placement) -> u8 {
        self.assembler.in_register(self.operand(placement.operands[0]), RAX)
    }

    pub(super) fn allocate(&mut self, placement: &'a Placement, size: u32) {
        let (class, result, done) = (class_of(size as usize), placement.result, self.assembler.label());
        let cursor = layout::VM_CURSORS + (class * size_of::<Cursor>()) as i32;
        let refill = self.defer(done, move |emitter| {
            emitter.call_saving(Helper::Refill, placement.live, |emitter| {
                emitter.assembler.load(RSI, Operand::Immediate(class as u64))
            });
            emitter.assembler.load(result, Operand::Register(RAX));
        });
        let (next, end) = (Memory::at(VM, cursor + layout::CURSOR_NEXT), Memory::at(VM, cursor + layout::CURSOR_END));
        self.assembler.load(result, Operand::Memory(next));
        self.assembler.compare(Condition::Equal, Operand::Register(result), Operand::Memory(end));
        x64!(self.assembler; je =>refill);
        with_memory!(self.assembler, Memory::at(result, size as i32), [lea rax,], []);
        self.assembler.store(next, Operand::Register(RAX));
        self.assembler.bind(done);
    }

    pub(super) fn charge(&mut self, placement: &'a Placement, bytes: u32) {
        let done = self.assembler.label();
        let overdrawn =
            self.defer(done, move |emitter| emitter.call_saving(Helper::RequestCollection, placement.live, |_| {}));
        x64!(self.assembler; sub QWORD [BYTE r15 + layout::VM_BUDGET as i8], bytes as i32);
        self.assembler.fit_jump(0);
        x64!(self.assembler; js =>overdrawn; =>done);
    }

    pub(super) fn barrier(&mut self, placement: &'a Placement) {
        let (object, done) = (self.first_register(placement), self.assembler.label());
        let (tag, target) = (self.operand(placement.operands[1]), self.operand(placement.operands[2]));
        let remember = self.defer(done, move |emitter| {
            let assembler = &mut emitter.assembler;
            if !matches!(tag, Operand::Immediate(_)) {
                let tag = assembler.in_register(tag, RAX);
                x64!(assembler; cmp Rq(tag), Tag::String as i32; jb =>done);
            }
            assembler.load(RCX, target);
            x64!(assembler; movzx eax, BYTE [rcx + layout::COLOR]; test al, [r15 + layout::VM_EPOCH]; jnz =>done);
            emitter.call_saving(
                Helper::Remember,
                placement.live,
                |emitter| x64!(emitter.assembler; mov rsi, Rq(object); mov rdx, rcx),
            );
        });
        x64!(self.assembler; test BYTE [BYTE Rq(object) + layout::COLOR as i8], Header::BLACK as i8);
        self.assembler.jump_if(Condition::Overlapping, remember);
        self.assembler.bind(done);
    }

    pub(super) fn guard_lacks(&mut self, value: ValueId, placement: &'a Placement, event: Event) {
        let (exit, done) = (self.exit_label(value, placement), self.assembler.label());
        let metatable = self.first_register(placement);
        let look = self.defer(done, move |emitter| {
            x64!(emitter.assembler
                ; mov ecx, [BYTE Rq(metatable) + layout::SHAPE as i8]; shl ecx, 4; add rcx, [r15 + layout::VM_SHAPES]
                ; test BYTE [rcx + layout::SHAPE_ABSENT_EVENTS], event.absence_bit() as i8; jnz =>done
            );
            emitter.call_saving(
                Helper::HasHandler,
                placement.live,
                |emitter| x64!(emitter.assembler; mov rsi, Rq(metatable); mov edx, event as i32),
            );
            x64!(emitter.assembler; test rax, rax; jnz =>exit);
        });
        x64!(self.assembler
            ; test Rq(metatable), Rq(metatable); jz BYTE =>done
            ; test BYTE [BYTE Rq(metatable) + layout::ABSENT_EVENTS as i8], event.absence_bit() as i8; jz =>look
            ; =>done
        );
    }

    /// The registers of the table, the array and the key that `Measure` and `Reach` take.
    fn table_array_and_key(&mut self, operands: &[Operand]) -> [u8; 3] {
        let [Operand::Register(table), Operand::Register(array), key] = *operands else {
            unreachable!("the table and the array are in registers")
        };
        [table, array, self.assembler.in_register(key, RCX)]
    }

    pub(super) fn measure(&mut self, operands: &[Operand]) {
        let [table, array, length] = self.table_array_and_key(operands);
        x64!(self.assembler
            ; mov eax, [BYTE Rq(array) + layout::ARRAY_NOMINAL_SIZE as i8]; shr eax, 1
            ; cmp eax, Rd(length); jae BYTE >done
            ; mov [BYTE Rq(table) + layout::REACH as i8], Rd(length)
            ; done:
        );
    }

    pub(super) fn reach(&mut self, operands: &[Operand]) {
        let [table, array, key] = self.table_array_and_key(operands);
        x64!(self.assembler
            ; mov eax, [BYTE Rq(array) + layout::ARRAY_NOMINAL_SIZE as i8]
            ; cmp Rq(key), rax; ja BYTE >done
            ; cmp Rd(key), [BYTE Rq(table) + layout::REACH as i8]; jbe BYTE >done
            ; mov [BYTE Rq(table) + layout::REACH as i8], Rd(key)
            ; done:
        );
    }

    pub(super) fn find_field(&mut self, result: u8, operands: &[Operand]) {
        let stub = self.assembler.pooled(stubs::find_field as *const () as u64);
        self.assembler.load(RAX, operands[0]);
        self.assembler.load(RCX, operands[1]);
        x64!(self.assembler; call QWORD [=>stub]);
        self.check_for_samples();
        self.assembler.load(result, Operand::Register(RAX));
    }

    pub(super) fn find_entry(&mut self, result: u8, operands: &[Operand], tag: u64) {
        let [Operand::Register(table), Operand::Register(key), _] = *operands else {
            unreachable!("the table and the key are in registers")
        };
        let (assembler, is_string) = (&mut self.assembler, tag == Tag::String as u64);
        if is_string {
            x64!(assembler; mov ecx, [BYTE Rq(key) + layout::STRING_HASH as i8]);
        } else {
            x64!(assembler
                ; test DWORD [BYTE Rq(table) + layout::SHAPE as i8], !ShapeId::WATCHED as i32; jnz BYTE >absent
                ; mov rax, Rq(key); shr rax, INTEGER_HASH_RUN_BITS as i8
                ; mov rcx, rax; shr rcx, 32; xor rcx, rax
                ; mov rax, QWORD INTEGER_HASH_MULTIPLIER as i64; imul rcx, rax; shr rcx, 32; add ecx, Rd(key)
            );
        }
        x64!(assembler
            ; mov eax, [BYTE Rq(table) + layout::SLOT_CAPACITY as i8]; neg rax; or rax, rcx
            ; mov rcx, [BYTE Rq(table) + layout::SLOTS as i8]
            ; mov eax, [rcx + rax * 4]
            ; jmp BYTE >test
            ; absent:
            ; mov Rq(result), QWORD &raw const NIL_SLOT as i64; jmp BYTE >done
            ; next:
            ; mov eax, [BYTE Rq(result) + layout::SLOT_NEXT as i8]
            ; test:
            ; test eax, eax; jz BYTE <absent
            ; lea Rq(result), [BYTE rcx + rax - layout::ENTRY as i8]
            ; cmp [BYTE Rq(result) + layout::ENTRY_KEY as i8], Rq(key); jne BYTE <next
            ; cmp BYTE [BYTE Rq(result) + layout::SLOT_KEY_TAG as i8], tag as i8; jne BYTE <next
            ; done:
        );
    }
}

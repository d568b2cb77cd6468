//! What is added to machine code while an observer watches: checks for samples, counts of calls, and a sequence point
//! for each instruction of bytecode. None of it changes a register that holds a value.

use std::arch::naked_asm;

use dynasmrt::{DynasmApi, DynasmLabelApi};
use foldhash::HashMap;
use gibbous_vm::Vm;
use gibbous_vm::observation::{Position, sample_from_optimized};
use gibbous_vm::poll::Poll;

use super::emit::Emitter;
use crate::build::Unit;
use crate::ir::{Callee, Op, Origin, Terminator};
use crate::layout;

pub struct Probes {
    /// The address of the counter of each call that has one.
    counters: HashMap<(u32, u32), usize>,
    /// The instruction whose code is being emitted.
    pub(super) origin: Origin,
}

impl Probes {
    /// None unless the state is observed.
    pub fn new(vm: &Vm, unit: &Unit) -> Option<Probes> {
        let (graph, mut counters) = vm.is_observed().then(|| (&unit.graph, HashMap::default()))?;
        for block in graph.order.iter().map(|&block| &graph[block]) {
            let instructions = block.instructions.iter().map(|&value| &graph[value]);
            let calls =
                instructions.filter(|call| matches!(call.op, Op::Call(Callee::Lua | Callee::Own | Callee::Any, ..)));
            let tail_call = matches!(block.terminator, Terminator::TailCall(_)).then_some(block.origin);
            for Origin { function, pc } in calls.map(|call| call.origin).chain(tail_call) {
                let position = Position::new(&unit.functions[function as usize].prototype, pc as usize);
                counters.extend(vm.call_counter(position).map(|counter| ((function, pc), counter)));
            }
        }
        Some(Probes { counters, origin: Origin::default() })
    }
}

impl Emitter<'_> {
    /// Makes samples of the code from here on count for `origin`.
    pub(super) fn attribute_to(&mut self, origin: Origin) {
        self.attribute_entry_to(origin, false);
    }

    /// The same where a block or a slow path starts.
    pub(super) fn attribute_entry_to(&mut self, origin: Origin, is_jump_target: bool) {
        if let Some(probes) = &mut self.probes {
            probes.origin = origin;
            self.description.note_origin(self.assembler.offset(), origin, is_jump_target);
        }
    }

    /// Lets the VM walk the stack for the ticks since the last check. It changes only the flags. Every call to native
    /// code that has no frame is followed by one, which puts the time of that call under the current instruction.
    pub(super) fn check_for_samples(&mut self) {
        if self.probes.is_none() {
            return;
        }
        let resume = self.assembler.label();
        let serve = self.defer(resume, |emitter| {
            x64!(emitter.assembler; push rax);
            emitter.assembler.call_address(sample as *const () as usize);
            x64!(emitter.assembler; pop rax);
        });
        let upper_half = layout::VM_POLL as i8 + 4;
        x64!(self.assembler; test DWORD [BYTE r15 + upper_half], (Poll::SAMPLE >> 32) as i32; jnz =>serve; =>resume);
    }

    /// Counts the call that the current instruction is about to make. It uses `rax`.
    pub(super) fn count_call(&mut self) {
        let counter = |probes: &Probes| probes.counters.get(&(probes.origin.function, probes.origin.pc)).copied();
        if let Some(counter) = self.probes.as_ref().and_then(counter) {
            x64!(self.assembler; mov rax, QWORD counter as i64; inc QWORD [rax]);
        }
    }
}

/// Calls the VM with every register but `rax` saved, however the native stack is aligned.
#[unsafe(naked)]
extern "C" fn sample() {
    naked_asm!(
        ".irp r, rbp, rcx, rdx, rsi, rdi, r8, r9, r10, r11",
        "push \\r",
        ".endr",
        "mov rbp, rsp",
        "and rsp, -16",
        "sub rsp, 256",
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15",
        "movaps [rsp + 16 * \\n], xmm\\n",
        ".endr",
        "mov rdi, r15",
        "mov rsi, rbx",
        "mov rdx, [rbp + 72]",
        "call {sample}",
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15",
        "movaps xmm\\n, [rsp + 16 * \\n]",
        ".endr",
        "mov rsp, rbp",
        ".irp r, r11, r10, r9, r8, rdi, rsi, rdx, rcx, rbp",
        "pop \\r",
        ".endr",
        "ret",
        sample = sym sample_from_optimized,
    )
}

//! The back end, as the pipeline sees it: which target there is, what the lowering is told of a state, and the memory
//! in which that state's code runs. No other file names a target.

use foldhash::HashMap;
use gibbous_sys::code::CodeMemory;
use gibbous_vm::Vm;
use gibbous_vm::observation::Position;
use gibbous_vm::optimized::{Code, Declined, Outline, Stubs};

use crate::allocate::{Allocation, Machine};
use crate::build::Unit;
use crate::describe::Description;
use crate::ir::{Callee, Graph, Op, Origin, Terminator};
use crate::lower::{self, MachineCode, Request};
use crate::masm::{MacroAssembler, Stub, TooLong};
use crate::report;

#[cfg(target_arch = "aarch64")]
pub type Native = crate::arm64::Assembler;
#[cfg(target_arch = "x86_64")]
pub type Native = crate::x64::Assembler;

pub const MACHINE: Machine = lower::machine::<Native>();

pub fn is_supported() -> bool {
    Native::is_supported()
}

pub fn stubs() -> Stubs {
    let [interpret, resume_call, resume_exit] = [Stub::Interpret, Stub::ResumeCall, Stub::ResumeExit].map(Native::stub);
    Stubs { interpret, resume_call, resume_exit }
}

/// This needs nothing of the VM. Code that turns out too long for its branches is lowered again, with longer ones.
pub fn generate<'a>(
    graph: &'a Graph,
    functions: &'a [Outline],
    allocation: &'a Allocation,
    request: &'a Request,
) -> MachineCode<'a> {
    let mut reach = request.least_reach;
    loop {
        let description = Description::new(graph, functions, allocation);
        match lower::lower::<Native>(graph, allocation, description, request, reach) {
            Ok(code) => return code,
            // The longer forms make it longer still.
            Err(TooLong(size)) => reach = size + size / 4,
        }
    }
}

/// Each instruction's offset and text.
pub fn disassemble(code: &[u8]) -> impl Iterator<Item = (usize, String)> {
    Native::disassemble(code)
}

/// The address of the counter of each call that may be to a Lua function.
fn call_counters(vm: &Vm, unit: &Unit) -> HashMap<(u32, u32), usize> {
    let (graph, mut counters) = (&unit.graph, HashMap::default());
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
    counters
}

/// The machine code of one state.
#[derive(Default)]
pub struct Backend {
    memory: CodeMemory,
    /// The address of the stub, once some code has needed it.
    find_field: Option<usize>,
    is_forbidden: bool,
}

impl Backend {
    /// Whether the system has refused executable memory.
    pub fn is_forbidden(&self) -> bool {
        self.is_forbidden
    }

    /// Gathers all that [`generate`] needs to know of the state.
    pub fn request(&mut self, vm: &mut Vm, unit: &Unit, is_loop_entry: bool) -> Result<Request, Declined> {
        if self.find_field.is_none() && unit.graph.values.iter().any(|value| value.op == Op::FindField) {
            let stub = lower::find_field_stub::<Native>();
            let start = self.install(vm, &stub)?;
            if vm.options.perf_map {
                report::name_for_perf(start, stub.len(), "search for a field");
            }
            self.find_field = Some(start);
        }
        let prototype = unit.functions[0].prototype;
        Ok(Request {
            is_loop_entry,
            parameter_count: prototype.parameter_count,
            is_vararg: prototype.is_vararg,
            frame_slots: unit.slots,
            is_stressed: vm.options.stress.deopt,
            least_reach: if vm.options.stress.deopt && vm.options.seed % 8 >= 4 { usize::MAX } else { 0 },
            call_counters: vm.is_observed().then(|| call_counters(vm, unit)),
            find_field: self.find_field,
            errno_offset: gibbous_abi::errno_offset() as i32,
        })
    }

    /// Copies code into executable memory, and gives its address.
    pub fn install(&mut self, vm: &mut Vm, bytes: &[u8]) -> Result<usize, Declined> {
        let start = self.memory.install(bytes);
        self.is_forbidden = start.is_none();
        if self.memory.has_lost_code() {
            vm.give_up_all_code();
        }
        start.ok_or(Declined::ForGood)
    }

    pub fn release(&mut self, code: &Code) {
        self.memory.release(code.start, code.size);
    }
}

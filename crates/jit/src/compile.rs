//! The pipeline, from a request by the VM to code that it can run.

use std::cell::Cell;

use corosensei::stack::DefaultStack;
use gibbous_bytecode::operation::Pc;
use gibbous_vm::Vm;
use gibbous_vm::cache::SitePtr;
use gibbous_vm::heap::Gc;
use gibbous_vm::object::Prototype;
use gibbous_vm::optimized::{Code, Declined, Optimizer, Stubs, Validity};
use gibbous_vm::sequence_points::SequencePoints;

use crate::backend::{self, Backend};
use crate::optimize::optimize;
use crate::oracle::{Analyses, Oracle};
use crate::settings::Settings;
use crate::{allocate, report};

/// A function of more instructions is left to the interpreter.
const LONGEST_FUNCTION: usize = 40_000;
/// What the analyses of a function need for each instruction.
const ANALYSIS_BYTES: usize = 128;

/// The builder recurses as deep as it inlines, and the host's native stack may be a fiber's 64 KB. So compiling has a
/// stack of its own, of which it touches only what it needs.
const STACK_BYTES: usize = 8 << 20;

thread_local! {
    static SPARE_STACK: Cell<Option<DefaultStack>> = const { Cell::new(None) };
}

#[derive(Default)]
pub struct Compiler {
    backend: Backend,
    analyses: Analyses,
}

impl Optimizer for Compiler {
    fn stubs(&self) -> Stubs {
        backend::stubs()
    }

    fn compile(&mut self, vm: &mut Vm, prototype: Gc<Prototype>, back_edge: Option<SitePtr>) -> Result<Code, Declined> {
        if self.backend.is_forbidden() {
            return Err(Declined::ForGood);
        }
        let spare = SPARE_STACK.try_with(Cell::take).ok().flatten();
        let mut stack = spare.or_else(|| DefaultStack::new(STACK_BYTES).ok()).ok_or(Declined::ForNow)?;
        let code = corosensei::on_stack(&mut stack, || self.translate(vm, prototype, back_edge));
        self.analyses.finish(prototype);
        SPARE_STACK.try_with(|spare| spare.set(Some(stack))).ok();
        code
    }

    fn release(&mut self, code: &Code) {
        self.backend.release(code);
    }
}

impl Compiler {
    fn translate(
        &mut self,
        vm: &mut Vm,
        prototype: Gc<Prototype>,
        back_edge: Option<SitePtr>,
    ) -> Result<Code, Declined> {
        let length = prototype.sites.len();
        if length > LONGEST_FUNCTION {
            return Err(Declined::ForGood);
        }
        if !vm.heap.allocator.has_room(length * ANALYSIS_BYTES) || !vm.heap.keep_reserve() {
            return Err(Declined::ForNow);
        }
        let (settings, dump) = (Settings::new(&vm.options), vm.options.dump);
        let name = || report::name(&prototype, back_edge.map(|site| prototype.pc_of(site)));
        let (oracle, loop_pc) =
            (Oracle::new(vm, &mut self.analyses, prototype), back_edge.map(|site| Pc(prototype.pc_of(site))));
        let unit = optimize(oracle, &settings, loop_pc, name)?;
        if dump.ir {
            report::print("IR", &name(), &unit.graph.to_string());
        }
        let allocation = allocate::allocate(&unit.graph, &backend::MACHINE).ok_or(Declined::ForGood)?;
        if let Some(Err(problem)) = settings.checks.then(|| allocate::check(&unit.graph, &allocation)) {
            panic!("the registers of {} are misallocated {problem}\n{:#}", name(), unit.graph);
        }
        let request = self.backend.request(vm, &unit, back_edge.is_some())?;
        let machine_code = backend::generate(&unit, &allocation, &request);
        let description = machine_code.description;
        if description.has_overflowed {
            return Err(Declined::ForGood);
        }
        let start = self.backend.install(vm, &machine_code.bytes)?;
        let code = Code {
            prototype,
            back_edge,
            start,
            size: machine_code.bytes.len(),
            direct_entry: start + machine_code.direct_entry,
            frame_slots: unit.slots - 1,
            spill_bytes: machine_code.spill_bytes,
            saved_registers: &raw const vm.optimized.saved_registers,
            points: SequencePoints::new(&description.points),
            functions: unit.functions.clone(),
            exits: description.exits,
            states: description.states,
            dependencies: unit.dependencies.clone(),
            objects: unit
                .objects
                .iter()
                .copied()
                .chain(unit.dependencies.iter().flat_map(|subject| subject.objects()))
                .collect(),
            shapes: unit.shapes.clone(),
            validity: Validity::Valid,
            epoch: 0,
            serial: 0,
            exits_taken: 0,
        };
        if dump.asm {
            report::print(
                "machine code",
                &name(),
                &report::listing(&code, backend::disassemble(&machine_code.bytes[..machine_code.length])),
            );
        }
        if dump.points {
            report::print("sequence points", &name(), &report::points(&code));
        }
        if vm.options.perf_map {
            report::name_for_perf(code.start, code.size, &name());
        }
        Ok(code)
    }
}

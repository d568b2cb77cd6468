//! The pipeline, from a request by the VM to code that it can run. `optimized/draft.rs` in the VM has the stages.

use std::cell::Cell;

use corosensei::stack::DefaultStack;
use gibbous_bytecode::operation::Pc;
use gibbous_sys::tasks::Work;
use gibbous_vm::Vm;
use gibbous_vm::cache::SitePtr;
use gibbous_vm::heap::{Gc, LARGEST_CELL};
use gibbous_vm::object::Prototype;
use gibbous_vm::optimized::{Code, Declined, Draft, Optimizer, Outline, Stubs, Translated, Translation, Validity};
use gibbous_vm::sequence_points::SequencePoints;

use crate::backend::{self, Backend};
use crate::ir::{Graph, Op, ValueId};
use crate::lower::{MachineCode, Request};
use crate::optimize::optimize;
use crate::oracle::{Analyses, Oracle, Unit};
use crate::settings::Settings;
use crate::{allocate, build, report};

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

fn on_own_stack<T>(action: impl FnOnce() -> Result<T, Declined>) -> Result<T, Declined> {
    let spare = SPARE_STACK.try_with(Cell::take).ok().flatten();
    let mut stack = spare.or_else(|| DefaultStack::new(STACK_BYTES).ok()).ok_or(Declined::ForNow)?;
    let result = corosensei::on_stack(&mut stack, action);
    SPARE_STACK.try_with(|spare| spare.set(Some(stack))).ok();
    result
}

#[derive(Default)]
pub struct Compiler {
    backend: Backend,
    analyses: Analyses,
}

/// Every loop polls, so no instruction runs twice between two polls. A helper may take the cells that were drawn from the reserve
/// for another instruction, and most that allocate at all take one.
fn most_allocated(graph: &Graph) -> usize {
    let instructions = graph.order.iter().flat_map(|&block| &graph[block].instructions);
    let bytes = |&value: &ValueId| match graph[value].op {
        Op::Allocate(size) => size as usize,
        Op::Helper(_) => LARGEST_CELL,
        _ => 0,
    };
    instructions.map(bytes).sum()
}

impl Optimizer for Compiler {
    fn stubs(&self) -> Stubs {
        backend::stubs()
    }

    fn begin(
        &mut self,
        vm: &mut Vm,
        prototype: Gc<Prototype>,
        back_edge: Option<SitePtr>,
    ) -> Result<(Draft, Work<Translated>), Declined> {
        let length = prototype.sites.len();
        if self.backend.is_forbidden() || length > LONGEST_FUNCTION {
            return Err(Declined::ForGood);
        }
        if !vm.heap.allocator.has_room(length * ANALYSIS_BYTES) || !vm.heap.keep_reserve() {
            return Err(Declined::ForNow);
        }
        let settings = Settings { is_lean: back_edge.is_none() && vm.start_lean_code(prototype), ..Settings::new(vm) };
        let loop_pc = back_edge.map(|site| prototype.pc_of(site));
        let oracle = Oracle::new(vm, &mut self.analyses, prototype);
        let unit = on_own_stack(|| build::build(oracle, &settings, loop_pc.map(Pc)));
        self.analyses.finish(prototype);
        let unit = unit?;
        let request = self.backend.request(vm, &unit, back_edge.is_some())?;
        let Unit { graph, functions, dependencies, mut objects, shapes, slots, working_bytes } = unit;
        objects.extend(dependencies.iter().flat_map(|subject| subject.objects()));
        let cell_bytes = most_allocated(&graph);
        let translator = Translator {
            graph,
            functions: functions.iter().map(|function| Outline::of(&function.prototype)).collect(),
            settings,
            request,
            name: report::name(&prototype, loop_pc),
            prints_ir: vm.options.dump.ir,
        };
        let frame_slots = slots - 1;
        let draft = Draft {
            prototype,
            back_edge,
            frame_slots,
            functions,
            dependencies,
            objects,
            shapes,
            cell_bytes,
            working_bytes,
        };
        Ok((draft, Box::new(|| on_own_stack(|| translator.translate()))))
    }

    fn install(&mut self, vm: &mut Vm, draft: Draft, translation: Translation) -> Result<Code, Declined> {
        if !vm.heap.keep_reserve_for(draft.cell_bytes) {
            return Err(Declined::ForNow);
        }
        let start = self.backend.install(vm, &translation.bytes)?;
        let code = Code {
            prototype: draft.prototype,
            back_edge: draft.back_edge,
            start,
            size: translation.bytes.len(),
            direct_entry: start + translation.direct_entry,
            frame_slots: draft.frame_slots,
            spill_bytes: translation.spill_bytes,
            saved_registers: &raw const vm.optimized.saved_registers,
            points: translation.points,
            functions: draft.functions,
            exits: translation.exits,
            states: translation.states,
            dependencies: draft.dependencies,
            objects: draft.objects,
            shapes: draft.shapes,
            validity: Validity::Valid,
            epoch: 0,
            serial: 0,
            exits_taken: 0,
        };
        let name = || report::name(&code.prototype, code.back_edge.map(|site| code.prototype.pc_of(site)));
        if vm.options.dump.asm {
            let instructions = backend::disassemble(&translation.bytes[..translation.length]);
            report::print("machine code", &name(), &report::listing(&code, instructions));
        }
        if vm.options.dump.points {
            report::print("sequence points", &name(), &report::points(&code));
        }
        if vm.options.perf_map {
            report::name_for_perf(code.start, code.size, &name());
        }
        Ok(code)
    }

    fn release(&mut self, code: &Code) {
        self.backend.release(code);
    }
}

/// All that the stages after the builder need. Rust checks that it can be sent to another thread.
struct Translator {
    graph: Graph,
    functions: Vec<Outline>,
    settings: Settings,
    request: Request,
    name: String,
    prints_ir: bool,
}

impl Translator {
    fn translate(self) -> Translated {
        let Translator { mut graph, functions, settings, request, name, prints_ir } = self;
        optimize(&mut graph, &settings, &name);
        if prints_ir {
            report::print("IR", &name, &graph.to_string());
        }
        let allocation = allocate::allocate(&graph, &backend::MACHINE).ok_or(Declined::ForGood)?;
        if let Some(Err(problem)) = settings.checks.then(|| allocate::check(&graph, &allocation)) {
            panic!("the registers of {name} are misallocated {problem}\n{graph:#}");
        }
        let MachineCode { bytes, length, direct_entry, spill_bytes, description } =
            backend::generate(&graph, &functions, &allocation, &request);
        if description.has_overflowed {
            return Err(Declined::ForGood);
        }
        let (points, exits, states) = (SequencePoints::new(&description.points), description.exits, description.states);
        Ok(Translation { bytes, length, direct_entry, spill_bytes, points, exits, states })
    }
}

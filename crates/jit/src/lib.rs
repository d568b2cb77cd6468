//! The optimizing compiler: feedback and bytecode to SSA, passes, register allocation, and machine code.

mod allocate;
mod analysis;
#[cfg(target_arch = "aarch64")]
mod arm64;
mod backend;
mod build;
mod compile;
mod describe;
mod ir;
mod layout;
mod lower;
mod masm;
mod optimize;
mod oracle;
mod passes;
mod report;
mod runtime;
mod settings;
#[cfg(target_arch = "x86_64")]
mod x64;

use gibbous_vm::Vm;

/// The names of the IR's operations, as `--dump=ir` spells them.
#[doc(hidden)]
pub const OPERATIONS: &[&str] = ir::Op::NAMES;

/// The IR that a Lua function which has run would be compiled from now. It is for the tests of the optimizer.
#[doc(hidden)]
pub fn optimized_ir(vm: &mut Vm, function: gibbous_vm::value::Value) -> Option<String> {
    let (prototype, mut analyses) = (function.as_closure()?.prototype, oracle::Analyses::default());
    let settings = settings::Settings { labels: true, checks: true, ..settings::Settings::new(vm) };
    let oracle = oracle::Oracle::new(vm, &mut analyses, prototype);
    let mut graph = build::build(oracle, &settings, None).ok()?.graph;
    optimize::optimize(&mut graph, &settings, &report::name(&prototype, None));
    Some(graph.to_string())
}

/// Lets a state compile its hot code. Where the system forbids executable memory, it goes on interpreting.
pub fn install(vm: &mut Vm) {
    if vm.options.jit != gibbous_vm::JitMode::Off && backend::is_supported() {
        vm.install_optimizer(Box::new(compile::Compiler::default()));
    }
}

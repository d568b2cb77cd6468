//! The C API and auxiliary library of each dialect, binary compatible with its own implementation's. There is one
//! implementation, and [`abis`] has what differs.
//!
//! [`boundary`] is how control and data cross between C and the VM. The exported functions, in [`api`] and
//! [`auxiliary`], are written against its types, which hold C's side of the contract: only C code can make a `State`
//! or a `Text`. An error leaves a function by a jump or an exception, so no value that needs dropping may be alive when one is
//! raised. Work that owns memory goes inside `State::run`, and returns a `Result`.
//!
//! Only the C functions are stable. Hosts in Rust use the `gibbous` crate.

mod abis;
mod api;
mod auxiliary;
mod boundary;
mod modules;

pub use api::lifetime::pass_on_options;

use gibbous_vm::api::Call;

/// Lets a state call C functions, load C modules, require the FFI and use the tools. If `counts_calls`, its statistics list the calls
/// of each.
pub fn install(call: &Call, counts_calls: bool) {
    install_c_api(call, counts_calls);
    // The FFI too can load code that makes states.
    abis::adopt(call.dialect());
    call.vm().foreign.ffi.counts_calls = counts_calls;
    gibbous_ffi::offer(call);
    gibbous_stdlib::set_tools(call, gibbous_profiler::FUNCTIONS);
}

/// The same for only the first two.
pub fn install_c_api(call: &Call, counts_calls: bool) {
    let (vm, abi) = (call.vm(), abis::Abi::of(call.dialect()));
    (vm.foreign.registry_index, vm.foreign.upvalue_origin) = (abi.registry_index, abi.upvalue_origin);
    boundary::set_caller(vm, counts_calls.then_some(boundary::census::call_counted));
    vm.foreign.reenter = boundary::continuation::reenter;
    gibbous_stdlib::set_native_loader(call, modules::load, modules::find_data);
    auxiliary::files::install(call);
}

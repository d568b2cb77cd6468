//! What optimized code calls when a C function that it called has called back into Lua.

use gibbous_ffi::native::give_result;
use gibbous_ffi::types::TypeId;
use gibbous_vm::Vm;
use gibbous_vm::api::Call;

/// Ends the call whose return address is `address`. Its result, of type `id`, is in the VM's buffer, or else is the last
/// value of its frame.
pub extern "C" fn finish_called_back(vm: &mut Vm, address: usize, id: TypeId, is_in_memory: bool) {
    let words: gibbous_abi::Words = std::array::from_fn(|index| vm.optimized.saved_registers[index]);
    vm.finish_called_back(address, |vm| if is_in_memory { Ok(1) } else { give_result(Call::new(vm), id, words) });
}

//! Counting the calls of each C function, for `--stats`.

use gibbous_sys::libraries::module_at;
use gibbous_vm::api::Call;
use gibbous_vm::call::builtin::CFunction;
use gibbous_vm::{Result, Vm};

pub fn call_counted(vm: &mut Vm, function: CFunction) -> Result<usize> {
    let address = function as usize;
    match vm.counters.native_calls.get_mut(&address) {
        Some((_, count)) => *count += 1,
        None => {
            let name = name(Call::new(vm), address);
            vm.counters.native_calls.insert(address, (name, 1));
        }
    }
    super::call_function(vm, function)
}

/// The function's symbol. A static function has none at run time: it is known by its place in its library, and by what
/// its first caller called it.
fn name(call: &Call, address: usize) -> String {
    let module = module_at(address).unwrap_or_default();
    if let Some(symbol) = module.symbol {
        return symbol.to_string_lossy().into();
    }
    let library =
        String::from_utf8_lossy(module.path.as_bytes().rsplit(|&byte| byte == b'/').next().unwrap_or_default());
    let called = call.frame(call.thread(), 0).and_then(|frame| frame.name());
    let called = called.map(|called| format!(" ({})", String::from_utf8_lossy(called.name))).unwrap_or_default();
    format!("{library}+{:#x}{called}", address - module.base)
}

//! Counting the calls of each C function, for `--stats`.

use super::Text;
use gibbous_vm::api::Call;
use gibbous_vm::call::builtin::CFunction;
use gibbous_vm::{Result, Vm};
use std::ffi::c_void;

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
    // SAFETY: zeros are a valid `Dl_info`, which `dladdr` leaves alone or fills with nulls and C strings.
    let (place, library, symbol) = unsafe {
        let mut place: libc::Dl_info = std::mem::zeroed();
        libc::dladdr(address as *const c_void, &mut place);
        (place, Text::new(place.dli_fname).bytes(), Text::new(place.dli_sname).bytes())
    };
    if place.dli_saddr as usize == address {
        return String::from_utf8_lossy(symbol).into();
    }
    let library = String::from_utf8_lossy(library.rsplit(|&byte| byte == b'/').next().unwrap_or_default());
    let called = call.frame(call.thread(), 0).and_then(|frame| frame.name());
    let called = called.map(|called| format!(" ({})", String::from_utf8_lossy(called.name))).unwrap_or_default();
    format!("{library}+{:#x}{called}", address - place.dli_fbase as usize)
}

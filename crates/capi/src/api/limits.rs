//! The limits that `gibbous.h` declares.

use crate::boundary::State;
use gibbous_vm::limits::Stop;
use std::ffi::c_int;
use std::time::{Duration, Instant};

#[unsafe(no_mangle)]
extern "C-unwind" fn gibbous_settimeout(state: State, seconds: f64) {
    let vm = state.vm();
    vm.set_deadline(None);
    vm.clear_stop(|_| false);
    let timeout = if seconds > 0.0 { Duration::try_from_secs_f64(seconds).ok() } else { None };
    vm.set_deadline(timeout.and_then(|timeout| Instant::now().checked_add(timeout)));
}

#[unsafe(no_mangle)]
extern "C-unwind" fn gibbous_setmemorylimit(state: State, bytes: usize) {
    state.vm().set_memory_limit(Some(bytes).filter(|&bytes| bytes > 0));
}

#[unsafe(no_mangle)]
extern "C-unwind" fn gibbous_interrupt(state: State) {
    state.vm().stop_switch().stop(Stop::Interrupt);
}

#[unsafe(no_mangle)]
extern "C-unwind" fn gibbous_stopped(state: State) -> c_int {
    match state.vm().stop_reason() {
        None => 0,
        Some(Stop::TimeLimit) => 1,
        Some(Stop::Interrupt) => 2,
    }
}

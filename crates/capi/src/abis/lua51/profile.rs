//! LuaJIT's sampling profiler, for C. It is the one that `jit.profile` uses.

use crate::api::{Out, give};
use crate::boundary::{State, Text, cross, promise_slots};
use gibbous_vm::api::Call;
use std::cell::RefCell;
use std::ffi::c_int;

/// The last description of a stack, with a zero after it.
#[derive(Default)]
struct Dump(RefCell<Vec<u8>>);

/// As in LuaJIT, a second profiler in a process just gets no samples.
#[unsafe(no_mangle)]
extern "C-unwind" fn luaJIT_profile_start(state: State, mode: Text, callback: usize, data: usize) {
    let report = move |call: &mut Call, samples: u32, activity: u8| {
        let (vm, mut thread) = (call.vm(), call.vm().current);
        promise_slots(vm)?;
        thread.barriers += 1;
        let outcome = cross(vm, callback, [data, State::of(thread).address(), samples as usize, activity.into()]);
        thread.barriers -= 1;
        outcome.map(drop)
    };
    state.call().start_ticker(gibbous_stdlib::sampling_interval(mode.bytes()), report).ok();
}

#[unsafe(no_mangle)]
extern "C-unwind" fn luaJIT_profile_stop(state: State) {
    state.call().stop_ticker();
}

/// The text lasts until the next call.
#[unsafe(no_mangle)]
extern "C-unwind" fn luaJIT_profile_dumpstack(state: State, format: Text, depth: c_int, length: Out<usize>) -> Text {
    let text = state.run(|vm| {
        let text = gibbous_stdlib::dump_stack(Call::new(vm), state.view(), format.bytes(), depth)?;
        Ok([text.bytes(), b"\0"].concat())
    });
    give(length, text.len() - 1);
    let mut kept = state.call().extension::<Dump>().0.borrow_mut();
    *kept = text;
    // SAFETY: it ends in a zero, and the state keeps it.
    unsafe { Text::new(kept.as_ptr().cast()) }
}

//! The profiles and snapshots that `gibbous.h` declares, and the reports that a host's options ask for.

use crate::boundary::{State, Text};
use gibbous_profiler::Outcome;
use gibbous_profiler::on_demand::{self, Measure};
use gibbous_vm::Vm;
use gibbous_vm::api::stdio::{self, c_string};
use gibbous_vm::api::{Call, Reports};
use std::cell::RefCell;
use std::ffi::{CString, OsStr, c_char, c_int};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::{Mutex, Once};
use std::thread::{self, ThreadId};

/// The addresses of the states whose reports are still to be written, and the threads that made them. Many hosts close no state.
static UNREPORTED: Mutex<Vec<(usize, ThreadId)>> = Mutex::new(Vec::new());

fn complain(outcome: Outcome) {
    outcome.unwrap_or_else(|message| stdio::write_error(format!("gibbous: {message}\n").as_bytes()));
}

/// A state that another thread has made may be running, and is left alone.
extern "C" fn report_at_exit() {
    let states = UNREPORTED.try_lock().map(|mut states| std::mem::take(&mut *states)).unwrap_or_default();
    for (address, _) in states.into_iter().filter(|state| state.1 == thread::current().id()) {
        // SAFETY: a state leaves the list before it is freed, and this thread has called `exit` from C.
        complain(gibbous_profiler::finish(Call::new(unsafe { &mut *(address as *mut Vm) })));
    }
}

pub(super) fn start_reports(call: &Call, reports: &Reports) {
    static REGISTERED: Once = Once::new();
    if *reports == Reports::default() {
        return;
    }
    complain(gibbous_profiler::start(call, reports, None));
    if !reports.heap.is_empty() || !reports.memory.is_empty() {
        // `exit` may be called through the FFI, and the stack can be read then only if such a call has a frame.
        gibbous_ffi::native::expect_exceptions(call.vm());
    }
    UNREPORTED
        .lock()
        .expect("nothing panics while it is locked")
        .push((std::ptr::from_mut(call.vm()) as usize, thread::current().id()));
    REGISTERED.call_once(|| gibbous_sys::process::at_exit(report_at_exit));
    call.extension::<Tools>().0.borrow_mut().has_reports = true;
}

pub(super) fn finish_reports(call: &Call) {
    if call.extension::<Tools>().0.borrow().has_reports {
        let address = std::ptr::from_mut(call.vm()) as usize;
        UNREPORTED.lock().expect("nothing panics while it is locked").retain(|state| state.0 != address);
        complain(gibbous_profiler::finish(call));
    }
}

#[derive(Default)]
struct Tools(RefCell<ToolState>);

#[derive(Default)]
struct ToolState {
    has_reports: bool,
    /// The last failure's, which C code may be reading.
    message: CString,
}

fn message_of(state: State, action: impl FnOnce(&Call) -> Outcome) -> *const c_char {
    let Err(message) = action(state.call()) else { return std::ptr::null() };
    let mut tools = state.call().extension::<Tools>().0.borrow_mut();
    tools.message = c_string(message.as_bytes());
    tools.message.as_ptr()
}

fn path_of(file: &Text) -> &Path {
    OsStr::from_bytes(file.bytes()).as_ref()
}

#[unsafe(no_mangle)]
extern "C-unwind" fn gibbous_startprofile(state: State, what: c_int) -> *const c_char {
    message_of(state, |call| match what {
        0 => on_demand::start_profile(call, Measure::Time),
        1 => on_demand::start_profile(call, Measure::Memory),
        _ => Err("a profile is of GIBBOUS_TIME or of GIBBOUS_MEMORY".into()),
    })
}

#[unsafe(no_mangle)]
extern "C-unwind" fn gibbous_stopprofile(state: State) -> *const c_char {
    message_of(state, on_demand::stop_profile)
}

#[unsafe(no_mangle)]
extern "C-unwind" fn gibbous_writeprofile(state: State, file: Text) -> *const c_char {
    message_of(state, |call| on_demand::write_profile(call, path_of(&file)))
}

#[unsafe(no_mangle)]
extern "C-unwind" fn gibbous_writeheapsnapshot(state: State, file: Text) -> *const c_char {
    message_of(state, |call| on_demand::write_heap_snapshot(call, path_of(&file)))
}

//! Making and closing states, and what a host sets for a whole state.

use super::read::lua_tolstring;
use super::{Out, give};
use crate::abis::{Abi, dialect_of_process, luaL_alloc};
use crate::boundary::{self, State, Text};
use gibbous_abi::ScalarResult;
use gibbous_sys::libraries::global_symbol;
use gibbous_vm::api::stdio::{self, c_string};
use gibbous_vm::api::{Call, Settings, standard_warnings};
use gibbous_vm::call::builtin::CFunction;
use gibbous_vm::heap::{AllocFunction, Allocator};
use gibbous_vm::{Options, Result, Vm};
use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

#[unsafe(no_mangle)]
#[allow(non_upper_case_globals)]
static lua_ident: [u8; 51] = *b"$LuaVersion: Lua 5.1, Lua 5.4, Lua 5.5 (Gibbous) $\0";

#[derive(Default)]
struct Host {
    prints_statistics: Cell<bool>,
    /// A `lua_WarnFunction` and its data.
    warner: Cell<(usize, usize)>,
}

static COMMAND_OPTIONS: OnceLock<Options> = OnceLock::new();

/// Gives the command's options to the states that C code makes in its process, as luv does for each thread. Otherwise
/// `--jit=off` or `--timeout` would hold for only a part of the program.
pub fn pass_on_options(options: &Options) {
    COMMAND_OPTIONS.get_or_init(|| options.clone());
}

/// The options that came before `--host`. They are not in the environment, which the host's own programs would get.
fn launcher_options() -> Vec<String> {
    // SAFETY: `host.c` in the `liblua` crate defines the function so.
    let ask: Option<extern "C" fn() -> Text> = unsafe { std::mem::transmute(global_symbol(c"gibbous_host_options")) };
    String::from_utf8_lossy(ask.map_or(Text::NULL, |ask| ask()).bytes()).split_whitespace().map(String::from).collect()
}

/// A host that knows nothing of Gibbous cannot be told of a bad option, so its user is, and the option is left out.
fn environment_settings() -> Settings {
    let mut settings = Settings::default();
    let is_privileged = gibbous_sys::process::is_privileged();
    for option in Settings::environment_options().into_iter().chain(launcher_options()).filter(|_| !is_privileged) {
        if let Err(message) = settings.apply(&option) {
            stdio::write_error(format!("gibbous: {message} in {}\n", Settings::VARIABLE).as_bytes());
        }
    }
    // The command has already weighed the environment against its own arguments.
    if let Some(options) = COMMAND_OPTIONS.get() {
        settings.options = options.clone();
    }
    settings
}

/// The VM knows its own function, for which it does less than for a host's.
fn own_if_standard(function: AllocFunction) -> AllocFunction {
    if std::ptr::fn_addr_eq(function, luaL_alloc as AllocFunction) { Allocator::STANDARD } else { function }
}

fn new_state(mut settings: Settings, allocator: Allocator) -> Option<State> {
    // The options may be meant for a command. A host's dialect is the one that it was built for.
    settings.options.dialect = dialect_of_process();
    let mut vm = Vm::new(settings.options.clone(), allocator).ok()?;
    boundary::promise_slots(&mut vm).ok()?;
    #[cfg(feature = "jit")]
    gibbous_jit::install(&mut vm);
    vm.foreign.ffi.may_use_c_api = true;
    let call = Call::new(&mut vm);
    crate::install(call, settings.stats);
    if settings.stats {
        call.extension::<Host>().prints_statistics.set(true);
        gibbous_stdlib::set_exit_hook(call, Call::print_statistics);
    }
    if let Err(message) = gibbous_debugger::install(call, &settings) {
        stdio::write_error(format!("gibbous: {message}\n").as_bytes());
    }
    super::tools::start_reports(call, &settings.reports);
    Some(State::of(Box::leak(vm).roots.main))
}

fn with_standard_handlers(state: State) -> State {
    extern "C-unwind" fn report(state: State) -> c_int {
        let message = match state.get(-1).as_string() {
            None if !state.abi().is_first_generation => b"error object is not a string",
            _ => lua_tolstring(state, -1, None).get().unwrap_or(b"?"),
        };
        stdio::write_error(&[b"PANIC: unprotected error in call to Lua API (", message, b")\n"].concat());
        0
    }
    state.set_panic_function(Some(boundary::as_c_function(report)));
    state.vm().host.warning_handler = Some(standard_warnings(state.call().dialect().runtime.starts_with_warnings_on));
    state
}

/// Lua 5.5 also passes a seed for hashing. No order depends on that here, so the state picks its own.
#[unsafe(no_mangle)]
extern "C-unwind" fn lua_newstate(allocate: AllocFunction, data: *mut c_void) -> Option<State> {
    new_state(environment_settings(), Allocator::new(own_if_standard(allocate), data))
}

#[unsafe(no_mangle)]
extern "C-unwind" fn luaL_newstate() -> Option<State> {
    static HAS_BEEN_CALLED: AtomicBool = AtomicBool::new(false);
    let state = new_state(environment_settings(), Allocator::default()).map(with_standard_handlers)?;
    // Most hosts have one state, and load all their modules into it as they start.
    if !HAS_BEEN_CALLED.swap(true, Ordering::Relaxed) {
        state.call().grant_whole_nursery();
    }
    Some(state)
}

#[unsafe(no_mangle)]
extern "C-unwind" fn gibbous_newstate(
    allocate: Option<AllocFunction>,
    data: *mut c_void,
    options: Text,
    message: *mut u8,
    message_size: usize,
) -> Option<State> {
    let mut settings = environment_settings();
    let applied = String::from_utf8_lossy(options.bytes()).split_whitespace().try_for_each(|word| settings.apply(word));
    let applied = applied.and_then(|()| settings.check_debugger());
    let allocator =
        allocate.map_or_else(Allocator::default, |allocate| Allocator::new(own_if_standard(allocate), data));
    let state = applied.and_then(|()| new_state(settings, allocator).ok_or_else(|| "not enough memory".into()));
    if let (Err(reason), false, Some(room)) = (&state, message.is_null(), message_size.checked_sub(1)) {
        let length = reason.len().min(room);
        // SAFETY: C code gives `message_size` bytes.
        unsafe {
            message.copy_from_nonoverlapping(reason.as_ptr(), length);
            message.add(length).write(0);
        }
    }
    state.ok().map(with_standard_handlers)
}

#[unsafe(no_mangle)]
extern "C-unwind" fn lua_close(state: State) {
    let vm = state.vm();
    vm.shut_down();
    super::tools::finish_reports(Call::new(vm));
    if Call::new(vm).extension::<Host>().prints_statistics.get() {
        Call::new(vm).print_statistics();
    }
    // A finalizer may have thrown it.
    let exception = vm.foreign.exception.take();
    // SAFETY: every state is in a box, and C code does not use one that it has closed.
    drop(unsafe { Box::from_raw(vm) });
    if let Some(exception) = exception {
        boundary::rethrow(exception);
    }
}

#[unsafe(no_mangle)]
extern "C-unwind" fn lua_atpanic(state: State, function: Option<CFunction>) -> Option<CFunction> {
    state.set_panic_function(function)
}

/// The first generation gives the number's address, and the others the number.
extern "C-unwind" fn version(state: Option<State>) -> ScalarResult {
    let version = &state.map_or_else(Abi::of_process, State::abi).version;
    ScalarResult::either(std::ptr::from_ref(version) as u64, *version)
}

gibbous_abi::either_result!(lua_version => version);

#[unsafe(no_mangle)]
extern "C-unwind" fn lua_getallocf(state: State, data: Out<*mut c_void>) -> AllocFunction {
    let allocator = &state.vm().heap.allocator;
    give(data, allocator.data);
    if allocator.is_ours() { luaL_alloc } else { allocator.function }
}

#[unsafe(no_mangle)]
extern "C-unwind" fn lua_setallocf(state: State, function: AllocFunction, data: *mut c_void) {
    let allocator = &mut state.vm().heap.allocator;
    (allocator.function, allocator.data) = (own_if_standard(function), data);
}

fn call_warner(vm: &mut Vm, piece: &[u8], continues: bool) -> Result<()> {
    let ((function, data), piece) =
        (Call::new(vm).extension::<Host>().warner.get(), Call::new(vm).hold(c_string(piece)));
    if function == 0 {
        return Ok(());
    }
    boundary::cross(vm, function, [data, piece.as_ptr() as usize, continues.into(), 0]).map(drop)
}

#[unsafe(no_mangle)]
extern "C-unwind" fn lua_setwarnf(state: State, function: usize, data: usize) {
    state.call().extension::<Host>().warner.set((function, data));
    state.vm().foreign.warn = Some(call_warner);
}

#[unsafe(no_mangle)]
extern "C-unwind" fn lua_warning(state: State, piece: Text, continues: c_int) {
    state.run(|vm| vm.warn(piece.bytes(), continues != 0));
}

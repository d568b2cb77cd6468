//! The `gibbous` command: a replacement for `lua`.

mod arguments;
mod interrupt;
mod repl;
mod run;

use arguments::{Invocation, Request};
use gibbous_vm::api::{Call, State, stdio};
use run::Runner;
use std::os::unix::ffi::OsStringExt;
use std::process::ExitCode;

fn main() -> ExitCode {
    interrupt::restore_broken_pipe();
    keep_freed_memory();
    let words: Vec<Vec<u8>> = std::env::args_os().map(OsStringExt::into_vec).collect();
    let program = words.first().filter(|name| !name.is_empty()).map_or(&b"gibbous"[..], |name| name);
    let succeeded = match arguments::parse(&words) {
        Ok(invocation) if invocation.request == Request::Help => {
            stdio::write_output(&arguments::usage(program));
            true
        }
        Ok(invocation) => execute(program, &invocation),
        Err(message) => {
            run::report(Some(program), &message);
            stdio::write_error(&arguments::usage(program));
            false
        }
    };
    if succeeded { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn execute(program: &[u8], invocation: &Invocation) -> bool {
    let Some(mut state) = State::new(invocation.settings.options.clone()) else {
        run::report(Some(program), b"cannot create state: not enough memory");
        return false;
    };
    gibbous_jit::install(state.vm());
    let outcome = state.enter(|call| {
        #[cfg(target_arch = "x86_64")]
        gibbous_capi::install(call, invocation.settings.stats);
        if invocation.settings.stats {
            gibbous_stdlib::set_exit_hook(call, Call::print_statistics);
        }
        Runner { call, program: Some(program) }.run(invocation)
    });
    let succeeded = outcome.unwrap_or_else(|message| {
        run::report(Some(program), &message);
        false
    });
    state.close(|call| {
        if invocation.settings.stats {
            call.print_statistics();
        }
    });
    succeeded
}

/// A young collection frees many large strings at once. By default `malloc` would hand their pages back to the system,
/// only to fault them in again at once.
fn keep_freed_memory() {
    #[cfg(target_env = "gnu")]
    // SAFETY: these only tune `malloc`.
    unsafe {
        libc::mallopt(libc::M_TRIM_THRESHOLD, 16 << 20);
        libc::mallopt(libc::M_MMAP_THRESHOLD, 1 << 20);
    }
}

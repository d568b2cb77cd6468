//! The `gibbous` command: a replacement for `lua` and `luajit`.

#![deny(unsafe_code)]

mod arguments;
mod bundle;
#[allow(unsafe_code)]
mod children;
mod flames;
mod hint;
mod host;
mod luajit;
mod repl;
mod run;
#[allow(unsafe_code)]
mod signals;
#[allow(unsafe_code)]
mod streams;

use arguments::{Invocation, Request};
use gibbous_vm::api::{Call, State, locale, stdio};
use gibbous_vm::debugging::Debuggee;
use gibbous_vm::limits::{Stop, TIME_LIMIT_MESSAGE};
use run::Runner;
use std::ffi::OsStr;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::process::ExitCode;

/// The exit code that the `timeout` command uses.
const TIMED_OUT: u8 = 124;

fn main() -> ExitCode {
    signals::restore_broken_pipe();
    // A young collection frees many large strings at once. By default `malloc` would hand their pages back to the
    // system, only to fault them in again. That is the process's choice, so it is made here and not by the VM.
    gibbous_sys::malloc::keep_freed_memory(16 << 20, 1 << 20);
    locale::assume_plain();
    let words: Vec<Vec<u8>> = std::env::args_os().map(OsStringExt::into_vec).collect();
    let program = words.first().filter(|name| !name.is_empty()).map_or(&b"gibbous"[..], |name| name);
    gibbous_profiler::set_flame_drawer(flames::draw);
    if let Some(archive) = bundle::own_archive() {
        let invocation = archive.and_then(|archive| Invocation::of_bundle(&words, Box::leak(Box::new(archive))));
        return invocation.map_or_else(|message| fail(program, &message), |invocation| execute(program, &invocation));
    }
    if let Some(Err(message)) = words.get(1..).and_then(host::Request::among).map(|request| request.run()) {
        return fail(program, &message);
    }
    let dialect = arguments::dialect_of(&words);
    match arguments::parse(&words, dialect) {
        Ok(invocation) if invocation.request == Request::Help => {
            stdio::write_output(&arguments::usage(program, dialect));
            ExitCode::SUCCESS
        }
        Ok(invocation) if invocation.request == Request::Version => {
            run::print_version(dialect);
            ExitCode::SUCCESS
        }
        Ok(Invocation { request: Request::Symbolize, bundle: bundle::Wishes { symbols: Some(file), .. }, .. }) => {
            bundle::symbols::symbolize(&file).map_or_else(|message| fail(program, &message), |()| ExitCode::SUCCESS)
        }
        Ok(invocation) if invocation.request == Request::Adapt => {
            let options = invocation.options_for_launch();
            gibbous_debugger::serve_standard_streams(&Vec::from_iter(options.iter().map(AsRef::as_ref)));
            ExitCode::SUCCESS
        }
        Ok(invocation) => execute(program, &invocation),
        Err(message) => {
            // LuaJIT does not say what is wrong with a short option, and has no others.
            if message.is_empty() {
                stdio::write_error(&luajit::usage(program));
            } else {
                run::report(Some(program), &message);
                stdio::write_error(&arguments::usage(program, dialect));
            }
            ExitCode::FAILURE
        }
    }
}

fn fail(program: &[u8], message: &str) -> ExitCode {
    run::report(Some(program), message.as_bytes());
    ExitCode::FAILURE
}

fn start_reports(call: &Call, invocation: &Invocation) -> Result<(), String> {
    let script =
        invocation.script.and_then(|index| invocation.script_file(index)).map(|file| OsStr::from_bytes(file).as_ref());
    gibbous_profiler::start(call, &invocation.settings.reports, script)?;
    gibbous_profiler::options_for_children(call).into_iter().for_each(|options| children::pass_on(&options));
    Ok(())
}

fn execute(program: &[u8], invocation: &Invocation) -> ExitCode {
    let Some(mut state) = State::new(invocation.settings.options.clone()) else {
        run::report(Some(program), b"cannot create state: not enough memory");
        return ExitCode::FAILURE;
    };
    #[cfg(feature = "jit")]
    gibbous_jit::install(state.vm());
    let call = Call::new(state.vm());
    if let Err(message) =
        start_reports(call, invocation).and_then(|()| gibbous_debugger::install(call, &invocation.settings))
    {
        return fail(program, &message);
    }
    gibbous_capi::pass_on_options(&invocation.settings.options);
    let outcome = state.enter(|call| {
        gibbous_capi::install(call, invocation.settings.stats);
        gibbous_stdlib::set_exit_hook(
            call,
            match invocation.settings.stats {
                true => |call| {
                    write_reports(call);
                    call.print_statistics();
                },
                false => |call| _ = write_reports(call),
            },
        );
        Runner { call, program: Some(program) }.run(invocation)
    });
    let is_stopped = state.vm().stop_traceback().is_some();
    let succeeded = outcome.inspect_err(|message| {
        if !is_stopped {
            run::report(Some(program), message);
        }
    });
    close(state, program, u8::from(succeeded != Ok(true)), invocation.settings.stats)
}

/// Ends the state, and writes whatever is due at exit. A failure there changes the exit code.
fn close(state: State, program: &[u8], mut code: u8, prints_statistics: bool) -> ExitCode {
    state.close(|call| {
        // Time may also run out in the last finalizers.
        if let (Some(Stop::TimeLimit), Some(traceback)) = (call.vm().stop_reason(), call.vm().stop_traceback()) {
            run::report(Some(program), &[TIME_LIMIT_MESSAGE.as_bytes(), b"\n", traceback].concat());
            code = TIMED_OUT;
        }
        if !write_reports(call) && code == 0 {
            code = 1;
        }
        if prints_statistics {
            call.print_statistics();
        }
        Debuggee(call).report_exit(code.into());
    });
    code.into()
}

/// Tells whether the reports, if any were asked for, could be written.
fn write_reports(call: &Call) -> bool {
    gibbous_profiler::finish(call).inspect_err(|message| run::report(Some(b"gibbous"), message.as_bytes())).is_ok()
}

//! `--profile` and `--explain`: where a program's time goes, and what its author could do about it.
//!
//! Both observe the VM while a timer samples it. They record little while the program runs, and put names and words to
//! it at the end.
//!
//! This crate is a part of Gibbous, and makes no promise of stability. Hosts use the `gibbous` crate or the C API.

#![deny(unsafe_code)]

mod explain;
mod functions;
mod library_names;
mod profile;
mod source;
#[allow(unsafe_code)]
mod symbols;

use std::any::Any;
use std::cell::Cell;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use gibbous_vm::Vm;
use gibbous_vm::api::{Call, stdio};
use gibbous_vm::observation::{Event, Inbox, Observer, Place, Position, Timer};

use explain::Journal;
use functions::Functions;
use library_names::LibraryNames;
use profile::{Output, Samples};

/// What to report when the program ends.
#[derive(Default)]
pub struct Request {
    /// Whether to print the top functions and lines.
    pub summary: bool,
    /// The files to write the profile to, each in the format that its extension names.
    pub files: Vec<PathBuf>,
    pub explanation: bool,
    /// The file that the command runs. No other is quoted if the state is in the sandbox.
    pub script: Option<PathBuf>,
}

struct Recorder {
    functions: Functions,
    samples: Option<Samples>,
    outputs: Vec<Output>,
    journal: Option<Journal>,
    /// Gone once the reports are written.
    timer: Option<Timer>,
}

impl Observer for Recorder {
    fn sampled(&mut self, stack: &[Place], milliseconds: u32) {
        if let Some(samples) = &mut self.samples {
            samples.add(&mut self.functions, stack, milliseconds);
        }
        if let Some(journal) = &mut self.journal {
            journal.sampled(&mut self.functions, stack, milliseconds);
        }
    }

    fn noticed(&mut self, event: Event) {
        if let Event::Loaded(chunk) = event {
            self.functions.name_all_in(&chunk.bytecode);
        } else if let Some(journal) = &mut self.journal {
            journal.noticed(&mut self.functions, event);
        }
    }

    fn call_counter(&mut self, position: Position) -> Option<&Cell<u64>> {
        Some(self.journal.as_mut()?.call_counter(self.functions.locate(&position)))
    }
}

/// Starts recording, if there is anything to report. The state must not have run anything yet, and must stay on this
/// thread. Only one state in a process can be recorded. The error is a message for the user.
pub fn start(vm: &mut Vm, request: &Request) -> Result<(), String> {
    let files = request.files.iter().map(|path| Output::create(path));
    let outputs = files.chain(request.summary.then_some(Ok(Output::Terminal))).collect::<Result<Vec<_>, _>>()?;
    if outputs.is_empty() && !request.explanation {
        return Ok(());
    }
    let samples = (!outputs.is_empty()).then(Samples::default);
    let journal = request.explanation.then(|| Journal::new(vm.has_optimizer()));
    let inbox = Arc::new(Inbox::new(&vm.heap.poll));
    let timer = Timer::start(inbox.clone(), Duration::from_millis(1))
        .map_err(|error| format!("cannot start the profiler's timer: {error}"))?;
    let quoter = source::Quoter::new(vm.options.sandbox.then(|| Vec::from_iter(request.script.clone())));
    let recorder = Recorder { functions: Functions::new(quoter), samples, outputs, journal, timer: Some(timer) };
    vm.observe(Box::new(recorder), inbox);
    Ok(())
}

/// Stops recording, and writes what was asked for. The error is a message for the user.
pub fn finish(call: &Call) -> Result<(), String> {
    if !call.vm().is_observed() {
        return Ok(());
    }
    let library_names = LibraryNames::of(call);
    let mut outcome = Ok(());
    call.vm().conclude_observation(|observer| {
        if let Some(recorder) = (observer as &mut dyn Any).downcast_mut::<Recorder>() {
            outcome = recorder.report(&library_names);
        }
    });
    outcome
}

impl Recorder {
    fn report(&mut self, library_names: &LibraryNames) -> Result<(), String> {
        // A process that a C module has forked leaves the reports to its parent.
        let Some(time) = self.timer.take().and_then(Timer::stop) else { return Ok(()) };
        stdio::flush_output();
        let mut outcome = Ok(());
        if let Some(samples) = self.samples.take() {
            let profile = samples.resolve(&self.functions, library_names);
            self.outputs.drain(..).for_each(|output| outcome = output.write(&profile).and(outcome.clone()));
        }
        if let Some(journal) = &self.journal {
            stdio::write_error(journal.explain(&self.functions, time).as_bytes());
        }
        outcome
    }
}

//! The reports that options ask for: they cover a state's whole life, and are written when it ends.

use std::cell::RefCell;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use gibbous_vm::api::{Call, Reports, stdio};
use gibbous_vm::observation::{Ending, Timer};

use crate::coverage::Coverage;
use crate::library_names::LibraryNames;
use crate::output::{Output, write_all};
use crate::profile::{self, Measure};
use crate::recorder::Recorder;
use crate::source::Quoter;
use crate::{Outcome, explain, heap};

/// Several states would overwrite each other's files, so only the first in a process that asks gets anything but coverage.
static IS_TAKEN: AtomicBool = AtomicBool::new(false);

struct Run {
    process: u32,
    quoter: Quoter,
    time: Vec<Output<profile::Format>>,
    memory: Vec<Output<profile::Format>>,
    heap: Vec<Output<heap::Format>>,
    coverage: Option<Coverage>,
    /// How looking at the heap has gone, once that has been done.
    inspection: Option<Outcome>,
}

/// Empty once the reports are written.
#[derive(Default)]
struct Pending(RefCell<Option<Run>>);

/// Starts recording what the reports need, in a state that has loaded nothing yet. In a sandbox, no file but `script` is quoted.
pub fn start(call: &Call, reports: &Reports, script: Option<&Path>) -> Outcome {
    if *reports == Reports::default() {
        return Ok(());
    }
    check_files_differ(reports, script)?;
    let quoter = Quoter::new(call, script);
    let coverage = Coverage::start(call, reports, &quoter)?;
    let (time, memory, heap) = Default::default();
    let mut run = Run { process: std::process::id(), quoter, time, memory, heap, coverage, inspection: None };
    let wants_more =
        reports.explanation || [&reports.time, &reports.memory, &reports.heap].iter().any(|own| !own.is_empty());
    let outcome =
        if wants_more && !IS_TAKEN.swap(true, Ordering::SeqCst) { run.observe(call, reports) } else { Ok(()) };
    if outcome.is_err() {
        IS_TAKEN.store(false, Ordering::SeqCst);
        (run.time, run.memory, run.heap) = Default::default();
    }
    call.extension::<Pending>().0.replace(Some(run));
    outcome
}

fn check_files_differ(reports: &Reports, script: Option<&Path>) -> Outcome {
    let real = |path: &Path| path.canonicalize().or_else(|_| std::path::absolute(path)).ok();
    let mut taken = Vec::from_iter(script.and_then(real));
    for destinations in [&reports.time, &reports.memory, &reports.heap] {
        if let Some(file) = destinations.files.iter().find(|file| real(file).is_some_and(|file| taken.contains(&file)))
        {
            return Err(format!("cannot write {}: it is the script, or is for another report", file.display()));
        }
        taken.extend(destinations.files.iter().filter_map(|file| real(file)));
    }
    Ok(())
}

/// The options with which a child process adds to this state's coverage.
pub fn options_for_children(call: &Call) -> Option<Vec<String>> {
    call.extension::<Pending>().0.borrow().as_ref()?.coverage.as_ref().map(Coverage::options_for_children)
}

/// Writes the reports, unless that has been done.
pub fn finish(call: &Call) -> Outcome {
    inspect_heap(call, Ending::Script);
    let Some(run) = call.extension::<Pending>().0.take() else { return Ok(()) };
    stdio::flush_output();
    // A child of `fork` adds what it has covered, and leaves the rest to its parent.
    let is_parent = run.process == std::process::id();
    let profiles = if is_parent { write_profiles(call, run.time, run.memory) } else { Ok(()) };
    let coverage = run.coverage.map_or(Ok(()), |coverage| coverage.finish(is_parent));
    run.inspection.unwrap_or(Ok(())).and(profiles).and(coverage)
}

impl Run {
    fn observe(&mut self, call: &Call, reports: &Reports) -> Outcome {
        self.time = Output::all("--profile", &reports.time, profile::formats())?;
        self.memory = Output::all("--profile-memory", &reports.memory, profile::formats())?;
        self.heap = Output::all("--heap-snapshot", &reports.heap, &heap::FORMATS)?;
        let time = (!self.time.is_empty() || reports.explanation).then_some(Measure::Time);
        let measures = Vec::from_iter(time.into_iter().chain((!self.memory.is_empty()).then_some(Measure::Memory)));
        if !measures.is_empty() {
            Recorder::start(call, self.quoter.clone(), &measures, reports.explanation)?;
        }
        if !self.memory.is_empty() || !self.heap.is_empty() {
            call.listen_for_endings(inspect_heap);
        }
        Ok(())
    }
}

/// Only the first ending counts. After memory has run out, the heap as it was then is what the user wants to see.
fn inspect_heap(call: &Call, ending: Ending) {
    let mut pending = call.extension::<Pending>().0.borrow_mut();
    let Some(run) = pending.as_mut().filter(|run| run.inspection.is_none() && run.process == std::process::id()) else {
        return;
    };
    if !run.memory.is_empty() {
        Recorder::note_live_memory(call);
    }
    let outputs = std::mem::take(&mut run.heap);
    let moment = if ending == Ending::Memory { " when memory ran out" } else { " at exit" };
    run.inspection = Some(if outputs.is_empty() { Ok(()) } else { heap::write(call, &run.quoter, moment, outputs) });
}

fn write_profiles(call: &Call, time: Vec<Output<profile::Format>>, memory: Vec<Output<profile::Format>>) -> Outcome {
    let explains = Recorder::with(call, |recorder| recorder.journal.is_some()) == Some(true);
    if time.is_empty() && memory.is_empty() && !explains {
        return Ok(());
    }
    let (names, stand_ins) = (LibraryNames::of(call), explain::stand_ins(call));
    call.vm().review_feedback();
    let written = Recorder::with(call, |recorder| {
        let total = recorder.timer.take().and_then(Timer::stop).unwrap_or_default();
        let mut outcome = Ok(());
        for (samples, outputs) in [(&mut recorder.time, time), (&mut recorder.memory, memory)] {
            let Some(profile) = samples.as_mut().map(|samples| samples.resolve(&recorder.functions, &names)) else {
                continue;
            };
            outcome = outcome.and(write_all(outputs, |format, file| format(&profile, file)));
            if let Some(journal) = recorder.journal.as_ref()
                && profile.measure == Measure::Time
            {
                stdio::write_error(journal.explain(&profile, &stand_ins, total).as_bytes());
            }
        }
        outcome
    });
    written.unwrap_or(Ok(()))
}

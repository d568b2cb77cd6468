//! Taking a profile or a snapshot in a state that is running. The `gibbous` module, `gibbous.h` and the Rust API all come here.

use std::cell::RefCell;
use std::path::Path;

use gibbous_vm::api::Call;

use crate::library_names::LibraryNames;
use crate::output::Output;
pub use crate::profile::Measure;
use crate::recorder::Recorder;
use crate::source::Quoter;
use crate::{Outcome, heap, profile};

#[derive(Default)]
enum Profile {
    #[default]
    None,
    /// The state has the recorder.
    Running,
    Stopped(Box<Recorder>),
}

fn profile_of(call: &Call) -> &RefCell<Profile> {
    call.extension()
}

/// Drops any profile that has been stopped, and starts another.
pub fn start_profile(call: &Call, measure: Measure) -> Outcome {
    if call.vm().is_observed() {
        return Err("a profile is being taken already".into());
    }
    Recorder::start(call, Quoter::new(call, None), &[measure], false)?;
    profile_of(call).replace(Profile::Running);
    Ok(())
}

/// The samples are kept, for [`write_profile`].
pub fn stop_profile(call: &Call) -> Outcome {
    if !matches!(*profile_of(call).borrow(), Profile::Running) {
        return Err("no profile has been started".into());
    }
    Recorder::note_live_memory(call);
    profile_of(call).replace(Recorder::stop(call).map_or(Profile::None, Profile::Stopped));
    Ok(())
}

/// Writes the samples so far. A profile that is running goes on.
pub fn write_profile(call: &Call, path: &Path) -> Outcome {
    let write = |recorder: &mut Recorder| {
        let samples = recorder.time.as_mut().or(recorder.memory.as_mut()).expect("it measures something");
        let output = Output::create("a profile", path, profile::formats())?;
        let profile = samples.resolve(&recorder.functions, &LibraryNames::of(call));
        output.write(|format, file| format(&profile, file))
    };
    match &mut *profile_of(call).borrow_mut() {
        Profile::None => Err("no profile has been started".into()),
        Profile::Stopped(recorder) => write(recorder),
        Profile::Running => {
            Recorder::note_live_memory(call);
            Recorder::with(call, write).expect("the state has it")
        }
    }
}

pub fn write_heap_snapshot(call: &Call, path: &Path) -> Outcome {
    heap::write(call, &Quoter::new(call, None), "", vec![Output::create("a snapshot", path, &heap::FORMATS)?])
}

//! The observer of a state: it hands what the VM reports to the profiles and the journal that are being kept.

use std::any::Any;
use std::cell::Cell;
use std::sync::Arc;
use std::time::Duration;

use gibbous_vm::api::Call;
use gibbous_vm::observation::{Event, Inbox, Observer, Place, Position, Timer};

use crate::Outcome;
use crate::explain::Journal;
use crate::functions::Functions;
use crate::profile::{Measure, Samples};
use crate::source::Quoter;

pub struct Recorder {
    pub functions: Functions,
    pub time: Option<Samples>,
    pub memory: Option<Samples>,
    pub journal: Option<Journal>,
    pub timer: Option<Timer>,
}

impl Observer for Recorder {
    fn sampled(&mut self, stack: &[Place], milliseconds: u32) {
        if let Some(samples) = &mut self.time {
            samples.add(&mut self.functions, stack, milliseconds.into());
        }
        if let Some(journal) = &mut self.journal {
            journal.sampled(&mut self.functions, stack, milliseconds);
        }
    }

    fn allocated(&mut self, stack: &[Place], bytes: u64) -> u32 {
        self.memory.as_mut().map_or(0, |samples| samples.add(&mut self.functions, stack, bytes))
    }

    fn noticed(&mut self, event: Event) {
        match event {
            Event::Loaded(chunk) => self.functions.name_all_in(&chunk.bytecode),
            Event::Present(function) => self.functions.name_those_in(&function.bytecode),
            _ => {}
        }
        if let Some(journal) = &mut self.journal {
            journal.noticed(&mut self.functions, event);
        }
    }

    fn call_counter(&mut self, position: Position) -> Option<&Cell<u64>> {
        Some(self.journal.as_mut()?.call_counter(self.functions.locate(&position)))
    }
}

impl Recorder {
    /// Time is that of the calling thread. Only one state in a process can have it measured.
    pub fn start(call: &Call, quoter: Quoter, measures: &[Measure], explains: bool) -> Outcome {
        let vm = call.vm();
        let samples = |measure| measures.contains(&measure).then(|| Samples::new(measure));
        let (time, memory) = (samples(Measure::Time), samples(Measure::Memory));
        let inbox = Arc::new(Inbox::new(&vm.heap.poll));
        let timer = time.is_some().then(|| Timer::start(inbox.clone(), Duration::from_millis(1))).transpose();
        let timer = timer.map_err(|error| match error.kind() {
            std::io::ErrorKind::ResourceBusy => "the process is taking another profile of its time".into(),
            _ => format!("cannot start the profiler's timer: {error}"),
        })?;
        let (journal, samples_allocations) = (explains.then(|| Journal::new(vm.has_optimizer())), memory.is_some());
        let recorder = Recorder { functions: Functions::new(quoter), time, memory, journal, timer };
        vm.observe(Box::new(recorder), inbox, samples_allocations);
        Ok(())
    }

    /// Gives the state's recorder to `action`, if it has one.
    pub fn with<T>(call: &Call, action: impl FnOnce(&mut Recorder) -> T) -> Option<T> {
        call.vm().with_observer(|observer| (observer as &mut dyn Any).downcast_mut().map(action))?
    }

    /// Takes it from the state, which goes back to full speed.
    pub fn stop(call: &Call) -> Option<Box<Recorder>> {
        let observer: Box<dyn Any> = call.vm().stop_observing()?;
        let mut recorder = observer.downcast::<Recorder>().ok()?;
        recorder.timer = None;
        Some(recorder)
    }

    /// Finds out how much of each stack's memory is alive now, if memory is being profiled.
    pub fn note_live_memory(call: &Call) {
        if let Some(live) = call.vm().live_samples() {
            Recorder::with(call, |recorder| recorder.memory.iter_mut().for_each(|samples| samples.set_live(&live)));
        }
    }
}

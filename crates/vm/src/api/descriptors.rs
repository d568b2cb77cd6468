//! Running out of file descriptors. Files that a script has dropped keep theirs until they are finalized, so a
//! collection may be all that is needed.

use super::Call;
use crate::error::Result;
use std::fs::File;
use std::io;

/// The descriptors that a shell is taken to need for loading its libraries and starting a pipeline.
const SPARE: usize = 8;

impl Call {
    /// Runs `open`. If there is no descriptor for it, collects, runs finalizers, and tries once more. It does not while
    /// the program has stopped the collector, or from a finalizer.
    pub fn opening<T>(&mut self, mut open: impl FnMut() -> io::Result<T>) -> Result<io::Result<T>> {
        let outcome = open();
        if !outcome.as_ref().is_err_and(gibbous_sys::descriptors::are_exhausted)
            || !self.collector_is_running()
            || self.collector_is_busy()
        {
            return Ok(outcome);
        }
        self.collect_garbage().map(|()| open())
    }

    /// The same, ahead of work that does not say why it fails: a child process, a library or a locale being loaded.
    pub fn keep_descriptors_free(&mut self) -> Result<()> {
        self.opening(|| (0..SPARE).map(|_| File::open("/")).collect::<io::Result<Vec<_>>>()).map(drop)
    }
}

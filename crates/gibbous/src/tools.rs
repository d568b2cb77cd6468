//! Profiles and snapshots of a state that is in use.

use crate::{Error, Lua, Result};
use gibbous_profiler::Outcome;
use gibbous_profiler::on_demand::{self, Measure};
use gibbous_vm::Call;
use std::path::Path;

/// What a profile measures.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Profile {
    /// The CPU time of the thread that starts the profile. It uses `SIGPROF`, and a process can take only one at a time.
    Time,
    /// The bytes that each line allocates, and how many of them are still live.
    Memory,
}

/// Writes the reports that the state's options have asked for. There is no caller to tell of a failure.
pub(crate) fn write_reports(call: &Call) {
    gibbous_profiler::finish(call).unwrap_or_else(|message| eprintln!("gibbous: {message}"));
}

impl Lua {
    fn use_tool(&self, tool: impl FnOnce(&Call) -> Outcome) -> Result<()> {
        self.run(|call, _| Ok(tool(call)))?.map_err(Error::external)
    }

    /// Starts to sample this state, which must not be taking another profile.
    pub fn start_profile(&self, profile: Profile) -> Result<()> {
        let measure = if profile == Profile::Time { Measure::Time } else { Measure::Memory };
        self.use_tool(|call| on_demand::start_profile(call, measure))
    }

    /// Stops sampling. The samples are kept until the next profile starts.
    pub fn stop_profile(&self) -> Result<()> {
        self.use_tool(on_demand::stop_profile)
    }

    /// Writes the samples so far, in the form that the file's extension names: `.txt`, `.folded`, or `.json` for speedscope.
    pub fn write_profile(&self, file: impl AsRef<Path>) -> Result<()> {
        self.use_tool(|call| on_demand::write_profile(call, file.as_ref()))
    }

    /// Collects garbage, and writes what is left: as `.heapsnapshot` for Chrome's DevTools, or its largest retainers as `.txt`.
    pub fn write_heap_snapshot(&self, file: impl AsRef<Path>) -> Result<()> {
        self.use_tool(|call| on_demand::write_heap_snapshot(call, file.as_ref()))
    }
}

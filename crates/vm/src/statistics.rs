//! Counters of what a state has done, for `--stats` and for tests.

use std::time::Duration;

use crate::cache::CacheState;
use crate::deopt::Reason;
use crate::state::Vm;

#[derive(Default)]
pub struct Counters {
    pub(crate) compiled_functions: u64,
    /// How many of those another thread was asked to finish, and how many of these were no longer wanted by then.
    pub(crate) background_compilations: u64,
    pub(crate) cancelled_compilations: u64,
    pub(crate) loop_entries: u64,
    /// On the thread that runs Lua.
    pub(crate) compile_time: Duration,
    pub(crate) code_bytes: u64,
    pub(crate) sequence_point_bytes: u64,
    pub(crate) eager_deopts: u64,
    pub(crate) lazy_deopts: u64,
    /// The eager deoptimizations, by reason.
    pub(crate) exits: [u64; Reason::ALL.len()],
    pub(crate) invalidations: u64,
    pub(crate) rebuilt_objects: u64,
    pub(crate) young_collections: u64,
    pub(crate) full_collections: u64,
    pub(crate) collector_time: Duration,
    pub(crate) longest_pause: Duration,
    /// How often `not enough memory` has reached a protected call or the host.
    pub(crate) memory_errors: u64,
    /// For each C function, by its address: its name, and how often it was called. Kept only on request.
    pub native_calls: foldhash::HashMap<usize, (String, u64)>,
}

impl Vm {
    /// Every counter, by name.
    pub(crate) fn statistics(&self) -> Vec<(&'static str, f64)> {
        let counters = &self.counters;
        let milliseconds = |time: Duration| time.as_micros() as f64 / 1000.0;
        let sites = |wanted: CacheState| {
            let states = self.collector.prototypes.iter().flat_map(|prototype| prototype.sites.iter());
            states.filter(|site| site.cache_state() == Some(wanted)).count() as f64
        };
        let mut figures = vec![
            ("compiled_functions", counters.compiled_functions as f64),
            ("background_compilations", counters.background_compilations as f64),
            ("cancelled_compilations", counters.cancelled_compilations as f64),
            ("loop_entries", counters.loop_entries as f64),
            ("compile_ms", milliseconds(counters.compile_time)),
            ("code_bytes", counters.code_bytes as f64),
            ("sequence_point_bytes", counters.sequence_point_bytes as f64),
            ("eager_deopts", counters.eager_deopts as f64),
            ("lazy_deopts", counters.lazy_deopts as f64),
            ("invalidations", counters.invalidations as f64),
            ("rebuilt_objects", counters.rebuilt_objects as f64),
            ("gc_young_collections", counters.young_collections as f64),
            ("gc_full_collections", counters.full_collections as f64),
            ("gc_ms", milliseconds(counters.collector_time)),
            ("gc_max_pause_ms", milliseconds(counters.longest_pause)),
            ("memory_errors", counters.memory_errors as f64),
            ("unlinked_sites", sites(CacheState::Unlinked)),
            ("monomorphic_sites", sites(CacheState::Monomorphic)),
            ("polymorphic_sites", sites(CacheState::Polymorphic)),
            ("megamorphic_sites", sites(CacheState::Megamorphic)),
        ];
        figures.extend(Reason::COUNTERS.iter().copied().zip(counters.exits.map(|count| count as f64)));
        figures
    }
}

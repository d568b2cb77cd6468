//! Seeded histories of tables and of the heap, each compared with a plain model. They use only the interface that
//! libraries do, so they hold however the insides change. `PROPTEST_CASES` and `PROPTEST_RNG_SEED` run other histories.

mod arrays;
mod dictionaries;
mod heap;
mod shapes;
mod table;

use gibbous_bytecode::Dialect;
use gibbous_vm::api::{Call, CollectorMode, State};
use gibbous_vm::{Options, Result, Stress};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn config() -> ProptestConfig {
    let mut config = ProptestConfig { failure_persistence: None, ..ProptestConfig::default() };
    if std::env::var_os("PROPTEST_CASES").is_none() {
        config.cases = 48;
    }
    if config.rng_seed == RngSeed::Random {
        config.rng_seed = RngSeed::Fixed(54);
    }
    config
}

/// Runs `history` in a new state. Under stress, freed memory is overwritten and small tables are treated as large.
fn in_state(is_stressed: bool, history: impl FnOnce(&mut Call) -> Result<()>) {
    in_state_of(Dialect::default(), is_stressed, history);
}

fn in_state_of(dialect: Dialect, is_stressed: bool, history: impl FnOnce(&mut Call) -> Result<()>) {
    let options = Options { dialect, stress: Stress { gc: is_stressed, ..Stress::default() }, ..Options::default() };
    State::new(options).unwrap().enter(history).map_err(String::from_utf8).unwrap();
}

/// What the collector does between two operations.
#[derive(Clone, Copy, Debug)]
enum Collection {
    /// Part of a cycle, which the next operations interrupt.
    Step,
    Young,
    Full,
}

impl Collection {
    fn any() -> impl Strategy<Value = Collection> {
        prop_oneof![4 => Just(Collection::Step), 2 => Just(Collection::Young), 1 => Just(Collection::Full)]
    }

    fn run(self, call: &mut Call) -> Result<()> {
        let mode = match self {
            Collection::Step => CollectorMode::Incremental,
            Collection::Young => CollectorMode::Generational,
            Collection::Full => return call.collect_garbage(),
        };
        call.set_collector_mode(mode);
        call.step_collector(0).map(drop)
    }
}

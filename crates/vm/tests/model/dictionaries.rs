//! Tables with keys of every kind, which grow, empty and fill again while the collector runs.

use gibbous_vm::Result;
use gibbous_vm::api::Call;
use proptest::prelude::*;

use crate::table::{Datum, Modelled};
use crate::{Collection, config, in_state};

/// A family of keys.
#[derive(Clone, Copy, Debug)]
enum Keys {
    /// Multiples of this, which tend to share buckets if it is a power of two.
    Integers(i64),
    Fractions,
    Strings {
        are_long: bool,
    },
}

impl Keys {
    fn any() -> impl Strategy<Value = Keys> {
        prop_oneof![
            prop::sample::select(&[1, -1, 3, 64, 1 << 20, 1 << 32][..]).prop_map(Keys::Integers),
            Just(Keys::Fractions),
            any::<bool>().prop_map(|are_long| Keys::Strings { are_long }),
        ]
    }

    fn nth(self, number: i64) -> Datum {
        match self {
            Keys::Integers(stride) => Datum::Integer(number * stride),
            Keys::Fractions => Datum::float(number as f64 / 4.0),
            Keys::Strings { are_long } => Datum::text(number, are_long),
        }
    }
}

#[derive(Clone, Debug)]
enum Operation {
    Set(Datum, Datum),
    Get(Datum),
    /// Gives each of a run of keys a new string, or removes each.
    SetRun {
        keys: Keys,
        first: i64,
        count: i64,
        removes: bool,
    },
    /// Removes every so-manyth key in a traversal.
    Thin(usize),
    Collect(Collection),
}

fn operation() -> impl Strategy<Value = Operation> {
    let count = prop_oneof![4 => 1..40i64, 1 => 500..1500i64];
    prop_oneof![
        6 => (Datum::any(), Datum::any_or_nil()).prop_map(|(key, value)| Operation::Set(key, value)),
        2 => Datum::any().prop_map(Operation::Get),
        4 => (Keys::any(), 0..300i64, count, prop::bool::weighted(0.3))
            .prop_map(|(keys, first, count, removes)| Operation::SetRun { keys, first, count, removes }),
        1 => (1..5usize).prop_map(Operation::Thin),
        3 => Collection::any().prop_map(Operation::Collect),
    ]
}

fn apply(call: &mut Call, table: &mut Modelled, operation: Operation) -> Result<()> {
    match operation {
        Operation::Set(key, value) => table.set(call, &key, value),
        Operation::Get(key) => table.check_key(call, &key),
        Operation::SetRun { keys, first, count, removes } => (first..first + count).try_for_each(|number| {
            table.set(call, &keys.nth(number), if removes { Datum::Nil } else { Datum::text(-number - count, false) })
        }),
        Operation::Thin(period) => table.traverse(call, |ordinal| ordinal % period == 0),
        Operation::Collect(collection) => collection.run(call),
    }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn a_dictionary_is_a_map(is_stressed: bool, room in 0..80usize, history in prop::collection::vec(operation(), 1..60)) {
        in_state(is_stressed, |call| {
            let mut table = Modelled::new(call, 0, room)?;
            history.into_iter().try_for_each(|operation| apply(call, &mut table, operation))?;
            table.check(call)
        });
    }
}

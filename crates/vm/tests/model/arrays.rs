//! Tables that are used as lists, stacks and queues, with holes and with elements of mixed types.

use gibbous_bytecode::Dialect;
use gibbous_vm::Result;
use gibbous_vm::api::Call;
use proptest::prelude::*;

use crate::table::{Datum, Modelled};
use crate::{Collection, config, in_state_of};

#[derive(Clone, Debug)]
enum Operation {
    /// `t[#t + 1] = value`, so many times.
    Push(Datum, i64),
    /// `t[#t] = nil`, so many times.
    Pop(i64),
    /// Removes so many of the least keys.
    Dequeue(usize),
    Set(i64, Datum),
    /// The same at a key that is so far from the length.
    SetNearEnd(i64, Datum),
    /// Stores under each key from this one down to 1.
    FillBackward(i64),
    /// What `table.move` does where it can work on the array part.
    Move {
        from: i64,
        to: i64,
        count: i64,
    },
    /// Removes every so-manyth key in a traversal.
    Thin(usize),
    /// `table.clear`.
    Clear,
    Collect(Collection),
}

fn operation() -> impl Strategy<Value = Operation> {
    let count = || prop_oneof![8 => 1..20i64, 2 => 100..300i64, 1 => 3000..4500i64];
    prop_oneof![
        4 => (Datum::any(), count()).prop_map(|(value, count)| Operation::Push(value, count)),
        2 => count().prop_map(Operation::Pop),
        1 => (1..200usize).prop_map(Operation::Dequeue),
        3 => (-1..70i64, Datum::any_or_nil()).prop_map(|(key, value)| Operation::Set(key, value)),
        3 => (-3..5i64, Datum::any_or_nil()).prop_map(|(distance, value)| Operation::SetNearEnd(distance, value)),
        1 => (1..200i64).prop_map(Operation::FillBackward),
        2 => (1..30i64, 1..30i64, 1..20i64).prop_map(|(from, to, count)| Operation::Move { from, to, count }),
        1 => (1..9usize).prop_map(Operation::Thin),
        2 => Datum::any_or_nil().prop_map(|value| Operation::Set(0, value)),
        1 => Just(Operation::Clear),
        3 => Collection::any().prop_map(Operation::Collect),
    ]
}

fn apply(call: &mut Call, list: &mut Modelled, operation: Operation) -> Result<()> {
    let from_end = |list: &Modelled, distance| Datum::Integer(list.length(call) + distance);
    match operation {
        Operation::Push(value, count) => (0..count).try_for_each(|_| list.set(call, &from_end(list, 1), value.clone())),
        Operation::Pop(count) => (0..count).try_for_each(|_| list.set(call, &from_end(list, 0), Datum::Nil)),
        Operation::Dequeue(count) => {
            let keys: Vec<_> = list.model.keys().take(count).cloned().collect();
            keys.iter().try_for_each(|key| list.set(call, key, Datum::Nil))
        }
        Operation::Set(key, value) => list.set(call, &Datum::Integer(key), value),
        Operation::SetNearEnd(distance, value) => list.set(call, &from_end(list, distance), value),
        Operation::FillBackward(last) => {
            (1..=last).rev().try_for_each(|key| list.set(call, &Datum::Integer(key), Datum::text(key, false)))
        }
        Operation::Move { from, to, count } => {
            if call.copy_elements(list.table(call), from, list.table(call), to, count) {
                let values: Vec<_> = (from..from + count).map(|key| list.expected(&Datum::Integer(key))).collect();
                (to..).zip(values).for_each(|(key, value)| list.note(&Datum::Integer(key), value));
            }
            (to..to + count).try_for_each(|key| list.check_key(call, &Datum::Integer(key)))
        }
        Operation::Thin(period) => list.traverse(call, |ordinal| ordinal % period == 0),
        Operation::Clear => {
            call.clear_table(list.table(call))?;
            list.model.clear();
            list.check(call)
        }
        Operation::Collect(collection) => collection.run(call),
    }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn a_list_is_a_map_whose_length_is_a_border(
        dialect in prop::sample::select(&Dialect::ALL[..]),
        is_stressed: bool,
        room in 0..40usize,
        history in prop::collection::vec(operation(), 1..60),
    ) {
        in_state_of(dialect, is_stressed, |call| {
            let mut list = Modelled::new(call, room, 0)?;
            history.into_iter().try_for_each(|operation| apply(call, &mut list, operation))?;
            list.check(call)
        });
    }
}

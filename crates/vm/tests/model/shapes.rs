//! Records that get the same fields in different orders, and inherit from each other. Each field is read and written
//! by one instruction of Lua for all of them, so its cache meets every shape.

use gibbous_vm::Result;
use gibbous_vm::api::{Call, Loaded};
use proptest::prelude::*;

use crate::table::{Datum, Modelled};
use crate::{Collection, config, in_state};

const RECORDS: usize = 8;
/// More than a shape can have.
const FIELDS: i64 = 80;
/// The position of a list that has a reader and a writer for each field.
const ACCESSORS: usize = 1;

#[derive(Clone, Debug)]
enum Operation {
    Set(i64, Datum),
    /// Sets a run of fields.
    SetRun(i64, i64),
    /// Reads a field of every record.
    Get(i64),
    /// Sets a key that no shape can have.
    SetOther(Datum),
    /// Makes the record before this one its `__index`, or takes its metatable away.
    Inherit(bool),
    /// Starts again with a new table that has so much room, which leaves shapes to be collected.
    Replace(usize),
    Collect(Collection),
}

fn operation() -> impl Strategy<Value = Operation> {
    let field = || prop_oneof![5 => 0..6i64, 1 => 0..FIELDS];
    prop_oneof![
        12 => (field(), Datum::any_or_nil()).prop_map(|(field, value)| Operation::Set(field, value)),
        1 => (0..10i64, 1..FIELDS - 10).prop_map(|(first, count)| Operation::SetRun(first, count)),
        8 => field().prop_map(Operation::Get),
        1 => Datum::any().prop_map(Operation::SetOther),
        2 => prop::bool::weighted(0.8).prop_map(Operation::Inherit),
        2 => (0..8usize).prop_map(Operation::Replace),
        2 => Collection::any().prop_map(Operation::Collect),
    ]
}

fn name(field: i64) -> Datum {
    Datum::text(field, false)
}

struct Records {
    all: Vec<Modelled>,
    /// Whether each inherits from the one before it.
    inherits: [bool; RECORDS],
}

impl Records {
    fn new(call: &mut Call) -> Result<Records> {
        let pair = |field| format!("function(t) return t.k{field} end, function(t, v) t.k{field} = v end,");
        let source = format!("return {{ {} }}", (0..FIELDS).map(pair).collect::<String>());
        assert!(matches!(call.load(source.as_bytes(), b"=accessors", b"t")?, Loaded::Function));
        call.call(0, Some(1))?;
        let all = (0..RECORDS).map(|_| Modelled::new(call, 0, 0)).collect::<Result<_>>()?;
        Ok(Records { all, inherits: [false; RECORDS] })
    }

    /// Pushes an accessor and its record.
    fn prepare(&self, call: &Call, accessor: i64, record: usize) -> Result<()> {
        call.push(call.raw_get_integer(call.arg(ACCESSORS).as_table().unwrap(), accessor))?;
        call.push(self.all[record].table(call))
    }

    fn expected(&self, record: usize, field: i64) -> Datum {
        match self.all[record].expected(&name(field)) {
            Datum::Nil if self.inherits[record] => self.expected(record - 1, field),
            value => value,
        }
    }

    fn check_field(&self, call: &mut Call, field: i64) -> Result<()> {
        for record in 0..RECORDS {
            self.prepare(call, 2 * field + 1, record)?;
            call.call(1, Some(1))?;
            assert_eq!(Datum::of(call.last()), self.expected(record, field), "field {field} of record {record}");
            call.pop(1);
        }
        Ok(())
    }

    fn set(&mut self, call: &mut Call, record: usize, field: i64, value: Datum) -> Result<()> {
        self.prepare(call, 2 * field + 2, record)?;
        call.push(value.value(call)?)?;
        self.all[record].note(&name(field), value);
        call.call(2, Some(0))
    }

    fn set_inheritance(&mut self, call: &Call, record: usize, inherits: bool) -> Result<()> {
        self.inherits[record] = inherits && record > 0;
        let metatable = self.inherits[record].then(|| call.new_table(0, 1)).transpose()?;
        if let Some(metatable) = metatable {
            call.raw_set_field(metatable, "__index", self.all[record - 1].table(call))?;
        }
        call.set_metatable(self.all[record].table(call).into(), metatable);
        Ok(())
    }

    fn apply(&mut self, call: &mut Call, record: usize, operation: Operation) -> Result<()> {
        match operation {
            Operation::Set(field, value) => self.set(call, record, field, value),
            Operation::SetRun(first, count) => {
                (first..first + count).try_for_each(|field| self.set(call, record, field, Datum::Integer(field)))
            }
            Operation::Get(field) => self.check_field(call, field),
            Operation::SetOther(key) => self.all[record].set(call, &key, Datum::Boolean(true)),
            Operation::Inherit(inherits) => self.set_inheritance(call, record, inherits),
            Operation::Replace(room) => {
                self.all[record].check(call)?;
                call.set(self.all[record].position, call.new_table(0, room)?.into());
                self.all[record].model.clear();
                (record..RECORDS.min(record + 2)).try_for_each(|at| self.set_inheritance(call, at, self.inherits[at]))
            }
            Operation::Collect(collection) => collection.run(call),
        }
    }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn records_keep_their_own_fields(is_stressed: bool, history in prop::collection::vec((0..RECORDS, operation()), 1..300)) {
        in_state(is_stressed, |call| {
            let mut records = Records::new(call)?;
            history.into_iter().try_for_each(|(record, operation)| records.apply(call, record, operation))?;
            (0..FIELDS).try_for_each(|field| records.check_field(call, field))?;
            records.all.iter_mut().try_for_each(|record| record.check(call))
        });
    }
}

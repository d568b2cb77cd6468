//! The extra arguments of a vararg function, which lie just below its frame, and the parameter that may stand for them.
//!
//! An inlined function's are slots of the state like any others. The outermost function's are in the stack, and only its
//! link says how many there are.

use gibbous_bytecode::operation::{Count, Register};
use gibbous_vm::deopt::Reason;
use gibbous_vm::table::Nominal;
use gibbous_vm::value::Tag;

use crate::build::core::member;
use crate::build::core::state::{OpenList, Slot};
use crate::build::core::tags::Cell;
use crate::build::{Builder, Built};
use crate::ir::{Address, Condition, Lua, Op, Region, ValueId, Width};
use crate::layout::{self, SLOT, SLOT_LINK};
use crate::oracle::{Bet, Constant};
use crate::runtime::Helper;

/// Where one of the outermost function's extra arguments is, if it has `count`.
fn outermost_cell(index: usize, count: usize) -> Cell {
    Cell::Stack((index as i32 - count as i32) * SLOT)
}

impl Builder<'_> {
    fn vararg_count(&mut self) -> ValueId {
        if let Some(count) = self.function().varargs {
            return self.count(count);
        }
        let distance = self.emit(Op::Load(Address::Stack(SLOT_LINK), Width::Bits32, Region::Stack), &[]);
        self.add(distance, -1 - self.function().prototype.parameter_count() as i64)
    }

    /// Exits unless the outermost function has as many extra arguments as it has always had, and gives that number.
    fn expect_vararg_count(&mut self, count: ValueId) -> Built<Option<usize>> {
        if !self.bets_on(Bet::VarargCount) {
            return Ok(None);
        }
        let Some(expected) = self.site().only_count() else { return Ok(None) };
        let constant = self.count(expected);
        self.guard(Condition::Equal, count, constant, Reason::Count)?;
        Ok(Some(expected))
    }

    fn bytes_of_slots(&mut self, count: ValueId) -> ValueId {
        let size = self.integer(SLOT.into());
        self.emit(Op::Multiply, &[count, size])
    }

    /// Sees that the `count` extra arguments are in the stack, and gives the address of the first.
    fn varargs_in_stack(&mut self, count: ValueId) -> ValueId {
        let function = self.function().base - 1;
        (function - self.function().varargs.unwrap_or(0)..function).for_each(|slot| self.store_slot(slot));
        let (end, bytes) = (self.stack_address(function), self.bytes_of_slots(count));
        self.emit(Op::Subtract, &[end, bytes])
    }

    /// Exits unless `count` values fit in the stack from `slot`, and gives its address.
    fn room_for_list(&mut self, slot: usize, count: ValueId) -> ValueId {
        let (target, bytes) = (self.stack_address(slot), self.bytes_of_slots(count));
        let (last, limit) = (self.emit(Op::Add, &[target, bytes]), Address::Vm(layout::VM_STACK_LIMIT));
        self.check(
            Op::GuardMemory(limit, Width::Bits64, Condition::AboveOrEqual, Region::Runtime),
            &[last],
            Reason::Declined,
        );
        target
    }

    /// Notes that `count` values have been written to the stack from `slot`.
    fn open_list_at(&mut self, slot: usize, count: ValueId) {
        self.state.slots.resize(slot, Slot::DEAD);
        self.state.open = Some(OpenList { end: slot, more: Some(count) });
    }

    pub fn spread_varargs(&mut self, target: Register, wanted: Count) -> Built {
        let (base, first) = (self.function().base, self.slot_of(target));
        let values = match self.function().varargs {
            Some(count) => (0..wanted.unwrap_or(count))
                .map(|index| if index < count { self.read(base - 1 - count + index) } else { Lua::NIL })
                .collect(),
            None => match self.outermost_varargs(first, wanted)? {
                Some(values) => values,
                None => return Ok(()),
            },
        };
        if wanted.is_some() {
            values.into_iter().enumerate().for_each(|(index, value)| self.set_register(target + index, value));
            return Ok(());
        }
        self.state.slots.resize(first, Slot::DEAD);
        self.state.open = Some(OpenList::ending_at(first + values.len()));
        values.into_iter().enumerate().for_each(|(index, value)| self.put(first + index, Slot::holding(value)));
        Ok(())
    }

    /// Loads the outermost frame's varargs, flattening them if they have always been as many. Otherwise, if all are
    /// wanted, copies them to the stack at `slot` and gives None.
    fn outermost_varargs(&mut self, slot: usize, wanted: Option<usize>) -> Built<Option<Vec<Lua>>> {
        if !self.site().has_counts() {
            self.leave_if_unreached()?;
        }
        let count = self.vararg_count();
        if let Some(count) = self.expect_vararg_count(count)? {
            let load = |index| if index < count { self.load(outermost_cell(index, count)) } else { Lua::NIL };
            return Ok(Some((0..wanted.unwrap_or(count)).map(load).collect()));
        }
        let first = self.varargs_in_stack(count);
        if let Some(wanted) = wanted {
            return (0..wanted)
                .map(|index| self.value_or_nil(count, index, Cell::Slot(first, index as i32 * SLOT, Region::Stack)))
                .collect::<Built<_>>()
                .map(Some);
        }
        let target = self.room_for_list(slot, count);
        self.emit(Op::Helper(Helper::MoveValues), &[target, first, count]);
        self.open_list_at(slot, count);
        Ok(None)
    }

    /// Indexes a vararg parameter whose table is never made.
    pub fn get_vararg(&mut self, key: Register) -> Built<Lua> {
        let site = self.site();
        if site.subject_tags().is_empty() {
            self.leave_if_unreached()?;
        }
        let (key, count) = (self.expect_register(key, site.subject_tags())?, self.vararg_count());
        let known = self.known_value(key);
        if known.and_then(Constant::as_bytes) == Some(b"n") {
            return Ok(Lua::new(Tag::Integer, count));
        }
        if let Some((position, count)) = known.and_then(Constant::as_integer).zip(self.function().varargs) {
            let (is_there, before_first) = ((1..=count as i64).contains(&position), self.function().base - 2 - count);
            return Ok(if is_there { self.read(before_first + position as usize) } else { Lua::NIL });
        }
        let first = self.varargs_in_stack(count);
        let value = if key.is(Tag::Integer) {
            let index = self.add(key.payload, -1);
            let load = |builder: &mut Self| {
                let offset = builder.bytes_of_slots(index);
                let slot = builder.emit(Op::Add, &[first, offset]);
                Ok(builder.load(Cell::Slot(slot, 0, Region::Stack)))
            };
            let split = self.split(Condition::Below, index, count);
            self.choose(split, load, |_| Ok(Lua::NIL))?
        } else {
            let arguments = self.arguments(&[first, count], &[key]);
            let tag = self.emit(Op::Helper(Helper::GetVararg), &arguments);
            self.helper_value(tag)
        };
        self.speculate(value, site.result_tags())
    }

    /// Makes the table of a vararg parameter. The arguments move into it.
    pub fn pack_varargs(&mut self) -> Built<Lua> {
        let (count, inlined) = (self.vararg_count(), self.function().varargs);
        let known = if inlined.is_some() { inlined } else { self.expect_vararg_count(count)? };
        let table = match known.and_then(|count| self.pack_virtually(count)) {
            Some(table) => table,
            None => {
                let first = self.varargs_in_stack(count);
                let table = self.ask(Helper::PackVarargs, &[first, count])?;
                // This comes after the last exit, from which the interpreter would pack the arguments again.
                self.emit(Op::Helper(Helper::ClearValues), &[first, count]);
                Lua::new(Tag::Table, table)
            }
        };
        let function = self.function().base - 1;
        (function - inlined.unwrap_or(0)..function).for_each(|slot| self.put(slot, Slot::holding(Lua::NIL)));
        Ok(table)
    }

    /// The table of this many extra arguments, if it need not be allocated yet.
    fn pack_virtually(&mut self, count: usize) -> Option<Lua> {
        if !member::fits_in_one_cell(count, 1) {
            return None;
        }
        let (table, name, length) = (
            self.new_virtual_table(count, 1, Nominal::new(self.table_rules(), count, 1)),
            self.oracle.count_name(),
            self.count(count),
        );
        if !self.set_virtual_field(table, name, Lua::new(Tag::Integer, length)) {
            return None;
        }
        let (is_inlined, function) = (self.function().varargs.is_some(), self.function().base - 1);
        let take = |index| {
            if is_inlined { self.read(function - count + index) } else { self.load(outermost_cell(index, count)) }
        };
        let values: Vec<_> = (0..count).map(take).collect();
        if !self.fill_virtual(table, 0, &values) {
            return None;
        }
        if !is_inlined {
            (0..count).for_each(|index| self.store(outermost_cell(index, count), Lua::NIL));
        }
        Some(table)
    }

    /// `...` in a function whose vararg parameter is a table.
    pub fn spread_vararg_table(&mut self, target: Register, wanted: Count, table: Register) -> Built {
        if !self.site().has_counts() {
            self.leave_if_unreached()?;
        }
        let table = self.register(table);
        let table = self.expect_tag(table, Tag::Table)?;
        let table = self.escape(table).payload;
        let count = self.ask(Helper::VarargTableCount, &[table])?;
        let Some(wanted) = wanted else {
            let slot = self.slot_of(target);
            let first = self.room_for_list(slot, count);
            self.emit(Op::Helper(Helper::SpreadVarargTable), &[table, first, count]);
            self.open_list_at(slot, count);
            return Ok(());
        };
        for index in 0..wanted {
            let position = self.count(index);
            let tag = self.emit(Op::Helper(Helper::VarargAt), &[table, position, count]);
            let value = self.helper_value(tag);
            self.set_register(target + index, value);
        }
        Ok(())
    }
}

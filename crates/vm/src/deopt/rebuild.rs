//! Making the objects that optimized code has done without. Their cells are allocated first, which may fail and changes
//! nothing; filling them can neither fail nor collect.

use std::convert::Infallible;
use std::ptr::NonNull;

use super::{Form, Source, VirtualObject};
use crate::error::Result;
use crate::frame::Activation;
use crate::heap::{Gc, class_of};
use crate::object::{CData, Closure, Thread, Upvalue};
use crate::state::Vm;
use crate::table::Table;
use crate::value::Value;

/// A cell for each virtual object of an activation.
pub(super) struct Cells(Vec<NonNull<u8>>);

/// The virtual objects of an activation, once they exist.
pub(super) struct Rebuilt(Vec<Value>);

impl Rebuilt {
    /// A value that is not in its slot.
    pub fn value(&self, activation: &Activation, source: Source) -> Option<Value> {
        if let Source::Virtual(index) = source { Some(self.0[index as usize]) } else { activation.read(source) }
    }
}

impl Vm {
    /// No collection can make room for the cells, so they may overdraw.
    pub(super) fn allocate_virtual(&mut self, activation: &Activation) -> Result<Cells> {
        let described = activation.code.states.objects(&activation.state);
        let cells =
            described.iter().map(|object| self.heap.overdraw(class_of(object.form.size(object.contents.len()))));
        cells.collect::<Result<_>>().map(Cells)
    }

    pub(super) fn rebuild(&mut self, thread: Gc<Thread>, activation: &Activation, cells: Cells) -> Rebuilt {
        let described = activation.code.states.objects(&activation.state);
        let start = |(object, cell): (&VirtualObject, NonNull<u8>)| {
            let address = match object.form {
                Form::OpenUpvalue(slot) => {
                    let Ok(upvalue) = self.capture_with(thread, activation.root + slot, |_| Ok::<_, Infallible>(cell));
                    upvalue.address()
                }
                _ => cell.addr().get(),
            };
            Value { tag: object.form.tag(), payload: address as u64 }
        };
        let rebuilt = Rebuilt(described.iter().zip(cells.0.iter().copied()).map(start).collect());
        for (object, cell) in described.iter().zip(cells.0) {
            let sources = object.contents.of(&activation.code.states.contents);
            let content = |index: usize| rebuilt.value(activation, sources[index]).unwrap_or(Value::NIL);
            match object.form {
                Form::Table(form) => {
                    let elements = 1 + form.field_count..sources.len();
                    let mut table = Table::in_cell(cell, elements.len(), form.slot_capacity, form.nominal);
                    (table.shape, table.metatable) = (form.shape, content(0).as_table());
                    table.header.flags |= if form.has_zero_slot { Table::ZERO_SLOT } else { 0 };
                    (0..form.field_count).for_each(|index| (table.slots + index).initialize(content(1 + index)));
                    table.restore_elements(elements.take(form.length).map(content));
                }
                Form::Closure => {
                    // SAFETY: after its prototype, a closure's contents are its upvalues.
                    let upvalues =
                        (1..sources.len()).map(|index| unsafe { Gc::from_address(content(index).payload as usize) });
                    Closure::in_cell(cell, content(0).closure().prototype, upvalues);
                }
                Form::ClosedUpvalue => _ = Upvalue::closed_in_cell(cell, content(0)),
                Form::CData { type_id } => {
                    CData::in_cell(cell, type_id, (0..sources.len()).map(|index| content(index).payload))
                }
                Form::OpenUpvalue(_) => {}
            }
        }
        self.counters.rebuilt_objects += described.len() as u64;
        rebuilt
    }
}

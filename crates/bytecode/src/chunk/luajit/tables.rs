//! Constructors. A template becomes the instructions that store its entries.

use super::emit::Emitter;
use super::format::Template;
use super::steps::Input;
use crate::{Constant, Instruction, OpCode};

const ITEMS_PER_BATCH: usize = 50;

/// A frame has no more than this.
const MOST_REGISTERS: usize = 255;

impl Emitter<'_> {
    pub fn new_table(&mut self, register: u8, items: usize, fields: usize) {
        self.constructors.push((self.code.len(), items, fields));
        self.add(OpCode::NewTable, register, 0, 0);
        self.add(OpCode::ExtraArg, 0, 0, 0);
    }

    /// A template keeps room for fields that are nil, but a function may claim only what its code could fill.
    pub fn set_table_sizes(&mut self) -> Option<()> {
        let (dialect, length) = (self.function.prototype.dialect, self.code.len());
        for &(pc, items, fields) in &self.constructors {
            let field_bits = if fields == 0 { 0 } else { fields.min(length).next_power_of_two().ilog2() as u8 + 1 };
            let items = Some(items).filter(|&items| items <= Instruction::MAX_AX)?;
            let pair = Instruction::for_table(dialect, OpCode::NewTable, self.code[pc].a() as u8, field_bits, items);
            self.code[pc..pc + 2].copy_from_slice(&pair);
        }
        Some(())
    }

    /// A `count` of 0 stores an open list.
    pub fn set_list(&mut self, table: u8, count: u8, stored: usize) -> Option<()> {
        let stored = Some(stored).filter(|&stored| stored <= Instruction::MAX_AX)?;
        let [store, extra] =
            Instruction::for_table(self.function.prototype.dialect, OpCode::SetList, table, count, stored);
        self.code.push(store);
        self.code.extend(store.k().then_some(extra));
        Some(())
    }

    /// No register above `table` is in use.
    pub fn copy_table(&mut self, table: u8, template: usize) -> Option<()> {
        let Template { array, mut fields } = std::mem::take(&mut self.function.templates[template]);
        let (items, above) = (array.get(1..).unwrap_or_default(), usize::from(table) + 1);
        self.new_table(table, items.len(), if fields.is_empty() { 0 } else { fields.len().max(2) });
        let batch = MOST_REGISTERS.saturating_sub(above).clamp(1, ITEMS_PER_BATCH);
        for (index, items) in items.chunks(batch).enumerate() {
            self.free = above;
            items.iter().try_for_each(|&item| self.borrow_register().and_then(|register| self.load(register, item)))?;
            self.set_list(table, items.len() as u8, index * batch)?;
        }
        fields.extend(array.first().map(|&value| (self.function.pool.integer(0), value)));
        // The chunk has lost the order of the source. Any fixed order gives records with the same fields the same shape.
        let pool = &self.function.pool;
        fields.retain(|&(_, value)| pool.get(value) != Some(&Constant::Nil));
        fields.sort_by_key(|&(key, _)| pool.get(key).and_then(Constant::as_string));
        fields.into_iter().try_for_each(|(key, value)| {
            self.free = above;
            self.set([Input::Slot(table.into()), key, value])
        })
    }
}

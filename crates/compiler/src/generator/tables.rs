//! Table constructors. List items gather in registers and are stored in batches; other fields are stored at once.

use super::templates::Template;
use super::{Expression, Generator, Kind, MAX_REGISTERS, Pc, Register, ResultCount};
use crate::error::Result;
use gibbous_bytecode::{Instruction, OpCode};

const ITEMS_PER_BATCH: u8 = 50;

pub struct Constructor {
    /// The `NewTable` instruction, which gets its sizes at the end.
    pub(super) pc: Pc,
    pub(super) table: Register,
    field_count: usize,
    pub(super) stored_items: usize,
    /// Items not yet stored, `last_item` included.
    pub(super) batch: u8,
    pub(super) full_batch: u8,
    /// Not pushed yet, because the final item of the list keeps all its values.
    pub(super) last_item: Option<Expression>,
    /// In a dialect that has them. [`templates`](super::templates) then takes each entry.
    pub(super) template: Option<Box<Template>>,
}

impl Constructor {
    pub fn table(&self) -> Expression {
        Kind::Register(self.table).into()
    }
}

/// How many items to gather when this many registers are free.
fn batch_for(free: u8) -> u8 {
    match free {
        160.. => free / 5,
        80.. => 10,
        _ => 1,
    }
}

impl Generator {
    pub fn begin_constructor(&mut self) -> Result<Constructor> {
        let pc = self.emit(OpCode::NewTable, 0, 0, 0);
        self.emit(OpCode::ExtraArg, 0, 0, 0);
        let table = self.reserve_register()?;
        let free = MAX_REGISTERS as u8 - self.free_register();
        let full_batch = if self.dialect.compilation.shrinks_batches { batch_for(free) } else { ITEMS_PER_BATCH };
        let full_batch = if self.is_frugal { 1 } else { full_batch };
        let template = self.dialect.compilation.has_templates.then(Box::default);
        Ok(Constructor { pc, table, field_count: 0, stored_items: 0, batch: 0, full_batch, last_item: None, template })
    }

    pub fn add_item(&mut self, constructor: &mut Constructor, item: Expression) -> Result {
        if constructor.template.is_some() {
            return self.add_item_in_order(constructor, item);
        }
        constructor.last_item = Some(item);
        constructor.batch += 1;
        Ok(())
    }

    /// Makes `key` into the place of a field. A constant key of a template stays as it is.
    pub fn begin_field(&mut self, constructor: &mut Constructor, key: &mut Expression) -> Result {
        if constructor.template.is_some() && key.as_literal().is_some() {
            return Ok(());
        }
        let mut field = constructor.table();
        self.index(&mut field, key).map(|()| *key = field)
    }

    /// Another entry follows, so the item before it has one value.
    pub fn begin_entry(&mut self, constructor: &mut Constructor) -> Result {
        if constructor.template.is_some() {
            return self.push_item_in_order(constructor);
        }
        if let Some(mut item) = constructor.last_item.take() {
            self.push(&mut item)?;
            if constructor.batch == constructor.full_batch {
                self.store_batch(constructor, constructor.batch);
            }
        }
        Ok(())
    }

    pub fn store_field(&mut self, constructor: &mut Constructor, field: &Expression, value: &mut Expression) -> Result {
        if constructor.template.is_some() {
            return self.store_field_in_order(constructor, field, value);
        }
        constructor.field_count += 1;
        self.store(field, value)?;
        self.function.free_register = constructor.table + 1 + constructor.batch;
        Ok(())
    }

    pub fn end_constructor(&mut self, constructor: &mut Constructor) -> Result {
        if constructor.template.is_some() {
            let (items, fields) = self.end_template(constructor)?;
            self.set_sizes(constructor, items, fields);
            return Ok(());
        }
        if let Some(item) = constructor.last_item.filter(Expression::has_many_values) {
            self.set_result_count(&item, ResultCount::All)?;
            constructor.batch -= 1;
            self.store_batch(constructor, 0);
        } else {
            self.begin_entry(constructor)?;
            if constructor.batch > 0 {
                self.store_batch(constructor, constructor.batch);
            }
        }
        self.set_sizes(constructor, constructor.stored_items, constructor.field_count);
        Ok(())
    }

    fn set_sizes(&mut self, constructor: &Constructor, items: usize, fields: usize) {
        let fields = match fields {
            0 => 0,
            count => count.next_power_of_two().ilog2() as u8 + 1,
        };
        let pair = Instruction::for_table(self.dialect, OpCode::NewTable, constructor.table, fields, items);
        self.function.prototype.code[constructor.pc as usize..][..2].copy_from_slice(&pair);
    }

    /// An `operand` of 0 stores everything up to the top of the stack.
    pub(super) fn store_batch(&mut self, constructor: &mut Constructor, operand: u8) {
        let [store, extra] =
            Instruction::for_table(self.dialect, OpCode::SetList, constructor.table, operand, constructor.stored_items);
        self.append(store);
        if store.k() {
            self.append(extra);
        }
        constructor.stored_items += usize::from(std::mem::take(&mut constructor.batch));
        self.function.free_register = constructor.table + 1;
    }
}

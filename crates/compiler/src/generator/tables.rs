//! Table constructors. List items gather in registers and are stored in batches; other fields are stored at once.

use super::{Expression, Generator, Kind, MAX_REGISTERS, Pc, Register, ResultCount};
use crate::error::Result;
use gibbous_bytecode::{Instruction, OpCode};

const ITEMS_PER_BATCH: u8 = 50;

pub struct Constructor {
    /// The `NewTable` instruction, which gets its sizes at the end.
    pc: Pc,
    table: Register,
    field_count: usize,
    stored_items: usize,
    /// Items not yet stored, `last_item` included.
    batch: u8,
    full_batch: u8,
    /// Not pushed yet, because the final item of the list keeps all its values.
    last_item: Option<Expression>,
}

impl Constructor {
    pub fn table(&self) -> Expression {
        Kind::Register(self.table).into()
    }

    pub fn add_item(&mut self, item: Expression) {
        self.last_item = Some(item);
        self.batch += 1;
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
        Ok(Constructor { pc, table, field_count: 0, stored_items: 0, batch: 0, full_batch, last_item: None })
    }

    /// Another entry follows, so the item before it has one value.
    pub fn begin_entry(&mut self, constructor: &mut Constructor) -> Result {
        if let Some(mut item) = constructor.last_item.take() {
            self.push(&mut item)?;
            if constructor.batch == constructor.full_batch {
                self.store_batch(constructor, constructor.batch);
            }
        }
        Ok(())
    }

    pub fn store_field(&mut self, constructor: &mut Constructor, field: &Expression, value: &mut Expression) -> Result {
        constructor.field_count += 1;
        self.store(field, value)?;
        self.function.free_register = constructor.table + 1 + constructor.batch;
        Ok(())
    }

    pub fn end_constructor(&mut self, constructor: &mut Constructor) -> Result {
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
        let fields = match constructor.field_count {
            0 => 0,
            count => count.next_power_of_two().ilog2() as u8 + 1,
        };
        let pair =
            Instruction::for_table(self.dialect, OpCode::NewTable, constructor.table, fields, constructor.stored_items);
        self.function.prototype.code[constructor.pc as usize..][..2].copy_from_slice(&pair);
        Ok(())
    }

    /// An `operand` of 0 stores everything up to the top of the stack.
    fn store_batch(&mut self, constructor: &mut Constructor, operand: u8) {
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

//! Table constructors as LuaJIT has them. It copies a *template* that has the entries whose keys and values are
//! constants, and then stores each of the others as soon as it has been evaluated. So `{ a = f(), a = 1 }` has the result
//! of `f`, and so has `{ [k] = f(), "x" }` if `k` is 1.
//!
//! We store constants with instructions, in the order of the source, which gives a record the same shape however many of
//! its fields are constants. Three rules give the result that a template would:
//!
//! - The items that wait in registers are stored before any key in brackets is evaluated.
//! - A constant is left out if an earlier computed entry has its key.
//! - The constants that follow a computed key are moved ahead of that key.
//!
//! A template has no lines, so the instructions that stand for it take the line of the one before them.

mod sizes;

use super::constants::{Key, Literal};
use super::{Constructor, Expression, Generator, Kind, Pc, ResultCount};
use crate::error::Result;
use foldhash::HashSet;
use gibbous_bytecode::number::float_to_integer;
use sizes::Sizes;

#[derive(Default)]
pub struct Template {
    sizes: Sizes,
    /// The constant keys of the fields whose values are computed.
    computed_fields: HashSet<Key>,
    /// The positions of the items that are computed, in increasing order.
    computed_items: Vec<i64>,
    /// Where the latest entry with a key in brackets starts.
    key_start: Pc,
    /// Where the first entry with a computed key starts, and the constant entries that are to go there.
    first_computed_key: Option<Pc>,
    moved: Vec<(Literal, Literal)>,
    /// The line on which the latest item ends.
    item_line: u32,
}

/// Equal keys of a table are equal here. Nil is no key.
fn key_of(literal: Literal) -> Option<Key> {
    Some(match literal {
        Literal::Nil => return None,
        Literal::Boolean(value) => Key::Boolean(value),
        Literal::Integer(value) => Key::Integer(value),
        Literal::Float(value) => float_to_integer(value).map_or(Key::FloatBits(value.to_bits()), Key::Integer),
        Literal::String(symbol) => Key::String(symbol),
    })
}

impl Template {
    /// Tells whether a constant entry is to be stored where it stands.
    fn add_constant(&mut self, key: Literal, value: Literal) -> bool {
        let known = key_of(key).expect("the key is not nil");
        self.sizes.add_to_template(&known, !matches!(value, Literal::Nil));
        let is_item = matches!(known, Key::Integer(position) if self.computed_items.binary_search(&position).is_ok());
        if is_item || self.computed_fields.contains(&known) {
            return false;
        }
        if self.first_computed_key.is_some() {
            self.moved.push((key, value));
        }
        self.first_computed_key.is_none()
    }
}

impl Constructor {
    fn template(&mut self) -> &mut Template {
        self.template.as_mut().expect("the dialect has templates")
    }
}

impl Generator {
    fn without_line<T>(&mut self, emit: impl FnOnce(&mut Self) -> T) -> T {
        self.on_line(self.function.lines.last().unwrap_or(self.line), emit)
    }

    fn store_waiting_items(&mut self, constructor: &mut Constructor) {
        if constructor.batch > 0 {
            self.function.slots.waiting_items -= usize::from(constructor.batch);
            self.store_batch(constructor, constructor.batch);
        }
    }

    /// Comes before the code of a key in brackets.
    pub fn begin_bracketed_key(&mut self, constructor: &mut Constructor) {
        if constructor.template.is_some() {
            self.without_line(|code| code.store_waiting_items(constructor));
            constructor.template().key_start = self.pc();
        }
    }

    pub(super) fn add_item_in_order(&mut self, constructor: &mut Constructor, mut item: Expression) -> Result {
        let template = constructor.template();
        let position = template.sizes.count_item() as i64;
        match item.as_literal() {
            Some(value) if template.add_constant(Literal::Integer(position), value) => {
                self.without_line(|code| code.gather(constructor, &mut item))
            }
            Some(_) => {
                self.without_line(|code| code.store_waiting_items(constructor));
                constructor.stored_items += 1;
                Ok(())
            }
            None => {
                template.computed_items.push(position);
                template.item_line = self.line;
                constructor.last_item = Some(item);
                if item.has_many_values() { Ok(()) } else { self.push_item_in_order(constructor) }
            }
        }
    }

    /// Gives the latest computed item one value, if it has not had that done.
    pub(super) fn push_item_in_order(&mut self, constructor: &mut Constructor) -> Result {
        let Some(mut item) = constructor.last_item.take() else { return Ok(()) };
        self.on_line(constructor.template().item_line, |code| code.gather(constructor, &mut item))
    }

    fn gather(&mut self, constructor: &mut Constructor, item: &mut Expression) -> Result {
        self.push_listed(item)?;
        constructor.batch += 1;
        self.function.slots.waiting_items += 1;
        // Hooks see the line on which an item ends, as that of its store.
        if constructor.batch == constructor.full_batch || self.function.lines.last() != Some(self.line) {
            self.store_waiting_items(constructor);
        }
        Ok(())
    }

    /// `field` is a place, or a constant key.
    pub(super) fn store_field_in_order(
        &mut self,
        constructor: &mut Constructor,
        field: &Expression,
        value: &mut Expression,
    ) -> Result {
        let (table, template) = (constructor.table(), constructor.template());
        let known = field.as_literal().and_then(key_of);
        template.sizes.count_field(known.as_ref());
        match (field.as_literal(), known, value.as_literal()) {
            (Some(key), Some(_), Some(constant)) => {
                if template.add_constant(key, constant) {
                    self.without_line(|code| code.store_at_constant(table, key, value))?;
                }
            }
            (Some(key), known, _) => {
                if let Some(known) = known {
                    if let Key::String(_) = known {
                        template.sizes.add_to_template(&known, true);
                    }
                    template.computed_fields.insert(known);
                }
                self.store_at_constant(table, key, value)?;
            }
            (None, ..) => {
                template.first_computed_key.get_or_insert(template.key_start);
                self.store(field, value)?;
            }
        }
        self.function.free_register = constructor.table + 1 + constructor.batch;
        Ok(())
    }

    fn store_at_constant(&mut self, mut table: Expression, key: Literal, value: &mut Expression) -> Result {
        let free = self.function.free_register;
        self.register_or_constant(value)?;
        self.index(&mut table, &mut Kind::Literal(key).into())?;
        self.store(&table, value)?;
        self.function.free_register = free;
        Ok(())
    }

    /// Gives the room that the table starts with, for items and for fields.
    pub(super) fn end_template(&mut self, constructor: &mut Constructor) -> Result<(usize, usize)> {
        if let Some(item) = constructor.last_item.take() {
            self.set_result_count(&item, ResultCount::All)?;
            self.function.slots.waiting_items -= usize::from(constructor.batch);
            self.on_line(constructor.template().item_line, |code| code.store_batch(constructor, 0));
        }
        self.without_line(|code| code.store_waiting_items(constructor));
        let (table, template) = (constructor.table(), constructor.template());
        if let Some(start) = template.first_computed_key
            && !template.moved.is_empty()
        {
            // An entry's jumps stay inside it, and no variable starts or ends there, so its code can move.
            let later = self.function.prototype.code.split_off(start as usize);
            let lines = self.function.lines.split_off(start as usize);
            self.jump_target();
            for &(key, value) in &template.moved {
                self.without_line(|code| code.store_at_constant(table, key, &mut Kind::Literal(value).into()))?;
            }
            self.function.prototype.code.extend(later);
            lines.into_iter().for_each(|line| self.function.lines.push(line));
            self.jump_target();
        }
        // Entries that were left out must not claim more room than a verifier believes in.
        let (items, fields) = template.sizes.room();
        Ok((items, fields.min(1 << (2 * self.pc()).ilog2())))
    }
}

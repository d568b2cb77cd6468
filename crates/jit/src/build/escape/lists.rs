//! The array parts of tables that have not been allocated. Their nominal sizes are worked out while compiling, so an
//! operation whose effect on those depends on whether some value is nil makes the table escape.

use std::ops::Range;

use gibbous_vm::deopt::{Form, TableForm};
use gibbous_vm::semantics::Event;
use gibbous_vm::table::{Keys, Nominal, capacity_for};

use crate::build::Builder;
use crate::ir::{Condition, Lua, ValueId};

/// The keys that a virtual table has, on some assumption about the values that may or may not be nil.
struct AssumedKeys {
    elements: Vec<bool>,
    fields: usize,
    has_zero: bool,
}

impl Keys for AssumedKeys {
    fn length(&self) -> usize {
        self.elements.len()
    }

    fn count(&self, indices: Range<usize>) -> usize {
        indices.filter(|&index| self.elements[index]).count()
    }

    fn has(&self, key: usize) -> bool {
        self.elements.get(key.wrapping_sub(1)) == Some(&true)
    }

    fn others(&self) -> usize {
        self.fields
    }

    fn has_zero(&self) -> bool {
        self.has_zero
    }

    fn hashed_integers(&self) -> impl Iterator<Item = (i64, bool)> {
        self.has_zero.then_some((0, true)).into_iter()
    }
}

impl Builder<'_> {
    /// Whether a tag is known not to be nil, or known to be.
    pub fn presence(&self, tag: ValueId) -> Option<bool> {
        self.decide(Condition::NotEqual, tag, ValueId::ZERO)
    }

    fn assumed_keys(&self, contents: &[Lua], form: TableForm, if_unknown: bool) -> AssumedKeys {
        let mut presences = contents[1..].iter().map(|&value| self.presence(value.tag).unwrap_or(if_unknown));
        let has_zero = form.has_zero_slot && presences.clone().next() == Some(true);
        let fields = presences.by_ref().take(form.field_count).filter(|&is_present| is_present).count();
        AssumedKeys { elements: presences.take(form.length).collect(), fields, has_zero }
    }

    /// What `operation` makes of a virtual table's settled figures, if that is the same whether the values in doubt are
    /// all nil or none is.
    fn foresee<T: PartialEq>(&self, object: Lua, operation: impl Fn(Nominal, &AssumedKeys) -> T) -> Option<T> {
        let table = self.virtual_table(object)?;
        let [without, with] = [false, true].map(|if_unknown| {
            let (mut nominal, keys) =
                (table.table().nominal, self.assumed_keys(&table.contents, table.table(), if_unknown));
            if keys.length() == 0 {
                nominal.replay_appends(&keys, 0);
            }
            operation(nominal, &keys)
        });
        (without == with).then_some(with)
    }

    fn set_figures(&mut self, object: Lua, length: usize, nominal: Nominal) {
        // One spelling lets two such tables be paired at a join.
        let nominal = nominal.canonical();
        let table = self.virtual_table_mut(object).expect("the table is virtual");
        table.form = Form::Table(TableForm { length, nominal, ..table.table() });
    }

    /// `#` of a virtual table, if it has no holes.
    pub fn virtual_length(&mut self, object: Lua) -> Option<usize> {
        let (length, nominal) = self.foresee(object, |mut nominal, keys| {
            let length = nominal.measure(|key| keys.has(key));
            (keys.count(0..keys.length()) == length && keys.count(0..length) == length).then_some((length, nominal))
        })??;
        self.set_figures(object, length, nominal);
        Some(length)
    }

    /// A virtual table's own value for a constant integer key.
    pub fn virtual_element(&mut self, object: Lua, key: Lua) -> Option<Lua> {
        let (key, table) = (self.known_value(key)?.as_integer()? as usize, self.virtual_table(object)?);
        let TableForm { length, mut nominal, has_zero_slot, .. } = table.table();
        if key == 0 && has_zero_slot {
            return Some(table.contents[1]);
        }
        let value = table.elements()[..length].get(key.wrapping_sub(1)).copied().unwrap_or(Lua::NIL);
        nominal.reach_to(key);
        self.set_figures(object, length, nominal);
        Some(value)
    }

    /// Stores into a virtual table, if it is one and can stay so.
    pub fn set_virtual_element(&mut self, object: Lua, key: Lua, value: Lua) -> bool {
        let key = self.known_value(key).and_then(|key| key.as_integer()).filter(|&key| key >= 0);
        let (Some(key), Some(form)) = (key, self.virtual_table(object).map(|table| table.table())) else {
            return false;
        };
        if key == 0 {
            return self.set_virtual_zero(object, form, value);
        }
        let (position, presence) = (key as usize, self.presence(value.tag));
        let admit = |nominal: Nominal, keys: &AssumedKeys| match presence {
            _ if nominal.has_place(position) => Some(nominal),
            Some(true) => Some(nominal.admitting(Some(key), keys)).filter(|new| new.belongs_in_array(position, false)),
            _ => None,
        };
        let Some(mut nominal) = self.foresee(object, admit).flatten() else { return false };
        if !self.is_known_to_lack(object, Event::NewIndex) {
            return false;
        }
        let table = self.virtual_table_mut(object).expect("the table is virtual");
        if position > table.elements().len() && !table.make_room(capacity_for(position)) {
            return false;
        }
        table.set_element(position - 1, value);
        nominal.note_stored(position);
        self.set_figures(object, form.length.max(position), nominal);
        true
    }

    /// Key 0 is a field. Only a table with no other key is given it here, since that changes none of its figures.
    fn set_virtual_zero(&mut self, object: Lua, form: TableForm, value: Lua) -> bool {
        let may_add = form.field_count == 0 && form.length == 0 && self.presence(value.tag) == Some(true);
        let name = self.oracle.zero_name();
        if !(form.has_zero_slot || may_add) || !self.set_virtual_field(object, name, value) {
            return false;
        }
        let table = self.virtual_table_mut(object).expect("the table is virtual");
        table.form = Form::Table(TableForm { has_zero_slot: true, ..table.table() });
        true
    }

    /// Makes a virtual table's figures ready for a new field. Returns false if it has to be allocated for that.
    pub fn admit_virtual_field(&mut self, object: Lua, value: Lua) -> bool {
        let form = self.virtual_table(object).expect("the table is virtual").table();
        if form.length == 0 || self.presence(value.tag) == Some(false) {
            return true;
        }
        let settled = self.foresee(object, |nominal, _| nominal);
        let admitted = self.foresee(object, |nominal, keys| nominal.admitting(None, keys));
        let is_certain = admitted == settled || self.presence(value.tag) == Some(true);
        is_certain && admitted.inspect(|&nominal| self.set_figures(object, form.length, nominal)).is_some()
    }

    /// Stores a constructor's values in a virtual table, if it is one and can stay so.
    pub fn fill_virtual(&mut self, object: Lua, stored: usize, values: &[Lua]) -> bool {
        let last = stored + values.len();
        let Some(table) = self.virtual_table_mut(object) else { return false };
        if !table.make_room(last) {
            return false;
        }
        values.iter().enumerate().for_each(|(index, &value)| table.set_element(stored + index, value));
        let TableForm { length, mut nominal, .. } = table.table();
        nominal.cover(last);
        self.set_figures(object, length.max(last), nominal);
        true
    }
}

//! The room that a constructor's table has on LuaJIT, which decides what `#` gives once it has holes.
//!
//! A template is a table that the compiler fills, so it grows as any table does, by doubling. `{ 1, 2, 3 }` thus has room
//! for four items, and after `t[2] = nil` its length is 1. `{ a, b, c }` has no template and room for three, and its
//! length stays 3. Only counts are kept here, so a repeated key is taken for a new one.

use crate::generator::constants::Key;

/// Keys from 2 to this power are never in the array part.
const CLASSES: usize = 27;

/// The most items for which a table with no template is given exact room. A longer one starts with 2,048.
const MOST_EXACT: usize = 2045;

#[derive(Default)]
pub struct Sizes {
    items: usize,
    fields: usize,
    wants_array: bool,
    template: Option<Parts>,
}

#[derive(Default)]
struct Parts {
    /// The keys below this are in the array part, which starts at 0.
    array: usize,
    nodes: usize,
    used_nodes: usize,
    values: usize,
    /// How many values have keys from 0 to 2, from 3 to 4, from 5 to 8 and so on.
    by_class: [usize; CLASSES],
}

fn nodes_for(count: usize) -> usize {
    if count == 0 { 0 } else { count.max(2).next_power_of_two() }
}

fn class_of(key: usize) -> usize {
    (key.max(2) - 1).ilog2() as usize
}

impl Parts {
    fn count(&mut self, index: Option<usize>, change: isize) {
        self.values = self.values.wrapping_add_signed(change);
        if let Some(class) = index.map(class_of) {
            self.by_class[class] = self.by_class[class].wrapping_add_signed(change);
        }
    }

    /// The array part becomes the largest of which more than a quarter is used, and the hash part takes the rest.
    fn grow(&mut self) {
        let (mut in_array, mut so_far) = (0, 0);
        self.array = 0;
        for (class, &count) in self.by_class.iter().enumerate() {
            so_far += count;
            if count > 0 && 2 * so_far > 1 << class {
                (self.array, in_array) = ((2 << class) + 1, so_far);
            }
        }
        self.used_nodes = self.values - in_array;
        self.nodes = nodes_for(self.used_nodes);
    }
}

impl Sizes {
    /// Gives the item's position.
    pub fn count_item(&mut self) -> usize {
        self.wants_array = true;
        self.items += 1;
        self.items
    }

    /// `key` is given if it is a constant.
    pub fn count_field(&mut self, key: Option<&Key>) {
        if key == Some(&Key::Integer(0)) { self.wants_array = true } else { self.fields += 1 }
    }

    fn least_array(&self) -> usize {
        if self.wants_array { self.items + 1 } else { 0 }
    }

    /// The entry has been counted already.
    pub fn add_to_template(&mut self, key: &Key, has_value: bool) {
        let (array, nodes) = (self.least_array(), nodes_for(self.fields));
        let parts = self.template.get_or_insert_with(|| Parts { array, nodes, ..Parts::default() });
        let index = match *key {
            Key::Integer(index) => usize::try_from(index).ok().filter(|&index| index <= 1 << CLASSES),
            _ => None,
        };
        parts.count(index, 1);
        if index.is_none_or(|index| index >= parts.array) {
            if parts.used_nodes < parts.nodes { parts.used_nodes += 1 } else { parts.grow() }
        }
        if !has_value && !matches!(key, Key::String(_)) {
            parts.count(index, -1);
        }
    }

    /// For items, and for fields.
    pub fn room(&self) -> (usize, usize) {
        match &self.template {
            Some(parts) => (parts.array.max(self.least_array()).saturating_sub(1), parts.nodes),
            None if !self.wants_array => (0, nodes_for(self.fields)),
            None if self.items > MOST_EXACT => (2048, nodes_for(self.fields)),
            None => (self.items.max(2), nodes_for(self.fields)),
        }
    }
}

//! Tables: fields, elements, lengths, and the metatables that have a say in them.

mod element_stores;
mod elements;
mod field_stores;
mod fields;
mod length;
mod lists;
mod metatables;
mod rows;
mod steps;
mod zero;

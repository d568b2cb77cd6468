//! The builder's state, appending and folding, paths and joins, and the operations on plain values.

mod arithmetic;
pub mod budget;
mod compare;
mod concatenation;
pub mod counting;
mod doubles;
mod emit;
pub mod facts;
mod flow;
mod fold;
mod frames;
mod guards;
mod instructions;
pub mod join;
pub mod member;
mod rarity;
pub mod state;
pub mod tags;
mod threading;
mod upvalues;

//! Each function's table of constants.
//!
//! One cache serves the whole chunk, and remembers where each value was last put in whichever function. A nested
//! function can thus make the enclosing one forget a constant and add it twice. `luac` does the same, and the
//! numbering decides which instructions can be used, so it is kept.

use super::Generator;
use crate::error::{Error, Result};
use crate::symbols::{Symbol, SymbolMap};
use foldhash::HashMap;
use gibbous_bytecode::number::{Number, float_to_integer};
use gibbous_bytecode::{Constant, Instruction, MAX_SHORT_STRING_LENGTH};

/// A value known at compile time.
#[derive(Clone, Copy, Debug)]
pub enum Literal {
    Nil,
    Boolean(bool),
    Integer(i64),
    Float(f64),
    String(Symbol),
}

impl From<Number> for Literal {
    fn from(number: Number) -> Self {
        match number {
            Number::Integer(value) => Literal::Integer(value),
            Number::Float(value) => Literal::Float(value),
        }
    }
}

impl Literal {
    pub fn is_truthy(self) -> bool {
        !matches!(self, Literal::Nil | Literal::Boolean(false))
    }
}

#[derive(PartialEq, Eq, Hash)]
enum Key {
    Nil,
    Boolean(bool),
    Integer(i64),
    FloatBits(u64),
}

/// A whole float is filed under a neighbouring value, to keep it apart from the equal integer.
fn float_key(value: f64) -> Key {
    let key = match float_to_integer(value) {
        Some(0) => f64::EPSILON,
        Some(_) => value + value * f64::EPSILON,
        None => value,
    };
    float_to_integer(key).map_or(Key::FloatBits(key.to_bits()), Key::Integer)
}

#[derive(Default)]
pub struct ConstantCache {
    strings: SymbolMap,
    others: HashMap<Key, Option<u32>>,
}

impl ConstantCache {
    pub fn bytes_held(&self) -> usize {
        2 * self.others.capacity() * size_of::<(Key, Option<u32>)>()
    }
}

impl Generator {
    pub(super) fn constant_index(&mut self, literal: Literal) -> Result<u32> {
        let constants = &mut self.function.prototype.constants;
        let others = &mut self.constants.others;
        let (cached, constant) = match literal {
            Literal::Nil => (others.entry(Key::Nil).or_default(), Constant::Nil),
            Literal::Boolean(value) => (others.entry(Key::Boolean(value)).or_default(), Constant::Boolean(value)),
            Literal::Integer(value) => (others.entry(Key::Integer(value)).or_default(), Constant::Integer(value)),
            Literal::Float(value) => (others.entry(float_key(value)).or_default(), Constant::Float(value)),
            Literal::String(symbol) => {
                let (cached, text) = (self.constants.strings.slot(symbol), self.symbols.text(symbol));
                if let Some(index) = *cached
                    && matches!(constants.get(index as usize), Some(Constant::String(old)) if old == text)
                {
                    return Ok(index);
                }
                *cached = None;
                (cached, Constant::String(text.clone()))
            }
        };
        if let Some(index) = cached.filter(|&index| constants.get(index as usize) == Some(&constant)) {
            return Ok(index);
        }
        if constants.len() >= Instruction::MAX_AX {
            return Err(Error::too_many("constants", Instruction::MAX_AX));
        }
        constants.push(constant);
        Ok(*cached.insert(constants.len() as u32 - 1))
    }

    pub(super) fn is_short_string(&self, index: u8) -> bool {
        let constant = &self.function.prototype.constants[usize::from(index)];
        constant.as_string().is_some_and(|text| text.len() <= MAX_SHORT_STRING_LENGTH)
    }
}

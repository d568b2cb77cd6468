//! Each function's table of constants.
//!
//! A cache finds the constants that a function already has. What `luac`'s cache forgets is added twice, and the
//! numbering decides which instructions can be used, so each dialect's cache is kept as it is.
//!
//! A [`ConstantCache`] serves the whole chunk, and remembers where each value was last put in whichever function. A nested
//! function can thus make the enclosing one forget a constant. [`OwnConstants`] forgets only some floats.

use super::{Expression, Generator, Kind};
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
pub enum Key {
    Nil,
    Boolean(bool),
    Integer(i64),
    FloatBits(u64),
    String(Symbol),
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

#[derive(Default)]
pub struct OwnConstants(Option<HashMap<Key, u32>>);

impl OwnConstants {
    pub fn bytes_held(&self) -> usize {
        2 * self.0.as_ref().map_or(0, HashMap::capacity) * size_of::<(Key, u32)>()
    }
}

/// Every float is filed under a neighbouring value. One whose neighbour is whole is not filed at all.
fn own_float_key(value: f64) -> Option<Key> {
    let key = value * (1.0 + f64::EPSILON);
    (value == 0.0 || float_to_integer(key).is_none()).then_some(Key::FloatBits(key.to_bits()))
}

fn add(constants: &mut Vec<Constant>, constant: Constant) -> Result<u32> {
    if constants.len() >= Instruction::MAX_AX {
        return Err(Error::too_many("constants", Instruction::MAX_AX));
    }
    constants.push(constant);
    Ok(constants.len() as u32 - 1)
}

impl Generator {
    pub(super) fn constant_index(&mut self, literal: Literal) -> Result<u32> {
        if self.dialect.compilation.caches_constants_by_function {
            self.index_by_own_cache(literal)
        } else {
            self.index_by_shared_cache(literal)
        }
    }

    pub fn c_data(&mut self, constant: Constant) -> Result<Expression> {
        Ok(Kind::CData(add(&mut self.function.prototype.constants, constant)?).into())
    }

    /// So `-1i` has a real part of 0, where `-(0 + 1i)` has one of -0.
    pub(super) fn negate_c_data(&mut self, index: u32) {
        match &mut self.function.prototype.constants[index as usize] {
            Constant::Signed(value) => *value = value.wrapping_neg(),
            Constant::Unsigned(value) => *value = value.wrapping_neg(),
            Constant::Imaginary(value) => *value = -*value,
            _ => unreachable!("the constant was added as C data"),
        }
    }

    fn index_by_own_cache(&mut self, literal: Literal) -> Result<u32> {
        let (key, constant) = match literal {
            Literal::Nil => (Some(Key::Nil), Constant::Nil),
            Literal::Boolean(value) => (Some(Key::Boolean(value)), Constant::Boolean(value)),
            Literal::Integer(value) => (Some(Key::Integer(value)), Constant::Integer(value)),
            Literal::Float(value) => (own_float_key(value), Constant::Float(value)),
            Literal::String(symbol) => (Some(Key::String(symbol)), Constant::String(self.symbols.text(symbol).clone())),
        };
        let (constants, cache) =
            (&mut self.function.prototype.constants, self.function.constants.0.get_or_insert_default());
        if let Some(key) = key {
            let index = *cache.entry(key).or_insert(constants.len() as u32);
            // Two floats can have one neighbour.
            let is_same = |old: &Constant| !matches!(literal, Literal::Float(_)) || *old == constant;
            if constants.get(index as usize).is_some_and(is_same) {
                return Ok(index);
            }
        }
        add(constants, constant)
    }

    #[inline]
    fn index_by_shared_cache(&mut self, literal: Literal) -> Result<u32> {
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
        Ok(*cached.insert(add(constants, constant)?))
    }

    pub(super) fn is_short_string(&self, index: u8) -> bool {
        let constant = &self.function.prototype.constants[usize::from(index)];
        constant.as_string().is_some_and(|text| text.len() <= MAX_SHORT_STRING_LENGTH)
    }
}

//! The grammar of constant integer expressions, which are evaluated as they are read.

use super::constants::{Constant, Rank, apply, numeral, unquote};
use super::lexer::Class;
use super::specifiers::Keyword;
use super::{Parameter, Parsed, Parser};
use crate::data::narrow;
use crate::types::{Declared, Kind, TypeId};

/// The binary operators, loosest first.
const PRECEDENCE: [&[&str]; 10] = [
    &["||"],
    &["&&"],
    &["|"],
    &["^"],
    &["&"],
    &["==", "!="],
    &["<", ">", "<=", ">="],
    &["<<", ">>"],
    &["+", "-"],
    &["*", "/", "%"],
];

impl Parser<'_> {
    pub(super) fn expression(&mut self) -> Parsed<Constant> {
        self.nested(|parser| {
            let condition = parser.binary(0)?;
            if !parser.accept("?")? {
                return Ok(condition);
            }
            let yes = parser.operand(condition.value != 0, Self::expression)?;
            parser.expect(":")?;
            let no = parser.operand(condition.value == 0, Self::expression)?;
            Ok(yes.rank.max(no.rank).wrap(if condition.value != 0 { yes.value } else { no.value }))
        })
    }

    /// C does not evaluate an operand that has no effect on the result, so it may divide by zero there.
    fn operand(&mut self, is_used: bool, parse: impl FnOnce(&mut Self) -> Parsed<Constant>) -> Parsed<Constant> {
        let was_unevaluated = self.is_unevaluated;
        self.is_unevaluated |= !is_used && self.is_gcc();
        let operand = parse(self);
        self.is_unevaluated = was_unevaluated;
        operand
    }

    fn binary(&mut self, loosest: usize) -> Parsed<Constant> {
        let mut left = self.unary()?;
        while let Some(level) =
            (loosest..PRECEDENCE.len()).find(|&level| PRECEDENCE[level].iter().any(|own| self.is(own)))
        {
            let operator = self.token.text;
            self.advance()?;
            let is_decided = matches!((operator, left.value != 0), (b"&&", false) | (b"||", true));
            let mut right = self.operand(!is_decided, |parser| parser.nested(|parser| parser.binary(level + 1)))?;
            if self.is_unevaluated && matches!(operator, b"/" | b"%") && right.value == 0 {
                right = right.rank.wrap(1);
            }
            left = apply(operator, left, right).ok_or_else(|| self.error("division by zero"))?;
        }
        Ok(left)
    }

    fn unary(&mut self) -> Parsed<Constant> {
        if let &[operator @ (b'+' | b'-' | b'~' | b'!')] = self.token.text {
            self.advance()?;
            let Constant { value, rank, .. } = self.nested(Self::unary)?;
            return Ok(match operator {
                b'+' => rank.wrap(value),
                b'-' => rank.wrap(value.wrapping_neg()),
                b'~' => rank.wrap(!value),
                _ => Rank::Int.wrap((value == 0).into()),
            });
        }
        if let Some(keyword @ (Keyword::Sizeof | Keyword::Alignof)) = self.keyword() {
            self.advance()?;
            let (size, alignment) = self.nested(Self::measure)?;
            let rank = if self.is_gcc() { Rank::UnsignedLong } else { Rank::Unsigned };
            return Ok(rank.wrap(if keyword == Keyword::Sizeof { size } else { alignment } as i64));
        }
        if self.is_measuring && self.accept("*")? {
            let pointer = self.nested(Self::unary)?;
            return self.pointee(pointer).map(|id| self.any_value_of(id));
        }
        if !self.accept("(")? {
            let constant = self.primary().ok_or_else(|| self.error("constant integer expected"))?;
            self.advance()?;
            return self.selections(constant);
        }
        if !self.starts_type() {
            let mut constant = self.expression()?;
            while self.accept(",")? {
                constant = self.expression()?;
            }
            self.expect(")")?;
            return self.selections(constant);
        }
        let id = self.nested(Self::type_name)?;
        self.expect(")")?;
        let operand = self.nested(Self::unary)?;
        if self.is_gcc() {
            return Ok(self.cast(operand, id));
        }
        let rank = if self.types[id].plain == TypeId::UINT32 { Rank::Unsigned } else { Rank::Int };
        Ok(Constant { declared: Some(id), ..rank.wrap(operand.value) })
    }

    fn primary(&self) -> Option<Constant> {
        match (self.token.class, self.parameter) {
            (_, Some(Parameter::Number(value))) => Some(Constant::of(value)),
            (Class::Number, _) if self.is_gcc() => numeral(self.token.text),
            (Class::Number, _) => {
                let has_suffix_of_long = self.token.text.iter().any(|letter| matches!(letter, b'l' | b'L'));
                let constant = numeral(self.token.text).filter(|own| !has_suffix_of_long && own.exact() >> 32 == 0)?;
                Some(constant.rank.min(Rank::Unsigned).wrap(constant.value))
            }
            (Class::Character, _) => <[u8; 1]>::try_from(unquote(self.token.text))
                .ok()
                .map(|[byte]| Constant::of((byte as std::ffi::c_char).into())),
            _ => match *self.types.declared(self.peek_name()?)? {
                Declared::Constant(value, id) if matches!(self.types[id].kind, Kind::Enum { .. }) => {
                    let has_wrapped = value < 0 && !self.types[id].kind.is_signed();
                    Some(if has_wrapped { Rank::UnsignedLong.wrap(value) } else { Constant::of(value) })
                }
                Declared::Constant(value, id) => Some(self.cast(Constant::of(value), id)),
                Declared::Symbol(id, _) if self.is_measuring => Some(self.any_value_of(id)),
                _ => None,
            },
        }
    }

    /// Stands for an object of which only the type matters.
    fn any_value_of(&self, id: TypeId) -> Constant {
        self.cast(Constant::of(1), self.types.referent(id))
    }

    /// The subscripts and members that may follow an operand which is being measured.
    fn selections(&mut self, mut operand: Constant) -> Parsed<Constant> {
        while self.is_measuring {
            operand = if self.accept("[")? {
                self.expression()?;
                self.expect("]")?;
                self.any_value_of(self.pointee(operand)?)
            } else if self.is("->") {
                let owner = self.pointee(operand)?;
                self.selected_member(Some(owner))?
            } else if self.is(".") {
                self.selected_member(operand.declared)?
            } else {
                break;
            };
        }
        Ok(operand)
    }

    fn pointee(&self, operand: Constant) -> Parsed<TypeId> {
        match operand.declared.map(|id| self.types[id].kind) {
            Some(Kind::Pointer(id) | Kind::Array(id, _)) => Ok(id),
            _ => Err(self.error("pointer or array expected")),
        }
    }

    /// Reads a `.` or `->` and the name of a field or of a constant.
    fn selected_member(&mut self, owner: Option<TypeId>) -> Parsed<Constant> {
        self.advance()?;
        let member = owner.and_then(|id| self.types.record(id)).zip(self.peek_name()).and_then(|(record, name)| {
            record.field(name).map(|field| self.any_value_of(field.id)).or(record.constant(name).map(Constant::of))
        });
        let member = member.ok_or_else(|| self.error("name of a field expected"))?;
        self.advance().map(|()| member)
    }

    fn measures_of(&self, id: TypeId) -> Parsed<(usize, usize)> {
        let size = self.types[id].size.ok_or_else(|| self.error("size of C type is unknown"))?;
        Ok((size, self.types[id].alignment))
    }

    /// The size and alignment of the operand of `sizeof` or `_Alignof`.
    fn measure(&mut self) -> Parsed<(usize, usize)> {
        let is_enclosed = self.accept("(")?;
        let measures = if is_enclosed && self.starts_type() {
            let id = self.type_name()?;
            self.measures_of(id)?
        } else if self.token.class == Class::String {
            (self.string()?.len() + 1, 1)
        } else {
            let was_measuring = std::mem::replace(&mut self.is_measuring, true);
            let operand = if is_enclosed { self.expression()? } else { self.unary()? };
            self.is_measuring = was_measuring;
            self.measures_of(operand.declared.unwrap_or(TypeId::integer(operand.rank.size(), true)))?
        };
        if is_enclosed {
            self.expect(")")?;
        }
        Ok(measures)
    }

    pub(super) fn cast(&self, constant: Constant, id: TypeId) -> Constant {
        let (kind, value) = (self.types[id].kind, constant.value);
        let promoted = match (self.types[id].size, kind.is_signed()) {
            _ if kind == Kind::Bool => Rank::Int.wrap((value != 0).into()),
            (Some(size @ (1 | 2)), signed) => Rank::Int.wrap(narrow(value, size, signed)),
            (Some(4), signed) => if signed { Rank::Int } else { Rank::Unsigned }.wrap(value),
            (_, signed) => if signed { Rank::Long } else { Rank::UnsignedLong }.wrap(value),
        };
        Constant { declared: Some(id), ..promoted }
    }
}

//! Declarators: the pointers, arrays and functions that a declaration derives from its first type.

use super::attributes::Attributes;
use super::specifiers::{Keyword, Specifiers, Storage};
use super::{Parsed, Parser};
use crate::types::{Kind, Length, MOST_NESTING, Refusal, TypeId};

pub struct Declarator<'a> {
    pub name: Option<&'a [u8]>,
    pub id: TypeId,
    pub attributes: Attributes,
}

enum Step {
    Pointer { qualifiers: u32, is_short: bool },
    Reference,
    Array(Length),
    Function { parameters: Vec<TypeId>, is_variadic: bool },
}

impl<'a> Parser<'a> {
    /// A type as a cast spells it.
    pub(super) fn type_name(&mut self) -> Parsed<TypeId> {
        let specifiers = self.specifiers(None, &[])?;
        self.needs_gcc(self.peek_name().is_some(), "'<eof>' expected")?;
        let Declarator { id, attributes, name } = self.declarator(&specifiers)?;
        self.needs_gcc(name.is_some(), "'<eof>' expected")?;
        Ok(attributes.packing.alignment.map_or(id, |alignment| self.types.aligned(id, alignment)))
    }

    pub(super) fn declarator(&mut self, specifiers: &Specifiers) -> Parsed<Declarator<'a>> {
        let mut declarator = Declarator { name: None, id: specifiers.id, attributes: specifiers.attributes.clone() };
        let steps = self.steps(&mut declarator, specifiers.storage == Storage::Typedef)?;
        declarator.id = self.resized(declarator.id, &declarator.attributes)?;
        for step in steps {
            let derived = self.derive(declarator.id, step).and_then(|id| self.types.check_depth(id));
            declarator.id = self.check(derived)?;
        }
        Ok(declarator)
    }

    fn derive(&mut self, id: TypeId, step: Step) -> Result<TypeId, Refusal> {
        match (step, self.types[id].kind) {
            (Step::Pointer { .. } | Step::Reference, Kind::Reference(_))
            | (Step::Reference, Kind::Void)
            | (Step::Function { .. }, Kind::Array(..) | Kind::Function) => Err("invalid C type"),
            (Step::Pointer { qualifiers, is_short }, _) => {
                let pointer = if is_short { self.types.short_pointer_to(id) } else { self.types.pointer_to(id) };
                Ok(TypeId(pointer.0 | qualifiers))
            }
            (Step::Reference, _) => Ok(self.types.reference_to(id)),
            (Step::Array(length), _) => self.types.array_of(id, length),
            (Step::Function { parameters, is_variadic }, _) => {
                Ok(self.types.function(id.unqualified(), parameters, is_variadic))
            }
        }
    }

    /// The steps in the order in which they apply: prefixes, suffixes from the right, then what is in parentheses.
    /// If a name must come, it may be that of a type: a `typedef` can be repeated.
    fn steps(&mut self, declarator: &mut Declarator<'a>, needs_name: bool) -> Parsed<Vec<Step>> {
        let (mut steps, mut suffixes, mut inner) = (Vec::new(), Vec::new(), Vec::new());
        self.qualifiers(&mut declarator.attributes)?;
        while (self.is("*") || self.is("&") || self.is("&&")) && steps.len() <= MOST_NESTING {
            let is_pointer = self.is("*");
            self.advance()?;
            let qualifiers = self.qualifiers(&mut declarator.attributes)?;
            let is_short = self.accept("__ptr32")?;
            let qualifiers = qualifiers | self.qualifiers(&mut declarator.attributes)?;
            steps.push(if is_pointer { Step::Pointer { qualifiers, is_short } } else { Step::Reference });
        }
        if self.accept("(")? {
            // A calling convention may come before either a declarator or a parameter.
            while self.keyword() == Some(Keyword::Qualifier(0)) {
                self.advance()?;
            }
            self.attributes(&mut declarator.attributes)?;
            if !needs_name && (self.starts_type() || self.is(")") || self.is("...")) {
                suffixes.push(self.nested(Self::parameter_list)?);
            } else {
                inner = self.nested(|parser| parser.steps(declarator, needs_name))?;
                self.expect(")")?;
            }
        } else {
            declarator.name = self.optional_name()?;
        }
        while suffixes.len() <= MOST_NESTING {
            if self.accept("[")? {
                suffixes.push(Step::Array(self.length()?));
            } else if self.accept("(")? {
                suffixes.push(self.nested(Self::parameter_list)?);
            } else {
                break;
            }
        }
        self.attributes(&mut declarator.attributes)?;
        steps.extend(suffixes.into_iter().rev().chain(inner));
        Ok(steps)
    }

    fn qualifiers(&mut self, attributes: &mut Attributes) -> Parsed<u32> {
        let mut qualifiers = 0;
        loop {
            self.attributes(attributes)?;
            let Some(Keyword::Qualifier(flag)) = self.keyword() else { return Ok(qualifiers) };
            qualifiers |= flag;
            self.advance()?;
        }
    }

    /// What follows a `[`.
    fn length(&mut self) -> Parsed<Length> {
        while matches!(self.keyword(), Some(Keyword::Qualifier(_) | Keyword::Storage(Storage::Static))) {
            self.advance()?;
        }
        let length = if self.accept("?")? {
            Length::Variable
        } else if self.is("]") {
            Length::Unknown
        } else {
            Length::Fixed(usize::try_from(self.expression()?.value).map_err(|_| self.error("invalid array size"))?)
        };
        self.expect("]").map(|()| length)
    }

    /// What follows a function's `(`.
    fn parameter_list(&mut self) -> Parsed<Step> {
        let (mut parameters, mut is_variadic) = (Vec::new(), false);
        while !self.is(")") {
            is_variadic = self.accept("...")?;
            if is_variadic {
                break;
            }
            let specifiers = self.specifiers(None, &[Storage::Register])?;
            let id = self.declarator(&specifiers)?.id;
            parameters.push(match self.types[id].kind {
                Kind::Void if parameters.is_empty() && self.is(")") => break,
                Kind::Void => return Err(self.error("invalid C type")),
                Kind::Array(element, _) => self.types.pointer_to(element),
                Kind::Function => self.types.pointer_to(id),
                _ => self.types[id].plain,
            });
            if !self.accept(",")? {
                break;
            }
        }
        self.expect(")").map(|()| Step::Function { parameters, is_variadic })
    }
}

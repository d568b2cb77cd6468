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
    Pointer {
        qualifiers: u32,
        is_short: bool,
    },
    Reference,
    /// An attribute within a declarator, as in `int * __attribute__((aligned(2))) p`, is for the type so far.
    Align(usize),
    Array(Length),
    Function {
        parameters: Vec<TypeId>,
        is_variadic: bool,
    },
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    /// A name must come, and it may be that of a type: a `typedef` can be repeated.
    Typedef,
    Parameter,
    Other,
}

impl<'a> Parser<'a> {
    /// A type as a cast spells it.
    pub(super) fn type_name(&mut self) -> Parsed<TypeId> {
        let specifiers = self.specifiers(None, &[])?;
        self.needs_gcc(self.peek_name().is_some(), "'<eof>' expected")?;
        let Declarator { id, attributes, name } = self.declarator(&specifiers)?;
        self.needs_gcc(name.is_some(), "'<eof>' expected")?;
        Ok(self.realigned(id, &specifiers, &attributes))
    }

    /// The type that a `typedef` or a cast names. GCC applies the attributes of the specifiers last.
    pub(super) fn realigned(&mut self, id: TypeId, specifiers: &Specifiers, attributes: &Attributes) -> TypeId {
        let decisive = if self.is_gcc() { specifiers.attributes.last_alignment } else { None };
        decisive.or(attributes.last_alignment).map_or(id, |alignment| self.types.aligned(id, alignment))
    }

    pub(super) fn declarator(&mut self, specifiers: &Specifiers) -> Parsed<Declarator<'a>> {
        self.declarator_in(specifiers, if specifiers.storage == Storage::Typedef { Role::Typedef } else { Role::Other })
    }

    fn declarator_in(&mut self, specifiers: &Specifiers, role: Role) -> Parsed<Declarator<'a>> {
        let mut declarator = Declarator { name: None, id: specifiers.id, attributes: specifiers.attributes.clone() };
        let steps = self.steps(&mut declarator, role)?;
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
            (Step::Align(alignment), _) => Ok(self.types.aligned(id, alignment)),
            (Step::Array(length), _) => self.types.array_of(id, length),
            (Step::Function { parameters, is_variadic }, _) => {
                Ok(self.types.function(id.unqualified(), parameters, is_variadic))
            }
        }
    }

    /// The steps in the order in which they apply: prefixes, suffixes from the right, then what is in parentheses.
    fn steps(&mut self, declarator: &mut Declarator<'a>, role: Role) -> Parsed<Vec<Step>> {
        let (mut steps, mut suffixes, mut inner) = (Vec::new(), Vec::new(), Vec::new());
        self.qualifiers(&mut declarator.attributes)?;
        while (self.is("*") || self.is("&") || self.is("&&")) && steps.len() <= MOST_NESTING {
            let is_pointer = self.is("*");
            self.advance()?;
            let ((qualifiers, is_short), align) = self.within(&mut declarator.attributes, |parser, attributes| {
                let (qualifiers, is_short) = (parser.qualifiers(attributes)?, parser.accept("__ptr32")?);
                Ok((qualifiers | parser.qualifiers(attributes)?, is_short))
            })?;
            steps.push(if is_pointer { Step::Pointer { qualifiers, is_short } } else { Step::Reference });
            steps.extend(align);
        }
        if self.accept("(")? {
            // A calling convention may come before either a declarator or a parameter.
            while self.keyword() == Some(Keyword::Qualifier(0)) {
                self.advance()?;
            }
            let ((), align) = self.within(&mut declarator.attributes, Self::attributes)?;
            if role != Role::Typedef && (self.starts_type() || self.is(")") || self.is("...")) {
                suffixes.push(self.nested(Self::parameter_list)?);
            } else {
                inner.extend(align);
                inner.extend(self.nested(|parser| parser.steps(declarator, role))?);
                self.expect(")")?;
            }
        } else {
            declarator.name = self.optional_name()?;
        }
        while suffixes.len() <= MOST_NESTING {
            if self.is("[") && self.is_gcc() && role == Role::Parameter && suffixes.is_empty() && inner.is_empty() {
                // This array is a pointer, so its length is of no account. It may name another parameter.
                self.skip_group("[", "]")?;
                suffixes.push(Step::Array(Length::Unknown));
            } else if self.accept("[")? {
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

    /// Reads attributes that lie within a declarator. For GCC they do not pack or align what is being declared.
    fn within<T>(
        &mut self,
        attributes: &mut Attributes,
        parse: impl FnOnce(&mut Self, &mut Attributes) -> Parsed<T>,
    ) -> Parsed<(T, Option<Step>)> {
        if !self.is_gcc() {
            return Ok((parse(self, attributes)?, None));
        }
        let outer = (attributes.packing, attributes.last_alignment.take());
        let parsed = parse(self, attributes)?;
        let align = attributes.last_alignment.map(Step::Align);
        (attributes.packing, attributes.last_alignment) = outer;
        Ok((parsed, align))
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
            let id = self.declarator_in(&specifiers, Role::Parameter)?.id;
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

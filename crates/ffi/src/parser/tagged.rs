//! Structs, unions and enums.

use super::attributes::Attributes;
use super::declarators::Declarator;
use super::specifiers::{Specifiers, Storage};
use super::{Error, Parsed, Parser};
use crate::types::{Declared, Kind, Member, Packing, TagKind, TypeId};
use std::rc::Rc;

/// The constants that are declared inside a struct or a union.
pub type Constants = foldhash::HashMap<Rc<[u8]>, i64>;

impl Parser<'_> {
    /// From the keyword to the attributes after the closing brace, if there is one. `packing` has been asked for
    /// before the keyword.
    pub(super) fn tagged_type(
        &mut self,
        kind: TagKind,
        packing: Packing,
        scope: Option<&mut Constants>,
    ) -> Parsed<TypeId> {
        let mut attributes = Attributes::default();
        attributes.packing = packing;
        self.advance()?;
        self.attributes(&mut attributes)?;
        let tag = self.optional_name()?;
        if tag.is_none() && !self.is("{") {
            return Err(self.error("'{' expected"));
        }
        if let Some(tag) = tag.filter(|tag| self.is_single && !self.types.has_tag(tag)) {
            self.needs_gcc(true, &format!("undeclared or implicit tag '{}'", String::from_utf8_lossy(tag)))?;
        }
        let id = match self.types.tagged(kind, tag) {
            Err(_) if !self.types.facts.has_detailed_errors => return Err(self.redefinition(tag.unwrap_or_default())),
            id => self.check(id)?,
        };
        if !self.is("{") {
            return Ok(id);
        }
        // This is asked again at the end, as a body may define its own tag.
        let check_is_new = |parser: &Self| match parser.types.is_defined(id) {
            true => Err(parser.redefinition(tag.unwrap_or_default())),
            false => Ok(()),
        };
        check_is_new(self)?;
        self.has_defined = true;
        self.advance()?;
        if kind == TagKind::Enum {
            self.needs_gcc(self.is("}"), "identifier expected")?;
            let (least, most) = self.enumerators(id, scope)?;
            self.expect("}")?;
            self.attributes(&mut attributes)?;
            let spare = |size: usize| 8 * size - usize::from(least < 0);
            let holds = |&size: &usize| least >> spare(size) >= -1 && most >> spare(size) <= 0;
            let size = [1, 2, 4].into_iter().filter(|&size| size == 4 || attributes.packing.is_packed).find(holds);
            if self.is_gcc() && attributes.number_size.is_some_and(|size| !holds(&size)) {
                return Err(self.error("mode is too small for the constants"));
            }
            check_is_new(self)?;
            let size = if self.is_gcc() { attributes.number_size.or(size).unwrap_or(8) } else { 4 };
            self.types.define_enum(id, size, least < 0);
        } else {
            let (members, constants) = self.members()?;
            let pack = self.pack;
            self.expect("}")?;
            self.attributes(&mut attributes)?;
            check_is_new(self)?;
            let defined = self.types.define_record(id, members, constants, attributes.packing, pack);
            self.check(defined)?;
        }
        Ok(id)
    }

    fn redefinition(&self, name: &[u8]) -> Error {
        self.error(&format!("attempt to redefine '{}'", String::from_utf8_lossy(name)))
    }

    /// Gives the range of the values, and of zero.
    fn enumerators(&mut self, id: TypeId, mut scope: Option<&mut Constants>) -> Parsed<(i128, i128)> {
        let (mut value, mut least, mut most) = (0i128, 0i128, 0i128);
        while !self.is("}") {
            let name = self.peek_name().ok_or_else(|| self.error("identifier expected"))?;
            if self.types.declared(name).is_some() {
                return Err(self.redefinition(name));
            }
            self.advance()?;
            self.attributes(&mut Attributes::default())?;
            if self.accept("=")? {
                value = self.expression()?.exact();
            }
            self.types.declare(name, Declared::Constant(value as i64, id));
            if let Some(scope) = &mut scope {
                scope.insert(name.into(), value as i64);
            }
            (least, most, value) = (least.min(value), most.max(value), value + 1);
            if !self.accept(",")? {
                break;
            }
        }
        Ok((least, most))
    }

    fn members(&mut self) -> Parsed<(Vec<Member>, Constants)> {
        let (mut members, mut constants) = (Vec::new(), Constants::default());
        while !self.is("}") {
            if self.is_gcc() && self.accept(";")? || self.static_assertion()? {
                continue;
            }
            let specifiers = self.specifiers(Some(&mut constants), &[Storage::Static])?;
            loop {
                let is_open = |last: &Member| self.types[last.id].size.is_none();
                self.needs_gcc(members.last().is_some_and(is_open), "'}' expected")?;
                members.extend(self.member(&specifiers, &mut constants)?);
                if !self.accept(",")? {
                    break;
                }
            }
            self.expect(";")?;
        }
        Ok((members, constants))
    }

    /// None if the declarator makes no field.
    fn member(&mut self, specifiers: &Specifiers, constants: &mut Constants) -> Parsed<Option<Member>> {
        let Declarator { name, mut id, mut attributes } = self.declarator(specifiers)?;
        if specifiers.storage == Storage::Static {
            let name = name.ok_or_else(|| self.error("identifier expected"))?;
            let value = self.initializer(id)?;
            constants.insert(name.into(), value);
            return Ok(None);
        }
        let (kind, size) = (self.types[id].kind, self.types[id].size);
        let mut width = None;
        if self.accept(":")? {
            let most = if kind == Kind::Bool { 1 } else { 8 * size.unwrap_or(0) as i64 };
            let asked = self.expression()?.value;
            if !kind.is_integer() || size.is_none() || !(i64::from(name.is_some())..=most).contains(&asked) {
                return Err(self.error("invalid bit field"));
            }
            self.needs_gcc(size > Some(4), "invalid bit field")?;
            width = Some(asked as usize);
            self.attributes(&mut attributes)?;
            id = self.resized(id, &attributes)?;
            if !self.types[id].kind.is_integer() || asked as usize > 8 * self.types[id].size.unwrap_or(0) {
                return Err(self.error("invalid bit field"));
            }
        } else if name.is_none() && self.is_gcc() {
            attributes.packing = Packing { alignment: attributes.specified_alignment, is_packed: false };
        }
        if size.is_none() && !matches!(kind, Kind::Array(..)) {
            return Err(self.error("size of field is unknown"));
        }
        let is_field = name.is_some() || width.is_some() || kind == Kind::Record;
        self.needs_gcc(!is_field && !matches!(kind, Kind::Enum { .. }), "identifier expected")?;
        Ok(is_field.then(|| Member { name: name.map(Rc::from), id, width, packing: attributes.packing }))
    }
}

//! Attributes and directives. Those that change a layout or a symbol are obeyed, and other attributes are skipped.

use super::lexer::{Class, Lexer};
use super::specifiers::Keyword;
use super::{Parsed, Parser};
use crate::types::{Kind, Packing, TypeId};
use std::rc::Rc;

/// GCC's limit.
const LARGEST_ALIGNMENT: i64 = 1 << 28;

#[derive(Clone, Default)]
pub struct Attributes {
    pub packing: Packing,
    /// What `__declspec(align)` asks for. Unlike GCC's attribute, it also applies to a struct that is defined after it.
    pub type_alignment: Option<usize>,
    /// The last alignment that is asked for. That is the one that a type gets, where a field gets the largest.
    pub last_alignment: Option<usize>,
    /// The largest that `_Alignas` asks for. Unlike the attribute, it also applies to a member with no name.
    pub specified_alignment: Option<usize>,
    pub symbol: Option<Rc<[u8]>>,
    /// The size that `mode` gives a number.
    pub number_size: Option<usize>,
    vector_size: Option<usize>,
}

fn without_underscores(word: &[u8]) -> &[u8] {
    word.strip_prefix(b"__").and_then(|word| word.strip_suffix(b"__")).unwrap_or(word)
}

fn decimal(digits: &[u8]) -> Option<usize> {
    str::from_utf8(digits).ok()?.parse().ok()
}

impl Parser<'_> {
    pub(super) fn attributes(&mut self, attributes: &mut Attributes) -> Parsed {
        while let Some(keyword @ (Keyword::Attribute | Keyword::Declspec | Keyword::Alignas | Keyword::Asm)) =
            self.keyword()
        {
            self.advance()?;
            self.expect("(")?;
            match keyword {
                Keyword::Asm => attributes.symbol = Some(self.string()?.into()),
                Keyword::Alignas => self.alignment_specifier(attributes)?,
                Keyword::Declspec => {
                    self.attribute_list(attributes)?;
                    attributes.type_alignment = attributes.packing.alignment;
                }
                _ => {
                    self.expect("(")?;
                    self.attribute_list(attributes)?;
                    self.expect(")")?;
                }
            }
            self.expect(")")?;
        }
        Ok(())
    }

    fn alignment_specifier(&mut self, attributes: &mut Attributes) -> Parsed {
        let asked = if self.starts_type() {
            let id = self.nested(Self::type_name)?;
            self.types[id].alignment as i64
        } else {
            self.expression()?.value
        };
        if asked != 0 {
            self.align(attributes, asked)?;
            attributes.specified_alignment = attributes.specified_alignment.max(attributes.last_alignment);
        }
        Ok(())
    }

    fn attribute_list(&mut self, attributes: &mut Attributes) -> Parsed {
        while self.token.class == Class::Word || self.is(",") {
            let name = without_underscores(self.token.text);
            self.advance()?;
            match name {
                b"packed" => attributes.packing.is_packed = true,
                b"aligned" if !self.is("(") => self.align(attributes, 16)?,
                b"aligned" | b"align" => self.argument().and_then(|asked| self.align(attributes, asked))?,
                b"vector_size" => attributes.vector_size = Some(self.argument()? as usize),
                b"mode" => self.mode(attributes)?,
                _ if self.is("(") => self.skip_group("(", ")")?,
                _ => {}
            }
        }
        Ok(())
    }

    fn argument(&mut self) -> Parsed<i64> {
        self.expect("(")?;
        let argument = self.expression()?;
        self.expect(")").map(|()| argument.value)
    }

    fn align(&self, attributes: &mut Attributes, alignment: i64) -> Parsed {
        if !self.is_gcc() && (0..=LARGEST_ALIGNMENT).contains(&alignment) {
            // The last one counts, as far as its highest bit.
            attributes.last_alignment = Some(1 << alignment.max(1).ilog2());
            attributes.packing.alignment = attributes.last_alignment;
            return Ok(());
        }
        if !(1..=LARGEST_ALIGNMENT).contains(&alignment) || alignment.count_ones() != 1 {
            return Err(self.error("invalid alignment"));
        }
        attributes.last_alignment = Some(alignment as usize);
        attributes.packing.alignment = attributes.packing.alignment.max(attributes.last_alignment);
        Ok(())
    }

    fn mode(&mut self, attributes: &mut Attributes) -> Parsed {
        self.expect("(")?;
        let (lanes, unit) = match without_underscores(self.token.text) {
            [b'V', lanes @ .., first, second] => (Some(decimal(lanes).unwrap_or(0)), &[*first, *second][..]),
            unit => (None, unit),
        };
        let size = match unit {
            b"QI" | b"byte" => 1,
            b"HI" => 2,
            b"SI" | b"SF" => 4,
            b"DI" | b"DF" => 8,
            b"word" | b"pointer" if self.is_gcc() => 8,
            b"TI" => 16,
            b"OI" if !self.is_gcc() => 32,
            _ if !self.is_gcc() => return self.advance().and_then(|()| self.expect(")")),
            _ => return Err(self.error("unsupported mode")),
        };
        attributes.number_size = Some(size);
        attributes.vector_size = lanes.map(|lanes| lanes.saturating_mul(size)).or(attributes.vector_size);
        self.advance()?;
        self.expect(")")
    }

    /// The type that `mode` and `vector_size` make of the one that a declaration starts with.
    pub(super) fn resized(&mut self, id: TypeId, attributes: &Attributes) -> Parsed<TypeId> {
        let number = match (attributes.number_size, self.types[id].kind) {
            (Some(16), Kind::Integer { .. }) => TypeId::INT128,
            (Some(32), Kind::Integer { .. }) => self.types.vector_of(TypeId::INT64, 32).expect("the size suits"),
            (Some(size), Kind::Integer { signed }) => TypeId::integer(size, signed),
            (Some(4), Kind::Float) => TypeId::FLOAT,
            (Some(8), Kind::Float) => TypeId::DOUBLE,
            (Some(_), _) if self.is_gcc() => return Err(self.error("unsupported mode")),
            _ => id,
        };
        let number = self.types.qualified(number, id.qualifiers());
        let vector = attributes.vector_size.map_or(Ok(number), |size| self.types.vector_of(number, size));
        self.check(vector)
    }

    /// Obeys `#pragma pack`, and skips other pragmas and the line markers of a preprocessor.
    pub(super) fn directive(&mut self) -> Parsed {
        let mut lexer = Lexer::new(&self.token.text[1..]);
        let words: Vec<_> = (0..8).map(|_| lexer.next().text).take_while(|word| !word.is_empty()).collect();
        let size = |word| decimal(word).filter(|&size| size.is_power_of_two() && size <= 128);
        let pack = match words[..] {
            [b"pragma", b"pack", b"(", b")"] => Some(None),
            [b"pragma", b"pack", b"(", b"pop", b")"] => Some(self.pushed_packs.pop().flatten()),
            [b"pragma", b"pack", b"(", b"push", ref rest @ .., b")"] => {
                self.pushed_packs.push(self.pack);
                if let [b",", word] = rest { size(word).map(Some) } else { rest.is_empty().then_some(self.pack) }
            }
            [b"pragma", b"pack", b"(", word, b")"] => size(word).map(Some),
            [b"pragma", b"pack", ..] => None,
            [] | [b"pragma" | b"line" | [b'0'..=b'9', ..], ..] => return Ok(()),
            _ => return Err(self.error("preprocessor directives are not supported")),
        };
        self.pack = pack.ok_or_else(|| self.error("invalid '#pragma pack'"))?;
        Ok(())
    }
}

//! The parser of C declarations: C99, with GCC's attributes and `$` parameters. It enters what it reads into
//! [`Types`] as it goes, in one pass with one token of lookahead, so what came before an error stays declared
//! unless the caller takes it back.

mod attributes;
mod constants;
mod declarators;
mod expressions;
mod lexer;
mod messages;
mod specifiers;
mod tagged;

use crate::types::{Declared, Kind, MOST_NESTING, Refusal, TypeId, Types};
use declarators::Declarator;
pub use lexer::join_split_words;
use lexer::{Class, Lexer, Token};
use specifiers::Storage;

/// What a `$` stands for.
#[derive(Clone, Copy)]
pub enum Parameter<'a> {
    Type(TypeId),
    Name(&'a [u8]),
    Number(i64),
}

#[derive(Debug, PartialEq, Eq)]
pub enum Error {
    /// The message names the token and the line.
    Syntax(String),
    /// The types would take more memory than was allowed.
    Memory,
}

/// Where types have numbers, those have 16 bits.
const MOST_NUMBERED_TYPES: usize = u16::MAX as usize;

type Parsed<T = ()> = Result<T, Error>;

pub struct Parser<'a> {
    types: &'a mut Types,
    lexer: Lexer<'a>,
    token: Token<'a>,
    parameters: &'a [Parameter<'a>],
    /// What the token stands for, if it is a `$`.
    parameter: Option<Parameter<'a>>,
    depth: usize,
    /// The state of `#pragma pack`, and those that it has pushed.
    pack: Option<usize>,
    pushed_packs: Vec<Option<usize>>,
    most_bytes: usize,
    has_defined: bool,
    /// Within the operand of `sizeof` or `_Alignof`, which need not be a constant. Only GCC insists elsewhere.
    is_measuring: bool,
    /// Within an operand whose value is not used, such as the last in `0 && 1 / 0`.
    is_unevaluated: bool,
    /// Whether the text is one type, not a list of declarations.
    is_single: bool,
}

impl<'a> Parser<'a> {
    /// `room` is how many more bytes the types may take.
    pub fn new(types: &'a mut Types, text: &'a [u8], parameters: &'a [Parameter<'a>], room: usize) -> Parser<'a> {
        Parser {
            most_bytes: types.bytes.saturating_add(room),
            is_measuring: !types.facts.declares_as_gcc,
            types,
            lexer: Lexer::new(text),
            token: Token { class: Class::End, text: b"", line: 1 },
            parameters,
            parameter: None,
            depth: 0,
            pack: None,
            pushed_packs: Vec::new(),
            has_defined: false,
            is_unevaluated: false,
            is_single: false,
        }
    }

    /// Reads the text as a list of declarations.
    pub fn declarations(mut self) -> Parsed {
        self.advance()?;
        let mut is_first = true;
        while self.token.class != Class::End {
            if !self.accept(";")? {
                self.declaration(is_first)?;
            }
            is_first = false;
        }
        self.finish()
    }

    /// Reads the text as one type. Also tells whether the text will always mean that type: one that defines a struct
    /// makes another each time.
    pub fn single_type(mut self) -> Parsed<(TypeId, bool)> {
        let has_parameters = !self.parameters.is_empty();
        self.is_single = true;
        self.advance()?;
        let id = self.type_name()?;
        if self.is_gcc() {
            self.accept(";")?;
        }
        self.finish().map(|()| (id, !self.has_defined && !has_parameters))
    }

    fn is_gcc(&self) -> bool {
        self.types.facts.declares_as_gcc
    }

    /// Refuses something that only GCC's reading lets pass, if it `is_present`.
    fn needs_gcc(&self, is_present: bool, problem: &str) -> Parsed {
        if is_present && !self.is_gcc() { Err(self.error(problem)) } else { Ok(()) }
    }

    fn finish(&self) -> Parsed {
        match self.token.class {
            _ if self.types.facts.numbers_types && self.types.count() > MOST_NUMBERED_TYPES => {
                Err(self.error("table overflow"))
            }
            Class::End if self.parameters.is_empty() => Ok(()),
            Class::End => Err(self.error("wrong number of type parameters")),
            _ => Err(self.error("'<eof>' expected")),
        }
    }

    fn declaration(&mut self, is_first: bool) -> Parsed {
        if self.static_assertion()? {
            return Ok(());
        }
        let specifiers = self.specifiers(None, &[Storage::Typedef, Storage::Static, Storage::Extern])?;
        let is_tagged = matches!(self.types[specifiers.id].kind, Kind::Record | Kind::Enum { .. });
        self.needs_gcc(!is_tagged && (self.is(";") || self.token.class == Class::End), "identifier expected")?;
        while !self.is(";") && self.token.class != Class::End {
            let Declarator { name, id, attributes } = self.declarator(&specifiers)?;
            let name = name.ok_or_else(|| self.error("identifier expected"))?;
            let is_static = specifiers.storage == Storage::Static && self.types[id].kind != Kind::Function;
            let has_value = if self.is_gcc() { self.is("=") } else { is_static };
            let meaning = if specifiers.storage == Storage::Typedef {
                Declared::Type(self.realigned(id, &specifiers, &attributes))
            } else if has_value {
                Declared::Constant(self.initializer(id)?, id)
            } else {
                Declared::Symbol(id, attributes.symbol)
            };
            self.types.declare(name, meaning);
            if self.types[id].kind == Kind::Function && self.is("{") {
                return self.skip_group("{", "}");
            }
            if !self.accept(",")? {
                break;
            }
        }
        if self.token.class == Class::End && (is_first || self.is_gcc()) { Ok(()) } else { self.expect(";") }
    }

    /// The `= value` of a constant.
    fn initializer(&mut self, id: TypeId) -> Parsed<i64> {
        if !id.is_const() || !self.types[id].kind.is_integer() {
            return Err(self.error("only a constant integer can have a value"));
        }
        self.needs_gcc(self.types[id].size > Some(4) || self.types[id].kind == Kind::Bool, "invalid C type")?;
        self.expect("=")?;
        let value = self.expression()?;
        Ok(self.cast(value, id).value)
    }

    fn static_assertion(&mut self) -> Parsed<bool> {
        if !self.accept("_Static_assert")? {
            return Ok(false);
        }
        self.expect("(")?;
        if self.expression()?.value == 0 {
            return Err(self.error("static assertion failed"));
        }
        if self.accept(",")? {
            self.string()?;
        }
        self.expect(")").map(|()| true)
    }

    fn advance(&mut self) -> Parsed {
        if self.types.bytes > self.most_bytes {
            return Err(Error::Memory);
        }
        (self.token, self.parameter) = (self.lexer.next(), None);
        while self.token.class == Class::Directive {
            self.directive()?;
            self.token = self.lexer.next();
        }
        if self.token.class == Class::Unfinished && self.is("/*") && !self.is_gcc() {
            (self.lexer, self.token) = (Lexer::new(b""), Token { class: Class::End, text: b"", ..self.token });
        }
        if self.token.class == Class::Unfinished {
            return Err(self.error("unfinished comment or string"));
        }
        if self.is("$") {
            let next = self.parameters.split_off_first().copied();
            self.parameter = Some(next.ok_or_else(|| self.error("wrong number of type parameters"))?);
        }
        Ok(())
    }

    fn is(&self, text: &str) -> bool {
        self.token.text == text.as_bytes()
    }

    fn accept(&mut self, text: &str) -> Parsed<bool> {
        if self.is(text) { self.advance().map(|()| true) } else { Ok(false) }
    }

    fn expect(&mut self, text: &str) -> Parsed {
        if self.accept(text)? { Ok(()) } else { Err(self.error(&format!("'{text}' expected"))) }
    }

    /// The token as an identifier.
    fn peek_name(&self) -> Option<&'a [u8]> {
        match self.parameter {
            Some(Parameter::Name(name)) => Some(name),
            _ => (self.token.class == Class::Word && self.keyword().is_none()).then_some(self.token.text),
        }
    }

    fn optional_name(&mut self) -> Parsed<Option<&'a [u8]>> {
        self.peek_name().map(|name| self.advance().map(|()| name)).transpose()
    }

    /// One or more string literals, joined.
    fn string(&mut self) -> Parsed<Vec<u8>> {
        if self.token.class != Class::String {
            return Err(self.error("string expected"));
        }
        let mut bytes = Vec::new();
        while self.token.class == Class::String {
            bytes.extend(constants::unquote(self.token.text));
            self.advance()?;
        }
        Ok(bytes)
    }

    /// Skips from an opening bracket to the one that matches it.
    fn skip_group(&mut self, open: &str, close: &str) -> Parsed {
        self.expect(open)?;
        let mut depth = 1usize;
        while depth > 0 {
            if self.token.class == Class::End {
                return self.expect(close);
            }
            depth = depth + usize::from(self.is(open)) - usize::from(self.is(close));
            self.advance()?;
        }
        Ok(())
    }

    /// Every recursion of the parser passes through here.
    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.depth == MOST_NESTING {
            return Err(self.error("declaration is nested too deeply"));
        }
        self.depth += 1;
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }

    fn check<T>(&self, outcome: Result<T, Refusal>) -> Parsed<T> {
        outcome.map_err(|refusal| self.error(refusal))
    }
}

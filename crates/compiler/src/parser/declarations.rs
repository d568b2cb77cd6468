//! The grammar of `local` and `global`.

use super::Parser;
use crate::error::{Error, Result};
use crate::generator::Attribute;
use crate::lexer::Token;
use crate::symbols::Symbol;

impl Parser<'_> {
    pub(super) fn declare_name(&mut self) -> Result {
        let name = self.name()?;
        self.code.declare(name)
    }

    /// `local`, or `const` with the attribute that it gives each name.
    pub(super) fn local_statement(&mut self, attribute: Attribute) -> Result {
        self.advance()?;
        if self.accept(Token::Function)? {
            self.declare_name()?;
            self.code.set_attribute(attribute);
            self.code.activate_variables(1)?;
            self.function_body(false, self.line())?;
            self.code.end_local_function();
            return Ok(());
        }
        let declared = self.local_names(attribute)?;
        let (count, last) = if self.accept(Token::Assign)? { self.some_expressions()? } else { (0, None) };
        self.code.initialize_locals(declared, count, last)
    }

    #[inline(never)]
    fn local_names(&mut self, default: Attribute) -> Result<usize> {
        let may_lead = self.code.dialect.syntax.has_leading_attributes;
        let leading = if may_lead { self.attribute_or(default)? } else { default };
        let (mut count, mut has_variable_to_close) = (0, false);
        while count == 0 || self.accept(Token::Comma)? {
            self.declare_name()?;
            let attribute = self.attribute_or(leading)?;
            if attribute == Attribute::Close && std::mem::replace(&mut has_variable_to_close, true) {
                return Err(Error::semantic("multiple to-be-closed variables in local list"));
            }
            self.code.set_attribute(attribute);
            count += 1;
        }
        Ok(count)
    }

    fn attribute_or(&mut self, default: Attribute) -> Result<Attribute> {
        if !self.code.dialect.syntax.has_attributes || !self.accept(Token::Less)? {
            return Ok(default);
        }
        let name = self.name()?;
        self.expect(Token::Greater)?;
        match &*self.code.symbols.name(name) {
            "const" => Ok(Attribute::Const),
            "close" => Ok(Attribute::Close),
            other => Err(Error::semantic(format!("unknown attribute '{other}'"))),
        }
    }

    /// `global` is not reserved. It starts a declaration only where no call or assignment could follow it.
    #[inline]
    pub(super) fn starts_global_statement(&mut self, first: Symbol) -> Result<bool> {
        Ok(self.code.dialect.syntax.has_global_declarations
            && **self.code.symbols.text(first) == *b"global"
            && matches!(self.peek()?, Token::Name(_) | Token::Function | Token::Less | Token::Star))
    }

    #[inline(never)]
    pub(super) fn global_statement(&mut self, line: u32) -> Result {
        self.advance()?;
        if self.accept(Token::Function)? {
            return self.global_function(line);
        }
        let leading = self.global_attribute_or(Attribute::None)?;
        if self.accept(Token::Star)? {
            return self.code.declare_all_globals(leading);
        }
        let mut count = 0;
        while count == 0 || self.accept(Token::Comma)? {
            self.declare_name()?;
            let attribute = self.global_attribute_or(leading)?;
            self.code.set_attribute(attribute);
            count += 1;
        }
        if self.accept(Token::Assign)? {
            self.global_values(count)?;
        }
        self.code.activate_globals(count);
        Ok(())
    }

    fn global_attribute_or(&mut self, default: Attribute) -> Result<Attribute> {
        match self.attribute_or(default)? {
            Attribute::Close => Err(Error::semantic("global variables cannot be to-be-closed")),
            attribute => Ok(attribute),
        }
    }

    /// Gives the globals just declared their values. Each counts as a level of nesting, as it does in PUC Lua.
    fn global_values(&mut self, declared: usize) -> Result {
        let (line, nesting, start) = (self.line(), self.nesting, self.places.len());
        for index in 0..declared {
            let place = self.code.global(self.code.declared_name(index))?;
            self.places.push(place);
            self.descend()?;
        }
        let (count, last) = self.some_expressions()?;
        self.code.push_exactly(declared, count, last)?;
        for (index, place) in self.places.drain(start..).enumerate().rev() {
            self.code.check_undefined(self.code.declared_name(index), line)?;
            self.code.store_top(&place)?;
        }
        self.nesting = nesting;
        Ok(())
    }

    fn global_function(&mut self, line: u32) -> Result {
        let name = self.name()?;
        self.code.declare(name)?;
        self.code.activate_globals(1);
        let place = self.code.global(name)?;
        let mut closure = self.function_body(false, self.line())?;
        self.code.check_undefined(name, line)?;
        self.code.store(&place, &mut closure)?;
        self.code.set_last_line(line);
        Ok(())
    }
}

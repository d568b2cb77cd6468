//! Source text on its way to being a function.

use crate::{Error, FromLuaMulti, Function, IntoLuaMulti, Lua, Result, Table};
use gibbous_vm::api::Loaded;

/// Lua code that has not been compiled yet.
#[must_use = "a chunk does nothing until it is run"]
pub struct Chunk<'a> {
    lua: &'a Lua,
    source: &'a [u8],
    name: String,
    environment: Option<Table>,
}

impl Lua {
    /// Prepares to compile `source`. A byte order mark and a `#!` line are skipped.
    pub fn load<'a>(&'a self, source: &'a (impl AsRef<[u8]> + ?Sized)) -> Chunk<'a> {
        let source = source.as_ref();
        let source = source.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(source);
        let first_line = || source.iter().take_while(|&&byte| byte != b'\n').count();
        let source = &source[if source.starts_with(b"#!") { first_line() } else { 0 }..];
        Chunk { lua: self, source, name: "=chunk".into(), environment: None }
    }
}

impl Chunk<'_> {
    /// Names the chunk in error messages and tracebacks.
    pub fn set_name(self, name: impl AsRef<str>) -> Self {
        Chunk { name: format!("@{}", name.as_ref()), ..self }
    }

    /// Gives the chunk these globals.
    pub fn set_environment(self, environment: Table) -> Self {
        Chunk { environment: Some(environment), ..self }
    }

    /// Compiles the chunk.
    pub fn into_function(self) -> Result<Function> {
        self.compile(self.source)
    }

    /// Runs the chunk.
    pub fn exec(self) -> Result<()> {
        self.call(())
    }

    /// Runs the chunk with arguments, and gives its results.
    pub fn call<R: FromLuaMulti>(self, arguments: impl IntoLuaMulti) -> Result<R> {
        let _entered = self.lua.enter()?;
        self.into_function()?.call(arguments)
    }

    /// Runs the chunk as an expression if it is one, or else as statements, and gives its results.
    pub fn eval<R: FromLuaMulti>(self) -> Result<R> {
        let _entered = self.lua.enter()?;
        match self.compile(&[b"return ", self.source].concat()) {
            Err(Error::Syntax(_)) => self.call(()),
            function => function?.call(()),
        }
    }

    fn compile(&self, source: &[u8]) -> Result<Function> {
        if self.environment.as_ref().is_some_and(|environment| !environment.0.belongs_to(self.lua)) {
            return Err(Error::WrongState);
        }
        self.lua.run(|call, inside| {
            if call.retrying(|call| call.load(source, self.name.as_bytes(), b"bt"))? != Loaded::Function {
                return Ok(Err(Error::Syntax(String::from_utf8_lossy(call.check_bytes(1)?).into())));
            }
            if let Some(environment) = self.environment.as_ref().and_then(|environment| environment.0.raw().as_table())
            {
                call.retrying(|call| call.give_globals(call.last(), environment))?;
            }
            Ok(Ok(Function(inside.hold(call.last()))))
        })?
    }
}

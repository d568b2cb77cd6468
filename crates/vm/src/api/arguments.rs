//! Checking a builtin's arguments, and raising errors in the words that Lua programs know.

use super::stdio::until_zero;
use super::{Call, Event, Str, TableRef, ThreadRef, Type, UserdataRef, Val};
use crate::error::{Result, Throw};
use gibbous_bytecode::dialect::Wording;
use gibbous_bytecode::number::{NumberText, Numbers, doubles};

impl Call {
    /// An error that names the line from which this function was called.
    #[cold]
    pub fn error(&self, message: impl AsRef<[u8]>) -> Throw {
        self.error_at(1, message)
    }

    /// An error that names the line at which the function `level` calls up stands, if it is a Lua function.
    #[cold]
    pub fn error_at(&self, level: usize, message: impl AsRef<[u8]>) -> Throw {
        self.vm().raise_pieces(&self.location(level), &[message.as_ref()])
    }

    /// As [`Call::error`], for a message that quotes a script's text. The pieces are copied only into the heap, where
    /// they count against its limit.
    #[cold]
    pub fn error_from(&self, pieces: &[&[u8]]) -> Throw {
        self.vm().raise_pieces(&self.location(1), pieces)
    }

    /// `file:line: `, or nothing.
    pub fn location(&self, level: usize) -> Vec<u8> {
        let Some(frame) = self.frame(self.thread(), level) else { return Vec::new() };
        let Some(line) = frame.shown_line().map(|line| NumberText::integer(line.into())) else {
            return Vec::new();
        };
        [&frame.function().short_source(), &b":"[..], line.as_bytes(), b": "].concat()
    }

    #[cold]
    pub fn argument_error(&self, position: usize, problem: impl AsRef<[u8]>) -> Throw {
        self.argument_error_at(position as i64, &[problem.as_ref()])
    }

    /// The same for a problem [in pieces](Call::error_from). C code may give any index as the position.
    #[cold]
    pub fn argument_error_at(&self, position: i64, problem: &[&[u8]]) -> Throw {
        let Some(frame) = self.frame(self.thread(), 0) else {
            return self.error_from(&[&[format!("bad argument #{position} (").as_bytes()], problem, &[b")"]].concat());
        };
        let called = frame.name();
        let is_method = called.is_some_and(|called| called.kind == "method");
        let global_name =
            || if self.dialect().reporting.seeks_names_in_modules { self.global_name(&frame) } else { None };
        let name = called.map(|called| [called.name, b"", b""]).or_else(global_name);
        let added = i64::from(frame.added_arguments());
        let (before, after) = match position - added - i64::from(is_method) {
            _ if position <= added && self.dialect().runtime.most_call_handlers.is_some() => {
                (format!("bad extra argument #{position} to '"), "' (")
            }
            0 if is_method => ("calling '".into(), "' on bad self ("),
            position => (format!("bad argument #{position} to '"), "' ("),
        };
        let name = name.unwrap_or([b"?", b"", b""]);
        self.error_from(&[&[before.as_bytes()], &name[..], &[after.as_bytes()], problem, &[b")"]].concat())
    }

    #[cold]
    pub fn type_error(&self, position: usize, expected: &str) -> Throw {
        let value = self.arg(position);
        let actual = self.declared_type_name(value).unwrap_or(match value.kind() {
            _ if position > self.top() => b"no value",
            Type::LightUserdata if self.wording() == Wording::Puc => b"light userdata",
            _ => value.type_name().as_bytes(),
        });
        self.argument_error_at(position as i64, &[expected.as_bytes(), b" expected, got ", actual])
    }

    /// Whose sentences errors have.
    pub fn wording(&self) -> Wording {
        self.vm().wording()
    }

    /// What `__name` calls the value's type, in a dialect that asks.
    pub fn declared_type_name(&self, value: Val) -> Option<&[u8]> {
        if !self.dialect().reporting.has_type_names {
            return None;
        }
        self.metafield(value, Event::Name).as_bytes().map(until_zero)
    }

    #[inline]
    pub fn check(&self, condition: bool, position: usize, problem: &str) -> Result<()> {
        if condition { Ok(()) } else { Err(self.argument_error(position, problem)) }
    }

    /// Makes room for `count` more values.
    #[inline]
    pub fn check_stack(&self, count: usize, purpose: &str) -> Result<()> {
        if self.reserve(count) { Ok(()) } else { Err(self.error(format!("stack overflow ({purpose})"))) }
    }

    #[inline]
    pub fn check_any(&self, position: usize) -> Result<Val<'_>> {
        self.check(position <= self.top(), position, "value expected").map(|()| self.arg(position))
    }

    #[inline]
    pub fn check_table(&self, position: usize) -> Result<TableRef<'_>> {
        self.arg(position).as_table().ok_or_else(|| self.type_error(position, "table"))
    }

    #[inline]
    pub fn check_function(&self, position: usize) -> Result<Val<'_>> {
        Some(self.arg(position))
            .filter(|value| value.is_function())
            .ok_or_else(|| self.type_error(position, "function"))
    }

    #[inline]
    pub fn check_thread(&self, position: usize) -> Result<ThreadRef<'_>> {
        self.arg(position).as_thread().ok_or_else(|| self.thread_expected(position))
    }

    #[cold]
    pub(crate) fn thread_expected(&self, position: usize) -> Throw {
        match self.wording() {
            Wording::Puc => self.type_error(position, "thread"),
            Wording::LuaJit => self.argument_error(position, "coroutine expected"),
        }
    }

    /// A count, an index or the like. Where every number is a double, it is cut to 32 bits by [`doubles::to_int`].
    #[inline]
    pub fn check_integer(&self, position: usize) -> Result<i64> {
        match self.arg(position).as_integer() {
            Some(small) if i32::try_from(small).is_ok() => Ok(small),
            _ => self.convert_to_integer(position, |float| doubles::to_int(float).into()),
        }
    }

    /// The same with 64 bits, for an integer that is data.
    #[inline]
    pub fn check_wide_integer(&self, position: usize) -> Result<i64> {
        self.arg(position).as_integer().map_or_else(|| self.convert_to_integer(position, doubles::to_long), Ok)
    }

    #[inline(never)]
    fn convert_to_integer(&self, position: usize, truncate: fn(f64) -> i64) -> Result<i64> {
        let number = self.to_number(self.arg(position)).ok_or_else(|| self.type_error(position, "number"))?;
        if self.dialect().numbers == Numbers::Doubles {
            return Ok(truncate(number.to_float()));
        }
        number.to_integer().ok_or_else(|| self.argument_error(position, "number has no integer representation"))
    }

    #[inline]
    pub fn opt_integer(&self, position: usize, default: i64) -> Result<i64> {
        if self.arg(position).is_nil() { Ok(default) } else { self.check_integer(position) }
    }

    #[inline]
    pub fn check_float(&self, position: usize) -> Result<f64> {
        self.arg(position).as_number().map_or_else(|| self.convert_to_float(position), |number| Ok(number.to_float()))
    }

    #[inline(never)]
    fn convert_to_float(&self, position: usize) -> Result<f64> {
        self.to_number(self.arg(position))
            .map(|number| number.to_float())
            .ok_or_else(|| self.type_error(position, "number"))
    }

    /// A number at this position is replaced by its text.
    #[inline]
    pub fn check_string(&self, position: usize) -> Result<Str<'_>> {
        self.arg(position).as_string().map_or_else(|| self.convert_to_string(position), Ok)
    }

    #[inline(never)]
    fn convert_to_string(&self, position: usize) -> Result<Str<'_>> {
        let number = self.arg(position).as_number().ok_or_else(|| self.type_error(position, "string"))?;
        let string = Str::new(self.vm().number_to_string(number)?);
        self.set(position, string.into());
        Ok(string)
    }

    #[inline]
    pub fn check_bytes(&self, position: usize) -> Result<&[u8]> {
        self.check_string(position).map(Str::bytes)
    }

    #[inline]
    pub fn opt_bytes(&self, position: usize) -> Result<Option<&[u8]>> {
        if self.arg(position).is_nil() { Ok(None) } else { self.check_bytes(position).map(Some) }
    }

    /// A string as C would take it: up to its first zero. There is room to copy it for C.
    pub fn check_text(&self, position: usize) -> Result<&[u8]> {
        let text = until_zero(self.check_bytes(position)?);
        self.admit_copies(text).map(|()| text)
    }

    pub fn opt_text(&self, position: usize) -> Result<Option<&[u8]>> {
        if self.arg(position).is_nil() { Ok(None) } else { self.check_text(position).map(Some) }
    }

    /// The meaning of the name at this position.
    pub fn check_option<T: Copy>(&self, position: usize, default: Option<&str>, options: &[(&str, T)]) -> Result<T> {
        let name = match default {
            Some(default) if self.arg(position).is_nil() => default.as_bytes(),
            _ => self.check_text(position)?,
        };
        // The message quotes only as much as C would, even where all of the string is compared.
        let whole = match self.arg(position).as_bytes() {
            Some(whole) if !self.dialect().library.options_end_at_zero => whole,
            _ => name,
        };
        let found = options.iter().find(|(option, _)| option.as_bytes() == whole).map(|&(_, meaning)| meaning);
        found.ok_or_else(|| self.argument_error_at(position as i64, &[b"invalid option '", name, b"'"]))
    }

    /// The value as a userdata whose metatable is the one that the registry has under `type_name`.
    #[inline]
    pub fn test_userdata<'a>(&'a self, value: Val<'a>, type_name: &str) -> Option<UserdataRef<'a>> {
        let (userdata, metatable) = (value.as_userdata()?, self.metatable(value)?);
        self.raw_get_field(self.registry(), type_name).raw_equals(metatable.into()).then_some(userdata)
    }
}

//! The VM's own error messages. They read the running frame through the frame walker, so they are the same whether
//! it is interpreted, optimized or inlined.

use gibbous_bytecode::GENERIC_LOOP_STATE;
use gibbous_bytecode::dialect::Wording;
use gibbous_bytecode::names::{self, VariableName};
use gibbous_bytecode::number::Number;

use super::Event;
use crate::call::builtin::{FINALIZER, HOOK};
use crate::error::{Result, Throw};
use crate::frame::Frame;
use crate::state::Vm;
use crate::value::{Tag, Value};

/// The pieces of ` (local 'x')`, or empty ones.
fn describe(name: Option<VariableName<'_>>) -> [&[u8]; 5] {
    name.map_or([b""; 5], |name| [b" (", name.kind.as_bytes(), b" '", name.name, b"')"])
}

impl Frame {
    /// What this frame's code calls the function that it is calling.
    pub(crate) fn name_of_callee<'a>(&self) -> Option<VariableName<'a>> {
        match self.function.as_builtin() {
            Some(builtin) if std::ptr::eq(builtin, &HOOK) => Some(VariableName { kind: "hook", name: b"?" }),
            Some(builtin) if std::ptr::eq(builtin, &FINALIZER) => {
                Some(VariableName { kind: "metamethod", name: b"__gc" })
            }
            _ => names::called_function_name(self.prototype()?.bytecode(), self.pc()?),
        }
    }
}

impl Vm {
    /// The frame that is running, or on whose behalf the VM is working.
    fn running_frame(&self) -> Option<Frame> {
        self.all_frames(self.current).find(|frame| !frame.is_hidden() || frame.name_of_callee().is_some())
    }

    /// Raises `value`.
    pub fn raise(&mut self, value: Value) -> Throw {
        (self.roots.error_value, self.debugging.has_seen_error) = (value, false);
        let has_that_text = value.is_identical(self.names.out_of_memory.into());
        if has_that_text && self.options.dialect.runtime.knows_memory_errors_by_text {
            Throw::Memory
        } else {
            Throw::Error
        }
    }

    /// Raises a message as it is.
    #[cold]
    pub(crate) fn raise_message(&mut self, message: &[u8]) -> Throw {
        self.raise_pieces(b"", &[message])
    }

    /// Raises a message, after the position of the running function if that is a Lua function.
    #[cold]
    pub fn runtime_error(&mut self, message: impl AsRef<[u8]>) -> Throw {
        self.runtime_error_from(&[message.as_ref()])
    }

    /// The same for a message in pieces. A script can make those as long as it likes, so they are copied only into the
    /// heap, where they count against its limit.
    #[cold]
    pub(crate) fn runtime_error_from(&mut self, pieces: &[&[u8]]) -> Throw {
        let position = self.running_frame().and_then(|frame| {
            let source = frame.prototype()?.bytecode.short_name();
            let line = frame
                .line()
                .map_or_else(|| self.options.dialect.reporting.unknown_line.into(), |line| line.to_string());
            Some([&source, &b":"[..], line.as_bytes(), b": "].concat())
        });
        self.raise_pieces(&position.unwrap_or_default(), pieces)
    }

    pub(crate) fn raise_pieces(&mut self, position: &[u8], pieces: &[&[u8]]) -> Throw {
        let length = position.len() + pieces.iter().map(|piece| piece.len()).sum::<usize>();
        let message = self.strings().build_string(length, |filler| {
            filler.push(position);
            pieces.iter().for_each(|piece| filler.push(piece));
        });
        message.map_or_else(|throw| throw, |string| self.raise(string.into()))
    }

    pub(crate) fn error_in_handler(&mut self) -> Throw {
        self.roots.error_value = self.names.error_in_handler.into();
        Throw::Handler
    }

    /// The value that a catcher of `throw` receives. The VM forgets it.
    pub fn take_error(&mut self, throw: Throw) -> Value {
        let value = self.take_error_as_raised(throw);
        let is_replaced = value.is_nil() && self.options.dialect.runtime.nil_error.is_some();
        if is_replaced { self.names.nil_error.into() } else { value }
    }

    /// The same for a message handler.
    pub(crate) fn take_error_as_raised(&mut self, throw: Throw) -> Value {
        let value = std::mem::replace(&mut self.roots.error_value, Value::NIL);
        if throw == Throw::Exception {
            self.foreign.exception = None;
        }
        if throw != Throw::Memory {
            return value;
        }
        self.counters.memory_errors += 1;
        self.request_full_cycle();
        self.names.out_of_memory.into()
    }

    /// The name of a value's type, for messages: its metatable's `__name`, if it has one.
    pub(crate) fn type_name<'a>(&self, value: Value) -> &'a [u8] {
        if self.options.dialect.reporting.has_type_names
            && matches!(value.tag, Tag::Table | Tag::Userdata)
            && let Some(name) = self.metamethod(value, Event::Name).as_string()
        {
            return name.bytes();
        }
        value.tag.type_name().as_bytes()
    }

    pub(crate) fn wording(&self) -> Wording {
        self.options.dialect.reporting.wording
    }

    fn operand_name<'a>(&self, operand: usize) -> Option<VariableName<'a>> {
        let frame = self.running_frame()?;
        names::operand_name(frame.prototype()?.bytecode(), frame.pc()?, operand)
    }

    pub(super) fn operand_description<'a>(&self, operand: usize) -> [&'a [u8]; 5] {
        describe(self.operand_name(operand))
    }

    #[cold]
    pub(super) fn type_error(&mut self, action: &str, value: Value, operand: Option<usize>) -> Throw {
        self.failed_attempt(action, value, operand.and_then(|operand| self.operand_name(operand)))
    }

    #[cold]
    pub(crate) fn call_error(&mut self, value: Value) -> Throw {
        let is_variable = |name: &VariableName| {
            !matches!(name.kind, "metamethod" | "for iterator" | "hook")
                && name.name != GENERIC_LOOP_STATE[0].as_bytes()
        };
        let name = self.running_frame().and_then(|frame| frame.name_of_callee());
        self.failed_attempt("call", value, name.filter(|name| self.wording() == Wording::Puc || is_variable(name)))
    }

    fn failed_attempt(&mut self, action: &str, value: Value, name: Option<VariableName>) -> Throw {
        let (action, found) = (action.as_bytes(), self.type_name(value));
        if let (Some(VariableName { kind, name }), Wording::LuaJit) = (name, self.wording()) {
            let pieces = [b"attempt to ", action, b" ", kind.as_bytes(), b" '", name, b"' (a ", found, b" value)"];
            return self.runtime_error_from(&pieces);
        }
        self.runtime_error_from([[b"attempt to ", action, b" a ", found, b" value"], describe(name)].as_flattened())
    }

    /// The number that a numeric loop has been given for its limit, its step or its initial value.
    pub(crate) fn loop_operand(&mut self, value: Value, role: &str) -> Result<Number> {
        self.to_number(value).ok_or_else(|| match (self.wording(), self.type_name(value)) {
            (Wording::LuaJit, _) => self.runtime_error(format!("'for' {role} must be a number")),
            (Wording::Puc, found) => {
                self.runtime_error_from(&[b"bad 'for' ", role.as_bytes(), b" (number expected, got ", found, b")"])
            }
        })
    }
}

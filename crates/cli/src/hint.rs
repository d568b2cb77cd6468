//! Telling the user of the option that a program needs, when it does not load in this dialect and would in another.

use gibbous_bytecode::Dialect;
use gibbous_vm::Options;
use gibbous_vm::api::{Loaded, State, Val};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

#[derive(Clone, Copy)]
pub enum Program<'a> {
    Text(&'a [u8]),
    File(&'a [u8]),
}

impl<'a> Program<'a> {
    /// The file of the module that `require` could not load, if that is what `message` says.
    pub fn module_in(message: &'a [u8]) -> Option<&'a [u8]> {
        let after = |text: &'a [u8], mark: &[u8]| {
            Some(&text[text.windows(mark.len()).position(|window| window == mark)? + mark.len()..])
        };
        let first_line = message.split(|&byte| byte == b'\n').next()?;
        after(after(first_line, b"error loading module '")?, b"' from file '")?.strip_suffix(b"':")
    }

    /// A pipe cannot be read twice.
    fn can_be_read_again(self) -> bool {
        match self {
            Program::Text(text) => !text.is_empty(),
            Program::File(file) => Path::new(OsStr::from_bytes(file)).is_file(),
        }
    }

    /// It is loaded in a state of its own, under the user's limits, and is not run.
    fn loads_in(self, dialect: Dialect, own: &Options) -> bool {
        let Options { timeout, max_memory, sandbox, .. } = *own;
        let Some(mut state) = State::new(Options { dialect, timeout, max_memory, sandbox, ..Options::default() })
        else {
            return false;
        };
        let loaded = state.enter(|call| {
            // This state has no FFI, and nothing will read what `1LL` stands for.
            call.vm().foreign.ffi.make_literal = Some(|_, _| Ok(Val::NIL.raw()));
            match self {
                Program::Text(text) => call.load(text, b"=", b"bt"),
                Program::File(file) => call.load_file(Some(file), b"bt"),
            }
        });
        loaded == Ok(Loaded::Function)
    }

    /// For a program that has failed to load under these options.
    pub fn hint(self, options: &Options) -> Option<String> {
        let mut others = Dialect::ALL.into_iter().filter(|&other| other != options.dialect && self.can_be_read_again());
        let other = others.find(|&other| self.loads_in(other, options))?;
        // It may have failed for where it was loaded, as at the end of a cycle of `require`.
        if self.loads_in(options.dialect, options) {
            return None;
        }
        Some(format!("this is not {}, but it is {other}: try --lua={}", options.dialect, other.version))
    }
}

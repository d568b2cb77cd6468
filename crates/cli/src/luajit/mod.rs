//! What only `luajit`'s command has. `-j` and `-O` go through the `jit` library, as a script would.

mod bytecode;

pub use bytecode::save_bytecode;

use crate::run::{Runner, report};
use gibbous_vm::Result;
use gibbous_vm::api::{LOADED_TABLE, Type, Val, stdio};

const OPTIONS: &str = " [options]... [script [args]...].
Available options are:
  -e chunk  Execute string 'chunk'.
  -l name   Require library 'name'.
  -b ...    Save or list bytecode.
  -j cmd    Perform LuaJIT control command.
  -O[opt]   Control LuaJIT optimizations.
  -i        Enter interactive mode after executing 'script'.
  -v        Show version information.
  -E        Ignore environment variables.
  --        Stop handling options.
  -         Execute stdin and stop handling options.
";

const UNKNOWN_COMMAND: &[u8] = b"unknown luaJIT command or jit.* modules not installed";

pub fn usage(program: &[u8]) -> Vec<u8> {
    [b"usage: ", program, OPTIONS.as_bytes()].concat()
}

impl Runner<'_> {
    /// `-l`, which sets no global.
    pub fn require_only(&mut self, module: &[u8]) -> Result<bool> {
        self.call.push_global(b"require")?;
        self.call.push_bytes(module)?;
        self.invoke(1, Some(0))
    }

    /// Pushes the items of `arg` up to the first nil, and gives their number.
    pub fn push_raw_arguments(&mut self) -> Result<usize> {
        self.call.push_global(b"arg")?;
        let (list, mut count) = (self.call.top(), 0);
        while let Some(table) = self.call.arg(list).as_table()
            && !self.call.raw_get_integer(table, count + 1).is_nil()
        {
            count += 1;
            self.call.check_stack(1, "too many arguments to script")?;
            self.call.push(self.call.raw_get_integer(table, count))?;
        }
        self.call.remove(list);
        Ok(count as usize)
    }

    /// Pushes a field of a module that is loaded, or nil.
    fn push_member(&mut self, module: &str, name: &[u8]) -> Result<()> {
        self.call.push(self.call.raw_get_field(self.call.registry_table(LOADED_TABLE)?, module))?;
        self.replace_by_field(name)
    }

    fn replace_by_field(&mut self, name: &[u8]) -> Result<()> {
        let module = self.call.top();
        if self.call.last().as_table().is_some() {
            self.call.push_field(module, name)
        } else {
            self.call.push(Val::NIL)
        }?;
        self.call.remove(module);
        Ok(())
    }

    /// `-j name=arguments` calls `jit.name`, or else the `start` of the module `jit.name`.
    pub fn control(&mut self, command: &[u8]) -> Result<bool> {
        let mut parts = command.splitn(2, |&byte| byte == b'=');
        let (name, arguments) = (parts.next().unwrap_or_default(), parts.next().unwrap_or_default());
        self.push_member("jit", name)?;
        if self.call.last().kind() != Type::Function {
            self.call.pop(1);
            self.call.push_global(b"require")?;
            self.call.push_bytes([b"jit.", name].concat())?;
            let is_loaded = self.call.try_call(1, Some(1), None)?;
            if !is_loaded && !self.call.last().as_bytes().is_some_and(|message| message.starts_with(b"module ")) {
                return self.report_top();
            }
            self.replace_by_field(b"start")?;
        }
        self.call_with_list(arguments)
    }

    /// `-O`
    pub fn tune(&mut self, settings: &[u8]) -> Result<bool> {
        self.push_member("jit.opt", b"start")?;
        self.call_with_list(settings)
    }

    /// Calls the value on top with the parts of a list that has commas. An empty part is nil.
    fn call_with_list(&mut self, list: &[u8]) -> Result<bool> {
        if self.call.last().is_nil() {
            self.call.pop(1);
            report(self.program, UNKNOWN_COMMAND);
            return Ok(false);
        }
        let function = self.call.top();
        for part in list.split(|&byte| byte == b',').filter(|_| !list.is_empty()) {
            self.call.check_stack(1, "too many arguments")?;
            if part.is_empty() { self.call.push(Val::NIL) } else { self.call.push_bytes(part) }?;
        }
        if self.call.try_call(self.call.top() - function, Some(0), None)? { Ok(true) } else { self.report_top() }
    }

    /// The line with which the REPL starts.
    pub fn print_jit_status(&mut self) -> Result<()> {
        self.call.truncate(0);
        self.push_member("jit", b"status")?;
        if self.call.try_call(0, None, None)? {
            let mut line = Vec::from(if self.call.arg(1).is_truthy() { "JIT: ON" } else { "JIT: OFF" });
            for word in (2..=self.call.top()).map_while(|position| self.call.arg(position).as_bytes()) {
                line.extend([b" ", word].concat());
            }
            stdio::write_output(&[&line[..], b"\n"].concat());
        }
        Ok(())
    }
}

//! A state: making one, its limits, and the objects that it makes.

use crate::entry::Shared;
use crate::{Error, Function, IntoLua, LuaString, Result, Table, Thread, Value};
use gibbous_vm::api::{Settings, State};
use gibbous_vm::limits::{Stop, StopSwitch};
use std::sync::Arc;
use std::time::Duration;

/// A Lua state. Dropping it runs its finalizers and frees it.
#[repr(transparent)]
pub struct Lua(pub(crate) Arc<Shared>);

/// A version of Lua. Each state has one, and a program may have states of several.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Dialect {
    /// Lua 5.4.
    #[default]
    Lua54,
    /// Lua 5.5.
    Lua55,
    /// Lua 5.1, as LuaJIT 2.1 has it.
    Lua51,
}

/// Stops a state's script from any thread.
#[derive(Clone)]
pub struct InterruptHandle(StopSwitch);

impl InterruptHandle {
    /// Makes the operation in progress, or else the next one, fail with [`Error::Interrupted`].
    pub fn interrupt(&self) {
        self.0.stop(Stop::Interrupt);
    }
}

impl Drop for Lua {
    fn drop(&mut self) {
        self.0.close();
    }
}

impl Default for Lua {
    fn default() -> Lua {
        Lua::new()
    }
}

impl Lua {
    /// A state with the standard libraries, except for what could break Rust's guarantees: C modules, binary chunks,
    /// `os.setlocale`, and all of `debug` but `traceback`.
    ///
    /// # Panics
    /// If the system has no memory for a state.
    pub fn new() -> Lua {
        Lua::with_options("").expect("there is memory for a Lua state")
    }

    /// Like [`Lua::new`], which is for Lua 5.4. In [`Lua::with_options`], the dialect is `--lua=5.5`.
    ///
    /// # Panics
    /// If the system has no memory for a state.
    pub fn with_dialect(dialect: Dialect) -> Lua {
        let option = match dialect {
            Dialect::Lua54 => "--lua=5.4",
            Dialect::Lua55 => "--lua=5.5",
            Dialect::Lua51 => "--lua=5.1",
        };
        Lua::with_options(option).expect("there is memory for a Lua state")
    }

    /// A state whose scripts also have no files, processes or environment.
    ///
    /// # Panics
    /// If the system has no memory for a state.
    pub fn sandboxed() -> Lua {
        Lua::with_options("--sandbox").expect("there is memory for a Lua state")
    }

    /// A state with long options of the `gibbous` command, such as `"--sandbox --timeout=0.1 --max-memory=64M"`. Here
    /// `--timeout` is [`Lua::set_time_limit`]. `GIBBOUS_OPTIONS` is not read. Reports such as `--coverage=FILE`
    /// are written when the state is dropped. The options of the debugger, and `--stats`, are refused.
    pub fn with_options(options: &str) -> Result<Lua> {
        let mut settings = Settings::default();
        options.split_whitespace().try_for_each(|option| settings.apply(option)).map_err(Error::external)?;
        if settings.stats || settings.debugger.is_some() || settings.waits_for_debugger {
            return Err(Error::external("'--stats' and '--dap' are only for the command and for C hosts"));
        }
        let time_limit = settings.options.timeout.take();
        let mut state = State::new(settings.options).ok_or(Error::Memory)?;
        state.vm().host.allows_binary_chunks = false;
        #[cfg(feature = "jit")]
        gibbous_jit::install(state.vm());
        let call = gibbous_vm::Call::new(state.vm());
        gibbous_profiler::start(call, &settings.reports, None).map_err(Error::external)?;
        gibbous_stdlib::set_tools(call, gibbous_profiler::FUNCTIONS);
        gibbous_stdlib::set_exit_hook(call, crate::tools::write_reports);
        let lua = Lua(Arc::new(Shared::new(state)));
        lua.run(|call, _| {
            if call.dialect().modules.preloads_extensions {
                gibbous_ffi::offer_safe_part(call);
            }
            gibbous_stdlib::open_all(call)?;
            gibbous_stdlib::remove_unsafe_functions(call)?;
            call.start_allocation_stress();
            Ok(())
        })?;
        lua.set_time_limit(time_limit);
        Ok(lua)
    }

    /// Opens the whole `debug` library.
    ///
    /// # Safety
    /// Scripts must not use it to change the upvalues or stack slots of native functions, the state of a `for` loop,
    /// the metatables of userdata, or the registry.
    pub unsafe fn open_debug_library(&self) -> Result<()> {
        let mut debug = gibbous_stdlib::LIBRARIES.iter().filter(|library| library.name == "debug");
        self.run(|call, _| debug.try_for_each(|library| gibbous_stdlib::open(call, library)))
    }

    /// Lets the host and its scripts load binary chunks.
    ///
    /// # Safety
    /// Every chunk that is loaded must have come from a Lua compiler.
    pub unsafe fn allow_binary_chunks(&self) -> Result<()> {
        self.enter().map(|entered| entered.inside().vm().host.allows_binary_chunks = true)
    }

    /// Lets `require` and `package.loadlib` load C modules. The program must export the C API, by linking with
    /// `-rdynamic`. It needs the feature `c-modules`.
    ///
    /// # Safety
    /// Every module that scripts can reach must be sound, on whichever thread the state is used.
    #[cfg(feature = "c-modules")]
    pub unsafe fn allow_c_modules(&self) -> Result<()> {
        self.enter().map(|entered| gibbous_capi::install_c_api(gibbous_vm::Call::new(entered.inside().vm()), false))
    }

    /// Lets scripts require `ffi`, and with it `bit`, `table.new` and `table.clear`. A sandbox gets all but
    /// `ffi`.
    ///
    /// # Safety
    /// A script with the FFI can do whatever C can. Every script that the state runs must be sound, as C code in the
    /// program must.
    pub unsafe fn allow_ffi(&self) -> Result<()> {
        self.run(|call, _| {
            gibbous_ffi::offer(call);
            gibbous_stdlib::publish_builtin_modules(call)
        })
    }

    /// Limits each later call from the host, with everything that it calls, to this much time on the clock.
    pub fn set_time_limit(&self, limit: Option<Duration>) {
        self.0.lock().set_time_limit(limit);
    }

    /// Limits the bytes that the state holds. Past that, allocations fail with Lua's `not enough memory`.
    pub fn set_memory_limit(&self, bytes: Option<usize>) -> Result<()> {
        self.enter().map(|entered| entered.inside().vm().set_memory_limit(bytes))
    }

    /// The bytes that count against the memory limit.
    pub fn used_memory(&self) -> Result<usize> {
        self.enter().map(|entered| entered.inside().vm().heap.allocator.held())
    }

    /// A handle with which another thread can stop this state's script.
    pub fn interrupt_handle(&self) -> Result<InterruptHandle> {
        self.enter().map(|entered| InterruptHandle(entered.inside().vm().stop_switch()))
    }

    /// Collects all garbage, and runs its finalizers.
    pub fn gc_collect(&self) -> Result<()> {
        self.run(|call, _| if call.collector_is_busy() { Ok(()) } else { call.collect_garbage() })
    }

    /// The table of globals.
    ///
    /// # Panics
    /// Where any other use of the state is [`Error::Busy`].
    pub fn globals(&self) -> Table {
        let entered = self.enter().expect("the state can be entered");
        let globals = gibbous_vm::api::Val::new(entered.inside().vm().globals());
        assert!(globals.as_table().is_some(), "the globals are a table");
        Table(entered.inside().hold(globals))
    }

    /// A Lua string with these bytes.
    pub fn create_string(&self, bytes: impl AsRef<[u8]>) -> Result<LuaString> {
        let bytes = bytes.as_ref();
        self.run(|call, inside| call.retrying(|call| Ok(LuaString(inside.hold(call.new_string(bytes)?.into())))))
    }

    /// An empty table.
    pub fn create_table(&self) -> Result<Table> {
        self.run(|call, inside| call.retrying(|call| Ok(Table(inside.hold(call.new_table(0, 0)?.into())))))
    }

    /// A table with these keys and values.
    pub fn create_table_from<K: IntoLua, V: IntoLua>(&self, pairs: impl IntoIterator<Item = (K, V)>) -> Result<Table> {
        let (_entered, table) = (self.enter()?, self.create_table()?);
        pairs.into_iter().try_for_each(|(key, value)| table.raw_set(key, value)).map(|()| table)
    }

    /// A table with these values at 1, 2 and so on.
    pub fn create_sequence_from<V: IntoLua>(&self, values: impl IntoIterator<Item = V>) -> Result<Table> {
        self.create_table_from((1i64..).zip(values))
    }

    /// A coroutine that will run `body`.
    pub fn create_thread(&self, body: Function) -> Result<Thread> {
        let body = [Value::Function(body)];
        self.enter()?.inside().check(&body)?;
        self.run(|call, inside| call.retrying(|call| Ok(Thread(inside.hold(call.new_thread(body[0].raw())?.into())))))
    }
}

//! Owning a state, entering it from outside, and what it keeps for its host and libraries.

use super::{Call, Hooks, buffer, stdio};
use crate::call::builtin::Builtin;
use crate::error::Result;
use crate::heap::{Allocator, Gc};
use crate::object::Thread;
use crate::options::Options;
use crate::state::{Vm, WarningHandler};
use std::any::{Any, TypeId};
use std::cell::UnsafeCell;

/// The function of the frame in which a host works.
static HOST: Builtin = Builtin { name: "host", function: |_| Ok(0), intrinsic: None, restartable: false };

#[derive(Default)]
pub(crate) struct Host {
    pub(super) buffers: buffer::Pool,
    /// Only ever added to, so a reference to one lasts as long as the state.
    extensions: UnsafeCell<Vec<(TypeId, Box<dyn Any>)>>,
}

pub struct State(Box<Vm>);

impl State {
    /// A state with no libraries, or `None` if there is no memory for one. Warnings are off until `@on`.
    pub fn new(options: Options) -> Option<State> {
        let mut vm = Vm::new(options, Allocator::default()).ok()?;
        vm.warning_handler = Some(standard_warnings());
        Some(State(vm))
    }

    #[doc(hidden)]
    pub fn vm(&mut self) -> &mut Vm {
        &mut self.0
    }

    /// Runs `action` as a native function of the main thread. The error is the message of one that it did not catch.
    pub fn enter<T>(&mut self, action: impl FnOnce(&mut Call) -> Result<T>) -> std::result::Result<T, Vec<u8>> {
        let vm = &mut *self.0;
        let outcome = vm.protect(vm.current.position(vm.current.top), None, |vm| {
            vm.nest()?;
            let aside = vm.enter_aside(&HOST)?;
            let result = action(Call::new(vm))?;
            vm.leave_aside(aside);
            vm.nesting -= 1;
            Ok(result)
        });
        outcome.map_err(|throw| {
            vm.take_error(throw).as_string().map_or(&b"(error message not a string)"[..], Gc::bytes).into()
        })
    }

    /// Closes pending variables and runs every finalizer, lets `inspect` see what is left, and frees the state.
    pub fn close(mut self, inspect: impl FnOnce(&Call)) {
        self.0.shut_down();
        inspect(Call::new(&mut self.0));
    }
}

/// Writes to standard error, and obeys the messages `@on` and `@off`.
#[doc(hidden)]
pub fn standard_warnings() -> WarningHandler {
    let (mut enabled, mut mid_message) = (false, false);
    Box::new(move |piece, continues| {
        let is_first = !std::mem::replace(&mut mid_message, continues);
        match stdio::until_zero(piece) {
            [b'@', control @ ..] if is_first && !continues => {
                enabled = control == b"on" || enabled && control != b"off"
            }
            piece if enabled => {
                let (before, after) = (if is_first { "Lua warning: " } else { "" }, if continues { "" } else { "\n" });
                stdio::write_error(&[before.as_bytes(), piece, after.as_bytes()].concat());
            }
            _ => {}
        }
    })
}

/// Lets a signal handler raise `interrupted!` in a state's main thread.
pub struct Interrupter(Gc<Thread>);

impl Interrupter {
    /// # Safety
    /// The state must still exist.
    pub unsafe fn interrupt(&self) {
        let stop = |call: &mut Call, _| {
            call.vm().current.set_hook(None, 0, 0);
            Err(call.error("interrupted!"))
        };
        self.0.set_hook(Some(stop), Hooks::CALL | Hooks::RETURN | Hooks::LINE | Hooks::COUNT, 1);
    }
}

impl Call {
    #[inline(always)]
    pub(super) fn host(&self) -> &Host {
        &self.vm().host
    }

    /// The state's one value of type `T`, made on first use: a library's memory of its own. It cannot hold Lua values.
    #[inline]
    pub fn extension<T: Any + Default>(&self) -> &T {
        // SAFETY: the list is changed only below, while no reference to the list itself is alive.
        let known = unsafe { &*self.host().extensions.get() }.iter().find(|(id, _)| *id == TypeId::of::<T>());
        match known {
            // SAFETY: each box holds the type that is noted beside it.
            Some((_, value)) => unsafe { &*std::ptr::from_ref(&**value).cast() },
            None => self.add_extension(),
        }
    }

    #[cold]
    fn add_extension<T: Any + Default>(&self) -> &T {
        let value = Box::<T>::default();
        // SAFETY: as in `extension`. The values are boxed, and stay where they are.
        unsafe { &mut *self.host().extensions.get() }.push((TypeId::of::<T>(), value));
        self.extension()
    }

    /// Fails if the host wants the script stopped. Long loops call this.
    #[inline]
    pub fn poll(&self) -> Result<()> {
        self.vm().check_abort()
    }

    pub fn is_sandboxed(&self) -> bool {
        self.vm().options.sandbox
    }

    pub fn interrupter(&self) -> Interrupter {
        Interrupter(self.vm().main)
    }

    pub fn warn(&mut self, piece: &[u8], continues: bool) -> Result<()> {
        self.vm().warn(piece, continues)
    }

    pub fn statistics(&self) -> Vec<(&'static str, f64)> {
        self.vm().statistics()
    }

    /// Writes the statistics to standard error, as one line of JSON.
    pub fn print_statistics(&self) {
        use serde_json::Value as Json;
        let number = |figure: f64| if figure.fract() == 0.0 { Json::from(figure as u64) } else { figure.into() };
        let mut report = Json::from_iter(self.statistics().into_iter().map(|(name, figure)| (name, number(figure))));
        report["native_calls"] = self.vm().counters.native_calls.values().cloned().collect();
        stdio::flush_output();
        stdio::write_error(format!("{report}\n").as_bytes());
    }

    /// Ends the process, as `os.exit` does. If `close`, it first closes pending variables and runs every finalizer.
    pub fn exit(&mut self, code: i32, close: bool, last_words: impl FnOnce(&Call)) -> ! {
        if close {
            self.vm().shut_down();
        }
        last_words(self);
        crate::debugging::Debuggee(self).report_exit(code);
        std::process::exit(code)
    }

    /// From now on, makes some allocations fail if the options ask for that.
    pub fn start_allocation_stress(&self) {
        self.vm().start_allocation_stress();
    }
}

//! Owning a state, entering it from outside, and ending it.

use gibbous_bytecode::Dialect;
use gibbous_bytecode::number::{Number, NumberText};

use super::{Call, Val, standard_warnings, stdio};
use crate::call::builtin::HOST;
use crate::error::Result;
use crate::heap::{Allocator, Gc};
use crate::options::Options;
use crate::state::Vm;

pub struct State(Box<Vm>);

impl State {
    /// A state with no libraries, or `None` if there is no memory for one.
    pub fn new(options: Options) -> Option<State> {
        let mut vm = Vm::new(options, Allocator::default()).ok()?;
        vm.host.warning_handler = Some(standard_warnings(vm.options.dialect.runtime.starts_with_warnings_on));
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
            if vm.foreign.exception.take().is_some() {
                return b"uncaught C++ exception".into();
            }
            vm.take_error(throw).as_string().map_or(&b"(error message not a string)"[..], Gc::bytes).into()
        })
    }

    /// Closes pending variables and runs every finalizer, lets `inspect` see what is left, and frees the state.
    pub fn close(mut self, inspect: impl FnOnce(&Call)) {
        self.0.shut_down();
        inspect(Call::new(&mut self.0));
    }
}

impl Call {
    /// Fails if the host wants the script stopped. Long loops call this.
    #[inline]
    pub fn poll(&self) -> Result<()> {
        self.vm().check_abort()
    }

    /// Whether that would fail.
    #[inline]
    pub fn is_stopping(&self) -> bool {
        self.vm().is_stopping()
    }

    #[inline]
    pub fn dialect(&self) -> Dialect {
        self.vm().options.dialect
    }

    /// The number that a value is, or that it spells.
    #[inline]
    pub fn to_number(&self, value: Val) -> Option<Number> {
        self.vm().to_number(value.0)
    }

    #[inline]
    pub fn to_integer(&self, value: Val) -> Option<i64> {
        self.to_number(value)?.to_integer()
    }

    /// The number that stands for an integer of any size. One of more than 51 bits must be made by this.
    #[inline]
    pub fn wide_integer(&self, value: i64) -> Val<'_> {
        Val::new(self.vm().integer(value))
    }

    /// A number as `tostring` writes it.
    #[inline]
    pub fn number_text(&self, number: Number) -> NumberText {
        NumberText::new(number, self.dialect().float_digits)
    }

    pub fn may_optimize(&self) -> bool {
        self.vm().options.jit != crate::options::JitMode::Off
    }

    pub fn is_sandboxed(&self) -> bool {
        self.vm().options.sandbox
    }

    pub(crate) fn statistics(&self) -> Vec<(&'static str, f64)> {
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
        self.vm().report_ending(crate::observation::Ending::Script);
        if close {
            self.vm().shut_down();
        }
        last_words(self);
        crate::debugging::Debuggee(self).report_exit(code);
        if close {
            self.vm().collector.external_buffers.clear();
        }
        std::process::exit(code)
    }

    /// From now on, makes some allocations fail if the options ask for that.
    pub fn start_allocation_stress(&self) {
        self.vm().start_allocation_stress();
    }
}

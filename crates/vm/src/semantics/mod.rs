//! What Lua's operations mean, whoever runs them. Each gives a result or names the metamethod to call; the
//! interpreter, optimized code and libraries each have their own way of making that call.

mod errors;
mod index;
pub mod locale;
mod metatable;
mod names;
mod objects;
mod operators;
mod raw;
mod shared_metatables;
mod varargs;

pub use crate::table::Event;
pub use names::Names;
pub use operators::Comparison;
pub(crate) use shared_metatables::SharedMetatables;

use crate::error::Result;
use crate::state::Vm;
use crate::value::Value;

pub enum Outcome {
    Value(Value),
    /// The result is the first that `function` returns for the first `count` arguments.
    Call {
        function: Value,
        arguments: [Value; 3],
        count: usize,
    },
    /// The opposite of what `function` returns: `a <= b` by way of `b < a`.
    NegatedCall {
        function: Value,
        arguments: [Value; 2],
    },
}

impl Outcome {
    fn binary(function: Value, left: Value, right: Value) -> Outcome {
        Outcome::Call { function, arguments: [left, right, Value::NIL], count: 2 }
    }

    /// The function and its arguments, with a negated call spelled as a call to a builtin that negates.
    pub fn into_call(self) -> std::result::Result<([Value; 4], usize), Value> {
        match self {
            Outcome::Value(value) => Err(value),
            Outcome::Call { function, arguments: [a, b, c], count } => Ok(([function, a, b, c], count + 1)),
            Outcome::NegatedCall { function, arguments: [a, b] } => {
                Ok(([Value::builtin(&crate::call::control::NEGATE), function, a, b], 4))
            }
        }
    }
}

impl Vm {
    /// Completes an operation from a native frame. The call, if there is one, cannot yield.
    #[inline]
    pub fn complete(&mut self, outcome: Outcome) -> Result<Value> {
        match outcome.into_call() {
            Err(value) => Ok(value),
            Ok((values, count)) => self.call_values(&values[..count]),
        }
    }
}

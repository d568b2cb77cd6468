//! The environments that C code uses and gives, in a dialect that has them.

use super::State;
use gibbous_vm::api::{Call, TableRef, Val};
use gibbous_vm::value::{Tag, Value};

impl State {
    pub fn globals<'a>(self) -> TableRef<'a> {
        self.call().environment_of(self.view().into()).expect("the dialect has environments")
    }

    /// What new functions and userdata get: the environment of the running function, or else of the thread.
    pub fn environment<'a>(self) -> TableRef<'a> {
        let function = self.function();
        let is_running = function.tag.is_function() && function.tag != Tag::Builtin;
        if is_running {
            self.call().environment_of(Val::new(function)).expect("it is a function")
        } else {
            self.globals()
        }
    }

    /// Tells whether the object is of a type that has an environment.
    pub fn give_environment(self, object: Value, table: Value) -> bool {
        let table = Val::new(table).as_table().unwrap_or_else(|| self.fail(|call| call.error("table expected")));
        self.run(|vm| Call::new(vm).retrying(|call| call.set_environment(Val::new(object), table)))
    }
}

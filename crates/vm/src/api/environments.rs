//! The environments of functions, userdata and threads, in a dialect that has them.
//!
//! A Lua function keeps its environment in a hidden first upvalue, which the closures that it makes share. Giving it
//! another replaces its own cell only: the closures that it has made keep theirs, and later ones get the new one. So a
//! global is a field of an upvalue, as in every dialect, and optimized code takes it for a constant in the same way.
//!
//! A userdata keeps its environment as its first user value. Where an object has been given none, it has the first
//! globals of its state.

use super::{Call, TableRef, Val};
use crate::error::Result;
use crate::value::Tag;

impl Call {
    /// None for a value of a type that has no environment.
    pub fn environment_of(&self, value: Val) -> Option<TableRef<'_>> {
        let (vm, value) = (self.vm(), value.0);
        let own = match value.tag {
            Tag::Closure => value.closure().upvalue(0).get().as_table(),
            Tag::NativeClosure => value.native_closure().environment,
            Tag::Userdata => value.userdata().user_value(0).and_then(|slot| slot.get().as_table()),
            Tag::Thread => value.thread().globals,
            tag if tag.is_function() => {
                vm.roots.environments.iter().find(|own| own.0.is_identical(value)).map(|own| own.1)
            }
            _ => return None,
        };
        own.or(vm.roots.first_globals).map(TableRef::new)
    }

    /// Gives a chunk that has just been loaded other globals, in any dialect.
    pub fn give_globals(&self, chunk: Val, globals: TableRef) -> Result<()> {
        if self.dialect().has_environments {
            return self.set_environment(chunk, globals).map(drop);
        }
        self.set_function_upvalue(chunk, 1, globals.into());
        Ok(())
    }

    /// Returns whether the value is of a type that has an environment.
    pub fn set_environment(&self, value: Val, environment: TableRef) -> Result<bool> {
        let (vm, value, table) = (self.vm(), value.0, environment.0);
        match value.tag {
            Tag::Closure => vm.replace_environment(value.closure(), table)?,
            Tag::NativeClosure => value.native_closure().environment = Some(table),
            Tag::Userdata => value.userdata().user_value(0).expect("it was made with one").set(table.into()),
            Tag::Thread => value.thread().globals = Some(table),
            tag if tag.is_function() => {
                vm.roots.environments.retain(|own| !own.0.is_identical(value));
                vm.roots.environments.push((value, table));
            }
            _ => return Ok(false),
        }
        value.as_object().into_iter().for_each(|object| vm.heap.touch(object));
        Ok(true)
    }
}

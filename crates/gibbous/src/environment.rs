//! Fresh globals for each request, over libraries that all share and none can change.

use crate::entry::Thrown;
use crate::{Error, Function, Lua, Result, Table};
use gibbous_vm::api::{Call, TableRef, Val};
use std::collections::HashSet;

pub(crate) fn freeze(call: &Call, table: TableRef) -> Thrown<()> {
    call.vm().make_read_only(Val::from(table).raw().table())
}

impl Lua {
    /// Makes the globals read-only, with every table that their keys, values and metatables lead to, and the metatable
    /// of strings. Call it once the libraries and modules that requests share are in place. See [`Table::freeze`].
    pub fn freeze_globals(&self) -> Result<()> {
        self.run(|call, _| {
            let strings = call.metatable(call.new_string("")?.into());
            let mut pending: Vec<_> = call.globals().as_table().into_iter().chain(strings).collect();
            let mut seen = HashSet::new();
            while let Some(table) = pending.pop() {
                if seen.insert(Val::from(table).address()) {
                    pending.extend(call.entries(table).flat_map(|(key, value)| [key, value]).filter_map(Val::as_table));
                    pending.extend(call.metatable(table.into()));
                    freeze(call, table)?;
                }
            }
            Ok(())
        })
    }

    /// An empty table of globals, which is its own `_G` and reads what it lacks from the state's globals.
    pub fn create_environment(&self) -> Result<Table> {
        const METATABLE: &str = "_ENVIRONMENT";
        self.run(|call, inside| {
            call.retrying(|call| {
                // All environments share a metatable, so that they share compiled code.
                let metatable = call.registry_table(METATABLE)?;
                if call.raw_get_field(metatable, "__index").is_nil() {
                    call.raw_set_field(metatable, "__metatable", false)?;
                    call.raw_set_field(metatable, "__index", call.globals())?;
                }
                let environment = call.new_table(0, 4)?;
                call.raw_set_field(environment, "_G", environment)?;
                call.set_metatable(environment.into(), Some(metatable));
                Ok(Table(inside.hold(environment.into())))
            })
        })
    }
}

impl Function {
    /// A copy of a compiled chunk that has other globals. Copies share their bytecode, caches and machine code.
    pub fn with_environment(&self, environment: &Table) -> Result<Function> {
        if !environment.0.belongs_to(self.0.lua()) {
            return Err(Error::WrongState);
        }
        let entered = self.0.lua().enter()?;
        let (inside, function) = (entered.inside(), self.0.raw());
        if function.prototype().is_none_or(|prototype| prototype.line_defined != 0 || prototype.upvalues.len() != 1) {
            return Err(Error::Conversion("only a chunk's own function can be given an environment".into()));
        }
        let (prototype, globals) = (function.raw().closure().prototype, environment.0.raw().raw());
        inside.run(|call| {
            let copy = call.vm().retrying(|vm| vm.new_closure(prototype, |vm, _| vm.new_closed_upvalue(globals)))?;
            Ok(Function(inside.hold(Val::new(copy.into()))))
        })
    }
}

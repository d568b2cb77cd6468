//! Host objects. Each type has one metatable in a state, which is what sites cache its methods by.

use super::failure::{Outcome, bad_receiver};
use super::{ScalarArguments, ScalarResult, storage};
use crate::convert::Source;
use crate::{AnyUserData, Error, FromLua, FromLuaMulti, Function, IntoLua, IntoLuaMulti, Lua, Result, Table};
use gibbous_vm::api::Val;
use gibbous_vm::heap::Gc;
use gibbous_vm::object::Userdata;
use std::any::TypeId;
use std::cell::RefCell;
use std::marker::PhantomData;

/// A Rust type whose values can live in a Lua state. They are dropped when they are collected.
pub trait UserData: Sized + Send + 'static {
    /// Declares the type's fields, methods and operators.
    fn register(_registry: &mut Registry<Self>) {}

    /// The type's name in error messages.
    fn name() -> &'static str {
        let path = std::any::type_name::<Self>();
        path.split('<').next().and_then(|path| path.rsplit("::").next()).unwrap_or(path)
    }
}

/// # Safety
/// The userdata must stay alive for `'a`.
#[inline(always)]
pub(crate) unsafe fn object<'a, T: UserData>(userdata: Gc<Userdata>) -> Option<&'a RefCell<T>> {
    // SAFETY: the type has just been checked.
    storage::holds::<RefCell<T>>(userdata).then(|| unsafe { storage::contents(userdata) })
}

#[inline(always)]
fn receiver<'a, T: UserData>(source: &mut Source<'a>) -> Outcome<&'a RefCell<T>> {
    let (inside, first) = (source.inside, Val::new(source.take().value));
    // SAFETY: the method's frame keeps its first argument alive.
    let cell = first.raw().as_userdata().and_then(|userdata| unsafe { object(userdata) });
    cell.ok_or_else(|| bad_receiver(T::name(), &inside.lift(first)))
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Method,
    Getter,
    Setter,
}

/// Collects the members of a host type. A method or function whose name starts with `__`, such as `__add` or
/// `__tostring`, is a metamethod.
pub struct Registry<'a, T> {
    lua: &'a Lua,
    members: Vec<(Role, String, Result<Function>)>,
    owner: PhantomData<fn(T)>,
}

/// Field access is written in Lua, so that the optimizer inlines it down to the getter or the method.
const ACCESSORS: &str = "
    local methods, getters, setters, index, newindex, error = ...
    return function(object, key)
        local method = methods[key]
        if method then return method end
        local getter = getters[key] or index
        if getter then return (getter(object, key)) end
    end, function(object, key, value)
        local setter = setters[key]
        if setter then setter(object, value) elseif newindex then newindex(object, key, value) else error(key) end
    end";

impl<T: UserData> Registry<'_, T> {
    fn add(&mut self, role: Role, name: &str, function: Result<Function>) {
        self.members.push((role, name.into(), function));
    }

    fn reader<A: FromLuaMulti, R: IntoLuaMulti>(
        &self,
        method: impl Fn(&Lua, &T, A) -> Result<R> + Send + 'static,
    ) -> Result<Function> {
        self.lua.create_callback(
            #[inline(always)]
            move |inside, mut source| {
                let (cell, arguments) = (receiver::<T>(&mut source)?, inside.arguments(source)?);
                let result = method(inside.lua, &*cell.try_borrow().map_err(|_| Error::Borrowed)?, arguments)?;
                inside.give(result)
            },
        )
    }

    fn writer<A: FromLuaMulti, R: IntoLuaMulti>(
        &self,
        method: impl Fn(&Lua, &mut T, A) -> Result<R> + Send + 'static,
    ) -> Result<Function> {
        self.lua.create_callback(
            #[inline(always)]
            move |inside, mut source| {
                let (cell, arguments) = (receiver::<T>(&mut source)?, inside.arguments(source)?);
                let result = method(inside.lua, &mut *cell.try_borrow_mut().map_err(|_| Error::Borrowed)?, arguments)?;
                inside.give(result)
            },
        )
    }

    /// `object:name(...)`.
    pub fn add_method<A: FromLuaMulti, R: IntoLuaMulti>(
        &mut self,
        name: &str,
        method: impl Fn(&Lua, &T, A) -> Result<R> + Send + 'static,
    ) {
        self.add(Role::Method, name, self.reader(method));
    }

    /// `object:name(...)`, which changes the object.
    pub fn add_method_mut<A: FromLuaMulti, R: IntoLuaMulti>(
        &mut self,
        name: &str,
        method: impl Fn(&Lua, &mut T, A) -> Result<R> + Send + 'static,
    ) {
        self.add(Role::Method, name, self.writer(method));
    }

    /// A method that optimized code calls directly. See [`Lua::create_typed_function`].
    pub fn add_typed_method<A: ScalarArguments, R: ScalarResult>(
        &mut self,
        name: &str,
        method: impl Fn(&T, A) -> Result<R> + Send + 'static,
    ) {
        let call =
            move |cell: &RefCell<T>, arguments| method(&*cell.try_borrow().map_err(|_| Error::Borrowed)?, arguments);
        self.add(Role::Method, name, self.lua.create_typed(call));
    }

    /// A method that optimized code calls directly, and that changes the object.
    pub fn add_typed_method_mut<A: ScalarArguments, R: ScalarResult>(
        &mut self,
        name: &str,
        method: impl Fn(&mut T, A) -> Result<R> + Send + 'static,
    ) {
        let call = move |cell: &RefCell<T>, arguments| {
            method(&mut *cell.try_borrow_mut().map_err(|_| Error::Borrowed)?, arguments)
        };
        self.add(Role::Method, name, self.lua.create_typed(call));
    }

    /// `object.name(...)`, or an operator whose first operand need not be the object.
    pub fn add_function<A: FromLuaMulti, R: IntoLuaMulti>(
        &mut self,
        name: &str,
        function: impl Fn(&Lua, A) -> Result<R> + Send + 'static,
    ) {
        self.add(Role::Method, name, self.lua.create_function(function));
    }

    /// `object.name`.
    pub fn add_field_method_get<R: IntoLua>(
        &mut self,
        name: &str,
        get: impl Fn(&Lua, &T) -> Result<R> + Send + 'static,
    ) {
        self.add(Role::Getter, name, self.reader(move |lua, object, ()| get(lua, object)));
    }

    /// `object.name = value`.
    pub fn add_field_method_set<V: FromLua>(
        &mut self,
        name: &str,
        set: impl Fn(&Lua, &mut T, V) -> Result<()> + Send + 'static,
    ) {
        self.add(Role::Setter, name, self.writer(set));
    }

    fn into_metatable(self) -> Result<Table> {
        let lua = self.lua;
        let (metatable, methods) = (lua.create_table()?, lua.create_table()?);
        let (getters, setters) = (lua.create_table()?, lua.create_table()?);
        for (role, name, function) in self.members {
            let table = match role {
                Role::Method if name.starts_with("__") => &metatable,
                Role::Method => &methods,
                Role::Getter => &getters,
                Role::Setter => &setters,
            };
            table.set(name, function?)?;
        }
        let (index, newindex): (Option<Function>, Option<Function>) =
            (metatable.get("__index")?, metatable.get("__newindex")?);
        let (reads_fields, writes_fields) = (index.is_some() || !getters.is_empty()?, !setters.is_empty()?);
        metatable.set("__index", &methods)?;
        if reads_fields || writes_fields {
            let refuse = lua.create_function(|_, key: Option<String>| -> Result<()> {
                Err(Error::external(format!("{} has no field '{}' to set", T::name(), key.unwrap_or_default())))
            })?;
            let parts = (methods, getters, setters, index, newindex, refuse);
            let (read, write): (Function, Function) = lua.load(ACCESSORS).set_name(T::name()).call(parts)?;
            if reads_fields {
                metatable.set("__index", read)?;
            }
            metatable.set("__newindex", write)?;
        }
        metatable.set("__name", T::name())?;
        metatable.set("__metatable", false).map(|()| metatable)
    }
}

impl Lua {
    /// Moves a Rust value into the state.
    pub fn create_userdata<T: UserData>(&self, value: T) -> Result<AnyUserData> {
        let entered = self.enter()?;
        let inside = entered.inside();
        let known = inside.core.metatables.borrow().get(&TypeId::of::<T>()).cloned();
        let metatable = match known {
            Some(metatable) => metatable,
            None => {
                let mut registry = Registry { lua: self, members: Vec::new(), owner: PhantomData };
                T::register(&mut registry);
                let metatable = registry.into_metatable()?;
                inside.core.metatables.borrow_mut().insert(TypeId::of::<T>(), metatable.clone());
                metatable
            }
        };
        let mut cell = Some(RefCell::new(value));
        inside.run(|call| {
            let userdata = Val::new(storage::store(call.vm(), &mut cell)?.into());
            call.set_metatable(userdata, metatable.0.raw().as_table());
            Ok(AnyUserData(inside.hold(userdata)))
        })
    }
}

//! Functions that borrow from the host's stack. The scope owns their closures, and the state has only a pointer to
//! each, which is cleared when the scope ends. The scope's thread holds the state throughout, so they need not be
//! `Send`.

use super::function::Callback;
use crate::convert::Source;
use crate::entry::Inside;
use crate::{Error, FromLuaMulti, Function, IntoLuaMulti, Lua, Result};
use std::cell::RefCell;
use std::marker::PhantomData;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicPtr, Ordering};

type Boxed<'env> = Box<dyn Callback + 'env>;

/// Makes functions that may borrow for `'env`, and that raise an error once the scope has ended.
///
/// They cannot borrow what ends before the scope does:
///
/// ```compile_fail
/// gibbous::Lua::new().scope(|scope| {
///     let local = 1;
///     scope.create_function(|_, ()| Ok(local))
/// });
/// ```
pub struct Scope<'env> {
    lua: &'env Lua,
    callbacks: RefCell<Vec<Rc<Boxed<'env>>>>,
    pointers: RefCell<Vec<Arc<AtomicPtr<()>>>>,
    invariant: PhantomData<&'env mut &'env ()>,
}

impl Drop for Scope<'_> {
    fn drop(&mut self) {
        self.pointers.get_mut().iter().for_each(|pointer| pointer.store(std::ptr::null_mut(), Ordering::Relaxed));
    }
}

impl Lua {
    /// Runs `body` with a scope. Other threads wait for the state meanwhile, and the whole scope is one call as far as
    /// the time limit goes.
    pub fn scope<'env, R>(&'env self, body: impl FnOnce(&Scope<'env>) -> Result<R>) -> Result<R> {
        let _entered = self.enter()?;
        let scope =
            Scope { lua: self, callbacks: RefCell::default(), pointers: RefCell::default(), invariant: PhantomData };
        body(&scope)
    }
}

impl<'env> Scope<'env> {
    /// Like [`Lua::create_function`].
    pub fn create_function<A: FromLuaMulti, R: IntoLuaMulti>(
        &self,
        function: impl Fn(&Lua, A) -> Result<R> + 'env,
    ) -> Result<Function> {
        let callback: Rc<Boxed> = Rc::new(Box::new(move |inside: Inside, source: Source| {
            inside.give(function(inside.lua, inside.arguments(source)?)?)
        }));
        let pointer = Arc::new(AtomicPtr::new(Rc::as_ptr(&callback).cast_mut().cast()));
        self.callbacks.borrow_mut().push(callback);
        self.pointers.borrow_mut().push(pointer.clone());
        self.lua.create_callback(move |inside, source| {
            // SAFETY: while the pointer is set, the scope is further down this thread's stack, and owns the callback.
            let callback = unsafe { pointer.load(Ordering::Relaxed).cast::<Boxed>().as_ref() };
            callback.ok_or_else(|| Error::external("the function's scope has ended"))?(inside, source)
        })
    }

    /// Like [`Lua::create_function_mut`].
    pub fn create_function_mut<A: FromLuaMulti, R: IntoLuaMulti>(
        &self,
        function: impl FnMut(&Lua, A) -> Result<R> + 'env,
    ) -> Result<Function> {
        let function = RefCell::new(function);
        self.create_function(move |lua, arguments| {
            function.try_borrow_mut().map_err(|_| Error::Borrowed)?(lua, arguments)
        })
    }
}

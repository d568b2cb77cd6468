//! `async`. An awaited call runs in a coroutine. An async host function hands its future over and parks that
//! coroutine, with any of the script's own that are running in it; the call's own future awaits that one, with the
//! state free for others, and resumes them with its output.

use crate::entry::Inside;
use crate::{Error, FromLuaMulti, Function, IntoLuaMulti, Lua, MultiValue, Result, Thread};
use gibbous_vm::api::Val;
use std::cell::Cell;
use std::pin::Pin;
use std::task::Poll;
use std::time::Instant;

/// A future's output, which can be converted only inside the state.
type Output = Box<dyn FnOnce(&Lua) -> Result<MultiValue> + Send>;
type Task = Pin<Box<dyn Future<Output = Output> + Send>>;

#[derive(Default)]
pub(crate) struct Handoff {
    /// The address of the coroutine that an awaited call is running.
    thread: Cell<u64>,
    task: Cell<Option<Task>>,
    output: Cell<Option<Output>>,
}

impl Handoff {
    pub fn clear(&self) {
        drop((self.task.take(), self.output.take()));
    }
}

/// Puts back the coroutine of an awaited call further out.
struct Driving<'a>(&'a Handoff, u64);

impl Drop for Driving<'_> {
    fn drop(&mut self) {
        self.0.thread.set(self.1);
        self.0.clear();
    }
}

enum Progress {
    Returned(MultiValue),
    /// With no task, the script itself has yielded.
    Waiting(Option<Task>),
}

const WRAPPER: &str = "local start, park, finish = ... return function(...) start(...) park() return finish() end";

fn can_await(inside: Inside) -> bool {
    inside.vm().thread_to_park().is_some_and(|thread| thread.address() as u64 == inside.core.handoff.thread.get())
}

impl Lua {
    /// Makes a Lua function of one that returns a future. Scripts call it like any other, under
    /// [`Function::call_async`], from anywhere that they could yield and also from coroutines of their own.
    pub fn create_async_function<A, R, F>(&self, function: impl Fn(&Lua, A) -> F + Send + 'static) -> Result<Function>
    where
        A: FromLuaMulti,
        R: IntoLuaMulti + Send + 'static,
        F: Future<Output = Result<R>> + Send + 'static,
    {
        let start = self.create_function(move |lua, arguments| {
            let entered = lua.enter()?;
            if !can_await(entered.inside()) {
                return Err(Error::external(
                    "an async function can be called only under call_async, where a yield could be",
                ));
            }
            let future = function(lua, arguments);
            entered.inside().core.handoff.task.set(Some(Box::pin(async move {
                let (output, mut results) = (future.await, MultiValue::default());
                Box::new(move |lua: &Lua| output?.append_to(&mut results, lua).map(|()| results)) as Output
            })));
            Ok(())
        })?;
        let finish = self.create_function(|lua, ()| {
            let output = lua.0.lock().handoff.output.take();
            output.ok_or_else(|| Error::external("an async function was resumed before it was ready"))?(lua)
        })?;
        let park = Function(self.enter()?.inside().hold(Val::from(&gibbous_vm::call::parking::PARK)));
        self.load(WRAPPER).set_name("async").call((start, park, finish))
    }
}

fn advance(
    thread: &Thread,
    arguments: &MultiValue,
    output: Option<Output>,
    deadline: Option<Instant>,
) -> Result<Progress> {
    let entered = thread.0.lua().enter_until(|_| deadline)?;
    let handoff = &entered.inside().core.handoff;
    let _driving = Driving(handoff, handoff.thread.replace(thread.0.raw().raw().payload));
    let is_parked = output.is_some();
    handoff.output.set(output);
    match thread.step(entered.inside(), (!is_parked).then_some(&arguments[..])) {
        Ok((results, true)) => Ok(Progress::Returned(results)),
        Ok((_, false)) => {
            let task = handoff.task.take().filter(|_| entered.inside().vm().keep_parked(thread.0.raw().raw().thread()));
            Ok(Progress::Waiting(task))
        }
        Err(error @ (Error::Runtime(_) | Error::Memory)) => match thread.close() {
            // Closing raises the same error again, unless time runs out in a `__close` method.
            Err(stop @ (Error::TimeLimit { .. } | Error::Interrupted { .. })) => Err(stop),
            _ => Err(error),
        },
        Err(error) => Err(error),
    }
}

/// Lets the executor run something else.
async fn give_way() {
    let mut has_waited = false;
    std::future::poll_fn(|context| {
        if std::mem::replace(&mut has_waited, true) {
            return Poll::Ready(());
        }
        context.waker().wake_by_ref();
        Poll::Pending
    })
    .await;
}

impl Function {
    /// Calls the function, awaiting the async host functions that it calls, on any executor. Many calls may be in
    /// progress in one state. The time limit covers the whole call, and is checked whenever Lua code runs.
    pub async fn call_async<R: FromLuaMulti>(&self, arguments: impl IntoLuaMulti) -> Result<R> {
        let lua = self.0.lua();
        let (deadline, mut values, mut output) = (lua.0.lock().next_deadline(), MultiValue::default(), None);
        arguments.append_to(&mut values, lua)?;
        let thread = lua.create_thread(self.clone())?;
        loop {
            match advance(&thread, &std::mem::take(&mut values), output.take(), deadline)? {
                Progress::Returned(results) => return R::take_from(&mut results.0.into_iter(), lua),
                Progress::Waiting(Some(task)) => output = Some(task.await),
                Progress::Waiting(None) => give_way().await,
            }
        }
    }
}

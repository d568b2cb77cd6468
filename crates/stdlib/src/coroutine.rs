//! The `coroutine` library. Switching between coroutines is the VM's own work.

use crate::declare::{by_edition, effectful, install, library, pure};
use gibbous_vm::api::{Call, CoroutineStatus, ThreadRef};
use gibbous_vm::{Builtin, Result, control};

static FUNCTIONS: &[Builtin] = &[
    pure("create", |call| call.give(new_coroutine(call)?)),
    pure("status", |call| call.give_bytes(call.thread_status(call.check_thread(1)?).name())),
    pure("wrap", |call| call.give(call.new_closure(&control::WRAPPED, &[new_coroutine(call)?.into()])?)),
];

static PUC_FUNCTIONS: &[Builtin] =
    &[effectful("close", close), pure("isyieldable", isyieldable), pure("running", running)];

static LUAJIT_FUNCTIONS: &[Builtin] = &[
    pure("isyieldable", |call| call.give(call.is_yieldable(call.thread()))),
    pure("running", |call| call.give((!call.is_main_thread()).then(|| call.thread()))),
];

pub fn open(call: &mut Call) -> Result<usize> {
    let own = by_edition(call, PUC_FUNCTIONS, LUAJIT_FUNCTIONS);
    let coroutine = library(call, FUNCTIONS, own.len() + 2)?;
    install(call, coroutine, own)?;
    call.raw_set_field(coroutine, "resume", &control::RESUME)?;
    call.raw_set_field(coroutine, "yield", &control::YIELD)?;
    call.give(coroutine)
}

fn new_coroutine(call: &Call) -> Result<ThreadRef<'_>> {
    call.new_thread(call.check_function(1)?)
}

fn close(call: &mut Call) -> Result<usize> {
    let may_close_itself = call.dialect().library.coroutine_may_close_itself;
    let status =
        call.thread_status(if may_close_itself && call.top() == 0 { call.thread() } else { call.check_thread(1)? });
    if may_close_itself && status == CoroutineStatus::Running {
        return Err(if call.is_main_thread() {
            call.error("cannot close main thread")
        } else {
            call.close_running_thread()
        });
    }
    if matches!(status, CoroutineStatus::Running | CoroutineStatus::Normal) {
        return Err(call.error(format!("cannot close a {} coroutine", status.name())));
    }
    if call.close_thread(1)? {
        return call.give(true);
    }
    let error = call.last();
    call.push(false)?;
    call.push(error)?;
    Ok(2)
}

fn isyieldable(call: &mut Call) -> Result<usize> {
    call.give(call.is_yieldable(if call.top() == 0 { call.thread() } else { call.check_thread(1)? }))
}

fn running(call: &mut Call) -> Result<usize> {
    call.push(call.thread())?;
    call.push(call.is_main_thread())?;
    Ok(2)
}

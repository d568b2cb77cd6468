//! OpenResty's `thread.exdata` and `thread.exdata2`: the two words that each thread keeps for its host, as C pointers.

use crate::declare::pure;
use gibbous_vm::api::{Call, Type};
use gibbous_vm::{Builtin, Result};

static EXDATA: Builtin = pure("exdata", |call| get_or_set(call, 0));
static EXDATA2: Builtin = pure("exdata2", |call| get_or_set(call, 1));

pub static LOADERS: &[Builtin] =
    &[pure("thread.exdata", |call| call.give(&EXDATA)), pure("thread.exdata2", |call| call.give(&EXDATA2))];

#[inline]
fn get_or_set(call: &Call, which: usize) -> Result<usize> {
    let no_ffi = || call.error("ffi module not loaded (yet)");
    if call.top() == 0 {
        return call.give(call.new_c_pointer(call.host_word(which))?.ok_or_else(no_ffi)?);
    }
    if call.arg(1).kind() != Type::CData {
        return Err(if call.has_c_types() { call.type_error(1, "cdata") } else { no_ffi() });
    }
    call.set_host_word(which, call.first_word_in(call.arg(1)).unwrap_or(0) as usize);
    Ok(0)
}

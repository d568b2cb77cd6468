//! The methods by which a buffer takes or lends memory that is not its own. Those in [`METHODS`] are for scripts that have
//! the FFI, and vouch for their pointers as a C program would.

use super::{chain, check_count, intrinsic, this};
use crate::context::Context;
use crate::modules::ffi::{check_place, check_word};
use crate::state::Ffi;
use crate::types::TypeId;
use gibbous_stdlib::declare::pure;
use gibbous_vm::api::{Call, Type};
use gibbous_vm::call::ffi::BufferMethod::{Commit, Lend, PutCData, Reserve};
use gibbous_vm::{Builtin, Result};

pub static METHODS: &[Builtin] = &[
    intrinsic(PutCData, pure("putcdata", put_c_data)),
    intrinsic(Reserve, pure("reserve", reserve)),
    intrinsic(Commit, pure("commit", commit)),
    intrinsic(Lend, pure("ref", lend)),
];

/// The memory that the second and third arguments give. A script without the FFI has no C data that is a pointer.
fn c_memory<'a>(call: &Call) -> Result<&'a [u8]> {
    let address = check_word(Context::new(call), 2, TypeId::CONST_VOID_POINTER)?;
    let length = Some(check_count(call, 3)?);
    Ok(check_place(call, 2, address, length)?.bytes(length))
}

pub fn set(call: &mut Call) -> Result<usize> {
    let (buffer, source) = (this(call)?, call.arg(2));
    let bytes = match source.as_bytes() {
        Some(bytes) => bytes,
        None if source.kind() == Type::CData => c_memory(call)?,
        None => return Err(call.type_error(2, "string")),
    };
    // SAFETY: a string keeps its bytes, and the script vouches for C data.
    unsafe { buffer.borrow(call.vm(), source.raw(), bytes) };
    chain(call)
}

fn put_c_data(call: &mut Call) -> Result<usize> {
    let buffer = this(call)?;
    if call.arg(2).kind() != Type::CData {
        return Err(call.type_error(2, "cdata"));
    }
    let bytes = c_memory(call)?;
    // The pointer may be one that `ref` has given, and making room may move those bytes.
    let is_own = buffer.unread().as_ptr_range().contains(&bytes.as_ptr());
    if is_own { buffer.append(call.vm(), &call.copy(bytes)?) } else { buffer.append(call.vm(), bytes) }?;
    chain(call)
}

/// Gives a `uint8_t *` and a count.
fn give_memory(call: &Call, address: *const u8, count: usize) -> Result<usize> {
    Ffi::ensure(call)?;
    let mut context = Context::new(call);
    let id = context.ffi.types.pointer_to(TypeId::UINT8);
    call.push(context.boxed(id, if address == std::ptr::dangling() { 0 } else { address as u64 })?)?;
    call.push(count as i64).map(|()| 2)
}

fn reserve(call: &mut Call) -> Result<usize> {
    let buffer = this(call)?;
    buffer.reserve(call.vm(), check_count(call, 2)?)?;
    let (address, count) = buffer.free_space();
    give_memory(call, address, count)
}

fn commit(call: &mut Call) -> Result<usize> {
    let (buffer, count) = (this(call)?, check_count(call, 2)?);
    call.check(count <= buffer.free_space().1, 2, "number out of range")?;
    // SAFETY: the script vouches that it has written them.
    unsafe { buffer.commit(count) };
    chain(call)
}

fn lend(call: &mut Call) -> Result<usize> {
    let unread = this(call)?.unread();
    give_memory(call, unread.as_ptr(), unread.len())
}

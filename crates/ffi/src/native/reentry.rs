//! Running a callback. It runs on the thread that called C, above that call's frame, and cannot yield.

use super::boundary::{self, Registers};
use super::callback::Callback;
use super::plan::{Passing, Plan, Register};
use super::thunks::Slot;
use crate::data::{Place, Rules};
use crate::state::Context;
use crate::types::{Kind, Signature, TypeId, Types};
use gibbous_vm::api::{Call, Val};
use gibbous_vm::value::{Tag, Value};
use gibbous_vm::{Result, Vm};

#[derive(Clone, Copy, PartialEq)]
enum Form {
    /// An integer or a double, whose bits are the payload of a value with this tag.
    Payload(Tag),
    Single,
    Pointer(TypeId),
    Void,
    /// It takes the general conversion.
    Other,
}

/// How an argument or a result converts, worked out beforehand so that the common ones need no look at their types.
#[derive(Clone, Copy)]
struct Lane {
    form: Form,
    /// Its place in [`Registers`].
    word: u8,
    /// How many high bits of the register are not part of an integer, and which bits it has once its sign is extended.
    spare: u8,
    mask: u64,
}

pub struct Lanes {
    arguments: Box<[Lane]>,
    result: Lane,
}

impl Lane {
    fn new(types: &Types, id: TypeId, passing: Passing) -> Lane {
        let other = Lane { form: Form::Other, word: 0, spare: 0, mask: u64::MAX };
        let Passing::Registers([Some(register), None]) = passing else {
            return Lane { form: if types[id].kind == Kind::Void { Form::Void } else { Form::Other }, ..other };
        };
        let lane = Lane { word: Registers::index(register), ..other };
        match (types[id].kind, types[id].size) {
            (Kind::Integer { signed }, Some(size)) => {
                let spare = 64 - 8 * size as u8;
                Lane {
                    form: Form::Payload(Tag::Integer),
                    spare,
                    mask: u64::MAX >> if signed { 0 } else { spare },
                    ..lane
                }
            }
            (Kind::Float, Some(8)) => Lane { form: Form::Payload(Tag::Float), ..lane },
            (Kind::Float, _) => Lane { form: Form::Single, ..lane },
            (Kind::Pointer(_), _) => Lane { form: Form::Pointer(types[id].plain), ..lane },
            _ => lane,
        }
    }

    #[inline(always)]
    fn extend(&self, word: u64) -> u64 {
        ((word << self.spare) as i64 >> self.spare) as u64 & self.mask
    }
}

impl Lanes {
    pub fn new(types: &Types, signature: &Signature, plan: &Plan) -> Lanes {
        let arguments = signature.parameters.iter().zip(&plan.arguments);
        let arguments = arguments.map(|(&id, &passing)| Lane::new(types, id, passing)).collect();
        Lanes { arguments, result: Lane::new(types, signature.result, plan.result) }
    }
}

/// Runs the callback of a slot. `stack` is where the arguments in memory start.
pub unsafe extern "C" fn enter(slot: &Slot, registers: &mut Registers, stack: *mut u8) {
    let Some(&Callback { vm, function, signature, errno_offset, .. }) = slot.callback.as_deref() else { return };
    // SAFETY: a slot lasts no longer than its state, and the script vouches that this thread is the one using it.
    let (vm, signature) = unsafe { (&mut *vm, &*signature) };
    let (landing, errno) =
        (vm.foreign.ffi.landing, Place::at(boundary::thread_pointer().wrapping_add_signed(errno_offset as i64)));
    vm.foreign.ffi.errno = errno.integer(4, true) as i32;
    let is_expected = (vm.current.base - 1).payload == Value::builtin(&crate::meta::CALL).payload;
    let outcome = if is_expected {
        run(vm, function, signature, registers, Place(stack))
    } else {
        run_unexpected(vm, function, signature, registers, Place(stack));
        Ok(())
    };
    (vm.foreign.ffi.landing, vm.foreign.ffi.was_called_back) = (landing, true);
    errno.set_integer(4, vm.foreign.ffi.errno.into());
    if let Err(throw) = outcome {
        // SAFETY: the frame on top was that of a call from the FFI, whose landing this is.
        unsafe { boundary::jump(vm, throw) }
    }
}

/// Runs a callback that a C module or the host has called. There is nowhere for an error to go: it becomes a warning,
/// as in a finalizer, and the result is zero.
#[cold]
fn run_unexpected(vm: &mut Vm, function: Value, signature: &Signature, registers: &mut Registers, stack: Place) {
    let (level, hidden) = (vm.current.position(vm.current.top), *registers.at(Register::Integer(0)));
    let Err(throw) = vm.protect(level, None, |vm| run(vm, function, signature, registers, stack)) else { return };
    let message =
        vm.take_error(throw).as_string().map_or(&b"error object is not a string"[..], |message| message.bytes());
    let warning = [b"error in callback (", message, b")"].concat();
    vm.protect(level, None, |vm| vm.warn(&warning, false)).ok();
    match signature.plan.get().map(|plan| plan.result) {
        Some(Passing::Memory) => *registers.at(Register::Integer(0)) = hidden,
        passing => passing.into_iter().for_each(|passing| registers.scatter(passing, [0; 2])),
    }
}

#[inline(always)]
fn run(vm: &mut Vm, function: Value, signature: &Signature, registers: &mut Registers, stack: Place) -> Result<()> {
    let Some(lanes) = signature.lanes.get().filter(|_| !function.is_nil()) else {
        return Err(Call::new(vm).error("bad callback"));
    };
    vm.ensure_stack(1 + lanes.arguments.len())?;
    let mut thread = vm.current;
    let callee = thread.top;
    thread.push(function);
    for (index, lane) in lanes.arguments.iter().enumerate() {
        let word = *registers.word(lane.word);
        let argument = if let Form::Payload(tag) = lane.form {
            Value { payload: lane.extend(word), tag }
        } else if lane.form == Form::Single {
            Value::float(f32::from_bits(word as u32).into())
        } else if let Form::Pointer(id) = lane.form
            && let Ok(pointer) = vm.new_cdata_box(id.0, word)
        {
            pointer.into()
        } else {
            receive(vm, signature, index, registers, stack)?
        };
        thread.push(argument);
    }
    let count = vm.call_for_all(callee)?;
    let (results, lane) = (thread.top - count, &lanes.result);
    let value = if count == 0 { Value::NIL } else { results.get() };
    thread.top = results;
    match lane.form {
        Form::Payload(tag) if tag == value.tag => *registers.word(lane.word) = lane.extend(value.payload),
        Form::Void => {}
        _ => return give(Call::new(vm), signature, Val::new(value), registers),
    }
    Ok(())
}

fn plan(signature: &Signature) -> &Plan {
    signature.plan.get().expect("a callback is made with its plan")
}

/// Any argument. A struct is copied, as C's own is gone when the callback returns.
#[inline(never)]
fn receive(vm: &mut Vm, signature: &Signature, index: usize, registers: &mut Registers, stack: Place) -> Result<Value> {
    let (id, passing) = (signature.parameters[index], plan(signature).arguments[index]);
    let mut words = registers.gather(passing);
    let place = if let Passing::Stack(offset) = passing { stack.offset(offset) } else { Place::of(&mut words) };
    vm.retrying(|vm| {
        let context = Context::new(Call::new(vm));
        let is_record = context.ffi.types[id].kind == Kind::Record;
        if is_record { context.copy_of(id, place) } else { context.load(id, place) }.map(Val::raw)
    })
}

/// Any result.
#[inline(never)]
fn give(call: &Call, signature: &Signature, value: Val, registers: &mut Registers) -> Result<()> {
    let (context, id, passing, mut words) = (Context::new(call), signature.result, plan(signature).result, [0; 2]);
    let stored = match (passing, context.to_word(id, value, Rules::Implicit)) {
        (_, Some(word)) => word.map(|word| registers.scatter(passing, [word, 0])),
        (Passing::Memory, _) => {
            context.store(id, Place::at(*registers.at(Register::Integer(0))), value, Rules::Implicit)
        }
        _ => {
            context.store(id, Place::of(&mut words), value, Rules::Implicit).map(|()| registers.scatter(passing, words))
        }
    };
    stored.map_err(|problem| problem.raise(|message| call.error(format!("bad result of callback ({message})"))))
}

//! Running a callback. It runs on the thread that called C, above that call's frame, and cannot yield.

use super::callback::Callback;
use super::exceptions;
use crate::context::Context;
use crate::data::{Place, Rules};
use crate::types::{Kind, Signature, TypeId, Types};
use gibbous_abi::{Passing, Plan, RESULT_ADDRESS, Register, Registers, Word, Words};
use gibbous_vm::api::{Call, Val};
use gibbous_vm::call::Checkpoint;
use gibbous_vm::heap::Gc;
use gibbous_vm::slot::SlotPtr;
use gibbous_vm::value::{Tag, Value};
use gibbous_vm::{Result, Vm};

#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    /// An integer or a double, whose bits are the payload of a value with this tag.
    Payload(Tag),
    Single,
    Bool,
    /// A pointer or an integer, which is C data of this type.
    Boxed(TypeId),
    Void,
    /// It takes the general conversion.
    Other,
}

/// How an argument or a result converts, worked out beforehand so that the common ones need no look at their types.
#[derive(Clone, Copy)]
pub struct Lane {
    pub form: Form,
    /// Its place in [`Registers`].
    pub word: u8,
    pub is_vector: bool,
    /// How many high bits of the register are not part of an integer, and which bits it has once its sign is extended.
    spare: u8,
    mask: u64,
}

pub struct Lanes {
    pub arguments: Box<[Lane]>,
    pub result: Lane,
}

impl Lane {
    fn new(types: &Types, id: TypeId, passing: Passing) -> Lane {
        let other = Lane { form: Form::Other, word: 0, is_vector: false, spare: 0, mask: u64::MAX };
        let register = if let Passing::Registers(pieces) = passing { pieces.only_register() } else { None };
        let Some(register) = register else {
            return Lane { form: if types[id].kind == Kind::Void { Form::Void } else { Form::Other }, ..other };
        };
        let is_vector = !matches!(register, Register::Integer(_));
        let lane = Lane { word: Registers::index(register), is_vector, ..other };
        match (types[id].kind, types[id].size) {
            _ if types.is_boxed_integer(id) => Lane { form: Form::Boxed(types[id].plain), ..lane },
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
            (Kind::Bool, _) => Lane { form: Form::Bool, ..lane },
            (Kind::Pointer(_), Some(8)) => Lane { form: Form::Boxed(types[id].plain), ..lane },
            _ => lane,
        }
    }

    /// None if it takes the general conversion, or a collection.
    #[inline(always)]
    pub fn receive(&self, vm: &mut Vm, word: u64) -> Option<Value> {
        if let Form::Payload(tag) = self.form {
            return Some(Value { payload: self.extend(word), tag });
        }
        match self.form {
            Form::Single => Some(Value::float(f32::from_bits(word as u32).into())),
            Form::Bool => Some(Value::boolean(word as u8 != 0)),
            Form::Boxed(id) => vm.new_cdata_box(id.0, word).ok().map(Value::from),
            _ => None,
        }
    }

    #[inline(always)]
    pub fn extend(&self, word: u64) -> u64 {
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

/// What must be put back when a callback returns to C.
pub struct Visit {
    landing: usize,
    errno: Place,
    checkpoint: Checkpoint,
}

impl Visit {
    #[inline(always)]
    pub fn begin(vm: &mut Vm, callback: Gc<Callback>) -> Visit {
        let errno = Place::at(gibbous_abi::thread_pointer().wrapping_add_signed(callback.errno_offset) as u64);
        vm.foreign.ffi.errno = errno.integer(4, true) as i32;
        Visit { landing: vm.foreign.ffi.landing, errno, checkpoint: vm.checkpoint() }
    }

    /// An error leaves by the landing, so there may be one only if the call [`is_expected`].
    #[inline(always)]
    pub unsafe fn end<T>(self, vm: &mut Vm, outcome: Result<T>) -> T {
        (vm.foreign.ffi.landing, vm.foreign.ffi.was_called_back) = (self.landing, true);
        self.errno.set_integer(4, vm.foreign.ffi.errno.into());
        // SAFETY: the frame on top was that of a call from the FFI, whose landing this is.
        outcome.unwrap_or_else(|throw| unsafe { exceptions::fail(vm, self.checkpoint, throw) })
    }
}

/// Whether it was the FFI that called the C code which is running.
#[inline(always)]
pub fn is_expected(vm: &Vm) -> bool {
    is_call_of_c(vm.current.base - 1)
}

/// Whether a frame, given by its function's slot, is one in which the FFI calls C.
#[inline(always)]
pub fn is_call_of_c(function: SlotPtr) -> bool {
    function.payload == Value::builtin(&crate::meta::CALL).payload
}

/// Runs any callback. `stack` is where the arguments in memory start.
pub unsafe extern "C-unwind" fn enter(callback: Gc<Callback>, registers: &mut Registers, stack: *mut u8) {
    // SAFETY: C code is calling the callback.
    let (vm, signature) = unsafe { callback.parts() };
    let visit = Visit::begin(vm, callback);
    let outcome = if is_expected(vm) {
        run(vm, callback, signature, registers, Place(stack))
    } else {
        run_unexpected(vm, callback, signature, registers, Place(stack));
        Ok(())
    };
    // SAFETY: only an expected call fails.
    unsafe { visit.end(vm, outcome) }
}

/// Runs a callback that a C module or the host has called. There is nowhere for an error to go: it becomes a warning,
/// as in a finalizer, and the result is zero.
#[cold]
fn run_unexpected(vm: &mut Vm, callback: Gc<Callback>, signature: &Signature, registers: &mut Registers, stack: Place) {
    let (level, hidden) = (vm.current.position(vm.current.top), *registers.at(RESULT_ADDRESS));
    let Err(throw) = vm.protect(level, None, |vm| run(vm, callback, signature, registers, stack)) else { return };
    let message =
        vm.take_error(throw).as_string().map_or(&b"error object is not a string"[..], |message| message.bytes());
    let warning = gibbous_vm::api::Call::new(vm).hold([b"error in callback (", message, b")"].concat());
    vm.protect(level, None, |vm| vm.warn(&warning, false)).ok();
    vm.foreign.exception = None;
    match signature.plan.get().map(|plan| plan.result) {
        Some(Passing::Memory) => *registers.at(RESULT_ADDRESS) = hidden,
        passing => passing.into_iter().for_each(|passing| registers.scatter(passing, Words::default())),
    }
}

#[inline(always)]
fn run(
    vm: &mut Vm,
    callback: Gc<Callback>,
    signature: &Signature,
    registers: &mut Registers,
    stack: Place,
) -> Result<()> {
    let Some(lanes) = signature.lanes.get().filter(|_| !callback.function.is_nil()) else {
        return Err(Call::new(vm).error("bad callback"));
    };
    vm.ensure_stack(1 + lanes.arguments.len())?;
    let mut thread = vm.current;
    let callee = thread.top;
    thread.push(callback.function);
    for (index, lane) in lanes.arguments.iter().enumerate() {
        let scalar = lane.receive(vm, *registers.word(lane.word));
        thread.push(scalar.map_or_else(|| receive(vm, signature, index, registers, stack), Ok)?);
    }
    let (value, lane) = (call(vm, callee)?, &lanes.result);
    match lane.form {
        Form::Payload(tag) if tag == value.tag => *registers.word(lane.word) = lane.extend(value.payload),
        Form::Void => {}
        _ => return give(vm, callback.function, signature, value, registers),
    }
    Ok(())
}

/// Calls the value in `callee` with those above it, and takes its first result off the stack.
#[inline(always)]
pub fn call(vm: &mut Vm, callee: SlotPtr) -> Result<Value> {
    let count = vm.call_for_all(callee)?;
    let results = vm.current.top - count;
    vm.current.top = results;
    Ok(if count == 0 { Value::NIL } else { results.get() })
}

fn plan(signature: &Signature) -> &Plan {
    signature.plan.get().expect("a callback is made with its plan")
}

/// Any argument. A struct is copied, as C's own is gone when the callback returns.
#[inline(never)]
fn receive(vm: &mut Vm, signature: &Signature, index: usize, registers: &mut Registers, stack: Place) -> Result<Value> {
    let (id, passing) = (signature.parameters[index], plan(signature).arguments[index]);
    let mut words = registers.gather(passing);
    let place = match passing {
        Passing::Stack(offset) => stack.offset(offset),
        Passing::Copy(Word::Register(register)) => Place::at(*registers.at(register)),
        Passing::Copy(Word::Stack(offset)) => Place::at(stack.offset(offset).word()),
        _ => Place::of(&mut words),
    };
    vm.retrying(|vm| {
        let context = Context::new(Call::new(vm));
        let is_record = context.ffi.types[id].kind == Kind::Record;
        if is_record { context.copy_of(id, place) } else { context.load(id, place) }.map(Val::raw)
    })
}

/// Any result of `function`.
#[inline(never)]
pub fn give(
    vm: &mut Vm,
    function: Value,
    signature: &Signature,
    value: Value,
    registers: &mut Registers,
) -> Result<()> {
    let (call, value) = (&*Call::new(vm), Val::new(value));
    let (context, id, passing, mut words) =
        (Context::new(call), signature.result, plan(signature).result, Words::default());
    let stored = match (passing, context.to_word(id, value, Rules::Implicit)) {
        (_, Some(word)) => word.map(|word| {
            words[0] = word;
            registers.scatter(passing, words)
        }),
        (Passing::Memory, _) => context.store(id, Place::at(*registers.at(RESULT_ADDRESS)), value, Rules::Implicit),
        _ => {
            context.store(id, Place::of(&mut words), value, Rules::Implicit).map(|()| registers.scatter(passing, words))
        }
    };
    let complain = |message: String| match Val::new(function).prototype() {
        _ if context.facts().has_detailed_errors => call.error(format!("bad result of callback ({message})")),
        Some(prototype) => {
            let rest = format!(":{}: {message}", prototype.last_line_defined);
            call.error_at(0, [&prototype.short_name(), rest.as_bytes()].concat())
        }
        None => call.error_at(0, message),
    };
    stored.map_err(|problem| problem.raise(complain))
}

//! The short way into the commonest callbacks: those of up to four numbers or pointers. Each mix of integer and vector
//! arguments has its own copy, which takes them from their registers straight to the Lua stack.

use super::callback::Callback;
use super::reentry::{self, Form, Lanes, Visit};
use crate::types::Signature;
use gibbous_abi::{Register, Registers, ScalarResult};
use gibbous_vm::heap::Gc;
use gibbous_vm::value::Value;
use gibbous_vm::{Result, Vm};

const MOST_ARGUMENTS: usize = 4;

pub type ScalarEntry = gibbous_abi::ScalarEntry<Gc<Callback>>;

/// None for a signature that takes the general way.
pub fn of(lanes: &Lanes) -> Option<ScalarEntry> {
    macro_rules! entries {
        ($($shape:literal)*) => { [$(enter::<$shape> as ScalarEntry),*] };
    }
    static ENTRIES: [ScalarEntry; (2 << MOST_ARGUMENTS) - 1] =
        entries!(1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31);
    let mut all = lanes.arguments.iter().chain([&lanes.result]);
    let suits = lanes.arguments.len() <= MOST_ARGUMENTS && all.all(|lane| lane.form != Form::Other);
    suits.then(|| ENTRIES[lanes.arguments.iter().rfold(1, |shape, lane| shape << 1 | usize::from(lane.is_vector)) - 1])
}

/// `SHAPE` has a bit for each argument, which is set if it comes in a vector register, and a set bit above those.
#[allow(clippy::too_many_arguments)]
unsafe extern "C-unwind" fn enter<const SHAPE: u32>(
    a: u64,
    b: u64,
    c: u64,
    d: u64,
    _: u64,
    callback: Gc<Callback>,
    w: f64,
    x: f64,
    y: f64,
    z: f64,
) -> ScalarResult {
    let (mut integers, mut vectors) = ([a, b, c, d].into_iter(), [w, x, y, z].map(f64::to_bits).into_iter());
    let words: [u64; MOST_ARGUMENTS] = std::array::from_fn(|index| {
        if SHAPE >> index & 1 == 0 { integers.next() } else { vectors.next() }.unwrap_or(0)
    });
    let (count, function) = (SHAPE.ilog2() as usize, callback.function);
    // SAFETY: C code is calling the callback.
    let (vm, signature) = unsafe { callback.parts() };
    let (mut thread, lanes) = (vm.current, signature.lanes.get().expect("a callback is made with its lanes"));
    let callee = thread.top;
    let mut is_ready = reentry::is_expected(vm) && !function.is_nil() && callee + 1 + count <= thread.stack_end;
    for (index, lane) in lanes.arguments[..count].iter().enumerate() {
        let argument = if is_ready { lane.receive(vm, words[index]) } else { None };
        is_ready = argument.map(|argument| (callee + 1 + index).set(argument)).is_some();
    }
    if !is_ready {
        // SAFETY: as above.
        return unsafe { take_general_way(callback, lanes, words[0], words[1], words[2], words[3]) };
    }
    callee.set(function);
    thread.top = callee + 1 + count;
    let visit = Visit::begin(vm, callback);
    let outcome = reentry::call(vm, callee).and_then(|value| match lanes.result.form {
        Form::Payload(tag) if tag == value.tag => Ok(lanes.result.extend(value.payload)),
        Form::Void => Ok(0),
        _ => convert(vm, callback.function, signature, value),
    });
    // SAFETY: the call was expected.
    let word = unsafe { visit.end(vm, outcome) };
    ScalarResult::new(word)
}

#[inline(never)]
fn convert(vm: &mut Vm, function: Value, signature: &Signature, value: Value) -> Result<u64> {
    let mut registers = Registers::default();
    reentry::give(vm, function, signature, value, &mut registers)?;
    // The one that does not hold the result is still zero.
    Ok(*registers.at(Register::Integer(0)) | *registers.at(Register::Vector(0)))
}

#[cold]
unsafe fn take_general_way(callback: Gc<Callback>, lanes: &Lanes, a: u64, b: u64, c: u64, d: u64) -> ScalarResult {
    let mut registers = Registers::default();
    lanes.arguments.iter().zip([a, b, c, d]).for_each(|(lane, word)| *registers.word(lane.word) = word);
    // SAFETY: C code is calling the callback, with no argument on the stack.
    unsafe { reentry::enter(callback, &mut registers, std::ptr::null_mut()) };
    ScalarResult::new(*registers.word(lanes.result.word))
}

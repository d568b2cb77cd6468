//! Lua's operators, metamethods included.

use crate::boundary::State;
use gibbous_bytecode::number::ArithOp;
use gibbous_vm::semantics::{Comparison, Outcome};
use gibbous_vm::slot::SlotPtr;
use gibbous_vm::value::Value;
use gibbous_vm::{Result, Vm};
use std::ffi::c_int;

#[inline(always)]
fn evaluate(state: State, operation: impl FnMut(&mut Vm) -> Result<Outcome>) -> Value {
    let result = state.run_script(|vm| match vm.retrying(operation)? {
        Outcome::Value(value) => Ok(value),
        outcome => vm.complete(outcome),
    });
    result.unwrap_or(Value::NIL)
}

#[unsafe(no_mangle)]
extern "C-unwind" fn lua_arith(state: State, operator: c_int) {
    let operator = ArithOp::ALL[operator as usize];
    let count = if matches!(operator, ArithOp::Unm | ArithOp::BNot) { 1 } else { 2 };
    let result = evaluate(state, |vm| vm.arithmetic(operator, state.get(-count), state.get(-1)));
    state.replace_last(count as usize, result);
}

#[unsafe(no_mangle)]
extern "C-unwind" fn lua_rawequal(state: State, left: c_int, right: c_int) -> c_int {
    state.find(left).zip(state.find(right)).is_some_and(|(left, right)| left.raw_equals(right)).into()
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn lua_compare(state: State, left: c_int, right: c_int, operator: c_int) -> c_int {
    let Some((left, right)) = state.find(left).zip(state.find(right)) else { return 0 };
    let result = evaluate(state, |vm| match operator {
        0 => Ok(vm.equals(left, right)),
        1 => vm.compare(Comparison::Less, left, right),
        _ => vm.compare(Comparison::LessOrEqual, left, right),
    });
    result.is_true().into()
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn lua_len(state: State, index: c_int) {
    state.push(evaluate(state, |vm| vm.length(state.get(index))));
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn lua_concat(state: State, count: c_int) {
    if count == 0 {
        state.push(state.vm().names.empty.into());
    }
    let mut remaining = count as usize;
    while remaining > 1 {
        let last = |count: usize| (state.thread().top - count).until(state.thread().top).map(SlotPtr::get);
        let texts = last(remaining).rev().take_while(|value| value.is_text()).count();
        let result = evaluate(state, |vm| match texts {
            0 | 1 => vm.concatenate(state.get(-2), state.get(-1), 0),
            _ => vm.join(last(texts)).map(|string| Outcome::Value(string.into())),
        });
        if result.is_nil() && state.vm().is_stopping() {
            state.replace_last(remaining, result);
            return;
        }
        state.replace_last(texts.max(2), result);
        remaining -= texts.max(2) - 1;
    }
    state.run(crate::boundary::safepoint);
}

//! Calling a C function from a builtin's frame: the general case of what optimized code does inline.

use super::boundary;
use crate::Ffi;
use crate::context::Context;
use crate::data::{Converted, Place, Rules};
use crate::types::{Kind, Signature, TypeId, Types};
use gibbous_abi::{Passing, Plan, RESULT_ADDRESS, Registers, Word, Words};
use gibbous_vm::api::{Call, Val};
use gibbous_vm::value::Tag;
use gibbous_vm::{Result, Vm};

/// The type as which a value passes for `...`, given its tag and, for C data, its type id.
pub fn variadic_type(types: &mut Types, tag: Tag, data: Option<TypeId>) -> TypeId {
    let Some(id) = data.filter(|id| id.denoted().is_none()).map(|id| types.referent(id)) else {
        return match tag {
            Tag::Integer if !types.facts.boxes_wide_integers => TypeId::INT64,
            Tag::Integer | Tag::Float => TypeId::DOUBLE,
            Tag::False | Tag::True => TypeId::INT32,
            _ => TypeId::CONST_VOID_POINTER,
        };
    };
    match types[id].kind {
        Kind::Array(element, _) => types.pointer_to(element),
        Kind::Record | Kind::Function => types.pointer_to(id),
        _ if types[id].plain == TypeId::FLOAT => TypeId::DOUBLE,
        _ => types[id].plain,
    }
}

/// Counts a call of the function at an address, for `--stats`. Callers do so if `vm.foreign.ffi.counts_calls`.
pub fn count_call(vm: &mut Vm, address: usize) {
    let ffi = Ffi::of(vm);
    let name = || ffi.map(|ffi| ffi.symbol_name(address)).unwrap_or_default();
    vm.counters.native_calls.entry(address).or_insert_with(|| (name(), 0)).1 += 1;
}

/// Makes new C data of an argument. The frame keeps it alive until the call is over.
fn copy(context: Context, id: TypeId, value: Val) -> Converted<Place> {
    let (copy, place) = context.allocate(id, context.ffi.types[id].size.unwrap_or(0))?;
    context.call.push(copy)?;
    context.store(id, place, value, Rules::Implicit).map(|()| place)
}

fn pass(
    context: Context,
    id: TypeId,
    passing: Passing,
    value: Val,
    registers: &mut Registers,
    stack: &mut [u64],
) -> Converted {
    if let Passing::Copy(word) = passing {
        let address = copy(context, id, value)?.address();
        match word {
            Word::Register(register) => *registers.at(register) = address,
            Word::Stack(offset) => stack[offset / 8] = address,
        }
        return Ok(());
    }
    let mut words = Words::default();
    let place =
        if let Passing::Stack(offset) = passing { Place::of(stack).offset(offset) } else { Place::of(&mut words) };
    match context.to_word(id, value, Rules::Argument) {
        Some(word) => place.set_integer(8, word? as i64),
        None => context.store(id, place, value, Rules::Implicit)?,
    }
    if let Passing::Registers(_) = passing {
        registers.scatter(passing, words);
    }
    Ok(())
}

/// Calls the function at `address` with the arguments from the second on.
pub(crate) fn call_function(call: &mut Call, address: usize, signature: &Signature) -> Result<usize> {
    let (mut context, count, declared) = (Context::new(call), call.top() - 1, signature.parameters.len());
    let (ffi, is_detailed) = (context.ffi, context.facts().has_detailed_errors);
    let fail = |call: &Call, problem: &str| call.error(format!("{problem} in call to '{}'", ffi.symbol_name(address)));
    if address == 0 {
        return Err(
            call.error(format!("attempt to call a NULL function pointer of type '{}'", context.describe(call.arg(1))))
        );
    }
    if count < declared || count > declared && !signature.is_variadic {
        let problem = "wrong number of arguments";
        return Err(if is_detailed { fail(call, problem) } else { call.error(format!("{problem} for function call")) });
    }
    let (all, own_plan);
    let (parameters, plan) = if count == declared {
        (&signature.parameters[..], signature.plan(&ffi.types))
    } else {
        let extra = (declared + 2..=call.top()).map(|position| call.arg(position).raw());
        let id = |value: gibbous_vm::value::Value| value.as_cdata().map(|cdata| TypeId(cdata.type_id));
        let extra = extra.map(|value| variadic_type(&mut context.ffi.types, value.tag, id(value)));
        all = call.hold(signature.parameters.iter().copied().chain(extra).collect::<Vec<_>>());
        own_plan = call.hold(Box::new(Plan::new(&ffi.types, signature.result, &all)));
        (&all[..], own_plan.as_ref().map_err(|refusal| *refusal))
    };
    let plan = plan.map_err(|refusal| fail(call, refusal))?;

    let (mut registers, mut stack) = (Registers::default(), call.hold(vec![0; plan.stack_bytes / 8]));
    let result = &ffi.types[signature.result];
    let (kind, size) = (result.kind, result.size.unwrap_or(0));
    let object = call.retrying(|call| {
        let context = Context::new(call);
        for (index, (&id, &passing)) in parameters.iter().zip(&plan.arguments).enumerate() {
            pass(context, id, passing, call.arg(index + 2), &mut registers, &mut stack).map_err(|problem| {
                problem.raise(|message| {
                    if !is_detailed {
                        return call.argument_error(index + 1, message);
                    }
                    call.error(format!("bad argument #{} to '{}' ({message})", index + 1, ffi.symbol_name(address)))
                })
            })?;
        }
        if !matches!(kind, Kind::Record | Kind::Complex(_) | Kind::Vector(_)) {
            return Ok(None);
        }
        let (value, place) = context.allocate(signature.result, size)?;
        call.push(value).map(|()| Some(place))
    })?;
    if let (Some(place), Passing::Memory) = (object, plan.result) {
        *registers.at(RESULT_ADDRESS) = place.address();
    }
    if call.vm().foreign.ffi.counts_calls {
        count_call(call.vm(), address);
    }
    call.vm().foreign.ffi.was_called_back = false;
    boundary::call(call.vm(), address, plan, &mut registers, &stack)?;
    if call.vm().foreign.ffi.was_called_back {
        call.vm().record_callback();
    }

    let mut words = registers.gather(plan.result);
    match object {
        None => return give_result(call, signature.result, words),
        Some(_) if plan.result == Passing::Memory => {}
        Some(place) => place.copy_from(Place::of(&mut words), size),
    }
    Ok(1)
}

/// Gives the result whose bytes a function has left in registers.
pub fn give_result(call: &mut Call, id: TypeId, mut words: Words) -> Result<usize> {
    call.retrying(|call| {
        let (context, place) = (Context::new(call), Place::of(&mut words));
        match context.ffi.types[id].kind {
            Kind::Void => Ok(0),
            Kind::Record => call.give(context.copy_of(id, place)?),
            _ => call.give(context.load(id, place)?),
        }
    })
}

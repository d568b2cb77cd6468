//! The functions of `luajit.h`.

use crate::boundary::{State, run_in_frame, set_caller};
use gibbous_vm::api::{Call, Val};
use gibbous_vm::call::builtin::CFunction;
use gibbous_vm::value::Tag;
use gibbous_vm::{Result, Vm};
use std::cell::Cell;
use std::ffi::c_int;

/// What a request is about, in its low byte.
const ENGINE: c_int = 0;
const FUNCTION: c_int = 2;
const FUNCTION_AND_NESTED: c_int = 3;
const NESTED_FUNCTIONS: c_int = 4;
const TRACE: c_int = 5;
const WRAPPER: c_int = 0x10;

const ON: c_int = 0x100;
const FLUSH: c_int = 0x200;

/// The address of the function through which every C function is called.
#[derive(Default)]
struct Wrapper(Cell<usize>);

fn call_wrapped(vm: &mut Vm, function: CFunction) -> Result<usize> {
    let wrapper = Call::new(vm).extension::<Wrapper>().0.get();
    run_in_frame(vm, wrapper, function as usize, 0)
}

/// Requests about compiling are checked and remembered as those of the `jit` library are.
#[unsafe(no_mangle)]
extern "C-unwind" fn luaJIT_setmode(state: State, index: c_int, mode: c_int) -> c_int {
    let call = state.call();
    let subject = if index == 0 { None } else { Some(state.get(index)) };
    let succeeded = match mode & 0xff {
        ENGINE => {
            if mode & FLUSH == 0 {
                gibbous_stdlib::set_jit_status(call, mode & ON != 0);
            }
            true
        }
        FUNCTION | FUNCTION_AND_NESTED | NESTED_FUNCTIONS => {
            let caller = || call.frame(state.view(), 1).map(|frame| frame.function());
            subject.map(Val::new).or_else(caller).and_then(Val::prototype).is_some()
        }
        TRACE => mode & FLUSH != 0,
        WRAPPER if mode & ON == 0 => {
            set_caller(state.vm(), None);
            true
        }
        WRAPPER => match subject {
            Some(wrapper) if wrapper.tag == Tag::LightUserdata => {
                call.extension::<Wrapper>().0.set(wrapper.payload as usize);
                set_caller(state.vm(), Some(call_wrapped));
                true
            }
            _ => false,
        },
        _ => false,
    };
    succeeded.into()
}

/// A host may call the symbol that `LUAJIT_VERSION_SYM` names, so that it links only with that release. This is the
/// release whose behaviour the dialect has.
#[unsafe(no_mangle)]
extern "C" fn luaJIT_version_2_1_1776221388() {}

/// The name that every build had from 2017 until releases were numbered by time.
#[unsafe(no_mangle)]
extern "C" fn luaJIT_version_2_1_0_beta3() {}

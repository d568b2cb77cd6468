//! Typed functions: those that take and give only numbers and booleans, and do not use the state. Optimized code calls
//! them directly, with unboxed arguments.
//!
//! A direct call cannot raise an error. One that fails puts its failure aside and declines; the interpreter then makes
//! the call again through the builtin, which raises that failure instead of running the closure a second time.

use super::failure::catching;
use super::function::{Body, running_closure};
use super::userdata::{UserData, object};
use crate::entry::{Inside, RawValue, Thrown, from_within};
use crate::{Function, Lua, Result};
use gibbous_vm::api::{Call, Val};
use gibbous_vm::call::direct::{DECLINED, Direct, MOST_DIRECT_PARAMETERS, Unboxed};
use gibbous_vm::heap::Gc;
use gibbous_vm::object::NativeClosure;
use gibbous_vm::value::Tag;
use gibbous_vm::{Builtin, Intrinsic, Vm};
use std::cell::RefCell;
use std::marker::PhantomData;

mod sealed {
    use super::{RawValue, Unboxed};

    pub trait Word {
        const KIND: Unboxed;
        fn from_word(word: u64) -> Self;
        fn into_value(self) -> RawValue;
    }

    pub trait Words {
        const KINDS: &[Unboxed];
        fn from_words(words: &[u64]) -> Self;
    }

    pub trait OptionalWord {
        const KIND: Option<Unboxed>;
        fn into_value(self) -> RawValue;
    }
}

use sealed::{OptionalWord, Word, Words};

/// `i64`, `f64` or `bool`.
pub trait Scalar: Word {}
/// A [`Scalar`], or a tuple of up to four. Optimized code calls a method directly if it has no more than three.
pub trait ScalarArguments: Words {}
/// A [`Scalar`], or `()`.
pub trait ScalarResult: OptionalWord {}

macro_rules! scalars {
    ($($type:ty: $kind:ident, $from:expr, $into:path;)*) => {$(
        impl Scalar for $type {}
        impl ScalarArguments for $type {}
        impl ScalarResult for $type {}

        impl Word for $type {
            const KIND: Unboxed = Unboxed::$kind;

            #[inline(always)]
            fn from_word(word: u64) -> Self {
                $from(word)
            }

            #[inline(always)]
            fn into_value(self) -> RawValue {
                $into(self)
            }
        }

        impl Words for $type {
            const KINDS: &[Unboxed] = &[Unboxed::$kind];

            #[inline(always)]
            fn from_words(words: &[u64]) -> Self {
                Self::from_word(words[0])
            }
        }

        impl OptionalWord for $type {
            const KIND: Option<Unboxed> = Some(Unboxed::$kind);

            #[inline(always)]
            fn into_value(self) -> RawValue {
                Word::into_value(self)
            }
        }
    )*};
}

scalars! {
    i64: Integer, u64::cast_signed, RawValue::integer;
    f64: Float, f64::from_bits, RawValue::float;
    bool: Boolean, |tag| tag as u8 > Tag::False as u8, RawValue::boolean;
}

impl ScalarResult for () {}

impl OptionalWord for () {
    const KIND: Option<Unboxed> = None;

    #[inline(always)]
    fn into_value(self) -> RawValue {
        RawValue::NIL
    }
}

macro_rules! tuples {
    ($(($($name:ident $index:tt)*))*) => {$(
        impl<$($name: Scalar),*> ScalarArguments for ($($name,)*) {}

        impl<$($name: Scalar),*> Words for ($($name,)*) {
            const KINDS: &[Unboxed] = &[$($name::KIND),*];

            #[allow(unused_variables, clippy::unused_unit)]
            #[inline(always)]
            fn from_words(words: &[u64]) -> Self {
                ($($name::from_word(words[$index]),)*)
            }
        }
    )*};
}

tuples!(() (A 0) (A 0 B 1) (A 0 B 1 C 2) (A 0 B 1 C 2 D 3));

/// What comes before a typed function's arguments: nothing, or a host object.
pub(super) trait Receiver: 'static {
    const KIND: Option<Unboxed>;
    fn name() -> &'static str;
    /// # Safety
    /// If there is a `KIND`, the word must be the address of a userdata that stays alive for `'a`.
    unsafe fn from_word<'a>(word: u64) -> Option<&'a Self>;
}

impl Receiver for () {
    const KIND: Option<Unboxed> = None;

    fn name() -> &'static str {
        "nothing"
    }

    #[inline(always)]
    unsafe fn from_word<'a>(_: u64) -> Option<&'a ()> {
        Some(&())
    }
}

impl<T: UserData> Receiver for RefCell<T> {
    const KIND: Option<Unboxed> = Some(Unboxed::Userdata);

    fn name() -> &'static str {
        T::name()
    }

    #[inline(always)]
    unsafe fn from_word<'a>(word: u64) -> Option<&'a Self> {
        // SAFETY: the caller's promise.
        unsafe { object(RawValue { tag: Tag::Userdata, payload: word }.userdata()) }
    }
}

/// The two ways into closures that hold an `F`.
struct Typed<F, S, A, R>(PhantomData<(F, S, A, R)>);

impl<F: Fn(&S, A) -> Result<R>, S: Receiver, A: ScalarArguments, R: ScalarResult> Typed<F, S, A, R> {
    const FIRST: usize = S::KIND.is_some() as usize;
    const DIRECT: &'static Direct =
        &Direct { entry: Self::enter, receiver: S::KIND, parameters: A::KINDS, result: R::KIND };
    const BUILTIN: &'static Builtin = &Builtin {
        name: "host function",
        function: Self::invoke,
        intrinsic: Some(Intrinsic::Host(Self::DIRECT)),
        restartable: false,
    };

    unsafe extern "C" fn enter(vm: *mut Vm, closure: Gc<NativeClosure>, a: u64, b: u64, c: u64, d: u64) -> u64 {
        // SAFETY: optimized code has checked the closure's builtin and the receiver's tag. Nothing collects meanwhile.
        let (vm, body, receiver) = unsafe { (&mut *vm, Body::<F>::of(closure), S::from_word(a)) };
        let Some(receiver) = receiver else { return DECLINED };
        match catching(|| Ok((body.function)(receiver, A::from_words(&[a, b, c, d][Self::FIRST..]))?)) {
            Ok(result) => {
                let value = result.into_value();
                vm.optimized.helper_payload = value.payload;
                value.tag as u64
            }
            Err(failure) => {
                let defer =
                    |inside: Inside| std::mem::forget(inside.core.deferred.replace(Some((closure.address(), failure))));
                // SAFETY: the closure is running, in the state that made it.
                unsafe { from_within(body.shared, vm, defer) };
                DECLINED
            }
        }
    }

    fn invoke(call: &mut Call) -> Thrown<usize> {
        let closure = running_closure(call);
        // SAFETY: this builtin is only ever paired with an `F`, and the frame keeps the closure alive.
        let body = unsafe { Body::<F>::of(closure) };
        let run = |inside: Inside| {
            match inside.core.deferred.take() {
                Some((failed, failure)) if failed == closure.address() => return Err(inside.raise(call, failure)),
                other => inside.core.deferred.set(other),
            }
            let first = Some(call.arg(1).raw()).filter(|first| S::KIND.is_none() || first.tag == Tag::Userdata);
            // SAFETY: the tag has just been checked, and the frame keeps the argument alive.
            let receiver = first.and_then(|first| unsafe { S::from_word(first.payload) });
            let receiver = receiver.ok_or_else(|| call.type_error(1, S::name()))?;
            let mut words = [0; MOST_DIRECT_PARAMETERS];
            for ((word, kind), position) in words.iter_mut().zip(A::KINDS).zip(Self::FIRST + 1..) {
                *word = match kind {
                    Unboxed::Integer => call.check_wide_integer(position)? as u64,
                    Unboxed::Float => call.check_float(position)?.to_bits(),
                    Unboxed::Boolean | Unboxed::Userdata => call.arg(position).raw().tag as u64,
                };
            }
            match catching(|| (body.function)(receiver, A::from_words(&words)).map_err(Box::from)) {
                Ok(_) if R::KIND.is_none() => Ok(0),
                Ok(result) => call.give(Val::new(call.vm().visible(result.into_value()))),
                Err(failure) => Err(inside.raise(call, failure)),
            }
        };
        // SAFETY: the closure is running, in the state that made it.
        unsafe { from_within(body.shared, call.vm(), run) }
    }
}

impl Lua {
    pub(super) fn create_typed<S: Receiver, A: ScalarArguments, R: ScalarResult, F>(
        &self,
        function: F,
    ) -> Result<Function>
    where
        F: Fn(&S, A) -> Result<R> + Send + 'static,
    {
        self.create_closure(Typed::<F, S, A, R>::BUILTIN, function)
    }

    /// Makes a Lua function of a closure on numbers and booleans, which optimized code calls as Rust would. It cannot
    /// use the state: through a handle, that is [`Error::Busy`](crate::Error::Busy).
    ///
    /// ```
    /// let lua = gibbous::Lua::new();
    /// lua.globals().set("hypot", lua.create_typed_function(|(x, y): (f64, f64)| Ok(x.hypot(y)))?)?;
    /// assert_eq!(lua.load("hypot(3, 4)").eval::<f64>()?, 5.0);
    /// # Ok::<(), gibbous::Error>(())
    /// ```
    pub fn create_typed_function<A: ScalarArguments, R: ScalarResult>(
        &self,
        function: impl Fn(A) -> Result<R> + Send + 'static,
    ) -> Result<Function> {
        self.create_typed(move |(): &(), arguments| function(arguments))
    }
}

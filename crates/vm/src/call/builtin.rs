//! Native functions: the VM's own builtins, and C functions.

use std::ffi::{c_int, c_void};

use crate::api::Call;
use crate::error::Result;
use crate::value::{Tag, Value};

/// A `lua_CFunction`.
pub type CFunction = unsafe extern "C" fn(*mut c_void) -> c_int;

/// A library function. Values refer to it by address, so it must be a `static`.
pub struct Builtin {
    pub name: &'static str,
    /// Returns how many values on top of the stack are its results.
    pub function: fn(&mut Call) -> Result<usize>,
    /// Lets the JIT replace a call by IR that means the same.
    pub intrinsic: Option<Intrinsic>,
    /// Whether it has no effect before it allocates, so that it may be called again after an emergency collection.
    pub restartable: bool,
}

impl Builtin {
    /// A function that the JIT does not know, and that is never run a second time.
    pub const fn new(name: &'static str, function: fn(&mut Call) -> Result<usize>) -> Builtin {
        Builtin { name, function, intrinsic: None, restartable: false }
    }

    /// Lets the JIT replace calls by its own code for `intrinsic`.
    pub(crate) const fn known_as(self, intrinsic: Intrinsic) -> Builtin {
        Builtin { intrinsic: Some(intrinsic), ..self }
    }
}

/// The library functions whose meaning the JIT knows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Intrinsic {
    Assert,
    Type,
    Select,
    Next,
    Pairs,
    Ipairs,
    IpairsStep,
    Pcall,
    Xpcall,
    RawGet,
    RawSet,
    RawEqual,
    RawLen,
    GetMetatable,
    SetMetatable,
    ToNumber,
    ToString,
    MathAbs,
    MathCeil,
    MathFloor,
    MathSqrt,
    MathSin,
    MathCos,
    MathTan,
    MathAsin,
    MathAcos,
    MathAtan,
    MathAtan2,
    MathExp,
    MathLog,
    MathLog10,
    MathPow,
    MathDeg,
    MathRad,
    MathRandom,
    MathMin,
    MathMax,
    MathFmod,
    MathModf,
    MathType,
    MathToInteger,
    StringByte,
    StringChar,
    StringLen,
    StringSub,
    /// `string.find` or `string.match`.
    Search(&'static super::direct::Search),
    TableInsert,
    TableRemove,
    TableUnpack,
    TableNew,
    TableCreate,
    Ffi(super::ffi::FfiFunction),
    Bit(super::ffi::BitOperation),
    Buffer(super::ffi::BufferMethod),
    /// A metamethod of all C data.
    CData(crate::semantics::Event),
    /// The builtin is only ever the function of a closure, which may also be entered this way.
    Host(&'static super::direct::Direct),
    /// The same, for a function that needs a frame.
    FramedHost(&'static super::direct::Framed),
}

/// A function that only marks a frame, and is never called.
const fn marker(name: &'static str) -> Builtin {
    Builtin::new(name, |_| Ok(0))
}

/// The function of a frame that the VM makes for its own ends.
pub static HIDDEN: Builtin = marker("(hidden)");
/// The function of the hidden frame in which a hook runs.
pub static HOOK: Builtin = marker("(hook)");
/// The function of the hidden frame from which a finalizer is called.
pub(crate) static FINALIZER: Builtin = marker("(finalizer)");
/// The function of the frame in which a host works. Programs see it.
pub static HOST: Builtin = marker("host");

#[inline]
pub(crate) fn is_hidden(builtin: &Builtin) -> bool {
    [&HIDDEN, &HOOK, &FINALIZER, &super::control::NEGATE].into_iter().any(|own| std::ptr::eq(own, builtin))
}

impl Value {
    #[inline(always)]
    pub fn builtin(builtin: &'static Builtin) -> Value {
        Value { payload: std::ptr::from_ref(builtin) as u64, tag: Tag::Builtin }
    }

    pub fn c_function(function: CFunction) -> Value {
        Value { payload: function as usize as u64, tag: Tag::CFunction }
    }

    #[inline(always)]
    pub fn as_builtin(self) -> Option<&'static Builtin> {
        // SAFETY: only `Value::builtin` makes values with this tag.
        (self.tag == Tag::Builtin).then(|| unsafe { &*(self.payload as *const Builtin) })
    }

    /// For a native closure, the builtin or C function that it runs. Any other value is itself.
    #[inline(always)]
    pub fn without_upvalues(self) -> Value {
        self.as_native_closure().map_or(self, |closure| closure.function)
    }

    /// Whether this is `builtin`, or a closure of it.
    #[inline(always)]
    pub(crate) fn runs(self, builtin: &'static Builtin) -> bool {
        self.without_upvalues().is_identical(Value::builtin(builtin))
    }
}

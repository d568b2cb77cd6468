//! What the thunks of every convention lead to. A thunk is an address that C code can call, for a function that is made
//! at run time.

/// What a callback's thunk leads to. It jumps to `entry`, which can find the slot.
#[repr(C)]
pub struct ThunkSlot<T> {
    pub entry: unsafe extern "C" fn(),
    /// None until the thunk is first handed out.
    pub callback: Option<Box<T>>,
}

/// A thunk is as long as its slot, so that a row of each can lie at a fixed distance from the other.
pub const THUNK_SIZE: usize = size_of::<ThunkSlot<()>>();

/// A function that takes a callback's arguments straight from their registers: the first four integer ones, a word that
/// means nothing, the callback, and the first four floating-point ones.
pub type ScalarEntry<T> = unsafe extern "C-unwind" fn(u64, u64, u64, u64, u64, T, f64, f64, f64, f64) -> ScalarResult;

/// A result for both the first integer register and the first vector register. The caller looks at the one that it
/// wants. It gets there through [`scalar_callback_entry`](crate::scalar_callback_entry) or
/// [`either_result`](crate::either_result).
#[repr(C)]
pub struct ScalarResult(u64, f64);

impl ScalarResult {
    #[inline(always)]
    pub fn new(word: u64) -> ScalarResult {
        ScalarResult(word, f64::from_bits(word))
    }

    /// For a function that some callers declare to give a word, and others a float.
    pub fn either(word: u64, float: f64) -> ScalarResult {
        ScalarResult(word, float)
    }
}

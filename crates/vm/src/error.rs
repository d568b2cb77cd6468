//! Why an operation did not return normally. The error's value stays in the VM, so results fit in registers.

/// A reason to leave the current function. Pass it on with `?`. It is a whole word, so that a `Result` of a word is
/// returned in two registers.
#[repr(usize)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Throw {
    /// A Lua error.
    Error,
    /// An allocation failed. Message handlers do not run.
    Memory,
    /// Handling an error overflowed the stack. Message handlers do not run.
    Handler,
    /// C++ code has thrown an exception, in a library whose `pcall` catches those. Message handlers do not run.
    Exception,
    /// The host wants the script stopped, or an exception is on its way to the host. `pcall` does not catch it.
    Abort,
    /// The running coroutine yields.
    Yield,
    /// A builtin has told the VM where to go next. It never crosses a native frame.
    Transfer,
}

pub type Result<T> = std::result::Result<T, Throw>;

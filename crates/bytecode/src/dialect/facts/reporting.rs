//! How errors, tracebacks, `tostring` and the debug interface speak of a program.

pub struct Reporting {
    pub wording: Wording,
    /// Whether a metatable's `__name` stands for the type of its objects, in messages and in `tostring`.
    pub has_type_names: bool,
    /// Whether `tostring` shows a library function by a number, as in `builtin#2`, and not by its address.
    pub numbers_builtins: bool,
    /// Whether a value is named after the nearest earlier instruction that writes its register, whatever jumps lie
    /// between (`names/nearest.rs`).
    pub names_by_nearest_write: bool,
    /// Whether an error about an argument looks in the loaded modules for a function that its caller has no name for.
    pub seeks_names_in_modules: bool,
    /// Whether a traceback prefers what the caller calls a function to the name that a module has for it.
    pub prefers_callers_name: bool,
    /// Whether a function that runs as a hook or a finalizer has a name that says so.
    pub names_hooks_and_finalizers: bool,
    /// Whether an operator that fails on C data leaves no frame, so that the error is the instruction's own.
    pub hides_failed_c_operators: bool,
    /// Whether all the lines of a stripped function count as 0. It then cannot be told whether it is a main function.
    pub strips_lines_to_zero: bool,
    /// What a message has for the line of a stripped function.
    pub unknown_line: &'static str,
    pub unnamed: Unnamed,
}

/// Whose sentences an error and a traceback have. Where several things are wrong at once, it also says which is blamed.
///
/// The two sentences stand side by side where the error is raised. This never decides *whether* something is an error:
/// that takes a fact of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wording {
    /// As in "attempt to index a nil value (local 'x')".
    Puc,
    /// As in "attempt to index local 'x' (a nil value)".
    LuaJit,
}

/// What the debug interface calls a variable that has no name.
pub struct Unnamed {
    /// One of the values of `...`.
    pub vararg: &'static str,
    /// A slot in the frame of a Lua function.
    pub temporary: &'static str,
    /// A slot in the frame of any other function.
    pub native_temporary: &'static str,
    /// An upvalue of a stripped function.
    pub upvalue: &'static str,
}

//! What the `gibbous` command asks, so as to act as the dialect's own command does.

pub struct Command {
    pub line: CommandLine,
    /// Whether `LUA_INIT` has a form with the version, such as `LUA_INIT_5_4`, which comes first.
    pub has_versioned_init: bool,
    /// Whether `-l` stores the module in a global.
    pub requires_into_global: bool,
    /// Whether, with no script, the last word is `arg[-1]`. Otherwise the command's name is `arg[0]`.
    pub counts_arguments_from_end: bool,
    /// Whether the script's `...` ends at the first nil in `arg`, and not at `#arg`.
    pub arguments_end_at_nil: bool,
    /// Whether an error that is no string is reported by its `__tostring` alone, or else by its type. Otherwise what
    /// `__tostring` gives gets a traceback, and an object without one is left as it is.
    pub describes_error_objects: bool,
    pub repl: Repl,
}

/// Whose short options the command takes, with that command's usage and its line for `-v`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CommandLine {
    /// It has `-W`.
    Lua,
    /// It has `-b`, `-j` and `-O`.
    LuaJit,
}

pub struct Repl {
    /// Whether `=x` stands for `return x`.
    pub has_equals_shorthand: bool,
    /// Whether it warns that a local does not outlive its line.
    pub warns_of_locals: bool,
    /// Whether it echoes lines that are piped in, as a terminal would show them.
    pub echoes_piped_lines: bool,
    /// Whether a line that is piped in is tried as an expression first. One from a terminal always is.
    pub takes_piped_expressions: bool,
    /// Whether `_PROMPT` may be any value that `tostring` takes, and not only a string or a number.
    pub converts_prompts: bool,
    /// Whether an entry that is unfinished when the input ends is reported as a syntax error.
    pub reports_unfinished_entry: bool,
}

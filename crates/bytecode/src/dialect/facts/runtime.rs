//! What the VM asks as it runs a program and collects its garbage.

/// What the VM does that no instruction spells out. Only slow paths and the optimizer ask.
pub struct Runtime {
    /// Whether `a <= b` is `not (b < a)` for objects that have `__lt` and no `__le`.
    pub derives_le_from_lt: bool,
    /// Whether `__close` gets nil as its second argument when there is no error, rather than no second argument.
    pub passes_nil_to_close: bool,
    /// Whether raising the text `not enough memory` is running out of memory, which no message handler sees.
    pub knows_memory_errors_by_text: bool,
    /// If frames know how many of their arguments `__call` has added: the most that it may add.
    pub most_call_handlers: Option<usize>,
    /// What takes the place of an error that is nil, once any message handler has seen it.
    pub nil_error: Option<&'static str>,
    pub table_rules: TableRules,
    /// Whether C gets one address for equal strings of any length.
    pub interns_long_strings: bool,
    /// Whether generational mode gives way to the incremental one for as long as full collections free little. Only
    /// then can an explicit step say that it has ended a cycle.
    pub has_major_mode: bool,
    /// If there is such a key, the registry also has the globals at 2.
    pub main_thread_in_registry: Option<i64>,
    /// Whether two objects are compared by a metamethod only if they have the same type and the same handler.
    pub compares_only_alike: bool,
    /// Whether `#` of a table asks `__len`. If not, a handler gets nil as its second argument, not the operand again.
    pub asks_tables_for_length: bool,
    /// Whether arithmetic itself reads numerals from strings, which then need no metamethods for that.
    pub coerces_strings: bool,
    /// Whether a `__call` handler may itself be an object with `__call`.
    pub chains_call_handlers: bool,
    /// A longer chain of `__index` or `__newindex` is taken for a loop.
    pub longest_chain: usize,
    /// Whether a tail call takes the caller's place on the stack whatever it calls, and the caller's name with it.
    /// Otherwise it leaves a mark and no name, and a native function is called as if in no tail position.
    pub tail_calls_leave_no_trace: bool,
    /// Whether the locale orders strings, and says what is a letter.
    pub follows_locale: bool,
    /// Whether `pcall`, metamethods and coroutines count toward the limit of 200 nested calls. If not, only calls from native
    /// code do.
    pub limits_all_nesting: bool,
    /// Whether an error in a message handler always goes to a handler too.
    pub retries_message_handler: bool,
    /// Whether a state has one hook for all its threads.
    pub has_one_hook: bool,
    /// Whether hooks hear of tail calls as such, and of the returns of native functions.
    pub reports_every_transfer: bool,
    /// Whether a line hook hears of a line again when a Lua function returns to it.
    pub restarts_line_after_call: bool,
    /// Whether errors cross C frames by unwinding them, and protected calls catch the exceptions of C functions, with no
    /// C++ runtime.
    pub errors_unwind: bool,
    pub starts_with_warnings_on: bool,
}

/// What programs can see of the collector.
pub struct Collection {
    /// Whether a table has no finalizer, and a userdata has whichever `__gc` it has when it dies, once. They are then
    /// ordered by when they were made. Otherwise any object is marked for finalizing as it is given its metatable.
    pub finalizes_only_userdata: bool,
    /// Whether a weak key that only its own value refers to is collected.
    pub has_ephemerons: bool,
    /// Whether a weak value stays if an object that is being finalized refers to it, unless it is a userdata.
    pub clears_values_late: bool,
    pub has_generational_mode: bool,
    /// Whether asking for a collection or a step also restarts the collector, and ends its pause.
    pub requests_restart: bool,
    /// Whether, after a collection that was asked for, the next comes once a small heap has grown by twice its size.
    pub requests_shrink_nursery: bool,
    /// Whether an error in a finalizer is a warning, not a line on standard error.
    pub warns_of_errors: bool,
    /// How often a state that is closing looks for userdata to finalize, since finalizers may make more.
    pub closing_rounds: usize,
}

/// Whose way of sizing tables and of searching them decides what `#` gives for a list with holes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TableRules {
    Lua54,
    Lua55,
    LuaJit,
}

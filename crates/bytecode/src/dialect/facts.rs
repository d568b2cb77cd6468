//! The facts by which dialects differ, grouped by who asks for them.

use crate::number::Numbers;

pub struct Description {
    /// What `--lua` takes.
    pub name: &'static str,
    /// As in `5.4`.
    pub version: &'static str,
    pub edition: Edition,
    /// The release of the dialect's own implementation that Gibbous follows.
    pub release: &'static str,
    pub numbers: Numbers,
    pub float_digits: FloatDigits,
    /// Whether functions, userdata and threads have environments. A Lua function's is its first upvalue, which every
    /// function has and no program sees.
    pub has_environments: bool,
    pub syntax: Syntax,
    pub encoding: Encoding,
    pub compilation: Compilation,
    pub runtime: Runtime,
    pub collection: Collection,
    pub library: Library,
    pub ffi: ForeignInterface,
    pub command: Command,
}

/// How many significant digits `tostring` gives a float.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FloatDigits {
    Fourteen,
    /// Fifteen if they read back as the same float, and otherwise seventeen, which always do.
    Enough,
    /// Fourteen, for an integer too. Nothing marks a float, NaN has no sign, and the locale has no say.
    Plain,
}

/// What programs may say.
pub struct Syntax {
    /// `global x`, `global function f` and `global *`.
    pub has_global_declarations: bool,
    /// `local <const> a, b`, whose attribute is for each name that has none of its own.
    pub has_leading_attributes: bool,
    /// `function f(...t)`. The parameter has a register even where it has no name.
    pub has_vararg_parameter: bool,
    /// Whether `function f(...)` has a variable `arg`. It is a table of the extra arguments, with their count in `n`,
    /// unless the function uses `...`.
    pub has_arg_variable: bool,
    /// The first variable of a `for` loop is read-only, since it is the loop's own index or control value, not a copy.
    /// The loop then takes one register fewer.
    pub has_read_only_loop_variable: bool,
    /// Whether a generic loop takes a fourth value, to close. It has the register in any case.
    pub has_closing_value: bool,
    /// `1LL`, `1ULL` and `1i`, which are C data.
    pub has_c_numerals: bool,
    /// `a // b`.
    pub has_floor_division: bool,
    /// `local x <const>` and `local x <close>`.
    pub has_attributes: bool,
    /// Whether `;` is a statement. If not, one may follow each statement, and `break` must end its block.
    pub has_empty_statement: bool,
    /// What LuaJIT 2.1 has from 3.0: bit operators on 32 bits, `!`, `&&`, `||`, `!=`, `?:`, `?.`, `??`, compound
    /// assignment, `continue`, `const` and short functions.
    pub has_extensions: bool,
    /// If not, `goto` is a name wherever no name follows it.
    pub reserves_goto: bool,
    /// Whether the bytes from 128 up are letters.
    pub has_high_bytes_in_names: bool,
    /// Whether `\u{...}` refuses surrogates, and what lies beyond Unicode.
    pub has_only_unicode_escapes: bool,
    /// Whether a backslash before a character that makes no escape is dropped. `\x`, `\u` and `\z` then make none.
    pub ignores_unknown_escapes: bool,
    /// Whether any source, not only a file, may start with a byte order mark and a line that starts with `#`.
    pub has_preamble: bool,
    /// Whether it is an error for the `(` of a call to start a line.
    pub refuses_arguments_on_new_line: bool,
    /// Whether a label may have the name of one in an enclosing block.
    pub lets_labels_shadow: bool,
}

/// How functions are stored.
pub struct Encoding {
    pub chunk_format: ChunkFormat,
    /// How many of the 16 bits that `NewTable` and `SetList` have for B and C go to C.
    pub table_size_bits: u32,
    /// Whether `SelfOp` takes only a short string from the constants. Any other method is fetched by `GetTable`.
    pub method_needs_short_name: bool,
    /// An upvalue's `kind` for a variable that is to be closed.
    pub kind_to_close: u8,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ChunkFormat {
    Lua54,
    Lua55,
    /// Gibbous's own.
    Lua51,
}

/// The choices that the dialect's own compiler makes. Programs can see them, through hooks, limits and messages.
pub struct Compilation {
    /// Whether a function may have 255 registers, not 254. The messages about that limit differ too.
    pub uses_every_register: bool,
    /// Whether the limit of 200 locals counts only those that have a register, and only as they come into scope.
    pub limits_only_registers: bool,
    /// Whether each function remembers its own constants. Otherwise one cache serves the whole chunk.
    pub caches_constants_by_function: bool,
    /// Whether a `goto` finds its label when the label's block ends, and closes variables itself. Otherwise it finds
    /// the label as soon as both are known, and a jump forward leaves the closing to the label.
    pub settles_gotos_late: bool,
    /// Whether the test of `if x then break end` jumps straight out of the loop.
    pub fuses_conditional_break: bool,
    /// Whether a constructor stores its items in smaller batches as registers get scarce.
    pub shrinks_batches: bool,
    /// Whether `function f() end` checks that it may assign to `f` before it reads the body.
    pub checks_function_name_first: bool,
    /// Whether a broken rule of scope has the line of the last token consumed, not of the next one.
    pub blames_last_token: bool,
    /// Not counting a hidden environment. LuaJIT allows 60, and OpenResty's build of it 120.
    pub most_upvalues: usize,
    /// The limit on the locals that one function declares in all, and on labels and gotos.
    pub most_declarations: usize,
    /// The limit on a frame, if the dialect's own compiler lays frames out in another way than ours does.
    pub most_slots: Option<usize>,
    /// Whether the limit on nesting counts blocks, and not statements.
    pub nests_by_blocks: bool,
    /// Whether the constant entries of a constructor count as stored first, and each of the others as it is evaluated.
    pub has_templates: bool,
    /// Whether the table in `t[k] = v` is fetched before `k` and `v` are evaluated, even if it is an upvalue. The
    /// environment of a global is fetched last.
    pub loads_tables_early: bool,
    /// Whether an operator and a tail call have the line on which they end, and a `while` or `repeat` loop has a step of its
    /// own where its body starts. A function that ends with `return` then has no step on the line of its `end`.
    pub has_lines_of_last_tokens: bool,
    /// Whether each hidden variable of a `for` loop has a name of its own, such as `(for index)`.
    pub names_loop_state: bool,
}

/// What the VM does that no instruction spells out. Only slow paths and the optimizer ask.
pub struct Runtime {
    /// Whether `a <= b` is `not (b < a)` for objects that have `__lt` and no `__le`.
    pub derives_le_from_lt: bool,
    /// Whether `__close` gets nil as its second argument when there is no error, rather than no second argument.
    pub passes_nil_to_close: bool,
    /// If frames know how many of their arguments `__call` has added: the most that it may add.
    pub most_call_handlers: Option<usize>,
    /// What takes the place of an error that is nil, once any message handler has seen it.
    pub nil_error: Option<&'static str>,
    /// What a message has for the line of a stripped function.
    pub unknown_line: &'static str,
    /// Whether a traceback prefers what the caller calls a function to the name that a module has for it.
    pub prefers_callers_name: bool,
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
    /// Whether hooks hear of tail calls as such, and of the returns of native functions. If not, a line also starts anew
    /// when a Lua function returns to it.
    pub reports_every_transfer: bool,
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

/// Whose implementation a dialect follows in the sentences of its errors, in its standard library and in its command.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Edition {
    /// As in "attempt to index a nil value (local 'x')".
    Puc,
    /// As in "attempt to index local 'x' (a nil value)".
    LuaJit,
}

pub struct Library {
    /// Whether `pairs`, `ipairs`, `unpack` and `table` take only tables, and ignore their metamethods.
    pub tables_are_raw: bool,
    /// `math.pow` and its like, and `debug.setcstacklimit`.
    pub has_deprecated_functions: bool,
    /// `math.mod` and `string.gfind`, which are Lua 5.0's names for `fmod` and `gmatch`.
    pub has_former_names: bool,
    /// Whether `tostring` and `print` call a `__tostring` that strings have been given.
    pub converts_strings_to_text: bool,
    pub has_table_create: bool,
    /// Whether `pairs` gives a fourth result, for the loop to close.
    pub pairs_has_closing_value: bool,
    /// Whether the collector is tuned by `collectgarbage("param", ...)`, and a step's size is in bytes.
    pub has_named_collector_parameters: bool,
    pub coroutine_may_close_itself: bool,
    /// Whether `utf8.offset` also tells where the character ends.
    pub offset_gives_end: bool,
    /// Whether `io.write` writes a float as `tostring` does, not as C does.
    pub write_marks_floats: bool,
    /// Whether `io.write` stops at its first failure, and tells how many bytes it had written.
    pub write_counts_bytes: bool,
    /// The most that `string.rep` and `string.pack` agree to make.
    pub longest_string: usize,
    /// Whether `string.dump` takes a native function for a bad argument, not for one that cannot be dumped.
    pub dump_checks_argument: bool,
    /// Whether `load` refuses the mode `B`, which only C may use.
    pub has_fixed_buffer_mode: bool,
    /// Whether `loadfile` gives the system's reason when it has opened a file and cannot read it.
    pub says_why_loading_failed: bool,
}

/// How the FFI behaves. Beside a Lua that has no FFI of its own it may be kinder than LuaJIT's is.
#[derive(Clone, Copy)]
pub struct ForeignInterface {
    /// Whether a 64-bit integer from C stays C data, since a Lua number could not hold it. Every Lua number then goes
    /// to `...` as a `double`, and a float wraps around only on its way to a `uint64_t`.
    pub boxes_wide_integers: bool,
    /// Whether declarations mean what they do to GCC. Otherwise constants and enums have 32 bits, a type alone cannot
    /// declare a tag, and a text that fails declares nothing.
    pub declares_as_gcc: bool,
    /// Whether conversions refuse what C would take with a warning, or has no word for: `int **` to `void **`, or a
    /// boolean to a complex number.
    pub has_strict_conversions: bool,
    /// Whether an array or a struct within a `const` struct is `const` too, once it has been read.
    pub qualifies_nested_members: bool,
    /// Whether a function that is stored in C data gets the same callback each time, as one that is passed does.
    pub shares_stored_callbacks: bool,
    /// Whether C data compares as tables do: `x == nil` calls no `__eq`, and `__lt` can stand in for `__le`.
    pub compares_as_tables: bool,
    /// Whether a ctype object is also the number of its type, which `ffi.typeinfo` takes.
    pub numbers_types: bool,
    /// Whether messages name the C function that was called, and the token and line of every fault in a declaration.
    pub has_detailed_errors: bool,
}

pub struct Command {
    /// Whether `=x` in the REPL stands for `return x`.
    pub has_equals_shorthand: bool,
    /// Whether the REPL warns that a local does not outlive its line.
    pub warns_of_locals: bool,
}

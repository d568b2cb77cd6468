//! What the standard library asks.

/// Whose standard library a dialect has. It chooses the functions that a state is given, and nothing else.
///
/// A function that differs throughout, such as `string.format`, is written once for each edition. One that differs in a
/// detail is shared, and asks for that detail as a fact of [`Library`] or [`Modules`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Edition {
    Puc,
    LuaJit,
}

/// The details in which the shared functions differ, and the functions that only some dialects of an edition have.
pub struct Library {
    pub edition: Edition,
    /// Whether `pairs`, `ipairs`, `unpack` and `table` take only tables, and ignore their metamethods.
    pub tables_are_raw: bool,
    /// `math.pow` and its like.
    pub has_deprecated_math: bool,
    pub has_setcstacklimit: bool,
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
    /// Whether a `string.rep` that would be longer than `longest_string` fails as if memory had run out.
    pub long_repetition_lacks_memory: bool,
    /// Whether the second argument of `string.dump` may be a string of options, of which `s` is for stripping.
    pub dump_takes_options: bool,
    /// Whether a pattern ends at its first zero byte.
    pub patterns_end_at_zero: bool,
    /// Whether a `*` or `-` that takes nothing still counts toward the limit on a pattern's depth.
    pub empty_repetitions_nest: bool,
    /// Whether the name of an option, as `collectgarbage` takes one, ends at its first zero byte.
    pub options_end_at_zero: bool,
    /// Whether `io.open` and `io.popen` check their mode, and do not leave that to the C library.
    pub checks_file_modes: bool,
    /// Whether a file handle holds a function with which C code can close it, as `luaL_Stream` does.
    pub handles_have_closers: bool,
    /// Whether `os.execute`, and closing a pipe, tell how the process ended, as in `nil, "exit", 1`.
    pub tells_how_processes_end: bool,
    /// Whether `table.new` refuses a negative number of fields, and does not take it for 0.
    pub table_new_refuses_negatives: bool,
}

/// How `require` finds modules, and which ones come with the dialect.
pub struct Modules {
    /// The field of `package` that lists the searchers.
    pub searchers_field: &'static str,
    /// Whether a searcher gives a second result, such as the name of a file, for the loader.
    pub has_loader_data: bool,
    /// Whether a searcher that fails puts a line break before its own message. Otherwise `require` does.
    pub searchers_start_lines: bool,
    /// Whether a search passes over an empty part of a path, as in `a;;b`.
    pub skips_empty_templates: bool,
    /// Whether a C module named `a-b` is opened only by `luaopen_b`. Otherwise `luaopen_a` is tried first.
    pub opens_by_last_part: bool,
    /// Whether a library may have a module's bytecode in a symbol, as `luajit -b` writes it, in place of an opener.
    pub has_embedded_chunks: bool,
    /// Whether `bit`, `ffi` and their like belong to the standard library, and so are in `package.preload` from the
    /// start. Otherwise `require` turns to them only when no searcher has the name.
    pub preloads_extensions: bool,
    /// `string.buffer`.
    pub has_string_buffer: bool,
    /// `jit`, and the tools that are named `jit.*`.
    pub has_jit: bool,
}

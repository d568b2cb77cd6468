//! What the compiler and the readers of chunks ask.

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
    /// Whether `&`, `|`, `~`, `<<` and `>>` work on 32 bits as the `bit` library does, with instructions of their own.
    pub has_narrow_bit_operators: bool,
    /// What LuaJIT 2.1 has from 3.0: `~>>`, `!`, `&&`, `||`, `!=`, `?:`, `?.`, `??`, compound assignment, `continue`,
    /// `const` and short functions.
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
    /// Whether a `break` outside any loop is refused where it stands, and not at the end of its function.
    pub checks_break_at_once: bool,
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
    /// Whether an operator and a tail call have the line on which they end, and a main function records its last line.
    pub has_lines_of_last_tokens: bool,
    /// Whether a `while` or `repeat` loop has an instruction of its own where its body starts, for a line hook to see.
    pub marks_loop_bodies: bool,
    /// Whether a function that ends with `return` gets no second return on the line of its `end`.
    pub omits_unreachable_return: bool,
    /// Whether a block's variables are out of scope already at the instruction that closes them.
    pub ends_scope_before_closing: bool,
    /// Whether a jump to a jump is shortened only if it goes forward.
    pub shortens_only_forward_jumps: bool,
    /// Whether each hidden variable of a `for` loop has a name of its own, such as `(for index)`.
    pub names_loop_state: bool,
}

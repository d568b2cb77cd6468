//! Lua 5.5, as PUC Lua 5.5.0 has it. This lists what has changed since Lua 5.4.

use super::facts::*;
use super::lua54::AS_LUA_54;

pub(super) static LUA_55: Description = Description {
    name: "5.5",
    version: "5.5",
    release: "5.5.0",
    float_digits: FloatDigits::Enough,
    syntax: Syntax {
        has_global_declarations: true,
        has_leading_attributes: true,
        has_vararg_parameter: true,
        has_read_only_loop_variable: true,
        ..AS_LUA_54.syntax
    },
    encoding: Encoding {
        chunk_format: ChunkFormat::Lua55,
        table_size_bits: 10,
        method_needs_short_name: true,
        kind_to_close: 3,
    },
    compilation: Compilation {
        uses_every_register: true,
        limits_only_registers: true,
        caches_constants_by_function: true,
        settles_gotos_late: true,
        checks_break_at_once: true,
        fuses_conditional_break: false,
        shrinks_batches: true,
        checks_function_name_first: true,
        blames_last_token: true,
        ..AS_LUA_54.compilation
    },
    runtime: Runtime {
        derives_le_from_lt: false,
        passes_nil_to_close: false,
        most_call_handlers: Some(15),
        nil_error: Some("<no error object>"),
        table_rules: TableRules::Lua55,
        has_major_mode: true,
        main_thread_in_registry: Some(3),
        starts_with_warnings_on: true,
        ..AS_LUA_54.runtime
    },
    reporting: Reporting { prefers_callers_name: true, unknown_line: "?", ..AS_LUA_54.reporting },
    library: Library {
        has_deprecated_math: false,
        has_setcstacklimit: false,
        has_table_create: true,
        pairs_has_closing_value: true,
        has_named_collector_parameters: true,
        coroutine_may_close_itself: true,
        offset_gives_end: true,
        write_marks_floats: true,
        write_counts_bytes: true,
        longest_string: i64::MAX as usize,
        dump_checks_argument: true,
        has_fixed_buffer_mode: true,
        says_why_loading_failed: false,
        ..AS_LUA_54.library
    },
    command: Command {
        repl: Repl { has_equals_shorthand: false, warns_of_locals: true, ..AS_LUA_54.command.repl },
        ..AS_LUA_54.command
    },
    ..AS_LUA_54
};

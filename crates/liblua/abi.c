/* What tells the archive which library it is in: see `abis/mod.rs` in the C API. Without it, that is Lua 5.4's.
   DIALECT is a string such as "5.5". */

const char liblua_dialect[] = DIALECT;

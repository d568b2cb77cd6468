/* What tells the archive which library it is in: see `abis/mod.rs` in the C API. Without it, that is Lua 5.4's.
   VERSION is a string such as "5.5". */

const char liblua_abi_version[] = VERSION;

/* It makes errors cross C frames as in PUC Lua, where they would otherwise do so as in LuaJIT. */
#if !ERRORS_ARE_USUAL
const char liblua_errors_as_puc = 1;
#endif

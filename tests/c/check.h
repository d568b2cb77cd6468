/* The C API's tests. Each is a lua_CFunction that starts with an empty stack and raises an error if a check fails. */

#include <string.h>

#include "lauxlib.h"
#include "lualib.h"

#define CHECK(condition) ((condition) ? 0 : luaL_error(L, "%s:%d: %s", __FILE__, __LINE__, #condition))

/* Checks what the stack holds, as tostring shows it, and empties it. Objects show only their type. */
#define STACK(expected) check_stack(L, (expected), __FILE__, __LINE__)

/* Runs Lua source with the stack as its arguments, and leaves its results. */
#define LUA(source) run_lua(L, (source))

#if LUA_VERSION_NUM == 504
#define BY_VERSION(for_54, for_55) for_54
#define NEW_STATE(allocate, data) lua_newstate((allocate), (data))
#else
#define BY_VERSION(for_54, for_55) for_55
#define NEW_STATE(allocate, data) lua_newstate((allocate), (data), 0)
#endif

#define TEST(function) {#function, function}

void check_stack(lua_State *L, const char *expected, const char *file, int line);
void run_lua(lua_State *L, const char *source);

extern const luaL_Reg value_tests[], table_tests[], call_tests[], coroutine_tests[], debug_tests[], auxiliary_tests[],
    state_tests[], stack_tests[], process_tests[], own_tests[];

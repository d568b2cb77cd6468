/* The tests of Lua 5.1's interface, which are written as those in the folder above are. */

#include <stdlib.h>
#include <string.h>

#include "lauxlib.h"
#include "luajit.h"
#include "lualib.h"

#define CHECK(condition) ((condition) ? 0 : luaL_error(L, "%s:%d: %s", __FILE__, __LINE__, #condition))
#define STACK(expected) check_stack(L, (expected), __FILE__, __LINE__)
#define LUA(source) run_lua(L, (source))
#define TEST(function) {#function, function}

void check_stack(lua_State *L, const char *expected, const char *file, int line);
void run_lua(lua_State *L, const char *source);

extern const luaL_Reg value_tests[], environment_tests[], call_tests[], thread_tests[], auxiliary_tests[], state_tests[];

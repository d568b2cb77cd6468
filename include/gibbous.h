/* What Gibbous adds to Lua's C API. */

#ifndef gibbous_h
#define gibbous_h

#include "lua.h"

#ifdef __cplusplus
extern "C" {
#endif

/*
 * Makes a state as luaL_newstate does, with its panic and warning functions.
 *
 * `allocate` and `data` are as for lua_newstate; a null `allocate` stands for malloc.
 * `options` holds long options of the gibbous command, separated by spaces, such as "--jit=off --stats", or is null.
 * They are applied after those in GIBBOUS_OPTIONS.
 *
 * Returns null if an option is wrong or memory is short. It then writes the reason to `message`, unless that is null,
 * as a string of at most `message_size` bytes with its terminator.
 */
lua_State *gibbous_newstate(lua_Alloc allocate, void *data, const char *options, char *message, size_t message_size);

#ifdef __cplusplus
}
#endif

#endif

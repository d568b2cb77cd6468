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
 * They are applied after those in GIBBOUS_OPTIONS. With "--threads=on", the state may compile on other threads.
 *
 * Returns null if an option is wrong or memory is short. It then writes the reason to `message`, unless that is null,
 * as a string of at most `message_size` bytes with its terminator.
 */
lua_State *gibbous_newstate(lua_Alloc allocate, void *data, const char *options, char *message, size_t message_size);

/*
 * Limits. A state that is stopped ends every script with an error that pcall cannot catch. The host's lua_pcall returns
 * LUA_ERRRUN, and the state stays stopped until gibbous_settimeout is called. Running C code is not interrupted.
 * Outside a protected call there is no error: Lua code does not run, and its results are nil.
 */

/* Lets scripts run again, and stops them `seconds` from now, or never if that is 0. */
void gibbous_settimeout(lua_State *L, double seconds);

/* Makes allocations fail with LUA_ERRMEM once the state holds `bytes`. 0 removes the limit. */
void gibbous_setmemorylimit(lua_State *L, size_t bytes);

/* Stops the state. Any thread may call this while the state is open, but no signal handler. */
void gibbous_interrupt(lua_State *L);

#define GIBBOUS_TIMEDOUT 1
#define GIBBOUS_INTERRUPTED 2

/* Why the state is stopped, or 0 if it is not. */
int gibbous_stopped(lua_State *L);

/*
 * Profiles and snapshots. Each function returns null, or else a message that is good until the next failure. None raises an error
 * or runs Lua code. A file's extension chooses its form.
 */

#define GIBBOUS_TIME 0
#define GIBBOUS_MEMORY 1

/* Starts to sample the CPU time of the calling thread, with SIGPROF, or else the state's allocations. */
const char *gibbous_startprofile(lua_State *L, int what);

/* Stops sampling. The samples are kept until the next profile starts. */
const char *gibbous_stopprofile(lua_State *L);

/* Writes the samples so far, as .txt, .folded or .json. */
const char *gibbous_writeprofile(lua_State *L, const char *file);

/* Collects garbage, and writes what is left as .heapsnapshot, or its largest retainers as .txt. */
const char *gibbous_writeheapsnapshot(lua_State *L, const char *file);

#ifdef __cplusplus
}
#endif

#endif

/* LuaJIT's own interface, as Gibbous provides it. The version is that of the release whose behaviour Gibbous has. */

#ifndef luajit_h
#define luajit_h

#include "lua.h"

#ifdef __cplusplus
extern "C" {
#endif

#define OPENRESTY_LUAJIT
#define LUAJIT_VERSION "LuaJIT 2.1.1776221388"
#define LUAJIT_VERSION_NUM 20199
#define LUAJIT_VERSION_SYM luaJIT_version_2_1_1776221388
#define LUAJIT_COPYRIGHT LUA_COPYRIGHT
#define LUAJIT_URL "https://luajit.org/"

/* These do nothing. A program that calls one links only with a library that has that name. */
void luaJIT_version_2_1_1776221388(void);
void luaJIT_version_2_1_0_beta3(void);

/* A mode is a subject and an action. Only that of wrapping C functions changes how anything runs. */

enum {
    LUAJIT_MODE_ENGINE = 0,
    LUAJIT_MODE_DEBUG = 1,
    LUAJIT_MODE_FUNC = 2,
    LUAJIT_MODE_ALLFUNC = 3,
    LUAJIT_MODE_ALLSUBFUNC = 4,
    LUAJIT_MODE_TRACE = 5,
    LUAJIT_MODE_WRAPCFUNC = 16,
    LUAJIT_MODE_MAX = 17
};

#define LUAJIT_MODE_MASK 255
#define LUAJIT_MODE_OFF 0
#define LUAJIT_MODE_ON 256
#define LUAJIT_MODE_FLUSH 512

/* Tells whether it has succeeded. To wrap, `index` has a light userdata: an `int (*)(lua_State *, lua_CFunction)`. */
int luaJIT_setmode(lua_State *, int index, int mode);

/* The profiler of `jit.profile`, whose modes and formats these take. `activity` is one of the letters N, I, C, G and J.
   A description of a stack lasts until the next is asked for. */

typedef void (*luaJIT_profile_callback)(void *data, lua_State *, int samples, int activity);

void luaJIT_profile_start(lua_State *, const char *mode, luaJIT_profile_callback, void *data);
void luaJIT_profile_stop(lua_State *);
const char *luaJIT_profile_dumpstack(lua_State *, const char *format, int depth, size_t *length);

#ifdef __cplusplus
}
#endif

#endif

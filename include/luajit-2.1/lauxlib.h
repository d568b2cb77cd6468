/* Lua 5.1's auxiliary library with LuaJIT's additions, as Gibbous provides it. Section 4 of the reference manual
   describes most names. */

#ifndef lauxlib_h
#define lauxlib_h

#include <stdio.h>

#include "lua.h"

#ifdef __cplusplus
extern "C" {
#endif

/* States, libraries and chunks */

#define LUA_ERRFILE 6

typedef struct luaL_Reg {
    const char *name;
    lua_CFunction func;
} luaL_Reg;

lua_State *luaL_newstate(void);
void luaL_register(lua_State *, const char *module, const luaL_Reg *list);
void luaL_openlib(lua_State *, const char *module, const luaL_Reg *list, int upvalues);
void luaL_setfuncs(lua_State *, const luaL_Reg *list, int upvalues);
void luaL_pushmodule(lua_State *, const char *module, int fields);
const char *luaL_findtable(lua_State *, int table, const char *path, int fields);
int luaL_loadstring(lua_State *, const char *source);
int luaL_loadbuffer(lua_State *, const char *bytes, size_t length, const char *name);
int luaL_loadbufferx(lua_State *, const char *bytes, size_t length, const char *name, const char *mode);
int luaL_loadfile(lua_State *, const char *file);
int luaL_loadfilex(lua_State *, const char *file, const char *mode);

#define luaL_newlibtable(L, list) lua_createtable((L), 0, (int)(sizeof(list) / sizeof(luaL_Reg)) - 1)
#define luaL_newlib(L, list) (luaL_newlibtable((L), list), luaL_setfuncs((L), (list), 0))
#define luaL_dostring(L, source) (luaL_loadstring((L), (source)) || lua_pcall((L), 0, LUA_MULTRET, 0))
#define luaL_dofile(L, file) (luaL_loadfile((L), (file)) || lua_pcall((L), 0, LUA_MULTRET, 0))

/* Arguments */

void luaL_checkany(lua_State *, int argument);
void luaL_checktype(lua_State *, int argument, int type);
lua_Integer luaL_checkinteger(lua_State *, int argument);
lua_Integer luaL_optinteger(lua_State *, int argument, lua_Integer otherwise);
lua_Number luaL_checknumber(lua_State *, int argument);
lua_Number luaL_optnumber(lua_State *, int argument, lua_Number otherwise);
const char *luaL_checklstring(lua_State *, int argument, size_t *length);
const char *luaL_optlstring(lua_State *, int argument, const char *otherwise, size_t *length);
int luaL_checkoption(lua_State *, int argument, const char *otherwise, const char *const options[]);
void luaL_checkstack(lua_State *, int count, const char *purpose);

#define luaL_checkint(L, argument) ((int)luaL_checkinteger((L), (argument)))
#define luaL_checklong(L, argument) ((long)luaL_checkinteger((L), (argument)))
#define luaL_checkstring(L, argument) luaL_checklstring((L), (argument), NULL)
#define luaL_optint(L, argument, otherwise) ((int)luaL_optinteger((L), (argument), (otherwise)))
#define luaL_optlong(L, argument, otherwise) ((long)luaL_optinteger((L), (argument), (otherwise)))
#define luaL_optstring(L, argument, otherwise) luaL_optlstring((L), (argument), (otherwise), NULL)
#define luaL_opt(L, check, argument, otherwise) \
    (lua_isnoneornil((L), (argument)) ? (otherwise) : check((L), (argument)))
#define luaL_argcheck(L, condition, argument, problem) \
    ((void)((condition) || luaL_argerror((L), (argument), (problem))))

/* Errors and results */

int luaL_error(lua_State *, const char *format, ...);
int luaL_argerror(lua_State *, int argument, const char *problem);
int luaL_typerror(lua_State *, int argument, const char *expected);
void luaL_where(lua_State *, int level);
void luaL_traceback(lua_State *, lua_State *subject, const char *message, int level);
int luaL_fileresult(lua_State *, int succeeded, const char *file);
int luaL_execresult(lua_State *, int status);

/* Metatables */

int luaL_newmetatable(lua_State *, const char *name);
void luaL_setmetatable(lua_State *, const char *name);
void *luaL_testudata(lua_State *, int index, const char *name);
void *luaL_checkudata(lua_State *, int argument, const char *name);
int luaL_getmetafield(lua_State *, int index, const char *event);
int luaL_callmeta(lua_State *, int index, const char *event);

#define luaL_getmetatable(L, name) lua_getfield((L), LUA_REGISTRYINDEX, (name))
#define luaL_typename(L, index) lua_typename((L), lua_type((L), (index)))

/* References */

#define LUA_REFNIL (-1)
#define LUA_NOREF (-2)

int luaL_ref(lua_State *, int table);
void luaL_unref(lua_State *, int table, int reference);

/* Building strings */

typedef struct luaL_Buffer {
    char *p;
    int lvl;
    lua_State *L;
    char buffer[LUAL_BUFFERSIZE];
} luaL_Buffer;

void luaL_buffinit(lua_State *, luaL_Buffer *);
char *luaL_prepbuffer(luaL_Buffer *);
void luaL_addstring(luaL_Buffer *, const char *text);
void luaL_addlstring(luaL_Buffer *, const char *bytes, size_t length);
void luaL_addvalue(luaL_Buffer *);
void luaL_pushresult(luaL_Buffer *);
const char *luaL_gsub(lua_State *, const char *text, const char *sought, const char *replacement);

#define luaL_addsize(B, count) ((B)->p += (count))
#define luaL_addchar(B, byte) \
    ((B)->p == (B)->buffer + LUAL_BUFFERSIZE ? (void)luaL_prepbuffer(B) : (void)0, *(B)->p++ = (char)(byte))
#define luaL_putchar luaL_addchar

#ifdef __cplusplus
}
#endif

#endif

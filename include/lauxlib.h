/* Lua 5.4's auxiliary library, as Gibbous provides it. Section 5 of the reference manual describes each name. */

#ifndef lauxlib_h
#define lauxlib_h

#include <stdio.h>

#include "lua.h"

#ifdef __cplusplus
extern "C" {
#endif

/* States, libraries and chunks */

#define LUA_GNAME "_G"
#define LUA_LOADED_TABLE "_LOADED"
#define LUA_PRELOAD_TABLE "_PRELOAD"
#define LUA_ERRFILE 6
#define LUAL_NUMSIZES 136

typedef struct luaL_Reg {
    const char *name;
    lua_CFunction func;
} luaL_Reg;

lua_State *luaL_newstate(void);
void luaL_checkversion_(lua_State *, lua_Number version, size_t numeric_sizes);
void luaL_setfuncs(lua_State *, const luaL_Reg *list, int upvalues);
void luaL_requiref(lua_State *, const char *module, lua_CFunction opener, int is_global);
int luaL_getsubtable(lua_State *, int table, const char *key);
int luaL_loadstring(lua_State *, const char *source);
int luaL_loadbufferx(lua_State *, const char *bytes, size_t length, const char *name, const char *mode);
int luaL_loadfilex(lua_State *, const char *file, const char *mode);

#define luaL_checkversion(L) luaL_checkversion_((L), LUA_VERSION_NUM, LUAL_NUMSIZES)
#define luaL_newlibtable(L, list) lua_createtable((L), 0, (int)(sizeof(list) / sizeof(luaL_Reg)) - 1)
#define luaL_newlib(L, list) (luaL_checkversion(L), luaL_newlibtable((L), list), luaL_setfuncs((L), (list), 0))
#define luaL_loadbuffer(L, bytes, length, name) luaL_loadbufferx((L), (bytes), (length), (name), NULL)
#define luaL_loadfile(L, file) luaL_loadfilex((L), (file), NULL)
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

#define luaL_checkstring(L, argument) luaL_checklstring((L), (argument), NULL)
#define luaL_optstring(L, argument, otherwise) luaL_optlstring((L), (argument), (otherwise), NULL)
#define luaL_opt(L, check, argument, otherwise) \
    (lua_isnoneornil((L), (argument)) ? (otherwise) : check((L), (argument)))
#define luaL_argcheck(L, condition, argument, problem) \
    ((void)((condition) || luaL_argerror((L), (argument), (problem))))
#define luaL_argexpected(L, condition, argument, expected) \
    ((void)((condition) || luaL_typeerror((L), (argument), (expected))))

/* Errors */

int luaL_error(lua_State *, const char *format, ...);
int luaL_argerror(lua_State *, int argument, const char *problem);
int luaL_typeerror(lua_State *, int argument, const char *expected);
void luaL_where(lua_State *, int level);
void luaL_traceback(lua_State *, lua_State *subject, const char *message, int level);

#if defined GIBBOUS_LUA_5_5 && defined LUA_FAILISFALSE
#define luaL_pushfail(L) lua_pushboolean((L), 0)
#else
#define luaL_pushfail(L) lua_pushnil(L)
#endif

/* Metatables, and the conversions that consult them */

int luaL_newmetatable(lua_State *, const char *name);
void luaL_setmetatable(lua_State *, const char *name);
void *luaL_testudata(lua_State *, int index, const char *name);
void *luaL_checkudata(lua_State *, int argument, const char *name);
int luaL_getmetafield(lua_State *, int index, const char *event);
int luaL_callmeta(lua_State *, int index, const char *event);
lua_Integer luaL_len(lua_State *, int index);
const char *luaL_tolstring(lua_State *, int index, size_t *length);

#define luaL_getmetatable(L, name) lua_getfield((L), LUA_REGISTRYINDEX, (name))
#define luaL_typename(L, index) lua_typename((L), lua_type((L), (index)))
#define luaL_intop(operation, left, right) ((lua_Integer)((lua_Unsigned)(left) operation (lua_Unsigned)(right)))

/* References */

#define LUA_REFNIL (-1)
#define LUA_NOREF (-2)

int luaL_ref(lua_State *, int table);
void luaL_unref(lua_State *, int table, int reference);

/* Building strings */

typedef struct luaL_Buffer {
    char *b;
    size_t size, n;
    lua_State *L;
    union {
        LUAI_MAXALIGN;
        char b[LUAL_BUFFERSIZE];
    } init;
} luaL_Buffer;

void luaL_buffinit(lua_State *, luaL_Buffer *);
char *luaL_buffinitsize(lua_State *, luaL_Buffer *, size_t room);
char *luaL_prepbuffsize(luaL_Buffer *, size_t room);
void luaL_addstring(luaL_Buffer *, const char *text);
void luaL_addlstring(luaL_Buffer *, const char *bytes, size_t length);
void luaL_addvalue(luaL_Buffer *);
void luaL_addgsub(luaL_Buffer *, const char *text, const char *sought, const char *replacement);
void luaL_pushresult(luaL_Buffer *);
void luaL_pushresultsize(luaL_Buffer *, size_t added);
const char *luaL_gsub(lua_State *, const char *text, const char *sought, const char *replacement);

#define luaL_buffaddr(buffer) ((buffer)->b)
#define luaL_bufflen(buffer) ((buffer)->n)
#define luaL_addsize(buffer, count) ((buffer)->n += (count))
#define luaL_buffsub(buffer, count) ((buffer)->n -= (count))
#define luaL_prepbuffer(buffer) luaL_prepbuffsize((buffer), LUAL_BUFFERSIZE)
#define luaL_addchar(buffer, byte) \
    ((buffer)->n == (buffer)->size ? (void)luaL_prepbuffsize((buffer), 1) : (void)0, \
     (buffer)->b[(buffer)->n++] = (byte))

/* Files */

#define LUA_FILEHANDLE "FILE*"

typedef struct luaL_Stream {
    FILE *f;
    lua_CFunction closef;
} luaL_Stream;

int luaL_fileresult(lua_State *, int succeeded, const char *file);
int luaL_execresult(lua_State *, int status);

/* What programs modelled on the lua command use. They may define their own first. */

#ifndef GIBBOUS_LUA_5_5
#ifndef lua_writestring
#define lua_writestring(bytes, length) fwrite((bytes), 1, (length), stdout)
#endif
#ifndef lua_writeline
#define lua_writeline() (lua_writestring("\n", 1), fflush(stdout))
#endif
#ifndef lua_writestringerror
#define lua_writestringerror(format, argument) (fprintf(stderr, (format), (argument)), fflush(stderr))
#endif
#ifndef lua_assert
#define lua_assert(condition) ((void)0)
#endif
#endif

#ifdef LUA_COMPAT_APIINTCASTS
#define luaL_checkint(L, argument) ((int)luaL_checkinteger((L), (argument)))
#define luaL_checklong(L, argument) ((long)luaL_checkinteger((L), (argument)))
#define luaL_checkunsigned(L, argument) ((lua_Unsigned)luaL_checkinteger((L), (argument)))
#define luaL_optint(L, argument, otherwise) ((int)luaL_optinteger((L), (argument), (otherwise)))
#define luaL_optlong(L, argument, otherwise) ((long)luaL_optinteger((L), (argument), (otherwise)))
#define luaL_optunsigned(L, argument, otherwise) \
    ((lua_Unsigned)luaL_optinteger((L), (argument), (lua_Integer)(otherwise)))
#endif

#ifdef __cplusplus
}
#endif

#endif

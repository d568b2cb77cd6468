/* Lua 5.1's C API with the additions of LuaJIT and OpenResty, as Gibbous provides it. Section 3 of the Lua 5.1 reference
   manual describes most names. */

#ifndef lua_h
#define lua_h

#include <stdarg.h>
#include <stddef.h>

#include "luaconf.h"

#ifdef __cplusplus
extern "C" {
#endif

#define LUA_VERSION_NUM 501
#define LUA_VERSION "Lua 5.1"
#define LUA_RELEASE "Lua 5.1.4"
#define LUA_COPYRIGHT "Gibbous, an implementation of the language by Lua.org, PUC-Rio"
#define LUA_AUTHORS "The Gibbous project"
#define LUA_SIGNATURE "\033Lua"

extern const char lua_ident[];

typedef struct lua_State lua_State;
typedef struct lua_Debug lua_Debug;
typedef LUA_INTEGER lua_Integer;
typedef LUA_NUMBER lua_Number;

typedef int (*lua_CFunction)(lua_State *);
typedef void *(*lua_Alloc)(void *data, void *block, size_t old_size, size_t new_size);
typedef const char *(*lua_Reader)(lua_State *, void *data, size_t *size);
typedef int (*lua_Writer)(lua_State *, const void *bytes, size_t size, void *data);
typedef void (*lua_Hook)(lua_State *, lua_Debug *);

/* States */

lua_State *lua_newstate(lua_Alloc, void *data);
void lua_close(lua_State *);
const lua_Number *lua_version(lua_State *);
lua_Alloc lua_getallocf(lua_State *, void **data);
void lua_setallocf(lua_State *, lua_Alloc, void *data);
lua_CFunction lua_atpanic(lua_State *, lua_CFunction);

/* The stack and its indices */

#define LUA_MINSTACK 20
#define LUA_REGISTRYINDEX (-10000)
#define LUA_ENVIRONINDEX (-10001)
#define LUA_GLOBALSINDEX (-10002)
#define lua_upvalueindex(nth) (LUA_GLOBALSINDEX - (nth))

int lua_gettop(lua_State *);
void lua_settop(lua_State *, int index);
int lua_checkstack(lua_State *, int count);
void lua_pushvalue(lua_State *, int index);
void lua_copy(lua_State *, int from, int to);
void lua_insert(lua_State *, int index);
void lua_remove(lua_State *, int index);
void lua_replace(lua_State *, int index);
void lua_xmove(lua_State *from, lua_State *to, int count);

#define lua_pop(L, count) lua_settop((L), -1 - (count))

/* Types. That of the FFI's C data is 10, and has no name. */

#define LUA_TNONE (-1)
#define LUA_TNIL 0
#define LUA_TBOOLEAN 1
#define LUA_TLIGHTUSERDATA 2
#define LUA_TNUMBER 3
#define LUA_TSTRING 4
#define LUA_TTABLE 5
#define LUA_TFUNCTION 6
#define LUA_TUSERDATA 7
#define LUA_TTHREAD 8

int lua_type(lua_State *, int index);
const char *lua_typename(lua_State *, int type);
int lua_isnumber(lua_State *, int index);
int lua_isstring(lua_State *, int index);
int lua_iscfunction(lua_State *, int index);
int lua_isuserdata(lua_State *, int index);

#define lua_isnone(L, index) (lua_type((L), (index)) == LUA_TNONE)
#define lua_isnil(L, index) (lua_type((L), (index)) == LUA_TNIL)
#define lua_isnoneornil(L, index) (lua_type((L), (index)) <= LUA_TNIL)
#define lua_isboolean(L, index) (lua_type((L), (index)) == LUA_TBOOLEAN)
#define lua_islightuserdata(L, index) (lua_type((L), (index)) == LUA_TLIGHTUSERDATA)
#define lua_istable(L, index) (lua_type((L), (index)) == LUA_TTABLE)
#define lua_isfunction(L, index) (lua_type((L), (index)) == LUA_TFUNCTION)
#define lua_isthread(L, index) (lua_type((L), (index)) == LUA_TTHREAD)

/* From Lua to C */

int lua_toboolean(lua_State *, int index);
lua_Integer lua_tointeger(lua_State *, int index);
lua_Integer lua_tointegerx(lua_State *, int index, int *succeeded);
lua_Number lua_tonumber(lua_State *, int index);
lua_Number lua_tonumberx(lua_State *, int index, int *succeeded);
const char *lua_tolstring(lua_State *, int index, size_t *length);
lua_CFunction lua_tocfunction(lua_State *, int index);
void *lua_touserdata(lua_State *, int index);
lua_State *lua_tothread(lua_State *, int index);
const void *lua_topointer(lua_State *, int index);

#define lua_tostring(L, index) lua_tolstring((L), (index), NULL)

/* From C to Lua */

void lua_pushnil(lua_State *);
void lua_pushboolean(lua_State *, int truth);
void lua_pushinteger(lua_State *, lua_Integer);
void lua_pushnumber(lua_State *, lua_Number);
void lua_pushstring(lua_State *, const char *text);
void lua_pushlstring(lua_State *, const char *bytes, size_t length);
const char *lua_pushfstring(lua_State *, const char *format, ...);
const char *lua_pushvfstring(lua_State *, const char *format, va_list);
void lua_pushcclosure(lua_State *, lua_CFunction, int upvalues);
void lua_pushlightuserdata(lua_State *, void *pointer);
void *lua_newuserdata(lua_State *, size_t size);

#define lua_pushliteral(L, literal) lua_pushlstring((L), "" literal, sizeof(literal) - 1)
#define lua_pushcfunction(L, function) lua_pushcclosure((L), (function), 0)

/* Tables and environments */

void lua_createtable(lua_State *, int elements, int fields);
int lua_next(lua_State *, int table);
int lua_getmetatable(lua_State *, int index);
int lua_setmetatable(lua_State *, int index);
void lua_getfenv(lua_State *, int index);
int lua_setfenv(lua_State *, int index);

void lua_gettable(lua_State *, int table);
void lua_settable(lua_State *, int table);
void lua_getfield(lua_State *, int table, const char *key);
void lua_setfield(lua_State *, int table, const char *key);

void lua_rawget(lua_State *, int table);
void lua_rawset(lua_State *, int table);
void lua_rawgeti(lua_State *, int table, int key);
void lua_rawseti(lua_State *, int table, int key);

#define lua_newtable(L) lua_createtable((L), 0, 0)
#define lua_getglobal(L, name) lua_getfield((L), LUA_GLOBALSINDEX, (name))
#define lua_setglobal(L, name) lua_setfield((L), LUA_GLOBALSINDEX, (name))
#define lua_register(L, name, function) (lua_pushcclosure((L), (function), 0), lua_setglobal((L), (name)))

/* Operators */

int lua_equal(lua_State *, int left, int right);
int lua_rawequal(lua_State *, int left, int right);
int lua_lessthan(lua_State *, int left, int right);
void lua_concat(lua_State *, int count);
size_t lua_objlen(lua_State *, int index);

/* Calls, errors and chunks */

#define LUA_MULTRET (-1)

#define LUA_OK 0
#define LUA_YIELD 1
#define LUA_ERRRUN 2
#define LUA_ERRSYNTAX 3
#define LUA_ERRMEM 4
#define LUA_ERRERR 5

void lua_call(lua_State *, int arguments, int results);
int lua_pcall(lua_State *, int arguments, int results, int handler);
int lua_cpcall(lua_State *, lua_CFunction, void *data);
int lua_error(lua_State *);
int lua_load(lua_State *, lua_Reader, void *data, const char *name);
int lua_loadx(lua_State *, lua_Reader, void *data, const char *name, const char *mode);
int lua_dump(lua_State *, lua_Writer, void *data);

/* Threads */

lua_State *lua_newthread(lua_State *);
int lua_pushthread(lua_State *);
int lua_status(lua_State *);
int lua_isyieldable(lua_State *);
int lua_resume(lua_State *, int arguments);
int lua_yield(lua_State *, int results);
void lua_setlevel(lua_State *from, lua_State *to);

/* OpenResty's. A thread has two words for its host, which start as its creator's. Resetting a thread makes it as if
   the first argument had just created it. */

#define HAVE_LUA_EXDATA2 1
#define HAVE_LUA_RESETTHREAD 1

void *lua_getexdata(lua_State *);
void lua_setexdata(lua_State *, void *data);
void *lua_getexdata2(lua_State *);
void lua_setexdata2(lua_State *, void *data);
void lua_resetthread(lua_State *, lua_State *subject);

/* The collector */

#define LUA_GCSTOP 0
#define LUA_GCRESTART 1
#define LUA_GCCOLLECT 2
#define LUA_GCCOUNT 3
#define LUA_GCCOUNTB 4
#define LUA_GCSTEP 5
#define LUA_GCSETPAUSE 6
#define LUA_GCSETSTEPMUL 7
#define LUA_GCISRUNNING 9
int lua_gc(lua_State *, int request, int argument);

/* Debugging */

struct lua_Debug {
    int event;
    const char *name, *namewhat;      /* option n */
    const char *what, *source;        /* option S */
    int currentline;                  /* option l */
    int nups;                         /* option u */
    int linedefined, lastlinedefined; /* option S */
    char short_src[LUA_IDSIZE];       /* option S */
    int i_ci;                         /* identifies the frame */
};

int lua_getstack(lua_State *, int level, lua_Debug *);
int lua_getinfo(lua_State *, const char *options, lua_Debug *);
const char *lua_getlocal(lua_State *, const lua_Debug *, int nth);
const char *lua_setlocal(lua_State *, const lua_Debug *, int nth);
const char *lua_getupvalue(lua_State *, int function, int nth);
const char *lua_setupvalue(lua_State *, int function, int nth);
void *lua_upvalueid(lua_State *, int function, int nth);
void lua_upvaluejoin(lua_State *, int target, int target_nth, int source, int source_nth);

#define LUA_HOOKCALL 0
#define LUA_HOOKRET 1
#define LUA_HOOKLINE 2
#define LUA_HOOKCOUNT 3
#define LUA_HOOKTAILRET 4
#define LUA_MASKCALL 1
#define LUA_MASKRET 2
#define LUA_MASKLINE 4
#define LUA_MASKCOUNT 8

int lua_sethook(lua_State *, lua_Hook, int mask, int count);
lua_Hook lua_gethook(lua_State *);
int lua_gethookmask(lua_State *);
int lua_gethookcount(lua_State *);

/* Names from Lua 5.0 */

#define lua_Chunkreader lua_Reader
#define lua_Chunkwriter lua_Writer
#define lua_open() luaL_newstate()
#define lua_strlen(L, index) lua_objlen((L), (index))
#define lua_getregistry(L) lua_pushvalue((L), LUA_REGISTRYINDEX)
#define lua_getgccount(L) lua_gc((L), LUA_GCCOUNT, 0)

#ifdef __cplusplus
}
#endif

#endif

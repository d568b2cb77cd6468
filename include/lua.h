/* Lua 5.4's C API, as Gibbous provides it. Section 4 of the Lua 5.4 reference manual describes each name.
   The header in lua5.5/ includes this one for what they have in common. */

#ifndef lua_h
#define lua_h

#include <stdarg.h>
#include <stddef.h>

#include "luaconf.h"

#ifdef __cplusplus
extern "C" {
#endif

#ifndef GIBBOUS_LUA_5_5
#define LUA_VERSION_NUM 504
#define LUA_VERSION_RELEASE_NUM 50408
#define LUA_VERSION_MAJOR "5"
#define LUA_VERSION_MINOR "4"
#define LUA_VERSION_RELEASE "8"
#define LUA_VERSION "Lua 5.4"
#define LUA_RELEASE "Lua 5.4.8"
#endif

#define LUA_COPYRIGHT LUA_RELEASE "  Gibbous, an implementation of the language by Lua.org, PUC-Rio"
#define LUA_AUTHORS "The Gibbous project"
#define LUA_SIGNATURE "\033Lua"

extern const char lua_ident[];

typedef struct lua_State lua_State;
typedef struct lua_Debug lua_Debug;
typedef LUA_INTEGER lua_Integer;
typedef LUA_UNSIGNED lua_Unsigned;
typedef LUA_NUMBER lua_Number;
typedef LUA_KCONTEXT lua_KContext;

typedef int (*lua_CFunction)(lua_State *);
typedef int (*lua_KFunction)(lua_State *, int status, lua_KContext context);
typedef void *(*lua_Alloc)(void *data, void *block, size_t old_size, size_t new_size);
typedef const char *(*lua_Reader)(lua_State *, void *data, size_t *size);
typedef int (*lua_Writer)(lua_State *, const void *bytes, size_t size, void *data);
typedef void (*lua_WarnFunction)(void *data, const char *piece, int continues);
typedef void (*lua_Hook)(lua_State *, lua_Debug *);

/* States */

void lua_close(lua_State *);
lua_Number lua_version(lua_State *);
lua_Alloc lua_getallocf(lua_State *, void **data);
void lua_setallocf(lua_State *, lua_Alloc, void *data);
lua_CFunction lua_atpanic(lua_State *, lua_CFunction);
void lua_setwarnf(lua_State *, lua_WarnFunction, void *data);
void lua_warning(lua_State *, const char *piece, int continues);

#define lua_getextraspace(L) ((void *)((void **)(L) - 1))

/* The stack and its indices */

#define LUA_MINSTACK 20
#define LUA_RIDX_GLOBALS 2
#define lua_upvalueindex(nth) (LUA_REGISTRYINDEX - (nth))

int lua_gettop(lua_State *);
void lua_settop(lua_State *, int index);
int lua_absindex(lua_State *, int index);
int lua_checkstack(lua_State *, int count);
void lua_pushvalue(lua_State *, int index);
void lua_copy(lua_State *, int from, int to);
void lua_rotate(lua_State *, int index, int count);
void lua_xmove(lua_State *from, lua_State *to, int count);
void lua_toclose(lua_State *, int index);
void lua_closeslot(lua_State *, int index);

#define lua_pop(L, count) lua_settop((L), -1 - (count))
#define lua_insert(L, index) lua_rotate((L), (index), 1)
#define lua_remove(L, index) (lua_rotate((L), (index), -1), lua_settop((L), -2))
#define lua_replace(L, index) (lua_copy((L), -1, (index)), lua_settop((L), -2))

/* Types */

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
#define LUA_NUMTYPES 9

int lua_type(lua_State *, int index);
const char *lua_typename(lua_State *, int type);
int lua_isinteger(lua_State *, int index);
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
lua_Integer lua_tointegerx(lua_State *, int index, int *succeeded);
lua_Number lua_tonumberx(lua_State *, int index, int *succeeded);
const char *lua_tolstring(lua_State *, int index, size_t *length);
lua_CFunction lua_tocfunction(lua_State *, int index);
void *lua_touserdata(lua_State *, int index);
lua_State *lua_tothread(lua_State *, int index);
const void *lua_topointer(lua_State *, int index);

#define lua_tointeger(L, index) lua_tointegerx((L), (index), NULL)
#define lua_tonumber(L, index) lua_tonumberx((L), (index), NULL)
#define lua_tostring(L, index) lua_tolstring((L), (index), NULL)

/* From C to Lua */

void lua_pushnil(lua_State *);
void lua_pushboolean(lua_State *, int truth);
void lua_pushinteger(lua_State *, lua_Integer);
void lua_pushnumber(lua_State *, lua_Number);
size_t lua_stringtonumber(lua_State *, const char *numeral);
const char *lua_pushstring(lua_State *, const char *text);
const char *lua_pushlstring(lua_State *, const char *bytes, size_t length);
const char *lua_pushfstring(lua_State *, const char *format, ...);
const char *lua_pushvfstring(lua_State *, const char *format, va_list);
void lua_pushcclosure(lua_State *, lua_CFunction, int upvalues);
void lua_pushlightuserdata(lua_State *, void *pointer);

#define lua_pushliteral(L, literal) lua_pushstring((L), "" literal)
#define lua_pushcfunction(L, function) lua_pushcclosure((L), (function), 0)

/* Tables */

void lua_createtable(lua_State *, int elements, int fields);
int lua_next(lua_State *, int table);
int lua_getmetatable(lua_State *, int index);
int lua_setmetatable(lua_State *, int index);

int lua_gettable(lua_State *, int table);
void lua_settable(lua_State *, int table);
int lua_getfield(lua_State *, int table, const char *key);
void lua_setfield(lua_State *, int table, const char *key);
int lua_geti(lua_State *, int table, lua_Integer key);
void lua_seti(lua_State *, int table, lua_Integer key);
int lua_getglobal(lua_State *, const char *name);
void lua_setglobal(lua_State *, const char *name);

int lua_rawget(lua_State *, int table);
void lua_rawset(lua_State *, int table);
int lua_rawgeti(lua_State *, int table, lua_Integer key);
void lua_rawseti(lua_State *, int table, lua_Integer key);
int lua_rawgetp(lua_State *, int table, const void *key);
void lua_rawsetp(lua_State *, int table, const void *key);

#define lua_newtable(L) lua_createtable((L), 0, 0)
#define lua_pushglobaltable(L) ((void)lua_rawgeti((L), LUA_REGISTRYINDEX, LUA_RIDX_GLOBALS))
#define lua_register(L, name, function) (lua_pushcclosure((L), (function), 0), lua_setglobal((L), (name)))

/* Userdata */

void *lua_newuserdatauv(lua_State *, size_t size, int user_values);
int lua_getiuservalue(lua_State *, int userdata, int nth);
int lua_setiuservalue(lua_State *, int userdata, int nth);

#define lua_newuserdata(L, size) lua_newuserdatauv((L), (size), 1)
#define lua_getuservalue(L, userdata) lua_getiuservalue((L), (userdata), 1)
#define lua_setuservalue(L, userdata) lua_setiuservalue((L), (userdata), 1)

/* Operators */

#define LUA_OPADD 0
#define LUA_OPSUB 1
#define LUA_OPMUL 2
#define LUA_OPMOD 3
#define LUA_OPPOW 4
#define LUA_OPDIV 5
#define LUA_OPIDIV 6
#define LUA_OPBAND 7
#define LUA_OPBOR 8
#define LUA_OPBXOR 9
#define LUA_OPSHL 10
#define LUA_OPSHR 11
#define LUA_OPUNM 12
#define LUA_OPBNOT 13
void lua_arith(lua_State *, int operation);

#define LUA_OPEQ 0
#define LUA_OPLT 1
#define LUA_OPLE 2
int lua_compare(lua_State *, int left, int right, int comparison);

int lua_rawequal(lua_State *, int left, int right);
void lua_concat(lua_State *, int count);
void lua_len(lua_State *, int index);
lua_Unsigned lua_rawlen(lua_State *, int index);

/* Calls, errors and chunks */

#define LUA_MULTRET (-1)

#define LUA_OK 0
#define LUA_YIELD 1
#define LUA_ERRRUN 2
#define LUA_ERRSYNTAX 3
#define LUA_ERRMEM 4
#define LUA_ERRERR 5

void lua_callk(lua_State *, int arguments, int results, lua_KContext, lua_KFunction);
int lua_pcallk(lua_State *, int arguments, int results, int handler, lua_KContext, lua_KFunction);
int lua_error(lua_State *);
int lua_load(lua_State *, lua_Reader, void *data, const char *name, const char *mode);
int lua_dump(lua_State *, lua_Writer, void *data, int strip);

#define lua_call(L, arguments, results) lua_callk((L), (arguments), (results), 0, NULL)
#define lua_pcall(L, arguments, results, handler) lua_pcallk((L), (arguments), (results), (handler), 0, NULL)

/* Threads */

lua_State *lua_newthread(lua_State *);
int lua_pushthread(lua_State *);
int lua_status(lua_State *);
int lua_isyieldable(lua_State *);
int lua_resume(lua_State *, lua_State *from, int arguments, int *results);
int lua_yieldk(lua_State *, int results, lua_KContext, lua_KFunction);
int lua_closethread(lua_State *, lua_State *from);

#define lua_yield(L, results) lua_yieldk((L), (results), 0, NULL)

/* The collector */

#define LUA_GCSTOP 0
#define LUA_GCRESTART 1
#define LUA_GCCOLLECT 2
#define LUA_GCCOUNT 3
#define LUA_GCCOUNTB 4
#define LUA_GCSTEP 5
int lua_gc(lua_State *, int request, ...);

/* Debugging */

struct lua_Debug {
    int event;
    const char *name, *namewhat;        /* option n */
    const char *what, *source;          /* option S */
    size_t srclen;                      /* option S */
    int currentline;                    /* option l */
    int linedefined, lastlinedefined;   /* option S */
    unsigned char nups, nparams;        /* option u */
    char isvararg;                      /* option u */
#ifdef GIBBOUS_LUA_5_5
    unsigned char extraargs;            /* option t */
    char istailcall;                    /* option t */
    int ftransfer, ntransfer;           /* option r */
#else
    char istailcall;                    /* option t */
    unsigned short ftransfer, ntransfer; /* option r */
#endif
    char short_src[LUA_IDSIZE];         /* option S */
    void *i_ci;                         /* identifies the frame; not a pointer that can be followed */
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
#define LUA_HOOKTAILCALL 4
#define LUA_MASKCALL 1
#define LUA_MASKRET 2
#define LUA_MASKLINE 4
#define LUA_MASKCOUNT 8

void lua_sethook(lua_State *, lua_Hook, int mask, int count);
lua_Hook lua_gethook(lua_State *);
int lua_gethookmask(lua_State *);
int lua_gethookcount(lua_State *);

/* What Lua 5.5 has changed or dropped */

#ifndef GIBBOUS_LUA_5_5

lua_State *lua_newstate(lua_Alloc, void *data);
int lua_resetthread(lua_State *);
int lua_setcstacklimit(lua_State *, unsigned int limit);

#define LUA_REGISTRYINDEX (-1001000)
#define LUA_RIDX_MAINTHREAD 1
#define LUA_RIDX_LAST 2
#define LUA_NUMTAGS 9

#define LUA_GCSETPAUSE 6
#define LUA_GCSETSTEPMUL 7
#define LUA_GCISRUNNING 9
#define LUA_GCGEN 10
#define LUA_GCINC 11

#ifdef LUA_COMPAT_APIINTCASTS
#define lua_pushunsigned(L, value) lua_pushinteger((L), (lua_Integer)(value))
#define lua_tounsignedx(L, index, succeeded) ((lua_Unsigned)lua_tointegerx((L), (index), (succeeded)))
#define lua_tounsigned(L, index) lua_tounsignedx((L), (index), NULL)
#endif

#endif

#ifdef __cplusplus
}
#endif

#endif

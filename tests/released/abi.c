/* What the released headers compiled into a module or a host. This compiles only while today's headers say the same, so
   whatever is then built against them has the released binary interface. */

#include "gibbous.h"
#include "lauxlib.h"
#include "lualib.h"

#define HOLDS(condition) _Static_assert(condition, #condition)
#define IS(type, released) _Generic((type)0, released: 1, default: 0)
#define FIELD(type, name, offset, size) HOLDS(offsetof(type, name) == (offset) && sizeof((type *)0)->name == (size))

HOLDS(IS(lua_Integer, long long) && IS(lua_Unsigned, unsigned long long) && IS(lua_Number, double) && IS(lua_KContext, long));
HOLDS(LUA_VERSION_NUM == 504 && LUAL_NUMSIZES == 136 && LUA_EXTRASPACE == 8 && LUA_MINSTACK == 20 && LUA_MULTRET == -1);
HOLDS(LUA_REGISTRYINDEX == -1001000 && lua_upvalueindex(1) == -1001001 && LUA_RIDX_MAINTHREAD == 1 && LUA_RIDX_GLOBALS == 2);
HOLDS(LUA_REFNIL == -1 && LUA_NOREF == -2);

HOLDS(LUA_TNONE == -1 && LUA_TNIL == 0 && LUA_TBOOLEAN == 1 && LUA_TLIGHTUSERDATA == 2 && LUA_TNUMBER == 3);
HOLDS(LUA_TSTRING == 4 && LUA_TTABLE == 5 && LUA_TFUNCTION == 6 && LUA_TUSERDATA == 7 && LUA_TTHREAD == 8);

HOLDS(LUA_OK == 0 && LUA_YIELD == 1 && LUA_ERRRUN == 2 && LUA_ERRSYNTAX == 3 && LUA_ERRMEM == 4 && LUA_ERRERR == 5);
HOLDS(LUA_ERRFILE == 6 && GIBBOUS_TIMEDOUT == 1 && GIBBOUS_INTERRUPTED == 2);

HOLDS(LUA_OPADD == 0 && LUA_OPSUB == 1 && LUA_OPMUL == 2 && LUA_OPMOD == 3 && LUA_OPPOW == 4 && LUA_OPDIV == 5);
HOLDS(LUA_OPIDIV == 6 && LUA_OPBAND == 7 && LUA_OPBOR == 8 && LUA_OPBXOR == 9 && LUA_OPSHL == 10 && LUA_OPSHR == 11);
HOLDS(LUA_OPUNM == 12 && LUA_OPBNOT == 13 && LUA_OPEQ == 0 && LUA_OPLT == 1 && LUA_OPLE == 2);

HOLDS(LUA_GCSTOP == 0 && LUA_GCRESTART == 1 && LUA_GCCOLLECT == 2 && LUA_GCCOUNT == 3 && LUA_GCCOUNTB == 4 && LUA_GCSTEP == 5);
HOLDS(LUA_GCSETPAUSE == 6 && LUA_GCSETSTEPMUL == 7 && LUA_GCISRUNNING == 9 && LUA_GCGEN == 10 && LUA_GCINC == 11);

HOLDS(LUA_HOOKCALL == 0 && LUA_HOOKRET == 1 && LUA_HOOKLINE == 2 && LUA_HOOKCOUNT == 3 && LUA_HOOKTAILCALL == 4);
HOLDS(LUA_MASKCALL == 1 && LUA_MASKRET == 2 && LUA_MASKLINE == 4 && LUA_MASKCOUNT == 8);

HOLDS(sizeof(lua_Debug) == 136 && sizeof(luaL_Buffer) == 1056 && sizeof(luaL_Reg) == 16 && sizeof(luaL_Stream) == 16);
FIELD(lua_Debug, event, 0, 4);
FIELD(lua_Debug, name, 8, 8);
FIELD(lua_Debug, namewhat, 16, 8);
FIELD(lua_Debug, what, 24, 8);
FIELD(lua_Debug, source, 32, 8);
FIELD(lua_Debug, srclen, 40, 8);
FIELD(lua_Debug, currentline, 48, 4);
FIELD(lua_Debug, linedefined, 52, 4);
FIELD(lua_Debug, lastlinedefined, 56, 4);
FIELD(lua_Debug, nups, 60, 1);
FIELD(lua_Debug, nparams, 61, 1);
FIELD(lua_Debug, isvararg, 62, 1);
FIELD(lua_Debug, istailcall, 63, 1);
FIELD(lua_Debug, ftransfer, 64, 2);
FIELD(lua_Debug, ntransfer, 66, 2);
FIELD(lua_Debug, short_src, 68, 60);
FIELD(luaL_Buffer, b, 0, 8);
FIELD(luaL_Buffer, size, 8, 8);
FIELD(luaL_Buffer, n, 16, 8);
FIELD(luaL_Buffer, L, 24, 8);
FIELD(luaL_Reg, func, 8, 8);
FIELD(luaL_Stream, closef, 8, 8);

/* Gibbous's own functions. The others have the signatures in Lua 5.4's manual, which `.ci/c-software` checks. */
lua_State *gibbous_newstate(lua_Alloc, void *, const char *, char *, size_t);
void gibbous_settimeout(lua_State *, double);
void gibbous_setmemorylimit(lua_State *, size_t);
void gibbous_interrupt(lua_State *);
int gibbous_stopped(lua_State *);

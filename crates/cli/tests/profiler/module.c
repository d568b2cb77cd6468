/* A C module that works, calls the C library, and sleeps. */

#include <poll.h>
#include <string.h>
#include <time.h>

#include "lauxlib.h"

__attribute__((noinline)) static lua_Unsigned mix(lua_Integer rounds) {
  lua_Unsigned hash = 1;
  while (rounds-- > 0) hash = (hash ^ hash >> 7) * 31 + 1;
  return hash;
}

static int l_hash(lua_State *L) {
  lua_pushinteger(L, (lua_Integer)mix(luaL_checkinteger(L, 1)));
  return 1;
}

static int l_measure(lua_State *L) {
  lua_pushinteger(L, (lua_Integer)strlen(luaL_checkstring(L, 1)));
  return 1;
}

/* A signal with a handler makes either call fail, whatever its flags. */
static int l_nap(lua_State *L) {
  struct timespec moment = {0, 1000};
  lua_pushboolean(L, nanosleep(&moment, NULL) == 0 && poll(NULL, 0, 0) == 0);
  return 1;
}

int luaopen_module(lua_State *L) {
  static const luaL_Reg functions[] = {{"hash", l_hash}, {"measure", l_measure}, {"nap", l_nap}, {NULL, NULL}};
  luaL_newlib(L, functions);
  return 1;
}

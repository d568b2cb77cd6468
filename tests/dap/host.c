/* A host that knows nothing of debuggers. For each line of its input it calls `handle`, which main.lua defines. */
#include <lauxlib.h>
#include <lualib.h>
#include <stdio.h>

int main(void) {
  char line[100];
  lua_State *L = luaL_newstate();
  luaL_openlibs(L);
  if (luaL_dofile(L, "main.lua") != LUA_OK) return 1;
  while (fgets(line, sizeof line, stdin) != NULL) {
    lua_getglobal(L, "handle");
    lua_pushstring(L, line);
    lua_pcall(L, 1, 1, 0);
    printf("%s %d\n", lua_tostring(L, -1), lua_gethookmask(L));
    fflush(stdout);
    lua_pop(L, 1);
  }
  lua_close(L);
  /* The port is free again for the next state. */
  lua_close(luaL_newstate());
  return 0;
}

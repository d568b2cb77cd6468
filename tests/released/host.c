#include <stdio.h>

#include "gibbous.h"
#include "lauxlib.h"
#include "lualib.h"

int main(void) {
  char reason[200];
  lua_State *L = gibbous_newstate(NULL, NULL, "--sandbox --max-memory=64M", reason, sizeof reason);
  if (!L) {
    fprintf(stderr, "%s\n", reason);
    return 1;
  }
  luaL_openlibs(L);
  gibbous_settimeout(L, 0.1);
  if (luaL_dostring(L, "while true do end")) puts(lua_tostring(L, -1));  // --> time limit exceeded
  lua_close(L);
  return 0;
}

/* Says which Lua it runs on and what it has inherited, and starts itself again by each list form of exec. */

#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "lauxlib.h"
#include "lualib.h"

int main(int count, char **words) {
    lua_State *L = luaL_newstate();
    luaL_openlibs(L);
    const char *runtime = luaL_dostring(L, "require 'gibbous'") ? "another Lua" : "Gibbous";
    printf("on %s, %s SIGPIPE\n", runtime, signal(SIGPIPE, SIG_IGN) == SIG_IGN ? "ignoring" : "heeding");
    fflush(stdout);
    if (count == 1) execl(words[0], words[0], "1", (char *)NULL);
    if (count == 2) execlp(words[0], words[0], "1", "2", (char *)NULL);
    if (count == 3) execle(words[0], words[0], "1", "2", "3", (char *)NULL, (char *[]){NULL});
    return count != 4;
}

/* Runs a script in a state whose allocator refuses to go past a cap: host BYTES SCRIPT ARGUMENT. */
#include <stdio.h>
#include <stdlib.h>

#include "lauxlib.h"
#include "lualib.h"

static void *allocate(void *context, void *old, size_t old_size, size_t size) {
  size_t *room = context;
  size_t had = old ? old_size : 0;
  if (size == 0) {
    free(old);
    *room += had;
    return NULL;
  }
  if (size > *room + had) return NULL;
  void *memory = realloc(old, size);
  if (memory) *room = *room + had - size;
  return memory;
}

int main(int count, char **arguments) {
  if (count != 4) return EXIT_FAILURE;
  const size_t cap = strtoull(arguments[1], NULL, 10);
  size_t room = cap;
  lua_State *state = lua_newstate(allocate, &room);
  if (!state) return EXIT_FAILURE;
  luaL_openlibs(state);
  int status = luaL_loadfile(state, arguments[2]);
  if (status == LUA_OK) {
    lua_pushstring(state, arguments[3]);
    status = lua_pcall(state, 1, 0, 0);
  }
  if (status != LUA_OK) fprintf(stderr, "%s\n", lua_tostring(state, -1));
  lua_close(state);
  if (room != cap) fprintf(stderr, "%zu bytes were not given back\n", cap - room);
  return status == LUA_OK && room == cap ? EXIT_SUCCESS : EXIT_FAILURE;
}

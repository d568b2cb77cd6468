/* Lua 5.5's headers are those of the folder above, which follow this macro, and what these files add to them. */

#ifndef GIBBOUS_LUA_5_5
#define GIBBOUS_LUA_5_5

#ifdef luaconf_h
#error "the headers of Lua 5.4 and of Lua 5.5 cannot be used together"
#endif

#include "../luaconf.h"

#endif
